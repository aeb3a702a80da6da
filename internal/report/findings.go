package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/stats"
	"github.com/evimem-go/evimem/judge"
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

// A metric is a score that the page can switch to.
type metric struct {
	Name  string `json:"name"`
	About string `json:"about"`
}

// listMetrics lists the metrics that any result has.
func listMetrics(results []*score.Result) []metric {
	var answers, judges, sessions, evidence []metric
	for _, r := range results {
		if r.HasEvidence() {
			evidence = []metric{{score.Recall(score.ByTurn, score.DefaultK).Name,
				fmt.Sprintf("The share of the gold turns among the best %d found, over the questions that name any.", score.DefaultK)}}
		}
		if r.HasEvidence() && r.IsLongMemEval() {
			sessions = []metric{{score.AllSessions.Name, score.AboutAllSessions}}
		}
		if !r.HasAnswers() {
			continue
		}
		answers = []metric{{score.F1.Name, "LoCoMo's official token F1 between answer and gold."}}
		for _, j := range r.Judgements {
			if m := (metric{j.Accuracy().Name, aboutJudge(j.Judge)}); !slices.Contains(judges, m) {
				judges = append(judges, m)
			}
		}
	}
	return slices.Concat([]metric{}, answers, judges, sessions, evidence)
}

func aboutJudge(info judge.Info) string {
	if info.Model == judge.LocalName {
		return "The share of answers passed by our own key-free judge. It does not compare with published scores from chat judges."
	}
	return fmt.Sprintf("The share of answers that %s passed under the %s rubric.", info.Model, info.Rubric)
}

// A group is a column of the score table.
type group struct {
	Name    string `json:"name"`
	Overall bool   `json:"overall"` // it joins several categories
}

// listGroups lists the categories and then the overall groups. Results that
// cover different categories never share an overall column.
func listGroups(results []*score.Result) []group {
	var categories, overall []group
	for _, r := range results {
		groups := r.Groups()
		for i, g := range groups {
			if i > 0 && i == len(groups)-1 {
				overall = append(overall, group{g.Name, true})
			} else {
				categories = append(categories, group{g.Name, false})
			}
		}
	}
	distinct := func(groups []group) []group {
		slices.SortFunc(groups, func(a, b group) int { return cmp.Compare(a.Name, b.Name) })
		return slices.Compact(groups)
	}
	return slices.Concat([]group{}, distinct(categories), distinct(overall))
}

// An origin says how a run was made.
type origin struct {
	Folder   string            `json:"folder"`
	System   string            `json:"system"`
	Models   map[string]string `json:"models"`
	Build    runlog.Build      `json:"build"`
	Sample   bool              `json:"sample"` // the data is the built-in sample
	Checksum string            `json:"checksum"`
	Settings map[string]string `json:"settings"`
}

func describe(r *runlog.Run) *origin {
	if r == nil {
		return nil
	}
	return &origin{
		Folder: r.Name, System: r.System + ", " + r.Preset + " preset", Models: r.Models, Build: r.Build,
		Sample: r.Data.Builtin, Checksum: r.Data.SHA256, Settings: flatten(r.Settings),
	}
}
