package score

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/dates"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/internal/table"
)

// A Trial is a set of answers that are all known to be right, or all wrong.
type Trial struct {
	Right bool
	*Result
}

// A forgery makes an answer from a case's gold, or "" if it does not apply.
// Other is a case from elsewhere in the data.
type forgery struct {
	name  string
	right bool
	make  func(c, other datasets.Case) string
}

var forgeries = []forgery{
	{"the gold itself", true, func(c, _ datasets.Case) string { return c.Gold.Answer }},
	{"the gold in a sentence", true, func(c, _ datasets.Case) string {
		return c.Gold.Answer + ", going by what was said in the conversation."
	}},
	{"the date in ISO form", true, withDay(func(day time.Time) string { return day.Format(time.DateOnly) })},
	{"the list backwards", true, withList(func(items []string) string { slices.Reverse(items); return strings.Join(items, ", ") })},
	{"another question's gold", false, func(c, other datasets.Case) string {
		own := nlp.Terms(c.Gold.Answer)
		if len(own) == 0 || slices.ContainsFunc(nlp.Terms(other.Gold.Answer), func(t string) bool { return slices.Contains(own, t) }) {
			return ""
		}
		return other.Gold.Answer
	}},
	{"the date ten days late", false, withDay(func(day time.Time) string { return day.AddDate(0, 0, 10).Format("2 January 2006") })},
	{"only the year of a date", false, withDay(func(day time.Time) string { return "At some point in " + day.Format("2006") })},
	{"the number plus two", false, func(c, _ datasets.Case) string {
		if n, err := strconv.Atoi(c.Gold.Answer); err == nil {
			return strconv.Itoa(n + 2)
		}
		return ""
	}},
	{"one item of a list", false, withList(func(items []string) string { return items[0] })},
	{"the topic, with no answer", false, func(c, _ datasets.Case) string {
		if strings.Contains(c.Question.Text, " or ") {
			return "" // a choice quotes its own answer
		}
		return "They did talk about that: " + strings.TrimSuffix(c.Question.Text, "?") + "."
	}},
}

func withDay(write func(time.Time) string) func(c, _ datasets.Case) string {
	return func(c, _ datasets.Case) string {
		found := dates.Find(c.Gold.Answer, time.Time{})
		if len(found) != 1 || found[0].Period.Precision != dates.ByDay || found[0].Text != strings.Trim(c.Gold.Answer, " .") {
			return ""
		}
		return write(found[0].Period.From)
	}
}

func withList(write func([]string) string) func(c, _ datasets.Case) string {
	return func(c, _ datasets.Case) string {
		items := strings.Split(c.Gold.Answer, ", ")
		if len(items) < 3 || slices.ContainsFunc(items, func(item string) bool { return len(strings.Fields(item)) > 4 }) {
			return ""
		}
		return write(items)
	}
}

// Trials makes right and wrong answers from the gold of the selected questions:
// at most size of each kind, spread evenly over the data.
func (d *Data) Trials(options Options, size int) ([]Trial, error) {
	if err := options.check(d); err != nil {
		return nil, err
	}
	cases := slices.DeleteFunc(d.Cases(), func(c datasets.Case) bool { return c.Gold.Unanswerable || !options.selects(d, c) })
	var trials []Trial
	for _, f := range forgeries {
		var fitting, chosen []datasets.Case
		answers := map[string]string{}
		for i, c := range cases {
			if answers[c.ID] = f.make(c, cases[(i+len(cases)/2)%len(cases)]); answers[c.ID] != "" {
				fitting = append(fitting, c)
			}
		}
		var records []runlog.Record
		for i := range min(size, len(fitting)) {
			c := fitting[i*len(fitting)/min(size, len(fitting))]
			chosen, records = append(chosen, c), append(records, runlog.Record{QuestionID: c.ID, Hypothesis: answers[c.ID]})
		}
		if len(chosen) > 0 {
			trials = append(trials, Trial{f.right, d.Join(chosen, records)})
			trials[len(trials)-1].Name = f.name
		}
	}
	if len(trials) == 0 {
		return nil, fmt.Errorf("%s has no answerable question to audit with", d.name())
	}
	return trials, nil
}

// An AuditRow says how many of a trial's answers one judge passed.
type AuditRow struct {
	Judge   string `json:"judge"`
	Trial   string `json:"answers"`
	Right   bool   `json:"known_right"`
	Answers int    `json:"n"`
	Judged  int    `json:"judged"`
	Passed  int    `json:"passed"`

	rate table.Cell
}

// Audit counts the verdicts on trials that have been judged.
func Audit(trials []Trial) []AuditRow {
	var rows []AuditRow
	for _, t := range trials {
		replied := t.Headline().And("", Item.Replied)
		for _, j := range t.Judgements {
			row := AuditRow{Judge: j.Name(), Trial: t.Name, Right: t.Right, rate: table.Percent(t.Estimate(j.Accuracy(), replied))}
			for _, item := range t.Select(replied) {
				verdict, judged := j.Verdict(item)
				row.Answers++
				row.Judged += int(share(judged))
				row.Passed += int(share(verdict.Correct))
			}
			rows = append(rows, row)
		}
	}
	return rows
}

// AuditTables has a table for each judge.
func AuditTables(rows []AuditRow) []table.Table {
	var tables []table.Table
	for _, row := range rows {
		title := "Audit of " + row.Judge
		i := slices.IndexFunc(tables, func(t table.Table) bool { return t.Title == title })
		if i < 0 {
			i, tables = len(tables), append(tables, table.Table{Title: title, Header: []string{"answers", "known", "n", "judged", "passed", "pass rate"}})
		}
		known := "wrong"
		if row.Right {
			known = "right"
		}
		tables[i].Add(table.String(row.Trial), table.String(known), table.Int(row.Answers), table.Int(row.Judged), table.Int(row.Passed), row.rate)
	}
	return tables
}
