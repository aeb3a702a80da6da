package table

import (
	"encoding/csv"
	"regexp"
	"slices"
	"strings"
)

// rows returns the header and the cells as lines of markup.
func (t Table) rows(escape func(string) string, number func(Cell) string) [][]string {
	rows := make([][]string, len(t.Rows)+1)
	for column, name := range t.Header {
		rows[0] = append(rows[0], escape(name))
		for row := range t.Rows {
			cell := t.cell(row, column)
			markup := escape(cell.text)
			if cell.numeric {
				markup = number(cell)
			}
			rows[row+1] = append(rows[row+1], markup)
		}
	}
	return rows
}

func (t Table) alignments(left, right string) []string {
	marks := make([]string, len(t.Header))
	for column := range marks {
		marks[column] = left
		if numeric, _ := t.shape(column); numeric {
			marks[column] = right
		}
	}
	return marks
}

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
				b.WriteString("|" + strings.Join(t.alignments("---", "--:"), "|") + "|\n")
			}
		}
		blocks = append(blocks, b.String())
	}
	for _, note := range t.Notes {
		blocks = append(blocks, escapeMarkdown(note)+"\n")
	}
	return strings.Join(blocks, "\n")
}

// Brackets and stars are braced because \\ and \midrule would take them as arguments.
var latexSyntax = strings.NewReplacer(
	`\`, `\textbackslash{}`, `{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`, `%`, `\%`, `_`, `\_`,
	`^`, `\textasciicircum{}`, `~`, `\textasciitilde{}`, `<`, `\textless{}`, `>`, `\textgreater{}`,
	`|`, `\textbar{}`, `[`, `{[}`, `]`, `{]}`, `*`, `{*}`, `--`, `-{}-`, "`", `\textasciigrave{}`,
)

func escapeLaTeX(s string) string { return latexSyntax.Replace(oneLine(s)) }

func latexNumber(c Cell) string {
	signed := strings.NewReplacer("e-", "e-", "-", "$-$").Replace(c.String())
	if mean, intervals, ok := strings.Cut(signed, " "); ok {
		return mean + ` {\scriptsize ` + intervals + `}`
	}
	return signed
}

func renderLaTeX(t Table) string {
	lines := []string{`\begin{table}`, `\centering`}
	if t.Title != "" {
		lines = append(lines, `\caption{`+escapeLaTeX(t.Title)+`}`)
	}
	if len(t.Rows) > 0 {
		lines = append(lines, `\begin{tabular}{`+strings.Join(t.alignments("l", "r"), "")+`}`, `\toprule`)
		for i, row := range t.rows(escapeLaTeX, latexNumber) {
			lines = append(lines, strings.Join(row, " & ")+` \\`)
			if i == 0 {
				lines = append(lines, `\midrule`)
			}
		}
		lines = append(lines, `\bottomrule`, `\end{tabular}`)
	}
	for _, note := range t.Notes {
		lines = append(lines, `\par{\footnotesize `+escapeLaTeX(note)+`}`)
	}
	return strings.Join(append(lines, `\end{table}`, ""), "\n")
}

// defuse marks text that a spreadsheet would run as a formula.
func defuse(s string) string {
	s = oneLine(s)
	for _, sign := range "=+-@＝＋－＠" {
		if strings.HasPrefix(strings.TrimSpace(s), string(sign)) {
			return "'" + s
		}
	}
	return s
}

var boundNames = []string{" low", " high", " low over conversations", " high over conversations"}

func renderCSV(t Table) string {
	if len(t.Header) == 0 {
		return ""
	}
	records := t.rows(defuse, func(c Cell) string { return strings.TrimPrefix(c.text, "+") })
	for column := len(t.Header) - 1; column >= 0; column-- {
		_, count := t.shape(column)
		for row, record := range records {
			bounds := make([]string, count)
			for i := range bounds {
				if row == 0 {
					bounds[i] = record[column] + boundNames[i]
				} else if cell := t.cell(row-1, column); i < len(cell.bounds) {
					bounds[i] = strings.TrimPrefix(cell.bounds[i], "+")
				}
			}
			records[row] = slices.Insert(record, column+1, bounds...)
		}
	}
	var b strings.Builder
	_ = csv.NewWriter(&b).WriteAll(records) // a Builder cannot fail
	return b.String()
}
