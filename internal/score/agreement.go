package score

import "github.com/evimem-go/evimem/internal/stats"

// An Agreement says how often two judges gave the same verdict, over the
// answers to answerable questions that both judged.
type Agreement struct {
	A     string         `json:"a"`
	B     string         `json:"b"`
	Same  stats.Estimate `json:"same"`
	Kappa *float64       `json:"kappa"` // nil if neither ever varied its verdict
}

// Agreements compares every pair of judges.
func (r *Result) Agreements() []Agreement {
	var agreements []Agreement
	for n, a := range r.Judgements {
		for _, b := range r.Judgements[n+1:] {
			var pairs []stats.Pair
			var same []stats.Observation
			for _, item := range r.Select(r.Headline()) {
				first, okA := a.Verdict(item)
				second, okB := b.Verdict(item)
				if okA && okB {
					pairs = append(pairs, stats.Pair{A: share(first.Correct), B: share(second.Correct)})
					same = append(same, stats.Observation{Value: share(first.Correct == second.Correct), Cluster: item.Sample()})
				}
			}
			if len(pairs) == 0 {
				continue
			}
			agreement := Agreement{A: a.Name(), B: b.Name(), Same: stats.Mean(same)}
			if kappa, ok := stats.Kappa(pairs); ok {
				agreement.Kappa = &kappa
			}
			agreements = append(agreements, agreement)
		}
	}
	return agreements
}
