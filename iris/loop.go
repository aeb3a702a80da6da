// Package iris answers a question by searching until the evidence suffices.
//
// After each search the pooled evidence is judged EXACT, INFERRABLE or PARTIAL,
// what is missing is put into words, and the next search is aimed at that gap.
// When the budget runs out first, the loop abstains. The method is from Li, He,
// Zhang and Gong, "EviMem" (arXiv 2604.27695). It runs over any
// [memory.Retriever].
package iris

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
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
	ctx = question.Share(ctx)
	in, err := l.begin(ctx, from, q)
	if err != nil {
		return memory.Answer{}, err
	}
	for {
		if err := in.retrieve(ctx); err != nil {
			return memory.Answer{}, in.failed("search", err)
		}
		if l.config.SinglePass {
			return in.answerOrAbstain(ctx)
		}
		if err := in.assess(ctx); err != nil {
			return memory.Answer{}, in.failed("assess", err)
		}
		if in.sufficient() || in.premiseFalse() || in.budgetSpent() {
			return in.answerOrAbstain(ctx)
		}
		if err := in.refine(ctx); err != nil {
			return memory.Answer{}, in.failed("refine", err)
		}
		if in.exhausted() {
			return in.answerOrAbstain(ctx)
		}
	}
}

// An inquiry is one question on its way through the loop.
type inquiry struct {
	State
	roles   Roles
	from    memory.Retriever
	pool    pool
	next    []Search        // of the coming round
	made    map[string]bool // the queries so far, by keyOf
	rounds  []memory.Round
	started time.Time
}

func (l *Loop) begin(ctx context.Context, from memory.Retriever, q memory.Question) (*inquiry, error) {
	if strings.TrimSpace(q.Text) == "" {
		return nil, errors.New("the question is empty")
	}
	var choices string
	q.Text, choices = question.CutChoices(q.Text)
	in := &inquiry{
		State:   State{Config: l.config, Question: q, Choices: choices, Temporal: l.config.TemporalRules && isTemporal(q.Text)},
		roles:   l.roles,
		from:    from,
		next:    []Search{{Move: memory.MoveQuestion}},
		made:    map[string]bool{},
		started: time.Now(),
	}
	if l.config.SinglePass {
		in.Config.Moves, in.Config.CheckAnswer = Moves{}, false
	}
	if l.config.EntityTracking {
		names, err := l.roles.Entities.FindEntities(ctx, q)
		if err != nil {
			return nil, fmt.Errorf("find entities: %w", err)
		}
		in.Entities = distinctEntities(names)
	}
	return in, nil
}

// retrieve makes a round's searches. If they bring a new best hit, it reads on
// from there, so that no verdict is given without the replies and corrections.
func (in *inquiry) retrieve(ctx context.Context) error {
	in.Round++
	in.rounds = append(in.rounds, memory.Round{TopK: in.Config.topK(in.Round), Tier: memory.None})
	for _, s := range in.next {
		if err := in.search(ctx, s); err != nil {
			return err
		}
	}
	if in.Round == 1 {
		if err := in.searchPeriod(ctx); err != nil {
			return err
		}
	}
	in.Queries = append(in.Queries, in.rounds[in.Round-1].Query)
	if len(in.Fresh) == 0 || in.Fresh[0].ID != in.Pool[0].ID {
		return nil
	}
	return in.search(ctx, Search{Move: memory.MoveAfter})
}

// assess judges the whole pool and calibrates the verdict.
func (in *inquiry) assess(ctx context.Context) (err error) {
	in.Entities = countFacts(in.Entities, in.Pool, in.Config.EntityMinFacts)
	verdict := Verdict{Tier: memory.None, Missing: "anything that bears on the question", Gap: GapWords}
	if len(in.Pool) > 0 {
		if verdict, err = in.roles.Assessor.Assess(ctx, in.State); err != nil {
			return err
		}
	}
	in.Verdict = in.calibrate(verdict)
	if in.pool.promote(verdict.read.shown(), wasRead); in.Config.PromoteCited {
		in.pool.promote(verdict.Cited, wasCited)
	}
	in.Pool, in.Fresh = in.pool.ranked(in.Round)
	round := &in.rounds[in.Round-1]
	round.Tier, round.Confidence, round.Missing = in.Verdict.Tier, in.Verdict.Confidence, in.Verdict.Missing
	round.Pool, round.Assessment = in.Pool, verdict.Exchange
	return nil
}

// refine chooses the next round's searches from the diagnosis.
func (in *inquiry) refine(ctx context.Context) (err error) {
	var next Refinement
	round := &in.rounds[in.Round-1]
	switch state := in.State; {
	case !in.Config.Diagnosis:
		state.Verdict, state.Entities = Verdict{}, nil
		next, err = in.roles.Refiner.Refine(ctx, state)
	case in.Verdict.Searches != nil:
		next.Searches = in.Verdict.Searches
	case in.Verdict.Missing != "":
		next, err = in.roles.Refiner.Refine(ctx, state)
	}
	if round.Refinement = next.Exchange; next.Searches != nil {
		in.next = slices.Clone(next.Searches)
		if thin := in.thinEntities(); len(thin) > 0 && in.Round == 1 {
			in.next = append(in.next, Search{Move: memory.MoveName, Text: strings.Join(thin, " ")})
		}
		return err
	}
	if in.Verdict.Missing != "" || !in.Config.Diagnosis {
		round.Strategy = in.strategy().Name
	}
	in.next = in.reworded(unquote(next.Query))
	return err
}

// exhausted reports that the coming round has no search to make that is new.
func (in *inquiry) exhausted() bool {
	return !slices.ContainsFunc(in.next, func(s Search) bool { _, ok := in.plan(s); return ok })
}

func (in *inquiry) failed(step string, err error) error {
	return fmt.Errorf("round %d: %s: %w", in.Round, step, err)
}

// The values of [memory.Answer.Stop].
const (
	StopExact      = "exact"
	StopInferrable = "inferrable"
	StopBudget     = "max_iterations"
	StopPremise    = "false_premise"
	StopExhausted  = "nothing_new"
	StopSinglePass = answer.StopSinglePass
)

// answerOrAbstain acts on the last verdict.
func (in *inquiry) answerOrAbstain(ctx context.Context) (memory.Answer, error) {
	a := memory.Answer{
		Tier: cmp.Or(in.Verdict.Tier, memory.None), Confidence: in.Verdict.Confidence,
		Evidence: in.Pool, Temporal: in.Temporal, Entities: in.entityNames(),
		Rounds: in.rounds, Stop: in.stopReason(), RetrievalTime: time.Since(in.started),
	}
	for _, r := range in.Verdict.read.rounds {
		a.ContextTokens += r.excerpt.Tokens
	}
	if in.Config.NoAnswer {
		return a, nil
	}
	mode := in.mode()
	doubt := in.reasonToAbstain(mode)
	if doubt != "" && !in.worthReading() {
		return in.abstain(a, doubt), nil
	}
	result, err := in.answer(ctx, &a, mode)
	if err != nil {
		return memory.Answer{}, err
	}
	a.AnswerTime = time.Since(in.started) - a.RetrievalTime
	if result.Abstained || doubt != "" && result.Confidence < in.Config.AbstainThreshold {
		return in.abstain(a, cmp.Or(doubt, result.Reason)), nil
	}
	if a.Text, a.Shown = result.Text, result.Shown; len(a.Chain) == 0 {
		a.Chain = result.Chain
	}
	switch {
	case in.Config.CheckAnswer && result.Confidence > 0:
		if reason := in.check(&a, result); reason != "" {
			return in.abstain(a, reason), nil
		}
	case mode == answer.Inferred:
		a.Approximate = true
		a.Confidence = max(in.Config.ApproximateFloor, a.Confidence-in.Config.ApproximatePenalty)
	}
	if a.Approximate && !in.Config.Approximate {
		return in.abstain(a, noApproximations), nil
	}
	a.Cited = in.pool.promoted(wasCited)
	a.Shown = max(a.Shown, a.Cited)
	return a, nil
}

// worthReading reports a verdict that only just lacks support, where the local reader can have
// the last word. It reads the words that the assessor only counts, and costs no call.
func (in *inquiry) worthReading() bool {
	c, v := in.Config, in.Verdict
	reader, ok := in.roles.Answerer.(interface{ Reads() bool })
	return c.CheckAnswer && ok && reader.Reads() && v.Tier == memory.Partial && !in.premiseFalse() &&
		v.Support >= c.AbstainThreshold/2 && v.Support < c.AbstainThreshold
}

// answer has the answer written, unless the verdict came with it. It sets a.Chain to any steps made beforehand.
func (in *inquiry) answer(ctx context.Context, a *memory.Answer, mode answer.Mode) (result answer.Result, err error) {
	if in.Verdict.Answer != nil {
		result = *in.Verdict.Answer
		result.Shown = in.pool.promoted(wasRead)
		return result, nil
	}
	if in.needsChain() {
		if a.Chain, err = in.roles.Reasoner.Reason(ctx, in.State); err != nil {
			return result, in.failed("reason", err)
		}
	}
	asked := in.Question
	asked.Text += in.Choices
	result, err = in.roles.Answerer.Answer(ctx, answer.Request{
		Question: asked,
		Evidence: in.Pool, Entities: a.Entities, Temporal: in.Temporal,
		Mode: mode, Missing: in.Verdict.Missing, Chain: a.Chain, ContextTokens: in.Config.ContextTokens,
	})
	if err != nil {
		return result, in.failed("answer", err)
	}
	return result, nil
}

// check grades an answer by its own chance of being right, and returns the reason if it is to be withheld.
func (in *inquiry) check(a *memory.Answer, r answer.Result) (reason string) {
	c := in.Config
	switch a.Confidence = r.Confidence; {
	case r.Confidence < c.AbstainThreshold:
		if a.Tier = memory.Partial; !c.AnswerPartial {
			return "Not sure: the closest messages may bear on this, but no answer from them is likely to be right."
		}
	case r.Confidence >= c.ExactConfidence && !r.WorkedOut, !c.Tiers:
		a.Tier = memory.Exact
	default:
		a.Tier = memory.Inferrable
	}
	a.Approximate = a.Tier != memory.Exact && (r.WorkedOut || r.Confidence < c.DirectConfidence)
	if c.PromoteCited {
		in.pool.promote(r.Cited, wasCited)
		a.Evidence, _ = in.pool.ranked(in.Round)
	}
	return ""
}

const noApproximations = "The answer would be approximate, and approximate answers are switched off."

func (s State) stopReason() string {
	switch {
	case s.Config.SinglePass:
		return StopSinglePass
	case s.premiseFalse():
		return StopPremise
	case !s.sufficient() && s.budgetSpent():
		return StopBudget
	case !s.sufficient():
		return StopExhausted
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
		if v.Answer != nil {
			return v.Answer.Reason
		}
		return "The evidence lacks " + strings.TrimRight(cmp.Or(v.Missing, "an answer to the question"), ". ") + "."
	case !s.sufficient() && v.Confidence < c.WeakConfidence && countStatements(s.Pool) < c.WeakFacts:
		return "Too little was found to answer from."
	case mode == answer.Inferred && !c.Approximate:
		return noApproximations
	}
	return ""
}

func (s State) needsChain() bool {
	inferred := s.Verdict.Tier == memory.Inferrable || s.Verdict.Tier == memory.Partial
	return inferred && !s.Config.CombineCalls && countStatements(s.Pool) >= s.Config.ChainMinFacts
}

func (s State) abstain(a memory.Answer, reason string) memory.Answer {
	a.Text, a.Abstained, a.Reason = memory.NotMentioned, true, reason
	a.Confidence, a.Shown, a.Approximate = s.Config.AbstainConfidence, 0, false
	if s.Config.CheckAnswer && answerable(a.Tier) {
		a.Tier, a.Chain = memory.Partial, nil
	}
	return a
}
