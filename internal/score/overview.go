package score

import (
	"io"
	"slices"

	"github.com/evimem-go/evimem/datasets"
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
	} else if replies := r.Estimate(Refusal, wrong).N; replies > 0 && replies < len(r.Select(wrong)) {
		t.Notef("False refusals are over the %d answerable questions that got a reply.", replies)
	}
	return t
}

// judgeTable has a column for each judge.
func (r *Result) judgeTable() table.Table {
	t := r.MetricTable("Judged correct", r.Groups(), r.JudgeMetrics()...)
	for _, j := range r.Judgements {
		if e := r.Estimate(j.Rating(), r.Headline()); j.rates() && e.N > 0 {
			t.Notef("%s: the mean is %.2f [%.2f, %.2f] from 1 to 5, and 4 or 5 counts as correct.",
				j.Name(), 1+4*e.Mean, 1+4*e.Interval.Lo, 1+4*e.Interval.Hi)
		}
		if j.Judge.Rubric != "" {
			t.Notef("%s: prompt %.12s.", j.Name(), j.Judge.Version)
		}
	}
	for _, a := range r.Agreements() {
		kappa := "undefined"
		if a.Kappa != nil {
			kappa = table.Float(*a.Kappa, 2).String()
		}
		t.Notef("%s and %s agree on %s of %d answers; kappa %s.", a.A, a.B, table.Percent(a.Same), a.Same.N, kappa)
	}
	return t
}
