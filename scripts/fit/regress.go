package main

import (
	"math"
	"slices"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/linear"
	"github.com/viterin/vek"
	"gonum.org/v1/gonum/optimize"
)

// An example is one scored table with the rows that should have won. A table
// of one row is a yes-or-no case.
type example struct {
	datasets.Case
	conversation string
	outcome      outcome
	table        linear.Table
	wanted       []bool
}

// A loss returns the loss of one example's sums, and writes its slope for each.
type loss func(sums []float64, wanted []bool, slopes []float64) float64

// rankingLoss is softmax regression in which each wanted row competes with the
// unwanted ones but not with its fellows. Every question counts the same.
func rankingLoss(sums []float64, wanted []bool, slopes []float64) float64 {
	top, unwanted, golds := slices.Max(sums), 1e-300, 0.0
	for i, s := range sums {
		slopes[i] = math.Exp(s - top)
		if wanted[i] {
			golds++
		} else {
			unwanted += slopes[i]
		}
	}
	total, pressure := 0.0, 0.0
	for i, s := range sums {
		if wanted[i] {
			all := slopes[i] + unwanted
			total += (math.Log(all) - (s - top)) / golds
			pressure += 1 / all / golds
			slopes[i] = -unwanted / all / golds
		}
	}
	for i := range sums {
		if !wanted[i] {
			slopes[i] *= pressure
		}
	}
	return total
}

// logisticLoss is logistic regression on a table of one row.
func logisticLoss(sums []float64, wanted []bool, slopes []float64) float64 {
	p := linear.Sigmoid(sums[0])
	slopes[0] = p - linear.Flag(wanted[0])
	return -math.Log(max(1e-300, 1-math.Abs(slopes[0])))
}

// ridge pulls each weight towards 0, as a prior of this precision would.
const ridge = 1.0

// regress finds the weights of least loss, starting from the given ones.
func regress(examples []example, of loss, start linear.Weights) (linear.Weights, error) {
	features := examples[0].table.Features
	scale := spreads(examples)
	var at, gradient []float64
	var value float64
	evaluate := func(x []float64) {
		if !slices.Equal(x, at) {
			at = slices.Clone(x)
			value, gradient = objective(examples, of, vek.Div(x, scale))
			vek.Div_Inplace(gradient, scale)
		}
	}
	x := make([]float64, len(features))
	for f, name := range features {
		x[f] = start[name] * scale[f]
	}
	result, err := optimize.Minimize(optimize.Problem{
		Func: func(x []float64) float64 { evaluate(x); return value },
		Grad: func(g, x []float64) { evaluate(x); copy(g, gradient) },
	}, x, &optimize.Settings{GradientThreshold: 0.02}, &optimize.LBFGS{})
	if err != nil {
		return nil, err
	}
	weights := linear.Weights{}
	for f, name := range features {
		weights[name] = math.Round(result.X[f]/scale[f]*1e3) / 1e3
	}
	return weights, nil
}

func objective(examples []example, of loss, weights []float64) (value float64, gradient []float64) {
	value, gradient = ridge*vek.Dot(weights, weights)/2, vek.MulNumber(weights, ridge)
	var sums, slopes []float64
	for _, e := range examples {
		if len(e.wanted) > 1 && !slices.Contains(e.wanted, true) {
			continue
		}
		sums = sums[:0]
		for _, row := range e.table.Rows {
			sums = append(sums, vek.Dot(weights, row))
		}
		slopes = slices.Grow(slopes[:0], len(sums))[:len(sums)]
		value += of(sums, e.wanted, slopes)
		for r, row := range e.table.Rows {
			for f, v := range row {
				gradient[f] += slopes[r] * v
			}
		}
	}
	return value, gradient
}

// spreads are the features' sizes. Searching in these units converges sooner.
func spreads(examples []example) []float64 {
	squares, rows := make([]float64, len(examples[0].table.Features)), 0.0
	for _, e := range examples {
		for _, row := range e.table.Rows[:min(20, len(e.table.Rows))] {
			rows++
			for f, v := range row {
				squares[f] += v * v
			}
		}
	}
	for f := range squares {
		squares[f] = max(0.1, math.Sqrt(squares[f]/rows))
	}
	return squares
}
