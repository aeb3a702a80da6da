// Package simd has the dot products of vector search and the layers of a
// transformer encoder, in assembly (AVX-512, AVX2 or NEON) and in portable Go.
//
// All forms of a layer round at the same places and add in the same order, so
// they give the same bits. That rules out fused multiply-add: the assembly avoids
// it, and the Go code wraps each product in float32(), which forbids the compiler
// to fuse. A single operation on each element rounds alike everywhere, and is left
// to vek. No row of a result depends on any other row of the input.
package simd

import (
	"math"

	"github.com/viterin/vek/vek32"
)

// Step divides the length of every row that [DotBytes] is given.
const Step = 32

// Dot returns the dot product of two vectors of the same, positive length. Its
// last bits depend on the processor.
func Dot(a, b []float32) float32 {
	if len(a) != len(b) || len(a) == 0 {
		panic("simd: vectors must have the same, positive length")
	}
	return dot(a, b)
}

// DotBytes sets each element of dst to the dot product of query with a row of
// rows, which lie end to end. Sums wrap around at 32 bits.
func DotBytes(dst []int32, query []int16, rows []int8) {
	if len(query) == 0 || len(query)%Step != 0 || len(rows) != len(dst)*len(query) {
		panic("simd: rows must be as long as the query, a positive multiple of Step")
	}
	if len(dst) > 0 {
		dotBytes(dst, query, rows)
	}
}

const (
	// tileRows is the number of rows that a matrix product handles at once.
	tileRows = 6
	// widePanels panels fill the 32 registers of AVX-512.
	widePanels = 4
	// Lanes divides the length of every row that a layer is given.
	Lanes = 16
)

// PadRows returns the number of rows that a buffer needs for a product of n
// rows. What the extra rows hold does not matter.
func PadRows(n int) int { return roundUp(n, tileRows) }

func roundUp(n, step int) int { return (n + step - 1) / step * step }

// Resize returns a slice of length n, reusing s if it can. Its content is undefined.
func Resize[T any](s []T, n int) []T {
	if cap(s) < n {
		return make([]T, n, n+n/4)
	}
	return s[:n]
}

// primitives are the loops that exist in each form; portable.go defines what
// each does. The assembly checks no bounds, so callers pass exact slices.
type primitives struct {
	name        string
	tileFloat   func(c []float32, cStride int, a []float32, aStride int, b []float32, bStride, depth int, bias []float32)
	tileInt     intTile
	wideInt     intTile // tileInt for widePanels panels at once; may be nil
	tileBytes   byteTile
	wideBytes   byteTile // tileBytes for two panels at once; may be nil
	inputFlip   byte     // 128 if those take their inputs as unsigned bytes
	roundGroups func(dst []group, x []float32, flip byte)
	transpose   func(panel, rows []uint32, depth, stride int) // setColumn for Lanes rows at once; may be nil
	round       func(dst []int16, x []float32, scale float32)
	addSum      func(x, y []float32) float32
	sumSquares  func(x []float32, mean float32) float32
	exp2Sum     func(x []float32, shift, scale float32) float32
	lookUp      func(sums *[LookUpRows]uint16, codes, tables []byte)
	gelu        func(x []float32)
}

type intTile func(c []float32, cStride int, a []int16, depth int, b []int16, rowScales, colScales, bias []float32, ahead int)

type byteTile func(c []float32, cStride int, a []group, depth int, b []uint32, bias []float32, ahead int)

// active is the fastest form that the processor runs and GODEBUG allows.
var active = available()[0]

// Kernel returns "avx512", "avx2", "neon" or "portable".
func Kernel() string { return active.name }

// whole guards the assembly against a length that it would overrun.
func whole(x []float32) []float32 {
	if len(x) == 0 || len(x)%Lanes != 0 {
		panic("simd: a row's length must be a positive multiple of Lanes")
	}
	return x
}

const (
	// quantLength is the Euclidean length of a quantised row. No element can
	// then overflow 16 bits and, by Cauchy-Schwarz, no dot product 32 bits.
	quantLength = math.MaxInt16 - 1
	// blockBytes of input rows stay in the second-level cache while the weights stream past.
	blockBytes = 288 << 10
	// sharedProducts is the least number of multiplications that pays for waking another core.
	sharedProducts = 3 << 20
)

// A Scratch holds the buffers of one goroutine. The zero value is ready to use.
type Scratch struct {
	// Share, if not nil, spreads a large layer over other cores. It must call work
	// once for each of any number of parts, and give concurrent calls separate buffers.
	Share func(work func(part, parts int, s *Scratch))

	ints         []int16
	groups       []group
	rowScales    []float32
	keys, scores []float32
}

// split has work done on ranges that cover 0 to n, and start at multiples of step.
func (s *Scratch) split(products int64, n, step int, work func(from, to int, s *Scratch)) {
	if s.Share == nil || products < sharedProducts {
		work(0, n, s)
		return
	}
	s.Share(func(part, parts int, s *Scratch) {
		size := roundUp((n+parts-1)/parts, step)
		work(min(n, part*size), min(n, (part+1)*size), s)
	})
}

var noBias [Lanes]float32

// Attention is multi-head scaled dot-product attention over rows of Width.
// Lanes must divide the width of a head.
type Attention struct {
	Width, Heads int
	Unscaled     bool // scores are not divided by the root of a head's width, as in T5
	// Bias, if not nil, returns what to add to a query's scores, one for each token.
	Bias func(head, query int) []float32
}

// Apply lets the given number of rows of q attend to one sequence. Each row of
// kv holds a token's keys and then its values. Both q and dst must hold
// PadRows(queries) rows, and all of those in dst are overwritten.
func (a Attention) Apply(dst, q []float32, queries int, kv []float32, s *Scratch) {
	s.split(int64(queries)*int64(len(kv)), a.Width, a.Width/a.Heads, func(from, to int, s *Scratch) {
		a.applyHeads(dst, q, queries, kv, from, to, s)
	})
}

// applyHeads fills the columns of dst between from and to.
func (a Attention) applyHeads(dst, q []float32, queries int, kv []float32, from, to int, s *Scratch) {
	size, stride := a.Width/a.Heads, 2*a.Width
	tokens := len(kv) / stride
	rows, columns := PadRows(queries), roundUp(tokens, Lanes)
	dst, q = dst[:rows*a.Width], q[:rows*a.Width]
	s.keys, s.scores = Resize(s.keys, columns*size), Resize(s.scores, tileRows*columns)
	clear(s.keys[(columns-Lanes)*size:])
	scale := float32(1 / math.Sqrt(float64(size)))
	if a.Unscaled {
		scale = 1
	}

	for head := from; head < to; head += size {
		packColumns(cells(s.keys), cells(kv[head:]), tokens, size, stride)
		values := kv[a.Width+head:]
		for r := 0; r < rows; r += tileRows {
			at := r*a.Width + head
			for c := 0; c < columns; c += Lanes {
				active.tileFloat(s.scores[c:], columns, q[at:], a.Width, s.keys[c*size:], Lanes, size, noBias[:])
			}
			for i := range tileRows {
				row := s.scores[i*columns:][:columns]
				if a.Bias != nil {
					for c, bias := range a.Bias(head/size, r+i)[:tokens] {
						row[c] += bias
					}
				}
				for c := tokens; c < columns; c++ {
					row[c] = -math.MaxFloat32
				}
				softmax(row, scale)
			}
			for c := 0; c < size; c += Lanes {
				active.tileFloat(dst[at+c:], a.Width, s.scores, columns, values[c:], stride, tokens, noBias[:])
			}
		}
	}
}

// softmax turns x, multiplied by scale, into probabilities.
func softmax(x []float32, scale float32) {
	sum := active.exp2Sum(whole(x), vek32.Max(x), scale*math.Log2E)
	vek32.MulNumber_Inplace(x, 1/sum)
}

// A Norm is a layer normalisation.
type Norm struct {
	Gain, Bias []float32
	Epsilon    float32
}

// AddApply replaces each row of x with the normalised sum of itself and the same row of y.
func (n Norm) AddApply(x, y []float32) {
	width := len(whole(n.Gain))
	for at := 0; at < len(x); at += width {
		row := x[at : at+width]
		mean := active.addSum(row, y[at:at+width]) / float32(width)
		variance := active.sumSquares(row, mean) / float32(width)
		vek32.SubNumber_Inplace(row, mean)
		vek32.MulNumber_Inplace(row, float32(1/math.Sqrt(float64(variance+n.Epsilon))))
		vek32.Mul_Inplace(row, n.Gain)
		vek32.Add_Inplace(row, n.Bias)
	}
}

// GELU applies the Gaussian error linear unit to x, in place.
func GELU(x []float32) { active.gelu(whole(x)) }
