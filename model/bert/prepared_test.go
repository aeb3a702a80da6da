package bert_test

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

// A cachedTiny is a downloaded model that has not been used yet.
type cachedTiny struct {
	opts              bert.Options
	weights, prepared string
}

func newCachedTiny(t *testing.T, seed uint64) cachedTiny {
	opts := newHub(t, newTiny(seed).files()).opts
	dir := must(bert.OpenEmbedder(t.Context(), "acme/tiny", opts)).Dir()
	return cachedTiny{opts, filepath.Join(dir, "model.safetensors"), filepath.Join(dir, "int8.prepared")}
}

// vectorOf opens a model anew, as a start of the program does.
func vectorOf(t *testing.T, name string, opts bert.Options) []float32 {
	return must(must(bert.OpenEmbedder(t.Context(), name, opts)).Embed(t.Context(), model.ForQuery, []string{"red boats"}))[0]
}

func TestPreparedFileIsUsedAndChangesNoBit(t *testing.T) {
	c, dir := newCachedTiny(t, 1), newTiny(1).save(t, "tiny", nil)
	want := vectorOf(t, dir, bert.Options{})
	if files := must(os.ReadDir(dir)); len(files) != 3 {
		t.Errorf("a folder of the user's now holds %v", files)
	}
	var starts sync.WaitGroup
	for range 8 {
		starts.Go(func() {
			for range 2 {
				if got := vectorOf(t, "acme/tiny", c.opts); !slices.Equal(got, want) {
					t.Errorf("got %v, want %v", got, want)
				}
			}
		})
	}
	starts.Wait()

	floats := c.opts
	floats.Precision = bert.Float32
	if !slices.Equal(vectorOf(t, "acme/tiny", floats), vectorOf(t, dir, floats)) {
		t.Error("float32 is changed by the prepared file")
	}

	// With another model's layers behind this one's key, results show what is read.
	mine, other := newCachedTiny(t, 1), newCachedTiny(t, 2)
	vectorOf(t, "acme/tiny", mine.opts)
	vectorOf(t, "acme/tiny", other.opts)
	writeFile(t, mine.prepared, string(must(os.ReadFile(mine.prepared))[:64])+string(must(os.ReadFile(other.prepared))[64:]))
	if slices.Equal(vectorOf(t, "acme/tiny", mine.opts), want) {
		t.Error("the prepared file is not read")
	}
}

func TestBadPreparedFileIsReplaced(t *testing.T) {
	other := newCachedTiny(t, 2)
	vectorOf(t, "acme/tiny", other.opts)
	for name, spoil := range map[string]func(whole []byte) []byte{
		"empty":     func([]byte) []byte { return nil },
		"cut short": func(whole []byte) []byte { return whole[:len(whole)-1] },
		"stale":     func([]byte) []byte { return must(os.ReadFile(other.prepared)) },
	} {
		c := newCachedTiny(t, 1)
		want, whole := vectorOf(t, "acme/tiny", c.opts), must(os.ReadFile(c.prepared))
		writeFile(t, c.prepared, string(spoil(whole)))
		writeFile(t, partOf(c.prepared), "left by a killed run")
		if !slices.Equal(vectorOf(t, "acme/tiny", c.opts), want) || !bytes.Equal(must(os.ReadFile(c.prepared)), whole) {
			t.Errorf("%s: the result or the new file is wrong", name)
		}
	}
}

func TestModelWorksWhereItCannotBePrepared(t *testing.T) {
	want := vectorOf(t, newTiny(1).save(t, "tiny", nil), bert.Options{})
	// Folders are in the way of each step in turn, since permissions do not stop root.
	for _, name := range []string{"int8.prepared.lock", ".int8.prepared.tmp", "int8.prepared"} {
		c := newCachedTiny(t, 1)
		writeFile(t, filepath.Join(filepath.Dir(c.prepared), name, "file"), "")
		for range 2 {
			if !slices.Equal(vectorOf(t, "acme/tiny", c.opts), want) {
				t.Errorf("without %s the result is wrong", name)
			}
		}
		if info, err := os.Stat(partOf(c.prepared)); err == nil && !info.IsDir() {
			t.Error("a partial file is left")
		}
	}
}

func TestWeightsAreCheckedAgainOnceWritten(t *testing.T) {
	c := newCachedTiny(t, 1)
	want := vectorOf(t, "acme/tiny", c.opts)
	writeFile(t, c.weights, newTiny(2).files()["model.safetensors"])
	_ = os.Chtimes(c.weights, time.Time{}, time.Now().Add(time.Minute))
	wantError(t, embed(t, "acme/tiny", c.opts), "run again")
	if !slices.Equal(vectorOf(t, "acme/tiny", c.opts), want) {
		t.Error("the new download gives another result")
	}
}

func TestMappingOutlivesItsFileAndTheCollector(t *testing.T) {
	c := newCachedTiny(t, 1)
	want := vectorOf(t, "acme/tiny", c.opts)
	e := must(bert.OpenEmbedder(t.Context(), "acme/tiny", c.opts))
	for range 3 {
		if got := must(e.Embed(t.Context(), model.ForQuery, []string{"red boats"}))[0]; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		_ = os.Remove(c.prepared)
		runtime.GC()
	}
}

// partOf is where a file lies until it is whole.
func partOf(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".tmp")
}
