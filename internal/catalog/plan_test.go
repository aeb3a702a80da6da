package catalog

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/bert"
	"github.com/evimem-go/evimem/model/gemini"
	"github.com/evimem-go/evimem/model/modeltest"
	"github.com/evimem-go/evimem/model/openai"
)

func TestWhoFillsEachRole(t *testing.T) {
	const server, other = "http://localhost:1/v1", "http://localhost:2/v1"
	for _, c := range []struct {
		settings, env, apiKey, provider string
		want                            map[string]string // role: model, server and key
	}{
		{"", "", "", Local, map[string]string{"answer": "local", "embed": bert.DefaultEmbedder}},
		{"", "OPENAI_API_KEY=o GEMINI_API_KEY=g", "", OpenAI, map[string]string{
			"answer": "gpt-6-luna o", "assess": "gpt-6-luna o", "entities": "local", "embed": "text-embedding-3-small o",
		}},
		{"provider=openai preset=paper model=big", "OPENAI_API_KEY=o", "flag", OpenAI, map[string]string{"answer": "big flag", "entities": "gpt-6-luna flag"}},
		{"embed_model=local", "GEMINI_API_KEY=g", "", Google, map[string]string{"answer": gemini.DefaultChat + " g", "embed": bert.DefaultEmbedder}},
		{"provider=ollama model=m", "OPENAI_API_KEY=o OPENAI_BASE_URL=" + server, "", Ollama, map[string]string{"extract": "local", "assess": "m at http://localhost:11434", "embed": bert.DefaultEmbedder}},
		{"provider=ollama embed_model=e", "OLLAMA_HOST=box", "", Ollama, map[string]string{"embed": "e at http://box:11434"}},
		{"provider=ollama model=m base_url=http://box:2", "", "", Ollama, map[string]string{"answer": "m at http://box:2"}},
		{"model=m", "OPENAI_BASE_URL=" + server, "", OpenAI, map[string]string{"extract": "m at " + server, "embed": bert.DefaultEmbedder}},
		{"provider=google_ai", "GEMINI_API_KEY=g OPENAI_BASE_URL=" + server, "", Google, map[string]string{"answer": gemini.DefaultChat + " g"}},
		{"provider=google_ai roles.assess.provider=openai", "OPENAI_API_KEY=o", "g", Google, map[string]string{"assess": "gpt-6-luna o"}},
		{"roles.assess.base_url=" + other + " roles.assess.model=m", "OPENAI_API_KEY=o", "", OpenAI, map[string]string{"assess": "m at " + other}},
		{"provider=local model=m roles.assess.model=m embed_model=e", "OPENAI_API_KEY=o", "", Local, map[string]string{"answer": "local", "assess": "local", "embed": bert.DefaultEmbedder}},
		{"roles.extract.model=local", "OPENAI_API_KEY=o MEM_EVAL_MODEL=m", "", OpenAI, map[string]string{"extract": "local", "assess": "m o"}},
		{"offline=true model=gpt-4o small_model=gpt-4o-mini", "", "", OpenAI, map[string]string{"answer": "gpt-4o", "assess": "gpt-4o-mini"}},
		{"embed_model=org/model", "", "", Local, map[string]string{"embed": "org/model"}},
		{"embed_model=org/model base_url=" + server, "", "", OpenAI, map[string]string{"embed": "org/model at " + server}},
		{"embed_model=local:org/model base_url=" + server, "", "", OpenAI, map[string]string{"embed": "org/model"}},
	} {
		env := environmentOf(c.env)
		env.APIKey = c.apiKey
		p, err := NewPlan(settingsOf(t, c.settings), env)
		if err != nil || p.Provider != c.provider {
			t.Fatalf("%q with %q: %+v, %v", c.settings, c.env, p, err)
		}
		for role, want := range c.want {
			if got := strings.TrimSpace(p.roles[role].String() + " " + p.roles[role].key); got != want {
				t.Errorf("%q with %q: %s is %q, want %q", c.settings, c.env, role, got, want)
			}
		}
	}
}

func TestTheRecipientOfAKeyIsNeverGuessed(t *testing.T) {
	for _, c := range [][4]string{ // settings, variables, --api-key, provider
		{"", "", "sk-key", ""},
		{"", "", "AQ.key", ""},
		{"", "OPENAI_API_KEY=o", "other", ""},
		{"model=deepseek-chat", "", "sk-key", ""},
		{"", "OPENAI_BASE_URL=http://box/v1", "AQ.key", ""},
		{"", "OPENAI_BASE_URL=http://box/v1", "key", OpenAI},
		{"", "OPENAI_API_KEY=o GEMINI_API_KEY=g", "g", Google},
		{"", "OPENAI_API_KEY=o", "o", OpenAI},
		{"model=gemini-9", "OPENAI_API_KEY=o", "AQ.key", Google},
		{"model=gpt-9", "", "sk-key", OpenAI},
		{"provider=google_ai", "", "sk-key", Google},
	} {
		env := environmentOf(c[1])
		env.APIKey = c[2]
		if p, err := NewPlan(settingsOf(t, c[0]), env); c[3] == "" && !errors.Is(err, errKeyForWhom) || c[3] != "" && (err != nil || p.Provider != c[3]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}

func TestOwnTextGoesOnlyWhereItIsAskedTo(t *testing.T) {
	const keys = "OPENAI_API_KEY=o GEMINI_API_KEY=g "
	for _, c := range [][4]string{ // typed, set by variables, other variables, servers
		{"", "", keys + "OPENAI_BASE_URL=http://box/v1", "[]"},
		{"top_k=3 embed_model=none model=local", "small_model=m base_url=http://box/v1", keys, "[]"},
		{"", "provider=openai roles.answer.model=m", keys, "[]"},
		{"", "provider=google_ai", keys + "IRIS_PROVIDER=google_ai", "[google_ai]"},
		{"model=gemini-9", "", keys, "[google_ai]"},
		{"model=m", "", keys + "OPENAI_BASE_URL=http://box/v1", "[http://box/v1]"},
		{"roles.answer.base_url=http://box/v1", "", keys, "[http://box/v1]"},
	} {
		env := environmentOf(c[2])
		env.Private, env.Typed = true, assignmentsOf(c[0])
		p, err := NewPlan(settingsOf(t, c[1]+" "+c[0]), env)
		if err != nil {
			t.Fatalf("%q: %v", c, err)
		}
		if got := fmt.Sprint(slices.Sorted(maps.Keys(p.servers()))); got != c[3] {
			t.Errorf("%q: text goes to %s", c, got)
		}
	}
}

func TestModelTakesTheRolesOfARetiredDefault(t *testing.T) {
	for status, want := range map[int]string{http.StatusNotFound: "big", http.StatusUnauthorized: openai.DefaultSmallChat} {
		server := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response { return modeltest.Error(status, "no") }, modeltest.ServerOptions{})
		mock, err := openai.New(model.Endpoint{BaseURL: server.URL + "/v1"})
		if err != nil {
			t.Fatal(err)
		}
		p, err := NewPlan(settingsOf(t, "model=big roles.reason.model=named"), environmentOf("OPENAI_API_KEY=o"))
		if err != nil {
			t.Fatal(err)
		}
		var said bytes.Buffer
		models := NewModels(p.Execution, model.NewMeter(nil), run.NewProgress(&said))
		_, _ = once(models, endpoint{Provider: OpenAI, key: "o"}, func() (client, error) { return mock, nil })
		if err := models.admit(t.Context(), p); err != nil || len(server.Calls()) != 1 {
			t.Fatalf("%d: %v after %d calls", status, err, len(server.Calls()))
		}
		if p.roles["extract"].Model != want || p.roles["assess"].Model != want || p.roles["reason"].Model != "named" || (strings.Count(said.String(), "WARNING") == 1) != (want == "big") {
			t.Errorf("%d: the roles are %v, and it said %q", status, p.roles, &said)
		}
	}
}
