package clones

import (
	"archive/tar"
	"compress/gzip"
	"crypto/sha1"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/testenv"
)

// serve points a download at a mock of GitHub that holds a folder. The mock's
// replies pass through alter.
func serve(t *testing.T, d datasets.Download, folder string, alter func(path, reply string) string) datasets.Download {
	t.Setenv("IRIS_CACHE", t.TempDir())
	replies, tree := map[string]string{}, []map[string]string{{"path": "data/QA_final/../../../outside.jsonl", "type": "blob"}}
	testenv.Must(t, fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, _ error) error {
		if entry.IsDir() {
			tree = append(tree, map[string]string{"path": path, "type": "tree"})
			return nil
		}
		content, err := os.ReadFile(filepath.Join(folder, path))
		sum := sha1.Sum(fmt.Appendf(nil, "blob %d\x00%s", len(content), content))
		tree, replies["/raw/"+path] = append(tree, map[string]string{"path": path, "type": "blob", "sha": fmt.Sprintf("%x", sum)}), string(content)
		return err
	}))
	listing, err := json.Marshal(map[string]any{"tree": tree, "truncated": false})
	testenv.Must(t, err)
	replies["/tree"] = string(listing)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, alter(r.URL.Path, replies[r.URL.Path]))
	}))
	t.Cleanup(server.Close)
	d.Tree, d.URL = server.URL+"/tree", server.URL+"/raw/"
	return d
}

func TestADownloadReadsLikeAClone(t *testing.T) {
	for _, c := range []struct {
		benchmark     datasets.Benchmark
		download      int
		name, fixture string
		part          string
	}{
		{RealTalk(), 0, "realtalk", "realtalk", ""},
		{BEAM(), 0, "beam-100k", "beam", "chats/100K"},
		{BEAM(), 3, "beam-10m", "beam", "chats/10M"},
		{RHELM(), 0, "rhelm", "rhelm", ""},
	} {
		fixture := filepath.Join("testdata", c.fixture)
		d := serve(t, c.benchmark.Downloads[c.download], fixture, func(_, reply string) string { return reply })
		if _, err := d.Fetch(t.Context(), true, nil); d.Name != c.name || err == nil || !strings.Contains(err.Error(), "offline") {
			t.Errorf("%s, offline at first: %v", d.Name, err)
		}
		_, err := d.Fetch(t.Context(), false, io.Discard)
		testenv.Must(t, err)
		folder, err := d.Fetch(t.Context(), true, nil)
		testenv.Must(t, err)
		got, err := c.benchmark.Load(t.Context(), datasets.Source{Path: folder})
		testenv.Must(t, err)
		want, err := c.benchmark.Load(t.Context(), datasets.Source{Path: filepath.Join(fixture, c.part)})
		testenv.Must(t, err)
		if got.Source.SHA256 != want.Source.SHA256 || !c.benchmark.Recognise(got.Source) {
			t.Errorf("%s differs from its clone:\n%s", d.Name, cmp.Diff(want.Samples, got.Samples))
		}
	}
}

func TestABadDownloadIsNotKept(t *testing.T) {
	for want, edit := range map[string][2]string{
		"wrong checksum":        {"pottery", "poetry"},
		"listing is incomplete": {`"truncated":false`, `"truncated":true`},
	} {
		faults := make(chan struct{}, 1)
		faults <- struct{}{}
		d := serve(t, RealTalk().Downloads[0], "testdata/realtalk", func(_, reply string) string {
			if strings.Contains(reply, edit[0]) && len(faults) > 0 {
				<-faults
				return strings.ReplaceAll(reply, edit[0], edit[1])
			}
			return reply
		})
		if _, err := d.Fetch(t.Context(), false, nil); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "clone https://github.com/") {
			t.Errorf("got %v, want %q and advice", err, want)
		}
		if _, err := d.Fetch(t.Context(), false, nil); err != nil {
			t.Errorf("after %q: %v", want, err)
		}
	}
}

// unpack returns the folder that holds an archive's files.
func unpack(t *testing.T, path string) string {
	file, err := os.Open(path)
	testenv.Must(t, err)
	defer file.Close() //nolint:errcheck // only read from
	unzipped, err := gzip.NewReader(file)
	testenv.Must(t, err)
	archive, files, folder := tar.NewReader(unzipped), fstest.MapFS{}, t.TempDir()
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			testenv.Must(t, os.CopyFS(folder, files))
			return folder
		}
		testenv.Must(t, err)
		if header.Typeflag == tar.TypeReg {
			content, err := io.ReadAll(archive)
			testenv.Must(t, err)
			files[header.Name] = &fstest.MapFile{Data: content}
		}
	}
}

func TestTheDevelopmentData(t *testing.T) {
	type counts struct{ Samples, Turns, Questions, WithEvidence, Warnings int }
	for name, c := range map[string]struct {
		benchmark datasets.Benchmark
		want      counts
	}{
		"realtalk": {RealTalk(), counts{4, 3490, 288, 279, 2}},
		"beam":     {BEAM(), counts{9, 2614, 180, 161, 1}},
		"rhelm":    {RHELM(), counts{3, 7509, 289, 287, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			folder := unpack(t, testenv.Data(t, "benchmarks/"+name+"-dev.tar.gz"))
			data, err := c.benchmark.Load(t.Context(), datasets.Source{Path: filepath.Join(folder, name)})
			testenv.Must(t, err)
			got := counts{Samples: len(data.Samples), Questions: len(data.Cases()), Warnings: len(data.Warnings)}
			for _, s := range data.Samples {
				got.Turns += len(s.Turns)
				for _, turn := range s.Turns {
					if turn.At.IsZero() || strings.Contains(turn.Text, "->->") || name == "rhelm" && strings.Contains(turn.Text, "</") {
						t.Errorf("%s %s is undated or has markup: %.200s", s.ID, turn.ID, turn.Text)
					}
				}
			}
			for _, c := range data.Cases() {
				got.WithEvidence += min(1, len(c.Gold.Turns))
			}
			if got != c.want {
				t.Errorf("got %+v, want %+v; warnings %q", got, c.want, data.Warnings)
			}
		})
	}
}
