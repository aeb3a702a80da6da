package cli

import (
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/catalog"
)

func searchCommand() *cli.Command {
	limit := &cli.IntFlag{Category: groupAsking, Name: "limit", Aliases: []string{"top-k"}, Value: evimem.DefaultLimit, Usage: "show at most `N` turns"}
	options := slices.Concat(options{{Flag: limit}}, askingOptions(), ownOptions())
	return &cli.Command{
		Name:        "search",
		Usage:       "list the turns of your memory that fit some words, best first",
		ArgsUsage:   "QUERY",
		Description: "The query is plain words: no character in it has a special meaning.",
		UsageText:   "iris search --db memory.db ferry tickets",
		Flags:       options.flags(),
		Action: func(c *cli.Context) error {
			q, err := questionOf(c)
			if err != nil {
				return err
			}
			if c.Int("limit") < 1 {
				return usagef("--limit must be at least 1")
			}
			return withMemory(c, options, catalog.Searching, func(s *session, m *evimem.Memory) error {
				hits, err := m.Search(s.ctx, q.Query(q.Text, c.Int("limit")))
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
