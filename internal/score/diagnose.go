package score

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
)

// A Cause says at which step a question was lost.
type Cause string

// The causes. A miss gets the first that fits, in the order of [Causes].
const (
	NoReply         Cause = "failed or missing"
	NotRefused      Cause = "answered the unanswerable"
	GoldWrong       Cause = "gold is wrong" // known only from errata
	NeverIndexed    Cause = "never indexed"
	NotRetrieved    Cause = "not retrieved" // no gold turn is anywhere in the evidence
	PartlyRetrieved Cause = "some hops not retrieved"
	RankedLow       Cause = "ranked too low" // all are there, but not among the best [Result.K]
	NotShown        Cause = "retrieved but not shown"
	WronglyRefused  Cause = "wrongly refused"
	Misread         Cause = "shown but misread"
	Untraced        Cause = "wrong, evidence unknown" // the gold or the answers name no turns
)

// Causes lists every cause.
func Causes() []Cause {
	return []Cause{NoReply, NotRefused, GoldWrong, NeverIndexed, NotRetrieved, PartlyRetrieved, RankedLow, NotShown, WronglyRefused, Misread, Untraced}
}

// Rightness is 1 for a right answer, by the first judge, or with no judge by an
// F1 of at least a half. In a run without answers it is having all the gold turns.
func (r *Result) Rightness() Metric {
	switch {
	case !r.HasAnswers():
		return Metric{Name: "all gold retrieved", Of: func(i Item) (float64, bool) {
			return judge.All(i.Gold.Turns, i.Turns, len(i.Turns)), len(i.Gold.Turns) > 0 && !i.Gold.Unanswerable
		}}
	case len(r.Judgements) > 0:
		return r.Judgements[0].Passes()
	}
	return Metric{Name: "F1 of 50 or more", Of: func(i Item) (float64, bool) { return fitted.Flag(i.F1 >= 0.5), true }}
}

// Misses gives, by question ID, the cause of every answer that is not right by
// [Result.Rightness]. An unjudged answer is not a miss.
func (r *Result) Misses() map[string]Cause {
	right, misses := r.Rightness(), map[string]Cause{}
	for _, item := range r.Items {
		if value, applies := right.Of(item); applies && value == 0 {
			misses[item.ID] = r.cause(item)
		}
	}
	return misses
}

func (r *Result) cause(i Item) Cause {
	gold, found := i.Gold.Turns, i.Turns
	traced := len(gold) > 0 && found != nil
	unfound := lo.Without(gold, found...)
	shown := lo.Slice(found, 0, i.Record.EvidenceShown)
	unindexed := func(id string) bool { return r.Run != nil && slices.Contains(r.Run.NotIndexed[i.Sample], id) }
	switch {
	case !i.Replied():
		return NoReply
	case i.Gold.Unanswerable:
		return NotRefused
	case i.goldIsWrong():
		return GoldWrong
	case traced && slices.ContainsFunc(unfound, unindexed):
		return NeverIndexed
	case traced && len(unfound) == len(gold):
		return NotRetrieved
	case traced && len(unfound) > 0:
		return PartlyRetrieved
	case traced && r.hopsFound(i) < len(gold):
		return RankedLow
	case traced && !lo.Every(shown, gold) && (len(shown) > 0 || i.Status != Refused):
		// A loop that abstains shows the answerer nothing: the refusal is then the cause.
		return NotShown
	case i.Status == Refused:
		return WronglyRefused
	case traced:
		return Misread
	}
	return Untraced
}

// hopsFound counts the gold turns among the best K.
func (r *Result) hopsFound(i Item) int {
	best := i.Turns
	if r.Run == nil || !r.Run.Unranked {
		best = best[:min(r.K, len(best))]
	}
	return lo.CountBy(i.Gold.Turns, func(id string) bool { return slices.Contains(best, id) })
}

// Hops says how much of a question's gold was among the best K turns, as in "one
// of two hops in the best 10". It is empty if that cannot be told.
func (r *Result) Hops(i Item) string {
	if len(i.Gold.Turns) == 0 || i.Turns == nil || i.Gold.Unanswerable || r.Run != nil && r.Run.Unranked {
		return ""
	}
	count := func(n int) string {
		if words := []string{"none", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"}; n < len(words) {
			return words[n]
		}
		return strconv.Itoa(n)
	}
	if found := r.hopsFound(i); len(i.Gold.Turns) > 1 {
		return fmt.Sprintf("%s of %s hops in the best %d", count(found), count(len(i.Gold.Turns)), r.K)
	} else if found == 0 {
		return fmt.Sprintf("its one hop is not in the best %d", r.K)
	}
	return fmt.Sprintf("its one hop is in the best %d", r.K)
}

// bestFew is how many of the best turns a verdict is held to.
const bestFew = 5

// A Diagnosis says how far a system's own verdicts can be trusted, and why it missed.
// Tiers, Confidence and Risk are over the answerable questions.
type Diagnosis struct {
	RightBy    string        `json:"right_by"` // the name of the metric that says what is right
	Tiers      []Reliability `json:"tiers,omitempty"`
	Confidence []Reliability `json:"confidence,omitempty"`
	Risk       []RiskPoint   `json:"risk,omitempty"`
	// Misses gives the cause of each miss, by question ID, going by the best K turns.
	Misses map[string]Cause `json:"misses"`
	K      int              `json:"k"`
}

// A Reliability says what a tier, or a band of confidence, turned out to mean.
type Reliability struct {
	Name       string   `json:"name"`
	Questions  int      `json:"questions"`
	Confidence float64  `json:"mean_confidence"`
	Share      Estimate `json:"share"`         // of all answerable questions
	Evidence   Estimate `json:"gold_in_top_5"` // any gold turn among the best five
	Right      Estimate `json:"right"`
}

// A RiskPoint is what keeping only the answers of at least some confidence would give.
type RiskPoint struct {
	Confidence float64  `json:"confidence"`
	Coverage   float64  `json:"coverage"` // the share of the questions that keep their answer
	Risk       Estimate `json:"risk"`     // the share of those answers that are wrong
}

// Diagnose checks tiers and confidence against the gold, and finds the cause of each miss.
func (r *Result) Diagnose() Diagnosis {
	right := r.Rightness()
	d := Diagnosis{RightBy: right.Name, Misses: r.Misses(), K: r.K}
	add := func(rows []Reliability, name string, has func(run.Record) bool) []Reliability {
		g := r.Headline().And(func(i Item) bool { return i.Replied() && has(i.Record) })
		row := Reliability{Name: name, Questions: r.Count(g), Right: r.Estimate(right, g)}
		if row.Questions == 0 {
			return rows
		}
		row.Share = r.Estimate(Metric{Of: func(i Item) (float64, bool) { return fitted.Flag(g.Has(i)), true }}, r.Headline())
		if r.HasEvidence() {
			row.Evidence = r.Estimate(byTurn("any", judge.Any, bestFew), g)
		}
		row.Confidence = lo.SumBy(r.Select(g), func(i Item) float64 { return i.Record.Confidence / float64(row.Questions) })
		return append(rows, row)
	}
	for _, tier := range []memory.Tier{memory.Exact, memory.Inferrable, memory.Partial, memory.None} {
		d.Tiers = add(d.Tiers, string(tier), func(record run.Record) bool { return record.Tier == tier })
	}
	if !r.any(func(i Item) bool { return i.Record.Confidence > 0 }) {
		return d
	}
	const bands = 5
	for band := range bands {
		name := fmt.Sprintf("%.1f to %.1f", float64(band)/bands, float64(band+1)/bands)
		d.Confidence = add(d.Confidence, name, func(record run.Record) bool {
			return max(0, min(int(record.Confidence*bands), bands-1)) == band
		})
	}
	d.Risk = r.riskCurve(right)
	return d
}

// riskCurve lowers the threshold from the top, with a point at about every
// twentieth of the answers. Answers of equal confidence are never parted.
func (r *Result) riskCurve(right Metric) []RiskPoint {
	const points = 20
	items := r.Select(r.Headline().And(func(i Item) bool { _, applies := right.Of(i); return applies }))
	questions := len(items)
	items = slices.DeleteFunc(items, func(i Item) bool { return i.Status != Answered })
	slices.SortStableFunc(items, func(a, b Item) int { return cmp.Compare(b.Record.Confidence, a.Record.Confidence) })

	var curve []RiskPoint
	var wrong []Observation
	lastStep := 0
	for n, item := range items {
		value, _ := right.Of(item)
		if math.IsNaN(value) {
			return nil
		}
		wrong = append(wrong, Observation{Value: 1 - value, Cluster: item.Sample})
		tied := n+1 < len(items) && items[n+1].Record.Confidence == item.Record.Confidence
		if step := (n + 1) * points / len(items); !tied && step > lastStep {
			lastStep = step
			curve = append(curve, RiskPoint{item.Record.Confidence, float64(n+1) / float64(questions), Mean(wrong)})
		}
	}
	return curve
}

// ApplyErrata marks the items whose gold is known to be wrong, and returns the
// same answers scored against the corrected gold. The two results share their
// judgements, so judging the new one asks only about what changed.
//
// Judge the result first. A wrong gold answer with no known correction stays as it is.
func (r *Result) ApplyErrata(errata []datasets.Erratum) *Result {
	byID := lo.KeyBy(lo.ToSlicePtr(errata), func(e *datasets.Erratum) string { return e.CaseID })
	corrected := *r
	corrected.Items = slices.Clone(r.Items)
	corrected.Answers = corrected.Items
	var misfits []string
	for n, item := range r.Items {
		e := byID[item.ID]
		if e == nil {
			continue
		}
		if !e.Fits(item.Case) {
			misfits = append(misfits, e.CaseID)
			continue
		}
		r.Items[n].Erratum = e
		item.Erratum, item.Gold = e, e.Correct(item.Outcome)
		if item.Replied() {
			item = item.with(item.Record)
		}
		corrected.Items[n] = item
	}
	if len(misfits) > 0 {
		r.warnf("%d errata are ignored, since they quote another question than the data has: %s.", len(misfits), some(misfits))
	}
	return &corrected
}

func (i Item) goldIsWrong() bool { return i.Erratum != nil && i.Erratum.WrongAnswer }

// Sound is the headline without the questions whose gold answer is wrong.
func (r *Result) Sound() Group {
	return r.Headline().And(func(i Item) bool { return !i.goldIsWrong() }).Called("wrong gold left out")
}

// A Summary is what a user of the system would feel. An Estimate that cannot be had has an N of 0.
type Summary struct {
	Name    string `json:"name"`
	RightBy string `json:"right_by"`

	// The shares of the answerable questions. What they leave of 1 failed or is missing.
	Right   Estimate `json:"right"`
	Wrong   Estimate `json:"wrong"`
	Refused Estimate `json:"refused"`
	F1      Estimate `json:"f1"`
	// UnanswerableRefused is the share of the others that got no answer.
	UnanswerableRefused Estimate `json:"unanswerable_refused"`

	// Tiers says how often an answer of each tier is right, and CalibrationError how far
	// confidence is from that chance. Both count the answers to unanswerable questions too.
	Tiers            map[memory.Tier]Estimate `json:"right_by_tier"`
	CalibrationError *float64                 `json:"calibration_error"`

	Recall      Estimate `json:"recall"`
	All         Estimate `json:"all_evidence"`
	AllInTokens Estimate `json:"all_evidence_in_tokens"`
}

// Summarise measures evidence in the best k turns, and within a budget of tokens.
func (r *Result) Summarise(k, tokens int) Summary {
	right, answerable := r.Rightness(), r.Headline()
	s := Summary{Name: r.Name, RightBy: right.Name, Tiers: map[memory.Tier]Estimate{}}
	if r.HasEvidence() {
		s.Recall, s.All = r.Estimate(Recall(k), answerable), r.Estimate(byTurn("all", judge.All, k), answerable)
		s.AllInTokens = r.Estimate(withinTokens("all", judge.All, tokens), answerable)
	}
	if !r.HasAnswers() {
		return s
	}
	given := All.And(Answered.Is)
	outcome := func(of func(rightness float64) float64) Metric {
		return Metric{Of: func(i Item) (float64, bool) {
			value, _ := right.Of(i)
			return of(value) * fitted.Flag(given.Has(i)), true
		}}
	}
	s.Right = r.Estimate(outcome(func(v float64) float64 { return v }), answerable)
	s.Wrong = r.Estimate(outcome(func(v float64) float64 { return 1 - v }), answerable)
	s.Refused = r.Estimate(Metric{Of: func(i Item) (float64, bool) { return fitted.Flag(i.Status == Refused), true }}, answerable)
	s.F1, s.UnanswerableRefused = r.Estimate(F1, answerable), r.Estimate(Refusal, r.Unanswerable())
	for _, tier := range []memory.Tier{memory.Exact, memory.Inferrable, memory.Partial} {
		if e := r.Estimate(right, given.And(func(i Item) bool { return i.Record.Tier == tier })); e.N > 0 {
			s.Tiers[tier] = e
		}
	}
	s.CalibrationError = calibrationError(r.Select(given), right)
	return s
}

// calibrationError is the gap between confidence and the share right, in each
// tenth of confidence, weighed by the answers there. It is nil without confidences.
func calibrationError(answers []Item, right Metric) *float64 {
	var gaps [10]float64
	for _, item := range answers {
		value, _ := right.Of(item)
		gaps[max(0, min(int(10*item.Record.Confidence), 9))] += item.Record.Confidence - value
	}
	total := lo.SumBy(gaps[:], func(gap float64) float64 { return math.Abs(gap) / float64(len(answers)) })
	if math.IsNaN(total) || !slices.ContainsFunc(answers, func(i Item) bool { return i.Record.Confidence > 0 }) {
		return nil
	}
	return &total
}
