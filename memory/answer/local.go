package answer

import (
	"context"

	"github.com/evimem-go/evimem/internal/extractive"
	"github.com/evimem-go/evimem/model"
)

// Local answers in process, with words taken from the evidence: a phrase, a
// list, a date, a duration, a count, or yes or no. It reads English.
//
// It does not judge whether the evidence is good enough, which is the caller's
// part, and abstains only if it finds nothing at all to say.
type Local struct {
	// Reader proposes phrases. If it is nil they are chosen by rules alone.
	Reader model.Reader
}

// Answer implements [Answerer].
func (l Local) Answer(ctx context.Context, r Request) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	draft, err := extractive.Prepare(ctx, l.Reader, r.Question, r.Evidence)
	if err != nil {
		return Result{}, err
	}
	found := draft.Answer(extractive.Fitted())
	if found.Text == "" {
		return Result{Abstained: true, Reason: "The evidence holds no words that could answer the question.", Shown: found.Shown}, nil
	}
	return Result{Text: found.Text, Chain: found.Steps, Shown: found.Shown}, nil
}
