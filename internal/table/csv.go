package table

import (
	"encoding/csv"
	"slices"
	"strings"
)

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
