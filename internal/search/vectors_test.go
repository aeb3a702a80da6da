package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomVectors(rows, width int) [][]float32 {
	random := rand.New(rand.NewPCG(1, uint64(width)))
	all := make([][]float32, rows)
	for i := range all {
		for range width {
			all[i] = append(all[i], float32(random.NormFloat64()))
		}
	}
	return all
}

func vectorsOf(rows ...[]float32) *Vectors {
	var x Vectors
	for _, row := range rows {
		x.Add(row)
	}
	return &x
}

func plainCosine(a, b []float32) float64 {
	var ab, aa, bb float64
	for i := range a {
		x, y := float64(a[i]), float64(b[i])
		ab, aa, bb = ab+x*y, aa+x*x, bb+y*y
	}
	return ab / math.Sqrt(aa*bb)
}

func TestVectorsMatchPlainArithmetic(t *testing.T) {
	for _, width := range []int{1, 7, 33, 384} {
		rows := randomVectors(200, width)
		x, query := vectorsOf(rows...), rows[17]
		var want []Scored
		for i, cosine := range x.Cosines(query, nil) {
			if exact := plainCosine(query, rows[i]); math.Abs(float64(cosine)-exact) > 1e-5 {
				t.Fatalf("width %d, row %d: got %v, want %v", width, i, cosine, exact)
			}
			if cosine >= 0 {
				want = append(want, Scored{i, float64(cosine)})
			}
		}
		slices.SortFunc(want, bestFirst)
		for _, k := range []int{-1, 0, 1, 10, math.MaxInt} {
			if got := x.Top(query, k, 0); !slices.Equal(got, want[:max(0, min(k, len(want)))]) {
				t.Errorf("width %d, top %d: got %v", width, k, got)
			}
		}
	}
}

func TestVectorsWithoutDirectionAreNeverFound(t *testing.T) {
	nan, inf := float32(math.NaN()), float32(math.Inf(1))
	bad := [][]float32{nil, {0, 0}, {nan, 1}, {inf, 1}, {1, 2, 3}}
	x := vectorsOf(slices.Concat([][]float32{nil, {3e38, 0}}, bad, [][]float32{{1e-40, 0}, {-1, 0}})...)
	if got, want := x.Top([]float32{2, 0}, 99, -1), []Scored{{1, 1}, {7, 1}, {8, -1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if got := x.CosinesIn(6, 9, []float32{2, 0}, []float32{9, 9, 9, 9}); !slices.Equal(got, []float32{0, 1, -1}) {
		t.Errorf("got %v", got)
	}
	for _, query := range bad {
		if top, cosines := x.Top(query, 5, -1), x.Cosines(query, nil); top != nil || !slices.Equal(cosines, make([]float32, x.Len())) {
			t.Errorf("%v: got %v and %v", query, top, cosines)
		}
	}
}

func TestTopScoresBreaksTiesByIndex(t *testing.T) {
	if got, want := TopScores([]float64{1, 0, 2, 1, math.NaN(), 1, -3}, 3), []Scored{{2, 2}, {0, 1}, {3, 1}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
