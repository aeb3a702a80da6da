package systems

import (
	"context"
	"fmt"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

// The baselines are the plain memories that any other has to beat. They keep
// the turns and derive nothing from them.

// baselineRecipe is to change with the text that a turn is found by.
const baselineRecipe = "format 1"

// OpenBM25 opens a store that ranks turns by BM25 over their stemmed words. It
// stands in for others in a dry run.
func OpenBM25(ctx context.Context, path string, p Parts) (memory.Store, error) {
	p.Embedder = nil
	return openPlain(ctx, path, "bm25", p)
}

// openDense ranks turns by the cosine of their embeddings, or without an embedder by BM25.
func openDense(ctx context.Context, path string, p Parts) (memory.Store, error) {
	return openPlain(ctx, path, "dense", p)
}

func openPlain(ctx context.Context, path, system string, p Parts) (memory.Store, error) {
	f, err := base.Open(ctx, path, system, baselineRecipe, p.Base())
	if err != nil {
		return nil, err
	}
	const embedded = "embedded" // the mark that counts those turns
	build := func(ctx context.Context) error {
		fresh := f.Turns()[f.Mark(embedded):]
		if _, err := f.Embed(ctx, lo.Map(fresh, passage)); err != nil || len(fresh) == 0 {
			return err
		}
		var c base.Change
		c.Mark(embedded, len(f.Turns()))
		return f.Commit(ctx, &c)
	}
	load := func(ctx context.Context) (memory.Retriever, error) {
		turns := f.Turns()
		index, err := f.Index(ctx, lo.Map(turns, passage))
		return memory.RetrieverFunc(func(ctx context.Context, q memory.Query) (found []memory.Evidence, err error) {
			hits, err := index.Nearest(ctx, q.Text, q.Limit)
			for _, hit := range hits {
				found = append(found, f.Evidence(turns[hit.Index].ID, hit.Score, hit.Index))
			}
			return found, err
		}), err
	}
	return base.NewStore(f, base.Method{Build: build, Load: load}), nil
}

func passage(t memory.Turn, _ int) string { return t.Speaker + ": " + t.Content() }

// noTuples is the extractor of the hybrid baseline. A LaceMem memory that is
// opened with it has the hybrid search over turns, and no tuples or edges.
type noTuples struct{}

func (noTuples) Name() string { return "none" }

func (noTuples) Extract(ctx context.Context, _ lacemem.Batch) ([]lacemem.Tuple, error) {
	return nil, ctx.Err()
}

// fullContext is the settings of the baseline that shows a chat model the whole history.
type fullContext struct {
	// Window is how many tokens the answering model takes in one request.
	Window int `json:"window"`
}

// reserve is the part of the window that is kept for the instructions, the question and the reply.
const reserve = 2000

// Validate reports a window that holds nothing.
func (c fullContext) Validate() error {
	if c.Window <= reserve {
		return fmt.Errorf("full_context.window is %d; it must be over %d tokens", c.Window, reserve)
	}
	return nil
}

// openFullContext opens a store whose every search returns one piece of evidence:
// all the turns that pass its filter, in order. If they do not fit the window, the
// search fails, since a history that was cut would be another baseline.
func openFullContext(ctx context.Context, path string, p Parts) (memory.Store, error) {
	p.Embedder = nil
	f, err := base.Open(ctx, path, "full-context", baselineRecipe, p.Base())
	if err != nil {
		return nil, err
	}
	window := p.Config.(fullContext).Window
	whole := memory.RetrieverFunc(func(_ context.Context, q memory.Query) ([]memory.Evidence, error) {
		passing := base.NewMask(f.Turns(), q.Filter)
		positions := lo.Filter(lo.Range(len(f.Turns())), func(at, _ int) bool { return passing.Has(at) })
		if len(positions) == 0 {
			return nil, nil
		}
		all := []memory.Evidence{{ID: "history", Score: 1, Turns: base.Pick(f.Turns(), positions), Positions: positions}}
		if tokens := excerpt.New(excerpt.Options{Pool: all}).Tokens + reserve; tokens > window {
			return nil, fmt.Errorf("the history does not fit the model's window: a request takes about %d tokens, and full_context.window is %d", tokens, window)
		}
		return all, nil
	})
	return base.NewStore(f, base.Method{Load: func(context.Context) (memory.Retriever, error) { return whole, nil }}), nil
}
