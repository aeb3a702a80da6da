package server

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/remo"
)

// treeFile holds what came through REMO's routes, which know no users. No
// user's turn enters it, so deleting one leaves no copy there.
const treeFile = "remo.tree"

// A TreeOpener opens or creates the memory behind REMO's routes.
type TreeOpener func(ctx context.Context, path string) (*remo.Store, error)

func watchTree(opts Options) *watchedFile[*remo.Store] {
	path := filepath.Join(opts.Folder, treeFile)
	return &watchedFile[*remo.Store]{path: path, open: func(ctx context.Context, _ bool) (*remo.Store, error) {
		if opts.OpenTree == nil {
			return nil, errors.New("the server keeps no tree")
		}
		tree, err := opts.OpenTree(ctx, path)
		if errors.As(err, new(*memory.MismatchError)) {
			err = fmt.Errorf("%w: start the server as before, or move the file away", err)
		}
		return tree, err
	}}
}

// onTree gives any failure the form that it has in REMO.
func (s *Server) onTree(reply any, work func(*remo.Store, context.Context) error) handler {
	return func(r *http.Request) (any, error) {
		if err := s.tree.use(r.Context(), r.Method == http.MethodPost, func(tree *remo.Store) error { return work(tree, r.Context()) }); err != nil {
			return nil, plainError{err}
		}
		return reply, nil
	}
}

func (s *Server) remoRoutes() []route {
	return []route{
		{"POST /add_message", s.addMessage},
		{"GET /search", s.searchTree},
		{"POST /rebuild_tree", s.onTree(object{"detail": "Tree rebuilding completed"}, (*remo.Store).Rebuild)},
		{"POST /maintain_tree", s.onTree(object{"detail": "Tree maintenance completed"}, (*remo.Store).Maintain)},
	}
}

func (s *Server) addMessage(r *http.Request) (any, error) {
	const year1, year10000 = -62135596800, 253402300800
	p := parametersOf(r, "message", "speaker", "timestamp")
	switch seconds, err := strconv.ParseFloat(strings.TrimSpace(p.Get("timestamp")), 64); {
	case err != nil && p.Has("timestamp"):
		p.fault("timestamp", "Input should be a valid number, unable to parse string as a number", "float_parsing")
	case !(seconds > year1 && seconds < year10000):
		p.fault("timestamp", "Input should be Unix seconds, not milliseconds, within the years 1 to 9999", "value_error")
	case p.err == nil:
		return s.onTree(object{"detail": "Message added"}, func(tree *remo.Store, ctx context.Context) error {
			return tree.SaveMessage(ctx, p.Get("speaker"), p.Get("message"), time.UnixMicro(int64(math.Round(seconds*1e6))))
		})(r)
	}
	return nil, p.err
}

func (s *Server) searchTree(r *http.Request) (any, error) {
	p := parametersOf(r, "query")
	withPair, err := strconv.ParseBool(p.Get("pair"))
	if err != nil && p.Has("pair") {
		p.fault("pair", "Input should be true or false", "bool_parsing")
	}
	if p.err != nil {
		return nil, p.err
	}
	results := []string{}
	return s.onTree(object{"results": &results}, func(tree *remo.Store, ctx context.Context) error {
		path, err := tree.Path(ctx, p.Get("query"))
		if !withPair && len(path) > 0 {
			path = path[:len(path)-1]
		}
		results = append(results, path...)
		return err
	})(r)
}

// escapeOrBare matches an escape, or else a character for which [url.ParseQuery] would drop the parameter.
var escapeOrBare = regexp.MustCompile(`%[[:xdigit:]]{2}|[%;]`)

// parametersOf reads a query string as FastAPI does. It keeps a value with a bare
// semicolon or per cent sign, and of a repeated name the last value counts.
func parametersOf(r *http.Request, required ...string) *parameters {
	query, _ := url.ParseQuery(escapeOrBare.ReplaceAllStringFunc(r.URL.RawQuery, func(match string) string {
		if len(match) == 1 {
			return url.QueryEscape(match)
		}
		return match
	}))
	p := &parameters{Values: query}
	for name, values := range query {
		p.Set(name, strings.ToValidUTF8(values[len(values)-1], "\uFFFD"))
	}
	for _, name := range required {
		if !p.Has(name) {
			p.fault(name, "Field required", "missing")
		}
	}
	return p
}
