package search

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/simd"
)

// Signs estimate the cosines of more vectors than are worth holding, from one bit
// for each element. The zero value is empty. Searching is safe for concurrent use;
// loading is not.
//
// A row x is kept as the signs of r = x - m, where m is the mean of its block. For
// any a, q·x = q·m + a(m·r) + (q - am)·r. The row stores m·r, and the last product is
// estimated from the signs, as in RaBitQ (Gao and Long, 2024). Its error grows with
// the length of q - am, so a is chosen to make that least.
type Signs struct {
	blocks []signBlock
	rows   int
}

type signBlock struct {
	mean    []float32 // empty if no row has a vector
	factors []float32 // for each row m·r, or NaN if it is absent, and then |r|²/|r|₁
	signs   []byte    // as [simd.LookUp] reads them

	present, squares float64 // the rows that are not absent, and the sum of their second factors, squared
}

func signBytes(width int) int { return (width + 7) / 8 }

func paddedRows(rows int) int {
	return (rows + simd.LookUpRows - 1) / simd.LookUpRows * simd.LookUpRows
}

// EncodeSigns returns a block for [Signs.Load]. The vectors have one width, or are nil.
func EncodeSigns(vectors [][]float32) []byte {
	var mean []float32
	units, present := make([][]float32, len(vectors)), float32(0)
	for i, v := range vectors {
		if scale, ok := unitScale(v); ok {
			if units[i], present = appendScaled(nil, v, scale), present+1; mean == nil {
				mean = make([]float32, len(v))
			}
			vek32.Add_Inplace(mean, units[i])
		}
	}
	for j := range mean {
		mean[j] /= present
	}
	size := signBytes(len(mean))
	factors, signs := make([]float32, 2*len(units)), make([]byte, size*paddedRows(len(units)))
	for i, r := range units {
		if r == nil {
			factors[2*i] = noCosine
			continue
		}
		vek32.Sub_Inplace(r, mean)
		factors[2*i], factors[2*i+1] = vek32.Dot(mean, r), vek32.Dot(r, r)/max(vek32.ManhattanNorm(r), 1e-20)
		row := signs[(i-i%simd.LookUpRows)*size+i%simd.LookUpRows:]
		for j, element := range r {
			row[j/8*simd.LookUpRows] |= byte(^math.Float32bits(element)>>31) << (j % 8)
		}
	}
	var data []byte
	for _, part := range []any{[]uint32{uint32(len(units)), uint32(len(mean))}, mean, factors, signs} {
		data, _ = binary.Append(data, binary.LittleEndian, part) // these types cannot fail
	}
	return data
}

// Load appends the rows of a block, which must be as [EncodeSigns] made it. It keeps the bytes.
func (x *Signs) Load(data []byte) {
	rows, width := int(binary.LittleEndian.Uint32(data)), int(binary.LittleEndian.Uint32(data[4:]))
	floats := make([]float32, width+2*rows)
	for i := range floats {
		floats[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[8+4*i:]))
	}
	b := signBlock{mean: floats[:width], factors: floats[width:], signs: data[8+4*len(floats):]}
	for f := range slices.Chunk(b.factors, 2) {
		if !math.IsNaN(float64(f[0])) {
			b.present, b.squares = b.present+1, b.squares+float64(f[1]*f[1])
		}
	}
	x.blocks, x.rows = append(x.blocks, b), x.rows+rows
}

// measure fills dst with the estimated cosines of a query of unit length, and
// returns the variance of their errors.
func (x *Signs) measure(dst, query []float32) (noise float64) {
	var present float64
	var sums []uint16
	size := signBytes(len(query))
	rest, tables := make([]float32, 8*size), make([]byte, size*simd.LookUpTables)
	for _, b := range x.blocks {
		rows := dst[:len(b.factors)/2]
		dst = dst[len(rows):]
		if len(b.mean) != len(query) {
			for i := range rows {
				rows[i] = noCosine
			}
			continue
		}
		base := vek32.Dot(query, b.mean)
		along := base / max(vek32.Dot(b.mean, b.mean), 1e-20)
		vek32.Add_Inplace(vek32.MulNumber_Into(rest[:len(query)], b.mean, -along), query)
		noise, present = noise+signLoss*float64(vek32.Dot(rest, rest))*b.squares, present+b.present
		step, even := toTables(tables, rest), uint16(topLevel*len(rest)/2)
		sums = simd.Resize(sums, paddedRows(len(rows)))
		simd.LookUp(sums, b.signs, tables)
		for i, sum := range sums[:len(rows)] {
			rows[i] = base + along*b.factors[2*i] + b.factors[2*i+1]*step*float32(int16(sum-even))
		}
	}
	return noise / max(1, present)
}

// signLoss is the share of a normal variable's variance that its sign leaves out,
// 1 - 2/π, and a little for the rounding of the query.
const signLoss = 0.37

// topLevel is the highest of the levels to which a query's elements are rounded.
const topLevel = 15

// toTables has each sign count the level of its element of v, or the opposite level
// if it is a minus. It returns what a level is worth.
func toTables(tables []byte, v []float32) (step float32) {
	const bestStep = 0.335 // for 16 levels of a normal variable, in standard deviations
	step = max(bestStep*vek32.Norm(v)/float32(math.Sqrt(float64(len(v)))), 1e-20)
	perStep := 1 / step
	level := func(element float32) uint64 {
		return uint64(min(topLevel, max(0, int(element*perStep+(topLevel+1)/2))))
	}
	// Eight entries are added up at once. These have a 1 in those whose first, second or third sign is a plus.
	const first, second, third, all = 0x0100010001000100, 0x0101000001010000, 0x0101010100000000, 0x0101010101010101
	for ; len(v) >= 4; v, tables = v[4:], tables[16:] {
		a, b, c, d := level(v[0]), level(v[1]), level(v[2]), level(v[3])
		three := (a*all ^ topLevel*(all-first)) + (b*all ^ topLevel*(all-second)) + (c*all ^ topLevel*(all-third))
		binary.LittleEndian.PutUint64(tables, three+(topLevel-d)*all)
		binary.LittleEndian.PutUint64(tables[8:], three+d*all)
	}
	return step
}

// usual is about the mean of the rows.
func (x *Signs) usual(width int) []float32 {
	mean, sum, count := make([]float32, width), make([]float32, width), float32(0)
	for _, b := range x.blocks {
		if rows := float32(b.present); len(b.mean) == width {
			vek32.Add_Inplace(mean, vek32.MulNumber_Into(sum, b.mean, rows))
			count += rows
		}
	}
	return vek32.DivNumber(mean, max(1, count))
}
