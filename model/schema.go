package model

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A schema is the part of a JSON Schema that guides the reading of a reply.
// Other keywords, such as minimum, are left to the server and to Validate.
type schema struct {
	Types      typeList           `json:"type"`
	Properties map[string]*schema `json:"properties"`
	Required   []string           `json:"required"`
	Items      *schema            `json:"items"`
	Enum       []any              `json:"enum"`

	source json.RawMessage // compact, in the author's key order; set on the root only
}

type typeList []string

func (t *typeList) UnmarshalJSON(data []byte) error {
	var one string
	if json.Unmarshal(data, &one) == nil {
		*t = typeList{one}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(t))
}

func parseSchema(source string) (*schema, error) {
	var s schema
	var compact bytes.Buffer
	if err := cmp.Or(json.Compact(&compact, []byte(source)), json.Unmarshal([]byte(source), &s)); err != nil {
		return nil, fmt.Errorf("schema: %w", err)
	}
	s.source = compact.Bytes()
	return &s, nil
}

// read decodes one JSON value and returns it in the schema's own spelling. One that cannot
// be read may still be meant as the answer: it has one of the schema's keys, or is too malformed to tell.
func (s *schema) read(text string) (_ json.RawMessage, meant bool, _ error) {
	value, err := decodeLoosely(text)
	if err != nil {
		return nil, true, err
	}
	result, err := s.conform(value, "the reply")
	if inner, ok := s.reshape(value); err != nil && ok {
		if mended, again := s.conform(inner, "the reply"); again == nil {
			result, err = mended, nil
		}
	}
	if err != nil {
		object, _ := value.(map[string]any)
		return nil, s.sharesKey(object), err
	}
	encoded, err := json.Marshal(result)
	return encoded, true, err
}

func (s *schema) sharesKey(object map[string]any) bool {
	for key := range s.Properties {
		if _, present := lookUp(object, key); present {
			return true
		}
	}
	return false
}

// reshape undoes the usual mistakes about the outermost value: a bare list
// where an object holds only that list, and a needless wrapper.
func (s *schema) reshape(value any) (any, bool) {
	switch value := value.(type) {
	case []any:
		for name, property := range s.Properties {
			if len(s.Properties) == 1 && property.allows("array") {
				return map[string]any{name: value}, true
			}
		}
		if len(value) == 1 {
			return value[0], true
		}
	case map[string]any:
		for _, inner := range value {
			_, isObject := inner.(map[string]any)
			return inner, isObject && len(value) == 1
		}
	}
	return nil, false
}

func (s *schema) allows(kind string) bool { return s != nil && slices.Contains(s.Types, kind) }

// conform converts value to the first of the schema's types that it plainly
// stands for. An error calls the value by name.
func (s *schema) conform(value any, name string) (any, error) {
	if s == nil || value == nil && s.allows("null") {
		return value, nil
	}
	if len(s.Enum) > 0 {
		return s.conformEnum(value, name)
	}
	if len(s.Types) == 0 {
		return value, nil
	}
	for _, kind := range s.Types {
		switch kind {
		case "object":
			if object, ok := value.(map[string]any); ok {
				return s.conformObject(object, name)
			}
		case "array":
			return s.conformList(value, name)
		default:
			if scalar, ok := asScalar(kind, value); ok {
				return scalar, nil
			}
		}
	}
	return nil, fmt.Errorf("%s is not of type %s", name, strings.Join(s.Types, " or "))
}

func (s *schema) conformEnum(value any, name string) (any, error) {
	spelling := fmt.Sprint(value)
	if i := slices.IndexFunc(s.Enum, func(choice any) bool { return fmt.Sprint(choice) == spelling }); i >= 0 {
		return s.Enum[i], nil
	}
	for _, choice := range s.Enum {
		// Only words are folded: -1 is not 1.
		if word, ok := choice.(string); ok && (fold(word) == fold(spelling) || value == nil && word == "") {
			return choice, nil
		}
	}
	return nil, fmt.Errorf("%s is not one of %v", name, s.Enum)
}

func (s *schema) conformObject(object map[string]any, name string) (any, error) {
	if len(s.Properties) == 0 {
		return object, nil
	}
	result := make(map[string]any)
	for _, key := range slices.Sorted(maps.Keys(s.Properties)) {
		value, present := lookUp(object, key)
		required := slices.Contains(s.Required, key) && !s.Properties[key].allows("null")
		if required && !present {
			return nil, fmt.Errorf("%s lacks the key %q", name, key)
		}
		if !required && (value == nil || value == "") {
			continue
		}
		value, err := s.Properties[key].conform(value, strconv.Quote(key))
		if err != nil {
			return nil, err
		}
		result[key] = value
	}
	if !s.sharesKey(object) && (len(object) > 0 || len(s.Required) > 0) {
		return nil, errors.New(name + " has none of the expected keys")
	}
	return result, nil
}

func (s *schema) conformList(value any, name string) (any, error) {
	list, ok := value.([]any)
	if !ok && value != nil && value != "" {
		list = []any{value}
	}
	result := make([]any, len(list))
	for i, item := range list {
		var err error
		if result[i], err = s.Items.conform(item, "an item of "+name); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// lookUp finds key in object, or else a key that differs from it only in case
// and separators.
func lookUp(object map[string]any, key string) (any, bool) {
	if value, ok := object[key]; ok {
		return value, true
	}
	for _, other := range slices.Sorted(maps.Keys(object)) {
		if fold(other) == fold(key) {
			return object[other], true
		}
	}
	return nil, false
}

func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '_' || r == '-' || unicode.IsSpace(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, word)
}

func asScalar(kind string, value any) (any, bool) {
	var text string
	switch value := value.(type) {
	case nil:
		return "", kind == "string"
	case string, json.Number, bool:
		text = fmt.Sprint(value)
	case []any:
		words := make([]string, len(value)) // a list of words or numbers will do for one string
		for i, item := range value {
			switch item.(type) {
			case string, json.Number:
				words[i] = fmt.Sprint(item)
			default:
				return nil, false
			}
		}
		return strings.Join(words, ", "), kind == "string"
	default:
		return nil, false
	}
	switch kind {
	case "string":
		return text, true
	case "boolean":
		word := fold(text)
		yes, no := word == "true" || word == "yes", word == "false" || word == "no"
		return yes, yes || no
	case "number":
		return asNumber(text)
	case "integer":
		number, ok := asNumber(text)
		return number, ok && number == math.Trunc(number)
	}
	return nil, false
}

func asNumber(text string) (float64, bool) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	number, err := strconv.ParseFloat(digits, 64)
	if percent {
		number /= 100
	}
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

// SchemaInWords asks in words for a reply that follows schema, for servers
// that cannot enforce one.
func SchemaInWords(schema json.RawMessage) string {
	return "Reply with one JSON value and nothing else. It must be an instance of this JSON Schema: " + string(schema)
}
