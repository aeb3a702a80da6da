package score

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/internal/stats"
	"github.com/evimem-go/evimem/memory"
)

// bestFew is how many of the best turns a verdict is held to.
const bestFew = 5

// A Diagnosis says how far a system's own verdicts can be trusted, and why it missed.
// Tiers, Confidence and Risk are over the answerable questions.
type Diagnosis struct {
	RightBy    string        `json:"right_by"` // the name of the metric that says what is right
	Tiers      []Reliability `json:"tiers,omitempty"`
	Confidence []Reliability `json:"confidence,omitempty"`
	Risk       []RiskPoint   `json:"risk,omitempty"`
	// Misses gives the cause of each miss, by question ID.
	Misses map[string]Cause `json:"misses"`
}

// A Reliability says what a tier, or a band of confidence, turned out to mean.
type Reliability struct {
	Name       string         `json:"name"`
	Questions  int            `json:"questions"`
	Confidence float64        `json:"mean_confidence"`
	Share      stats.Estimate `json:"share"`         // of all answerable questions
	Evidence   stats.Estimate `json:"gold_in_top_5"` // any gold turn among the best five
	Right      stats.Estimate `json:"right"`
}

// A RiskPoint is what keeping only the answers of at least some confidence would give.
type RiskPoint struct {
	Confidence float64        `json:"confidence"`
	Coverage   float64        `json:"coverage"` // the share of the questions that keep their answer
	Risk       stats.Estimate `json:"risk"`     // the share of those answers that are wrong
}

// Diagnose checks tiers and confidence against the gold, and finds the cause of each miss.
func (r *Result) Diagnose() Diagnosis {
	right := r.Rightness()
	d := Diagnosis{RightBy: right.Name, Misses: r.Misses()}
	add := func(rows []Reliability, name string, has func(runlog.Record) bool) []Reliability {
		g := r.Headline().And(name, func(i Item) bool { return i.Replied() && has(i.Record) })
		if len(r.Select(g)) == 0 {
			return rows
		}
		return append(rows, r.reliability(g, right))
	}
	for _, tier := range []memory.Tier{memory.Exact, memory.Inferrable, memory.Partial, memory.None} {
		d.Tiers = add(d.Tiers, string(tier), func(record runlog.Record) bool { return record.Tier == tier })
	}
	if !r.any(func(i Item) bool { return i.Record.Confidence > 0 }) {
		return d
	}
	const bands = 5
	for band := range bands {
		name := fmt.Sprintf("%.1f to %.1f", float64(band)/bands, float64(band+1)/bands)
		d.Confidence = add(d.Confidence, name, func(record runlog.Record) bool {
			return max(0, min(int(record.Confidence*bands), bands-1)) == band
		})
	}
	d.Risk = r.riskCurve(right)
	return d
}

func (r *Result) reliability(g Group, right Metric) Reliability {
	items := r.Select(g)
	row := Reliability{Name: g.Name, Questions: len(items), Right: r.Estimate(right, g)}
	row.Share = r.Estimate(Metric{Of: func(i Item) (float64, bool) { return share(g.Has(i)), true }}, r.Headline())
	if r.HasEvidence() {
		row.Evidence = r.Estimate(AnyGold(ByTurn, bestFew), g)
	}
	for _, item := range items {
		row.Confidence += item.Record.Confidence / float64(len(items))
	}
	return row
}

// riskCurve lowers the threshold from the top, with a point at about every
// twentieth of the answers. Answers of equal confidence are never parted.
func (r *Result) riskCurve(right Metric) []RiskPoint {
	const points = 20
	items := r.Select(r.Headline().And("", func(i Item) bool { _, applies := right.Of(i); return applies }))
	questions := len(items)
	items = slices.DeleteFunc(items, func(i Item) bool { return i.Status != Answered })
	slices.SortStableFunc(items, func(a, b Item) int { return cmp.Compare(b.Record.Confidence, a.Record.Confidence) })

	var curve []RiskPoint
	var wrong []stats.Observation
	lastStep := 0
	for n, item := range items {
		value, _ := right.Of(item)
		if math.IsNaN(value) {
			return nil
		}
		wrong = append(wrong, stats.Observation{Value: 1 - value, Cluster: item.Sample()})
		tied := n+1 < len(items) && items[n+1].Record.Confidence == item.Record.Confidence
		if step := (n + 1) * points / len(items); !tied && step > lastStep {
			lastStep = step
			curve = append(curve, RiskPoint{item.Record.Confidence, float64(n+1) / float64(questions), stats.Mean(wrong)})
		}
	}
	return curve
}
