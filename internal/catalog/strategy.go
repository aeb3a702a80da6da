package catalog

import (
	"context"

	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/skim"
)

// strategy opens the models that asking takes, and names them by role.
func (k *kit) strategy(ctx context.Context) (_ memory.Strategy, models map[string]string, err error) {
	p, models := k.plan, map[string]string{}
	w, err := p.parts(func(role string) (model.Chat, error) { return k.chat(ctx, p.chat[role]) })
	if err != nil {
		return nil, nil, err
	}
	consulted, reads := chatRoles[1:], p.chat["assess"].Provider == Local || p.chat["answer"].Provider == Local
	if p.strategy() == strategyOnce {
		consulted, reads = []string{"answer"}, p.chat["answer"].Provider == Local && !p.Iris.NoAnswer
	}
	for _, role := range consulted {
		models[role] = p.chat[role].String()
	}
	var reader model.Reader
	if reads {
		if reader, err = k.reader(ctx); err != nil {
			return nil, nil, err
		}
	}
	models["read"] = nameOf(reader)
	local := localRoles(reader)
	if reads && !p.onLaceMem() {
		var s skim.Skimmer
		if s.Reranker, err = k.reranker(ctx); err != nil {
			return nil, nil, err
		}
		if p.embed.Provider == Local {
			if s.Embedder, err = k.embedder(ctx, p.embed); err != nil {
				return nil, nil, err
			}
		}
		local, models["skim"], models["rerank"] = s.Roles(reader), nameOf(s.Embedder), nameOf(s.Reranker)
	}
	strategy, err := w.strategyWith(w.roles(local))
	return strategy, models, err
}

func localRoles(reader model.Reader) iris.Roles {
	local := iris.Local{Reader: reader}
	return iris.Roles{Entities: local, Assessor: local, Refiner: local, Reasoner: local, Answerer: answer.Local{Reader: reader}}
}

// roles replaces each of the local roles that has a chat model.
func (w parts) roles(roles iris.Roles) iris.Roles {
	for role, caller := range w.callers {
		switch role {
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
	return roles
}

func (w parts) strategyWith(roles iris.Roles) (memory.Strategy, error) {
	if w.strategy() == strategyIris {
		loop, err := iris.New(w.Iris, roles)
		return loop.Ask, err
	}
	once := answer.Once{Answerer: roles.Answerer, TopK: w.Iris.TopK, ContextTokens: w.Iris.ContextTokens, NoAnswer: w.Iris.NoAnswer}
	if own := w.entry().once; own != nil {
		return own(w, once), nil
	}
	return once.Ask, nil
}
