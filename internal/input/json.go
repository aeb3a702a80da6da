package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/transform"
)

// maxDepth is how deeply JSON may nest.
const maxDepth = 1000

// A Value is one JSON value with the line that it starts on.
type Value struct {
	JSON json.RawMessage
	Line int
}

// JSONItems splits text into its top-level JSON values, or the items of those that
// are lists, so that it reads one document and JSON Lines alike. An error gives the line and column.
func JSONItems(text []byte) (values []Value, err error) {
	err = scanItems(bytes.NewReader(text), func(v Value) error {
		values = append(values, v)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return values, nil
}

// FileItems is [JSONItems] for a file of any length. It holds one item at a time,
// of at most [MaxSize], and ends after an error, which names the file.
func FileItems(path string) iter.Seq2[Value, error] {
	return func(yield func(Value, error) bool) {
		text, err := Open(path)
		if err != nil {
			yield(Value{}, err)
			return
		}
		defer text.Close() //nolint:errcheck // only read from
		stopped := errors.New("the caller wants no more")
		err = scanItems(text, func(v Value) error {
			if !yield(v, nil) {
				return stopped
			}
			return nil
		})
		if err != nil && !errors.Is(err, stopped) {
			yield(Value{}, fmt.Errorf("%s: %w", path, err))
		}
	}
}

func scanItems(text io.Reader, visit func(Value) error) error {
	d := NewJSONDecoder(text, 1)
	value := func(byte) error {
		v, err := d.Value()
		if err != nil {
			return err
		}
		return visit(v)
	}
	return d.Values(func(first byte) error {
		if first == '[' {
			return d.List(value)
		}
		return value(first)
	})
}

// unquote returns the text of a valid JSON string.
func unquote(raw json.RawMessage) (text string) {
	if bytes.IndexByte(raw, '\\') < 0 {
		return string(raw[1 : len(raw)-1])
	}
	_ = json.Unmarshal(raw, &text)
	return text
}

// Unmarshal is [json.Unmarshal] with an error that speaks of the file, not of
// Go's types. It names the field at fault, or else whole.
func Unmarshal(raw []byte, into any, whole string) error {
	err := json.Unmarshal(raw, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s holds an unexpected JSON %s", cmp.Or(mismatch.Field, whole), mismatch.Value)
	}
	return err
}

// A JSONDecoder walks through JSON of any length. To [jsontext.Decoder] it adds
// lines, limits, and the slips that are read anyway; see [mender].
//
// Its methods call a function with the first byte of each value that they come
// to, which must read that value with Value, List or Object.
type JSONDecoder struct {
	tokens *jsontext.Decoder
	text   keptText // from the offset on
	offset int64
	place  // of the offset
}

// NewJSONDecoder reads UTF-8 that starts on the given line of its file.
func NewJSONDecoder(text io.Reader, line int) *JSONDecoder {
	d := &JSONDecoder{place: place{line: line, column: 1}}
	d.text = keptText{in: transform.NewReader(text, new(mender)), limit: MaxSize, unit: "one JSON value"}
	d.tokens = jsontext.NewDecoder(&d.text, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	return d
}

// Line is the line of the value that is about to be read.
func (d *JSONDecoder) Line() int { return d.line }

// Values visits the top-level values.
func (d *JSONDecoder) Values(visit func(first byte) error) error { return d.each(0, visit) }

// List visits the items of a list.
func (d *JSONDecoder) List(visit func(first byte) error) error {
	_, _ = d.tokens.ReadToken() // the bracket that peek has seen
	return d.each(d.line, visit)
}

// each visits values up to the end of the list or object that began on the line start, or of the text if that is 0.
func (d *JSONDecoder) each(start int, visit func(first byte) error) error {
	for {
		first, err := d.peek(cmp.Or(start, d.line))
		switch {
		case start == 0 && errors.Is(err, io.EOF):
			return nil
		case first == ']' || first == '}':
			_, err = d.tokens.ReadToken()
			return d.explain(err, start)
		case err == nil:
			err = visit(first)
		}
		if err != nil {
			return err
		}
	}
}

// Object visits the members of an object.
func (d *JSONDecoder) Object(visit func(key string, first byte) error) error {
	start := d.line
	return d.List(func(byte) error {
		key, err := d.Value()
		if err != nil {
			return err
		}
		first, err := d.peek(start)
		if err != nil {
			return err
		}
		return visit(unquote(key.JSON), first)
	})
}

// Value reads the next value whole.
func (d *JSONDecoder) Value() (Value, error) {
	text, err := d.tokens.ReadValue()
	return Value{bytes.Clone(text), d.line}, d.explain(err, d.line)
}

// SkipFlat passes over an object if a glance shows that it holds no list or object.
func (d *JSONDecoder) SkipFlat() bool {
	inside, _, closed := bytes.Cut(d.text.kept.Bytes()[1:], []byte("}"))
	if !closed || bytes.ContainsAny(inside, `{[\`) || bytes.Count(inside, []byte(`"`))%2 != 0 {
		return false
	}
	_, err := d.tokens.ReadValue() // any error comes again
	return err == nil
}

// peek moves the place to the next token, inside a value that began on the line start.
func (d *JSONDecoder) peek(start int) (first byte, err error) {
	kind := d.tokens.PeekKind()
	if kind == 0 {
		_, err := d.tokens.ReadToken()
		return 0, d.explain(err, start)
	}
	unread := d.tokens.UnreadBuffer()
	d.moveTo(d.tokens.InputOffset() + int64(len(unread)-len(bytes.TrimLeft(unread, ",: \t\r\n"))))
	return byte(kind), nil
}

// moveTo returns the text that it has passed.
func (d *JSONDecoder) moveTo(offset int64) []byte {
	passed := d.text.kept.Next(int(max(offset-d.offset, 0)))
	d.offset += int64(len(passed))
	d.pass(passed)
	return passed
}

// explain words the decoder's error for a value that began on the line start.
func (d *JSONDecoder) explain(err error, start int) error {
	syntax, invalid := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case err == nil || err == io.EOF: //nolint:errorlint // only a bare one is the end of the text
		return err
	case d.text.err != nil || !invalid:
		return fmt.Errorf("line %d: %w", start, cutShort(cmp.Or(d.text.err, err)))
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("line %d: the JSON that starts here is cut short", start)
	}
	before, rest, why := d.moveTo(syntax.ByteOffset), d.text.kept.Bytes(), syntax.Err.Error()
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return bytes.HasPrefix(rest, []byte(p)) })
	}
	// These are the slips that people and their programs usually make.
	switch {
	case starts("//", "/*", "#"):
		why = "it has no comments"
	case starts("'", "“", "”"):
		why = `it takes only straight double quotes (")`
	case starts("```"):
		why = "take away the Markdown fence"
	case lastComma.Match(rest), starts("]", "}") && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		why = "take away the comma after the last item"
	}
	return fmt.Errorf("line %d, column %d: not valid JSON: %s", d.line, d.column, why)
}

var lastComma = regexp.MustCompile(`^,\s*[\]}]`)

// A place is where a character stands.
type place struct {
	line, column int
	afterCR      bool
}

func (p *place) pass(text []byte) {
	for _, b := range text {
		switch {
		case b == '\n' && p.afterCR:
		case b == '\n' || b == '\r':
			p.line, p.column = p.line+1, 1
		case utf8.RuneStart(b):
			p.column++
		}
		p.afterCR = b == '\r'
	}
}

// A mender bounds the nesting of JSON, and replaces the mendings outside its strings.
type mender struct {
	transform.NopResetter
	quoted, escaped bool
	depth           int
}

// mendings are the numbers that Python writes, and the byte order marks that joined files keep.
var mendings = [][2]string{{"-Infinity", "null"}, {"Infinity", "null"}, {"NaN", "null"}, {byteOrderMark, ""}}

func (m *mender) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
next:
	for ; read < len(src); read++ {
		switch b := src[read]; {
		case len(dst)-written < len("null"):
			return written, read, transform.ErrShortDst
		case m.escaped:
			m.escaped = false
		case b == '"':
			m.quoted = !m.quoted
		case m.quoted:
			m.escaped = b == '\\'
		case b == '[' || b == '{':
			if m.depth++; m.depth > maxDepth {
				return written, read, fmt.Errorf("the JSON is nested more than %d deep, which is the limit, or its brackets are not closed", maxDepth)
			}
		case b == ']' || b == '}':
			m.depth--
		case b == '-' || b == 'I' || b == 'N' || b == byteOrderMark[0]:
			if !atEOF && len(src)-read < len("-Infinity") {
				return written, read, transform.ErrShortSrc
			}
			for _, mending := range mendings {
				if bytes.HasPrefix(src[read:], []byte(mending[0])) {
					written, read = written+copy(dst[written:], mending[1]), read+len(mending[0])-1
					continue next
				}
			}
		}
		dst[written] = src[read]
		written++
	}
	return written, read, nil
}
