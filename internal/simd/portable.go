package simd

import "math"

var portable = primitives{
	name:      "portable",
	tileFloat: tileFloat, tileInt: tileInt, round: round,
	tileBytes: tileBytes, roundGroups: roundGroups, lookUp: lookUp,
	addSum: addSum, sumSquares: sumSquares, exp2Sum: exp2Sum, gelu: gelu,
}

// The assembly reads these tables too.
var (
	// exp2Series is the Taylor series of 2^x, highest power first.
	exp2Series = [7]float32{1.5403530e-4, 1.3333558e-3, 9.6181291e-3, 5.5504109e-2, 2.4022651e-1, math.Ln2, 1}
	// exp2Floor keeps results clear of subnormal numbers, which are slow.
	exp2Floor float32 = -80
	// tailSeries is the p of erfc(x/√2) ≈ p(x)^-16, highest power first, after
	// Abramowitz and Stegun, formula 7.1.28.
	tailSeries = [7]float32{
		0.0000430638 / 8, 0.0002765672 / (4 * math.Sqrt2), 0.0001520143 / 4,
		0.0092705272 / (2 * math.Sqrt2), 0.0422820123 / 2, 0.0705230784 / math.Sqrt2, 1,
	}
	// tailEnd is where GELU's distance from max(x, 0) falls below 1e-8.
	tailEnd float32 = 6
)

// tileFloat sets tileRows by Lanes elements of c to a·b + bias.
func tileFloat(c []float32, cStride int, a []float32, aStride int, b []float32, bStride, depth int, bias []float32) {
	for r := 0; r < tileRows; r += 2 {
		upper, lower := a[r*aStride:][:depth], a[(r+1)*aStride:][:depth]
		for j := 0; j < Lanes; j += 4 {
			u0, u1, u2, u3 := bias[j], bias[j+1], bias[j+2], bias[j+3]
			l0, l1, l2, l3 := u0, u1, u2, u3
			for k, u := range upper {
				l, w := lower[k], (*[4]float32)(b[k*bStride+j:])
				u0, l0 = u0+float32(u*w[0]), l0+float32(l*w[0])
				u1, l1 = u1+float32(u*w[1]), l1+float32(l*w[1])
				u2, l2 = u2+float32(u*w[2]), l2+float32(l*w[2])
				u3, l3 = u3+float32(u*w[3]), l3+float32(l*w[3])
			}
			*(*[4]float32)(c[r*cStride+j:]) = [4]float32{u0, u1, u2, u3}
			*(*[4]float32)(c[(r+1)*cStride+j:]) = [4]float32{l0, l1, l2, l3}
		}
	}
}

// tileInt is tileFloat for quantised operands. The last argument, the offset
// from b of weights that will be needed soon, is a hint for the assembly.
//
// Since every sum fits 32 bits, one 64-bit multiplication serves two columns.
func tileInt(c []float32, cStride int, a []int16, depth int, b []int16, rowScales, colScales, bias []float32, _ int) {
	for r := 0; r < tileRows; r += 3 {
		a0, a1, a2 := a[r*depth:][:depth], a[(r+1)*depth:][:depth], a[(r+2)*depth:][:depth]
		for j := 0; j < Lanes; j += 2 {
			var s0, s1, s2 int64
			for k := 1; k < len(a0); k += 2 {
				w := (*[4]int16)(b[(k-1)*Lanes+2*j:])
				even, odd := int64(w[0])+int64(w[2])<<32, int64(w[1])+int64(w[3])<<32
				s0 += int64(a0[k-1])*even + int64(a0[k])*odd
				s1 += int64(a1[k-1])*even + int64(a1[k])*odd
				s2 += int64(a2[k-1])*even + int64(a2[k])*odd
			}
			for i, both := range [...]int64{s0, s1, s2} {
				low := int32(both)
				for h, sum := range [...]int32{low, int32((both - int64(low)) >> 32)} {
					c[(r+i)*cStride+j+h] = float32(float32(float32(sum)*rowScales[r+i])*colScales[j+h]) + bias[j+h]
				}
			}
		}
	}
}

func round(dst []int16, x []float32, scale float32) {
	for i, v := range x {
		dst[i] = int16(math.RoundToEven(float64(float32(v * scale))))
	}
}

// laneSums adds up numbers in the order in which vector registers do.
type laneSums [Lanes]float32

func (s *laneSums) total() float32 {
	for half := Lanes / 2; half > 0; half /= 2 {
		for i := range half {
			s[i] += s[i+half]
		}
	}
	return s[0]
}

// addSum adds y to x and returns the sum of the result.
func addSum(x, y []float32) float32 {
	var sums laneSums
	for i := range x {
		x[i] += y[i]
		sums[i%Lanes] += x[i]
	}
	return sums.total()
}

// sumSquares returns the sum of the squared distances from mean.
func sumSquares(x []float32, mean float32) float32 {
	var sums laneSums
	for i, v := range x {
		sums[i%Lanes] += float32((v - mean) * (v - mean))
	}
	return sums.total()
}

// exp2Sum replaces each v, which is at most shift, with 2^((v-shift)·scale), and returns their sum.
func exp2Sum(x []float32, shift, scale float32) float32 {
	var sums laneSums
	for i, v := range x {
		power := max(float32((v-shift)*scale), exp2Floor)
		exponent := int32(math.RoundToEven(float64(power)))
		mantissa := polynomial(&exp2Series, power-float32(exponent))
		x[i] = math.Float32frombits(math.Float32bits(mantissa) + uint32(exponent<<23))
		sums[i%Lanes] += x[i]
	}
	return sums.total()
}

// gelu computes max(v, 0) - |v|·erfc(|v|/√2)/2.
func gelu(x []float32) {
	for i, v := range x {
		size := min(max(v, -v), tailEnd)
		p := polynomial(&tailSeries, size)
		for range 4 {
			p = float32(p * p)
		}
		x[i] = max(v, 0) - size/(p+p)
	}
}

func polynomial(series *[7]float32, x float32) float32 {
	sum := series[0]
	for _, c := range series[1:] {
		sum = float32(sum*x) + c
	}
	return sum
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
