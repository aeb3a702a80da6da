package extractive

import (
	_ "embed"
	"sync"

	"github.com/evimem-go/evimem/internal/linear"
)

// Weights holds, for each decision, the weight of each feature. A feature that
// is not listed counts for nothing.
type Weights = linear.Models

// The decisions. Phrases and items are weighed differently without a reader.
const (
	ChoosePhrase = "phrase" // which phrase is the answer
	ChooseItem   = "item"   // whether a phrase belongs in a list
	ChooseDate   = "date"   // which time is the answer

	withoutReader = "_by_rules"
)

//go:embed weights.json
var weightsJSON []byte

// Fitted returns the weights that are built in. They must not be changed.
var Fitted = sync.OnceValue(func() Weights { return linear.MustParse(weightsJSON) })

// A Feature is one measurement of a candidate.
type Feature struct {
	Name  string
	Value float64
}

type features []Feature

func (f *features) add(name string, value float64) {
	if value != 0 {
		*f = append(*f, Feature{name, value})
	}
}

func (f *features) flag(name string, on bool) {
	if on {
		f.add(name, 1)
	}
}

func (f features) score(weights linear.Weights) float64 {
	sum := 0.0
	for _, x := range f {
		sum += weights[x.Name] * x.Value
	}
	return sum
}

func clamp(x, low, high float64) float64 { return min(max(x, low), high) }
