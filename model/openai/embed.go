package openai

import (
	"context"
	"encoding/base64"
	"encoding/json"

	sdk "github.com/sashabaranov/go-openai"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/internal/remote"
)

// Embedder returns the named embedding model. With dimensions 0 the vectors have
// the model's own width, and the parameter, which some servers refuse, is not sent.
func (c *Client) Embedder(name string, dimensions int) model.Embedder {
	client := c.sdkFor(name)
	return c.remote.Embedder(name, dimensions, func(ctx context.Context, _ model.Purpose, texts []string) (vectors [][]float32, tokens int, err error) {
		ctx = remote.WithEdits(ctx, remote.Edits{Reply: func(body []byte) (_ []byte, err error) {
			vectors, tokens, err = readEmbeddings(body)
			return []byte("{}"), err
		}})
		_, err = client.CreateEmbeddings(ctx, sdk.EmbeddingRequest{
			Model: sdk.EmbeddingModel(name), Input: texts, Dimensions: dimensions,
		})
		return vectors, tokens, err
	})
}

// A vector arrives as a list of numbers, or as little-endian floats in base64.
type vector []float32

func (v *vector) UnmarshalJSON(data []byte) error {
	var encoded string
	if data[0] != '"' || json.Unmarshal(data, &encoded) != nil {
		return json.Unmarshal(data, (*[]float32)(v))
	}
	blob, err := base64.StdEncoding.DecodeString(encoded)
	if err == nil {
		*v, err = sqlite.DecodeVector(blob)
	}
	return err
}

// readEmbeddings places vectors by their index, since a server may return them
// in any order. One that gives no index, or 0 for all, means the order given.
func readEmbeddings(body []byte) ([][]float32, int, error) {
	var reply struct {
		Data []struct {
			Index     int
			Embedding vector
		}
		Usage json.RawMessage
	}
	if json.Unmarshal(body, &reply) != nil || len(reply.Data) == 0 {
		return nil, 0, remote.Garbled(body)
	}
	indexed := false
	for _, item := range reply.Data {
		indexed = indexed || item.Index != 0
	}
	vectors := make([][]float32, len(reply.Data))
	for i, item := range reply.Data {
		if indexed {
			i = item.Index
		}
		if i < 0 || i >= len(vectors) || vectors[i] != nil {
			return nil, 0, remote.Refusal("index %d is repeated or out of range among %d vectors", i, len(vectors))
		}
		vectors[i] = item.Embedding
	}
	tokens, _ := readUsage(reply.Usage)
	return vectors, tokens.Input, nil
}
