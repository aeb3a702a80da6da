package catalog

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/evimem-go/evimem/internal/redact"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

const buildersNote = "builders"

// builders is what a memory notes of the models that built it. It holds no key,
// nor the name of a variable that holds one.
type builders struct {
	Extract    builder `json:"extract"`
	Embed      builder `json:"embed"`
	Embedder   string  `json:"embedder"` // the name that Embed goes by in the file
	Dimensions int     `json:"dimensions,omitempty"`
	Precision  string  `json:"precision,omitempty"`
}

type builder struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	BaseURL  string `json:"base_url,omitempty"`
	Own      bool   `json:"own_server,omitempty"` // the server was the role's, not --base-url
}

func (p *Plan) builderOf(e endpoint) builder {
	if e.Provider == Local && isFolder(e.Model) {
		e.Model, _ = filepath.Abs(e.Model) // fails only if the working folder is gone
	}
	return builder{e.Provider, e.Model, redact.URL(e.BaseURL), e.Provider != Local && e.BaseURL != p.baseURL(e.Provider)}
}

func readBuilders(ctx context.Context, store *lacemem.Memory) (b builders, err error) {
	note, err := store.Note(ctx, buildersNote)
	if err == nil && note != "" && json.Unmarshal([]byte(note), &b) != nil {
		b = builders{} // the file's own record of its embedder will do
	}
	return b, err
}

func (p *Plan) recordBuilders(ctx context.Context, store *lacemem.Memory, embedder model.Embedder) error {
	b, err := readBuilders(ctx, store)
	if err != nil {
		return err
	}
	b.Extract = p.builderOf(p.chat["extract"])
	if embedder != nil || b.Embedder == "" {
		b.Embed, b.Embedder, b.Dimensions, b.Precision = p.builderOf(p.embed), "", p.EmbedDimensions, p.Precision
	}
	if embedder != nil {
		b.Embedder = embedder.Name()
	}
	note, err := json.Marshal(b)
	if err != nil {
		return err
	}
	return store.SetNote(ctx, buildersNote, string(note))
}

// ForMemory returns the plan for a use of the memory at path, which may be
// missing. The extractor and the embedder that built it take the place of any
// that the user did not name.
func (p *Plan) ForMemory(ctx context.Context, path string, use Use) (*Plan, error) {
	own := p.ForUse(use)
	b, origin, err := buildersOf(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		return own, nil
	} else if err != nil {
		return nil, err
	}
	extractorNamed := p.Why == askedFor || p.BaseURL != "" && p.Model != "" || p.SmallModel != "" || p.Roles.Extract != Role{}
	if use&(Adding|Forgetting) != 0 && origin.Extractor != "" && !extractorNamed {
		byRule := builder{Provider: Local, Model: Local}
		own.chat["extract"], err = p.endpointOf("extract", cmp.Or(b.Extract, byRule))
		if err != nil && use == Forgetting {
			own.chat["extract"], err = p.endpointOf("extract", byRule)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w, or draw the new turns' facts by rule with --role-model extract=local", path, err)
		}
	}
	if origin.Embedder != "" && origin.Embedder != b.Embedder {
		b.Embed, b.Dimensions, b.Precision = p.embedderCalled(origin.Embedder)
	}
	// A build that got nowhere binds the memory to nothing.
	bound := origin.Embedder != "" || origin.Extractor != "" && b.Embed.Provider == Local
	if bound && !p.embed.named {
		own.EmbedDimensions, own.Precision = b.Dimensions, cmp.Or(b.Precision, p.Precision)
		if own.embed, err = p.endpointOf("embed", b.Embed); err != nil && use == Forgetting {
			own.embed = endpoint{Provider: Local, Model: none}
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w, or go by keywords alone with --embed-model none", path, err)
		}
	}
	for _, e := range []endpoint{own.chat["extract"], own.embed} {
		if own.Provider == Local && e.Provider != Local && len(p.servers()) == 0 {
			own.Provider, own.Why = e.Provider, "the memory was built with it"
		}
	}
	return own, nil
}

func buildersOf(ctx context.Context, path string) (builders, lacemem.Origin, error) {
	store, err := lacemem.Open(ctx, path, lacemem.Options{MustExist: true})
	if err != nil {
		return builders{}, lacemem.Origin{}, err
	}
	defer func() { _ = store.Close() }() // nothing was written
	origin, err := store.Origin(ctx)
	if err != nil {
		return builders{}, origin, err
	}
	b, err := readBuilders(ctx, store)
	return b, origin, err
}

// embedderCalled guesses an embedder from its name, for a file that builddb,
// precompute or a Go program gave its vectors.
func (p *Plan) embedderCalled(name string) (_ builder, dimensions int, precision string) {
	name, suffix, _ := strings.Cut(name, "@")
	if suffix == string(bert.Int16) || suffix == string(bert.Float32) {
		return builder{Provider: Local, Model: name}, 0, suffix
	}
	_, _ = fmt.Sscan(suffix, &dimensions) // most names have none
	return builder{Provider: providerOf(name), Model: name}, dimensions, p.Precision
}

// endpointOf finds the server and the key for a model that built a memory. A
// server that only the file names is sent no key.
func (p *Plan) endpointOf(role string, b builder) (endpoint, error) {
	if b.Provider == Local {
		return endpoint{Provider: Local, Model: b.Model}, nil
	}
	if p.Why == askedFor && p.Provider == Local {
		return endpoint{}, fmt.Errorf("it was built with %s, which is not local: leave out --provider local", b.Model)
	}
	wanted := Role{Provider: b.Provider, Model: b.Model}
	if b.Own || p.baseURL(b.Provider) == "" {
		wanted.BaseURL = b.BaseURL
	}
	e, err := p.hosted(role, wanted)
	if variable := defaultModels[b.Provider].keyVariable; err != nil && wanted.BaseURL == "" && variable != "" {
		err = fmt.Errorf("it was built with %s: set %s", b.Model, variable)
	}
	return e, err
}
