package textfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
)

// A scanner finds where JSON values end and leaves their grammar to
// encoding/json, whose Decoder knows no lines and takes no limits.
type scanner struct {
	in *bufio.Reader
	place
	buffer []byte
	lists  int
	yield  func(Value, error) bool
}

var errStopped = errors.New("the caller wants no more")

func scan(text io.Reader, openLists bool) iter.Seq2[Value, error] {
	return func(yield func(Value, error) bool) {
		s := scanner{in: bufio.NewReader(text), place: place{line: 1, column: 1}, yield: yield}
		var err error
		for err == nil {
			var next byte
			if next, err = s.peek(); errors.Is(err, io.EOF) {
				return
			} else if next == '[' && openLists {
				err = s.list()
			} else if err == nil {
				err = s.value(0)
			}
		}
		if !errors.Is(err, errStopped) {
			yield(Value{}, cutShort(err))
		}
	}
}

// peek passes over space, and the byte order marks that joined files keep.
func (s *scanner) peek() (byte, error) {
	for {
		r, _, err := s.in.ReadRune()
		switch {
		case err != nil:
			return 0, err
		case r == ' ' || r == '\t' || r == '\r' || r == '\n':
			s.pass(byte(r))
		case r != '\ufeff':
			return string(r)[0], s.in.UnreadRune()
		}
	}
}

// skip passes the byte that peek returned, and peeks again.
func (s *scanner) skip() (byte, error) {
	b, err := s.in.ReadByte()
	if err != nil {
		return 0, err
	}
	s.pass(b)
	return s.peek()
}

func (s *scanner) list() error {
	start := s.place
	s.lists++
	next, err := s.skip()
	for err == nil && next != ']' {
		if err = s.value(s.lists); err != nil {
			return err
		}
		if next, err = s.peek(); err != nil || next == ']' {
			break
		}
		if next != ',' {
			return s.invalid("a comma is missing before this")
		}
		if next, err = s.skip(); next == ']' {
			return s.invalid(trailingComma)
		}
	}
	if errors.Is(err, io.EOF) {
		return start.cutShort()
	}
	if err == nil {
		if _, err = s.skip(); errors.Is(err, io.EOF) {
			return nil
		}
	}
	return err
}

func (s *scanner) value(list int) error {
	start := s.place
	text, err := s.extent()
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return fmt.Errorf("line %d: %w", start.line, err)
	case !json.Valid(text):
		return start.locate(text)
	case !s.yield(Value{bytes.Clone(text), start.line, list}, nil):
		return errStopped
	}
	return nil
}

// extent reads up to the end of the next value, if that is valid.
func (s *scanner) extent() ([]byte, error) {
	s.buffer = s.buffer[:0]
	depth, quoted, escaped := 0, false, false
	for len(s.buffer) < MaxSize {
		b, err := s.in.ReadByte()
		if err != nil {
			return s.buffer, err
		}
		if depth == 0 && !quoted && len(s.buffer) > 0 && strings.IndexByte(" \t\r\n,[]{}\"", b) >= 0 {
			return s.buffer, s.in.UnreadByte() // the end of a number or a word
		}
		s.pass(b)
		s.buffer = append(s.buffer, b)
		switch {
		case escaped:
			escaped = false
		case quoted && b < ' ':
			return s.buffer, nil
		case b == '"':
			if quoted = !quoted; !quoted && depth == 0 {
				return s.buffer, nil
			}
		case quoted:
			escaped = b == '\\'
		case b == '{' || b == '[':
			if depth++; depth > maxDepth {
				return nil, fmt.Errorf("the JSON is nested more than %d deep, which is the limit, or its brackets are not closed", maxDepth)
			}
		case b == '}' || b == ']':
			if depth--; depth <= 0 {
				return s.buffer, nil
			}
		}
	}
	return nil, fmt.Errorf("one JSON value has more than %d MiB, which is the limit", MaxSize>>20)
}
