package model

import (
	"context"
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

const (
	maxAsks    = 3 // how often one prompt is put before its reply counts as unreadable
	roomFactor = 3 // how much MaxTokens grows after a reply that was cut off
)

// A Caller is the model that a prompt is put to.
type Caller struct {
	Chat      Chat
	Overrides fs.FS // the user's prompt folder (see LoadOverrides); may be nil
}

// A Spec describes a prompt.
type Spec struct {
	Name string // the template is prompts/<Name>.tmpl
	Role string // the heading under which calls are metered
	// Schema is the JSON Schema of the reply. A reply may leave out a key that
	// is not required or whose type allows null; a server that enforces the
	// schema is asked for every key. With no schema the reply is plain text, and
	// the prompt's Out must be a string type.
	Schema      string
	MaxTokens   int
	Temperature float64
}

// An Exchange is the text that went to a model and the text that came back.
type Exchange struct {
	Prompt, Response string
}

// A Prompt renders an In for a chat model and reads the reply as an Out.
type Prompt[In, Out any] struct {
	spec    Spec
	builtIn *template.Template
	schema  *schema // nil for plain text
	err     error   // a fault in the template or the schema
}

// NewPrompt returns the prompt whose template is prompts/<spec.Name>.tmpl in
// files. A fault in the template or the schema is reported when it is used.
//
// A template defines "system" and "user". It may call join, which is
// strings.Join, and data, which keeps untrusted text on one line and unable to
// open or close a <tag>.
func NewPrompt[In, Out any](files fs.FS, spec Spec) *Prompt[In, Out] {
	p := &Prompt[In, Out]{spec: spec}
	p.builtIn, p.err = parseTemplate(files, "prompts/"+spec.Name+templateExt)
	if p.err == nil && spec.Schema != "" {
		p.schema, p.err = parseSchema(spec.Schema)
	}
	return p
}

// Role returns the heading under which the prompt's calls are metered.
func (p *Prompt[In, Out]) Role() string { return p.spec.Role }

// Templates returns the folder of files in which [NewPrompt] looks, as
// [LoadOverrides] and [PromptHashes] take it.
func Templates(files fs.FS) fs.FS {
	folder, _ := fs.Sub(files, "prompts") // fails only for a malformed name
	return folder
}

// Run puts the prompt to the caller's model and decodes the reply. If *Out has
// a method Validate() error or Check(In) error, the reply must pass it too.
//
// An unreadable reply is asked for again, with the reason. If none can be read,
// the error wraps ErrUnreadable. The Exchange holds the last reply either way.
func (p *Prompt[In, Out]) Run(ctx context.Context, c Caller, in In) (Out, Exchange, error) {
	var none Out
	original, err := p.Render(c, in)
	if err != nil {
		return none, Exchange{}, err
	}
	exchange := Exchange{Prompt: strings.TrimSpace(original.System + "\n\n" + original.User)}
	if c.Chat == nil {
		return none, exchange, Fatal(fmt.Errorf("%s: no chat model is set", p.spec.Name))
	}
	req := original
	for asks := 1; ; asks++ {
		reply, err := c.Chat.Complete(ctx, req)
		if err != nil {
			return none, exchange, err
		}
		exchange.Response = reply.Text
		out, err := p.read(reply, in)
		if err == nil {
			return out, exchange, nil
		}
		if asks == maxAsks {
			if errors.Is(err, errNoJSON) && refusal.MatchString(reply.Text) {
				err = fmt.Errorf("%w: the model refuses in words", ErrBlocked)
			}
			return none, exchange, fmt.Errorf("%w from %s after %d tries: %w", ErrUnreadable, c.Chat.Name(), asks, err)
		}
		req.Original, req.Unread = &original, append(req.Unread, reply)
		req.User = original.User + p.correction(err)
		if reply.CutOff {
			req.MaxTokens *= roomFactor
		}
	}
}

// refusal matches how models decline when no filter has marked the reply.
var refusal = regexp.MustCompile(`(?i)\bI(?: can(?:not|['’]t)| won['’]t|(?: am|['’]m) (?:unable|not able) to) (?:assist|help|comply|provide|process|do that|fulfil|engage|continue)`)

// Render returns the request that Run would send first. Its errors are fatal.
func (p *Prompt[In, Out]) Render(c Caller, in In) (Request, error) {
	req := Request{
		Role:        p.spec.Role,
		Prompt:      p.spec.Name,
		MaxTokens:   p.spec.MaxTokens,
		Temperature: p.spec.Temperature,
		Accept: func(reply Reply) error {
			_, err := p.read(reply, in)
			return err
		},
	}
	t, err := p.template(c.Overrides)
	if err == nil {
		req.System, req.User, err = render(t, in)
	}
	if err != nil {
		return Request{}, Fatal(fmt.Errorf("prompt %s: %w", p.spec.Name, err))
	}
	if p.schema != nil {
		req.Schema = p.schema.source
	}
	return req, nil
}

func (p *Prompt[In, Out]) template(overrides fs.FS) (*template.Template, error) {
	if p.err != nil || overrides == nil {
		return p.builtIn, p.err
	}
	t, err := parseTemplate(overrides, p.spec.Name+templateExt)
	if errors.Is(err, fs.ErrNotExist) {
		return p.builtIn, nil
	}
	return t, err
}

// correction also spells out the schema, since some servers accept one and
// then ignore it.
func (p *Prompt[In, Out]) correction(cause error) string {
	text := "\n\nAn earlier reply to this could not be used: " + asData(cause) + "."
	if p.schema != nil {
		text += " " + SchemaInWords(p.schema.source)
	}
	return text
}

func (p *Prompt[In, Out]) read(reply Reply, in In) (Out, error) {
	var out Out
	value, err := readReply(reply, p.schema)
	if err != nil {
		return out, err
	}
	if err := json.Unmarshal(value, &out); err != nil {
		return out, err
	}
	if v, ok := any(&out).(interface{ Validate() error }); ok {
		if err := v.Validate(); err != nil {
			return out, err
		}
	}
	if v, ok := any(&out).(interface{ Check(In) error }); ok {
		if err := v.Check(in); err != nil {
			return out, err
		}
	}
	return out, nil
}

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

func render(t *template.Template, in any) (system, user string, err error) {
	var parts [2]string
	for i, name := range []string{"system", "user"} {
		var text strings.Builder
		if err := t.ExecuteTemplate(&text, name, in); err != nil {
			return "", "", err
		}
		parts[i] = strings.ToValidUTF8(strings.TrimSpace(text.String()), "\uFFFD")
	}
	return parts[0], parts[1], nil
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
