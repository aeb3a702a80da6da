package longmemeval

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/textfile"
)

// maxEntry bounds one question with its history. Those of the M file have about 5 MB.
const maxEntry = 256 << 20

// A span is where an entry lies in the file's text, with the comma before it.
type span struct{ start, end int64 }

// scan visits the entries one at a time.
func scan(text io.Reader, visit func(*entry, span) error) error {
	buffered := bufio.NewReaderSize(text, 64<<10)
	head, _ := buffered.Peek(512) // the decoder meets any error again
	limited := &io.LimitedReader{R: buffered, N: maxEntry}
	decoder := json.NewDecoder(limited)
	listed := bytes.HasPrefix(bytes.TrimSpace(head), []byte("["))
	if listed {
		_, _ = decoder.Token() // the bracket
	}
	n := 0
	for ; decoder.More(); n++ {
		var e entry
		start := decoder.InputOffset()
		limited.N = maxEntry
		err := explain(decoder.Decode(&e))
		if err != nil && limited.N == 0 {
			err = fmt.Errorf("it has more than %d MiB, which is the limit", maxEntry>>20)
		} else if err == nil {
			err = visit(&e, span{start, decoder.InputOffset()})
		}
		if err != nil && e.ID.text != "" {
			return fmt.Errorf("question %d (%.60q): %w", n+1, e.ID.text, err)
		} else if err != nil {
			return fmt.Errorf("question %d: %w", n+1, err)
		}
	}
	if listed {
		if _, err := decoder.Token(); err != nil {
			return fmt.Errorf("after question %d: %w", n, explain(err))
		}
	}
	switch _, err := decoder.Token(); {
	case err == nil:
		return fmt.Errorf("more text follows question %d, which ends the list", n)
	case !errors.Is(err, io.EOF):
		return fmt.Errorf("after question %d: %w", n, explain(err))
	case n == 0:
		return errors.New("the file holds no questions")
	}
	return nil
}

func explain(err error) error {
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if mismatch.Field == "" {
			return fmt.Errorf("an unexpected JSON %s", mismatch.Value)
		}
		return fmt.Errorf("%s holds an unexpected JSON %s", mismatch.Field, mismatch.Value)
	}
	if _, ok := errors.AsType[*json.SyntaxError](err); ok {
		return fmt.Errorf("not valid JSON: %w", err)
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("the file is cut short")
	}
	return err
}

// A cursor reads entries again. Gzip cannot seek, so it keeps its place between
// reads, and starts over only to go back.
type cursor struct {
	path string
	end  int64 // of the last entry

	mu   sync.Mutex
	text io.ReadCloser // nil while closed
	at   int64
}

func (c *cursor) read(at span, digest string) (datasets.History, error) {
	raw, err := c.bytes(at)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
		return datasets.History{}, err
	}
	var e entry
	if err == nil && json.Unmarshal(bytes.TrimLeft(raw, ", \t\r\n"), &e) == nil {
		if history, _, err := e.history(); err == nil && names.Digest(history.Turns) == digest {
			return history, nil
		}
	}
	return datasets.History{}, fmt.Errorf("%s has changed since it was first read", c.path)
}

func (c *cursor) bytes(at span) (raw []byte, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.text == nil || at.start < c.at {
		c.close()
		if c.text, err = textfile.Open(c.path); err != nil {
			return nil, err
		}
	}
	raw = make([]byte, at.end-at.start)
	if _, err = io.CopyN(io.Discard, c.text, at.start-c.at); err == nil {
		_, err = io.ReadFull(c.text, raw)
	}
	if c.at = at.end; err != nil || c.at == c.end {
		c.close()
	}
	return raw, err
}

func (c *cursor) close() {
	if c.text != nil {
		_ = c.text.Close() // only read from
	}
	c.text, c.at = nil, 0
}
