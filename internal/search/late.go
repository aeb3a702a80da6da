package search

import (
	"context"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/memory"
)

// Of the best lateReach candidates, up to lateDepth assistant's turns are embedded.
const lateReach, lateDepth = 20, 8

// embedLate gives a cosine to the assistant's turns that keywords have made
// candidates, as a store need keep no vectors for them. It embeds the part of
// each that fits the query, and reports whether there were any.
func (f *fit) embedLate(ctx context.Context, s Searcher, query []float32, candidates []candidate) (bool, error) {
	stored := s.Embeddings.Documents
	if query == nil || s.EmbedPassages == nil || stored == nil || stored.Width() == 0 {
		return false, nil
	}
	var docs []int
	var passages []string
	for _, c := range candidates[:min(lateReach, len(candidates))] {
		d := &f.docs[c.doc]
		if len(docs) < lateDepth && f.words[c.doc] > 0 && memory.IsAssistant(d.Speaker) && (c.doc >= stored.Len() || stored.Row(c.doc) == nil) {
			docs, passages = append(docs, c.doc), append(passages, excerpt.Focus(d.Content(), f.terms, passageTokens))
		}
	}
	if len(docs) == 0 {
		return false, nil
	}
	vectors, err := s.EmbedPassages(ctx, passages)
	if err != nil {
		return false, fmt.Errorf("embedding candidates: %w", err)
	}
	var late Vectors
	for _, v := range vectors {
		late.Add(v)
	}
	f.dense = slices.Clone(f.dense)
	for i, cosine := range late.Cosines(query, nil) {
		f.dense[docs[i]] = f.scale.of(cosine)
	}
	f.findSessionBest()
	return true, nil
}
