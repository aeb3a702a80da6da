package cli

import (
	"embed"
	"fmt"
	"io"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/evimem-go/evimem/internal/names"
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
	for _, c := range subcommands() {
		if c.group != group {
			group = c.group
			fmt.Fprintf(w, "\n%s:\n", group)
		}
		fmt.Fprintf(w, "  %-11s %s\n", c.name, c.summary)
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
func printHelp(w io.Writer, c command, all bool) {
	usage := c.name
	if len(c.flags) > 0 {
		usage += " [flags]"
	}
	fmt.Fprintf(w, "%s: %s\n\nUsage: %s\n\n", c.name, c.summary, strings.TrimSpace(usage+" "+c.args))
	fmt.Fprint(w, wrap("", oneLine(c.description), 0, helpWidth))
	fmt.Fprintf(w, "\nExamples:\n  %s\n", strings.ReplaceAll(c.examples, "\n", "\n  "))

	var groups []string
	explained, named := map[string]string{}, map[string][]string{}
	for _, o := range visible(c.flags) {
		groups = append(groups, o.group)
		homes, shared := explainedIn[o.group]
		if !all && (shared && !slices.Contains(homes, c.name) || o.isRare) {
			named[o.group] = append(named[o.group], o.written())
		} else {
			explained[o.group] += o.help()
		}
	}
	for _, group := range names.Distinct(groups) {
		list := strings.Join(named[group], ", ")
		if explained[group] != "" && list != "" {
			list = "also " + list
		}
		fmt.Fprintf(w, "\n%s:\n%s%s", group, explained[group], wrap("", list, 2, helpWidth-2))
	}
	if len(named) > 0 {
		fmt.Fprintf(w, "\n%s %s explains every flag.\n", c.name, helpAllFlag)
	}
}

// help explains a flag. The word of its usage that is in backquotes stands for its value.
func (o option) help() string {
	head, usage := "  "+o.written(), strings.ReplaceAll(o.usage, "`", "")
	if len(o.alias) == 1 {
		head += ", -" + o.alias
	} else if o.alias != "" {
		head += ", --" + o.alias
	}
	if parts := strings.Split(o.usage, "`"); len(parts) > 1 {
		head += " " + parts[1]
	}
	if o.kind != isSwitch && o.usual != "" && o.usual != "0" {
		usage += " (default: " + o.usual + ")"
	}
	if len(head) >= helpIndent-1 {
		return head + "\n" + wrap("", usage, helpIndent, helpWidth-helpIndent)
	}
	return wrap(head, usage, helpIndent, helpWidth-helpIndent)
}

func (o option) written() string {
	if o.isNegatable() {
		return "--[no-]" + o.name
	}
	return "--" + o.name
}

// wrap fills indented lines with the words of body. The first line's indent holds head.
func wrap(head, body string, indent, width int) string {
	var b strings.Builder
	for line := range strings.Lines(text.WrapSoft(body, width)) {
		fmt.Fprintf(&b, "%-*s%s\n", indent, head, strings.TrimSpace(line))
		head = ""
	}
	return b.String()
}

// completeFlag is how the scripts ask a program what may come next, so they never
// go out of date. It is followed by the words typed, the last of them unfinished.
const completeFlag = "--complete"

//go:embed completion
var completionScripts embed.FS

var shells = []string{"bash", "zsh", "fish"}

func printCompletionScript(s *session) error {
	script, err := completionScripts.ReadFile("completion/" + s.Args().First())
	if err != nil || s.NArg() != 1 {
		return usagef("name one shell: %s", strings.Join(shells, ", "))
	}
	_, err = s.stdout.Write(script)
	return err
}

// printCandidates prints each word that may take the place of the last one, with any description after a tab.
func printCandidates(w io.Writer, program string, words []string) {
	if len(words) == 0 {
		return
	}
	before, typed := words[:len(words)-1], words[len(words)-1]
	found := map[string]string{}
	offer := func(prefix string, choices []string) {
		for _, choice := range choices {
			found[prefix+choice] = ""
		}
	}
	c, _, err := findCommand(program, words)
	known := spellings(visible(c.flags))
	switch flag, _, hasValue := strings.Cut(typed, "="); {
	case program == "iris" && !strings.HasPrefix(typed, "-") && (len(before) == 0 || slices.Equal(before, []string{"help"})):
		for _, c := range subcommands() {
			found[c.name] = c.summary
		}
	case err != nil || slices.Contains(before, "--"):
	case c.name == "iris completion":
		offer("", shells)
	case strings.HasPrefix(typed, "--") && hasValue:
		offer(flag+"=", known[flag[2:]].choices)
	case strings.HasPrefix(typed, "-"):
		found = map[string]string{helpFlag: "show the main flags", helpAllFlag: "explain every flag", versionFlag: "name this build"}
		for name, o := range known {
			if found["--"+name] = strings.ReplaceAll(o.usage, "`", ""); o.negated {
				found["--"+name] = "switch off --" + o.name
			}
		}
	case len(before) > 0 && strings.HasPrefix(before[len(before)-1], "--"):
		offer("", known[before[len(before)-1][2:]].choices)
	}
	for _, word := range slices.Sorted(maps.Keys(found)) {
		if strings.HasPrefix(word, typed) {
			fmt.Fprintln(w, strings.TrimSpace(word+"\t"+found[word]))
		}
	}
}
