package extractive

import (
	"context"
	"slices"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Margin is how much likelier the reader finds an answer than none, in the
// speaker's best two turns, or in the best two if that speaker has none near
// the top. The reader gets the passages that an answer would be taken from, so
// a cache in front of it serves both.
func Margin(ctx context.Context, reader model.Reader, q memory.Question, evidence []memory.Evidence, speaker string) (float64, error) {
	const depth, least = 2, -20.0
	d := &Draft{query: newQuery(q, evidence)}
	all := newExcerpts(&d.query, evidence, d.query.depth())
	d.excerpts = slices.DeleteFunc(slices.Clone(all), func(x *excerpt) bool { return x.turn.Speaker != speaker })
	if len(d.excerpts) == 0 {
		d.excerpts = all
	}
	d.excerpts = d.excerpts[:min(depth, len(d.excerpts))]
	if err := d.readWith(ctx, reader); err != nil {
		return 0, err
	}
	margin := least
	for _, x := range d.excerpts {
		margin = max(margin, x.margin)
	}
	return margin, nil
}
