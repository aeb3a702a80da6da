package catalog

import (
	"context"

	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

// Judge opens a chat model as a judge, on the plan's provider. In a dry run the
// judge only meters its requests, and its verdicts mean nothing.
func (m *Models) Judge(ctx context.Context, p *Plan, name string, rubric judge.Rubric) (judge.Judge, error) {
	e, err := p.hosted("judge", Role{Model: name})
	if err != nil {
		return nil, err
	}
	if p.DryRun {
		return m.rehearsedJudge(ctx, p, e, rubric)
	}
	chat, err := m.chat(ctx, e)
	if err != nil {
		return nil, err
	}
	return judge.NewChat(model.Caller{Chat: chat, Overrides: p.overrides}, rubric)
}

// TokenEmbedder opens an in-process encoder for BERTScore. The empty name is the default embedder.
func (m *Models) TokenEmbedder(ctx context.Context, name string) (judge.TokenEmbedder, error) {
	options := bert.Options{Offline: m.execution.Offline, Progress: m.progress, Precision: bert.Float32}
	return bert.OpenEmbedder(ctx, inProcess(name, bert.DefaultEmbedder).Model, options)
}
