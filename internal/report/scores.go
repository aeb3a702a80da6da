// Package report shows what package score computes: as tables in text, Markdown,
// CSV or LaTeX, and as one HTML page that needs no network.
package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
)

// A builder makes a table from left to right.
type builder[Row any] struct {
	Table
	rows []Row
}

func (c *builder[Row]) add(name string, cell func(Row) Cell) {
	if c.Header = append(c.Header, name); c.Rows == nil {
		c.Rows = make([][]Cell, len(c.rows))
	}
	for i, r := range c.rows {
		c.Rows[i] = append(c.Rows[i], cell(r))
	}
}

// addFilled leaves out a column that would be empty.
func (c *builder[Row]) addFilled(name string, cell func(Row) Cell) {
	if !slices.Contains(c.Header, name) && slices.ContainsFunc(c.rows, func(r Row) bool { return cell(r).text != "" }) {
		c.add(name, cell)
	}
}

// byGroup begins a table that has a row for each group, under a first heading.
func byGroup(title, first string, groups []score.Group) *builder[score.Group] {
	c := &builder[score.Group]{Table{Title: title}, groups}
	c.add(first, func(g score.Group) Cell { return String(g.Name) })
	return c
}

// Scores makes the tables of one result.
type Scores struct{ *score.Result }

func (r Scores) mean(m score.Metric) func(score.Group) Cell {
	return func(g score.Group) Cell { return Percent(r.Estimate(m, g)) }
}

func (r Scores) count(counts func(score.Item) bool) func(score.Group) Cell {
	return func(g score.Group) Cell { return Int(r.Count(g.And(counts))) }
}

// withNotes puts notes under the last table.
func withNotes(tables []Table, notes ...string) []Table {
	if len(tables) == 0 {
		tables = []Table{{}}
	}
	last := &tables[len(tables)-1]
	last.Notes = append(last.Notes, notes...)
	return tables
}

// Metrics has a row for each group and a column for each metric.
func (r Scores) Metrics(groups []score.Group, of score.Table) Table {
	applies := func(i score.Item) bool { _, applies := of.Metrics[0].Of(i); return applies }
	t := byGroup(of.Title, "category", groups)
	t.add("n", r.count(applies))
	for _, m := range of.Metrics {
		t.add(strings.TrimPrefix(m.Name, of.Prefix), r.mean(m))
	}
	if of.Over != "" {
		t.Notef("Over the %d of %d questions %s.", r.Count(r.Headline().And(applies)), len(r.Items), of.Over)
	}
	return t.Table
}

// Overview returns the main tables, with evidence measured at k, and then the
// notes. Unanswerable questions stand apart, beside the rate of false refusals.
func (r Scores) Overview(k int) (tables []Table) {
	if !r.Scorable() {
		return []Table{{Title: "No score: no question was answered.", Notes: r.Notes()}}
	}
	if groups := r.Groups(); len(groups) > 0 {
		if tables = append(tables, r.categories(k)); len(r.JudgeMetrics()) > 0 {
			tables = append(tables, r.judges())
		}
		for _, t := range r.Tables() {
			tables = append(tables, r.Metrics(groups, t))
		}
	}
	if r.WithUnanswerable() != nil {
		tables = append(tables, r.accuracy())
	}
	if !r.HasAnswers() {
		return withNotes(tables, append(r.Notes(), "No answers were written, so only the evidence for answerable questions is scored.")...)
	}
	if r.Count(r.Unanswerable()) > 0 {
		tables = append(tables, r.refusals())
	}
	return withNotes(tables, r.Notes()...)
}

// addEffort counts rounds and failures.
func (r Scores) addEffort(t *builder[score.Group]) {
	if slices.ContainsFunc(r.Items, func(i score.Item) bool { return i.Record.Iterations > 0 }) {
		t.add("rounds", func(g score.Group) Cell { return Float(r.Counts(g).Rounds, 2) })
	}
	t.add("failed", r.count(score.Failed.Is))
}

func (r Scores) categories(k int) Table {
	t := byGroup("", "category", r.Groups())
	hasGold := func(i score.Item) bool { return len(i.Gold.Turns) > 0 }
	if t.add("n", r.count(score.All.Has)); r.HasAnswers() {
		t.add("F1", r.mean(score.F1))
	}
	if r.HasEvidence() {
		if r.Count(r.Headline().And(hasGold)) < r.Count(r.Headline()) {
			t.add("n gold", r.count(hasGold))
			t.Notef(`Recall is over the "n gold" questions that name their evidence.`)
		}
		t.add(score.Recall(k).Name, r.mean(score.Recall(k)))
	}
	if r.HasAnswers() {
		t.add("abstained", r.count(score.Refused.Is))
	}
	r.addEffort(t)
	if e, _ := r.Effort(r.Headline()); e.Mean.Calls > 0 && e.Mean.InputTokens != nil { // costs that cannot be read are left out
		price := ""
		if e.Mean.Dollars != nil {
			price = fmt.Sprintf(", for $%.5f", *e.Mean.Dollars)
		}
		t.Notef("With nothing cached, a question takes %.2f chat calls, %.0f tokens in and %.0f out%s.",
			e.Mean.Calls, *e.Mean.InputTokens, *e.Mean.OutputTokens, price)
	}
	return t.Table
}

func (r Scores) refusals() Table {
	wrong := r.Headline()
	groups := lo.Map(r.UnanswerableGroups(), func(g score.Group, _ int) score.Group { return g.Called(g.Name + ", should refuse") })
	if r.Count(wrong) > 0 {
		groups = append(groups, wrong.Called(wrong.Name+", should answer"))
	}
	t := byGroup("", "refusals", groups)
	t.add("n", r.count(score.All.Has))
	t.add("abstained", r.count(score.Refused.Is))
	t.add("refusal rate", r.mean(score.Refusal))
	r.addEffort(t)
	if r.Count(wrong) == 0 {
		t.Notef("With no answerable question, false refusals are not measured: refusing everything scores 100.")
	} else if replies := r.Estimate(score.Refusal, wrong).N; replies > 0 && replies < r.Count(wrong) {
		t.Notef("False refusals are over the %d answerable questions that got a reply.", replies)
	}
	return t.Table
}

func (r Scores) judges() Table {
	t := r.Metrics(r.Groups(), score.Table{Title: "Judged correct", Metrics: r.JudgeMetrics()})
	for _, j := range r.Judgements {
		if e := r.Estimate(j.Rating(), r.Headline()); e.N > 0 {
			t.Notef("%s: the mean is %.2f [%.2f, %.2f] from 1 to 5, and 4 or 5 counts as correct.",
				j.Name(), 1+4*e.Mean, 1+4*e.Interval.Lo, 1+4*e.Interval.Hi)
		}
		if j.Judge.Rubric != "" {
			t.Notef("%s: prompt %.12s.", j.Name(), j.Judge.Version)
		}
	}
	if s := r.Summarise(score.DefaultK, score.DefaultTokens); s.Right.N > 0 {
		count := func(e score.Estimate) float64 { return e.Mean * float64(e.N) }
		t.Notef("Of %d answerable questions, %.0f are right, %.0f wrong and %.0f refused.", s.Right.N, count(s.Right), count(s.Wrong), count(s.Refused))
	}
	for _, a := range r.Agreements() {
		kappa := "undefined"
		if a.Kappa != nil {
			kappa = Float(*a.Kappa, 2).String()
		}
		t.Notef("%s and %s agree on %s of %d answers; kappa %s.", a.A, a.B, Percent(a.Same), a.Same.N, kappa)
	}
	return t
}

func (r Scores) accuracy() Table {
	t := r.Metrics(r.WithUnanswerable(), score.Table{Title: "Accuracy as " + r.Data.Benchmark.Name + " counts it", Metrics: r.JudgeMetrics()})
	t.Notef("Abstention questions count within their types and in the overall figure.")
	for _, j := range r.Judgements {
		if mean := r.CategoryMean(j.Accuracy()); mean.N > 0 {
			t.Notef("%s: the unweighted mean of the %d types is %s.", j.Name(), len(r.ByCategory(score.All)), Percent(mean))
		}
		if j.Judge.Model == judge.LocalName {
			t.Notef("%s is unofficial: it follows each type's rule by word matching.", j.Name())
		}
	}
	return t
}

// Evidence measures retrieval at each k, within a budget of tokens, and by round.
func (r Scores) Evidence(ks []int, tokens int) (tables []Table) {
	if !r.HasEvidence() {
		return withNotes(nil, "These answers have no evidence_turns, so retrieval cannot be measured.")
	}
	for _, t := range r.EvidenceTables(ks, tokens) {
		tables = append(tables, r.Metrics(r.Groups(), t))
	}
	if r.MaxRounds() < 2 {
		return tables
	}
	t := Table{
		Title:  "Evidence by round: " + score.Recall(ks[0]).Name,
		Header: []string{"round", "n", "all questions after", "n that got here", "these before", "these after"},
	}
	for round := 1; round <= r.MaxRounds(); round++ {
		reached, recall := r.Headline().And(func(i score.Item) bool { return len(i.Record.Rounds) >= round }), score.RecallAfter(round, ks[0])
		all, after, before := r.Estimate(recall, r.Headline()), r.Estimate(recall, reached), score.Estimate{}
		if round > 1 {
			before = r.Estimate(score.RecallAfter(round-1, ks[0]), reached)
		}
		t.Add(Int(round), Int(all.N), Percent(all), Int(after.N), Percent(before), Percent(after))
	}
	return append(tables, t)
}

// Errata sets the official scores beside those with the gold corrected or left out.
func (r Scores) Errata(corrected *score.Result, k int) Table {
	all := r.Headline()
	t := Table{Title: "Errata: " + all.Name, Header: []string{"metric", "n", "official", "corrected", "n kept", "wrong gold left out"}}
	for _, m := range r.MainMetrics(k) {
		official, kept := r.Estimate(m, all), corrected.Estimate(m, r.Sound())
		t.Add(String(m.Name), Int(official.N), Percent(official), Percent(corrected.Estimate(m, all)), Int(kept.N), Percent(kept))
	}
	wrong := r.Count(all) - r.Count(r.Sound())
	t.Notef("Of these questions, %d have a wrong gold answer and %d more have wrong evidence.",
		wrong, r.Count(all.And(func(i score.Item) bool { return i.Erratum != nil }))-wrong)
	return t
}

// Diagnosis shows how far tiers and confidence can be trusted, and the causes of misses.
func (r Scores) Diagnosis() (tables []Table) {
	d := r.Diagnose()
	reliability := func(by string, rows []score.Reliability) Table {
		t := Table{Title: "Reliability by " + by + ": " + r.Headline().Name, Header: []string{by, "n", "share", "gold in best 5", "right"}}
		for _, row := range rows {
			t.Add(String(row.Name), Int(row.Questions), Percent(row.Share), Percent(row.Evidence), Percent(row.Right))
		}
		return t
	}
	risk := Table{Title: "Risk against coverage", Header: []string{"confidence from", "n answered", "% of questions", "wrong"}}
	for i, p := range d.Risk {
		if len(d.Risk) <= 8 || (len(d.Risk)-1-i)%4 == 0 {
			risk.Add(Float(p.Confidence, 2), Int(p.Risk.N), Float(100*p.Coverage, 1), Percent(p.Risk))
		}
	}
	tables = slices.DeleteFunc([]Table{reliability("tier", d.Tiers), reliability("confidence", d.Confidence), risk}, func(t Table) bool { return t.Rows == nil })

	causes := lo.FilterMap(score.Causes(), func(cause score.Cause, _ int) (score.Group, bool) {
		g := score.Group{Name: string(cause), Has: func(i score.Item) bool { return d.Misses[i.ID] == cause }}
		return g, r.Count(g) > 0
	})
	t := byGroup(fmt.Sprintf("Misses by cause and category, going by the best %d turns", d.K), "cause", causes)
	for _, category := range r.ByCategory(score.All) {
		t.add(category.Name, r.count(category.Has))
	}
	if len(causes) == 0 {
		t.Notef("There are none.")
	}
	return withNotes(append(tables, t.Table), "Right and wrong are by "+d.RightBy+".")
}

// Misses lists every miss with its cause.
func (r Scores) Misses() Table {
	t, misses := Table{Title: "Misses", Header: []string{"id", "cause", "question", "gold", "answer", "evidence"}}, r.Result.Misses()
	for _, item := range r.Items {
		if cause, missed := misses[item.ID]; missed {
			t.Add(String(item.ID), String(string(cause)), String(item.Question.Text), goldCell(item), answerCell(item), String(r.Hops(item)))
		}
	}
	return t
}

func goldCell(i score.Item) Cell {
	if i.Gold.Unanswerable {
		return String("(unanswerable)")
	}
	return String(i.Gold.Answer)
}

func answerCell(i score.Item) Cell {
	if !i.Replied() {
		return String("(" + string(i.Status) + ")")
	}
	if short := fmt.Sprintf("%.200s", i.Answer); short != i.Answer {
		return String(short + "...")
	}
	return String(i.Answer)
}

// FlatScores has every score in one table, as a spreadsheet wants them.
func FlatScores(f score.Figures, notes []string) Table {
	t := Table{Notes: notes, Header: []string{"metric", "category", "gold", "n", "score"}}
	add := func(gold string, scores score.Scores) {
		for _, metric := range slices.Sorted(maps.Keys(scores)) {
			for _, group := range slices.Sorted(maps.Keys(scores[metric])) {
				e := scores[metric][group]
				t.Add(String(metric), String(group), String(gold), Int(e.N), Percent(e))
			}
		}
	}
	add("official", f.Scores)
	add("official, with abstentions", f.ByType)
	add("corrected", f.Corrected)
	return t
}

// Audit has a table for each judge.
func Audit(rows []score.AuditRow) (tables []Table) {
	for _, rows := range lo.PartitionBy(rows, func(row score.AuditRow) string { return row.Judge }) {
		t := Table{Title: "Audit of " + rows[0].Judge, Header: []string{"answers", "known", "n", "judged", "passed", "pass rate"}}
		for _, row := range rows {
			known := lo.Ternary(row.Right, "right", "wrong")
			t.Add(String(row.Trial), String(known), Int(row.Answers), Int(row.Judged), Int(row.Passed), Percent(row.Rate))
		}
		tables = append(tables, t)
	}
	return tables
}

// Summaries has a row for each result: how it answered, how far it can be trusted, and what it found.
func Summaries(summaries []score.Summary, k, tokens int) []Table {
	answers := Table{Title: "Answers", Header: []string{"run", "n", "right", "wrong", "refused", "F1", "n unanswerable", "of these, refused"}}
	trust := Table{Title: "Answers that are right, by tier", Header: []string{"run", "n", "EXACT", "n", "INFERRABLE", "n", "PARTIAL", "calibration error"}}
	evidence := Table{Title: "Evidence", Header: []string{"run", "n", fmt.Sprint("recall@", k), fmt.Sprint("all@", k), fmt.Sprintf("all in %d tokens", tokens)}}
	for _, s := range summaries {
		if s.Recall.N > 0 {
			evidence.Add(String(s.Name), Int(s.Recall.N), Percent(s.Recall), Percent(s.All), Percent(s.AllInTokens))
		}
		if s.Refused.N+s.UnanswerableRefused.N == 0 {
			continue
		}
		answers.Add(String(s.Name), Int(s.Refused.N), Percent(s.Right), Percent(s.Wrong), Percent(s.Refused), Percent(s.F1),
			Int(s.UnanswerableRefused.N), Percent(s.UnanswerableRefused))
		answers.Notes = lo.Union(answers.Notes, []string{"Right and wrong are by " + s.RightBy + "."})
		row, calibration := []Cell{String(s.Name)}, String("-")
		for _, tier := range []memory.Tier{memory.Exact, memory.Inferrable, memory.Partial} {
			row = append(row, Int(s.Tiers[tier].N), Percent(s.Tiers[tier]))
		}
		if s.CalibrationError != nil {
			calibration = Float(100**s.CalibrationError, 1)
		}
		if len(s.Tiers) > 0 {
			trust.Add(append(row, calibration)...)
		}
	}
	trust.Notef("These count the answers to unanswerable questions too.")
	return slices.DeleteFunc([]Table{answers, trust, evidence}, func(t Table) bool { return t.Rows == nil })
}
