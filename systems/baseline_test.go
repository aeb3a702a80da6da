package systems

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

func with(e model.Embedder) Parts { return Parts{Models: evimem.Models{Embedder: e}} }

func TestConformance(t *testing.T) {
	for name, open := range map[string]memorytest.Opener{
		"bm25": func(t *testing.T, path string, embedder model.Embedder) (memory.Store, error) {
			return OpenBM25(t.Context(), path, with(embedder))
		},
		"dense": func(t *testing.T, path string, embedder model.Embedder) (memory.Store, error) {
			return openDense(t.Context(), path, with(embedder))
		},
		"full-context": func(t *testing.T, path string, _ model.Embedder) (memory.Store, error) {
			return openFullContext(t.Context(), path, Parts{Config: fullContext{Window: 128_000}})
		},
		"hybrid": laceMem(noTuples{}),
		"evimem": laceMem(lacemem.LocalExtractor{}),
	} {
		t.Run(name, func(t *testing.T) { memorytest.Run(t, open) })
	}
}

func laceMem(extractor lacemem.Extractor) memorytest.Opener {
	return func(t *testing.T, path string, embedder model.Embedder) (memory.Store, error) {
		return lacemem.Open(t.Context(), path, lacemem.Options{Extractor: extractor, Embedder: embedder, Search: lacemem.DefaultSearch()})
	}
}

func TestFullContextShowsEveryWordOrRefuses(t *testing.T) {
	store, err := openFullContext(t.Context(), "", Parts{Config: fullContext{Window: 5000}})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = store.Close() }()
	long := strings.Repeat("The ferry was late again. ", 250) + "Then it sank."
	turns := append(memorytest.Conversation(), memory.Turn{ID: "long", Text: long})
	if err := store.Add(t.Context(), turns); err != nil {
		t.Fatal(err)
	}
	found, err := store.Retrieve(t.Context(), memory.Query{Text: "cello", Limit: 1})
	if err != nil {
		t.Fatal(err)
	}
	lines := excerpt.New(excerpt.Options{Pool: found}).Lines
	for _, turn := range turns {
		if !slices.ContainsFunc(lines, func(line string) bool { return strings.HasSuffix(line, turn.Text) }) {
			t.Errorf("turn %s is not shown whole", turn.ID)
		}
	}

	if err := store.Add(t.Context(), []memory.Turn{{ID: "longer", Text: long}}); err != nil {
		t.Fatal(err)
	}
	if _, err := store.Retrieve(t.Context(), memory.Query{Text: "cello", Limit: 1}); !strings.Contains(fmt.Sprint(err), "does not fit") {
		t.Errorf("got %v, want a refusal", err)
	}
}

func TestFormat1Opens(t *testing.T) {
	embedder := modeltest.NewEmbedder("words", 64)
	s, err := openDense(t.Context(), testenv.Format1(t, "dense.db"), with(embedder))
	testenv.Must(t, err)
	defer func() { testenv.Must(t, s.Close()) }()
	testenv.Must(t, s.Add(t.Context(), nil))
	found, err := s.Retrieve(t.Context(), memory.Query{Text: "rhubarb tart", Limit: 1})
	testenv.Must(t, err)
	if !strings.Contains(found[0].Turns[0].Text, "rhubarb tart") || len(embedder.Texts()) != 1 {
		t.Errorf("found %+v, having embedded %q", found, embedder.Texts())
	}
}
