package model

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"strings"
	"text/template"
)

const (
	maxAsks    = 3 // how often one prompt is put before its reply counts as unreadable
	roomFactor = 3 // how much MaxTokens grows after a reply that was cut off
)

// A Caller is the model that a prompt is put to.
type Caller struct {
	Chat      Chat
	Overrides fs.FS // the user's prompt folder (see LoadOverrides); may be nil
	Sampling  Sampling
}

// Name is the model's, with any sampling, which changes what it writes as another model would.
func (c Caller) Name() string { return c.Sampling.After(c.Chat.Name()) }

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

type listenerKey struct{}

// WithListener returns a context under which hear is told the last exchange of
// every [Prompt.Run], readable or not. It may be called concurrently.
func WithListener(ctx context.Context, hear func(role string, e Exchange)) context.Context {
	return context.WithValue(ctx, listenerKey{}, hear)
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
// open or close a <tag>. It may also define "reply": a JSON object that gives
// the schemas of further keys, which the model writes first and Run ignores.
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
	if hear, ok := ctx.Value(listenerKey{}).(func(string, Exchange)); ok {
		defer func() { hear(p.spec.Role, exchange) }()
	}
	if seed := c.Sampling.Seed; seed != nil {
		original.Sampling.Seed = new(*seed + Repeat(ctx))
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
		req.User = original.User + correction(err, req.Schema)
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
		Sampling:    c.Sampling,
		Accept: func(reply Reply) error {
			_, err := p.read(reply, in)
			return err
		},
	}
	if p.schema != nil {
		req.Schema = p.schema.source
	}
	t, err := p.template(c.Overrides)
	if err == nil {
		err = render(&req, t, in)
	}
	if err != nil {
		return Request{}, Fatal(fmt.Errorf("prompt %s: %w", p.spec.Name, err))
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
func correction(cause error, schema json.RawMessage) string {
	text := "\n\nAn earlier reply to this could not be used: " + asData(cause) + "."
	if schema != nil {
		text += " " + SchemaInWords(schema)
	}
	return text
}

func (p *Prompt[In, Out]) read(reply Reply, in In) (Out, error) {
	var out Out
	value, err := readReply(reply, p.schema)
	if err == nil {
		err = json.Unmarshal(value, &out)
	}
	if v, ok := any(&out).(interface{ Validate() error }); ok && err == nil {
		err = v.Validate()
	}
	if v, ok := any(&out).(interface{ Check(In) error }); ok && err == nil {
		err = v.Check(in)
	}
	return out, err
}
