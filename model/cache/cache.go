// Package cache remembers what models returned, so that nothing is computed or
// paid for twice.
//
// Entries are found by a hash of the model's name and its input; inputs are
// never stored. Only chat replies hold text.
package cache

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/jmoiron/sqlx"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/model"
)

const fileName = "models.sqlite.db"

// A Cache wraps models. It is safe for concurrent use, and several processes
// may share its file.
type Cache struct {
	path string
	db   *sqlx.DB // nil if the cache is in memory only
	// access queues this process's readers and writers, which SQLite would make poll.
	access sync.RWMutex

	mu       sync.Mutex
	recent   recentEntries
	inFlight map[key]chan struct{} // closed when the key's computation ends
}

// Open opens the cache in dir, and creates it if need be.
func Open(dir string) (_ *Cache, err error) {
	c := InMemory()
	c.path = filepath.Join(dir, fileName)
	if c.db, err = sqlite.Open(c.path, sqlite.Options{Create: true}); err != nil {
		return nil, fmt.Errorf("model cache: %w", err)
	}
	// A write-ahead log needs memory shared by all its users, which machines that
	// share a home folder lack. A file that has one keeps it until told otherwise;
	// this fails only while another program has the file open, and a later run does it.
	_, _ = c.db.Exec(`PRAGMA journal_mode = DELETE`)
	if _, err := c.db.Exec(`CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL)`); err != nil {
		return nil, errors.Join(c.fault(err), c.db.Close())
	}
	return c, nil
}

// fault makes an error of the file fatal: going on would pay for replies that
// cannot be kept.
func (c *Cache) fault(err error) error {
	return model.Fatal(fmt.Errorf("model cache %s: %w", c.path, sqlite.Explain(err)))
}

// InMemory returns a cache that touches no file and keeps no text. It holds
// about 64 MB of the latest vectors, scores and readings, and no chat replies.
func InMemory() *Cache {
	return &Cache{recent: recentEntries{limit: 64 << 20}, inFlight: make(map[key]chan struct{})}
}

// Close releases the file. Every entry is in it already.
func (c *Cache) Close() error {
	if c.db == nil {
		return nil
	}
	return c.db.Close()
}

type key [sha256.Size]byte

func newKey(parts ...string) key {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(binary.AppendUvarint(nil, uint64(len(part))))
		hash.Write([]byte(part))
	}
	return key(hash.Sum(nil))
}

// address tells apart remote models of one name. It is empty for other models.
func address(m any) string {
	if remote, ok := m.(model.Remote); ok {
		return remote.Address()
	}
	return ""
}

// entries are values by their keys. No value is empty.
type entries map[key][]byte

const keysPerQuery = 500

// load adds the keys' entries to found, and returns the keys that have none.
func (c *Cache) load(ctx context.Context, keys []key, found entries) (missing []key, _ error) {
	c.mu.Lock()
	for _, k := range keys {
		if found[k] = c.recent.get(k); found[k] == nil {
			missing = append(missing, k)
		}
	}
	c.mu.Unlock()
	if c.db == nil || missing == nil {
		return missing, ctx.Err()
	}
	c.access.RLock()
	defer c.access.RUnlock()
	for chunk := range slices.Chunk(missing, keysPerQuery) {
		args := make([]any, len(chunk))
		for i := range chunk {
			args[i] = chunk[i][:]
		}
		var rows []struct{ Key, Value []byte }
		query := `SELECT key, value FROM entries WHERE key IN (?` + strings.Repeat(",?", len(chunk)-1) + `)`
		if err := c.db.SelectContext(ctx, &rows, query, args...); err != nil {
			return nil, cmp.Or(ctx.Err(), c.fault(err))
		}
		for _, row := range rows {
			found[key(row.Key)] = row.Value
			c.remember(key(row.Key), row.Value)
		}
	}
	return slices.DeleteFunc(missing, func(k key) bool { return found[k] != nil }), nil
}

// store takes no context: what has been paid for is kept even if the run is being interrupted.
func (c *Cache) store(keys []key, values entries) error {
	if c.db != nil {
		c.access.Lock()
		defer c.access.Unlock()
		if err := sqlite.Transact(c.db, false, func(tx *sqlite.Tx) {
			for _, k := range keys {
				tx.Exec(`INSERT OR REPLACE INTO entries (key, value) VALUES (?, ?)`, k[:], values[k])
			}
		}); err != nil {
			return c.fault(err)
		}
	}
	for _, k := range keys {
		c.remember(k, values[k])
	}
	return nil
}

func (c *Cache) remember(k key, value []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.recent.put(k, value)
}

// claim waits until nobody else is computing any of the keys. They are then the
// caller's until it calls release.
func (c *Cache) claim(ctx context.Context, keys []key) (release func(), err error) {
	c.mu.Lock()
	if i := slices.IndexFunc(keys, func(k key) bool { return c.inFlight[k] != nil }); i >= 0 {
		other := c.inFlight[keys[i]]
		c.mu.Unlock()
		select {
		case <-other:
			return c.claim(ctx, keys)
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	defer c.mu.Unlock()
	done := make(chan struct{})
	for _, k := range keys {
		c.inFlight[k] = done
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		maps.DeleteFunc(c.inFlight, func(_ key, event chan struct{}) bool { return event == done })
		close(done)
	}, nil
}

// entryOverhead is roughly what a map spends on an entry besides its value.
const entryOverhead = 100

// recentEntries holds the entries used last, in two generations: when the young one
// has half of the limit, the old one is dropped whole.
type recentEntries struct {
	limit, youngBytes int
	young, old        entries
}

func (r *recentEntries) get(k key) []byte {
	if value, ok := r.young[k]; ok {
		return value
	}
	value, ok := r.old[k]
	if ok {
		r.put(k, value)
	}
	return value
}

func (r *recentEntries) put(k key, value []byte) {
	if r.young == nil || r.youngBytes >= r.limit/2 {
		r.old, r.young, r.youngBytes = r.young, make(entries), 0
	}
	r.young[k] = value
	r.youngBytes += len(value) + entryOverhead
}
