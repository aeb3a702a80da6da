package catalog

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/systems/skim"
)

// A System is a memory system with its models open.
type System struct {
	// Header is what run.json is to say of it.
	Header runlog.Run
	// Configuration is a digest of all in the system that can change an answer.
	Configuration string
	// Open returns the system holding one conversation, and the turns that it cannot search.
	Open func(ctx context.Context, sampleID string, turns []memory.Turn) (memory.System, []string, error)
	// OnGold takes the place of Open in the upper bound, whose evidence the runner supplies.
	OnGold memory.Strategy
}

// A Need says which conversations are wanted, and how.
type Need struct {
	All     []datasets.Sample // of the whole run, which every shard must describe alike
	Own     []datasets.Sample // those that this process will open
	Rebuild bool
	NoEmbed bool
	// Step hears how far each stage of a build has got.
	Step func(label string, done, total int)
}

func (n Need) owns(sampleID string) bool {
	return slices.ContainsFunc(n.Own, func(s datasets.Sample) bool { return s.ID == sampleID })
}

// stores are a system's memories, one for each sample.
type stores interface {
	open(ctx context.Context, sampleID string, turns []memory.Turn) (_ memory.Store, unsearchable []string, _ error)
	// describe names their models by role, and lists what else decides their content.
	describe() (models map[string]string, origins []string, err error)
	summary(ctx context.Context, sampleID string, turns int) (string, error)
}

func (k *kit) stores(ctx context.Context, need Need) (stores, error) {
	if !k.plan.onLaceMem() {
		return k.shelf(ctx, need)
	}
	return k.laceMems(ctx, need)
}

// Assemble makes the system that a plan describes.
func (m *Models) Assemble(ctx context.Context, p *Plan, need Need) (*System, error) {
	k, s := &kit{Models: m, plan: p}, &System{}
	h := &s.Header
	h.Models = map[string]string{}
	var from stores
	var origins []string
	var err error
	if p.System != gold {
		if from, err = k.stores(ctx, need); err != nil {
			return nil, err
		}
		if ms, ok := from.(*laceMems); ok {
			if ms.reranker, err = k.searchReranker(ctx); err != nil {
				return nil, err
			}
		}
		if h.Models, origins, err = from.describe(); err != nil {
			return nil, err
		}
	}
	strategy, models, err := k.strategy(ctx)
	if err != nil {
		return nil, err
	}
	maps.Copy(h.Models, models)
	strategy = measuringContext(strategy, p.Iris.ContextTokens)
	if from == nil {
		s.OnGold = strategy
	}
	s.Open = func(ctx context.Context, sampleID string, turns []memory.Turn) (memory.System, []string, error) {
		store, unsearchable, err := from.open(ctx, sampleID, turns)
		return memory.NewSystem(store, strategy), unsearchable, err
	}

	h.System, h.Strategy, h.Preset, h.Provider = p.System, p.strategy(), p.Preset, p.Provider
	h.Label, h.UpperBound, h.Fallbacks = p.label(), from == nil, k.fallbacks
	h.Kernel, h.Build.Rules = bert.Kernel(), RulesVersion
	if p.usesChat() {
		if h.Prompts, err = model.PromptHashes(p.overrides, promptsOf(p.entry())...); err != nil {
			return nil, err
		}
	}
	var own config
	if config := p.entry().config; config != nil {
		own = config(&p.Settings)
	}
	s.Configuration = names.Digest(p.Iris, p.Search, own, h.Strategy, skim.Version, origins, h.Models, h.Prompts, h.Build.Rules)
	h.Settings, err = json.Marshal(p.Public())
	return s, err
}

// Builder returns a function that builds a sample's memory ahead of a run, and
// says on one line what it holds.
func (m *Models) Builder(ctx context.Context, p *Plan, need Need) (func(ctx context.Context, sampleID string, turns []memory.Turn) (string, error), error) {
	if p.System == gold {
		return nil, errors.New("--system gold has no memory to build")
	}
	from, err := (&kit{Models: m, plan: p}).stores(ctx, need)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, sampleID string, turns []memory.Turn) (string, error) {
		store, _, err := from.open(ctx, sampleID, turns)
		if err == nil {
			err = store.Close()
		}
		if err != nil {
			return "", err
		}
		return from.summary(ctx, sampleID, len(turns))
	}, nil
}

// measuringContext sizes every system's evidence in the same way: as it is laid
// out for a chat model, whether or not one reads it.
func measuringContext(strategy memory.Strategy, budget int) memory.Strategy {
	return func(ctx context.Context, from memory.Retriever, q memory.Question) (memory.Answer, error) {
		a, err := strategy(ctx, from, q)
		a.ContextTokens = excerpt.New(excerpt.Options{Question: q.Text, Pool: a.Evidence, Tokens: budget}).Tokens
		return a, err
	}
}

// DescribeModels says on one line which model fills which roles.
func DescribeModels(byRole map[string]string) string {
	var order []string
	roles := map[string][]string{}
	for _, role := range slices.Concat(chatRoles, []string{"embed", "skim", "rerank", "read"}) {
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

// RulesVersion is the version of the local rules that a run records. Tests change it.
var RulesVersion = iris.Version()
