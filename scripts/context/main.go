// Context measures how often [evimem.Memory.Context] holds all of a question's
// evidence. Model outputs are cached, so a second run takes a fraction of the first.
//
//	go run ./scripts/context everyday-dev everyday-held-out
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/model/cache"
)

var budgets = []int{250, 500, 1000}

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "context:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, sets []string) (err error) {
	if len(sets) == 0 {
		return errors.New("name the data, as iris run's --data does")
	}
	dir, err := fetch.CacheDir()
	if err != nil {
		return err
	}
	memo, err := cache.Open(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, memo.Close()) }()
	models, err := evimem.CachedModels(ctx, bert.Options{Progress: os.Stderr}, memo)
	if err != nil {
		return err
	}
	fmt.Printf("| data | questions | %d tokens | %d | %d |\n|---|--:|--:|--:|--:|\n", budgets[0], budgets[1], budgets[2])
	for _, set := range sets {
		data, err := catalog.LoadData(ctx, datasets.Source{Path: set}, true, io.Discard)
		total := counts{whole: make([]int, len(budgets))}
		for i := 0; err == nil && i < len(data.Samples); i++ {
			err = total.measure(ctx, models, data.Samples[i])
		}
		if err != nil {
			return err
		}
		fmt.Printf("| %s | %d |", set, total.asked)
		for _, whole := range total.whole {
			fmt.Printf(" %.1f |", 100*float64(whole)/float64(total.asked))
		}
		fmt.Println()
	}
	return nil
}

type counts struct {
	asked int   // the questions that have an answer and evidence
	whole []int // of those, by budget, the ones with every gold turn in the context
}

func (c *counts) measure(ctx context.Context, models *evimem.Models, sample datasets.Sample) (err error) {
	history, historyErr := sample.History()
	folder, err := os.MkdirTemp("", "context-")
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	if err = errors.Join(historyErr, err); err != nil {
		return err
	}
	m, err := evimem.Open(ctx, filepath.Join(folder, "memory.db"), evimem.Options{Models: models})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, m.Close()) }()
	if _, err := m.Add(ctx, history.Turns...); err != nil {
		return err
	}
	for _, asked := range sample.Cases {
		if asked.Gold.Unanswerable || len(asked.Gold.Turns) == 0 {
			continue
		}
		c.asked++
		for i, tokens := range budgets {
			found, err := m.Context(ctx, asked.Question, tokens)
			if err != nil {
				return err
			}
			ids := evimem.Page{Turns: found.Evidence}.IDs()
			if !slices.ContainsFunc(asked.Gold.Turns, func(id string) bool { return !slices.Contains(ids, id) }) {
				c.whole[i]++
			}
		}
	}
	return nil
}
