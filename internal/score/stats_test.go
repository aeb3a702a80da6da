package score_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/evimem-go/evimem/internal/score"
)

func observe(values ...float64) []score.Observation {
	scores := make([]score.Observation, len(values))
	for i, v := range values {
		scores[i] = score.Observation{Value: v, Cluster: fmt.Sprint(i / 2)}
	}
	return scores
}

func ExampleMean() {
	e := score.Mean(observe(1, 1, 1, 0, 1, 0, 1, 0, 1, 1))
	fmt.Printf("%.2f [%.2f, %.2f] of %d\n", e.Mean, e.Interval.Lo, e.Interval.Hi, e.N)
	// Output: 0.70 [0.40, 0.89] of 10
}

// The expected values are SciPy's, from the function named beside each.
func TestAgainstSciPy(t *testing.T) {
	a, b := []float64{.2, .5, 1, 0, .75, .4, .9, .1, .6, .35}, []float64{.4, .5, .9, .3, 1, .7, .9, .5, .55, .6}
	var pairs []score.Pair
	for i := range a {
		pairs = append(pairs, score.Pair{A: a[i], B: b[i]})
	}
	verdicts := slices.Concat(slices.Repeat([]score.Pair{{B: 1}}, 15), slices.Repeat([]score.Pair{{A: 1}}, 5), make([]score.Pair, 30))
	wilson, student, paired := score.Mean(observe(1, 1, 1, 1, 1, 1, 1, 0, 0, 0)), score.Mean(observe(a...)), score.Paired(pairs)
	// With clusters of one size, the clustered interval is Student's on their means.
	clustered := score.Mean(observe(.2, .2, .5, .5, 1, 1, 0, 0, .75, .75, .4, .4, .9, .9, .1, .1, .6, .6, .35, .35)).Clustered
	for name, pair := range map[string][2]float64{
		"proportion_ci low":  {wilson.Interval.Lo, 0.39677814746114526},
		"proportion_ci high": {wilson.Interval.Hi, 0.892208732593699},
		"ttest_1samp low":    {student.Interval.Lo, 0.24023979723898153},
		"ttest_1samp high":   {clustered.Hi, 0.7197602027610182},
		"ttest_rel p":        {paired.P, 0.020962722362941152},
		"ttest_rel low":      {paired.Interval.Lo, 0.029444050459765864},
		"binomtest p":        {score.Paired(verdicts).P, 0.04138946533203125},
	} {
		if !(math.Abs(pair[0]-pair[1]) < 1e-9) {
			t.Errorf("%s: got %v, want %v", name, pair[0], pair[1])
		}
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	const trials = 1000
	random, covered := rand.New(rand.NewPCG(1, 2)), map[string]int{}
	note := func(name string, i score.Interval, truth float64) {
		if i.Lo <= truth && truth <= i.Hi {
			covered[name]++
		}
	}
	coin := func(p float64) float64 { return math.Floor(random.Float64() + p) }
	for range trials {
		var verdicts, scores, grouped []score.Observation
		var pairs []score.Pair
		for c := range 5 {
			ease := 0.25 + 0.25*(random.Float64()+random.Float64())
			for range 10 + 10*c {
				verdicts = append(verdicts, score.Observation{Value: coin(0.9)})
				scores = append(scores, score.Observation{Value: coin(0.6) * random.Float64()})
				grouped = append(grouped, score.Observation{Value: coin(ease), Cluster: fmt.Sprint(c)})
				pairs = append(pairs, score.Pair{A: coin(0.8), B: coin(0.85)})
			}
		}
		note("verdicts", score.Mean(verdicts).Interval, 0.9)
		note("scores", score.Mean(scores).Interval, 0.3)
		note("differences", score.Paired(pairs).Interval, 0.05)
		note("clustered", *score.Mean(grouped).Clustered, 0.5)
		note("naive", score.Mean(grouped).Interval, 0.5)
	}
	t.Log(covered)
	for _, name := range []string{"verdicts", "scores", "differences", "clustered"} {
		if covered[name] < 930 || covered[name] > 980 {
			t.Errorf("%s: covered in %d of %d", name, covered[name], trials)
		}
	}
	if covered["naive"] > 850 {
		t.Error("the simulation has no clustering to allow for")
	}
}

func TestNoSpreadIsNotCertainty(t *testing.T) {
	for _, values := range [][]float64{{0.5}, {1, 1, 1}, {0.3, 0.3, 0.3}} {
		if i := score.Mean(observe(values...)).Interval; !(i.Hi-i.Lo > 0.4) {
			t.Errorf("%v: %+v", values, i)
		}
	}
	if d := score.Paired([]score.Pair{{A: 0.2, B: 0.5}}); d.P != 1 || d.Interval.Lo > 0 || d.Interval.Hi < 0 {
		t.Errorf("one question gave %+v", d)
	}
}

func TestHolmAndKappa(t *testing.T) {
	var c []score.Contrast
	for _, d := range []score.Difference{{P: 0.04, ClusteredP: new(0.2)}, {P: 0.01}, {P: 0.03}, {P: 0.9}} {
		c = append(c, score.Contrast{Change: d})
	}
	score.Correct(c, true)
	if got := fmt.Sprintf("%.2f", []float64{c[0].HolmP, c[1].HolmP, c[2].HolmP, c[3].HolmP, *c[0].HolmClusteredP}); got != "[0.09 0.04 0.09 0.90 0.80]" {
		t.Errorf("Holm: %s", got)
	}
	if c[1].HolmClusteredP != nil || c[0].Change.P != 0.04 || *c[0].Change.ClusteredP != 0.2 {
		t.Errorf("Holm made up a p-value or changed a raw one: %+v", c)
	}
	if kappa := score.Kappa([]score.Pair{{A: 1, B: 1}, {A: 1}, {}, {}}); kappa == nil || *kappa != 0.5 {
		t.Errorf("kappa is %v, want 0.5", kappa)
	}
	if score.Kappa([]score.Pair{{}, {}}) != nil {
		t.Error("kappa is defined for judges that never vary")
	}
}
