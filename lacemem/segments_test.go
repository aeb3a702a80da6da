package lacemem_test

import (
	"context"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

const segments = `SELECT kind, last FROM lacemem_segment ORDER BY kind, number`

func narrow() lacemem.Options {
	return lacemem.Options{Extractor: lacemem.LocalExtractor{}, Embedder: modeltest.NewEmbedder("narrow", 48)}
}

// damaged returns a copy of a memory after some statements.
func damaged(t *testing.T, path, statements string) string {
	copied := newPath(t)
	must(t, os.WriteFile(copied, contents(t, path), 0o600))
	execute(t, copied, statements)
	return copied
}

func TestSegmentsOnlySaveTime(t *testing.T) {
	opts := lacemem.Options{Extractor: lacemem.LocalExtractor{}}
	path := built(t, opts, chatter("t", 1100))
	m := open(t, path, opts)
	equal(t, "segments", rows(t, path, segments), []string{"words 1023", "words 1100"})
	check := func(after string, stored ...string) {
		t.Helper()
		equal(t, "segments after "+after, rows(t, path, segments), stored)
		const query = "Did Abe mend the old kettle, or count t1022 sheep in March 2022?"
		equal(t, "search after "+after, retrieve(t, m, query, 30), retrieve(t, open(t, damaged(t, path, `DELETE FROM lacemem_segment`), opts), query, 30))
	}
	check("building", "words 1023", "words 1100")
	must(t, m.Add(t.Context(), chatter("more", 3)))
	check("a few more", "words 1023", "words 1100")
	must(t, m.Update(t.Context(), time.Now(), "t7", "I mended the old kettle again."))
	must(t, m.Alias(t.Context(), "Abe", "Bram"))
	check("an update and an alias", "words 1023", "words 1103")

	equal(t, "on disk before", onDisk(t, path, "t1022"), true)
	must(t, m.Forget(t.Context(), []string{"t1022", "more2"}))
	must(t, m.Add(t.Context(), chatter("last", 1))) // at the position that more2 had
	check("forgetting", "words 1022", "words 1102")
	equal(t, "on disk after", onDisk(t, path, "t1022"), false)

	want := retrieve(t, m, "old kettle", 5)
	for _, damage := range []string{`data = substr(data, 1, 99)`, `data = x''`, `last = last - 5`, `version = 'older'`} {
		equal(t, damage, retrieve(t, open(t, damaged(t, path, `UPDATE lacemem_segment SET `+damage), opts), "old kettle", 5), want)
	}
	older := damaged(t, path, `UPDATE lacemem_segment SET version = 'older'`)
	must(t, open(t, older, opts).Add(t.Context(), nil))
	equal(t, "versions after a write", rows(t, older, `SELECT count(*), sum(version = 'older') FROM lacemem_segment`), []string{"2 0"})
}

func TestTheHybridSearchStoresOnlyTheTurnsVectors(t *testing.T) {
	opts, turns := narrow(), chatter("t", 200)
	opts.Extractor, turns[150].Text = &splitter{}, "wound the brass sextant."
	path := built(t, opts, turns)
	info, err := lacemem.Verify(t.Context(), path)
	must(t, err)
	equal(t, "edges and texts to embed", []int{info.Edges, info.Unembedded}, []int{0, 0})
	equal(t, "bytes of vectors", rows(t, path, `SELECT (SELECT max(length(embedding)) FROM raw_memory), count(embedding) FROM memory_index`), []string{"48 0"})
	equal(t, "segments", rows(t, path, segments), []string{"signs 200", "words 200"})

	opts.Search = lacemem.DefaultSearch()
	opts.Search.Hybrid.Keywords = false
	m := open(t, path, opts)
	equal(t, "found by its vector", turnIDs(retrieve(t, m, "wound the brass sextant", 1)), []string{"t150"})
	must(t, m.Add(t.Context(), []memory.Turn{{ID: "new", Speaker: "Ilse", Text: "plucked a silver zither by the quay"}}))
	equal(t, "found once added", turnIDs(retrieve(t, m, "plucked a silver zither by the quay", 1)), []string{"new"})
}

func TestSearchByTuplesCompletesAMemory(t *testing.T) {
	turns := chatter("t", 60)
	turns[55].Text = "oiled the gate. fed the hens. swept the yard."
	const edges = `SELECT id, edge_type FROM memory_index_edge ORDER BY id`
	whole := built(t, fakes(), turns)
	want := retrieve(t, open(t, whole, fakes()), "Ilse mended old kettle", 5)
	path := built(t, lacemem.Options{Extractor: &splitter{}, Embedder: newEmbedder()}, turns)
	m := open(t, path, fakes())
	must(t, m.Add(t.Context(), nil))
	equal(t, "edges", rows(t, path, edges), rows(t, whole, edges))
	equal(t, "evidence", retrieve(t, m, "Ilse mended old kettle", 5), want)

	later := chatter("later", 5)
	must(t, open(t, whole, fakes()).Add(t.Context(), later))
	must(t, open(t, path, lacemem.Options{Extractor: &splitter{}, Embedder: newEmbedder()}).Add(t.Context(), later))
	equal(t, "edges after an add for the hybrid search", rows(t, path, edges), rows(t, whole, edges))
}

func TestKeywordsFindALargeAddBeforeItsVectors(t *testing.T) {
	opts, embedder := narrow(), newEmbedder()
	opts.Embedder = embedder
	m := open(t, newPath(t), opts)
	equal(t, "before", len(retrieve(t, m, "sextant", 1)), 0)
	turns := saying(slices.Repeat([]string{"ok"}, 3200)...)
	turns[3000].Text = "sextant"
	var found []memory.Evidence
	embedder.Fail = func(string) error {
		found, _ = m.Retrieve(t.Context(), memory.Query{Text: "sextant", Limit: 1})
		return model.ErrQuota
	}
	refused(t, m.Add(t.Context(), turns), "quota")
	equal(t, "meanwhile", turnIDs(found), []string{"t3000"})
}

// A meddler is a reranker that lets something happen during a search.
type meddler func()

func (meddler) Name() string { return "meddler" }

func (m meddler) Rerank(_ context.Context, _ string, passages []string) ([]float32, error) {
	m()
	return make([]float32, len(passages)), nil
}

func TestForgetOvertakesASearch(t *testing.T) {
	opts := lacemem.Options{Extractor: &splitter{}}
	path := built(t, opts, saying("The shed is ochre", "The shed leaks"))
	other := open(t, path, opts)
	opts.Reranker = meddler(sync.OnceFunc(func() { must(t, other.Forget(t.Context(), []string{"t0"})) }))
	equal(t, "found", turnIDs(retrieve(t, open(t, path, opts), "ochre shed", 5)), []string{"t1"})
}

func TestATuplesSearchFindsTuplesThatHaveNoVector(t *testing.T) {
	opts, late := narrow(), chatter("late", 30)
	opts.Extractor, late[20].Text = &splitter{}, "wound the brass sextant."
	path := built(t, opts, chatter("t", 40))
	must(t, open(t, path, opts).Add(t.Context(), late))
	opts.Search = lacemem.ReferenceSearch()
	opts.Search.MinCosine = -1 // so that the old tuples always give hits
	found, err := open(t, path, opts).Retrieve(t.Context(), memory.Query{Text: "wound the brass sextant", Limit: 3})
	must(t, err)
	equal(t, "best turn", found[0].Turns[0].ID, late[20].ID)
}

func TestAnAliasRemakesOnlyTheSegmentsThatHaveTheName(t *testing.T) {
	opts, turns := lacemem.Options{Extractor: lacemem.LocalExtractor{}}, chatter("t", 3200)
	turns[5].Speaker, turns[1500].Text = "Odile", "Odile repaired the brass sextant."
	path := built(t, opts, turns)
	m := open(t, path, opts)
	for _, change := range []func() error{
		func() error { return m.Alias(t.Context(), "Dilly", "Odile") },
		func() error { return m.Alias(t.Context(), "Mrs Roux", "Dilly") },
		func() error { return m.Split(t.Context(), "Mrs Roux") },
	} {
		execute(t, path, `UPDATE lacemem_segment SET rowid = number - 100`) // marks those that are there
		must(t, change())
		equal(t, "kept", rows(t, path, `SELECT number FROM lacemem_segment WHERE rowid = number - 100 ORDER BY number`), []string{"2", "3"})
		const query = "What did Dilly, Odile or Mrs Roux repair?"
		equal(t, "search", retrieve(t, m, query, 5), retrieve(t, open(t, damaged(t, path, `DELETE FROM lacemem_segment`), opts), query, 5))
	}
}

func TestALongEmbeddingIndexesItsVectorsAsItGoes(t *testing.T) {
	opts, embedder, path := narrow(), newEmbedder(), newPath(t)
	turns := saying(slices.Repeat([]string{"ok"}, 4500)...)
	turns[4400].Text = "sextant"
	var meanwhile []string
	opts.Embedder, embedder.Fail = embedder, func(text string) error {
		if strings.Contains(text, "sextant") {
			meanwhile = rows(t, path, `SELECT last FROM lacemem_segment WHERE kind = 'signs' AND number < 3 ORDER BY number`)
		}
		return nil
	}
	must(t, open(t, path, opts).Add(t.Context(), turns))
	equal(t, "segments", meanwhile, []string{"1023", "2047", "3071"})
}

func TestTheHybridSearchIsTheSameHoweverAMemoryWasBuilt(t *testing.T) {
	opts, turns := narrow(), chatter("t", 90)
	const query = "Did Ilse mend the old kettle?"
	want := retrieve(t, open(t, built(t, opts, turns), opts), query, 20)

	withEdges := built(t, opts, turns)
	precompute(t, withEdges, lacemem.PrecomputeOptions{Embedder: opts.Embedder})
	equal(t, "with edges", retrieve(t, open(t, withEdges, opts), query, 20), want)

	m := open(t, newPath(t), opts)
	for some := range slices.Chunk(turns, 30) {
		must(t, m.Add(t.Context(), some))
		retrieve(t, m, query, 1)
	}
	equal(t, "in parts", retrieve(t, m, query, 20), want)
}
