package input

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"
)

// A Field is one value of a record.
type Field struct {
	Text string          // a string, or a number or boolean as written
	JSON json.RawMessage // a list or an object
}

// A Record holds the fields that have a value, by their column's first name.
type Record struct {
	Line   int
	Fields map[string]Field
}

// Text returns a field without surrounding space, or "".
func (r Record) Text(column string) string { return strings.TrimSpace(r.Fields[column].Text) }

// Scalars returns an error if one of the columns holds a list or an object.
func (r Record) Scalars(columns ...string) error {
	for _, column := range columns {
		if r.Fields[column].JSON != nil {
			return fmt.Errorf("line %d: the %s must be text, not a list or an object", r.Line, column)
		}
	}
	return nil
}

// A RecordReader makes the records of one file.
type RecordReader struct {
	names  map[string]columnName
	seen   map[string]bool // columns, with or without a value
	unread map[string]bool
}

type columnName struct {
	column string
	rank   int
}

// NewRecordReader takes each column's names, best first, separated by spaces. Case,
// spaces and punctuation make no difference to a name.
func NewRecordReader(columns ...string) *RecordReader {
	r := &RecordReader{names: map[string]columnName{}, seen: map[string]bool{}, unread: map[string]bool{}}
	for _, column := range columns {
		names := strings.Fields(column)
		for rank, n := range names {
			r.names[fold(n)] = columnName{names[0], rank}
		}
	}
	return r
}

func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// lookUp also knows a name with a remark in brackets, such as "Time (local)".
func (r *RecordReader) lookUp(written string) (columnName, bool) {
	if n, ok := r.names[written]; ok {
		return n, true
	}
	written, _, _ = strings.Cut(written, "(")
	n, ok := r.names[fold(written)]
	return n, ok
}

// Has reports whether the file has shown one of the columns so far.
func (r *RecordReader) Has(columns ...string) bool {
	return slices.ContainsFunc(columns, func(c string) bool { return r.seen[c] })
}

// Unread lists the file's fields that belong to no column.
func (r *RecordReader) Unread() []string { return slices.Sorted(maps.Keys(r.unread)) }

func (r *RecordReader) passOver(written string) {
	const most = 20
	if written != "" && len(r.unread) < most {
		r.unread[fmt.Sprintf("%.40s", written)] = true
	}
}

// Members returns the members of a JSON object.
func Members(v Value) (members map[string]json.RawMessage, err error) {
	if json.Unmarshal(v.JSON, &members) != nil {
		return nil, fmt.Errorf("line %d: expected a JSON object, found %.40q", v.Line, v.JSON)
	}
	return members, nil
}

// Object makes a record of a JSON object's members.
func (r *RecordReader) Object(line int, members map[string]json.RawMessage) Record {
	record, ranks := Record{line, map[string]Field{}}, map[string]int{}
	for _, key := range slices.Sorted(maps.Keys(members)) {
		n, known := r.lookUp(key)
		if !known {
			r.passOver(key)
			continue
		}
		r.seen[n.column] = true
		field := FieldOf(members[key])
		if best, taken := ranks[n.column]; (field.Text != "" || field.JSON != nil) && (!taken || n.rank < best) {
			record.Fields[n.column], ranks[n.column] = field, n.rank
		}
	}
	return record
}

// FieldOf reads a valid JSON value, or none.
func FieldOf(raw json.RawMessage) (f Field) {
	switch {
	case len(raw) == 0 || raw[0] == 'n':
	case raw[0] == '{' || raw[0] == '[':
		f.JSON = raw
	case raw[0] == '"':
		f.Text = unquote(raw)
	default:
		f.Text = string(raw)
	}
	return f
}

// IsJSON reports whether text that begins with head is meant as JSON. A title
// such as "[Chat]" is not, and a comment above JSON does not make it a table.
func IsJSON(head []byte) bool {
	lines := strings.FieldsFunc(string(head), func(r rune) bool { return r == '\n' || r == '\r' })
	for len(lines) > 0 && slices.ContainsFunc([]string{"//", "/*", "#", "```"}, func(p string) bool { return strings.HasPrefix(lines[0], p) }) {
		lines = lines[1:]
	}
	text := strings.TrimSpace(strings.Join(lines, " "))
	rest, listed := strings.CutPrefix(text, "[")
	return strings.HasPrefix(text, "{") || listed && strings.IndexAny(strings.TrimSpace(rest)+"]", `{[]"/`) == 0
}

// titleLines is how far down a file its header may stand.
const titleLines = 50

// A Table is text with plain line ends whose header was found.
type Table struct {
	Title string // the lines above the header

	separator rune
}

// FindTable looks in the start of a text for a header with one column from each of the groups.
func (r *RecordReader) FindTable(text string, groups ...[]string) (Table, bool) {
	start, count := 0, 0
	for line := range strings.Lines(text) {
		for _, separator := range ",;\t|" {
			cells := splitLine(line[:min(len(line), 64<<10)], separator)
			lacks := func(group []string) bool {
				return !slices.ContainsFunc(cells, func(cell string) bool {
					n, _ := r.lookUp(cell)
					return slices.Contains(group, n.column)
				})
			}
			if !slices.ContainsFunc(groups, lacks) {
				return Table{text[:start], separator}, true
			}
		}
		if start, count = start+len(line), count+1; count == titleLines {
			break
		}
	}
	return Table{}, false
}

func newCSV(text io.Reader, separator rune) *csv.Reader {
	r := csv.NewReader(text)
	r.Comma, r.FieldsPerRecord, r.TrimLeadingSpace = separator, -1, separator != '\t'
	return r
}

// splitLine is lenient about quotes, which on one line cannot swallow other rows.
func splitLine(line string, separator rune) []string {
	r := newCSV(strings.NewReader(line), separator)
	r.LazyQuotes = true
	cells, _ := r.Read() // only an empty line fails
	return cells
}

// Rows visits the records of the whole text in which the table was found, except
// empty rows and repeats of the header.
func (r *RecordReader) Rows(t Table, text io.Reader, visit func(Record) error) error {
	if _, err := io.CopyN(io.Discard, text, int64(len(t.Title))); err != nil {
		return err
	}
	raw := &keptText{in: text, limit: maxRow, unit: "a row, or a quote that is not closed,"} // to read a row again if its quotes are loose
	above, in := strings.Count(t.Title, "\n"), newCSV(raw, t.separator)
	in.ReuseRecord = true
	var header []string
	var columns map[string]int
	for {
		cells, line, err := t.next(in, raw)
		if err == nil && header == nil {
			header = slices.Clone(cells)
			columns, err = r.choose(header)
		}
		switch line += above; {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && line == above: // not the table's fault
			return err
		case err != nil:
			return fmt.Errorf("line %d: %w", line, err)
		case len(cells) == 0 || slices.Equal(cells, header):
			continue
		case len(cells) > len(header):
			return fmt.Errorf("line %d has %d cells, but the header has %d: put double quotes around text that holds %q", line, len(cells), len(header), t.separator)
		}
		record := Record{line, make(map[string]Field, len(columns))}
		for column, i := range columns {
			if i < len(cells) && cells[i] != "" {
				record.Fields[column] = Field{Text: cells[i]}
			}
		}
		if err := visit(record); err != nil {
			return err
		}
	}
}

// maxRow keeps a quote that is never closed from filling memory.
const maxRow = 64 << 20

// next returns a row's trimmed cells, less any empty ones at its end.
func (t Table) next(in *csv.Reader, text *keptText) (cells []string, line int, err error) {
	start := in.InputOffset()
	cells, err = in.Read()
	row := text.kept.Next(int(in.InputOffset() - start))
	if fault, ok := errors.AsType[*csv.ParseError](err); ok {
		line = fault.StartLine
		switch raw := strings.TrimLeft(string(row), "\n"); {
		case fault.Line == line && t.separator == '\t': // many programs never quote between tabs
			cells = strings.Split(raw, "\t")
		case fault.Line == line && errors.Is(err, csv.ErrBareQuote):
			cells = splitLine(raw, t.separator)
		default:
			return nil, line, errors.New(`a cell that opens with " must close with one, just before the separator, and double any inside it`)
		}
	} else if err != nil {
		return nil, 0, err
	} else {
		line, _ = in.FieldPos(0)
	}
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells, line, nil
}

// choose gives each column the cell of the header that names it best.
func (r *RecordReader) choose(header []string) (map[string]int, error) {
	columns, ranks := map[string]int{}, map[string]int{}
	for i, cell := range header {
		n, known := r.lookUp(cell)
		switch best, taken := ranks[n.column]; {
		case !known || taken && n.rank > best:
			r.passOver(cell)
		case taken && n.rank == best:
			return nil, fmt.Errorf("two columns are called %.40q: rename one", cell)
		default:
			if taken {
				r.passOver(header[columns[n.column]])
			}
			columns[n.column], ranks[n.column], r.seen[n.column] = i, n.rank, true
		}
	}
	return columns, nil
}
