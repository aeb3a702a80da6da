package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/evimem-go/evimem/internal/score"
)

// Comparison shows each result against the baseline, with at most maxFlips flipped
// questions each way; a negative number shows them all.
func Comparison(c *score.Comparison, maxFlips int) []Table {
	var tables []Table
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
	var overall, most int // the sizes of the families
	for _, k := range contrasts {
		overall, most = min(cmp.Or(overall, k.Family), k.Family), max(most, k.Family)
	}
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

func contrastCells(k score.Contrast) []Cell {
	cells := []Cell{Int(k.Change.N), Percent(k.Before), Percent(k.After), Change(k.Change.Estimate), PValue(k.Change.P), PValue(k.HolmP)}
	if k.HolmClusteredP != nil {
		cells = append(cells, PValue(*k.Change.ClusteredP), PValue(*k.HolmClusteredP))
	}
	return cells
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
		t.Add(append([]Cell{String(label)}, contrastCells(k)...)...)
	}
	return t
}

// FlatComparison has every contrast in one table, as a spreadsheet wants them.
func FlatComparison(c *score.Comparison) Table {
	t := Table{Notes: c.Notes, Header: []string{"baseline", "result", "metric", "category", "n", "baseline score", "score", "difference", "raw p", "Holm p", "raw p over conversations", "Holm p over conversations"}}
	for _, k := range c.Contrasts {
		t.Add(append([]Cell{String(c.Baseline), String(k.Result), String(k.Metric), String(k.Group)}, contrastCells(k)...)...)
	}
	return t
}

func flipTable(c *score.Comparison, name string, limit int) Table {
	t := Table{Header: []string{"id", "B", "question", "gold", "A's answer", "B's answer"}}
	counts := map[string]int{}
	for _, outcome := range []string{"gained", "lost"} {
		for _, f := range c.Flips {
			if f.Result != name || f.Gained != (outcome == "gained") {
				continue
			}
			if counts[outcome]++; limit < 0 || counts[outcome] <= limit {
				t.Add(String(f.QuestionID), String(outcome), String(f.After.Question.Text),
					goldCell(f.After), answerCell(f.Before), answerCell(f.After))
			}
		}
	}
	t.Title = fmt.Sprintf("Flipped, by %s: B gained %d and lost %d", c.RightBy, counts["gained"], counts["lost"])
	if hidden := counts["gained"] + counts["lost"] - len(t.Rows); hidden > 0 {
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
