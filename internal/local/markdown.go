package local

import (
	"regexp"
	"strings"
)

var (
	lineMark   = regexp.MustCompile(`^(#+|[-*•>]|\d\d?[.)])\s+`)
	inlineMark = regexp.MustCompile("\\B\\*\\*([^*\\s][^*]*)\\*\\*\\B|\\B`([^`]+)`\\B")
	tableRule  = regexp.MustCompile(`^\s*\|[ :]*--`)
	noWords    = regexp.MustCompile("^(```\\w*|[-|: ]*)$")
)

// asProse writes a message's lines as sentences, since the readers get it as one line and know no
// Markdown. Short items make one sentence, and so does a table's row, with its columns' names.
func asProse(text string) string {
	const shortItem = 6 // words
	var prose strings.Builder
	var header []string
	var afterItem, afterShort, open bool
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		if line = strings.TrimSpace(line); noWords.MatchString(line) {
			continue
		}
		mark := lineMark.FindString(line)
		line = inlineMark.ReplaceAllString(line[len(mark):], "$1$2")
		switch cells := strings.Split(strings.Trim(line, "|"), "|"); {
		case len(cells) < 2 || line[0] != '|':
			header = nil
		case i+1 < len(lines) && tableRule.MatchString(lines[i+1]):
			header = cells
			continue
		default:
			line = rowAsProse(header, cells)
		}
		item := mark != "" && mark[0] != '#'
		short := item && len(strings.Fields(line)) <= shortItem
		switch {
		case open && short && afterShort:
			prose.WriteString(",")
		case open && item && !afterItem:
			prose.WriteString(":")
		case open:
			prose.WriteString(".")
		}
		prose.WriteString(" " + line)
		afterItem, afterShort, open = item, short, !strings.ContainsAny(line[len(line)-1:], ".,:;?!")
	}
	return prose.String()
}

func rowAsProse(header, cells []string) string {
	const longestName = 60 // bytes; each row repeats it
	for i := range cells {
		if cells[i] = strings.TrimSpace(cells[i]); i < len(header) && len(header[i]) <= longestName {
			cells[i] = strings.TrimSpace(header[i]) + ": " + cells[i]
		}
	}
	return strings.Join(cells, ", ") + "."
}
