package cli

import (
	"embed"
	"fmt"
	"io"
	"maps"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"github.com/evimem-go/evimem/internal/run"
)

// The flags that every command takes, and that do nothing else.
const (
	helpFlag    = "--help"
	helpAllFlag = "--help-all"
	versionFlag = "--version"
)

const (
	helpWidth  = 100
	helpIndent = 32
)

// explainedIn says whose --help explains the groups that many commands share.
// Elsewhere it only names their flags, as it does the rare ones everywhere.
var explainedIn = map[string][]string{
	groupModels:    {"iris run", "builddb", "precompute"},
	groupCalls:     {"iris run"},
	groupWork:      {"iris run"},
	groupMethod:    {"iris run", "iris ask"},
	groupImport:    {"iris add"},
	groupAblations: {},
}

func printOverview(w io.Writer) {
	fmt.Fprint(w, "iris answers questions about long conversations, and measures how well it does.\n\nUsage: iris COMMAND [flags]\n")
	group := ""
	for _, c := range irisCommands() {
		if c.Category != group {
			group = c.Category
			fmt.Fprintf(w, "\n%s:\n", group)
		}
		fmt.Fprintf(w, "  %-11s %s\n", c.Name, c.Usage)
	}
	fmt.Fprint(w, `
Examples, which need no key:
  iris run --sample
  iris add --db memory.db chat.txt
  iris ask --db memory.db "When did I book the ferry?"

iris COMMAND --help lists a command's flags, and iris --version names this build.
builddb and precompute, which prepare memories ahead of a run, are commands too.
`)
}

func printVersion(w io.Writer, program string) {
	b := run.ThisBuild()
	commit := ""
	if b.Commit != "" {
		commit = fmt.Sprintf("commit %.12s, ", b.Commit)
	}
	if b.Modified {
		commit += "modified, "
	}
	fmt.Fprintf(w, "%s version %s (%s%s, %s/%s)\n", program, b.Version, commit, b.Go, runtime.GOOS, runtime.GOARCH)
}

// printHelp shows flags and their groups in the order declared, which the
// library's own help would sort by name.
func printHelp(w io.Writer, command *cli.Command, all bool) {
	usage := command.HelpName
	if len(command.Flags) > 0 {
		usage += " [flags]"
	}
	fmt.Fprintf(w, "%s: %s\n\nUsage: %s\n\n", command.HelpName, command.Usage, strings.TrimSpace(usage+" "+command.ArgsUsage))
	fmt.Fprint(w, wrap("", command.Description, 0))
	fmt.Fprintf(w, "\nExamples:\n  %s\n", strings.ReplaceAll(command.UsageText, "\n", "\n  "))

	var groups []string
	explained, named := map[string]string{}, map[string][]string{}
	for _, f := range command.VisibleFlags() {
		o := optionOf(f)
		group := o.GetCategory()
		if !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
		homes, shared := explainedIn[group]
		if !all && (shared && !slices.Contains(homes, command.HelpName) || o.isRare) {
			named[group] = append(named[group], flagNames(o)[0])
		} else {
			explained[group] += flagHelp(o)
		}
	}
	for _, group := range groups {
		names := strings.Join(named[group], ", ")
		if explained[group] != "" && names != "" {
			names = "also " + names
		}
		fmt.Fprintf(w, "\n%s:\n%s%s", group, explained[group], wrap("", names, 2))
	}
	if len(named) > 0 {
		fmt.Fprintf(w, "\n%s %s explains every flag.\n", command.HelpName, helpAllFlag)
	}
}

// placeholder is the word of a flag's usage that stands for its value.
var placeholder = regexp.MustCompile("`([^`]+)`")

func flagHelp(f option) string {
	head, usage := "  "+strings.Join(flagNames(f), ", "), f.GetUsage()
	if f.TakesValue() {
		value := "VALUE"
		if m := placeholder.FindStringSubmatch(usage); m != nil {
			value, usage = m[1], strings.Replace(usage, m[0], m[1], 1)
		}
		head += " " + value
		if d := strings.Trim(f.GetDefaultText(), `"`); d != "" && d != "0" {
			usage += " (default: " + d + ")"
		}
	}
	if len(head) >= helpIndent-1 {
		return head + "\n" + wrap("", usage, helpIndent)
	}
	return wrap(head, usage, helpIndent)
}

func flagNames(f option) (names []string) {
	for i, name := range f.Names() {
		dashes := "--"
		if f.isNegatable() {
			dashes = "--[no-]"
		} else if i > 0 && len(name) == 1 {
			dashes = "-"
		}
		names = append(names, dashes+name)
	}
	return names
}

// wrap fills indented lines with the words of body. The first line's indent holds head.
func wrap(head, body string, indent int) string {
	var b strings.Builder
	for words := strings.Fields(body); len(words) > 0; head = "" {
		line := fmt.Sprintf("%-*s%s", indent, head, words[0])
		for words = words[1:]; len(words) > 0 && len(line)+1+len(words[0]) <= helpWidth; words = words[1:] {
			line += " " + words[0]
		}
		b.WriteString(line + "\n")
	}
	return b.String()
}

// completeFlag is how the scripts ask a program what may come next, so they never
// go out of date. It is followed by the words typed, the last of them unfinished.
const completeFlag = "--complete"

//go:embed completion
var completionScripts embed.FS

var shells = []string{"bash", "zsh", "fish"}

func completionCommand() *cli.Command {
	return &cli.Command{
		Name:        "completion",
		Usage:       "print the script that completes commands and flags in bash, zsh or fish",
		ArgsUsage:   "SHELL",
		Description: "One script serves iris, builddb and precompute. Put its line in your shell's start-up file.",
		UsageText: `eval "$(iris completion bash)"   # in ~/.bashrc
eval "$(iris completion zsh)"    # in ~/.zshrc, after compinit
iris completion fish | source    # in ~/.config/fish/config.fish`,
		Action: func(c *cli.Context) error {
			script, err := completionScripts.ReadFile("completion/" + c.Args().First())
			if err != nil || c.NArg() != 1 {
				return usagef("name one shell: %s", strings.Join(shells, ", "))
			}
			_, err = c.App.Writer.Write(script)
			return err
		},
	}
}

// printCandidates prints each word that may take the place of the last one, with any description after a tab.
func printCandidates(w io.Writer, program string, words []string) {
	if len(words) == 0 {
		return
	}
	before, typed := words[:len(words)-1], words[len(words)-1]
	found := map[string]string{}
	switch command, _, err := findCommand(program, words); {
	case program == "iris" && !strings.HasPrefix(typed, "-") && (len(before) == 0 || slices.Equal(before, []string{"help"})):
		for _, c := range irisCommands() {
			found[c.Name] = c.Usage
		}
	case err != nil || slices.Contains(before, "--"):
	case command.Name == "completion":
		for _, shell := range shells {
			found[shell] = ""
		}
	default:
		found = flagCandidates(spellings(command.VisibleFlags()), before, typed)
	}
	for _, word := range slices.Sorted(maps.Keys(found)) {
		if strings.HasPrefix(word, typed) {
			fmt.Fprintln(w, strings.TrimSpace(word+"\t"+found[word]))
		}
	}
}

func flagCandidates(known map[string]spelling, before []string, typed string) map[string]string {
	found := map[string]string{}
	if strings.HasPrefix(typed, "-") {
		found = map[string]string{helpFlag: "show the main flags", helpAllFlag: "explain every flag", versionFlag: "name this build"}
	}
	for name, s := range known {
		switch flag := "--" + name; {
		case strings.HasPrefix(typed, flag+"="):
			for _, value := range s.choices {
				found[flag+"="+value] = ""
			}
		case strings.HasPrefix(typed, "-") && s.negated:
			found[flag] = "switch off --" + s.Names()[0]
		case strings.HasPrefix(typed, "-"):
			found[flag] = strings.ReplaceAll(s.GetUsage(), "`", "")
		case len(before) > 0 && before[len(before)-1] == flag:
			for _, value := range s.choices {
				found[value] = ""
			}
		}
	}
	return found
}
