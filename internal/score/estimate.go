package score

import (
	"math"

	"github.com/evimem-go/evimem/internal/stats"
)

// Estimate is a metric's mean over a group. Its N is 0, and there is no score,
// if no question of the group got a reply or if any verdict is outstanding.
func (r *Result) Estimate(m Metric, g Group) stats.Estimate {
	var scores []stats.Observation
	replied := false
	for _, item := range r.Select(g) {
		value, applies := m.Of(item)
		if !applies {
			continue
		}
		if math.IsNaN(value) {
			return stats.Estimate{}
		}
		replied = replied || item.Replied()
		scores = append(scores, stats.Observation{Value: value, Cluster: item.Sample()})
	}
	if !replied {
		return stats.Estimate{}
	}
	return stats.Mean(scores)
}

// A Tally counts what became of a group's questions.
type Tally struct {
	Questions int     `json:"questions"`
	Refused   int     `json:"refused"`
	Failed    int     `json:"failed"`
	Missing   int     `json:"missing"`
	Rounds    float64 `json:"mean_rounds"` // over the questions that got a reply
}

// Tally counts a group.
func (r *Result) Tally(g Group) Tally {
	counts, rounds := map[Status]int{}, 0
	items := r.Select(g)
	for _, item := range items {
		counts[item.Status]++
		if item.Replied() {
			rounds += item.Record.Iterations
		}
	}
	return Tally{
		Questions: len(items), Refused: counts[Refused], Failed: counts[Failed], Missing: counts[Missing],
		Rounds: float64(rounds) / float64(max(1, counts[Answered]+counts[Refused])),
	}
}

// Scores holds estimates by metric and then by group. One that has no score is absent.
type Scores map[string]map[string]stats.Estimate

// Scores estimates every metric over every group.
func (r *Result) Scores(groups []Group, metrics ...Metric) Scores {
	scores := Scores{}
	for _, m := range metrics {
		for _, g := range groups {
			if e := r.Estimate(m, g); e.N > 0 {
				if scores[m.Name] == nil {
					scores[m.Name] = map[string]stats.Estimate{}
				}
				scores[m.Name][g.Name] = e
			}
		}
	}
	return scores
}
