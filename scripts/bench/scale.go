package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/systems/base"
)

// scaleSteps work in the current folder, and return what to print.
var scaleSteps = map[string]func(context.Context, []string) (any, error){
	"chat": writeChat, "export": exportChat, "locomo": exportLoCoMo, "warm": timeWarm, "needles": findNeedles,
	"vectors": func(ctx context.Context, _ []string) (any, error) {
		embedder, err := newSynthetic(ctx)
		if err != nil {
			return nil, err
		}
		return lacemem.Precompute(ctx, "memory.db", lacemem.PrecomputeOptions{Embedder: embedder, BatchSize: 5000, Concurrency: 2, Force: true})
	},
}

func writeChat(_ context.Context, args []string) (any, error) {
	turns, err := strconv.Atoi(args[0])
	file, createErr := os.Create("chat.jsonl")
	out, talker := bufio.NewWriter(file), newTalker(1)
	for err = cmp.Or(err, createErr); err == nil && talker.said < turns; {
		err = json.NewEncoder(out).Encode(talker.turn())
	}
	return turns, cmp.Or(err, out.Flush(), file.Close())
}

// A needle is a question, and the turns that answer it.
type needle struct {
	Text       string
	IDs, Words []string // the peers are spared the function words
	Vector     []float32
}

// exportChat makes up the chat again. Each needle asks for one turn, by its speaker and two things that it names.
func exportChat(ctx context.Context, _ []string) (any, error) {
	embedder, err := newSynthetic(ctx)
	if err != nil {
		return nil, err
	}
	var turns []evimem.Turn
	var needles []needle
	for talker := newTalker(1); talker.said < peerTurns; {
		turn := lacemem.WithSession(talker.turn())
		if turns = append(turns, turn); talker.said%1001 == 1 {
			things := talker.named
			needles = append(needles, needle{Text: fmt.Sprintf("What did %s say about the %s and the %s?", turn.Speaker, things[0], things[len(things)-1]), IDs: []string{turn.ID}})
		}
	}
	return nil, export(ctx, embedder, turns, needles)
}

// exportLoCoMo builds a memory of the first conversation of a file, with the default embedder.
func exportLoCoMo(ctx context.Context, args []string) (any, error) {
	file, err := catalog.LoadData(ctx, datasets.Source{Path: args[0]}, false, os.Stderr)
	if err != nil {
		return nil, err
	}
	models, err := evimem.LocalModels(ctx, bert.Options{})
	if err != nil {
		return nil, err
	}
	sample, needles := file.Samples[0], []needle{}
	for _, c := range sample.Cases {
		if !c.Gold.Unanswerable && len(c.Gold.Turns) > 0 {
			needles = append(needles, needle{Text: c.Question.Text, IDs: c.Gold.Turns})
		}
	}
	m, err := evimem.Open(ctx, "memory.db", evimem.Options{Models: models})
	if err != nil {
		return nil, err
	}
	_, err = m.Add(ctx, sample.Turns...)
	return nil, cmp.Or(err, m.Close(), export(ctx, models.Embedder, sample.Turns, needles))
}

// export writes for the peers the turns, the vectors that they have in our memory, and the needles.
func export(ctx context.Context, embedder model.Embedder, turns []evimem.Turn, needles []needle) error {
	var passages, questions []string
	for i, t := range turns {
		passages = append(passages, search.Passage(base.Previous(turns, i), t))
	}
	for _, n := range needles {
		questions = append(questions, n.Text)
	}
	rows, err := embedder.Embed(ctx, model.ForPassage, passages)
	queries, queriesErr := embedder.Embed(ctx, model.ForQuery, questions)
	if err := cmp.Or(err, queriesErr); err != nil {
		return err
	}
	for i, n := range needles {
		needles[i].Vector, needles[i].Words = queries[i], slices.DeleteFunc(english.Words(n.Text), english.IsFunctionWord)
	}
	return cmp.Or(writeJSON("turns.json", turns), writeJSON("needles.json", needles), writeMatrix("rows", rows))
}

func writeJSON(path string, value any) error {
	text, err := json.Marshal(value)
	return cmp.Or(err, os.WriteFile(path, text, 0o644))
}

// findNeedles searches with no reranker. Its argument says whether the vectors are real.
func findNeedles(ctx context.Context, args []string) (any, error) {
	var needles []needle
	text, readErr := os.ReadFile("needles.json")
	synthetic, err := newSynthetic(ctx)
	if err := cmp.Or(err, readErr, json.Unmarshal(text, &needles)); err != nil {
		return nil, err
	}
	models, start := &evimem.Models{Embedder: synthetic}, time.Now()
	if args[0] == "true" {
		models.Embedder = synthetic.Embedder
	}
	m, err := evimem.Open(ctx, "memory.db", evimem.Options{Models: models})
	var l lookup
	var seconds []float64
	for i := 0; i < len(needles) && err == nil; i++ {
		var hits []evimem.Hit
		hits, err = m.Search(ctx, evimem.Query{Text: needles[i].Text})
		seconds, start = append(seconds, time.Since(start).Seconds()), time.Now()
		for _, hit := range hits {
			if slices.Contains(needles[i].IDs, hit.ID) {
				l.Recall += 1 / float64(len(needles)*len(needles[i].IDs))
			}
		}
	}
	if err != nil {
		return nil, err
	}
	l.First, l.Each = seconds[0], median(seconds[1:])
	return l, m.Close()
}

// timeWarm runs the default embedder too, so that its time counts.
func timeWarm(ctx context.Context, _ []string) (any, error) {
	embedder, err := newSynthetic(ctx)
	if err != nil {
		return nil, err
	}
	embedder.runReal = true
	m, err := evimem.Open(ctx, "memory.db", evimem.Options{Models: &evimem.Models{Embedder: embedder}})
	talker := newTalker(3)
	talker.at = time.Now().UTC()
	timed := func(work func() error) float64 {
		seconds := make([]float64, 41)
		for i := 0; i < len(seconds) && err == nil; i++ {
			start := time.Now()
			err = work()
			seconds[i] = time.Since(start).Seconds()
		}
		return median(seconds)
	}
	searching := timed(func() error { _, err := m.Search(ctx, evimem.Query{Text: talker.question()}); return err })
	adding := timed(func() error { t := talker.turn(); t.ID = ""; _, err := m.Add(ctx, t); return err })
	if err != nil {
		return nil, err
	}
	return map[string]float64{"search": searching, "add": adding}, m.Close()
}
