package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/timestamp"
)

const groupAsking = "Asking"

func askingOptions() options {
	return options{
		valueFlag(groupAsking, "at", "", "the `DAY` from which \"last week\" counts, such as 2024-03-04 (default: today)"),
		switchFlag(groupAsking, "json", "", "print one JSON object"),
	}
}

func askCommand() *cli.Command {
	options := slices.Concat(
		options{switchFlag(groupAsking, "explain", "", "show each round of searching")}, askingOptions(),
		slices.DeleteFunc(methodFlags(), func(o option) bool {
			return !slices.Contains([]string{"max-iterations", "top-k", "context-tokens", "abstain-threshold", "answer-partial", "approximate"}, o.Names()[0])
		}), ownOptions())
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
			return withMemory(c, options, catalog.Asking, func(s *session, m *evimem.Memory) error {
				if err := s.checkAsker(m, q); err != nil {
					return err
				}
				a, err := m.Ask(s.ctx, q)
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
func questionOf(c *cli.Context) (q evimem.Question, err error) {
	q = evimem.Question{Text: strings.TrimSpace(strings.Join(c.Args().Slice(), " ")), Asker: strings.TrimSpace(c.String("user"))}
	if q.Text == "" {
		return q, usagef("say what to look for, as in: %s --db memory.db \"When did I book the ferry?\"", c.App.Name)
	}
	switch at := strings.TrimSpace(c.String("at")); strings.ToLower(at) {
	case "", "today", "now":
		q.At = time.Now()
	default:
		if q.At, err = timestamp.Read(at, timestamp.Unknown); err != nil {
			return q, usagef("--at %.60q: %w", at, err)
		}
	}
	return q, nil
}

func printJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}

// checkAsker warns of a question about an "I" who is none of the speakers.
func (s *session) checkAsker(m *evimem.Memory, q evimem.Question) error {
	speakers, err := m.Speakers(s.ctx)
	if err != nil || len(speakers) == 0 || q.Asker == "" && !nlp.FirstPerson(q.Text) {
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
	s.warn(fmt.Sprintf("%s: give --user NAME, which iris add remembers. The speakers are %.300s", problem, strings.Join(speakers, ", ")))
	return nil
}
