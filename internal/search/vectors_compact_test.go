package search

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestCompactRowsAreNearlyTheSame(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	full, compact := Vectors{}, Vectors{Compact: true}
	v := make([]float32, 64)
	for row := range exactRows + 5*blockRows {
		for i := range v {
			v[i] = float32(random.NormFloat64())
		}
		if row%1000 == 999 {
			clear(v) // absent
		}
		full.Add(v)
		compact.Add(v)
		if row == exactRows-1 && !slices.Equal(compact.Row(0), full.Row(0)) {
			t.Fatal("a small matrix is not exact")
		}
	}
	query, inexact := full.Row(exactRows+2*blockRows), 0
	want, quick := full.Cosines(query, nil), compact.quickCosines(query)
	for row, got := range compact.Cosines(query, nil) {
		off := max(math.Abs(float64(got-want[row])), math.Abs(float64(quick[row]-want[row])))
		if off > 0.005 || compact.Has(row) != full.Has(row) {
			t.Fatalf("row %d has the cosines %v and %v, want %v", row, got, quick[row], want[row])
		}
		if got != want[row] {
			inexact++
		}
	}
	if top := compact.Top(query, 1, 0); inexact < exactRows || top[0].Index != exactRows+2*blockRows {
		t.Errorf("%d rows lost their floats, and the nearest is %v", inexact, top)
	}
}
