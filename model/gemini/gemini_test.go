package gemini

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/internal/remote"
	"github.com/evimem-go/evimem/model/modeltest"
)

// What holds for every provider is tested in model/internal/remote.

func serve(t *testing.T, response modeltest.Response) (*modeltest.Server, *Client) {
	t.Helper()
	server := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response { return response }, modeltest.ServerOptions{})
	client, err := New(t.Context(), model.Endpoint{BaseURL: server.URL + "/proxy/v1beta/", Retries: -1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = client.Close() })
	return server, client
}

func TestReplies(t *testing.T) {
	for body, want := range map[string]remote.Completion{
		`{"candidates":[{"content":{"parts":[{"text":"hm","thought":true},{"text":"h"},{"thoughtSignature":"x"},{"text":"i"}]},"finishReason":1}]}`: {Text: "hi"},
		`{"candidates":[{"finishReason":2}],"usageMetadata":{"promptTokenCount":5,"totalTokenCount":105}}`:                                          {CutOff: true, Tokens: model.Tokens{Input: 5, Output: 100}},
		`{"candidates":[{"finishReason":"MAX_TOKENS"}]}`:                                                                                            {CutOff: true},
		`{"candidates":[{"finishReason":3}]}`:                                                                                                       {Blocked: "finish reason SAFETY"},
		`{"candidates":[{"finishReason":99}]}`:                                                                                                      {Blocked: "finish reason OTHER"},
		`{"promptFeedback":{"blockReason":1}}`:                                                                                                      {Blocked: "the prompt was blocked"},
	} {
		got, err := readCompletion([]byte(body))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", body, err, diff)
		}
	}
}

func TestBlockedReplyIsPaidForAndFailsOneQuestion(t *testing.T) {
	server, client := serve(t, modeltest.Response{Body: `{"candidates":[{"finishReason":3}],"usageMetadata":{"promptTokenCount":5}}`})
	meter := model.NewMeter(nil)
	_, err := client.Chat("models/m").Complete(model.WithMeter(t.Context(), meter), model.Request{User: "Hi.", MaxTokens: 8})
	if err == nil || model.IsFatal(err) || !strings.Contains(err.Error(), "SAFETY") || meter.Usage()[0].Tokens.Input != 5 {
		t.Errorf("got %v and metered %+v", err, meter.Usage())
	}
	sent := server.Calls()[0]
	if !strings.HasPrefix(sent.URL, "/proxy/v1beta/models/m:generateContent") || !strings.Contains(sent.Body, `"maxOutputTokens":8200`) {
		t.Errorf("sent %s to %s", sent.Body, sent.URL)
	}
}

func TestPurposeReachesTheModel(t *testing.T) {
	for _, c := range []struct {
		name    string
		purpose model.Purpose
		want    string
	}{
		{"gemini-embedding-001", model.ForQuery, `"taskType":1`},
		{"gemini-embedding-001", model.ForPassage, `"taskType":2`},
		{"gemini-embedding-2", model.ForQuery, `"task: search result | query: tea"`},
		{"gemini-embedding-2", model.ForPassage, `"title: none | text: tea"`},
	} {
		server, client := serve(t, modeltest.Response{})
		if _, err := client.Embedder(c.name, 0).Embed(t.Context(), c.purpose, []string{"tea"}); err != nil {
			t.Fatal(err)
		}
		if body := server.Calls()[0].Body; !strings.Contains(body, c.want) || strings.Contains(body, "taskType") != strings.Contains(c.want, "taskType") {
			t.Errorf("%s, %s: sent %s", c.name, c.purpose, body)
		}
	}
}

func TestDefaultsHavePrices(t *testing.T) {
	prices, err := model.LoadPrices("")
	for _, name := range []string{DefaultChat, DefaultSmallChat, DefaultEmbedder} {
		if _, ok := prices.Of(name); !ok {
			t.Errorf("%s has no price (%v)", name, err)
		}
	}
}

func TestTheAnswerIsThePartsThatAreNotThoughts(t *testing.T) {
	testenv.Seed(t)
	type part struct {
		Text    string `json:"text"`
		Thought bool   `json:"thought,omitempty"`
	}
	rapid.Check(t, func(t *rapid.T) {
		parts, want := rapid.SliceOfN(rapid.Make[part](), 0, 4).Draw(t, "parts"), ""
		for _, p := range parts {
			if !p.Thought {
				want += p.Text
			}
		}
		list, _ := json.Marshal(parts)
		body := fmt.Appendf(nil, `{"candidates":[{"content":{"parts":%s},"finishReason":1}]}`, list)
		if got, err := readCompletion(body); err != nil || got != (remote.Completion{Text: want}) {
			t.Fatalf("got %+v, %v", got, err)
		}
		if got, err := readCompletion(body[:rapid.IntRange(0, len(body)-1).Draw(t, "length")]); err == nil {
			t.Fatalf("a part of the reply was read as %+v", got)
		}
	})
}

func FuzzReadCompletion(f *testing.F) {
	f.Add([]byte(`{"candidates":[{"content":{"parts":[{"text":"hi"}]},"finishReason":[]}]}`))
	f.Add([]byte(`{"promptFeedback":{"blockReason":1},"usageMetadata":{"promptTokenCount":5,"totalTokenCount":9}}`))
	f.Fuzz(func(t *testing.T, body []byte) {
		if got, err := readCompletion(body); got.CutOff && got.Blocked != "" || err != nil && got != (remote.Completion{}) || err == nil && !json.Valid(body) {
			t.Errorf("got %+v, %v", got, err)
		}
	})
}
