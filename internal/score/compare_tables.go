package score

import (
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/table"
)

// Tables show each result against the baseline, with at most maxFlips flipped
// questions each way; a negative number shows them all.
func (c *Comparison) Tables(maxFlips int) []table.Table {
	var tables []table.Table
	for _, name := range c.Results {
		tables = append(tables, c.contrastTable(name))
		if maxFlips != 0 && !slices.Contains(c.unlike, name) {
			tables = append(tables, c.flipTable(name, maxFlips))
		}
	}
	note := fmt.Sprintf("p is two-sided and Holm-corrected for these %d comparisons; the intervals are not corrected.", len(c.Contrasts))
	if c.clustered() {
		note += " (p) is over conversations."
	}
	return withNotes(tables, append([]string{note}, c.Notes...))
}

func (c *Comparison) clustered() bool {
	return slices.ContainsFunc(c.Contrasts, func(k Contrast) bool { return k.HolmClusteredP != nil })
}

func (k Contrast) cells() []table.Cell {
	cells := []table.Cell{table.Int(k.Change.N), table.Percent(k.Before), table.Percent(k.After), table.Change(k.Change.Estimate), table.PValue(k.HolmP)}
	if k.HolmClusteredP != nil {
		cells = append(cells, table.PValue(*k.HolmClusteredP))
	}
	return cells
}

func (c *Comparison) contrastTable(name string) table.Table {
	t := table.Table{Title: fmt.Sprintf("A: %s; B: %s", c.Baseline, name), Header: []string{"metric", "n", "A", "B", "B - A", "p"}}
	if c.clustered() {
		t.Header = append(t.Header, "(p)")
	}
	contrasts := slices.DeleteFunc(slices.Clone(c.Contrasts), func(k Contrast) bool { return k.Result != name })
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
		t.Add(append([]table.Cell{table.String(label)}, k.cells()...)...)
	}
	return t
}

// FlatTable has every contrast in one table, as a spreadsheet wants them.
func (c *Comparison) FlatTable() table.Table {
	t := table.Table{Header: []string{"baseline", "result", "metric", "category", "n", "baseline score", "score", "difference", "Holm p", "Holm p over conversations"}}
	for _, k := range c.Contrasts {
		t.Add(append([]table.Cell{table.String(c.Baseline), table.String(k.Result), table.String(k.Metric), table.String(k.Group)}, k.cells()...)...)
	}
	return t
}

func (c *Comparison) flipTable(name string, limit int) table.Table {
	t := table.Table{Header: []string{"id", "B", "question", "gold", "A's answer", "B's answer"}}
	counts := map[string]int{}
	for _, outcome := range []string{"gained", "lost"} {
		for _, f := range c.Flips {
			if f.Result != name || f.Gained != (outcome == "gained") {
				continue
			}
			if counts[outcome]++; limit < 0 || counts[outcome] <= limit {
				t.Add(table.String(f.QuestionID), table.String(outcome), table.String(f.After.Case.Question.Text),
					f.After.goldCell(), f.Before.answerCell(), f.After.answerCell())
			}
		}
	}
	t.Title = fmt.Sprintf("Flipped, by %s: B gained %d and lost %d", c.RightBy, counts["gained"], counts["lost"])
	if hidden := counts["gained"] + counts["lost"] - len(t.Rows); hidden > 0 {
		t.Notef("%d more are not shown; --flips all lists them.", hidden)
	}
	return t
}
