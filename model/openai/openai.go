// Package openai reaches OpenAI and servers that speak its protocol, such as
// vLLM, llama.cpp, DeepSeek, OpenRouter and Azure.
package openai

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	sdk "github.com/sashabaranov/go-openai"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/internal/remote"
)

// OpenAI names gpt-6-luna as the successor of both chat models of the EviMem
// paper, gpt-4o and gpt-4o-mini, which it switches off on 2027-01-14.
const (
	DefaultChat      = "gpt-6-luna" // writes the answers
	DefaultSmallChat = "gpt-6-luna" // takes every other role
	DefaultEmbedder  = "text-embedding-3-small"
)

// defaultBaseURL is OpenAI's own service.
const defaultBaseURL = "https://api.openai.com/v1"

// A Client is one endpoint. Its models share a rate limit.
type Client struct {
	remote *remote.Client
	usual  remote.Dialect
	// byDeployment is set for Azure's older routes, whose path names the model.
	byDeployment bool
}

// New checks the endpoint's settings. It makes no request.
//
// A base URL on azure.com, or with an api-version parameter, is Azure's.
func New(endpoint model.Endpoint) (*Client, error) {
	r, err := remote.NewClient(endpoint, defaultBaseURL, "OPENAI_API_KEY")
	if err != nil {
		return nil, err
	}
	// People paste the URL of a route as often as that of the base.
	r.Base.Path = strings.TrimSuffix(strings.TrimSuffix(r.Base.Path, "/chat/completions"), "/embeddings")

	c := &Client{remote: r}
	if r.Base.String() == defaultBaseURL {
		c.usual.Limit = remote.MaxCompletionTokens // its current models refuse the older name
	}
	versioned := r.Query().Has("api-version")
	azure := versioned || strings.HasSuffix(r.Base.Hostname(), ".azure.com")
	if azure && (r.Base.Path == "" || r.Base.Path == "/openai") {
		r.Base.Path = "/openai/v1"
		if versioned {
			r.Base.Path, c.byDeployment = "/openai/deployments", true
		}
	}
	if azure {
		r.KeyHeader = "api-key"
	}
	return c, nil
}

// sdkFor returns the SDK's client for a model. The SDK sees neither the key nor the address.
func (c *Client) sdkFor(name string) *sdk.Client {
	config := sdk.ClientConfig{APIType: sdk.APITypeOpenAI, HTTPClient: &http.Client{Transport: c.remote}}
	if c.byDeployment {
		config.BaseURL = "/" + (&url.URL{Path: name}).EscapedPath()
	}
	return sdk.NewClientWithConfig(config)
}

// Embedder returns the named embedding model. With dimensions 0 the vectors have
// the model's own width, and the parameter, which some servers refuse, is not sent.
func (c *Client) Embedder(name string, dimensions int) model.Embedder {
	return c.remote.Embedder(name, dimensions, func(ctx context.Context, _ model.Purpose, texts []string) ([][]float32, int, error) {
		body, err := remote.Intercept(ctx, func(remote.Object) {}, func(ctx context.Context) (sdk.EmbeddingResponse, error) {
			return c.sdkFor(name).CreateEmbeddings(ctx, sdk.EmbeddingRequest{Model: sdk.EmbeddingModel(name), Input: texts, Dimensions: dimensions})
		})
		if err != nil {
			return nil, 0, err
		}
		return readEmbeddings(body)
	})
}

// A vector arrives as a list of numbers, or as little-endian floats in base64.
type vector []float32

func (v *vector) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]float32)(v))
	}
	var blob []byte
	if json.Unmarshal(data, &blob) != nil || len(blob)%4 != 0 {
		return errors.New("not a vector in base64")
	}
	*v = make(vector, len(blob)/4)
	_, err := binary.Decode(blob, binary.LittleEndian, []float32(*v))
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

// Chat returns the named chat model.
func (c *Client) Chat(name string) model.Chat {
	return c.remote.Chat(name, remote.Protocol{Usual: c.usual, Send: c.send, Read: readCompletion})
}

// limitKeys name the token limit.
var limitKeys = map[remote.Limit]string{remote.MaxTokens: "max_tokens", remote.MaxCompletionTokens: "max_completion_tokens"}

func (c *Client) send(ctx context.Context, name string, req model.Request, d remote.Dialect) ([]byte, error) {
	// The SDK drops a temperature of 0, and refuses models and parameters
	// by the model's name, which on another server means nothing.
	return remote.Intercept(ctx, func(body remote.Object) {
		body.Set("model", name)
		body.SetIf(!d.NoTemperature, "temperature", req.Temperature)
		body.SetIf(d.Level(req) != "", "reasoning_effort", d.Level(req))
		body.SetIf(req.Sampling.Seed != nil, "seed", req.Sampling.Seed)
		body.SetIf(d.Limit != remote.NoLimit, limitKeys[d.Limit], req.MaxTokens)
		body.Merge([]byte(req.Sampling.ExtraBody))
	}, func(ctx context.Context) (sdk.ChatCompletionResponse, error) {
		return c.sdkFor(name).CreateChatCompletion(ctx, sdk.ChatCompletionRequest{Messages: messages(req), ResponseFormat: responseFormat(req, d.Format)})
	})
}

func messages(req model.Request) []sdk.ChatCompletionMessage {
	// The SDK would leave out empty content, which no server accepts.
	user := sdk.ChatCompletionMessage{Role: sdk.ChatMessageRoleUser, Content: cmp.Or(req.User, " ")}
	if req.System == "" {
		return []sdk.ChatCompletionMessage{user}
	}
	return []sdk.ChatCompletionMessage{{Role: sdk.ChatMessageRoleSystem, Content: req.System}, user}
}

var notInSchemaName = regexp.MustCompile(`[^\w-]`)

func responseFormat(req model.Request, format remote.Format) *sdk.ChatCompletionResponseFormat {
	switch format {
	case remote.JSONSchema:
		return &sdk.ChatCompletionResponseFormat{
			Type: sdk.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &sdk.ChatCompletionResponseFormatJSONSchema{
				Name:   notInSchemaName.ReplaceAllString(cmp.Or(req.Prompt, "reply"), "_"),
				Schema: remote.StrictSchema(req.Schema),
				Strict: true,
			},
		}
	case remote.JSONObject:
		return &sdk.ChatCompletionResponseFormat{Type: sdk.ChatCompletionResponseFormatTypeJSONObject}
	}
	return nil
}

// A chunk is a whole reply, or one event of a streamed one.
type chunk struct {
	Choices []struct {
		Message, Delta *message
		FinishReason   string          `json:"finish_reason"`
		Error          json.RawMessage // OpenRouter's, when its provider fails after the 200 has gone out
	}
	Usage       json.RawMessage
	Model       content
	Fingerprint content `json:"system_fingerprint"` // changes when the provider changes what serves the model
}

type message struct {
	Content          content
	Reasoning        content
	ReasoningContent content `json:"reasoning_content"`
	Refusal          content
}

// content is a string or a list of typed parts, of which the text ones count.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	var parts []struct{ Type, Text string }
	switch {
	case json.Unmarshal(data, (*string)(c)) == nil:
	case json.Unmarshal(data, &parts) == nil:
		var text strings.Builder
		for _, part := range parts {
			if part.Type == "" || part.Type == "text" || part.Type == "output_text" {
				text.WriteString(part.Text)
			}
		}
		*c = content(text.String())
	default:
		*c = content(data) // the JSON answer itself, not quoted
	}
	return nil
}

// The finish reasons, as various servers spell them, after which a text is not whole.
var (
	brokenOff = []string{"error", "abort", "insufficient_system_resource"}
	outOfRoom = []string{"length", "max_tokens", "model_length", "model_context_window_exceeded"}
)

// readCompletion reads a chat reply, even one that was streamed unasked.
func readCompletion(body []byte) (remote.Completion, error) {
	chunks, complete, err := readChunks(body)
	if err != nil {
		return remote.Completion{}, err
	}
	var completion remote.Completion
	var text, reasoning, refusal strings.Builder
	var finish string
	answered := false
	for _, c := range chunks {
		if tokens, reasoned := readUsage(c.Usage); tokens.Input > 0 {
			completion.Tokens, completion.Reasoned = tokens, reasoned
		}
		completion.Served = cmp.Or(strings.TrimSpace(string(c.Model+" "+c.Fingerprint)), completion.Served)
		if len(c.Choices) == 0 {
			continue
		}
		choice := c.Choices[0]
		if err := remote.ErrorIn(fmt.Appendf(nil, `{"error":%s}`, choice.Error)); err != nil {
			return remote.Completion{}, err
		}
		finish = cmp.Or(strings.ToLower(choice.FinishReason), finish)
		if m := cmp.Or(choice.Message, choice.Delta); m != nil {
			answered = true
			text.WriteString(string(m.Content))
			reasoning.WriteString(string(cmp.Or(m.ReasoningContent, m.Reasoning)))
			refusal.WriteString(string(m.Refusal))
		}
	}
	if slices.Contains(brokenOff, finish) || finish == "" && (!answered || !complete) {
		return remote.Completion{}, remote.Garbled(body)
	}
	completion.Text = text.String()
	completion.CutOff = slices.Contains(outOfRoom, finish)
	completion.Reasoned = completion.Reasoned || reasoning.Len() > 0
	completion.Blocked = refusal.String()
	if finish == "content_filter" {
		completion.Blocked = "content filter"
	}
	// A server that enforces a schema from the first token files the answer as
	// reasoning. Reasoning that merely contains JSON is no answer.
	if strings.TrimSpace(completion.Text) == "" && !completion.CutOff && json.Valid([]byte(reasoning.String())) {
		completion.Text = reasoning.String()
	}
	return completion, nil
}

// readChunks also reports whether the body is known to be complete.
func readChunks(body []byte) (chunks []chunk, complete bool, err error) {
	var whole chunk
	if json.Unmarshal(body, &whole) == nil {
		return []chunk{whole}, true, nil
	}
	for line := range bytes.Lines(body) {
		data, isEvent := bytes.CutPrefix(line, []byte("data:"))
		data = bytes.TrimSpace(data)
		if !isEvent || len(data) == 0 {
			continue
		}
		if string(data) == "[DONE]" {
			return chunks, true, nil
		}
		if err := remote.ErrorIn(data); err != nil {
			return nil, false, err
		}
		var event chunk
		if json.Unmarshal(data, &event) != nil {
			return nil, false, remote.Garbled(body)
		}
		chunks = append(chunks, event)
	}
	return chunks, false, nil
}

// readUsage takes what it can: an odd count is no reason to lose a reply.
func readUsage(data json.RawMessage) (tokens model.Tokens, reasoned bool) {
	var usage struct {
		Prompt     float64 `json:"prompt_tokens"`
		Completion float64 `json:"completion_tokens"`
		Total      float64 `json:"total_tokens"`
		CacheHits  float64 `json:"prompt_cache_hit_tokens"` // DeepSeek's name
		Input      struct {
			Cached float64 `json:"cached_tokens"`
		} `json:"prompt_tokens_details"`
		Output struct {
			Reasoning float64 `json:"reasoning_tokens"`
		} `json:"completion_tokens_details"`
	}
	_ = json.Unmarshal(data, &usage)
	return model.Tokens{
		Input:       int(usage.Prompt),
		CachedInput: int(max(usage.Input.Cached, usage.CacheHits)),
		// Some servers count reasoning in the total only.
		Output: int(max(usage.Completion, usage.Total-usage.Prompt)),
	}, usage.Output.Reasoning > 0
}
