package bert_test

import (
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

// embed opens a model and uses it once.
func embed(t *testing.T, name string, opts bert.Options) error {
	e, err := bert.OpenEmbedder(t.Context(), name, opts)
	if err == nil {
		_, err = e.Embed(t.Context(), model.ForQuery, []string{"red boat"})
	}
	return err
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
		t.Errorf("got %v, want one line with %q", err, want)
	}
}

func TestBadFolderIsExplained(t *testing.T) {
	m, poisoned := newTiny(1), newTiny(1)
	poisoned["bert.embeddings.LayerNorm.bias"][0][3] = math.NaN()
	weights := m.files()["model.safetensors"]
	config := func(old, replacement string) string { return strings.Replace(tinyConfig, old, replacement, 1) }
	for _, tc := range []struct{ file, content, want string }{
		{"config.json", "", "no config.json"},
		{"config.json", "<html>", "config.json: invalid character"},
		{"config.json", "\xff\xfe{\x00}\x00", "UTF-16"},
		{"config.json", config(`"bert"`, `"mpnet"`), `unsupported architecture "mpnet"`},
		{"config.json", config(`{`, `{"hidden_act": "relu",`), `unsupported activation "relu"`},
		{"config.json", config(`{`, `{"position_embedding_type": "alibi",`), "unsupported position embeddings"},
		{"config.json", config(`heads": 2`, `heads": 0`), "missing or impossible"},
		{"config.json", config(`heads": 2`, `heads": 4`), "multiples of 16"},
		{"config.json", config(`layers": 2`, `layers": 3`), `no tensor "encoder.layer.2.`},
		{"config.json", config("48", "64"), "has shape [48 32], want [64 32]"},
		{"model.safetensors", "", "no model.safetensors"},
		{"model.safetensors", weights[:len(weights)-1], "cut short"},
		{"model.safetensors", "version https://git-lfs.github.com/spec/v1", "git lfs pull"},
		{"model.safetensors", poisoned.files()["model.safetensors"], "holds NaN"},
		{"vocab.txt", "", "no tokenizer"},
		{"vocab.txt", "a\nb", "lacks [CLS]"},
		{"vocab.txt", strings.Join(tinyWords, "\n") + "\nextra", "17 tokens, but the model only 16"},
		{"tokenizer.json", `{"model": {"type": "WordLevel"}}`, "unsupported tokenizer"},
		{"modules.json", `[{"type": "sentence_transformers.models.Dense"}]`, "unsupported module"},
		{"1_Pooling/config.json", `{"pooling_mode_max_tokens": true}`, `unsupported pooling "max_tokens"`},
	} {
		wantError(t, embed(t, m.save(t, "tiny", map[string]string{tc.file: tc.content}), bert.Options{}), tc.want)
	}

	delete(m, "qa_outputs.weight")
	dir := m.save(t, "tiny", nil)
	_, err := bert.OpenReader(t.Context(), dir, bert.Options{})
	wantError(t, err, "cannot serve as a reader")
	wantError(t, embed(t, dir, bert.Options{Precision: "int4"}), "use int8, int16 or float32")
}

func TestWeightsMayBeDeletedButNotOverwrittenWhileInUse(t *testing.T) {
	for _, overwrite := range []bool{false, true} {
		dir := newTiny(1).save(t, "tiny", nil)
		e, path := must(bert.OpenEmbedder(t.Context(), dir, bert.Options{})), filepath.Join(dir, "model.safetensors")
		before := must(e.Embed(t.Context(), model.ForQuery, []string{"red boat"}))
		if overwrite {
			writeFile(t, path, newTiny(2).files()["model.safetensors"])
			_ = os.Chtimes(path, time.Time{}, time.Now().Add(time.Minute)) // the file system's clock is coarse
		} else {
			_ = os.Remove(path) // Windows refuses
		}
		after, err := e.Embed(t.Context(), model.ForQuery, []string{"red boat"})
		if overwrite {
			wantError(t, err, "changed while it was in use")
		} else if err != nil || !slices.Equal(after[0], before[0]) {
			t.Errorf("after deletion: got %v, %v; want %v", after, err, before)
		}
	}
}

func TestNameFollowsContentAndPrecision(t *testing.T) {
	name := func(seed uint64, changes map[string]string, precision bert.Precision) string {
		return must(bert.OpenEmbedder(t.Context(), newTiny(seed).save(t, "tiny", changes), bert.Options{Precision: precision})).Name()
	}
	base := name(1, nil, "")
	if moved := name(1, nil, bert.Int8); moved != base {
		t.Errorf("a copy is called %q, want %q", moved, base)
	}
	for _, other := range []string{
		name(2, nil, ""), name(1, nil, bert.Float32), name(1, map[string]string{"1_Pooling/config.json": `{"pooling_mode": "cls"}`}, ""),
	} {
		if other == base {
			t.Errorf("a different model is also called %q", base)
		}
	}
}

// A hub serves a tiny model under any name.
type hub struct {
	opts              bert.Options
	requests, weights atomic.Int32
}

func newHub(t *testing.T, files map[string]string) *hub {
	t.Setenv("HF_TOKEN", "secret")
	t.Setenv("HF_HUB_OFFLINE", "")
	h := new(hub)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		h.requests.Add(1)
		_, file, _ := strings.Cut(r.URL.Path, "/resolve/main/")
		if file == "model.safetensors" {
			h.weights.Add(1)
		}
		if content, ok := files[file]; ok && r.Header.Get("Authorization") == "Bearer secret" {
			fmt.Fprint(w, content)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	h.opts = bert.Options{CacheDir: t.TempDir(), Endpoint: server.URL + "/"}
	return h
}

func TestModelIsDownloadedOnce(t *testing.T) {
	h := newHub(t, newTiny(1).files())
	t.Setenv("HF_ENDPOINT", h.opts.Endpoint)
	t.Setenv("IRIS_CACHE", h.opts.CacheDir)
	var wg sync.WaitGroup
	for range 3 {
		wg.Go(func() {
			if err := embed(t, "acme/tiny", bert.Options{}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	before := h.requests.Load()
	e := must(bert.OpenEmbedder(t.Context(), "acme/tiny", h.opts))
	if h.weights.Load() != 1 || h.requests.Load() != before || e.Name() != "acme/tiny@int8" {
		t.Errorf("%s: %d downloads, then %d requests; want 1, then 0", e.Name(), h.weights.Load(), h.requests.Load()-before)
	}
}

func TestDamagedCacheHeals(t *testing.T) {
	files := newTiny(1).files()
	weights := files["model.safetensors"]
	for _, tc := range []struct{ file, content, firstError string }{
		{"model.safetensors", weights[:len(weights)/2], ""},
		{"vocab.txt", strings.Replace(files["vocab.txt"], "red", "rod", 1), ""},
		{"config.json", "", ""},
		{"manifest.json", "{", ""},
		{"model.safetensors", weights[:len(weights)-4] + "rot!", "run again"},
		{"model.safetensors", "rot!" + weights[4:], "run again"},
	} {
		h := newHub(t, files)
		must(bert.OpenEmbedder(t.Context(), "acme/tiny", h.opts))
		dir := filepath.Join(h.opts.CacheDir, "models", "acme--tiny")
		writeFile(t, filepath.Join(dir, tc.file), tc.content)
		if tc.firstError != "" {
			wantError(t, embed(t, "acme/tiny", h.opts), tc.firstError)
		}
		if err := embed(t, "acme/tiny", h.opts); err != nil {
			t.Errorf("after damage to %s: %v", tc.file, err)
		}
		for file, want := range files {
			if string(must(os.ReadFile(filepath.Join(dir, file)))) != want {
				t.Errorf("after damage to %s, %s is wrong", tc.file, file)
			}
		}
	}
}

func TestUnavailable(t *testing.T) {
	full, empty := newHub(t, newTiny(1).files()), newHub(t, nil)
	portal := newHub(t, map[string]string{"config.json": "<html>Please sign in</html>"})
	offline, dead := full.opts, full.opts
	offline.Offline = true
	server := httptest.NewServer(nil)
	server.Close()
	dead.Endpoint = server.URL
	for _, tc := range []struct {
		name string
		opts bert.Options
		want string
	}{
		{"acme/tiny", offline, "downloads are off"},
		{"acme/tiny", dead, "cannot reach"},
		{"acme/tiny", empty.opts, "404"},
		{"acme/tiny", portal.opts, "not JSON"},
		{"../acme/tiny", full.opts, "neither a folder nor a hub name"},
		{bert.DefaultEmbedder, full.opts, "wrong checksum"},
	} {
		err := embed(t, tc.name, tc.opts)
		wantError(t, err, tc.want)
		if !errors.Is(err, bert.ErrUnavailable) {
			t.Errorf("%v is not ErrUnavailable", err)
		}
	}
}

func TestUnsupportedModelIsRefusedBeforeItsWeights(t *testing.T) {
	files := newTiny(1).files()
	files["config.json"] = `{"model_type": "mpnet"}`
	h := newHub(t, files)
	wantError(t, embed(t, "acme/tiny", h.opts), "unsupported architecture")
	if h.weights.Load() != 0 {
		t.Error("the weights were downloaded")
	}
}

func TestHubOfflineSendsNothing(t *testing.T) {
	h := newHub(t, newTiny(1).files())
	t.Setenv("HF_HUB_OFFLINE", "1")
	wantError(t, embed(t, "acme/tiny", h.opts), "downloads are off")
	if h.requests.Load() != 0 {
		t.Errorf("%d requests", h.requests.Load())
	}
}

func TestADefaultModelIsAskedForByItsRevision(t *testing.T) {
	paths := make(chan string, 10)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		paths <- r.URL.Path
		http.NotFound(w, r)
	}))
	defer server.Close()
	wantError(t, embed(t, bert.DefaultEmbedder, bert.Options{CacheDir: t.TempDir(), Endpoint: server.URL}), "404")
	if first := <-paths; !regexp.MustCompile(`/resolve/[0-9a-f]{40}/config.json$`).MatchString(first) {
		t.Errorf("asked for %s", first)
	}
}
