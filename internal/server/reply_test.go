package server

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/testenv"
)

func TestNoReplySaysWhereTheFilesAre(t *testing.T) {
	const private = "private-place"
	t.Chdir(t.TempDir())
	absolute := filepath.Join(t.TempDir(), private)
	hidden := func(t *testing.T, text string) {
		t.Helper()
		if strings.Contains(text, private) || strings.Contains(text, os.TempDir()) {
			t.Errorf("a reply shows a path: %s", text)
		}
	}
	for _, root := range []string{absolute, "./" + private} {
		s := newSite(t, treeBy(nil), func(o *Options) { o.Folder = root + "/memories" })
		check := func(r response, status int, words ...string) {
			t.Helper()
			s.expect(r, status, words...)
			hidden(t, r.text)
		}
		s.add(said("ada", "I keep bees."))
		check(s.call("POST /api/read?user_id=ada", `{"id":"x"}`), http.StatusNotFound, "no turn has this id")
		check(s.call("POST /api/update?user_id=ada", `{"id":"x","text":"Hi."}`), http.StatusNotFound)
		check(s.call("POST /api/forget?user_id=ada", `{"id":"x"}`), http.StatusNotFound)
		check(s.call("POST /mcp?user_id=ada", `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read_around","arguments":{"id":"x"}}}`,
			"Content-Type: application/json", "Accept: application/json, text/event-stream"), http.StatusOK, "no turn has this id")

		for _, name := range []string{"bo.db", treeFile} {
			testenv.Must(t, os.WriteFile(filepath.Join(s.folder, name), []byte("This is no database."), 0o600))
		}
		check(s.call("GET /memories?user_id=bo", ""), http.StatusInternalServerError, "bo.db: not a SQLite database")
		check(s.call("GET /api/backup?user_id=bo", ""), http.StatusInternalServerError)
		check(s.call("GET /search?query=bees", ""), http.StatusInternalServerError, "not a SQLite database")

		one := newSite(t, func(o *Options) { o.File = root + "/memories/ada.db" })
		check(one.call("POST /api/read", `{"id":"x"}`), http.StatusNotFound, "no turn has this id")
		hidden(t, assistantOn(t.Context(), t, root+"/memories/cy.db", openWith(&evimem.Models{})).call("read_around", `{"id":"x"}`, true, "no turn has this id"))

		gone := newSite(t, func(o *Options) { o.Folder = root + "/gone" })
		testenv.Must(t, os.Remove(gone.folder))
		check(gone.call("GET /entities", ""), http.StatusInternalServerError)
	}
}

func TestOnlyPathsAreTakenFromAnError(t *testing.T) {
	for database, err := range map[string]error{
		"/ada.db":   refuse(http.StatusNotFound, "see /openapi.json"),
		"v1/ada.db": errors.New("POST http://localhost/v1/embeddings: status 500"),
		"ada.db":    errors.New("ada.db: the disk is full"),
	} {
		same(t, database, forClient(err, database), err)
	}
}
