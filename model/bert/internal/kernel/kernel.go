// Package kernel is the arithmetic of a transformer encoder, in assembly (AVX-512,
// AVX2 or NEON) and in portable Go.
//
// All forms round at the same places and add in the same order, so they give
// the same bits. That rules out fused multiply-add: the assembly avoids it, and
// the Go code wraps each product in float32(), which forbids the compiler to
// fuse. No row of a result depends on any other row of the input.
package kernel

import "math"

const (
	// tileRows is the number of rows that a matrix product handles at once.
	tileRows = 6
	// widePanels panels fill the 32 registers of AVX-512.
	widePanels = 4
	// Lanes divides the length of every row that this package is given.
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
	name       string
	tileFloat  func(c []float32, cStride int, a []float32, aStride int, b []float32, bStride, depth int, bias []float32)
	tileInt    intTile
	wideInt    intTile // tileInt for widePanels panels at once; may be nil
	transpose  func(panel, rows []uint32, depth, stride int)
	round      func(dst []int16, x []float32, scale float32)
	addSum     func(x, y []float32) float32
	sumSquares func(x []float32, mean float32) float32
	normalize  func(x, gain, bias []float32, mean, scale float32)
	largest    func(x []float32) float32
	exp2Sum    func(x []float32, shift, scale float32) float32
	scale      func(x []float32, by float32)
	gelu       func(x []float32)
}

type intTile func(c []float32, cStride int, a []int16, depth int, b []int16, rowScales, colScales, bias []float32, ahead int)

// active is the fastest form that the processor runs and GODEBUG allows.
var active = available()[0]

// Name returns "avx512", "avx2", "neon" or "portable".
func Name() string { return active.name }

// GELU applies the Gaussian error linear unit to x, in place.
func GELU(x []float32) { active.gelu(whole(x)) }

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
		active.normalize(row, n.Gain, n.Bias[:width], mean, float32(1/math.Sqrt(float64(variance+n.Epsilon))))
	}
}

// softmax turns x, multiplied by scale, into probabilities.
func softmax(x []float32, scale float32) {
	sum := active.exp2Sum(whole(x), active.largest(x), scale*math.Log2E)
	active.scale(x, 1/sum)
}

// whole guards the assembly against a length that it would overrun.
func whole(x []float32) []float32 {
	if len(x) == 0 || len(x)%Lanes != 0 {
		panic("kernel: a row's length must be a positive multiple of Lanes")
	}
	return x
}
