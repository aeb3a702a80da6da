// Package gemini reaches Google's Gemini API.
//
// It uses github.com/google/generative-ai-go, whose support has ended. No other
// package imports it, and none of its types appear here, so that it can be
// replaced.
package gemini

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/google/generative-ai-go/genai"
	"google.golang.org/api/option"
	"google.golang.org/grpc/resolver"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/internal/remote"
)

// Stable models as of December 2026.
const (
	DefaultChat      = "gemini-3.8-flash"      // writes the answers
	DefaultSmallChat = "gemini-3.5-flash-lite" // takes every other role
	DefaultEmbedder  = "gemini-embedding-2"
)

// defaultBaseURL is Google's own service.
const defaultBaseURL = "https://generativelanguage.googleapis.com"

// A Client is one endpoint. Its models share a rate limit.
type Client struct {
	remote *remote.Client
	sdk    *genai.Client
}

// New checks the endpoint's settings. It makes no request.
func New(ctx context.Context, endpoint model.Endpoint) (*Client, error) {
	r, err := remote.NewClient(endpoint, defaultBaseURL, "GEMINI_API_KEY")
	if err != nil {
		return nil, err
	}
	r.Base.Path = strings.TrimSuffix(r.Base.Path, "/v1beta") // the SDK adds it
	r.KeyHeader = "x-goog-api-key"
	// Given the real key, the SDK would put it in URLs, and so in errors. Given
	// none, it would search the machine for credentials.
	sdk, err := genai.NewClient(ctx,
		option.WithAPIKey("sent-by-the-transport"),
		option.WithEndpoint(nowhereScheme+"://gemini"),
		option.WithHTTPClient(&http.Client{Transport: r}))
	if err != nil {
		return nil, fmt.Errorf("gemini: %w", err)
	}
	return &Client{remote: r, sdk: sdk}, nil
}

// Close releases the client. Its models must not be used afterwards.
func (c *Client) Close() error { return c.sdk.Close() }

// shortName drops the prefix with which Google's listings spell a model.
func shortName(name string) string { return strings.TrimPrefix(name, "models/") }

// Whatever HTTP client it is given, the SDK also dials its endpoint over gRPC,
// at once and for good, for a feature that we do not use. So its endpoint has a
// scheme that resolves to no address, and the transport supplies the real one.
const nowhereScheme = "evimem-nowhere"

func init() { resolver.Register(nowhere{}) }

type nowhere struct{}

func (nowhere) Scheme() string                        { return nowhereScheme }
func (nowhere) ResolveNow(resolver.ResolveNowOptions) {}
func (nowhere) Close()                                {}

func (n nowhere) Build(resolver.Target, resolver.ClientConn, resolver.BuildOptions) (resolver.Resolver, error) {
	return n, nil
}

// Current models think by default, and their token limit covers the thinking.
var usualDialect = remote.Dialect{Limit: remote.MaxCompletionTokens, Effort: remote.MinimalEffort, Thinks: true}

// Chat returns the named chat model.
func (c *Client) Chat(name string) model.Chat {
	return c.remote.Chat(shortName(name), remote.Protocol{Usual: usualDialect, Send: c.send, Read: readCompletion})
}

func (c *Client) send(ctx context.Context, name string, req model.Request, d remote.Dialect) ([]byte, error) {
	// The SDK predates JSON Schema support, and its own schema type loses the order of properties.
	config := make(remote.Object)
	config.SetIf(!d.NoTemperature, "temperature", req.Temperature)
	config.SetIf(d.Limit != remote.NoLimit, "maxOutputTokens", req.MaxTokens)
	config.SetIf(d.Level(req) != "", "thinkingConfig", map[string]string{"thinkingLevel": strings.ToUpper(d.Level(req))})
	config.SetIf(req.Sampling.Seed != nil, "seed", req.Sampling.Seed)
	config.SetIf(d.Format != remote.PlainText, "responseMimeType", "application/json")
	config.SetIf(d.Format == remote.JSONSchema, "responseJsonSchema", req.Schema)
	m := c.sdk.GenerativeModel(name)
	if req.System != "" {
		m.SystemInstruction = &genai.Content{Parts: []genai.Part{genai.Text(req.System)}}
	}
	return remote.Intercept(ctx, func(body remote.Object) {
		body.Set("generationConfig", config)
		body.Merge([]byte(req.Sampling.ExtraBody))
	}, func(ctx context.Context) (*genai.GenerateContentResponse, error) {
		return m.GenerateContent(ctx, genai.Text(cmp.Or(req.User, " ")))
	})
}

// finishReasons names the numbers that the SDK asks the server to send in place of names.
var finishReasons = map[any]string{
	nil: "STOP", 0.0: "STOP", 1.0: "STOP", 2.0: "MAX_TOKENS", 3.0: "SAFETY", 4.0: "RECITATION", 5.0: "OTHER",
	6.0: "LANGUAGE", 7.0: "BLOCKLIST", 8.0: "PROHIBITED_CONTENT", 9.0: "SPII",
}

func finishReason(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case nil, float64:
		return cmp.Or(finishReasons[value], "OTHER")
	}
	return "OTHER"
}

// readCompletion leaves out thoughts and keeps the usage of a blocked reply, neither of which the SDK does.
func readCompletion(body []byte) (remote.Completion, error) {
	var reply struct {
		Candidates []struct {
			Content struct {
				Parts []struct {
					Text    string
					Thought bool
				}
			}
			FinishReason any
		}
		ModelVersion   string
		PromptFeedback struct{ BlockReason any }
		UsageMetadata  struct {
			PromptTokenCount, CachedContentTokenCount int
			CandidatesTokenCount, ThoughtsTokenCount  int
			TotalTokenCount                           int
		}
	}
	if json.Unmarshal(body, &reply) != nil {
		return remote.Completion{}, remote.Garbled(body)
	}
	usage := reply.UsageMetadata
	completion := remote.Completion{Served: reply.ModelVersion, Tokens: model.Tokens{
		Input:       usage.PromptTokenCount,
		CachedInput: usage.CachedContentTokenCount,
		Output:      max(usage.CandidatesTokenCount+usage.ThoughtsTokenCount, usage.TotalTokenCount-usage.PromptTokenCount),
	}}
	if len(reply.Candidates) == 0 {
		if reply.PromptFeedback.BlockReason == nil {
			return remote.Completion{}, remote.Garbled(body)
		}
		completion.Blocked = "the prompt was blocked"
		return completion, nil
	}
	candidate := reply.Candidates[0]
	var text strings.Builder
	for _, part := range candidate.Content.Parts {
		if !part.Thought {
			text.WriteString(part.Text)
		}
	}
	completion.Text = text.String()
	switch reason := finishReason(candidate.FinishReason); reason {
	case "STOP", "FINISH_REASON_UNSPECIFIED":
	case "MAX_TOKENS":
		completion.CutOff = true
	default:
		completion.Blocked = "finish reason " + reason
	}
	return completion, nil
}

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
		body, err := remote.Intercept(ctx, func(body remote.Object) { setWidth(body, dimensions) },
			func(ctx context.Context) (*genai.BatchEmbedContentsResponse, error) {
				return m.BatchEmbedContents(ctx, batch)
			})
		if err != nil {
			return nil, 0, err
		}
		var reply struct{ Embeddings []genai.ContentEmbedding }
		if json.Unmarshal(body, &reply) != nil || len(reply.Embeddings) == 0 {
			return nil, 0, remote.Garbled(body)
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
	if dimensions == 0 || json.Unmarshal(body["requests"], &requests) != nil {
		return
	}
	for _, request := range requests {
		request.Set("outputDimensionality", dimensions)
	}
	body.Set("requests", requests)
}
