//go:build !purego

package kernel

// available replaces only the matrix products, which are nearly all of the work.
func available() []primitives {
	p := portable
	p.name, p.tileFloat, p.tileInt = "neon", tileFloatNEON, tileIntNEON
	return []primitives{p, portable}
}

func tileFloatNEON(c []float32, cStride int, a []float32, aStride int, b []float32, bStride, depth int, bias []float32)
func tileIntNEON(c []float32, cStride int, a []int16, depth int, b []int16, rowScales, colScales, bias []float32, ahead int)
