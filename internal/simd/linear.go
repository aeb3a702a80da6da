package simd

import (
	"math"
	"runtime"
	"unsafe"
)

// A Linear is a dense layer. Its weights are packed into panels of Lanes
// outputs, in the order in which a product reads them.
type Linear struct {
	in, out int
	bits    int
	bias    []float32
	packed  []byte // the memory of those below

	floats []float32 // [panel][input][lane]
	ints   []int16   // [panel][input/2][lane][2]
	scales []float32 // what one unit of each output's ints is worth
	groups []group   // [panel][input/groupSize], with Lanes of them interleaved
}

// Layout names the form of [Linear.Packed]. It must change with any of those bytes.
const Layout = "version 2, " + runtime.GOARCH

// PackedSize returns the length of [Linear.Packed], which is a multiple of 64.
func PackedSize(in, out, bits int) int {
	switch bits {
	case 8:
		return 4 * groupCells * groupsIn(in) * out
	case 16:
		return 4*out + 2*in*out
	}
	return 4 * in * out
}

// Packed returns a layer's weights, without its bias.
func (l *Linear) Packed() []byte { return l.packed }

// PackedLinear returns the layer with the given weights, which it does not copy.
func PackedLinear(packed []byte, in int, bias []float32, bits int) *Linear {
	l := &Linear{in: in, out: len(whole(bias)), bits: bits, bias: bias, packed: packed}
	switch bits {
	case 8:
		l.groups = viewAs[group](packed)
	case 16:
		l.scales, l.ints = viewAs[float32](packed[:4*l.out]), viewAs[int16](packed[4*l.out:])
	default:
		l.floats = viewAs[float32](packed)
	}
	return l
}

// NewLinear packs weights, which hold one row for each element of bias. The layer
// multiplies floats of 32 bits, or integers of 16 or 8: weights and inputs are scaled to those.
func NewLinear(weights, bias []float32, bits int) *Linear {
	out := len(whole(bias))
	in := len(whole(weights[:len(weights)/out]))
	l := PackedLinear(make([]byte, PackedSize(in, out, bits)), in, bias, bits)
	switch bits {
	case 8:
		l.packBytes(weights)
	case 16:
		l.packInts(weights)
	default:
		packColumns(cells(l.floats), cells(weights), out, in, in)
	}
	return l
}

func (l *Linear) packInts(weights []float32) {
	rows := make([]int16, Lanes*l.in)
	for o := 0; o < l.out; o += Lanes {
		for r := range Lanes {
			l.scales[o+r] = quantizeRow(rows[r*l.in:][:l.in], weights[(o+r)*l.in:][:l.in])
		}
		packColumns(cells(l.ints[o*l.in:]), cells(rows), Lanes, l.in/2, l.in/2)
	}
}

func viewAs[To, From any](s []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(&s[0])), uintptr(len(s))*unsafe.Sizeof(s[0])/unsafe.Sizeof(*new(To)))
}

// cells views s in the units of a panel: one float, or two or four integers.
func cells[T float32 | int16 | group](s []T) []uint32 { return viewAs[uint32](s) }

// packColumns lays out n rows of src as the columns of panels.
func packColumns(dst, src []uint32, n, depth, stride int) {
	full := n - n%Lanes
	for r := 0; r < full; r += Lanes {
		active.transpose(dst[r*depth:][:Lanes*depth], src[r*stride:][:(Lanes-1)*stride+depth], depth, stride)
	}
	for r := full; r < n; r++ {
		setColumn(dst[full*depth+r-full:], src[r*stride:][:depth])
	}
}

// quantizeRow rounds x into dst and returns what one unit of dst is worth.
func quantizeRow(dst []int16, x []float32) float32 {
	length := float32(math.Sqrt(float64(active.sumSquares(x, 0))))
	if length == 0 {
		clear(dst)
		return 0
	}
	active.round(dst[:len(x)], x, quantLength/length)
	return length / quantLength
}

// Apply writes the layer's output for the rows of x to dst. Both must hold PadRows(rows) rows.
func (l *Linear) Apply(dst, x []float32, rows int, s *Scratch) {
	rows = PadRows(rows)
	apply := (*Linear).applyFloats
	switch l.bits {
	case 8:
		apply = (*Linear).applyBytes
	case 16:
		apply = (*Linear).applyInts
	}
	blocks := rows*l.in*l.bits/8/blockBytes + 1
	step := PadRows((rows + blocks - 1) / blocks)
	s.split(int64(rows)*int64(l.in*l.out), l.out, widePanels*Lanes, func(from, to int, s *Scratch) {
		for r := 0; r < rows; r += step {
			n := min(step, rows-r)
			apply(l, dst[r*l.out:][:n*l.out], x[r*l.in:][:n*l.in], n, from, to, s)
		}
	})
}

func (l *Linear) applyFloats(dst, x []float32, rows, from, to int, _ *Scratch) {
	for o := from; o < to; o += Lanes {
		panel := l.floats[o*l.in:][:Lanes*l.in]
		for r := 0; r < rows; r += tileRows {
			active.tileFloat(dst[r*l.out+o:], l.out, x[r*l.in:], l.in, panel, Lanes, l.in, l.bias[o:])
		}
	}
}

func (l *Linear) applyInts(dst, x []float32, rows, from, to int, s *Scratch) {
	s.ints, s.rowScales = Resize(s.ints, len(x)), Resize(s.rowScales, rows)
	for r := range rows {
		s.rowScales[r] = quantizeRow(s.ints[r*l.in:][:l.in], x[r*l.in:][:l.in])
	}
	for o := from; o < to; {
		tile, columns := active.tileInt, Lanes
		if active.wideInt != nil && o+widePanels*Lanes <= to {
			tile, columns = active.wideInt, widePanels*Lanes
		}
		size := columns * l.in
		panels := l.ints[o*l.in:][:size]
		for r := 0; r < rows; r += tileRows {
			tile(dst[r*l.out+o:], l.out, s.ints[r*l.in:], l.in, panels, s.rowScales[r:], l.scales[o:], l.bias[o:], prefetchOffset(size, r))
		}
		o += columns
	}
}

// prefetchOffset has the tile at each row fetch a quarter of the next weights.
func prefetchOffset(size, row int) int { return size + row/tileRows%4*size/4 }
