package server

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

// A gatedEmbedder runs a hook before each call.
type gatedEmbedder struct {
	*modeltest.Embedder
	before func(context.Context) error
}

func (e gatedEmbedder) Embed(ctx context.Context, purpose model.Purpose, texts []string) ([][]float32, error) {
	if err := e.before(ctx); err != nil {
		return nil, err
	}
	return e.Embedder.Embed(ctx, purpose, texts)
}

func embedAfter(before func(context.Context) error) func(*Options) {
	return func(o *Options) {
		o.Open = openWith(&evimem.Models{Embedder: gatedEmbedder{modeltest.NewEmbedder("words", 32), before}})
	}
}

func eventsOf(events []event) (names []string) {
	for _, e := range events {
		names = append(names, e.Event)
	}
	return names
}

func TestRetriesAndGrownTranscriptsStoreNothingTwice(t *testing.T) {
	var calls atomic.Int64
	s := newSite(t, embedAfter(func(context.Context) error { calls.Add(1); return nil }))
	lines := []string{"I bought a fern.", "ok", "It needs shade.", "ok", "I moved it.", "Good.", "It grew.", "Fine."}
	first := s.add(said("ada", lines[:6]...))
	same(t, "stored", texts(s.list("ada")), strings.Join(lines[:6], "|"))

	before := calls.Load()
	again := s.add(said("ada", lines[:6]...))
	same(t, "the retry", eventsOf(again), slices.Repeat([]string{"NONE"}, 6))
	same(t, "its ids", again[3].ID, first[3].ID)
	same(t, "its model calls", calls.Load()-before, 0)

	var racing sync.WaitGroup
	for range 4 {
		racing.Go(func() { s.expect(s.call("POST /memories", said("ada", lines...)), http.StatusOK) })
	}
	racing.Wait()
	same(t, "stored", texts(s.list("ada")), strings.Join(lines, "|"))
}

func TestARepeatAfterSomethingElseIsNoRetry(t *testing.T) {
	s := newSite(t)
	const numbered, dated = `{"user_id":"a","messages":[{"role":"user","content":"Hi.","id":"1"}]}`, `{"user_id":"a","timestamp":"2020-01-02","messages":[{"role":"user","content":"Hi."}]}`
	for _, c := range []struct{ body, want string }{
		{said("a", "Floor 2."), "ADD"}, {said("a", "Floor 5."), "ADD"}, {said("a", "Floor 2."), "ADD"}, {said("a", "Floor 2."), "NONE"},
		{numbered, "ADD"}, {dated, "ADD"}, {numbered, "NONE"},
		{strings.Replace(dated, "2020-01-02", "2020-01-02T05:30:00+05:30", 1), "NONE"},
		{strings.Replace(dated, "2020-01-02", "2020-01-03", 1), "ADD"},
		{said("a", "A", "B", "C"), "ADD ADD ADD"}, {strings.Replace(said("a", "A", "B", "C", "D"), `{"content":"A","role":"user"},`, "", 1), "NONE NONE ADD"},
		{`{"user_id":"a","metadata":{"request":3},"messages":[{"role":"user","content":"C"},{"role":"user","content":"D"},{"role":"user","content":"E"}]}`, "NONE NONE ADD"},
	} {
		same(t, c.body, strings.Join(eventsOf(s.add(c.body)), " "), c.want)
	}
}

func TestADeletionNamesItsEchoes(t *testing.T) {
	s := newSite(t)
	events := s.add(said("ada", "The locker code is 4417.", "Noted: 4417."))
	s.expect(s.call("DELETE /memories/"+events[0].ID, ""), http.StatusOK, `"echoes":["`+events[1].ID)
	s.expect(s.call("DELETE /memories/"+events[0].ID, ""), http.StatusNotFound)
}

func TestATakenIDRefusesTheWholeRequest(t *testing.T) {
	s := newSite(t)
	s.add(`{"user_id":"ada","messages":[{"role":"user","content":"First.","id":"1"}]}`)
	for _, second := range []string{`"content":"Other.","id":"1"`, `"content":"Other.","id":"2"`, `"content":"First.","id":"1","timestamp":"2020-01-02"`} {
		body := `{"user_id":"ada","messages":[{"role":"user","content":"New.","id":"2"},{"role":"user",` + second + `}]}`
		s.expect(s.call("POST /memories", body), http.StatusConflict, "different message")
	}
	same(t, "stored", texts(s.list("ada")), "First.")
}

func TestWhereAMessageGetsItsTime(t *testing.T) {
	s := newSite(t)
	for fields, want := range map[string]string{
		`,"timestamp":1615334400}],"timestamp":"2000-01-02"`:                 toJSON(time.Unix(1615334400, 0)),
		`}],"timestamp":"2021-03-10T01:00:00+05:30","metadata":{"time":1e9}`: `"2021-03-10T01:00:00+05:30"`,
		`}],"metadata":{"timestamp":"1:56 pm on 8 May, 2023"}`:               `"2023-05-08T13:56:00Z"`,
		`}],"metadata":{"time":"2021-03-10T09:00:00Z"}`:                      `"2021-03-10T09:00:00Z"`,
		`}],"metadata":{"time":"long ago"}`:                                  `null`,
		`}],"timestamp":"none"`:                                              `null`,
	} {
		id := s.add(`{"user_id":"ada","messages":[{"role":"user","content":` + toJSON(fields) + fields + `}`)[0].ID
		s.expect(s.call("GET /memories/"+id, ""), http.StatusOK, `"created_at":`+want)
	}
	before := time.Now().Truncate(time.Second)
	s.add(said("bo", "Hello."))
	if at := s.list("bo")[0].CreatedAt; at == nil || at.Before(before) || at.After(time.Now()) {
		t.Errorf("a message with no time was dated %v", at)
	}
}

func TestMessagesAsChatClientsSendThem(t *testing.T) {
	s := newSite(t)
	s.expect(s.call("POST /memories", `{"user_id":"ada","messages":[
		{"role":"user","content":[{"type":"text","text":"Look."},{"type":"image_url","image_url":{}},{"type":"text","text":"A kite."}]},
		{"role":"assistant","content":null,"tool_calls":[]},{"role":"tool","content":"42"},{"role":"assistant","content":"Nice."}]}`),
		http.StatusOK, `"skipped":2`)
	same(t, "stored", texts(s.list("ada")), "Look.\nA kite.|Nice.")

	body := said("zoë", "Café at noon.")
	latin, _ := charmap.Windows1252.NewEncoder().String(body)
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(body)
	for _, form := range []string{body, "\ufeff" + body + "\r\n", latin, wide, gzipped(body)} {
		s.add(form)
	}
	same(t, "stored", texts(s.list("zoë")), "Café at noon.")
}

func TestAFailedModelIsReportedAndARetryFinishes(t *testing.T) {
	var down atomic.Bool
	down.Store(true)
	s := newSite(t, embedAfter(func(context.Context) error {
		if down.Load() {
			return model.ErrServerDown
		}
		return nil
	}))
	body := said("ada", "The shed is painted ochre.")
	s.expect(s.call("POST /memories", body), http.StatusBadGateway, "are stored", "not answering")
	down.Store(false)
	s.add(body)
	same(t, "stored", texts(s.list("ada")), "The shed is painted ochre.")

	// With vectors in the file, a search needs the embedder and never does without it quietly.
	down.Store(true)
	s.expect(s.call("POST /search", `{"user_id":"ada","query":"shed"}`), http.StatusBadGateway, "embedding the query")
}

func FuzzAddition(f *testing.F) {
	f.Add(`{"user_id":"a","timestamp":1e9,"metadata":{"time":"x","session":"s"},"messages":[{"role":"user","content":[{"text":"\"{"}]},{"name":"b","content":"ok"}]}`)
	f.Fuzz(func(t *testing.T, body string) {
		var request addition
		err := decode([]byte(body), &request, checkParameters)
		var drafts []evimem.Arrival
		if err == nil {
			drafts, err = request.arrivals()
		}
		if err != nil && statusOf(err) >= http.StatusInternalServerError {
			t.Errorf("the client's fault is taken for ours: %v", err)
		}
		for _, d := range drafts {
			if d.Speaker == "" || d.Text == "" {
				t.Errorf("incomplete draft %+v", d)
			}
		}
	})
}

func TestFiltersApplyBeforeAnyShortlist(t *testing.T) {
	s := newSite(t)
	var similar []string
	for i := range 1200 {
		similar = append(similar, fmt.Sprint("The gate code is ", i, "."))
	}
	inRun := func(run, body string) string { return `{"run_id":"` + run + `",` + body[1:] }
	s.add(inRun("a", said("ada", similar...)))
	s.add(inRun("b", said("ada", "After a long and rainy walk we learnt that the gate code is 7731.")))
	s.expect(s.call("POST /search", `{"user_id":"ada","run_id":"b","query":"gate code"}`), http.StatusOK, "7731")
	s.expect(s.call("POST /ask", `{"user_id":"ada","run_id":"b","question":"What is the gate code?","top_k":1}`), http.StatusOK, "rainy walk")
}
