//go:build !purego

package simd

import (
	"runtime"

	"github.com/viterin/vek/vek32"
	"golang.org/x/sys/cpu"
)

func init() {
	// vek leaves its assembly off on macOS, for want of a machine to test it on.
	if runtime.GOOS == "darwin" && cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		vek32.SetAcceleration(true)
	}
}

func dot(a, b []float32) float32 { return vek32.Dot(a, b) }

func dotBytes(dst []int32, query []int16, rows []int8) {
	n := len(dst)
	if !cpu.X86.HasAVX2 || n < 4 {
		dotBytesPortable(dst, query, rows)
		return
	}
	dotBytesAVX2(dst[:n-n%4], query, rows)
	if n%4 > 0 {
		dotBytesAVX2(dst[n-4:], query, rows[(n-4)*len(query):])
	}
}

// dotBytesAVX2 reads the four quarters of the rows side by side, as memory
// serves several streams faster than one. Four must divide len(dst).
//
//go:noescape
func dotBytesAVX2(dst []int32, query []int16, rows []int8)

func available() []primitives {
	if !cpu.X86.HasAVX2 {
		return []primitives{portable}
	}
	avx2 := primitives{
		name:      "avx2",
		tileFloat: tileFloatAVX2, tileInt: tileIntAVX2, transpose: transposeAVX2, round: roundAVX2,
		tileBytes: tileBytesAVX2, roundGroups: roundGroupsAVX2, inputFlip: 128, lookUp: lookUpAVX2,
		addSum: addSumAVX2, sumSquares: sumSquaresAVX2, exp2Sum: exp2SumAVX2, gelu: geluAVX2,
	}
	if !cpu.X86.HasAVX512F || !cpu.X86.HasAVX512BW || !cpu.X86.HasAVX512VNNI {
		return []primitives{avx2, portable}
	}
	avx512 := avx2
	avx512.name, avx512.tileFloat, avx512.gelu = "avx512", tileFloatAVX512, geluAVX512
	avx512.wideInt, avx512.wideBytes, avx512.lookUp = wideIntAVX512, wideBytesAVX512, lookUpAVX512
	return []primitives{avx512, avx2, portable}
}

func tileFloatAVX2(c []float32, cStride int, a []float32, aStride int, b []float32, bStride, depth int, bias []float32)
func tileIntAVX2(c []float32, cStride int, a []int16, depth int, b []int16, rowScales, colScales, bias []float32, ahead int)
func tileBytesAVX2(c []float32, cStride int, a []group, depth int, b []uint32, bias []float32, ahead int)
func roundGroupsAVX2(dst []group, x []float32, flip byte)
func roundAVX2(dst []int16, x []float32, scale float32)
func addSumAVX2(x, y []float32) float32
func sumSquaresAVX2(x []float32, mean float32) float32
func exp2SumAVX2(x []float32, shift, scale float32) float32
func lookUpAVX2(sums *[LookUpRows]uint16, codes, tables []byte)
func geluAVX2(x []float32)
func transposeAVX2(panel, rows []uint32, depth, stride int)

func tileFloatAVX512(c []float32, cStride int, a []float32, aStride int, b []float32, bStride, depth int, bias []float32)
func wideIntAVX512(c []float32, cStride int, a []int16, depth int, b []int16, rowScales, colScales, bias []float32, ahead int)
func wideBytesAVX512(c []float32, cStride int, a []group, depth int, b []uint32, bias []float32, ahead int)
func lookUpAVX512(sums *[LookUpRows]uint16, codes, tables []byte)
func geluAVX512(x []float32)
