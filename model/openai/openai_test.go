package openai

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/internal/remote"
	"github.com/evimem-go/evimem/model/modeltest"
)

// What holds for every provider is tested in model/internal/remote.

func serve(t *testing.T, suffix, key string, handle func(modeltest.Call) modeltest.Response) (*modeltest.Server, *Client) {
	t.Helper()
	server := modeltest.NewServer(t, handle, modeltest.ServerOptions{})
	client, err := New(model.Endpoint{BaseURL: server.URL + suffix, APIKey: key, Retries: -1})
	if err != nil {
		t.Fatal(err)
	}
	return server, client
}

func sayHi(modeltest.Call) modeltest.Response { return modeltest.Response{Text: "hi"} }

func TestRoutesAndKeys(t *testing.T) {
	for _, c := range []struct{ base, key, route, bearer, azureKey string }{
		{"/v1/", "k", "/v1/chat/completions", "Bearer k", ""},
		{"/v1/chat/completions", "", "/v1/chat/completions", "", ""},
		{"?api-version=2024-10-21", "k", "/openai/deployments/m/chat/completions?api-version=2024-10-21", "", "k"},
		{"/openai/deployments/d/chat/completions?api-version=1", "k", "/openai/deployments/d/chat/completions?api-version=1", "", "k"},
	} {
		server, client := serve(t, c.base, c.key, sayHi)
		if _, err := client.Chat("m").Complete(t.Context(), model.Request{User: "hi"}); err != nil {
			t.Fatal(err)
		}
		if got := server.Calls()[0]; got.URL != c.route || got.Header.Get("Authorization") != c.bearer || got.Header.Get("api-key") != c.azureKey {
			t.Errorf("%s: sent %s with %v", c.base, got.URL, got.Header)
		}
	}
}

func TestNoModelIsRefusedByName(t *testing.T) {
	server, client := serve(t, "", "", sayHi)
	for i, name := range []string{"gpt-5-mini", "o3", "gpt-3.5-turbo-instruct"} {
		if _, err := client.Chat(name).Complete(t.Context(), model.Request{User: "hi", MaxTokens: 9, Temperature: 0.3}); err != nil {
			t.Fatal(err)
		}
		if got := server.Calls()[i]; got.Model != name || !strings.Contains(got.Body, `"temperature":0.3`) {
			t.Errorf("sent %s", got.Body)
		}
	}
}

func TestParametersAreAdaptedFromTheError(t *testing.T) {
	server, client := serve(t, "", "", func(c modeltest.Call) modeltest.Response {
		switch {
		case strings.Contains(c.Body, `"max_tokens"`):
			return modeltest.Error(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
		case strings.Contains(c.Body, `"temperature"`):
			return modeltest.Error(400, "Unsupported value: 'temperature' does not support 0 with this model.")
		case c.System != "":
			return modeltest.Error(400, "System role not supported")
		}
		return sayHi(c)
	})
	meter := model.NewMeter(nil)
	for range 2 {
		req := model.Request{System: "Be brief.", User: "Hi.", MaxTokens: 8}
		if _, err := client.Chat("team-deploy-1").Complete(model.WithMeter(t.Context(), meter), req); err != nil {
			t.Fatal(err)
		}
	}
	calls := server.Calls()
	if last := calls[len(calls)-1]; len(calls) != 5 || !strings.Contains(last.Body, `"max_completion_tokens":8200`) || last.User != "Be brief.\n\nHi." {
		t.Errorf("%d calls, the last %s", len(calls), last.Body)
	}
	want := []string{"extra room for reasoning", "max_completion_tokens in place of max_tokens", "no system message", "no temperature"}
	if got := meter.Usage()[0].Adapted; !slices.Equal(got, want) {
		t.Errorf("recorded %q", got)
	}
}

func TestLongPromptGivesUpItsTokenLimitOnly(t *testing.T) {
	server, client := serve(t, "", "", func(c modeltest.Call) modeltest.Response {
		if c.User == "long" && strings.Contains(c.Body, "max_") {
			return modeltest.Error(400, "'max_tokens' or 'max_completion_tokens' is too large for the context length")
		}
		return sayHi(c)
	})
	for _, user := range []string{"long", "short"} {
		if _, err := client.Chat("m").Complete(t.Context(), model.Request{User: user, MaxTokens: 8}); err != nil {
			t.Fatal(err)
		}
	}
	if calls := server.Calls(); len(calls) != 3 || !strings.Contains(calls[2].Body, `"max_tokens":8`) {
		t.Errorf("sent %+v", calls)
	}
}

func TestThinkingThatUsesUpTheBudgetGetsMoreRoom(t *testing.T) {
	files := fstest.MapFS{"prompts/ask.tmpl": {Data: []byte(`{{define "system"}}{{end}}{{define "user"}}{{.}}{{end}}`)}}
	ask := model.NewPrompt[string, string](files, model.Spec{Name: "ask", MaxTokens: 10})
	server, client := serve(t, "", "", func(c modeltest.Call) modeltest.Response {
		if strings.Contains(c.Body, `"max_tokens":10,`) || strings.HasPrefix(c.User, "endless") {
			return modeltest.Response{CutOff: true}
		}
		return sayHi(c)
	})
	caller := model.Caller{Chat: client.Chat("m")}
	for range 2 {
		if got, _, err := ask.Run(t.Context(), caller, "Hi."); got != "hi" {
			t.Fatalf("got %q, %v", got, err)
		}
	}
	if n := len(server.Calls()); n != 3 {
		t.Errorf("two questions took %d calls", n)
	}
	if _, _, err := ask.Run(t.Context(), caller, "endless"); !errors.Is(err, model.ErrUnreadable) || !strings.Contains(err.Error(), "token limit") {
		t.Errorf("got %v", err)
	}
}

const stream = ": keep-alive\r\n\r\n" +
	`data: {"choices":[{"delta":{"role":"assistant"}}]}` + "\r\n\r\n" +
	`data: {"choices":[{"delta":{"content":"h"},"finish_reason":null}]}` + "\n\n" +
	`data:{"choices":[{"delta":{"content":"i"}}]}` + "\n\n"

func TestCompatibleReplies(t *testing.T) {
	for body, want := range map[string]remote.Completion{
		`{"id":7,"created":1.5,"error":null,"choices":[{"message":{"content":"hi"}}],"usage":"n/a"}`:             {Text: "hi"},
		`{"choices":[{"message":{"content":[{"type":"thinking","text":"hm"},{"type":"text","text":"hi"}]}}]}`:    {Text: "hi"},
		`{"choices":[{"message":{"content":{"a":1}}}]}`:                                                          {Text: `{"a":1}`},
		`{"choices":[{"message":{"content":null,"reasoning":"{\"a\":1}"},"finish_reason":"stop"}]}`:              {Text: `{"a":1}`, Reasoned: true},
		`{"choices":[{"message":{"reasoning_content":"maybe {\"a\":1}"},"finish_reason":"stop"}]}`:               {Reasoned: true},
		`{"choices":[{"message":{"refusal":"no"}}]}`:                                                             {Blocked: "no"},
		`{"choices":[{"finish_reason":"content_filter"}]}`:                                                       {Blocked: "content filter"},
		`{"choices":[{"message":{}}],"usage":{"prompt_tokens":9,"total_tokens":14,"prompt_cache_hit_tokens":4}}`: {Tokens: model.Tokens{Input: 9, CachedInput: 4, Output: 5}},
		`{"choices":[{"message":{"content":"h"},"finish_reason":"model_length"}]}`:                               {Text: "h", CutOff: true},
		stream + "data: [DONE]\n": {Text: "hi"},
		stream + `data: {"choices":[{"finish_reason":"length"}],"usage":{"prompt_tokens":3,"completion_tokens":2}}`: {Text: "hi", CutOff: true, Tokens: model.Tokens{Input: 3, Output: 2}},
	} {
		got, err := readCompletion([]byte(body))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", body, err, diff)
		}
	}
	for _, body := range []string{
		"", "null", `{"choices":[]}`, `{"choices":[{}]}`, stream, stream + `data: {"error":"overloaded"}` + "\ndata: [DONE]",
		`{"choices":[{"message":{"content":"h"},"finish_reason":"abort"}]}`,
		`{"choices":[{"message":{"content":"h"},"finish_reason":"insufficient_system_resource"}]}`,
	} {
		if got, err := readCompletion([]byte(body)); err == nil {
			t.Errorf("%q was read as %+v", body, got)
		}
	}
}

func TestUnreportedTokensAreEstimated(t *testing.T) {
	_, client := serve(t, "", "", func(modeltest.Call) modeltest.Response { return modeltest.Response{Body: stream + "data: [DONE]"} })
	meter := model.NewMeter(nil)
	if _, err := client.Chat("m").Complete(model.WithMeter(t.Context(), meter), model.Request{User: "12345678"}); err != nil {
		t.Fatal(err)
	}
	if got := meter.Usage()[0]; got.Estimated != 1 || got.Tokens != (model.Tokens{Input: 2, Output: 1}) {
		t.Errorf("metered %+v", got)
	}
}

func TestEmbeddingsArePlacedByIndex(t *testing.T) {
	want := [][]float32{{1}, {2}}
	for _, data := range []string{
		`{"index":1,"embedding":[2]},{"index":0,"embedding":[1]}`,
		`{"embedding":[1]},{"embedding":"AAAAQA=="}`,
	} {
		if got, _, err := readEmbeddings([]byte(`{"data":[` + data + `]}`)); err != nil || !cmp.Equal(got, want) {
			t.Errorf("%s: got %v, %v", data, got, err)
		}
	}
	for _, data := range []string{
		`{"index":1,"embedding":[2]},{"index":1,"embedding":[1]}`, `{"index":-1,"embedding":[2]}`, `{"index":1,"embedding":[2]}`,
	} {
		if got, _, err := readEmbeddings([]byte(`{"data":[` + data + `]}`)); err == nil {
			t.Errorf("%s was read as %v", data, got)
		}
	}
}

func TestStrictSchemaKeepsOrder(t *testing.T) {
	got := remote.StrictSchema([]byte(`{"required":["z"],"properties":{"z":{},"a":{"items":{"properties":{"y":{},"b":{}}}}}}`))
	want := `{"additionalProperties":false,"properties":{"z":{},"a":{"items":` +
		`{"additionalProperties":false,"properties":{"y":{},"b":{}},"required":["y","b"]}}},"required":["z","a"]}`
	if string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestAStreamReadsAsItsTextAndNeverAsAPartOfIt(t *testing.T) {
	testenv.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SliceOfN(rapid.StringN(0, 4, -1), 1, 4).Draw(t, "parts")
		var body string
		for _, part := range parts {
			quoted, _ := json.Marshal(part)
			body += `data: {"choices":[{"delta":{"content":` + string(quoted) + "}}]}" + rapid.SampledFrom([]string{"\n\n", "\r\n\r\n", "\n: ping\n"}).Draw(t, "end")
		}
		body += rapid.SampledFrom([]string{"data: [DONE]", `data: {"choices":[{"finish_reason":"stop"}]}`}).Draw(t, "last")
		if got, err := readCompletion([]byte(body)); err != nil || got != (remote.Completion{Text: strings.Join(parts, "")}) {
			t.Fatalf("got %+v, %v", got, err)
		}
		part := body[:rapid.IntRange(0, len(body)-1).Draw(t, "length")]
		if got, err := readCompletion([]byte(part)); err == nil {
			t.Fatalf("%q was read as %+v", part, got)
		}
	})
}

func FuzzReplies(f *testing.F) {
	f.Add([]byte(stream + "data: [DONE]"))
	f.Add([]byte(`{"data":[{"index":0,"embedding":"AAAAQA=="}],"choices":[{"message":{"content":[{}]}}]}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if got, err := readCompletion(body); err != nil && got.Text != "" {
			t.Errorf("both %q and %v", got.Text, err)
		}
		// Any text comes through whole, whatever in it looks like the protocol.
		quoted, _ := json.Marshal(string(body))
		got, err := readCompletion(fmt.Appendf(nil, "data: {\"choices\":[{\"delta\":{\"content\":%s}}]}\ndata: [DONE]", quoted))
		if want := (remote.Completion{Text: string([]rune(string(body)))}); err != nil || got != want {
			t.Errorf("as a text it became %+v, %v", got, err)
		}
		if vectors, _, err := readEmbeddings(body); err == nil && len(vectors) == 0 {
			t.Error("neither vectors nor an error")
		}
	})
}

func TestAnErrorInsideAChoiceIsRead(t *testing.T) {
	for inner, want := range map[string]error{
		`{"code":401,"message":"no such user"}`:         model.ErrBadKey,
		`{"code":403,"message":"The input is flagged"}`: model.ErrBlocked,
	} {
		_, client := serve(t, "", "", func(modeltest.Call) modeltest.Response {
			return modeltest.Response{Body: `{"choices":[{"message":{"content":"half"},"finish_reason":"error","error":` + inner + `}]}`}
		})
		if _, err := client.Chat("m").Complete(t.Context(), model.Request{User: "hi"}); !errors.Is(err, want) {
			t.Errorf("%s: got %v", inner, err)
		}
	}
}

func TestServedEmbeddersGetTheirPrefixes(t *testing.T) {
	for _, c := range []struct{ name, stored, query, passage, called string }{
		{"nomic-embed-text:latest", "", "search_query: tea", "search_document: tea", "nomic-embed-text:latest@prefixed"},
		{"intfloat/multilingual-e5-large", "", "query: tea", "passage: tea", "intfloat/multilingual-e5-large@prefixed"},
		{"qwen3-embedding:0.6b", "", "Instruct: ", "tea", "qwen3-embedding:0.6b@prefixed"},
		{"nomic-embed-text", "nomic-embed-text", "tea", "tea", "nomic-embed-text"},
		{"text-embedding-3-small", "", "tea", "tea", "text-embedding-3-small"},
	} {
		server, client := serve(t, "", "", sayHi)
		e := model.MatchPrefixes(client.Embedder(c.name, 0), c.stored)
		for _, purpose := range []model.Purpose{model.ForQuery, model.ForPassage} {
			if _, err := e.Embed(t.Context(), purpose, []string{"tea"}); err != nil {
				t.Fatal(err)
			}
		}
		calls := server.Calls()
		if !strings.HasPrefix(calls[0].Texts[0], c.query) || calls[1].Texts[0] != c.passage || calls[0].Model != c.name || e.Name() != c.called {
			t.Errorf("%s, called %s: sent %q and %q", c.name, e.Name(), calls[0].Texts, calls[1].Texts)
		}
	}
}
