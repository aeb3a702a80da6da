package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
)

// assembleEviMem pairs LaceMem with the IRIS loop.
func assembleEviMem(ctx context.Context, m *Models, p *Plan, need Need) (*System, error) {
	memories, err := m.Memories(ctx, p, need)
	if err != nil {
		return nil, err
	}
	local, reranker, err := memories.loopModels(ctx)
	if err != nil {
		return nil, err
	}
	memories.reranker = reranker
	roles, err := p.roles(local, func(role string) (model.Chat, error) { return m.chat(ctx, p.chat[role]) })
	if err != nil {
		return nil, err
	}
	loop, err := iris.New(p.Iris, roles)
	if err != nil {
		return nil, err
	}

	models, origins, err := memories.describe()
	for _, role := range chatRoles[1:] {
		models[role] = p.chat[role].String()
	}
	models["rerank"], models["read"] = nameOf(reranker), nameOf(local.Reader)
	return &System{
		Header:        runlog.Run{Models: models, Fallbacks: memories.fallbacks},
		Configuration: names.Digest(p.Iris, p.Search, origins),
		Open: func(ctx context.Context, sampleID string, turns []memory.Turn) (memory.System, []string, error) {
			store, unsearchable, err := memories.Open(ctx, sampleID, turns)
			if err != nil {
				return nil, nil, err
			}
			return memory.NewSystem(store, func(ctx context.Context, from memory.Retriever, q memory.Question) (memory.Answer, error) {
				a, err := loop.Ask(ctx, from, q)
				// A Python database's width is found not to fit only at the first query.
				return a, explain(err, memories.databases[sampleID].info)
			}), unsearchable, nil
		},
	}, err
}

// loopModels opens those of the in-process models that the search or a role will use.
func (k *kit) loopModels(ctx context.Context) (local iris.Local, reranker model.Reranker, err error) {
	p := k.plan
	if p.Search.Method == lacemem.MethodHybrid && p.Search.Hybrid.RerankDepth > 0 {
		if reranker, err = k.reranker(ctx); err != nil {
			return local, nil, err
		}
	}
	if p.chat["assess"].Provider == Local || p.chat["answer"].Provider == Local {
		local.Reader, err = k.reader(ctx)
	}
	return local, reranker, err
}

// roles fills each of the loop's roles locally, or with the chat model that open gives it.
func (p *Plan) roles(local iris.Local, open func(role string) (model.Chat, error)) (iris.Roles, error) {
	roles := iris.Roles{
		Entities: local, Assessor: local, Refiner: local, Reasoner: local,
		Answerer: answer.Local{Reader: local.Reader},
	}
	for _, role := range chatRoles[1:] {
		if p.chat[role].Provider == Local {
			continue
		}
		chat, err := open(role)
		if err != nil {
			return iris.Roles{}, err
		}
		switch caller := (model.Caller{Chat: chat, Overrides: p.overrides}); role {
		case "entities":
			roles.Entities = iris.Chat{Caller: caller}
		case "assess":
			roles.Assessor = iris.Chat{Caller: caller}
		case "refine":
			roles.Refiner = iris.Chat{Caller: caller}
		case "reason":
			roles.Reasoner = iris.Chat{Caller: caller}
		case "answer":
			roles.Answerer = answer.Chat{Caller: caller}
		}
	}
	return roles, nil
}

// describe names the models behind the memories, and lists what else decides
// their content: the extractor's version, or a Python database's bytes.
func (ms *Memories) describe() (models map[string]string, origins []string, err error) {
	var extractors, embedders []string
	for _, sample := range ms.need.All {
		db := ms.databases[sample.ID]
		extractor, origin := ms.plan.chat["extract"].String(), ms.extractor.Name()
		if db.info.Python {
			extractor = "the Python version"
			if origin, err = locomo.Checksum(db.path); err != nil {
				break
			}
		}
		embed := db.embed
		if embed.Model = nameOf(db.embedder); db.embedder == nil {
			embed.BaseURL = ""
		}
		extractors, embedders, origins = append(extractors, extractor), append(embedders, embed.String()), append(origins, origin)
	}
	distinct := func(list []string) string {
		return strings.Join(slices.Compact(slices.Sorted(slices.Values(list))), " and ")
	}
	return map[string]string{"extract": distinct(extractors), "embed": distinct(embedders)}, origins, err
}

func nameOf(m interface{ Name() string }) string {
	if m == nil {
		return none
	}
	return m.Name()
}
