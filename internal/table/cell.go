package table

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/internal/stats"
)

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
func Percent(e stats.Estimate) Cell { return estimate(e, "%.1f") }

// Change is [Percent] with signs, for a difference.
func Change(e stats.Estimate) Cell { return estimate(e, "%+.1f") }

func estimate(e stats.Estimate, verb string) Cell {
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
