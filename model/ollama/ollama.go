// Package ollama reaches an Ollama server by its own chat route, which unlike
// its copy of OpenAI's lets a request set the context size.
package ollama

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/internal/remote"
	"github.com/evimem-go/evimem/model/openai"
)

// DefaultChat is the model that docs/results.md measures, there in another quantisation. Ollama pulls it from the Hugging Face hub.
const DefaultChat = "hf.co/ggml-org/SmolLM3-3B-GGUF:Q4_K_M"

// The context size grows with the prompts, by doubling, and never shrinks: each change makes Ollama load the model again.
const leastContext, mostContext = 8192, 32768

// A Client is one server. Its embedders go by OpenAI's route.
type Client struct {
	*openai.Client
	remote *remote.Client

	mu       sync.Mutex
	contexts map[string]int // by model
}

// New checks the endpoint's settings. It makes no request. The base URL is
// Ollama's usual address unless it is set, and may end in /v1.
func New(endpoint model.Endpoint) (*Client, error) {
	endpoint.BaseURL = cmp.Or(endpoint.BaseURL, "http://localhost:11434")
	endpoint.Timeout = cmp.Or(endpoint.Timeout, model.PatientTimeout)
	r, err := remote.NewClient(endpoint, "", "")
	if err != nil {
		return nil, err
	}
	r.Base.Path = strings.TrimSuffix(r.Base.Path, "/v1")
	if base, query, _ := strings.Cut(endpoint.BaseURL, "?"); !strings.HasSuffix(strings.TrimRight(base, "/"), "/v1") {
		endpoint.BaseURL = strings.TrimRight(base, "/") + "/v1?" + query
	}
	embedders, err := openai.New(endpoint)
	return &Client{Client: embedders, remote: r, contexts: map[string]int{}}, err
}

// Chat returns the named chat model.
func (c *Client) Chat(name string) model.Chat {
	return advising{c.remote.Chat(name, remote.Protocol{Send: c.send, Read: readCompletion})}
}

func (c *Client) send(ctx context.Context, name string, req model.Request, d remote.Dialect) ([]byte, error) {
	level := d.Level(req)
	thoughtless := level == remote.NoReasoning.String()
	// SmolLM3's template ignores "think", and reads this switch instead.
	if thoughtless && strings.Contains(strings.ToLower(name), "smollm3") {
		req.System = strings.TrimSpace(req.System + " /no_think")
	}
	messages := []map[string]string{{"role": "user", "content": req.User}}
	if req.System != "" {
		messages = append([]map[string]string{{"role": "system", "content": req.System}}, messages...)
	}
	body, options := make(remote.Object), make(remote.Object)
	options.Set("num_ctx", c.contextFor(name, req))
	options.Set("temperature", req.Temperature)
	options.SetIf(d.Limit != remote.NoLimit, "num_predict", req.MaxTokens)
	options.SetIf(req.Sampling.Seed != nil, "seed", req.Sampling.Seed)
	body.Set("model", name)
	body.Set("messages", messages)
	body.Set("options", options)
	body.Set("stream", false)
	body.SetIf(d.Format == remote.JSONSchema, "format", remote.StrictSchema(req.Schema))
	body.SetIf(d.Format == remote.JSONObject, "format", "json")
	body.SetIf(thoughtless, "think", false)
	body.SetIf(!thoughtless && level != "", "think", level)
	body.Merge([]byte(req.Sampling.ExtraBody))
	return c.remote.Post(ctx, "/api/chat", http.Header{"Content-Type": {"application/json"}}, body)
}

func (c *Client) contextFor(name string, req model.Request) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Numbers and other scripts take more tokens than the estimate.
	needed := model.EstimateTokens(req.System, req.User)*3/2 + req.MaxTokens
	size := max(leastContext, c.contexts[name])
	for size < min(needed, mostContext) {
		size *= 2
	}
	c.contexts[name] = size
	return size
}

func readCompletion(body []byte) (remote.Completion, error) {
	var reply struct {
		Model   string
		Message struct{ Content, Thinking string }
		Done    bool
		Reason  string `json:"done_reason"`
	}
	if json.Unmarshal(body, &reply) != nil || !reply.Done {
		return remote.Completion{}, remote.Garbled(body)
	}
	var counts struct {
		Input  float64 `json:"prompt_eval_count"`
		Output float64 `json:"eval_count"`
	}
	_ = json.Unmarshal(body, &counts) // an odd count is estimated, and no reason to lose a reply
	return remote.Completion{
		Text: reply.Message.Content, CutOff: reply.Reason == "length", Reasoned: reply.Message.Thinking != "",
		Tokens: model.Tokens{Input: int(counts.Input), Output: int(counts.Output)}, Served: reply.Model,
	}, nil
}

// advising adds to the two errors of a first try what there is to do.
type advising struct{ *remote.Chat }

func (a advising) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	reply, err := a.Chat.Complete(ctx, req)
	switch {
	case errors.Is(err, model.ErrServerDown):
		err = fmt.Errorf("%w; install Ollama from https://ollama.com/download, start it with `ollama serve`, and run `ollama pull %s`", err, a.Name())
	case errors.Is(err, model.ErrUnknownModel):
		err = fmt.Errorf("%w; run `ollama pull %s`", err, a.Name())
	}
	return reply, err
}
