package report

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/internal/score"
)

// A Format is a way to render a table.
type Format string

// The formats.
const (
	Text     Format = "text"
	Markdown Format = "markdown"
	CSV      Format = "csv"
	LaTeX    Format = "latex" // needs the booktabs and graphicx packages
)

// ParseFormat returns the format of the given name. The empty name is Text.
func ParseFormat(name string) (Format, error) {
	lower := strings.ToLower(name)
	format := cmp.Or(map[string]Format{"": Text, "txt": Text, "md": Markdown, "tex": LaTeX}[lower], Format(lower))
	if renderers[format] == nil {
		return "", fmt.Errorf("unknown format %q: use text, markdown, csv or latex", name)
	}
	return format, nil
}

var renderers = map[Format]func(Table) string{Text: renderText, Markdown: renderMarkdown, CSV: renderCSV, LaTeX: renderLaTeX}

// A Table is a grid of cells. Columns of numbers are aligned to the right.
// Whatever a cell holds stays text: it cannot become markup, a command, a
// terminal escape or a spreadsheet formula.
type Table struct {
	Title  string
	Header []string
	Rows   [][]Cell // a short row is padded with empty cells
	Notes  []string // sentences that follow the table; CSV has no room for them
	Whole  bool     // LaTeX shrinks it to one float, however wide it is
}

// Add appends a row.
func (t *Table) Add(cells ...Cell) { t.Rows = append(t.Rows, cells) }

// Notef appends a note.
func (t *Table) Notef(format string, args ...any) {
	t.Notes = append(t.Notes, fmt.Sprintf(format, args...))
}

// Write renders the tables one after another. Except in CSV, it ends with a
// legend if any of them holds an interval.
func Write(w io.Writer, format Format, tables ...Table) error {
	parts := make([]string, len(tables))
	for i, t := range tables {
		if i == len(tables)-1 {
			t.Notes = slices.Concat(t.Notes, legend(tables))
		}
		parts[i] = renderers[format](t)
	}
	_, err := io.WriteString(w, strings.Join(parts, "\n"))
	return err
}

func legend(tables []Table) []string {
	var notes []string
	for _, t := range tables {
		for _, cell := range slices.Concat(t.Rows...) {
			if len(cell.bounds) == 4 {
				return []string{"Percent, with 95% intervals: [over questions] (over conversations)."}
			}
			if len(cell.bounds) == 2 {
				notes = []string{"Percent, with [95% intervals over questions]."}
			}
		}
	}
	return notes
}

func (t Table) cell(row, column int) Cell {
	if column < len(t.Rows[row]) {
		return t.Rows[row][column]
	}
	return Cell{}
}

// shape reports whether a column holds numbers, and the most bounds that one has.
func (t Table) shape(column int) (numeric bool, bounds int) {
	for row := range t.Rows {
		cell := t.cell(row, column)
		numeric, bounds = numeric || cell.numeric, max(bounds, len(cell.bounds))
	}
	return numeric, bounds
}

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

// A Cell is text or a number. The zero Cell is empty.
type Cell struct {
	text    string
	numeric bool
	bounds  []string // low and high over questions, then over conversations
}

// String is a cell of text.
func String(s string) Cell { return Cell{text: s} }

// Int is a cell with a count.
func Int(n int) Cell { return Cell{text: strconv.Itoa(n), numeric: true} }

// Float is a cell with a number, to so many decimals.
func Float(x float64, decimals int) Cell {
	return Cell{text: strconv.FormatFloat(x, 'f', decimals, 64), numeric: true}
}

// PValue is a cell with a p-value, which never rounds to zero.
func PValue(p float64) Cell {
	if p < 0.001 {
		return Cell{text: strconv.FormatFloat(max(p, 1e-300), 'e', 0, 64), numeric: true}
	}
	return Float(p, 3)
}

// Percent is a cell with a score and its intervals. CSV gives each bound a
// column. It is empty if no question was scored.
func Percent(e score.Estimate) Cell { return estimate(e, "%.1f") }

// Change is [Percent] with signs, for a difference.
func Change(e score.Estimate) Cell { return estimate(e, "%+.1f") }

func estimate(e score.Estimate, verb string) Cell {
	if e.N == 0 {
		return Cell{}
	}
	percent := func(x float64) string {
		if math.Abs(x) < 0.0005 {
			return "0.0"
		}
		return fmt.Sprintf(verb, 100*x)
	}
	cell := Cell{text: percent(e.Mean), numeric: true, bounds: []string{percent(e.Interval.Lo), percent(e.Interval.Hi)}}
	if e.Clustered != nil {
		cell.bounds = append(cell.bounds, percent(e.Clustered.Lo), percent(e.Clustered.Hi))
	}
	return cell
}

// String is the cell on one line, such as "50.1 [47.5, 52.7]".
func (c Cell) String() string { return strings.Join(c.parts(), " ") }

// parts returns the text, and then each interval.
func (c Cell) parts() []string {
	parts := []string{c.text}
	if len(c.bounds) >= 2 {
		parts = append(parts, "["+c.bounds[0]+", "+c.bounds[1]+"]")
	}
	if len(c.bounds) == 4 {
		parts = append(parts, "("+c.bounds[2]+", "+c.bounds[3]+")")
	}
	return parts
}

// oneLine turns line breaks and other control characters into spaces.
func oneLine(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, s)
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
		numeric, _ := t.shape(column)
		rule += map[bool]string{false: "---|", true: "--:|"}[numeric]
	}
	return rule + "\n"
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

// Brackets and stars are braced because \\ and \midrule would take them as arguments.
var latexSyntax = strings.NewReplacer(
	`\`, `\textbackslash{}`, `{`, `\{`, `}`, `\}`, `$`, `\$`, `&`, `\&`, `#`, `\#`, `%`, `\%`, `_`, `\_`,
	`^`, `\textasciicircum{}`, `~`, `\textasciitilde{}`, `<`, `\textless{}`, `>`, `\textgreater{}`,
	`|`, `\textbar{}`, `[`, `{[}`, `]`, `{]}`, `*`, `{*}`, `--`, `-{}-`, "`", `\textasciigrave{}`,
)

var (
	// latexQuotes finds a quotation, whose opening mark LaTeX would set as a closing one.
	latexQuotes = regexp.MustCompile(`"([^"]*)"`)
	latexFigure = regexp.MustCompile(`^[\[(]?[-+]?\d[-+\d., ]*[\])]?$`)
	latexPower  = regexp.MustCompile(`^(\d)e-0?(\d+)$`)
)

func escapeLaTeX(s string) string {
	return latexQuotes.ReplaceAllString(latexSyntax.Replace(oneLine(s)), "``$1''")
}

// latexNumber sets a number or an interval. Their column may hold text too.
func latexNumber(part string) string {
	if latexPower.MatchString(part) {
		return latexPower.ReplaceAllString(part, `$$$1\times10^{-$2}$$`)
	}
	if !latexFigure.MatchString(part) {
		return escapeLaTeX(part)
	}
	signed := strings.ReplaceAll(part, "-", "$-$")
	if strings.Contains(part, ",") {
		return `{\scriptsize ` + signed + `}`
	}
	return signed
}

// What one float holds. It suits a text block of 16 by 21 cm, and shrinks to fit a narrower one.
const (
	latexWidth   = 110
	latexWidest  = 145 // of a Whole table, before its text wraps
	latexHeading = 13
	latexLines   = 42
)

// renderLaTeX sets the intervals under their mean. A table that is still too
// wide or too long for a page goes on in further floats.
func renderLaTeX(t Table) string {
	var tabulars [][]string
	if len(t.Rows) > 0 {
		columns := layOut(t, latexHeading, func(c Cell) []string {
			c.text = oneLine(c.text)
			return c.parts()
		})
		blocks := [][]column{wrapText(columns, latexWidest)}
		if !t.Whole {
			blocks = fit(columns, latexWidth)
		}
		for _, block := range blocks {
			tabulars = append(tabulars, latexTabulars(block)...)
		}
	}
	if len(tabulars) == 0 {
		tabulars = [][]string{nil}
	}
	lines := []string{`% Needs \usepackage{booktabs,graphicx}.`}
	for i, tabular := range tabulars {
		lines = append(lines, `\begin{table}`, `\centering\small\setlength{\tabcolsep}{4pt}`)
		if t.Title != "" && i == 0 {
			lines = append(lines, `\caption{`+escapeLaTeX(t.Title)+`}`)
		} else if t.Title != "" {
			lines = append(lines, `\caption{`+escapeLaTeX(t.Title)+` (continued)}`)
		}
		lines = append(lines, tabular...)
		if i == len(tabulars)-1 && len(t.Notes) > 0 {
			lines = append(lines, `\par\smallskip{\footnotesize\raggedright `+escapeLaTeX(strings.Join(t.Notes, " "))+`\par}`)
		}
		lines = append(lines, `\end{table}`)
	}
	return strings.Join(append(lines, ""), "\n")
}

// latexTabulars sets the columns, with the header repeated after every latexLines.
func latexTabulars(columns []column) [][]string {
	alignment := ""
	for _, c := range columns {
		alignment += map[bool]string{false: "l", true: "r"}[c.numeric]
	}
	var bodies [][]string
	previous := 0 // the height of the row above
	for row := 1; row < len(columns[0].cells); row++ {
		lines := latexRow(columns, row)
		if len(bodies) == 0 || len(bodies[len(bodies)-1])+len(lines) > latexLines {
			bodies = append(bodies, nil)
		} else if max(previous, len(lines)) > 1 {
			lines[0] = `\addlinespace[2pt] ` + lines[0]
		}
		bodies[len(bodies)-1], previous = append(bodies[len(bodies)-1], lines...), len(lines)
	}
	for i, body := range bodies {
		bodies[i] = slices.Concat(
			[]string{`\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%`, `\begin{tabular}{` + alignment + `}`, `\toprule`},
			latexRow(columns, 0), []string{`\midrule`}, body, []string{`\bottomrule`, `\end{tabular}}`})
	}
	return bodies
}

func latexRow(columns []column, row int) []string {
	var lines []string
	for _, parts := range linesOf(columns, row) {
		for i, part := range parts {
			if parts[i] = escapeLaTeX(part); row > 0 && columns[i].numeric {
				parts[i] = latexNumber(part)
			}
		}
		lines = append(lines, strings.Join(parts, " & ")+` \\`)
	}
	return lines
}
