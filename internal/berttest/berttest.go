// Package berttest gives tests the default local models from the user's cache.
// It never downloads: without the weights a test skips, or fails in CI.
package berttest

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model/bert"
)

// cacheDir is read before any test can point IRIS_CACHE elsewhere.
var cacheDir, _ = fetch.CacheDir()

// opened holds the models by kind, name and precision, so that a test binary loads each once.
var opened sync.Map

// Embedder returns the default embedder.
func Embedder(t testing.TB) *bert.Embedder {
	t.Helper()
	return Open(t, bert.OpenEmbedder, bert.DefaultEmbedder, bert.Int16)
}

// Reranker returns the default reranker.
func Reranker(t testing.TB) *bert.Reranker {
	t.Helper()
	return Open(t, bert.OpenReranker, bert.DefaultReranker, bert.Int16)
}

// Reader returns the default reader.
func Reader(t testing.TB) *bert.Reader {
	t.Helper()
	return Open(t, bert.OpenReader, bert.DefaultReader, bert.Int16)
}

// Writer returns the default writer.
func Writer(t testing.TB) *bert.Writer {
	t.Helper()
	return Open(t, bert.OpenWriter, bert.DefaultWriter, bert.Int16)
}

// Open returns any cached model.
func Open[M any](t testing.TB, open func(context.Context, string, bert.Options) (*M, error), name string, precision bert.Precision) *M {
	t.Helper()
	m, err := open(t.Context(), name, bert.Options{CacheDir: cacheDir, Offline: true, Precision: precision})
	if errors.Is(err, bert.ErrUnavailable) {
		testenv.Unavailable(t, "needs the weights of %s: go run ./scripts/fetchmodels", name)
	} else if err != nil {
		t.Fatal(err)
	}
	first, _ := opened.LoadOrStore(fmt.Sprintf("%T %s %s", m, name, precision), m)
	return first.(*M)
}
