package bert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/model"
)

// An Embedder is a sentence-transformers model. It implements [model.Embedder].
type Embedder struct{ *encoder }

// OpenEmbedder opens the embedder with a hub name or in a folder.
func OpenEmbedder(ctx context.Context, nameOrFolder string, opts Options) (*Embedder, error) {
	return open[Embedder](ctx, nameOrFolder, asEmbedder, opts)
}

// Embed returns a vector of unit length for each text, or nil for a blank one.
// It adds the prefix that the model expects for the purpose.
func (e *Embedder) Embed(ctx context.Context, purpose model.Purpose, texts []string) ([][]float32, error) {
	prefix, ok := e.recipe.prefixes[purpose]
	if !ok {
		return nil, fmt.Errorf("unknown purpose %q: use %s or %s", purpose, model.ForQuery, model.ForPassage)
	}
	return embedTexts(ctx, e, prefix, texts, e.recipe.firstTokenOnly, func(_ *loaded, _ sequence, vectors []float32) []float32 {
		return unitMean(vectors, e.config.Width)
	})
}

// Tokens returns, for each text, a vector of unit length for each of its
// tokens, from the last layer. Texts are encoded as queries; special tokens and
// the prefix are left out. A blank text gets no vectors.
func (e *Embedder) Tokens(ctx context.Context, texts []string) ([][][]float32, error) {
	prefix, width := e.recipe.prefixes[model.ForQuery], e.config.Width
	return embedTexts(ctx, e, prefix, texts, false, func(_ *loaded, s sequence, vectors []float32) (each [][]float32) {
		for j, t := range s.tokens {
			if t.End > len(prefix) {
				each = append(each, unitMean(vectors[(1+j)*width:][:width], width))
			}
		}
		return each
	})
}

// embedTexts is encode for the texts that are not blank, each behind the prefix and cut to fit.
func embedTexts[T any](ctx context.Context, e *Embedder, prefix string, texts []string, firstOnly bool, result func(*loaded, sequence, []float32) T) ([]T, error) {
	prepare := func(l *loaded, text string) (s sequence) {
		if text = prefix + strings.TrimSpace(text); e.recipe.lowercase {
			text = strings.ToLower(text)
		}
		s.tokens = l.Encode(text, e.recipe.maxTokens-2)
		if s.IDs = l.appendText([]int32{l.First}, s.tokens); firstOnly {
			s.Skip = len(s.IDs) - 1
		}
		return s
	}
	return model.EmbedInBatches(texts, chunkTexts, func(batch []string) ([]T, error) { return encode(ctx, e.encoder, batch, prepare, result) })
}

// unitMean returns the mean of the vectors, scaled to unit length.
func unitMean(vectors []float32, width int) []float32 {
	sum := make([]float32, width)
	for vector := range slices.Chunk(vectors, width) {
		vek32.Add_Inplace(sum, vector)
	}
	var square float64
	for _, v := range sum {
		square += float64(v) * float64(v)
	}
	if length := float32(math.Sqrt(square)); length > 0 {
		for i := range sum {
			sum[i] /= length
		}
	}
	return sum
}

// A recipe says how an encoder becomes a sentence embedder.
type recipe struct {
	maxTokens      int
	lowercase      bool
	firstTokenOnly bool // rather than the mean of all tokens
	prefixes       map[model.Purpose]string
}

// readRecipe reads the sentence-transformers files. A model without them is
// pooled by the mean, as that library does.
func (e *encoder) readRecipe() error {
	var (
		modules  []struct{ Type string }
		pooling  map[string]any
		prompts  struct{ Prompts map[string]string }
		sentence struct {
			MaxTokens int  `json:"max_seq_length"`
			Lowercase bool `json:"do_lower_case"`
		}
	)
	f := e.folder
	if err := cmp.Or(f.readJSON(modulesFile, &modules), f.readJSON(poolingFile, &pooling),
		f.readJSON(promptsFile, &prompts), f.readJSON(sentenceFile, &sentence)); err != nil {
		return err
	}
	for _, m := range modules {
		if step := m.Type[strings.LastIndex(m.Type, ".")+1:]; !slices.Contains([]string{"Transformer", "Pooling", "Normalize"}, step) {
			return fmt.Errorf("%s: unsupported module %q", modulesFile, m.Type)
		}
	}
	// The model's own prompts come before those that its name suggests.
	query, passage := prompts.Prompts["query"], cmp.Or(prompts.Prompts["passage"], prompts.Prompts["document"])
	if query+passage == "" {
		query, passage = model.Prefixes(e.name, false)
	}
	e.recipe = recipe{
		maxTokens: min(e.config.MaxTokens(), max(minTokens, cmp.Or(sentence.MaxTokens, maxSize))),
		lowercase: sentence.Lowercase,
		prefixes:  map[model.Purpose]string{model.ForQuery: query, model.ForPassage: passage},
	}
	switch mode := poolingMode(pooling); mode {
	case "", "mean", "mean_tokens", "mean_sqrt_len_tokens": // equal, once scaled to unit length
	case "cls", "cls_token":
		e.recipe.firstTokenOnly = true
	default:
		return fmt.Errorf("%s: unsupported pooling %q: only the mean and the first token are implemented", poolingFile, mode)
	}
	return nil
}

// poolingMode reads both forms of the pooling file: one name, or a flag for each mode.
func poolingMode(pooling map[string]any) string {
	var modes []string
	for _, key := range slices.Sorted(maps.Keys(pooling)) {
		mode, isFlag := strings.CutPrefix(key, "pooling_mode_")
		switch value := pooling[key]; {
		case key == "pooling_mode":
			modes = append(modes, fmt.Sprint(value))
		case isFlag && value == true:
			modes = append(modes, mode)
		case key == "include_prompt" && value == false:
			modes = append(modes, "without the prompt")
		}
	}
	return strings.Join(modes, ", ")
}

// A Reranker is a cross-encoder with one output. It implements [model.Reranker].
type Reranker struct{ *encoder }

// OpenReranker opens the reranker with a hub name or in a folder.
func OpenReranker(ctx context.Context, nameOrFolder string, opts Options) (*Reranker, error) {
	return open[Reranker](ctx, nameOrFolder, asReranker, opts)
}

// Rerank returns a logit for each passage; higher is better. A passage too long
// for the model is judged by its beginning.
func (r *Reranker) Rerank(ctx context.Context, query string, passages []string) ([]float32, error) {
	return encode(ctx, r.encoder, passages, func(l *loaded, passage string) sequence {
		s := l.pair(query, passage)
		s.Skip = len(s.IDs) - 1
		return s
	}, func(l *loaded, _ sequence, first []float32) float32 {
		return l.bert.Logits(first)[0]
	})
}

const (
	maxSpans      = 8
	spansPerLine  = 2
	maxSpanTokens = 30
)

// A Reader is an extractive question-answering model. It implements [model.Reader].
type Reader struct{ *encoder }

// OpenReader opens the reader with a hub name or in a folder.
func OpenReader(ctx context.Context, nameOrFolder string, opts Options) (*Reader, error) {
	return open[Reader](ctx, nameOrFolder, asReader, opts)
}

// Read returns the best eight spans of each passage, and the best two of each of
// its lines, so that no line is drowned by another. Spans stay within a line, are
// made of whole words and are at most 30 tokens long, unless one word is longer.
// Of a passage too long for the model it reads the beginning. NoAnswer means
// something only for a model that was trained on unanswerable questions, as the
// default was.
func (r *Reader) Read(ctx context.Context, question string, passages []string) ([]model.Reading, error) {
	width := r.config.Width
	return encode(ctx, r.encoder, passages, func(l *loaded, passage string) sequence {
		s := l.pair(strings.TrimSpace(question), passage)
		s.Skip = s.Second - 1
		return s
	}, func(l *loaded, s sequence, vectors []float32) model.Reading {
		passage, none := passages[s.index], l.bert.Logits(vectors[:width])
		var words []word
		for j, t := range s.tokens {
			if strings.TrimSpace(passage[t.Start:t.End]) != "" {
				logits := l.bert.Logits(vectors[(1+j)*width:][:width])
				words = addToken(words, passage, word{t.Start, t.End, j, j, logits[0], logits[1]}, t.Continues)
			}
		}
		return model.Reading{Spans: spansByLine(passage, words), NoAnswer: none[0] + none[1]}
	})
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

// spansByLine returns the spans that [Reader.Read] promises, best first; of equals, the earlier.
func spansByLine(passage string, words []word) (kept []model.Span) {
	type lineSpan struct {
		model.Span
		line int
	}
	endsLine := func(i int) bool {
		return i+1 == len(words) || strings.Contains(passage[min(words[i].end, words[i+1].start):words[i+1].start], "\n")
	}
	var all []lineSpan
	line := 0
	for i, first := range words {
		for j, last := range words[i:] {
			if j > 0 && (last.lastToken-first.firstToken >= maxSpanTokens || endsLine(i+j-1)) {
				break
			}
			all = append(all, lineSpan{model.Span{Start: first.start, End: last.end, Score: first.opens + last.closes}, line})
		}
		if endsLine(i) {
			line++
		}
	}
	slices.SortFunc(all, func(a, b lineSpan) int { return cmp.Or(cmp.Compare(b.Score, a.Score), a.Start-b.Start, a.End-b.End) })
	better := make([]int, line) // how many spans of each line have gone before
	for i, s := range all {
		if i < maxSpans || better[s.line] < spansPerLine {
			kept = append(kept, s.Span)
		}
		better[s.line]++
	}
	return kept
}

// The models that take the defaults' places in other languages.
const (
	MultilingualEmbedder = "ibm-granite/granite-embedding-107m-multilingual"
	MultilingualReranker = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
)

// EmbedderByLanguage pairs an English embedder with the multilingual one, which is
// opened when a memory first needs it. Both go through wrap, such as a cache's.
func EmbedderByLanguage(e model.Embedder, opts Options, wrap func(model.Embedder) model.Embedder) model.ByLanguage {
	return model.ByLanguage{
		Embedder: wrap(e), OtherName: nameOf(MultilingualEmbedder, cmp.Or(opts.Precision, Int8)),
		Other: onFirstUse(opts, func(ctx context.Context) (model.Embedder, error) {
			other, err := OpenEmbedder(ctx, MultilingualEmbedder, opts)
			return wrap(other), err
		}),
	}
}

// RerankerByLanguage returns an English reranker that hands other languages to the
// multilingual one, which is opened when first needed. Both go through wrap.
func RerankerByLanguage(r model.Reranker, opts Options, wrap func(model.Reranker) model.Reranker) model.Reranker {
	return rerankerByLanguage{wrap(r), onFirstUse(opts, func(ctx context.Context) (model.Reranker, error) {
		other, err := OpenReranker(ctx, MultilingualReranker, opts)
		return wrap(other), err
	})}
}

type rerankerByLanguage struct {
	model.Reranker
	other func(context.Context) (model.Reranker, error)
}

func (r rerankerByLanguage) Rerank(ctx context.Context, query string, passages []string) ([]float32, error) {
	if !english.Is(query + "\n" + strings.Join(passages, "\n")) {
		if other, err := r.other(ctx); err != nil {
			return nil, err
		} else if other != nil {
			return other.Rerank(ctx, query, passages)
		}
	}
	return r.Reranker.Rerank(ctx, query, passages)
}

// onFirstUse returns a function that opens a model once. It gives nil for one that
// cannot be had, and says so, so that a machine with no network goes on with what it has.
func onFirstUse[T any](opts Options, open func(context.Context) (T, error)) func(context.Context) (T, error) {
	var (
		mu     sync.Mutex
		opened T
		tried  bool
	)
	return func(ctx context.Context) (T, error) {
		mu.Lock()
		defer mu.Unlock()
		if tried {
			return opened, nil
		}
		switch m, err := open(ctx); {
		case err == nil:
			opened = m
		case !errors.Is(err, ErrUnavailable):
			return opened, err
		case opts.Progress != nil:
			fmt.Fprintf(opts.Progress, "warning: this text is not English, but only the English model can be used: %v\n", err)
		}
		tried = true
		return opened, nil
	}
}
