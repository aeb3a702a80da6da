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
	"sync"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/lacemem"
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
	*watchedFile[*evimem.Memory]
	users, lastUsed int // guarded by the pool's lock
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
		p.mu.Lock()
		held := p.slots[database] != nil
		p.mu.Unlock()
		if _, err := os.Stat(p.path(database)); !create && !held && errors.Is(err, fs.ErrNotExist) {
			return nil // and no open database has to make room
		}
		return p.hold(database, func(s *slot) error { return s.use(ctx, create, do) })
	}
}

// remove deletes a database's file, once the requests under way are done with it.
func (p *pool) remove(ctx context.Context, database string) error {
	return p.hold(database, func(s *slot) error {
		s.inUse.Lock()
		defer s.inUse.Unlock()
		return cmp.Or(s.closeDatabase(), lacemem.Remove(ctx, s.path))
	})
}

func (p *pool) hold(database string, do func(*slot) error) error {
	s, evicted, err := p.acquire(database)
	if err != nil {
		return err
	}
	defer p.release(database, s)
	if evicted != nil {
		if err := evicted.close(); err != nil {
			p.opts.Log.Printf("%q", err) // another user's trouble does not fail this request
		}
	}
	return do(s)
}

func (p *pool) acquire(database string) (s, evicted *slot, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed {
		return nil, nil, errShuttingDown
	}
	if s = p.slots[database]; s == nil {
		if len(p.slots) >= p.opts.MaxOpen {
			if evicted = p.takeLongestIdle(); evicted == nil {
				return nil, nil, refuse(http.StatusServiceUnavailable, "%d databases are in use, which is the limit: try again, or raise --max-open", p.opts.MaxOpen)
			}
		}
		s = &slot{watchedFile: watchMemory(p.path(database), p.opts.Open)}
		p.slots[database] = s
	}
	s.users++
	p.inUse.Add(1)
	return s, evicted, nil
}

func (p *pool) takeLongestIdle() (idlest *slot) {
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
	if s.users == 0 && !s.isOpen {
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
		err = errors.Join(err, s.close())
		delete(p.slots, database)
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
