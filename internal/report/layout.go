package report

import (
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/samber/lo"
)

// The layout of the formats that have a page to fit: text and LaTeX. Widths are in characters.

const (
	gap           = "  "
	narrowestText = 16
)

func (c column) width() int {
	return lo.Max(lo.Map(slices.Concat(c.lines...), func(line string, _ int) int { return text.StringWidth(line) }))
}

func totalWidth(columns []column) int {
	return lo.SumBy(columns, column.width) + len(gap)*(len(columns)-1)
}

// layOut gives the columns their lines. The heading of numbers wraps at headingWidth.
func layOut(t Table, headingWidth int, lines func(column, Cell) []string) []column {
	return lo.Map(t.columns(), func(c column, _ int) column {
		if c.lines = [][]string{{oneLine(c.heading)}}; c.numeric {
			c.lines[0] = wrap(c.heading, headingWidth)
		}
		for _, cell := range c.cells {
			c.lines = append(c.lines, lines(c, cell))
		}
		return c
	})
}

// linesOf returns one row of the columns, as the parts of each of its lines.
func linesOf(columns []column, row int) [][]string {
	lines := [][]string{make([]string, len(columns))}
	for i, c := range columns {
		for n, part := range c.lines[row] {
			if n == len(lines) {
				lines = append(lines, make([]string, len(columns)))
			}
			lines[n][i] = part
		}
	}
	return lines
}

// fit divides columns into blocks of at most width. Text wraps only if that saves a block.
func fit(columns []column, width int) [][]column {
	whole, wrapped := split(columns, width), split(wrapText(columns, width), width)
	tooWide := func(block []column) bool { return totalWidth(block) > width }
	if len(wrapped) < len(whole) || slices.ContainsFunc(whole, tooWide) {
		return wrapped
	}
	return whole
}

// wrapText wraps the widest columns of text until the table fits.
func wrapText(columns []column, width int) []column {
	widths := lo.Map(columns, func(c column, _ int) int { return lo.Ternary(c.numeric, 0, c.width()) }) // of the text
	for excess := totalWidth(columns) - width; excess > 0 && slices.Max(widths) > narrowestText; excess-- {
		widths[slices.Index(widths, slices.Max(widths))]--
	}
	return lo.Map(columns, func(c column, i int) column {
		if !c.numeric && c.width() > widths[i] {
			c.lines = lo.Map(c.lines, func(lines []string, _ int) []string { return wrap(strings.Join(lines, " "), widths[i]) })
		}
		return c
	})
}

// split divides columns into blocks that fit, each led by the first column.
func split(columns []column, width int) [][]column {
	blocks := [][]column{{columns[0]}}
	for _, c := range columns[1:] {
		if last := blocks[len(blocks)-1]; len(last) > 1 && totalWidth(last)+len(gap)+c.width() > width {
			blocks = append(blocks, []column{columns[0]})
		}
		blocks[len(blocks)-1] = append(blocks[len(blocks)-1], c)
	}
	return blocks
}

func wrap(s string, width int) []string {
	if s == "" {
		return nil
	}
	return lo.Map(strings.Split(text.WrapSoft(oneLine(s), width), "\n"), func(line string, _ int) string { return strings.TrimRight(line, " ") })
}

// Width is the most columns that text takes. A wider table stacks its
// intervals, then wraps its text, and then goes on in a second block.
const Width = 100

const widestHeading = 20

func renderText(t Table) string {
	lines := wrap(t.Title, Width)
	if len(t.Rows) > 0 {
		columns := layOut(t, Width, func(c column, cell Cell) []string { return []string{strings.Join(cell.parts(c.padding), " ")} })
		if totalWidth(columns) > Width {
			columns = layOut(t, widestHeading, clusteredBelow)
		}
		for i, block := range fit(columns, Width) {
			if i > 0 {
				lines = append(lines, "")
			}
			lines = append(lines, grid(block)...)
		}
	}
	for _, note := range t.Notes {
		lines = append(lines, wrap(note, Width)...)
	}
	return strings.Join(append(lines, ""), "\n")
}

// clusteredBelow puts the interval over conversations on a line of its own.
func clusteredBelow(c column, cell Cell) []string {
	parts := cell.parts(c.padding)
	return append([]string{strings.Join(lo.Take(parts, 2), " ")}, lo.Drop(parts, 2)...)
}

func grid(columns []column) (out []string) {
	widths := lo.Map(columns, func(c column, _ int) int { return c.width() })
	for row := range columns[0].lines {
		for _, parts := range linesOf(columns, row) {
			for i, c := range columns {
				padding := strings.Repeat(" ", widths[i]-text.StringWidth(parts[i]))
				parts[i] = lo.Ternary(c.numeric, padding+parts[i], parts[i]+padding)
			}
			out = append(out, strings.TrimRight(strings.Join(parts, gap), " "))
		}
		if row == 0 {
			out = append(out, strings.Repeat("-", totalWidth(columns)))
		}
	}
	return out
}
