package server

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/samber/lo"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/names"
)

// An operation is one thing that can be done to a memory. HTTP and MCP take the
// same arguments for it and give the same result.
type operation struct {
	name, tool, description string
	effect                  effect
	input, output           func() *jsonschema.Schema
	call                    func(ctx context.Context, use access, arguments []byte) (any, error)
}

type effect int

const (
	reads   effect = iota
	creates        // adds, and makes the file if need be
	changes        // alters or removes what is stored
)

// An access runs do on a memory. If that has no file and none is to be created, it does nothing.
type access func(ctx context.Context, create bool, do func(*evimem.Memory) error) error

// define makes an operation of a function. Its result for a memory that has no
// file is empty, or an error if that is nil.
func define[In, Out any](name, tool string, e effect, run func(context.Context, *evimem.Memory, In) (Out, error), empty *Out, description string) operation {
	input, output := sync.OnceValue(schemaOf[In]), sync.OnceValue(schemaOf[Out])
	call := func(ctx context.Context, use access, arguments []byte) (any, error) {
		var in In
		if err := decodeArguments(arguments, &in, input().Required); err != nil {
			return nil, err
		}
		out := empty
		err := use(ctx, e == creates, func(m *evimem.Memory) error {
			if filtered, ok := any(in).(interface{ filter() evimem.Filter }); ok {
				if err := CheckNames(ctx, m, filtered.filter()); err != nil {
					return err
				}
			}
			result, err := run(ctx, m, in)
			out = &result
			return err
		})
		if err == nil && out == nil {
			err = errNothingStored
		}
		return out, err
	}
	return operation{name, tool, description, e, input, output, call}
}

// decodeArguments refuses any that is unknown, since to ignore a filter would widen the result.
func decodeArguments(arguments []byte, into any, required []string) error {
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = []byte("{}")
	}
	err := decode(arguments, into, func(given map[string]any, known []string) error {
		for _, name := range slices.Sorted(maps.Keys(given)) {
			if !slices.Contains(known, name) {
				return refuse(http.StatusBadRequest, "%.60q is not an argument; those are %s", name, strings.Join(known, ", "))
			}
		}
		for _, name := range required {
			if text, ok := given[name].(string); !ok || isQuery(name) && strings.TrimSpace(text) == "" {
				return missingField(name)
			}
		}
		return nil
	})
	// Bad arguments must make no file, nor pass for want of one.
	if checked, ok := into.(interface{ check() error }); ok && err == nil {
		return checked.check()
	}
	return err
}

// CheckNames returns an error, with the names that exist, if a filter has a speaker
// or a source that does not. Its result would pass for that of an empty memory.
func CheckNames(ctx context.Context, m *evimem.Memory, f evimem.Filter) error {
	speakers := lo.Uniq(f.Speakers)
	for i, name := range slices.Concat(speakers, lo.Uniq(f.Sources)) {
		isSpeaker := i < len(speakers)
		alone := lo.Ternary(isSpeaker, evimem.Filter{Speakers: []string{name}}, evimem.Filter{Sources: []string{name}})
		if page, err := m.List(ctx, evimem.Listing{Filter: alone, Limit: 1}); err != nil {
			return err
		} else if page.Total > 0 {
			continue
		}
		all, err := m.Stats(ctx, evimem.Filter{})
		if err != nil || all.Turns == 0 {
			return err
		}
		known := lo.Map(lo.Ternary(isSpeaker, all.People, all.Sources), func(c evimem.Count, _ int) string { return c.Name })
		alike, others := lo.FilterReject(known, func(other string, _ int) bool { return names.Fits(name, other) })
		return refuse(http.StatusBadRequest, "no %s is called %.80q; the %[1]ss are %[3]s", lo.Ternary(isSpeaker, "speaker", "source"), name, names.List(append(alike, others...), 20))
	}
	return nil
}

func schemaOf[T any]() *jsonschema.Schema {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[oneOrMany](): {AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "array", Items: &jsonschema.Schema{Type: "string"}}}},
	}})
	if err != nil {
		panic(err) // the types are this package's own, and its tests describe them all
	}
	return schema
}

const apiPrefix = "/api/"

// serveHTTP takes the arguments in the body. The query string says whose memory is meant.
func (op operation) serveHTTP(r *http.Request, use access) (any, error) {
	body, err := readBody(r)
	if err != nil {
		return nil, err
	}
	return op.call(r.Context(), use, body)
}

// backup copies the file before it sends any of it, so that a slow client holds no lock.
func (s *Server) backup(_ *http.Request, use access) (any, error) {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		folder, err := os.MkdirTemp("", "iris-backup-")
		defer func() { _ = os.RemoveAll(folder) }() // the system clears what is left there
		path := filepath.Join(folder, "memory.db")
		if err == nil {
			err = use(r.Context(), false, func(m *evimem.Memory) error { return m.Backup(r.Context(), path) })
		}
		if _, missing := os.Stat(path); err != nil || missing != nil {
			s.fail(w, r, cmp.Or(err, errNothingStored))
			return
		}
		w.Header().Set("Content-Type", "application/vnd.sqlite3")
		http.ServeFile(w, r, path)
	}), nil
}

var errNothingStored = refuse(http.StatusNotFound, "nothing is stored in this memory")

// onMemory gives a handler the memory that the query string names.
func (s *Server) onMemory(handle func(*http.Request, access) (any, error)) handler {
	return func(r *http.Request) (any, error) {
		chosen, query := selectionIn(r)
		switch {
		case s.opts.File != "" && r.URL.RawQuery != "":
			return nil, refuse(http.StatusBadRequest, "this server keeps one memory, so leave out the query string")
		case s.opts.File == "" && query.err != nil:
			return nil, query.err
		case chosen.narrows():
			return nil, refuse(http.StatusBadRequest, "this route reaches a whole memory: give only one of user_id, agent_id and run_id")
		}
		return handle(r, s.pool.access(chosen.name))
	}
}

// describe returns the operation as an OpenAPI path.
func (op operation) describe() map[string]any {
	content := func(s *jsonschema.Schema) object { return object{"application/json": object{"schema": s}} }
	ref := func(path string) object { return object{"$ref": "#/components/" + path} }
	return object{"post": object{
		"operationId": op.tool, "description": op.description,
		"parameters":  []any{ref("parameters/user_id"), ref("parameters/agent_id"), ref("parameters/run_id")},
		"requestBody": object{"content": content(op.input())},
		"responses":   object{"200": object{"description": "The result.", "content": content(op.output())}, "default": ref("responses/Error")},
	}}
}
