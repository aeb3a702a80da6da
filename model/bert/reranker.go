package bert

import (
	"context"

	"github.com/evimem-go/evimem/model/bert/internal/transformer"
)

// A Reranker is a cross-encoder with one output. It implements [model.Reranker].
type Reranker struct{ encoder *encoder }

// OpenReranker opens the reranker with a hub name or in a folder.
func OpenReranker(ctx context.Context, nameOrFolder string, opts Options) (*Reranker, error) {
	enc, err := open(ctx, nameOrFolder, transformer.ScoreHead, opts)
	if err != nil {
		return nil, err
	}
	return &Reranker{enc}, nil
}

// Name has the form of [Embedder.Name].
func (r *Reranker) Name() string { return r.encoder.name }

// Rerank returns a logit for each passage; higher is better. A passage too long
// for the model is judged by its beginning.
func (r *Reranker) Rerank(ctx context.Context, query string, passages []string) ([]float32, error) {
	scores := make([]float32, len(passages))
	err := r.encoder.run(ctx, len(passages), func(l loaded, i int) input {
		in := l.pair(query, passages[i], r.encoder.maxTokens)
		in.Skip = len(in.IDs) - 1
		return in
	}, func(l loaded, i int, _ input, first []float32) {
		scores[i] = l.Logits(first)[0]
	})
	if err != nil {
		return nil, err
	}
	return scores, nil
}
