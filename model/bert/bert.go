// Package bert runs small transformers in process, without cgo: a sentence
// embedder, a cross-encoder that reranks, a reader that picks answer spans, and
// a T5 checker that weighs replies to a prompt.
//
// A model is named as on the Hugging Face hub, from where it is downloaded
// once, or by the folder that holds its files. Opening one is cheap: its
// weights are read on first use. Results are the same, bit for bit, whatever
// the batch, the number of cores and the kernel. The default reader and checker
// are tuned to chats as they are loaded.
package bert

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha512"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/edsrzf/mmap-go"
	"github.com/gofrs/flock"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/simd"
	"github.com/evimem-go/evimem/model"
)

// The default models, all for English.
const (
	DefaultEmbedder = "intfloat/e5-small-v2"
	DefaultReranker = "cross-encoder/ms-marco-MiniLM-L6-v2"
	DefaultReader   = "deepset/roberta-base-squad2"
	DefaultChecker  = "google/flan-t5-base"
)

// ErrUnavailable reports that a model's files are not on disk and cannot be downloaded.
var ErrUnavailable = errors.New("weights unavailable")

// A Precision is the arithmetic of a model's dense layers.
type Precision string

// The precisions. The empty one means Int8, but Int16 for a reader, whose answers suffer in 8 bits.
const (
	// Int8 scales each 64 weights and activations to 8-bit integers, and is the fastest.
	Int8 Precision = "int8"
	// Int16 differs from Float32 by about as much as float16 would.
	Int16 Precision = "int16"
	// Float32 is the arithmetic of the Python models.
	Float32 Precision = "float32"
)

// bits are those of a number in a dense layer, by precision.
var bits = map[Precision]int{Int8: 8, Int16: 16, Float32: 32}

// Options say how to open a model. The zero value is ready to use.
type Options struct {
	// CacheDir holds downloaded models, under "models". By default it is
	// IRIS_CACHE, or else evimem in the user's cache folder.
	CacheDir string
	// Endpoint is the model hub: by default HF_ENDPOINT, or else Hugging Face.
	Endpoint  string
	Offline   bool      // never download, as with HF_HUB_OFFLINE=1
	Progress  io.Writer // where downloads are shown; nil is silent
	Precision Precision
}

// Kernel names the arithmetic that this machine uses: "avx512", "avx2", "neon"
// or "portable". GODEBUG=cpu.avx512f=off or cpu.avx2=off chooses a slower one.
func Kernel() string { return simd.Kernel() }

const (
	// minTokens leaves room for the special tokens of a pair and some text.
	minTokens = 8
	// chunkTexts bounds how many texts of a call are held as tokens at once.
	chunkTexts = 1024
)

// An encoder is what the four kinds of model share: checked files, loaded on first use.
type encoder struct {
	name      string
	folder    folder
	head      headKind
	width     int
	maxTokens int
	load      func() (loaded, error)
}

func open(ctx context.Context, nameOrFolder string, head headKind, opts Options) (_ *encoder, err error) {
	defer func() { err = modelError(nameOrFolder, err) }()
	precision := head.precision(opts.Precision)
	if bits[precision] == 0 {
		return nil, fmt.Errorf("unknown precision %q: use %s, %s or %s", precision, Int8, Int16, Float32)
	}
	f, err := locate(ctx, nameOrFolder, opts)
	if err != nil {
		return nil, err
	}
	c, err := f.checkpoint(head)
	if err != nil {
		return nil, err
	}
	name, weights := nameOrFolder, f.manifest[weightsFile]
	if f.manifest == nil {
		if name, weights, err = f.name(); err != nil {
			return nil, err
		}
	}
	c.Adapter = adapters[weights]
	return &encoder{
		name:      nameOf(name+c.Adapter.String(), precision),
		folder:    f,
		head:      head,
		width:     c.Config.Width,
		maxTokens: c.Config.MaxTokens(),
		load: sync.OnceValues(func() (loaded, error) {
			l, err := f.load(c, precision)
			return l, modelError(nameOrFolder, err)
		}),
	}, nil
}

// Name is "<hub name>@<precision>", or "<folder's name>#<fingerprint>@<precision>".
// A tuned model has "+chats.<fingerprint>" before the "@".
func (e *encoder) Name() string { return e.name }

func nameOf(hubName string, precision Precision) string { return hubName + "@" + string(precision) }

// precision returns the one that was chosen, or else the usual one for a model with this head.
func (h headKind) precision(chosen Precision) Precision {
	if h == spanHead {
		return cmp.Or(chosen, Int16)
	}
	return cmp.Or(chosen, Int8)
}

// modelError says which model an error concerns.
func modelError(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("model %q: %w", name, err)
}

// An encoded text is a sequence with the text's own tokens, which start at IDs[at].
type encoded struct {
	sequence
	tokens []token
	at     int
}

// encode runs the model on the input that prepare makes of each text, and returns
// what result, which is called concurrently, makes of its wanted vectors. An
// embedder leaves the zero T for a blank text.
func encode[T any](ctx context.Context, e *encoder, texts []string,
	prepare func(l loaded, text string) encoded,
	result func(l loaded, text string, in encoded, vectors []float32) T,
) ([]T, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	results := make([]T, len(texts))
	var wanted []int
	for i, text := range texts {
		if e.head != noHead || strings.TrimSpace(text) != "" {
			wanted = append(wanted, i)
		}
	}
	for positions := range slices.Chunk(wanted, chunkTexts) {
		l, err := e.load()
		if err != nil {
			return nil, err
		}
		inputs, sequences := make([]encoded, len(positions)), make([]sequence, len(positions))
		for n, i := range positions {
			inputs[n] = prepare(l, texts[i])
			sequences[n] = inputs[n].sequence
		}
		err = l.Run(ctx, sequences, func(n int, vectors []float32) {
			results[positions[n]] = result(l, texts[positions[n]], inputs[n], vectors)
		})
		if err := cmp.Or(l.unchanged(), err); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// single makes the input for one text, cut to fit.
func (l loaded) single(text string, maxTokens int) encoded {
	tokens := l.Encode(text, maxTokens-2)
	return encoded{sequence: sequence{IDs: l.appendText([]int32{l.First}, tokens)}, tokens: tokens, at: 1}
}

// pair makes the input for a query and a passage. If they do not fit, the longer is cut first.
func (l loaded) pair(query, passage string, maxTokens int) encoded {
	room := maxTokens - 3
	if l.DoubleSeparator {
		room--
	}
	first, second := l.Encode(query, room), l.Encode(passage, room)
	first = first[:min(len(first), max(room/2, room-len(second)))]
	second = second[:min(len(second), room-len(first))]

	ids := l.appendText([]int32{l.First}, first)
	if l.DoubleSeparator {
		ids = append(ids, l.Separator)
	}
	at := len(ids)
	return encoded{sequence: sequence{IDs: l.appendText(ids, second), Second: at}, tokens: second, at: at}
}

func (l loaded) appendText(ids []int32, tokens []token) []int32 {
	ids = slices.Grow(ids, len(tokens)+1)
	for _, t := range tokens {
		ids = append(ids, t.ID)
	}
	return append(ids, l.Separator)
}

var roles = map[headKind]string{
	noHead:    "an embedder",
	scoreHead: "a reranker",
	spanHead:  "a reader",
	textHead:  "a checker",
}

// loaded is a model in memory.
type loaded struct {
	network
	*tokenizer
	weights *os.File // closed by the garbage collector
	version fs.FileInfo
}

// checkpoint reads the configuration and the weights' header, and checks that they agree.
func (f folder) checkpoint(head headKind) (c checkpoint, err error) {
	c.Head = head
	if c.Config, err = f.config(); err != nil {
		return c, err
	}
	if c.Config.MaxTokens() < minTokens {
		return c, fmt.Errorf("%s: the model reads only %d tokens", configFile, c.Config.MaxTokens())
	}
	file, err := os.Open(f.path(weightsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return c, fmt.Errorf("%w: the folder has no %s (PyTorch and ONNX files are not read)", ErrUnavailable, weightsFile)
	} else if err != nil {
		return c, err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return c, err
	}
	if c.Tensors, err = readHeader(file, info.Size()); err != nil {
		return c, cmp.Or(f.discardIfDamaged(), fmt.Errorf("%s: %w", f.path(weightsFile), err))
	}
	if err := c.Check(); err != nil {
		return c, cmp.Or(f.discardIfDamaged(), fmt.Errorf("cannot serve as %s: %w", roles[head], err))
	}
	return c, nil
}

// discardIfDamaged deletes downloaded weights that have changed on disk, and reports it.
func (f folder) discardIfDamaged() error {
	if f.manifest == nil || f.intact(weightsFile) {
		return nil
	}
	return f.discard()
}

func (f folder) discard() error {
	if err := os.Remove(f.path(weightsFile)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the cached weights are damaged: %w", err)
	}
	return fmt.Errorf("%s was damaged and is now deleted: run again to download it", f.path(weightsFile))
}

func (f folder) load(c checkpoint, precision Precision) (l loaded, err error) {
	if l.weights, err = os.Open(f.path(weightsFile)); err != nil {
		return l, err
	}
	var (
		group    sync.WaitGroup
		tokenErr error
	)
	group.Go(func() { l.tokenizer, tokenErr = f.tokenizer() })
	if l.version, err = l.weights.Stat(); err == nil {
		l.network, err = f.network(c, l.weights, l.version, precision)
	}
	group.Wait()
	switch err = cmp.Or(err, tokenErr); {
	case err != nil:
	case l.Size > c.Config.Vocabulary:
		err = fmt.Errorf("the tokenizer has %d tokens, but the model only %d", l.Size, c.Config.Vocabulary)
	default:
		return l, nil
	}
	_ = l.weights.Close()
	if errors.Is(err, errDamaged) {
		err = f.discard()
	}
	return l, err
}

var errDamaged = errors.New("the weights differ from those downloaded")

// network loads the weights. The result is valid for as long as that file is reachable.
func (f folder) network(c checkpoint, weights *os.File, version fs.FileInfo, precision Precision) (network, error) {
	l := loader{checkpoint: c, file: weights}
	n := l.network()
	prepared, keep := f.prepared(version, l, precision), f.manifest != nil && precision != Float32
	if l.err == nil && keep && prepared.fill(weights) {
		return n, nil
	}
	intact := make(chan bool)
	go func() { intact <- f.manifest == nil || f.intact(weightsFile) }()
	if l.err == nil {
		l.err = l.convert(bits[precision])
	}
	if !<-intact {
		return n, errDamaged
	}
	if l.err == nil && keep {
		_ = prepared.save() // without it the next start is only slower
	}
	return n, l.err
}

// unchanged fails if the weights were overwritten, since results would then mix two models.
func (l loaded) unchanged() error {
	now, err := l.weights.Stat()
	if err == nil && (now.Size() != l.version.Size() || !now.ModTime().Equal(l.version.ModTime())) {
		return model.Fatal(fmt.Errorf("%s changed while it was in use: run again", l.weights.Name()))
	}
	return err
}

// A prepared file holds a hub model's dense layers as the integer kernels read them,
// so that a start maps them in place of checking and converting the weights. It is
// the key and then each layer's packed bytes, and is only ever replaced whole.
type prepared struct {
	path       string
	key        []byte // 64 bytes, which keeps the layers aligned to cache lines
	size, bits int
	linears    []emptyLinear
}

// prepared describes the file for the given layers. Its key covers the time of
// the weights, so that they are checked again once anything has written to them.
func (f folder) prepared(weights fs.FileInfo, l loader, precision Precision) prepared {
	key := sha512.New()
	fmt.Fprintln(key, simd.Layout, f.manifest[weightsFile], weights.ModTime().Unix(), l.Adapter)
	size := key.Size()
	for _, e := range l.linears {
		fmt.Fprintln(key, e.names, e.in, len(e.bias))
		size += simd.PackedSize(e.in, len(e.bias), bits[precision])
	}
	return prepared{f.path(string(precision) + preparedSuffix), key.Sum(nil), size, bits[precision], l.linears}
}

// fill points the layers into the file, unless that is missing, cut short or
// stale. It stays mapped for as long as owner is reachable.
func (p prepared) fill(owner *os.File) bool {
	file, err := os.Open(p.path)
	if err != nil {
		return false
	}
	defer func() { _ = file.Close() }()
	data, err := mmap.Map(file, mmap.RDONLY, 0)
	if err != nil {
		return false
	}
	unmap := func(data mmap.MMap) { _ = data.Unmap() }
	if len(data) != p.size || !bytes.HasPrefix(data, p.key) {
		unmap(data)
		return false
	}
	runtime.AddCleanup(owner, unmap, data)
	rest := data[len(p.key):]
	for _, e := range p.linears {
		size := simd.PackedSize(e.in, len(e.bias), p.bits)
		*e.layer, rest = *simd.PackedLinear(rest[:size], e.in, e.bias, p.bits), rest[size:]
	}
	return true
}

// save writes the filled layers, unless another process is doing so.
func (p prepared) save() error {
	lock := flock.New(p.path + ".lock")
	if locked, err := lock.TryLock(); !locked {
		return err
	}
	defer func() { _ = lock.Unlock() }()
	// The content is never checked again, so it must be on disk before it has its name.
	err := input.ReplaceFile(p.path, func(w io.Writer) error {
		_, err := w.Write(p.key)
		for i := 0; i < len(p.linears) && err == nil; i++ {
			_, err = w.Write(p.linears[i].layer.Packed())
		}
		return err
	})
	if err != nil {
		return err
	}
	return os.Chmod(p.path, 0o644) // like the weights, for all who share the cache
}
