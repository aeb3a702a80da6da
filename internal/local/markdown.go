package local

import (
	"regexp"
	"strings"
)

var (
	lineMark   = regexp.MustCompile(`^(#+|[-*•>]|\d\d?[.)])\s+`)
	inlineMark = regexp.MustCompile("\\*\\*(\\S.*?)\\*\\*|`([^`]+)`")
	noWords    = regexp.MustCompile("^(```\\w*|[-|: ]*)$")
)

// asProse writes a message's lines as sentences, since the readers get it as one line and know no
// Markdown. Short items make one sentence, and so does a table's row, with its columns' names.
func asProse(text string) string {
	const shortItem = 6 // words
	var prose strings.Builder
	var header []string
	var afterItem, afterShort, open bool
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); noWords.MatchString(line) {
			continue
		}
		mark := lineMark.FindString(line)
		line = inlineMark.ReplaceAllString(line[len(mark):], "$1$2")
		if cells := strings.Split(strings.Trim(line, "|"), "|"); len(cells) < 2 || !strings.HasPrefix(line, "|") {
			header = nil
		} else if header == nil {
			header = cells
			continue
		} else {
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
	for i := range min(len(header), len(cells)) {
		cells[i] = strings.TrimSpace(header[i]) + ": " + strings.TrimSpace(cells[i])
	}
	return strings.Join(cells, ", ") + "."
}
