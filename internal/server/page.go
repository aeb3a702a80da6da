package server

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"mime"
	"mime/multipart"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/lacemem"
)

//go:embed page
var pageFiles embed.FS

// pagePolicy lets the page load and call only this server. Trusted Types make
// it an error for its script to parse any string as HTML.
const pagePolicy = "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// pageFile finds the file of the page that a request is for. These hold nothing
// of any memory, so the page may load and then ask for the token.
func pageFile(r *http.Request) (name string, isPage bool) {
	name = cmp.Or(strings.TrimPrefix(r.URL.Path, "/"), "page/index.html")
	info, err := fs.Stat(pageFiles, name)
	return name, err == nil && !info.IsDir() && (r.Method == http.MethodGet || r.Method == http.MethodHead)
}

// servedMemories tells the page what it can choose from.
func (s *Server) servedMemories(r *http.Request) (any, error) {
	if s.opts.File != "" {
		return object{"file": filepath.Base(s.opts.File)}, nil
	}
	return s.listEntities(r)
}

// An ExportReader reads the file or folder at a path, with some of the
// [exportOptions], and returns what adds it to a memory. It is given to the
// server, which may not import the readers of benchmarks.
type ExportReader func(ctx context.Context, path string, options map[string]string) (add func(*evimem.Memory) (Imported, error), err error)

// exportOptions are named as the flags of iris add.
var exportOptions = []string{"source", "user", "timezone", "date-order", "encoding", "indices", "restore"}

// Imported is what became of an export's messages.
type Imported struct {
	Added     int    `json:"added"`
	Forgotten int    `json:"forgotten"`
	Report    string `json:"report"` // as iris add prints it
}

func (s *Server) importExport(r *http.Request, use access) (_ any, err error) {
	folder, err := os.MkdirTemp("", "iris-upload-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	var add func(*evimem.Memory) (Imported, error)
	name, options, err := saveUpload(r, folder)
	if err == nil {
		add, err = s.opts.ReadExport(r.Context(), filepath.Join(folder, name), options)
	}
	if errors.As(err, new(*http.MaxBytesError)) {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the export is larger than %d GiB, which is the limit here: use iris add", maxUploadBytes>>30)
	} else if err != nil {
		return nil, refuse(http.StatusBadRequest, "%s", strings.ReplaceAll(err.Error(), folder+string(filepath.Separator), ""))
	}
	var imported Imported
	err = use(r.Context(), true, func(m *evimem.Memory) (err error) {
		s.imports.Store(m, progress{})
		defer s.imports.Delete(m)
		imported, err = add(m)
		return err
	})
	return imported, err
}

const (
	maxUploadBytes = 2 << 30
	maxUploadParts = 100_000
)

var errUploadForm = fmt.Errorf("send a whole multipart form with one file, or up to %d of one folder, and at most the short fields %s",
	maxUploadParts, strings.Join(exportOptions, ", "))

// saveUpload writes a form's files under their own names, which tell the chat's.
// They must be one file or lie in one folder, whose name it returns.
func saveUpload(r *http.Request, folder string) (top string, options map[string]string, err error) {
	r.Body = http.MaxBytesReader(nil, r.Body, maxUploadBytes)
	form, err := r.MultipartReader()
	options = map[string]string{}
	for parts := 0; err == nil && parts < maxUploadParts; parts++ {
		var part *multipart.Part
		if part, err = form.NextPart(); err != nil {
			break
		}
		_, disposition, _ := mime.ParseMediaType(part.Header.Get("Content-Disposition")) // FileName would drop the folders
		first, _, _ := strings.Cut(disposition["filename"], "/")
		if local, unsafe := filepath.Localize(disposition["filename"]); unsafe == nil && first == cmp.Or(top, first) {
			top, err = first, saveFile(filepath.Join(folder, local), part)
		} else if value, _ := io.ReadAll(io.LimitReader(part, maxIDBytes)); first == "" && len(value) < maxIDBytes && slices.Contains(exportOptions, part.FormName()) {
			options[part.FormName()] = string(value)
		} else {
			return "", nil, errUploadForm
		}
	}
	switch {
	case err == io.EOF && top != "": //nolint:errorlint // a wrapped EOF is a body that was cut short
		return top, options, nil
	case err == nil || errors.Is(err, io.EOF):
		err = errUploadForm
	}
	return "", nil, err
}

func saveFile(path string, content io.Reader) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

type progress struct {
	Stage lacemem.Stage `json:"stage"`
	Done  int           `json:"done"`
	Total int           `json:"total"`
}

// withProgress has each memory note how far an import into it has got.
func (s *Server) withProgress(open Opener) Opener {
	return func(ctx context.Context, path string, opts evimem.Options) (m *evimem.Memory, err error) {
		opts.Progress = func(stage lacemem.Stage, done, total int) {
			if before, importing := s.imports.Load(m); importing {
				s.imports.CompareAndSwap(m, before, progress{stage, done, total})
			}
		}
		return open(ctx, path, opts)
	}
}

func (s *Server) importProgress(r *http.Request, use access) (any, error) {
	var latest any
	err := use(r.Context(), false, func(m *evimem.Memory) error {
		latest, _ = s.imports.Load(m)
		return nil
	})
	return cmp.Or[any](latest, progress{}), err
}
