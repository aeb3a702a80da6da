package simd

import (
	"fmt"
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

func TestLookUp(t *testing.T) {
	const rows, width = 3 * LookUpRows, 49
	random := rand.New(rand.NewPCG(5, 6))
	codes, tables := make([]byte, rows*width), make([]byte, width*LookUpTables)
	for i := range codes {
		codes[i], tables[i%len(tables)] = byte(random.Uint32()), byte(random.IntN(128))
	}
	check(t, 0, func() (got []float32) {
		sums := slices.Repeat([]uint16{7}, rows)
		LookUp(sums, codes, tables)
		for _, sum := range sums {
			got = append(got, float32(sum))
		}
		return got
	}, func(row int) (sum float64) {
		for i := range width {
			code := int(codes[(row/LookUpRows*width+i)*LookUpRows+row%LookUpRows])
			sum += float64(tables[32*i+code%16]) + float64(tables[32*i+16+code/16])
		}
		return sum
	})
}

func random(seed uint64, n int, spread float64) []float32 {
	rng := rand.New(rand.NewPCG(seed, 0))
	x := make([]float32, n)
	for i := range x {
		x[i] = float32(rng.NormFloat64() * spread)
	}
	return x
}

func use(t testing.TB, p primitives) {
	active = p
	t.Cleanup(func() { active = available()[0] })
}

// check wants the same bits from every form of compute, and values near want's.
func check(t *testing.T, tolerance float64, compute func() []float32, want func(i int) float64) {
	t.Helper()
	use(t, portable)
	plain := compute()
	for _, p := range available() {
		use(t, p)
		for i, v := range compute() {
			if math.Float32bits(v) != math.Float32bits(plain[i]) {
				t.Fatalf("element %d: portable gives %v and %s gives %v", i, plain[i], p.name, v)
			}
			if w := want(i); !(math.Abs(float64(v)-w) <= tolerance) {
				t.Fatalf("element %d is %v, want %v", i, v, w)
			}
		}
	}
}

func exactDot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func newLinear(weights, bias []float32, bits int) *Linear {
	l := &Linear{In: len(weights) / len(bias), Bias: bias, Bits: bits}
	l.Pack(weights)
	return l
}

func checkLinear(t *testing.T, x, weights, bias []float32, bits int, tolerance float64) {
	t.Helper()
	out := len(bias)
	in := len(weights) / out
	rows := len(x) / in
	padded := append(slices.Clone(x), slices.Repeat([]float32{float32(math.NaN())}, (PadRows(rows)-rows)*in)...)
	check(t, tolerance, func() []float32 {
		dst := make([]float32, PadRows(rows)*out)
		newLinear(weights, bias, bits).Apply(dst, padded, rows, new(Scratch))
		return dst[:rows*out]
	}, func(i int) float64 {
		return exactDot(x[i/out*in:][:in], weights[i%out*in:][:in]) + float64(bias[i%out])
	})
}

func TestLinear(t *testing.T) {
	for _, shape := range [][3]int{{1, 16, 16}, {7, 48, 32}, {25, 384, 144}, {61, 3072, 16}} {
		rows, in, out := shape[0], shape[1], shape[2]
		x, weights, bias := random(1, rows*in, 1), random(2, out*in, 1/math.Sqrt(float64(in))), random(3, out, 1)
		checkLinear(t, x, weights, bias, 32, 2e-5)
		checkLinear(t, x, weights, bias, 16, 3e-3)
		checkLinear(t, x, weights, bias, 8, 0.07)
	}
}

// Parallel rows give the largest possible sums, and lone elements the largest possible integers.
func TestQuantisedLinearCannotOverflow(t *testing.T) {
	const in = 4096
	rows := make([]float32, Lanes*in)
	for i := range in {
		rows[i], rows[in+i] = 1.0/64, -1.0/64
	}
	rows[2*in], rows[3*in] = 1, -1
	rows[4*in], rows[4*in+1], rows[5*in], rows[5*in+1] = 0.7, 0.7, -0.7, -0.7
	checkLinear(t, rows, rows, make([]float32, Lanes), 16, 1e-3)
	checkLinear(t, rows, rows, make([]float32, Lanes), 8, 0.04)
}

func TestGELU(t *testing.T) {
	x := random(4, 4096+3*Lanes, 3)
	copy(x, []float32{0, 1e30, -1e30, 6, -6, 1e-30})
	check(t, 3e-6, func() []float32 {
		y := slices.Clone(x)
		GELU(y)
		return y
	}, func(i int) float64 { return float64(x[i]) * math.Erfc(-float64(x[i])/math.Sqrt2) / 2 })
}

func TestNorm(t *testing.T) {
	const width = 48
	x, y := random(5, 3*width, 4), random(6, 3*width, 1)
	clear(x[:width])
	clear(y[:width])
	norm := Norm{Gain: random(7, width, 1), Bias: random(8, width, 1), Epsilon: 1e-12}
	check(t, 3e-6, func() []float32 {
		got := slices.Clone(x)
		norm.AddApply(got, y)
		return got
	}, func(i int) float64 {
		var mean, square float64
		for j := i / width * width; j < (i/width+1)*width; j++ {
			v := float64(x[j] + y[j])
			mean, square = mean+v/width, square+v*v/width
		}
		return (float64(x[i]+y[i])-mean)/math.Sqrt(square-mean*mean+1e-12)*float64(norm.Gain[i%width]) + float64(norm.Bias[i%width])
	})
}

func TestAttention(t *testing.T) {
	const width, size = 64, 32
	for _, tc := range []struct {
		queries, tokens int
		spread          float64
	}{{1, 1, 1}, {1, 17, 1}, {16, 16, 1}, {37, 41, 1}, {7, 9, 60}} {
		q, kv := random(9, PadRows(tc.queries)*width, tc.spread), random(10, tc.tokens*2*width, 1)
		check(t, 3e-6*tc.spread, func() []float32 {
			dst := make([]float32, len(q))
			Attention{Width: width, Heads: width / size}.Apply(dst, q, tc.queries, kv, new(Scratch))
			return dst[:tc.queries*width]
		}, func(i int) float64 {
			var sum, total float64
			for token := range slices.Chunk(kv, 2*width) {
				weight := math.Exp(exactDot(q[i/size*size:][:size], token[i%width/size*size:]) / math.Sqrt(size))
				sum, total = sum+weight*float64(token[width+i%width]), total+weight
			}
			return sum / total
		})
	}
}

func TestSharedWorkGivesTheSameBits(t *testing.T) {
	const rows, width, out = 96, 192, 208
	x, kv := random(1, rows*width, 1), random(2, rows*2*width, 1)
	for name, apply := range map[string]func(dst []float32, s *Scratch){
		"floats": func(dst []float32, s *Scratch) {
			newLinear(random(3, out*width, 1), x[:out], 32).Apply(dst, x, rows, s)
		},
		"ints": func(dst []float32, s *Scratch) {
			newLinear(random(3, out*width, 1), x[:out], 16).Apply(dst, x, rows, s)
		},
		"bytes": func(dst []float32, s *Scratch) {
			newLinear(random(3, out*width, 1), x[:out], 8).Apply(dst, x, rows, s)
		},
		"attention": func(dst []float32, s *Scratch) { Attention{Width: width, Heads: 3}.Apply(dst, x, rows, kv, s) },
	} {
		want := make([]float32, rows*out)
		apply(want, new(Scratch))
		for _, parts := range []int{2, 3, 5} {
			got, shared := make([]float32, rows*out), false
			apply(got, &Scratch{Share: func(work func(part, parts int, s *Scratch)) {
				for part := parts - 1; part >= 0; part-- {
					work(part, parts, new(Scratch))
				}
				shared = true
			}})
			if !shared || !slices.Equal(got, want) {
				t.Errorf("%s in %d parts: shared is %v, and equal is %v", name, parts, shared, slices.Equal(got, want))
			}
		}
	}
}

func BenchmarkLinear(b *testing.B) {
	const rows, in, out = 192, 384, 1536
	x, dst := random(1, rows*in, 1), make([]float32, rows*out)
	for _, p := range available() {
		for _, bits := range []int{32, 16, 8} {
			b.Run(fmt.Sprintf("%s/%d bits", p.name, bits), func(b *testing.B) {
				use(b, p)
				l, s := newLinear(random(2, in*out, 1), random(3, out, 1), bits), new(Scratch)
				for b.Loop() {
					l.Apply(dst, x, rows, s)
				}
				b.ReportMetric(2*rows*in*out*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "Gop/s")
			})
		}
	}
}
