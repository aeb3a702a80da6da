package bert

import (
	"bytes"
	_ "embed" // for the adapters
	"fmt"
	"hash/crc32"

	"github.com/viterin/vek/vek32"
)

// An adapter tunes a model to chats. It is a safetensors file, written by
// scripts/tune.py, with two thin matrices for each dense layer that it changes.
// Their product is added to the layer's weights as those are read (LoRA), so a
// tuned model is no slower.
type adapter []byte

var (
	//go:embed adapters/reader.safetensors
	readerAdapter []byte
	//go:embed adapters/checker.safetensors
	checkerAdapter []byte
)

// adapters go by the weights that they were made for, so that a copy of a default model is tuned too.
var adapters = map[digest]adapter{
	{Size: 496254442, CRC: 0xb169e2de}: readerAdapter,
	{Size: 990345061, CRC: 0x40d59a16}: checkerAdapter,
}

// suffix ends a tuned model's name, which keys cached results.
func (a adapter) suffix() string {
	if a == nil {
		return ""
	}
	return fmt.Sprintf("+chats.%08x", crc32.ChecksumIEEE(a))
}

// open reads the header. A nil adapter has no tensors.
func (a adapter) open() tensorReader {
	r := tensorReader{file: bytes.NewReader(a)}
	if a != nil {
		r.tensors, r.err = readHeader(r.file, int64(len(a)))
	}
	return r
}

// adapt changes the weights of the named layer, which has a row of length in for each output.
func adapt(adapter *tensorReader, name string, weights []float32, in int) {
	t, changed := adapter.tensors[name+".down"]
	if !changed {
		return
	}
	rank, scaled := t.Shape[0], make([]float32, in)
	down, up := adapter.read(nil, name+".down", rank, in), adapter.read(nil, name+".up", len(weights)/in, rank)
	for i, amount := range up {
		vek32.Add_Inplace(weights[i/rank*in:][:in], vek32.MulNumber_Into(scaled, down[i%rank*in:][:in], amount))
	}
}
