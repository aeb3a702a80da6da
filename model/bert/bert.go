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
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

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

// The precisions. The empty one means Int8.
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

// A role is what a model serves as, which decides the head that follows its encoder.
type role string

const (
	asEmbedder role = "an embedder" // no head: the tokens' vectors themselves
	asReranker role = "a reranker"  // one logit
	asReader   role = "a reader"    // a start logit and an end logit
	asChecker  role = "a checker"   // a reply, through a decoder
)

// An encoder is what the four kinds of model share: checked files, loaded on first use.
type encoder struct {
	name      string
	role      role
	precision Precision
	folder    folder
	config    config
	tensors   map[string]tensor
	adapter   adapter // may be nil
	tuning    string  // the adapter's suffix
	recipe    recipe  // of an embedder
	loadOnce  func() (*loaded, error)
}

func open[M ~struct{ *encoder }](ctx context.Context, nameOrFolder string, r role, opts Options) (*M, error) {
	e := &encoder{role: r, precision: cmp.Or(opts.Precision, Int8)}
	e.loadOnce = sync.OnceValues(func() (*loaded, error) {
		l, err := e.load()
		if err != nil {
			return nil, fmt.Errorf("model %q: %w", nameOrFolder, err)
		}
		return l, nil
	})
	if err := e.open(ctx, nameOrFolder, opts); err != nil {
		return nil, fmt.Errorf("model %q: %w", nameOrFolder, err)
	}
	return &M{e}, nil
}

func (e *encoder) open(ctx context.Context, name string, opts Options) (err error) {
	if bits[e.precision] == 0 {
		return fmt.Errorf("unknown precision %q: use %s, %s or %s", e.precision, Int8, Int16, Float32)
	}
	if e.folder, err = locate(ctx, name, opts); err != nil {
		return err
	}
	if e.config, err = e.folder.config(); err != nil {
		return err
	}
	if err := e.checkWeights(); err != nil {
		return err
	}
	weights := e.folder.manifest[weightsFile]
	if e.folder.manifest == nil {
		if name, weights, err = e.folder.name(); err != nil {
			return err
		}
	}
	e.adapter = adapters[weights]
	e.tuning = e.adapter.suffix()
	e.name = nameOf(name+e.tuning, e.precision)
	if e.role == asEmbedder {
		return e.readRecipe()
	}
	return nil
}

// Name is "<hub name>@<precision>", or "<folder's name>#<fingerprint>@<precision>".
// A tuned model has "+chats.<fingerprint>" before the "@".
func (e *encoder) Name() string { return e.name }

func nameOf(hubName string, precision Precision) string { return hubName + "@" + string(precision) }

// use runs work on the loaded model. It fails if the weights have been overwritten,
// since results would then mix two models.
func (e *encoder) use(ctx context.Context, work func(*loaded) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	l, err := e.loadOnce()
	if err != nil {
		return err
	}
	workErr := work(l)
	now, err := l.weights.Stat()
	if err == nil && (now.Size() != l.version.Size() || !now.ModTime().Equal(l.version.ModTime())) {
		return model.Fatal(fmt.Errorf("%s changed while it was in use: run again", l.weights.Name()))
	}
	return cmp.Or(err, workErr)
}

// encode runs the model on the sequence that prepare makes of each text, and returns
// what result, which is called concurrently, makes of its wanted vectors.
func encode[T any](ctx context.Context, e *encoder, texts []string,
	prepare func(l *loaded, text string) sequence,
	result func(l *loaded, s sequence, vectors []float32) T,
) ([]T, error) {
	results := make([]T, len(texts))
	for first := 0; first < len(texts); first += chunkTexts {
		if err := e.use(ctx, func(l *loaded) error {
			sequences := make([]sequence, min(chunkTexts, len(texts)-first))
			for i := range sequences {
				sequences[i] = prepare(l, texts[first+i])
				sequences[i].index = first + i
			}
			return l.bert.run(ctx, sequences, func(s sequence, vectors []float32) { results[s.index] = result(l, s, vectors) })
		}); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// pair makes the input for a query and a passage. If they do not fit, the longer is cut first.
func (l *loaded) pair(query, passage string) sequence {
	room := l.bert.config.MaxTokens() - 3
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
	return sequence{IDs: l.appendText(ids, second), Second: len(ids), tokens: second}
}

func (l *loaded) appendText(ids []int32, tokens []token) []int32 {
	for _, t := range tokens {
		ids = append(ids, t.ID)
	}
	return append(ids, l.Separator)
}
