package model

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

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
		text, ok := asPhrase(value)
		return text, ok && kind == "string"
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

// asPhrase reads a list of words or numbers where one string was asked for.
func asPhrase(list []any) (string, bool) {
	words := make([]string, len(list))
	for i, item := range list {
		switch item.(type) {
		case string, json.Number:
			words[i] = fmt.Sprint(item)
		default:
			return "", false
		}
	}
	return strings.Join(words, ", "), true
}

func asNumber(text string) (float64, bool) {
	digits, percent := strings.CutSuffix(strings.TrimSpace(text), "%")
	number, err := strconv.ParseFloat(digits, 64)
	if percent {
		number /= 100
	}
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}
