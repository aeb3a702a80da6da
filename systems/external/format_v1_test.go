package external

import (
	"errors"
	"net/http"
	"testing"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/memory"
)

func TestFormat1Opens(t *testing.T) {
	server := newFake(t)
	// With no metadata, only a stored receipt can lead from the memory to its turn.
	server.answer("/search", http.StatusOK, `{"results": [{"id": "3", "memory": "Something was said."}]}`)
	path := testenv.Format1(t, "external.db")
	db, err := sqlite.Open(path, sqlite.Options{})
	testenv.Must(t, err)
	_, err = db.Exec(`UPDATE system_meta SET recipe = replace(recipe, 'http://127.0.0.1:46547', ?)`, server.URL)
	testenv.Must(t, errors.Join(err, db.Close()))
	testenv.KeepsRecords[receipt](t, path, receiptKind, 24)

	s, err := Open(t.Context(), path, Options{Config: Config{URL: server.URL, NameInText: true}})
	testenv.Must(t, err)
	defer func() { testenv.Must(t, s.Close()) }()
	testenv.Must(t, s.Add(t.Context(), nil))
	found, err := s.Retrieve(t.Context(), memory.Query{Text: "anything", Limit: 1})
	testenv.Must(t, err)
	if found[0].Turns[0].ID != "s1:4" || len(server.requests) != 2 || server.requests[0]["user_id"] != "evimem-t3zqs4g6iykylsljvs6srap2gv" {
		t.Errorf("found %+v after the requests %v", found, server.requests)
	}
}
