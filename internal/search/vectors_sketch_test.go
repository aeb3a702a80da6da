package search

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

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

func TestQuickCosinesAreExactAtTheTopAndCloseBelow(t *testing.T) {
	rows := randomVectors(exactRows+500, 64)
	rows[3] = nil
	x, query := vectorsOf(rows...), rows[7]
	got, want := x.quickCosines(query), x.Cosines(query, nil)
	for i := range want {
		if math.Abs(float64(got[i]-want[i])) > 0.005 {
			t.Fatalf("row %d: got %v, want %v", i, got[i], want[i])
		}
	}
	for _, best := range x.Top(query, shortlistSize, -1) {
		if float64(got[best.Index]) != best.Score {
			t.Fatalf("row %d: got %v, want exactly %v", best.Index, got[best.Index], best.Score)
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
			{"quick cosines", func() { x.quickCosines(query) }},
		} {
			b.Run(name+work.name, func(b *testing.B) {
				for b.Loop() {
					work.do()
				}
			})
		}
	}
}
