package cli

import (
	"cmp"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strconv"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
)

const (
	quotedTurns = 3   // of an answer's evidence, or of a round's finds
	quoteTokens = 100 // of one turn; --json gives it whole
	labelWidth  = 11
)

// printWalkthrough shows one question's way through the loop.
func printWalkthrough(w io.Writer, samples []datasets.Sample, records []run.Record) {
	if len(records) == 0 {
		return
	}
	r := slices.MaxFunc(records, func(a, b run.Record) int { return cmp.Compare(interest(a), interest(b)) })
	for _, sample := range samples {
		if i := slices.IndexFunc(sample.Cases, func(c datasets.Case) bool { return c.ID == r.QuestionID }); i >= 0 && !r.Failed() {
			walkthrough{w, sample.Turns}.print(r, sample.Cases[i].Gold)
		}
	}
}

// interest favours the question that shows most of the loop: an answer, after the
// most searches that differ. It does not look at whether the answer is right.
func interest(r run.Record) int {
	if r.Failed() || r.Abstained {
		return 0
	}
	return len(slices.CompactFunc(slices.Clone(r.Rounds), func(a, b run.Round) bool { return a.Query == b.Query }))
}

type walkthrough struct {
	w     io.Writer
	turns []memory.Turn
}

func (t walkthrough) print(r run.Record, gold datasets.Gold) {
	way := "way through the loop"
	if r.Stop == answer.StopSinglePass {
		way = "single pass"
	}
	fmt.Fprintf(t.w, "One question's %s (%s)\n\n", way, oneLine(r.QuestionID))
	t.rounds(r)
	if r.Approximate {
		r.Hypothesis += " (inferred)"
	}
	t.line("Answer", r.Hypothesis)
	t.line("Because", r.Reason)
	t.line("Expected", cmp.Or(gold.Answer, memory.NotMentioned))
	fmt.Fprintln(t.w)
}

// rounds shows all that came before the answer.
func (t walkthrough) rounds(r run.Record) {
	t.line("Question", r.Question)
	quoted := map[string]bool{}
	for i, round := range r.Rounds {
		fmt.Fprintln(t.w)
		label := fmt.Sprintf("Round %d", i+1)
		for _, s := range round.Searches {
			t.line(label, fmt.Sprintf("%s: %s", s.Move, s.Query))
			label = ""
		}
		if label != "" { // a strategy need not name its searches
			t.line(label, fmt.Sprintf("search for %q", round.Query))
		}
		t.finds(round, quoted)
		if round.Confidence > 0 || round.Tier != memory.None {
			t.line("  verdict", fmt.Sprintf("%s, confidence %.2f", round.Tier, round.Confidence))
		}
		t.line("  missing", round.Missing)
	}
	fmt.Fprintln(t.w)
	t.line("Stopped", r.Stop)
	for _, step := range r.Chain {
		t.line("Reasoning", step)
	}
}

// finds quotes the best turns of the pool that no earlier round has quoted,
// and the best of those that this round added.
func (t walkthrough) finds(round run.Round, quoted map[string]bool) {
	if len(round.Pool) == 0 {
		t.line("  found", "no turn")
		return
	}
	t.line("  found", fmt.Sprintf("%d new turns, %d in all", len(round.New), len(round.Pool)))
	ids := slices.Clone(round.Pool[:min(quotedTurns, len(round.Pool))])
	if len(round.New) > 0 {
		ids = append(ids, round.New[0].Turn)
	}
	for _, id := range ids {
		i := slices.IndexFunc(t.turns, func(turn memory.Turn) bool { return turn.ID == id })
		if i < 0 || quoted[id] {
			continue
		}
		quoted[id] = true
		turn, day := t.turns[i], ""
		if !turn.At.IsZero() {
			day = turn.At.Format(", 2 Jan 2006")
		}
		label, quote := "  "+oneLine(id), turn.Speaker+day+": "+excerpt.Focus(turn.Content(), english.Terms(round.Query), quoteTokens)
		if len(label) > labelWidth {
			label, quote = "  turn", quote+" ["+id+"]"
		}
		t.line(label, quote)
	}
}

func (t walkthrough) line(label, content string) { printIndented(t.w, labelWidth, label, content) }

// printIndented fills lines with the words of content. The first line's indent holds the label.
func printIndented(w io.Writer, indent int, label, content string) {
	fmt.Fprint(w, wrap(label, oneLine(content), indent+1, 88))
}

func printAnswer(w io.Writer, question string, reply evimem.Reply) {
	verdict := fmt.Sprintf("%s, confidence %.2f", reply.Tier, reply.Confidence)
	if reply.Approximate {
		verdict += ", approximate"
	}
	fmt.Fprintf(w, "%s\n(%s)\n", oneLine(reply.Text), verdict)
	heading, quotes := "Evidence:", reply.Quotes(quotedTurns)
	if reply.Abstained {
		heading = "The closest messages:"
		if reply.Reason != "" {
			fmt.Fprintln(w, oneLine(reply.Reason))
		}
	}
	if len(quotes) > 0 {
		fmt.Fprintf(w, "\n%s\n", heading)
		printHits(w, quotes, question+" "+reply.Text)
	}
}

// printHits quotes turns. Of a long one it shows the part about the topic.
func printHits(w io.Writer, hits []evimem.Hit, topic string) {
	for _, hit := range hits {
		fmt.Fprintf(w, "  %s\n", turnHeading(hit.Turn))
		printIndented(w, 3, "", excerpt.Focus(hit.Content(), english.Terms(topic), quoteTokens))
	}
}

func turnHeading(t evimem.Turn) string {
	when := "undated"
	if !t.At.IsZero() {
		when = t.At.Format("2 Jan 2006 15:04")
	}
	if t.Source != "" && t.Source != lacemem.DefaultSource {
		when += ", in " + t.Source
	}
	return oneLine(t.Speaker+", "+when) + "  [" + oneLine(t.ID) + "]"
}

func printTurn(w io.Writer, t evimem.Turn) {
	fmt.Fprintln(w, turnHeading(t))
	printIndented(w, 1, "", t.Content())
}

func turnCount(n int) string {
	if n == 1 {
		return "1 turn"
	}
	return fmt.Sprintf("%d turns", n)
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

func (s *session) printEstimate() error {
	least, most := s.estimate.Least, s.estimate.Most
	s.progress.Printf("Dry run: no model is called and nothing is written.")
	if len(most.Usage()) == 0 {
		fmt.Fprintln(s.stdout, "No hosted model would be called: 0 calls, 0 tokens, $0.00.")
		return nil
	}
	t := costTable("Estimate", least, most)
	if !reflect.DeepEqual(least.Usage(), most.Usage()) {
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
