//go:build !purego

package simd

import "golang.org/x/sys/cpu"

// hasDotProduct is read by the assembly.
var hasDotProduct = cpu.ARM64.HasASIMDDP

func dot(a, b []float32) (sum float32) {
	whole := len(a) - len(a)%16
	if whole > 0 {
		sum = dotNEON(a[:whole], b[:whole])
	}
	for i := whole; i < len(a); i++ {
		sum += a[i] * b[i]
	}
	return sum
}

// dotNEON takes 16 elements at a time.
//
//go:noescape
func dotNEON(a, b []float32) float32

//go:noescape
func dotBytes(dst []int32, query []int16, rows []int8)

// available replaces only the matrix products, which are nearly all of the work.
func available() []primitives {
	p := portable
	p.name, p.tileFloat, p.tileInt, p.tileBytes = "neon", tileFloatNEON, tileIntNEON, tileBytesNEON
	p.lookUp = lookUpNEON
	return []primitives{p, portable}
}

func tileFloatNEON(c []float32, cStride int, a []float32, aStride int, b []float32, bStride, depth int, bias []float32)
func tileBytesNEON(c []float32, cStride int, a []group, depth int, b []uint32, bias []float32, ahead int)
func lookUpNEON(sums *[LookUpRows]uint16, codes, tables []byte)
func tileIntNEON(c []float32, cStride int, a []int16, depth int, b []int16, rowScales, colScales, bias []float32, ahead int)
