// Package iris answers a question by searching until the evidence suffices.
//
// After each search the pooled evidence is judged EXACT, INFERRABLE or PARTIAL,
// what is missing is put into words, and the next search is aimed at that gap.
// When the budget runs out first, the loop abstains. The method is from Li, He,
// Zhang and Gong, "EviMem" (arXiv 2604.27695). It runs over any
// [memory.Retriever].
package iris

import (
	"context"
	"errors"

	"github.com/evimem-go/evimem/memory"
)

// A Loop is a configured IRIS. It is safe for concurrent use.
type Loop struct {
	config Config
	roles  Roles
}

// New checks the configuration and that every role is filled.
func New(config Config, roles Roles) (*Loop, error) {
	if err := config.Validate(); err != nil {
		return nil, err
	}
	if roles.Entities == nil || roles.Assessor == nil || roles.Refiner == nil || roles.Reasoner == nil || roles.Answerer == nil {
		return nil, errors.New("iris needs all five roles")
	}
	return &Loop{config, roles}, nil
}

// Ask runs the loop for one question. It is a [memory.Strategy].
func (l *Loop) Ask(ctx context.Context, from memory.Retriever, q memory.Question) (memory.Answer, error) {
	in, err := l.begin(ctx, from, q)
	if err != nil {
		return memory.Answer{}, err
	}
	for next := (Refinement{Query: q.Text}); ; {
		if err := in.retrieve(ctx, next); err != nil {
			return in.fail("search", err)
		}
		if l.config.SinglePass {
			return in.answerOrAbstain(ctx)
		}
		if err := in.assess(ctx); err != nil {
			return in.fail("assess", err)
		}
		if in.sufficient() || in.budgetSpent() {
			return in.answerOrAbstain(ctx)
		}
		if next, err = in.refine(ctx); err != nil {
			return in.fail("refine", err)
		}
	}
}
