package catalog

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/python"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/model/gemini"
	"github.com/evimem-go/evimem/model/ollama"
	"github.com/evimem-go/evimem/model/openai"
	"github.com/evimem-go/evimem/systems/external"
)

// A Plan is settings with every role's model decided. Making one uses no
// network and writes no file.
type Plan struct {
	Settings
	// Why says what chose Settings.Provider, which a Plan always has.
	Why string
	// Pricing is the built-in prices with the user's.
	Pricing model.Prices
	// Warnings say what the user might expect and will not get.
	Warnings []string

	row        Variant // of a sweep, if it is in one
	env        Environment
	keyFor     string // the provider that --api-key and --base-url are for
	staysLocal bool   // no role may be hosted
	roles      map[string]endpoint
	overrides  fs.FS    // the user's prompts; may be nil
	edited     []string // those of them that differ from the system's
}

// The roles that a chat model or local rules can fill, those of them that the loop has, and all that have a model.
var (
	chatRoles = []string{"extract", "entities", "assess", "refine", "reason", "answer"}
	loopRoles = chatRoles[1:]
	// foldedRoles are those that one call can fill.
	foldedRoles = chatRoles[2:]
	allRoles    = append(slices.Clone(chatRoles), "embed")
)

// NewPlan decides the models. Its errors are all wrong usage.
func NewPlan(s Settings, env Environment) (*Plan, error) {
	s.Private = env.Private
	p := &Plan{Settings: s, env: env, roles: map[string]endpoint{}}
	var badPrompts, badPrices error
	p.overrides, badPrompts = model.LoadOverrides(s.Prompts, promptsOf(Systems()...)...)
	p.Pricing, badPrices = model.LoadPrices(s.Prices)
	err := cmp.Or(p.chooseProvider(), badPrompts, badPrices)
	for i := 0; i < len(allRoles) && err == nil; i++ {
		p.roles[allRoles[i]], err = p.endpointOf(allRoles[i], *p.Roles.all()[i])
	}
	if err := cmp.Or(err, p.fitSystem()); err != nil {
		return nil, err
	}
	p.edited = p.changedPrompts()
	if p.oneCall() {
		for _, role := range foldedRoles {
			p.roles[role] = p.roles["answer"]
		}
	}
	return p, nil
}

// callsNothing reports that no key is needed.
func (p *Plan) callsNothing() bool { return p.Offline || p.DryRun }

// label names the plan's run in tables.
func (p *Plan) label() string {
	if p.row.Label != "" && p.Label != "" {
		return p.row.Label + " [" + p.Label + "]"
	} else if given := cmp.Or(p.row.Label, p.Label); given != "" {
		return given
	}
	name := p.System
	if p.strategy() != (Settings{System: p.System}).strategy() {
		name += " " + p.strategy()
	}
	parts := []string{p.Sampling.After(name + " " + p.Preset + " " + p.roles["answer"].Model)}
	for i, role := range p.Roles.all() {
		if role.Model != "" && allRoles[i] != "answer" || role.Sampling != (model.Sampling{}) {
			parts = append(parts, role.Sampling.After(allRoles[i]+"="+p.roles[allRoles[i]].Model))
		}
	}
	for _, f := range p.departures() {
		parts = append(parts, fmt.Sprintf("%s=%v", f.key[strings.LastIndex(f.key, ".")+1:], f.value))
	}
	if len(p.edited) > 0 && p.usesChat() {
		parts = append(parts, "prompts="+filepath.Base(p.Prompts))
	}
	return strings.Join(parts, ", ")
}

// hostedRoles lists the roles whose models are on a server.
func (p *Plan) hostedRoles() []string {
	return slices.DeleteFunc(slices.Clone(allRoles), func(role string) bool { return p.roles[role].Provider == Local })
}

func (p *Plan) usesChat() bool {
	return slices.ContainsFunc(p.hostedRoles(), func(role string) bool { return role != "embed" })
}

// prompted reports whether a chat model fills a role, rather than rules or an outside program.
func (p *Plan) prompted(role string) bool {
	return p.roles[role].Provider != Local && !p.roles[role].isOutside()
}

// hasOwn reports whether the user gave a role a model, a sampling or a prompt of its own.
func (p *Plan) hasOwn(role string) bool {
	return *p.Roles.all()[slices.Index(allRoles, role)] != Role{} || slices.Contains(p.edited, role+".tmpl")
}

// oneCall reports whether the answering model also judges the evidence, in the same call.
func (p *Plan) oneCall() bool {
	return p.Iris.CombineCalls && p.strategy() == strategyIris && !p.Iris.SinglePass && p.prompted("assess") && p.prompted("answer") &&
		p.SmallModel == "" && p.env.Get(python.ModelVariable) == "" && !slices.ContainsFunc(foldedRoles, p.hasOwn)
}

// calledApart reports whether a role gets a call of its own although the settings
// fold it into the call of another. It does once the user gives it anything of its own.
func (p *Plan) calledApart(role, foldedInto string) bool {
	return p.hasOwn(role) && p.Iris.CombineCalls && p.strategy() == strategyIris && p.prompted(foldedInto)
}

// only returns a copy of the plan without the models of any other role.
func (p Plan) only(roles ...string) *Plan {
	p.roles = maps.Clone(p.roles)
	for _, role := range chatRoles {
		if !slices.Contains(roles, role) {
			p.roles[role] = byRules
		}
	}
	if !slices.Contains(roles, "embed") {
		p.roles["embed"] = noEmbedder
	}
	return &p
}

// A Use is what a command does with its memories, and so which models it opens.
type Use int

// The uses, which may be combined with |.
const (
	ToAdd Use = 1 << iota
	ToSearch
	ToAsk
	// ToForget indexes as ToAdd does, but makes no file.
	ToForget
	// ToList, like any work that needs no model, takes only a plan's settings.
	ToList Use = 0
)

// forUse returns a copy of the plan without the models that the use never calls.
func (p *Plan) forUse(use Use) *Plan {
	roles := []string{"embed"}
	if use&(ToAdd|ToForget) != 0 {
		roles = append(roles, "extract")
	}
	if use&ToAsk != 0 {
		roles = append(roles, loopRoles...)
	}
	return p.only(roles...)
}

// The providers. Local also serves as a model's name.
const (
	Local  = "local"
	Ollama = "ollama"
	OpenAI = "openai"
	Google = "google_ai"
)

// none switches off a model that the system can do without.
const none = "none"

// askedFor is Plan.Why when the user named the provider.
const askedFor = "it was asked for"

// Providers lists what --provider can name.
var Providers = []string{Local, Ollama, OpenAI, Google}

var defaultModels = map[string]struct{ answer, small, embed, keyVariable string }{
	OpenAI: {openai.DefaultChat, openai.DefaultSmallChat, openai.DefaultEmbedder, "OPENAI_API_KEY"},
	Ollama: {answer: ollama.DefaultChat, small: ollama.DefaultChat},
	Google: {gemini.DefaultChat, gemini.DefaultSmallChat, gemini.DefaultEmbedder, "GEMINI_API_KEY"},
}

// An endpoint is a model and where it is served. A memory notes that of its
// embedder, so no key, nor the name of a variable that holds one, is exported.
type endpoint struct {
	Provider   string `json:"provider"`
	Model      string `json:"model"`
	BaseURL    string `json:"base_url,omitempty"`
	key        string
	named      bool   // the user asked for this model
	guessed    bool   // from an embedder's name, so its server is unknown
	successor  string // --model, which takes over if this default has been retired
	dimensions int    // of a hosted embedder; 0 is its own
	sampling   model.Sampling
}

var (
	byRules    = endpoint{Provider: Local, Model: Local}
	noEmbedder = endpoint{Provider: Local, Model: none}
)

// String names the model, its server if that is not the provider's own, and any sampling.
func (e endpoint) String() string {
	if e.BaseURL == "" {
		return e.sampling.After(e.Model)
	}
	return e.sampling.After(e.Model + " at " + names.PublicURL(e.BaseURL))
}

// server names where the endpoint sends text.
func (e endpoint) server() string { return cmp.Or(names.PublicURL(e.BaseURL), e.Provider) }

func (p *Plan) endpointOf(name string, role Role) (endpoint, error) {
	if role.Model == external.Name || name == "answer" && role.Model == "" && p.Model == external.Name {
		role.Model = external.Name
		return p.outsideEndpoint(name, role)
	}
	if name == "embed" {
		e, err := p.embedEndpoint(role)
		e.dimensions = p.EmbedDimensions
		return e, err
	}
	if role.Model == "" && name == "answer" {
		role.Model = p.Model
	}
	// The default preset saves a call by finding entities itself, and a small machine hours by drawing facts.
	localByDefault := p.Provider == Local ||
		p.Preset == "default" && (name == "entities" || name == "extract" && p.Provider == Ollama && p.drawsTuples())
	if role.Model == Local || role.Provider == Local || !role.namesModel() && localByDefault {
		return byRules, nil
	}
	e, err := p.hosted(name, role)
	e.sampling = role.Sampling.Or(p.Sampling)
	defaults := defaultModels[e.Provider]
	switch {
	case err != nil || e.Model != "":
	case name == "answer":
		e.Model = defaults.answer
	case p.SmallModel != "":
		e.Model = p.SmallModel
	case e.BaseURL != "" && p.Model != "":
		e.Model = p.Model
	case p.env.Get(python.ModelVariable) != "":
		e.Model = p.env.Get(python.ModelVariable)
	default:
		e.Model = defaults.small
		if e.Provider == p.Provider && p.Model != e.Model && p.Model != Local {
			e.successor = p.Model
		}
	}
	if e.Model == Local {
		e = byRules
	}
	return e, err
}

func (p *Plan) embedEndpoint(role Role) (endpoint, error) {
	role.Model = cmp.Or(role.Model, p.EmbedModel)
	hasServer := role.BaseURL != "" || role.Provider != "" && role.Provider != Local
	if name, ok := strings.CutPrefix(role.Model, Local+":"); ok {
		return endpoint{Provider: Local, Model: name, named: true}, nil
	}
	server, _ := p.baseURL(p.Provider)
	switch {
	case role.Model == none:
		return endpoint{Provider: Local, Model: none, named: true}, nil
	case role.Model == Local || role.Model == "" && role.Provider == Local:
		return endpoint{Provider: Local, Model: bert.DefaultEmbedder, named: true}, nil
	case hasServer:
	case role.Model == "" && (p.Provider == Local || p.Provider != Google && server != ""):
		// Many compatible servers have no embedder.
		return endpoint{Provider: Local, Model: bert.DefaultEmbedder}, nil
	case role.Provider == Local || isFolder(role.Model) || p.Provider == Local && strings.Contains(role.Model, "/"):
		return endpoint{Provider: Local, Model: role.Model, named: true}, nil
	}
	e, err := p.hosted("embed", role)
	e.Model = cmp.Or(e.Model, defaultModels[e.Provider].embed)
	return e, err
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// hosted finds the server and the key for a role that is not local.
func (p *Plan) hosted(name string, role Role) (e endpoint, err error) {
	e = endpoint{Provider: role.Provider, Model: role.Model, named: role.Model != ""}
	switch {
	case p.staysLocal:
		return endpoint{}, fmt.Errorf("the provider is local, so nothing is sent to %s: name another --provider", role.Model)
	case e.Provider != "" && !slices.Contains(Providers, e.Provider):
		return endpoint{}, unknown("provider", e.Provider, Providers)
	case e.Provider != "":
	case role.BaseURL != "":
		e.Provider = OpenAI
	case p.keyFor != Local:
		e.Provider = p.keyFor
	default:
		e.Provider = providerOf(role.Model)
	}
	shared, _ := p.baseURL(e.Provider)
	e.BaseURL = cmp.Or(role.BaseURL, shared)
	if u, err := url.Parse(e.BaseURL); e.BaseURL != "" && (err != nil || u.Host == "" || u.Scheme != "http" && u.Scheme != "https") {
		return endpoint{}, errors.New("a base URL starts with http:// or https://, as in http://localhost:8000/v1")
	}

	if e.key, err = p.keyOf(role, e); err != nil || e.key != "" || p.callsNothing() {
		return e, err
	}
	subject := "provider " + e.Provider
	if e.named {
		subject = "the model " + e.Model
	}
	return e, cmp.Or(
		// The value is not shown: it may be a key, written there by mistake.
		Refuse(role.APIKeyEnv != "", "the variable that is to hold the key of the %s role is not set", name),
		Refuse(e.BaseURL == "", "%s needs a key or a server: set %s, or give --api-key or --base-url; with no model or provider named, no key is needed", subject, defaultModels[e.Provider].keyVariable),
	)
}
