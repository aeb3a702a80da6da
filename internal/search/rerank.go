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
func (f *fit) rerank(ctx context.Context, candidates []candidate, s Searcher) (err error) {
	name := "links"
	var logits logits
	if s.reranks() {
		name = "reranked"
		if logits, err = f.read(ctx, f.worthReading(candidates), s.Reranker); err != nil {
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
	features := append(logits.features(),
		feature{"first_sum", func(_ *fit, i int) float64 { return sum[i] }},
		feature{"linked", func(f *fit, i int) float64 {
			best := 0.0
			for _, j := range f.docs[i].links {
				best = max(best, share[j])
			}
			return best
		}})
	for i, s := range models.Score(ctx, f.table(name, features, docs)) {
		c := &candidates[i]
		c.sum, c.speaker = s, c.speaker*models[name]["first_sum"]
		c.match.Relevance, c.match.Reranked = logits.of[c.doc]
	}
	sortCandidates(candidates)
	return nil
}

func (s Searcher) reranks() bool { return s.Reranker != nil && s.Config.RerankDepth > 0 }

// worthReading returns the best candidates and their rivals.
func (f *fit) worthReading(candidates []candidate) []int {
	var docs []int
	for _, c := range candidates[:min(f.config.RerankDepth, len(candidates))] {
		docs = append(docs, c.doc)
	}
	rivals := slices.SortedStableFunc(slices.Values(candidates), func(a, b candidate) int {
		return cmp.Compare(b.sum-b.speaker, a.sum-a.speaker)
	})
	for _, c := range rivals[:min(rivalDepth, len(rivals))] {
		if !slices.Contains(docs, c.doc) {
			docs = append(docs, c.doc)
		}
	}
	return docs
}

// logits are the cross-encoder's scores of the documents that it read.
type logits struct {
	of   map[int]float64
	mean float64
}

func (f *fit) read(ctx context.Context, docs []int, reranker model.Reranker) (logits, error) {
	passages := make([]string, len(docs))
	for i, doc := range docs {
		passages[i] = f.passage(doc)
	}
	scores, err := reranker.Rerank(ctx, f.text, passages)
	if err != nil {
		return logits{}, fmt.Errorf("rerank: %w", err)
	}
	if len(scores) != len(passages) {
		return logits{}, fmt.Errorf("%s returned %d scores for %d passages", reranker.Name(), len(scores), len(passages))
	}
	l := logits{of: map[int]float64{}}
	for i, doc := range docs {
		l.of[doc] = float64(scores[i])
		l.mean += l.of[doc] / float64(len(docs))
	}
	return l, nil
}

// features measure from the mean, as the level of the logits depends on the query.
func (l logits) features() []feature {
	relevance := func(_ *fit, i int) float64 {
		if logit, read := l.of[i]; read {
			return logit - l.mean
		}
		return 0
	}
	return []feature{
		{"read", func(_ *fit, i int) float64 { _, read := l.of[i]; return linear.Flag(read) }},
		{"relevance", relevance},
		{"relevance_before", at(-1, relevance)},
	}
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
