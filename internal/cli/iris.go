package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/urfave/cli/v2"
)

// irisCommands lists the subcommands in the order of the help. One takes
// positional arguments only if it has ArgsUsage. Its help shows Usage,
// Description, the flags by Category, and UsageText as examples.
func irisCommands() []*cli.Command {
	return []*cli.Command{
		runCommand(),
		sweepCommand(),
		scoreCommand(),
		compareCommand(),
		reportCommand(),
		askCommand(),
		searchCommand(),
		forgetCommand(),
		exportCommand(),
		mergeCommand(),
		addCommand(),
		treeCommand(),
		serveCommand(),
		mcpCommand(),
		settingsCommand(),
		promptsCommand(),
	}
}

// Iris is the iris program.
func Iris(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	commands := irisCommands()
	var names []string
	for _, c := range commands {
		c.HelpName = "iris " + c.Name
		names = append(names, c.Name)
	}
	if len(args) == 0 {
		printOverview(stderr, commands)
		return usagef("name a command, as in: iris run --sample")
	}
	switch args[0] {
	case "help", "--help", "-h":
		if len(args) == 1 {
			printOverview(stdout, commands)
			return nil
		}
		args = []string{args[1], "--help"}
	}
	for _, c := range commands {
		if c.Name == args[0] {
			return execute(ctx, c, args[1:], stdout, stderr)
		}
	}
	if strings.HasPrefix(args[0], "-") {
		// The Python runner has no subcommands, and its command lines must work.
		return Iris(ctx, append([]string{"run"}, args...), stdout, stderr)
	}
	return usagef("unknown command %q; the commands are %s", args[0], strings.Join(names, ", "))
}

func printOverview(w io.Writer, commands []*cli.Command) {
	fmt.Fprint(w, "iris answers questions about long conversations, and measures how well it does.\n\nUsage: iris COMMAND [flags]\n\nCommands:\n")
	for _, c := range commands {
		fmt.Fprintf(w, "  %-9s %s\n", c.Name, c.Usage)
	}
	fmt.Fprint(w, "\nStart with `iris run --sample`, which needs no key. `iris COMMAND --help` lists a command's flags.\n")
}
