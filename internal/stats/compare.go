package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"
)

// A Pair is one question's score under two systems.
type Pair struct {
	A, B    float64
	Cluster string
}

// A Difference is the mean of B minus A over the same questions.
type Difference struct {
	Estimate
	// P is the two-sided p-value over questions. [Holm] corrects it.
	P float64 `json:"p"`
	// ClusteredP is the same over conversations, and never below P. It is nil
	// whenever Clustered is.
	ClusteredP *float64 `json:"clustered_p,omitempty"`
	// Better and Worse count the questions on which B is above and below A.
	Better int `json:"better"`
	Worse  int `json:"worse"`
}

// Paired compares two systems question by question. When every difference is
// -1, 0 or 1, it uses McNemar's exact test and Bonett and Price's interval.
// Otherwise it uses the paired t-test and its interval.
func Paired(pairs []Pair) Difference {
	d := Difference{P: 1}
	if len(pairs) == 0 {
		return d
	}
	changes := make([]Observation, len(pairs))
	for i, p := range pairs {
		changes[i].Cluster = p.Cluster
		switch change := p.B - p.A; {
		case change > rounding:
			changes[i].Value, d.Better = change, d.Better+1
		case change < -rounding:
			changes[i].Value, d.Worse = change, d.Worse+1
		}
	}
	s := summarise(changes)
	if allWhole(changes) || !s.varies() {
		// With no spread to estimate, the signs are all there is to test.
		d.Estimate, d.P = s.estimate(bonettPrice(s, d.Better+d.Worse), -1), signTest(d.Better, d.Worse)
	} else {
		d.Estimate, d.P = s.estimate(student(s.mean, s.err, s.n-1), -1), tTest(s.mean, s.err, s.n-1)
	}
	if d.Clustered != nil {
		d.ClusteredP = new(max(d.P, tTest(s.mean, s.clusterErr, s.clusters-1)))
	}
	return d
}

// bonettPrice is the normal interval after adding one change each way.
func bonettPrice(s summary, changed int) Interval {
	n := float64(s.n + 2)
	centre := s.mean * float64(s.n) / n
	return around(centre, z*math.Sqrt((float64(changed+2)/n-centre*centre)/n))
}

func signTest(better, worse int) float64 {
	if better == worse {
		return 1
	}
	return min(1, 2*distuv.Binomial{N: float64(better + worse), P: 0.5}.CDF(float64(min(better, worse))))
}

func tTest(mean, stdErr float64, freedom int) float64 {
	return 2 * studentsT(freedom).CDF(-math.Abs(mean)/max(stdErr, rounding))
}

// Holm returns the differences with their p-values corrected for there being
// several, so that the chance of any false finding among them stays at most Alpha.
func Holm(family []Difference) []Difference {
	p, clustered := make([]float64, len(family)), make([]float64, len(family))
	for i, d := range family {
		p[i], clustered[i] = d.P, 1
		if d.ClusteredP != nil {
			clustered[i] = *d.ClusteredP
		}
	}
	p, clustered = stepDown(p), stepDown(clustered)
	corrected := slices.Clone(family)
	for i := range corrected {
		if corrected[i].P = p[i]; corrected[i].ClusteredP != nil {
			corrected[i].ClusteredP = &clustered[i]
		}
	}
	return corrected
}

func stepDown(p []float64) []float64 {
	order := make([]int, len(p))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p[a], p[b]) })
	corrected := make([]float64, len(p))
	var highest float64
	for rank, i := range order {
		highest = max(highest, min(1, float64(len(p)-rank)*p[i]))
		corrected[i] = highest
	}
	return corrected
}

// Kappa is Cohen's measure of how far two judges' verdicts, given as 0 and 1,
// agree beyond chance. It is undefined, and ok is false, if neither ever
// departs from one and the same verdict.
func Kappa(verdicts []Pair) (kappa float64, ok bool) {
	var agreed, passedA, passedB float64
	for _, v := range verdicts {
		if v.A == v.B {
			agreed++
		}
		passedA += v.A
		passedB += v.B
	}
	n := float64(len(verdicts))
	chance := passedA*passedB + (n-passedA)*(n-passedB)
	if chance == n*n {
		return 0, false
	}
	return (agreed*n - chance) / (n*n - chance), true
}
