// Package sweep sets runs over the same questions side by side.
package sweep

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/stats"
	"github.com/evimem-go/evimem/internal/table"
)

// A Layout says what a sweep's table shows.
type Layout struct {
	Baseline   int    // the run that the others are measured against
	Metric     string // "f1" or "recall"; empty is F1 if every run wrote answers
	ByCategory bool
	// LoopEffect measures each system's loop against its own single pass instead.
	LoopEffect bool
}

// Validate reports an unknown metric.
func (l Layout) Validate() error {
	if !slices.Contains([]string{"", "f1", "recall"}, l.Metric) {
		return fmt.Errorf("unknown metric %q; the choices are f1, recall", l.Metric)
	}
	return nil
}

// recallOf is the measure of retrieval that the benchmark is known by.
func recallOf(r *score.Result) score.Metric {
	if r.IsLongMemEval() {
		return score.AllSessions
	}
	return score.Recall(score.ByTurn, score.DefaultK)
}

// A row is one run on one group of questions.
type row struct {
	log        *runlog.Log
	result     *score.Result
	group      score.Group
	difference stats.Difference // from the baseline; empty for the baseline itself
}

func (r row) answerScore(m score.Metric, g score.Group) table.Cell {
	if !r.result.HasAnswers() {
		return table.Cell{}
	}
	return table.Percent(r.result.Estimate(m, g))
}

type column struct {
	name  string
	shown bool
	cell  func(row) table.Cell
}

// Table gives each run's scores with their intervals, and its paired difference from the baseline.
func Table(samples []datasets.Sample, logs []*runlog.Log, layout Layout) (table.Table, error) {
	data, systems := score.NewData(samples), comparesSystems(logs)
	results := make([]*score.Result, len(logs))
	for i, log := range logs {
		if results[i] = data.Join(data.Cases(), log.Records); systems {
			if err := results[i].ReadCited(); err != nil {
				return table.Table{}, err
			}
		}
	}
	base := results[layout.Baseline]
	recall, budget := recallOf(base), score.WithinTokens(score.DefaultTokens)
	answerable, unanswerable := len(base.Select(base.Headline())) > 0, len(base.Select(base.Unanswerable())) > 0
	silent := func(r *score.Result) bool { return !r.HasAnswers() }
	answers := slices.ContainsFunc(results, (*score.Result).HasAnswers)

	metric, groups := score.F1, []score.Group{base.Headline()}
	if layout.Metric == "recall" || layout.Metric == "" && slices.ContainsFunc(results, silent) {
		metric = recall
	}
	if !answerable {
		metric, groups = score.Refusal, []score.Group{base.Unanswerable()}
	} else if layout.ByCategory {
		groups = base.Groups()
	}
	var rows []row
	for i, result := range results {
		for _, g := range groups {
			r := row{log: logs[i], result: result, group: g}
			if b := layout.baselineOf(logs, i); b >= 0 && (metric.Name == recall.Name || !silent(result) && !silent(results[b])) {
				r.difference = score.Change(results[b], result, metric, g)
			}
			rows = append(rows, r)
		}
	}
	correct(rows)

	t := tabulate(rows, append([]column{
		{"configuration", true, func(r row) table.Cell { return table.String(r.log.Run.Label) }},
		{"category", len(groups) > 1, func(r row) table.Cell { return table.String(r.group.Name) }},
		{"n", true, func(r row) table.Cell { return table.Int(len(r.result.Select(r.group))) }},
		{"F1", answers && answerable, func(r row) table.Cell { return r.answerScore(score.F1, r.group) }},
		{recall.Name, answerable, func(r row) table.Cell { return r.recall(recall) }},
		{budget.Name, answerable && systems, func(r row) table.Cell { return r.recall(budget) }},
		{metric.Name + " change", true, func(r row) table.Cell { return table.Change(r.difference.Estimate) }},
		{"p", true, func(r row) table.Cell {
			if r.difference.N == 0 {
				return table.Cell{}
			}
			return table.PValue(r.difference.P)
		}},
		{"false refusals", answers && answerable, func(r row) table.Cell { return r.answerScore(score.Refusal, r.group) }},
		{"right refusals", answers && unanswerable, func(r row) table.Cell {
			if answerable && r.group.Name != base.Headline().Name && len(groups) > 1 {
				return table.Cell{}
			}
			return r.answerScore(score.Refusal, base.Unanswerable())
		}},
		{"rounds", true, func(r row) table.Cell { return table.Float(r.result.Tally(r.group).Rounds, 2) }},
		{"failed", slices.ContainsFunc(results, hasFailures), func(r row) table.Cell { return table.Int(r.result.Tally(r.group).Failed) }},
	}, costColumns(systems)...))
	t.Title = "Questions: " + groups[len(groups)-1].Name
	from := strconv.Quote(logs[layout.Baseline].Run.Label)
	if layout.LoopEffect {
		from = "the same system in one pass"
	}
	t.Notef("Changes are paired differences from %s; p is over questions, and corrected for their number (Holm).", from)
	if systems {
		t.Notes = append(t.Notes, costNote)
	}
	if withGold := base.Estimate(recall, base.Headline()).N; withGold > 0 && withGold < len(base.Select(base.Headline())) {
		t.Notef("Recall is over the %d questions that name their evidence.", withGold)
	}
	if answers && unanswerable {
		t.Notef("Right refusals are over the %d unanswerable questions.", len(base.Select(base.Unanswerable())))
	}
	noteUnchanged(&t, logs, layout)
	noteCaveats(&t, logs, results)
	return t, nil
}

func hasFailures(r *score.Result) bool { return len(r.IDs(score.Failed)) > 0 }

func tabulate(rows []row, columns []column) table.Table {
	var t table.Table
	columns = slices.DeleteFunc(columns, func(c column) bool { return !c.shown })
	for _, c := range columns {
		t.Header = append(t.Header, c.name)
	}
	for _, r := range rows {
		var cells []table.Cell
		for _, c := range columns {
			cells = append(cells, c.cell(r))
		}
		t.Add(cells...)
	}
	return t
}

func correct(rows []row) {
	var compared []*row
	var family []stats.Difference
	for i := range rows {
		if d := rows[i].difference; d.N > 0 {
			compared, family = append(compared, &rows[i]), append(family, d)
		}
	}
	for i, corrected := range stats.Holm(family) {
		compared[i].difference = corrected
	}
}
