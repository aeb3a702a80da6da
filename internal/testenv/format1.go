package testenv

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

// Format1 returns the path of a copy of a file in testdata/v1, since opening it may migrate it.
func Format1(t testing.TB, name string) string {
	t.Helper()
	dir := t.TempDir()
	Must(t, os.CopyFS(dir, os.DirFS(filepath.Join(Root(t), "testdata", "v1"))))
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
