package nemori

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
	"github.com/evimem-go/evimem/systems/base"
)

func day(n int) time.Time { return time.Date(2021, time.March, n, 10, 0, 0, 0, time.UTC) }

// session gives the texts to Ona and Rui in turn, on the nth of March 2021.
func session(n int, texts ...string) []memory.Turn {
	turns := make([]memory.Turn, len(texts))
	for i, text := range texts {
		turns[i] = memory.Turn{ID: fmt.Sprintf("%d:%d", n, i+1), Session: strconv.Itoa(n), Speaker: []string{"Ona", "Rui"}[i%2], Text: text, At: day(n)}
	}
	return turns
}

func chatter(n int) []string {
	texts := make([]string, n)
	for i := range texts {
		texts[i] = fmt.Sprintf("Parcel p%d arrived.", i+1)
	}
	return texts
}

// scripted answers the named prompts as told. For the rest it takes the plainest
// course, and retells an episode by repeating the request.
func scripted(replies map[string]string) *modeltest.Chat {
	return modeltest.NewChat(func(r model.Request) (string, error) {
		name := strings.TrimPrefix(r.Prompt, "nemori-")
		if reply, ok := replies[name]; ok {
			return reply, nil
		}
		if name == "narrate" || name == "merge" {
			return fmt.Sprintf(`{"title": "A talk", "content": %q}`, r.User), nil
		}
		return `{"episodes": [], "should_end": false, "target": 0, "statements": []}`, nil
	})
}

func requests(c *modeltest.Chat, name string) (texts []string) {
	for _, r := range c.Requests() {
		if r.Prompt == "nemori-"+name {
			texts = append(texts, r.User)
		}
	}
	return texts
}

func options(c model.Chat) Options {
	return Options{Options: base.Options{Embedder: modeltest.NewEmbedder("words", 512)}, Config: Default(), Writer: model.Caller{Chat: c}}
}

// A subject is a memory under test.
type subject struct {
	*base.Store
	system *nemori
}

func open(t *testing.T, o Options, adds ...[]memory.Turn) subject {
	t.Helper()
	n, err := newNemori(t.Context(), "", o)
	if err != nil {
		t.Fatal(err)
	}
	s := subject{n.store(), n}
	t.Cleanup(func() { _ = s.Close() })
	for _, turns := range adds {
		if err := s.Add(t.Context(), turns); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func stored(t *testing.T, s subject) records {
	t.Helper()
	r, err := s.system.read(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func layout(t *testing.T, s subject) string {
	t.Helper()
	var groups [][]int
	for _, e := range stored(t, s).episodes {
		groups = append(groups, e.Turns)
	}
	return fmt.Sprint(groups)
}

func find(t *testing.T, s subject, query string) []memory.Evidence {
	t.Helper()
	found, err := s.Retrieve(t.Context(), memory.Query{Text: query, Limit: 10})
	if err != nil || len(found) == 0 {
		t.Fatalf("searching for %q: %d found, error %v", query, len(found), err)
	}
	return found
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
