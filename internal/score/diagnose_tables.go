package score

import "github.com/evimem-go/evimem/internal/table"

// DiagnosisTables show a diagnosis of the result.
func (r *Result) DiagnosisTables(d Diagnosis) []table.Table {
	var tables []table.Table
	if len(d.Tiers) > 0 {
		tables = append(tables, r.reliabilityTable("tier", d.Tiers))
	}
	if len(d.Confidence) > 0 {
		tables = append(tables, r.reliabilityTable("confidence", d.Confidence))
	}
	if len(d.Risk) > 0 {
		t := table.Table{Title: "Risk against coverage", Header: []string{"confidence from", "n answered", "% of questions", "wrong"}}
		for i, p := range d.Risk {
			if len(d.Risk) <= 8 || (len(d.Risk)-1-i)%4 == 0 {
				t.Add(table.Float(p.Confidence, 2), table.Int(p.Risk.N), table.Float(100*p.Coverage, 1), table.Percent(p.Risk))
			}
		}
		tables = append(tables, t)
	}
	return withNotes(append(tables, r.causeTable(d.Misses)), []string{"Right and wrong are by " + d.RightBy + "."})
}

func (r *Result) reliabilityTable(by string, rows []Reliability) table.Table {
	t := table.Table{Title: "Reliability by " + by + ": " + r.Headline().Name, Header: []string{by, "n", "share", "gold in best 5", "right"}}
	for _, row := range rows {
		t.Add(table.String(row.Name), table.Int(row.Questions), table.Percent(row.Share), table.Percent(row.Evidence), table.Percent(row.Right))
	}
	return t
}

func (r *Result) causeTable(misses map[string]Cause) table.Table {
	t := table.Table{Title: "Misses by cause and category", Header: []string{"cause"}}
	categories := r.allCategories()
	for _, category := range categories {
		t.Header = append(t.Header, category.String())
	}
	for _, cause := range Causes() {
		row, total := []table.Cell{table.String(string(cause))}, 0
		for _, category := range categories {
			n := len(r.Select(Group{Has: func(i Item) bool { return i.Case.Gold.Category == category && misses[i.Case.ID] == cause }}))
			row, total = append(row, table.Int(n)), total+n
		}
		if total > 0 {
			t.Add(row...)
		}
	}
	if len(t.Rows) == 0 {
		t.Notef("There are none.")
	}
	return t
}

// MissTable lists every miss with its cause.
func (r *Result) MissTable(misses map[string]Cause) table.Table {
	t := table.Table{Title: "Misses", Header: []string{"id", "cause", "question", "gold", "answer"}}
	for _, item := range r.Items {
		if cause, missed := misses[item.Case.ID]; missed {
			t.Add(table.String(item.Case.ID), table.String(string(cause)), table.String(item.Case.Question.Text), item.goldCell(), item.answerCell())
		}
	}
	return t
}
