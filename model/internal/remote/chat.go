package remote

import (
	"cmp"
	"context"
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

// A Protocol is a provider's wire format for chat.
type Protocol struct {
	Usual Dialect // in which a model is first addressed
	// Send sends a request once, and returns the body of the reply.
	Send func(ctx context.Context, name string, req model.Request, d Dialect) ([]byte, error)
	Read func(body []byte) (Completion, error)
}

// A Chat is a model.Chat on a server.
type Chat struct {
	route
	protocol Protocol
	window   window

	learning sync.Mutex
	learnt   Dialect
}

// Chat returns the named model. All callers of one name share what is learnt about it.
func (c *Client) Chat(name string, p Protocol) *Chat {
	chat, _ := c.chats.LoadOrStore(name, &Chat{route: route{client: c, name: name}, protocol: p, learnt: p.Usual})
	return chat.(*Chat)
}

// Complete implements model.Chat.
func (c *Chat) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	if math.IsNaN(req.Temperature) || math.IsInf(req.Temperature, 0) {
		return model.Reply{}, fmt.Errorf("%s: the temperature is %v", c.name, req.Temperature)
	}
	if counted := c.window.knownCut(req); counted > 0 {
		return model.Reply{}, c.cutShort(ctx, req, counted)
	}
	adapted, d := req, c.learn(Dialect{})
	a, err := c.negotiate(ctx, &adapted, &d)
	if err != nil {
		return model.Reply{}, err
	}
	_, sent := d.fit(adapted)
	reply := model.Reply{
		Text: c.client.secrets.hideLong(a.Text), CutOff: a.CutOff, Tokens: a.billed, Time: a.took,
		Adapted: sent.changes(c.protocol.Usual, req), Served: c.client.secrets.line(a.Served),
	}
	model.Record(ctx, model.Usage{Role: req.Role, Model: c.name, Adapted: reply.Adapted, Served: names.Split(reply.Served)})
	for _, change := range reply.Adapted {
		if !strings.HasPrefix(change, effortNote) { // models differ in their levels as a matter of course
			c.client.warn(c.name + " needs its requests adapted: " + change)
		}
	}
	// Only a dialect that worked is remembered.
	d.Thinks = d.Thinks || a.CutOff && spentOnThinking(a.Completion)
	c.learn(d)
	if a.Blocked != "" {
		return model.Reply{}, c.because(model.ErrBlocked, &failure{message: a.Blocked})
	}
	if err := c.checkReadWhole(ctx, adapted, d, a.Tokens.Input); err != nil {
		return model.Reply{}, err
	}
	return reply, nil
}

// negotiate sends a request, and adapts it and the dialect for as long as the server rejects them.
func (c *Chat) negotiate(ctx context.Context, req *model.Request, d *Dialect) (a answer, _ error) {
	for {
		err := c.call(ctx, c.attempt(*req, *d, &a), c.probe(req.Role, *d, model.Sampling{}))
		switch f := rejection(err); {
		case f == nil:
			return a, err
		case d.adapt(req, f):
		case f.tooLong():
			return a, c.tooLong(ctx, *req, 0.5, f)
		// Settings of the user's that get even a test request rejected would do that to every other.
		case req.Sampling != model.Sampling{} && rejection(c.try(ctx, c.probe(req.Role, *d, req.Sampling))) != nil:
			return a, c.because(model.Fatal(fmt.Errorf("the server refuses even a test request with %s", req.Sampling)), f)
		default:
			return a, c.settle(ctx, time.Now(), f, c.probe(req.Role, *d, model.Sampling{}))
		}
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

// An answer is a completion with what it cost.
type answer struct {
	Completion
	billed model.Tokens
	took   time.Duration
}

// attempt sends req in d, and meters the answer that it leaves in a. Tokens that
// the server did not report are estimated, so that a cost limit still holds.
func (c *Chat) attempt(req model.Request, d Dialect, a *answer) attempt {
	req, d = d.fit(req)
	return func(ctx context.Context) error {
		start := time.Now()
		body, err := c.protocol.Send(ctx, c.name, req, d)
		if err != nil {
			return err
		}
		if a.Completion, err = c.protocol.Read(body); err != nil {
			return err
		}
		usage := model.Usage{Role: req.Role, Model: c.name, Calls: 1, Tokens: a.Tokens}
		if a.Tokens.Input <= 0 || a.Tokens.Output < 0 {
			usage.Tokens, usage.Estimated = model.Tokens{Input: sizeOf(req), Output: model.EstimateTokens(a.Text)}, 1
		}
		usage.Tokens.CachedInput = max(0, min(usage.Tokens.CachedInput, usage.Tokens.Input))
		model.Record(ctx, usage)
		a.billed, a.took = usage.Tokens, time.Since(start)
		return nil
	}
}

func (c *Chat) probe(role string, d Dialect, s model.Sampling) attempt {
	d.NoTemperature, d.Effort = true, DefaultEffort
	return c.attempt(model.Request{Role: role, User: "Say OK.", MaxTokens: 16, Sampling: s}, d, new(answer))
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

// knownCut saves sending a prompt no shorter than one that was cut. It returns the server's count for those, or 0.
func (w *window) knownCut(req model.Request) int {
	w.mu.Lock()
	defer w.mu.Unlock()
	if sizeOf(req) < max(w.shortestCut, w.cutsTo) {
		return 0
	}
	return w.cutsTo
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
func (c *Chat) countPadded(ctx context.Context, req model.Request, d Dialect) (int, error) {
	req.User += "\n" + strings.Repeat(" pad", paddingTokens)
	req.MaxTokens, req.Sampling, d.Thinks = 16, model.Sampling{ExtraBody: req.Sampling.ExtraBody}, false
	var a answer
	err := c.call(ctx, c.attempt(req, d, &a), c.probe(req.Role, d, model.Sampling{}))
	if rejection(err) != nil {
		return 0, nil //nolint:nilerr // the refusal is the result
	}
	return a.Tokens.Input, err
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
