package score

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/runlog"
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
		terms := english.Terms(c.Gold.Answer)
		if len(terms) == 0 || slices.ContainsFunc(english.Terms(other.Gold.Answer), func(t string) bool { return slices.Contains(terms, t) }) {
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
func Trials(o *Options, size int) (trials []Trial, err error) {
	if o.Data == nil {
		if o.Data, err = o.Load(datasets.Source{}); err != nil {
			return nil, err
		}
	}
	data := o.Data
	if err := data.Check(o.Samples, o.Category); err != nil {
		return nil, SelectionError{err}
	}
	items := join(data, nil, func(s datasets.Sample, c datasets.Case) bool { return !c.Gold.Unanswerable && o.selects(s, c) }).Items
	for _, f := range forgeries {
		var fitting []Item
		for i, item := range items {
			if answer := f.make(item.Case, items[(i+len(items)/2)%len(items)].Case); answer != "" {
				fitting = append(fitting, item.with(runlog.Record{QuestionID: item.ID, Hypothesis: answer}))
			}
		}
		chosen := make([]Item, min(size, len(fitting)))
		for i := range chosen {
			chosen[i] = fitting[i*len(fitting)/len(chosen)]
		}
		if len(chosen) > 0 {
			trials = append(trials, Trial{f.right, &Result{Name: f.name, Data: data, Items: chosen, Answers: chosen}})
		}
	}
	if len(trials) == 0 {
		return nil, fmt.Errorf("%s has no answerable question to audit with", data)
	}
	return trials, nil
}

// An AuditRow says how many of a trial's answers one judge passed.
type AuditRow struct {
	Judge   string   `json:"judge"`
	Trial   string   `json:"answers"`
	Right   bool     `json:"known_right"`
	Answers int      `json:"n"`
	Judged  int      `json:"judged"`
	Passed  int      `json:"passed"`
	Rate    Estimate `json:"-"`
}

// Audit counts the verdicts on trials that have been judged.
func Audit(trials []Trial) (rows []AuditRow) {
	for _, t := range trials {
		replied := t.Headline().And(Item.Replied)
		for _, j := range t.Judgements {
			judged := replied.And(func(i Item) bool { _, ok := j.Verdict(i); return ok })
			passed := replied.And(func(i Item) bool { v, _ := j.Verdict(i); return v.Correct })
			rows = append(rows, AuditRow{j.Name(), t.Name, t.Right, t.Count(replied), t.Count(judged), t.Count(passed), t.Estimate(j.Passes(), replied)})
		}
	}
	return rows
}
