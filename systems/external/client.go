package external

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

const (
	maxReplyBytes = 64 << 20
	attempts      = 4
	longestWait   = 60 // seconds
)

type object = map[string]any

// A hit is a memory as either route returns it.
type hit struct {
	ID       json.RawMessage // a string, or from some servers a number
	Memory   string
	Event    string
	Score    float64
	User     string `json:"user_id"`
	Metadata object
}

func (h hit) id() string { return strings.TrimPrefix(string(h.ID), "null") }

type client struct {
	url, key string
	http     http.Client
	reached  atomic.Bool // the server has replied before
}

func newClient(opts Options) *client {
	return &client{url: strings.TrimRight(opts.Config.URL, "/"), key: strings.TrimSpace(opts.Key), http: http.Client{
		Timeout: cmp.Or(opts.Timeout, model.DefaultTimeout),
		// A redirect would carry the key and the conversation elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// add returns the IDs of the memories that the server made or changed.
func (c *client) add(ctx context.Context, request object, turn memory.Turn, content string) (ids []string, err error) {
	message := object{"role": "user", "content": content}
	if turn.ByAssistant() {
		message["role"] = "assistant"
	}
	if turn.Speaker != "" {
		message["name"] = turn.Speaker
	}
	metadata := object{"turn_id": turn.ID, "session": turn.Session, "speaker": turn.Speaker, "time": "none"}
	if !turn.At.IsZero() {
		metadata["time"] = turn.At.Format(time.RFC3339Nano)
	}
	request["messages"], request["metadata"] = []object{message}, metadata
	hits, err := c.hits(ctx, "/memories", "extract", request)
	for _, h := range hits {
		if h.id() != "" && h.Event != "DELETE" {
			ids = append(ids, h.id())
		}
	}
	return ids, err
}

// search gives the limit under both of the names that mem0 has had for it.
func (c *client) search(ctx context.Context, user string, q memory.Query) ([]hit, error) {
	request := object{"query": q.Text, "user_id": user, "top_k": q.Limit, "limit": q.Limit}
	return c.hits(ctx, "/search", "search", asked(memory.Question{At: q.At, Asker: q.Asker}, request))
}

// asked adds to a request when and by whom the question is asked, as far as that is known.
func asked(q memory.Question, request object) object {
	if !q.At.IsZero() {
		request["question_time"] = q.At.Format(time.RFC3339)
	}
	if q.Asker != "" {
		request["asker"] = q.Asker
	}
	return request
}

func (c *client) hits(ctx context.Context, route, role string, request object) (hits []hit, _ error) {
	_, err := c.post(ctx, route, role, request, func(reply []byte) error {
		var ok bool
		hits, ok = readHits(reply)
		return lo.Validate(ok, "it holds no list of results")
	})
	return hits, err
}

// call posts to the route of a role, and checks the reply.
func (c *client) call(ctx context.Context, role string, request object, reply interface{ validate() error }) (memory.Exchange, error) {
	return c.post(ctx, "/"+role, role, request, func(body []byte) error {
		return cmp.Or(input.Unmarshal(body, reply, "it"), reply.validate())
	})
}

// post hands the reply to read, and counts the tokens that it reports as those of a role.
func (c *client) post(ctx context.Context, route, role string, request object, read func([]byte) error) (memory.Exchange, error) {
	body, err := json.Marshal(request)
	if err != nil {
		return memory.Exchange{}, err
	}
	pause := &backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, Multiplier: 3, MaxInterval: time.Second}
	reply, err := backoff.Retry(ctx, func() ([]byte, error) {
		reply, again, err := c.try(ctx, route, body)
		return reply, lo.Ternary(again, err, backoff.Permanent(err))
	}, backoff.WithBackOff(pause), backoff.WithMaxTries(attempts))
	if err = cmp.Or(err, recordUsage(ctx, role, reply)); err != nil {
		return memory.Exchange{}, cmp.Or(ctx.Err(), fmt.Errorf("POST %s%s: %w", c.url, route, err))
	}
	if err = read(reply); err != nil {
		err = fmt.Errorf("POST %s%s: cannot use the reply %s: %w", c.url, route, c.quote(reply), err)
	}
	return memory.Exchange{Prompt: string(body), Response: string(reply)}, err
}

// recordUsage reads a reply's usage, if it has one, in our words or in OpenAI's.
func recordUsage(ctx context.Context, role string, reply []byte) error {
	var told struct {
		Usage *struct {
			Model      string
			Calls      uint32
			Input      uint32 `json:"input_tokens"`
			Output     uint32 `json:"output_tokens"`
			Prompt     uint32 `json:"prompt_tokens"`
			Completion uint32 `json:"completion_tokens"`
		}
	}
	err := input.Unmarshal(reply, &told, "the reply")
	if u := told.Usage; u != nil && err == nil {
		model.Record(ctx, model.Usage{
			Role: role, Model: cmp.Or(u.Model, Name), Calls: int(max(u.Calls, 1)),
			Tokens: model.Tokens{Input: int(cmp.Or(u.Input, u.Prompt)), Output: int(cmp.Or(u.Output, u.Completion))},
		})
	} else if u != nil {
		return fmt.Errorf("%w; its counts are whole numbers", err)
	}
	return nil
}

// try makes one attempt, and says whether a failed one may be repeated. A write is
// repeated only if the server cannot have made it.
func (c *client) try(ctx context.Context, route string, body []byte) (reply []byte, again bool, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url+route, bytes.NewReader(body))
	if err != nil {
		return nil, false, err
	}
	req.Header.Set("Content-Type", "application/json")
	if c.key != "" {
		req.Header.Set("X-API-Key", c.key)
	}
	resp, err := c.http.Do(req)
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "dial" {
		// A server that goes away between two turns may come back without the first.
		return nil, route != "/memories" || !c.reached.Load(), fmt.Errorf("%w: %w", model.ErrServerDown, op)
	} else if err != nil {
		return nil, false, errors.Unwrap(err) // the wrapper repeats the URL
	}
	defer func() { _ = resp.Body.Close() }()
	c.reached.Store(true)
	reply, err = io.ReadAll(io.LimitReader(resp.Body, maxReplyBytes+1))
	status := resp.StatusCode
	switch {
	case err != nil:
		return nil, false, err
	case len(reply) > maxReplyBytes:
		return nil, false, errors.New("the reply is larger than 64 MB")
	case status/100 == 2:
		return reply, false, nil
	}
	err = fmt.Errorf("status %d: %s", status, c.quote(reply))
	again = status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable || status >= 500 && route != "/memories"
	switch wait, _ := strconv.Atoi(resp.Header.Get("Retry-After")); {
	case status == http.StatusUnauthorized || status == http.StatusForbidden:
		err = model.Fatal(fmt.Errorf("%w; the key is read from %s", err, KeyVariable))
	case status == http.StatusNotFound || status == http.StatusMethodNotAllowed || status/100 == 3:
		err = model.Fatal(err)
	case again && wait > 0:
		err = fmt.Errorf("%w (%w)", err, backoff.RetryAfter(min(wait, longestWait)))
	}
	return nil, again, err
}

// readHits reads {"results": [...]}, or the bare list that mem0 once returned.
func readHits(reply []byte) ([]hit, bool) {
	var wrapped struct {
		Results []hit
		Error   any
	}
	if json.Unmarshal(reply, &wrapped) != nil {
		wrapped.Results = nil
		if json.Unmarshal(reply, &wrapped.Results) != nil {
			return nil, false
		}
	}
	return wrapped.Results, wrapped.Results != nil && (wrapped.Error == nil || wrapped.Error == "")
}

// quote makes a reply safe to show.
func (c *client) quote(reply []byte) string {
	if c.key != "" {
		reply = bytes.ReplaceAll(reply, []byte(c.key), []byte("[key]"))
	}
	return fmt.Sprintf("%.300q", bytes.TrimSpace(reply))
}
