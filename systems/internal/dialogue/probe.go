package dialogue

import (
	"context"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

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

// Nearest returns the k nearest records with their cosines. For a probe without
// a vector, a record's share of the best BM25 score stands in.
func (p Probe) Nearest(x *base.Index, k int) []base.Scored {
	if p.Vector != nil {
		return x.NearestTo(p.Vector, k)
	}
	hits := x.Keywords(p.Text, k)
	for i := len(hits) - 1; i >= 0; i-- {
		hits[i].Score /= hits[0].Score
	}
	return hits
}
