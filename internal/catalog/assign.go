package catalog

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/evimem-go/evimem/internal/input"
)

// An Assignment gives one setting a value.
type Assignment struct {
	Key   string // the whole key, or any ending of it that is unique, such as top_k
	Value string
	From  string // where it was written, for messages
}

func (s *Settings) assign(assignments []Assignment) error {
	all := s.fields()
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

// departures lists the constants that differ from the preset's.
func (s Settings) departures() (list []field) {
	preset := s
	preset.applyDefaults()
	usual := preset.fields()
	for i, f := range s.fields() {
		if !f.value.Equal(usual[i].value) {
			list = append(list, f)
		}
	}
	return list
}

type field struct {
	key   string
	value reflect.Value
}

// fields lists every setting.
func (s *Settings) fields() []field {
	all := fields(reflect.ValueOf(s).Elem(), "")
	for _, key := range slices.Sorted(maps.Keys(s.Configs)) {
		all = append(all, fields(reflect.ValueOf(s.Configs[key]).Elem(), key+".")...)
	}
	return all
}

// fields lists the leaves of a struct, so that a constant that is added to a
// configuration is a setting at once.
func fields(v reflect.Value, prefix string) []field {
	var all []field
	for declared, value := range v.Fields() {
		name, option, _ := strings.Cut(declared.Tag.Get("json"), ",")
		switch {
		case declared.Anonymous || option == "inline":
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
	if i := slices.IndexFunc(all, func(f field) bool { return f.key == key }); i >= 0 {
		return all[i], nil
	}
	switch matches := slices.DeleteFunc(slices.Clone(all), func(f field) bool { return !strings.HasSuffix(f.key, "."+key) }); {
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

// keys lists the keys that have the prefix. Roles all have the same ones, so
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
	switch plain := strings.TrimSpace(text); {
	case f.value.Kind() == reflect.Pointer: // a number that may be left unset
		f.value.Set(reflect.New(f.value.Type().Elem()))
		return field{f.key, f.value.Elem()}.set(text)
	case f.value.Kind() == reflect.String:
		f.value.SetString(plain)
		return nil
	case f.value.Kind() == reflect.Bool:
		on, ok := switchWords[strings.ToLower(plain)]
		f.value.SetBool(on)
		return Refuse(!ok, "%s is true or false, not %q", f.key, text)
	case f.value.CanInt():
		n, err := strconv.ParseInt(plain, 10, f.value.Type().Bits())
		f.value.SetInt(n)
		return Refuse(err != nil, "%s is a whole number, not %q", f.key, text)
	case f.value.CanFloat():
		x, err := strconv.ParseFloat(plain, f.value.Type().Bits())
		f.value.SetFloat(x)
		return Refuse(err != nil || math.IsNaN(x) || math.IsInf(x, 0), "%s is a number, not %q", f.key, text)
	}
	return fmt.Errorf("%s cannot be set", f.key)
}

// A File is a settings file: YAML, with keys nested or dotted. Two more keys,
// grid and runs, describe a sweep.
type File struct {
	Assignments []Assignment
	Grid        []Axis
	Runs        []Variant
}

// maxAssignments stops a file whose aliases expand without end.
const maxAssignments = 100_000

// ReadFile reads a settings file. Keys and values are checked by [NewSettings].
func ReadFile(path string) (File, error) {
	content, err := input.ReadFile(path)
	if err != nil {
		return File{}, err
	}
	return parseFile(path, content)
}

func parseFile(path string, content []byte) (File, error) {
	var document yaml.Node
	// Text copied from a web page has no-break spaces, which YAML takes for letters.
	text := strings.ReplaceAll(input.Tidy(content), "\u00a0", " ")
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		return File{}, fmt.Errorf("%s: %w%s", path, err, yamlHint("\n"+text))
	}
	var file File
	if len(document.Content) == 0 {
		return file, nil
	}
	r := &fileReader{path: path}
	err := r.walk(document.Content[0], "", func(key string, value *yaml.Node) (err error) {
		switch axis, inGrid := strings.CutPrefix(key, "grid."); {
		case inGrid:
			values, err := r.scalars(key, value)
			file.Grid = append(file.Grid, Axis{axis, values, r.at(value)})
			return err
		case key == "runs":
			file.Runs, err = r.variants(value)
			return err
		}
		return r.appendTo(&file.Assignments, key, value)
	})
	return file, err
}

// yamlHint names two slips that the parser reports only as a bad character.
func yamlHint(text string) string {
	switch {
	case strings.Contains(text, "\n```"):
		return "; take away the Markdown fence"
	case strings.Contains(text, "\n\t"):
		return "; indent with spaces, not tabs"
	}
	return ""
}

type fileReader struct {
	path    string
	visited int
}

func (r *fileReader) at(n *yaml.Node) string { return fmt.Sprintf("%s:%d", r.path, n.Line) }

func resolved(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// walk visits the leaves of nested mappings in the order written.
func (r *fileReader) walk(n *yaml.Node, prefix string, visit func(key string, value *yaml.Node) error) error {
	if n = resolved(n); n.Kind != yaml.MappingNode {
		return fmt.Errorf("%s: expected lines of the form name: value", r.at(n))
	}
	for pair := range slices.Chunk(n.Content, 2) {
		const maxKeyBytes = 200
		key, value := prefix+pair[0].Value, resolved(pair[1])
		if r.visited++; r.visited > maxAssignments || len(key) > maxKeyBytes {
			return fmt.Errorf("%s: the settings are too many or nested too deeply", r.at(n))
		}
		var err error
		switch {
		case pair[0].Tag == "!!merge":
			err = r.walk(value, prefix, visit)
		case value.Kind == yaml.MappingNode && strings.HasSuffix(key, "extra_body"):
			var body map[string]any
			notYAML := value.Decode(&body)
			text, notJSON := json.Marshal(body)
			if err = cmp.Or(notYAML, notJSON); err != nil {
				return fmt.Errorf("%s: %w", r.at(value), err)
			}
			err = visit(key, &yaml.Node{Kind: yaml.ScalarNode, Value: string(text), Line: value.Line})
		case value.Kind == yaml.MappingNode:
			err = r.walk(value, key+".", visit)
		case value.Tag != "!!null": // a key with no value keeps its default
			err = visit(key, value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r *fileReader) scalars(key string, n *yaml.Node) ([]string, error) {
	if n.Kind == yaml.ScalarNode {
		return []string{n.Value}, nil
	}
	var values []string
	for _, item := range n.Content {
		if item = resolved(item); item.Kind != yaml.ScalarNode {
			return nil, fmt.Errorf("%s: %s takes plain values", r.at(item), key)
		}
		values = append(values, item.Value)
	}
	return values, nil
}

func (r *fileReader) appendTo(list *[]Assignment, key string, n *yaml.Node) error {
	if n.Kind != yaml.ScalarNode && key != "indices" {
		return fmt.Errorf("%s: %s takes one value; a sweep's lists go under grid", r.at(n), key)
	}
	values, err := r.scalars(key, n)
	*list = append(*list, Assignment{key, strings.Join(values, ","), r.at(n)})
	return err
}

func (r *fileReader) variants(n *yaml.Node) ([]Variant, error) {
	if n.Kind != yaml.SequenceNode {
		return nil, fmt.Errorf("%s: runs is a list, each item with a label and settings", r.at(n))
	}
	variants := make([]Variant, len(n.Content))
	for i, item := range n.Content {
		v := &variants[i]
		err := r.walk(item, "", func(key string, value *yaml.Node) error {
			if key == "label" {
				v.Label = value.Value
				return nil
			}
			return r.appendTo(&v.Assignments, key, value)
		})
		if err != nil {
			return nil, err
		}
		if v.Label == "" {
			v.Label = describe(v.Assignments)
		}
	}
	return variants, nil
}
