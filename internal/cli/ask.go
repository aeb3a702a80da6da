package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/server"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

const (
	groupQuery  = "Asking"
	groupFilter = "Only some turns"
)

var (
	fileFlag = valueFlag(groupMemory, "db", "db", "the memory's `FILE` (default: IRIS_DB)")
	userFlag = valueFlag(groupMemory, "user", "", "the speaker `NAME` whom \"I\" stands for; iris add remembers it (default: the only person, or one called user)")
	jsonFlag = switchFlag(groupQuery, "json", "", "print one JSON object")
	// memoryModelFlags choose the models of the user's own memories.
	memoryModelFlags = slices.Concat(modelFlags, callFlags, without(workFlags, "shard"))
	memoryFlags      = slices.Concat(options{fileFlag, userFlag}, memoryModelFlags)
	filterFlags      = options{
		listFlag(groupFilter, "speaker", "", "only what `NAME` said; repeat it for any of several"),
		listFlag(groupFilter, "source", "", "only the chat called `NAME`; repeat it for any of several"),
		valueFlag(groupFilter, "since", "", "only turns of this `DAY` and later"),
		valueFlag(groupFilter, "until", "", "only turns of this `DAY` and earlier"),
	}
	queryFlags = slices.Concat(options{
		valueFlag(groupQuery, "at", "", "the `DAY` from which \"last week\" counts, such as 2024-03-04 (default: today)"),
		jsonFlag,
	}, filterFlags)
)

// readingCommands are those that leave a memory as it is.
func readingCommands() []command {
	return []command{{
		name:        "iris ask",
		summary:     "answer a question from your memory, and quote the turns behind the answer",
		args:        "QUESTION",
		description: "If the memory does not hold the answer, it says \"Not mentioned\" and what is lacking, and still exits with 0.",
		examples:    "iris ask --db memory.db \"When did I book the ferry?\"\niris ask --db memory.db --at 2024-03-04 --explain \"What did Ana cook last week?\"",
		flags:       slices.Concat(options{switchFlag(groupQuery, "explain", "", "show each round of searching")}, queryFlags, answerFlags, memoryFlags),
		steps:       []step{takes(1, many, `say what to look for, as in: iris ask --db memory.db "When did I book the ferry?"`), onMemory(catalog.ToAsk), checkAsker, ask},
	}, {
		name:        "iris search",
		summary:     "list the turns of your memory that fit some words, best first",
		args:        "QUERY",
		description: "The query is plain words: no character in it has a special meaning.",
		examples:    "iris search --db memory.db ferry tickets\niris search --db memory.db --speaker Ana --since 2024-03-01 --until 2024-03-31 ferry",
		flags:       slices.Concat(options{countFlag(groupQuery, "limit,top-k", evimem.DefaultLimit, "show at most `N` turns")}, queryFlags, memoryFlags),
		steps:       []step{takes(1, many, "say what to look for, as in: iris search --db memory.db ferry tickets"), onMemory(catalog.ToSearch), search},
	}, {
		name:    "iris context",
		summary: "print what a model needs from your memory, as text for its prompt",
		args:    "[QUERY]",
		description: "With a query: the evidence, the turns needed to read it and later corrections, in order of time.\n" +
			"With none: your lasting facts, preferences and instructions, and the latest turns. No chat model is called.",
		examples: "iris context --db memory.db --tokens 500 \"When did I book the ferry?\"\niris context --db memory.db",
		flags:    slices.Concat(options{countFlag(groupQuery, "tokens", evimem.DefaultTokens, "print at most `N` tokens, at four bytes each")}, queryFlags, memoryFlags),
		steps:    []step{openForContext, checkAsker, showContext},
	}, {
		name:        "iris list",
		summary:     "list the turns of your memory in order of time",
		description: "No model is needed.",
		examples:    "iris list --db memory.db\niris list --db memory.db --speaker Ana --since 2024-03-01 --json",
		flags: slices.Concat(options{
			fileFlag, jsonFlag,
			countFlag(groupQuery, "limit", 0, fmt.Sprintf("show at most `N` turns, or all if 0 (default: %d on a terminal, else all)", evimem.DefaultPage)),
			countFlag(groupQuery, "offset", 0, "pass over the oldest `N` turns (default: as many as leave the latest)"),
			valueFlag(groupQuery, "around", "", "show the turns of its chat before and after the one with this `ID`"),
		}, filterFlags),
		steps: []step{onMemory(catalog.ToList), listTurns},
	}, {
		name:        "iris show",
		summary:     "show one turn of your memory, the facts drawn from it and its history",
		args:        "ID",
		description: "iris list --around ID shows the turns beside it.",
		examples:    "iris show --db memory.db e586bfeb96b61ebf",
		flags:       options{fileFlag, jsonFlag},
		steps:       []step{takes(1, 1, "name the id of one turn; iris search and iris list show them"), onMemory(catalog.ToList), showTurn},
	}, {
		name:        "iris stats",
		summary:     "say which chats, people and dates your memory holds",
		description: "The names are those that --source and --speaker take. --json has all of them, and counts by month.",
		examples:    "iris stats --db memory.db",
		flags:       slices.Concat(options{fileFlag, jsonFlag}, filterFlags),
		steps:       []step{onMemory(catalog.ToList), showStats},
	}}
}

// onMemory is the step that opens the memory which --db names.
func onMemory(use catalog.Use) step {
	return func(s *session) error {
		return s.take(readQuestion, begin(privateText, use), checkMemoryFile, openMemory, checkFilter)
	}
}

func checkMemoryFile(s *session) error {
	if _, err := os.Stat(s.plan.DB); s.plan.DB != "" && s.use&catalog.ToAdd == 0 && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist: iris add --db %[1]s FILE makes it", s.plan.DB)
	}
	return refuse(s.plan.DB == "", "name the memory's file with --db, as in: --db memory.db")
}

func openMemory(s *session) (err error) {
	s.memory, err = s.open(s.ctx, s.plan.DB, evimem.Options{})
	return err
}

// open shows the progress of an Add. Only a use that adds remembers --user.
func (s *session) open(ctx context.Context, path string, opts evimem.Options) (*evimem.Memory, error) {
	opts.Progress = func(stage lacemem.Stage, done, total int) { s.progress.Step(string(stage), done, total) }
	if s.use&catalog.ToAdd != 0 {
		opts.User = s.String("user")
	}
	return s.models.OpenMemory(ctx, s.plan, path, opts, s.use)
}

// show prints a result, unless it could not be had: as JSON if that was asked for, and else through plain.
func (s *session) show(result any, err error, plain func()) error {
	if err == nil && s.Bool("json") {
		encoder := json.NewEncoder(s.stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	} else if err == nil {
		plain()
	}
	return err
}

// readQuestion joins the arguments, so that a question needs no quotes, and adds whichever filters the command has.
func readQuestion(s *session) error {
	at, atErr := s.day("at")
	since, sinceErr := s.day("since")
	until, untilErr := s.day("until")
	s.question = evimem.Question{
		Text: strings.TrimSpace(strings.Join(s.Args().Slice(), " ")), Asker: strings.TrimSpace(s.String("user")), At: cmp.Or(at, time.Now()),
		Filter: evimem.Filter{Speakers: s.StringSlice("speaker"), Since: since, Until: until, Sources: s.StringSlice("source")},
	}
	return cmp.Or(
		refuse(slices.Contains(slices.Concat(s.question.Speakers, s.question.Sources), ""), "--speaker and --source each need a name"),
		refuse(!until.IsZero() && until.Format(time.DateOnly) < since.Format(time.DateOnly), "--until is before --since"),
		atErr, sinceErr, untilErr,
	)
}

// day returns the zero time for a flag that is left out.
func (s *session) day(flag string) (time.Time, error) {
	text := strings.TrimSpace(s.String(flag))
	switch {
	case !s.IsSet(flag):
		return time.Time{}, nil
	case strings.EqualFold(text, "today"), strings.EqualFold(text, "now"):
		return time.Now(), nil
	}
	day, err := input.ReadTime(text, input.UnknownOrder)
	return day, refuse(err != nil, "--%s %.60q: %w", flag, text, err)
}

// checkFilter warns of a misspelt name, or if no turn passes the filter.
func checkFilter(s *session) error {
	m, f := s.memory, s.question.Filter
	if !f.Narrows() {
		return nil
	}
	passing, err := m.List(s.ctx, evimem.Listing{Filter: f, Limit: 1})
	if err != nil {
		return err
	}
	if unknown := server.CheckNames(s.ctx, m, f); unknown != nil {
		s.progress.Warn(unknown.Error())
	} else if passing.Total == 0 {
		s.progress.Warn("no turn passes the filter")
	}
	return nil
}

// checkAsker warns of a question about an "I" who is none of the speakers.
func checkAsker(s *session) error {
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
		problem = fmt.Sprintf("no one speaker is called %q", asker)
	}
	s.progress.Warn(fmt.Sprintf("%s: give --user NAME, which iris add remembers. The speakers are %.300s", problem, strings.Join(speakers, ", ")))
	return nil
}

func ask(s *session) error {
	a, err := s.memory.Ask(s.ctx, s.question)
	// The object has the key that an answers line has besides, and the rounds if wanted.
	shown := struct {
		ID string `json:"question_id"`
		evimem.Reply
		Rounds []run.Round `json:"rounds,omitempty"`
	}{ID: "ask", Reply: evimem.Report(a)}
	var record run.Record
	if s.Bool("explain") {
		record = run.NewRecord("", s.question, a)
		shown.Rounds = record.Rounds
	}
	return s.show(shown, err, func() {
		if s.Bool("explain") {
			way := walkthrough{w: s.stdout}
			for _, round := range a.Rounds {
				way.turns = append(way.turns, memory.Sources(round.Pool)...)
			}
			way.rounds(record)
			fmt.Fprintln(s.stdout)
		}
		printAnswer(s.stdout, s.question.Text, shown.Reply)
	})
}

func search(s *session) error {
	hits, err := s.memory.Search(s.ctx, s.question.Query(s.question.Text, s.Int("limit")))
	return s.show(map[string]any{"evidence": hits}, err, func() {
		if printHits(s.stdout, hits, s.question.Text); len(hits) == 0 {
			s.progress.Printf("No turn fits.")
		}
	})
}

func openForContext(s *session) error {
	if strings.TrimSpace(strings.Join(s.Args().Slice(), "")) == "" { // which needs no model
		return onMemory(catalog.ToList)(s)
	}
	return onMemory(catalog.ToAsk)(s)
}

func showContext(s *session) error {
	found, err := s.memory.Context(s.ctx, s.question, s.Int("tokens"))
	return s.show(found, err, func() {
		if found.Text == "" {
			s.progress.Printf("No turn was found that fits in the budget.")
		} else {
			fmt.Fprintln(s.stdout, found.Text)
		}
	})
}

func listTurns(s *session) error {
	l := evimem.Listing{Filter: s.question.Filter, Limit: s.Int("limit"), Offset: s.Int("offset"), Around: s.String("around")}
	if s.IsSet("offset") && s.IsSet("around") {
		return usagef("--around takes the place of --offset")
	}
	if !s.IsSet("limit") && (l.Around != "" || !s.Bool("json") && term.IsTerminal(int(os.Stdout.Fd()))) {
		l.Limit = evimem.DefaultPage
	}
	if !s.IsSet("offset") {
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

// showTurn prints the turn that the first argument names.
func showTurn(s *session) error {
	d, err := s.memory.Details(s.ctx, s.Args().First())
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

func showStats(s *session) error {
	stats, err := s.memory.Stats(s.ctx, s.question.Filter)
	return s.show(stats, err, func() { printStats(s.stdout, stats) })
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
