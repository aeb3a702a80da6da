package catalog

import (
	"context"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/remo"
)

var remoEntry = entry{
	roles:    []string{"extract"},
	prompts:  remo.Prompts(),
	defaults: func(s *Settings) { s.Remo = remo.Default() },
	config:   func(s *Settings) config { return s.Remo },
	open: func(ctx context.Context, path string, w parts) (memory.Store, error) {
		return w.openTree(ctx, path)
	},
	building: func(s *Settings, turns, tokens int) guess {
		const instructions, label, summary = 330, 10, 200 // in tokens
		// Most messages reach two of the lowest summaries, by their two pairs.
		calls := 1 + turns/(s.Remo.ClusterSize-1)
		return guess{calls, calls*(instructions+summary) + (tokens+turns*label)*3/2, calls * summary}
	},
}

func (w parts) openTree(ctx context.Context, path string) (*remo.Store, error) {
	caller, _ := w.caller("extract")
	return remo.Open(ctx, path, remo.Options{Options: w.base, Config: w.Remo, Writer: caller})
}

// TreeOpener opens the models of a REMO tree that no benchmark fills, and
// returns a function that opens the tree.
func (m *Models) TreeOpener(ctx context.Context, p *Plan) (func(ctx context.Context, path string) (*remo.Store, error), error) {
	if err := p.Remo.Validate(); err != nil {
		return nil, err
	}
	p = p.ForUse(Adding)
	w, err := p.parts(func(role string) (model.Chat, error) { return m.chat(ctx, p.chat[role]) })
	if err != nil {
		return nil, err
	}
	w.base.Concurrency = p.Concurrency
	w.base.Embedder, err = (&kit{Models: m, plan: p}).embedder(ctx, p.embed)
	return w.openTree, err
}
