package search

import (
	"iter"
	"math"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/evimem-go/evimem/internal/simd"
)

// Vectors is a matrix searched exactly by cosine. Rows are scaled to unit
// length as they enter. The zero value is empty and takes the width of its
// first row. Searching is safe for concurrent use; adding is not.
type Vectors struct {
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
		x.blocks = append(x.blocks, block{
			floats:   make([]float32, 0, blockRows*x.width),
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

// Row returns row i at unit length, or nil if it is absent. It must not be changed.
func (x *Vectors) Row(i int) []float32 {
	slot := int(x.slots[i])
	if slot == absent {
		return nil
	}
	return x.blocks[slot/blockRows].floats[slot%blockRows*x.width:][:x.width:x.width]
}

// Has reports whether row i is not absent.
func (x *Vectors) Has(i int) bool { return x.slots[i] != absent }

// CosinesIn returns the cosine of query with the rows from start up to, not including, end, in dst if
// that has room. It is 0 for an absent row, and for all if the query has no direction or another width.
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

// bytesPerCore of sketches take long enough to pay for waking a core.
const bytesPerCore = 4 << 20

// inShares divides the blocks among as many cores as they are worth. Each takes
// the next block that is free, so a core that wakes late delays no other.
func (x *Vectors) inShares(work func(share iter.Seq[*block])) {
	blocks := x.blocks
	var taken, helping atomic.Int64
	share := func(yield func(*block) bool) {
		for {
			if n := int(taken.Add(1)); n > len(blocks) || !yield(&blocks[n-1]) {
				return
			}
		}
	}
	help := func() {
		helping.Add(1)
		defer helping.Add(-1)
		if int(taken.Load()) < len(blocks) {
			work(share)
		}
	}
	if cores := min(runtime.GOMAXPROCS(0), len(blocks)*blockRows*x.width/bytesPerCore); cores > 1 {
		// One helper is spare: the scheduler holds the newest goroutine back for this core.
		for range cores {
			go help()
		}
	}
	work(share)
	// A helper has at most one block left, which takes less time than parking and waking.
	for helping.Load() > 0 {
		runtime.Gosched()
	}
}

// A large scan waits for memory, so each row also has a sketch, of a quarter of
// its size: its elements rounded to bytes. A query is rounded to 16 bits.
//
// Let q and x be a query and a row, and q' and x' their rounded forms. Then
// q·x - q'·x' = q·(x-x') + (q-q')·x'. As q and x have unit length, Cauchy-Schwarz
// bounds that by |x-x'| + |q-q'|(1 + |x-x'|), and both distances are known.

// A sketch describes the bytes that stand for a row.
type sketch struct {
	row  int32
	step float32 // what one unit of the bytes is worth
	loss float32 // their distance from the row
}

func padded(width int) int { return (width + simd.Step - 1) / simd.Step * simd.Step }

// sketchLast sketches the block's last floats, which are the given row of the matrix.
func (b *block) sketchLast(width, row int) {
	v, at := b.floats[len(b.floats)-width:], len(b.bytes)
	var largest uint32 // sizes are ordered as their bits are
	for _, f := range v {
		largest = max(largest, math.Float32bits(f)&math.MaxInt32)
	}
	step := math.Float32frombits(largest) / math.MaxInt8
	b.bytes = append(b.bytes, make([]int8, padded(width))...)
	loss := roundTo(b.bytes[at:], v, float64(step))
	b.sketches = append(b.sketches, sketch{int32(row), step, float32(loss)})
}

// roundTo writes v to dst in units of step, and returns the distance between the two.
func roundTo[T int8 | int16](dst []T, v []float32, step float64) float64 {
	inverse, squares := 1/step, 0.0
	for i, f := range v {
		units := math.RoundToEven(float64(f) * inverse)
		lost := float64(f) - units*step
		dst[i], squares = T(units), squares+lost*lost
	}
	return math.Sqrt(squares)
}

// A probe is a query, ready to be compared with sketches.
type probe struct {
	unit       []float32
	ints       []int16
	step, loss float32
}

func newProbe(unit []float32) *probe {
	width := float64(len(unit))
	// A row's bytes are at most 127·√width long, so no sum can overflow 32 bits.
	step := float32(max(1.0/math.MaxInt16, math.MaxInt8*math.Sqrt(width)/(1<<30)))
	ints := make([]int16, padded(len(unit)))
	// The loss also covers floating-point error: a float32 dot product of unit
	// vectors is off by at most about width·2⁻²⁴, and each other step by 2⁻²⁴.
	loss := roundTo(ints, unit, float64(step)) + (width+16)*0x1p-23
	return &probe{unit, ints, step, float32(loss)}
}

// estimate turns the product of the probe and a sketch into a cosine.
func (p *probe) estimate(product int32, s sketch) float32 { return float32(product) * p.step * s.step }

// margin bounds the distance between an estimate and the computed cosine.
func (p *probe) margin(s sketch) float32 { return s.loss + p.loss*(1+s.loss) }

// products multiplies the probe by each of a block's sketches.
func (p *probe) products(b *block, room *[blockRows]int32) []int32 {
	simd.DotBytes(room[:len(b.sketches)], p.ints, b.bytes)
	return room[:len(b.sketches)]
}

// Top returns the k rows nearest to query whose cosine is at least floor, best
// first and ties by index. It gives what sorting [Vectors.Cosines] would, but
// reads in full only the rows that their sketches cannot rule out.
func (x *Vectors) Top(query []float32, k int, floor float64) []Scored {
	return x.TopAmong(query, k, floor, nil)
}

// TopAmong is [Vectors.Top] among the rows of a mask.
func (x *Vectors) TopAmong(query []float32, k int, floor float64, rows Mask) []Scored {
	unit := x.unit(query)
	if unit == nil || k <= 0 {
		return nil
	}
	var (
		mu  sync.Mutex
		all []Scored
	)
	p := newProbe(unit)
	x.inShares(func(share iter.Seq[*block]) {
		found := p.contenders(share, k, floor, rows)
		mu.Lock()
		defer mu.Unlock()
		all = append(all, found...)
	})
	slices.SortFunc(all, bestFirst)
	top := shortlist{limit: k}
	for _, c := range all {
		if c.Score < top.bar(floor) {
			break
		}
		if c.Score = float64(simd.Dot(unit, x.Row(c.Index))); c.Score >= floor {
			top.offer(c)
		}
	}
	return top.sorted()
}

// contenders returns the rows that may be among the best k, each with the
// highest cosine that it can have. The others cannot reach what k rows are sure of.
func (p *probe) contenders(blocks iter.Seq[*block], k int, floor float64, rows Mask) []Scored {
	var room [blockRows]int32
	found, sure, bar := make([]Scored, 0, 128), shortlist{limit: k}, floor
	for b := range blocks {
		for i, product := range p.products(b, &room) {
			s := b.sketches[i]
			estimate, margin := p.estimate(product, s), p.margin(s)
			if float64(estimate+margin) < bar || !rows.Has(int(s.row)) {
				continue
			}
			found = append(found, Scored{int(s.row), float64(estimate + margin)})
			if least := float64(estimate - margin); least > bar {
				sure.offer(Scored{int(s.row), least})
				bar = sure.bar(floor)
			}
		}
	}
	return slices.DeleteFunc(found, func(c Scored) bool { return c.Score < bar })
}
