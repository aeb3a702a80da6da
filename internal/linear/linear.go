// Package linear scores things by a weighted sum of named features, and lets
// the program that fits the weights watch the real pipeline compute them.
package linear

import (
	"context"
	"encoding/json"
	"math"
	"slices"
)

// Weights are the coefficients of one model, by feature name.
type Weights map[string]float64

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
	Models  Models      // used instead of the built-in ones of the same name
	Observe func(Table) // called with every table that is scored; may be nil
}

type probeKey struct{}

// WithProbe returns a context under which scoring goes through the probe.
func WithProbe(ctx context.Context, p Probe) context.Context {
	return context.WithValue(ctx, probeKey{}, p)
}

// Score returns each row's weighted sum under the table's model.
func (m Models) Score(ctx context.Context, t Table) []float64 {
	weights := m[t.Model]
	if p, ok := ctx.Value(probeKey{}).(Probe); ok {
		if p.Observe != nil {
			p.Observe(t)
		}
		if w, ok := p.Models[t.Model]; ok {
			weights = w
		}
	}
	sums := make([]float64, len(t.Rows))
	for f, name := range t.Features {
		w := weights[name]
		for r, row := range t.Rows {
			sums[r] += w * row[f]
		}
	}
	return sums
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
