// Package report shows what package score computes: as tables in text, Markdown,
// CSV or LaTeX, and as one HTML page that needs no network.
package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/judge"
)

// A field is a heading with a cell for each group.
type field struct {
	name string
	cell func(score.Group) Cell
}

func tabulate(title, first string, groups []score.Group, fields ...field) Table {
	t := Table{Title: title, Header: []string{first}}
	for _, f := range fields {
		t.Header = append(t.Header, f.name)
	}
	for _, g := range groups {
		row := []Cell{String(g.Name)}
		for _, f := range fields {
			row = append(row, f.cell(g))
		}
		t.Add(row...)
	}
	return t
}

// Scores makes the tables of one result.
type Scores struct{ *score.Result }

func (r Scores) mean(name string, m score.Metric) field {
	return field{name, func(g score.Group) Cell { return Percent(r.Estimate(m, g)) }}
}

func (r Scores) count(name string, counts func(score.Item) bool) field {
	return field{name, func(g score.Group) Cell { return Int(r.Count(g.And(counts))) }}
}

func is(status score.Status) func(score.Item) bool {
	return func(i score.Item) bool { return i.Status == status }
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
	fields := []field{r.count("n", applies)}
	for _, m := range of.Metrics {
		fields = append(fields, r.mean(strings.TrimPrefix(m.Name, of.Prefix), m))
	}
	t := tabulate(of.Title, "category", groups, fields...)
	if of.Over != "" {
		t.Notef("Over the %d of %d questions %s.", r.Count(r.Headline().And(applies)), len(r.Items), of.Over)
	}
	return t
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

// effort counts rounds and failures.
func (r Scores) effort() (fields []field) {
	if slices.ContainsFunc(r.Items, func(i score.Item) bool { return i.Record.Iterations > 0 }) {
		fields = append(fields, field{"rounds", func(g score.Group) Cell { return Float(r.Counts(g).Rounds, 2) }})
	}
	return append(fields, r.count("failed", is(score.Failed)))
}

func (r Scores) categories(k int) Table {
	fields, recall := []field{r.count("n", score.All.Has)}, score.Recall(k)
	hasGold := func(i score.Item) bool { return len(i.Gold.Turns) > 0 }
	var notes []string
	if r.HasAnswers() {
		fields = append(fields, r.mean("F1", score.F1))
	}
	if r.HasEvidence() {
		if r.Count(r.Headline().And(hasGold)) < r.Count(r.Headline()) {
			fields, notes = append(fields, r.count("n gold", hasGold)), []string{`Recall is over the "n gold" questions that name their evidence.`}
		}
		fields = append(fields, r.mean(recall.Name, recall))
	}
	if r.HasAnswers() {
		fields = append(fields, r.count("abstained", is(score.Refused)))
	}
	t := tabulate("", "category", r.Groups(), append(fields, r.effort()...)...)
	if e, _ := r.Effort(r.Headline()); e.Mean.Calls > 0 && e.Mean.InputTokens != nil { // costs that cannot be read are left out
		price := ""
		if e.Mean.Dollars != nil {
			price = fmt.Sprintf(", for $%.5f", *e.Mean.Dollars)
		}
		notes = append(notes, fmt.Sprintf("With nothing cached, a question takes %.2f chat calls, %.0f tokens in and %.0f out%s.",
			e.Mean.Calls, *e.Mean.InputTokens, *e.Mean.OutputTokens, price))
	}
	t.Notes = notes
	return t
}

func (r Scores) refusals() Table {
	wrong := r.Headline()
	var groups []score.Group
	for _, g := range r.UnanswerableGroups() {
		groups = append(groups, g.Called(g.Name+", should refuse"))
	}
	if r.Count(wrong) > 0 {
		groups = append(groups, wrong.Called(wrong.Name+", should answer"))
	}
	fields := []field{r.count("n", score.All.Has), r.count("abstained", is(score.Refused)), r.mean("refusal rate", score.Refusal)}
	t := tabulate("", "refusals", groups, append(fields, r.effort()...)...)
	if r.Count(wrong) == 0 {
		t.Notef("With no answerable question, false refusals are not measured: refusing everything scores 100.")
	} else if replies := r.Estimate(score.Refusal, wrong).N; replies > 0 && replies < r.Count(wrong) {
		t.Notef("False refusals are over the %d answerable questions that got a reply.", replies)
	}
	return t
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

	var causes []score.Group
	for _, cause := range score.Causes() {
		if g := (score.Group{Name: string(cause), Has: func(i score.Item) bool { return d.Misses[i.ID] == cause }}); r.Count(g) > 0 {
			causes = append(causes, g)
		}
	}
	var fields []field
	for _, category := range r.ByCategory(score.All) {
		fields = append(fields, r.count(category.Name, category.Has))
	}
	if tables = append(tables, tabulate(fmt.Sprintf("Misses by cause and category, going by the best %d turns", d.K), "cause", causes, fields...)); causes == nil {
		tables = withNotes(tables, "There are none.")
	}
	return withNotes(tables, "Right and wrong are by "+d.RightBy+".")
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
	for _, row := range rows {
		title := "Audit of " + row.Judge
		i := slices.IndexFunc(tables, func(t Table) bool { return t.Title == title })
		if i < 0 {
			i, tables = len(tables), append(tables, Table{Title: title, Header: []string{"answers", "known", "n", "judged", "passed", "pass rate"}})
		}
		known := map[bool]string{true: "right", false: "wrong"}[row.Right]
		tables[i].Add(String(row.Trial), String(known), Int(row.Answers), Int(row.Judged), Int(row.Passed), Percent(row.Rate))
	}
	return tables
}
