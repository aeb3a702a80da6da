package cli

import (
	"fmt"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/names"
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

// notePrompts says which of the user's templates take effect, so that an edit that was lost shows.
func (s *session) notePrompts(plans ...*catalog.Plan) {
	var changed []string
	for _, plan := range plans {
		changed = append(changed, plan.ChangedPrompts()...)
	}
	if len(changed) > 0 {
		s.progress.Printf("Changed prompts: %s.", strings.Join(names.Split(changed...), ", "))
	} else if s.plan.Prompts != "" {
		s.warn("--prompts changes nothing: only chat models have prompts, and none that is used differs from the built-in one")
	}
}
