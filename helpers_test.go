package evimem_test

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model/modeltest"
)

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "memory.db") }

func newEmbedder() *modeltest.Embedder { return modeltest.NewEmbedder("fake", 64) }

func withFakes() evimem.Options {
	return evimem.Options{Models: &evimem.Models{Embedder: newEmbedder()}}
}

// withDefaults returns the zero options, if their models are on disk.
func withDefaults(t testing.TB) evimem.Options {
	testenv.Embedder(t)
	testenv.Reranker(t)
	testenv.Reader(t)
	testenv.Checker(t)
	return evimem.Options{}
}

func open(t testing.TB, path string, opts evimem.Options) *evimem.Memory {
	t.Helper()
	m, err := evimem.Open(t.Context(), path, opts)
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

func add(t testing.TB, m *evimem.Memory, turns ...evimem.Turn) evimem.Added {
	t.Helper()
	added, err := m.Add(t.Context(), turns...)
	must(t, err)
	return added
}

func stored(t testing.TB, m *evimem.Memory) []evimem.Turn {
	t.Helper()
	turns, err := m.Turns(t.Context())
	must(t, err)
	return turns
}

func search(t testing.TB, m *evimem.Memory, text string) []evimem.Hit {
	t.Helper()
	hits, err := m.Search(t.Context(), evimem.Query{Text: text})
	must(t, err)
	return hits
}

func ask(t testing.TB, m *evimem.Memory, text string) evimem.Answer {
	t.Helper()
	a, err := m.Ask(t.Context(), evimem.Question{Text: text, At: march(20)})
	must(t, err)
	return a
}

func march(day int) time.Time { return time.Date(2021, 3, day, 9, 0, 0, 0, time.UTC) }

// chat returns turns a minute apart, of two speakers by turns.
func chat(start time.Time, texts ...string) []evimem.Turn {
	turns := make([]evimem.Turn, len(texts))
	for i, text := range texts {
		turns[i] = evimem.Turn{Speaker: []string{"Ilse", "Bram"}[i%2], Text: text, At: start.Add(time.Duration(i) * time.Minute)}
	}
	return turns
}

var must = testenv.Must

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}
