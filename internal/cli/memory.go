package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/catalog"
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
	return slices.Concat(modelFlags(), callFlags(), workFlags().without("shard"))
}

// opener shows the progress of an Add. Only a use that adds remembers --user.
func (s *session) opener(c *cli.Context, use catalog.Use) server.Opener {
	return func(ctx context.Context, path string, opts evimem.Options) (*evimem.Memory, error) {
		opts.Progress = func(stage lacemem.Stage, done, total int) { s.progress.Step(string(stage), done, total) }
		if use&catalog.ToAdd != 0 {
			opts.User = c.String("user")
		}
		return s.models.OpenMemory(ctx, s.plan, path, opts, use)
	}
}

// withMemory gives a command the memory that --db names.
func withMemory(c *cli.Context, o options, use catalog.Use, work func(*session, *evimem.Memory) error) (err error) {
	plan := new(catalog.Plan)
	if use == catalog.ToList {
		plan.Settings, err = o.settings(c)
	} else {
		plan, err = o.plan(c, privateText)
	}
	if err != nil {
		return err
	}
	if err := checkMemoryFile(plan.DB, use&catalog.ToAdd == 0); err != nil {
		return err
	}
	s := newSession(c, plan)
	defer s.end(&err)
	m, err := s.opener(c, use)(s.ctx, plan.DB, evimem.Options{})
	if err != nil {
		return err
	}
	return errors.Join(work(s, m), m.Close())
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
	options := append(options{memoryFileFlag()}, filterFlags()...)
	return &cli.Command{
		Name:        "export",
		Usage:       "print the turns of your memory as JSON Lines",
		Description: "iris add reads the output back. No model is needed.",
		UsageText:   "iris export --db memory.db > turns.jsonl",
		Flags:       options.flags(),
		Action: func(c *cli.Context) error {
			f, err := filterOf(c)
			if err != nil {
				return err
			}
			return withMemory(c, options, catalog.ToList, func(s *session, m *evimem.Memory) error {
				written, err := m.Export(s.ctx, s.stdout, f)
				if err == nil && written == 0 {
					err = s.checkFilter(m, f)
				}
				return err
			})
		},
	}
}

func backupCommand() *cli.Command {
	options := options{memoryFileFlag()}
	return &cli.Command{
		Name:        "backup",
		Usage:       "copy your memory to a new file, even while a server uses it",
		ArgsUsage:   "FILE",
		Description: "The copy is a memory as it was at one moment, with its index and histories. To restore it, rename it into place.",
		UsageText:   "iris backup --db memory.db backup.db",
		Flags:       options.flags(),
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 || c.Args().First() == "" || c.Args().First() == "-" {
				return usagef("name the one file to write, as in: iris backup --db memory.db backup.db")
			}
			return withMemory(c, options, catalog.ToList, func(s *session, m *evimem.Memory) error {
				err := m.Backup(s.ctx, c.Args().First())
				if err == nil {
					s.printLine("Wrote " + c.Args().First() + ".")
				}
				return err
			})
		},
	}
}

func aliasCommand() *cli.Command {
	options := options{memoryFileFlag(), switchFlag(groupMemory, "split", "", "undo: let the names of these people stand for themselves again")}
	return &cli.Command{
		Name:        "alias",
		Usage:       "make several speakers of your memory one person",
		ArgsUsage:   "NAME OTHER...",
		Description: "The person is called NAME, also in turns that are added later. A question may use any of the names.",
		UsageText:   `iris alias --db memory.db "Tobias Maes" Tobias`,
		Flags:       options.flags(),
		Action: func(c *cli.Context) error {
			names := c.Args().Slice()
			if len(names) == 0 || len(names) == 1 && !c.Bool("split") {
				return usagef("name the person and then the other names, as in: iris alias --db memory.db Ana '+44 7700 900123'")
			}
			return withMemory(c, options, catalog.ToList, func(_ *session, m *evimem.Memory) (err error) {
				if c.Bool("split") {
					err = m.Store().Split(c.Context, names...)
				} else {
					err = m.Alias(c.Context, names[0], names[1:]...)
				}
				speakers, speakersErr := m.Speakers(c.Context)
				if err = cmp.Or(err, speakersErr); err == nil {
					fmt.Fprintf(c.App.Writer, "The speakers are now %.500s.\n", oneLine(strings.Join(speakers, ", ")))
				}
				return err
			})
		},
	}
}

func updateCommand() *cli.Command {
	options := append(options{memoryFileFlag()}, memoryModelOptions()...)
	return &cli.Command{
		Name:      "update",
		Usage:     "replace the text of a turn of your memory",
		ArgsUsage: "ID WORDS",
		Description: "The turn keeps its id, speaker and time. Its old text is no longer searched, but stays in the history\n" +
			"that iris show prints, until the turn is forgotten.",
		UsageText: `iris update --db memory.db e586bfeb96b61ebf "The locker code is 8823."`,
		Flags:     options.flags(),
		Action: func(c *cli.Context) error {
			id, text := c.Args().First(), strings.Join(c.Args().Tail(), " ")
			if strings.TrimSpace(text) == "" {
				return usagef("give the turn's id, which iris search shows, and then its new text; iris forget removes a turn")
			}
			return withMemory(c, options, catalog.ToForget, func(s *session, m *evimem.Memory) error {
				if err := m.Update(s.ctx, id, text); err != nil {
					return err
				}
				details, err := m.Details(s.ctx, id)
				if err == nil {
					printDetails(s.stdout, details)
				}
				return err
			})
		},
	}
}

func forgetCommand() *cli.Command {
	options := slices.Concat(options{memoryFileFlag(), switchFlag(groupMemory, "yes", "", "forget all that passes the filters without asking")},
		filterFlags(), memoryModelOptions())
	return &cli.Command{
		Name:      "forget",
		Usage:     "remove turns from your memory, and all that was derived from them",
		ArgsUsage: "[ID...]",
		Description: "Takes ids, which iris search and iris list show, or filters for a whole chat, person or period. With filters it\n" +
			"says how many turns that is and asks first. If an id is unknown, nothing is removed.\n" +
			"The turns around them are indexed again, and iris add passes over the forgotten ones from then on.",
		UsageText: "iris forget --db memory.db e586bfeb96b61ebf\niris forget --db memory.db --source Ana --until 2023-12-31",
		Flags:     options.flags(),
		Action: func(c *cli.Context) error {
			ids := slices.Compact(slices.Sorted(slices.Values(c.Args().Slice())))
			f, err := filterOf(c)
			if err != nil {
				return err
			}
			if f.Narrows() == (len(ids) > 0) {
				return usagef("name the ids of the turns to forget, which iris search shows, or else give some of --speaker, --source, --since and --until")
			}
			return withMemory(c, options, catalog.ToForget, func(s *session, m *evimem.Memory) (err error) {
				if f.Narrows() {
					if ids, err = s.confirmForgetting(c, m, f); err != nil {
						return err
					}
				}
				echoes, err := m.Echoes(s.ctx, ids...)
				if err != nil {
					return err
				}
				err = m.Forget(s.ctx, ids...)
				if _, gone := errors.AsType[*lacemem.RebuildError](err); gone || err == nil {
					fmt.Fprintf(s.stdout, "Forgot %s.\n", turnCount(len(ids)))
					printEchoes(s.stdout, echoes)
				} else if errors.Is(err, evimem.ErrNotFound) {
					err = fmt.Errorf("%w, so nothing was removed", err)
				}
				return err
			})
		},
	}
}

// confirmForgetting returns the IDs of the turns that pass a filter, once the user has agreed to their number.
func (s *session) confirmForgetting(c *cli.Context, m *evimem.Memory, f evimem.Filter) ([]string, error) {
	page, err := m.List(s.ctx, evimem.Listing{Filter: f})
	if err != nil || page.Total == 0 || c.Bool("yes") {
		return page.IDs(), cmp.Or(err, s.checkFilter(m, f))
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return nil, usagef("this would forget %s, so nothing was removed: iris list shows them, and --yes forgets them", turnCount(page.Total))
	}
	fmt.Fprintf(c.App.ErrWriter, "Forget %s for good? iris list shows them. [y/N] ", turnCount(page.Total))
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
