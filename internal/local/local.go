// Package local does without a chat model what the IRIS loop would ask of one.
// [Assess] judges the evidence, [Plan] chooses the next searches, and an
// [Answerer] reads the best turns and says how likely its answer is to be right.
//
// Small models and code propose, and fitted weights choose and give the odds.
// scripts/fit fits them. All of it reads English.
package local

import (
	"context"
	"crypto/sha256"
	_ "embed" // for the weights
	"fmt"
	"strings"

	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/memory"
)

//go:embed weights.json
var weightsJSON []byte

var models = fitted.MustParse(weightsJSON)

// rulesVersion is to be raised with any change of code that changes an answer.
const rulesVersion = 13

// Version changes whenever the rules or the fitted weights do, the search's included.
func Version() string {
	return fmt.Sprintf("%d.%.4x", rulesVersion, sha256.Sum256(fmt.Append(nil, models, search.Version)))
}

// State is what the loop knows after a search. The fields are those of iris.State and iris.Config.
type State struct {
	Question  memory.Question
	Pool      []memory.Evidence
	Round     int
	Verdict   Verdict // the latest one
	LastRound bool

	Entities, ThinEntities []string
	TrackPeople            bool // check that a fact is about the person asked about
	AbstainThreshold       float64
}

func (s State) review(ctx context.Context) *review {
	return newReview(ctx, s.Question, s.Pool, s.TrackPeople)
}

// chance applies a model that judges one row.
func chance(ctx context.Context, model string, r fitted.Row) float64 {
	return fitted.Sigmoid(models.ScoreRows(ctx, model, []fitted.Row{r}, func(int) string { return "" })[0])
}

// A Verdict is an assessment of the pool, as in iris.Verdict.
type Verdict struct {
	Tier                memory.Tier
	Confidence, Support float64
	Missing             string
	Gap                 Gap
	Cited               []string
}

// A Gap is a kind of thing that evidence can lack, as in iris.Gap.
type Gap string

const (
	gapPerson  Gap = "person"
	gapWords   Gap = "words"
	gapDate    Gap = "date"
	gapItems   Gap = "items"
	gapPremise Gap = "premise"
)

// Analyse returns the search's analysis of the question. If the store made none,
// it reads the question against the speakers of the evidence.
func Analyse(ctx context.Context, q memory.Question, evidence []memory.Evidence) *question.Analysis {
	const maxBytes = 2000 // about all that fits in the reader
	q.Text = strings.ToValidUTF8(q.Text[:min(len(q.Text), maxBytes)], "")
	var speakers question.Speakers
	for _, e := range evidence {
		for _, t := range e.Turns {
			speakers.Add(t)
		}
		if e.Previous != nil {
			speakers.Add(*e.Previous)
		}
	}
	return question.Shared(ctx, q, speakers)
}
