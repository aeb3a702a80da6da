package base

import (
	"context"
	"sync"
)

// Report tells Options.Progress how far a stage has got. A stage without a name is not shown.
func (f *File) Report(stage string, done, total int) {
	if f.opts.Progress != nil && stage != "" && total > 0 {
		f.opts.Progress(stage, done, total)
	}
}

// InOrder runs work on the items, Options.Concurrency at a time, and hands each
// result to keep in the items' order, so that what is stored does not depend on
// timing. It stops at the first item that fails, having kept all before it.
func InOrder[T, R any](ctx context.Context, f *File, stage string, items []T, work func(context.Context, T) (R, error), keep func(T, R) error) error {
	type outcome struct {
		result R
		err    error
	}
	// Calls in flight are left to finish: they are paid for, and the cache keeps their replies.
	var running sync.WaitGroup
	defer running.Wait()
	var pending []chan outcome
	f.Report(stage, 0, len(items))
	for done, item := range items {
		if err := ctx.Err(); err != nil {
			return err
		}
		for len(pending) < min(max(f.opts.Concurrency, 1), len(items)-done) {
			next, out := items[done+len(pending)], make(chan outcome, 1)
			pending = append(pending, out)
			running.Go(func() {
				result, err := work(ctx, next)
				out <- outcome{result, err}
			})
		}
		o := <-pending[0]
		pending = pending[1:]
		if o.err != nil {
			return o.err
		}
		if err := keep(item, o.result); err != nil {
			return err
		}
		f.Report(stage, done+1, len(items))
	}
	return nil
}
