package catalog

import (
	"context"

	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
)

// Judge opens a chat model as a judge.
func (m *Models) Judge(ctx context.Context, p *Plan, name string, rubric judge.Rubric) (judge.Judge, error) {
	chat, err := m.Chat(ctx, p, "judge", name)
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
