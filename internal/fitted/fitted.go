// Package fitted scores things by their named features, with a weighted sum and
// perhaps one layer of hidden units. It lets the program that fits the weights
// watch the real pipeline compute the features.
package fitted

import (
	"context"
	"encoding/json"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Weights are the coefficients of one model, by feature name. A feature's first
// weight is its term of the sum, and the others feed one hidden unit each. The
// units let one signal count for more or less by what the others say.
type Weights map[string][]float64

// These name the weights that belong to no feature.
const (
	Bias   = "(bias)"
	Output = "(output)" // of each hidden unit in the sum; absent if there are none
)

// Models are sets of weights, by model name.
type Models map[string]Weights

// MustParse reads models that are embedded in the program.
func MustParse(data []byte) Models {
	var m Models
	if err := json.Unmarshal(data, &m); err != nil {
		panic("embedded weights: " + err.Error())
	}
	return m
}

// A Table holds the features of the candidates that one model scores.
type Table struct {
	Model    string
	Features []string
	IDs      []string    // one per row
	Rows     [][]float64 // one value per feature
}

// A Probe is how a fitting program takes part in a search or an assessment.
type Probe struct {
	Models  Models                        // used instead of the built-in ones of the same name
	Observe func(t Table, sums []float64) // called with every table that is scored; may be nil
}

type probeKey struct{}

// WithProbe returns a context under which scoring goes through the probe.
func WithProbe(ctx context.Context, p Probe) context.Context {
	return context.WithValue(ctx, probeKey{}, p)
}

// Probed reports whether scoring goes through a probe, which alone needs a table's IDs.
func Probed(ctx context.Context) bool { return ctx.Value(probeKey{}) != nil }

// Score returns each row's sum under the table's model.
func (m Models) Score(ctx context.Context, t Table) []float64 {
	p, _ := ctx.Value(probeKey{}).(Probe)
	weights, ok := p.Models[t.Model]
	if !ok {
		weights = m[t.Model]
	}
	sums := weights.Score(t)
	if p.Observe != nil {
		p.Observe(t, sums)
	}
	return sums
}

// Score returns each row's sum.
func (w Weights) Score(t Table) []float64 {
	columns := make([][]float64, len(t.Features))
	for f, name := range t.Features {
		columns[f] = w[name]
	}
	output := w[Output]
	sums, units := make([]float64, len(t.Rows)), make([]float64, max(1, len(output)))
	for r, row := range t.Rows {
		clear(units)
		copy(units, w[Bias])
		for f, value := range row {
			if value != 0 && columns[f] != nil {
				floats.AddScaled(units, value, columns[f])
			}
		}
		sums[r] = units[0]
		for u := 1; u < len(units); u++ {
			sums[r] += output[u] * max(0, units[u])
		}
	}
	return sums
}

// A Row lists the features of one candidate. Those that it lacks are 0.
type Row []Feature

// A Feature is one measurement of a candidate.
type Feature struct {
	Name  string
	Value float64
}

// Add appends a feature.
func (r *Row) Add(name string, value float64) {
	if value != 0 {
		*r = append(*r, Feature{name, value})
	}
}

// Flag appends a yes or a no.
func (r *Row) Flag(name string, on bool) { r.Add(name, Flag(on)) }

// ScoreRows is [Models.Score] for candidates that each have features of their
// own. label gives a candidate's ID, and is called only under a probe.
func (m Models) ScoreRows(ctx context.Context, model string, rows []Row, label func(int) string) []float64 {
	t, columns := Table{Model: model}, map[string]int{}
	for _, row := range rows {
		for _, f := range row {
			if _, known := columns[f.Name]; !known {
				columns[f.Name], t.Features = len(t.Features), append(t.Features, f.Name)
			}
		}
	}
	for i, row := range rows {
		values := make([]float64, len(t.Features))
		for _, f := range row {
			values[columns[f.Name]] += f.Value
		}
		t.Rows = append(t.Rows, values)
		if Probed(ctx) {
			t.IDs = append(t.IDs, label(i))
		}
	}
	return m.Score(ctx, t)
}

// Softmax turns sums into shares that add up to 1.
func Softmax(sums []float64) []float64 {
	shares := make([]float64, len(sums))
	if len(sums) == 0 {
		return shares
	}
	top, total := slices.Max(sums), 0.0
	for i, s := range sums {
		shares[i] = math.Exp(s - top)
		total += shares[i]
	}
	for i := range shares {
		shares[i] /= total
	}
	return shares
}

// Sigmoid turns one sum into a probability.
func Sigmoid(sum float64) float64 { return 1 / (1 + math.Exp(-sum)) }

// Flag is a yes or a no as a feature.
func Flag(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
