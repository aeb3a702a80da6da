package catalog

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// An Assignment gives one setting a value.
type Assignment struct {
	Key   string // the whole key, or any ending of it that is unique, such as top_k
	Value string
	From  string // where it was written, for messages
}

// ParseAssignment reads key=value.
func ParseAssignment(text, from string) (Assignment, error) {
	key, value, ok := strings.Cut(text, "=")
	if !ok || strings.TrimSpace(key) == "" {
		return Assignment{}, fmt.Errorf("%s takes NAME=VALUE, not %q", from, text)
	}
	return Assignment{strings.TrimSpace(key), value, from}, nil
}

func (s *Settings) assign(assignments []Assignment) error {
	all := fields(reflect.ValueOf(s).Elem(), "")
	for _, a := range assignments {
		f, err := findField(all, a.Key)
		if err == nil {
			err = f.set(a.Value)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", a.From, err)
		}
	}
	return nil
}

// departures lists the constants that differ from the preset's, as name=value.
func (s Settings) departures() []string {
	preset := s
	preset.applyDefaults()
	usual := fields(reflect.ValueOf(preset), "")
	var list []string
	for i, f := range fields(reflect.ValueOf(s), "") {
		if !f.value.Equal(usual[i].value) {
			list = append(list, fmt.Sprintf("%s=%v", f.key[strings.LastIndex(f.key, ".")+1:], f.value))
		}
	}
	return list
}

type field struct {
	key   string
	value reflect.Value
}

// fields lists the leaves of a struct, so that a constant that is added to a
// configuration is a setting at once.
func fields(v reflect.Value, prefix string) []field {
	var all []field
	for declared, value := range v.Fields() {
		name, _, _ := strings.Cut(declared.Tag.Get("json"), ",")
		switch {
		case declared.Anonymous:
			all = append(all, fields(value, prefix)...)
		case name == "" || name == "-":
		case value.Kind() == reflect.Struct:
			all = append(all, fields(value, prefix+name+".")...)
		default:
			all = append(all, field{prefix + name, value})
		}
	}
	return all
}

func findField(all []field, typed string) (field, error) {
	key := strings.ReplaceAll(strings.ToLower(typed), "-", "_")
	var matches []field
	for _, f := range all {
		if f.key == key {
			return f, nil
		}
		if strings.HasSuffix(f.key, "."+key) {
			matches = append(matches, f)
		}
	}
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) > 1:
		return field{}, fmt.Errorf("%q could be %s", typed, strings.Join(keys(matches, ""), " or "))
	case strings.HasSuffix(key, "api_key"):
		return field{}, fmt.Errorf("%s is no setting, so that keys stay out of files and logs: use the environment or .env", typed)
	}
	// List the nearest group that exists.
	for group := key; strings.Contains(group, "."); {
		group = group[:strings.LastIndex(group, ".")]
		if choices := keys(all, group+"."); len(choices) > 0 {
			return field{}, unknown("setting", typed, choices)
		}
	}
	return field{}, unknown("setting", typed, keys(all, ""))
}

// keys lists the keys that have the prefix. Roles all have the same four, so
// they are spelt out only for one role.
func keys(all []field, prefix string) []string {
	var list []string
	for _, f := range all {
		key := f.key
		if parts := strings.Split(key, "."); parts[0] == "roles" && prefix == "" {
			key = "roles.ROLE." + parts[2]
		} else if parts[0] == "roles" && prefix == "roles." {
			key = "roles." + parts[1] + ".*"
		}
		if strings.HasPrefix(key, prefix) && !slices.Contains(list, key) {
			list = append(list, key)
		}
	}
	return list
}

var switchWords = map[string]bool{
	"true": true, "yes": true, "on": true, "1": true,
	"false": false, "no": false, "off": false, "0": false,
}

func (f field) set(text string) error {
	plain := strings.TrimSpace(text)
	switch f.value.Kind() {
	case reflect.String:
		f.value.SetString(plain)
	case reflect.Bool:
		on, ok := switchWords[strings.ToLower(plain)]
		if !ok {
			return fmt.Errorf("%s is true or false, not %q", f.key, text)
		}
		f.value.SetBool(on)
	case reflect.Int:
		n, err := strconv.Atoi(plain)
		if err != nil {
			return fmt.Errorf("%s is a whole number, not %q", f.key, text)
		}
		f.value.SetInt(int64(n))
	case reflect.Float32, reflect.Float64:
		x, err := strconv.ParseFloat(plain, f.value.Type().Bits())
		if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
			return fmt.Errorf("%s is a number, not %q", f.key, text)
		}
		f.value.SetFloat(x)
	default:
		return fmt.Errorf("%s cannot be set", f.key)
	}
	return nil
}
