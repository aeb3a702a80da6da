package lacemem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/evimem-go/evimem/model"
)

// DefaultBatchSize is how many texts are embedded in one call.
const DefaultBatchSize = 100

// PrecomputeOptions say how a database gets its vectors.
type PrecomputeOptions struct {
	Embedder      model.Embedder
	EmbedderNamed bool // as in [Options]
	BatchSize     int  // 0 means DefaultBatchSize
	// Force replaces the vectors that are there, whichever model made them, and
	// begins no edges. The old ones go only when the first new ones have come, and a forced run that
	// was interrupted is taken up where it stopped.
	Force       bool
	Concurrency int
	Progress    Progress
}

// Precompute gives the database at path the vectors and similarity edges that
// it lacks, those that only [MethodTuples] reads included, and returns how many
// texts it embedded. It never creates a file.
//
// A Python database gets vectors for its tuples alone, in the JSON column that
// the Python version reads, and keeps its edges.
func Precompute(ctx context.Context, path string, opts PrecomputeOptions) (int, error) {
	if opts.Embedder == nil {
		return 0, errors.New("precomputing needs an embedder")
	}
	if opts.BatchSize < 0 {
		return 0, fmt.Errorf("the batch size is %d; it must be positive", opts.BatchSize)
	}
	f, err := openFile(ctx, path, updateEither)
	if err != nil {
		return 0, err
	}
	if !opts.Force {
		f.byTuples = true
		// A fault in the file shows again below.
		_ = f.read(ctx, func(tx *transaction) { opts.Embedder = model.MatchPrefixes(opts.Embedder, tx.meta.embedder()) })
	}
	embedded := 0
	err = f.derive(ctx, func(f *file) error {
		work := f.precompute
		if f.python {
			work = f.embedPython
		}
		more, err := work(ctx, opts)
		embedded += more
		return err
	})
	if err == nil {
		err = f.scrubAhead(embedded)
	}
	if closeErr := f.close(); err == nil {
		err = closeErr
	}
	return embedded, err
}

func (f *file) precompute(ctx context.Context, opts PrecomputeOptions) (int, error) {
	opts, err := f.chooseEmbedder(ctx, opts)
	if err != nil {
		return 0, err
	}
	if err := f.dropStaleVectors(ctx, opts); err != nil {
		return 0, err
	}
	embedded, err := f.embed(ctx, opts)
	if err == nil {
		err = f.link(ctx, opts.Progress)
	} else if _, partly := errors.AsType[*IncompleteError](err); !partly {
		return embedded, err
	}
	_, wordsErr := f.index(ctx, wordSegments, opts.Progress)
	_, signsErr := f.index(ctx, signSegments, opts.Progress)
	return embedded, cmp.Or(err, wordsErr, signsErr)
}

// Verify reads every row of the database at path, and fails unless it is
// complete and every vector is sound. It needs no model and writes nothing.
func Verify(ctx context.Context, path string) (info Info, err error) {
	f, err := openFile(ctx, path, inspect)
	if err != nil {
		return Info{}, err
	}
	defer func() { _ = f.close() }() // nothing was written
	err = f.read(ctx, func(tx *transaction) {
		info = tx.info()
		tx.CheckPages()
		for _, s := range tx.spansAfter(0) {
			tx.documents(s)
		}
		for _, table := range []string{turnTable, tupleTable} {
			for range tx.vectors(table, "true") { //nolint:revive // reading them is the check
			}
		}
		switch last := tx.lastLinkable(); {
		case info.Unextracted > 0:
			tx.Failf("%d of %d turns have not been extracted", info.Unextracted, info.Turns)
		case info.Unembedded > 0:
			tx.Failf("vectors missing: %d", info.Unembedded)
		case last > tx.meta.Linked:
			tx.Failf("%d turns lack their similarity edges", last-tx.meta.Linked)
		}
	})
	return info, err
}

// A Stage is one step of a build.
type Stage string

// The stages, in order.
const (
	Storing    Stage = "storing"    // counted in messages, of a long Import only
	Extracting Stage = "extracting" // counted in turns
	Indexing   Stage = "indexing"   // counted in segments, of a large build only
	Embedding  Stage = "embedding"  // counted in texts
	Linking    Stage = "linking"    // counted in turns
)

// A Progress hears of each stage that has work to do: first with done at 0,
// then as the work is stored. Calls never overlap.
type Progress func(stage Stage, done, total int)

func (p Progress) report(stage Stage, done, total int) {
	if p != nil {
		p(stage, done, total)
	}
}

// maxFailuresInARow ends a stage in which nothing works, before it has paid for
// every call.
const maxFailuresInARow = 10

// A workerGroup runs the model calls of one stage and counts them. When it
// stops, calls in flight still finish and are stored, since they are paid for.
type workerGroup struct {
	stage    Stage
	total    int
	progress Progress
	slots    chan struct{}
	running  sync.WaitGroup

	mu           sync.Mutex
	done, streak int
	failure      error // the first that the stage could go on after
	fatal        error
}

func newWorkers(stage Stage, total, concurrency int, progress Progress) *workerGroup {
	progress.report(stage, 0, total)
	return &workerGroup{stage: stage, total: total, progress: progress, slots: make(chan struct{}, max(1, concurrency))}
}

// start runs task once a slot is free, unless the group has stopped. An error
// from the task stops it.
func (w *workerGroup) start(ctx context.Context, task func() error) bool {
	w.slots <- struct{}{}
	if w.stopped(ctx) {
		<-w.slots
		return false
	}
	w.running.Go(func() {
		defer func() { <-w.slots }()
		w.abort(task())
	})
	return true
}

func (w *workerGroup) stopped(ctx context.Context) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.fatal != nil || w.streak >= maxFailuresInARow || ctx.Err() != nil
}

func (w *workerGroup) succeed(count int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.done = min(w.done+count, w.total) // another process may have added work since it was counted
	w.streak = 0
	w.progress.report(w.stage, w.done, w.total)
}

// fail notes a failed model call.
func (w *workerGroup) fail(err error) {
	if model.IsFatal(err) {
		w.abort(err)
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.streak++
	if w.failure == nil {
		w.failure = err
	}
}

func (w *workerGroup) abort(err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.fatal == nil {
		w.fatal = err
	}
}

// wait returns how the stage ended.
func (w *workerGroup) wait(ctx context.Context) error {
	w.running.Wait()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case w.fatal != nil:
		return w.fatal
	case w.failure != nil:
		return &IncompleteError{Stage: w.stage, Failed: max(1, w.total-w.done), Total: w.total, Err: w.failure}
	}
	return nil
}
