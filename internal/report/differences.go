package report

import (
	"fmt"

	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/stats"
)

// A difference is a run's paired change from the baseline. Its p-values are
// corrected for all the runs of its metric and group, which make one figure.
type difference struct {
	Run    int              `json:"run"`
	Metric string           `json:"metric"`
	Group  string           `json:"group"`
	Change stats.Difference `json:"change"`
}

// compare pairs each result with the baseline. One that cannot be paired gets a
// note instead, and keeps its place in the rest of the page.
func compare(results []*score.Result, baseline int) (differences []difference, notes []string) {
	differences, notes = []difference{}, []string{}
	base := results[baseline]
	for i, r := range results {
		if i == baseline {
			continue
		}
		comparison, err := score.Compare(base, []*score.Result{r}, score.CompareOptions{ByCategory: true})
		if err != nil {
			notes = append(notes, fmt.Sprintf("%s is not compared with the baseline: %v.", r.Name, err))
			continue
		}
		if !sameQuestions(base, r) {
			notes = append(notes, fmt.Sprintf("%s and %s were not asked the same questions. "+
				"Their scores do not compare; their differences are over the questions that they share.", r.Name, base.Name))
		}
		for _, c := range comparison.Contrasts {
			differences = append(differences, difference{i, c.Metric, c.Group, c.Change})
		}
	}
	correct(differences)
	return differences, notes
}

func sameQuestions(a, b *score.Result) bool {
	asked := make(map[string]bool, len(a.Items))
	for _, item := range a.Items {
		asked[item.Case.ID] = true
	}
	for _, item := range b.Items {
		if !asked[item.Case.ID] {
			return false
		}
	}
	return len(a.Items) == len(b.Items)
}

// correct applies Holm's correction within each figure.
func correct(differences []difference) {
	figures := map[[2]string][]stats.Difference{}
	for _, d := range differences {
		key := [2]string{d.Metric, d.Group}
		figures[key] = append(figures[key], d.Change)
	}
	for key, changes := range figures {
		figures[key] = stats.Holm(changes)
	}
	for i, d := range differences {
		key := [2]string{d.Metric, d.Group}
		differences[i].Change, figures[key] = figures[key][0], figures[key][1:]
	}
}
