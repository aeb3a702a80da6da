package search

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/fitted"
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
func (f *fit) rerank(ctx context.Context, first ranking, read logits) ranking {
	return f.rank(ctx, "reranked", slices.Concat(first.features(), read.features()), laterFeatures, first.docs)
}

// worthReading returns the best candidates and their rivals.
func (f *fit) worthReading(ranked, topics ranking) []int {
	docs := slices.Clone(ranked.docs[:min(f.config.RerankDepth, len(ranked.docs))])
	for _, i := range topics.docs[:min(rivalDepth, len(topics.docs))] {
		if !slices.Contains(docs, i) {
			docs = append(docs, i)
		}
	}
	return docs
}

// logits are the cross-encoder's scores of the documents that it read.
type logits struct {
	of         map[int]float64
	mean, best float64
}

func (f *fit) read(ctx context.Context, docs []int, reranker model.Reranker) (logits, error) {
	wanted := slices.Clone(docs)
	for _, i := range docs {
		if j, ok := f.beside(i, -1); ok {
			wanted = append(wanted, j)
		}
	}
	if err := f.fetch(wanted); err != nil {
		return logits{}, err
	}
	passages := make([]string, len(docs))
	for i, doc := range docs {
		passages[i] = f.passage(doc)
	}
	scores, err := reranker.Rerank(ctx, f.Text, passages)
	if err != nil {
		return logits{}, fmt.Errorf("rerank: %w", err)
	}
	if len(scores) != len(passages) {
		return logits{}, fmt.Errorf("%s returned %d scores for %d passages", reranker.Name(), len(scores), len(passages))
	}
	l := logits{of: map[int]float64{}, best: float64(slices.Max(scores))}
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
	wasRead := func(_ *fit, i int) float64 { _, read := l.of[i]; return fitted.Flag(read) }
	odds := func(_ *fit, i int) float64 { // against the best, made more even
		if logit, read := l.of[i]; read {
			return math.Exp((logit - l.best) / 2)
		}
		return 0
	}
	return []feature{
		{"read", wasRead},
		{"relevance_gap", func(f *fit, i int) float64 { return wasRead(f, i) * (l.of[i] - l.best) }},
		{"relevance_odds", odds},
		{"relevance_leading_up", fading(-1, odds)},
		{"relevance_following", fading(1, odds)},
		{"relevance", relevance},
		{"relevance_before", at(-1, relevance)},
		{"relevance_after", at(1, relevance)},
		{"relevance_level", func(*fit, int) float64 { return l.mean }},
	}
}

// passage is a document as the cross-encoder reads it: after what it replies to.
func (f *fit) passage(i int) string {
	d := f.turns[i]
	text := d.Speaker + ": " + excerpt.Focus(d.Text, f.terms, passageTokens)
	if d.Caption != "" {
		text += " [image: " + d.Caption + "]"
	}
	if j, ok := f.beside(i, -1); ok && f.docs[i].terms <= shortTerms {
		text = f.turns[j].Speaker + ": " + excerpt.Focus(f.turns[j].Text, f.terms, contextTokens) + " " + text
	} else if ok && f.docs[j].is(asks) {
		text = excerpt.LastQuestion(f.turns[j].Text) + " " + text
	}
	return text
}
