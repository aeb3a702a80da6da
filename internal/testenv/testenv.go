// Package testenv gives tests the things that a fresh clone lacks: benchmark
// data and model weights. Without them a test skips with the reason, unless
// EVIMEM_TEST_STRICT is set, as it is in CI, where it fails.
package testenv

import (
	"os"
	"path/filepath"
	"testing"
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
