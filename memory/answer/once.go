package answer

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/evimem-go/evimem/memory"
)

// StopSinglePass is the [memory.Answer.Stop] of an answer from one search.
const StopSinglePass = "single_pass"

// Once is the plainest strategy: search for the question, and answer from what
// comes back. Nothing judges the evidence, so the tier is always NONE.
type Once struct {
	Answerer Answerer
	TopK     int
	// ContextTokens bounds the evidence that the answer is written from; 0 does not.
	ContextTokens int
	// NoAnswer stops after the search.
	NoAnswer bool
}

// Ask is a [memory.Strategy].
func (o Once) Ask(ctx context.Context, from memory.Retriever, q memory.Question) (memory.Answer, error) {
	if strings.TrimSpace(q.Text) == "" {
		return memory.Answer{}, errors.New("the question is empty")
	}
	started := time.Now()
	found, err := from.Retrieve(ctx, q.Query(q.Text, o.TopK))
	if err != nil {
		return memory.Answer{}, fmt.Errorf("search: %w", err)
	}
	a := memory.Answer{
		Tier: memory.None, Evidence: found, Stop: StopSinglePass, RetrievalTime: time.Since(started),
		Rounds: []memory.Round{{Query: q.Text, TopK: o.TopK, Found: found, Pool: found, Tier: memory.None}},
	}
	if o.NoAnswer {
		return a, nil
	}
	result := Result{Abstained: true, Reason: "The search found nothing."}
	if len(found) > 0 {
		result, err = o.Answerer.Answer(ctx, Request{Question: q, Evidence: found, Mode: BestEffort, ContextTokens: o.ContextTokens})
		if err != nil {
			return memory.Answer{}, fmt.Errorf("answer: %w", err)
		}
	}
	a.AnswerTime = time.Since(started) - a.RetrievalTime
	if result.Abstained {
		a.Text, a.Abstained, a.Reason = memory.NotMentioned, true, result.Reason
	} else {
		a.Text, a.Shown, a.Chain = result.Text, result.Shown, result.Chain
	}
	return a, nil
}
