package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
)

// loop runs IRIS with the local roles, and stops before the answer.
func (b *bench) loop(ctx context.Context, config iris.Config, from memory.Retriever, q memory.Question) (outcome, error) {
	config.NoAnswer = true
	local := iris.Local{Reader: b.reader}
	assessor := &watchedAssessor{Assessor: local}
	loop, err := iris.New(config, iris.Roles{Entities: local, Assessor: assessor, Refiner: local, Reasoner: local, Answerer: answer.Local{}})
	if err != nil {
		return outcome{}, err
	}
	a, err := loop.Ask(ctx, from, q)
	return outcome{a, assessor.support}, err
}

// An outcome is what the pipeline made of a question.
type outcome struct {
	memory.Answer
	support float64 // of the last verdict
}

type watchedAssessor struct {
	iris.Assessor
	support float64
}

func (w *watchedAssessor) Assess(ctx context.Context, s iris.State) (iris.Verdict, error) {
	v, err := w.Assessor.Assess(ctx, s)
	w.support = v.Support
	return v, err
}

func turnIDs(evidence []memory.Evidence) []string {
	var ids []string
	for _, t := range memory.Sources(evidence) {
		ids = append(ids, t.ID)
	}
	return ids
}

func (e example) foundInBestFive() bool {
	return judge.Recall(e.Gold.Turns, turnIDs(e.outcome.Evidence), 5) > 0
}

// reportLoop runs the whole loop on each conversation with the weights that
// were fitted without it.
func (b *bench) reportLoop(ctx context.Context) error {
	examples, err := b.askAll(ctx, stage{
		search: func(*lacemem.SearchConfig) {},
		ask: func(ctx context.Context, b *bench, from memory.Retriever, q memory.Question) (outcome, error) {
			return b.loop(ctx, iris.Default(), from, q)
		},
	})
	if err != nil {
		return err
	}
	scored := where(examples, func(e example) bool { return hasEvidence(e.Gold) })
	printRecall("loop, first round", scored, func(i int) []string { return turnIDs(scored[i].outcome.Rounds[0].Pool) })
	printRecall("loop, last round", scored, func(i int) []string { return turnIDs(scored[i].outcome.Evidence) })

	for _, tier := range []memory.Tier{memory.Exact, memory.Inferrable} {
		inTier := func(e example) bool { return e.outcome.Tier == tier }
		fmt.Printf("%-10s on %4.1f%% of categories 1-4, with a gold turn among the best five in %4.1f%%\n",
			tier, percent(scored, inTier), percent(where(scored, inTier), example.foundInBestFive))
	}

	answerable := where(examples, func(e example) bool { return !e.Gold.Unanswerable })
	adversarial := where(examples, func(e example) bool { return e.Gold.Unanswerable && e.Gold.Category != absent })
	borrowed := where(examples, func(e example) bool { return e.Gold.Category == absent })
	row := func(label string, refused func(example) bool) {
		fmt.Printf("  %-9s %5.1f %5.1f %5.1f\n", label, percent(answerable, refused), percent(adversarial, refused), percent(borrowed, refused))
	}
	fmt.Printf("refused, in percent of %d answerable, %d adversarial and %d borrowed questions, by threshold\n", len(answerable), len(adversarial), len(borrowed))
	row("default", func(e example) bool { return e.outcome.Tier == memory.Partial || e.outcome.Tier == memory.None })
	for _, threshold := range []float64{0.2, 0.3, 0.4, 0.5, 0.6, 0.8} {
		row(fmt.Sprint(threshold), func(e example) bool { return e.outcome.support < threshold })
	}
	return nil
}

func where(examples []example, keep func(example) bool) []example {
	return slices.DeleteFunc(slices.Clone(examples), func(e example) bool { return !keep(e) })
}

func percent(examples []example, counts func(example) bool) float64 {
	return 100 * float64(len(where(examples, counts))) / float64(len(examples))
}
