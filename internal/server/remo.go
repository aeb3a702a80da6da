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

// withTree gives any failure the form that it has in REMO.
func (s *Server) withTree(r *http.Request, work func(*remo.Store, context.Context) error) error {
	err := s.tree.use(r.Context(), r.Method == http.MethodPost, func(tree *remo.Store) error { return work(tree, r.Context()) })
	if err != nil {
		return plainError{err}
	}
	return nil
}

func (s *Server) remoRoutes() []route {
	return []route{
		{"POST /add_message", s.addMessage},
		{"GET /search", s.searchTree},
		{"POST /rebuild_tree", func(r *http.Request) (any, error) {
			return detail("Tree rebuilding completed"), s.withTree(r, (*remo.Store).Rebuild)
		}},
		{"POST /maintain_tree", func(r *http.Request) (any, error) {
			return detail("Tree maintenance completed"), s.withTree(r, (*remo.Store).Maintain)
		}},
	}
}

func detail(text string) any { return map[string]string{"detail": text} }

func (s *Server) addMessage(r *http.Request) (any, error) {
	p := parametersOf(r)
	text, speaker, at := p.text("message"), p.text("speaker"), p.time("timestamp")
	if len(p.faults) > 0 {
		return nil, p.faults
	}
	return detail("Message added"), s.withTree(r, func(tree *remo.Store, ctx context.Context) error {
		return tree.SaveMessage(ctx, speaker, text, at)
	})
}

func (s *Server) searchTree(r *http.Request) (any, error) {
	p := parametersOf(r)
	query, withPair := p.text("query"), p.flag("pair")
	if len(p.faults) > 0 {
		return nil, p.faults
	}
	results := []string{}
	err := s.withTree(r, func(tree *remo.Store, ctx context.Context) error {
		path, err := tree.Path(ctx, query)
		if !withPair && len(path) > 0 {
			path = path[:len(path)-1]
		}
		results = append(results, path...)
		return err
	})
	return map[string]any{"results": results}, err
}

// parameters reads a query string as FastAPI does, and gathers all that is wrong with it.
type parameters struct {
	values map[string]string
	faults fieldErrors
}

// escapeOrBare matches an escape, or else a character for which [url.ParseQuery] would drop the parameter.
var escapeOrBare = regexp.MustCompile(`%[[:xdigit:]]{2}|[%;]`)

// parametersOf keeps a value with a bare semicolon or per cent sign. Of a repeated name, the last value counts.
func parametersOf(r *http.Request) *parameters {
	query, _ := url.ParseQuery(escapeOrBare.ReplaceAllStringFunc(r.URL.RawQuery, func(match string) string {
		if len(match) == 1 {
			return url.QueryEscape(match)
		}
		return match
	}))
	p := &parameters{values: map[string]string{}}
	for name, values := range query {
		p.values[name] = strings.ToValidUTF8(values[len(values)-1], "\uFFFD")
	}
	return p
}

func (p *parameters) fault(name, message, kind string) {
	p.faults = append(p.faults, fieldError{[]any{"query", name}, message, kind})
}

func (p *parameters) text(name string) string {
	value, ok := p.values[name]
	if !ok {
		p.fault(name, "Field required", "missing")
	}
	return value
}

func (p *parameters) flag(name string) bool {
	value, ok := p.values[name]
	on, err := strconv.ParseBool(value)
	if ok && err != nil {
		p.fault(name, "Input should be true or false", "bool_parsing")
	}
	return on
}

func (p *parameters) time(name string) time.Time {
	const year1, year10000 = -62135596800, 253402300800
	seconds, err := strconv.ParseFloat(strings.TrimSpace(p.text(name)), 64)
	switch _, given := p.values[name]; {
	case !given:
	case err != nil:
		p.fault(name, "Input should be a valid number, unable to parse string as a number", "float_parsing")
	case !(seconds > year1 && seconds < year10000):
		p.fault(name, "Input should be Unix seconds, not milliseconds, within the years 1 to 9999", "value_error")
	default:
		return time.UnixMicro(int64(math.Round(seconds * 1e6)))
	}
	return time.Time{}
}
