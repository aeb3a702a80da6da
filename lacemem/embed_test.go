package lacemem_test

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

// A tampering embedder changes what another returns.
type tampering struct {
	model.Embedder
	change func([][]float32) [][]float32
}

func (e tampering) Embed(ctx context.Context, purpose model.Purpose, texts []string) ([][]float32, error) {
	vectors, err := e.Embedder.Embed(ctx, purpose, texts)
	return e.change(vectors), err
}

func failingOn(words string, cause error) func(string) error {
	return func(text string) error {
		if strings.Contains(text, words) {
			return cause
		}
		return nil
	}
}

func unembedded(t *testing.T, turns []memory.Turn) string {
	t.Helper()
	return built(t, lacemem.Options{Extractor: &splitter{}, Search: lacemem.PaperSearch()}, turns)
}

func TestAnEmbedderServesAtAnyPrecision(t *testing.T) {
	with := func(name string) lacemem.Options {
		return lacemem.Options{Extractor: &splitter{}, Embedder: modeltest.NewEmbedder(name, 16)}
	}
	path := built(t, with("acme/small@int16"), saying("The shed is ochre"))
	m := open(t, path, with("acme/small@int8"))
	must(t, m.Add(t.Context(), chatter("more", 1)))
	equal(t, "found", turnIDs(retrieve(t, m, "ochre shed", 1)), []string{"t0"})
	for _, other := range []string{"acme/large@int8", "acme/small@16"} {
		_, err := lacemem.Open(t.Context(), path, with(other))
		refused(t, err, other)
	}
}

func TestBlanksAreNotSent(t *testing.T) {
	embedder := newEmbedder()
	path := built(t, lacemem.Options{Extractor: &splitter{}, Embedder: embedder, Search: lacemem.PaperSearch()}, saying("hello", "", "  ", "bye"))
	texts := embedder.Texts()
	equal(t, "texts for two turns and two tuples", len(texts), 4)
	vector := func(text string) string { return fmt.Sprintf("%X", sqlite.EncodeVector(modeltest.Vector(text, 256))) }
	equal(t, "vectors", rows(t, path, `SELECT hex(embedding) FROM memory_index`), []string{vector(texts[2]), vector(texts[3])})
	equal(t, "bytes of the turns' vectors", rows(t, path, `SELECT length(embedding) FROM raw_memory`), []string{"256", "0", "0", "256"})
	for i, stored := range rows(t, path, `SELECT hex(embedding) FROM raw_memory WHERE length(embedding) > 0 ORDER BY position`) {
		want := modeltest.Vector(texts[i], 256)
		got, err := hex.DecodeString(stored)
		must(t, err)
		for j, x := range want {
			if step := max(slices.Max(want), -slices.Min(want)) / 127; math.Abs(float64(x/step)-float64(int8(got[j]))) > 0.501 {
				t.Fatalf("element %d of %q is stored as %d, for %v", j, texts[i], int8(got[j]), x/step)
			}
		}
	}
	_, err := lacemem.Verify(t.Context(), path)
	must(t, err)
}

func TestOnlyAFailedTextIsRedone(t *testing.T) {
	turns := saying("one", "two", "three", "four", "five")
	path, embedder := unembedded(t, turns), newEmbedder()
	embedder.Fail = failingOn("Ilse three", errors.New("status 500"))
	embedded, err := lacemem.Precompute(t.Context(), path, lacemem.PrecomputeOptions{Embedder: embedder})
	refused(t, err, "embedding failed for 1 of 10 texts")
	refused(t, err, "status 500")
	equal(t, "embedded", embedded, 9)
	_, err = lacemem.Verify(t.Context(), path)
	refused(t, err, "vectors missing: 1")

	embedder = newEmbedder()
	precompute(t, path, lacemem.PrecomputeOptions{Embedder: embedder})
	equal(t, "redone", embedder.Texts(), []string{"Ilse three"})
	equal(t, "layers", layers(t, path), layers(t, built(t, fakes(), turns)))
}

func TestUnsoundVectorsAreNeverStored(t *testing.T) {
	for words, change := range map[string]func([][]float32) [][]float32{
		"one vector per text (1 for 3)": func(v [][]float32) [][]float32 { return v[:1] },
		"not finite":                    func(v [][]float32) [][]float32 { v[0][0] = float32(math.NaN()); return v },
		"empty":                         func(v [][]float32) [][]float32 { v[0] = nil; return v },
		"(8 dimensions)":                func(v [][]float32) [][]float32 { v[0] = v[0][:8]; return v },
	} {
		path := unembedded(t, saying("one", "two", "three"))
		check := unchanged(t, path)
		_, err := lacemem.Precompute(t.Context(), path, lacemem.PrecomputeOptions{Embedder: tampering{newEmbedder(), change}})
		refused(t, err, words)
		check()
	}
}

func TestAfterPrecomputeOnlyQueriesAreEmbedded(t *testing.T) {
	turns := chatter("t", 30)
	path := unembedded(t, turns)
	equal(t, "embedded", precompute(t, path, lacemem.PrecomputeOptions{Embedder: newEmbedder()}), 90)
	defer unchanged(t, path)()
	extractor, embedder := &splitter{}, newEmbedder()
	m := open(t, path, lacemem.Options{Extractor: extractor, Embedder: embedder})
	must(t, m.Add(t.Context(), turns))
	retrieve(t, m, "old kettle", 3)
	equal(t, "batches", len(extractor.seen()), 0)
	equal(t, "texts", embedder.Texts(), []string{"old kettle"})
}

func TestForceChangesTheEmbedderAndResumes(t *testing.T) {
	turns := chatter("t", 30)
	path := built(t, fakes(), turns)
	reader := open(t, path, fakes())
	retrieve(t, reader, "old kettle", 3)

	other := modeltest.NewEmbedder("model-b@int16", 96)
	opts := lacemem.PrecomputeOptions{Embedder: other, BatchSize: 10}
	check := unchanged(t, path)
	_, err := lacemem.Precompute(t.Context(), path, opts)
	mismatch(t, err, "embedder", "model-a, not model-b")
	opts.Force, other.Fail = true, failingOn("", model.ErrBadKey)
	_, err = lacemem.Precompute(t.Context(), path, opts)
	refused(t, err, "key")
	check()

	other.Fail = failingOn("t25 ", model.ErrQuota)
	embedded, err := lacemem.Precompute(t.Context(), path, opts)
	refused(t, err, "quota")
	equal(t, "embedded before the quota ran out", embedded, 20)
	other = modeltest.NewEmbedder("model-b@int8", 96)
	opts.Embedder = other
	equal(t, "embedded on resuming", precompute(t, path, opts), 70)
	equal(t, "embedded when forced again", precompute(t, path, opts), 90)
	equal(t, "layers", layers(t, path), layers(t, built(t, lacemem.Options{Extractor: &splitter{}, Embedder: other, Search: lacemem.PaperSearch()}, turns)))

	_, err = reader.Retrieve(t.Context(), memory.Query{Text: "old kettle", Limit: 3})
	mismatch(t, err, "embedder", "model-b@int8, not model-a")
}

func TestFailedForceKeepsTheOldVectors(t *testing.T) {
	path := built(t, fakes(), saying("", "hello", "bye"))
	before := layers(t, path)
	other := modeltest.NewEmbedder("model-b", 96)
	other.Fail = failingOn("", errors.New("status 500"))
	opts := lacemem.PrecomputeOptions{Embedder: other, Force: true}
	_, err := lacemem.Precompute(t.Context(), path, opts)
	refused(t, err, "4 of 5 texts")
	equal(t, "layers", layers(t, path), before)

	other.Fail, opts.BatchSize = nil, 1
	precompute(t, path, opts)
	_, err = lacemem.Verify(t.Context(), path)
	must(t, err)
}

func TestDamagedVectorIsReportedAndCanBeReplaced(t *testing.T) {
	for path, value := range map[string]string{built(t, fakes(), chatter("t", 3)): `x'010203'`, pythonFile(t, export): `'[0.1, 0.'`} {
		execute(t, path, `UPDATE memory_index SET embedding = `+value+` WHERE rowid = (SELECT max(rowid) FROM memory_index)`)
		_, err := lacemem.Verify(t.Context(), path)
		refused(t, err, "precompute --force")
		precompute(t, path, lacemem.PrecomputeOptions{Embedder: newEmbedder(), Force: true})
		info, err := lacemem.Verify(t.Context(), path)
		must(t, err)
		equal(t, "embedder", info.Embedder, "model-a")
	}
}

const similarPairs = `SELECT a.dia_id, b.dia_id FROM memory_index_edge
	JOIN memory_index a ON a.id = src_id JOIN memory_index b ON b.id = dst_id
	WHERE edge_type = 'semantic_sim' ORDER BY b.rowid, a.rowid`

func TestSimilarityEdges(t *testing.T) {
	turns := saying("bakes rye bread", "flies paper kites", "plays slide trombone", "keeps three goats",
		"paints tiny boats", "reads dull maps", "bakes dark rye bread", "hates wet socks")
	equal(t, "edges", rows(t, built(t, fakes(), turns), similarPairs), []string{"t0 t6"})

	// A shared direction puts every cosine above 0.7, as e5 does.
	crowded := tampering{newEmbedder(), func(vectors [][]float32) [][]float32 {
		for i := range vectors {
			vectors[i] = append(vectors[i], 1.7)
		}
		return vectors
	}}
	edges := rows(t, built(t, lacemem.Options{Extractor: &splitter{}, Embedder: crowded, Search: lacemem.PaperSearch()}, turns), similarPairs)
	// The first four tuples have too few before them to tell what is usual.
	later := slices.DeleteFunc(edges, func(pair string) bool { return pair[len(pair)-1] < '4' })
	equal(t, "edges", later, []string{"t0 t6"})
}

func TestEdgesGrowLinearly(t *testing.T) {
	var long strings.Builder
	for i := range 500 {
		fmt.Fprintf(&long, "step%d. ", i)
	}
	equal(t, "edges of a long turn", inspect(t, unembedded(t, saying(long.String()))).Edges, 8*500-36)

	// Varied turns around the repeats keep the mean cosine low, as in real talk.
	var texts []string
	for i := range 20 {
		texts = append(texts, "bakes rye bread", fmt.Sprintf("a%d b%[1]d c%[1]d", i), fmt.Sprintf("d%d e%[1]d f%[1]d", i))
	}
	equal(t, "edges among 20 repeats, and most from one", rows(t, built(t, fakes(), saying(texts...)),
		`SELECT sum(n), max(n) FROM (SELECT count(*) AS n FROM memory_index_edge GROUP BY src_id)`), []string{"54 3"})
}

func TestAnAssistantsTurnIsEmbeddedOnlyAsACandidate(t *testing.T) {
	for _, search := range []lacemem.SearchConfig{lacemem.DefaultSearch(), lacemem.PaperSearch()} {
		embedder, options := newEmbedder(), fakes()
		options.Embedder, options.Search = embedder, search
		m := open(t, newPath(t), options)
		must(t, m.Add(t.Context(), []memory.Turn{
			{ID: "1", Speaker: "user", Text: "Moths ate my jumper."}, {ID: "2", Speaker: "assistant", Text: "Try cedar blocks."},
			{ID: "3", Speaker: "user", Text: "The door squeaks."}, {ID: "4", Speaker: "assistant", Text: "Oil the hinges."},
		}))
		embedded := func(word string) bool {
			return slices.ContainsFunc(embedder.Texts(), func(text string) bool { return strings.Contains(text, word) })
		}
		equal(t, "embedded by the build", []bool{embedded("jumper"), embedded("Try"), embedded("Oil")}, []bool{true, false, false})
		equal(t, "best turn", turnIDs(retrieve(t, m, "cedar blocks", 1))[0], "2")
		equal(t, "embedded by the search", []bool{embedded("Try"), embedded("Oil")}, []bool{search.Method == lacemem.MethodTuples, false})
	}
}

func TestASearchByTuplesMakesTheLayerThatItNeeds(t *testing.T) {
	turns := saying("The shed is ochre", "Bo keeps bees", "The bees swarmed")
	opts := lacemem.Options{Extractor: &splitter{}, Embedder: newEmbedder()}
	path := built(t, opts, turns)
	opts.Search = lacemem.PaperSearch()
	whole := built(t, opts, turns)
	opts.Extractor = nil
	m := open(t, path, opts)
	_, unembedded, err := m.Unfinished(t.Context())
	must(t, err)
	equal(t, "unembedded", unembedded, false)
	equal(t, "hits", retrieve(t, m, "bees", 3), retrieve(t, open(t, whole, opts), "bees", 3))
	equal(t, "layers", layers(t, path), layers(t, whole))

	// The edges themselves show that the layer is to be kept up.
	execute(t, path, `DELETE FROM lacemem_note WHERE key = 'lacemem.edges'`)
	precompute(t, path, lacemem.PrecomputeOptions{Embedder: newEmbedder(), Force: true})
	equal(t, "layers after a forced embedding", layers(t, path), layers(t, whole))
}
