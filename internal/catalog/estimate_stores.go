package catalog

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// addShelved counts the building of a system that stands on package base, by its entry's guess.
func (e *Estimate) addShelved(ctx context.Context, s *shelf, sample datasets.Sample) {
	p, path := s.plan, s.path(sample.ID)
	if _, err := os.Stat(path); e.built[path] || !s.need.Rebuild && !errors.Is(err, os.ErrNotExist) {
		return
	}
	e.built[path] = true
	tokens, written := tokensOf(sample.Turns), 0
	if building := p.entry().building; building != nil {
		g := building(&p.Settings, len(sample.Turns), tokens)
		g.record(ctx, "extract", p.chat["extract"], 1)
		written = g.output
	}
	if p.embed.Provider != Local {
		countEmbedding(ctx, p.embed, 1+len(sample.Turns)/64, tokens+written)
	}
}

func tokensOf(turns []memory.Turn) (tokens int) {
	for _, t := range turns {
		tokens += nlp.EstimateTokens(t.Content())
	}
	return tokens
}

func (g guess) record(ctx context.Context, role string, e endpoint, times int) {
	if e.Provider != Local && g.calls > 0 {
		model.Record(ctx, model.Usage{Role: role, Model: e.Model, Calls: times * g.calls, Tokens: model.Tokens{Input: times * g.input, Output: times * g.output}})
	}
}

// dryShelf knows where a system's files are, but opens no embedder and no file.
func (k *kit) dryShelf(ctx context.Context, need Need) (s *shelf, err error) {
	p := k.plan
	s = &shelf{kit: k, need: need}
	if s.parts, err = p.parts(func(role string) (model.Chat, error) { return k.counter(ctx, p.chat[role]) }); err != nil {
		return nil, err
	}
	s.noteSources()
	return s, s.learnRecipe(ctx)
}

// scratchStore is an empty store, with local roles, that stands in for the plan's.
func (p *Plan) scratchStore(ctx context.Context, dir string) (memory.Store, error) {
	e, w := p.entry(), parts{Settings: p.Settings}
	if p.embed.Model != none {
		w.base.Embedder = noise{}
	}
	if p.onLaceMem() {
		w.Search.MinCosine = -1
		options := lacemem.Options{Extractor: p.localExtractor(), Embedder: w.base.Embedder, Search: w.Search}
		return lacemem.Open(ctx, filepath.Join(dir, "scratch"+databaseExt), options)
	}
	if e.remote || p.System == gold {
		e = bm25Entry
	}
	return e.open(ctx, "", w)
}
