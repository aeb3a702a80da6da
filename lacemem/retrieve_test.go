package lacemem_test

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

func TestEvidenceCarriesItsTurn(t *testing.T) {
	turns := chatter("t", 6)
	path := built(t, fakes(), turns)
	got := retrieve(t, open(t, path, fakes()), "Ilse counted t4 sheep", 1)
	got[0].Score = 0
	equal(t, "hit", got[0], memory.Evidence{
		ID: "mi_000000050001", Facts: []memory.Fact{{Subject: "Ilse", Predicate: "counted t4 sheep"}},
		Turns: turns[4:5], Previous: &turns[3], Position: 4,
	})
	last := got[len(got)-1]
	equal(t, "same turn", []any{last.Linked, last.Facts[0].Predicate}, []any{true, "mended old lantern"})

	opts := fakes()
	opts.Search.Edges = false
	got = retrieve(t, open(t, path, opts), "Bram counted t3 sheep", 1)
	equal(t, "without edges", turnIDs(got), []string{"t3"})
	equal(t, "before a session's first turn", got[0].Previous, nil)
}

func TestQueriesArePlainWords(t *testing.T) {
	path := built(t, fakes(), saying("The spare is part QX-7", "We drank tea", "Nothing else", "Truly nothing"))
	for _, method := range []string{lacemem.MethodTuples, lacemem.MethodRawBM25} {
		m := open(t, path, lacemem.Options{Search: lacemem.SearchConfig{Method: method}})
		for query, want := range map[string][]string{
			"where's part QX-7?": {"t0"}, "tea AND": {"t1"}, `"open quote`: nil, "v2.5: xyz": nil, "???": nil, "%": nil, " ": nil,
		} {
			equal(t, method+" "+query, turnIDs(retrieve(t, m, query, 5)), want)
		}
	}
}

func TestFailedQueryEmbeddingIsAnError(t *testing.T) {
	opts, embedder, outage := fakes(), newEmbedder(), errors.New("status 503")
	opts.Embedder, embedder.Fail = embedder, failingOn("?", outage)
	m := open(t, built(t, fakes(), chatter("t", 3)), opts)
	if _, err := m.Retrieve(t.Context(), memory.Query{Text: "kettle?", Limit: 1}); !errors.Is(err, outage) {
		t.Errorf("got %v", err)
	}
}

func TestUnsearchable(t *testing.T) {
	turns := saying("It rained", "...", "Never added")
	path := built(t, fakes(), turns[:2])
	for method, want := range map[string][]string{lacemem.MethodTuples: {"t1", "t2"}, lacemem.MethodRawBM25: {"t2"}} {
		got, err := open(t, path, lacemem.Options{Search: lacemem.SearchConfig{Method: method}}).Unsearchable(t.Context(), turns)
		must(t, err)
		equal(t, method, got, want)
	}
}

func TestSearchingWhileAdding(t *testing.T) {
	m := open(t, newPath(t), fakes())
	var group sync.WaitGroup
	for _, prefix := range []string{"a", "b", "c"} {
		group.Go(func() {
			for _, turn := range chatter(prefix, 4) {
				err := m.Add(t.Context(), []memory.Turn{turn})
				found, searchErr := m.Retrieve(t.Context(), memory.Query{Text: turn.Speaker + " counted " + turn.ID + " sheep", Limit: 30})
				if err != nil || searchErr != nil || !slices.Contains(turnIDs(found), turn.ID) {
					t.Errorf("%s: %v, %v, found %v", turn.ID, err, searchErr, turnIDs(found))
				}
			}
		})
	}
	group.Wait()
}

// TestSeveralProcesses runs itself twice, as two writers.
func TestSeveralProcesses(t *testing.T) {
	const variable = "LACEMEM_TEST_WRITER"
	if prefix, path, ok := strings.Cut(os.Getenv(variable), " "); ok {
		m := open(t, path, fakes())
		for some := range slices.Chunk(chatter(prefix, 50), 10) {
			must(t, m.Add(t.Context(), some))
		}
		return
	}
	path := newPath(t)
	results := make(chan error)
	for _, prefix := range []string{"a", "b"} {
		writer := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^TestSeveralProcesses$")
		writer.Env = append(os.Environ(), variable+"="+prefix+" "+path)
		go func() {
			output, err := writer.CombinedOutput()
			if err != nil {
				err = fmt.Errorf("%w: %s", err, output)
			}
			results <- err
		}()
	}
	reader := open(t, path, fakes())
	for running := 2; running > 0; {
		select {
		case err := <-results:
			must(t, err)
			running--
		case <-time.After(5 * time.Millisecond):
			retrieve(t, reader, "old kettle", 5)
		}
	}
	info, err := lacemem.Verify(t.Context(), path)
	must(t, err)
	equal(t, "stored", []int{info.Turns, info.Tuples}, []int{100, 200})
	equal(t, "search", retrieve(t, reader, "counted sheep", 200), retrieve(t, open(t, path, fakes()), "counted sheep", 200))

	alone := newPath(t)
	writer := open(t, alone, fakes())
	for ids := range slices.Chunk(rows(t, path, `SELECT dia_id FROM raw_memory ORDER BY position`), 10) {
		var some []memory.Turn
		for _, id := range ids {
			turn, err := reader.Turn(t.Context(), id)
			must(t, err)
			some = append(some, turn)
		}
		must(t, writer.Add(t.Context(), some))
	}
	equal(t, "layers", layers(t, path), layers(t, alone))
	files, err := filepath.Glob(path + "?*")
	must(t, err)
	equal(t, "side files", files, nil)
}

func TestVectorsOfOtherPassagesAreMadeAgain(t *testing.T) {
	path := built(t, fakes(), chatter("t", 5))
	want := layers(t, path)
	execute(t, path, `UPDATE lacemem_note SET value = 'older' WHERE key = 'lacemem.passages';
		UPDATE raw_memory SET embedding = (SELECT embedding FROM raw_memory WHERE position = 1)`)
	stale, down := layers(t, path), newEmbedder()
	down.Fail = func(string) error { return errors.New("the server is down") }
	refused(t, open(t, path, lacemem.Options{Extractor: &splitter{}, Embedder: down}).Add(t.Context(), nil), "the server is down")
	equal(t, "layers after a failure", layers(t, path), stale)

	embedder := newEmbedder()
	must(t, open(t, path, lacemem.Options{Extractor: &splitter{}, Embedder: embedder}).Add(t.Context(), nil))
	equal(t, "texts embedded", len(embedder.Texts()), 1+5) // the first tries the embedder
	equal(t, "layers", layers(t, path), want)
}
