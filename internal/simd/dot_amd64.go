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
