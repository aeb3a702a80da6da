package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
)

// maxDepth is how deeply JSON may nest.
const maxDepth = 1000

// A Value is one JSON value with the line that it starts on.
type Value struct {
	JSON json.RawMessage
	Line int
	List int // which top-level list it is an item of, from 1; 0 if of none
}

// JSONValues splits text into its top-level JSON values, so that it reads one
// document and JSON Lines alike. An error gives the line and column.
func JSONValues(text []byte) ([]Value, error) { return collect(scan(bytes.NewReader(text), false)) }

// JSONItems is [JSONValues] for records, which may also come in JSON lists.
func JSONItems(text []byte) ([]Value, error) { return collect(Items(bytes.NewReader(text))) }

// Items is [JSONItems] for UTF-8 of any length. It holds one item at a time,
// of at most [MaxSize], and ends after an error.
func Items(text io.Reader) iter.Seq2[Value, error] { return scan(text, true) }

func collect(items iter.Seq2[Value, error]) ([]Value, error) {
	var values []Value
	for v, err := range items {
		if err != nil {
			return nil, err
		}
		values = append(values, v)
	}
	return values, nil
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
	return fmt.Errorf("line %d: the JSON that starts here is cut short", p.line)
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
	case starts("NaN", "Infinity"):
		return "it has no NaN or Infinity; write null"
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
