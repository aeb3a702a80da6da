package dialogue

import (
	"context"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/search"
	"github.com/evimem-go/evimem/systems/base"
)

// An Index ranks records whose vector need not be that of their text.
type Index struct {
	Words   *search.BM25
	Vectors search.Vectors
}

// NewIndex returns an empty index with the constants of both methods' BM25.
func NewIndex() *Index { return &Index{Words: search.NewBM25(1.5, 0.75)} }

// Add appends a record. With a nil vector it is found by its words alone.
func (x *Index) Add(text string, vector []float32) {
	x.Words.Add(nlp.Terms(text))
	x.Vectors.Add(vector)
}

// A Probe is what is searched for. Without an embedder it has no vector.
type Probe struct {
	Text   string
	Vector []float32
}

// NewProbe embeds a query, with the asker's name for "I" as in the records.
func NewProbe(ctx context.Context, f *base.File, q memory.Query) (Probe, error) {
	text := nlp.ThirdPerson(q.Text, q.Asker, "")
	vector, err := f.EmbedQuery(ctx, text)
	return Probe{text, vector}, err
}

// Keywords returns the k best of the records that hold any of the text's terms.
func (x *Index) Keywords(text string, k int) []search.Scored {
	return search.TopScores(x.Words.Scores(nlp.Terms(text)), k)
}

// Nearest returns the k nearest records with their cosines. For a probe without
// a vector, a record's share of the best BM25 score stands in.
func (x *Index) Nearest(p Probe, k int) []search.Scored {
	if p.Vector != nil {
		return x.Vectors.Top(p.Vector, k, 0)
	}
	hits := x.Keywords(p.Text, k)
	for i := len(hits) - 1; i >= 0; i-- {
		hits[i].Score /= hits[0].Score
	}
	return hits
}
