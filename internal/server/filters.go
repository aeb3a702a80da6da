package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"net/http"
	"slices"
	"strings"
	"time"
)

// A condition is one of mem0's filters. It reads a memory's fields and metadata by name.
type condition func(field func(name string) any) bool

// compile checks a filter, all of whose keys must hold.
func compile(filter map[string]any) (condition, error) {
	var parts []condition
	for _, key := range slices.Sorted(maps.Keys(filter)) {
		part, err := compileKey(key, filter[key])
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return combine("AND", parts), nil
}

func combine(logic string, parts []condition) condition {
	return func(field func(string) any) bool {
		// AND looks for a part that fails, OR and NOT for one that holds.
		found := slices.ContainsFunc(parts, func(c condition) bool { return c(field) == (logic != "AND") })
		return found == (logic == "OR")
	}
}

func compileKey(key string, value any) (condition, error) {
	var parts []condition
	operators, isObject := value.(map[string]any)
	switch _, isList := value.([]any); {
	case key == "AND" || key == "OR" || key == "NOT":
		for _, branch := range listOf(value) {
			filter, ok := branch.(map[string]any)
			if !ok {
				return nil, badField("Input should be a list of filters", "filters", key)
			}
			part, err := compile(filter)
			if err != nil {
				return nil, err
			}
			parts = append(parts, part)
		}
		return combine(key, parts), nil
	case key == "metadata" && isObject:
		return compile(operators)
	case key == "keywords" && !isObject:
		operators = map[string]any{"icontains": value}
	case isList:
		operators = map[string]any{"in": value}
	case !isObject:
		operators = map[string]any{"eq": value}
	}
	for name, want := range operators {
		test, known := comparisons[name]
		if !known {
			return nil, refuse(http.StatusBadRequest, "%.60q in the filter %.60q is not an operator; those are %s", name, key, strings.Join(slices.Sorted(maps.Keys(comparisons)), ", "))
		}
		if slices.Contains(timeFields, key) && want != anyValue && want != nil {
			if _, err := readTime(want, "filters", key); err != nil {
				return nil, err
			}
		}
		parts = append(parts, func(field func(string) any) bool { return test(field(key), want) })
	}
	return combine("AND", parts), nil
}

var timeFields = []string{"created_at", "updated_at"}

var comparisons = map[string]func(got, want any) bool{
	"eq":  equal,
	"ne":  func(got, want any) bool { return !equal(got, want) },
	"in":  among,
	"nin": func(got, want any) bool { return !among(got, want) },
	"gt":  func(got, want any) bool { order, ok := compare(got, want); return ok && order > 0 },
	"gte": func(got, want any) bool { order, ok := compare(got, want); return ok && order >= 0 },
	"lt":  func(got, want any) bool { order, ok := compare(got, want); return ok && order < 0 },
	"lte": func(got, want any) bool { order, ok := compare(got, want); return ok && order <= 0 },

	"contains":  func(got, want any) bool { return contains(got, want, strings.Clone) },
	"icontains": func(got, want any) bool { return contains(got, want, strings.ToLower) },
}

func listOf(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}

// equal also holds for a list in the metadata that has the value.
func equal(got, want any) bool {
	return want == anyValue && got != nil || slices.ContainsFunc(listOf(got), func(one any) bool {
		order, ok := compare(one, want)
		return ok && order == 0
	})
}

func among(got, want any) bool {
	return slices.ContainsFunc(listOf(want), func(one any) bool { return equal(got, one) })
}

func contains(got, want any, fold func(string) string) bool {
	return slices.ContainsFunc(listOf(got), func(one any) bool {
		text, ok := one.(string)
		return ok && strings.Contains(fold(text), fold(fmt.Sprint(want)))
	})
}

// compare orders two values, and reports whether they are of one kind.
func compare(got, want any) (order int, ok bool) {
	switch got := got.(type) {
	case string:
		text, ok := want.(string)
		return strings.Compare(got, text), ok
	case json.Number:
		// 2 equals 2.0, but long whole numbers that a float64 would confuse differ.
		number, _ := want.(json.Number)
		a, _, errA := big.ParseFloat(string(got), 10, 256, big.ToNearestEven)
		b, _, errB := big.ParseFloat(string(number), 10, 256, big.ToNearestEven)
		if cmp.Or(errA, errB) == nil {
			return a.Cmp(b), true
		}
	case time.Time:
		if day, _ := want.(string); len(day) == len(time.DateOnly) && day[4] == '-' {
			return strings.Compare(got.Format(time.DateOnly), day), true // a day stands for all of it
		}
		at, err := readTime(want)
		return got.Compare(at), err == nil
	case bool, nil:
		return 0, got == want
	}
	return 0, false
}

// identifierIn returns the one value that a filter allows an identifier, if there
// is such, and reports whether the filter mentions the identifier at all.
func identifierIn(filter map[string]any, name string) (id string, mentioned bool) {
	value, mentioned := filter[name]
	if operators, ok := value.(map[string]any); ok {
		if value = operators["in"]; value == nil {
			value = operators["eq"]
		}
	}
	if values := listOf(value); len(values) == 1 {
		id, _ = values[0].(string)
	}
	for _, logic := range []string{"AND", "OR", "NOT"} {
		if filter[logic] == nil {
			continue
		}
		var ids []string
		for _, branch := range listOf(filter[logic]) {
			inner, _ := branch.(map[string]any)
			one, named := identifierIn(inner, name)
			ids, mentioned = append(ids, one), mentioned || named
		}
		if logic == "AND" || logic == "OR" && len(slices.Compact(slices.Clone(ids))) == 1 {
			id = cmp.Or(id, cmp.Or(ids...))
		}
	}
	return id, mentioned
}
