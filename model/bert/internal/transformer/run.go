package transformer

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
)

// batchTokens is enough rows to pay for reading the weights, and few enough to stay in cache.
const batchTokens = 256

// workspaces holds one workspace for each core, shared by all models. Holding
// one is the right to compute, so concurrent calls neither oversubscribe the
// cores nor allocate activations.
var workspaces = func() chan *workspace {
	pool := make(chan *workspace, runtime.GOMAXPROCS(0))
	for range cap(pool) {
		pool <- new(workspace)
	}
	return pool
}()

// Run encodes the sequences on all free cores, and calls use, concurrently,
// with each one's index and wanted vectors. The vectors lie end to end, and
// are valid only during that call. They do not depend on the other sequences.
func (m *Model) Run(ctx context.Context, sequences []Sequence, use func(i int, vectors []float32)) error {
	bounds := split(sequences, cap(workspaces))
	var (
		group errgroup.Group
		next  atomic.Int64
	)
	for range min(cap(workspaces), len(bounds)-1) {
		group.Go(func() error {
			for b := int(next.Add(1)); b < len(bounds); b = int(next.Add(1)) {
				if err := m.runBatch(ctx, sequences[bounds[b-1]:bounds[b]], bounds[b-1], use); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (m *Model) runBatch(ctx context.Context, batch []Sequence, first int, use func(int, []float32)) error {
	var w *workspace
	select {
	case w = <-workspaces:
		defer func() { workspaces <- w }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := m.forward(ctx, w, batch); err != nil {
		return err
	}
	vectors := w.x
	for i, s := range batch {
		size := (len(s.IDs) - s.Skip) * m.config.Width
		use(first+i, vectors[:size])
		vectors = vectors[size:]
	}
	return nil
}

// split returns the boundaries of batches of about equal size, aiming at the
// same number for each worker.
func split(sequences []Sequence, workers int) []int {
	total := countTokens(sequences)
	batches := (total/(workers*batchTokens) + 1) * workers
	share := float64(total) / float64(batches)
	bounds := []int{0}
	seen, current := 0, -1
	for i, s := range sequences {
		// A sequence joins the batch in which its middle falls.
		if batch := int(float64(seen+len(s.IDs)/2) / share); batch != current {
			current, bounds = batch, append(bounds, i)
		}
		bounds[len(bounds)-1] = i + 1
		seen += len(s.IDs)
	}
	return bounds
}

func countTokens(sequences []Sequence) (n int) {
	for _, s := range sequences {
		n += len(s.IDs)
	}
	return n
}
