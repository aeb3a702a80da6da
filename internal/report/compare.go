package report

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/score"
)

// Comparison shows each result against the baseline, with at most maxFlips flipped
// questions each way; a negative number shows them all.
func Comparison(c *score.Comparison, maxFlips int) (tables []Table) {
	for _, name := range c.Results {
		tables = append(tables, contrastTable(c, name))
		if maxFlips != 0 && !slices.Contains(c.Unlike, name) {
			tables = append(tables, flipTable(c, name, maxFlips))
		}
	}
	return withNotes(tables, append([]string{familyNote(c.Contrasts, c.Chosen)}, c.Notes...)...)
}

// familyNote says what each corrected p is corrected for.
func familyNote(contrasts []score.Contrast, chosen bool) string {
	sizes := lo.Map(contrasts, func(k score.Contrast, _ int) int { return k.Family })
	overall, most := lo.Min(sizes), lo.Max(sizes)
	family, size := "the tests of the same metric", strconv.Itoa(overall)
	if chosen {
		family = "the tests that were asked for"
	}
	if most > overall {
		size = fmt.Sprintf("%d to %d; those of single categories are a family apart", overall, most)
	}
	over := "questions"
	if clustered(contrasts) {
		over += ", or in parentheses over conversations"
	}
	return fmt.Sprintf("p is two-sided and over %s. Holm p is corrected for %s (%s); the intervals are not.", over, family, size)
}

func clustered(contrasts []score.Contrast) bool {
	return slices.ContainsFunc(contrasts, func(k score.Contrast) bool { return k.HolmClusteredP != nil })
}

// contrastCells follow the labels of a row.
func contrastCells(k score.Contrast, labels ...Cell) []Cell {
	return append(labels, Int(k.Change.N), Percent(k.Before), Percent(k.After), Change(k.Change.Estimate),
		PValue(k.Change.P), PValue(k.HolmP), ifKnown(k.Change.ClusteredP, PValue), ifKnown(k.HolmClusteredP, PValue))
}

func ifKnown(x *float64, cell func(float64) Cell) Cell {
	if x == nil {
		return Cell{}
	}
	return cell(*x)
}

func contrastTable(c *score.Comparison, name string) Table {
	t := Table{Title: fmt.Sprintf("A: %s; B: %s", c.Baseline, name), Header: []string{"metric", "n", "A", "B", "B - A", "raw p", "Holm p"}}
	if clustered(c.Contrasts) {
		t.Header = append(t.Header, "(raw p)", "(Holm p)")
	}
	contrasts := slices.DeleteFunc(slices.Clone(c.Contrasts), func(k score.Contrast) bool { return k.Result != name })
	if len(contrasts) == 0 {
		t.Notef("They have no metric in common.")
		return t
	}
	// The group that most rows share is named once, in the title.
	usual := contrasts[len(contrasts)-1].Group
	t.Title += "; " + usual + " unless stated"
	for _, k := range contrasts {
		label := k.Metric
		if k.Group != usual {
			label += ", " + k.Group
		}
		t.Add(contrastCells(k, String(label))...)
	}
	return t
}

// FlatComparison has every contrast in one table, as a spreadsheet wants them.
func FlatComparison(c *score.Comparison) Table {
	t := Table{Notes: c.Notes, Header: []string{"baseline", "result", "metric", "category", "n", "baseline score", "score", "difference", "raw p", "Holm p", "raw p over conversations", "Holm p over conversations"}}
	for _, k := range c.Contrasts {
		t.Add(contrastCells(k, String(c.Baseline), String(k.Result), String(k.Metric), String(k.Group))...)
	}
	return t
}

func flipTable(c *score.Comparison, name string, limit int) Table {
	t := Table{Header: []string{"id", "B", "question", "gold", "A's answer", "B's answer"}}
	flips := lo.Filter(c.Flips, func(f score.Flip, _ int) bool { return f.Result == name })
	gained, lost := lo.FilterReject(flips, func(f score.Flip, _ int) bool { return f.Gained })
	if limit < 0 {
		limit = len(flips)
	}
	for _, f := range slices.Concat(lo.Take(gained, limit), lo.Take(lost, limit)) {
		t.Add(String(f.QuestionID), String(lo.Ternary(f.Gained, "gained", "lost")), String(f.After.Question.Text),
			goldCell(f.After), answerCell(f.Before), answerCell(f.After))
	}
	t.Title = fmt.Sprintf("Flipped, by %s: B gained %d and lost %d", c.RightBy, len(gained), len(lost))
	if hidden := len(flips) - len(t.Rows); hidden > 0 {
		t.Notef("%d more are not shown; --flips all lists them.", hidden)
	}
	return t
}

// Spread shows how the named metrics vary between the repeats of a pooled result, or else the usual ones at k.
func Spread(r *score.Result, k int, byCategory bool, metrics ...string) Table {
	if len(metrics) == 0 {
		metrics = r.UsualMetrics(k)
	}
	t := Table{
		Title:  fmt.Sprintf("Spread over %d repeats of %s", len(r.Repeats), r.Name),
		Header: []string{"metric", "category", "n", "mean", "standard deviation", "lowest", "highest"}, Notes: []string{repeatsNote},
	}
	for _, name := range metrics {
		m, has := r.Metric(name)
		if !has {
			continue
		}
		for _, g := range r.GroupsFor(m, byCategory) {
			if s := r.Spread(m, g); s.N > 0 {
				t.Add(String(m.Name), String(g.Name), Int(s.N), Percent(s.Estimate), Float(100*s.Deviation, 1), Float(100*s.Lowest, 1), Float(100*s.Highest, 1))
			}
		}
	}
	return t
}

const repeatsNote = "A question's score is its mean over the repeats, and the standard deviation is between repeats. " +
	"They share one memory, and only chat roles are asked afresh."

// A Sweep is configurations over the same questions, with their tests.
type Sweep struct {
	Results    []*score.Result
	Metrics    []string // those that were tested, as [score.Result.Metric] takes them
	Contrasts  []score.Contrast
	Notes      []string
	ByCategory bool
	Systems    bool // the rows differ in their system or strategy
}

// A row is one configuration on one group of questions.
type row struct {
	*score.Result
	group  score.Group
	last   bool // of its configuration's rows
	effort score.Effort
}

// measure finds a metric and the questions that it is over. Those of right refusals go on a configuration's last row.
func (r row) measure(metric string) (m score.Metric, over score.Group, has bool) {
	if m, has = r.Metric(metric); m.Name == score.RightRefusal.Name {
		return m, r.Unanswerable(), r.last
	}
	return m, r.group, has
}

func (r row) score(metric string) Cell {
	if m, g, has := r.measure(metric); has {
		return Percent(r.Estimate(m, g))
	}
	return Cell{}
}

// nameOf is what the results call a metric.
func (s Sweep) nameOf(metric string) string {
	for _, r := range s.Results {
		if m, has := r.Metric(metric); has {
			return m.Name
		}
	}
	return metric
}

// groups are those of the rows, the headline last.
func (s Sweep) groups(byCategory bool) []score.Group {
	first := s.Results[0]
	if first.Count(first.Headline()) == 0 {
		return []score.Group{first.Unanswerable()}
	}
	return first.GroupsFor(score.F1, byCategory)
}

// addTest adds a metric's spread between repeats, its paired difference and the p-values.
func (s Sweep) addTest(c *builder[row], metric, prefix string) {
	c.addFilled(prefix+"standard deviation", func(r row) Cell {
		if m, g, has := r.measure(metric); has && r.Spread(m, g).N > 0 {
			return Float(100*r.Spread(m, g).Deviation, 1)
		}
		return Cell{}
	})
	test := func(heading string, cell func(score.Contrast) Cell) {
		c.addFilled(heading, func(r row) Cell {
			m, g, has := r.measure(metric)
			for _, k := range s.Contrasts {
				if has && k.Result == r.Name && k.Metric == m.Name && k.Group == g.Name {
					return cell(k)
				}
			}
			return Cell{}
		})
	}
	test(prefix+"change", func(k score.Contrast) Cell { return Change(k.Change.Estimate) })
	if len(s.Metrics) == 1 {
		prefix = ""
	}
	test(prefix+"raw p", func(k score.Contrast) Cell { return PValue(k.Change.P) })
	test(prefix+"Holm p", func(k score.Contrast) Cell { return PValue(k.HolmP) })
	test(prefix+"(Holm p)", func(k score.Contrast) Cell { return ifKnown(k.HolmClusteredP, PValue) })
}

// MainTable has a row for each configuration and a column for each category, on the first metric.
func (s Sweep) MainTable() Table {
	metric, groups := s.Metrics[0], s.groups(true)
	c := builder[row]{Table: Table{Title: s.nameOf(metric) + " by category", Whole: true}}
	if metric == score.Accuracy {
		c.Title = "Accuracy by category, judged by " + s.nameOf(metric)
	}
	c.rows = lo.Map(s.Results, func(r *score.Result, _ int) row { return row{Result: r, group: groups[len(groups)-1], last: true} })
	if s.nameOf(metric) == score.RightRefusal.Name {
		groups = []score.Group{s.Results[0].Unanswerable()}
	}
	c.add("configuration", func(r row) Cell { return String(r.Name) })
	var sizes []string
	for _, g := range groups {
		c.add(g.Name, func(r row) Cell { r.group = g; return r.score(metric) })
		sizes = append(sizes, fmt.Sprintf("%s (%d)", g.Name, s.Results[0].Count(g)))
	}
	s.addTest(&c, metric, "")
	if s.nameOf(metric) != score.RightRefusal.Name {
		c.addFilled("right refusals", func(r row) Cell { return r.score(score.RightRefusal.Name) })
	}
	c.Notef("Questions: %s. The change is in the last of these.", strings.Join(sizes, ", "))
	if first := s.Results[0]; first.WithUnanswerable() != nil {
		c.Notef("%s's own accuracy counts the unanswerable questions within their types; iris score gives that.", first.Data.Benchmark.Name)
	}
	return s.withNotes(c.Table)
}

// Table gives each configuration's scores, its paired differences and what it took.
func (s Sweep) Table() (_ Table, err error) {
	first, groups := s.Results[0], s.groups(s.ByCategory)
	c := builder[row]{Table: Table{Title: "Questions: " + groups[len(groups)-1].Name}}
	for _, result := range s.Results {
		for i, g := range groups {
			r := row{Result: result, group: g, last: i == len(groups)-1}
			if r.effort, err = result.Effort(g); err != nil {
				return Table{}, err
			}
			c.rows = append(c.rows, r)
		}
	}
	c.add("configuration", func(r row) Cell { return String(r.Name) })
	if len(groups) > 1 {
		c.add("category", func(r row) Cell { return String(r.group.Name) })
	}
	c.add("n", func(r row) Cell { return Int(r.Count(r.group)) })
	if first.Count(first.Headline()) > 0 {
		s.addScores(&c)
	}
	for _, metric := range s.Metrics {
		s.addTest(&c, metric, s.nameOf(metric)+" ")
	}
	if first.Count(first.Headline()) > 0 {
		c.addFilled("false refusals", func(r row) Cell { return r.score(score.WrongRefusal.Name) })
	}
	c.addFilled("right refusals", func(r row) Cell { return r.score(score.RightRefusal.Name) })
	c.add("rounds", func(r row) Cell { return Float(r.Counts(r.group).Rounds, 2) })
	if slices.ContainsFunc(s.Results, func(r *score.Result) bool { return r.Counts(score.All).Failed > 0 }) {
		c.add("failed", func(r row) Cell { return Int(r.Counts(r.group).Failed) })
	}
	s.addCosts(&c)
	return s.withNotes(c.Table), nil
}

func (s Sweep) addScores(c *builder[row]) {
	first := s.Results[0]
	shown := lo.Map(append([]score.Metric{score.F1}, first.JudgeMetrics()...), func(m score.Metric, _ int) string { return m.Name })
	if shown = append(shown, score.Retrieved); s.Systems {
		shown = append(shown, score.WithinTokens(score.DefaultTokens).Name)
	}
	for _, metric := range append(shown, s.Metrics...) {
		if name := s.nameOf(metric); name != score.RightRefusal.Name && name != score.WrongRefusal.Name {
			c.addFilled(name, func(r row) Cell { return r.score(metric) })
		}
	}
	if withGold := first.Estimate(first.Retrieval(), first.Headline()).N; withGold > 0 && withGold < first.Count(first.Headline()) {
		c.Notef("Recall is over the %d questions that name their evidence.", withGold)
	}
}

func (s Sweep) addCosts(c *builder[row]) {
	chats := slices.ContainsFunc(c.rows, func(r row) bool { return r.effort.Mean.Calls > 0 })
	known := func(name string, decimals int, of func(score.Cost) *float64) {
		c.addFilled(name, func(r row) Cell {
			return ifKnown(of(r.effort.Mean), func(x float64) Cell { return Float(x, decimals) })
		})
	}
	if s.Systems {
		c.add("context tokens", func(r row) Cell { return Float(r.effort.ContextTokens, 0) })
		c.add("passages", func(r row) Cell { return Float(r.effort.Passages, 0) })
	}
	if chats || s.Systems {
		c.add("calls", func(r row) Cell { return Float(r.effort.Mean.Calls, 2) })
		c.Notef("Costs are means for one question, as if no chat reply were cached, and leave out building the memory and judging.")
	}
	if chats {
		known("tokens in", 0, func(c score.Cost) *float64 { return c.InputTokens })
		known("tokens out", 0, func(c score.Cost) *float64 { return c.OutputTokens })
		known("dollars", 5, func(c score.Cost) *float64 { return c.Dollars })
	}
	if s.Systems {
		known("seconds", 2, func(c score.Cost) *float64 { return c.Seconds })
		c.Notef("Passages are those put to the in-process reranker and reader. Seconds are lower where their work was in the cache.")
	}
}

func (s Sweep) withNotes(t Table) Table {
	if len(s.Contrasts) > 0 {
		from := strconv.Quote(s.Contrasts[0].Against)
		if slices.ContainsFunc(s.Contrasts, func(k score.Contrast) bool { return k.Against != s.Contrasts[0].Against }) {
			from = "the same system in one pass"
		}
		t.Notef("Changes are paired differences from %s. %s", from, familyNote(s.Contrasts, true))
	}
	if first := s.Results[0]; slices.Contains(t.Header, "right refusals") {
		t.Notef("Right refusals are over the %d unanswerable questions.", first.Count(first.Unanswerable()))
	}
	if slices.ContainsFunc(s.Results, func(r *score.Result) bool { return len(r.Repeats) > 0 }) {
		t.Notef("%s", repeatsNote)
	}
	if labels := s.unchanged(); len(labels) > 0 {
		t.Notef("No answer, round count or evidence changed under %s.", strings.Join(labels, ", "))
	}
	t.Notes = append(t.Notes, s.Notes...)
	return t
}

// unchanged names the rows whose setting had no effect at all, which their intervals do not show.
func (s Sweep) unchanged() (labels []string) {
	named := lo.KeyBy(s.Results, func(r *score.Result) string { return r.Name })
	same := func(one, other score.Item) bool {
		a, b := one.Record, other.Record
		return a.Error == "" && b.Error == "" && a.Hypothesis == b.Hypothesis && a.Iterations == b.Iterations && slices.Equal(a.EvidenceTurns, b.EvidenceTurns)
	}
	for _, k := range s.Contrasts {
		if k.Change.Better+k.Change.Worse == 0 && slices.EqualFunc(named[k.Result].Items, named[k.Against].Items, same) {
			labels = append(labels, strconv.Quote(k.Result))
		}
	}
	return slices.Compact(labels)
}
