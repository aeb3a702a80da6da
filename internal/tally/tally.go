// Package tally counts the distinct passages that were put to the reranker and
// the reader, whether or not the cache held their results. Unlike a time, that
// does not depend on what ran before.
package tally

import (
	"context"
	"crypto/sha256"
	"sync"
)

// A Tally is safe for concurrent use.
type Tally struct {
	mu   sync.Mutex
	seen map[[sha256.Size]byte]bool
}

type contextKey struct{}

// Start returns a context whose passages are counted by a new tally.
func Start(ctx context.Context) (context.Context, *Tally) {
	t := &Tally{seen: map[[sha256.Size]byte]bool{}}
	return context.WithValue(ctx, contextKey{}, t), t
}

// Note counts passages by their cache keys, if ctx has a tally.
func Note[Key ~[sha256.Size]byte](ctx context.Context, keys []Key) {
	if t, ok := ctx.Value(contextKey{}).(*Tally); ok {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, k := range keys {
			t.seen[k] = true
		}
	}
}

// Passages returns the count so far.
func (t *Tally) Passages() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.seen)
}
