package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/lacemem"
)

// A pool keeps a bounded number of databases open, and closes the one that has
// been idle longest to make room.
type pool struct {
	opts Options

	mu     sync.Mutex
	slots  []*slot // the one that was released last is at the end
	closed bool
}

type slot struct {
	*watchedFile[*evimem.Memory]
	users int // guarded by the pool's lock
}

func watchMemory(path string, open Opener) *watchedFile[*evimem.Memory] {
	return &watchedFile[*evimem.Memory]{path: path, open: func(ctx context.Context, create bool) (*evimem.Memory, error) {
		return open(ctx, path, evimem.Options{MustExist: !create})
	}}
}

func (p *pool) path(database string) string {
	return cmp.Or(p.opts.File, filepath.Join(p.opts.Folder, database+".db"))
}

// access does nothing if there is no such database and none is to be created, so that only adding makes a file.
func (p *pool) access(database string) access {
	return func(ctx context.Context, create bool, do func(*evimem.Memory) error) error {
		return p.hold(database, create, func(s *slot) error { return s.use(ctx, create, do) })
	}
}

// remove deletes a database's file, once the requests under way are done with it.
func (p *pool) remove(ctx context.Context, database string) error {
	return p.hold(database, false, func(s *slot) error {
		s.inUse.Lock()
		defer s.inUse.Unlock()
		return cmp.Or(s.closeDatabase(), lacemem.Remove(ctx, s.path))
	})
}

func (p *pool) hold(database string, create bool, do func(*slot) error) error {
	_, err := os.Stat(p.path(database))
	s, evicted, err := p.acquire(p.path(database), create || !errors.Is(err, fs.ErrNotExist))
	if s == nil {
		return err
	}
	defer p.release(s)
	if evicted != nil {
		if err := evicted.close(); err != nil {
			p.opts.Log.Printf("%q", err) // another user's trouble does not fail this request
		}
	}
	return do(s)
}

// acquire returns the slot of a path. It makes one only if that is wanted, since another may have to make room.
func (p *pool) acquire(path string, wanted bool) (s, evicted *slot, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := slices.IndexFunc(p.slots, func(s *slot) bool { return s.path == path })
	switch idlest := slices.IndexFunc(p.slots, func(s *slot) bool { return s.users == 0 }); {
	case held < 0 && !wanted:
		return nil, nil, nil
	case p.closed:
		return nil, nil, errShuttingDown
	case held >= 0:
		p.slots[held].users++
		return p.slots[held], nil, nil
	case len(p.slots) < p.opts.MaxOpen:
	case idlest < 0:
		return nil, nil, refuse(http.StatusServiceUnavailable, "%d databases are in use, which is the limit: try again, or raise --max-open", p.opts.MaxOpen)
	default:
		evicted = p.slots[idlest]
		p.slots = slices.Delete(p.slots, idlest, idlest+1)
	}
	s = &slot{watchMemory(path, p.opts.Open), 1}
	p.slots = append(p.slots, s)
	return s, evicted, nil
}

func (p *pool) release(s *slot) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slots = slices.DeleteFunc(p.slots, func(other *slot) bool { return other == s })
	if s.users--; s.users > 0 || s.isOpen {
		p.slots = append(p.slots, s)
	}
}

// close waits for the requests that are using a database.
func (p *pool) close() (err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
	for _, s := range p.slots {
		err = errors.Join(err, s.close())
	}
	return err
}

// A watchedFile is a database that is opened when first used, and again
// whenever another program has changed, replaced or removed its file. An open
// database keeps much in RAM, and cannot tell a restored file from its own.
type watchedFile[T io.Closer] struct {
	path string
	open func(ctx context.Context, create bool) (T, error)

	inUse    sync.RWMutex // shared by the requests; closing waits for them
	database T
	isOpen   bool

	mu      sync.Mutex
	seen    fs.FileInfo // the file as this process last left it
	writers int
}

// use runs do on the database that is at the path now. If there is none, a
// request that adds creates it, and any other does nothing.
func (f *watchedFile[T]) use(ctx context.Context, adds bool, do func(T) error) error {
	f.inUse.RLock()
	for ready := f.upToDate(); !ready; ready = f.isOpen {
		f.inUse.RUnlock()
		if err := f.reopen(ctx, adds); !adds && errors.Is(err, fs.ErrNotExist) {
			return nil
		} else if err != nil {
			return err
		}
		f.inUse.RLock()
	}
	defer f.inUse.RUnlock()
	if !adds {
		return do(f.database)
	}
	return f.write(do)
}

// write keeps this process's own changes from being taken for another's.
func (f *watchedFile[T]) write(do func(T) error) (err error) {
	f.mu.Lock()
	f.writers++
	f.mu.Unlock()
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.writers--
		if now, _ := os.Stat(f.path); os.SameFile(now, f.seen) {
			f.seen = now
		} else {
			err = refuse(http.StatusServiceUnavailable, "the file was replaced or removed during this request: send it again")
		}
	}()
	return do(f.database)
}

// upToDate only asks about the file: to open and close it would drop SQLite's locks.
func (f *watchedFile[T]) upToDate() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	now, _ := os.Stat(f.path)
	return f.isOpen && os.SameFile(now, f.seen) && (f.writers > 0 || now.Size() == f.seen.Size() && now.ModTime().Equal(f.seen.ModTime()))
}

func (f *watchedFile[T]) reopen(ctx context.Context, create bool) (err error) {
	f.inUse.Lock()
	defer f.inUse.Unlock()
	if f.upToDate() {
		return nil // another request got here first
	}
	if err := f.closeDatabase(); err != nil {
		return err
	}
	// Looking first means that a change during the opening is noticed next time.
	if f.seen, err = os.Stat(f.path); err != nil && !create {
		return err
	}
	if f.database, err = f.open(ctx, create); err != nil {
		return err
	}
	if f.isOpen = true; f.seen == nil {
		f.seen, _ = os.Stat(f.path)
	}
	return nil
}

func (f *watchedFile[T]) close() error {
	f.inUse.Lock()
	defer f.inUse.Unlock()
	f.open = func(context.Context, bool) (none T, _ error) { return none, errShuttingDown }
	return f.closeDatabase()
}

func (f *watchedFile[T]) closeDatabase() error {
	if !f.isOpen {
		return nil
	}
	f.isOpen = false
	return f.database.Close()
}

var errShuttingDown = refuse(http.StatusServiceUnavailable, "the server is shutting down")
