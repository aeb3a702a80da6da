package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/report"
)

const groupQuery = "Asking"

func queryFlags() options {
	return append(options{
		valueFlag(groupQuery, "at", "", "the `DAY` from which \"last week\" counts, such as 2024-03-04 (default: today)"),
		jsonFlag(),
	}, filterFlags()...)
}

func jsonFlag() option { return switchFlag(groupQuery, "json", "", "print one JSON object") }

func filterFlags() options {
	const group = "Only some turns"
	return options{
		listFlag(group, "speaker", "", "only what `NAME` said; repeat it for any of several"),
		listFlag(group, "source", "", "only the chat called `NAME`; repeat it for any of several"),
		valueFlag(group, "since", "", "only turns of this `DAY` and later"),
		valueFlag(group, "until", "", "only turns of this `DAY` and earlier"),
	}
}

func askCommand() *cli.Command {
	return &cli.Command{
		Name:        "ask",
		Usage:       "answer a question from your memory, and quote the turns behind the answer",
		ArgsUsage:   "QUESTION",
		Description: "If the memory does not hold the answer, it says \"Not mentioned\" and what is lacking, and still exits with 0.",
		UsageText:   "iris ask --db memory.db \"When did I book the ferry?\"\niris ask --db memory.db --at 2024-03-04 --explain \"What did Ana cook last week?\"",
		Flags: slices.Concat(
			options{switchFlag(groupQuery, "explain", "", "show each round of searching")}, queryFlags(),
			answerFlags(), memoryOptions()),
		Before: takes(1, many, `say what to look for, as in: iris ask --db memory.db "When did I book the ferry?"`),
		Action: onMemory(catalog.ToAsk, func(s *memorySession) error {
			if err := s.checkAsker(); err != nil {
				return err
			}
			a, err := s.memory.Ask(s.ctx, s.question)
			return s.show(jsonAnswer(s.question, a, s.flags.Bool("explain")), err, func() { printAnswer(s.stdout, s.question, a, s.flags.Bool("explain")) })
		}),
	}
}

// questionOf joins the arguments, so that a question needs no quotes.
func questionOf(c *cli.Context) (evimem.Question, error) {
	at, atErr := dayFlag(c, "at")
	since, sinceErr := dayFlag(c, "since")
	until, untilErr := dayFlag(c, "until")
	q := evimem.Question{
		Text: strings.TrimSpace(strings.Join(c.Args().Slice(), " ")), Asker: strings.TrimSpace(c.String("user")), At: cmp.Or(at, time.Now()),
		Filter: evimem.Filter{Speakers: c.StringSlice("speaker"), Since: since, Until: until, Sources: c.StringSlice("source")},
	}
	switch {
	case slices.Contains(slices.Concat(q.Speakers, q.Sources), ""):
		return q, usagef("--speaker and --source each need a name")
	case !until.IsZero() && until.Format(time.DateOnly) < since.Format(time.DateOnly):
		return q, usagef("--until is before --since")
	}
	return q, cmp.Or(atErr, sinceErr, untilErr)
}

// dayFlag returns the zero time for a flag that is left out.
func dayFlag(c *cli.Context, name string) (time.Time, error) {
	text := strings.TrimSpace(c.String(name))
	switch {
	case !c.IsSet(name):
		return time.Time{}, nil
	case strings.EqualFold(text, "today"), strings.EqualFold(text, "now"):
		return time.Now(), nil
	}
	day, err := input.ReadTime(text, input.UnknownOrder)
	if err != nil {
		return day, usagef("--%s %.60q: %w", name, text, err)
	}
	return day, nil
}

// checkFilter warns if no turn passes the filter, as after a misspelt name.
func (s *memorySession) checkFilter() error {
	m, f := s.memory, s.question.Filter
	if !f.Narrows() {
		return nil
	}
	if passing, err := m.List(s.ctx, evimem.Listing{Filter: f, Limit: 1}); err != nil || passing.Total > 0 {
		return err
	}
	all, err := m.Stats(s.ctx, evimem.Filter{})
	list := func(counts []evimem.Count) string {
		var sorted []string
		for _, count := range counts {
			sorted = append(sorted, count.Name)
		}
		slices.Sort(sorted)
		return names.List(sorted, 10)
	}
	s.progress.Warn(fmt.Sprintf("no turn passes the filter. Speakers: %s. Sources: %s", list(all.People), list(all.Sources)))
	return err
}

// checkAsker warns of a question about an "I" who is none of the speakers.
func (s *memorySession) checkAsker() error {
	m, q := s.memory, s.question
	speakers, err := m.Speakers(s.ctx)
	if err != nil || len(speakers) == 0 || q.Asker == "" && !english.FirstPerson(q.Text) {
		return err
	}
	asker, err := m.Speaker(s.ctx, q.Asker)
	if err != nil || slices.Contains(speakers, asker) {
		return err
	}
	problem := "it is not known who \"I\" is"
	if asker != "" {
		problem = fmt.Sprintf("no speaker is called %q", asker)
	}
	s.progress.Warn(fmt.Sprintf("%s: give --user NAME, which iris add remembers. The speakers are %.300s", problem, strings.Join(speakers, ", ")))
	return nil
}

func searchCommand() *cli.Command {
	return &cli.Command{
		Name:        "search",
		Usage:       "list the turns of your memory that fit some words, best first",
		ArgsUsage:   "QUERY",
		Description: "The query is plain words: no character in it has a special meaning.",
		UsageText:   "iris search --db memory.db ferry tickets\niris search --db memory.db --speaker Ana --since 2024-03-01 --until 2024-03-31 ferry",
		Flags:       slices.Concat(options{countFlag(groupQuery, "limit,top-k", evimem.DefaultLimit, "show at most `N` turns")}, queryFlags(), memoryOptions()),
		Before:      takes(1, many, "say what to look for, as in: iris search --db memory.db ferry tickets"),
		Action: onMemory(catalog.ToSearch, func(s *memorySession) error {
			hits, err := s.memory.Search(s.ctx, s.question.Query(s.question.Text, s.flags.Int("limit")))
			return s.show(map[string]any{"evidence": hits}, err, func() {
				if printHits(s.stdout, hits, s.question.Text); len(hits) == 0 {
					s.progress.Printf("No turn fits.")
				}
			})
		}),
	}
}

func contextCommand() *cli.Command {
	return &cli.Command{
		Name:      "context",
		Usage:     "print what a model needs from your memory, as text for its prompt",
		ArgsUsage: "[QUERY]",
		Description: "With a query: the evidence, the turns needed to read it and later corrections, in order of time.\n" +
			"With none: your lasting facts, preferences and instructions, and the latest turns. No chat model is called.",
		UsageText: "iris context --db memory.db --tokens 500 \"When did I book the ferry?\"\niris context --db memory.db",
		Flags:     slices.Concat(options{countFlag(groupQuery, "tokens", evimem.DefaultTokens, "print at most `N` tokens, at four bytes each")}, queryFlags(), memoryOptions()),
		Action: func(c *cli.Context) error {
			if q, _ := questionOf(c); q.Text == "" { // which needs no model
				return onMemory(catalog.ToList, (*memorySession).showContext)(c)
			}
			return onMemory(catalog.ToAsk, (*memorySession).showContext)(c)
		},
	}
}

func (s *memorySession) showContext() error {
	if err := s.checkAsker(); err != nil {
		return err
	}
	found, err := s.memory.Context(s.ctx, s.question, s.flags.Int("tokens"))
	return s.show(found, err, func() {
		if found.Text == "" {
			s.progress.Printf("No turn was found that fits in the budget.")
		} else {
			fmt.Fprintln(s.stdout, found.Text)
		}
	})
}

func listCommand() *cli.Command {
	return &cli.Command{
		Name:        "list",
		Usage:       "list the turns of your memory in order of time",
		Description: "No model is needed.",
		UsageText:   "iris list --db memory.db\niris list --db memory.db --speaker Ana --since 2024-03-01 --json",
		Flags: slices.Concat(options{
			memoryFileFlag(), jsonFlag(),
			countFlag(groupQuery, "limit", 0, fmt.Sprintf("show at most `N` turns, or all if 0 (default: %d on a terminal, else all)", evimem.DefaultPage)),
			countFlag(groupQuery, "offset", 0, "pass over the oldest `N` turns (default: as many as leave the latest)"),
			valueFlag(groupQuery, "around", "", "show the turns of its chat before and after the one with this `ID`"),
		}, filterFlags()),
		Action: onMemory(catalog.ToList, (*memorySession).list),
	}
}

func (s *memorySession) list() error {
	c := s.flags
	l := evimem.Listing{Filter: s.question.Filter, Limit: c.Int("limit"), Offset: c.Int("offset"), Around: c.String("around")}
	if c.IsSet("offset") && c.IsSet("around") {
		return usagef("--around takes the place of --offset")
	}
	if !c.IsSet("limit") && (l.Around != "" || !c.Bool("json") && term.IsTerminal(int(os.Stdout.Fd()))) {
		l.Limit = evimem.DefaultPage
	}
	if !c.IsSet("offset") {
		l.Offset = -l.Limit
	}
	page, err := s.memory.List(s.ctx, l)
	return s.show(page, err, func() {
		for _, hit := range page.Turns {
			printTurn(s.stdout, hit.Turn)
		}
		if len(page.Turns) < page.Total {
			s.progress.Printf("That is %d of %s, from offset %d. --offset and --limit show others.", len(page.Turns), turnCount(page.Total), page.Offset)
		}
	})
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

func showCommand() *cli.Command {
	return &cli.Command{
		Name:        "show",
		Usage:       "show one turn of your memory, the facts drawn from it and its history",
		ArgsUsage:   "ID",
		Description: "iris list --around ID shows the turns beside it.",
		UsageText:   "iris show --db memory.db e586bfeb96b61ebf",
		Flags:       options{memoryFileFlag(), jsonFlag()},
		Before:      takes(1, 1, "name the id of one turn; iris search and iris list show them"),
		Action:      onMemory(catalog.ToList, (*memorySession).showTurn),
	}
}

// showTurn prints the turn that the first argument names.
func (s *memorySession) showTurn() error {
	d, err := s.memory.Details(s.ctx, s.flags.Args().First())
	return s.show(map[string]any{"turn": evimem.Hit{Turn: d.Turn}, "facts": d.Facts, "history": d.History}, err, func() {
		if printTurn(s.stdout, d.Turn); len(d.Facts) > 0 {
			fmt.Fprintln(s.stdout, "Facts:")
		}
		for _, fact := range d.Facts {
			printIndented(s.stdout, 1, "", fact.String())
		}
		for _, version := range slices.Backward(d.History) {
			fmt.Fprintf(s.stdout, "Until %s it said:\n", version.Replaced.Format("2 Jan 2006 15:04"))
			printIndented(s.stdout, 1, "", version.Text)
		}
	})
}

func statsCommand() *cli.Command {
	return &cli.Command{
		Name:        "stats",
		Usage:       "say which chats, people and dates your memory holds",
		Description: "The names are those that --source and --speaker take. --json has all of them, and counts by month.",
		UsageText:   "iris stats --db memory.db",
		Flags:       append(options{memoryFileFlag(), jsonFlag()}, filterFlags()...),
		Action: onMemory(catalog.ToList, func(s *memorySession) error {
			stats, err := s.memory.Stats(s.ctx, s.question.Filter)
			return s.show(stats, err, func() { printStats(s.stdout, stats) })
		}),
	}
}

func printStats(w io.Writer, stats evimem.Stats) {
	summary := turnCount(stats.Turns)
	if !stats.First.IsZero() {
		summary += " from " + dayOrBlank(stats.First) + " to " + dayOrBlank(stats.Last)
	}
	if stats.Undated > 0 {
		summary += fmt.Sprintf(", %d undated", stats.Undated)
	}
	if stats.User != "" {
		summary += `. "I" is ` + oneLine(stats.User)
	}
	if fmt.Fprintln(w, summary+"."); stats.Turns > 0 {
		fmt.Fprintln(w)
		_ = report.Write(w, report.Text, countTable("source", stats.Sources), countTable("person", stats.People)) // Run reports a failed write
	}
}

func countTable(kind string, counts []evimem.Count) report.Table {
	const listed = 20
	t := report.Table{Header: []string{kind, "turns", "first", "last"}}
	for _, c := range counts[:min(listed, len(counts))] {
		t.Add(report.String(oneLine(c.Name)), report.Int(c.Turns), report.String(dayOrBlank(c.First)), report.String(dayOrBlank(c.Last)))
	}
	if len(counts) > listed {
		t.Notef("And %d more, which --json lists.", len(counts)-listed)
	}
	return t
}

func dayOrBlank(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Format(time.DateOnly)
}
