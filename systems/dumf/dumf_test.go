package dumf

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
	"github.com/evimem-go/evimem/systems/base"
)

func day(n int) time.Time { return time.Date(2021, time.March, n, 10, 0, 0, 0, time.UTC) }

// session gives the texts to a user and an assistant in turn, on the nth of March 2021.
func session(n int, texts ...string) (turns []memory.Turn) {
	for i, text := range texts {
		turns = append(turns, memory.Turn{ID: fmt.Sprint(n, ":", i+1), Session: strconv.Itoa(n), Speaker: []string{"user", "assistant"}[i%2], Text: text, At: day(n)})
	}
	return turns
}

// A script holds replies by the prompt's name. Any other prompt finds nothing.
type script map[string]string

func (s script) chat() *modeltest.Chat {
	return modeltest.NewChat(func(r model.Request) (string, error) {
		if reply, ok := s[strings.TrimPrefix(r.Prompt, "dumf-")]; ok {
			return reply, nil
		}
		return `{"facts": [], "entities": [], "relations": [], "keywords": [], "extracts": [], "kind": "factual", "answer": "x"}`, nil
	})
}

// A subject is a memory under test.
type subject struct {
	*testing.T
	*base.Store
}

func open(t *testing.T, adjust func(*Options), sessions ...[]memory.Turn) subject {
	t.Helper()
	o := Options{Options: base.Options{Embedder: modeltest.NewEmbedder("words", 512)}, Config: Default()}
	if adjust != nil {
		adjust(&o)
	}
	store, err := Open(t.Context(), "", o)
	if err != nil {
		t.Fatal(err)
	}
	s := subject{t, store}
	t.Cleanup(func() { _ = s.Close() })
	if err := s.Add(t.Context(), slices.Concat(sessions...)); err != nil {
		t.Fatal(err)
	}
	return s
}

func writtenBy(s script) func(*Options) { return func(o *Options) { o.Writer.Chat = s.chat() } }

func (s subject) view() *view {
	v, err := s.View(s.Context())
	if err != nil {
		s.Fatal(err)
	}
	return v.(*view)
}

func (s subject) triples() []triple {
	records, err := s.view().records(s.Context())
	testenv.Must(s, err)
	return lo.FlatMap(records, func(r record, _ int) []triple { return r.Triples })
}

func (s subject) search(q memory.Query) []memory.Evidence {
	found, err := s.Retrieve(s.Context(), q)
	if err != nil {
		s.Fatal(err)
	}
	return found
}

func (s subject) find(text string) []memory.Evidence {
	return s.search(memory.Query{Text: text, Limit: 80})
}

// factsOf lists the texts of the facts, in order.
func factsOf(found []memory.Evidence) string {
	var texts []string
	for _, e := range found {
		if !isRaw(e) {
			texts = append(texts, e.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// ask returns the request that the answering model gets.
func (s subject) ask(q memory.Question, helper script) string {
	c := script{}.chat()
	a := Answerer{Config: Default(), Caller: model.Caller{Chat: c}}
	if helper != nil {
		a.Helper.Chat = helper.chat()
	}
	if _, err := a.Answer(s.Context(), answer.Request{Question: q, Evidence: s.find(q.Text)}); err != nil {
		s.Fatal(err)
	}
	return c.Requests()[0].System + "\n" + c.Requests()[0].User
}

// holds checks for each part in the text, or for its absence if it begins with "!".
func holds(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if absent, negated := strings.CutPrefix(part, "!"); strings.Contains(text, absent) == negated {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}

func TestConformance(t *testing.T) {
	for name, adjust := range map[string]func(*Options){
		"local":       func(*Options) {},
		"no embedder": func(o *Options) { o.Embedder = nil },
		"chat": func(o *Options) {
			o.Writer.Chat = script{"facts": `{"facts": [{"message": 1, "text": "Someone spoke."}]}`}.chat()
			o.Expander = o.Writer
		},
	} {
		t.Run(name, func(t *testing.T) {
			memorytest.Run(t, func(t *testing.T, path string, e model.Embedder) (memory.Store, error) {
				o := Options{Options: base.Options{Embedder: e}, Config: Default()}
				adjust(&o)
				return Open(t.Context(), path, o)
			})
		})
	}
}

func TestTriplesAreCheckedAndCleaned(t *testing.T) {
	s := open(t, writtenBy(script{
		"entities": `{"entities": [{"name": "Oslo", "type": "person"}, {"name": "Jazz", "type": "concept"}]}`,
		"relations": `{"relations": [{"source": "I", "type": "lives in", "target": "Oslo", "strength": 9},
			{"source": "user", "type": "LIVES_IN", "target": "OSLO"}, {"source": "user", "type": "LIVES_IN", "target": "jazz"},
			{"source": "Oslo", "type": "IS", "target": "oslo"}, {"source": "user", "type": "OWNS", "target": "unlisted"}]}`,
		"check": `{"entities": [{"name": "Oslo", "type": "location"}], "relations": [{"source": "user", "type": "LIKES", "target": "jazz"}]}`,
	}), session(1, "I live in Oslo and like jazz."))
	holds(t, fmt.Sprint(s.triples()), "[{user LIVES_IN oslo 0.9 []} {user LIKES jazz 0.85 []}]")
}

func TestAChunkSeesTheMessageBeforeIt(t *testing.T) {
	c := script{}.chat()
	open(t, func(o *Options) { o.Writer.Chat = c }, session(1, "Is it ripe?", strings.Repeat("Perhaps. ", 600)))
	holds(t, c.Requests()[len(c.Requests())-1].User, "<earlier>user: Is it ripe?</earlier>", "[1] assistant: Perhaps.")
}

func TestAReplyAddedLaterJoinsItsMessage(t *testing.T) {
	turns := session(1, "Which boat suits a small lake?", "I recommend a canoe.", "Thanks.")
	embedder := modeltest.NewEmbedder("words", 512)
	s := open(t, func(o *Options) { o.Embedder = embedder }, turns[:1])
	if err := s.Add(t.Context(), turns); err != nil {
		t.Fatal(err)
	}
	holds(t, fmt.Sprint(s.view().units), "[[0 1] [2]]")
	holds(t, fmt.Sprint(embedder.Texts()), "lake", "!canoe")
	holds(t, factsOf(s.find("Who recommended a canoe?")), "assistant suggested I recommend a canoe")
}

func TestExpansionFindsOtherWords(t *testing.T) {
	s := open(t, func(o *Options) {
		o.Config.VectorFacts = 0
		o.Expander.Chat = script{"expand": `{"keywords": ["cello", "the old green moped", "time"]}`}.chat()
	}, session(1, "I bought a cello. I sold the green moped. I waste time on crosswords."))
	holds(t, factsOf(s.find("Which instrument?")), "cello", "!moped", "!crosswords")
}

func TestRulesClassify(t *testing.T) {
	for question, want := range map[string]kind{
		"How many days passed between the two trips?": temporal, "How many hives do I have?": counting,
		"Is the cello older than the piano?": comparison, "Can you suggest a weekend outing?": preference,
		"Did I ever mention a ferret?": insufficient, "Where did I go when it rained?": factual,
	} {
		if got, _ := (Answerer{}).classify(t.Context(), question); got != want {
			t.Errorf("%s is %s, want %s", question, got, want)
		}
	}
}

func TestHints(t *testing.T) {
	s := open(t, nil, session(3, "I bought a cello yesterday."), session(9, "I bought a kayak yesterday."))
	holds(t, s.ask(memory.Question{Text: "What came first after I bought the cello?", At: day(20)}, nil),
		"(8 March 2021) is 6 days", "(2 March 2021) to 20 March 2021 is 18 days", "is “user bought a kayak”")
	holds(t, s.ask(memory.Question{Text: "How many things did I buy?", Asker: "user"}, nil), "with 2 different objects")
}

func TestSnippetsAreVerbatim(t *testing.T) {
	s := open(t, nil, session(1, "Which boat suits a lake?", strings.Repeat("Is it windy there? ", 100)+"Would a canoe do?"))
	helper := script{"snippets": `{"extracts": [{"message": 2, "text": "Would a canoe do?"}, {"message": 1, "text": "I own a yacht."}, {"message": 9, "text": "x"}]}`}
	holds(t, s.ask(memory.Question{Text: "Which boat?"}, helper), "Extracts. assistant: Would a canoe do?", "!yacht", "!windy")
	holds(t, s.ask(memory.Question{Text: "Which boat?"}, script{}), "windy", "!Extracts.")
}

type answerFunc func(answer.Request) answer.Result

func (f answerFunc) Answer(_ context.Context, r answer.Request) (answer.Result, error) {
	return f(r), nil
}

func TestRulesAnswerFromTheNewestVersion(t *testing.T) {
	s := open(t, nil, session(1, "I live in Oslo."), session(9, "I live in Bergen."))
	a := Answerer{Config: Default(), Local: answerFunc(func(r answer.Request) answer.Result {
		return answer.Result{Text: fmt.Sprint(memory.Sources(r.Evidence)), Shown: 1}
	})}
	for question, oslo := range map[string]string{"Where does the user live?": "!Oslo", "Where did the user live before?": "Oslo"} {
		result, _ := a.Answer(t.Context(), answer.Request{Question: memory.Question{Text: question}, Evidence: s.find(question)})
		holds(t, result.Text, "Bergen", oslo)
	}
}

func TestFactsOfNoMessageFailTheSessionAndAreResumed(t *testing.T) {
	replies := script{"facts": `{"facts": [{"message": 0, "text": "user keeps bees."}]}`}
	s := open(t, writtenBy(replies))
	if err := s.Add(t.Context(), session(1, "I keep bees.")); !errors.Is(err, model.ErrUnreadable) {
		t.Fatalf("got %v", err)
	}
	replies["facts"] = `{"facts": [{"message": 1, "text": "user keeps bees."}]}`
	if err := s.Add(t.Context(), nil); err != nil || len(s.view().facts) != 1 {
		t.Errorf("got %v, %v", s.view().facts, err)
	}
}

func TestAnAnswererWithNoModelAtAllUsesRules(t *testing.T) {
	q := memory.Question{Text: "When did I repot the fern?", Asker: "user"}
	found := open(t, nil, session(10, "I repotted the fern yesterday.")).search(q.Query(q.Text, 5))
	got, err := Answerer{Config: Default()}.Answer(t.Context(), answer.Request{Question: q, Evidence: found})
	if err != nil || got.Text != "9 March 2021" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestNotANumberIsNoDecay(t *testing.T) {
	c := Default()
	if c.DayDecay = math.NaN(); c.Validate() == nil {
		t.Error("it was accepted")
	}
}

func TestFormat1Opens(t *testing.T) {
	path := testenv.Format1(t, "dumf.db")
	testenv.KeepsRecords[record](t, path, "session", 3)

	embedder := modeltest.NewEmbedder("words", 64)
	store, err := Open(t.Context(), path, Options{Options: base.Options{Embedder: embedder}, Config: Default()})
	testenv.Must(t, err)
	s := subject{t, store}
	defer func() { testenv.Must(t, s.Close()) }()
	testenv.Must(t, s.Add(t.Context(), nil))
	best, v := s.search(memory.Query{Text: "rhubarb tart", Limit: 5})[0], s.view()
	got := fmt.Sprint(len(v.facts), len(s.triples()), len(v.units), embedder.Texts())
	if want := "15 7 12 [rhubarb tart]"; got != want || !strings.Contains(best.Turns[0].Text, "tart") {
		t.Errorf("facts, triples, exchanges and texts embedded: got %s, want %s; found %+v", got, want, best)
	}

	testenv.Must(t, s.Add(t.Context(), session(9, "I keep bees.")))
	if got := s.search(memory.Query{Text: "keep bees", Limit: 5})[0].Turns[0].ID; got != "9:1" {
		t.Errorf("found %s, not the turn that was added", got)
	}
}
