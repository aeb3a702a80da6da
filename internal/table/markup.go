package table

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
