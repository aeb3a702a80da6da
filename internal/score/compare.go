package score

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"
)

// A Contrast is one paired difference between a result and the baseline.
type Contrast struct {
	Result  string   `json:"result"`
	Against string   `json:"against"`
	Metric  string   `json:"metric"`
	Group   string   `json:"group"`
	Before  Estimate `json:"baseline"` // on the shared questions only
	After   Estimate `json:"score"`
	// Change holds the p-values before correction.
	Change Difference `json:"difference"`
	// HolmP and HolmClusteredP are corrected for the Family, which counts this contrast too; see [Correct].
	HolmP          float64  `json:"holm_p"`
	HolmClusteredP *float64 `json:"holm_clustered_p,omitempty"`
	Family         int      `json:"family"`

	subgroup bool // the group is one category of several
}

// A Flip is a question that one of two results got right and the other did not, in all their repeats.
type Flip struct {
	Result     string `json:"result"`
	QuestionID string `json:"question_id"`
	Gained     bool   `json:"gained"` // the result is right and the baseline is not
	Before     Item   `json:"-"`
	After      Item   `json:"-"`
}

// A Comparison sets results against the first, on the questions that each shares with it.
type Comparison struct {
	Baseline  string     `json:"baseline"`
	Results   []string   `json:"results"`
	Contrasts []Contrast `json:"contrasts"`
	Chosen    bool       `json:"metrics_chosen"` // the metrics were named, and so are one family
	RightBy   string     `json:"right_by"`       // the metric that decides a flip
	Flips     []Flip     `json:"flips"`
	Notes     []string   `json:"notes,omitempty"`

	Partial bool `json:"-"` // some result was not asked the baseline's questions
	// Unlike lists the results that are right by another metric than RightBy, and so have no flips.
	Unlike []string `json:"-"`
}

// Compare pairs each of the others with the baseline, question by question, overall
// or in each category too. It tests the named metrics (see [Result.Metric]), or
// else the [Result.MainMetrics] and the refusals.
// It is an error for two results to share no question, or to disagree on its gold.
func Compare(baseline *Result, others []*Result, k int, byCategory bool, metrics ...string) (*Comparison, error) {
	all := append([]*Result{baseline}, others...)
	if r, found := lo.Find(all, func(r *Result) bool { return !r.Scorable() }); found {
		return nil, fmt.Errorf("%s has no score: none of its questions was answered", r.Name)
	}
	c := &Comparison{Baseline: baseline.Name, Chosen: len(metrics) > 0, RightBy: baseline.Rightness().Name, Flips: []Flip{}, Notes: Notes(all...)}
	if !c.Chosen {
		metrics = baseline.UsualMetrics(k)
	}
	for _, other := range others {
		before, after, err := align(baseline, other)
		if err != nil {
			return nil, err
		}
		if shared := len(before.Items); shared < max(len(baseline.Items), len(other.Items)) {
			c.Partial = true
			c.Notes = append(c.Notes, fmt.Sprintf("%s has %d questions and %s has %d; the %d that they share are compared.",
				baseline.Name, len(baseline.Items), other.Name, len(other.Items), shared))
		}
		c.Results = append(c.Results, other.Name)
		c.Contrasts = append(c.Contrasts, Contrasts(before, after, byCategory, metrics...)...)
		c.addFlips(before, after)
	}
	Correct(c.Contrasts, c.Chosen)
	return c, nil
}

// UsualMetrics names the [Result.MainMetrics] and the refusals.
func (r *Result) UsualMetrics(k int) []string {
	names := lo.Map(r.MainMetrics(k), func(m Metric, _ int) string { return m.Name })
	if r.HasAnswers() && r.Count(r.Unanswerable()) > 0 {
		names = append(names, RightRefusal.Name, WrongRefusal.Name)
	}
	return names
}

// align cuts two results down to the questions that they share, in the same order.
func align(a, b *Result) (before, after *Result, err error) {
	before, after = new(*a), new(*b)
	before.Items, after.Items = nil, nil
	byID := lo.KeyBy(b.Items, func(i Item) string { return i.ID })
	for _, item := range a.Items {
		other, shared := byID[item.ID]
		if !shared {
			continue
		}
		if !item.Asks(other.Question.Text) || item.Gold.Answer != other.Gold.Answer {
			return nil, nil, fmt.Errorf("%s and %s were scored on different data: they disagree on %s", a.Name, b.Name, item.ID)
		}
		before.Items, after.Items = append(before.Items, item), append(after.Items, other)
	}
	if len(before.Items) == 0 {
		return nil, nil, fmt.Errorf("%s and %s share no question", a.Name, b.Name)
	}
	return before, after, nil
}

// Contrasts tests two results whose items are the same questions in the same
// order, on those of the named metrics that both have. It corrects no p-value.
func Contrasts(before, after *Result, byCategory bool, metrics ...string) (contrasts []Contrast) {
	for _, name := range metrics {
		a, inBefore := before.Metric(name)
		b, inAfter := after.Metric(name)
		if !inBefore || !inAfter || a.Name != b.Name {
			continue
		}
		groups := before.GroupsFor(a, byCategory)
		for i, g := range groups {
			if contrast := pair(before, after, a, b, g); contrast.Change.N > 0 {
				contrast.subgroup = i < len(groups)-1
				contrasts = append(contrasts, contrast)
			}
		}
	}
	return contrasts
}

// pair scores both sides on the questions to which the metric applies in both.
// A judge's metric reads one result's verdicts, so each side brings its own.
func pair(before, after *Result, a, b Metric, g Group) Contrast {
	var pairs []Pair
	paired := map[string]bool{}
	for n, item := range before.Items {
		first, appliesA := a.overRepeats(item)
		second, appliesB := b.overRepeats(after.Items[n])
		if g.Has(item) && appliesA && appliesB {
			pairs, paired[item.ID] = append(pairs, Pair{A: first, B: second, Cluster: item.Sample}), true
		}
	}
	g = g.And(func(i Item) bool { return paired[i.ID] })
	contrast := Contrast{Result: after.Name, Against: before.Name, Metric: a.Name, Group: g.Name, Before: before.Estimate(a, g), After: after.Estimate(b, g)}
	if contrast.Before.N > 0 && contrast.After.N > 0 {
		contrast.Change = Paired(pairs)
	}
	return contrast
}

func (c *Comparison) addFlips(before, after *Result) {
	a, b := before.Rightness(), after.Rightness()
	if a.Name != b.Name {
		c.Unlike = append(c.Unlike, after.Name)
		c.Notes = append(c.Notes, fmt.Sprintf("No flips are counted for %s: it is right by %q, and %s by %q.", after.Name, b.Name, before.Name, a.Name))
		return
	}
	for n, item := range before.Items {
		first, applies := a.overRepeats(item)
		second, _ := b.overRepeats(after.Items[n])
		if applies && math.Abs(second-first) == 1 {
			c.Flips = append(c.Flips, Flip{after.Name, item.ID, second > first, item, after.Items[n]})
		}
	}
}

// Correct applies Holm's correction within each family. A family is all the
// contrasts of one metric, or of every metric if they were chosen together. Those
// of single categories are a family apart, so that asking for them moves no overall p.
func Correct(contrasts []Contrast, together bool) {
	type family struct {
		metric   string
		subgroup bool
	}
	familyOf := func(c *Contrast) family { return family{lo.Ternary(together, "", c.Metric), c.subgroup} }
	for _, family := range lo.GroupBy(lo.ToSlicePtr(contrasts), familyOf) {
		var p, clustered []float64
		for _, c := range family {
			p, clustered = append(p, c.Change.P), append(clustered, *cmp.Or(c.Change.ClusteredP, new(1.0)))
		}
		p, clustered = holm(p), holm(clustered)
		for i, c := range family {
			if c.HolmP, c.Family = p[i], len(family); c.Change.ClusteredP != nil {
				c.HolmClusteredP = &clustered[i]
			}
		}
	}
}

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
	values := lo.FilterMap(append([]Item{i}, i.again...), func(i Item, _ int) (float64, bool) { return m.Of(i) })
	return stat.Mean(values, nil), len(values) > 0
}

// A Spread is a pooled score, with how much it varies between the repeats.
type Spread struct {
	Estimate
	Deviation, Lowest, Highest float64
}

// Spread has an N of 0 unless the result has repeats, and each has a score.
func (r *Result) Spread(m Metric, g Group) Spread {
	means := lo.FilterMap(r.Repeats, func(repeat *Result, _ int) (float64, bool) {
		e := repeat.Estimate(m, g)
		return e.Mean, e.N > 0
	})
	if len(means) < max(2, len(r.Repeats)) {
		return Spread{}
	}
	return Spread{r.Estimate(m, g), stat.StdDev(means, nil), slices.Min(means), slices.Max(means)}
}
