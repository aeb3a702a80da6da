// Package cli is the command line of iris, builddb and precompute. It parses,
// calls other packages and prints: results to standard output, progress and
// warnings to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/python"
	"github.com/evimem-go/evimem/internal/run"
)

// Main runs iris, builddb or precompute as the process, and exits. The first
// interrupt stops the program cleanly; a second one ends the process at once.
func Main(program string) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop)

	err := Run(ctx, program, os.Args[1:], os.Stdout, os.Stderr)
	if err != nil && ctx.Err() != nil {
		err = errors.New("interrupted: the same command goes on from here")
	}
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %s\n", program, oneLine(err.Error()))
	}
	os.Exit(exitStatus(err))
}

// Run runs one of the programs. It fails if the results did not all reach stdout.
func Run(ctx context.Context, program string, args []string, stdout, stderr io.Writer) error {
	out := &output{w: stdout}
	err := dispatch(ctx, program, args, out, stderr)
	if err == nil && out.err != nil {
		err = fmt.Errorf("the output cannot be written: %w", out.err)
	}
	return err
}

// An output remembers its first failure, so that no print has to be checked.
type output struct {
	w   io.Writer
	err error
}

func (o *output) Write(text []byte) (n int, err error) {
	if o.err == nil {
		n, o.err = o.w.Write(text)
	}
	return n, o.err
}

func usagef(format string, args ...any) error { return asUsage(fmt.Errorf(format, args...)) }

// asUsage marks an error, if there is one, as wrong usage.
func asUsage(err error) error {
	if err == nil {
		return nil
	}
	return catalog.UsageError{Err: err}
}

func exitStatus(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(catalog.UsageError)):
		return 2
	}
	return 1
}

// execute runs one command, named by its HelpName in messages. Before checks its
// arguments, and Action finds the writers in Context.App.
func execute(ctx context.Context, command *cli.Command, args []string, stdout, stderr io.Writer) error {
	switch flag := overruling(args); flag {
	case versionFlag:
		printVersion(stdout, strings.Fields(command.HelpName)[0])
		return nil
	case helpFlag, helpAllFlag:
		printHelp(stdout, command, flag == helpAllFlag)
		return nil
	}
	args, err := normalize(command, args)
	if err != nil {
		return withoutKeys(err)
	}
	app := &cli.App{
		Name:                      command.HelpName,
		Before:                    command.Before,
		Action:                    command.Action,
		Metadata:                  map[string]any{"flags": command.Flags},
		Writer:                    stdout,
		ErrWriter:                 stderr,
		HideHelp:                  true,
		DisableSliceFlagSeparator: true,
		OnUsageError:              func(_ *cli.Context, err error, _ bool) error { return asUsage(err) },
		ExitErrHandler:            func(*cli.Context, error) {}, // Main sets the status
	}
	for _, f := range command.Flags {
		app.Flags = append(app.Flags, optionOf(f).flag) // the parser knows its own types only
	}
	return withoutKeys(app.RunContext(ctx, append([]string{command.HelpName}, args...)), args...)
}

// flagsOf returns the flags of the command that is running.
func flagsOf(c *cli.Context) options { return c.App.Metadata["flags"].(options) }

// many is as many arguments as there may be.
const many = math.MaxInt

// takes refuses, with advice, a command that has too few or too many arguments. A blank one is not enough.
func takes(least, most int, advice string) cli.BeforeFunc {
	return func(c *cli.Context) error {
		given := slices.DeleteFunc(c.Args().Slice(), func(arg string) bool { return strings.TrimSpace(arg) == "" })
		if len(given) < least || c.NArg() > most {
			return usagef("%s", advice)
		}
		return nil
	}
}

// irisCommands lists the subcommands in the order of the help. One takes
// positional arguments only if it has ArgsUsage. Its help shows Usage,
// Description, the flags by Category, and UsageText as examples.
func irisCommands() []*cli.Command {
	group := func(name string, commands ...*cli.Command) []*cli.Command {
		for _, c := range commands {
			c.Category, c.HelpName = name, "iris "+c.Name
		}
		return commands
	}
	return slices.Concat(
		group("Benchmarks", runCommand(), sweepCommand(), mergeCommand(), scoreCommand(), compareCommand(), reportCommand()),
		group("A memory of your own", addCommand(), askCommand(), searchCommand(), contextCommand(), listCommand(), showCommand(), statsCommand(),
			aliasCommand(), updateCommand(), forgetCommand(), exportCommand(), backupCommand()),
		group("Servers", serveCommand(), mcpCommand()),
		group("Tools", settingsCommand(), promptsCommand(), treeCommand(), completionCommand()),
	)
}

func allCommands() []*cli.Command {
	return append(irisCommands(), buildDBCommand(), precomputeCommand())
}

func dispatch(ctx context.Context, program string, args []string, stdout, stderr io.Writer) error {
	switch {
	case len(args) > 0 && args[0] == completeFlag:
		printCandidates(stdout, program, args[1:])
		return nil
	case program != "iris":
	case len(args) == 0:
		printOverview(stderr)
		return usagef("name a command, as in: iris run --sample")
	case args[0] == "version":
		args = []string{versionFlag}
	case slices.Contains([]string{"help", helpFlag, helpAllFlag, "-h"}, args[0]):
		if len(args) == 1 || strings.HasPrefix(args[1], "-") {
			printOverview(stdout)
			return nil
		}
		args = []string{args[1], helpAllFlag}
	}
	command, args, err := findCommand(program, args)
	if err != nil {
		return withoutKeys(err)
	}
	return execute(ctx, command, args, stdout, stderr)
}

// findCommand returns the command that a program's arguments ask for, and its own arguments.
func findCommand(program string, args []string) (*cli.Command, []string, error) {
	name := ""
	if program == "iris" && len(args) > 0 {
		args = python.WithCommand(args)
		name, args = args[0], args[1:]
	}
	var names []string
	for _, c := range allCommands() {
		// iris runs builddb and precompute too, so that a program with systems of its own has them.
		if c.HelpName == name || c.HelpName == strings.TrimSpace(program+" "+name) {
			return c, args, nil
		} else if c.Name != "" {
			names = append(names, c.Name)
		}
	}
	return nil, nil, usagef("unknown command %q; the commands are %s", name, strings.Join(names, ", "))
}

var plainWord = regexp.MustCompile(`^[\w./=:+,@-]+$`)

// shellWord writes a path so that a printed command can be pasted.
func shellWord(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	if plainWord.MatchString(path) {
		return path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}

// oneLine is for all text that comes from a file or a server.
var oneLine = run.OneLine

// A spelling is one way to write a flag.
type spelling struct {
	option
	negated bool
}

// overruling returns the first of --help, --help-all and --version, if any.
func overruling(args []string) string {
	for _, arg := range args {
		switch arg {
		case "--":
			return ""
		case "-h":
			return helpFlag
		case helpFlag, helpAllFlag, versionFlag:
			return arg
		}
	}
	return ""
}

// normalize rewrites a command line into the one form that the flag parser
// reads rightly: --name=value under each flag's first name, then "--", then the
// positional arguments. On the way it takes unique prefixes, --no-X for a switch
// that is on by default, flags after positionals, and decimal numbers only.
func normalize(command *cli.Command, args []string) (normal []string, err error) {
	known := spellings(command.Flags)
	var positional []string
	for i := 0; i < len(args); i++ {
		arg := args[i]
		if arg == "--" {
			positional = append(positional, args[i+1:]...)
			break
		}
		if !strings.HasPrefix(arg, "-") || arg == "-" {
			positional = append(positional, arg)
			continue
		}
		typed, value, hasValue := strings.Cut(strings.TrimPrefix(arg[1:], "-"), "=")
		name, err := complete(command, known, typed)
		if err != nil {
			return nil, err
		}
		s := known[name]
		switch {
		case hasValue:
		case !s.TakesValue():
			value = "true"
		case i+1 == len(args) || strings.HasPrefix(args[i+1], "--"):
			return nil, usagef("--%s needs a value", name)
		default:
			i++
			value = args[i]
		}
		// Otherwise the secret would be quoted in an error, or asked as a question.
		if (value == "" || value == "=") && slices.Contains(secretFlags, s.Names()[0]) && couldBeSecret(args[i+1:]) {
			return nil, usagef("--%s is empty and a word follows it: write --%[1]s=VALUE with no space", name)
		}
		if value, err = s.plain(name, value); err != nil {
			return nil, err
		}
		normal = append(normal, "--"+s.Names()[0]+"="+value)
	}
	if len(positional) > 0 && command.ArgsUsage == "" {
		return nil, usagef("unexpected argument %q: %s takes only flags; a list is written with commas, but --speaker and --source are repeated", positional[0], command.HelpName)
	}
	return slices.Concat(normal, []string{"--"}, positional), nil
}

func spellings(flags []cli.Flag) map[string]spelling {
	known := map[string]spelling{}
	for _, f := range flags {
		o := optionOf(f)
		for _, name := range o.Names() {
			known[name] = spelling{option: o}
			if o.isNegatable() {
				known["no-"+name] = spelling{option: o, negated: true}
			}
		}
	}
	return known
}

func (o option) isNegatable() bool {
	b, ok := o.flag.(*cli.BoolFlag)
	return ok && b.Value
}

// complete finds the flag name that begins with what was typed.
func complete(command *cli.Command, known map[string]spelling, typed string) (string, error) {
	if _, ok := known[typed]; ok {
		return typed, nil
	}
	var all, older []string
	for name := range known {
		if typed != "" && strings.HasPrefix(name, typed) {
			all = append(all, name)
			if slices.Contains(python.Flags, name) {
				older = append(older, name)
			}
		}
	}
	slices.Sort(all)
	switch {
	case len(all) == 0:
		return "", unknownFlag(command, typed)
	case len(all) == 1:
		return all[0], nil
	case len(older) == 1:
		return older[0], nil
	}
	return "", usagef("--%s could be --%s", typed, strings.Join(all, " or --"))
}

// unknownFlag points to a flag that is spelt much the same, or else to the commands that have it.
func unknownFlag(command *cli.Command, typed string) error {
	var owners []string
	for _, other := range allCommands() {
		if spellings(other.VisibleFlags())[typed].flag != nil {
			owners = append(owners, other.HelpName)
		}
	}
	hint := ""
	if nearest := names.Nearest(typed, slices.Sorted(maps.Keys(spellings(command.VisibleFlags())))); nearest != "" {
		hint = " (did you mean --" + nearest + "?)"
	} else if len(owners) > 0 {
		hint = " (it belongs to " + names.List(owners, 3) + ")"
	}
	return usagef("unknown flag --%s%s; `%s --help` lists the flags", typed, hint, command.HelpName)
}

// plain checks a value against its flag's type and writes it in the plainest way.
func (s spelling) plain(name, value string) (string, error) {
	switch flag := s.flag.(type) {
	case *cli.BoolFlag:
		on, err := strconv.ParseBool(value)
		if err != nil {
			return "", usagef("--%s is a switch and takes no value", name)
		}
		return strconv.FormatBool(on != s.negated), nil
	case *cli.IntFlag:
		n, err := strconv.Atoi(strings.TrimSpace(value))
		if err != nil {
			return "", usagef("--%s needs a whole number, not %q", name, value)
		} else if least := min(1, flag.Value); n < least {
			return "", usagef("--%s must be at least %d", name, least)
		}
		return strconv.Itoa(n), nil
	}
	return value, nil
}
