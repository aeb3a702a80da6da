package server

import (
	"context"
	"errors"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"github.com/evimem-go/evimem"
)

// A pool keeps a bounded number of databases open, and closes the one that has
// been idle longest to make room.
type pool struct {
	opts Options

	mu     sync.Mutex
	slots  map[string]*slot
	clock  int
	closed bool
	inUse  sync.WaitGroup
}

type slot struct {
	users, lastUsed int // guarded by the pool's lock

	opening sync.Mutex
	keeper  *keeper // nil until it has been opened
}

func newPool(opts Options) *pool { return &pool{opts: opts, slots: map[string]*slot{}} }

func (p *pool) path(database string) string { return filepath.Join(p.opts.Folder, database+".db") }

// useExisting does nothing if there is no such database, so that only adding makes a file.
func (p *pool) useExisting(ctx context.Context, database string, do func(*keeper) error) error {
	if _, err := os.Stat(p.path(database)); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return p.use(ctx, database, do)
}

// use keeps a database open while do runs.
func (p *pool) use(ctx context.Context, database string, do func(*keeper) error) error {
	s, evicted, err := p.acquire(database)
	if err != nil {
		return err
	}
	defer p.release(database, s)
	if evicted != nil {
		if err := evicted.keeper.Close(); err != nil {
			p.opts.Log.Printf("%q", err) // another user's trouble does not fail this request
		}
	}
	if err := p.open(ctx, database, s); err != nil {
		return err
	}
	return do(s.keeper)
}

func (p *pool) open(ctx context.Context, database string, s *slot) error {
	s.opening.Lock()
	defer s.opening.Unlock()
	if s.keeper != nil {
		return nil
	}
	m, err := p.opts.Open(ctx, p.path(database), evimem.Options{})
	if err == nil {
		s.keeper = &keeper{Memory: m}
	}
	return err
}

func (p *pool) acquire(database string) (s, evicted *slot, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, nil, refuse(http.StatusServiceUnavailable, "the server is shutting down")
	}
	if s = p.slots[database]; s == nil {
		if len(p.slots) >= p.opts.MaxOpen {
			if evicted = p.takeIdlest(); evicted == nil {
				return nil, nil, refuse(http.StatusServiceUnavailable, "%d databases are in use, which is the limit: try again, or raise --max-open", p.opts.MaxOpen)
			}
		}
		s = &slot{}
		p.slots[database] = s
	}
	s.users++
	p.inUse.Add(1)
	return s, evicted, nil
}

func (p *pool) takeIdlest() (idlest *slot) {
	var name string
	for database, s := range p.slots {
		if s.users == 0 && (idlest == nil || s.lastUsed < idlest.lastUsed) {
			name, idlest = database, s
		}
	}
	delete(p.slots, name)
	return idlest
}

func (p *pool) release(database string, s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.clock++
	s.users, s.lastUsed = s.users-1, p.clock
	if s.users == 0 && s.keeper == nil {
		delete(p.slots, database)
	}
	p.inUse.Done()
}

func (p *pool) close() (err error) {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	p.inUse.Wait()
	for database, s := range p.slots {
		err = errors.Join(err, s.keeper.Close())
		delete(p.slots, database)
	}
	return err
}
