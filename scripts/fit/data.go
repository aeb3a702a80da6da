package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/judge"
)

// A conversation is one memory with its questions.
type conversation struct {
	datasets.History
	cases []datasets.Case
	set   int // the place of its -data
	fold  int
	judge func(context.Context, datasets.Case, string) (datasets.Verdict, error)
}

const folds = 3

// load reads the data sets and deals their conversations out among the folds.
func (f *fitter) load(ctx context.Context, paths []string) error {
	for n, path := range paths {
		path, only, _ := strings.Cut(path, "#")
		data, err := catalog.LoadData(ctx, datasets.Source{Path: path}, true, io.Discard)
		if err != nil {
			return err
		} else if data.Source.Builtin && (path == "everyday" || path == "everyday-held-out") {
			return fmt.Errorf("%s has the chats that are held out: give everyday-dev", path)
		}
		if only != "" {
			names := strings.Split(only, ",")
			if data.Samples = where(data.Samples, func(s datasets.Sample) bool { return slices.Contains(names, s.ID) }); len(data.Samples) < len(names) {
				return fmt.Errorf("%s does not have all of %s", path, only)
			}
		}
		for i, s := range data.Samples {
			c := &conversation{cases: s.Cases, set: n, fold: i % folds, judge: data.Benchmark.Local}
			if c.judge == nil {
				c.judge = judge.Local{}.Judge
			}
			if *leaveOutSets {
				c.fold = n
			}
			if c.History, err = s.History(); err != nil {
				return err
			}
			for len(f.heldOut) <= c.fold {
				f.heldOut = append(f.heldOut, fitted.Models{})
			}
			f.conversations = append(f.conversations, c)
		}
		f.sets = append(f.sets, data.Name())
	}
	if len(f.heldOut) < 2 {
		return errors.New("holding data out takes at least two conversations, or two sets with -leave-out-sets")
	}
	return nil
}

// right is the local judge's verdict on an answer.
func (t *trial) right(answer string) float64 {
	verdict, _ := t.of.judge(context.Background(), t.Case, answer) // it never fails
	return fitted.Flag(verdict.Correct && t.answerable())
}
