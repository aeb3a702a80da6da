package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/internal/linear"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/model/cache"
	"golang.org/x/sync/errgroup"
)

// A bench runs the real pipeline over the conversations.
type bench struct {
	samples  []datasets.Sample
	cache    *cache.Cache
	embedder model.Embedder
	reranker model.Reranker
	reader   model.Reader

	// heldOut has, for each conversation, the models fitted without it. Later
	// stages are fitted on what these give, as on a conversation never seen.
	heldOut map[string]linear.Models
}

func openBench(ctx context.Context, data string) (*bench, error) {
	samples, err := locomo.ReadFile(data)
	if err != nil {
		return nil, err
	}
	if len(samples) < 2 {
		return nil, errors.New("leaving one conversation out takes at least two")
	}
	for _, s := range samples {
		sortUnanswerable(s)
	}
	addAbsent(samples)
	options := bert.Options{Progress: os.Stderr}
	embedder, embedderErr := bert.OpenEmbedder(ctx, bert.DefaultEmbedder, options)
	reranker, rerankerErr := bert.OpenReranker(ctx, bert.DefaultReranker, options)
	reader, readerErr := bert.OpenReader(ctx, bert.DefaultReader, options)
	dir, err := fetch.CacheDir()
	if err := errors.Join(embedderErr, rerankerErr, readerErr, err); err != nil {
		return nil, err
	}
	memo, err := cache.Open(dir)
	if err != nil {
		return nil, err
	}
	b := &bench{samples, memo, memo.Embedder(embedder), memo.Reranker(reranker), memo.Reader(reader), map[string]linear.Models{}}
	for _, s := range samples {
		b.heldOut[s.ID] = linear.Models{}
	}
	return b, nil
}

func (b *bench) close() error { return b.cache.Close() }

// fit fits one stage on all conversations, and reports how it does on each when
// fitted on the others.
func (b *bench) fit(ctx context.Context, s stage) (linear.Weights, error) {
	examples, err := b.askAll(ctx, s)
	if err != nil {
		return nil, err
	}
	examples = where(examples, func(e example) bool { return len(e.table.Rows) > 0 })
	if len(examples) == 0 {
		return nil, errors.New("the data has no question to learn from")
	}
	for i := range examples {
		examples[i].wanted = s.wanted(examples[i])
	}
	weights, err := regress(examples, s.loss, nil)
	if err != nil {
		return nil, err
	}
	for _, sample := range b.samples {
		others := where(examples, func(e example) bool { return e.conversation != sample.ID })
		if b.heldOut[sample.ID][s.model], err = regress(others, s.loss, weights); err != nil {
			return nil, err
		}
	}
	sums := make([][]float64, len(examples))
	for i, e := range examples {
		sums[i] = b.heldOut[e.conversation].Score(ctx, e.table)
	}
	s.report(s.model, examples, sums)
	return weights, nil
}

func (b *bench) askAll(ctx context.Context, s stage) ([]example, error) {
	var examples []example
	for _, sample := range b.samples {
		asked, err := b.ask(ctx, s, sample)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", sample.ID, err)
		}
		examples = append(examples, asked...)
	}
	return examples, nil
}

// ask asks a conversation's questions and keeps the tables that the stage's model scores.
func (b *bench) ask(ctx context.Context, s stage, sample datasets.Sample) (_ []example, err error) {
	store, err := b.open(ctx, sample, s.search)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	examples := make([]example, len(sample.Cases))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, c := range sample.Cases {
		if s.uses != nil && !s.uses(c.Gold) {
			continue
		}
		group.Go(func() error {
			e := example{conversation: sample.ID, Case: c}
			probe := linear.Probe{Models: b.heldOut[sample.ID], Observe: func(t linear.Table) {
				if t.Model == s.model {
					e.table = t
				}
			}}
			var err error
			if e.outcome, err = s.ask(linear.WithProbe(ctx, probe), b, store, c.Question); err != nil {
				return err
			}
			examples[i] = e
			return nil
		})
	}
	err = group.Wait()
	return where(examples, func(e example) bool { return e.ID != "" }), err
}

func (b *bench) open(ctx context.Context, sample datasets.Sample, change func(*lacemem.SearchConfig)) (memory.Store, error) {
	options := lacemem.Options{Extractor: lacemem.LocalExtractor{}, Embedder: b.embedder, Reranker: b.reranker, Search: lacemem.DefaultSearch()}
	change(&options.Search)
	made := sha256.Sum256(fmt.Append(nil, options.Extractor.Name(), b.embedder.Name(), sample.Turns))
	store, err := lacemem.Open(ctx, filepath.Join("cache", "fit", fmt.Sprintf("%s-%x.sqlite.db", sample.ID, made[:6])), options)
	if err != nil {
		return nil, err
	}
	if err := store.Add(ctx, sample.Turns); err != nil {
		return nil, errors.Join(err, store.Close())
	}
	return store, nil
}
