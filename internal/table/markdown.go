package table

import (
	"regexp"
	"strings"
)

var markdownSyntax = regexp.MustCompile("[\\\\`*_\\[\\]<>|&~$#]")

func escapeMarkdown(s string) string { return markdownSyntax.ReplaceAllString(oneLine(s), `\$0`) }

func renderMarkdown(t Table) string {
	var blocks []string
	if t.Title != "" {
		blocks = append(blocks, "**"+escapeMarkdown(t.Title)+"**\n")
	}
	if len(t.Rows) > 0 {
		var b strings.Builder
		for i, row := range t.rows(escapeMarkdown, Cell.String) {
			b.WriteString("| " + strings.Join(row, " | ") + " |\n")
			if i == 0 {
				b.WriteString(markdownRule(t))
			}
		}
		blocks = append(blocks, b.String())
	}
	for _, note := range t.Notes {
		blocks = append(blocks, escapeMarkdown(note)+"\n")
	}
	return strings.Join(blocks, "\n")
}

// markdownRule aligns the columns of numbers to the right.
func markdownRule(t Table) string {
	rule := "|"
	for column := range t.Header {
		if numeric, _ := t.shape(column); numeric {
			rule += "--:|"
		} else {
			rule += "---|"
		}
	}
	return rule + "\n"
}
