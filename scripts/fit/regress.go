package main

import (
	"math"
	"slices"

	"github.com/viterin/vek"

	"github.com/evimem-go/evimem/internal/fitted"
)

// An example is one scored table, with how good each row would have been.
type example struct {
	fold, set int
	table     fitted.Table
	gains     []float64 // from 0 to 1
	weight    float64
}

// examplesOf makes an example of each trial in which the model scored something.
func examplesOf(trials []*trial, name string, weight float64, gain func(t *trial, id string) float64) (examples []example) {
	for _, t := range trials {
		e := example{fold: t.of.fold, set: t.of.set, table: t.tables[name], weight: weight}
		for _, id := range e.table.IDs {
			e.gains = append(e.gains, gain(t, id))
		}
		if len(e.gains) > 0 {
			examples = append(examples, e)
		}
	}
	return examples
}

// winnable keeps the examples in which some row is worth choosing.
func winnable(examples []example) []example {
	return where(examples, func(e example) bool { return slices.Max(e.gains) > 0.04 })
}

// balanced gives the questions of a small set more weight, though not as much as would make the sets equal.
func balanced(examples []example) []example {
	counts, total := map[int]float64{}, 0.0
	for _, e := range examples {
		counts[e.set]++
	}
	for _, count := range counts {
		total += math.Sqrt(count)
	}
	for i, e := range examples {
		examples[i].weight *= float64(len(examples)) / total / math.Sqrt(counts[e.set])
	}
	return examples
}

// An objective is what a fit minimises.
type objective struct {
	// loss writes the slope of one example's loss for each of its sums.
	loss func(sums, gains, slopes []float64)
	// ridge pulls each weight towards 0, as a prior of this precision would.
	ridge  float64
	hidden int // units
	// hiddenRidge is the prior of those, which is firm, as they could learn the examples by heart.
	hiddenRidge float64
}

// rankingLoss is softmax regression in which each wanted row competes with the
// unwanted ones but not with its fellows. Every question counts the same.
func rankingLoss(sums, gains, slopes []float64) {
	top, unwanted, wanted := slices.Max(sums), 1e-300, vek.Sum(gains)
	for i, s := range sums {
		if slopes[i] = math.Exp(s - top); gains[i] == 0 {
			unwanted += slopes[i]
		}
	}
	pressure := 0.0
	for i := range sums {
		if gains[i] > 0 {
			all, share := slopes[i]+unwanted, gains[i]/wanted
			pressure += share / all
			slopes[i] = -unwanted / all * share
		}
	}
	for i := range sums {
		if gains[i] == 0 {
			slopes[i] *= pressure
		}
	}
}

// choiceLoss is minus the log of the gain to be expected from one row, drawn by its softmax.
func choiceLoss(sums, gains, slopes []float64) {
	const floor = 0.002 // keeps a question whose gold answer is wrong from pulling without limit
	shares := fitted.Softmax(sums)
	expected := vek.Dot(shares, gains) + floor
	for i, share := range shares {
		slopes[i] = share - share*(gains[i]+floor)/expected
	}
}

// logisticLoss is logistic regression, which judges each row alone.
func logisticLoss(sums, gains, slopes []float64) {
	for i, s := range sums {
		slopes[i] = fitted.Sigmoid(s) - gains[i]
	}
}
