package main

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/extractive"
	"github.com/evimem-go/evimem/internal/linear"
	"github.com/evimem-go/evimem/judge"
)

// An example is one decision, with how good each candidate would have been.
type example struct {
	kind, name string
	features   []string
	rows       [][]cell
	gains      []float64 // F1 squared, so that a near miss earns little
}

// A cell is the value of one of the example's features.
type cell struct {
	feature int32
	value   float32
}

func examplesOf(c datasets.Case, draft *extractive.Draft) []example {
	var examples []example
	for _, d := range draft.Decisions() {
		e := example{kind: d.Kind, name: d.Name}
		numbers := map[string]int32{}
		for _, candidate := range d.Candidates {
			row := make([]cell, len(candidate.Features))
			for i, f := range candidate.Features {
				n, ok := numbers[f.Name]
				if !ok {
					n = int32(len(e.features))
					numbers[f.Name], e.features = n, append(e.features, f.Name)
				}
				row[i] = cell{n, float32(f.Value)}
			}
			e.rows, e.gains = append(e.rows, row), append(e.gains, math.Pow(overlap(c, d.Kind, candidate.Text), 2))
		}
		if len(e.rows) > 0 && (d.Kind == extractive.ChooseItem || slices.Max(e.gains) > 0.04) {
			examples = append(examples, e)
		}
	}
	return examples
}

// overlap is the F1 of a candidate. An item is set against the part of the gold
// answer that it matches best.
func overlap(c datasets.Case, kind, text string) float64 {
	if kind != extractive.ChooseItem {
		return judge.F1(c, text)
	}
	best := 0.0
	for part := range strings.SplitSeq(strings.ReplaceAll(c.Gold.Answer, " and ", ","), ",") {
		best = max(best, judge.F1(datasets.Case{Gold: datasets.Gold{Answer: part}}, text))
	}
	return best
}

// fit returns weights for every decision, from all conversations but one.
func fit(trials []trial, without string) extractive.Weights {
	byName := map[string][]example{}
	for _, t := range trials {
		for _, e := range t.examples {
			if t.conversation != without {
				byName[e.name] = append(byName[e.name], e)
			}
		}
	}
	weights := extractive.Weights{}
	for name, examples := range byName {
		weights[name] = descend(examples)
	}
	return weights
}

const (
	epochs = 12
	rate   = 0.3
	ridge  = 1.5 // the precision of each weight's prior
)

// descend minimises the loss by AdaGrad, in a seeded order, and returns the mean
// of the weights over the later half of the steps.
func descend(examples []example) linear.Weights {
	type parameter struct{ value, slope, squares, sum float64 }
	parameters := map[string]*parameter{}
	var all []*parameter
	used := make([][]*parameter, len(examples))
	for i, e := range examples {
		for _, name := range e.features {
			if parameters[name] == nil {
				parameters[name] = &parameter{squares: 0.1}
				all = append(all, parameters[name])
			}
			used[i] = append(used[i], parameters[name])
		}
	}
	random, steps := rand.New(rand.NewPCG(1, 1)), 0.0
	var scores []float64
	for epoch := range epochs {
		for _, i := range random.Perm(len(examples)) {
			e := examples[i]
			scores = scores[:0]
			for _, row := range e.rows {
				sum := 0.0
				for _, c := range row {
					sum += used[i][c.feature].value * float64(c.value)
				}
				scores = append(scores, sum)
			}
			for r, slope := range e.slopes(scores) {
				if math.Abs(slope) > 1e-5 {
					for _, c := range e.rows[r] {
						used[i][c.feature].slope += slope * float64(c.value)
					}
				}
			}
			for _, p := range all {
				slope := p.slope + ridge*p.value/float64(len(examples))
				p.slope, p.squares = 0, p.squares+slope*slope
				p.value -= rate * slope / math.Sqrt(p.squares)
				if epoch >= epochs/2 {
					p.sum += p.value
				}
			}
			if epoch >= epochs/2 {
				steps++
			}
		}
	}
	weights := linear.Weights{}
	for name, p := range parameters {
		if w := math.Round(p.sum/steps*1000) / 1000; w != 0 {
			weights[name] = w
		}
	}
	return weights
}

// slopes replaces each candidate's score by the slope of the loss there.
//
// An item is judged alone, by logistic loss against its gain, at a tenth of the
// weight because a question has many that overlap. The other candidates
// compete: the loss is minus the log of the gain expected under their softmax.
func (e example) slopes(scores []float64) []float64 {
	if e.kind == extractive.ChooseItem {
		for i, s := range scores {
			scores[i] = (linear.Sigmoid(s) - e.gains[i]) / 10
		}
		return scores
	}
	top := slices.Max(scores)
	var total, gained float64
	for i, s := range scores {
		scores[i] = math.Exp(s - top)
		total += scores[i]
		gained += scores[i] * (e.gains[i] + floor)
	}
	for i, s := range scores {
		scores[i] = s/total - s*(e.gains[i]+floor)/gained
	}
	return scores
}

// floor keeps a question whose gold answer is wrong from pulling without limit.
const floor = 0.002
