package score

import (
	"fmt"
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/stats"
)

// A Contrast is one paired difference between a result and the baseline.
type Contrast struct {
	Result string         `json:"result"`
	Metric string         `json:"metric"`
	Group  string         `json:"group"`
	Before stats.Estimate `json:"baseline"` // on the shared questions only
	After  stats.Estimate `json:"score"`
	// Change holds the p-values before correction.
	Change stats.Difference `json:"difference"`
	// HolmP and HolmClusteredP are corrected for all the contrasts of the comparison.
	HolmP          float64  `json:"holm_p"`
	HolmClusteredP *float64 `json:"holm_clustered_p,omitempty"`
}

// A Flip is a question that one of two results got right and the other did not.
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
	RightBy   string     `json:"right_by"` // the metric that decides a flip
	Flips     []Flip     `json:"flips"`
	Notes     []string   `json:"notes,omitempty"`

	unlike []string // the results that are right by another metric than RightBy
}

// CompareOptions choose the contrasts.
type CompareOptions struct {
	K          int  // for recall; 0 is DefaultK
	ByCategory bool // each category as well as the headline
	// Metrics, if set, replaces the [Result.MainMetrics] and the refusal rates.
	Metrics []Metric
}

// Compare pairs each of the others with the baseline, question by question.
// It is an error for two results to share no question, or to disagree on its gold.
func Compare(baseline *Result, others []*Result, options CompareOptions) (*Comparison, error) {
	c := &Comparison{Baseline: baseline.Name, RightBy: baseline.Rightness().Name, Flips: []Flip{}}
	for _, r := range append([]*Result{baseline}, others...) {
		if !r.Scorable() {
			return nil, fmt.Errorf("%s has no score: none of its questions was answered", r.Name)
		}
		for _, note := range r.Notes() {
			c.Notes = append(c.Notes, r.Name+": "+note)
		}
	}
	for _, other := range others {
		before, after, err := align(baseline, other)
		if err != nil {
			return nil, err
		}
		if shared := len(before.Items); shared < max(len(baseline.Items), len(other.Items)) {
			c.Notes = append(c.Notes, fmt.Sprintf("%s has %d questions and %s has %d; the %d that they share are compared.",
				baseline.Name, len(baseline.Items), other.Name, len(other.Items), shared))
		}
		c.Results = append(c.Results, other.Name)
		c.addContrasts(before, after, options)
		c.addFlips(before, after)
	}
	c.correct()
	return c, nil
}

// align cuts two results down to the questions that they share, in the same order.
func align(a, b *Result) (before, after *Result, err error) {
	before, after = new(*a), new(*b)
	before.Items, after.Items = nil, nil
	byID := make(map[string]Item, len(b.Items))
	for _, item := range b.Items {
		byID[item.Case.ID] = item
	}
	for _, item := range a.Items {
		other, shared := byID[item.Case.ID]
		if !shared {
			continue
		}
		if !item.Case.Asks(other.Case.Question.Text) || item.Case.Gold.Answer != other.Case.Gold.Answer {
			return nil, nil, fmt.Errorf("%s and %s were scored on different data: they disagree on %s", a.Name, b.Name, item.Case.ID)
		}
		before.Items, after.Items = append(before.Items, item), append(after.Items, other)
	}
	if len(before.Items) == 0 {
		return nil, nil, fmt.Errorf("%s and %s share no question", a.Name, b.Name)
	}
	return before, after, nil
}

func (c *Comparison) addContrasts(before, after *Result, options CompareOptions) {
	groups := []Group{before.Headline()}
	if options.ByCategory {
		groups = before.Groups()
	}
	k := options.K
	if k == 0 {
		k = DefaultK
	}
	metricsA, metricsB := options.Metrics, options.Metrics
	if metricsA == nil {
		metricsA, metricsB = before.MainMetrics(k), after.MainMetrics(k)
	}
	for _, a := range metricsA {
		if i := slices.IndexFunc(metricsB, func(b Metric) bool { return b.Name == a.Name }); i >= 0 {
			for _, g := range groups {
				c.add(before, after, a, metricsB[i], g)
			}
		}
	}
	if options.Metrics == nil && before.HasAnswers() && after.HasAnswers() && len(before.Select(before.Unanswerable())) > 0 {
		right, wrong := Metric{"rightly refused", Refusal.Of}, Metric{"wrongly refused", Refusal.Of}
		c.add(before, after, right, right, before.Unanswerable())
		c.add(before, after, wrong, wrong, before.Headline())
	}
}

// add makes a contrast, unless either side has no score.
func (c *Comparison) add(before, after *Result, a, b Metric, g Group) {
	if contrast := pair(before, after, a, b, g); contrast.Change.N > 0 {
		c.Contrasts = append(c.Contrasts, contrast)
	}
}

// Change is the paired difference between two results whose items are the same
// questions in the same order. Its N is 0 if either has no score.
func Change(before, after *Result, m Metric, g Group) stats.Difference {
	return pair(before, after, m, m, g).Change
}

// pair scores both sides on the questions to which the metric applies in both.
// A judge's metric reads one result's verdicts, so each side brings its own.
func pair(before, after *Result, a, b Metric, g Group) Contrast {
	var pairs []stats.Pair
	paired := map[string]bool{}
	for n, item := range before.Items {
		first, appliesA := a.Of(item)
		second, appliesB := b.Of(after.Items[n])
		if g.Has(item) && appliesA && appliesB {
			pairs, paired[item.Case.ID] = append(pairs, stats.Pair{A: first, B: second, Cluster: item.Sample()}), true
		}
	}
	g = g.And(g.Name, func(i Item) bool { return paired[i.Case.ID] })
	contrast := Contrast{Result: after.Name, Metric: a.Name, Group: g.Name, Before: before.Estimate(a, g), After: after.Estimate(b, g)}
	if contrast.Before.N > 0 && contrast.After.N > 0 {
		contrast.Change = stats.Paired(pairs)
	}
	return contrast
}

func (c *Comparison) addFlips(before, after *Result) {
	a, b := before.Rightness(), after.Rightness()
	if a.Name != b.Name {
		c.unlike = append(c.unlike, after.Name)
		c.Notes = append(c.Notes, fmt.Sprintf("No flips are counted for %s: it is right by %q, and %s by %q.", after.Name, b.Name, before.Name, a.Name))
		return
	}
	for n, item := range before.Items {
		first, applies := a.Of(item)
		second, _ := b.Of(after.Items[n])
		if applies && math.Abs(second-first) == 1 {
			c.Flips = append(c.Flips, Flip{after.Name, item.Case.ID, second > first, item, after.Items[n]})
		}
	}
}

func (c *Comparison) correct() {
	changes := make([]stats.Difference, len(c.Contrasts))
	for i, contrast := range c.Contrasts {
		changes[i] = contrast.Change
	}
	for i, corrected := range stats.Holm(changes) {
		c.Contrasts[i].HolmP, c.Contrasts[i].HolmClusteredP = corrected.P, corrected.ClusteredP
	}
}
