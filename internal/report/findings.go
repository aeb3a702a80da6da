package report

import (
	"fmt"

	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/stats"
)

// recallDepths are the values of k on the recall curve.
var recallDepths = []int{1, 2, 3, 5, 10, 20, 30, 50}

// A run is one result's findings.
type run struct {
	Name     string       `json:"name"`
	Headline string       `json:"headline"` // the name of the group of all its answerable questions
	Count    score.Tally  `json:"count"`
	Scores   score.Scores `json:"scores"`
	// Unanswerable names the group that RightRefusals is over. WrongRefusals is over the headline.
	Unanswerable  string         `json:"unanswerable"`
	RightRefusals stats.Estimate `json:"right_refusals"`
	WrongRefusals stats.Estimate `json:"wrong_refusals"`

	Recall []stats.Estimate `json:"recall"` // at each of recallDepths

	RightBy    string              `json:"right_by"`
	Tiers      []score.Reliability `json:"tiers"`
	Confidence []score.Reliability `json:"confidence"`
	Risk       []score.RiskPoint   `json:"risk"`
	Causes     map[score.Cause]int `json:"causes"`

	Effort effort   `json:"effort"`
	Origin *origin  `json:"origin"` // nil for an answers file
	Notes  []string `json:"notes"`

	misses map[string]score.Cause
}

func summarize(r *score.Result) run {
	diagnosis := r.Diagnose()
	s := run{
		Name: r.Name, Headline: r.Headline().Name, Unanswerable: r.Unanswerable().Name,
		Count:   r.Tally(score.Group{Has: func(score.Item) bool { return true }}),
		Scores:  r.Scores(r.Groups(), r.MainMetrics(score.DefaultK)...),
		RightBy: diagnosis.RightBy, Tiers: diagnosis.Tiers, Confidence: diagnosis.Confidence, Risk: diagnosis.Risk,
		Causes: map[score.Cause]int{}, misses: diagnosis.Misses,
		Origin: describe(r.Run), Notes: r.Notes(),
	}
	for _, cause := range diagnosis.Misses {
		s.Causes[cause]++
	}
	if r.HasAnswers() {
		s.RightRefusals = r.Estimate(score.Refusal, r.Unanswerable())
		s.WrongRefusals = r.Estimate(score.Refusal, r.Headline())
	}
	if r.HasEvidence() {
		for _, k := range recallDepths {
			s.Recall = append(s.Recall, r.Estimate(score.Recall(score.ByTurn, k), r.Headline()))
		}
	}
	var err error
	if s.Effort, err = measure(r); err != nil {
		s.Notes = append(s.Notes, fmt.Sprintf("Its times are left out: %v.", err))
	}
	return s
}
