package sqlite

import (
	"encoding/binary"
	"fmt"
	"math"
)

// EncodeVector returns v as little-endian float32s; nil if v is empty.
func EncodeVector(v []float32) []byte {
	if len(v) == 0 {
		return nil
	}
	blob := make([]byte, 0, 4*len(v))
	for _, x := range v {
		blob = binary.LittleEndian.AppendUint32(blob, math.Float32bits(x))
	}
	return blob
}

// DecodeVector undoes [EncodeVector].
func DecodeVector(blob []byte) ([]float32, error) {
	if len(blob)%4 != 0 {
		return nil, fmt.Errorf("%w: a vector of %d bytes", ErrCorrupt, len(blob))
	}
	if len(blob) == 0 {
		return nil, nil
	}
	v := make([]float32, len(blob)/4)
	for i := range v {
		v[i] = math.Float32frombits(binary.LittleEndian.Uint32(blob[4*i:]))
	}
	return v, nil
}
