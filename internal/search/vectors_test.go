package search

import (
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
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

func TestSharesCoverEachBlockOnceBeforeReturning(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	x := &Vectors{width: bytesPerCore, blocks: make([]block, 8)}
	for range 2000 {
		var finished atomic.Int64
		x.inShares(func(share iter.Seq[*block]) {
			var seen int64
			for range share {
				seen++
				runtime.Gosched() // lets the helpers in, and some of them in too late
			}
			finished.Add(seen)
		})
		if got := finished.Load(); got != int64(len(x.blocks)) {
			t.Fatalf("%d of %d blocks were finished", got, len(x.blocks))
		}
	}
}

// awkwardVectors crowd round one direction, as real embeddings do, by any
// degree. Some have a dominant element, repeat another or are absent.
func awkwardVectors(random *rand.Rand, rows, width int) [][]float32 {
	centre, spread := randomVectors(1, width)[0], math.Pow(10, 1-6*random.Float64())
	all := make([][]float32, rows)
	for i := range all {
		v := make([]float32, width)
		for j := range v {
			v[j] = centre[j] + float32(spread*random.NormFloat64())
		}
		switch random.IntN(20) {
		case 0:
			v = nil
		case 1:
			v = all[random.IntN(i+1)]
		case 2:
			v[random.IntN(width)] = 300
		case 3:
			v = slices.Repeat([]float32{1}, width) // the longest bytes
		}
		all[i] = v
	}
	return all
}

func plainTop(x *Vectors, query []float32, k int, floor float64) (top []Scored) {
	for i, cosine := range x.Cosines(query, nil) {
		if x.Row(i) != nil && x.unit(query) != nil && float64(cosine) >= floor {
			top = append(top, Scored{i, float64(cosine)})
		}
	}
	slices.SortFunc(top, bestFirst)
	return top[:min(k, len(top))]
}

func TestTopEqualsPlainScan(t *testing.T) {
	for seed := range uint64(100) {
		random := rand.New(rand.NewPCG(seed, 0))
		size, width := 1+random.IntN(3*blockRows), []int{1, 2, 31, 32, 33, 100, 384}[random.IntN(7)]
		if seed == 0 {
			size, width = 5*bytesPerCore/2/1536, 1536 // enough for two cores
		}
		rows := awkwardVectors(random, size, width)
		x := vectorsOf(rows...)
		for _, query := range append(awkwardVectors(random, 5, width), rows[0], rows[size/2]) {
			k := 1 + random.IntN(30)
			// The second floor is a row's own cosine, so that rows sit right on it.
			for _, floor := range []float64{-1, float64(x.Cosines(query, nil)[random.IntN(size)])} {
				if got, want := x.Top(query, k, floor), plainTop(x, query, k, floor); !slices.Equal(got, want) {
					t.Fatalf("seed %d, top %d from %v:\ngot  %v\nwant %v", seed, k, floor, got, want)
				}
			}
		}
	}
}

// The bound is nearly reached by a query that points along a row's rounding error.
func TestMarginHoldsAndIsTight(t *testing.T) {
	const width = 384
	x := vectorsOf(randomVectors(blockRows, width)...)
	b := &x.blocks[0]
	for i, s := range b.sketches {
		query := slices.Clone(x.Row(i))
		for j := range query {
			query[j] -= float32(b.bytes[i*width+j]) * s.step
		}
		p := newProbe(x.unit(query))
		estimate := p.estimate(p.products(b, new([blockRows]int32))[i], s)
		if share := (x.Cosines(query, nil)[i] - estimate) / p.margin(s); share > 1 || share < 0.9 {
			t.Fatalf("row %d is off by %v of its margin", i, share)
		}
	}
}

func BenchmarkVectors(b *testing.B) {
	for _, shape := range [][2]int{{1000, 384}, {10_000, 384}, {100_000, 384}, {10_000, 1536}} {
		rows := randomVectors(shape[0], shape[1])
		x, query, name := vectorsOf(rows...), rows[len(rows)/2], fmt.Sprintf("%dx%d/", shape[0], shape[1])
		for _, work := range []struct {
			name string
			do   func()
		}{
			{"add", func() { vectorsOf(rows...) }},
			{"top", func() { x.Top(query, 10, -1) }},
			{"cosines", func() { x.Cosines(query, nil) }},
		} {
			b.Run(name+work.name, func(b *testing.B) {
				for b.Loop() {
					work.do()
				}
			})
		}
	}
}
