package table

import (
	"slices"
	"strings"
	"unicode"

	"github.com/jedib0t/go-pretty/v6/text"
)

// Width is the most columns that text takes. A wider table stacks its
// intervals, then wraps its text, and then goes on in a second block.
const Width = 100

const (
	gap           = "  "
	narrowestText = 16
	widestHeading = 20
)

// oneLine turns line breaks and other control characters into spaces.
func oneLine(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp) {
			return ' '
		}
		return r
	}, s)
}

// A column is laid out as lines for each row, the header first.
type column struct {
	cells   [][]string
	numeric bool
}

func (c column) width() int {
	widest := 0
	for _, line := range slices.Concat(c.cells...) {
		widest = max(widest, text.StringWidth(line))
	}
	return widest
}

func totalWidth(columns []column) int {
	total := -len(gap)
	for _, c := range columns {
		total += c.width() + len(gap)
	}
	return total
}

func renderText(t Table) string {
	lines := wrap(t.Title, Width)
	if len(t.Rows) > 0 {
		columns := layOut(t, false)
		if totalWidth(columns) > Width {
			columns = layOut(t, true)
		}
		for i, block := range split(fitText(columns)) {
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

// layOut makes the columns. Stacked, a clustered interval goes below the other.
func layOut(t Table, stacked bool) []column {
	columns := make([]column, len(t.Header))
	for i, name := range t.Header {
		c := &columns[i]
		c.numeric, _ = t.shape(i)
		c.cells = [][]string{{oneLine(name)}}
		if stacked && c.numeric {
			c.cells[0] = wrap(name, widestHeading)
		}
		padded := alignBounds(t, i)
		for _, cell := range padded {
			lines := []string{oneLine(cell.String())}
			if over, under, ok := strings.Cut(lines[0], "] ("); ok && stacked && cell.numeric {
				lines = []string{over + "]", "(" + under}
			}
			c.cells = append(c.cells, lines)
		}
	}
	return columns
}

// alignBounds returns a column's cells with their bounds padded to line up.
func alignBounds(t Table, column int) []Cell {
	var widths [2]int
	cells := make([]Cell, len(t.Rows))
	for row := range cells {
		cells[row] = t.cell(row, column)
		for i, bound := range cells[row].bounds {
			widths[i%2] = max(widths[i%2], len(bound))
		}
	}
	for row, cell := range cells {
		cells[row].bounds = make([]string, len(cell.bounds))
		for i, bound := range cell.bounds {
			cells[row].bounds[i] = strings.Repeat(" ", widths[i%2]-len(bound)) + bound
		}
	}
	return cells
}

// fitText wraps the widest columns of text until the table fits.
func fitText(columns []column) []column {
	limits := make([]int, len(columns))
	for i, c := range columns {
		if !c.numeric {
			limits[i] = min(c.width(), Width)
		}
	}
	excess := totalWidth(columns) - Width
	for i, c := range columns {
		if !c.numeric {
			excess -= c.width() - limits[i]
		}
	}
	for ; excess > 0 && slices.Max(limits) > narrowestText; excess-- {
		limits[slices.Index(limits, slices.Max(limits))]--
	}
	for i, c := range columns {
		if !c.numeric && c.width() > limits[i] {
			for row, lines := range c.cells {
				c.cells[row] = wrap(strings.Join(lines, " "), limits[i])
			}
		}
	}
	return columns
}

// split divides columns into blocks that fit, each led by the first column.
func split(columns []column) [][]column {
	blocks := [][]column{{columns[0]}}
	for _, c := range columns[1:] {
		if last := blocks[len(blocks)-1]; len(last) > 1 && totalWidth(last)+len(gap)+c.width() > Width {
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
	lines := strings.Split(text.WrapSoft(oneLine(s), width), "\n")
	for i, line := range lines {
		lines[i] = strings.TrimRight(line, " ")
	}
	return lines
}

func grid(columns []column) []string {
	var out []string
	widths := make([]int, len(columns))
	for i, c := range columns {
		widths[i] = c.width()
	}
	for row := range columns[0].cells {
		height := 1
		for _, c := range columns {
			height = max(height, len(c.cells[row]))
		}
		for line := range height {
			parts := make([]string, len(columns))
			for i, c := range columns {
				if line < len(c.cells[row]) {
					parts[i] = c.cells[row][line]
				}
				padding := strings.Repeat(" ", widths[i]-text.StringWidth(parts[i]))
				if c.numeric {
					parts[i] = padding + parts[i]
				} else {
					parts[i] += padding
				}
			}
			out = append(out, strings.TrimRight(strings.Join(parts, gap), " "))
		}
		if row == 0 {
			out = append(out, strings.Repeat("-", totalWidth(columns)))
		}
	}
	return out
}
