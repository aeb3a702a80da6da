package cli

import (
	"cmp"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/urfave/cli/v2"
)

const (
	helpWidth  = 100
	helpIndent = 32
)

// printHelp shows flags and their groups in the order declared, which the
// library's own help would sort by name.
func printHelp(w io.Writer, command *cli.Command) {
	fmt.Fprintf(w, "%s: %s\n\nUsage: %s\n", command.HelpName, command.Usage, strings.TrimSpace(command.HelpName+" [flags] "+command.ArgsUsage))
	if command.Description != "" {
		fmt.Fprintf(w, "\n%s\n", command.Description)
	}
	if command.UsageText != "" {
		fmt.Fprintf(w, "\nExamples:\n  %s\n", strings.ReplaceAll(command.UsageText, "\n", "\n  "))
	}
	var groups []string
	lines := map[string]string{}
	for _, f := range command.VisibleFlags() {
		group := "Flags"
		if c, ok := f.(cli.CategorizableFlag); ok {
			group = cmp.Or(c.GetCategory(), group)
		}
		if !slices.Contains(groups, group) {
			groups = append(groups, group)
		}
		if documented, ok := f.(cli.DocGenerationFlag); ok {
			lines[group] += flagHelp(documented)
		}
	}
	for _, group := range groups {
		fmt.Fprintf(w, "\n%s:\n%s", group, lines[group])
	}
}

// placeholder is the word of a flag's usage that stands for its value.
var placeholder = regexp.MustCompile("`([^`]+)`")

func flagHelp(f cli.DocGenerationFlag) string {
	var names []string
	for _, name := range f.Names() {
		switch {
		case len(name) == 1:
			names = append(names, "-"+name)
		case isNegatable(f):
			names = append(names, "--[no-]"+name)
		default:
			names = append(names, "--"+name)
		}
	}
	head, usage := "  "+strings.Join(names, ", "), f.GetUsage()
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
		head += "\n" + strings.Repeat(" ", helpIndent)
	}
	var b strings.Builder
	for line := range strings.Lines(text.WrapSoft(usage, helpWidth-helpIndent)) {
		fmt.Fprintf(&b, "%-*s%s\n", helpIndent, head, strings.TrimSpace(line))
		head = ""
	}
	return b.String()
}
