package cli

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/term"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/report"
)

func listCommand() *cli.Command {
	options := slices.Concat(options{
		memoryFileFlag(), jsonFlag(),
		{flag: &cli.IntFlag{Category: groupQuery, Name: "limit", Usage: fmt.Sprintf("show at most `N` turns, or all if 0 (default: %d on a terminal, else all)", evimem.DefaultPage)}},
		{flag: &cli.IntFlag{Category: groupQuery, Name: "offset", Usage: "pass over the oldest `N` turns (default: as many as leave the latest)"}},
		valueFlag(groupQuery, "around", "", "show the turns of its chat before and after the one with this `ID`"),
	}, filterFlags())
	return &cli.Command{
		Name:        "list",
		Usage:       "list the turns of your memory in order of time",
		Description: "No model is needed.",
		UsageText:   "iris list --db memory.db\niris list --db memory.db --speaker Ana --since 2024-03-01 --json",
		Flags:       options.flags(),
		Action: func(c *cli.Context) error {
			f, err := filterOf(c)
			if err != nil {
				return err
			}
			l := evimem.Listing{Filter: f, Limit: c.Int("limit"), Offset: c.Int("offset"), Around: c.String("around")}
			if l.Limit < 0 || l.Offset < 0 || c.IsSet("offset") && c.IsSet("around") {
				return usagef("--limit and --offset cannot be negative, and --around takes the place of --offset")
			}
			if !c.IsSet("limit") && (l.Around != "" || !c.Bool("json") && term.IsTerminal(int(os.Stdout.Fd()))) {
				l.Limit = evimem.DefaultPage
			}
			if !c.IsSet("offset") {
				l.Offset = -l.Limit
			}
			return withMemory(c, options, catalog.ToList, func(s *session, m *evimem.Memory) error {
				page, err := m.List(s.ctx, l)
				if err = cmp.Or(err, s.checkFilter(m, f)); err != nil {
					return err
				}
				if c.Bool("json") {
					return printJSON(s.stdout, page)
				}
				for _, hit := range page.Turns {
					printTurn(s.stdout, hit.Turn)
				}
				if len(page.Turns) < page.Total {
					s.progress.Printf("That is %d of %s, from offset %d. --offset and --limit show others.", len(page.Turns), turnCount(page.Total), page.Offset)
				}
				return nil
			})
		},
	}
}

func printTurn(w io.Writer, t evimem.Turn) {
	fmt.Fprintln(w, turnHeading(t))
	walkthrough{w: w}.indented(1, "", t.Content())
}

func turnCount(n int) string {
	if n == 1 {
		return "1 turn"
	}
	return fmt.Sprintf("%d turns", n)
}

func showCommand() *cli.Command {
	options := options{memoryFileFlag(), jsonFlag()}
	return &cli.Command{
		Name:        "show",
		Usage:       "show one turn of your memory, the facts drawn from it and its history",
		ArgsUsage:   "ID",
		Description: "iris list --around ID shows the turns beside it.",
		UsageText:   "iris show --db memory.db e586bfeb96b61ebf",
		Flags:       options.flags(),
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 {
				return usagef("name the id of one turn; iris search and iris list show them")
			}
			return withMemory(c, options, catalog.ToList, func(s *session, m *evimem.Memory) error {
				d, err := m.Details(s.ctx, c.Args().First())
				if err != nil {
					return err
				}
				if c.Bool("json") {
					return printJSON(s.stdout, map[string]any{"turn": evimem.Hit{Turn: d.Turn}, "facts": d.Facts, "history": d.History})
				}
				printDetails(s.stdout, d)
				return nil
			})
		},
	}
}

func printDetails(w io.Writer, d evimem.Details) {
	printTurn(w, d.Turn)
	for i, fact := range d.Facts {
		if i == 0 {
			fmt.Fprintln(w, "Facts:")
		}
		walkthrough{w: w}.indented(1, "", fact.String())
	}
	for _, version := range slices.Backward(d.History) {
		fmt.Fprintf(w, "Until %s it said:\n", version.Replaced.Format("2 Jan 2006 15:04"))
		walkthrough{w: w}.indented(1, "", version.Text)
	}
}

func statsCommand() *cli.Command {
	options := append(options{memoryFileFlag(), jsonFlag()}, filterFlags()...)
	return &cli.Command{
		Name:        "stats",
		Usage:       "say which chats, people and dates your memory holds",
		Description: "The names are those that --source and --speaker take. --json has all of them, and counts by month.",
		UsageText:   "iris stats --db memory.db",
		Flags:       options.flags(),
		Action: func(c *cli.Context) error {
			f, err := filterOf(c)
			if err != nil {
				return err
			}
			return withMemory(c, options, catalog.ToList, func(s *session, m *evimem.Memory) error {
				stats, err := m.Stats(s.ctx, f)
				if err = cmp.Or(err, s.checkFilter(m, f)); err != nil {
					return err
				}
				if c.Bool("json") {
					return printJSON(s.stdout, stats)
				}
				return printStats(s.stdout, stats)
			})
		},
	}
}

func printStats(w io.Writer, stats evimem.Stats) error {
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
	if fmt.Fprintln(w, summary+"."); stats.Turns == 0 {
		return nil
	}
	fmt.Fprintln(w)
	return report.Write(w, report.Text, countTable("source", stats.Sources), countTable("person", stats.People))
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
