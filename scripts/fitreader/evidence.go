package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/model/cache"
)

// models are the default in-process models, behind the shared cache.
type models struct {
	embedder model.Embedder
	reranker model.Reranker
	reader   model.Reader
	cache    *cache.Cache
}

func openModels(ctx context.Context, readerName string) (models, error) {
	opts := bert.Options{Progress: os.Stderr}
	embedder, err := bert.OpenEmbedder(ctx, bert.DefaultEmbedder, opts)
	if err != nil {
		return models{}, err
	}
	reranker, err := bert.OpenReranker(ctx, bert.DefaultReranker, opts)
	if err != nil {
		return models{}, err
	}
	reader, err := bert.OpenReader(ctx, readerName, opts)
	if err != nil {
		return models{}, err
	}
	dir, err := fetch.CacheDir()
	if err != nil {
		return models{}, err
	}
	c, err := cache.Open(dir)
	if err != nil {
		return models{}, err
	}
	return models{c.Embedder(embedder), c.Reranker(reranker), c.Reader(reader), c}, nil
}

func (m models) close() { _ = m.cache.Close() } // every entry is on disk already

// loadEvidence returns the evidence for each case, from the file at path if it exists.
func loadEvidence(ctx context.Context, path string, samples []datasets.Sample, m models) (map[string][]memory.Evidence, error) {
	evidence := map[string][]memory.Evidence{}
	data, err := os.ReadFile(path)
	if err == nil {
		return evidence, json.Unmarshal(data, &evidence)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	for _, s := range samples {
		if err := retrieve(ctx, s, m, evidence); err != nil {
			return nil, fmt.Errorf("%s: %w", s.ID, err)
		}
	}
	if path == "" {
		return evidence, nil
	}
	return evidence, writeJSON(path, evidence)
}

// kept is more evidence than the answerer ever looks at.
const kept = 20

// retrieve runs the default system on a conversation, up to the point of answering.
func retrieve(ctx context.Context, s datasets.Sample, m models, into map[string][]memory.Evidence) (err error) {
	dir, err := os.MkdirTemp("", "fitreader")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	store, err := lacemem.Open(ctx, filepath.Join(dir, "memory.db"), lacemem.Options{
		Extractor: lacemem.LocalExtractor{}, Embedder: m.embedder, Reranker: m.reranker,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	if err := store.Add(ctx, s.Turns); err != nil {
		return err
	}
	config, roles := iris.Default(), iris.Local{Reader: m.reader}
	config.NoAnswer = true
	loop, err := iris.New(config, iris.Roles{Entities: roles, Assessor: roles, Refiner: roles, Reasoner: roles, Answerer: answer.Local{}})
	if err != nil {
		return err
	}
	for _, c := range s.Cases {
		if c.Gold.Unanswerable {
			continue
		}
		a, err := loop.Ask(ctx, store, c.Question)
		if err != nil {
			return err
		}
		into[c.ID] = a.Evidence[:min(len(a.Evidence), kept)]
	}
	return nil
}
