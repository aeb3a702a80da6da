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
	if cpu.X86.HasAVX2 {
		dotBytesAVX2(dst, query, rows)
	} else {
		dotBytesPortable(dst, query, rows)
	}
}

//go:noescape
func dotBytesAVX2(dst []int32, query []int16, rows []int8)
