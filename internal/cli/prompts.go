package cli

import (
	"fmt"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
)

func promptsCommand() *cli.Command {
	return &cli.Command{
		Name:      "prompts",
		Usage:     "write the built-in prompts to a folder, to edit",
		ArgsUsage: "FOLDER",
		Description: "Only chat models have prompts. Edit the files that you want to change; the others may be deleted.\n" +
			"A file that is there already is left as it is.",
		UsageText: "iris prompts my-prompts\niris run --sample --provider openai --prompts my-prompts",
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
