package search

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/viterin/vek/vek32"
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
	signs   []uint64

	present, squares float64 // the rows that are not absent, and the sum of their second factors, squared
}

func signWords(width int) int { return (width + 63) / 64 }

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
	words := signWords(len(mean))
	factors, signs := make([]float32, 2*len(units)), make([]uint64, words*len(units))
	for i, r := range units {
		if r == nil {
			factors[2*i] = noCosine
			continue
		}
		vek32.Sub_Inplace(r, mean)
		factors[2*i], factors[2*i+1] = vek32.Dot(mean, r), vek32.Dot(r, r)/max(vek32.ManhattanNorm(r), 1e-20)
		for j, element := range r {
			signs[i*words+j/64] |= uint64(^math.Float32bits(element)>>31) << (j % 64)
		}
	}
	var data []byte
	for _, part := range []any{[]uint32{uint32(len(units)), uint32(len(mean))}, mean, factors, signs} {
		data, _ = binary.Append(data, binary.LittleEndian, part) // these types cannot fail
	}
	return data
}

// Load appends the rows of a block, which must be as [EncodeSigns] made it.
func (x *Signs) Load(data []byte) {
	rows, width := int(binary.LittleEndian.Uint32(data)), int(binary.LittleEndian.Uint32(data[4:]))
	floats, signs := make([]float32, width+2*rows), make([]uint64, rows*signWords(width))
	for i := range floats {
		floats[i] = math.Float32frombits(binary.LittleEndian.Uint32(data[8+4*i:]))
	}
	data = data[8+4*len(floats):]
	for i := range signs {
		signs[i] = binary.LittleEndian.Uint64(data[8*i:])
	}
	b := signBlock{mean: floats[:width], factors: floats[width:], signs: signs}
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
	rest, planes := make([]float32, len(query)), make([][3]uint64, signWords(len(query)))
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
		vek32.Add_Inplace(vek32.MulNumber_Into(rest, b.mean, -along), query)
		step, agreeing := toPlanes(planes, rest), 7*len(query)
		noise, present = noise+signLoss*float64(vek32.Dot(rest, rest))*b.squares, present+b.present
		for i := range rows {
			differing := differences(b.signs[i*len(planes):], planes)
			rows[i] = base + along*b.factors[2*i] + b.factors[2*i+1]*step*float32(agreeing-2*differing)
		}
	}
	return noise / max(1, present)
}

// signLoss is the share of a normal variable's variance that its sign leaves out,
// 1 - 2/π, and a little for the rounding of the query.
const signLoss = 0.39

// toPlanes rounds each element of v to step × (±1 ±2 ±4), and sets a bit for each plus.
func toPlanes(planes [][3]uint64, v []float32) (step float32) {
	const bestStep = 0.293 // for eight levels of a normal variable, in standard deviations
	step = max(bestStep*vek32.Norm(v)/float32(math.Sqrt(float64(len(v)))), 1e-20)
	perLevel := 0.5 / step
	for w := range planes {
		var ones, twos, fours uint64
		for _, element := range slices.Backward(v[64*w : min(64*w+64, len(v))]) {
			level := uint64(min(7, max(0, int(element*perLevel+4))))
			ones, twos, fours = ones<<1|level&1, twos<<1|level>>1&1, fours<<1|level>>2
		}
		planes[w] = [3]uint64{ones, twos, fours}
	}
	return step
}

// differences counts the signs that differ from each plane's, by the plane's worth.
func differences(signs []uint64, planes [][3]uint64) (n int) {
	for w, s := range signs[:len(planes)] {
		p := &planes[w]
		n += bits.OnesCount64(s^p[0]) + 2*bits.OnesCount64(s^p[1]) + 4*bits.OnesCount64(s^p[2])
	}
	return n
}

// usual is about the mean of the rows.
func (x *Signs) usual(width int) []float32 {
	mean, count := make([]float32, width), float32(0)
	for _, b := range x.blocks {
		if rows := float32(b.present); len(b.mean) == width {
			vek32.Add_Inplace(mean, vek32.MulNumber(b.mean, rows))
			count += rows
		}
	}
	return vek32.DivNumber(mean, max(1, count))
}
