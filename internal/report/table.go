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
	"unicode/utf8"

	"github.com/samber/lo"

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
	most := 0
	for _, t := range tables {
		for _, c := range t.columns() {
			most = max(most, c.bounds)
		}
	}
	return map[int][]string{
		2: {"Percent, with [95% intervals over questions]."},
		4: {"Percent, with 95% intervals: [over questions] (over conversations)."},
	}[most]
}

// A column is what every format renders a table from.
type column struct {
	heading string
	cells   []Cell
	numeric bool
	bounds  int        // the most that a cell has
	padding [2]int     // the widths of the widest low and high bound
	lines   [][]string // of the heading and of each cell; see [layOut]
}

func (t Table) columns() []column {
	return lo.Map(t.Header, func(heading string, i int) column {
		c := column{heading: heading}
		for _, row := range t.Rows {
			cell := lo.NthOrEmpty(row, i)
			c.cells, c.numeric, c.bounds = append(c.cells, cell), c.numeric || cell.numeric, max(c.bounds, len(cell.bounds))
			for n, bound := range cell.bounds {
				c.padding[n%2] = max(c.padding[n%2], len(bound))
			}
		}
		return c
	})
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
func (c Cell) String() string { return strings.Join(c.parts([2]int{}), " ") }

// parts returns the text, and then each interval with its bounds padded.
func (c Cell) parts(padding [2]int) []string {
	parts := []string{oneLine(c.text)}
	for i, format := range []string{"[%*s, %*s]", "(%*s, %*s)"}[:len(c.bounds)/2] {
		parts = append(parts, fmt.Sprintf(format, padding[0], c.bounds[2*i], padding[1], c.bounds[2*i+1]))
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
		lines := make([]string, 2+len(t.Rows))
		for _, c := range t.columns() {
			lines[0] += "| " + escapeMarkdown(c.heading) + " "
			lines[1] += lo.Ternary(c.numeric, "|--:", "|---")
			for row, cell := range c.cells {
				cell.text = escapeMarkdown(cell.text)
				lines[2+row] += "| " + cell.String() + " "
			}
		}
		blocks = append(blocks, strings.Join(lines, "|\n")+"|\n")
	}
	for _, note := range t.Notes {
		blocks = append(blocks, escapeMarkdown(note)+"\n")
	}
	return strings.Join(blocks, "\n")
}

// defuse marks text that a spreadsheet would run as a formula.
func defuse(s string) string {
	first, _ := utf8.DecodeRuneInString(strings.TrimSpace(oneLine(s)))
	if strings.ContainsRune("=+-@＝＋－＠", first) {
		return "'" + oneLine(s)
	}
	return oneLine(s)
}

// fieldNames follow a heading in CSV, where each bound has a column.
var fieldNames = []string{"", " low", " high", " low over conversations", " high over conversations"}

func (c Cell) fields() []string {
	if !c.numeric {
		return []string{defuse(c.text)}
	}
	return lo.Map(append([]string{c.text}, c.bounds...), func(n string, _ int) string { return strings.TrimPrefix(n, "+") })
}

func renderCSV(t Table) string {
	if len(t.Header) == 0 {
		return ""
	}
	records := make([][]string, 1+len(t.Rows))
	for _, c := range t.columns() {
		for i, name := range fieldNames[:1+c.bounds] {
			records[0] = append(records[0], defuse(c.heading)+name)
			for row, cell := range c.cells {
				records[1+row] = append(records[1+row], lo.NthOrEmpty(cell.fields(), i))
			}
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
	tabulars := [][]string{nil}
	if len(t.Rows) > 0 {
		columns := layOut(t, latexHeading, func(_ column, cell Cell) []string { return cell.parts([2]int{}) })
		blocks := [][]column{wrapText(columns, latexWidest)}
		if !t.Whole {
			blocks = fit(columns, latexWidth)
		}
		tabulars = lo.FlatMap(blocks, func(block []column, _ int) [][]string { return latexTabulars(block) })
	}
	lines := []string{`% Needs \usepackage{booktabs,graphicx}.`}
	for i, tabular := range tabulars {
		lines = append(lines, `\begin{table}`, `\centering\small\setlength{\tabcolsep}{4pt}`)
		if t.Title != "" {
			lines = append(lines, `\caption{`+escapeLaTeX(t.Title)+lo.Ternary(i > 0, " (continued)", "")+`}`)
		}
		lines = append(lines, tabular...)
		if i == len(tabulars)-1 && len(t.Notes) > 0 {
			lines = append(lines, `\par\smallskip{\footnotesize\raggedright `+escapeLaTeX(strings.Join(t.Notes, " "))+`\par}`)
		}
		lines = append(lines, `\end{table}`)
	}
	return strings.Join(lines, "\n") + "\n"
}

// latexTabulars sets the columns, with the header repeated after every latexLines.
func latexTabulars(columns []column) [][]string {
	alignment := strings.Join(lo.Map(columns, func(c column, _ int) string { return lo.Ternary(c.numeric, "r", "l") }), "")
	var bodies [][]string
	previous := 0 // the height of the row above
	for row := 1; row < len(columns[0].lines); row++ {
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

func latexRow(columns []column, row int) (lines []string) {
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
