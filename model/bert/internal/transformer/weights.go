package transformer

import (
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/evimem-go/evimem/model/bert/internal/kernel"
	"github.com/evimem-go/evimem/model/bert/internal/safetensors"
)

// A Head is the part of a model that follows the encoder.
type Head int

// The heads, by what they make of a token's vector.
const (
	NoHead    Head = iota // the vector itself
	ScoreHead             // one logit
	SpanHead              // a start logit and an end logit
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

// A Checkpoint is a model that has not been loaded.
type Checkpoint struct {
	Config  Config
	Head    Head
	Tensors map[string]safetensors.Tensor
}

// Check reports whether every tensor that Load needs is there, in the right shape.
func (c Checkpoint) Check() error {
	l, m := loader{Checkpoint: c}, new(Model)
	l.embeddings(m)
	for i := 0; i < c.Config.Layers && l.err == nil; i++ {
		l.layer(i)
	}
	l.head()
	return l.err
}

// Load reads the weights, on all cores, from the file that c.Tensors describes.
// The model goes on reading words' vectors from it. With quantize, the
// encoder's dense layers multiply 16-bit integers.
func (c Checkpoint) Load(file io.ReaderAt, quantize bool) (*Model, error) {
	m := &Model{config: c.Config, file: file, layers: make([]layer, c.Config.Layers)}
	parts := make(chan func(*loader), len(m.layers)+2)
	parts <- func(l *loader) { l.embeddings(m) }
	for i := range m.layers {
		parts <- func(l *loader) { m.layers[i] = l.layer(i) }
	}
	parts <- func(l *loader) { m.head = l.head() }
	close(parts)

	var group errgroup.Group
	for range min(runtime.GOMAXPROCS(0), maxLoaders) {
		group.Go(func() error {
			l := loader{Checkpoint: c, file: file, quantize: quantize}
			for part := range parts {
				part(&l)
			}
			return l.err
		})
	}
	return m, group.Wait()
}

// maxLoaders is about as many as memory can feed. Each holds one layer's floats.
const maxLoaders = 4

// A loader remembers its first error. Without a file it only checks.
type loader struct {
	Checkpoint
	file     io.ReaderAt
	quantize bool
	unpacked []float32
	err      error
}

func (l *loader) embeddings(m *Model) {
	c := l.Config
	m.words = l.tensor(wordsName, c.Vocabulary, c.Width)
	m.positions = l.read(nil, "embeddings.position_embeddings.weight", c.Positions, c.Width)
	m.norm = l.norm("embeddings.LayerNorm")
	if c.Segments > 0 {
		m.segments = l.read(nil, "embeddings.token_type_embeddings.weight", c.Segments, c.Width)
	}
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
	case l.Head == NoHead:
		return nil
	case l.Head == SpanHead:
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
func (l *loader) linear(in, out int, names ...string) *kernel.Linear {
	var bias []float32
	l.unpacked = l.unpacked[:0]
	for _, name := range names {
		l.unpacked, bias = l.read(l.unpacked, name+".weight", out, in), l.read(bias, name+".bias", out)
	}
	if l.file == nil || l.err != nil {
		return nil
	}
	return kernel.NewLinear(l.unpacked, bias, l.quantize)
}

func (l *loader) norm(name string) kernel.Norm {
	width := l.Config.Width
	return kernel.Norm{Gain: l.read(nil, name+".weight", width), Bias: l.read(nil, name+".bias", width), Epsilon: l.Config.Epsilon}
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
func (l *loader) tensor(name string, shape ...int) safetensors.Tensor {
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
func (l *loader) find(name string) (safetensors.Tensor, bool) {
	family := strings.TrimPrefix(l.Config.Family, "xlm-") + "."
	for _, candidate := range []string{name, family + name, oldNames.Replace(name), family + oldNames.Replace(name)} {
		if t, ok := l.Tensors[candidate]; ok {
			return t, true
		}
	}
	return safetensors.Tensor{}, false
}
