package lacemem_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model/modeltest"
)

// A splitter makes one tuple of each sentence, and records its batches.
type splitter struct {
	name   string
	before func(lacemem.Batch) error

	mu      sync.Mutex
	batches []lacemem.Batch
}

func (s *splitter) Name() string { return "splitter" + s.name }

func (s *splitter) Extract(_ context.Context, batch lacemem.Batch) ([]lacemem.Tuple, error) {
	s.mu.Lock()
	s.batches = append(s.batches, batch)
	s.mu.Unlock()
	if s.before != nil {
		if err := s.before(batch); err != nil {
			return nil, err
		}
	}
	var tuples []lacemem.Tuple
	for _, turn := range batch.Turns {
		for sentence := range strings.SplitSeq(turn.Text, ".") {
			if strings.TrimSpace(sentence) != "" {
				tuples = append(tuples, lacemem.Tuple{TurnID: turn.ID, Fact: memory.Fact{Subject: turn.Speaker, Predicate: sentence}})
			}
		}
	}
	return tuples, nil
}

func (s *splitter) seen() []lacemem.Batch {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.batches)
}

// chatter returns n turns in sessions of three, with facts that recur.
func chatter(prefix string, n int) []memory.Turn {
	things := strings.Fields("kettle ladder violin compass lantern anvil tent")
	turns := make([]memory.Turn, n)
	for i := range turns {
		turns[i] = memory.Turn{
			ID: fmt.Sprint(prefix, i), Session: fmt.Sprint("s", i/3), Speaker: []string{"Ilse", "Bram"}[i%2],
			Text: fmt.Sprintf("mended old %s. counted %s%d sheep.", things[i%len(things)], prefix, i),
			At:   time.Date(2021, 3, 1+i/3, 9, 0, 0, 0, time.UTC),
		}
	}
	return turns
}

func saying(texts ...string) []memory.Turn {
	turns := make([]memory.Turn, len(texts))
	for i, text := range texts {
		turns[i] = memory.Turn{ID: fmt.Sprint("t", i), Speaker: "Ilse", Text: text}
	}
	return turns
}

func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "memory.db") }

func newEmbedder() *modeltest.Embedder { return modeltest.NewEmbedder("model-a", 256) }

// fakes are options with fake models and the search that ranks tuples.
func fakes() lacemem.Options {
	return lacemem.Options{Extractor: &splitter{}, Embedder: newEmbedder(), Search: lacemem.ReferenceSearch()}
}

func open(t testing.TB, path string, opts lacemem.Options) *lacemem.Memory {
	t.Helper()
	m, err := lacemem.Open(t.Context(), path, opts)
	must(t, err)
	t.Cleanup(func() { must(t, m.Close()) })
	return m
}

// built returns the path of a closed memory that holds the turns.
func built(t testing.TB, opts lacemem.Options, turns []memory.Turn) string {
	t.Helper()
	path := newPath(t)
	m := open(t, path, opts)
	must(t, m.Add(t.Context(), turns))
	must(t, m.Close())
	return path
}

func retrieve(t testing.TB, m *lacemem.Memory, text string, limit int) []memory.Evidence {
	t.Helper()
	evidence, err := m.Retrieve(t.Context(), memory.Query{Text: text, Limit: limit})
	must(t, err)
	return evidence
}

func inspect(t testing.TB, path string) lacemem.Info {
	t.Helper()
	info, err := lacemem.Inspect(t.Context(), path)
	must(t, err)
	return info
}

func precompute(t testing.TB, path string, opts lacemem.PrecomputeOptions) int {
	t.Helper()
	embedded, err := lacemem.Precompute(t.Context(), path, opts)
	must(t, err)
	return embedded
}

func ids(evidence []memory.Evidence) (ids []string) {
	for _, e := range evidence {
		ids = append(ids, e.ID)
	}
	return ids
}

func turnIDs(evidence []memory.Evidence) (ids []string) {
	for _, turn := range memory.Sources(evidence) {
		ids = append(ids, turn.ID)
	}
	return ids
}

func execute(t testing.TB, path, statements string) {
	t.Helper()
	db, err := sqlite.Open(path, sqlite.Options{Create: true})
	must(t, err)
	_, err = db.Exec(statements)
	must(t, errors.Join(err, db.Close()))
}

// rows returns the result of a query, each row as its values with spaces between.
func rows(t testing.TB, path, query string) (lines []string) {
	t.Helper()
	db, err := sqlite.Open(path, sqlite.Options{ReadOnly: true})
	must(t, err)
	result, err := db.Queryx(query)
	must(t, err)
	for result.Next() {
		values, err := result.SliceScan()
		must(t, err)
		lines = append(lines, strings.TrimSuffix(fmt.Sprintln(values...), "\n"))
	}
	must(t, errors.Join(result.Err(), db.Close()))
	return lines
}

// layers returns everything in the three layers but the batch numbers.
func layers(t testing.TB, path string) []string {
	t.Helper()
	return slices.Concat(
		rows(t, path, `SELECT id, dia_id, raw_text, record_time, extracted, hex(embedding) FROM raw_memory`),
		rows(t, path, `SELECT id, raw_id, fingerprint, hex(embedding) FROM memory_index ORDER BY rowid`),
		rows(t, path, `SELECT id, src_id, dst_id, edge_type, weight FROM memory_index_edge ORDER BY id`))
}

func contents(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return data
}

// unchanged returns a check that the file is as it is now, and alone in its folder.
func unchanged(t testing.TB, path string) func() {
	before := contents(t, path)
	return func() {
		t.Helper()
		entries, err := os.ReadDir(filepath.Dir(path))
		must(t, err)
		equal(t, "files in the folder", len(entries), 1)
		equal(t, "same bytes", bytes.Equal(contents(t, path), before), true)
	}
}

var must = testenv.Must

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

// refused checks for a one-line error that holds the given words.
func refused(t testing.TB, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) || strings.Contains(err.Error(), "\n") {
		t.Fatalf("got the error %q, want one line with %q", err, words)
	}
}

func mismatch(t testing.TB, err error, what, words string) {
	t.Helper()
	refused(t, err, words)
	if e, ok := errors.AsType[*memory.MismatchError](err); !ok || e.What != what {
		t.Fatalf("got %#v, want a mismatch of the %s", err, what)
	}
}
