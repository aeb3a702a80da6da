package simd

import (
	"math"
	"runtime"
	"unsafe"
)

// A Linear is a dense layer.
type Linear struct {
	In   int       // the number of inputs
	Bias []float32 // one for each output
	// Bits says that it multiplies floats of 32 bits, or integers of 16 or 8, to which weights and inputs are scaled.
	Bits int
	// Packed holds the weights in panels of Lanes outputs, in the order in which a product reads them.
	//
	//	32 bits: [panel][input][lane]
	//	16 bits: what one unit of each output's weights is worth, and then [panel][input/2][lane][2]
	//	 8 bits: [panel][input/groupSize], with Lanes groups interleaved
	Packed []byte
}

// Layout names the form of Linear.Packed. It must change with any of those bytes.
const Layout = "version 2, " + runtime.GOARCH

// PackedSize returns the length that l.Packed must have, which is a multiple of 64.
func (l *Linear) PackedSize() int {
	out := len(whole(l.Bias))
	switch l.Bits {
	case 8:
		return 4 * groupCells * groupsIn(l.In) * out
	case 16:
		return 4*out + 2*l.In*out
	}
	return 4 * l.In * out
}

// Pack makes l.Packed from weights, which hold one row for each output.
func (l *Linear) Pack(weights []float32) {
	l.Packed = make([]byte, l.PackedSize())
	switch in, out := len(whole(weights[:l.In])), len(l.Bias); l.Bits {
	case 8:
		groups := make([]group, groupsIn(in))
		for o := range out {
			groupWeights(groups, weights[o*in:][:in])
			setColumn(cells(l.Packed), o, cells(groups))
		}
	case 16:
		scales, rows := viewAs[float32](l.Packed), make([]int16, Lanes*in)
		for o := 0; o < out; o += Lanes {
			for r := range Lanes {
				scales[o+r] = quantizeRow(rows[r*in:][:in], weights[(o+r)*in:][:in])
			}
			packColumns(cells(l.Packed)[out+o*in/2:], cells(rows), Lanes, in/2, in/2)
		}
	default:
		packColumns(cells(l.Packed), cells(weights), out, in, in)
	}
}

func viewAs[To, From any](s []From) []To {
	return unsafe.Slice((*To)(unsafe.Pointer(&s[0])), uintptr(len(s))*unsafe.Sizeof(s[0])/unsafe.Sizeof(*new(To)))
}

// cells views s in the units of a panel: one float, or two or four integers.
func cells[T any](s []T) []uint32 { return viewAs[uint32](s) }

// packColumns lays out n rows of src as the columns of panels.
func packColumns(dst, src []uint32, n, depth, stride int) {
	r := 0
	for ; active.transpose != nil && r+Lanes <= n; r += Lanes {
		active.transpose(dst[r*depth:][:Lanes*depth], src[r*stride:][:(Lanes-1)*stride+depth], depth, stride)
	}
	for ; r < n; r++ {
		setColumn(dst, r, src[r*stride:][:depth])
	}
}

// setColumn lays out a row as the nth column of panels that lie end to end.
func setColumn(panels []uint32, n int, row []uint32) {
	column := panels[(n-n%Lanes)*len(row)+n%Lanes:]
	for i, v := range row {
		column[i*Lanes] = v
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
	rows, out := PadRows(rows), len(l.Bias)
	blocks := rows*l.In*l.Bits/8/blockBytes + 1
	step := PadRows((rows + blocks - 1) / blocks)
	s.split(int64(rows)*int64(l.In*out), out, widePanels*Lanes, func(from, to int, s *Scratch) {
		for r := 0; r < rows; r += step {
			n := min(step, rows-r)
			switch dst, x := dst[r*out:][:n*out], x[r*l.In:][:n*l.In]; l.Bits {
			case 8:
				l.applyBytes(dst, x, n, from, to, s)
			case 16:
				l.applyInts(dst, x, n, from, to, s)
			default:
				l.applyFloats(dst, x, n, from, to)
			}
		}
	})
}

func (l *Linear) applyFloats(dst, x []float32, rows, from, to int) {
	in, out := l.In, len(l.Bias)
	for o := from; o < to; o += Lanes {
		panel := viewAs[float32](l.Packed)[o*in:][:Lanes*in]
		for r := 0; r < rows; r += tileRows {
			active.tileFloat(dst[r*out+o:], out, x[r*in:], in, panel, Lanes, in, l.Bias[o:])
		}
	}
}

func (l *Linear) applyInts(dst, x []float32, rows, from, to int, s *Scratch) {
	in, out := l.In, len(l.Bias)
	scales, weights := viewAs[float32](l.Packed[:4*out]), viewAs[int16](l.Packed[4*out:])
	s.ints, s.rowScales = Resize(s.ints, len(x)), Resize(s.rowScales, rows)
	for r := range rows {
		s.rowScales[r] = quantizeRow(s.ints[r*in:][:in], x[r*in:][:in])
	}
	for o := from; o < to; {
		tile, columns := active.tileInt, Lanes
		if active.wideInt != nil && o+widePanels*Lanes <= to {
			tile, columns = active.wideInt, widePanels*Lanes
		}
		panels := weights[o*in:][:columns*in]
		for r := 0; r < rows; r += tileRows {
			tile(dst[r*out+o:], out, s.ints[r*in:], in, panels, s.rowScales[r:], scales[o:], l.Bias[o:], prefetchOffset(len(panels), r))
		}
		o += columns
	}
}

// prefetchOffset has the tile at each row fetch a quarter of the next weights.
func prefetchOffset(size, row int) int { return size + row/tileRows%4*size/4 }
