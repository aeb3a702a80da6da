package bert

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert/internal/transformer"
)

const (
	maxSpans      = 8
	maxSpanTokens = 30
)

// A Reader is an extractive question-answering model. It implements [model.Reader].
type Reader struct{ encoder *encoder }

// OpenReader opens the reader with a hub name or in a folder.
func OpenReader(ctx context.Context, nameOrFolder string, opts Options) (*Reader, error) {
	enc, err := open(ctx, nameOrFolder, transformer.SpanHead, opts)
	if err != nil {
		return nil, err
	}
	return &Reader{enc}, nil
}

// Name has the form of [Embedder.Name].
func (r *Reader) Name() string { return r.encoder.name }

// Read returns up to eight spans of each passage, made of whole words and at
// most 30 tokens long, unless one word is longer. Of a passage too long for the
// model it reads the beginning. NoAnswer means something only for a model that
// was trained on unanswerable questions, as the default was.
func (r *Reader) Read(ctx context.Context, question string, passages []string) ([]model.Reading, error) {
	readings, width := make([]model.Reading, len(passages)), r.encoder.width
	err := r.encoder.run(ctx, len(passages), func(l loaded, i int) input {
		in := l.pair(strings.TrimSpace(question), passages[i], r.encoder.maxTokens)
		in.Skip = in.at - 1
		return in
	}, func(l loaded, i int, in input, vectors []float32) {
		none := l.Logits(vectors[:width])
		var words []word
		for j, t := range in.tokens {
			if strings.TrimSpace(passages[i][t.Start:t.End]) != "" {
				logits := l.Logits(vectors[(1+j)*width:][:width])
				words = addToken(words, passages[i], word{t.Start, t.End, j, j, logits[0], logits[1]}, t.Continues)
			}
		}
		readings[i] = model.Reading{Spans: bestSpans(words), NoAnswer: none[0] + none[1]}
	})
	if err != nil {
		return nil, err
	}
	return readings, nil
}

// A word has the best start and end logits of its tokens.
type word struct {
	start, end            int // bytes
	firstToken, lastToken int
	opens, closes         float32
}

// addToken makes next a new word, or part of the last one.
func addToken(words []word, passage string, next word, continues bool) []word {
	// Tokenizers drop combining marks or set them apart, but they belong to the letter before.
	next.end = len(passage) - len(strings.TrimLeftFunc(passage[next.end:], unicode.IsMark))
	if len(words) == 0 {
		return append(words, next)
	}
	w := &words[len(words)-1]
	inside := next.start < w.end
	// A word's first token may be a bare space, which was never added.
	if !inside && (!continues || next.firstToken != w.lastToken+1) {
		return append(words, next)
	}
	w.end, w.lastToken = max(w.end, next.end), next.lastToken
	w.opens, w.closes = max(w.opens, next.opens), max(w.closes, next.closes)
	return words
}

// bestSpans returns the best runs of words, best first; of equals, the earlier.
func bestSpans(words []word) []model.Span {
	var best []model.Span
	for i, first := range words {
		for j, last := range words[i:] {
			if j > 0 && last.lastToken-first.firstToken >= maxSpanTokens {
				break
			}
			span, at := model.Span{Start: first.start, End: last.end, Score: first.opens + last.closes}, len(best)
			for at > 0 && best[at-1].Score < span.Score {
				at--
			}
			if at < maxSpans {
				best = slices.Insert(best[:min(len(best), maxSpans-1)], at, span)
			}
		}
	}
	return best
}
