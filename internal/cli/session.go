package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"reflect"
	"strconv"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/model"
)

// A session is what the commands that call models share, from start to end.
type session struct {
	flags    *cli.Context
	ctx      context.Context // meters the command's calls
	stdout   io.Writer
	progress *run.Progress
	models   *catalog.Models
	meter    *model.Meter
	plan     *catalog.Plan // the first, whose data and execution all share
	work     catalog.Work

	spendingShown bool
}

// withSession runs a command's work, and says what it cost even if it failed.
func withSession(c *cli.Context, plan *catalog.Plan, work func(*session) error) error {
	s := &session{flags: c, stdout: c.App.Writer, progress: run.NewProgress(c.App.ErrWriter), meter: model.NewMeter(plan.Pricing), plan: plan}
	s.ctx, s.models = model.WithMeter(c.Context, s.meter), catalog.NewModels(plan.Execution, s.meter, s.progress)
	s.work = catalog.Work{Rebuild: c.Bool("rebuild"), NoEmbed: c.Bool("no-embed")}
	err := work(s)
	s.printSpending()
	return catalog.Advise(s.ctx, cmp.Or(err, s.models.Close()))
}

// withWork runs a command on a benchmark's data, or only estimates its cost.
func withWork(c *cli.Context, use catalog.Use, plan *catalog.Plan, work func(*session) error) error {
	return withSession(c, plan, func(s *session) error {
		if err := s.models.Prepare(s.ctx, &s.work, use, plan); err != nil {
			return err
		} else if !plan.DryRun {
			return work(s)
		}
		// The session's meter would take the rehearsed calls for real ones.
		estimate, err := s.models.Estimate(c.Context, []*catalog.Plan{plan}, s.work)
		if err != nil {
			return err
		}
		return s.printEstimate(estimate)
	})
}

func (s *session) printLine(line string) { fmt.Fprintln(s.stdout, oneLine(line)) }

// printSpending says, once, what was asked of hosted models.
func (s *session) printSpending() {
	if s.progress.End(); len(s.meter.Usage()) > 0 && !s.spendingShown {
		s.spendingShown = true
		s.progress.Printf("")
		// A failed write to the terminal has nowhere to be reported.
		_ = report.Write(s.progress.Writer(), report.Text, costTable("Calls made by this command", s.meter, s.meter))
	}
}

func (s *session) printEstimate(estimate *catalog.Estimate) error {
	s.progress.Printf("Dry run: no model is called and nothing is written.")
	if len(estimate.Most.Usage()) == 0 {
		fmt.Fprintln(s.stdout, "No hosted model would be called: 0 calls, 0 tokens, $0.00.")
		return nil
	}
	t := costTable("Estimate", estimate.Least, estimate.Most)
	if !reflect.DeepEqual(estimate.Least.Usage(), estimate.Most.Usage()) {
		t.Notef("A range runs from every question settled in one round to every question taking all its rounds.")
	}
	t.Notef("Cached replies and earlier answers will cost nothing. Output is a guess, and a reasoning model's is far larger.")
	return report.Write(s.stdout, report.Text, t)
}

// costTable has a row for each role and model, with a range where the meters differ.
func costTable(title string, least, most *model.Meter) report.Table {
	t := report.Table{Title: title, Header: []string{"role", "model", "calls", "tokens in", "tokens out", "cost"}}
	if least == most {
		t.Header = append(t.Header, "from cache")
	}
	count := func(low, high int) report.Cell { return report.String(between(strconv.Itoa(low), strconv.Itoa(high))) }
	for _, high := range most.Usage() {
		low := model.Usage{Cost: new(0.0)}
		for _, u := range least.Usage() {
			if u.Role == high.Role && u.Model == high.Model {
				low = u
			}
		}
		cost := "no price"
		if high.Cost != nil {
			cost = between(dollars(*low.Cost), dollars(*high.Cost))
		}
		t.Add([]report.Cell{report.String(high.Role), report.String(high.Model), count(low.Calls, high.Calls), count(low.Tokens.Input, high.Tokens.Input),
			count(low.Tokens.Output, high.Tokens.Output), report.String(cost), report.Int(high.Cached)}[:len(t.Header)]...)
		if high.Blocked > 0 {
			t.Notef("Texts that a safety filter kept from the %s role: %d. They are stored, and searches find them.", high.Role, high.Blocked)
		}
	}
	low, _ := least.Cost()
	switch high, complete := most.Cost(); {
	case complete:
		t.Notef("Total: %s.", between(dollars(low), dollars(high)))
	case high > 0:
		t.Notef("Total: %s, besides the models with no price; --prices gives them one.", between(dollars(low), dollars(high)))
	default:
		t.Notef("Only tokens are counted for a model with no price; --prices gives it one.")
	}
	return t
}

func dollars(cost float64) string {
	switch {
	case cost > 0 && cost < 0.00005:
		return "under $0.0001"
	case cost > 0 && cost < 0.1:
		return fmt.Sprintf("$%.4f", cost)
	}
	return fmt.Sprintf("$%.2f", cost)
}

func between(low, high string) string {
	if low == high {
		return low
	}
	return low + " to " + high
}
