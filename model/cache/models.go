package cache

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/model"
)

// textsPerCall is how many texts are embedded before their vectors are saved.
// It is also what a provider takes in one request.
const textsPerCall = 100

var errDamaged = model.Fatal(errors.New("the model cache holds a damaged entry; delete " + fileName))

// Embedder returns e with its vectors cached by text. It returns nil for nil.
func (c *Cache) Embedder(e model.Embedder) model.Embedder {
	if e == nil {
		return nil
	}
	return embedder{e, c}
}

type embedder struct {
	model.Embedder
	cache *Cache
}

func (e embedder) Embed(ctx context.Context, purpose model.Purpose, texts []string) ([][]float32, error) {
	server := address(e.Embedder)
	ctx = context.WithValue(ctx, counterKey{}, nil) // these texts do not count as passages
	return model.EmbedInBatches(texts, textsPerCall, func(batch []string) ([][]float32, error) {
		called := false
		scope := newKey("embed", e.Name(), server, string(purpose))
		vectors, err := resolve(ctx, e.cache, scope, batch, func(missing []string) ([][]float32, error) {
			called = true
			vectors, err := e.Embedder.Embed(ctx, purpose, missing)
			if err == nil && slices.ContainsFunc(vectors, func(v []float32) bool { return len(v) == 0 }) {
				err = fmt.Errorf("%s returned no vector for a text that is not blank", e.Name())
			}
			return vectors, err
		})
		if err == nil && !called && server != "" {
			model.Record(ctx, model.Usage{Role: model.EmbedRole, Model: e.Name(), Cached: 1})
		}
		return vectors, err
	})
}

// Reranker returns r with its scores cached by pair. It returns nil for nil.
func (c *Cache) Reranker(r model.Reranker) model.Reranker {
	if r == nil {
		return nil
	}
	return reranker{r, c}
}

type reranker struct {
	model.Reranker
	cache *Cache
}

func (r reranker) Rerank(ctx context.Context, query string, passages []string) ([]float32, error) {
	scope := newKey("rerank", r.Name(), address(r.Reranker), query)
	return resolve(ctx, r.cache, scope, passages, func(missing []string) ([]float32, error) {
		return r.Reranker.Rerank(ctx, query, missing)
	})
}

// Reader returns r with its readings cached by pair. It returns nil for nil.
func (c *Cache) Reader(r model.Reader) model.Reader {
	if r == nil {
		return nil
	}
	return reader{r, c}
}

type reader struct {
	model.Reader
	cache *Cache
}

func (r reader) Read(ctx context.Context, question string, passages []string) ([]model.Reading, error) {
	scope := newKey("read", r.Name(), address(r.Reader), question)
	return resolve(ctx, r.cache, scope, passages, func(missing []string) ([]model.Reading, error) {
		return r.Reader.Read(ctx, question, missing)
	})
}

// Checker returns m with its chances cached by prompt and replies. It returns nil for nil.
func (c *Cache) Checker(m model.Checker) model.Checker {
	if m == nil {
		return nil
	}
	return checker{m, c}
}

type checker struct {
	model.Checker
	cache *Cache
}

func (c checker) Weigh(ctx context.Context, prompt string, replies []string) ([][]float32, error) {
	scope := newKey(append([]string{"weigh", c.Name(), address(c.Checker)}, replies...)...)
	chances, err := resolve(ctx, c.cache, scope, []string{prompt}, func([]string) ([][][]float32, error) {
		chances, err := c.Checker.Weigh(ctx, prompt, replies)
		return [][][]float32{chances}, err
	})
	if err != nil {
		return nil, err
	}
	return chances[0], nil
}

// resolve returns the result for each text within a scope. Those that are not cached come from
// compute, which sees each once. A text that another goroutine is computing is waited for.
func resolve[T any](ctx context.Context, c *Cache, scope key, texts []string, compute func(missing []string) ([]T, error)) ([]T, error) {
	counter, counting := ctx.Value(counterKey{}).(*PassageCounter)
	keys := make([]key, len(texts))
	for i, text := range texts {
		if keys[i] = newKey(string(scope[:]), text); counting {
			counter.seen.Store(keys[i], true)
		}
	}
	values := make(entries, len(keys))
	missing, err := c.load(ctx, keys, values)
	if err == nil && len(missing) > 0 {
		var release func()
		if release, err = c.claim(ctx, missing); err == nil {
			defer release()
			missing, err = c.load(ctx, missing, values) // others may have stored some since
		}
	}
	if err == nil && len(missing) > 0 {
		err = fill(c, keys, texts, values, compute)
	}
	if err != nil {
		return nil, err
	}
	results := make([]T, len(keys))
	for i, k := range keys {
		if decode(values[k], &results[i]) != nil {
			return nil, errDamaged
		}
	}
	return results, nil
}

// fill computes and stores the values that the keys still lack.
func fill[T any](c *Cache, keys []key, texts []string, values entries, compute func([]string) ([]T, error)) error {
	var fresh []key
	var inputs []string
	for i, k := range keys {
		if values[k] == nil && !slices.Contains(fresh, k) {
			fresh, inputs = append(fresh, k), append(inputs, texts[i])
		}
	}
	results, err := compute(inputs)
	if err != nil {
		return err
	} else if len(results) != len(inputs) {
		return fmt.Errorf("the model returned %d results for %d inputs", len(results), len(inputs))
	}
	for i, k := range fresh {
		if values[k], err = encode(results[i]); err != nil {
			return err
		}
	}
	return c.store(fresh, values)
}

// encode keeps a vector as its bytes, and all else as JSON, which restores a float32 exactly.
func encode(result any) ([]byte, error) {
	if vector, ok := result.([]float32); ok {
		return sqlite.EncodeVector(vector), nil
	}
	return json.Marshal(result)
}

func decode(value []byte, result any) (err error) {
	if vector, ok := result.(*[]float32); ok {
		*vector, err = sqlite.DecodeVector(value)
		return err
	}
	return json.Unmarshal(value, result)
}

// A PassageCounter counts the distinct passages that were put to a cached
// reranker or reader, whether or not the cache held their results. Unlike a
// time, that does not depend on what ran before. It is safe for concurrent use.
type PassageCounter struct{ seen sync.Map }

type counterKey struct{}

// CountPassages returns a context whose passages are counted by a new counter.
func CountPassages(ctx context.Context) (context.Context, *PassageCounter) {
	c := new(PassageCounter)
	return context.WithValue(ctx, counterKey{}, c), c
}

// Passages returns the count so far.
func (c *PassageCounter) Passages() (n int) {
	for range c.seen.Range {
		n++
	}
	return n
}

// Chat returns m with its replies cached by the whole request, the model, its
// address and the repeat number. A reply is on disk before it is returned, if
// the request accepts it. Identical concurrent requests are paid for once.
//
// A cache that is in memory only returns m itself.
func (c *Cache) Chat(m model.Chat) model.Chat {
	if m == nil || c.db == nil {
		return m
	}
	return chat{m, c}
}

type chat struct {
	model.Chat
	cache *Cache
}

type storedReply struct {
	Text    string   `json:"text"`
	CutOff  bool     `json:"cut_off,omitempty"`
	Adapted []string `json:"adapted,omitempty"`
	Served  string   `json:"served,omitempty"`
	// What it took, unreadable tries included. Entries from before these were kept have neither.
	Tokens  model.Tokens `json:"tokens,omitzero"`
	Seconds float64      `json:"seconds,omitempty"`
}

func (c chat) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	k := c.key(ctx, req)
	release, err := c.cache.claim(ctx, []key{k})
	if err != nil {
		return model.Reply{}, err
	}
	defer release()
	value, err := c.cache.get(ctx, k)
	if err != nil {
		return model.Reply{}, err
	} else if reply, ok := c.replay(ctx, req, value); ok {
		return reply, nil
	}
	reply, err := c.Chat.Complete(ctx, req)
	if err != nil {
		return reply, c.refusal(ctx, newKey("refusal", string(k[:])), err)
	} else if !accepts(req, reply) {
		return reply, nil
	}
	stored := storedReply{reply.Text, reply.CutOff, reply.Adapted, reply.Served, reply.Tokens, reply.Time.Seconds()}
	for _, unread := range req.Unread {
		stored.Tokens, stored.Seconds = stored.Tokens.Plus(unread.Tokens), stored.Seconds+unread.Time.Seconds()
	}
	return reply, c.cache.put(k, stored)
}

func (c *Cache) get(ctx context.Context, k key) ([]byte, error) {
	found := make(entries)
	_, err := c.load(ctx, []key{k}, found)
	return found[k], err
}

func (c *Cache) put(k key, stored any) error {
	value, _ := json.Marshal(stored) // its numbers are finite
	return c.store([]key{k}, entries{k: value})
}

func (c chat) key(ctx context.Context, req model.Request) key {
	if req.Original != nil {
		req = *req.Original
	}
	parts := []string{
		"chat", c.Name(), address(c.Chat), strconv.Itoa(model.Repeat(ctx)), req.System, req.User, string(req.Schema),
		strconv.Itoa(req.MaxTokens), strconv.FormatFloat(req.Temperature, 'g', -1, 64),
	}
	if sampling := req.Sampling.String(); sampling != "" { // the keys of other requests stay as they were released
		parts = append(parts, sampling)
	}
	return newKey(parts...)
}

// replay returns the stored reply unless there is none or, as may happen once
// the program's checks have changed, the request does not accept it.
func (c chat) replay(ctx context.Context, req model.Request, value []byte) (model.Reply, bool) {
	var stored storedReply
	if json.Unmarshal(value, &stored) != nil {
		return model.Reply{}, false
	}
	reply := model.Reply{Text: stored.Text, CutOff: stored.CutOff, Adapted: stored.Adapted, Served: stored.Served}
	if !accepts(req, reply) {
		return model.Reply{}, false
	}
	usage := model.Usage{
		Role: req.Role, Model: c.Name(), Cached: 1, Adapted: reply.Adapted, Served: names.Split(stored.Served),
		Saved: stored.Tokens, SavedSeconds: stored.Seconds,
	}
	if usage.Saved.Input == 0 {
		usage.Saved, usage.Estimated = model.Tokens{Input: model.EstimateTokens(req.System, req.User), Output: model.EstimateTokens(reply.Text)}, 1
	}
	model.Record(ctx, usage)
	return reply, true
}

// A storedRefusal says that a prompt was too long, or else blocked.
type storedRefusal struct {
	Share float64 `json:"share,omitempty"`
}

// refusal keeps the errors after which callers ask in another way, so that an
// offline run can follow the same path. Online the server is always asked again,
// since its context may have grown.
func (c chat) refusal(ctx context.Context, k key, err error) error {
	var stored storedRefusal
	if tooLong, ok := errors.AsType[*model.TooLongError](err); ok {
		stored.Share = tooLong.Share
	}
	if stored.Share > 0 || errors.Is(err, model.ErrBlocked) {
		return cmp.Or(c.cache.put(k, stored), err)
	}
	switch value, _ := c.cache.get(ctx, k); {
	case !errors.Is(err, model.ErrNotCached) || json.Unmarshal(value, &stored) != nil:
		return err
	case stored.Share > 0:
		return &model.TooLongError{Share: stored.Share}
	}
	return model.ErrBlocked
}

func accepts(req model.Request, reply model.Reply) bool {
	if req.Accept == nil {
		return reply.Text != "" && !reply.CutOff
	}
	return req.Accept(reply) == nil
}
