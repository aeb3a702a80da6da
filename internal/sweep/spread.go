package sweep

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/table"
)

// Spread shows how much the scores vary between repeats of one configuration.
func Spread(cases []datasets.Case, logs []*runlog.Log) table.Table {
	results := join(cases, logs)
	first := results[0]
	t := table.Table{
		Title:  fmt.Sprintf("Spread over %d repeats, in percent", len(logs)),
		Header: []string{"category", "score", "n", "mean", "standard deviation", "lowest", "highest"},
	}
	add := func(m score.Metric, g score.Group) {
		var means []float64
		n := 0
		for _, r := range results {
			e := r.Estimate(m, g)
			if n = e.N; n == 0 {
				return
			}
			means = append(means, 100*e.Mean)
		}
		mean, deviation := stat.MeanStdDev(means, nil)
		t.Add(table.String(g.Name), table.String(m.Name), table.Int(n), table.Float(mean, 1), table.Float(deviation, 1),
			table.Float(slices.Min(means), 1), table.Float(slices.Max(means), 1))
	}
	for _, g := range first.Groups() {
		if first.HasAnswers() {
			add(score.F1, g)
		}
		add(recallOf(first), g)
	}
	if first.HasAnswers() {
		add(score.Refusal, first.Headline())
		add(score.Refusal, first.Unanswerable())
	}
	t.Notef("The repeats share one memory. Only chat roles are asked afresh: local ones always give the same answers.")
	noteCaveats(&t, logs, results)
	return t
}

func join(cases []datasets.Case, logs []*runlog.Log) []*score.Result {
	results := make([]*score.Result, len(logs))
	for i, log := range logs {
		results[i] = score.New(cases, log.Records)
	}
	return results
}
