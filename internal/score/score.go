// Package score joins answers with their gold and computes every figure.
//
// [Open] reads a run's folder or an answers file into a [Result], which has one
// [Item] for every question that should have been answered. A [Metric] scores
// an item and a [Group] selects items; [Result.Estimate] gives their mean with
// its intervals. [Result.Judge] adds verdicts, [Result.Diagnose] explains the
// misses and [Compare] pairs results. Package report shows what they return.
package score

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
)

// A Status says what became of a question.
type Status string

// A failed or missing answer scores 0, and stays in every denominator but
// that of false refusals, where 0 is the best score.
const (
	Answered Status = "answered"
	Refused  Status = "refused"
	Failed   Status = "failed"
	Missing  Status = "missing"
)

// Is reports whether an item has the status.
func (s Status) Is(i Item) bool { return i.Status == s }

// An Item is one question with the answer that it got.
type Item struct {
	datasets.Outcome
	Sample     string     // the ID of the conversation that it is about
	Record     run.Record // zero if Missing
	Status     Status
	F1         float64
	Superseded bool // a later answer to the question counts instead
	// Erratum is set by [Result.ApplyErrata] if the gold is known to be wrong.
	Erratum *datasets.Erratum

	again []Item // the question in the later repeats; see [Pool]
}

// Replied reports whether there is a reply to score, be it a refusal.
func (i Item) Replied() bool { return i.Status == Answered || i.Status == Refused }

func (i Item) with(record run.Record) Item {
	if i.Record, i.Status = record, Failed; record.Failed() {
		return i
	}
	if i.Status = Answered; record.Abstained || judge.Refuses(record.Hypothesis) {
		i.Status = Refused
	}
	i.Answer, i.Turns, i.Sessions = record.Hypothesis, record.EvidenceTurns, record.EvidenceSessions
	i.F1 = judge.F1(i.Case, i.Answer)
	return i
}

// A Result is one set of answers beside its gold.
type Result struct {
	Name string      // short, for tables
	Dir  string      // the run's folder; empty for an answers file
	Run  *run.Header // nil for an answers file
	Data *datasets.Data

	Items []Item // in the order of the data
	// Answers has every answer to a known question, superseded or not, in the order read.
	Answers []Item
	// Unknown holds the IDs of answers that belong to no question of the data.
	Unknown []string
	// Warnings say what was left out or could not be checked.
	Warnings []string

	Judgements []*Judgement // the first decides what counts as a miss
	// K is how many of the best turns the causes of misses and [Result.Lines] go by.
	K int
	// Repeats holds the runs that [Pool] made it from, if there were several.
	Repeats []*Result

	turns map[string]map[string]memory.Turn // by sample and ID
	costs map[string]Cost                   // by question ID, once they are read
}

// New joins records to the data's questions. Of several records for one, the last counts.
func New(data *datasets.Data, records []run.Record) *Result {
	return join(data, records, func(datasets.Sample, datasets.Case) bool { return true })
}

func join(data *datasets.Data, records []run.Record, expected func(datasets.Sample, datasets.Case) bool) *Result {
	r := &Result{Data: data, K: DefaultK, turns: map[string]map[string]memory.Turn{}}
	var asked []Item
	index := map[string]int{} // -1 for a question that is not expected
	for _, sample := range data.Samples {
		turns := lo.KeyBy(sample.Turns, func(t memory.Turn) string { return t.ID })
		r.turns[sample.ID] = turns
		lookUp := func(id string) (memory.Turn, bool) { t, ok := turns[id]; return t, ok }
		for _, c := range sample.Cases {
			if index[c.ID] = -1; expected(sample, c) {
				index[c.ID] = len(asked)
				asked = append(asked, Item{Outcome: datasets.Outcome{Case: c, Turn: lookUp}, Sample: sample.ID, Status: Missing})
			}
		}
	}
	r.Items = slices.Clone(asked)
	latest := map[int]int{} // each item's place in Answers
	for _, record := range records {
		i, known := index[record.QuestionID]
		if !known {
			r.Unknown = append(r.Unknown, record.QuestionID)
		}
		if !known || i < 0 {
			continue
		}
		if earlier, again := latest[i]; again {
			r.Answers[earlier].Superseded = true
		}
		r.Items[i], latest[i] = asked[i].with(record), len(r.Answers)
		r.Answers = append(r.Answers, r.Items[i])
	}
	// A system that answers without ever naming a turn has no recall, rather than one of 0.
	hadEvidence := func(i Item) bool { return i.Record.ContextTokens > 0 || i.Status == Answered && i.Answer != "" }
	if r.any(hadEvidence) && !r.any(func(i Item) bool { return len(i.Turns)+len(i.Sessions) > 0 }) {
		for _, items := range [][]Item{r.Items, r.Answers} {
			for i := range items {
				items[i].Turns, items[i].Sessions = nil, nil
			}
		}
	}
	return r
}

// ReadCited reads, of the streamed conversations, only the turns that an answer or its gold names.
func (r *Result) ReadCited() error {
	cited := map[string][]string{}
	for _, item := range r.Items {
		cited[item.Sample] = slices.Concat(cited[item.Sample], item.Gold.Turns, item.Turns)
	}
	for _, sample := range r.Data.Samples {
		if sample.Stream == nil || len(cited[sample.ID]) == 0 {
			continue
		}
		history, err := sample.History()
		if err != nil {
			return err
		}
		for _, t := range history.Turns {
			if t = history.Named(t); slices.Contains(cited[sample.ID], t.ID) {
				r.turns[sample.ID][t.ID] = t
			}
		}
	}
	return nil
}

func (r *Result) any(test func(Item) bool) bool { return slices.ContainsFunc(r.Items, test) }

// Label is the Name, without any number that tells it from others.
func (r *Result) Label() string {
	label, _, _ := strings.Cut(r.Name, " #")
	return label
}

// Scorable reports whether any question got a reply. If none did, there is no score.
func (r *Result) Scorable() bool { return r.any(Item.Replied) }

// HasEvidence reports whether the answers say which turns they found, best first.
func (r *Result) HasEvidence() bool { return r.namesTurns() && (r.Run == nil || !r.Run.Unranked) }

func (r *Result) namesTurns() bool {
	return r.any(func(i Item) bool { return i.Turns != nil || i.Sessions != nil })
}

// HasAnswers is false for a run that stopped after retrieval.
func (r *Result) HasAnswers() bool {
	blank := func(i Item) bool { return i.Status == Answered && i.Answer == "" }
	written := func(i Item) bool { return i.Status == Answered && i.Answer != "" }
	return r.any(written) || !r.any(blank) || r.Run == nil && !r.namesTurns()
}

// IDs lists the questions that have a status.
func (r *Result) IDs(status Status) []string { return idsOf(r.Items, status.Is) }

func (r *Result) duplicates() []string {
	return idsOf(r.Answers, func(i Item) bool { return i.Superseded })
}

func idsOf(items []Item, has func(Item) bool) []string {
	return lo.FilterMap(items, func(i Item, _ int) (string, bool) { return i.ID, has(i) })
}

// Notes count and name the answers that are failed, missing, repeated or
// unknown, and give the warnings.
func (r *Result) Notes() (notes []string) {
	note := func(ids []string, what string) {
		if len(ids) > 0 {
			notes = append(notes, fmt.Sprintf("%d %s: %s.", len(ids), what, some(ids)))
		}
	}
	zero := ""
	if r.Scorable() {
		zero = ", scored as 0"
	}
	note(r.IDs(Failed), "failed"+zero)
	if first, found := lo.Find(r.Items, Failed.Is); found {
		notes = append(notes, fmt.Sprintf("The first failure: %.300s", first.Record.Error))
	}
	note(r.IDs(Missing), "missing"+zero)
	note(r.duplicates(), "duplicate, of which the last answer counts")
	note(r.Unknown, "unknown, not in the data and not scored")
	for _, j := range r.Judgements {
		if p := r.Progress(j); p.Judged < p.Answers {
			notes = append(notes, fmt.Sprintf("%s: %d of %d judged, and no accuracy is given where a verdict is outstanding. Unjudged: %s.",
				j.Name(), p.Judged, p.Answers, some(p.Unjudged)))
		}
	}
	return append(notes, r.Warnings...)
}

// Notes gives each distinct note once, after the results that it is about.
func Notes(results ...*Result) (notes []string) {
	about := map[string][]string{}
	for _, r := range lo.FlatMap(results, func(pooled *Result, _ int) []*Result { return pooled.runs() }) {
		for _, note := range r.Notes() {
			notes, about[note] = append(notes, note), append(about[note], r.Name)
		}
	}
	return lo.Map(lo.Uniq(notes), func(note string, _ int) string { return names.List(about[note], 1) + ": " + note })
}

// some names the first few of a list.
func some(list []string) string { return names.List(list, 5) }

func (r *Result) warnf(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

// A Group is a named set of questions.
type Group struct {
	Name string
	Has  func(Item) bool
}

// All is the group of every question, answerable or not.
var All = Group{"overall", func(Item) bool { return true }}

// And narrows a group.
func (g Group) And(has func(Item) bool) Group {
	return Group{g.Name, func(i Item) bool { return g.Has(i) && has(i) }}
}

// Called renames a group.
func (g Group) Called(name string) Group { return Group{name, g.Has} }

// Select returns the items of a group.
func (r *Result) Select(g Group) (items []Item) {
	for _, item := range r.Items {
		if g.Has(item) {
			items = append(items, item)
		}
	}
	return items
}

// Count is the size of a group.
func (r *Result) Count(g Group) int { return lo.CountBy(r.Items, g.Has) }

// Headline is the group of all questions that have an answer.
func (r *Result) Headline() Group {
	return r.named(Group{"overall", func(i Item) bool { return !i.Gold.Unanswerable }})
}

// Unanswerable is the group of questions to which the right reply is a refusal.
func (r *Result) Unanswerable() Group {
	g := Group{"unanswerable", func(i Item) bool { return i.Gold.Unanswerable }}
	if r.Data.Benchmark.CountsUnanswerable { // its categories are not their own
		return g
	}
	if slices.ContainsFunc(r.categories(g), func(c datasets.Category) bool { return c.ID == g.Name }) {
		g.Name = "all unanswerable"
	}
	return r.named(g)
}

// UnanswerableGroups returns those questions by category, if they have several of their own, and then together.
func (r *Result) UnanswerableGroups() []Group {
	all := r.Unanswerable()
	if parts := r.ByCategory(all); len(parts) > 1 && !r.Data.Benchmark.CountsUnanswerable {
		return append(parts, all)
	}
	return []Group{all}
}

// named calls a group after its only category, or puts the numbers of several before its name.
func (r *Result) named(g Group) Group {
	categories := r.categories(g)
	numbers := lo.FilterMap(categories, func(c datasets.Category, _ int) (string, bool) { return c.ID, c.Name != "" })
	switch list := strings.Join(numbers, ","); {
	case len(categories) == 1:
		g.Name = categories[0].String()
	case len(numbers) > 3 && strings.Contains("0,1,2,3,4,5,6,7,8,9", list):
		g.Name = numbers[0] + "-" + numbers[len(numbers)-1] + " " + g.Name
	case list != "":
		g.Name = list + " " + g.Name
	}
	return g
}

func (r *Result) categories(g Group) (categories []datasets.Category) {
	for _, item := range r.Items {
		if !slices.Contains(categories, item.Gold.Category) && g.Has(item) {
			categories = append(categories, item.Gold.Category)
		}
	}
	slices.SortFunc(categories, func(a, b datasets.Category) int { return cmp.Compare(a.ID, b.ID) })
	return categories
}

// ByCategory divides a group, into parts named as in "2 temporal".
func (r *Result) ByCategory(g Group) (parts []Group) {
	for _, category := range r.categories(g) {
		parts = append(parts, g.And(func(i Item) bool { return i.Gold.Category == category }).Called(category.String()))
	}
	return parts
}

// Groups returns the answerable questions by category, and then the [Result.Headline] if there are several.
func (r *Result) Groups() []Group {
	groups := r.ByCategory(r.Headline())
	if len(groups) > 1 {
		groups = append(groups, r.Headline())
	}
	return groups
}

// Estimate is a metric's mean over a group. Its N is 0, and there is no score,
// if no question of the group got a reply or if any verdict is outstanding.
func (r *Result) Estimate(m Metric, g Group) Estimate {
	var scores []Observation
	replied := false
	for _, item := range r.Items {
		if !g.Has(item) {
			continue
		}
		if value, applies := m.overRepeats(item); applies {
			scores = append(scores, Observation{value, item.Sample})
			replied = replied || item.Replied() || slices.ContainsFunc(item.again, Item.Replied)
		}
	}
	if !replied || slices.ContainsFunc(scores, func(o Observation) bool { return math.IsNaN(o.Value) }) {
		return Estimate{}
	}
	return Mean(scores)
}

// CategoryMean weighs the categories alike. It has no score if one of them has none.
func (r *Result) CategoryMean(m Metric) (mean Estimate) {
	var below, above float64 // the categories' margins, which add as independent errors do
	categories := r.ByCategory(All)
	weight := 1 / float64(len(categories))
	for _, g := range categories {
		e := r.Estimate(m, g)
		if e.N == 0 {
			return Estimate{}
		}
		mean.Mean, mean.N, mean.Clusters = mean.Mean+weight*e.Mean, mean.N+e.N, mean.Clusters+e.Clusters
		below, above = math.Hypot(below, weight*(e.Mean-e.Interval.Lo)), math.Hypot(above, weight*(e.Interval.Hi-e.Mean))
	}
	mean.Interval = Interval{mean.Mean - below, mean.Mean + above}
	return mean
}

// Counts say what became of a group's questions.
type Counts struct {
	Questions int     `json:"questions"`
	Refused   int     `json:"refused"`
	Failed    int     `json:"failed"`
	Missing   int     `json:"missing"`
	Rounds    float64 `json:"mean_rounds"` // over the questions that got a reply
}

// Counts counts a group. What became of its questions is summed over any repeats.
func (r *Result) Counts(g Group) Counts {
	n, rounds := map[Status]int{}, 0
	for _, run := range r.runs() {
		for _, item := range run.Select(g) {
			if n[item.Status]++; item.Replied() {
				rounds += item.Record.Iterations
			}
		}
	}
	return Counts{r.Count(g), n[Refused], n[Failed], n[Missing], float64(rounds) / float64(max(1, n[Answered]+n[Refused]))}
}
