package main

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/samber/lo"
	"github.com/viterin/vek"
	"gonum.org/v1/gonum/floats"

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
	// further networks are fitted from other starts, and all are averaged. One alone is erratic on rare kinds of row.
	further int
	// dropout is the share of features that each step hides, so that no few of them decide.
	dropout float64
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

// A network is a model in training. It reads features in standard deviations from
// their means, so that one rate of learning suits them all.
type network struct {
	names        []string
	mean, spread []float64
	// weights has a row for the sum and one for each hidden unit, with the bias
	// last, and then the row of the units' outputs.
	weights [][]float64
}

// minimise finds weights of low loss. The same examples give the same weights.
func (o objective) minimise(examples []example) fitted.Weights {
	n, rows := standardise(examples)
	share := 1 / float64(1+o.further)
	sum, units, output := make([]float64, len(n.mean)), [][]float64{}, []float64{}
	for seed := range uint64(1 + o.further) {
		o.descend(n, examples, rows, rand.New(rand.NewPCG(1+seed, 2)))
		floats.AddScaled(sum, share, n.weights[0])
		units, output = append(units, n.weights[1:1+o.hidden]...), append(output, floats.ScaleTo(make([]float64, o.hidden), share, n.weights[1+o.hidden])...)
	}
	n.weights = slices.Concat([][]float64{sum}, units, [][]float64{output})
	return n.export()
}

// descend gives the network new weights, by Adam.
func (o objective) descend(n *network, examples []example, rows [][][]float64, random *rand.Rand) {
	const epochs, batch, rate = 12, 32, 0.01
	steps := max(1000, epochs*len(examples)/batch)
	n.weights = n.zeros(o.hidden)
	for _, row := range n.weights[1:] {
		for i := range row {
			row[i] = random.NormFloat64() * 0.1
		}
	}
	first, second := n.zeros(o.hidden), n.zeros(o.hidden)
	var order []int
	for step := range steps {
		gradient := n.zeros(o.hidden)
		for range batch {
			if len(order) == 0 {
				order = random.Perm(len(examples))
			}
			n.addGradient(gradient, o, examples[order[0]], o.withDropout(rows[order[0]], random))
			order = order[1:]
		}
		t := float64(step + 1)
		pace := rate * (1 - t/float64(steps)) * math.Sqrt(1-math.Pow(0.999, t)) / (1 - math.Pow(0.9, t))
		for u, row := range n.weights {
			for i, w := range row {
				g := gradient[u][i]/batch + o.prior(n, u, i)*w/float64(len(examples))
				first[u][i] += 0.1 * (g - first[u][i])
				second[u][i] += 0.001 * (g*g - second[u][i])
				row[i] -= pace * first[u][i] / (math.Sqrt(second[u][i]) + 1e-8)
			}
		}
	}
}

// withDropout returns the rows with the same random features set to their means.
func (o objective) withDropout(rows [][]float64, random *rand.Rand) [][]float64 {
	if o.dropout == 0 {
		return rows
	}
	kept := lo.Times(len(rows[0]), func(int) float64 { return fitted.Flag(random.Float64() >= o.dropout) / (1 - o.dropout) })
	kept[len(kept)-1] = 1 // the bias
	return lo.Map(rows, func(row []float64, _ int) []float64 { return vek.Mul(row, kept) })
}

// prior is the precision with which a weight is pulled towards 0.
func (o objective) prior(n *network, row, column int) float64 {
	switch {
	case row > 0:
		return o.hiddenRidge
	case column == len(n.names):
		return 0
	}
	return o.ridge
}

// standardise returns each example's rows as the network reads them, with a 1 for the bias.
func standardise(examples []example) (*network, [][][]float64) {
	n, places := &network{}, map[string]int{}
	for _, e := range examples {
		for _, name := range e.table.Features {
			if _, known := places[name]; !known {
				places[name], n.names = len(n.names), append(n.names, name)
			}
		}
	}
	n.mean, n.spread = make([]float64, len(n.names)+1), make([]float64, len(n.names)+1)
	rows, count := make([][][]float64, len(examples)), 0.0
	for i, e := range examples {
		for _, values := range e.table.Rows {
			row := make([]float64, len(n.mean))
			for c, name := range e.table.Features {
				row[places[name]] = values[c]
			}
			floats.Add(n.mean, row)
			floats.Add(n.spread, vek.Mul(row, row))
			rows[i], count = append(rows[i], row), count+1
		}
	}
	for c := range n.mean {
		n.mean[c] /= count
		n.spread[c] = math.Sqrt(max(0.04, n.spread[c]/count-n.mean[c]*n.mean[c]))
	}
	for _, table := range rows {
		for _, row := range table {
			floats.Sub(row, n.mean)
			floats.Div(row, n.spread)
			row[len(n.names)] = 1
		}
	}
	return n, rows
}

func (n *network) zeros(hidden int) (rows [][]float64) {
	for range 1 + hidden {
		rows = append(rows, make([]float64, len(n.mean)))
	}
	return append(rows, make([]float64, hidden))
}

func (n *network) addGradient(gradient [][]float64, o objective, e example, rows [][]float64) {
	output := n.weights[1+o.hidden]
	sums, slopes, units := make([]float64, len(rows)), make([]float64, len(rows)), make([]float64, len(rows)*o.hidden)
	for r, row := range rows {
		sums[r] = vek.Dot(n.weights[0], row)
		for u := range o.hidden {
			units[r*o.hidden+u] = max(0, vek.Dot(n.weights[1+u], row))
			sums[r] += output[u] * units[r*o.hidden+u]
		}
	}
	o.loss(sums, e.gains, slopes)
	for r, row := range rows {
		slope := slopes[r] * e.weight
		if math.Abs(slope) < 1e-5 {
			continue
		}
		floats.AddScaled(gradient[0], slope, row)
		for u, active := range units[r*o.hidden:][:o.hidden] {
			if active > 0 {
				floats.AddScaled(gradient[1+u], slope*output[u], row)
				gradient[1+o.hidden][u] += slope * active
			}
		}
	}
}

// export gives the weights for features as they are, to three decimals.
func (n *network) export() fitted.Weights {
	round := func(w float64) float64 { return math.Round(w*1e3)/1e3 + 0 } // adding 0 turns -0 into 0
	weights, last := fitted.Weights{}, len(n.weights)-1
	for _, row := range n.weights[:last] {
		bias := row[len(n.names)]
		for c, name := range n.names {
			w := round(row[c] / n.spread[c])
			weights[name], bias = append(weights[name], w), bias-w*n.mean[c]
		}
		weights[fitted.Bias] = append(weights[fitted.Bias], round(bias))
	}
	if last > 1 {
		weights[fitted.Output] = []float64{0}
		for _, w := range n.weights[last] {
			weights[fitted.Output] = append(weights[fitted.Output], round(w))
		}
	}
	return weights
}
