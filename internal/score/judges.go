package score

import (
	"github.com/evimem-go/evimem/internal/stats"
	"github.com/evimem-go/evimem/internal/table"
)

// An Agreement says how often two judges gave the same verdict, over the
// answers to answerable questions that both judged.
type Agreement struct {
	A     string         `json:"a"`
	B     string         `json:"b"`
	Same  stats.Estimate `json:"same"`
	Kappa *float64       `json:"kappa"` // nil if neither ever varied its verdict
}

// Agreements compares every pair of judges.
func (r *Result) Agreements() []Agreement {
	var agreements []Agreement
	for n, a := range r.Judgements {
		for _, b := range r.Judgements[n+1:] {
			var pairs []stats.Pair
			var same []stats.Observation
			for _, item := range r.Select(r.Headline()) {
				first, okA := a.Verdict(item)
				second, okB := b.Verdict(item)
				if okA && okB {
					pairs = append(pairs, stats.Pair{A: share(first.Correct), B: share(second.Correct)})
					same = append(same, stats.Observation{Value: share(first.Correct == second.Correct), Cluster: item.Sample()})
				}
			}
			if len(pairs) == 0 {
				continue
			}
			agreement := Agreement{A: a.Name(), B: b.Name(), Same: stats.Mean(same)}
			if kappa, ok := stats.Kappa(pairs); ok {
				agreement.Kappa = &kappa
			}
			agreements = append(agreements, agreement)
		}
	}
	return agreements
}

// judgeTable has a column for each judge.
func (r *Result) judgeTable() table.Table {
	t := r.MetricTable("Judged correct", r.Groups(), r.JudgeMetrics()...)
	for _, j := range r.Judgements {
		if e := r.Estimate(j.Rating(), r.Headline()); j.rates() && e.N > 0 {
			t.Notef("%s: the mean is %.2f [%.2f, %.2f] from 1 to 5, and 4 or 5 counts as correct.",
				j.Name(), 1+4*e.Mean, 1+4*e.Interval.Lo, 1+4*e.Interval.Hi)
		}
		if j.Judge.Rubric != "" {
			t.Notef("%s: prompt %.12s.", j.Name(), j.Judge.Version)
		}
	}
	for _, a := range r.Agreements() {
		kappa := "undefined"
		if a.Kappa != nil {
			kappa = table.Float(*a.Kappa, 2).String()
		}
		t.Notef("%s and %s agree on %s of %d answers; kappa %s.", a.A, a.B, table.Percent(a.Same), a.Same.N, kappa)
	}
	return t
}

// JudgeMetrics returns the accuracy under each judge.
func (r *Result) JudgeMetrics() []Metric {
	metrics := make([]Metric, len(r.Judgements))
	for i, j := range r.Judgements {
		metrics[i] = j.Accuracy()
	}
	return metrics
}

// MetricTable has a row for each group and a column for each metric. The
// metrics must apply to the same questions, which one column counts.
func (r *Result) MetricTable(title string, groups []Group, metrics ...Metric) table.Table {
	columns := []column{r.countColumn("n", func(i Item) bool {
		_, applies := metrics[0].Of(i)
		return applies
	})}
	for _, m := range metrics {
		columns = append(columns, r.scoreColumn(m))
	}
	return tabulate(title, "category", groups, columns...)
}
