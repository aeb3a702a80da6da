package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"
)

// A Value is one top-level JSON value with the line that it starts on.
type Value struct {
	JSON json.RawMessage
	Line int
}

// JSONValues splits text into its top-level JSON values, so that it reads one
// document and JSON Lines alike. An error gives the line and column.
func JSONValues(text []byte) ([]Value, error) {
	var values []Value
	decoder := json.NewDecoder(bytes.NewReader(text))
	line, end := 1, 0
	for {
		// Files that were joined keep their byte order marks.
		start := len(text) - len(bytes.TrimLeft(text[end:], " \t\r\n\ufeff"))
		if start == len(text) {
			return values, nil
		}
		if bytes.ContainsRune(text[end:start], '\ufeff') {
			decoder = json.NewDecoder(bytes.NewReader(text[start:]))
		}
		line += countLines(text[end:start])
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return nil, locate(text, start, line, err)
		}
		values = append(values, Value{raw, line})
		line += countLines(raw)
		end = start + len(raw)
	}
}

// JSONItems is [JSONValues] for records, which may also come as one JSON list.
func JSONItems(text []byte) ([]Value, error) {
	values, err := JSONValues(text)
	if err != nil || len(values) != 1 || values[0].JSON[0] != '[' {
		return values, err
	}
	list, line, counted := values[0].JSON, values[0].Line, 0
	decoder := json.NewDecoder(bytes.NewReader(list))
	if _, err := decoder.Token(); err != nil {
		return nil, err
	}
	var items []Value
	for decoder.More() {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return nil, err
		}
		start := int(decoder.InputOffset()) - len(raw)
		line += countLines(list[counted:start])
		items, counted = append(items, Value{raw, line}), start
	}
	return items, nil
}

func countLines(text []byte) int {
	return bytes.Count(text, []byte("\n")) + bytes.Count(text, []byte("\r")) - bytes.Count(text, []byte("\r\n"))
}

// locate says where the value that begins at text[start], on the given line, goes wrong.
func locate(text []byte, start, line int, err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("line %d: the JSON that starts here is cut short", line)
	}
	// A Decoder's offsets leave out what it skipped, so the value is scanned afresh.
	var syntax *json.SyntaxError
	if !errors.As(json.Unmarshal(text[start:], new(json.RawMessage)), &syntax) {
		return fmt.Errorf("line %d: %w", line, err)
	}
	before := text[:start+max(int(syntax.Offset)-1, 0)]
	column := utf8.RuneCount(before[bytes.LastIndexAny(before, "\r\n")+1:]) + 1
	return fmt.Errorf("line %d, column %d: not valid JSON: %s", line+countLines(before[start:]), column, explain(before, text[len(before):], syntax))
}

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
	case starts("```"):
		return "take away the Markdown fence"
	case starts("]", "}") && bytes.HasSuffix(bytes.TrimSpace(before), []byte(",")):
		return "take away the comma before this"
	}
	return syntax.Error()
}
