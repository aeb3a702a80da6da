package cache_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/cache"
	"github.com/evimem-go/evimem/model/modeltest"
	"github.com/evimem-go/evimem/model/openai"
)

func open(t testing.TB, dir string) *cache.Cache {
	t.Helper()
	c, err := cache.Open(dir)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func complete(ctx context.Context, t *testing.T, chat model.Chat, req model.Request) string {
	t.Helper()
	reply, err := chat.Complete(ctx, req)
	if err != nil {
		t.Error(err)
	}
	return reply.Text
}

type remoteChat struct {
	*modeltest.Chat
	address string
}

func (r remoteChat) Address() string { return r.address }

func TestEverythingThatCanChangeAReplyIsInTheKey(t *testing.T) {
	dir, fake := t.TempDir(), modeltest.Replies("hi")
	other := modeltest.Replies("hi")
	other.Model = "other"
	meter := model.NewMeter(nil)
	ctx := model.WithMeter(t.Context(), meter)
	// The first cache is never closed, like that of a killed process.
	for _, c := range []*cache.Cache{open(t, dir), open(t, dir)} {
		for _, req := range []model.Request{
			{}, {System: "a"}, {User: "a"}, {Schema: []byte("a")}, {MaxTokens: 1}, {Temperature: 0.1},
		} {
			complete(ctx, t, c.Chat(fake), req)
		}
		complete(model.WithRepeat(ctx, 1), t, c.Chat(fake), model.Request{})
		complete(ctx, t, c.Chat(remoteChat{fake, "elsewhere"}), model.Request{})
		complete(ctx, t, c.Chat(other), model.Request{})
	}
	if usage := meter.Usage(); len(fake.Requests()) != 8 || len(other.Requests()) != 1 || usage[0].Calls != 8 || usage[0].Cached != 8 {
		t.Errorf("%d and %d calls, metered as %+v", len(fake.Requests()), len(other.Requests()), usage)
	}
}

var count = model.NewPrompt[string, struct{ N int }](
	fstest.MapFS{"prompts/count.tmpl": {Data: []byte(`{{define "system"}}Count.{{end}}{{define "user"}}{{.}}{{end}}`)}},
	model.Spec{Name: "count", Schema: `{"type": "object", "required": ["n"], "properties": {"n": {"type": "integer"}}}`})

func TestOfflineReplaysWhatWasReadable(t *testing.T) {
	replies := modeltest.Replies("no", "no", "no", `{"n": 1`, `{"n": 2}`)
	server := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response {
		return modeltest.Response{Text: complete(t.Context(), t, replies, model.Request{})}
	}, modeltest.ServerOptions{})
	dir := t.TempDir()
	for _, c := range []struct {
		endpoint model.Endpoint
		failure  error
	}{
		{model.Endpoint{BaseURL: server.URL, APIKey: "a-key-for-the-test"}, model.ErrUnreadable},
		{model.Endpoint{BaseURL: server.URL + "/", Offline: true}, model.ErrNotCached},
	} {
		client, err := openai.New(c.endpoint)
		if err != nil {
			t.Fatal(err)
		}
		caller := model.Caller{Chat: open(t, dir).Chat(client.Chat("m"))}
		if _, _, err := count.Run(t.Context(), caller, "never readable"); !errors.Is(err, c.failure) {
			t.Errorf("got %v, want %v", err, c.failure)
		}
		if got, _, err := count.Run(t.Context(), caller, "readable at the second try"); got.N != 2 || len(server.Calls()) != 5 {
			t.Errorf("got %v, %v after %d calls", got, err, len(server.Calls()))
		}
	}
}

func TestReplyThatIsNoLongerAcceptedIsReplaced(t *testing.T) {
	fake := modeltest.Replies("old", "new", "newer")
	chat := open(t, t.TempDir()).Chat(fake)
	complete(t.Context(), t, chat, model.Request{})
	stricter := model.Request{Accept: func(r model.Reply) error {
		if r.Text == "old" {
			return errors.New("too old")
		}
		return nil
	}}
	for range 2 {
		if got := complete(t.Context(), t, chat, stricter); got != "new" {
			t.Errorf("got %q", got)
		}
	}
}

func TestARefusalIsReplayedOnlyOffline(t *testing.T) {
	for _, refusal := range []error{&model.TooLongError{Share: 0.25}, model.ErrBlocked} {
		var next error
		chat := open(t, t.TempDir()).Chat(modeltest.NewChat(func(model.Request) (string, error) { return "hi", next }))
		for _, step := range []struct{ server, want error }{
			{model.ErrNotCached, model.ErrNotCached}, {refusal, refusal}, {model.ErrNotCached, refusal}, {nil, nil},
		} {
			next = step.server
			if _, err := chat.Complete(t.Context(), model.Request{User: "long"}); !reflect.DeepEqual(err, step.want) {
				t.Errorf("after %v: got %v, want %v", step.server, err, step.want)
			}
		}
	}
}

func TestIdenticalConcurrentCallsArePaidOnce(t *testing.T) {
	first := make(chan error, 1)
	first <- errors.New("the first caller fails")
	close(first)
	fake := modeltest.NewChat(func(model.Request) (string, error) {
		time.Sleep(10 * time.Millisecond) // lets the others arrive
		return "hi", <-first
	})
	chat := open(t, t.TempDir()).Chat(fake)
	answers := make([]string, 16)
	var callers sync.WaitGroup
	for i := range answers {
		callers.Go(func() {
			reply, _ := chat.Complete(t.Context(), model.Request{User: "same"})
			answers[i] = reply.Text
		})
	}
	callers.Wait()
	if n := len(fake.Requests()); n != 2 || len(strings.Join(answers, "")) != 15*len("hi") {
		t.Errorf("%d calls gave %q", n, answers)
	}
}

func TestReplyThatArrivesDuringAnInterruptIsKept(t *testing.T) {
	dir := t.TempDir()
	ctx, interrupt := context.WithCancel(t.Context())
	fake := modeltest.NewChat(func(model.Request) (string, error) { interrupt(); return "hi", nil })
	complete(ctx, t, open(t, dir).Chat(fake), model.Request{})
	complete(t.Context(), t, open(t, dir).Chat(fake), model.Request{})
	if n := len(fake.Requests()); n != 1 {
		t.Errorf("%d calls", n)
	}
}

func TestCacheThatCannotKeepAReplyStopsTheRun(t *testing.T) {
	c := open(t, t.TempDir())
	fake := modeltest.NewChat(func(model.Request) (string, error) { return "hi", c.Close() })
	if _, err := c.Chat(fake).Complete(t.Context(), model.Request{}); !model.IsFatal(err) || !strings.Contains(err.Error(), "models.sqlite.db") {
		t.Errorf("got %v", err)
	}
}

func Example() {
	dir, err := os.MkdirTemp("", "cache")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	store, err := cache.Open(dir)
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = store.Close() }()

	chat := store.Chat(modeltest.Replies("heads", "tails"))
	for _, repeat := range []int{0, 0, 1} {
		reply, err := chat.Complete(model.WithRepeat(context.Background(), repeat), model.Request{User: "Toss a coin."})
		fmt.Println(reply.Text, err)
	}
	// Output:
	// heads <nil>
	// heads <nil>
	// tails <nil>
}

// hosted is a chat model with an address.
type hosted struct{ model.Chat }

func (hosted) Address() string { return "https://models.example/v1" }

// A change to the keys or the values would have users pay for every reply again.
func TestFormat1Opens(t *testing.T) {
	c := open(t, testenv.Format1(t, "cache"))
	chat, words, pairs := modeltest.Replies("asked again"), modeltest.NewEmbedder("words", 8), new(pairModel)

	req := model.Request{System: "Be brief.", User: "Name a colour.", Schema: []byte(`{"type":"string"}`), MaxTokens: 20, Temperature: 0.5}
	first, err := c.Chat(hosted{chat}).Complete(t.Context(), req)
	testenv.Must(t, err)
	second, err := c.Chat(hosted{chat}).Complete(model.WithRepeat(t.Context(), 1), req)
	testenv.Must(t, err)
	vectors, err := c.Embedder(words).Embed(t.Context(), model.ForPassage, []string{"green tea"})
	testenv.Must(t, err)
	scores, err := c.Reranker(pairs).Rerank(t.Context(), "what?", []string{"tea"})
	testenv.Must(t, err)
	readings, err := c.Reader(pairs).Read(t.Context(), "what?", []string{"tea"})
	testenv.Must(t, err)

	want := []any{
		model.Reply{Text: `"ochre"`, Adapted: []string{"no temperature"}},
		model.Reply{Text: `"teal"`, Adapted: []string{"no temperature"}},
		[][]float32{modeltest.Vector("green tea", 8)},
		[]float32{0.5},
		[]model.Reading{{Spans: []model.Span{{Start: 1, End: 3, Score: 0.5}}, NoAnswer: -0.5}},
	}
	if diff := cmp.Diff(want, []any{first, second, vectors, scores, readings}); diff != "" {
		t.Error(diff)
	}
	if calls := len(chat.Requests()) + len(words.Texts()) + pairs.pairs; calls != 0 {
		t.Errorf("the models were asked %d times", calls)
	}
}

// Machines that share a home folder cannot share a write-ahead log.
func TestTheFileGivesUpItsWriteAheadLog(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "models.sqlite.db")
	other, err := sqlite.Open(path, sqlite.Options{Create: true})
	testenv.Must(t, err)
	_, err = other.Exec(`PRAGMA journal_mode = WAL; CREATE TABLE entries (key BLOB PRIMARY KEY, value BLOB NOT NULL)`)
	testenv.Must(t, err)
	first, err := cache.Open(dir) // while another program has it open
	testenv.Must(t, err)
	complete(t.Context(), t, first.Chat(modeltest.Replies("kept")), model.Request{User: "hi"})
	testenv.Must(t, errors.Join(first.Close(), other.Close()))

	reply, err := open(t, dir).Chat(modeltest.Replies("asked again")).Complete(t.Context(), model.Request{User: "hi"})
	if files, _ := filepath.Glob(path + "*"); err != nil || reply.Text != "kept" || len(files) != 1 {
		t.Errorf("got %q, %v, with the files %q", reply.Text, err, files)
	}
}

func TestACachedReplySaysWhatItSaved(t *testing.T) {
	dir := t.TempDir()
	c, meter := open(t, dir), model.NewMeter(nil)
	ctx := model.WithMeter(t.Context(), meter)

	// An entry as the first release wrote it, with no tokens.
	file, err := sqlite.Open(filepath.Join(dir, "models.sqlite.db"), sqlite.Options{})
	testenv.Must(t, err)
	_, err = file.Exec(`INSERT INTO entries VALUES (x'6fe411dadd6109fb59de260a4939d43981116f510dcae9415556f31a4ef7a909', '{"text":"an old reply"}')`)
	testenv.Must(t, errors.Join(err, file.Close()))
	got := complete(ctx, t, c.Chat(modeltest.Replies("a new reply")), model.Request{User: "Is it still there?"})
	if u := meter.Usage()[0]; got != "an old reply" || u.Saved != (model.Tokens{Input: 5, Output: 3}) || u.Estimated != 1 {
		t.Errorf("got %q, metered as %+v", got, u)
	}

	replies := modeltest.Replies("unreadable", `{"n": 1}`)
	server := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response {
		return modeltest.Response{Text: complete(t.Context(), t, replies, model.Request{})}
	}, modeltest.ServerOptions{})
	client, err := openai.New(model.Endpoint{BaseURL: server.URL})
	testenv.Must(t, err)
	meter = model.NewMeter(nil)
	for range 2 {
		_, _, err := count.Run(model.WithMeter(t.Context(), meter), model.Caller{Chat: c.Chat(client.Chat("m"))}, "one")
		testenv.Must(t, err)
	}
	if u := meter.Usage()[0]; u.Calls != 2 || u.Cached != 1 || u.Saved != u.Tokens || u.SavedSeconds <= 0 {
		t.Errorf("two tries and their replay are metered as %+v", u)
	}
}
