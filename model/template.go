package model

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"
	"text/template"
	"unicode"

	"github.com/evimem-go/evimem/internal/input"
)

const templateExt = ".tmpl"

var templateFuncs = template.FuncMap{"data": asData, "join": strings.Join}

func parseTemplate(files fs.FS, name string) (*template.Template, error) {
	text, err := readTemplate(files, name)
	if err != nil {
		return nil, err
	}
	t, err := template.New(path.Base(name)).Funcs(templateFuncs).Option("missingkey=error").Parse(text)
	if err != nil {
		return nil, err
	}
	for _, part := range []string{"system", "user"} {
		if t.Lookup(part) == nil {
			return nil, fmt.Errorf("%s has no {{define %q}}", path.Base(name), part)
		}
	}
	return t, nil
}

// readTemplate evens out line ends, so that neither a request nor a hash
// depends on how the file was checked out.
func readTemplate(files fs.FS, name string) (string, error) {
	text, err := fs.ReadFile(files, name)
	return strings.ReplaceAll(string(text), "\r\n", "\n"), err
}

// render fills in the request's texts, and the keys that the template adds to its reply.
func render(req *Request, t *template.Template, in any) error {
	var system, user strings.Builder
	err := cmp.Or(t.ExecuteTemplate(&system, "system", in), t.ExecuteTemplate(&user, "user", in), extendReply(req, t))
	req.System = strings.ToValidUTF8(strings.TrimSpace(system.String()), "\uFFFD")
	req.User = strings.ToValidUTF8(strings.TrimSpace(user.String()), "\uFFFD")
	return err
}

// tagStart matches every "<" but those of "<3" and "x <= 5", which no tag or
// special token begins with.
var tagStart = regexp.MustCompile(`<(?: ?[0-9=])?`)

func asData(value any) string {
	words := strings.FieldsFunc(fmt.Sprint(value), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	})
	return tagStart.ReplaceAllStringFunc(strings.Join(words, " "), func(match string) string {
		if match == "<" {
			return "&lt;"
		}
		return match
	})
}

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
		text, err := input.ReadFile(path)
		if err != nil {
			return nil, err
		}
		overrides[name] = &fstest.MapFile{Data: text}
		if err := checkOverride(overrides, name, builtIn); err != nil {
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
		names, _ := fs.Glob(files, "*"+templateExt) // fails only for a malformed pattern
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

// roomPerKey is added to the token limit for each key that a template adds to its reply.
const roomPerKey = 500

// addedKeys returns the template's "reply", compact and read. Both are empty if it defines none.
func addedKeys(t *template.Template) (source []byte, keys map[string]*schema, err error) {
	if t.Lookup("reply") == nil {
		return nil, nil, nil
	}
	var text, compact bytes.Buffer
	if err := t.ExecuteTemplate(&text, "reply", nil); err != nil {
		return nil, nil, err
	}
	if json.Compact(&compact, text.Bytes()) != nil || json.Unmarshal(compact.Bytes(), &keys) != nil || keys == nil {
		return nil, nil, fmt.Errorf(`the "reply" of %s is not a JSON object of schemas, such as {"reasoning": {"type": "string"}}`, t.Name())
	}
	return compact.Bytes(), keys, nil
}

// extendReply puts the template's keys before the schema's own, since a model writes them in that order.
func extendReply(req *Request, t *template.Template) error {
	added, keys, err := addedKeys(t)
	if len(keys) == 0 {
		return err
	}
	var root map[string]json.RawMessage
	var usual schema
	if json.Unmarshal(req.Schema, &root) != nil || json.Unmarshal(req.Schema, &usual) != nil || len(usual.Properties) == 0 {
		return errors.New("its reply is no JSON object, so it takes no keys")
	}
	for key := range usual.Properties {
		if _, taken := keys[key]; taken {
			return fmt.Errorf("its reply has the key %q already", key)
		}
	}
	root["properties"] = slices.Concat(added[:len(added)-1], []byte(","), root["properties"][1:])
	root["required"], _ = json.Marshal(append(slices.Sorted(maps.Keys(keys)), usual.Required...)) // strings
	if req.MaxTokens > 0 {
		req.MaxTokens += roomPerKey * len(keys)
	}
	req.Schema, err = json.Marshal(root)
	return err
}

// quotedKey matches a key of a reply, as a prompt describes or shows it.
var quotedKey = regexp.MustCompile(`("\w+") ?:`)

// checkOverride refuses a template that cannot be parsed, or that asks in words
// for a key which a server that enforces the schema would never let the model write.
func checkOverride(overrides fs.FS, name string, builtIn []fs.FS) error {
	t, err := parseTemplate(overrides, name)
	if err != nil {
		return err
	}
	if added, _, err := addedKeys(t); added != nil || err != nil {
		return err
	}
	text, err := readTemplate(overrides, name)
	for _, files := range builtIn {
		usual, absent := readTemplate(files, name)
		for _, m := range quotedKey.FindAllStringSubmatch(text, -1) {
			if key := m[1]; absent == nil && !strings.Contains(usual, key) {
				return fmt.Errorf(`%s asks for the key %s, which its reply lacks: add the line {{define "reply"}}{%[2]s: {"type": "string"}}{{end}}, `+
					`or {{define "reply"}}{}{{end}} if that is no key of the reply`, name, key)
			}
		}
	}
	return err
}
