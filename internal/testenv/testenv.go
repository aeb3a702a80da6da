// Package testenv holds what tests share, above all the things that a fresh
// clone lacks: benchmark data, model weights and a browser. Without them a test
// skips with the reason, unless EVIMEM_TEST_STRICT is set, as in CI, where it fails.
package testenv

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/evimem-go/evimem/internal/fetch"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/model/bert"
)

// Unavailable ends a test that lacks something from outside the repository.
func Unavailable(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("EVIMEM_TEST_STRICT") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Data returns the path of a file of other people's data, which is kept
// outside the repository: in EVIMEM_TEST_DATA, or else beside the checkout.
func Data(t testing.TB, name string) string {
	t.Helper()
	dir := os.Getenv("EVIMEM_TEST_DATA")
	if dir == "" {
		dir = filepath.Join(Root(t), "..", "shared")
	}
	path := filepath.Join(dir, filepath.FromSlash(name))
	if _, err := os.Stat(path); err != nil {
		Unavailable(t, "needs %s, which is not in the repository: set EVIMEM_TEST_DATA to the folder that holds it", name)
	}
	return path
}

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	for dir := startDir; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
	}
	t.Fatalf("no go.mod above %q", startDir)
	return ""
}

// startDir is read before any test can change directory.
var startDir, _ = os.Getwd()

// Must ends a test at an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Seed makes rapid's property tests repeatable, unless -rapid.seed names another seed.
func Seed(t testing.TB) {
	t.Helper()
	if seed := flag.Lookup("rapid.seed"); seed != nil && seed.Value.String() == "0" {
		Must(t, seed.Value.Set("1"))
	}
}

// Format1 returns the path of a copy of a file in testdata/v1, since opening it may migrate it.
func Format1(t testing.TB, name string) string { return copyOf(t, "v1", name) }

// Format2 is [Format1] for testdata/v2.
func Format2(t testing.TB, name string) string { return copyOf(t, "v2", name) }

func copyOf(t testing.TB, folder, name string) string {
	t.Helper()
	dir := t.TempDir()
	Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(Root(t), "testdata", folder))))
	return filepath.Join(dir, name)
}

// Lost compares decoded JSON with what a program read from it, and describes
// the keys and values that were lost. Keys that were added since do not count.
func Lost(t testing.TB, stored, read any) string {
	t.Helper()
	encoded, err := json.Marshal(read)
	Must(t, err)
	var kept any
	Must(t, json.Unmarshal(encoded, &kept))
	addedSince := cmp.FilterPath(func(p cmp.Path) bool {
		old, _ := p.Last().Values()
		_, isKey := p.Last().(cmp.MapIndex)
		return isKey && !old.IsValid()
	}, cmp.Ignore())
	return cmp.Diff(stored, kept, addedSince, cmpopts.EquateEmpty())
}

// KeepsRecords checks that a system's file has so many records of a kind, and
// that reading them as T loses none of their keys and changes no value.
func KeepsRecords[T any](t testing.TB, path, kind string, count int) {
	t.Helper()
	db, err := sqlite.Open(path, sqlite.Options{ReadOnly: true})
	Must(t, err)
	var list []byte
	Must(t, errors.Join(db.Get(&list, `SELECT json_group_array(json(body)) FROM records WHERE kind = ?`, kind), db.Close()))
	var stored []any
	var read []T
	Must(t, errors.Join(json.Unmarshal(list, &stored), json.Unmarshal(list, &read)))
	if diff := Lost(t, stored, read); diff != "" || len(read) != count {
		t.Errorf("%d records of the kind %s, want %d (-file +read):\n%s", len(read), kind, count, diff)
	}
}

// cacheDir is read before any test can point IRIS_CACHE elsewhere.
var cacheDir, _ = fetch.CacheDir()

// opened holds the models by kind, name and precision, so that a test binary loads each once.
var opened sync.Map

// Embedder returns the default embedder.
func Embedder(t testing.TB) *bert.Embedder {
	t.Helper()
	return Model(t, bert.OpenEmbedder, bert.DefaultEmbedder, "")
}

// Reranker returns the default reranker.
func Reranker(t testing.TB) *bert.Reranker {
	t.Helper()
	return Model(t, bert.OpenReranker, bert.DefaultReranker, "")
}

// Reader returns the default reader.
func Reader(t testing.TB) *bert.Reader {
	t.Helper()
	return Model(t, bert.OpenReader, bert.DefaultReader, "")
}

// Checker returns the default checker.
func Checker(t testing.TB) *bert.Checker {
	t.Helper()
	return Model(t, bert.OpenChecker, bert.DefaultChecker, "")
}

// Model returns any model that is in the user's cache. It never downloads one.
func Model[M any](t testing.TB, open func(context.Context, string, bert.Options) (*M, error), name string, precision bert.Precision) *M {
	t.Helper()
	m, err := open(t.Context(), name, bert.Options{CacheDir: cacheDir, Offline: true, Precision: precision})
	if errors.Is(err, bert.ErrUnavailable) {
		Unavailable(t, "needs the weights of %s: go run ./scripts/fetchmodels", name)
	}
	Must(t, err)
	first, _ := opened.LoadOrStore(fmt.Sprintf("%T %s %s", m, name, precision), m)
	return first.(*M)
}
