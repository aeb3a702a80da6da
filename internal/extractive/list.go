package extractive

import (
	"math"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/linear"
)

const (
	maxItems      = 6
	maxItemTokens = 7
	// itemThreshold is the least expected match with a true item that earns a
	// place in a list.
	itemThreshold = 0.15
)

func (d *Draft) couldBeItem(p phrase) bool {
	return d.query.List && p.to-p.from <= maxItemTokens && p.count(comma)+p.count(dash) == 0
}

func (d *Draft) itemFeatures(p phrase) features {
	f := slices.Clone(p.features)
	f.add("bias", 1)
	f.flag("question.dated", len(d.query.times) > 0)
	f.flag("question.perfect", d.query.has("has", "have") && !d.query.has("does", "do", "did"))
	f.flag("question.past", d.query.has("did", "was", "were"))
	f.add("question.terms", math.Log(float64(1+len(d.query.terms))))
	return f
}

// list adds to the best phrase the other items that the evidence offers.
func (d *Draft) list(w Weights, best phrase) Result {
	weights := w[d.decision(ChooseItem)]
	var items []phrase
	var chances []float64
	for _, p := range d.phrases {
		if d.couldBeItem(p) {
			items = append(items, p)
			chances = append(chances, linear.Sigmoid(d.itemFeatures(p).score(weights)))
		}
	}
	chosen := []phrase{best}
	for _, i := range descending(chances) {
		if chances[i] < itemThreshold || len(chosen) == maxItems {
			break
		}
		if !slices.ContainsFunc(chosen, func(c phrase) bool { return d.repeats(items[i], c) }) {
			chosen = append(chosen, items[i])
		}
	}
	var texts, steps []string
	for _, p := range chosen {
		texts = append(texts, d.wording(p))
		if step := p.in.quote(); len(chosen) > 1 && !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
	}
	return Result{Text: strings.Join(texts, ", "), Steps: steps}
}

// repeats reports whether p says little that an item already chosen does not.
func (d *Draft) repeats(p, chosen phrase) bool {
	fresh := func(s stretch) []string {
		return slices.DeleteFunc(s.content(), func(t string) bool { return d.query.weights[t] > 0 })
	}
	a, b := fresh(p.stretch), fresh(chosen.stretch)
	return p.shared(chosen.stretch) > 0 || 2*common(a, b) > len(a) || len(a) == 0 || (len(b) > 0 && common(b, a) == len(b))
}
