package search

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/linear"
	"github.com/evimem-go/evimem/model"
)

const (
	// rivalDepth candidates are also read for their fit regardless of speaker,
	// so that a fact that belongs to someone else can be recognised.
	rivalDepth = 3
	// passageTokens is as much of one document as the cross-encoder reads.
	passageTokens = 160
)

// rerank is the second stage. The cross-encoder's opinion is one more signal
// rather than the ranking, as it knows nothing of dates or neighbours.
func (f *fit) rerank(ctx context.Context, candidates []candidate, reranker model.Reranker) error {
	name := "links"
	relevance := map[int]float64{}
	if reranker != nil && f.config.RerankDepth > 0 {
		name = "reranked"
		if err := f.readBest(ctx, candidates, reranker, relevance); err != nil {
			return err
		}
	}
	docs, sums := make([]int, len(candidates)), make([]float64, len(candidates))
	sum, share := map[int]float64{}, map[int]float64{}
	for i, c := range candidates {
		docs[i], sums[i], sum[c.doc] = c.doc, c.sum, c.sum
	}
	for i, s := range linear.Softmax(sums) {
		share[docs[i]] = s
	}
	relevant := func(_ *fit, i int) float64 { return relevance[i] }
	features := []feature{
		{"first_sum", func(_ *fit, i int) float64 { return sum[i] }},
		{"linked", func(f *fit, i int) float64 {
			best := 0.0
			for _, j := range f.docs[i].links {
				best = max(best, share[j])
			}
			return best
		}},
		{"read", func(_ *fit, i int) float64 { _, read := relevance[i]; return linear.Flag(read) }},
		{"relevance", relevant},
		{"relevance_before", at(-1, relevant)},
	}
	for i, s := range models.Score(ctx, f.table(name, features, docs)) {
		candidates[i].sum = s
		candidates[i].speaker *= models[name]["first_sum"]
	}
	sortCandidates(candidates)
	return nil
}

// readBest has the cross-encoder read the best candidates. It records each
// one's logit, and in relevance how far that lies above their mean.
func (f *fit) readBest(ctx context.Context, candidates []candidate, reranker model.Reranker, relevance map[int]float64) error {
	var chosen []*candidate
	for i := range candidates {
		chosen = append(chosen, &candidates[i])
	}
	rivals := slices.SortedStableFunc(slices.Values(chosen), func(a, b *candidate) int {
		return cmp.Compare(b.sum-b.speaker, a.sum-a.speaker)
	})
	chosen = chosen[:min(f.config.RerankDepth, len(chosen))]
	for _, c := range rivals[:min(rivalDepth, len(rivals))] {
		if !slices.Contains(chosen, c) {
			chosen = append(chosen, c)
		}
	}
	passages := make([]string, len(chosen))
	for i, c := range chosen {
		passages[i] = f.passage(c.doc)
	}
	logits, err := reranker.Rerank(ctx, f.text, passages)
	if err != nil {
		return fmt.Errorf("rerank: %w", err)
	}
	if len(logits) != len(passages) {
		return fmt.Errorf("%s returned %d scores for %d passages", reranker.Name(), len(logits), len(passages))
	}
	mean := 0.0
	for _, logit := range logits {
		mean += float64(logit) / float64(len(logits))
	}
	for i, c := range chosen {
		c.match.Relevance, c.match.Reranked = float64(logits[i]), true
		relevance[c.doc] = c.match.Relevance - mean
	}
	return nil
}

// passage is a document as the cross-encoder reads it: after the question that it replies to.
func (f *fit) passage(i int) string {
	d := &f.docs[i]
	text := d.Speaker + ": " + excerpt.Focus(d.Text, f.terms, passageTokens)
	if d.Caption != "" {
		text += " [image: " + d.Caption + "]"
	}
	if j, ok := f.beside(i, -1); ok && f.docs[j].asked != "" {
		text = f.docs[j].asked + " " + text
	}
	return text
}
