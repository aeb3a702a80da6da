package locomo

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

// serve starts a loopback server, in an empty working folder with an empty cache.
func serve(t *testing.T, body string) (url string, requests *atomic.Int32) {
	t.Chdir(t.TempDir())
	t.Setenv("IRIS_CACHE", t.TempDir())
	requests = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		fmt.Fprint(w, body)
	}))
	t.Cleanup(server.Close)
	return server.URL, requests
}

var awkwardSum = fmt.Sprintf("%x", sha256.Sum256([]byte(awkward)))

func TestFindDownloadsOnceAndPrefersTheUsersCopy(t *testing.T) {
	url, requests := serve(t, awkward)
	for _, options := range []FindOptions{{}, {Path: DefaultPath}, {Offline: true}} {
		path, err := find(t.Context(), options, url, awkwardSum)
		if err != nil || !strings.HasPrefix(path, os.Getenv("IRIS_CACHE")) || requests.Load() != 1 {
			t.Fatalf("%+v: got %q, %v after %d requests", options, path, err, requests.Load())
		}
	}
	if err := os.MkdirAll(filepath.Dir(DefaultPath), 0o755); err != nil {
		t.Fatal(err)
	}
	for _, tt := range []struct{ flag, want string }{{"", DefaultPath}, {"mine.json", "mine.json"}} {
		if err := os.WriteFile(tt.want, nil, 0o644); err != nil {
			t.Fatal(err)
		}
		if path, err := find(t.Context(), FindOptions{Path: tt.flag}, url, awkwardSum); path != tt.want {
			t.Errorf("got %q, %v; want %q", path, err, tt.want)
		}
	}
}

func TestFindNeverReplacesANamedFile(t *testing.T) {
	url, requests := serve(t, awkward)
	_, err := find(t.Context(), FindOptions{Path: "typo.json"}, url, awkwardSum)
	if err == nil || !strings.Contains(err.Error(), "typo.json") || requests.Load() != 0 {
		t.Errorf("got %v after %d requests", err, requests.Load())
	}
}

func TestFindSaysWhereToGetTheFileAndWhereToPutIt(t *testing.T) {
	url, _ := serve(t, "<html>Sign in</html>")
	for _, options := range []FindOptions{{}, {Offline: true}} {
		_, err := find(t.Context(), options, url, awkwardSum)
		if err == nil || !strings.Contains(err.Error(), "get it from "+url+" and save it as "+DefaultPath) {
			t.Errorf("%+v: got %v", options, err)
		}
	}
	if _, err := os.Stat(filepath.Join(os.Getenv("IRIS_CACHE"), "locomo", "locomo10.json")); err == nil {
		t.Error("the wrong file was kept")
	}
}
