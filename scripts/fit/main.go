// Fit regenerates the weights of the hybrid search, the local assessor, the local
// reader and the local judge, and reports how they do on data that they were not
// fitted on. docs/architecture.md has the commands.
//
// Give it development data only: the rest is the test. Run it from the root of the
// repository. Model outputs are cached, so a second run takes a fraction of the first.
package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/model/cache"
)

var (
	leaveOutSets = flag.Bool("leave-out-sets", false, "hold out each data set in turn, in place of a third of every set")
	judgedDir    = flag.String("judged", "", "the `folder` of judged answers that the judge learns from")
	write        = flag.Bool("write", false, "replace the weights in the repository")
)

const usage = `usage: fit -data PATH [-data PATH]... [flags] STEP...

The steps search, assessor, reader and judge fit weights. The step report measures,
with the held-out weights of the steps before it, or else the built-in ones. The step
context measures how often a context for a prompt holds all of a question's evidence. The
step lessons prints what scripts/tune.py learns from.`

var steps = map[string]func(*fitter, context.Context) error{
	"search": (*fitter).fitSearch, "assessor": (*fitter).fitAssessor, "reader": (*fitter).fitReader, "judge": (*fitter).fitJudge,
	"report": (*fitter).report, "context": (*fitter).measureContext, "lessons": (*fitter).writeLessons,
}

func main() {
	var paths []string
	flag.Func("data", "a benchmark's `path` or name, or NAME.turns.jsonl beside NAME.questions.jsonl, and perhaps #A,B for only those conversations", func(path string) error {
		paths = append(paths, path)
		return nil
	})
	flag.Parse()
	if len(paths) == 0 || flag.NArg() == 0 || slices.ContainsFunc(flag.Args(), func(step string) bool { return steps[step] == nil }) {
		fmt.Fprintln(os.Stderr, usage)
		flag.PrintDefaults()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, paths)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "fit:", err)
		os.Exit(1)
	}
}

// A fitter runs the real pipeline over the conversations, and learns from the
// tables of features that it scores.
type fitter struct {
	sets          []string // their names
	conversations []*conversation
	models        *evimem.Models

	// heldOut has, for each fold, the models fitted without it. Later stages are
	// fitted on what these give, as on a conversation never seen.
	heldOut []fitted.Models
}

func run(ctx context.Context, paths []string) (err error) {
	f := &fitter{}
	if err := f.load(ctx, paths); err != nil {
		return err
	}
	if !slices.Equal(flag.Args(), []string{"judge"}) {
		memo, openErr := f.openModels(ctx)
		if openErr != nil {
			return openErr
		}
		defer func() { err = errors.Join(err, memo.Close()) }()
	}
	for _, step := range flag.Args() {
		if err := steps[step](f, ctx); err != nil {
			return fmt.Errorf("%s: %w", step, err)
		}
	}
	return nil
}

func (f *fitter) openModels(ctx context.Context) (*cache.Cache, error) {
	dir, err := fetch.CacheDir()
	if err != nil {
		return nil, err
	}
	memo, err := cache.Open(dir)
	if err == nil {
		f.models, err = evimem.CachedModels(ctx, bert.Options{Progress: os.Stderr}, memo)
	}
	return memo, err
}

// A trial is a question that was put to the pipeline, with what came of it.
type trial struct {
	datasets.Case
	of     *conversation
	tables map[string]fitted.Table // the last that each model scored
	answer memory.Answer
	judged float64 // a chat judge's verdict
}

// watch returns a context in which the trial's held-out models are used, and the tables of the named ones kept.
func (f *fitter) watch(ctx context.Context, t *trial, names ...string) context.Context {
	t.tables = map[string]fitted.Table{}
	return fitted.WithProbe(ctx, fitted.Probe{Models: f.heldOut[t.of.fold], Observe: func(table fitted.Table, sums []float64) {
		if slices.Contains(names, table.Model) {
			t.tables[table.Model] = t.thinned(table, sums)
		}
	}})
}

// thinned keeps the gold rows of a table, those that score best, and some of the rest.
func (t *trial) thinned(table fitted.Table, sums []float64) fitted.Table {
	const best, every = 100, 20
	if len(sums) <= best {
		return table
	}
	bar := slices.Sorted(slices.Values(sums))[len(sums)-best]
	kept := fitted.Table{Model: table.Model, Features: table.Features}
	for i, id := range table.IDs {
		if sums[i] >= bar || i%every == 0 || t.isGold(id) > 0 {
			kept.IDs, kept.Rows = append(kept.IDs, id), append(kept.Rows, slices.Clone(table.Rows[i]))
		}
	}
	return kept
}

// A pass is one way of putting the questions to the pipeline.
type pass struct {
	search lacemem.SearchConfig
	uses   func(*trial) bool // nil uses every question
	ask    func(context.Context, memory.Retriever, *trial) error
}

// try makes a pass over the conversations, and keeps the tables of the named models.
func (f *fitter) try(ctx context.Context, p pass, names ...string) (all []*trial, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, c := range f.conversations {
		var trials []*trial
		for _, asked := range c.cases {
			if t := (&trial{Case: asked, of: c}); p.uses == nil || p.uses(t) {
				trials, all = append(trials, t), append(all, t)
			}
		}
		group.Go(func() error {
			if len(trials) == 0 {
				return nil
			}
			options := lacemem.Options{Extractor: lacemem.LocalExtractor{}, Embedder: f.models.Embedder, Reranker: f.models.Reranker, Search: p.search}
			made := sha256.Sum256(fmt.Append(nil, options.Extractor.Name(), options.Embedder.Name(), c.Turns))
			store, err := lacemem.Open(ctx, filepath.Join("cache", "fit", fmt.Sprintf("%x.sqlite.db", made[:8])), options)
			if err != nil {
				return err
			}
			err = store.Add(ctx, c.Turns)
			for _, t := range trials {
				if err == nil {
					err = p.ask(f.watch(ctx, t, names...), store, t)
				}
			}
			return errors.Join(err, store.Close())
		})
	}
	return all, group.Wait()
}

// learn fits a model on all the examples, and then without each fold in turn.
func (f *fitter) learn(file, name string, examples []example, o objective) (fitted.Weights, error) {
	if len(examples) == 0 {
		return nil, fmt.Errorf("%s: the data has no question to learn from", name)
	}
	fmt.Fprintf(os.Stderr, "fitting %s on %d questions\n", name, len(examples))
	var fits sync.WaitGroup
	for fold, models := range f.heldOut {
		fits.Go(func() { models[name] = o.minimise(where(examples, func(e example) bool { return e.fold != fold })) })
	}
	weights := o.minimise(examples)
	fits.Wait()
	if *write {
		return weights, save(file, name, weights)
	}
	return weights, nil
}

// numberLines matches what makes a list of numbers take a line for each.
var numberLines = regexp.MustCompile(`\n +(-?\d|\])`)

func save(file, name string, weights fitted.Weights) error {
	data, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	var models fitted.Models
	if err := json.Unmarshal(data, &models); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	models[name] = weights
	if data, err = json.MarshalIndent(models, "", "  "); err != nil {
		return err
	}
	return os.WriteFile(file, append(numberLines.ReplaceAll(data, []byte("$1")), '\n'), 0o644)
}

func where[T any](all []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return !keep(item) })
}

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
		source := datasets.Source{Path: path}
		stem, packing, paired := strings.Cut(path, ".turns.jsonl")
		if paired {
			source.Questions = datasets.QuestionFile{Path: stem + ".questions.jsonl" + packing, Timezone: "UTC"}
		}
		data, err := catalog.LoadData(ctx, source, true, io.Discard)
		if err != nil {
			return err
		} else if data.Source.Builtin && (path == "everyday" || path == "everyday-held-out") && !slices.Equal(flag.Args(), []string{"context"}) {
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
		if f.sets = append(f.sets, data.Name()); paired {
			f.sets[n] = filepath.Base(stem)
		}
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
