package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"
)

// served is the document as a client reads it.
var served = sync.OnceValue(func() (doc map[string]any) {
	built, _ := document()
	_ = json.Unmarshal([]byte(toJSON(built)), &doc)
	return doc
})

// lookUp walks down the document, following references. It returns nil if there is no such object.
func lookUp(keys ...string) map[string]any {
	node := served()
	for _, key := range keys {
		node, _ = node[key].(map[string]any)
		if ref, ok := node["$ref"].(string); ok {
			node = lookUp(strings.Split(ref, "/")[1:]...)
		}
	}
	return node
}

func placeOf(pattern string, keys ...string) []string {
	method, path, _ := strings.Cut(pattern, " ")
	return append([]string{"paths", path, strings.ToLower(method)}, keys...)
}

var resolved sync.Map // schemas by their place in the document

// conforms validates a value against the schema at a place in the document.
func conforms(value any, place ...string) error {
	schema, ok := resolved.Load(fmt.Sprint(place))
	if !ok {
		if lookUp(place...) == nil {
			return fmt.Errorf("it has no %v", place)
		}
		text := toJSON(map[string]any{"allOf": []any{lookUp(place...)}, "$defs": lookUp("components", "schemas")})
		var root jsonschema.Schema
		err := json.Unmarshal([]byte(strings.ReplaceAll(text, "#/components/schemas/", "#/$defs/")), &root)
		if err == nil {
			schema, err = root.Resolve(nil)
		}
		if err != nil {
			return err
		}
		resolved.Store(fmt.Sprint(place), schema)
	}
	return schema.(*jsonschema.Resolved).Validate(value)
}

func checkReply(pattern string, r response) error {
	status := strconv.Itoa(r.status)
	if r.status != http.StatusOK && lookUp(placeOf(pattern, "responses", status)...) == nil {
		status = "default"
	}
	var value any = r.text
	kind, _, _ := strings.Cut(r.header.Get("Content-Type"), ";")
	if kind == "application/json" {
		if err := json.Unmarshal([]byte(r.text), &value); err != nil {
			return err
		}
	}
	return conforms(value, placeOf(pattern, "responses", status, "content", kind, "schema")...)
}

func documented() (patterns []string) {
	for path := range lookUp("paths") {
		for method := range lookUp("paths", path) {
			if method != "parameters" {
				patterns = append(patterns, strings.ToUpper(method)+" "+path)
			}
		}
	}
	slices.Sort(patterns)
	return patterns
}

func TestDocumentListsExactlyTheRoutes(t *testing.T) {
	s := newSite(t)
	var routes []string
	for _, r := range s.server.routes() {
		routes = append(routes, r.pattern)
	}
	slices.Sort(routes)
	same(t, "the documented routes", documented(), routes)

	var served struct{ Paths map[string]any }
	s.ok("GET /openapi.json", "", &served)
	same(t, "the served paths", slices.Sorted(maps.Keys(served.Paths)), slices.Sorted(maps.Keys(lookUp("paths"))))
}

func TestDocumentsExamplesWork(t *testing.T) {
	s := newSite(t)
	for _, pattern := range []string{"POST /memories", "POST /search", "POST /ask"} {
		body := placeOf(pattern, "requestBody", "content", "application/json")
		example := lookUp(append(body, "example")...)
		if err := conforms(example, append(body, "schema")...); err != nil {
			t.Errorf("%s: %v", pattern, err)
		}
		s.expect(s.call(pattern, toJSON(example)), http.StatusOK, "Biscuit")

		// What the document requires, the server does too.
		for key := range example {
			lacking := maps.Clone(example)
			delete(lacking, key)
			status := http.StatusBadRequest
			if conforms(lacking, append(body, "schema")...) != nil {
				status = http.StatusUnprocessableEntity
			}
			s.expect(s.call(pattern, toJSON(lacking)), status, key)
		}
	}
}

func TestDocumentRejectsOtherReplies(t *testing.T) {
	header := http.Header{"Content-Type": {"application/json"}}
	for _, r := range []response{{text: `{"results":null}`}, {text: `{"results":[{"id":"a"}]}`}, {text: `{"detail":"x"}`}, {status: 400, text: `{"error":"x"}`}} {
		r.status, r.header = cmp.Or(r.status, http.StatusOK), header
		if checkReply("POST /search", r) == nil {
			t.Errorf("%d %s passed", r.status, r.text)
		}
	}
}

func TestUnknownRoutesAnswerInJSON(t *testing.T) {
	s := newSite(t)
	s.expect(s.call("GET /nowhere", ""), http.StatusNotFound, `{"detail":`, "/openapi.json")
	r := s.call("PATCH /memories/ada.1", "{}")
	s.expect(r, http.StatusMethodNotAllowed, `{"detail":"Method Not Allowed"}`)
	same(t, "Allow", r.header.Get("Allow"), "GET, PUT, DELETE")
}
