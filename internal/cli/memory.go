package cli

import (
	"bufio"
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

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/bench/questions"
	"github.com/evimem-go/evimem/importer"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/server"
	"github.com/evimem-go/evimem/lacemem"
)

// memoryOptions are the flags of a command on one memory of the user's own.
func memoryOptions() options {
	return slices.Concat(options{
		memoryFileFlag(),
		valueFlag(groupMemory, "user", "", "the speaker `NAME` whom \"I\" stands for; iris add remembers it (default: the only person, or one called user)"),
	}, memoryModelOptions())
}

func memoryFileFlag() option {
	return valueFlag(groupMemory, "db", "db", "the memory's `FILE` (default: IRIS_DB)")
}

// memoryModelOptions are the flags that choose the models of such memories.
func memoryModelOptions() options {
	return slices.Concat(modelFlags(), callFlags(), without(workFlags(), "shard"))
}

// opener shows the progress of an Add. Only a use that adds remembers --user.
func (s *session) opener(use catalog.Use) server.Opener {
	return func(ctx context.Context, path string, opts evimem.Options) (*evimem.Memory, error) {
		opts.Progress = func(stage lacemem.Stage, done, total int) { s.progress.Step(string(stage), done, total) }
		if use&catalog.ToAdd != 0 {
			opts.User = s.flags.String("user")
		}
		return s.models.OpenMemory(ctx, s.plan, path, opts, use)
	}
}

// A memorySession is a command at work on the memory that --db names.
type memorySession struct {
	*session
	memory *evimem.Memory
	// question is made of the arguments and of whichever flags the command has, such as the filters.
	question evimem.Question
}

// onMemory returns the action of such a command.
func onMemory(use catalog.Use, work func(*memorySession) error) cli.ActionFunc {
	return func(c *cli.Context) error {
		q, err := questionOf(c)
		plan := new(catalog.Plan)
		if err == nil && use == catalog.ToList {
			plan.Settings, err = settingsOf(c, privateText)
		} else if err == nil {
			plan, err = planOf(c, privateText)
		}
		if err != nil {
			return err
		}
		if err := checkMemoryFile(plan.DB, use&catalog.ToAdd == 0); err != nil {
			return err
		}
		return withSession(c, plan, func(base *session) (err error) {
			s := &memorySession{session: base, question: q}
			if s.memory, err = s.opener(use)(s.ctx, plan.DB, evimem.Options{}); err != nil {
				return err
			}
			if err = s.checkFilter(); err == nil {
				err = work(s)
			}
			return errors.Join(err, s.memory.Close())
		})
	}
}

// show prints a result, unless it could not be had: as JSON if that was asked for, and else through plain.
func (s *memorySession) show(result any, err error, plain func()) error {
	if err == nil && s.flags.Bool("json") {
		encoder := json.NewEncoder(s.stdout)
		encoder.SetEscapeHTML(false)
		return encoder.Encode(result)
	} else if err == nil {
		plain()
	}
	return err
}

func checkMemoryFile(path string, mustExist bool) error {
	if path == "" {
		return usagef("name the memory's file with --db, as in: --db memory.db")
	}
	if _, err := os.Stat(path); mustExist && errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist: iris add --db %[1]s FILE makes it", path)
	}
	return nil
}

func exportCommand() *cli.Command {
	return &cli.Command{
		Name:        "export",
		Usage:       "print the turns of your memory as JSON Lines",
		Description: "iris add reads the output back. No model is needed.",
		UsageText:   "iris export --db memory.db > turns.jsonl",
		Flags:       append(options{memoryFileFlag()}, filterFlags()...),
		Action: onMemory(catalog.ToList, func(s *memorySession) error {
			_, err := s.memory.Export(s.ctx, s.stdout, s.question.Filter)
			return err
		}),
	}
}

func backupCommand() *cli.Command {
	return &cli.Command{
		Name:        "backup",
		Usage:       "copy your memory to a new file, even while a server uses it",
		ArgsUsage:   "FILE",
		Description: "The copy is a memory as it was at one moment, with its index and histories. To restore it, rename it into place.",
		UsageText:   "iris backup --db memory.db backup.db",
		Flags:       options{memoryFileFlag()},
		Before:      takes(1, 1, "name the one file to write, as in: iris backup --db memory.db backup.db"),
		Action: onMemory(catalog.ToList, func(s *memorySession) error {
			path := s.flags.Args().First()
			if path == "-" {
				return usagef("name a file to write: a backup cannot go to standard output")
			}
			return s.show(nil, s.memory.Backup(s.ctx, path), func() { s.printLine("Wrote " + path + ".") })
		}),
	}
}

func aliasCommand() *cli.Command {
	return &cli.Command{
		Name:        "alias",
		Usage:       "make several speakers of your memory one person",
		ArgsUsage:   "NAME OTHER...",
		Description: "The person is called NAME, also in turns that are added later. A question may use any of the names.",
		UsageText:   `iris alias --db memory.db "Tobias Maes" Tobias`,
		Flags:       options{memoryFileFlag(), switchFlag(groupMemory, "split", "", "undo: let the names of these people stand for themselves again")},
		Before: func(c *cli.Context) error {
			if c.NArg() == 0 || c.NArg() == 1 && !c.Bool("split") {
				return usagef("name the person and then the other names, as in: iris alias --db memory.db Ana '+44 7700 900123'")
			}
			return nil
		},
		Action: onMemory(catalog.ToList, func(s *memorySession) (err error) {
			if names := s.flags.Args().Slice(); s.flags.Bool("split") {
				err = s.memory.Store().Split(s.ctx, names...)
			} else {
				err = s.memory.Alias(s.ctx, names[0], names[1:]...)
			}
			speakers, speakersErr := s.memory.Speakers(s.ctx)
			return s.show(nil, cmp.Or(err, speakersErr), func() { s.printLine(fmt.Sprintf("The speakers are now %.500s.", strings.Join(speakers, ", "))) })
		}),
	}
}

func updateCommand() *cli.Command {
	return &cli.Command{
		Name:      "update",
		Usage:     "replace the text of a turn of your memory",
		ArgsUsage: "ID WORDS",
		Description: "The turn keeps its id, speaker and time. Its old text is no longer searched, but stays in the history\n" +
			"that iris show prints, until the turn is forgotten.",
		UsageText: `iris update --db memory.db e586bfeb96b61ebf "The locker code is 8823."`,
		Flags:     append(options{memoryFileFlag()}, memoryModelOptions()...),
		Before:    takes(2, many, "give the turn's id, which iris search shows, and then its new text; iris forget removes a turn"),
		Action: onMemory(catalog.ToForget, func(s *memorySession) error {
			args := s.flags.Args()
			if err := s.memory.Update(s.ctx, args.First(), strings.Join(args.Tail(), " ")); err != nil {
				return err
			}
			return s.showTurn()
		}),
	}
}

func forgetCommand() *cli.Command {
	return &cli.Command{
		Name:      "forget",
		Usage:     "remove turns from your memory, and all that was derived from them",
		ArgsUsage: "[ID...]",
		Description: "Takes ids, which iris search and iris list show, or filters for a whole chat, person or period. With filters it\n" +
			"says how many turns that is and asks first. If an id is unknown, nothing is removed.\n" +
			"The turns around them are indexed again, and iris add passes over the forgotten ones from then on.",
		UsageText: "iris forget --db memory.db e586bfeb96b61ebf\niris forget --db memory.db --source Ana --until 2023-12-31",
		Flags: slices.Concat(options{memoryFileFlag(), switchFlag(groupMemory, "yes", "", "forget all that passes the filters without asking")},
			filterFlags(), memoryModelOptions()),
		Before: func(c *cli.Context) error {
			q, err := questionOf(c)
			if err == nil && q.Narrows() == (c.NArg() > 0) {
				return usagef("name the ids of the turns to forget, which iris search shows, or else give some of --speaker, --source, --since and --until")
			}
			return err
		},
		Action: onMemory(catalog.ToForget, (*memorySession).forget),
	}
}

func (s *memorySession) forget() error {
	ids, err := s.turnsToForget()
	if err != nil {
		return err
	}
	echoes, err := s.memory.Echoes(s.ctx, ids...)
	if err != nil {
		return err
	}
	err = s.memory.Forget(s.ctx, ids...)
	if _, gone := errors.AsType[*lacemem.RebuildError](err); gone || err == nil {
		fmt.Fprintf(s.stdout, "Forgot %s.\n", turnCount(len(ids)))
		printEchoes(s.stdout, echoes)
	} else if errors.Is(err, evimem.ErrNotFound) {
		err = fmt.Errorf("%w, so nothing was removed", err)
	}
	return err
}

// turnsToForget returns the IDs that were named, or those that pass the filter once the user has agreed to their number.
func (s *memorySession) turnsToForget() ([]string, error) {
	if s.flags.NArg() > 0 {
		return names.Union(s.flags.Args().Slice()), nil
	}
	page, err := s.memory.List(s.ctx, evimem.Listing{Filter: s.question.Filter})
	if err != nil || page.Total == 0 || s.flags.Bool("yes") {
		return page.IDs(), err
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil, usagef("this would forget %s, so nothing was removed: iris list shows them, and --yes forgets them", turnCount(page.Total))
	}
	fmt.Fprintf(s.flags.App.ErrWriter, "Forget %s for good? iris list shows them. [y/N] ", turnCount(page.Total))
	replies := make(chan string, 1)
	go func() { // a read cannot be stopped, so an interrupt leaves it behind
		reply, _ := bufio.NewReader(os.Stdin).ReadString('\n') // no reply is a no
		replies <- strings.ToLower(strings.TrimSpace(reply))
	}()
	select {
	case reply := <-replies:
		if reply == "y" || reply == "yes" {
			return page.IDs(), nil
		}
	case <-s.ctx.Done():
	}
	return nil, errors.New("nothing was removed")
}

// printEchoes gives no text, which would put the secret on the screen again.
func printEchoes(w io.Writer, echoes []evimem.Turn) {
	if len(echoes) == 0 {
		return
	}
	const listed = 20
	fmt.Fprintf(w, "Other turns still seem to hold what was forgotten (%d). iris forget takes their ids too:\n", len(echoes))
	for _, t := range echoes[:min(len(echoes), listed)] {
		fmt.Fprintf(w, "  %s\n", turnHeading(t))
	}
}

func addCommand() *cli.Command {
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
		Flags: slices.Concat(importFlags(), options{
			valueFlag(groupImport, "source", "", "the `NAME` of the chat (default: its title, or the file's name)"),
			valueFlag(groupImport, "text", "", "store these `WORDS` as one note, said by you, now"),
			valueFlag(groupImport, "indices", "", "the one conversation of a benchmark file to add, by its sample or question `ID`"),
			valueFlag(groupImport, "prefix", "", "put `NAME`/ before the id and session of each new turn"),
			switchFlag(groupImport, "restore", "", "take back turns that were forgotten"),
		}, memoryOptions()),
		Action: func(c *cli.Context) error {
			inputs, err := readInputs(c)
			if err != nil {
				return err
			}
			return onMemory(catalog.ToAdd, func(s *memorySession) error { return s.add(inputs) })(c)
		},
	}
}

func (s *memorySession) add(inputs []catalog.Input) error {
	how := lacemem.ImportOptions{Restore: s.flags.Bool("restore"), Prefix: s.flags.String("prefix"), User: s.flags.String("user")}
	for _, in := range inputs {
		counts, err := in.AddTo(s.ctx, s.memory, how)
		if err == nil || counts[lacemem.New] > 0 {
			printAdded(s.stdout, in, counts)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", in.Name, err)
		}
	}
	return s.reportUser(how.User)
}

func readInputs(c *cli.Context) ([]catalog.Input, error) {
	settings, err := settingsOf(c, privateText)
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
func (s *memorySession) reportUser(named string) error {
	user, err := s.memory.User(s.ctx)
	speakers, speakersErr := s.memory.Speakers(s.ctx)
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
