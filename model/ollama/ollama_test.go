package ollama_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
	"github.com/evimem-go/evimem/model/ollama"
)

func open(t *testing.T, url string) *ollama.Client {
	t.Helper()
	c, err := ollama.New(model.Endpoint{BaseURL: url, Retries: -1})
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestARequestSetsTheContextAndTheSchemaAndNoThinking(t *testing.T) {
	s := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response { return modeltest.Response{Text: "{}", CutOff: true} }, modeltest.ServerOptions{})
	for _, base := range []string{s.URL, s.URL + "/v1/"} {
		c := open(t, base)
		for _, tc := range []struct{ words, context int }{{10, 8192}, {6000, 16384}, {10, 16384}} {
			reply, err := c.Chat("m").Complete(t.Context(), model.Request{
				System: "Be brief.", User: strings.Repeat("word ", tc.words), MaxTokens: 50, Schema: json.RawMessage(`{"properties":{"z":{},"a":{}}}`),
				Sampling: model.Sampling{ExtraBody: `{"options": {"top_k": 3}}`},
			})
			if err != nil || reply.Text != "{}" || !reply.CutOff || reply.Tokens.Input < tc.words {
				t.Fatalf("%+v, %v", reply, err)
			}
			call := s.Calls()[len(s.Calls())-1]
			options, _ := json.Marshal(map[string]int{"num_ctx": tc.context, "num_predict": 50, "temperature": 0, "top_k": 3})
			for _, want := range []string{string(options), `"think":false`, `"stream":false`, `"properties":{"z":{},"a":{}},"required":["z","a"]`} {
				if call.URL != "/api/chat" || call.System != "Be brief." || !strings.Contains(call.Body, want) {
					t.Errorf("%s lacks %s: %s", call.URL, want, strings.ReplaceAll(call.Body, "word ", ""))
				}
			}
		}
		if _, err := c.Embedder("e", 0).Embed(t.Context(), model.ForQuery, []string{"a"}); err != nil || s.Calls()[len(s.Calls())-1].URL != "/v1/embeddings" {
			t.Errorf("embedding at %s: %v", base, err)
		}
	}
}

func TestTheDefaultModelIsToldInWordsNotToThink(t *testing.T) {
	s := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response { return modeltest.Response{Text: "Hello"} }, modeltest.ServerOptions{})
	for i, tc := range []struct{ effort, want string }{{"", "/no_think"}, {"high", ""}} {
		_, err := open(t, s.URL).Chat(ollama.DefaultChat).Complete(t.Context(), model.Request{User: "Hi", Sampling: model.Sampling{ReasoningEffort: tc.effort}})
		if err != nil || s.Calls()[i].System != tc.want {
			t.Errorf("effort %q: system %q, %v", tc.effort, s.Calls()[i].System, err)
		}
	}
}

func TestAnOddCountLosesNoReply(t *testing.T) {
	for counts, want := range map[string]model.Tokens{
		`"prompt_eval_count": 26.0, "eval_count": 12.0`: {Input: 26, Output: 12},
		`"prompt_eval_count": "26", "eval_count": "12"`: {Input: model.EstimateTokens("", "Hi"), Output: model.EstimateTokens("Hello")},
	} {
		s := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response {
			return modeltest.Response{Status: http.StatusOK, Body: `{"message": {"content": "Hello"}, "done": true, ` + counts + `}`}
		}, modeltest.ServerOptions{})
		if reply, err := open(t, s.URL).Chat("m").Complete(t.Context(), model.Request{User: "Hi"}); err != nil || reply.Text != "Hello" || reply.Tokens != want {
			t.Errorf("%s: %+v, %v", counts, reply, err)
		}
	}
}

func TestAnErrorSaysWhatToInstallOrPull(t *testing.T) {
	s := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response {
		return modeltest.Response{Status: http.StatusNotFound, Body: `{"error": "model 'm' not found"}`}
	}, modeltest.ServerOptions{})
	if _, err := open(t, s.URL).Chat("m").Complete(t.Context(), model.Request{User: "Hi"}); !errors.Is(err, model.ErrUnknownModel) || !strings.Contains(err.Error(), "`ollama pull m`") {
		t.Errorf("without the model: %v", err)
	}
	s.Close()
	if _, err := open(t, s.URL).Chat("m").Complete(t.Context(), model.Request{User: "Hi"}); !model.IsFatal(err) || !strings.Contains(err.Error(), "install Ollama") {
		t.Errorf("without the server: %v", err)
	}
}
