package cli

import (
	"fmt"
	"slices"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
)

func settingsCommand() *cli.Command {
	options := slices.DeleteFunc(runOptions(), func(o option) bool { return slices.Contains([]string{"dry-run", "rebuild", "api-key"}, o.Names()[0]) })
	return &cli.Command{
		Name:        "settings",
		Usage:       "print every setting, as a file for --config",
		Description: "Shows what run would use, given the same flags, environment and file.",
		UsageText:   "iris settings --preset paper > paper.yaml\niris run --config paper.yaml",
		Flags:       options.flags(),
		Action: func(c *cli.Context) error {
			s, err := options.settings(c)
			if err != nil {
				return err
			}
			return s.WriteYAML(c.App.Writer)
		},
	}
}

func promptsCommand() *cli.Command {
	return &cli.Command{
		Name:        "prompts",
		Usage:       "write the built-in prompts to a folder, to edit",
		ArgsUsage:   "FOLDER",
		Description: "A file that is there already is left as it is.",
		UsageText:   "iris prompts my-prompts\niris run --prompts my-prompts",
		Action: func(c *cli.Context) error {
			if c.NArg() != 1 {
				return usagef("name one folder to write the prompts to, as in: iris prompts my-prompts")
			}
			written, kept, err := catalog.WritePrompts(c.Args().First())
			for _, path := range written {
				fmt.Fprintln(c.App.Writer, path)
			}
			for _, path := range kept {
				fmt.Fprintf(c.App.ErrWriter, "%s is there already, and is left as it is\n", path)
			}
			return err
		},
	}
}
