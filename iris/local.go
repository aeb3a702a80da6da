package iris

import (
	"context"
	"fmt"
	"strings"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Version changes whenever the local rules or fitted weights do, so that a run
// never resumes on answers that this build would not give.
var Version = "1"

// Local fills the loop's roles with rules and in-process models. Either model
// may be nil.
type Local struct {
	Reranker model.Reranker
	Reader   model.Reader
}

// FindEntities lists the proper names and quoted titles in the question.
func (Local) FindEntities(_ context.Context, q memory.Question) ([]string, error) {
	return nlp.Names(q.Text), nil
}

// Reason lists the best evidence in the order of its rank.
func (Local) Reason(_ context.Context, s State) ([]string, error) {
	var steps []string
	terms := nlp.Terms(s.Question.Text)
	for _, t := range memory.Sources(s.Pool[:min(3, len(s.Pool))]) {
		steps = append(steps, fmt.Sprintf("%s said: %s", t.Speaker, excerpt.Focus(t.Content(), terms, 40)))
	}
	return steps, nil
}

// Assess judges the pool by how much of the question its best turn holds.
func (Local) Assess(_ context.Context, s State) (Verdict, error) {
	terms := nlp.Terms(s.Question.Text)
	best := s.Pool[0].Turns[0]
	held := nlp.Terms(best.Speaker + " " + best.Content())
	found := 0.0
	for _, t := range terms {
		if nlp.IndexRun(held, []string{t}) >= 0 {
			found++
		}
	}
	share := found / float64(max(1, len(terms)))
	switch {
	case share >= 0.6:
		return Verdict{Tier: memory.Exact, Confidence: 0.9, Support: 1}, nil
	case share > 0:
		return Verdict{Tier: memory.Inferrable, Confidence: 0.7, Support: 1}, nil
	}
	return Verdict{Tier: memory.Partial, Confidence: 0.3, Missing: "the words of the question", Gap: GapWords}, nil
}

// Refine searches for the question's key words.
func (Local) Refine(_ context.Context, s State) (Refinement, error) {
	return Refinement{Query: strings.Join(nlp.Words(s.Question.Text), " ")}, nil
}
