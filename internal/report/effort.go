package report

import (
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/internal/score"
)

// An effort is what a run took. An answers file records none.
type effort struct {
	// Timed counts the questions that got a reply and have a time. The seconds are over those.
	Timed  int     `json:"timed"`
	Mean   float64 `json:"mean"`
	Median float64 `json:"median"`
	P95    float64 `json:"p95"`
	// Usage is of the whole run, building its memories included.
	Usage []runlog.Usage `json:"usage"`

	seconds map[string]float64 // by question ID
}

func measure(r *score.Result) (effort, error) {
	if r.Run == nil {
		return effort{}, nil
	}
	e := effort{Usage: r.Run.Usage, seconds: map[string]float64{}}
	details, err := runlog.ReadDetails(r.Dir)
	if err != nil {
		return e, err
	}
	var times []float64
	for _, item := range r.Items {
		if detail, ok := details[item.Case.ID]; ok && item.Replied() {
			e.seconds[item.Case.ID] = detail.Seconds
			times = append(times, detail.Seconds)
		}
	}
	if e.Timed = len(times); e.Timed > 0 {
		slices.Sort(times)
		e.Mean = stat.Mean(times, nil)
		e.Median = (times[(e.Timed-1)/2] + times[e.Timed/2]) / 2
		e.P95 = stat.Quantile(0.95, stat.Empirical, times, nil)
	}
	return e, nil
}
