package server

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evimem-go/evimem"
)

func TestOnlyThePagesOwnFilesNeedNoToken(t *testing.T) {
	s := newSite(t, func(o *Options) { o.Token = "sesame" })
	page := s.call("GET /", "")
	s.expect(page, http.StatusOK, "page/main.js")
	same(t, "the policy", page.header.Get("Content-Security-Policy"), pagePolicy)
	s.expect(s.call("GET /page/main.js", ""), http.StatusOK, "import")
	s.expect(s.call("GET /", "", "Sec-Fetch-Site: cross-site"), http.StatusForbidden, "another origin")
	for _, line := range []string{"POST /", "GET /page", "GET /page/../memories", "GET /api/memories", "GET /api/import", "POST /api/import"} {
		s.expect(s.call(line, ""), http.StatusUnauthorized, "token")
	}
}

func TestOneFileIsNotSharedBetweenUsers(t *testing.T) {
	file := filepath.Join(t.TempDir(), "mine.db")
	s := newSite(t, func(o *Options) { o.File = file })
	s.expect(s.call("GET /api/memories", ""), http.StatusOK, `"mine.db"`)
	s.expect(s.call("POST /api/add", `{"text":"I keep bees."}`), http.StatusOK, "bees")
	s.expect(s.call("POST /api/list", ""), http.StatusOK, "bees")
	s.expect(s.call("POST /api/list?user_id=ada", ""), http.StatusBadRequest, "one memory")
	s.expect(s.call("GET /memories?user_id=ada", ""), http.StatusNotFound, "--dir")
	if _, err := os.Stat(s.folder); err == nil {
		t.Error("a folder of memories was made")
	}
}

// upload sends a form. A part is the name of a file, or a field as NAME=VALUE.
func (s *site) upload(cut int, parts ...string) response {
	var body strings.Builder
	form := multipart.NewWriter(&body)
	for _, part := range parts {
		if name, value, isField := strings.Cut(part, "="); isField {
			_ = form.WriteField(name, value)
		} else {
			file, _ := form.CreateFormFile("file", part)
			_, _ = file.Write([]byte("some words"))
		}
	}
	_ = form.Close()
	return s.call("POST /api/import?user_id=ada", body.String()[:body.Len()-cut], "Content-Type: "+form.FormDataContentType())
}

func TestAnUploadIsOneFileOrFolderAndLeavesNothingBehind(t *testing.T) {
	s := newSite(t, func(o *Options) {
		o.ReadExport = func(_ context.Context, path string, options map[string]string) (func(*evimem.Memory) (Imported, error), error) {
			if filepath.Base(path) == "bad.txt" {
				return nil, errors.New(path + ": not a conversation")
			}
			files, err := fs.Glob(os.DirFS(path), "*/*")
			return func(*evimem.Memory) (Imported, error) {
				return Imported{Report: fmt.Sprint(filepath.Base(path), files, options)}, nil
			}, err
		}
	})
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)

	for _, parts := range [][]string{{}, {"../a.txt"}, {"/a.txt"}, {"a/../../b.txt"}, {"a.txt", "b.txt"}, {"a.txt", "colour=red"}, {"a.txt", "source=" + strings.Repeat("x", 600)}} {
		s.expect(s.upload(0, parts...), http.StatusBadRequest, "one file")
	}
	s.expect(s.upload(70, "a.txt"), http.StatusBadRequest, "EOF")
	s.expect(s.upload(0, "bad.txt"), http.StatusBadRequest, `"bad.txt: not a conversation`)
	s.expect(s.call("GET /api/memories", ""), http.StatusOK, `"results":[]`)
	s.expect(s.upload(0, "team/general/1.json", "date-order=dmy", "team/random/2.json"), http.StatusOK, "team[general/1.json random/2.json] map[date-order:dmy]")
	s.expect(s.call("GET /api/import?user_id=ada", ""), http.StatusOK, `"total":0`)
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("%v was left behind", left)
	}
}
