// Package cache remembers what models returned, so that nothing is computed or
// paid for twice.
//
// Entries are found by a hash of the model's name and its input; inputs are
// never stored. Only chat replies hold text.
package cache

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/evimem-go/evimem/model"
)

const fileName = "models.sqlite.db"

// A Cache wraps models. It is safe for concurrent use, and several processes
// may share its file.
type Cache struct {
	disk *disk // nil if the cache is in memory only

	mu       sync.Mutex
	recent   recent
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
	return &Cache{recent: recent{limit: 64 << 20}, inFlight: make(map[key]chan struct{})}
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
	values := make([][]byte, len(keys))
	for {
		if err := c.load(ctx, keys, values); err != nil {
			return nil, err
		}
		mine, others, release := c.claim(keys, values)
		err := func() error {
			defer release()
			return c.fill(ctx, keys, values, mine, compute)
		}()
		if err != nil {
			return nil, err
		}
		if len(others) == 0 {
			return values, nil
		}
		// If another goroutine fails, the next round claims its keys.
		if err := wait(ctx, others...); err != nil {
			return nil, err
		}
	}
}

func wait(ctx context.Context, events ...chan struct{}) error {
	for _, done := range events {
		select {
		case <-done:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// load fills in those of the absent values that are cached.
func (c *Cache) load(ctx context.Context, keys []key, values [][]byte) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	var absent []key
	c.mu.Lock()
	for i, k := range keys {
		if values[i] == nil {
			if values[i] = c.recent.get(k); values[i] == nil {
				absent = append(absent, k)
			}
		}
	}
	c.mu.Unlock()
	if c.disk == nil || len(absent) == 0 {
		return nil
	}
	found, err := c.disk.get(ctx, absent)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, k := range keys {
		if value, ok := found[k]; ok {
			values[i] = value
			c.recent.put(k, value)
		}
	}
	return nil
}

// claim divides the absent values into those that the caller must compute
// before it calls release, and those that are being computed already.
func (c *Cache) claim(keys []key, values [][]byte) (mine []int, others []chan struct{}, release func()) {
	done := make(chan struct{})
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, k := range keys {
		if values[i] == nil {
			values[i] = c.recent.get(k) // it may have arrived since load
		}
		if values[i] != nil {
			continue
		}
		if other, busy := c.inFlight[k]; busy {
			others = append(others, other)
			continue
		}
		c.inFlight[k] = done
		mine = append(mine, i)
	}
	return mine, others, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, i := range mine {
			delete(c.inFlight, keys[i])
		}
		close(done)
	}
}

func (c *Cache) fill(ctx context.Context, keys []key, values [][]byte, missing []int, compute func([]int) ([][]byte, error)) error {
	if len(missing) == 0 {
		return nil
	}
	computed, err := compute(missing)
	if err != nil {
		return err
	}
	if len(computed) != len(missing) {
		return fmt.Errorf("the model returned %d results for %d inputs", len(computed), len(missing))
	}
	for n, i := range missing {
		values[i] = computed[n]
	}
	return c.store(ctx, pick(keys, missing), computed)
}

func (c *Cache) store(ctx context.Context, keys []key, values [][]byte) error {
	if c.disk != nil {
		// What has been paid for is kept even if the run is being interrupted.
		if err := c.disk.put(context.WithoutCancel(ctx), keys, values); err != nil {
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
