package simd

import (
	"math"
	"unsafe"
)

// In 8 bits, a row of inputs or of weights is cut into groups, each with a scale of
// its own, so that an outlier coarsens only its neighbours.
//
// AVX2 multiplies bytes twice as fast as 16-bit integers only while the sums stay in 16
// bits. It adds up the even and the odd pairs of a group apart, so the scale holds each
// of those halves to halfLength: by Cauchy-Schwarz, no product of two can then overflow.
const (
	groupSize = 64
	// halfLength leaves room for the rounding: (178 + √32/2)² < 2¹⁵.
	halfLength = 178
	// pairSize bounds the sizes of a pair, added up. Times an unsigned byte, that still fits 16 bits.
	pairSize = 127
)

// A group is also the unit of a panel, which has each 4 bytes of it for Lanes outputs side by side.
type group struct {
	bytes [groupSize]int8
	scale float32  // what one unit of the bytes is worth
	sums  [2]int16 // of each half of the weights, negated; they undo the offset of unsigned inputs
}

const groupCells = int(unsafe.Sizeof(group{})) / 4

func groupsIn(n int) int { return roundUp(n, groupSize) / groupSize }

// groupRow rounds x into dst, with zeros after its end. Each byte is XORed with flip.
func groupRow(dst []group, x []float32, flip byte) {
	full := len(x) / groupSize
	if full > 0 {
		active.roundGroups(dst[:full], x[:full*groupSize], flip)
	}
	if full < len(dst) {
		last := make([]float32, groupSize)
		copy(last, x[full*groupSize:])
		active.roundGroups(dst[full:], last, flip)
	}
}

// groupWeights is groupRow for weights, whose groups also hold their sums.
func groupWeights(dst []group, x []float32) {
	groupRow(dst, x, 0)
	for i := range dst {
		var even, odd int16
		for b := dst[i].bytes[:]; len(b) >= 4; b = b[4:] {
			even, odd = even-int16(b[0])-int16(b[1]), odd-int16(b[2])-int16(b[3])
		}
		dst[i].sums = [2]int16{even, odd}
	}
}

func (l *Linear) applyBytes(dst, x []float32, rows, from, to int, s *Scratch) {
	depth, out := groupsIn(l.In), len(l.Bias)
	s.groups = Resize(s.groups, rows*depth)
	for r := range rows {
		groupRow(s.groups[r*depth:][:depth], x[r*l.In:][:l.In], active.inputFlip)
	}
	for o := from; o < to; {
		tile, columns := active.tileBytes, Lanes
		if active.wideBytes != nil && o+2*Lanes <= to {
			tile, columns = active.wideBytes, 2*Lanes
		}
		panels := cells(viewAs[group](l.Packed)[o*depth:][:columns*depth])
		for r := 0; r < rows; r += tileRows {
			tile(dst[r*out+o:], out, s.groups[r*depth:], depth, panels, l.Bias[o:], prefetchOffset(len(panels), r))
		}
		o += columns
	}
}

// leastScale keeps a group of zeros, or next to it, from being divided by 0.
const leastScale = 1e-30

func roundGroups(dst []group, x []float32, flip byte) {
	for n := range dst {
		g, v := &dst[n], (*[groupSize]float32)(x[n*groupSize:])
		var squares [8]float32
		var pair float32
		for i := 0; i < groupSize; i += 2 {
			squares[i%8] += float32(v[i] * v[i])
			squares[i%8+1] += float32(v[i+1] * v[i+1])
			pair = max(pair, max(v[i], -v[i])+max(v[i+1], -v[i+1]))
		}
		half := func(i int) float32 { return (squares[i] + squares[i+4]) + (squares[i+1] + squares[i+5]) }
		length := float32(math.Sqrt(float64(max(half(0), half(2)))))
		g.scale = max(length*groupBounds[0], pair*groupBounds[1], groupBounds[2])
		inverse := groupBounds[3] / g.scale
		for i, f := range v {
			g.bytes[i] = int8(math.RoundToEven(float64(float32(f*inverse)))) ^ int8(flip)
		}
	}
}

// groupBounds are the constants of roundGroups, which the assembly reads too.
var groupBounds = [4]float32{1.0 / halfLength, 1.0 / pairSize, leastScale, 1}

// tileBytes is tileInt for groups, of which a row has depth.
func tileBytes(c []float32, cStride int, a []group, depth int, b []uint32, bias []float32, _ int) {
	var one [1]group
	w, column := &one[0], cells(one[:])
	for j := range Lanes {
		var totals [tileRows]float32
		for r := range totals {
			totals[r] = bias[j]
		}
		for n := range depth {
			for i := range column {
				column[i] = b[(n*groupCells+i)*Lanes+j]
			}
			for r := 0; r < tileRows; r += 2 {
				upper, lower := &a[r*depth+n], &a[(r+1)*depth+n]
				var u, l int32
				for k, weight := range &w.bytes {
					u, l = u+int32(upper.bytes[k])*int32(weight), l+int32(lower.bytes[k])*int32(weight)
				}
				totals[r] += float32(float32(float32(u)*upper.scale) * w.scale)
				totals[r+1] += float32(float32(float32(l)*lower.scale) * w.scale)
			}
		}
		for r, total := range totals {
			c[r*cStride+j] = total
		}
	}
}
