package lacemem

import (
	"context"
	"sync"

	"github.com/evimem-go/evimem/model"
)

// A Stage is one step of a build.
type Stage string

// The stages, in order.
const (
	Extracting Stage = "extracting" // counted in turns
	Embedding  Stage = "embedding"  // counted in texts
	Linking    Stage = "linking"    // counted in turns
)

// A Progress hears of each stage that has work to do: first with done at 0,
// then as the work is stored. Calls never overlap.
type Progress func(stage Stage, done, total int)

func (p Progress) report(stage Stage, done, total int) {
	if p != nil {
		p(stage, done, total)
	}
}

// maxFailuresInARow ends a stage in which nothing works, before it has paid for
// every call.
const maxFailuresInARow = 10

// A crew runs the model calls of one stage and keeps their tally. When it
// stops, calls in flight still finish and are stored, since they are paid for.
type crew struct {
	stage    Stage
	total    int
	progress Progress
	slots    chan struct{}
	running  sync.WaitGroup

	mu           sync.Mutex
	done, streak int
	failure      error // the first that the stage could go on after
	fatal        error
}

func newCrew(stage Stage, total, concurrency int, progress Progress) *crew {
	progress.report(stage, 0, total)
	return &crew{stage: stage, total: total, progress: progress, slots: make(chan struct{}, max(1, concurrency))}
}

// start runs task once a slot is free, unless the crew has stopped. An error
// from the task stops it.
func (c *crew) start(ctx context.Context, task func() error) bool {
	c.slots <- struct{}{}
	if c.stopped(ctx) {
		<-c.slots
		return false
	}
	c.running.Go(func() {
		defer func() { <-c.slots }()
		c.abort(task())
	})
	return true
}

func (c *crew) stopped(ctx context.Context) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.fatal != nil || c.streak >= maxFailuresInARow || ctx.Err() != nil
}

func (c *crew) succeed(count int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.done = min(c.done+count, c.total) // another process may have added work since it was counted
	c.streak = 0
	c.progress.report(c.stage, c.done, c.total)
}

// fail notes a failed model call.
func (c *crew) fail(err error) {
	if model.IsFatal(err) {
		c.abort(err)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.streak++
	if c.failure == nil {
		c.failure = err
	}
}

func (c *crew) abort(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fatal == nil {
		c.fatal = err
	}
}

// wait returns how the stage ended.
func (c *crew) wait(ctx context.Context) error {
	c.running.Wait()
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case c.fatal != nil:
		return c.fatal
	case c.failure != nil:
		return &IncompleteError{Stage: c.stage, Failed: max(1, c.total-c.done), Total: c.total, Err: c.failure}
	}
	return nil
}
