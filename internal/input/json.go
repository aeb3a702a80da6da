package input

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"unicode/utf8"
)

// maxDepth is how deeply JSON may nest.
const maxDepth = 1000

// ErrCutShort is wrapped by the error for text that ends inside a JSON value.
var ErrCutShort = errors.New("the JSON that starts here is cut short")

// A Value is one JSON value with the line that it starts on.
type Value struct {
	JSON json.RawMessage
	Line int
}

// JSONValues splits text into its top-level JSON values, so that it reads one
// document and JSON Lines alike. An error gives the line and column.
func JSONValues(text []byte) ([]Value, error) { return collect(text, false) }

// JSONItems is [JSONValues] for records, which may also come in JSON lists.
func JSONItems(text []byte) ([]Value, error) { return collect(text, true) }

func collect(text []byte, openLists bool) (values []Value, err error) {
	err = scan(bytes.NewReader(text), openLists, func(v Value) error {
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
		err = scan(text, true, func(v Value) error {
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

func scan(text io.Reader, openLists bool, visit func(Value) error) error {
	d := NewJSONDecoder(text, 1)
	value := func(byte) error {
		v, err := d.Value()
		if err != nil {
			return err
		}
		return visit(v)
	}
	return d.Values(func(first byte) error {
		if first == '[' && openLists {
			return d.List(value)
		}
		return value(first)
	})
}

// A JSONDecoder walks through JSON of any length. It finds where values end and
// leaves their grammar to encoding/json, whose own Decoder knows no lines and
// takes no limits. NaN and Infinity, which Python writes, are read as null.
//
// Its methods call a function with the first byte of each value that they come
// to, which must read that value with Value, List or Object.
type JSONDecoder struct {
	in *bufio.Reader
	place
}

// NewJSONDecoder reads UTF-8 that starts on the given line of its file.
func NewJSONDecoder(text io.Reader, line int) *JSONDecoder {
	return &JSONDecoder{bufio.NewReader(text), place{line: line, column: 1}}
}

// Line is the line of the value that is about to be read.
func (d *JSONDecoder) Line() int { return d.line }

// Values visits the top-level values.
func (d *JSONDecoder) Values(visit func(first byte) error) error {
	for {
		first, err := d.peek()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = visit(first)
		}
		if err != nil {
			return cutShort(err)
		}
	}
}

// List visits the items of a list.
func (d *JSONDecoder) List(visit func(first byte) error) error { return d.sequence(']', visit) }

// Object visits the members of an object.
func (d *JSONDecoder) Object(visit func(key string, first byte) error) error {
	return d.sequence('}', func(first byte) error {
		if first != '"' {
			rest, _ := d.in.Peek(utf8.UTFMax) // any error comes again
			return d.invalid(explain(nil, rest, errors.New("a key needs double quotes")))
		}
		key, err := d.Value()
		if err != nil {
			return err
		}
		if first, err = d.peek(); err == nil && first != ':' {
			return d.invalid("a colon is missing before this")
		} else if err == nil {
			first, err = d.skip()
		}
		if err != nil {
			return err
		}
		return visit(Unquote(key.JSON), first)
	})
}

// Unquote returns the text of a valid JSON string.
func Unquote(raw json.RawMessage) (text string) {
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

func (d *JSONDecoder) sequence(end byte, visit func(first byte) error) error {
	start := d.place
	next, err := d.skip()
	for err == nil && next != end {
		if err = visit(next); err == nil {
			next, err = d.peek()
		}
		if err != nil || next == end {
			break
		}
		if next != ',' {
			rest, _ := d.in.Peek(utf8.UTFMax) // any error comes again
			return d.invalid(explain(nil, rest, fmt.Errorf("a comma or a %c is missing before this", end)))
		}
		if next, err = d.skip(); next == end {
			return d.invalid(trailingComma)
		}
	}
	if errors.Is(err, io.EOF) {
		return start.cutShort()
	} else if err == nil {
		d.pass(end)
		_, err = d.in.Discard(1)
	}
	return err
}

// peek passes over space, and the byte order marks that joined files keep.
func (d *JSONDecoder) peek() (byte, error) {
	for {
		r, _, err := d.in.ReadRune()
		switch {
		case err != nil:
			return 0, err
		case r == ' ' || r == '\t' || r == '\r' || r == '\n':
			d.pass(byte(r))
		case r != '\ufeff':
			return byte(min(r, utf8.RuneSelf)), d.in.UnreadRune()
		}
	}
}

// skip passes the byte that peek returned, and peeks again.
func (d *JSONDecoder) skip() (byte, error) {
	b, err := d.in.ReadByte()
	if err != nil {
		return 0, err
	}
	d.pass(b)
	return d.peek()
}

// Value reads the next value whole.
func (d *JSONDecoder) Value() (Value, error) {
	start := d.place
	if text := d.simpleString(); text != nil {
		return Value{text, start.line}, nil
	}
	text, err := d.extent()
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return Value{}, fmt.Errorf("line %d: %w", start.line, err)
	case !json.Valid(text):
		return Value{}, start.locate(text)
	}
	return Value{text, start.line}, nil
}

// SkipFlat passes over an object, unchecked, if a glance shows that it holds no list or object.
func (d *JSONDecoder) SkipFlat() bool {
	ahead, _ := d.in.Peek(d.in.Buffered()) // which cannot fail
	inside, _, closed := bytes.Cut(ahead[1:], []byte("}"))
	if !closed || bytes.ContainsAny(inside, "{[\\\r\n") || bytes.Count(inside, []byte(`"`))%2 != 0 {
		return false
	}
	d.column, d.afterCR = d.column+utf8.RuneCount(inside)+len("{}"), false
	_, _ = d.in.Discard(len(inside) + len("{}"))
	return true
}

// simpleString is a short cut for most keys and values: strings without escapes.
func (d *JSONDecoder) simpleString() []byte {
	ahead, _ := d.in.Peek(d.in.Buffered()) // which cannot fail
	if len(ahead) == 0 || ahead[0] != '"' {
		return nil
	}
	for i, b := range ahead[1:] {
		if b == '"' {
			text := bytes.Clone(ahead[:i+2])
			d.column, d.afterCR = d.column+utf8.RuneCount(text), false
			_, _ = d.in.Discard(len(text))
			return text
		} else if b < ' ' || b == '\\' {
			break
		}
	}
	return nil
}

// extent reads up to the end of the next value, if that is valid.
func (d *JSONDecoder) extent() (text []byte, err error) {
	depth, quoted, escaped := 0, false, false
	for len(text) < MaxSize {
		b, err := d.in.ReadByte()
		if err != nil {
			return text, err
		}
		if depth == 0 && !quoted && len(text) > 0 && strings.IndexByte(" \t\r\n,[]{}\"", b) >= 0 {
			return text, d.in.UnreadByte() // the end of a number or a word
		}
		d.pass(b)
		text = append(text, b)
		switch {
		case escaped:
			escaped = false
		case quoted && b < ' ':
			return text, nil
		case b == '"':
			if quoted = !quoted; !quoted && depth == 0 {
				return text, nil
			}
		case quoted:
			escaped = b == '\\'
		case b == 'N' || b == 'y':
			for _, word := range []string{"NaN", "-Infinity", "Infinity"} {
				if before, ok := bytes.CutSuffix(text, []byte(word)); ok {
					text = append(before, "null"...)
				}
			}
		case b == '{' || b == '[':
			if depth++; depth > maxDepth {
				return nil, fmt.Errorf("the JSON is nested more than %d deep, which is the limit, or its brackets are not closed", maxDepth)
			}
		case b == '}' || b == ']':
			if depth--; depth <= 0 {
				return text, nil
			}
		}
	}
	return nil, fmt.Errorf("one JSON value has more than %d MiB, which is the limit", MaxSize>>20)
}

// A place is where a character stands.
type place struct {
	line, column int
	afterCR      bool
}

func (p *place) pass(b byte) {
	switch {
	case b == '\n' && p.afterCR:
	case b == '\n' || b == '\r':
		p.line, p.column = p.line+1, 1
	case b&0xc0 != 0x80: // not the rest of a character
		p.column++
	}
	p.afterCR = b == '\r'
}

func (p place) invalid(why string) error {
	return fmt.Errorf("line %d, column %d: not valid JSON: %s", p.line, p.column, why)
}

func (p place) cutShort() error {
	return fmt.Errorf("line %d: %w", p.line, ErrCutShort)
}

// locate says where text, which starts at p and is not valid JSON, goes wrong.
func (p place) locate(text []byte) error {
	err := json.NewDecoder(bytes.NewReader(text)).Decode(new(json.RawMessage))
	var syntax *json.SyntaxError
	if errors.Is(err, io.ErrUnexpectedEOF) || !errors.As(json.Unmarshal(text, new(json.RawMessage)), &syntax) {
		return p.cutShort()
	}
	before := text[:max(int(syntax.Offset)-1, 0)]
	for _, b := range before {
		p.pass(b)
	}
	return p.invalid(explain(before, text[len(before):], syntax))
}

const trailingComma = "take away the comma before this"

// explain names the slips that people and their programs usually make.
func explain(before, rest []byte, syntax error) string {
	starts := func(prefixes ...string) bool {
		return slices.ContainsFunc(prefixes, func(p string) bool { return bytes.HasPrefix(rest, []byte(p)) })
	}
	switch {
	case starts("//", "/*", "#"):
		return "it has no comments"
	case starts("'", "“", "”"):
		return `it takes only straight double quotes (")`
	case starts("```"):
		return "take away the Markdown fence"
	case starts("]", "}") && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		return trailingComma
	}
	return syntax.Error()
}
