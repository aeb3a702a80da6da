package remote

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"github.com/evimem-go/evimem/model"
)

const (
	batchSize = 100 // the most that Gemini takes
	// A token is at least a byte, so this fits the usual limit of 8,191 tokens in any script.
	maxTextBytes = 8000
	minTextBytes = 128
)

// A Vectorizer sends one batch once. It returns the vectors in order, and the
// number of tokens billed, or 0 if the server does not say.
type Vectorizer func(ctx context.Context, purpose model.Purpose, texts []string) ([][]float32, int, error)

// An Embedder is a model.Embedder on a server.
type Embedder struct {
	route
	vectorize  Vectorizer
	prefixes   map[model.Purpose]string // nil for a model that needs none
	dimensions int                      // as the user asked; 0 leaves it to the model
	width      atomic.Int64             // learnt from the first reply unless the user chose it
}

// Embedder returns the named model. Dimensions is 0 unless the user chose a width.
func (c *Client) Embedder(name string, dimensions int, vectorize Vectorizer) *Embedder {
	e := &Embedder{route: route{client: c, name: name}, vectorize: vectorize, dimensions: dimensions}
	e.width.Store(int64(dimensions))
	if query, passage := model.Prefixes(name, true); query != "" {
		e.prefixes = map[model.Purpose]string{model.ForQuery: query, model.ForPassage: passage}
	}
	return e
}

// Name implements model.Embedder. A chosen width, or the use of prefixes, makes
// a vector space of its own.
func (e *Embedder) Name() string {
	name := e.name
	if e.dimensions != 0 {
		name += fmt.Sprint("@", e.dimensions)
	}
	if e.prefixes != nil {
		name += model.Prefixed
	}
	return name
}

// Embed implements model.Embedder.
func (e *Embedder) Embed(ctx context.Context, purpose model.Purpose, texts []string) ([][]float32, error) {
	return model.EmbedInBatches(texts, batchSize, func(batch []string) ([][]float32, error) {
		for i, text := range batch {
			batch[i] = cut(validText(text), maxTextBytes)
		}
		return e.embedBatch(ctx, purpose, batch)
	})
}

// cut shortens text on a rune boundary, and never to a blank.
func cut(text string, bytes int) string {
	if len(text) > bytes {
		text = strings.TrimSpace(text)
	}
	if len(text) <= bytes {
		return text
	}
	for !utf8.RuneStart(text[bytes]) {
		bytes--
	}
	return text[:bytes]
}

var saysBatchSize = regexp.MustCompile(`(?i)batch|too many|at most \d+`)

// embedBatch halves a batch that the server finds too big. A text is halved only
// once it is alone, so that its vector never depends on its neighbours.
func (e *Embedder) embedBatch(ctx context.Context, purpose model.Purpose, texts []string) ([][]float32, error) {
	var vectors [][]float32
	probe := e.attempt(purpose, []string{"ok"}, new([][]float32))
	err := e.call(ctx, e.attempt(purpose, texts, &vectors), probe)
	f := rejection(err)
	switch {
	case f == nil:
		return vectors, err
	case len(texts) > 1 && (f.tooLong() || saysBatchSize.MatchString(f.message)):
		first, err := e.embedBatch(ctx, purpose, texts[:len(texts)/2])
		if err != nil {
			return nil, err
		}
		second, err := e.embedBatch(ctx, purpose, texts[len(texts)/2:])
		return append(first, second...), err
	case f.tooLong() && len(texts[0]) > minTextBytes:
		return e.embedBatch(ctx, purpose, []string{cut(texts[0], len(texts[0])/2)})
	}
	return nil, e.settle(ctx, time.Now(), f, probe)
}

func (e *Embedder) attempt(purpose model.Purpose, texts []string, result *[][]float32) attempt {
	texts = slices.Clone(texts)
	for i, text := range texts {
		texts[i] = e.prefixes[purpose] + text
	}
	return func(ctx context.Context) error {
		vectors, tokens, err := e.vectorize(ctx, purpose, texts)
		if err != nil {
			return err
		}
		usage := model.Usage{Role: model.EmbedRole, Model: e.Name(), Calls: 1, Tokens: model.Tokens{Input: tokens}}
		if tokens <= 0 {
			usage.Tokens.Input, usage.Estimated = model.EstimateTokens(texts...), 1
		}
		model.Record(ctx, usage)
		if len(vectors) != len(texts) {
			return Refusal("%d vectors came back for %d texts", len(vectors), len(texts))
		}
		for _, vector := range vectors {
			if err := e.normalize(vector); err != nil {
				return err
			}
		}
		*result = vectors
		return nil
	}
}

func (e *Embedder) normalize(vector []float32) error {
	var squares float64
	for _, x := range vector {
		squares += float64(x) * float64(x)
	}
	if !(squares > 0) || math.IsInf(squares, 0) {
		return Refusal("a vector came back empty, zero or not finite")
	}
	e.width.CompareAndSwap(0, int64(len(vector)))
	if width := e.width.Load(); int64(len(vector)) != width {
		return Refusal("a vector came back with %d dimensions, not %d", len(vector), width)
	}
	length := math.Sqrt(squares)
	// Scaling a vector that is of unit length already would only add rounding.
	if math.Abs(length-1) > 1e-6 {
		for i, x := range vector {
			vector[i] = float32(float64(x) / length)
		}
	}
	return nil
}
