package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/model"
)

// A Completion is a server's answer to a chat request.
type Completion struct {
	Text     string
	CutOff   bool
	Reasoned bool   // the model wrote hidden reasoning
	Blocked  string // why the provider withheld the answer, if it did
	Tokens   model.Tokens
	Served   string // what the server called the model
}

// A Completer sends a request once, in the given dialect.
type Completer func(ctx context.Context, req model.Request, d Dialect) (Completion, error)

// A Chat is a model.Chat on a server.
type Chat struct {
	route
	complete Completer
	usual    Dialect

	learning sync.Mutex
	learnt   Dialect

	window window
}

// Chat returns the named model, which is first addressed in the usual dialect.
// All callers of one name share what is learnt about it.
func (c *Client) Chat(name string, usual Dialect, complete Completer) *Chat {
	chat, _ := c.chats.LoadOrStore(name, &Chat{
		route: route{client: c, name: name}, complete: complete, usual: usual, learnt: usual,
	})
	return chat.(*Chat)
}

// Complete implements model.Chat.
func (c *Chat) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	if math.IsNaN(req.Temperature) || math.IsInf(req.Temperature, 0) {
		return model.Reply{}, fmt.Errorf("%s: the temperature is %v", c.name, req.Temperature)
	}
	if c.window.knownToCut(req) {
		return model.Reply{}, c.cutShort(ctx, req, c.window.counted())
	}
	d := c.learn(Dialect{})
	adapted := req
	for {
		var answer Completion
		var took time.Duration
		fitted, sent := d.fit(adapted)
		err := c.call(ctx, func(ctx context.Context) (err error) {
			start := time.Now()
			answer, err = c.complete(ctx, fitted, sent)
			took = time.Since(start)
			return err
		}, c.probe(req.Role, d))
		if f, ok := errors.AsType[*failure](err); ok && f.kind == invalid {
			if d.adapt(&adapted, f) {
				continue
			}
			if f.tooLong() {
				return model.Reply{}, c.tooLong(ctx, req, 0.5, f)
			}
			if c.refusesSampling(ctx, req, d) {
				return model.Reply{}, c.because(model.Fatal(fmt.Errorf("the server refuses even a test request with %s", req.Sampling)), f)
			}
			err = c.rejected(ctx, f, c.probe(req.Role, d))
		}
		if err != nil {
			return model.Reply{}, c.explain(err)
		}
		// Only a dialect that worked is remembered.
		d.Thinks = d.Thinks || answer.CutOff && spentOnThinking(answer)
		c.learn(d)
		reply, err := c.reply(ctx, fitted, answer, sent.changes(c.usual, req))
		if err == nil {
			err = c.checkReadWhole(ctx, adapted, d, answer.Tokens.Input)
		}
		if err != nil {
			return model.Reply{}, err
		}
		reply.Time = took
		return reply, nil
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

// refusesSampling reports whether the user's settings get even a test request rejected, and so would every other.
func (c *Chat) refusesSampling(ctx context.Context, req model.Request, d Dialect) bool {
	if req.Sampling == (model.Sampling{}) {
		return false
	}
	f, failed := errors.AsType[*failure](c.try(ctx, c.probeWith(req.Role, d, req.Sampling)))
	return failed && f.kind == invalid
}

func (c *Chat) probe(role string, d Dialect) attempt { return c.probeWith(role, d, model.Sampling{}) }

func (c *Chat) probeWith(role string, d Dialect, s model.Sampling) attempt {
	d.NoTemperature, d.Effort = true, DefaultEffort
	return func(ctx context.Context) error {
		req, sent := d.fit(model.Request{Role: role, User: "Say OK.", MaxTokens: 16, Sampling: s})
		answer, err := c.complete(ctx, req, sent)
		if err == nil {
			c.record(ctx, req, answer, model.Usage{})
		}
		return err
	}
}

func (c *Chat) reply(ctx context.Context, req model.Request, answer Completion, changes []string) (model.Reply, error) {
	for _, change := range changes {
		if !strings.HasPrefix(change, effortNote) { // models differ in their levels as a matter of course
			c.client.warn(c.name + " needs its requests adapted: " + change)
		}
	}
	served := c.client.secrets.line(answer.Served)
	tokens := c.record(ctx, req, answer, model.Usage{Adapted: changes, Served: names.Split(served)})
	if answer.Blocked != "" {
		return model.Reply{}, c.explain(&failure{kind: blocked, message: answer.Blocked})
	}
	return model.Reply{Text: c.client.secrets.hideLong(answer.Text), CutOff: answer.CutOff, Tokens: tokens, Adapted: changes, Served: served}, nil
}

// record meters one answered call. Tokens that the server did not report are
// estimated, so that a cost limit still holds.
func (c *Chat) record(ctx context.Context, req model.Request, answer Completion, usage model.Usage) model.Tokens {
	tokens := answer.Tokens
	if tokens.Input <= 0 || tokens.Output < 0 {
		tokens = model.Tokens{Input: model.EstimateTokens(req.System, req.User), Output: model.EstimateTokens(answer.Text)}
		usage.Estimated = 1
	}
	tokens.CachedInput = max(0, min(tokens.CachedInput, tokens.Input))
	usage.Role, usage.Model, usage.Calls, usage.Tokens = req.Role, c.name, 1, tokens
	model.Record(ctx, usage)
	return tokens
}

const (
	// A count below this is a stub, or that of a prompt which any server takes.
	leastCutCount = 256
	paddingTokens = 256
	// headroom is the share of a context that a shortened prompt aims at. The
	// rest is for the reply, and for the error of our estimate.
	headroom = 0.8
)

// A window is what is known of a server's context size. Some servers, such as
// Ollama, cut a longer prompt and answer 200. Only their count of its tokens shows it.
type window struct {
	mu           sync.Mutex
	cutsTo       int // the count that the server gives for a cut prompt; 0 until it cuts one
	shortestCut  int // in estimated tokens
	longestWhole int // the same, among those that were tested
}

func sizeOf(req model.Request) int { return model.EstimateTokens(req.System, req.User) }

func (w *window) counted() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cutsTo
}

// knownToCut saves sending a prompt no shorter than one that was cut.
func (w *window) knownToCut(req model.Request) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.cutsTo > 0 && sizeOf(req) >= max(w.shortestCut, w.cutsTo)
}

// suspect reports whether a count is too low for the prompt, or is that of a
// usual context size. English has four or five characters to a token. Ollama
// cuts to the context size, or to half of it and two.
func (w *window) suspect(req model.Request, counted int) bool {
	near := func(unit int) bool { return (counted+1)%unit <= 3 }
	low := utf8.RuneCountInString(req.System+req.User)/6 > counted || sizeOf(req) > counted && (near(500) || near(512))
	return counted >= leastCutCount && (near(2048) || low && sizeOf(req) > w.longestWhole)
}

// checkReadWhole returns an error if the server cut the prompt. A suspect count
// is tested by sending a longer prompt: if the count stays, it is the server's limit.
func (c *Chat) checkReadWhole(ctx context.Context, req model.Request, d Dialect, counted int) error {
	w := &c.window
	w.mu.Lock()
	cut := w.cutsTo > 0 && counted == w.cutsTo
	suspect := !cut && w.suspect(req, counted)
	w.mu.Unlock()
	if suspect {
		padded, err := c.countPadded(ctx, req, d)
		if err != nil {
			return err
		}
		cut = max(padded-counted, counted-padded) < paddingTokens/4
	}
	w.mu.Lock()
	switch size := sizeOf(req); {
	case cut:
		w.cutsTo, w.shortestCut = counted, min(size, cmp.Or(w.shortestCut, size))
	case suspect:
		w.longestWhole = max(w.longestWhole, size)
	}
	w.mu.Unlock()
	if cut {
		return c.cutShort(ctx, req, counted)
	}
	return nil
}

// countPadded returns the server's count for the prompt with padding, or 0 if it
// refuses that: a server which refuses a long prompt does not cut one.
func (c *Chat) countPadded(ctx context.Context, req model.Request, d Dialect) (counted int, err error) {
	req.User += "\n" + strings.Repeat(" pad", paddingTokens)
	req.MaxTokens, req.Sampling, d.Thinks = 16, model.Sampling{ExtraBody: req.Sampling.ExtraBody}, false
	req, sent := d.fit(req)
	err = c.call(ctx, func(ctx context.Context) error {
		answer, err := c.complete(ctx, req, sent)
		if err == nil {
			counted = answer.Tokens.Input
			c.record(ctx, req, answer, model.Usage{})
		}
		return err
	}, c.probe(req.Role, d))
	if f, ok := errors.AsType[*failure](err); ok && f.kind == invalid {
		return 0, nil
	}
	return counted, c.explain(err)
}

func (c *Chat) cutShort(ctx context.Context, req model.Request, counted int) error {
	share := headroom * min(1, float64(counted)/float64(sizeOf(req)))
	return c.tooLong(ctx, req, share, &failure{message: fmt.Sprintf("it reads only %d tokens of a long prompt (for Ollama, give --provider ollama, which sets num_ctx)", counted)})
}

// tooLong also puts the shortage on the run's record, since it changes what is asked.
func (c *Chat) tooLong(ctx context.Context, req model.Request, share float64, f *failure) error {
	model.Record(ctx, model.Usage{Role: req.Role, Model: c.name, Adapted: []string{"shorter prompts"}})
	c.client.warn(c.name + " does not take long prompts, so they are shortened where they can be; a larger context size on the server shows it more evidence")
	return c.because(&model.TooLongError{Share: share}, f)
}
