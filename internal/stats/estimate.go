// Package stats gives scores their uncertainty: 95% intervals, paired tests,
// corrections for several comparisons, and agreement between judges.
//
// Scores lie between 0 and 1. Nothing here is random, so the same scores always
// give the same figures.
package stats

import (
	"math"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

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

// Contains reports whether x lies in the interval.
func (i Interval) Contains(x float64) bool { return i.Lo <= x && x <= i.Hi }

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
	s := summarise(scores)
	if s.n == 0 {
		return Estimate{}
	}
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
	if len(scores) == 0 {
		return summary{}
	}
	type cluster struct{ sum, n float64 }
	var clusters []cluster
	index := map[string]int{}
	values := make([]float64, len(scores))
	for i, o := range scores {
		if _, ok := index[o.Cluster]; !ok {
			index[o.Cluster] = len(clusters)
			clusters = append(clusters, cluster{})
		}
		clusters[index[o.Cluster]].sum += o.Value
		clusters[index[o.Cluster]].n++
		values[i] = o.Value
	}
	s := summary{n: len(scores), clusters: len(clusters), mean: stat.Mean(values, nil)}
	n, g := float64(s.n), float64(s.clusters)
	if s.n > 1 {
		s.err = stat.StdErr(stat.StdDev(values, nil), n)
	}
	if s.clusters > 1 {
		var squares float64
		for _, c := range clusters {
			shift := (s.mean*n-c.sum)/(n-c.n) - s.mean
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
	for _, o := range scores {
		if o.Value != math.Trunc(o.Value) {
			return false
		}
	}
	return true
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
