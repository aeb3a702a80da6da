// Package modeltest provides fake models and a mock provider for tests.
package modeltest

import (
	"context"
	"slices"
	"sync"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/internal/inputs"
)

// A Chat is a model.Chat that answers with a function and records its requests.
type Chat struct {
	// Model is what Name returns.
	Model string

	answer   func(model.Request) (string, error)
	mu       sync.Mutex
	requests []model.Request
}

// NewChat returns a Chat named "fake-chat". The function may be called concurrently.
func NewChat(answer func(model.Request) (string, error)) *Chat {
	return &Chat{Model: "fake-chat", answer: answer}
}

// Replies returns a Chat that gives the replies in order and then repeats the last.
func Replies(first string, rest ...string) *Chat {
	var mu sync.Mutex
	return NewChat(func(model.Request) (string, error) {
		mu.Lock()
		defer mu.Unlock()
		reply := first
		if len(rest) > 0 {
			first, rest = rest[0], rest[1:]
		}
		return reply, nil
	})
}

// Name implements model.Chat.
func (c *Chat) Name() string { return c.Model }

// Complete implements model.Chat. It meters a token for every four bytes.
func (c *Chat) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	if err := ctx.Err(); err != nil {
		return model.Reply{}, err
	}
	if err := model.CheckBudget(ctx, c.Model); err != nil {
		return model.Reply{}, err
	}
	c.mu.Lock()
	c.requests = append(c.requests, req)
	c.mu.Unlock()
	text, err := c.answer(req)
	if err != nil {
		return model.Reply{}, err
	}
	used := model.Tokens{Input: inputs.Tokens(req.System, req.User), Output: inputs.Tokens(text)}
	model.Record(ctx, model.Usage{Role: req.Role, Model: c.Model, Calls: 1, Tokens: used})
	return model.Reply{Text: text, Tokens: used}, nil
}

// Requests returns the requests so far, in order of arrival.
func (c *Chat) Requests() []model.Request {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.requests)
}
