package main

import (
	"context"
	"errors"
	"path/filepath"
	"runtime"
	"strconv"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/scripts/bench/contender"
	"github.com/viterin/vek/vek32"
)

const referenceTuples = 1000

// numbered stands in for the models. A turn's text is a number, which is also
// its one tuple and chooses its vector.
type numbered [][]float32

func (numbered) Name() string { return "numbered" }

func (numbered) Extract(_ context.Context, batch lacemem.Batch) (tuples []lacemem.Tuple, _ error) {
	for _, turn := range batch.Turns {
		tuples = append(tuples, lacemem.Tuple{Fact: memory.Fact{Subject: "Ann", Predicate: "said", Object: turn.Text}, TurnID: turn.ID})
	}
	return tuples, nil
}

func (n numbered) Embed(_ context.Context, _ model.Purpose, texts []string) (vectors [][]float32, _ error) {
	for _, text := range texts {
		i := 0
		for _, c := range text {
			if '0' <= c && c <= '9' {
				i = (10*i + int(c-'0')) % len(n)
			}
		}
		vectors = append(vectors, n[i])
	}
	return vectors, nil
}

// retrieve times a whole retrieval of the reference preset, but for embedding the query.
func (b *bench) retrieve(ctx context.Context) (err error) {
	// A shared part puts every cosine near 0.5, above the preset's floor, so that each search finds its fill.
	vectors := randomVectors(referenceTuples+1, 1536)
	models, turns := numbered(vectors[1:]), make([]memory.Turn, referenceTuples)
	for i, v := range models {
		vek32.Add_Inplace(v, vectors[0])
		vek32.DivNumber_Inplace(v, vek32.Norm(v))
		turns[i] = memory.Turn{ID: strconv.Itoa(i), Speaker: "Ann", Text: strconv.Itoa(i)}
	}
	m, err := lacemem.Open(ctx, filepath.Join(b.scratch, "reference.db"),
		lacemem.Options{Extractor: models, Embedder: models, Search: lacemem.ReferenceSearch()})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Close()) }()
	if err := m.Add(ctx, turns); err != nil {
		return err
	}
	work := func(n int) ([]float32, error) {
		turn := turns[n%len(turns)]
		found, err := m.Retrieve(ctx, memory.Query{Text: turn.Text, Limit: contender.Top})
		if err == nil && (len(found) < contender.Top || found[0].Turns[0].ID != turn.ID) {
			err = errors.New("the search missed its tuples")
		}
		return nil, err
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	times := make([]float64, 5)
	for i := range times {
		if times[i], err = contender.SecondsEach(work, turnSeconds); err != nil {
			return err
		}
	}
	printRow("one `reference` retrieval over 1,000 tuples of 1,536", 1, median(times), "", "1 ms", median(times) < 1e-3)
	return nil
}
