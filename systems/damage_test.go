package systems_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/model/modeltest"
	"github.com/evimem-go/evimem/systems/base"
	"github.com/evimem-go/evimem/systems/dumf"
	"github.com/evimem-go/evimem/systems/nemori"
	"github.com/evimem-go/evimem/systems/remo"
)

var must = testenv.Must

// openers open each system that derives records, with its defaults and no chat model.
var openers = map[string]func(context.Context, string, base.Options) (memory.Store, error){
	"nemori": func(ctx context.Context, path string, o base.Options) (memory.Store, error) {
		return nemori.Open(ctx, path, nemori.Options{Options: o, Config: nemori.Default()})
	},
	"dumf": func(ctx context.Context, path string, o base.Options) (memory.Store, error) {
		return dumf.Open(ctx, path, dumf.Options{Options: o, Config: dumf.Default()})
	},
	"remo": func(ctx context.Context, path string, o base.Options) (memory.Store, error) {
		return remo.Open(ctx, path, remo.Options{Options: o, Config: remo.Default()})
	},
}

func execute(t *testing.T, path, statement string, args ...any) {
	t.Helper()
	db, err := sqlite.Open(path, sqlite.Options{})
	must(t, err)
	_, err = db.Exec(statement, args...)
	must(t, errors.Join(err, db.Close()))
}

func TestADamagedFileIsAnErrorAndNotAPanic(t *testing.T) {
	opts := base.Options{Embedder: modeltest.NewEmbedder("words", 8)}
	for name, open := range openers {
		for _, damage := range []string{
			`DELETE FROM turns WHERE position > 2`,
			`UPDATE records SET body = replace(body, '"turns":[', '"turns":[-1,')`,
			`UPDATE records SET body = replace(body, '"turns":[', '"turn":[')`,
			`UPDATE vectors SET vector = substr(vector, 5) WHERE rowid % 2 = 0`,
			`UPDATE vectors SET vector = x''`,
		} {
			path := filepath.Join(t.TempDir(), "memory.db")
			store, err := open(t.Context(), path, opts)
			must(t, err)
			must(t, errors.Join(store.Add(t.Context(), memorytest.Conversation()), store.Close()))
			execute(t, path, damage)
			if store, err = open(t.Context(), path, opts); err == nil {
				_, err = store.Retrieve(t.Context(), memory.Query{Text: "rhubarb tart", Limit: 50})
				must(t, store.Close())
			}
			if !errors.Is(err, sqlite.ErrCorrupt) {
				t.Errorf("%s, after %s: got %v", name, damage, err)
			}
		}
	}
}
