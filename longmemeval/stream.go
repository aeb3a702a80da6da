package longmemeval

import (
	"fmt"
	"iter"
	"runtime"
	"sync"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/textfile"
)

// items yields a file's entries, and holds one at a time.
func items(path string) iter.Seq2[textfile.Value, error] {
	return func(yield func(textfile.Value, error) bool) {
		text, err := textfile.Open(path)
		if err != nil {
			yield(textfile.Value{}, err)
			return
		}
		defer text.Close() //nolint:errcheck // only read from
		for v, err := range textfile.Items(text) {
			if err != nil {
				err = fmt.Errorf("%s: %w", path, err)
			}
			if !yield(v, err) {
				return
			}
		}
	}
}

// A cursor reads entries again. Gzip cannot seek, so it keeps its place between
// reads, and starts over only to go back.
type cursor struct {
	path    string
	entries int

	mu sync.Mutex
	*pass
}

// A pass is one reading of the file. Its zero value has ended.
type pass struct {
	next func() (textfile.Value, error, bool) //nolint:staticcheck // as iter.Pull2 gives it
	stop func()
	read int
}

func newCursor(path string) *cursor {
	c := &cursor{path: path, pass: new(pass)}
	runtime.AddCleanup(c, (*pass).end, c.pass) // for a file that is left half read
	return c
}

func (p *pass) end() {
	if p.stop != nil {
		p.stop()
	}
	*p = pass{}
}

// history reads entry n, from 0, which must still have the turns that it had.
func (c *cursor) history(n int, digest string) (datasets.History, error) {
	v, err := c.item(n)
	if err != nil {
		return datasets.History{}, err
	}
	if e, err := decode(v.JSON); err == nil {
		if history, _, err := e.history(); err == nil && names.Digest(history.Turns) == digest {
			return history, nil
		}
	}
	return datasets.History{}, fmt.Errorf("%s has changed since it was first read", c.path)
}

func (c *cursor) item(n int) (v textfile.Value, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.next == nil || n < c.read {
		c.end()
		c.next, c.stop = iter.Pull2(items(c.path))
	}
	for more := true; more && err == nil && c.read <= n; c.read++ {
		v, err, more = c.next()
	}
	if v.JSON == nil || c.read == c.entries {
		c.end()
	}
	return v, err
}
