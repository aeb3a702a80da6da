package lacemem_test

import (
	"testing"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/lacemem"
)

func TestFormat2LargeLayoutOpens(t *testing.T) {
	opts, path := narrow(), testenv.Format2(t, "large.db")
	info, err := lacemem.Verify(t.Context(), path)
	must(t, err)
	equal(t, "turns, tuples, edges, width, unfinished", []int{info.Turns, info.Tuples, info.Edges, info.Width, info.Unextracted + info.Unembedded}, []int{100, 199, 0, 48, 0})
	equal(t, "segments", rows(t, path, segments), []string{"signs 100", "words 100"})

	const query = "I bought a brass sextant."
	byWords := open(t, path, lacemem.Options{Extractor: opts.Extractor})
	equal(t, "found by its words", turnIDs(retrieve(t, byWords, query, 1)), []string{"t70"})
	opts.Search = lacemem.DefaultSearch()
	m := open(t, path, opts)
	const broad = "Did Ilse mend the old kettle in March 2021?"
	equal(t, "search by the stored index", retrieve(t, m, broad, 30), retrieve(t, open(t, damaged(t, path, `DELETE FROM lacemem_segment`), opts), broad, 30))

	opts.Search.Hybrid.Keywords = false
	byVectors := open(t, path, opts)
	equal(t, "found by its vector", turnIDs(retrieve(t, byVectors, query, 1)), []string{"t70"})
	must(t, m.Add(t.Context(), chatter("more", 3)))
	equal(t, "found after a write", turnIDs(retrieve(t, byVectors, query, 1)), []string{"t70"})
}
