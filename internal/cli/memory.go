package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"golang.org/x/term"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/bench/questions"
	"github.com/evimem-go/evimem/importer"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/lacemem"
)

func memoryCommands() []command {
	return slices.Concat([]command{{
		name:    "iris add",
		summary: "add conversations to a memory of your own",
		args:    "[FILE...]",
		description: "Reads the exports of WhatsApp, Telegram, Slack, Discord, Messenger, Instagram, ChatGPT, Claude and mem0,\n" +
			"Claude Code and Codex transcripts, Markdown and plain notes, OpenAI messages, a benchmark's conversation, and\n" +
			"CSV or JSON Lines with speaker, text and optionally time, session, source and id. A FILE may be a zip or a\n" +
			"folder; - or none is standard input. Adding a later export stores only its new turns, and adding the same\n" +
			"one goes on where an interrupted add stopped.",
		examples: `iris add --db memory.db 'WhatsApp Chat with Ana.txt'
iris add --db memory.db chatgpt-export.zip --timezone America/Chicago
iris add --db memory.db ~/.claude/projects
iris add --db memory.db --text "The spare key is with Ana."`,
		flags: slices.Concat(importFlags, options{
			valueFlag(groupImport, "source", "", "the `NAME` of the chat (default: its title, or the file's name)"),
			valueFlag(groupImport, "text", "", "store these `WORDS` as one note, said by you, now"),
			valueFlag(groupImport, "indices", "", "the one conversation of a benchmark file to add, by its sample or question `ID`"),
			valueFlag(groupImport, "prefix", "", "put `NAME`/ before the id and session of each new turn"),
			switchFlag(groupImport, "restore", "", "take back turns that were forgotten"),
		}, memoryFlags),
		steps: []step{begin(privateText, catalog.ToAdd), checkMemoryFile, readInputs, openMemory, add, reportUser},
	}}, readingCommands(), []command{{
		name:        "iris alias",
		summary:     "make several speakers of your memory one person",
		args:        "NAME OTHER...",
		description: "The person is called NAME, also in turns that are added later. A question may use any of the names.",
		examples:    `iris alias --db memory.db "Tobias Maes" Tobias`,
		flags:       options{fileFlag, switchFlag(groupMemory, "split", "", "undo: let the names of these people stand for themselves again")},
		steps:       []step{checkAliases, onMemory(catalog.ToList), alias},
	}, {
		name:    "iris update",
		summary: "replace the text of a turn of your memory",
		args:    "ID WORDS",
		description: "The turn keeps its id, speaker and time. Its old text is no longer searched, but stays in the history\n" +
			"that iris show prints, until the turn is forgotten.",
		examples: `iris update --db memory.db e586bfeb96b61ebf "The locker code is 8823."`,
		flags:    slices.Concat(options{fileFlag}, memoryModelFlags),
		steps: []step{
			takes(2, many, "give the turn's id, which iris search shows, and then its new text; iris forget removes a turn"),
			onMemory(catalog.ToForget), update, showTurn,
		},
	}, {
		name:    "iris forget",
		summary: "remove turns from your memory, and all that was derived from them",
		args:    "[ID...]",
		description: "Takes ids, which iris search and iris list show, or filters for a whole chat, person or period. With filters it\n" +
			"says how many turns that is and asks first. If an id is unknown, nothing is removed.\n" +
			"The turns around them are indexed again, and iris add passes over the forgotten ones from then on.",
		examples: "iris forget --db memory.db e586bfeb96b61ebf\niris forget --db memory.db --source Ana --until 2023-12-31",
		flags:    slices.Concat(options{fileFlag, switchFlag(groupMemory, "yes", "", "forget all that passes the filters without asking")}, filterFlags, memoryModelFlags),
		steps:    []step{readQuestion, checkIDsOrFilter, onMemory(catalog.ToForget), forget},
	}, {
		name:        "iris export",
		summary:     "print the turns of your memory as JSON Lines",
		description: "iris add reads the output back. No model is needed.",
		examples:    "iris export --db memory.db > turns.jsonl",
		flags:       slices.Concat(options{fileFlag}, filterFlags),
		steps:       []step{onMemory(catalog.ToList), exportTurns},
	}, {
		name:        "iris backup",
		summary:     "copy your memory to a new file, even while a server uses it",
		args:        "FILE",
		description: "The copy is a memory as it was at one moment, with its index and histories. To restore it, rename it into place.",
		examples:    "iris backup --db memory.db backup.db",
		flags:       options{fileFlag},
		steps:       []step{takes(1, 1, "name the one file to write, as in: iris backup --db memory.db backup.db"), onMemory(catalog.ToList), backup},
	}})
}

func exportTurns(s *session) error {
	_, err := s.memory.Export(s.ctx, s.stdout, s.question.Filter)
	return err
}

func backup(s *session) error {
	path := s.Args().First()
	if path == "-" {
		return usagef("name a file to write: a backup cannot go to standard output")
	}
	return s.show(nil, s.memory.Backup(s.ctx, path), func() { s.printLine("Wrote " + path + ".") })
}

func checkAliases(s *session) error {
	return refuse(s.NArg() == 0 || s.NArg() == 1 && !s.Bool("split"), "name the person and then the other names, as in: iris alias --db memory.db Ana '+44 7700 900123'")
}

func alias(s *session) (err error) {
	if names := s.Args().Slice(); s.Bool("split") {
		err = s.memory.Store().Split(s.ctx, names...)
	} else {
		err = s.memory.Alias(s.ctx, names[0], names[1:]...)
	}
	speakers, speakersErr := s.memory.Speakers(s.ctx)
	return s.show(nil, cmp.Or(err, speakersErr), func() { s.printLine(fmt.Sprintf("The speakers are now %.500s.", strings.Join(speakers, ", "))) })
}

func update(s *session) error {
	return s.memory.Update(s.ctx, s.Args().First(), strings.Join(s.Args().Tail(), " "))
}

func checkIDsOrFilter(s *session) error {
	return refuse(s.question.Narrows() == (s.NArg() > 0), "name the ids of the turns to forget, which iris search shows, or else give some of --speaker, --source, --since and --until")
}

func forget(s *session) error {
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
func (s *session) turnsToForget() ([]string, error) {
	if s.NArg() > 0 {
		return names.Union(s.Args().Slice()), nil
	}
	page, err := s.memory.List(s.ctx, evimem.Listing{Filter: s.question.Filter})
	if err != nil || page.Total == 0 || s.Bool("yes") {
		return page.IDs(), err
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil, usagef("this would forget %s, so nothing was removed: iris list shows them, and --yes forgets them", turnCount(page.Total))
	}
	fmt.Fprintf(s.progress.Writer(), "Forget %s for good? iris list shows them. [y/N] ", turnCount(page.Total))
	reply, _ := untilInterrupt(s.ctx, func() (string, error) { return bufio.NewReader(os.Stdin).ReadString('\n') }) // no reply is a no
	if reply = strings.ToLower(strings.TrimSpace(reply)); reply != "y" && reply != "yes" {
		return nil, errors.New("nothing was removed")
	}
	return page.IDs(), nil
}

// untilInterrupt waits for a read, or leaves it behind, since one from a pipe or a terminal cannot be stopped.
func untilInterrupt[T any](ctx context.Context, read func() (T, error)) (none T, _ error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return value, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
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

func add(s *session) error {
	how := lacemem.ImportOptions{Restore: s.Bool("restore"), Prefix: s.String("prefix"), User: s.String("user")}
	for _, in := range s.inputs {
		counts, err := in.AddTo(s.ctx, s.memory, how)
		if err == nil || counts[lacemem.New] > 0 {
			printAdded(s.stdout, in, counts)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", in.Name, err)
		}
	}
	return nil
}

// readInputs reads all the files before any is added, so that a bad one leaves the memory as it was.
func readInputs(s *session) error {
	opts, _ := questions.Options(s.plan.Source().Questions) // the settings have been checked
	opts.Sample, opts.Source = s.String("indices"), strings.TrimSpace(s.String("source"))
	paths := s.Args().Slice()
	switch text := s.String("text"); {
	case s.IsSet("text") && (len(paths) > 0 || strings.TrimSpace(text) == ""):
		return usagef(`--text takes the words of one note, in quotes, and no file: --text "The key is with Ana."`)
	case s.IsSet("text"):
		s.inputs = []catalog.Input{catalog.Note(text, opts)}
	case len(paths) == 0 && term.IsTerminal(int(os.Stdin.Fd())):
		return usagef("name a file to add, as in: iris add --db %s chat.txt", shellWord(s.plan.DB))
	case len(paths) == 0:
		paths = []string{"-"}
	}
	opts.Progress = s.readingProgress(5 * time.Second)
	for _, path := range paths {
		in, err := untilInterrupt(s.ctx, func() (catalog.Input, error) { return catalog.ReadInput(path, os.Stdin, opts) })
		if err != nil {
			return err
		}
		s.inputs = append(s.inputs, in)
	}
	return nil
}

// readingProgress counts messages in a line now and then. It has no bar, since their number is known only at the end.
func (s *session) readingProgress(interval time.Duration) func() {
	messages, lastLine := 0, time.Now()
	return func() {
		if messages++; time.Since(lastLine) >= interval {
			lastLine = time.Now()
			s.progress.Printf("reading: %d messages so far", messages)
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
func reportUser(s *session) error {
	named := s.String("user")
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
