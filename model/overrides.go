package model

import (
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/evimem-go/evimem/internal/textfile"
)

// LoadOverrides reads a user's prompt folder for Caller.Overrides. Every file in
// it, hidden ones apart, must be named like a template at the top level of one
// of builtIn, and must parse. The result is a copy, so that editing the folder
// cannot change a run that has begun. It is nil if dir is empty.
func LoadOverrides(dir string, builtIn ...fs.FS) (fs.FS, error) {
	if dir == "" {
		return nil, nil
	}
	known, err := PromptHashes(nil, builtIn...)
	if err != nil {
		return nil, err
	}
	names := strings.Join(slices.Sorted(maps.Keys(known)), ", ")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("prompt folder: %w", err)
	}
	overrides := make(fstest.MapFS)
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		if isClutter(name) {
			continue
		}
		if _, ok := known[name]; !ok {
			return nil, fmt.Errorf("%s: no prompt has this name; the names are %s", path, names)
		}
		text, err := textfile.ReadFile(path)
		if err != nil {
			return nil, err
		}
		overrides[name] = &fstest.MapFile{Data: text}
		if _, err := parseTemplate(overrides, name); err != nil {
			return nil, fmt.Errorf("prompt folder %s: %w", dir, err)
		}
	}
	if len(overrides) == 0 {
		return nil, fmt.Errorf("prompt folder %s holds no prompt; the names are %s", dir, names)
	}
	return overrides, nil
}

// isClutter reports whether a file is one that editors and people leave beside
// their work, as opposed to a misnamed prompt.
func isClutter(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasSuffix(name, "~") ||
		strings.HasPrefix(strings.ToUpper(name), "README")
}

// PromptHashes returns, by file name, the SHA-256 of each template in effect:
// the one in overrides, which may be nil, or else the built-in one.
func PromptHashes(overrides fs.FS, builtIn ...fs.FS) (map[string]string, error) {
	hashes := make(map[string]string)
	for _, files := range builtIn {
		names, err := fs.Glob(files, "*"+templateExt)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			if _, taken := hashes[name]; taken {
				return nil, fmt.Errorf("two built-in prompts are named %s", name)
			}
			source := files
			if overrides != nil {
				if _, err := fs.Stat(overrides, name); err == nil {
					source = overrides
				}
			}
			text, err := readTemplate(source, name)
			if err != nil {
				return nil, err
			}
			hashes[name] = fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
		}
	}
	return hashes, nil
}
