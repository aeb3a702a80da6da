// Package run puts a benchmark's questions to a memory system and keeps the
// answers: concurrently, resumably and, if need be, in shards. The system is
// handed turns and questions, never a case's ID or gold. The one exception is
// the upper bound, [Job.OnGold].
//
// A run's folder holds run.json (a [Header]), answers.jsonl (a [Record] a line) and
// details.jsonl (a [Detail] a line). Records depend only on the configuration
// and the models' replies; whatever varies between two such runs, like time and
// cost, is in the other two files. None of them holds a gold answer.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	"golang.org/x/sync/errgroup"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/cache"
	"github.com/evimem-go/evimem/systems/base"
)

// An Opener returns a system that holds a conversation, and the IDs of the
// turns that it cannot search. It may be called for several samples at once.
type Opener func(ctx context.Context, sampleID string, turns []memory.Turn) (system memory.System, notIndexed []string, err error)

// A Job is one configuration over one selection of questions.
type Job struct {
	OutputDir string
	Header    Header            // what run.json is to say; see [Describe]
	Samples   []datasets.Sample // holding only the selected cases
	Open      Opener
	OnGold    memory.Strategy // if set, it answers from the gold evidence, and nothing is opened
	// ContextTokens is the budget within which evidence is sized: as it is laid out
	// for a chat model, whether or not one reads it.
	ContextTokens int
	Concurrency   int
	Prices        model.Prices
	Afresh        bool // discard the folder's earlier answers
	// Export, if set, writes a finished sample in another format.
	Export   func(*Writer, datasets.Sample) error
	Progress *Progress
}

// Run answers the questions that the job's folder has no answer to. A question
// that fails is recorded and the rest go on; see [Failures]. An error means that
// the run had to stop, and keeps what was answered until then.
func Run(ctx context.Context, job Job) (*Log, error) {
	folder, err := Open(filepath.Join(job.OutputDir, folderName(job.Header)), job.Header, job.Afresh)
	if err != nil {
		return nil, err
	}
	ctx, stopAccounts := keepAccounts(model.WithRepeat(ctx, job.Header.Repeat), folder, job.Prices)
	err = runner{job, folder}.answerAll(ctx)
	err = cmp.Or(err, stopAccounts(), folder.Close()) // the first is the cause: a full disk fails all three
	log, _ := folder.Log()
	return log, err
}

// Failures returns an error if any question of the runs failed.
func Failures(logs ...*Log) error {
	for _, log := range logs {
		if failed := slices.DeleteFunc(slices.Clone(log.Records), func(r Record) bool { return !r.Failed() }); len(failed) > 0 {
			return fmt.Errorf("%d of %d questions failed, and repeating the run tries them again; the first is %s: %s",
				len(failed), len(log.Records), failed[0].QuestionID, failed[0].Error)
		}
	}
	return nil
}

// SideBySide reports whether the samples are worked on concurrently. They are if
// each has one question, as its questions then cannot be.
func SideBySide(samples []datasets.Sample) bool {
	return len(samples) > 1 && lo.EveryBy(samples, datasets.Sample.IsQuestion)
}

type runner struct {
	Job
	folder *Writer
}

// answerAll reads the conversations in the file's order, each only when a worker
// is about to be free, so that few are in memory at once.
func (r runner) answerAll(ctx context.Context) error {
	all, left := len(r.Header.Selection.Questions), len(r.pending(r.Samples...))
	if left < all {
		r.Progress.Printf("Resuming: %d of %d questions are answered already. A new --label would start afresh and keep them.", all-left, all)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(1)
	var shared func(int)
	if SideBySide(r.Samples) {
		group.SetLimit(max(r.Concurrency, 1))
		shared = r.Progress.Count("Building and answering", left)
		shared(0)
	}
	for _, sample := range r.Samples {
		var history datasets.History
		var err error
		cases, answered := r.pending(sample), shared
		if len(cases) > 0 && groupCtx.Err() == nil {
			history, err = sample.History()
		}
		if answered == nil {
			answered = r.Progress.Count(sample.ID+": answering", len(cases))
		}
		group.Go(func() error {
			if err = cmp.Or(err, groupCtx.Err()); err == nil && len(cases) > 0 {
				err = r.answerSample(groupCtx, sample.ID, history, cases, answered)
			}
			if err == nil && r.Export != nil {
				err = r.Export(r.folder, sample)
			}
			return err
		})
	}
	return group.Wait()
}

func (r runner) pending(samples ...datasets.Sample) []datasets.Case {
	return slices.DeleteFunc(datasets.Cases(samples...), func(c datasets.Case) bool { return r.folder.Answered(c.ID) })
}

func (r runner) answerSample(ctx context.Context, id string, history datasets.History, cases []datasets.Case, answered func(int)) (err error) {
	var system memory.System
	var notIndexed []string
	if r.OnGold == nil {
		if system, notIndexed, err = r.Open(ctx, id, history.Turns); err != nil {
			return r.fail(ctx, fmt.Errorf("building the memory: %w", err), cases)
		}
		defer func() { err = cmp.Or(err, system.Close()) }()
	}
	if len(notIndexed) > 0 {
		named := map[string][]string{id: lo.Map(notIndexed, func(id string, _ int) string { return history.Name(id) })}
		if err := r.folder.Update(func(run *Header) { run.NotIndexed = lo.Assign(run.NotIndexed, named) }); err != nil {
			return err
		}
	}

	answered(0)
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(max(r.Concurrency, 1))
	for _, c := range cases {
		group.Go(func() (err error) {
			if err = groupCtx.Err(); err == nil {
				err = r.answer(groupCtx, system, history, c)
			}
			if err == nil {
				answered(1)
			}
			return err
		})
	}
	return group.Wait()
}

func (r runner) answer(ctx context.Context, system memory.System, history datasets.History, c datasets.Case) error {
	meter := model.NewMeter(r.Prices)
	counted, read := cache.CountPassages(ctx)
	var answering atomic.Value
	heard := model.WithListener(counted, func(role string, e model.Exchange) {
		if role == "answer" {
			answering.Store(e)
		}
	})
	start := time.Now()
	answer, err := r.ask(model.WithMeter(heard, meter), system, history, c)
	seconds := time.Since(start).Seconds()
	if answer.ContextTokens == 0 {
		answer.ContextTokens = excerpt.New(excerpt.Options{Question: c.Question.Text, Pool: answer.Evidence, Tokens: r.ContextTokens}).Tokens
	}
	record := recorder{history}.record(c.ID, c.Question, answer)
	record.Passages = read.Passages()
	if err != nil {
		if MustStop(ctx, err) {
			return err
		}
		record = NewFailure(c.ID, c.Question, err)
	}
	detail := NewDetail(c.ID, answer)
	detail.Seconds, detail.Usage = seconds, UsageOf(meter)
	if e, asked := answering.Load().(model.Exchange); asked {
		detail.AnswerPrompt, detail.AnswerResponse = e.Prompt, e.Response
	}
	return r.folder.Add(record, detail)
}

// ask turns a panic into one failed question, so that it does not end hours of work.
func (r runner) ask(ctx context.Context, system memory.System, history datasets.History, c datasets.Case) (answer memory.Answer, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("internal error: %v", p)
		}
	}()
	if r.OnGold != nil {
		return r.OnGold(ctx, goldEvidence(history, c.Gold), c.Question)
	}
	return system.Ask(ctx, c.Question)
}

// fail records the cases as failed, unless the cause ends the run.
func (r runner) fail(ctx context.Context, cause error, cases []datasets.Case) error {
	if MustStop(ctx, cause) {
		return cause
	}
	for _, c := range cases {
		if err := r.folder.Add(NewFailure(c.ID, c.Question, cause), Detail{QuestionID: c.ID}); err != nil {
			return err
		}
	}
	return nil
}

// MustStop reports whether an error ends all the work rather than the part that met it.
func MustStop(ctx context.Context, err error) bool {
	_, mismatch := errors.AsType[*memory.MismatchError](err) // vectors of another width show only when they are used
	return ctx.Err() != nil || errors.Is(err, context.Canceled) || model.IsFatal(err) || mismatch
}

// saveInterval bounds the time and usage that a killed run leaves uncounted.
const saveInterval = time.Second

// keepAccounts adds the time and the calls made under the returned context to
// run.json, as they mount up and once more at stop.
func keepAccounts(ctx context.Context, folder *Writer, prices model.Prices) (metered context.Context, stop func() error) {
	earlier, _ := folder.Log()
	meter, start := model.NewMeter(prices), time.Now()
	save := func() error {
		return folder.Update(func(run *Header) {
			run.Seconds = earlier.Run.Seconds + time.Since(start).Seconds()
			run.Usage = SumUsage(earlier.Run.Usage, UsageOf(meter))
		})
	}
	stopping, stopped := make(chan struct{}), make(chan error)
	go func() {
		for tick := time.Tick(saveInterval); ; {
			select {
			case <-tick:
				_ = save() // the last save reports a fault that lasts
			case <-stopping:
				stopped <- save()
				return
			}
		}
	}()
	return model.WithMeter(ctx, meter), func() error {
		close(stopping)
		return <-stopped
	}
}

// goldEvidence stands in for the memory in an upper bound. Whatever the text,
// it finds the turns that the benchmark gives as the question's evidence.
func goldEvidence(history datasets.History, gold datasets.Gold) memory.Retriever {
	var found []memory.Evidence
	for i, t := range history.Turns {
		if !slices.Contains(gold.Turns, history.Name(t.ID)) {
			continue
		}
		e := memory.Evidence{ID: t.ID, Turns: []memory.Turn{t}, Position: i, Score: 1}
		if i > 0 && t.Follows(history.Turns[i-1]) {
			e.Previous = &history.Turns[i-1]
		}
		found = append(found, e)
	}
	all := memory.RetrieverFunc(func(ctx context.Context, _ memory.Query) ([]memory.Evidence, error) { return found, ctx.Err() })
	return memory.RetrieverFunc(func(ctx context.Context, q memory.Query) ([]memory.Evidence, error) {
		return base.Search(ctx, history.Turns, all, q)
	})
}
