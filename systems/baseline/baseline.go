// Package baseline holds the plain memories that any other has to beat. They
// keep the turns and derive nothing from them.
package baseline

import (
	"context"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

// recipe is to change with the text that a turn is found by.
const recipe = "format 1"

// OpenBM25 opens a store that ranks turns by BM25 over their stemmed words.
func OpenBM25(ctx context.Context, path string, opts base.Options) (*base.Store, error) {
	opts.Embedder = nil
	return open(ctx, path, "bm25", opts)
}

// OpenDense opens a store that ranks turns by the cosine of their embeddings.
// Without an embedder it ranks as [OpenBM25] does.
func OpenDense(ctx context.Context, path string, opts base.Options) (*base.Store, error) {
	return open(ctx, path, "dense", opts)
}

func open(ctx context.Context, path, system string, opts base.Options) (*base.Store, error) {
	f, err := base.Open(ctx, path, system, recipe, opts)
	if err != nil {
		return nil, err
	}
	const embedded = "embedded" // the mark that counts those turns
	build := func(ctx context.Context) error {
		turns := f.Turns()
		if f.Mark(embedded) == len(turns) {
			return nil
		}
		if _, err := f.Embed(ctx, passages(turns[f.Mark(embedded):])); err != nil {
			return err
		}
		var c base.Change
		c.Mark(embedded, len(turns))
		return f.Commit(ctx, &c)
	}
	load := func(ctx context.Context) (memory.Retriever, error) {
		turns := f.Turns()
		index, err := f.Index(ctx, passages(turns))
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

func passages(turns []memory.Turn) []string {
	texts := make([]string, len(turns))
	for i, t := range turns {
		texts[i] = t.Speaker + ": " + t.Content()
	}
	return texts
}

// NoTuples is the extractor of the hybrid baseline. A LaceMem memory that is
// opened with it has the hybrid search over turns, and no tuples or edges.
type NoTuples struct{}

// Name implements [lacemem.Extractor].
func (NoTuples) Name() string { return "none" }

// Extract implements [lacemem.Extractor].
func (NoTuples) Extract(ctx context.Context, _ lacemem.Batch) ([]lacemem.Tuple, error) {
	return nil, ctx.Err()
}
