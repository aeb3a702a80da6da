package gemini

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/google/generative-ai-go/genai"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/internal/remote"
)

// Embedder returns the named embedding model. With dimensions 0 the vectors have
// the model's own width.
func (c *Client) Embedder(name string, dimensions int) model.Embedder {
	name = shortName(name)
	return c.remote.Embedder(name, dimensions, func(ctx context.Context, purpose model.Purpose, texts []string) ([][]float32, int, error) {
		m := c.sdk.EmbeddingModel(name)
		var prefix string
		m.TaskType, prefix = task(name, purpose)
		batch := m.NewBatch()
		for _, text := range texts {
			batch.AddContent(genai.Text(prefix + text))
		}
		if dimensions != 0 {
			ctx = remote.WithEdits(ctx, remote.Edits{Request: func(body remote.Object) { setWidth(body, dimensions) }})
		}
		reply, err := m.BatchEmbedContents(ctx, batch)
		if err != nil {
			return nil, 0, err
		}
		if len(reply.Embeddings) == 0 {
			return nil, 0, remote.Garbled([]byte("no embeddings"))
		}
		vectors := make([][]float32, len(reply.Embeddings))
		for i, embedding := range reply.Embeddings {
			vectors[i] = embedding.Values
		}
		return vectors, 0, nil
	})
}

// task says how a model is told the purpose: gemini-embedding-2 reads it from
// the text, and earlier models from a parameter.
func task(name string, purpose model.Purpose) (_ genai.TaskType, prefix string) {
	inText := strings.HasPrefix(name, "gemini-embedding-2")
	switch {
	case inText && purpose == model.ForQuery:
		return genai.TaskTypeUnspecified, "task: search result | query: "
	case inText:
		return genai.TaskTypeUnspecified, "title: none | text: "
	case purpose == model.ForQuery:
		return genai.TaskTypeRetrievalQuery, ""
	}
	return genai.TaskTypeRetrievalDocument, ""
}

// setWidth adds the parameter that the SDK lacks. A reply of another width is
// refused, so a body of unexpected shape cannot pass unnoticed.
func setWidth(body remote.Object, dimensions int) {
	var requests []remote.Object
	if json.Unmarshal(body["requests"], &requests) != nil {
		return
	}
	for _, request := range requests {
		request.Set("outputDimensionality", dimensions)
	}
	body.Set("requests", requests)
}
