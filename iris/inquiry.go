package iris

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/memory"
)

// An inquiry is one question on its way through the loop.
type inquiry struct {
	State
	roles   Roles
	from    memory.Retriever
	pool    pool
	rounds  []memory.Round
	started time.Time
}

func (l *Loop) begin(ctx context.Context, from memory.Retriever, q memory.Question) (*inquiry, error) {
	if strings.TrimSpace(q.Text) == "" {
		return nil, errors.New("the question is empty")
	}
	in := &inquiry{
		State:   State{Config: l.config, Question: q, Temporal: l.config.TemporalRules && isTemporal(q.Text)},
		roles:   l.roles,
		from:    from,
		started: time.Now(),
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

// retrieve searches along the anchor and refinement paths and pools the finds.
func (in *inquiry) retrieve(ctx context.Context, next Refinement) (err error) {
	in.Round++
	in.Queries = append(in.Queries, next.Query)
	round := memory.Round{Query: next.Query, TopK: in.Config.topK(in.Round), Tier: memory.None}
	refined := next.Query != in.Question.Text
	if refined && in.Config.DualRetrieval {
		anchor := in.Question.Query(in.Question.Text, in.Config.anchorK(in.Round))
		if round.Anchor, err = in.from.Retrieve(ctx, anchor); err != nil {
			return err
		}
	}
	query := in.Question.Query(next.Query, round.TopK)
	query.Like = next.Like
	if round.Found, err = in.from.Retrieve(ctx, query); err != nil {
		return err
	}
	if refined {
		round.Found = asSideFinds(round.Found, in.sideWeight(round.Anchor))
	}
	in.pool.add(in.Round, slices.Concat(round.Anchor, round.Found))
	in.Pool, in.Fresh = in.pool.ranked(in.Round)
	in.Found, round.Pool = round.Found, in.Pool
	in.rounds = append(in.rounds, round)
	return nil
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
	if in.Config.PromoteCited {
		in.pool.promote(verdict.Cited)
		in.Pool, in.Fresh = in.pool.ranked(in.Round)
	}
	round := &in.rounds[in.Round-1]
	round.Tier, round.Confidence, round.Missing = in.Verdict.Tier, in.Verdict.Confidence, in.Verdict.Missing
	round.Pool, round.Assessment = in.Pool, verdict.Exchange
	return nil
}

// refine writes the next search from the diagnosis. If nothing was named as
// missing, the same query goes deeper.
func (in *inquiry) refine(ctx context.Context) (next Refinement, err error) {
	switch state := in.State; {
	case !in.Config.Diagnosis:
		state.Verdict, state.Entities = Verdict{}, nil
		next, err = in.roles.Refiner.Refine(ctx, state)
	case in.Verdict.NextQuery != "":
		next = state.queryFromVerdict()
	case in.Verdict.Missing != "":
		next, err = in.roles.Refiner.Refine(ctx, state)
	default:
		return Refinement{Query: in.query()}, nil
	}
	in.Tried = append(in.Tried, in.Verdict.Gap)
	round := &in.rounds[in.Round-1]
	round.Strategy, round.Refinement = in.strategy().Name, next.Exchange
	next.Query = cmp.Or(unquote(next.Query), in.query())
	return next, err
}

func (in *inquiry) fail(step string, err error) (memory.Answer, error) {
	return memory.Answer{}, fmt.Errorf("round %d: %s: %w", in.Round, step, err)
}
