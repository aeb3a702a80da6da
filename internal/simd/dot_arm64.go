//go:build !purego

package simd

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
