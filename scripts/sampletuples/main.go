// Sampletuples prints a seeded sample of the rule extractor's tuples, each
// beside its turn, for a reader to judge. It then reports how many of the gold
// evidence turns gave a tuple. Image captions are left out of both.
//
//	go run ./scripts/sampletuples [-n 50] [-seed 1] [-missed] conversations.json
//
// The file is in LoCoMo's format. With none, the embedded sample is read.
package main

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
)

func main() {
	n := flag.Uint("n", 50, "how many to print")
	seed := flag.Uint64("seed", 1, "which sample to draw")
	missed := flag.Bool("missed", false, "sample the evidence turns that gave no tuple instead")
	flag.Parse()
	if err := run(flag.Arg(0), int(*n), *seed, *missed); err != nil {
		fmt.Fprintln(os.Stderr, "sampletuples:", err)
		os.Exit(1)
	}
}

func run(path string, n int, seed uint64, missed bool) error {
	samples, err := read(path)
	if err != nil {
		return err
	}
	var s survey
	for _, sample := range samples {
		if err := s.add(sample); err != nil {
			return err
		}
	}
	entries := s.tuples
	if missed {
		entries = s.missed
	}
	order := rand.New(rand.NewPCG(seed, 0)).Perm(len(entries))
	for i, j := range order[:min(n, len(order))] {
		fmt.Printf("%d. %s\n", i+1, entries[j])
	}
	fmt.Printf("%s: %d tuples; %d of %d evidence turns gave one\n",
		lacemem.LocalExtractor{}.Name(), len(s.tuples), s.evidence-len(s.missed), s.evidence)
	return nil
}

func read(path string) ([]datasets.Sample, error) {
	if path == "" {
		return locomo.Read(bytes.NewReader(locomo.Sample()))
	}
	return locomo.ReadFile(path)
}

// A survey gathers what the extractor made of some conversations.
type survey struct {
	tuples   []string // each with its turn
	missed   []string // the evidence turns that gave none
	evidence int
}

func (s *survey) add(sample datasets.Sample) error {
	var speakers []string
	for _, turn := range sample.Turns {
		if !slices.Contains(speakers, turn.Speaker) {
			speakers = append(speakers, turn.Speaker)
		}
	}
	gold := map[string]bool{}
	for _, c := range sample.Cases {
		for _, id := range c.Gold.Turns {
			gold[id] = true
		}
	}
	s.evidence += len(gold)
	for i, turn := range sample.Turns {
		batch := lacemem.Batch{Context: sample.Turns[:i], Turns: []memory.Turn{turn}, Speakers: speakers}
		tuples, err := lacemem.LocalExtractor{}.Extract(context.Background(), batch)
		if err != nil {
			return err
		}
		tuples = slices.DeleteFunc(tuples, func(t lacemem.Tuple) bool { return t.Kind == "resource" })
		source := fmt.Sprintf("%s %s: %q", turn.ID, turn.Speaker, turn.Text)
		for _, t := range tuples {
			s.tuples = append(s.tuples, fmt.Sprintf("(%s | %s | %s) %s\n    %s", t.Subject, t.Predicate, t.Object, t.Time, source))
		}
		if gold[turn.ID] && len(tuples) == 0 {
			s.missed = append(s.missed, source)
		}
	}
	return nil
}
