package benchmark

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

const published = "the published file"

// serve starts a loopback server, in an empty working folder with an empty cache.
func serve(t *testing.T, body string) (source locomoSource, requests *atomic.Int32) {
	t.Chdir(t.TempDir())
	t.Setenv("IRIS_CACHE", t.TempDir())
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return locomoSource{server.URL, fmt.Sprintf("%x", sha256.Sum256([]byte(published)))}, requests
}

func TestFindDownloadsOnceAndPrefersTheUsersCopy(t *testing.T) {
	source, requests := serve(t, published)
	for _, options := range []struct {
		name    string
		offline bool
	}{{}, {name: LoCoMoPath}, {offline: true}} {
		path, err := source.find(t.Context(), options.name, options.offline, nil)
		if err != nil || !strings.HasPrefix(path, os.Getenv("IRIS_CACHE")) || requests.Load() != 1 {
			t.Fatalf("%+v: got %q, %v after %d requests", options, path, err, requests.Load())
		}
	}
	if err := os.MkdirAll(filepath.Dir(LoCoMoPath), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct{ flag, want string }{{"", LoCoMoPath}, {"mine.json", "mine.json"}} {
		if err := os.WriteFile(tt.want, nil, 0o644); err != nil {
			t.Fatal(err)
		}
		if path, err := source.find(t.Context(), tt.flag, false, nil); path != tt.want {
			t.Errorf("got %q, %v; want %q", path, err, tt.want)
		}
	}
}

func TestFindNeverReplacesANamedFile(t *testing.T) {
	source, requests := serve(t, published)
	_, err := source.find(t.Context(), "typo.json", false, nil)
	if err == nil || !strings.Contains(err.Error(), "typo.json") || requests.Load() != 0 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestFindSaysWhereToGetTheFileAndWhereToPutIt(t *testing.T) {
	source, _ := serve(t, "<html>Sign in</html>")
	for _, offline := range []bool{false, true} {
		_, err := source.find(t.Context(), "", offline, nil)
		if err == nil || !strings.Contains(err.Error(), "get it from "+source.url+" and save it as "+LoCoMoPath) {
			t.Errorf("offline %v: got %v", offline, err)
		}
	}
	if _, err := os.Stat(filepath.Join(os.Getenv("IRIS_CACHE"), "locomo", "locomo10.json")); err == nil {
		t.Error("the wrong file was kept")
	}
}
