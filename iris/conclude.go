package iris

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
)

// The values of [memory.Answer.Stop].
const (
	StopExact      = "exact"
	StopInferrable = "inferrable"
	StopBudget     = "max_iterations"
	StopSinglePass = answer.StopSinglePass
)

// answerOrAbstain acts on the last verdict.
func (in *inquiry) answerOrAbstain(ctx context.Context) (memory.Answer, error) {
	a := memory.Answer{
		Tier: cmp.Or(in.Verdict.Tier, memory.None), Confidence: in.Verdict.Confidence,
		Evidence: in.Pool, Temporal: in.Temporal, Entities: in.entityNames(),
		Rounds: in.rounds, Stop: in.stopReason(), RetrievalTime: time.Since(in.started),
	}
	if in.Config.NoAnswer {
		return a, nil
	}
	mode := in.mode()
	if reason := in.reasonToAbstain(mode); reason != "" {
		return in.abstain(a, reason), nil
	}
	var err error
	if in.needsChain() {
		if a.Chain, err = in.roles.Reasoner.Reason(ctx, in.State); err != nil {
			return in.fail("reason", err)
		}
	}
	question := in.Question
	question.Text = cmp.Or(in.Verdict.Restated, question.Text)
	result, err := in.roles.Answerer.Answer(ctx, answer.Request{
		Question: question,
		Evidence: in.Pool, Entities: a.Entities, Temporal: in.Temporal,
		Mode: mode, Missing: in.Verdict.Missing, Chain: a.Chain, ContextTokens: in.Config.ContextTokens,
	})
	if err != nil {
		return in.fail("answer", err)
	}
	a.AnswerTime = time.Since(in.started) - a.RetrievalTime
	if result.Abstained {
		return in.abstain(a, result.Reason), nil
	}
	a.Text, a.Shown = result.Text, result.Shown
	if len(a.Chain) == 0 {
		a.Chain = result.Chain
	}
	if mode == answer.Inferred {
		a.Approximate = true
		a.Confidence = max(in.Config.ApproximateFloor, a.Confidence-in.Config.ApproximatePenalty)
	}
	return a, nil
}

func (s State) stopReason() string {
	switch {
	case s.Config.SinglePass:
		return StopSinglePass
	case !s.sufficient():
		return StopBudget
	case s.Verdict.Tier == memory.Exact:
		return StopExact
	}
	return StopInferrable
}

// mode is the manner of answering that fits the tier.
func (s State) mode() answer.Mode {
	tier, confidence := s.Verdict.Tier, s.Verdict.Confidence
	switch {
	case tier == memory.Exact:
		return answer.Direct
	case tier == memory.Inferrable && !s.Temporal && confidence >= s.Config.DirectConfidence:
		return answer.Direct
	case tier == memory.Inferrable:
		return answer.Inferred
	case tier == memory.Partial && !s.Temporal && confidence >= s.Config.InferPartialConfidence:
		return answer.Inferred
	}
	return answer.BestEffort
}

// reasonToAbstain is a sentence for the user, or empty if the loop answers.
func (s State) reasonToAbstain(mode answer.Mode) string {
	c, v := s.Config, s.Verdict
	switch {
	case len(s.Pool) == 0:
		return "The search found nothing."
	case c.SinglePass:
		return ""
	case v.Tier == memory.None, v.Tier == memory.Partial && !c.AnswerPartial:
		return "The evidence lacks " + strings.TrimRight(cmp.Or(v.Missing, "an answer to the question"), ". ") + "."
	case !s.sufficient() && v.Confidence < c.WeakConfidence && countStatements(s.Pool) < c.WeakFacts:
		return "Too little was found to answer from."
	case mode == answer.Inferred && !c.Approximate:
		return "The answer would be approximate, and approximate answers are switched off."
	}
	return ""
}

func (s State) needsChain() bool {
	inferred := s.Verdict.Tier == memory.Inferrable || s.Verdict.Tier == memory.Partial
	return inferred && !s.Config.CombineCalls && countStatements(s.Pool) >= s.Config.ChainMinFacts
}

func (s State) abstain(a memory.Answer, reason string) memory.Answer {
	a.Text, a.Abstained, a.Reason = memory.NotMentioned, true, reason
	a.Confidence = s.Config.AbstainConfidence
	return a
}
