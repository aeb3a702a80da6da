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
	disk *disk // nil if the cache is in memory only

	mu       sync.Mutex
	recent   recentEntries
	inFlight map[key]chan struct{} // closed when the key's computation ends
}

// Open opens the cache in dir, and creates it if need be.
func Open(dir string) (*Cache, error) {
	disk, err := openDisk(filepath.Join(dir, fileName))
	if err != nil {
		return nil, err
	}
	c := InMemory()
	c.disk = disk
	return c, nil
}

// InMemory returns a cache that touches no file and keeps no text. It holds
// about 64 MB of the latest vectors, scores and readings, and no chat replies.
func InMemory() *Cache {
	return &Cache{recent: recentEntries{limit: 64 << 20}, inFlight: make(map[key]chan struct{})}
}

// Close releases the file. Every entry is in it already.
func (c *Cache) Close() error {
	if c.disk == nil {
		return nil
	}
	return c.disk.db.Close()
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

// resolve returns the value of each key. Those that are not cached come from
// compute, which is given their positions and must return a non-empty value for
// each. A key that another goroutine is computing is waited for.
func (c *Cache) resolve(ctx context.Context, keys []key, compute func(missing []int) ([][]byte, error)) ([][]byte, error) {
	values, missing, err := c.load(ctx, keys)
	if len(missing) == 0 {
		return values, err
	}
	release, err := c.claim(ctx, pick(keys, missing))
	if err != nil {
		return nil, err
	}
	defer release()
	if values, missing, err = c.load(ctx, keys); len(missing) == 0 { // others may have stored some since
		return values, err
	}
	computed, err := compute(missing)
	if err != nil {
		return nil, err
	} else if len(computed) != len(missing) {
		return nil, fmt.Errorf("the model returned %d results for %d inputs", len(computed), len(missing))
	}
	fresh := pick(keys, missing)
	for i, k := range keys {
		if values[i] == nil {
			values[i] = computed[slices.Index(fresh, k)]
		}
	}
	return values, c.store(fresh, computed)
}

// load returns the keys' values, and where each key that has none first stands.
func (c *Cache) load(ctx context.Context, keys []key) (values [][]byte, missing []int, err error) {
	values = make([][]byte, len(keys))
	var absent []key
	c.mu.Lock()
	for i, k := range keys {
		if values[i] = c.recent.get(k); values[i] == nil {
			absent = append(absent, k)
		}
	}
	c.mu.Unlock()
	found := map[key][]byte{}
	if err = ctx.Err(); err == nil && c.disk != nil && absent != nil {
		found, err = c.disk.get(ctx, absent)
	}
	if err != nil {
		return nil, nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, k := range keys {
		if value, seen := found[k]; value != nil {
			values[i] = value
			c.recent.put(k, value)
		} else if values[i] == nil && !seen {
			found[k], missing = nil, append(missing, i)
		}
	}
	return values, missing, nil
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

func (c *Cache) store(keys []key, values [][]byte) error {
	if c.disk != nil {
		if err := c.disk.put(keys, values); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, k := range keys {
		c.recent.put(k, values[i])
	}
	return nil
}

func pick[T any](items []T, positions []int) []T {
	picked := make([]T, len(positions))
	for n, i := range positions {
		picked[n] = items[i]
	}
	return picked
}

const keysPerQuery = 500

type disk struct {
	path string
	db   *sqlx.DB
	// access queues this process's readers and writers, which SQLite would make poll.
	access sync.RWMutex
}

func openDisk(path string) (*disk, error) {
	db, err := sqlite.Open(path, sqlite.Options{Create: true})
	if err != nil {
		return nil, fmt.Errorf("model cache: %w", err)
	}
	// A write-ahead log needs memory shared by all its users, which machines that
	// share a home folder lack. A file that has one keeps it until told otherwise;
	// this fails only while another program has the file open, and a later run does it.
	_, _ = db.Exec(`PRAGMA journal_mode = DELETE`)
	d := &disk{path: path, db: db}
	if _, err := db.Exec(`CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, value BLOB NOT NULL)`); err != nil {
		return nil, errors.Join(d.fault(err), db.Close())
	}
	return d, nil
}

// fault makes an error of the file fatal: going on would pay for replies that
// cannot be kept.
func (d *disk) fault(err error) error {
	if err == nil {
		return nil
	}
	return model.Fatal(fmt.Errorf("model cache %s: %w", d.path, sqlite.Explain(err)))
}

func (d *disk) get(ctx context.Context, keys []key) (map[key][]byte, error) {
	d.access.RLock()
	defer d.access.RUnlock()
	found := make(map[key][]byte)
	for chunk := range slices.Chunk(keys, keysPerQuery) {
		args := make([]any, len(chunk))
		for i := range chunk {
			args[i] = chunk[i][:]
		}
		var rows []struct{ Key, Value []byte }
		query := `SELECT key, value FROM entries WHERE key IN (?` + strings.Repeat(",?", len(chunk)-1) + `)`
		if err := d.db.SelectContext(ctx, &rows, query, args...); err != nil {
			return nil, cmp.Or(ctx.Err(), d.fault(err))
		}
		for _, row := range rows {
			found[key(row.Key)] = row.Value
		}
	}
	return found, nil
}

// put takes no context: what has been paid for is kept even if the run is being interrupted.
func (d *disk) put(keys []key, values [][]byte) error {
	d.access.Lock()
	defer d.access.Unlock()
	return d.fault(sqlite.Transact(d.db, false, func(tx *sqlite.Tx) {
		for i, k := range keys {
			tx.Exec(`INSERT OR REPLACE INTO entries (key, value) VALUES (?, ?)`, k[:], values[i])
		}
	}))
}

// entryOverhead is roughly what a map spends on an entry besides its value.
const entryOverhead = 100

// recentEntries holds the entries used last, in two generations: when the young one
// has half of the limit, the old one is dropped whole.
type recentEntries struct {
	limit, youngBytes int
	young, old        map[key][]byte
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
		r.old, r.young, r.youngBytes = r.young, make(map[key][]byte), 0
	}
	r.young[k] = value
	r.youngBytes += len(value) + entryOverhead
}
