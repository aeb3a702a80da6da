package modeltest

import (
	"context"
	"hash/fnv"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/evimem-go/evimem/model"
)

// An Embedder is a deterministic bag-of-words model.Embedder. At width 64 it
// gives the vectors of the Python version's test databases.
type Embedder struct {
	// Fail, if set, sees every text that is not blank; an error fails the whole call.
	Fail func(text string) error

	name  string
	width int
	mu    sync.Mutex
	texts []string
}

// NewEmbedder returns an Embedder with the given name and vector width.
func NewEmbedder(name string, width int) *Embedder {
	return &Embedder{name: name, width: width}
}

// Name implements model.Embedder.
func (e *Embedder) Name() string { return e.name }

// Embed implements model.Embedder.
func (e *Embedder) Embed(ctx context.Context, _ model.Purpose, texts []string) ([][]float32, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	e.mu.Lock()
	e.texts = append(e.texts, texts...)
	e.mu.Unlock()
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		if strings.TrimSpace(text) == "" {
			continue
		}
		if e.Fail != nil {
			if err := e.Fail(text); err != nil {
				return nil, err
			}
		}
		vectors[i] = Vector(text, e.width)
	}
	return vectors, nil
}

// Texts returns every text that Embed was given so far, in order of arrival.
func (e *Embedder) Texts() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.texts)
}

var stopWords = strings.Fields("a an and at did do does for how in is of on s the to was what when where which who")

// Vector hashes the words of text into a vector of unit length. A text with no
// ASCII word but stop words counts as one word.
func Vector(text string, width int) []float32 {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	words = slices.DeleteFunc(words, func(word string) bool { return slices.Contains(stopWords, word) })
	if len(words) == 0 {
		words = []string{text}
	}
	slots := make([]float64, width)
	for _, word := range words {
		hash := fnv.New32a()
		hash.Write([]byte(word))
		h := hash.Sum32()
		slots[h%uint32(width)] += 1 + float64(h>>24)/1024
	}
	var squares float64
	for _, x := range slots {
		squares += x * x
	}
	vector := make([]float32, width)
	for i, x := range slots {
		vector[i] = float32(x / math.Sqrt(squares))
	}
	return vector
}
