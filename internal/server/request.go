package server

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
)

var errBodyTooLarge = refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d MiB, which is the limit: send it in parts", maxBodyBytes>>20)

// decodeBody reads the body of one of mem0's routes.
func decodeBody(r *http.Request, into any) error {
	body, err := readBody(r)
	if err != nil {
		return err
	}
	return decode(body, into, checkParameters)
}

// readBody heeds no Content-Type: curl -d mislabels JSON, and PowerShell sends
// it in other encodings than UTF-8.
func readBody(r *http.Request) (body []byte, err error) {
	if r.ContentLength > maxBodyBytes {
		return nil, errBodyTooLarge
	}
	text, err := input.NewReader(http.MaxBytesReader(nil, r.Body, maxBodyBytes))
	if err == nil {
		body, err = io.ReadAll(io.LimitReader(text, maxBodyBytes+1))
	}
	switch {
	case errors.As(err, new(*http.MaxBytesError)), len(body) > maxBodyBytes:
		return nil, errBodyTooLarge
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	return body, nil
}

// decode fills a struct from a JSON object, and checks its values. It asks checkNames
// about all that the object holds, with the names that the struct has fields for.
func decode(body []byte, into any, checkNames func(given map[string]any, known []string) error) error {
	if err := checkShape(body); err != nil {
		return err
	}
	values, err := input.JSONItems(body)
	if err == nil && (len(values) != 1 || !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{"))) {
		err = errors.New("the body must be one JSON object")
	}
	if err != nil {
		return fieldErrors{{[]any{"body"}, err.Error(), "json_invalid"}}
	}
	var given map[string]any
	err = cmp.Or(unmarshal(values[0].JSON, into), unmarshal(values[0].JSON, &given))
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The path names embedded structs too, by their Go names.
		field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		return badField("Input should be "+cmp.Or(jsonKinds[wrong.Type.Kind()], "an object")+", not "+wrong.Value, field)
	}
	var known []string
	var invalid error
	for _, field := range reflect.VisibleFields(reflect.TypeOf(into).Elem()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			known = append(known, name)
			invalid = cmp.Or(invalid, checkValue(name, reflect.ValueOf(into).Elem().FieldByIndex(field.Index).Interface()))
		}
	}
	return cmp.Or(err, checkNames(given, known), invalid)
}

// checkValue has the rules that hold for a parameter of a body on every route.
func checkValue(name string, value any) (err error) {
	text, _ := value.(string)
	number, _ := value.(int)
	switch {
	case isQuery(name) && len(text) > evimem.MaxQuestionBytes:
		return refuse(http.StatusRequestEntityTooLarge, "the %s has %d bytes; the limit is %d KiB", name, len(text), evimem.MaxQuestionBytes>>10)
	case (name == "limit" || name == "top_k") && (number < 0 || number > maxResults):
		return badField(fmt.Sprintf("Input should be from 1 to %d", maxResults), name)
	case name == "tokens" && number < 0:
		return badField("Input should be 1 or more", name)
	case name == "asker" && len(text) > maxIDBytes:
		return badField(fmt.Sprintf("a name may have %d bytes", maxIDBytes), name)
	case slices.Contains(timeParameters, name) && value != nil && value != "":
		_, err = readTime(value, name)
	}
	return err
}

func isQuery(name string) bool { return name == "query" || name == "question" }

var timeParameters = []string{"since", "until", "start_date", "end_date", "at", "reference_date", "time"}

// unmarshal keeps numbers as they were written, so that a long id in someone's metadata is not rounded.
func unmarshal(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

var jsonKinds = map[reflect.Kind]string{
	reflect.String: "a string", reflect.Slice: "a list", reflect.Int: "a whole number", reflect.Bool: "true or false", reflect.Float64: "a number",
}

// checkShape bounds the nesting and the number of values before any is decoded.
func checkShape(body []byte) error {
	depth, values, quoted := 0, 0, false
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == '[' || c == '{':
			depth, values = depth+1, values+1
		case c == ']' || c == '}':
			depth--
		case c == ',':
			values++
		}
		if depth > maxNesting {
			return refuse(http.StatusRequestEntityTooLarge, "the JSON nests deeper than %d levels, which is the limit", maxNesting)
		} else if values > maxValues {
			return refuse(http.StatusRequestEntityTooLarge, "the JSON holds more than %d values, which is the limit", maxValues)
		}
	}
	return nil
}

// resultParameters lists the parameters, ours and mem0's, that change what is stored or
// returned. A route that does not read one refuses it, also when it is misspelt.
var resultParameters = strings.Fields(`user_id agent_id run_id actor_id app_id org_id project_id role filters metadata timestamp
	speaker source time date created_at
	top_k limit offset page page_size threshold asker categories keywords fields start_date end_date reference_date since until
	expiration_date immutable memory_type prompt includes excludes custom_instructions custom_categories`)

// checkParameters refuses what would give a wrong result if it were ignored.
// The route reads the parameters named in read. Like mem0, it ignores the rest.
func checkParameters(given map[string]any, read []string) error {
	filters, _ := given["filters"].(map[string]any)
	owner := "" // the first identifier that is given
	for _, name := range identifiers {
		value, isGiven := given[name]
		id, _ := value.(string)
		inFilter, isFilter := identifierIn(filters, name)
		if id+inFilter != "" {
			owner = name
			break
		} else if (isGiven || isFilter) && name != "run_id" { // going on with the next would put different people in one file
			return refuse(http.StatusBadRequest, "user_id or agent_id is empty or null, or allows several values: a request reaches one memory, so say whose")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(read, name) || slices.Contains(ignoredParameters, name) {
			continue
		}
		switch meant := names.Nearest(name, resultParameters); {
		case meant == name && isUnset(given[name]):
		case meant == name:
			return refuse(http.StatusBadRequest, "%s is not supported here, and to ignore it would change the result: leave it out", name)
		case meant != "":
			return refuse(http.StatusBadRequest, "%.60q is not a parameter: did you mean %s?", name, meant)
		case owner == "agent_id" || owner == "run_id":
			return refuse(http.StatusBadRequest, "%.60q is not a parameter: if it names the user, call it user_id", name)
		}
	}
	return nil
}

// ignoredParameters lists mem0's parameters that have nothing to change here.
var ignoredParameters = []string{"infer", "rerank", "explain", "show_expired", "version", "output_format", "async_mode",
	"latest_only", "keyword_search", "delete_linked"}

// isUnset reports whether a value is one that clients send for a parameter that is not set.
func isUnset(value any) bool {
	text, _ := json.Marshal(value) // it was decoded from JSON
	return slices.Contains([]string{"null", `""`, "false", "[]", "{}"}, string(text))
}

// requireQuery takes a blank query or question for a missing one.
func requireQuery(field, text string) error {
	if strings.TrimSpace(text) == "" {
		return missingField(field)
	}
	return nil
}

// parameters reads a query string, and gathers what is wrong with it.
type parameters struct {
	url.Values
	err error
}

// queryOf reads the query string of a route that takes the named parameters.
func queryOf(r *http.Request, read ...string) *parameters {
	// URL.Query drops a parameter that it cannot read, which would widen a selection.
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		err = refuse(http.StatusBadRequest, "the query string cannot be read: %v", err)
	}
	given := map[string]any{}
	for name, values := range query {
		if given[name] = values[0]; len(values) > 1 && err == nil {
			err = refuse(http.StatusBadRequest, "the parameter %.60q is repeated", name)
		}
	}
	return &parameters{query, cmp.Or(err, checkParameters(given, read))}
}

func (p *parameters) fault(name, message, kind string) {
	if faults, ok := errors.AsType[fieldErrors](p.err); ok || p.err == nil {
		p.err = append(faults, fieldError{[]any{"query", name}, message, kind})
	}
}

// count reads a whole number; a missing one is 0.
func (p *parameters) count(name string) int {
	n, err := strconv.Atoi(cmp.Or(p.Get(name), "0"))
	if err != nil || n < 0 {
		p.fault(name, "Input should be a whole number, 0 or more", "int_parsing")
	}
	return n
}
