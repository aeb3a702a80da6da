package catalog

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"go.yaml.in/yaml/v3"
)

// WriteYAML writes the settings as a file that [ReadFile] reads back.
func (s Settings) WriteYAML(w io.Writer) error {
	// JSON is YAML, and going through it keeps one set of names and their order.
	text, err := json.Marshal(s.Public())
	if err != nil {
		return err
	}
	var document yaml.Node
	if err := yaml.Unmarshal(text, &document); err != nil {
		return err
	}
	plainStyle(&document)
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(&document), encoder.Close())
}

func plainStyle(n *yaml.Node) {
	n.Style = 0
	for _, child := range n.Content {
		plainStyle(child)
	}
}

// WritePrompts writes the built-in prompts into a folder, and keeps any that are there.
func WritePrompts(dir string) (written, kept []string, err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, nil, err
	}
	for _, files := range BuiltInPrompts() {
		entries, err := fs.ReadDir(files, ".")
		if err != nil {
			return written, kept, err
		}
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if _, err := os.Lstat(path); err == nil {
				kept = append(kept, path)
				continue
			}
			text, err := fs.ReadFile(files, entry.Name())
			if err == nil {
				err = os.WriteFile(path, text, 0o644)
			}
			if err != nil {
				return written, kept, err
			}
			written = append(written, path)
		}
	}
	return written, kept, nil
}
