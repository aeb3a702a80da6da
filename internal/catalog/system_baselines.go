package catalog

import (
	"context"
	"errors"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/baseline"
)

var bm25Entry = entry{
	keywords: true,
	open: func(ctx context.Context, path string, w parts) (memory.Store, error) {
		return baseline.OpenBM25(ctx, path, w.base)
	},
}

var denseEntry = entry{
	open: func(ctx context.Context, path string, w parts) (memory.Store, error) {
		return baseline.OpenDense(ctx, path, w.base)
	},
}

// hybrid is LaceMem without its tuples.
const hybrid = "hybrid"

var hybridEntry = entry{
	check: func(p *Plan) error {
		p.Search.Method = lacemem.MethodHybrid
		return nil
	},
}

// FullContext is the system that shows a chat model the whole history.
const FullContext = "full-context"

var fullContextEntry = entry{
	keywords: true,
	noLoop:   "there is nothing left to search for",
	defaults: func(s *Settings) { s.FullContext.Window = baseline.DefaultWindow },
	config:   func(s *Settings) config { return s.FullContext },
	check: func(p *Plan) error {
		if p.chat["answer"].Provider == Local {
			return errors.New("--system full-context needs a chat model to read the history: set an API key, or give --base-url and --model")
		}
		p.Iris.ContextTokens = 0
		return nil
	},
	open: func(ctx context.Context, path string, w parts) (memory.Store, error) {
		return w.FullContext.Open(ctx, path, w.base)
	},
}

// gold is no memory: the runner hands the strategy each question's labelled turns.
const gold = "gold"

var goldEntry = entry{
	keywords: true,
	noLoop:   "it is handed its evidence",
}
