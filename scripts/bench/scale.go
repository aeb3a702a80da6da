package main

import (
	"bufio"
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

func writeChat(args []string) {
	file, talker := must(os.Create("chat.jsonl")), newTalker(1)
	out := bufio.NewWriter(file)
	for range must(strconv.Atoi(args[0])) {
		check(json.NewEncoder(out).Encode(talker.turn()))
	}
	check(out.Flush())
	check(file.Close())
}

func addVectors([]string) {
	must(lacemem.Precompute(ctx, "memory.db", lacemem.PrecomputeOptions{Embedder: newSynthetic(), BatchSize: 5000, Concurrency: 2, Force: true}))
}

// A needle is a question, and the turns that answer it.
type needle struct {
	Text       string
	IDs, Words []string // the peers are spared the function words
	Vector     []float32
}

// exportChat makes up the chat again. Each needle asks for one turn, by its speaker and two things that it names.
func exportChat([]string) {
	var turns []evimem.Turn
	var needles []needle
	for talker := newTalker(1); talker.said < peerTurns; {
		turn := lacemem.WithSession(talker.turn())
		if turns = append(turns, turn); talker.said%1001 == 1 {
			things := talker.named
			needles = append(needles, needle{Text: fmt.Sprintf("What did %s say about the %s and the %s?", turn.Speaker, things[0], things[len(things)-1]), IDs: []string{turn.ID}})
		}
	}
	export(newSynthetic(), turns, needles)
}

// exportLoCoMo builds a memory of the first conversation of a file, with the default embedder.
func exportLoCoMo(args []string) {
	sample := must(catalog.LoadData(ctx, datasets.Source{Path: args[0]}, false, os.Stderr)).Samples[0]
	var needles []needle
	for _, c := range sample.Cases {
		if !c.Gold.Unanswerable && len(c.Gold.Turns) > 0 {
			needles = append(needles, needle{Text: c.Question.Text, IDs: c.Gold.Turns})
		}
	}
	models := must(evimem.LocalModels(ctx, bert.Options{}))
	m := must(evimem.Open(ctx, "memory.db", evimem.Options{Models: models}))
	must(m.Add(ctx, sample.Turns...))
	check(m.Close())
	export(models.Embedder, sample.Turns, needles)
}

// export writes for the peers the turns, the vectors that they have in our memory, and the needles.
func export(embedder model.Embedder, turns []evimem.Turn, needles []needle) {
	var passages []string
	for i, t := range turns {
		passages = append(passages, search.Passage(base.Previous(turns, i), t))
	}
	for i, n := range needles {
		needles[i].Vector = must(embedder.Embed(ctx, model.ForQuery, []string{n.Text}))[0]
		needles[i].Words = slices.DeleteFunc(english.Words(n.Text), english.IsFunctionWord)
	}
	writeJSON("turns.json", turns)
	writeJSON("needles.json", needles)
	writeMatrix("rows", must(embedder.Embed(ctx, model.ForPassage, passages)))
}

// A lookup is how a store did on the needles: the seconds to open it and answer
// the first, the median of the rest, and the share that it found in its top 10.
type lookup struct{ First, Each, Recall float64 }

// findNeedles searches with no reranker, and prints a lookup. Its argument says whether the vectors are real.
func findNeedles(args []string) {
	needles, synthetic := decode[[]needle](must(os.ReadFile("needles.json"))), newSynthetic()
	models, start := &evimem.Models{Embedder: synthetic}, time.Now()
	if args[0] == "true" {
		models.Embedder = synthetic.Embedder
	}
	m := must(evimem.Open(ctx, "memory.db", evimem.Options{Models: models}))
	var recall float64
	var seconds []float64
	for _, n := range needles {
		hits := must(m.Search(ctx, evimem.Query{Text: n.Text}))
		seconds, start = append(seconds, time.Since(start).Seconds()), time.Now()
		for _, hit := range hits {
			if slices.Contains(n.IDs, hit.ID) {
				recall += 1 / float64(len(needles)*len(n.IDs))
			}
		}
	}
	check(m.Close())
	check(json.NewEncoder(os.Stdout).Encode(lookup{seconds[0], median(seconds[1:]), recall}))
}

// warmTimes are the seconds that a memory takes once it is open.
type warmTimes struct{ Search, Add float64 }

// timeWarm prints warmTimes. It runs the default embedder too, so that its time counts.
func timeWarm([]string) {
	embedder, talker := newSynthetic(), newTalker(3)
	embedder.runReal, talker.at = true, time.Now().UTC()
	m := must(evimem.Open(ctx, "memory.db", evimem.Options{Models: &evimem.Models{Embedder: embedder}}))
	searching := medianTime(41, func() { must(m.Search(ctx, evimem.Query{Text: talker.question()})) })
	adding := medianTime(41, func() {
		t := talker.turn()
		t.ID = ""
		must(m.Add(ctx, t))
	})
	check(m.Close())
	check(json.NewEncoder(os.Stdout).Encode(warmTimes{searching, adding}))
}
