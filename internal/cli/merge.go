package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/run"
)

func mergeCommand() *cli.Command {
	return &cli.Command{
		Name:      "merge",
		Usage:     "join the shards of a run or a sweep",
		ArgsUsage: "[FOLDER...]",
		Description: "Each FOLDER is a shard, or holds shards (default: " + catalog.DefaultOutputDir + ").\n" +
			"Prints the folder of each whole run. A shard that is missing or unfinished is an error.",
		UsageText: `iris run --shard 0/2 --output-dir out
iris run --shard 1/2 --output-dir out
iris merge out`,
		Action: func(c *cli.Context) error {
			paths := c.Args().Slice()
			if len(paths) == 0 {
				paths = []string{catalog.DefaultOutputDir}
			}
			logs, err := run.Merge(paths)
			for _, log := range logs {
				fmt.Fprintln(c.App.Writer, log.Dir)
			}
			return err
		},
	}
}
