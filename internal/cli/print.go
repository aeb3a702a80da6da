package cli

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
)

// turnsPerRound is how many of a round's finds the walkthrough quotes.
const turnsPerRound = 3

const labelWidth = 11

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
	ids := slices.Clone(round.Pool[:min(turnsPerRound, len(round.Pool))])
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

func printIndented(w io.Writer, indent int, label, content string) {
	const width = 88
	for line := range strings.Lines(text.WrapSoft(oneLine(content), width)) {
		fmt.Fprintf(w, "%-*s %s\n", indent, label, strings.TrimSpace(line))
		label = ""
	}
}

const (
	quotedTurns = 3
	quoteTokens = 100 // of one turn; --json gives it whole
)

func printAnswer(w io.Writer, q evimem.Question, a evimem.Answer, explain bool) {
	if explain {
		walkthrough{w, pooledTurns(a)}.rounds(run.NewRecord("", q, a))
		fmt.Fprintln(w)
	}
	reply := evimem.Report(a)
	fmt.Fprintln(w, oneLine(reply.Text))
	verdict := fmt.Sprintf("%s, confidence %.2f", reply.Tier, reply.Confidence)
	if reply.Approximate {
		verdict += ", approximate"
	}
	fmt.Fprintf(w, "(%s)\n", verdict)
	heading, quotes := "Evidence:", reply.Quotes(quotedTurns)
	if reply.Abstained {
		heading, quotes = "The closest messages:", inContext(quotes, a.Evidence)
		if reply.Reason != "" {
			fmt.Fprintln(w, oneLine(reply.Reason))
		}
	}
	if len(quotes) > 0 {
		fmt.Fprintf(w, "\n%s\n", heading)
		printHits(w, quotes, q.Text+" "+reply.Text)
	}
}

// inContext adds to each hit the turn before it and, if it was found, the one after, in the order spoken.
func inContext(hits []evimem.Hit, evidence []memory.Evidence) (shown []evimem.Hit) {
	quoted := func(t *memory.Turn) bool {
		return t != nil && slices.ContainsFunc(hits, func(h evimem.Hit) bool { return h.ID == t.ID })
	}
	byPosition := map[int]memory.Turn{}
	for _, e := range evidence {
		for i, t := range e.Turns {
			if quoted(&t) || i == 0 && quoted(e.Previous) {
				byPosition[e.PositionOf(i)] = t
			}
			if quoted(&t) && i == 0 && e.Previous != nil {
				byPosition[e.Position-1] = *e.Previous
			}
		}
	}
	for _, position := range slices.Sorted(maps.Keys(byPosition)) {
		shown = append(shown, evimem.Hit{Turn: byPosition[position]})
	}
	return shown
}

func pooledTurns(a evimem.Answer) (turns []memory.Turn) {
	for _, round := range a.Rounds {
		turns = append(turns, memory.Sources(round.Pool)...)
	}
	return turns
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

// jsonAnswer adds to a reply the key that an answers line has besides, and the rounds if wanted.
func jsonAnswer(q evimem.Question, a evimem.Answer, explain bool) any {
	answer := struct {
		ID string `json:"question_id"`
		evimem.Reply
		Rounds []run.Round `json:"rounds,omitempty"`
	}{ID: "ask", Reply: evimem.Report(a)}
	if explain {
		answer.Rounds = run.NewRecord("", q, a).Rounds
	}
	return answer
}
