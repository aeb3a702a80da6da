package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/scripts/bench/contender"
	"github.com/viterin/vek/vek32"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

const (
	searchQueries = 200
	realRows      = 10_000
)

func (b *bench) search(ctx context.Context) error {
	for _, width := range []int{384, 1536} {
		all := randomVectors(searchQueries+100_000, width)
		for _, n := range []int{1000, 10_000, 100_000} {
			if err := b.searchRows(ctx, "random vectors", all[searchQueries:][:n], all[:searchQueries]); err != nil {
				return err
			}
		}
	}
	rows, queries, err := b.realVectors(ctx)
	if err != nil {
		return err
	}
	if err := b.searchRows(ctx, "real embeddings", rows[:min(1000, len(rows))], queries); err != nil {
		return err
	}
	return b.searchRows(ctx, "real embeddings", rows, queries)
}

func (b *bench) searchRows(ctx context.Context, kind string, rows, queries [][]float32) error {
	args := []string{filepath.Join(b.scratch, "rows"), filepath.Join(b.scratch, "queries"), strconv.Itoa(len(rows[0]))}
	for i, vectors := range [][][]float32{rows, queries} {
		if err := writeMatrix(args[i], vectors); err != nil {
			return err
		}
	}
	const tolerance = 1e-5
	entrants := []entrant{
		b.ours("search", args...),
		b.python("FAISS", "faiss", tolerance, args...),
		b.python("numpy", "numpy", tolerance, args...),
		{name: "chromem-go", args: append([]string{filepath.Join(b.work, "chromem")}, args...), tolerance: tolerance},
	}
	target := 1.0
	if len(rows) >= 10_000 {
		target = 2.5
	}
	work := message.NewPrinter(language.English).Sprintf("top %d of %d %s of %d", contender.Top, len(rows), kind, len(rows[0]))
	for threads := 1; threads <= 2; threads++ {
		t, err := contest(ctx, entrants, threads, 5)
		if err != nil {
			return err
		}
		printRow(work, threads, t[0], against(t[0], entrants[1:], t[1:]),
			fmt.Sprintf("%g×, and 4× in Go", target), min(t[1], t[2]) >= target*t[0] && t[3] >= 4*t[0])
	}
	return nil
}

func searchWork(args []string) (contender.Work, error) {
	rows, queries, err := contender.Matrices(args)
	var vectors search.Vectors
	for _, row := range rows {
		vectors.Add(row)
	}
	return func(n int) (cosines []float32, _ error) {
		for _, found := range vectors.Top(queries[n%len(queries)], contender.Top, -1) {
			cosines = append(cosines, float32(found.Score))
		}
		return cosines, nil
	}, err
}

func randomVectors(n, width int) [][]float32 {
	random, all := rand.New(rand.NewPCG(1, uint64(width))), make([][]float32, n)
	for i := range all {
		all[i] = make([]float32, width)
		for j := range width {
			all[i][j] = float32(random.NormFloat64())
		}
		vek32.DivNumber_Inplace(all[i], vek32.Norm(all[i]))
	}
	return all
}

// realVectors embeds the data's questions, and its turns and their sentences.
// The default embedder crowds them together, which is hard on the sketches.
func (b *bench) realVectors(ctx context.Context) (rows, queries [][]float32, err error) {
	var texts, questions []string
	seen := map[string]bool{}
	for _, sample := range b.samples {
		for _, turn := range sample.Turns {
			texts = append(texts, turn.Text)
			for _, s := range nlp.Sentences(turn.Text) {
				texts = append(texts, turn.Text[s.Start:s.End], turn.Speaker+": "+turn.Text[s.Start:s.End])
			}
		}
		for _, c := range sample.Cases {
			questions = append(questions, c.Question.Text)
		}
	}
	texts = slices.DeleteFunc(texts, func(text string) bool {
		repeated := seen[text]
		seen[text] = true
		return repeated || len(nlp.Words(text)) == 0
	})
	embedder, err := bert.OpenEmbedder(ctx, bert.DefaultEmbedder, bert.Options{Progress: os.Stderr})
	if err != nil {
		return nil, nil, err
	}
	if rows, err = embedder.Embed(ctx, model.ForPassage, texts[:min(realRows, len(texts))]); err != nil {
		return nil, nil, err
	}
	queries, err = embedder.Embed(ctx, model.ForQuery, questions[:min(searchQueries, len(questions))])
	return rows, queries, err
}

func writeMatrix(path string, rows [][]float32) (err error) {
	data := make([]byte, 0, 4*len(rows)*len(rows[0]))
	for _, row := range rows {
		if data, err = binary.Append(data, binary.LittleEndian, row); err != nil {
			return err
		}
	}
	return os.WriteFile(path, data, 0o644)
}
