package bert

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"golang.org/x/sync/errgroup"

	"github.com/evimem-go/evimem/internal/simd"
)

// A headKind is the part of a model that follows the encoder.
type headKind int

// The heads, by what they make of the tokens' vectors.
const (
	noHead    headKind = iota // the vectors themselves
	scoreHead                 // one logit
	spanHead                  // a start logit and an end logit
	textHead                  // a reply, through a decoder
)

const wordsName = "embeddings.word_embeddings.weight"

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

// A checkpoint is a model that has not been loaded.
type checkpoint struct {
	Config  config
	Head    headKind
	Tensors map[string]tensor
	Adapter adapter // may be nil
}

// A network is a loaded model, of one kind or the other.
type network struct {
	*transformer
	t5 *t5
}

// Check reports whether the model suits its head, and has every tensor in the right shape.
func (c checkpoint) Check() error {
	if writes := c.Config.Family == "t5"; writes != (c.Head == textHead) {
		return fmt.Errorf("it is a %s model, and a writer needs t5, which fills no other role", c.Config.Family)
	}
	l := loader{checkpoint: c}
	l.network()
	return l.err
}

// A loader reads a model's small tensors, and lists its dense layers to be filled
// afterwards. It remembers its first error. Without a file it only checks.
type loader struct {
	checkpoint
	file    io.ReaderAt // the model goes on reading words' vectors from it
	linears []emptyLinear
	err     error
}

// An emptyLinear is a dense layer that waits for its weights.
type emptyLinear struct {
	layer *simd.Linear
	names []string // of the tensors that it joins
	in    int
	bias  []float32
}

func (l *loader) network() network {
	c := l.Config
	if c.Family == "t5" {
		return network{t5: l.t5()}
	}
	m := &transformer{
		config:    c,
		file:      l.file,
		words:     l.tensor(wordsName, c.Vocabulary, c.Width),
		positions: l.read(nil, "embeddings.position_embeddings.weight", c.Positions, c.Width),
		norm:      l.norm("embeddings.LayerNorm"),
	}
	if c.Segments > 0 {
		m.segments = l.read(nil, "embeddings.token_type_embeddings.weight", c.Segments, c.Width)
	}
	for i := 0; i < c.Layers && l.err == nil; i++ {
		m.layers = append(m.layers, l.layer(i))
	}
	m.head = l.head()
	return network{transformer: m}
}

// maxConverters is about as many as memory can feed. Each holds one layer's floats.
const maxConverters = 4

// convert fills the dense layers from the weights, on all cores.
func (l *loader) convert(bits int) error {
	var group errgroup.Group
	workers := min(runtime.GOMAXPROCS(0), maxConverters)
	for first := range workers {
		group.Go(func() error {
			reader, floats := loader{checkpoint: l.checkpoint, file: l.file}, []float32(nil)
			for i := first; i < len(l.linears); i += workers {
				e := l.linears[i]
				floats = floats[:0]
				for _, name := range e.names {
					filled := len(floats)
					if floats = reader.read(floats, name+".weight", len(e.bias)/len(e.names), e.in); reader.err != nil {
						return reader.err
					}
					if err := l.Adapter.apply(name, floats[filled:], e.in); err != nil {
						return fmt.Errorf("the adapter: %w", err)
					}
				}
				*e.layer = *simd.NewLinear(floats, e.bias, bits)
			}
			return nil
		})
	}
	return group.Wait()
}

func (l *loader) layer(i int) layer {
	c, names := l.Config, bertNames
	if c.Family == "distilbert" {
		names = distilNames
	}
	p := fmt.Sprintf(names.prefix, i)
	return layer{
		query:    l.linear(c.Width, c.Width, p+names.query),
		keyValue: l.linear(c.Width, c.Width, p+names.key, p+names.value),
		mix:      l.linear(c.Width, c.Width, p+names.mix),
		mixNorm:  l.norm(p + names.mixNorm),
		up:       l.linear(c.Width, c.Inner, p+names.up),
		down:     l.linear(c.Inner, c.Width, p+names.down),
		downNorm: l.norm(p + names.downNorm),
	}
}

func (l *loader) head() []dense {
	width := l.Config.Width
	switch {
	case l.Head == noHead:
		return nil
	case l.Head == spanHead:
		return []dense{l.dense("qa_outputs", 2, nil)}
	case l.Config.Family == "bert":
		return []dense{l.dense("pooler.dense", width, math.Tanh), l.dense("classifier", 1, nil)}
	case l.Config.Family == "distilbert":
		return []dense{l.dense("pre_classifier", width, relu), l.dense("classifier", 1, nil)}
	default:
		return []dense{l.dense("classifier.dense", width, math.Tanh), l.dense("classifier.out_proj", 1, nil)}
	}
}

func (l *loader) dense(name string, out int, activation func(float64) float64) dense {
	return dense{l.read(nil, name+".weight", out, l.Config.Width), l.read(nil, name+".bias", out), activation}
}

// linear joins the named layers, which share their input, into one.
func (l *loader) linear(in, out int, names ...string) *simd.Linear {
	var bias []float32
	for _, name := range names {
		l.tensor(name+".weight", out, in)
		if l.Config.biased {
			bias = l.read(bias, name+".bias", out)
		} else if l.err == nil {
			bias = append(bias, make([]float32, out)...)
		}
	}
	e := emptyLinear{new(simd.Linear), names, in, bias}
	l.linears = append(l.linears, e)
	return e.layer
}

func (l *loader) norm(name string) simd.Norm {
	width := l.Config.Width
	return simd.Norm{Gain: l.read(nil, name+".weight", width), Bias: l.read(nil, name+".bias", width), Epsilon: l.Config.Epsilon}
}

// read appends a tensor to dst.
func (l *loader) read(dst []float32, name string, shape ...int) []float32 {
	t := l.tensor(name, shape...)
	if l.file == nil || l.err != nil {
		return nil
	}
	dst, err := t.Read(dst, l.file)
	if err != nil {
		l.err = fmt.Errorf("tensor %q: %w", name, err)
	}
	return dst
}

// tensor finds a tensor that can be read and has the given shape.
func (l *loader) tensor(name string, shape ...int) tensor {
	t, found := l.find(name)
	switch {
	case l.err != nil:
	case !found:
		l.err = fmt.Errorf("no tensor %q", name)
	case !slices.Equal(t.Shape, shape):
		l.err = fmt.Errorf("tensor %q has shape %v, want %v", name, t.Shape, shape)
	case !t.Readable():
		l.err = fmt.Errorf("tensor %q has type %q, want F32, F16 or BF16", name, t.Type)
	}
	return t
}

// find allows for the family's name, which a model with a head puts before its encoder's tensors.
func (l *loader) find(name string) (tensor, bool) {
	family := strings.TrimPrefix(l.Config.Family, "xlm-") + "."
	for _, candidate := range []string{name, family + name, oldNames.Replace(name), family + oldNames.Replace(name)} {
		if t, ok := l.Tensors[candidate]; ok {
			return t, true
		}
	}
	return tensor{}, false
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
