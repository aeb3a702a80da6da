package remote_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/gemini"
	"github.com/evimem-go/evimem/model/modeltest"
	"github.com/evimem-go/evimem/model/openai"
)

// These tests hold for both providers, each through its own SDK.

const testKey = "test-key/0123456789+abcdef"

type (
	call     = modeltest.Call
	response = modeltest.Response
)

type client interface {
	Chat(name string) model.Chat
	Embedder(name string, dimensions int) model.Embedder
}

type provider struct {
	*testing.T
	gemini bool
}

func eachProvider(t *testing.T, test func(provider)) {
	t.Parallel()
	t.Run("openai", func(t *testing.T) { t.Parallel(); test(provider{t, false}) })
	t.Run("gemini", func(t *testing.T) { t.Parallel(); test(provider{t, true}) })
}

func (p provider) connect(e model.Endpoint) client {
	p.Helper()
	if !p.gemini {
		c, err := openai.New(e)
		if err != nil {
			p.Fatal(err)
		}
		return c
	}
	c, err := gemini.New(p.Context(), e)
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { _ = c.Close() })
	return c
}

func (p provider) serve(handle func(call) response) (*modeltest.Server, client) {
	server := modeltest.NewServer(p, handle, modeltest.ServerOptions{})
	return server, p.connect(model.Endpoint{BaseURL: server.URL, APIKey: testKey, Retries: 1})
}

func always(r response) func(call) response { return func(call) response { return r } }

var request = model.Request{
	Role: "judge", System: "Judge.", User: "Is it so?", MaxTokens: 50,
	Schema: []byte(`{"type":"object","properties":{"reason":{"type":"string"},"label":{"type":"boolean"}}}`),
}

func TestSamplingIsSentAndNeverAdapted(t *testing.T) {
	eachProvider(t, func(p provider) {
		req := request
		req.Sampling = model.Sampling{Temperature: new(0.5), Seed: new(7), ReasoningEffort: "high", MaxTokens: 99, ExtraBody: `{"generationConfig": {"topK": 3}}`}
		server, c := p.serve(always(response{Text: "{}"}))
		if _, err := c.Chat("m").Complete(p.Context(), req); err != nil {
			p.Fatal(err)
		}
		sent := []string{`"temperature":0.5`, `"seed":7`, `"high"`, `tokens":99`, `"topk":3`}
		for _, refusal := range []string{"temperature is not supported", "max_tokens is not supported", "max_tokens is out of range", "no reasoning effort but low", "no"} {
			refuser, c := p.serve(always(modeltest.Error(400, refusal)))
			if _, err := c.Chat("m").Complete(p.Context(), req); !model.IsFatal(err) {
				p.Errorf("%s: got %v", refusal, err)
			}
			for _, call := range append(server.Calls(), refuser.Calls()...) {
				if i := slices.IndexFunc(sent, func(s string) bool { return !strings.Contains(strings.ToLower(call.Body), s) }); i >= 0 {
					p.Fatalf("%s: no %s in %s", refusal, sent[i], call.Body)
				}
			}
		}
	})
}

func TestChatIsSentAndMetered(t *testing.T) {
	eachProvider(t, func(p provider) {
		server, c := p.serve(always(response{Text: "12345678", PromptTokens: 30}))
		meter := model.NewMeter(nil)
		req := request
		req.User += "\xff"
		reply, err := c.Chat("m").Complete(model.WithMeter(p.Context(), meter), req)
		if err != nil || reply.Text != "12345678" {
			p.Fatalf("got %+v, %v", reply, err)
		}
		sent := server.Calls()[0]
		schema := string(sent.Schema)
		switch {
		case sent.Model != "m" || sent.System != "Judge." || sent.User != "Is it so?\uFFFD":
			p.Errorf("sent %s", sent.Body)
		case !strings.Contains(sent.Body, `"temperature":0`):
			p.Errorf("temperature 0 was dropped: %s", sent.Body)
		case strings.Index(schema, "reason") >= strings.Index(schema, "label"):
			p.Errorf("the order of properties was lost: %s", schema)
		case sent.Header.Get("Authorization") != "Bearer "+testKey && sent.Header.Get("x-goog-api-key") != testKey:
			p.Errorf("no key in %v", sent.Header)
		case strings.Contains(sent.URL, "key"):
			p.Errorf("a key is in the URL %s", sent.URL)
		}
		want := []model.Usage{{Role: "judge", Model: "m", Calls: 1, Tokens: model.Tokens{Input: 30, Output: 2}, Served: []string{"m-snapshot"}}}
		if diff := cmp.Diff(want, meter.Usage()); diff != "" {
			p.Error(diff)
		}
	})
}

func TestLastingFaultsAreFatalAndNamed(t *testing.T) {
	eachProvider(t, func(p provider) {
		for _, c := range []struct {
			answer   response
			want     error
			mostSent int
		}{
			{modeltest.Error(401, "who?"), model.ErrBadKey, 1},
			{modeltest.Error(400, "API key not valid. Please pass a valid API key."), model.ErrBadKey, 1},
			{modeltest.Error(402, "pay"), model.ErrQuota, 2},
			{response{Status: 429, Body: `{"error":{"message":"no","code":"insufficient_quota"}}`}, model.ErrQuota, 1},
			{modeltest.Error(404, "what?"), model.ErrUnknownModel, 1},
			{modeltest.Error(400, "The model `m` has been deprecated."), model.ErrUnknownModel, 1},
			{response{Body: `{"error":{"code":401,"message":"in a 200"}}`}, model.ErrBadKey, 1},
			{modeltest.Error(400, "User location is not supported"), model.ErrRejected, 14},
			{modeltest.Error(503, "down\nfor\x1b[2Jgood"), model.ErrServerDown, 11},
			{response{Drop: true}, model.ErrServerDown, 8},
			{response{Body: "<html>a home page</html>"}, model.ErrServerDown, 8},
			{response{Body: "{}"}, model.ErrServerDown, 8},
		} {
			for _, embed := range []bool{false, true} {
				server, client := p.serve(always(c.answer))
				chat, embedder := client.Chat("m"), client.Embedder("m", 0)
				var err error
				for calls := 0; calls < 3 && !model.IsFatal(err); calls++ {
					if embed {
						_, err = embedder.Embed(p.Context(), model.ForQuery, []string{"x"})
					} else {
						_, err = chat.Complete(p.Context(), request)
					}
				}
				if !errors.Is(err, c.want) || !model.IsFatal(err) || strings.ContainsAny(err.Error(), "\n\x1b") || len(server.Calls()) > c.mostSent {
					p.Errorf("%+v, embed %v: got %q after %d requests, want %v", c.answer, embed, err, len(server.Calls()), c.want)
				}
			}
		}
	})
}

func TestOneBadRequestDoesNotCondemnTheServer(t *testing.T) {
	eachProvider(t, func(p provider) {
		for _, status := range []int{400, 402, 500} {
			_, c := p.serve(func(c call) response {
				if c.User == request.User {
					return modeltest.Error(status, "not this one")
				}
				return response{Text: "OK"}
			})
			for range 4 {
				_, err := c.Chat("m").Complete(p.Context(), request)
				if err == nil || model.IsFatal(err) || !strings.Contains(err.Error(), "not this one") {
					p.Errorf("%d: got %v", status, err)
				}
			}
		}
	})
}

func TestSilentServerIsFatal(t *testing.T) {
	eachProvider(t, func(p provider) {
		server := modeltest.NewServer(p, always(response{}), modeltest.ServerOptions{Latency: time.Hour})
		chat := p.connect(model.Endpoint{BaseURL: server.URL, Timeout: 20 * time.Millisecond}).Chat("m")
		if _, err := chat.Complete(p.Context(), request); !errors.Is(err, model.ErrServerDown) || !strings.Contains(err.Error(), "no reply within 20ms") {
			p.Errorf("got %v", err)
		}
		ctx, cancel := context.WithCancel(p.Context())
		time.AfterFunc(time.Millisecond, cancel)
		chat = p.connect(model.Endpoint{BaseURL: server.URL}).Chat("m")
		if _, err := chat.Complete(ctx, request); !errors.Is(err, context.Canceled) || model.IsFatal(err) {
			p.Errorf("a cancelled call gave %v", err)
		}
	})
}

func TestOneFailureInFiveIsSurvived(t *testing.T) {
	eachProvider(t, func(p provider) {
		server := modeltest.NewServer(p, func(c call) response { return response{Text: c.User} }, modeltest.ServerOptions{FailRate: 0.2, Seed: 1})
		c := p.connect(model.Endpoint{BaseURL: server.URL})
		chat, embedder := c.Chat("m"), c.Embedder("e", 0)
		var callers sync.WaitGroup
		for i := range 50 {
			callers.Go(func() {
				text := fmt.Sprint("text ", i)
				if reply, err := chat.Complete(p.Context(), model.Request{User: text}); err != nil || reply.Text != text {
					p.Errorf("got %+v, %v", reply, err)
				}
				if vectors, err := embedder.Embed(p.Context(), model.ForQuery, []string{text}); err != nil || !slices.Equal(vectors[0], modeltest.Vector(text, 64)) {
					p.Errorf("got %v, %v", vectors, err)
				}
			})
		}
		callers.Wait()
		if n := len(server.Calls()); n < 110 {
			p.Errorf("only %d requests failed", n-100)
		}
	})
}

func TestSecretsAreNeverRepeated(t *testing.T) {
	eachProvider(t, func(p provider) {
		for _, status := range []int{0, 200, 307, 400, 401, 500} {
			server := modeltest.NewServer(p, func(c call) response {
				echo := c.Header.Get("Authorization") + c.Header.Get("x-goog-api-key") + " at " + c.URL + " or sk-abc***s3cr"
				if status == 0 {
					return response{Text: strings.TrimSuffix(echo, "sk-abc***s3cr")}
				}
				// The padding puts the key across the end of a shortened message.
				return response{Status: status, Body: strings.Repeat("x", 260) + echo}
			}, modeltest.ServerOptions{})
			base := strings.Replace(server.URL, "//", "//ann:s3cret-password@", 1) + "?token=s3cret-in-the-query"
			chat := p.connect(model.Endpoint{BaseURL: base, APIKey: " " + testKey + "\n", Retries: -1}).Chat("m")
			reply, err := chat.Complete(p.Context(), request)
			shown := fmt.Sprintf("%s %v %s", reply.Text, err, chat.(model.Remote).Address())
			if strings.Contains(shown, "s3cr") || strings.Contains(shown, "test-key") || !strings.Contains(shown, "[hidden]") && status != 307 {
				p.Errorf("%d: %s", status, shown)
			}
			if !strings.Contains(server.Calls()[0].URL, "token=s3cret-in-the-query") {
				p.Errorf("the query was not sent: %s", server.Calls()[0].URL)
			}
		}
	})
}

func TestKeyDoesNotFollowARedirectElsewhere(t *testing.T) {
	eachProvider(t, func(p provider) {
		other := modeltest.NewServer(p, always(response{Text: "hi"}), modeltest.ServerOptions{})
		_, c := p.serve(func(c call) response {
			return response{Status: 307, Header: http.Header{"Location": {other.URL + c.URL}}}
		})
		_, err := c.Chat("m").Complete(p.Context(), request)
		if !model.IsFatal(err) || !strings.Contains(err.Error(), other.URL) || len(other.Calls()) > 0 {
			p.Errorf("got %v; the other server saw %d calls", err, len(other.Calls()))
		}
	})
}

func TestOfflineAndCostLimitSendNothing(t *testing.T) {
	eachProvider(t, func(p provider) {
		server, online := p.serve(always(response{Text: "hi"}))
		meter := model.NewMeter(model.Prices{"m": {Input: 1}})
		meter.Add(model.Usage{Model: "m", Tokens: model.Tokens{Input: 1e6}})
		if err := meter.SetLimit(1); err != nil {
			p.Fatal(err)
		}
		ctx := model.WithMeter(p.Context(), meter)
		for want, c := range map[error]client{
			model.ErrCostLimit: online,
			model.ErrNotCached: p.connect(model.Endpoint{BaseURL: server.URL, Offline: true}),
		} {
			_, chatErr := c.Chat("m").Complete(ctx, request)
			_, embedErr := c.Embedder("m", 0).Embed(ctx, model.ForQuery, []string{"x"})
			if !errors.Is(chatErr, want) || !errors.Is(embedErr, want) || len(server.Calls()) > 0 {
				p.Errorf("got %v and %v, want %v", chatErr, embedErr, want)
			}
		}
	})
}

func TestFormatFallsBackAndIsRemembered(t *testing.T) {
	eachProvider(t, func(p provider) {
		for refused, want := range map[string]string{"schema": "JSON mode in place of a schema", "all": "no response format"} {
			server, c := p.serve(func(c call) response {
				if c.Schema != nil || refused == "all" && strings.Contains(c.Body, `"response`) {
					return response{Status: 400, Body: `{"error":"response_format not accepted"}`}
				}
				return response{Text: "{}"}
			})
			for range 2 {
				if reply, err := c.Chat("m").Complete(p.Context(), request); err != nil || !slices.Equal(reply.Adapted, []string{want}) {
					p.Fatalf("got %+v, %v", reply, err)
				}
			}
			calls := server.Calls()
			if len(calls) != map[string]int{"schema": 3, "all": 4}[refused] || !strings.Contains(calls[len(calls)-1].System, string(request.Schema)) {
				p.Errorf("%s: %d calls, the last %s", refused, len(calls), calls[len(calls)-1].Body)
			}
		}
	})
}

func TestReplyToACutPromptIsAnError(t *testing.T) {
	eachProvider(t, func(p provider) {
		for _, c := range []struct{ context, cutTo, sent int }{
			{4096, 4096, 15_000}, {4096, 4096, 4100}, {4096, 2050, 4100}, {5000, 5000, 5100}, {3333, 3333, 9000},
		} {
			server, client := p.serve(func(call call) response {
				if len(call.User)/4 > c.context {
					return response{Text: "from a part", PromptTokens: c.cutTo}
				}
				return response{Text: "from the whole"}
			})
			ask := func(tokens int) (model.Reply, error) {
				return client.Chat("m").Complete(p.Context(), model.Request{User: strings.Repeat("word", tokens)})
			}
			for range 2 {
				reply, err := ask(c.sent)
				tooLong, ok := errors.AsType[*model.TooLongError](err)
				if !ok || reply.Text != "" || model.IsFatal(err) {
					p.Fatalf("%+v: got %+v, %v", c, reply, err)
				}
				if reply, err = ask(int(tooLong.Share * float64(c.sent))); err != nil || reply.Text != "from the whole" {
					p.Errorf("%+v: at a share of %v got %+v, %v", c, tooLong.Share, reply, err)
				}
			}
			if n := len(server.Calls()); n != 4 {
				p.Errorf("%+v: %d calls, want the long prompt, its test and two short ones", c, n)
			}
		}
	})
}

func TestALowCountAloneIsNoCut(t *testing.T) {
	eachProvider(t, func(p provider) {
		_, c := p.serve(func(c call) response { return response{Text: "hi", PromptTokens: len(c.User) / 8} })
		if _, err := c.Chat("m").Complete(p.Context(), model.Request{User: strings.Repeat("=", 8*2048)}); err != nil {
			p.Error(err)
		}
	})
}

func TestRefusalsThatAnotherPromptMayCure(t *testing.T) {
	eachProvider(t, func(p provider) {
		_, c := p.serve(always(modeltest.Error(400, "The request exceeds the available context size")))
		_, filtered := p.serve(always(modeltest.Error(400, "The prompt triggered the content management policy")))
		for range 4 {
			if _, err := c.Chat("m").Complete(p.Context(), request); !errors.As(err, new(*model.TooLongError)) {
				p.Errorf("too long: got %v", err)
			}
			_, chatErr := filtered.Chat("m").Complete(p.Context(), request)
			_, embedErr := filtered.Embedder("e", 0).Embed(p.Context(), model.ForPassage, []string{"x"})
			if !errors.Is(chatErr, model.ErrBlocked) || !errors.Is(embedErr, model.ErrBlocked) {
				p.Errorf("blocked: got %v and %v", chatErr, embedErr)
			}
		}
	})
}

func TestTheLeastReasoningEffortIsFound(t *testing.T) {
	eachProvider(t, func(p provider) {
		level := regexp.MustCompile(`"(?:reasoning_effort|thinkingLevel)":"(\w+)"`)
		sent := func(c call) string { return strings.ToLower(level.ReplaceAllString(level.FindString(c.Body), "$1")) }
		for _, c := range []struct{ refusal, want string }{
			{"", map[bool]string{false: "none", true: "minimal"}[p.gemini]},
			{"Unsupported value for reasoning_effort. Supported values are: 'low' and 'high'.", "low"},
			{"Unrecognized request argument supplied: reasoning_effort", ""},
			{"Bad request", ""},
		} {
			server, client := p.serve(func(call call) response {
				if sent(call) != c.want && sent(call) != "" {
					return modeltest.Error(400, c.refusal)
				}
				return response{Text: "{}"}
			})
			var before int
			for range 2 {
				before = len(server.Calls())
				if _, err := client.Chat("m").Complete(p.Context(), request); err != nil {
					p.Fatal(err)
				}
			}
			if calls := server.Calls()[before:]; len(calls) != 1 || sent(calls[0]) != c.want || calls[0].Schema == nil {
				p.Errorf("%q: the second request was %+v", c.refusal, calls)
			}
		}
	})
}

func TestPartOfAKeyIsHiddenWhateverItsPrefix(t *testing.T) {
	eachProvider(t, func(p provider) {
		const key = "AQ.Zq81xPlm-4vTTw0o_s3cr3tEnd"
		server := modeltest.NewServer(p, always(modeltest.Error(401, "Bad key "+key[:14]+"... or …"+key[18:]+" for sk-learn-model")), modeltest.ServerOptions{})
		_, err := p.connect(model.Endpoint{BaseURL: server.URL, APIKey: key}).Chat("m").Complete(p.Context(), request)
		if want := "Bad key [hidden] or …[hidden] for sk-learn-model"; !strings.HasSuffix(fmt.Sprint(err), want) {
			p.Errorf("got %v, want %q", err, want)
		}
	})
}
