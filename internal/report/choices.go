package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/judge"
)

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
