package external

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/model"
)

// A fake is a memory server that searches by keywords.
type fake struct {
	*httptest.Server
	sync.Mutex
	held     []object
	requests []object
	// intercept, if set, may answer a request in the fake's place.
	intercept func(http.ResponseWriter, *http.Request) bool
}

func newFake(t *testing.T) *fake {
	f := &fake{}
	f.Server = httptest.NewServer(f)
	t.Cleanup(f.Close)
	return f
}

func (f *fake) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.Lock()
	defer f.Unlock()
	var request object
	_ = json.NewDecoder(r.Body).Decode(&request)
	if f.requests = append(f.requests, request); f.intercept != nil && f.intercept(w, r) {
		return
	}
	results := []object{}
	if r.URL.Path == "/memories" {
		text := request["messages"].([]any)[0].(object)["content"]
		results = append(results, object{"id": fmt.Sprint(len(f.held)), "memory": text, "user_id": request["user_id"], "metadata": request["metadata"]})
		f.held = append(f.held, results[0])
	} else {
		mine := slices.DeleteFunc(slices.Clone(f.held), func(m object) bool { return m["user_id"] != request["user_id"] })
		words := search.NewBM25(1.2, 0.75)
		for _, m := range mine {
			words.Add(english.Terms(m["memory"].(string)))
		}
		for _, s := range search.TopScores(words.Scores(english.Terms(request["query"].(string))), 100+int(request["top_k"].(float64))) {
			mine[s.Index]["score"] = s.Score
			results = append(results, mine[s.Index])
		}
	}
	_ = json.NewEncoder(w).Encode(object{"results": results})
}

func (f *fake) answer(route string, status int, body string) {
	f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		if r.URL.Path == route {
			w.Header().Set("Location", "/elsewhere")
			w.WriteHeader(status)
			fmt.Fprint(w, body)
		}
		return r.URL.Path == route
	}
}

func (f *fake) open(t *testing.T, path string, turns []memory.Turn) memory.Store {
	t.Helper()
	store, err := Open(t.Context(), path, Options{Config: Config{URL: f.URL + "/", NameInText: true}, Key: "open-sesame"})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = store.Close() })
	if turns != nil {
		if err := store.Add(t.Context(), turns); err != nil {
			t.Fatal(err)
		}
	}
	return store
}

var (
	said  = memorytest.Conversation()
	cello = memory.Query{Text: "a secondhand cello", Limit: 3}
)

func TestConformance(t *testing.T) {
	f := newFake(t)
	memorytest.Run(t, func(t *testing.T, path string, _ model.Embedder) (memory.Store, error) {
		if strings.Contains(t.Name(), "shortlist") {
			path = "" // on disk, each of its thousand receipts would wait for a sync
		}
		return Open(t.Context(), path, Options{Config: Config{URL: f.URL, NameInText: true}})
	})
}

func TestRequestsAreMem0s(t *testing.T) {
	f := newFake(t)
	f.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Header.Get("X-API-Key") != "open-sesame" || r.Header.Get("Authorization") != "" {
			t.Errorf("headers %v", r.Header)
		}
		return false
	}
	store := f.open(t, "", []memory.Turn{said[11], {ID: "blank", Text: " "}, {ID: "a", Speaker: "assistant", Text: "See.", Caption: "a bow"}})
	found, err := store.Retrieve(t.Context(), memory.Question{At: said[11].At, Asker: "Tomas"}.Query(cello.Text, 3))
	if err != nil || len(found) != 1 || found[0].Text != "" || found[0].Turns[0].ID != "s2:4" {
		t.Errorf("found %+v, %v", found, err)
	}
	user := f.requests[0]["user_id"]
	want := []object{{
		"user_id": user, "messages": []any{object{"role": "user", "name": "Tomas", "content": "Tomas: " + said[11].Text}},
		"metadata": object{"turn_id": "s2:4", "session": "s2", "speaker": "Tomas", "time": "2024-04-06T23:30:00-05:00"}, "session_ends": true,
	}, {
		"user_id": user, "messages": []any{object{"role": "assistant", "name": "assistant", "content": "assistant: See. [image: a bow]"}},
		"metadata": object{"turn_id": "a", "session": "", "speaker": "assistant", "time": "none"}, "session_ends": true, "input_ends": true,
	}, {"user_id": user, "query": cello.Text, "top_k": 3.0, "limit": 3.0, "question_time": "2024-04-06T23:30:00-05:00", "asker": "Tomas"}}
	if diff := cmp.Diff(want, f.requests); diff != "" {
		t.Error(diff)
	}
	if f.open(t, "", said[:1]); f.requests[3]["user_id"] == user {
		t.Error("two files share a user")
	}
}

func TestResumesWithoutSendingTwice(t *testing.T) {
	f, path := newFake(t), filepath.Join(t.TempDir(), "external.db")
	f.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
		status := map[int]int{3: http.StatusTooManyRequests, 9: http.StatusInternalServerError}[len(f.requests)]
		if status != 0 {
			w.WriteHeader(status)
		}
		return status != 0
	}
	store := f.open(t, path, nil)
	if err := store.Add(t.Context(), said); err == nil || !strings.Contains(err.Error(), `turn "s1:8"`) || len(f.requests) != 9 {
		t.Errorf("after %d requests: %v", len(f.requests), err)
	}
	_ = store.Close()
	if f.open(t, path, said); len(f.held) != len(said) || f.held[0]["user_id"] != f.held[23]["user_id"] {
		t.Errorf("the server holds %d memories of %d turns", len(f.held), len(said))
	}
}

func TestAServerThatLostAPartIsSentEverything(t *testing.T) {
	f, path := newFake(t), filepath.Join(t.TempDir(), "external.db")
	testenv.Must(t, f.open(t, path, said[:10]).Close())
	earlier := f.held[0]["user_id"]
	f.held = nil
	if f.open(t, path, said); len(f.held) != len(said) || f.held[0]["user_id"] == earlier {
		t.Errorf("the server holds %d of %d turns, under %v", len(f.held), len(said), f.held[0]["user_id"])
	}
}

func TestOnlyAServerThatHasYetToStartIsAwaited(t *testing.T) {
	f := newFake(t)
	f.Config.SetKeepAlivesEnabled(false)
	options := Options{Config: Config{URL: f.URL}}
	fresh, used := newClient(options), newClient(options)
	_, err := used.add(t.Context(), object{}, said[0], "Hello")
	testenv.Must(t, err)
	f.Close()
	for _, c := range []*client{fresh, used} {
		if _, again, err := c.try(t.Context(), "/memories", nil); err == nil || again != (c == fresh) {
			t.Errorf("fresh %t: again %t, %v", c == fresh, again, err)
		}
	}
}

func (f *fake) openSystem(t *testing.T, path string) System {
	t.Helper()
	s, err := OpenSystem(t.Context(), path, Options{Config: Config{URL: f.URL, NameInText: true}})
	testenv.Must(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func TestAnAnsweringServerThatLostItsTurnsStopsTheRun(t *testing.T) {
	f, path := newFake(t), filepath.Join(t.TempDir(), "external.db")
	s := f.openSystem(t, path)
	testenv.Must(t, errors.Join(s.Add(t.Context(), said), s.Close()))
	s, f.held = f.openSystem(t, path), nil
	f.answer("/answer", 200, `{"answer": null}`)
	_, asking := s.Ask(t.Context(), memory.Question{Text: "Why?"})
	for _, err := range []error{asking, s.Add(t.Context(), said)} {
		if !model.IsFatal(err) || !strings.Contains(err.Error(), "finds none of the 24 turns") {
			t.Errorf("got %v", err)
		}
	}
	f.answer("/search", http.StatusBadRequest, "")
	if err := s.Add(t.Context(), said); err != nil {
		t.Errorf("a search that fails: %v", err)
	}
}

func TestAnAnsweringServerThatLostAPartIsSentEverything(t *testing.T) {
	f, path := newFake(t), filepath.Join(t.TempDir(), "external.db")
	f.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
		if len(f.held) == 10 {
			w.WriteHeader(http.StatusBadRequest)
		}
		return len(f.held) == 10
	}
	s := f.openSystem(t, path)
	if err := s.Add(t.Context(), said); err == nil || s.Close() != nil {
		t.Fatal("the run was not cut short")
	}
	f.held, f.intercept = nil, nil
	if err := f.openSystem(t, path).Add(t.Context(), said); err != nil || len(f.held) != len(said) {
		t.Errorf("the server holds %d of %d turns: %v", len(f.held), len(said), err)
	}
}

func TestAnAnsweringServerNeedNotSearch(t *testing.T) {
	for _, status := range []int{200, 400, 403, 404, 501} {
		f, path := newFake(t), filepath.Join(t.TempDir(), "external.db")
		f.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			if r.URL.Path == "/search" {
				w.WriteHeader(status)
			}
			fmt.Fprint(w, `{"answer": null, "results": []}`)
			return true
		}
		for range 2 {
			s := f.openSystem(t, path)
			testenv.Must(t, s.Add(t.Context(), said))
			if a, err := s.Ask(t.Context(), memory.Question{Text: "Why?"}); err != nil || !a.Abstained {
				t.Errorf("status %d: got %+v, %v", status, a, err)
			}
			testenv.Must(t, s.Close())
		}
	}
}

func TestABusyServerIsGivenTheTimeThatItAsksFor(t *testing.T) {
	f := newFake(t)
	f.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
		if len(f.requests) == 1 {
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return len(f.requests) == 1
	}
	started := time.Now()
	if f.open(t, "", said[:1]); time.Since(started) < time.Second || len(f.requests) != 2 {
		t.Errorf("%d requests in %v", len(f.requests), time.Since(started))
	}
}

func TestDerivedMemoriesAreTracedByTheirIDs(t *testing.T) {
	f := newFake(t)
	store := f.open(t, "", nil)
	for i, reply := range []string{`[{"id": 7, "event": "ADD"}]`, `{"results": []}`, `{"results": [{"id": 7, "event": "UPDATE"}]}`} {
		f.answer("/memories", 200, reply)
		if err := store.Add(t.Context(), said[11+i:12+i]); err != nil {
			t.Fatal(err)
		}
	}
	f.answer("/search", 200, `[{"id": 7, "memory": "Learns the cello", "score": 0.1}, {"id": 8, "memory": "Likes music", "score": 0.4},
		{"id": 9, "memory": "Likes music", "score": 0.4}]`)
	found, err := store.Retrieve(t.Context(), cello)
	var got []string
	for _, e := range found {
		got = append(got, fmt.Sprint(e.Text, " ", e.Positions, " ", e.Score))
	}
	if want := []string{"Learns the cello [0 2] 1", "Likes music [] 0.5"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestEachSessionEndsOnce(t *testing.T) {
	f := newFake(t)
	f.open(t, "", []memory.Turn{{ID: "1", Session: "a", Text: "x"}, {ID: "2", Session: "b", Text: "x"}, {ID: "3", Session: "a", Text: "x"}, {ID: "4", Session: "b", Text: " "}})
	var got []string
	for _, r := range f.requests {
		got = append(got, fmt.Sprint(r["session_ends"] == true, r["input_ends"] == true))
	}
	if want := []string{"false false", "true false", "true true"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAServerAnswersForItself(t *testing.T) {
	f := newFake(t)
	s, err := OpenSystem(t.Context(), "", Options{Config: Config{URL: f.URL}})
	testenv.Must(t, err)
	defer func() { testenv.Must(t, s.Close()) }()
	testenv.Must(t, s.Add(t.Context(), said[:3]))
	f.answer("/answer", 200, `{"answer": "A cello", "usage": {"model": "m", "prompt_tokens": 70, "completion_tokens": 3}, "results": [
		{"memory": "Plays", "metadata": {"turn_ids": ["s1:3", "s1:1", "unknown"]}}, {"memory": "Sings", "metadata": {"time": "2024-03-06"}}]}`)
	meter := model.NewMeter(nil)
	a, err := s.Ask(model.WithMeter(t.Context(), meter), memory.Question{Text: "What?"})
	testenv.Must(t, err)
	if a.Text != "A cello" || a.Abstained || a.Shown != 2 || !slices.Equal(a.Evidence[0].Positions, []int{0, 2}) || a.Evidence[1].At.Day() != 6 {
		t.Errorf("got %+v", a)
	}
	if diff := cmp.Diff([]model.Usage{{Role: "answer", Model: "m", Calls: 1, Tokens: model.Tokens{Input: 70, Output: 3}}}, meter.Usage()); diff != "" {
		t.Error(diff)
	}
	f.answer("/answer", 200, `{"answer": null, "reason": "Never said."}`)
	if a, err = s.Ask(t.Context(), memory.Question{Text: "Why?"}); err != nil || !a.Abstained || a.Text != memory.NotMentioned || a.Reason != "Never said." {
		t.Errorf("got %+v, %v", a, err)
	}
}

func TestARoleChoosesSearches(t *testing.T) {
	f := newFake(t)
	f.answer("/refine", 200, `{"searches": [{"move": "period", "text": "cello", "since": "2024-03-01"}, {"move": "after", "from": ["e1"]}]}`)
	got, err := NewRole(f.URL, "", 0).Refine(t.Context(), iris.State{Searches: []memory.Search{{Move: memory.MoveQuestion, Query: cello}}})
	testenv.Must(t, err)
	want := []iris.Search{{Move: memory.MovePeriod, Text: "cello", Since: time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)}, {Move: memory.MoveAfter, From: []string{"e1"}}}
	if diff := cmp.Diff(want, got.Searches) + cmp.Diff([]any{object{"move": "question", "text": cello.Text, "found": 0.0}}, f.requests[0]["searches"]); diff != "" {
		t.Error(diff)
	}
}

func TestARolesBadReplyIsAnError(t *testing.T) {
	f := newFake(t)
	role, ctx := NewRole(f.URL, "", 0), t.Context()
	calls := map[string]func() error{
		"/assess": func() error { _, err := role.Assess(ctx, iris.State{}); return err },
		"/refine": func() error { _, err := role.Refine(ctx, iris.State{}); return err },
		"/answer": func() error { _, err := role.Answer(ctx, answer.Request{}); return err },
	}
	for _, c := range [][3]string{
		{"/assess", `{"tier": "GOOD", "confidence": 1}`, "tier must be"}, {"/assess", `{"tier": "exact"}`, "from 0 to 1"},
		{"/assess", `{"tier": "EXACT", "confidence": 90}`, "from 0 to 1"}, {"/assess", `{"missing": []}`, "missing holds an unexpected JSON array"},
		{"/refine", `{}`, "needs a query"}, {"/refine", `{"searches": [{"move": "jump"}]}`, "one of [question"},
		{"/refine", `{"searches": [{"move": "period", "since": "soon"}]}`, "not a day"},
		{"/answer", `{"text": "a"}`, "or null to abstain"}, {"/answer", `{"answer": " "}`, "or null"}, {"/answer", `Leeds`, `reply "Leeds"`},
	} {
		f.answer(c[0], 200, c[1])
		if err := calls[c[0]](); err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%q: got %v", c, err)
		}
	}
}

func TestAFailureIsNeverAnEmptyResult(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
		fatal      bool
	}{
		{500, "boom \x1b[2J", `status 500: "boom \x1b[2J"`, false},
		{401, "open-sesame is wrong", "[key] is wrong", true},
		{404, "", "status 404", true},
		{307, "", "status 307", true},
		{200, "<html>", "no list of results", false},
		{200, `{"results": null}`, "no list of results", false},
		{200, `{"results": ["a summary"]}`, "no list of results", false},
		{200, `{"results": [], "error": "no index"}`, "no index", false},
		{200, `{"results": []}`, "finds none of the 24 turns", true},
		{200, `{"results": [{"id": "x", "text": "Has a cello"}]}`, "has any text", false},
		{200, `{"results": [{"id": "0"}], "usage": {"input_tokens": -1}}`, "whole numbers", false},
		{200, `{"results": [{"id": "0", "memory": "Hello", "user_id": "bo"}]}`, "another user", true},
	} {
		f := newFake(t)
		store := f.open(t, "", said)
		f.answer("/search", c.status, c.body)
		if _, err := store.Retrieve(t.Context(), cello); err == nil || !strings.Contains(err.Error(), c.want) || model.IsFatal(err) != c.fatal {
			t.Errorf("%d %q: got %v", c.status, c.body, err)
		}
	}
}

func TestABadURLIsRefusedUnquoted(t *testing.T) {
	for _, url := range []string{"", "secret:8888", "ftp://secret", "http://a:secret@host", "http://host/?key=secret"} {
		if err := (Config{URL: url}).Validate(); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: %v", url, err)
		}
	}
}

func FuzzReadHits(f *testing.F) {
	f.Add([]byte(`{"results": [{"id": "a", "memory": "b", "score": 1, "metadata": null}], "error": {}}`))
	f.Add([]byte(`[{"id": 1}]`))
	f.Fuzz(func(t *testing.T, reply []byte) {
		if hits, ok := readHits(reply); ok && (hits == nil || !json.Valid(reply)) {
			t.Errorf("%q was read as %v", reply, hits)
		}
	})
}
