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
	"github.com/evimem-go/evimem/bench/questions"
	"github.com/evimem-go/evimem/importer"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/lacemem"
)

func addCommand() *cli.Command {
	options := slices.Concat(importFlags(), options{
		valueFlag(groupImport, "source", "", "the `NAME` of the chat (default: its title, or the file's name)"),
		valueFlag(groupImport, "text", "", "store these `WORDS` as one note, said by you, now"),
		valueFlag(groupImport, "indices", "", "the one conversation of a benchmark file to add, by its sample or question `ID`"),
		valueFlag(groupImport, "prefix", "", "put `NAME`/ before the id and session of each new turn"),
		switchFlag(groupImport, "restore", "", "take back turns that were forgotten"),
	}, memoryOptions())
	return &cli.Command{
		Name:      "add",
		Usage:     "add conversations to a memory of your own",
		ArgsUsage: "[FILE...]",
		Description: "Reads the exports of WhatsApp, Telegram, Slack, Discord, Messenger, Instagram, ChatGPT, Claude and mem0,\n" +
			"Claude Code and Codex transcripts, Markdown and plain notes, OpenAI messages, a benchmark's conversation, and\n" +
			"CSV or JSON Lines with speaker, text and optionally time, session, source and id. A FILE may be a zip or a\n" +
			"folder; - or none is standard input. Adding a later export stores only its new turns, and adding the same\n" +
			"one goes on where an interrupted add stopped.",
		UsageText: `iris add --db memory.db 'WhatsApp Chat with Ana.txt'
iris add --db memory.db chatgpt-export.zip --timezone America/Chicago
iris add --db memory.db ~/.claude/projects
iris add --db memory.db --text "The spare key is with Ana."`,
		Flags: options.flags(),
		Action: func(c *cli.Context) error {
			inputs, err := readInputs(c, options)
			if err != nil {
				return err
			}
			return withMemory(c, options, catalog.ToAdd, func(s *session, m *evimem.Memory) error {
				for _, in := range inputs {
					counts, err := in.AddTo(s.ctx, m, lacemem.ImportOptions{Restore: c.Bool("restore"), Prefix: c.String("prefix"), User: c.String("user")})
					if err == nil || counts[lacemem.New] > 0 {
						printAdded(s.stdout, in, counts)
					}
					if err != nil {
						return fmt.Errorf("%s: %w", in.Name, err)
					}
				}
				return s.reportUser(m, c.String("user"))
			})
		},
	}
}

func readInputs(c *cli.Context, o options) ([]catalog.Input, error) {
	settings, err := o.settings(c)
	if err != nil {
		return nil, err
	}
	if err := checkMemoryFile(settings.DB, false); err != nil {
		return nil, err
	}
	opts, err := questions.Options(settings.Source().Questions)
	if err != nil {
		return nil, asUsage(err)
	}
	opts.Sample, opts.Source = c.String("indices"), strings.TrimSpace(c.String("source"))
	paths := c.Args().Slice()
	switch text := c.String("text"); {
	case c.IsSet("text") && (len(paths) > 0 || strings.TrimSpace(text) == ""):
		return nil, usagef(`--text takes the words of one note, in quotes, and no file: --text "The key is with Ana."`)
	case c.IsSet("text"):
		return []catalog.Input{catalog.Note(text, opts)}, nil
	case len(paths) == 0 && term.IsTerminal(int(os.Stdin.Fd())):
		return nil, usagef("name a file to add, as in: iris add --db %s chat.txt", shellWord(settings.DB))
	case len(paths) == 0:
		paths = []string{"-"}
	}
	opts.Progress = readingProgress(c.App.ErrWriter, 5*time.Second)
	return catalog.ReadInputs(c.Context, paths, c.App.Reader, opts)
}

// readingProgress counts messages in a line now and then. It has no bar, since their number is known only at the end.
func readingProgress(w io.Writer, interval time.Duration) func() {
	messages, lastLine := 0, time.Now()
	return func() {
		if messages++; time.Since(lastLine) >= interval {
			lastLine = time.Now()
			fmt.Fprintf(w, "reading: %d messages so far\n", messages)
		}
	}
}

func printAdded(w io.Writer, in catalog.Input, counts lacemem.Imported) {
	skips := slices.Clone(in.Skipped)
	if n := counts[lacemem.Forgotten]; n > 0 {
		skips = append(skips, importer.Skip{Count: n, Reason: "forgotten, which --restore adds again"})
	}
	skipped := 0
	for _, skip := range skips {
		skipped += skip.Count
	}
	fmt.Fprintf(w, "%s (%s): %d added, %d already there, %d skipped", oneLine(in.Name), in.Format, counts[lacemem.New], counts[lacemem.Present], skipped)
	for outcome, what := range []string{lacemem.Edited: "edited", lacemem.Redated: "dated anew", lacemem.Withdrawn: "removed with a branch that was edited away"} {
		if what != "" && counts[outcome] > 0 {
			fmt.Fprintf(w, ", %d %s", counts[outcome], what)
		}
	}
	fmt.Fprintln(w)
	for _, skip := range skips {
		fmt.Fprintf(w, "  %s\n", oneLine(skip.String()))
	}
	if in.Format == importer.Notes && counts[lacemem.New] > 0 && counts[lacemem.Present] > 0 {
		fmt.Fprintln(w, "  a paragraph that was changed or removed keeps its old turn until you forget that")
	}
	if len(in.Unread) > 0 {
		fmt.Fprintf(w, "  columns not read: %s\n", oneLine(strings.Join(in.Unread, ", ")))
	}
	if in.Encoding != "" {
		fmt.Fprintf(w, "  read as %s; --encoding names another character set\n", in.Encoding)
	}
	if in.Zone != "" {
		fmt.Fprintf(w, "  dated in this machine's zone, %s; adding it again with --timezone corrects that\n", oneLine(in.Zone))
	}
}

// reportUser says who "I" is.
func (s *session) reportUser(m *evimem.Memory, named string) error {
	user, err := m.User(s.ctx)
	speakers, speakersErr := m.Speakers(s.ctx)
	if err := cmp.Or(err, speakersErr); err != nil {
		return err
	}
	switch list := fmt.Sprintf("%.200s", strings.Join(speakers, ", ")); {
	case user == "":
		s.progress.Printf(`To ask with "I", give --user NAME, here or to iris ask. The speakers are %s.`, oneLine(list))
	case named != "" && !slices.Contains(speakers, user):
		s.progress.Warn(fmt.Sprintf("--user %q is not one of the speakers: %s", named, list))
	default:
		s.progress.Printf(`In questions, "I" is %s.`, oneLine(user))
	}
	return nil
}
