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
	"strings"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
)

var errBodyTooLarge = refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d MiB, which is the limit: send it in parts", maxBodyBytes>>20)

// decodeBody reads the body of one of mem0's routes, of which the query string may have the named parameters.
func decodeBody(r *http.Request, into any, inQuery ...string) error {
	if _, err := queryOf(r, inQuery...); err != nil {
		return err
	}
	body, err := readBody(r)
	if err != nil {
		return err
	}
	given, err := decodeObject(body, into)
	if err != nil {
		return err
	}
	return checkParameters(given, jsonNames(into))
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

// decodeObject also returns all that the object holds, whether or not into has a field for it.
func decodeObject(body []byte, into any) (given map[string]any, err error) {
	if err := checkShape(body); err != nil {
		return nil, err
	}
	values, err := input.JSONItems(body)
	if err == nil && (len(values) != 1 || !bytes.HasPrefix(bytes.TrimSpace(body), []byte("{"))) {
		err = errors.New("the body must be one JSON object")
	}
	if err != nil {
		return nil, fieldErrors{{[]any{"body"}, err.Error(), "json_invalid"}}
	}
	err = unmarshal(values[0].JSON, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The path names embedded structs too, by their Go names.
		field := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
		return nil, badField("Input should be "+jsonKind(wrong.Type)+", not "+wrong.Value, field)
	}
	err = cmp.Or(err, unmarshal(values[0].JSON, &given))
	return given, err
}

// unmarshal keeps numbers as they were written, so that a long id in someone's metadata is not rounded.
func unmarshal(text []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

func jsonKind(t reflect.Type) string {
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Slice:
		return "a list"
	case reflect.Int:
		return "a whole number"
	case reflect.Bool:
		return "true or false"
	case reflect.Float64:
		return "a number"
	}
	return "an object"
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
		}
		if values > maxValues {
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
	owner := scope{}
	for name, id := range owner.fields() {
		if *id, _ = given[name].(string); *id == "" {
			*id, _ = identifierIn(filters, name)
		}
	}
	// Going on with the next identifier would put different people in one file.
	isNamed := func(name string) bool {
		_, isGiven := given[name]
		_, isFilter := identifierIn(filters, name)
		return isGiven || isFilter
	}
	if owner.UserID == "" && (isNamed("user_id") || owner.AgentID == "" && isNamed("agent_id")) {
		return refuse(http.StatusBadRequest, "user_id or agent_id is empty or null, or allows several values: a request reaches one memory, so say whose")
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
		case owner.UserID == "" && owner != scope{}:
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
	switch value := value.(type) {
	case []any:
		return len(value) == 0
	case map[string]any:
		return len(value) == 0
	}
	return value == nil || value == "" || value == false
}

// jsonNames lists the keys that decoding into a pointer to a struct reads.
func jsonNames(into any) (keys []string) {
	for _, field := range reflect.VisibleFields(reflect.TypeOf(into).Elem()) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" {
			keys = append(keys, name)
		}
	}
	return keys
}

// queryOf reads a query string, of which the route reads the named parameters.
func queryOf(r *http.Request, read ...string) (url.Values, error) {
	// URL.Query drops a parameter that it cannot read, which would widen a selection.
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the query string cannot be read: %v", err)
	}
	given := map[string]any{}
	for name, values := range query {
		if given[name] = values[0]; len(values) > 1 {
			return nil, refuse(http.StatusBadRequest, "the parameter %.60q is repeated", name)
		}
	}
	return query, checkParameters(given, read)
}

func checkQuery(field, text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return missingField(field)
	case len(text) > evimem.MaxQuestionBytes:
		return refuse(http.StatusRequestEntityTooLarge, "the %s has %d bytes; the limit is %d KiB", field, len(text), evimem.MaxQuestionBytes>>10)
	}
	return nil
}

// resultCount reads how many hits are wanted; 0 leaves it to us.
func resultCount(field string, asked int) (int, error) {
	switch {
	case asked == 0:
		return evimem.DefaultLimit, nil
	case asked < 0 || asked > maxResults:
		return 0, badField(fmt.Sprintf("Input should be from 1 to %d", maxResults), field)
	}
	return asked, nil
}

func checkAsker(name string) error {
	if len(name) > maxIDBytes {
		return badField(fmt.Sprintf("a name may have %d bytes", maxIDBytes), "asker")
	}
	return nil
}

// optionalTime returns the zero time for a field that is left out.
func optionalTime(value any, field string) (time.Time, error) {
	if value == nil || value == "" {
		return time.Time{}, nil
	}
	return readTime(value, field)
}
