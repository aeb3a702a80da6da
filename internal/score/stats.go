package score

import (
	"cmp"
	"math"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// This file gives scores, which lie between 0 and 1, their uncertainty. Nothing
// in it is random, so the same scores always give the same figures.

// Alpha is the chance that an interval misses, and the level of every test.
const Alpha = 0.05

// MinClusters is the fewest conversations that give a clustered interval.
const MinClusters = 5

// An Observation is one question's score.
type Observation struct {
	Value   float64
	Cluster string // the conversation that the question is about
}

// An Interval is a 95% confidence interval.
type Interval struct {
	Lo float64 `json:"lo"`
	Hi float64 `json:"hi"`
}

// An Estimate is a mean with its uncertainty. It means nothing if N is 0.
type Estimate struct {
	Mean float64 `json:"mean"`
	N    int     `json:"n"`
	// Interval treats the questions as independent draws.
	Interval Interval `json:"interval"`
	// Clustered allows for questions about one conversation rising and falling
	// together. It is never narrower than Interval, and is nil with fewer than
	// MinClusters conversations or with only one question about each.
	Clustered *Interval `json:"clustered_interval,omitempty"`
	Clusters  int       `json:"conversations"`
}

// Mean estimates the mean score. Scores that are all 0 or 1 get Wilson's
// interval, and others Student's. The clustered interval is Student's, on the
// standard error from leaving out each conversation in turn.
func Mean(scores []Observation) Estimate {
	if len(scores) == 0 {
		return Estimate{}
	}
	s := summarise(scores)
	// Equal scores say nothing about the spread. Wilson's assumes the widest there can be.
	interval := wilson(s.mean, s.n)
	if !allWhole(scores) && s.varies() {
		interval = student(s.mean, s.err, s.n-1)
	}
	return s.estimate(interval, 0)
}

// A summary holds what intervals and tests are made from.
type summary struct {
	n, clusters           int
	mean, err, clusterErr float64 // the mean and its standard errors
}

func summarise(scores []Observation) summary {
	clusters := lo.PartitionBy(scores, func(o Observation) string { return o.Cluster })
	values := lo.Map(scores, func(o Observation, _ int) float64 { return o.Value })
	s := summary{n: len(scores), clusters: len(clusters), mean: stat.Mean(values, nil)}
	n, g := float64(s.n), float64(s.clusters)
	if s.n > 1 {
		s.err = stat.StdErr(stat.StdDev(values, nil), n)
	}
	if s.clusters > 1 {
		var squares float64
		for _, c := range clusters {
			shift := (s.mean*n-lo.SumBy(c, func(o Observation) float64 { return o.Value }))/(n-float64(len(c))) - s.mean
			squares += shift * shift
		}
		s.clusterErr = math.Sqrt(squares * (g - 1) / g)
	}
	return s
}

// rounding is the size below which a difference comes from floating point alone.
const rounding = 1e-12

func (s summary) varies() bool { return s.err > rounding }

// estimate adds the clustered interval, and keeps both between floor and 1.
func (s summary) estimate(interval Interval, floor float64) Estimate {
	clip := func(i Interval) Interval {
		return Interval{max(floor, min(i.Lo, interval.Lo, s.mean)), min(1, max(i.Hi, interval.Hi, s.mean))}
	}
	e := Estimate{Mean: s.mean, N: s.n, Interval: clip(interval), Clusters: s.clusters}
	if s.clusters >= MinClusters && s.clusters < s.n {
		e.Clustered = new(clip(student(s.mean, s.clusterErr, s.clusters-1)))
	}
	return e
}

func allWhole(scores []Observation) bool {
	return !slices.ContainsFunc(scores, func(o Observation) bool { return o.Value != math.Trunc(o.Value) })
}

// z is the normal quantile of a 95% interval.
var z = distuv.UnitNormal.Quantile(1 - Alpha/2)

func wilson(p float64, count int) Interval {
	n := float64(count)
	shrink := 1 + z*z/n
	return around((p+z*z/(2*n))/shrink, z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))/shrink)
}

func student(mean, stdErr float64, freedom int) Interval {
	return around(mean, stdErr*studentsT(freedom).Quantile(1-Alpha/2))
}

func studentsT(freedom int) distuv.StudentsT { return distuv.StudentsT{Sigma: 1, Nu: float64(freedom)} }

func around(centre, margin float64) Interval { return Interval{centre - margin, centre + margin} }

// A Pair is one question's score under two systems.
type Pair struct {
	A, B    float64
	Cluster string
}

// A Difference is the mean of B minus A over the same questions.
type Difference struct {
	Estimate
	// P is the two-sided p-value over questions. [Correct] corrects it.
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

// holm corrects p-values for there being several, so that the chance of any
// false finding among them stays at most Alpha.
func holm(p []float64) []float64 {
	order := lo.Range(len(p))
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
// agree beyond chance. It is undefined, and nil, if neither ever
// departs from one and the same verdict.
func Kappa(verdicts []Pair) *float64 {
	agreed := float64(lo.CountBy(verdicts, func(v Pair) bool { return v.A == v.B }))
	passedA := lo.SumBy(verdicts, func(v Pair) float64 { return v.A })
	passedB := lo.SumBy(verdicts, func(v Pair) float64 { return v.B })
	n := float64(len(verdicts))
	chance := passedA*passedB + (n-passedA)*(n-passedB)
	if chance == n*n {
		return nil
	}
	return new((agreed*n - chance) / (n*n - chance))
}
