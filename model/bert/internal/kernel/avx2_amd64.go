//go:build !purego

package kernel

import "golang.org/x/sys/cpu"

func fastest() primitives {
	if !cpu.X86.HasAVX2 {
		return portable
	}
	return primitives{
		name:      "avx2",
		tileFloat: tileFloatAVX2, tileInt: tileIntAVX2, round: roundAVX2,
		addSum: addSumAVX2, sumSquares: sumSquaresAVX2, normalize: normalizeAVX2,
		largest: largestAVX2, exp2Sum: exp2SumAVX2, scale: scaleAVX2, gelu: geluAVX2,
	}
}

func tileFloatAVX2(c []float32, cStride int, a []float32, aStride int, b []float32, bStride, depth int, bias []float32)
func tileIntAVX2(c []float32, cStride int, a []int16, depth int, b []int16, rowScales, colScales, bias []float32, ahead int)
func roundAVX2(dst []int16, x []float32, scale float32)
func addSumAVX2(x, y []float32) float32
func sumSquaresAVX2(x []float32, mean float32) float32
func normalizeAVX2(x, gain, bias []float32, mean, scale float32)
func largestAVX2(x []float32) float32
func exp2SumAVX2(x []float32, shift, scale float32) float32
func scaleAVX2(x []float32, by float32)
func geluAVX2(x []float32)
