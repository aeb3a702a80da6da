package search

import (
	"cmp"
	"container/heap"
	"math"
	"slices"

	"github.com/viterin/vek/vek32"
)

// A Scored is a row or document, by its position, with its score.
type Scored struct {
	Index int
	Score float64
}

// Vectors is a matrix searched exactly by cosine. Rows are scaled to unit
// length as they enter and lie side by side, so a search is one pass of SIMD
// dot products. The zero value is empty and takes the width of its first row.
// Searching is safe for concurrent use; adding is not.
type Vectors struct {
	width   int
	data    []float32
	offsets []int // of each row in data, or absent
}

const absent = -1

// Add appends a copy of v as the next row. The row is absent, and never found,
// if v is nil, has no direction (all zeros, NaN, infinite) or has another width.
func (x *Vectors) Add(v []float32) {
	offset := absent
	if x.width == 0 || len(v) == x.width {
		if data, ok := appendUnit(x.data, v); ok {
			offset, x.data, x.width = len(x.data), data, len(v)
		}
	}
	x.offsets = append(x.offsets, offset)
}

// appendUnit appends v at unit length, if it has a direction.
func appendUnit(dst, v []float32) ([]float32, bool) {
	var squares float64
	for _, f := range v {
		squares += float64(f) * float64(f)
	}
	if squares == 0 || math.IsNaN(squares) || math.IsInf(squares, 0) {
		return dst, false
	}
	scale := 1 / math.Sqrt(squares)
	dst = slices.Grow(dst, len(v))
	for _, f := range v {
		dst = append(dst, float32(float64(f)*scale))
	}
	return dst, true
}

// Len counts the rows, absent ones included.
func (x *Vectors) Len() int { return len(x.offsets) }

// Width is the length of a row; 0 while every row is absent.
func (x *Vectors) Width() int { return x.width }

// Row returns row i at unit length, or nil if it is absent. It must not be changed.
func (x *Vectors) Row(i int) []float32 {
	start := x.offsets[i]
	if start == absent {
		return nil
	}
	return x.data[start : start+x.width : start+x.width]
}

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
	x.scan(query, start, end, func(i int, cosine float32) { dst[i-start] = cosine })
	return dst
}

// Top returns the k rows nearest to query whose cosine is at least floor, best
// first and ties by index.
func (x *Vectors) Top(query []float32, k int, floor float64) []Scored {
	top := shortlist{limit: k}
	x.scan(query, 0, x.Len(), func(i int, cosine float32) {
		if float64(cosine) >= floor {
			top.offer(Scored{i, float64(cosine)})
		}
	})
	return top.sorted()
}

func (x *Vectors) scan(query []float32, start, end int, visit func(i int, cosine float32)) {
	unit, ok := appendUnit(nil, query)
	if !ok || len(unit) != x.width {
		return
	}
	for i := start; i < end; i++ {
		if row := x.Row(i); row != nil {
			visit(i, vek32.Dot(unit, row))
		}
	}
}

// TopScores returns the k highest of the scores above 0, best first and ties by index.
func TopScores(scores []float64, k int) []Scored {
	top := shortlist{limit: k}
	for i, score := range scores {
		if score > 0 {
			top.offer(Scored{i, score})
		}
	}
	return top.sorted()
}

// A shortlist keeps the best of what it is offered in a heap, the worst on top.
type shortlist struct {
	limit int
	items []Scored
}

func (s *shortlist) offer(item Scored) {
	switch {
	case len(s.items) < s.limit:
		heap.Push(s, item)
	case s.limit > 0 && bestFirst(item, s.items[0]) < 0:
		s.items[0] = item
		heap.Fix(s, 0)
	}
}

func (s *shortlist) sorted() []Scored {
	slices.SortFunc(s.items, bestFirst)
	return s.items
}

func bestFirst(a, b Scored) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Index, b.Index))
}

func (s *shortlist) Len() int           { return len(s.items) }
func (s *shortlist) Less(i, j int) bool { return bestFirst(s.items[i], s.items[j]) > 0 }
func (s *shortlist) Swap(i, j int)      { s.items[i], s.items[j] = s.items[j], s.items[i] }
func (s *shortlist) Push(item any)      { s.items = append(s.items, item.(Scored)) }

func (s *shortlist) Pop() any {
	last := s.items[len(s.items)-1]
	s.items = s.items[:len(s.items)-1]
	return last
}
