package search

import (
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/simd"
)

// Vectors is a matrix searched exactly by cosine. Rows are scaled to unit
// length as they enter. The zero value is empty and takes the width of its
// first row. Searching is safe for concurrent use; adding is not.
type Vectors struct {
	// Compact lets a matrix of over 20,000 rows keep only their sketches, in a fifth
	// of the memory. Cosines are then off by about 0.001.
	Compact bool

	width  int
	blocks []block
	slots  []int32 // of each row in the blocks, or absent
}

const (
	absent = -1
	// blockRows is the size of a block. A matrix that grows never copies a full one.
	blockRows = 256
)

// A block holds rows that are not absent, side by side, and the sketch of each.
type block struct {
	floats   []float32
	bytes    []int8
	sketches []sketch
}

// Add appends a copy of v as the next row. The row is absent, and never found,
// if v is nil, has no direction (all zeros, NaN, infinite) or has another width.
func (x *Vectors) Add(v []float32) {
	scale, ok := unitScale(v)
	if !ok || x.width != 0 && len(v) != x.width {
		x.slots = append(x.slots, absent)
		return
	}
	x.width = len(v)
	b := x.openBlock()
	slot := (len(x.blocks)-1)*blockRows + len(b.sketches)
	b.floats = appendScaled(b.floats, v, scale)
	b.sketchLast(x.width, x.Len())
	x.slots = append(x.slots, int32(slot))
}

// openBlock returns a block with room. The first grows, so that a small matrix stays small.
func (x *Vectors) openBlock() *block {
	if len(x.blocks) == 0 {
		x.blocks = []block{{}}
	} else if len(x.blocks[len(x.blocks)-1].sketches) == blockRows {
		var floats []float32
		if x.Compact && len(x.blocks)*blockRows > exactRows {
			for i := len(x.blocks) - 1; i >= 0 && x.blocks[i].floats != nil; i-- {
				floats, x.blocks[i].floats = x.blocks[i].floats[:0], nil
			}
		}
		x.blocks = append(x.blocks, block{
			floats:   slices.Grow(floats, blockRows*x.width),
			bytes:    make([]int8, 0, blockRows*padded(x.width)),
			sketches: make([]sketch, 0, blockRows),
		})
	}
	return &x.blocks[len(x.blocks)-1]
}

// unitScale returns what brings v to unit length, if it has a direction.
func unitScale(v []float32) (float64, bool) {
	var squares float64
	for _, f := range v {
		squares += float64(f) * float64(f)
	}
	return 1 / math.Sqrt(squares), squares > 0 && !math.IsInf(squares, 0)
}

func appendScaled(dst, v []float32, scale float64) []float32 {
	dst = append(dst, v...)
	for i, scaled := 0, dst[len(dst)-len(v):]; i < len(scaled); i++ {
		scaled[i] = float32(float64(scaled[i]) * scale)
	}
	return dst
}

// unit returns query at unit length, or nil if it has no direction or another width.
func (x *Vectors) unit(query []float32) []float32 {
	scale, ok := unitScale(query)
	if !ok || len(query) != x.width {
		return nil
	}
	return appendScaled(nil, query, scale)
}

// Len counts the rows, absent ones included.
func (x *Vectors) Len() int { return len(x.slots) }

// Width is the length of a row; 0 while every row is absent.
func (x *Vectors) Width() int { return x.width }

// Row returns row i at unit length, or nil if it is absent. It must not be changed.
func (x *Vectors) Row(i int) []float32 {
	slot := int(x.slots[i])
	if slot == absent {
		return nil
	}
	b, i := &x.blocks[slot/blockRows], slot%blockRows
	if b.floats != nil {
		return b.floats[i*x.width:][:x.width:x.width]
	}
	row := make([]float32, x.width)
	for j, units := range b.bytes[i*padded(x.width):][:x.width] {
		row[j] = float32(units) * b.sketches[i].step
	}
	return row
}

// Has reports whether row i is not absent.
func (x *Vectors) Has(i int) bool { return x.slots[i] != absent }

// Cosines returns the cosine of query with every row, in dst if that has room.
// It is 0 for an absent row, and for all if the query has no direction or
// another width.
func (x *Vectors) Cosines(query, dst []float32) []float32 {
	return x.CosinesIn(0, x.Len(), query, dst)
}

// CosinesIn is [Vectors.Cosines] for the rows from start up to, not including, end.
func (x *Vectors) CosinesIn(start, end int, query, dst []float32) []float32 {
	dst = slices.Grow(dst[:0], end-start)[:end-start]
	clear(dst)
	if unit := x.unit(query); unit != nil {
		for i := range dst {
			if row := x.Row(start + i); row != nil {
				dst[i] = simd.Dot(unit, row)
			}
		}
	}
	return dst
}
