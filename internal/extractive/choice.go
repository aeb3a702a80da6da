package extractive

import (
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/nlp"
)

// choice picks the option that the evidence speaks of most, and does not deny.
// For "which came first" it picks by date.
func (d *Draft) choice() Result {
	options := d.query.Options
	a, b := d.support(options[0], options[1]), d.support(options[1], options[0])
	second := b.strength > a.strength
	if earlier, later := d.query.has("first", "earlier"), d.query.has("last", "later", "recently"); earlier != later && a.best != nil && b.best != nil {
		second = b.best.day().Before(a.best.day()) == earlier
	}
	r := Result{Text: options[0]}
	if second {
		r.Text, a = options[1], b
	}
	if a.best != nil {
		r.Steps = []string{a.best.quote()}
	}
	return r
}

type support struct {
	strength float64
	best     *sentence
}

// support weighs the mentions of the words that set an option apart from its rival.
func (d *Draft) support(option, rival string) support {
	shared := termSet(rival)
	terms := slices.DeleteFunc(nlp.Terms(option), func(t string) bool { return shared[t] })
	var sum support
	top := 0.0
	for _, x := range d.excerpts {
		for _, s := range x.sentences {
			fit := float64(common(terms, s.terms)) / float64(max(len(terms), 1)) * math.Sqrt(x.share)
			if x.turn.Speaker == option {
				fit = s.overlap * math.Sqrt(x.share)
			}
			if s.question || x.bySomeoneElse(&d.query) {
				continue
			}
			if s.deniesAny(terms) {
				fit = -fit
			}
			if sum.strength += fit; fit > top {
				sum.best, top = s, fit
			}
		}
	}
	return sum
}
