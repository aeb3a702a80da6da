package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/systems/remo"
)

func treeCommand() *cli.Command {
	return &cli.Command{
		Name:        "tree",
		Usage:       "write a REMO memory out as its YAML folders",
		ArgsUsage:   "FOLDER",
		Description: "Writes one file for each message, pair and summary into a new folder. No model is needed.",
		UsageText:   "builddb --sample --system remo --db remo.db\niris tree --db remo.db folders",
		Flags:       options{valueFlag(groupMemory, "db", "", "the memory's `FILE`, from --system remo or iris serve")}.flags(),
		Action: func(c *cli.Context) error {
			dir := c.Args().First()
			if c.String("db") == "" || c.NArg() != 1 || dir == "" {
				return usagef("name the memory and one new folder, as in: iris tree --db remo.db folders")
			}
			files, err := remo.Export(c.Context, c.String("db"), dir)
			if err == nil {
				fmt.Fprintf(c.App.Writer, "Wrote %d files in %s.\n", files, oneLine(dir))
			}
			return err
		},
	}
}
