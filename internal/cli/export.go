package cli

import (
	"bufio"
	"errors"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem"
)

func exportCommand() *cli.Command {
	options := options{ownFileFlag()}
	return &cli.Command{
		Name:        "export",
		Usage:       "print every turn of your memory as JSON Lines",
		Description: "iris add reads the output back. No model is needed.",
		UsageText:   "iris export --db memory.db > turns.jsonl",
		Flags:       options.flags(),
		Action: func(c *cli.Context) error {
			settings, err := options.settings(c)
			if err != nil {
				return err
			}
			if err := checkMemoryFile(settings.DB, true); err != nil {
				return err
			}
			m, err := evimem.Open(c.Context, settings.DB, evimem.Options{MustExist: true, Models: &evimem.Models{}})
			if err != nil {
				return err
			}
			turns, err := m.Turns(c.Context)
			if err = errors.Join(err, m.Close()); err != nil {
				return err
			}
			out := bufio.NewWriter(c.App.Writer)
			for _, turn := range turns {
				if err := printJSON(out, turn); err != nil {
					return err
				}
			}
			return out.Flush()
		},
	}
}
