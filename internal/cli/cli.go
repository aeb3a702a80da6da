// Package cli is the command line of iris, builddb and precompute. It parses,
// calls other packages and prints: results to standard output, progress and
// warnings to standard error.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/catalog"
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

// These make the errors of wrong usage.
var asUsage, usagef, refuse = catalog.AsUsage, catalog.Usagef, catalog.Refuse

func exitStatus(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.As(err, new(catalog.UsageError)):
		return 2
	}
	return 1
}

// A command is a program, or a subcommand of iris.
type command struct {
	name        string // as it is typed, such as "iris run"
	group       string // of iris's overview
	summary     string
	args        string // names the positional arguments; with none, it takes only flags
	description string
	examples    string
	flags       options
	steps       []step
}

// A step is a part of a command's work.
type step func(*session) error

// take goes through the steps until one fails.
func (s *session) take(steps ...step) (err error) {
	for i := 0; i < len(steps) && err == nil; i++ {
		err = steps[i](s)
	}
	return err
}

// execute parses a command's arguments, and takes its steps.
func (c command) execute(ctx context.Context, args []string, stdout, stderr io.Writer) error {
	switch flag := overruling(args); flag {
	case versionFlag:
		printVersion(stdout, strings.Fields(c.name)[0])
		return nil
	case helpFlag, helpAllFlag:
		printHelp(stdout, c, flag == helpAllFlag)
		return nil
	}
	args, err := normalize(c, args)
	if err != nil {
		return withoutKeys(err)
	}
	app := &cli.App{
		Name:                      c.name,
		HideHelp:                  true,
		DisableSliceFlagSeparator: true,
		ExitErrHandler:            func(*cli.Context, error) {}, // Main sets the status
		Action: func(flags *cli.Context) error {
			s := &session{Context: flags, declared: c.flags, ctx: ctx, stdout: stdout, progress: run.NewProgress(stderr)}
			return s.end(s.take(c.steps...))
		},
	}
	for _, o := range c.flags {
		app.Flags = append(app.Flags, o.declaration())
	}
	return withoutKeys(app.RunContext(ctx, append([]string{c.name}, args...)), args...)
}

// many is as many arguments as there may be.
const many = math.MaxInt

// takes refuses, with advice, a command that has too few or too many arguments. A blank one is not enough.
func takes(least, most int, advice string) step {
	return func(s *session) error {
		given := slices.DeleteFunc(s.Args().Slice(), func(arg string) bool { return strings.TrimSpace(arg) == "" })
		return refuse(len(given) < least || s.NArg() > most, "%s", advice)
	}
}

// allCommands lists the subcommands in the order of the help, and then the other programs.
func allCommands() (all []command) {
	add := func(group string, lists ...[]command) {
		for _, c := range slices.Concat(lists...) {
			c.group = group
			all = append(all, c)
		}
	}
	add("Benchmarks", runCommands(), scoreCommands())
	add("A memory of your own", memoryCommands())
	add("Servers", serverCommands())
	add("Tools", toolCommands())
	add("", buildCommands())
	return all
}

// subcommands lists those that iris's overview shows, without the program's name.
func subcommands() (list []command) {
	for _, c := range allCommands() {
		if c.name = strings.TrimPrefix(c.name, "iris "); c.group != "" {
			list = append(list, c)
		}
	}
	return list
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
	c, args, err := findCommand(program, args)
	if err != nil {
		return withoutKeys(err)
	}
	return c.execute(ctx, args, stdout, stderr)
}

// findCommand returns the command that a program's arguments ask for, and its own arguments.
func findCommand(program string, args []string) (command, []string, error) {
	name := ""
	if program == "iris" && len(args) > 0 {
		args = python.WithCommand(args)
		name, args = args[0], args[1:]
	}
	var names []string
	for _, c := range allCommands() {
		// iris runs builddb and precompute too, so that a program with systems of its own has them.
		if c.name == name || c.name == strings.TrimSpace(program+" "+name) {
			return c, args, nil
		} else if c.group != "" {
			names = append(names, strings.TrimPrefix(c.name, "iris "))
		}
	}
	return command{}, nil, usagef("unknown command %q; the commands are %s", name, strings.Join(names, ", "))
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

// secretFlags are the flags whose values no message may repeat.
var secretFlags = []string{"api-key", "token"}

var (
	secretVariable = regexp.MustCompile(`(KEY|TOKEN|SECRET|PASSWORD)$`)
	// keyLike is for a key that was typed in the wrong place, whose value is known from nowhere else.
	keyLike = regexp.MustCompile(`(\b|key|token)(?:sk-|AIza|AQ\.|gsk_|xai-|hf_)[\w-]{16,}`)
)

// shortestSecret keeps a stand-in such as "none" from being hidden in every sentence.
const shortestSecret = 8

// A maskedError is an error whose text has lost its keys.
type maskedError struct {
	error
	text string
}

func (e maskedError) Error() string { return e.text }
func (e maskedError) Unwrap() error { return e.error }

// withoutKeys hides the secrets of the environment and of the arguments, which
// [normalize] has written. Errors end up in logs.
func withoutKeys(err error, args ...string) error {
	if err == nil {
		return nil
	}
	var secrets []string
	for _, pair := range append(os.Environ(), args...) {
		name, value, _ := strings.Cut(pair, "=")
		isSecret := secretVariable.MatchString(name) || slices.Contains(secretFlags, strings.TrimPrefix(name, "--"))
		if value = strings.TrimSpace(value); isSecret && len(value) >= shortestSecret {
			secrets = append(secrets, value)
		}
	}
	text := err.Error()
	// The longest go first, as one may begin with another.
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		text = strings.ReplaceAll(text, secret, "[hidden]")
	}
	return maskedError{err, keyLike.ReplaceAllString(text, "$1[hidden]")}
}

// couldBeSecret reports whether the first of the arguments is one word and no flag.
func couldBeSecret(args []string) bool {
	return len(args) > 0 && !strings.HasPrefix(args[0], "-") && len(strings.Fields(args[0])) == 1
}
