package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDotMatchesPlainArithmetic(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{1, 15, 16, 17, 48, 100, 384, 1536} {
		a, b, want := make([]float32, n), make([]float32, n), 0.0
		for i := range a {
			a[i], b[i] = float32(random.NormFloat64()), float32(random.NormFloat64())
			want += float64(a[i]) * float64(b[i])
		}
		if got := Dot(a, b); !(math.Abs(float64(got)-want) < 1e-4) {
			t.Errorf("length %d: got %v, want %v", n, got, want)
		}
	}
}

func TestDotBytesMatchesPortable(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for _, shape := range [][2]int{{0, Step}, {1, Step}, {4, Step}, {7, 3 * Step}, {33, 1536}} {
		query, rows := make([]int16, shape[1]), make([]int8, shape[0]*shape[1])
		for i := range query {
			query[i] = int16(random.Uint32())
		}
		for i := range rows {
			rows[i] = int8(random.Uint32())
		}
		got, want := make([]int32, shape[0]), make([]int32, shape[0])
		DotBytes(got, query, rows)
		dotBytesPortable(want, query, rows)
		if !slices.Equal(got, want) {
			t.Errorf("%v: got %v, want %v", shape, got, want)
		}
	}
}
