package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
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
	options := slices.Concat(
		options{switchFlag(groupQuery, "explain", "", "show each round of searching")}, queryFlags(),
		answerFlags(), memoryOptions())
	return &cli.Command{
		Name:        "ask",
		Usage:       "answer a question from your memory, and quote the turns behind the answer",
		ArgsUsage:   "QUESTION",
		Description: "If the memory does not hold the answer, it says \"Not mentioned\" and what is lacking, and still exits with 0.",
		UsageText:   "iris ask --db memory.db \"When did I book the ferry?\"\niris ask --db memory.db --at 2024-03-04 --explain \"What did Ana cook last week?\"",
		Flags:       options.flags(),
		Action: func(c *cli.Context) error {
			q, err := questionOf(c)
			if err != nil {
				return err
			}
			return withMemory(c, options, catalog.ToAsk, func(s *session, m *evimem.Memory) error {
				if err := s.checkAsker(m, q); err != nil {
					return err
				}
				a, err := m.Ask(s.ctx, q)
				if err == nil && len(a.Evidence) == 0 {
					err = s.checkFilter(m, q.Filter)
				}
				if err != nil {
					return err
				}
				if !c.Bool("json") {
					printAnswer(s.stdout, q, a, c.Bool("explain"))
					return nil
				}
				return printJSON(s.stdout, jsonAnswer(q, a, c.Bool("explain")))
			})
		},
	}
}

// questionOf joins the arguments, so that a question needs no quotes.
func questionOf(c *cli.Context) (evimem.Question, error) {
	q, err := optionalQuestionOf(c)
	if q.Text == "" {
		return q, usagef("say what to look for, as in: %s --db memory.db \"When did I book the ferry?\"", c.App.Name)
	}
	return q, err
}

func optionalQuestionOf(c *cli.Context) (q evimem.Question, err error) {
	q = evimem.Question{Text: strings.TrimSpace(strings.Join(c.Args().Slice(), " ")), Asker: strings.TrimSpace(c.String("user"))}
	if q.At, err = dayFlag(c, "at"); err == nil {
		q.Filter, err = filterOf(c)
	}
	q.At = cmp.Or(q.At, time.Now())
	return q, err
}

func filterOf(c *cli.Context) (evimem.Filter, error) {
	since, sinceErr := dayFlag(c, "since")
	until, untilErr := dayFlag(c, "until")
	f := evimem.Filter{Speakers: c.StringSlice("speaker"), Sources: c.StringSlice("source"), Since: since, Until: until}
	switch {
	case slices.Contains(slices.Concat(f.Speakers, f.Sources), ""):
		return f, usagef("--speaker and --source each need a name")
	case !until.IsZero() && until.Format(time.DateOnly) < since.Format(time.DateOnly):
		return f, usagef("--until is before --since")
	}
	return f, cmp.Or(sinceErr, untilErr)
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

// checkFilter is for a command that found nothing. It warns if no turn passes the filter, as after a misspelt name.
func (s *session) checkFilter(m *evimem.Memory, f evimem.Filter) error {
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
	s.progress.Warn(fmt.Sprintf("no turn passes the filter. The speakers are %s, and the sources %s", list(all.People), list(all.Sources)))
	return err
}

func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// checkAsker warns of a question about an "I" who is none of the speakers.
func (s *session) checkAsker(m *evimem.Memory, q evimem.Question) error {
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
	limit := &cli.IntFlag{Category: groupQuery, Name: "limit", Aliases: []string{"top-k"}, Value: evimem.DefaultLimit, Usage: "show at most `N` turns"}
	options := slices.Concat(options{{flag: limit}}, queryFlags(), memoryOptions())
	return &cli.Command{
		Name:        "search",
		Usage:       "list the turns of your memory that fit some words, best first",
		ArgsUsage:   "QUERY",
		Description: "The query is plain words: no character in it has a special meaning.",
		UsageText:   "iris search --db memory.db ferry tickets\niris search --db memory.db --speaker Ana --since 2024-03-01 --until 2024-03-31 ferry",
		Flags:       options.flags(),
		Action: func(c *cli.Context) error {
			q, err := questionOf(c)
			if err != nil {
				return err
			}
			if c.Int("limit") < 1 {
				return usagef("--limit must be at least 1")
			}
			return withMemory(c, options, catalog.ToSearch, func(s *session, m *evimem.Memory) error {
				hits, err := m.Search(s.ctx, q.Query(q.Text, c.Int("limit")))
				if err == nil && len(hits) == 0 {
					err = s.checkFilter(m, q.Filter)
				}
				switch {
				case err != nil:
					return err
				case c.Bool("json"):
					return printJSON(s.stdout, map[string]any{"evidence": hits})
				case len(hits) == 0:
					s.progress.Printf("No turn fits.")
				}
				printHits(s.stdout, hits, q.Text)
				return nil
			})
		},
	}
}

func contextCommand() *cli.Command {
	tokens := &cli.IntFlag{Category: groupQuery, Name: "tokens", Value: evimem.DefaultTokens, Usage: "print at most `N` tokens, at four bytes each"}
	options := slices.Concat(options{{flag: tokens}}, queryFlags(), memoryOptions())
	return &cli.Command{
		Name:      "context",
		Usage:     "print what a model needs from your memory, as text for its prompt",
		ArgsUsage: "[QUERY]",
		Description: "With a query: the evidence, the turns needed to read it and later corrections, in order of time.\n" +
			"With none: your lasting facts, preferences and instructions, and the latest turns. No chat model is called.",
		UsageText: "iris context --db memory.db --tokens 500 \"When did I book the ferry?\"\niris context --db memory.db",
		Flags:     options.flags(),
		Action: func(c *cli.Context) error {
			q, err := optionalQuestionOf(c)
			if err != nil {
				return err
			}
			if c.Int("tokens") < 1 {
				return usagef("--tokens must be at least 1")
			}
			use := catalog.ToAsk
			if q.Text == "" {
				use = catalog.ToList
			}
			return withMemory(c, options, use, func(s *session, m *evimem.Memory) error {
				if err := s.checkAsker(m, q); err != nil {
					return err
				}
				found, err := m.Context(s.ctx, q, c.Int("tokens"))
				if err == nil && found.Text == "" {
					err = s.checkFilter(m, q.Filter)
				}
				switch {
				case err != nil:
					return err
				case c.Bool("json"):
					return printJSON(s.stdout, found)
				case found.Text == "":
					s.progress.Printf("No turn was found that fits in the budget.")
				default:
					fmt.Fprintln(s.stdout, found.Text)
				}
				return nil
			})
		},
	}
}
