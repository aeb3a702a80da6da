package iris

import (
	"context"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/local"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
)

// Roles are the models that the loop consults. [Local] and [Chat] each fill
// the first four, in any mixture; a [Decider] as the Assessor leaves the
// last three idle. All must be safe for concurrent use, and a
// failure is an error, never a verdict.
type Roles struct {
	Entities EntityFinder
	Assessor Assessor
	Refiner  Refiner
	Reasoner Reasoner
	Answerer answer.Answerer
}

// An EntityFinder lists the people, places and things that a question names.
type EntityFinder interface {
	FindEntities(context.Context, memory.Question) ([]string, error)
}

// An Assessor judges the pooled evidence as a whole.
type Assessor interface {
	Assess(context.Context, State) (Verdict, error)
}

// A Refiner writes the search that should fill the gap in State.Verdict.
type Refiner interface {
	Refine(context.Context, State) (Refinement, error)
}

// A Reasoner sets out the steps from the evidence to an answer. It returns
// none if the evidence states the answer outright.
type Reasoner interface {
	Reason(context.Context, State) ([]string, error)
}

// State is what the loop knows at one moment. Roles must not change it.
type State struct {
	Config   Config
	Question memory.Question
	Choices  string // the lettered lines that ended the question's text, if any
	Temporal bool
	Entities []Entity // empty without entity tracking

	Round    int             // from 1
	Queries  []string        // one per round so far
	Searches []memory.Search // all so far, with what each found
	// Pool is all the evidence, best first; Fresh is the part of it that the
	// last round added.
	Pool, Fresh []memory.Evidence
	// Verdict is the latest one, calibrated; zero before the first.
	Verdict Verdict
}

// An Entity is something that the question names.
type Entity struct {
	Name  string
	Facts int  // how many pooled facts mention it
	Thin  bool // too few do
}

// A Verdict is an assessment of the pool.
type Verdict struct {
	Tier       memory.Tier
	Confidence float64 // that an answer from the pool would be right
	// Support is the probability that the conversation holds an answer
	// at all. It is what Config.AbstainThreshold is compared with.
	Support float64
	Missing string   // what is lacking, in words; empty if nothing is
	Gap     Gap      // the kind of thing that is lacking, if the assessor can tell
	Cited   []string // the IDs of the evidence that the verdict rests on
	// Searches, if the assessor chose them, save asking the Refiner. An empty list that is not nil ends the search.
	Searches []Search
	// Answer, if the assessor wrote one, saves asking the Reasoner and the Answerer.
	// Its Reason says why the evidence falls short, should the loop abstain.
	Answer   *answer.Result
	Exchange memory.Exchange

	read reading
}

// A Gap is a kind of thing that evidence can lack.
type Gap string

// The gaps.
const (
	GapPerson  Gap = "person"  // the fact is there, but about someone else
	GapWords   Gap = "words"   // part of the question is matched by nothing
	GapDate    Gap = "date"    // the event is there, but not when it happened
	GapItems   Gap = "items"   // a list or a count may be incomplete
	GapPremise Gap = "premise" // the evidence denies what the question takes for granted, which ends the search
)

// A Refinement is the next round: typed searches, or else one reworded query.
type Refinement struct {
	Searches []Search
	Query    string // empty keeps the current query
	Exchange memory.Exchange
}

func (s State) thinEntities() []string {
	var names []string
	for _, e := range s.Entities {
		if e.Thin {
			names = append(names, e.Name)
		}
	}
	return names
}

func (s State) entityNames() []string {
	var names []string
	for _, e := range s.Entities {
		names = append(names, e.Name)
	}
	return names
}

func (s State) query() string { return s.Queries[len(s.Queries)-1] }

func (s State) budgetSpent() bool { return s.Round >= s.Config.MaxIterations }

// Version changes whenever the local rules or fitted weights do, so that a run
// never resumes on answers that this build would not give.
func Version() string { return local.Version() }

// Local fills the loop's roles with rules and small fitted models. It reads English.
type Local struct{}

// FindEntities lists the proper names and quoted titles in the question.
func (Local) FindEntities(_ context.Context, q memory.Question) ([]string, error) {
	return english.Names(q.Text), nil
}

// Assess judges the pool with small fitted models, and names the gap by rule.
func (Local) Assess(ctx context.Context, s State) (Verdict, error) {
	v, err := local.Assess(ctx, s.forLocal())
	return Verdict{
		Tier: v.Tier, Confidence: v.Confidence, Support: v.Support,
		Missing: v.Missing, Gap: Gap(v.Gap), Cited: v.Cited,
	}, err
}

// Refine goes after the gap that the verdict names. Given a diagnosis that it
// cannot read, such as a chat model's, it searches for the words of that.
func (Local) Refine(ctx context.Context, s State) (Refinement, error) {
	var next Refinement
	if s.Config.Moves.any() && s.Config.Diagnosis {
		for _, search := range local.Plan(ctx, s.forLocal()) {
			next.Searches = append(next.Searches, Search{Move: search.Move, Text: search.Text, From: search.From, Speaker: search.Speaker})
		}
	} else {
		next.Query = local.Reword(ctx, s.forLocal())
	}
	return next, nil
}

// Reason sets out the statements that an inference would rest on, in the order
// in which they were made.
func (Local) Reason(ctx context.Context, s State) ([]string, error) {
	return local.Reason(ctx, s.forLocal()), nil
}

func (s State) forLocal() local.State {
	return local.State{
		Question: s.Question, Pool: s.Pool, Round: s.Round, LastRound: s.budgetSpent(),
		Entities: s.entityNames(), ThinEntities: s.thinEntities(), TrackPeople: s.Config.EntityTracking,
		AbstainThreshold: s.Config.AbstainThreshold,
		Verdict:          local.Verdict{Missing: s.Verdict.Missing, Gap: local.Gap(s.Verdict.Gap), Cited: s.Verdict.Cited},
	}
}
