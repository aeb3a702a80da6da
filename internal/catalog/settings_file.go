package catalog

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/evimem-go/evimem/internal/textfile"
)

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
	content, err := textfile.ReadFile(path)
	if err != nil {
		return File{}, err
	}
	return parseFile(path, content)
}

func parseFile(path string, content []byte) (File, error) {
	var document yaml.Node
	// Text copied from a web page has no-break spaces, which YAML takes for letters.
	text := strings.ReplaceAll(textfile.Tidy(content), "\u00a0", " ")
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
