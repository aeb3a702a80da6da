package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/internal/local"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

const searchFile, localFile, judgeFile = "internal/search/weights.json", "internal/local/weights.json", "judge/local.json"

func (t *trial) answerable() bool { return !t.Gold.Unanswerable }

func (t *trial) hasEvidence() bool { return t.answerable() && len(t.Gold.Turns) > 0 }

func (t *trial) needsSeveral() bool { return t.answerable() && len(t.Gold.Turns) > 1 }

func (t *trial) isGold(id string) float64 {
	return fitted.Flag(slices.Contains(t.Gold.Turns, t.of.Name(id)))
}

// withoutReranker is the default search without its cross-encoder.
func withoutReranker() lacemem.SearchConfig {
	c := lacemem.DefaultSearch()
	c.Hybrid.RerankDepth = 0
	return c
}

// fitSearch fits each stage of the search on the rankings of those before it.
func (f *fitter) fitSearch(ctx context.Context) error {
	first := func(ctx context.Context, from memory.Retriever, t *trial) (err error) {
		t.answer.Evidence, err = from.Retrieve(ctx, t.Question.Query(t.Question.Text, 5))
		return err
	}
	following := func(ctx context.Context, from memory.Retriever, t *trial) error {
		q := t.Question.Query(t.Question.Text, 1)
		err := first(ctx, from, t)
		for _, e := range t.answer.Evidence {
			q.Like = append(q.Like, e.ID)
		}
		if err == nil {
			_, err = from.Retrieve(ctx, q)
		}
		return err
	}
	for _, stage := range []struct {
		name string
		pass
	}{
		{"keywords", pass{keywordsAlone(), (*trial).hasEvidence, first}},
		{"hybrid", pass{withoutReranker(), (*trial).hasEvidence, first}},
		{"reranked", pass{lacemem.DefaultSearch(), (*trial).hasEvidence, first}},
		{"followed", pass{lacemem.DefaultSearch(), (*trial).hasEvidence, following}},
	} {
		trials, err := f.try(ctx, stage.pass, stage.name)
		if err == nil {
			_, err = f.learn(searchFile, stage.name, balanced(winnable(examplesOf(trials, stage.name, 1, (*trial).isGold))), objective{rankingLoss, 3, hiddenUnits, 40, 0, 0})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

const hiddenUnits = 24

// loop is a pass through IRIS with the local roles, which stops before the answer.
func (f *fitter) loop(search lacemem.SearchConfig, config iris.Config) pass {
	config.NoAnswer = true
	return f.passWith(search, config)
}

func (f *fitter) passWith(search lacemem.SearchConfig, config iris.Config) pass {
	return pass{search: search, ask: func(ctx context.Context, from memory.Retriever, t *trial) error {
		loop, err := iris.New(config, f.models.LocalRoles())
		if err == nil {
			t.answer, err = loop.Ask(ctx, from, t.Question)
		}
		return err
	}}
}

// keywordsAlone is the search of a memory that has no model.
func keywordsAlone() lacemem.SearchConfig {
	c := withoutReranker()
	c.Hybrid.Dense = false
	return c
}

// fitAssessor fits the assessor's two models on the first round of each kind of search together.
func (f *fitter) fitAssessor(ctx context.Context) error {
	best, paper := iris.Default(), iris.Paper()
	best.MaxIterations, paper.MaxIterations = 1, 1
	var answerable, found []example
	for _, kind := range []struct {
		pass
		weight float64
	}{{f.loop(lacemem.DefaultSearch(), best), 1}, {f.loop(keywordsAlone(), best), 0.4}, {f.loop(lacemem.PaperSearch(), paper), 0.2}} {
		trials, err := f.try(ctx, kind.pass, "answerable", "found")
		if err != nil {
			return err
		}
		answerable = append(answerable, examplesOf(trials, "answerable", kind.weight, func(t *trial, _ string) float64 { return fitted.Flag(t.answerable()) })...)
		found = append(found, examplesOf(where(trials, (*trial).hasEvidence), "found", kind.weight, func(t *trial, _ string) float64 { return t.recall(5) })...)
	}
	_, err := f.learn(localFile, "answerable", answerable, objective{logisticLoss, 1, fewUnits, 3, 0, 0})
	if err == nil {
		_, err = f.learn(localFile, "found", found, objective{loss: logisticLoss, ridge: 1})
	}
	return err
}

const fewUnits = 8

// fitReader fits the choice of an answer and then its check, for each set of readers.
func (f *fitter) fitReader(ctx context.Context) error {
	for _, variant := range []struct {
		search    lacemem.SearchConfig
		answerers map[string]local.Answerer // by the suffix of their models
	}{
		{lacemem.DefaultSearch(), map[string]local.Answerer{"": {Reader: f.models.Reader, Checker: f.models.Checker}, ".unchecked": {Reader: f.models.Reader}}},
		{keywordsAlone(), map[string]local.Answerer{".unread": {}}},
	} {
		trials, err := f.try(ctx, f.loop(variant.search, iris.Default()))
		for suffix, answerer := range variant.answerers {
			if err == nil {
				err = f.fitAnswerer(ctx, trials, answerer, "answer"+suffix, "right"+suffix)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *fitter) fitAnswerer(ctx context.Context, trials []*trial, a local.Answerer, choice, check string) error {
	answerable := where(trials, (*trial).answerable)
	if err := f.answerAll(ctx, answerable, a, choice); err != nil {
		return err
	}
	if _, err := f.learn(localFile, choice, winnable(examplesOf(answerable, choice, 1, answerGain)), objective{choiceLoss, 300, fewUnits, 5, 5, 0.15}); err != nil {
		return err
	}
	if err := f.answerAll(ctx, trials, a, check); err != nil {
		return err
	}
	examples := examplesOf(trials, check, 1, func(t *trial, _ string) float64 { return t.right(t.answer.Text) })
	_, err := f.learn(localFile, check, examples, objective{logisticLoss, 200, fewUnits, 15, 5, 0.2})
	return err
}

// answerAll answers each trial from the evidence that it has.
func (f *fitter) answerAll(ctx context.Context, trials []*trial, a local.Answerer, names ...string) error {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for _, t := range trials {
		group.Go(func() error {
			result, err := a.Answer(f.watch(ctx, t, names...), t.Question, t.answer.Evidence)
			t.answer.Text, t.answer.Confidence = result.Text, result.Confidence
			return err
		})
	}
	return group.Wait()
}

// writeLessons prints a line of JSON for each question that the reader and the checker can learn from.
func (f *fitter) writeLessons(ctx context.Context) error {
	trials, err := f.try(ctx, f.loop(lacemem.DefaultSearch(), iris.Default()))
	out := json.NewEncoder(os.Stdout)
	for _, t := range trials {
		isGold, gain := func(id string) bool { return t.isGold(id) > 0 }, func(text string) float64 { return answerGain(t, text) }
		if lesson, ok := local.Teach(ctx, t.Question, t.answer.Evidence, isGold, gain); ok && err == nil {
			err = out.Encode(lesson)
		}
	}
	return err
}

// answerGain is F1 squared, so that a near miss earns little. Where patterns say
// what is right they decide, and F1 only keeps padding from paying.
func answerGain(t *trial, text string) float64 {
	f1 := judge.F1(t.Case, text)
	if labels, _ := t.Gold.Labels.(judge.Labels); len(labels.Accept) > 0 {
		return t.right(text) * (0.6 + 0.4*f1)
	}
	return f1 * f1
}

// A judged answer is a line of a file in the -judged folder, with a chat judge's verdict.
type judged struct {
	ID         string `json:"question_id"`
	Hypothesis string `json:"hypothesis"`
	Correct    bool   `json:"judged_correct"`
}

// fitJudge fits the local judge, and reports how often it agrees with the chat
// judge. In a file whose name starts with "wrong" every answer is wrong on
// purpose, whatever that judge said, and the report is of how many pass.
func (f *fitter) fitJudge(ctx context.Context) error {
	const wrongWeight = 0.6
	paths, _ := filepath.Glob(filepath.Join(*judgedDir, "*.jsonl")) // a bad pattern finds nothing
	files := map[string][]*trial{}
	var examples []example
	for _, path := range paths {
		name, weight := strings.TrimSuffix(filepath.Base(path), ".jsonl"), 1.0
		trials, err := f.readJudged(ctx, path)
		if err != nil {
			return err
		}
		gain := func(t *trial, _ string) float64 { return t.judged }
		if strings.HasPrefix(name, "wrong") {
			name, weight, gain = name+", passed", wrongWeight, func(*trial, string) float64 { return 0 }
		} else {
			name += ", agreed"
		}
		files[name], examples = trials, append(examples, examplesOf(trials, "overlap", weight, gain)...)
	}
	all, err := f.learn(judgeFile, "overlap", examples, objective{loss: logisticLoss, ridge: 0.5})
	if err != nil {
		return err
	}
	summary := report.Table{Header: []string{"answers", "n", "conversation left out", "fitted on all"}}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		var agreed [2][]score.Observation
		for _, t := range files[name] {
			for i, models := range []fitted.Models{f.heldOut[t.of.fold], {"overlap": all}} {
				verdict, err := judge.Local{}.Judge(fitted.WithProbe(ctx, fitted.Probe{Models: models}), t.Case, t.answer.Text)
				if err != nil {
					return err
				}
				expected := t.judged == 1 || strings.HasPrefix(name, "wrong")
				agreed[i] = append(agreed[i], score.Observation{Value: fitted.Flag(verdict.Correct == expected), Cluster: t.of.cases[0].ID})
			}
		}
		summary.Add(report.String(name), report.Int(len(files[name])), report.Percent(score.Mean(agreed[0])), report.Percent(score.Mean(agreed[1])))
	}
	return report.Write(os.Stdout, report.Markdown, summary)
}

// readJudged runs the local judge on a file's answers.
func (f *fitter) readJudged(ctx context.Context, path string) (trials []*trial, err error) {
	cases := map[string]trial{}
	for _, c := range f.conversations {
		for _, asked := range c.cases {
			cases[asked.ID] = trial{Case: asked, of: c}
		}
	}
	err = datasets.ReadJSON(path, func(j judged) error {
		t := new(cases[j.ID])
		if t.of == nil {
			return fmt.Errorf("the data has no question %q", j.ID)
		}
		t.answer.Text, t.judged, trials = j.Hypothesis, fitted.Flag(j.Correct), append(trials, t)
		_, err := judge.Local{}.Judge(f.watch(ctx, t, "overlap"), t.Case, j.Hypothesis)
		return err
	})
	return trials, err
}

func (t *trial) recall(k int) float64 {
	var ids []string
	for _, turn := range memory.Sources(t.answer.Evidence) {
		ids = append(ids, t.of.Name(turn.ID))
	}
	return judge.Recall(t.Gold.Turns, ids, k)
}

func (t *trial) sessionsFound() float64 {
	var sessions []string
	for _, turn := range memory.Sources(t.answer.Evidence) {
		sessions = append(sessions, t.of.Name(turn.Session))
	}
	return judge.All(t.Gold.Sessions, sessions, 5)
}

func (t *trial) unanswerable() bool { return t.Gold.Unanswerable }

func (t *trial) answered() bool { return !t.answer.Abstained }

func (t *trial) isRight() float64 { return fitted.Flag(t.answered()) * t.right(t.answer.Text) }

func (t *trial) exact() bool { return t.answered() && t.answer.Tier == memory.Exact }

// row has, for each data set, the mean in percent of a measure over the trials that count.
func (f *fitter) row(label string, trials []*trial, counts func(*trial) bool, measure func(*trial) float64) []report.Cell {
	cells := []report.Cell{report.String(label)}
	for set := range f.sets {
		cell, sum := report.String(""), 0.0
		for n, t := range where(trials, func(t *trial) bool { return t.of.set == set && counts(t) }) {
			sum += measure(t)
			cell = report.Float(100*sum/float64(n+1), 1)
		}
		cells = append(cells, cell)
	}
	return cells
}

// report runs the whole loop, and prints its figures for each data set.
func (f *fitter) report(ctx context.Context) error {
	trials, err := f.try(ctx, f.passWith(lacemem.DefaultSearch(), iris.Default()))
	if err != nil {
		return err
	}
	summary := report.Table{Header: append([]string{"percent"}, f.sets...)}
	add := func(label string, counts func(*trial) bool, measure func(*trial) float64) {
		summary.Add(f.row(label, trials, counts, measure)...)
	}
	add("evidence recall@10", (*trial).hasEvidence, func(t *trial) float64 { return t.recall(10) })
	add("recall@20, several gold turns", (*trial).needsSeveral, func(t *trial) float64 { return t.recall(20) })
	add("session recall_all@5", func(t *trial) bool { return t.answerable() && len(t.Gold.Sessions) > 0 }, (*trial).sessionsFound)
	all, refused := func(*trial) bool { return true }, func(t *trial) float64 { return fitted.Flag(!t.answered()) }
	add("F1", (*trial).answerable, func(t *trial) float64 { return (1 - refused(t)) * judge.F1(t.Case, t.answer.Text) })
	add("answerable, right", (*trial).answerable, (*trial).isRight)
	add("answerable, refused", (*trial).answerable, refused)
	add("unanswerable, refused", (*trial).unanswerable, refused)
	add("wrong, of all", all, func(t *trial) float64 { return 1 - refused(t) - t.isRight() })
	add("EXACT, of all", all, func(t *trial) float64 { return fitted.Flag(t.exact()) })
	add("right when EXACT", (*trial).exact, (*trial).isRight)
	return report.Write(os.Stdout, report.Markdown, summary)
}

var budgets = []int{250, 500, 1000}

// measureContext prints, for each budget of tokens, how often [evimem.Memory.Context] holds every gold turn.
func (f *fitter) measureContext(ctx context.Context) error {
	summary := report.Table{Header: []string{"data", "questions", fmt.Sprint(budgets[0], " tokens"), fmt.Sprint(budgets[1]), fmt.Sprint(budgets[2])}}
	for set, name := range f.sets {
		whole := make([][]float64, len(budgets))
		for _, c := range where(f.conversations, func(c *conversation) bool { return c.set == set }) {
			if err := f.askForContexts(ctx, c, whole); err != nil {
				return err
			}
		}
		row := []report.Cell{report.String(name), report.Int(len(whole[0]))}
		for _, flags := range whole {
			row = append(row, report.Float(100*stat.Mean(flags, nil), 1))
		}
		summary.Add(row...)
	}
	return report.Write(os.Stdout, report.Markdown, summary)
}

// askForContexts adds to each budget's list a 1 or a 0 for each question that has evidence.
func (f *fitter) askForContexts(ctx context.Context, c *conversation, whole [][]float64) error {
	folder, err := os.MkdirTemp("", "context-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()
	m, err := evimem.Open(ctx, filepath.Join(folder, "memory.db"), evimem.Options{Models: f.models})
	if err != nil {
		return err
	}
	_, err = m.Add(ctx, c.Turns...)
	for _, asked := range where(c.cases, func(asked datasets.Case) bool { return (&trial{Case: asked}).hasEvidence() }) {
		for i := 0; i < len(budgets) && err == nil; i++ {
			var found evimem.Context
			found, err = m.Context(ctx, asked.Question, budgets[i])
			whole[i] = append(whole[i], judge.All(asked.Gold.Turns, evimem.Page{Turns: found.Evidence}.IDs(), len(found.Evidence)))
		}
	}
	return errors.Join(err, m.Close())
}
