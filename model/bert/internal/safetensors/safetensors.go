// Package safetensors reads the safetensors format: a length, a JSON header
// and raw little-endian numbers.
package safetensors

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"unsafe"

	"github.com/evimem-go/evimem/internal/simd"
)

const (
	maxHeader  = 16 << 20
	chunkBytes = 256 << 10
)

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// widths holds the bytes an element takes, for the types that can be read.
var widths = map[string]int64{"F32": 4, "F16": 2, "BF16": 2}

// A Tensor is one entry of a file's header.
type Tensor struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"` // ReadHeader makes them count from the file's start
}

// ReadHeader returns the tensors of a file of the given size, by name. It
// checks that each lies within the file.
func ReadHeader(r io.ReaderAt, size int64) (map[string]Tensor, error) {
	var prefix [8]byte
	if _, err := r.ReadAt(prefix[:], 0); err != nil {
		return nil, fmt.Errorf("not a safetensors file: %w", err)
	}
	if string(prefix[:]) == "version " {
		return nil, errors.New("a Git LFS pointer in place of the weights: run git lfs pull")
	}
	length := binary.LittleEndian.Uint64(prefix[:])
	if length > maxHeader || int64(length) > size-8 {
		return nil, errors.New("not a safetensors file, or one that is cut short")
	}
	var entries map[string]json.RawMessage
	if err := json.NewDecoder(io.NewSectionReader(r, 8, int64(length))).Decode(&entries); err != nil {
		return nil, fmt.Errorf("unreadable safetensors header: %w", err)
	}
	delete(entries, "__metadata__") // free text, whose keys may be named like a tensor's
	tensors, start := make(map[string]Tensor, len(entries)), 8+int64(length)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var t Tensor
		if err := json.Unmarshal(entries[name], &t); err != nil {
			return nil, fmt.Errorf("tensor %q is unreadable: %w", name, err)
		}
		if err := t.check(size - start); err != nil {
			return nil, fmt.Errorf("tensor %q %w", name, err)
		}
		t.Offsets = [2]int64{start + t.Offsets[0], start + t.Offsets[1]}
		tensors[name] = t
	}
	return tensors, nil
}

func (t Tensor) check(available int64) error {
	if t.Offsets[0] < 0 || t.Offsets[1] < t.Offsets[0] {
		return errors.New("has impossible offsets")
	}
	if t.Offsets[1] > available {
		return errors.New("lies past the end: the file is cut short")
	}
	if !t.Readable() {
		return nil
	}
	// A float cannot wrap around, and is exact for any real file's size.
	bytes := float64(widths[t.Type])
	for _, n := range t.Shape {
		if n < 0 {
			return errors.New("has a negative dimension")
		}
		bytes *= float64(n)
	}
	if bytes != float64(t.Offsets[1]-t.Offsets[0]) {
		return errors.New("has a shape that does not fit its size")
	}
	return nil
}

// Readable reports whether Read supports the tensor's type.
func (t Tensor) Readable() bool { return widths[t.Type] != 0 }

// Row returns one row of a readable matrix.
func (t Tensor) Row(i int) Tensor {
	size := int64(t.Shape[1]) * widths[t.Type]
	start := t.Offsets[0] + int64(i)*size
	return Tensor{t.Type, t.Shape[1:], [2]int64{start, start + size}}
}

// Read appends the tensor's elements to dst. They must all be finite.
func (t Tensor) Read(dst []float32, r io.ReaderAt) ([]float32, error) {
	if !t.Readable() {
		return nil, fmt.Errorf("unsupported type %q", t.Type)
	}
	width, size := widths[t.Type], t.Offsets[1]-t.Offsets[0]
	if need := len(dst) + int(size/width); need > cap(dst) {
		dst = append(make([]float32, 0, need), dst...) // slices.Grow would write to every fresh page
	}
	var buffer []byte
	for at := t.Offsets[0]; at < t.Offsets[1]; at += chunkBytes {
		length, filled := min(t.Offsets[1]-at, chunkBytes), len(dst)
		dst = dst[:filled+int(length/width)]
		values, inPlace := dst[filled:], t.Type == "F32" && littleEndian
		if inPlace {
			buffer = unsafe.Slice((*byte)(unsafe.Pointer(&values[0])), length)
		} else {
			buffer = slices.Grow(buffer[:0], int(length))[:length]
		}
		if n, err := r.ReadAt(buffer, at); n < len(buffer) {
			return nil, err
		}
		if !inPlace {
			decode(values, buffer, t.Type)
		}
		if err := checkFinite(values); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func checkFinite(values []float32) error {
	if squares := simd.Dot(values, values); squares <= math.MaxFloat32 {
		return nil
	}
	for _, v := range values {
		if v-v != 0 {
			return fmt.Errorf("holds %v", v)
		}
	}
	return nil
}

func decode(dst []float32, src []byte, dtype string) {
	switch dtype {
	case "F32":
		for i := range dst {
			dst[i] = math.Float32frombits(binary.LittleEndian.Uint32(src[4*i : 4*i+4]))
		}
	case "BF16":
		for i := range dst {
			dst[i] = math.Float32frombits(uint32(binary.LittleEndian.Uint16(src[2*i:])) << 16)
		}
	case "F16":
		for i := range dst {
			dst[i] = half(binary.LittleEndian.Uint16(src[2*i:]))
		}
	}
}

func half(h uint16) float32 {
	sign, rest := uint32(h&0x8000)<<16, uint32(h&0x7fff)<<13
	if h&0x7c00 == 0x7c00 { // infinity or NaN
		return math.Float32frombits(sign | 0x7f800000 | rest)
	}
	// Multiplying corrects the exponent's bias, for subnormal numbers too.
	return math.Float32frombits(sign|rest) * 0x1p112
}
