package catalog

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
)

// systems holds what --system can name. A new system is one more entry.
var systems = map[string]entry{
	EviMem:      eviMemEntry,
	"bm25":      bm25Entry,
	"dense":     denseEntry,
	hybrid:      hybridEntry,
	FullContext: fullContextEntry,
	gold:        goldEntry,
	"nemori":    nemoriEntry,
	"dumf":      dumfEntry,
	"remo":      remoEntry,
	"external":  externalEntry,
}

// EviMem is the default system.
const EviMem = "evimem"

// The strategies.
const (
	strategyIris = "iris"
	strategyOnce = "once"
)

// An entry describes a system. Only open is required.
type entry struct {
	// open must be cheap, and call no model or server. With an empty path it
	// opens a store in memory. It is nil for the systems that stand on LaceMem.
	open func(ctx context.Context, path string, w parts) (memory.Store, error)

	// roles are the chat roles that the store uses: extract as it is built, and
	// refine as it is searched.
	roles    []string
	prompts  fs.FS
	keywords bool // it needs no embedder
	remote   bool // it is another program's, so a dry run leaves it alone

	// defaults fills in its part of the settings, which config returns.
	defaults func(*Settings)
	config   func(*Settings) config
	topK     int // in place of the preset's
	// check refuses a plan that it cannot follow, or adjusts it.
	check func(*Plan) error

	// noLoop, if set, says why the loop cannot run over it.
	noLoop string
	// once is its own way to answer from one search.
	once func(w parts, usual answer.Once) memory.Strategy

	// What its chat roles would take for a conversation and for a search, for --dry-run.
	building func(s *Settings, turns, tokens int) guess
	asking   func(s *Settings) guess
}

type config interface{ Validate() error }

// A guess counts chat calls and their tokens.
type guess struct{ calls, input, output int }

// parts are what a store is made from.
type parts struct {
	Settings
	base    base.Options
	sample  string // its ID
	callers map[string]model.Caller
}

// parts gives each role that is not local the chat model that open returns.
func (p *Plan) parts(open func(role string) (model.Chat, error)) (parts, error) {
	w := parts{Settings: p.Settings, callers: map[string]model.Caller{}}
	for _, role := range chatRoles {
		if p.chat[role].Provider != Local {
			chat, err := open(role)
			if err != nil {
				return w, err
			}
			w.callers[role] = model.Caller{Chat: chat, Overrides: p.overrides}
		}
	}
	return w, nil
}

// caller returns a role's chat model, or false if the role is local.
func (w parts) caller(role string) (model.Caller, bool) {
	c, ok := w.callers[role]
	return c, ok
}

// Systems lists what --system can name.
func Systems() []string { return slices.Sorted(maps.Keys(systems)) }

func (s Settings) entry() entry { return systems[s.System] }

// strategy is the one that was asked for, or else the system's own.
func (s Settings) strategy() string {
	if s.System == EviMem {
		return cmp.Or(s.Strategy, strategyIris)
	}
	return cmp.Or(s.Strategy, strategyOnce)
}

// applyDefaults sets the constants of the preset and of every system.
func (s *Settings) applyDefaults() {
	s.Iris, s.Search = presets[s.Preset]()
	s.Iris.TopK = cmp.Or(s.entry().topK, s.Iris.TopK)
	for _, e := range systems {
		if e.defaults != nil {
			e.defaults(s)
		}
	}
}

func (s Settings) validateSystem() error {
	e, ok := systems[s.System]
	if !ok {
		return unknown("system", s.System, Systems())
	}
	if strategies := []string{strategyIris, strategyOnce}; !slices.Contains(strategies, s.strategy()) {
		return unknown("strategy", s.Strategy, strategies)
	}
	if e.noLoop != "" && s.strategy() == strategyIris {
		return fmt.Errorf("--system %s cannot go with --strategy iris: %s", s.System, e.noLoop)
	}
	if e.config != nil {
		return e.config(&s).Validate()
	}
	return nil
}

// fitSystem drops the models that the system and its strategy have no use for.
func (p *Plan) fitSystem() error {
	e := p.entry()
	used := slices.Concat(e.roles, []string{"answer"})
	if p.strategy() == strategyIris {
		used = append(used, chatRoles[1:]...)
	}
	// Local roles skim with the in-process embedder, whatever the store does.
	if !e.keywords && !e.remote || p.embed.Provider == Local {
		used = append(used, "embed")
	}
	p.Only(used...)
	if e.check != nil {
		return e.check(p)
	}
	return nil
}
