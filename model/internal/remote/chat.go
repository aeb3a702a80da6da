package remote

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/internal/inputs"
)

// A Completion is a server's answer to a chat request.
type Completion struct {
	Text     string
	CutOff   bool
	Reasoned bool   // the model wrote hidden reasoning
	Blocked  string // why the provider withheld the answer, if it did
	Tokens   model.Tokens
}

// A Completer sends a request once, in the given dialect.
type Completer func(ctx context.Context, req model.Request, d Dialect) (Completion, error)

// A Chat is a model.Chat on a server.
type Chat struct {
	line
	complete Completer
	usual    Dialect

	learning sync.Mutex
	learnt   Dialect
}

// Chat returns the named model, which is first addressed in the usual dialect.
// All callers of one name share what is learnt about it.
func (c *Client) Chat(name string, usual Dialect, complete Completer) *Chat {
	chat, _ := c.chats.LoadOrStore(name, &Chat{
		line: line{client: c, name: name}, complete: complete, usual: usual, learnt: usual,
	})
	return chat.(*Chat)
}

// Complete implements model.Chat.
func (c *Chat) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	if math.IsNaN(req.Temperature) || math.IsInf(req.Temperature, 0) {
		return model.Reply{}, fmt.Errorf("%s: the temperature is %v", c.name, req.Temperature)
	}
	d := c.learn(Dialect{})
	adapted := req
	for {
		var answer Completion
		fitted, sent := d.fit(adapted)
		err := c.call(ctx, func(ctx context.Context) (err error) {
			answer, err = c.complete(ctx, fitted, sent)
			return err
		}, c.probe(req.Role, d))
		if f, ok := errors.AsType[*failure](err); ok && f.kind == invalid {
			if d.adapt(&adapted, f.message) {
				continue
			}
			err = c.rejected(ctx, f, c.probe(req.Role, d))
		}
		if err != nil {
			return model.Reply{}, c.explain(err)
		}
		// Only a dialect that worked is remembered.
		d.Thinks = d.Thinks || answer.CutOff && spentOnThinking(answer)
		c.learn(d)
		return c.reply(ctx, fitted, answer, sent.changes(c.usual, req))
	}
}

func (c *Chat) learn(d Dialect) Dialect {
	c.learning.Lock()
	defer c.learning.Unlock()
	c.learnt = c.learnt.merge(d)
	return c.learnt
}

func spentOnThinking(answer Completion) bool {
	text := strings.TrimSpace(answer.Text)
	return answer.Reasoned || text == "" || strings.HasPrefix(text, "<think")
}

func (c *Chat) probe(role string, d Dialect) attempt {
	return func(ctx context.Context) error {
		req, sent := d.fit(model.Request{Role: role, User: "Say OK.", MaxTokens: 16})
		sent.NoTemperature = true
		answer, err := c.complete(ctx, req, sent)
		if err == nil {
			c.record(ctx, req, answer, model.Usage{})
		}
		return err
	}
}

func (c *Chat) reply(ctx context.Context, req model.Request, answer Completion, changes []string) (model.Reply, error) {
	reply := model.Reply{
		Text:      c.client.secrets.hideLong(answer.Text),
		CutOff:    answer.CutOff,
		Truncated: looksTruncated(req, answer.Tokens.Input),
		Adapted:   changes,
	}
	usage := model.Usage{Adapted: changes}
	if reply.Truncated {
		usage.Truncated = 1
		c.client.warn(c.name + " reports far fewer prompt tokens than it was sent, so the server probably cuts long prompts; raise its context size")
	}
	for _, change := range changes {
		c.client.warn(c.name + " needs its requests adapted: " + change)
	}
	reply.Tokens = c.record(ctx, req, answer, usage)
	if answer.Blocked != "" {
		return model.Reply{}, c.explain(Refusal("the provider withheld the answer: %s", answer.Blocked))
	}
	return reply, nil
}

// record meters one answered call. Tokens that the server did not report are
// estimated, so that a cost limit still holds.
func (c *Chat) record(ctx context.Context, req model.Request, answer Completion, usage model.Usage) model.Tokens {
	tokens := answer.Tokens
	if tokens.Input <= 0 || tokens.Output < 0 {
		tokens = model.Tokens{Input: inputs.Tokens(req.System, req.User), Output: inputs.Tokens(answer.Text)}
		usage.Estimated = 1
	}
	tokens.CachedInput = max(0, min(tokens.CachedInput, tokens.Input))
	usage.Role, usage.Model, usage.Calls, usage.Tokens = req.Role, c.name, 1, tokens
	model.Record(ctx, usage)
	return tokens
}

// looksTruncated reports whether a server counted too few tokens for the prompt.
// English has about four characters to a token. Seven is not plausible, and
// five is suspicious if the count is just that of a usual context size.
func looksTruncated(req model.Request, counted int) bool {
	const smallestContext = 512
	if counted < smallestContext/2 {
		return false
	}
	characters := utf8.RuneCountInString(req.System) + utf8.RuneCountInString(req.User)
	contextSize := counted&(counted-1) == 0 || counted&(counted+1) == 0
	return characters/7 > counted || contextSize && characters/5 > counted
}
