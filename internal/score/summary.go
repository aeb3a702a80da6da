package score

import (
	"fmt"
	"io"
	"slices"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/internal/table"
)

// Summary prints the scores that end a run, by category. Unanswerable questions
// stand apart, beside the rate of false refusals.
func Summary(w io.Writer, cases []datasets.Case, records []runlog.Record) error {
	r := New(cases, records)
	return table.Write(w, table.Text, r.Overview(DefaultK)...)
}

// Overview returns the main tables, with evidence measured at k, and then the [Result.Notes].
func (r *Result) Overview(k int) []table.Table {
	if !r.Scorable() {
		return []table.Table{{Title: "No score: no question was answered.", Notes: r.Notes()}}
	}
	var tables []table.Table
	if len(r.Groups()) > 0 {
		tables = append(tables, r.categoryTable(k))
		if len(r.Judgements) > 0 && r.HasAnswers() {
			tables = append(tables, r.judgeTable())
		}
	}
	tables = append(tables, r.longMemEvalTables()...)
	if len(r.Select(r.Unanswerable())) > 0 && r.HasAnswers() {
		tables = append(tables, r.refusalTable())
	}
	notes := r.Notes()
	if !r.HasAnswers() {
		notes = append(notes, "No answers were written, so only the evidence for answerable questions is scored.")
	}
	return withNotes(tables, notes)
}

func withNotes(tables []table.Table, notes []string) []table.Table {
	if len(tables) == 0 {
		return []table.Table{{Notes: notes}}
	}
	last := &tables[len(tables)-1]
	last.Notes = append(last.Notes, notes...)
	return tables
}

// A column is a heading with a cell for each group.
type column struct {
	name string
	cell func(Group) table.Cell
}

func tabulate(title, first string, groups []Group, columns ...column) table.Table {
	t := table.Table{Title: title, Header: []string{first}}
	for _, c := range columns {
		t.Header = append(t.Header, c.name)
	}
	for _, g := range groups {
		row := []table.Cell{table.String(g.Name)}
		for _, c := range columns {
			row = append(row, c.cell(g))
		}
		t.Add(row...)
	}
	return t
}

func (r *Result) scoreColumn(m Metric) column {
	return column{m.Name, func(g Group) table.Cell { return table.Percent(r.Estimate(m, g)) }}
}

func (r *Result) countColumn(name string, counts func(Item) bool) column {
	return column{name, func(g Group) table.Cell { return table.Int(len(r.Select(g.And("", counts)))) }}
}

func (r *Result) sizeColumn() column { return r.countColumn("n", func(Item) bool { return true }) }

func hasGoldTurns(i Item) bool { return len(i.Case.Gold.Turns) > 0 }

// effortColumns count rounds and failures.
func (r *Result) effortColumns() []column {
	var columns []column
	if r.any(func(i Item) bool { return i.Record.Iterations > 0 }) {
		columns = append(columns, column{"rounds", func(g Group) table.Cell { return table.Float(r.Tally(g).Rounds, 2) }})
	}
	return append(columns, r.countColumn("failed", func(i Item) bool { return i.Status == Failed }))
}

func (r *Result) categoryTable(k int) table.Table {
	columns := []column{r.sizeColumn()}
	if r.HasAnswers() {
		columns = append(columns, r.scoreColumn(F1))
	}
	if r.HasEvidence() {
		if len(r.Select(r.Headline().And("", hasGoldTurns))) < len(r.Select(r.Headline())) {
			columns = append(columns, r.countColumn("n gold", hasGoldTurns))
		}
		columns = append(columns, r.scoreColumn(Recall(ByTurn, k)))
	}
	if r.HasAnswers() {
		columns = append(columns, r.countColumn("abstained", func(i Item) bool { return i.Status == Refused }))
	}
	t := tabulate("", "category", r.Groups(), append(columns, r.effortColumns()...)...)
	if slices.Contains(t.Header, "n gold") {
		t.Notef(`Recall is over the "n gold" questions that name their evidence.`)
	}
	return t
}

func (r *Result) refusalTable() table.Table {
	right, wrong := r.Unanswerable(), r.Headline()
	right.Name += ", should refuse"
	wrong.Name += ", should answer"
	groups := []Group{right}
	if len(r.Select(wrong)) > 0 {
		groups = append(groups, wrong)
	}
	abstained := r.countColumn("abstained", func(i Item) bool { return i.Status == Refused })
	rate := r.scoreColumn(Refusal)
	rate.name = "refusal rate"
	t := tabulate("", "refusals", groups, append([]column{r.sizeColumn(), abstained, rate}, r.effortColumns()...)...)
	if len(groups) == 1 {
		t.Notef("With no answerable question, false refusals are not measured: refusing everything scores 100.")
	}
	return t
}

// Notes count and name the answers that are failed, missing, repeated or
// unknown, and give the warnings.
func (r *Result) Notes() []string {
	var notes []string
	note := func(ids []string, what, consequence string) {
		if len(ids) > 0 {
			notes = append(notes, fmt.Sprintf("%d %s%s: %s.", len(ids), what, consequence, some(ids)))
		}
	}
	zero := ""
	if r.Scorable() {
		zero = ", scored as 0"
	}
	note(r.IDs(Failed), "failed", zero)
	if i := slices.IndexFunc(r.Items, func(i Item) bool { return i.Status == Failed }); i >= 0 {
		notes = append(notes, fmt.Sprintf("The first failure: %.300s", r.Items[i].Record.Error))
	}
	note(r.IDs(Missing), "missing", zero)
	note(r.duplicates(), "duplicate", ", of which the last answer counts")
	note(r.Unknown, "unknown", ", not in the data and not scored")
	for _, j := range r.Judgements {
		if progress := r.Progress(j); progress.Judged < progress.Answers {
			notes = append(notes, progress.describe(j))
		}
	}
	return append(notes, r.Warnings...)
}

func (r *Result) duplicates() []string {
	var ids []string
	for _, item := range r.Superseded {
		ids = append(ids, item.Case.ID)
	}
	return ids
}

// some names the first few of a list.
func some(list []string) string { return names.List(list, 5) }
