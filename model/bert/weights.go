package bert

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"unsafe"

	"github.com/evimem-go/evimem/internal/simd"
)

// layerNames are the names of a layer's parts in a checkpoint.
type layerNames struct{ prefix, query, key, value, mix, mixNorm, up, down, downNorm string }

var (
	bertNames = layerNames{
		"encoder.layer.%d.", "attention.self.query", "attention.self.key", "attention.self.value",
		"attention.output.dense", "attention.output.LayerNorm", "intermediate.dense", "output.dense", "output.LayerNorm",
	}
	distilNames = layerNames{
		"transformer.layer.%d.", "attention.q_lin", "attention.k_lin", "attention.v_lin",
		"attention.out_lin", "sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm",
	}
	// Checkpoints converted from TensorFlow keep its names for a norm's parameters.
	oldNames = strings.NewReplacer("LayerNorm.weight", "LayerNorm.gamma", "LayerNorm.bias", "LayerNorm.beta")
)

// A builder reads a model's small tensors, and lists its dense layers to be filled afterwards.
type builder struct {
	tensorReader
	config  config
	bits    int
	linears []namedLinear
}

// A namedLinear is a dense layer, with the names of the tensors that it joins.
type namedLinear struct {
	*simd.Linear
	names []string
}

// build gives l its network, which goes on reading from the weights. Without them it only checks.
func (e *encoder) build(l *loaded, weights io.ReaderAt) *builder {
	reader := tensorReader{file: weights, tensors: e.tensors, family: strings.TrimPrefix(e.config.Family, "xlm-")}
	b := &builder{tensorReader: reader, config: e.config, bits: bits[e.precision]}
	if e.role == asChecker {
		l.t5 = b.t5()
	} else {
		l.bert = b.transformer(e.role)
	}
	return b
}

func (b *builder) transformer(r role) *transformer {
	c, names := b.config, bertNames
	if c.Family == "distilbert" {
		names = distilNames
	}
	m := &transformer{
		config:    c,
		words:     b.words("embeddings.word_embeddings.weight"),
		positions: b.read(nil, "embeddings.position_embeddings.weight", c.Positions, c.Width),
		norm:      b.norm("embeddings.LayerNorm"),
	}
	if c.Segments > 0 {
		m.segments = b.read(nil, "embeddings.token_type_embeddings.weight", c.Segments, c.Width)
	}
	for i := 0; i < c.Layers && b.err == nil; i++ {
		p := fmt.Sprintf(names.prefix, i)
		m.layers = append(m.layers, layer{
			query:    b.linear(c.Width, c.Width, p+names.query),
			keyValue: b.linear(c.Width, c.Width, p+names.key, p+names.value),
			mix:      b.linear(c.Width, c.Width, p+names.mix),
			mixNorm:  b.norm(p + names.mixNorm),
			up:       b.linear(c.Width, c.Inner, p+names.up),
			down:     b.linear(c.Inner, c.Width, p+names.down),
			downNorm: b.norm(p + names.downNorm),
		})
	}
	switch {
	case r == asEmbedder:
	case r == asReader:
		m.head = []dense{b.dense("qa_outputs", 2, nil)}
	case c.Family == "bert":
		m.head = []dense{b.dense("pooler.dense", c.Width, math.Tanh), b.dense("classifier", 1, nil)}
	case c.Family == "distilbert":
		m.head = []dense{b.dense("pre_classifier", c.Width, relu), b.dense("classifier", 1, nil)}
	default:
		m.head = []dense{b.dense("classifier.dense", c.Width, math.Tanh), b.dense("classifier.out_proj", 1, nil)}
	}
	return m
}

func (b *builder) dense(name string, out int, activation func(float64) float64) dense {
	return dense{b.read(nil, name+".weight", out, b.config.Width), b.read(nil, name+".bias", out), activation}
}

// linear joins the named layers, which share their input, into one.
func (b *builder) linear(in, out int, names ...string) *simd.Linear {
	l := &simd.Linear{In: in, Bits: b.bits}
	for _, name := range names {
		b.tensor(name+".weight", out, in)
		if b.config.Family != "t5" {
			l.Bias = b.read(l.Bias, name+".bias", out)
		} else if b.err == nil {
			l.Bias = append(l.Bias, make([]float32, out)...)
		}
	}
	b.linears = append(b.linears, namedLinear{l, names})
	return l
}

func (b *builder) norm(name string) simd.Norm {
	width := b.config.Width
	return simd.Norm{Gain: b.read(nil, name+".weight", width), Bias: b.read(nil, name+".bias", width), Epsilon: b.config.Epsilon}
}

// wordVectors fills x with the vectors of tokens, end to end.
type wordVectors func(x []float32, ids []int32) error

// words leaves the vectors in the file: they can be a third or more of it, and few are ever used.
func (b *builder) words(name string) wordVectors {
	t, file := b.tensor(name, b.config.Vocabulary, b.config.Width), b.file
	return func(x []float32, ids []int32) (err error) {
		x = x[:0]
		for _, id := range ids {
			if x, err = t.Row(int(id)).Read(x, file); err != nil {
				return fmt.Errorf("tensor %q: %w", name, err)
			}
		}
		return nil
	}
}

// A tensorReader reads tensors by name, and remembers its first error. Without a file it only checks.
type tensorReader struct {
	file    io.ReaderAt
	tensors map[string]tensor
	family  string // a model with a head puts it before the names of its encoder's tensors
	err     error
}

// read appends a tensor to dst.
func (r *tensorReader) read(dst []float32, name string, shape ...int) []float32 {
	t := r.tensor(name, shape...)
	if r.file == nil || r.err != nil {
		return nil
	}
	dst, err := t.Read(dst, r.file)
	if err != nil {
		r.err = fmt.Errorf("tensor %q: %w", name, err)
	}
	return dst
}

// tensor finds a tensor that can be read and has the given shape.
func (r *tensorReader) tensor(name string, shape ...int) tensor {
	old, prefix := oldNames.Replace(name), r.family+"."
	var t tensor
	var found bool
	for _, spelling := range []string{name, prefix + name, old, prefix + old} {
		if t, found = r.tensors[spelling]; found {
			break
		}
	}
	switch {
	case r.err != nil:
	case !found:
		r.err = fmt.Errorf("no tensor %q", name)
	case !slices.Equal(t.Shape, shape):
		r.err = fmt.Errorf("tensor %q has shape %v, want %v", name, t.Shape, shape)
	case !t.Readable():
		r.err = fmt.Errorf("tensor %q has type %q, want F32, F16 or BF16", name, t.Type)
	}
	return t
}

const (
	maxHeader  = 16 << 20
	chunkBytes = 256 << 10
)

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

// elementBytes holds the bytes an element takes, for the types that can be read.
var elementBytes = map[string]int64{"F32": 4, "F16": 2, "BF16": 2}

// A tensor is one entry of a safetensors file's header. Such a file is a length,
// a JSON header and raw little-endian numbers.
type tensor struct {
	Type    string   `json:"dtype"`
	Shape   []int    `json:"shape"`
	Offsets [2]int64 `json:"data_offsets"` // readHeader makes them count from the file's start
}

// readHeader returns the tensors of a file of the given size, by name. It
// checks that each lies within the file.
func readHeader(r io.ReaderAt, size int64) (map[string]tensor, error) {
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
	tensors, start := make(map[string]tensor, len(entries)), 8+int64(length)
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		var t tensor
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

func (t tensor) check(available int64) error {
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
	bytes := float64(elementBytes[t.Type])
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
func (t tensor) Readable() bool { return elementBytes[t.Type] != 0 }

// Row returns one row of a readable matrix.
func (t tensor) Row(i int) tensor {
	size := int64(t.Shape[1]) * elementBytes[t.Type]
	start := t.Offsets[0] + int64(i)*size
	return tensor{t.Type, t.Shape[1:], [2]int64{start, start + size}}
}

// Read appends the tensor's elements to dst. They must all be finite.
func (t tensor) Read(dst []float32, r io.ReaderAt) ([]float32, error) {
	if !t.Readable() {
		return nil, fmt.Errorf("unsupported type %q", t.Type)
	}
	width, size := elementBytes[t.Type], t.Offsets[1]-t.Offsets[0]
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
			decodeFloats(values, buffer, t.Type)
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

func decodeFloats(dst []float32, src []byte, dtype string) {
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
			dst[i] = fromFloat16(binary.LittleEndian.Uint16(src[2*i:]))
		}
	}
}

func fromFloat16(h uint16) float32 {
	sign, rest := uint32(h&0x8000)<<16, uint32(h&0x7fff)<<13
	if h&0x7c00 == 0x7c00 { // infinity or NaN
		return math.Float32frombits(sign | 0x7f800000 | rest)
	}
	// Multiplying corrects the exponent's bias, for subnormal numbers too.
	return math.Float32frombits(sign|rest) * 0x1p112
}
