package lacemem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/evimem-go/evimem/internal/sqlite"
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
	f, err := openFile(ctx, path, sqlite.Options{})
	if err != nil {
		return 0, err
	}
	if !opts.Force {
		f.byTuples = true
		// A fault in the file shows again below.
		_ = f.read(ctx, func(tx *transaction) { opts.Embedder = model.MatchPrefixes(opts.Embedder, tx.meta.embedder()) })
	}
	if f.python {
		return f.precomputePython(ctx, opts)
	}
	embedded, err := f.derive(ctx, opts, (*build).precompute)
	return embedded, cmp.Or(err, f.close())
}

// A build makes what a file lacks above its Raw layer. Like a transaction it keeps
// its first error, and from then on its steps do nothing.
type build struct {
	PrecomputeOptions
	ctx  context.Context
	file *file

	removal            string // the latest when it began
	embedded, segments int    // the texts, and the segments of the turns' words
	incomplete         error  // of the first stage that failed in part, which holds up no other

	mu  sync.Mutex
	err error
}

// errOvertaken ends a write or a search that may rest on a turn forgotten since it was read.
var errOvertaken = errors.New("turns were forgotten meanwhile")

// derive runs a build, and returns how many texts it embedded. If another process
// forgets a turn meanwhile, its writes fail and another resumes the work.
func (f *file) derive(ctx context.Context, opts PrecomputeOptions, steps func(*build)) (embedded int, _ error) {
	for {
		b := &build{PrecomputeOptions: opts, ctx: ctx, file: f}
		b.read(func(tx *transaction) { b.removal = tx.note(removalNote) })
		steps(b)
		// Clearing what a large build has left in the pages leaves the next Forget few to write.
		if b.segments*segmentTurns+b.embedded >= largeBuild && b.goesOn() {
			b.check(f.explain(sqlite.Scrub(f.db, false)))
		}
		if embedded += b.embedded; !errors.Is(b.err, errOvertaken) {
			return embedded, cmp.Or(b.err, b.incomplete)
		}
	}
}

// largeBuild is a number of rows.
const largeBuild = 4 * segmentTurns

// check ends the build with err, unless that is nil, and reports whether it goes on.
func (b *build) check(err error) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.err = cmp.Or(b.err, b.ctx.Err(), err)
	return b.err == nil
}

func (b *build) goesOn() bool { return b.check(nil) }

// read and write report whether the build goes on.

func (b *build) read(do func(*transaction)) bool {
	return b.goesOn() && b.check(b.file.read(b.ctx, do))
}

func (b *build) write(do func(*transaction)) bool { return b.goesOn() && b.check(b.keep(do)) }

// keep is write for what has been paid for, which is stored even after an error or an interrupt.
func (b *build) keep(do func(*transaction)) error {
	return b.file.write(context.WithoutCancel(b.ctx), func(tx *transaction) {
		if tx.note(removalNote) != b.removal {
			tx.Fail(errOvertaken)
		}
		do(tx)
	})
}

func (b *build) precompute() {
	b.chooseEmbedder()
	b.dropStaleVectors()
	b.embed((*transaction).embedded)
	b.link()
	b.index(wordSegments, b.Progress)
	b.index(signSegments, b.Progress)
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
	if p != nil && total > 0 {
		p(stage, done, total)
	}
}

// maxFailuresInARow ends a stage in which nothing works, before it has paid for
// every call.
const maxFailuresInARow = 10

// A workerGroup runs the model calls of one stage and counts them. When it
// stops, calls in flight still finish and are stored, since they are paid for.
type workerGroup struct {
	*build
	stage Stage
	total int
	tasks errgroup.Group

	counting     sync.Mutex
	done, streak int
	failure      error // the first that the stage could go on after
}

func (b *build) newWorkers(stage Stage, total, concurrency int) *workerGroup {
	b.Progress.report(stage, 0, total)
	w := &workerGroup{build: b, stage: stage, total: total}
	w.tasks.SetLimit(max(1, concurrency))
	return w
}

// start runs task once a worker is free, unless the group has stopped by then.
func (w *workerGroup) start(task func()) {
	w.tasks.Go(func() error {
		if !w.stopped() {
			task()
		}
		return nil
	})
}

func (w *workerGroup) stopped() bool {
	w.counting.Lock()
	defer w.counting.Unlock()
	return !w.goesOn() || w.streak >= maxFailuresInARow
}

// store keeps the results for so many turns or texts.
func (w *workerGroup) store(count int, do func(*transaction)) {
	if err := w.keep(do); err != nil {
		w.check(err)
		return
	}
	w.counting.Lock()
	defer w.counting.Unlock()
	w.done = min(w.done+count, w.total) // another process may have added work since it was counted
	w.streak = 0
	w.Progress.report(w.stage, w.done, w.total)
}

// fail notes a failed model call.
func (w *workerGroup) fail(err error) {
	if model.IsFatal(err) {
		w.check(err)
	}
	w.counting.Lock()
	defer w.counting.Unlock()
	w.streak, w.failure = w.streak+1, cmp.Or(w.failure, err)
}

// wait reports whether all of the stage was done.
func (w *workerGroup) wait() bool {
	goesOn := w.check(w.tasks.Wait())
	if w.failure != nil && w.incomplete == nil {
		w.incomplete = &IncompleteError{Stage: w.stage, Failed: max(1, w.total-w.done), Total: w.total, Err: w.failure}
	}
	return goesOn && w.failure == nil
}
