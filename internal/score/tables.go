package score

import "github.com/evimem-go/evimem/internal/table"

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

// MetricTable has a row for each group and a column for each metric. The
// metrics must apply to the same questions, which one column counts.
func (r *Result) MetricTable(title string, groups []Group, metrics ...Metric) table.Table {
	columns := []column{r.countColumn("n", func(i Item) bool {
		_, applies := metrics[0].Of(i)
		return applies
	})}
	for _, m := range metrics {
		columns = append(columns, r.scoreColumn(m))
	}
	return tabulate(title, "category", groups, columns...)
}

func (i Item) goldCell() table.Cell {
	if i.Case.Gold.Unanswerable {
		return table.String("(unanswerable)")
	}
	return table.String(i.Case.Gold.Answer)
}

func (i Item) answerCell() table.Cell {
	const longest = 200
	switch runes := []rune(i.Record.Hypothesis); {
	case !i.Replied():
		return table.String("(" + string(i.Status) + ")")
	case len(runes) > longest:
		return table.String(string(runes[:longest]) + "...")
	}
	return table.String(i.Record.Hypothesis)
}
