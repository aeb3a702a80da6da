package bert

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/model"
)

// The models that take the defaults' places in other languages.
const (
	MultilingualEmbedder = "ibm-granite/granite-embedding-107m-multilingual"
	MultilingualReranker = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
)

// EmbedderByLanguage pairs an English embedder with the multilingual one, which is
// opened when a memory first needs it. Both go through wrap, such as a cache's.
func EmbedderByLanguage(e model.Embedder, opts Options, wrap func(model.Embedder) model.Embedder) model.ByLanguage {
	return model.ByLanguage{
		Embedder: wrap(e), OtherName: nameOf(MultilingualEmbedder, opts.Precision),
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
