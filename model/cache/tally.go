package cache

import (
	"context"
	"sync"
)

// A Tally counts the distinct passages that were put to the reranker and the
// reader, whether or not the cache held their results. Unlike a time, that does
// not depend on what ran before.
type Tally struct {
	mu   sync.Mutex
	seen map[key]bool
}

type tallyKey struct{}

// WithTally returns a context whose passages are counted by a new tally.
func WithTally(ctx context.Context) (context.Context, *Tally) {
	t := &Tally{seen: map[key]bool{}}
	return context.WithValue(ctx, tallyKey{}, t), t
}

// Passages returns the count so far.
func (t *Tally) Passages() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.seen)
}

func tally(ctx context.Context, keys []key) {
	if t, ok := ctx.Value(tallyKey{}).(*Tally); ok {
		t.mu.Lock()
		defer t.mu.Unlock()
		for _, k := range keys {
			t.seen[k] = true
		}
	}
}
