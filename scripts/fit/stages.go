package main

import (
	"context"
	"slices"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

// A stage is one model to fit, with the way to make the pipeline use it.
type stage struct {
	model, file string
	search      func(*lacemem.SearchConfig)
	uses        func(datasets.Gold) bool // nil uses every question
	ask         asker
	wanted      func(example) []bool
	loss        loss
	report      func(model string, examples []example, heldOutSums [][]float64)
}

type asker func(context.Context, *bench, memory.Retriever, memory.Question) (outcome, error)

func hasEvidence(g datasets.Gold) bool { return !g.Unanswerable && len(g.Turns) > 0 }

// Each stage builds on those before it.
var stages = slices.Concat([]stage{
	ranking("keywords", func(c *lacemem.SearchConfig) { c.Hybrid.Dense, c.Hybrid.RerankDepth = false, 0 }),
	ranking("hybrid", func(c *lacemem.SearchConfig) { c.Hybrid.RerankDepth = 0 }),
	ranking("links", func(c *lacemem.SearchConfig) { c.Hybrid.RerankDepth = 0 }),
	ranking("reranked", func(*lacemem.SearchConfig) {}),
	feedback(),
},
	beliefs("read", iris.Default(), func(*lacemem.SearchConfig) {}),
	beliefs("matched", iris.Default(), func(c *lacemem.SearchConfig) { c.Hybrid.RerankDepth = 0 }),
	beliefs("plain", iris.Paper(), func(c *lacemem.SearchConfig) { *c = lacemem.PaperSearch() }),
)

func ranking(model string, search func(*lacemem.SearchConfig)) stage {
	return stage{
		model: model, file: "internal/search/weights.json", search: search,
		uses: hasEvidence,
		ask: func(ctx context.Context, _ *bench, from memory.Retriever, q memory.Question) (outcome, error) {
			_, err := from.Retrieve(ctx, memory.Query{Text: q.Text, Limit: 1})
			return outcome{}, err
		},
		wanted: func(e example) []bool {
			wanted := make([]bool, len(e.table.IDs))
			for i, id := range e.table.IDs {
				wanted[i] = slices.Contains(e.Gold.Turns, id)
			}
			return wanted
		},
		loss: rankingLoss, report: reportRecall,
	}
}

// feedback ranks what the first search left out of its best five, and learns
// from the questions that need several turns.
func feedback() stage {
	s := ranking("feedback", func(*lacemem.SearchConfig) {})
	s.uses = func(g datasets.Gold) bool { return hasEvidence(g) && len(g.Turns) > 1 }
	s.ask = func(ctx context.Context, _ *bench, from memory.Retriever, q memory.Question) (outcome, error) {
		best, err := from.Retrieve(ctx, memory.Query{Text: q.Text, Limit: 5})
		if err != nil {
			return outcome{}, err
		}
		_, err = from.Retrieve(ctx, memory.Query{Text: q.Text, Limit: 1, Like: turnIDs(best)})
		return outcome{}, err
	}
	return s
}
