// Package example is a whole memory system, which searches chunks of four turns.
package example

import (
	"context"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

type chunk struct {
	ID, Text string
	Turns    []int // their positions
}

// Open opens the store at path, or creates it.
func Open(ctx context.Context, path string, opts base.Options) (*base.Store, error) {
	f, err := base.Open(ctx, path, "chunks", "format 1, four turns", opts)
	if err != nil {
		return nil, err
	}
	build := func(ctx context.Context) (err error) {
		for turns := f.Turns(); err == nil && f.Mark("done") < len(turns); {
			k := chunk{ID: turns[f.Mark("done")].ID}
			for i := f.Mark("done"); i < len(turns) && len(k.Turns) < 4; i++ {
				k.Text, k.Turns = k.Text+turns[i].Speaker+": "+turns[i].Content()+"\n", append(k.Turns, i)
			}
			var c base.Change
			c.Put("chunk", k.ID, k)
			c.Mark("done", f.Mark("done")+len(k.Turns))
			if _, err = f.Embed(ctx, []string{k.Text}); err == nil {
				err = f.Commit(ctx, &c)
			}
		}
		return err
	}
	load := func(ctx context.Context) (memory.Retriever, error) {
		chunks, err := base.Records[chunk](ctx, f, "chunk")
		if err != nil {
			return nil, err
		}
		var texts []string
		for _, k := range chunks {
			texts = append(texts, k.Text)
		}
		index, err := f.Index(ctx, texts)
		return memory.RetrieverFunc(func(ctx context.Context, q memory.Query) (found []memory.Evidence, err error) {
			hits, err := index.Nearest(ctx, q.Text, q.Limit)
			for _, hit := range hits {
				found = append(found, f.Evidence(chunks[hit.Index].ID, hit.Score, chunks[hit.Index].Turns...))
			}
			return found, err
		}), err
	}
	return base.NewStore(f, base.Method{Build: build, Load: load}), nil
}
