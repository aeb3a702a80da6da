package catalog

import (
	"context"
	"encoding/json"
	"io/fs"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

// systems holds what --system can name. A new system is one more entry.
var systems = map[string]func(context.Context, *Models, *Plan, Need) (*System, error){
	"evimem": assembleEviMem,
}

// A System is a memory system with its models open.
type System struct {
	// Header is what run.json is to say of it.
	Header runlog.Run
	// Configuration is a digest of all in the system that can change an answer.
	Configuration string
	// Open returns the system holding one conversation, and the turns that it cannot search.
	Open func(ctx context.Context, sampleID string, turns []memory.Turn) (memory.System, []string, error)
}

// Assemble makes the system that a plan describes.
func (m *Models) Assemble(ctx context.Context, p *Plan, need Need) (*System, error) {
	s, err := systems[p.System](ctx, m, p, need)
	if err != nil {
		return nil, err
	}
	h := &s.Header
	h.System, h.Preset, h.Provider = p.System, p.Preset, p.Provider
	h.Label = strings.Join(append([]string{p.System + " " + p.Preset + " " + p.AnsweringModel()}, p.departures()...), ", ")
	h.Kernel, h.Build.Rules = bert.Kernel(), iris.Version
	if p.usesChat() {
		if h.Prompts, err = model.PromptHashes(p.overrides, BuiltInPrompts()...); err != nil {
			return nil, err
		}
	}
	s.Configuration = names.Digest(s.Configuration, h.Models, h.Prompts, h.Build.Rules)
	h.Settings, err = json.Marshal(p.Public())
	return s, err
}

// BuiltInPrompts returns the templates of the memory systems' chat roles.
func BuiltInPrompts() []fs.FS {
	return []fs.FS{lacemem.Prompts(), iris.Prompts(), answer.Prompts()}
}

// Public returns the settings without the secrets that a URL can hold.
func (s Settings) Public() Settings {
	r := &s.Roles
	s.BaseURL = model.PublicURL(s.BaseURL)
	for _, role := range []*Role{&r.Extract, &r.Entities, &r.Assess, &r.Refine, &r.Reason, &r.Answer, &r.Embed} {
		role.BaseURL = model.PublicURL(role.BaseURL)
	}
	return s
}

// AnsweringModel names the model that writes the answers.
func (p *Plan) AnsweringModel() string { return p.chat["answer"].Model }

func (p *Plan) usesChat() bool {
	return slices.ContainsFunc(chatRoles, func(role string) bool { return p.chat[role].Provider != Local })
}

// Only drops the models of all other roles, for a command that does not use them.
func (p *Plan) Only(roles ...string) {
	for _, role := range chatRoles {
		if !slices.Contains(roles, role) {
			p.chat[role] = endpoint{Provider: Local, Model: Local}
		}
	}
	if !slices.Contains(roles, "embed") {
		p.embed = endpoint{Provider: Local, Model: none}
	}
}

// HostedModels names the models that are paid for by the call.
func (p *Plan) HostedModels() []string {
	var models []string
	for _, role := range chatRoles {
		if e := p.chat[role]; e.Provider != Local {
			models = append(models, e.Model)
		}
	}
	if p.embed.Provider != Local {
		models = append(models, p.embed.Model)
	}
	return models
}

// DescribeModels says on one line which model fills which roles.
func DescribeModels(byRole map[string]string) string {
	var order []string
	roles := map[string][]string{}
	for _, role := range slices.Concat(chatRoles, []string{"embed", "rerank", "read"}) {
		name, ok := byRole[role]
		if !ok || name == none {
			continue
		}
		if roles[name] == nil {
			order = append(order, name)
		}
		roles[name] = append(roles[name], role)
	}
	for i, name := range order {
		order[i] = name + " (" + strings.Join(roles[name], ", ") + ")"
	}
	return strings.Join(order, "; ")
}
