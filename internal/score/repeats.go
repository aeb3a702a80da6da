package score

import (
	"maps"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Pool makes one result of the repeats of each configuration, which must be judged
// already. It scores a question by its mean over the repeats, so that asking again
// lessens the noise and never passes for more questions. Its items are the first repeat's.
func Pool(results []*Result) (pooled []*Result) {
	for _, r := range results {
		i := slices.IndexFunc(pooled, func(p *Result) bool { return p.isRepeatedBy(r) })
		if i < 0 {
			pooled = append(pooled, r)
			continue
		}
		p := *pooled[i]
		p.Name, p.Repeats, p.Items, p.Judgements = p.Label(), append(pooled[i].runs(), r), slices.Clone(p.Items), nil
		for n, item := range r.Items {
			p.Items[n].again = append(slices.Clip(p.Items[n].again), item)
		}
		for _, j := range slices.Concat(pooled[i].Judgements, r.Judgements) {
			maps.Copy(p.judgement(j.Judge).Verdicts, j.Verdicts)
		}
		if slices.ContainsFunc(pooled, func(other *Result) bool { return other != pooled[i] && other.Name == p.Name }) {
			p.Name = pooled[i].Name // the same repeats, from another folder
		}
		pooled[i] = &p
	}
	return pooled
}

func (r *Result) isRepeatedBy(other *Result) bool {
	if r.Run == nil || other.Run == nil || r.Run.Series == "" || r.Run.Series != other.Run.Series {
		return false
	}
	counted := slices.ContainsFunc(r.runs(), func(run *Result) bool { return run.Run.Repeat == other.Run.Repeat })
	return !counted && slices.EqualFunc(r.Items, other.Items, func(a, b Item) bool { return a.ID == b.ID })
}

// runs returns the result's repeats, or else itself.
func (r *Result) runs() []*Result {
	if len(r.Repeats) == 0 {
		return []*Result{r}
	}
	return slices.Clip(r.Repeats)
}

// overRepeats is the mean of Of over the repeats of a question to which it applies.
func (m Metric) overRepeats(i Item) (value float64, applies bool) {
	if len(i.again) == 0 {
		return m.Of(i)
	}
	var values []float64
	for _, item := range append([]Item{i}, i.again...) {
		if value, applies := m.Of(item); applies {
			values = append(values, value)
		}
	}
	return stat.Mean(values, nil), len(values) > 0
}

// A Spread is a pooled score, with how much it varies between the repeats.
type Spread struct {
	Estimate
	Deviation, Lowest, Highest float64
}

// Spread has an N of 0 unless the result has repeats, and each has a score.
func (r *Result) Spread(m Metric, g Group) Spread {
	var means []float64
	for _, repeat := range r.Repeats {
		if e := repeat.Estimate(m, g); e.N > 0 {
			means = append(means, e.Mean)
		}
	}
	if len(means) < max(2, len(r.Repeats)) {
		return Spread{}
	}
	return Spread{r.Estimate(m, g), stat.StdDev(means, nil), slices.Min(means), slices.Max(means)}
}
