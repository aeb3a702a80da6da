// Package simd has the dot products of vector search, in assembly for x86-64
// and arm64 and in portable Go for the rest.
package simd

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

func dotBytesPortable(dst []int32, query []int16, rows []int8) {
	for r := range dst {
		var sum int32
		for i, v := range rows[r*len(query):][:len(query)] {
			sum += int32(v) * int32(query[i])
		}
		dst[r] = sum
	}
}
