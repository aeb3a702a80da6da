package table

import (
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
)

// Width is the most columns that text takes. A wider table stacks its
// intervals, then wraps its text, and then goes on in a second block.
const Width = 100

const widestHeading = 20

func renderText(t Table) string {
	lines := wrap(t.Title, Width)
	if len(t.Rows) > 0 {
		t = alignBounds(t)
		columns := layOut(t, Width, func(c Cell) []string { return []string{oneLine(c.String())} })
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
func clusteredBelow(c Cell) []string {
	parts := c.parts()
	if len(parts) == 3 {
		return []string{parts[0] + " " + parts[1], parts[2]}
	}
	return []string{oneLine(c.String())}
}

// alignBounds pads the bounds so that they line up in each column.
func alignBounds(t Table) Table {
	aligned := t
	aligned.Rows = make([][]Cell, len(t.Rows))
	for column := range t.Header {
		var widths [2]int
		for row := range t.Rows {
			for i, bound := range t.cell(row, column).bounds {
				widths[i%2] = max(widths[i%2], len(bound))
			}
		}
		for row := range t.Rows {
			cell := t.cell(row, column)
			cell.bounds = slices.Clone(cell.bounds)
			for i, bound := range cell.bounds {
				cell.bounds[i] = strings.Repeat(" ", widths[i%2]-len(bound)) + bound
			}
			aligned.Rows[row] = append(aligned.Rows[row], cell)
		}
	}
	return aligned
}

func grid(columns []column) []string {
	var out []string
	widths := make([]int, len(columns))
	for i, c := range columns {
		widths[i] = c.width()
	}
	for row := range columns[0].cells {
		for _, parts := range linesOf(columns, row) {
			for i, c := range columns {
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
