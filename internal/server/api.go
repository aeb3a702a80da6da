package server

import (
	"context"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/evimem-go/evimem"
)

// An operation is one thing that can be done to a memory. HTTP and MCP take the
// same arguments for it and give the same result.
type operation struct {
	name, tool, description string
	effect                  effect
	input, output           reflect.Type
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
	call := func(ctx context.Context, use access, arguments []byte) (any, error) {
		var in In
		if err := decodeArguments(arguments, &in); err != nil {
			return nil, err
		}
		out := empty
		err := use(ctx, e == creates, func(m *evimem.Memory) error {
			result, err := run(ctx, m, in)
			out = &result
			return err
		})
		if err == nil && out == nil {
			err = refuse(http.StatusNotFound, "nothing is stored in this memory")
		}
		return out, err
	}
	return operation{name, tool, description, e, reflect.TypeFor[In](), reflect.TypeFor[Out](), call}
}

// decodeArguments refuses any that is unknown, since to ignore a filter would widen the result.
func decodeArguments(arguments []byte, into any) error {
	if len(arguments) == 0 || string(arguments) == "null" {
		arguments = []byte("{}")
	}
	given, err := decodeObject(arguments, into)
	if err != nil {
		return err
	}
	known := jsonNames(into)
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if !slices.Contains(known, name) {
			return refuse(http.StatusBadRequest, "%.60q is not an argument; those are %s", name, strings.Join(known, ", "))
		}
	}
	for _, name := range schemaOf(reflect.TypeOf(into).Elem()).Required {
		if given[name] == nil {
			return missingField(name)
		}
	}
	return nil
}

func schemaOf(t reflect.Type) *jsonschema.Schema {
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[oneOrMany](): {AnyOf: []*jsonschema.Schema{{Type: "string"}, {Type: "array", Items: &jsonschema.Schema{Type: "string"}}}},
	}})
	if err != nil {
		panic(err) // the types are this package's own, and its tests describe them all
	}
	return schema
}

const apiPrefix = "/api/"

// apiRoutes take their arguments in the body. The query string says whose memory is meant.
func (s *Server) apiRoutes() (routes []route) {
	for _, op := range operations {
		routes = append(routes, route{"POST " + apiPrefix + op.name, func(r *http.Request) (any, error) {
			use, err := s.accessFor(r)
			if err != nil {
				return nil, err
			}
			body, err := readBody(r)
			if err != nil {
				return nil, err
			}
			return op.call(r.Context(), use, body)
		}})
	}
	return routes
}

// accessFor finds the memory that a request's query string names.
func (s *Server) accessFor(r *http.Request) (access, error) {
	chosen, database, _, err := selectionIn(r)
	if err == nil && chosen.narrows() {
		err = refuse(http.StatusBadRequest, "this route reaches a whole memory: give only one of user_id, agent_id and run_id")
	}
	return func(ctx context.Context, create bool, do func(*evimem.Memory) error) error {
		if create {
			return s.pool.use(ctx, database, do)
		}
		return s.pool.useExisting(ctx, database, do)
	}, err
}

// describe returns the operation as an OpenAPI path.
func (op operation) describe() map[string]any {
	type object = map[string]any
	content := func(t reflect.Type) object { return object{"application/json": object{"schema": schemaOf(t)}} }
	ref := func(path string) object { return object{"$ref": "#/components/" + path} }
	return object{"post": object{
		"operationId": op.tool, "description": op.description,
		"parameters":  []any{ref("parameters/user_id"), ref("parameters/agent_id"), ref("parameters/run_id")},
		"requestBody": object{"content": content(op.input)},
		"responses":   object{"200": object{"description": "The result.", "content": content(op.output)}, "default": ref("responses/Error")},
	}}
}
