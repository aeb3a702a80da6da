package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/linear"
	"github.com/viterin/vek/vek32"
)

// favourLike ranks the hits again for a search that wants more of the same
// kind. The examples keep their scores; the others share out anew what is left.
func (f *fit) favourLike(ctx context.Context, hits []Hit, like []string, vectors Embeddings) []Hit {
	var examples, rest []Hit
	for _, h := range hits {
		if slices.Contains(like, f.docs[h.Document].ID) {
			examples = append(examples, h)
		} else {
			rest = append(rest, h)
		}
	}
	if len(examples) == 0 {
		return hits
	}
	docs, score, left := make([]int, len(rest)), map[int]float64{}, 0.0
	for i, h := range rest {
		docs[i], score[h.Document], left = h.Document, h.Score, left+h.Score
	}
	near, shared := f.nearCentre(examples, vectors.Documents), f.sharedWords(examples)
	features := []feature{
		{"first_score", func(_ *fit, i int) float64 { return math.Log(score[i] + 1e-12) }},
		{"near_examples", func(_ *fit, i int) float64 { return near[i] }},
		{"words_of_examples", func(_ *fit, i int) float64 { return shared[i] }},
		{"session_seen", func(f *fit, i int) float64 {
			return linear.Flag(slices.ContainsFunc(examples, func(h Hit) bool { return f.docs[h.Document].session == f.docs[i].session }))
		}},
	}
	for i, share := range linear.Softmax(models.Score(ctx, f.table("feedback", features, docs))) {
		rest[i].Score = share * left
	}
	hits = append(examples, rest...)
	slices.SortStableFunc(hits, func(a, b Hit) int { return cmp.Compare(b.Score, a.Score) })
	return hits
}

// nearCentre is each document's standardised cosine with the examples' mean.
func (f *fit) nearCentre(examples []Hit, rows *Vectors) []float64 {
	if rows == nil || !f.config.Dense {
		return make([]float64, len(f.docs))
	}
	centre := make([]float32, rows.Width())
	for _, h := range examples {
		if h.Document < rows.Len() && rows.Row(h.Document) != nil {
			vek32.Add_Inplace(centre, rows.Row(h.Document))
		}
	}
	return standardised(rows, centre, len(f.docs))
}

// sharedWords scores each document by the examples' words, as a share of the best.
func (f *fit) sharedWords(examples []Hit) []float64 {
	scores := make([]float64, len(f.docs))
	for _, h := range examples {
		for _, term := range distinct(f.docs[h.Document].terms) {
			f.Index.words.accumulate(scores, term, math.Sqrt(h.Score))
		}
	}
	for _, h := range examples {
		scores[h.Document] = 0
	}
	return shareOfBest(scores)
}
