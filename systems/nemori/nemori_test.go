package nemori

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
	"github.com/evimem-go/evimem/systems/base"
)

func TestConformance(t *testing.T) {
	for name, adjust := range map[string]func(*Options){
		"local":       func(*Options) {},
		"no embedder": func(o *Options) { o.Embedder = nil },
		"chat":        func(o *Options) { o.Writer.Chat = scripted(nil) },
		"first version": func(o *Options) {
			o.Writer.Chat, o.Config.Segmenter, o.Config.Ranking = scripted(nil), ByBoundary, BM25
			o.Config.Merge, o.Config.Semantic = false, false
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

func TestRulesCutWhereTheTopicChanges(t *testing.T) {
	o := options(nil)
	o.Config.SegmentFrom = 10
	texts := slices.Concat(slices.Repeat([]string{"The hive is full of honey."}, 5), slices.Repeat([]string{"My moped needs new brakes."}, 7))
	equal(t, "episodes", layout(t, open(t, o, session(1, texts...))), "[[0 1 2 3 4] [5 6 7 8 9 10 11]]")
	equal(t, "too few to divide", layout(t, open(t, o, session(1, texts[:9]...))), "[[0 1 2 3 4 5 6 7 8]]")
}

func TestRulesNarrateWithDates(t *testing.T) {
	e := stored(t, open(t, options(nil), session(10, "Hello! I repotted the fern yesterday.", "Thanks!"))).episodes[0]
	equal(t, "narrative", e.Narrative, "On Wednesday 10 March 2021.\nOna: I repotted the fern yesterday (9 March 2021).")
}

func TestBoundaryHidesAndSharesTheLastMessageOfALongSegment(t *testing.T) {
	c := scripted(nil)
	o := options(cutAt("p7", c))
	o.Config.Segmenter = ByBoundary
	equal(t, "episodes", layout(t, open(t, o, session(1, chatter(8)...))), "[[0 1 2 3 4 5] [5 6 7]]")
	asked := requests(c, "boundary")
	equal(t, "first asked at the third message", strings.Contains(asked[0], "message 3 open"), true)
	equal(t, "five are all shown", strings.Contains(asked[3], "p5"), true)
	equal(t, "the sixth is shown", strings.Contains(asked[4], "p6"), false)
}

func TestMergeReplacesBothEpisodes(t *testing.T) {
	turns := session(1, slices.Repeat([]string{"The hive is full of honey."}, 4)...)
	later := session(2, "The hive is full of honey.", "The hive is full of honey.")
	for name, c := range map[string]model.Chat{"local": nil, "chat": scripted(map[string]string{"match": `{"target": 1}`})} {
		equal(t, name, layout(t, open(t, options(c), turns[:2], turns[2:], later)), "[[0 1 2 3] [4 5]]")
	}
	s := open(t, options(scripted(map[string]string{"match": `{"target": 7}`})), turns[:2])
	equal(t, "a target that was not offered", errors.Is(s.Add(t.Context(), turns), model.ErrUnreadable), true)
}

func TestPredictionSeesOnlyTheTitleAndCalibrationTheMessages(t *testing.T) {
	c := scripted(map[string]string{
		"narrate":   `{"title": "Ona on bees", "content": "RETOLD"}`,
		"extract":   `{"statements": [{"text": "Ona keeps bees.", "messages": [1, 99]}]}`,
		"predict":   "GUESS",
		"calibrate": `{"statements": [{"text": "Rui sells candles.", "messages": [2]}]}`,
	})
	s := open(t, options(c), session(1, "I keep bees.", "Nice."), session(2, "The bees swarmed.", "I sell candles."))
	equal(t, "predict", fmt.Sprint(requests(c, "predict")), "[<known>\n- Ona keeps bees.\n</known>\n<title>Ona on bees</title>]")
	calibrate := requests(c, "calibrate")[0]
	if !strings.Contains(calibrate, "GUESS") || !strings.Contains(calibrate, "swarmed") || strings.Contains(calibrate, "RETOLD") {
		t.Errorf("calibrate got %s", calibrate)
	}
	equal(t, "statements", fmt.Sprint(stored(t, s).statements), "[{Ona keeps bees. [0] []} {Rui sells candles. [3] []}]")
}

func TestRulesLearnOnlyWhatWasNotPredicted(t *testing.T) {
	s := open(t, options(nil),
		session(1, "I teach advanced evening pottery classes in Oslo."),
		session(2, "I teach advanced evening pottery classes."),
		session(3, "I teach advanced evening pottery classes in Bergen."))
	equal(t, "statements", strings.Join(textsOf(stored(t, s).statements), "; "),
		"Ona teaches advanced evening pottery classes in Oslo; Ona teaches advanced evening pottery classes in Bergen")
}

func TestAnAssistantIsNeitherEmbeddedNorLearntFrom(t *testing.T) {
	turns := session(1, "Which boat suits a small lake?", "I recommend a canoe.")
	turns[0].Speaker, turns[1].Speaker = "user", "assistant"
	o := options(nil)
	s := open(t, o, turns)
	embedded := fmt.Sprint(o.Embedder.(*modeltest.Embedder).Texts())
	if !strings.Contains(embedded, "user: Which boat") || strings.Contains(embedded, "I recommend") {
		t.Errorf("embedded %s", embedded)
	}
	equal(t, "statements", len(stored(t, s).statements), 0)
	equal(t, "found by keyword", find(t, s, "canoe")[0].Turns[1].ID, "1:2")
}

func TestOnlyWhatBuildsAMemoryTiesItToItsFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "memory.db")
	reworded := func(name string) func(*Options) {
		return func(o *Options) { o.Writer.Overrides = fstest.MapFS{name: {Data: []byte("other")}} }
	}
	for i, c := range []struct {
		adjust  func(*Options)
		refused bool
	}{
		{func(*Options) {}, false},
		{func(o *Options) { o.Config.Ranking = BM25 }, false},
		{reworded("nemori-answer.tmpl"), false},
		{reworded("nemori-narrate.tmpl"), true},
		{func(o *Options) { o.Config.Merge = false }, true},
		{func(o *Options) { o.Writer.Chat = nil }, true},
	} {
		o := options(scripted(nil))
		c.adjust(&o)
		s, err := Open(t.Context(), path, o)
		_, refused := errors.AsType[*memory.MismatchError](err)
		equal(t, fmt.Sprint("case ", i, " refused"), refused, c.refused)
		if err == nil {
			equal(t, "adding", errors.Join(s.Add(t.Context(), session(1, "I keep bees.")), s.Close()), nil)
		}
	}
}

func TestAnswerer(t *testing.T) {
	found := find(t, open(t, options(nil), session(1, "I keep bees.")), "bees")
	ask := func(reply string) (answer.Result, error) {
		a := Answerer{model.Caller{Chat: scripted(map[string]string{"answer": reply})}}
		return a.Answer(t.Context(), answer.Request{Question: memory.Question{Text: "What does Ona keep?"}, Evidence: found})
	}
	result, _ := ask(`{"answer": "bees"}`)
	equal(t, "answer", fmt.Sprint(result.Text, " ", result.Shown), "bees 2")
	result, _ = ask(`{"answer": "Not mentioned."}`)
	equal(t, "abstained", result.Abstained, true)
	_, err := ask(`{"answer": ""}`)
	equal(t, "an empty reply fails", errors.Is(err, model.ErrUnreadable), true)
}

func TestNotANumberIsNoCosine(t *testing.T) {
	c := Default()
	c.PredictedCosine = math.NaN()
	equal(t, "refused", c.Validate() != nil, true)
}

func TestFormat1Opens(t *testing.T) {
	path := testenv.Format1(t, "nemori.db")
	testenv.KeepsRecords[episode](t, path, "episode", 3)
	testenv.KeepsRecords[statement](t, path, "statement", 12)

	embedder := modeltest.NewEmbedder("words", 64)
	store, err := Open(t.Context(), path, Options{Options: base.Options{Embedder: embedder}, Config: Default()})
	testenv.Must(t, err)
	s := subject{store}
	defer func() { testenv.Must(t, s.Close()) }()
	testenv.Must(t, s.Add(t.Context(), nil))
	best := find(t, s, "rhubarb tart")[0]
	equal(t, "best", best.ID+" from "+best.Turns[0].ID, "episode-1 from s2:1")
	equal(t, "embedded", fmt.Sprint(embedder.Texts()), "[rhubarb tart]")

	testenv.Must(t, s.Add(t.Context(), session(9, "I keep bees.")))
	equal(t, "added", find(t, s, "keep bees")[0].ID, "episode-3")
}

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
}

func open(t *testing.T, o Options, adds ...[]memory.Turn) subject {
	t.Helper()
	store, err := Open(t.Context(), "", o)
	if err != nil {
		t.Fatal(err)
	}
	s := subject{store}
	t.Cleanup(func() { _ = s.Close() })
	for _, turns := range adds {
		if err := s.Add(t.Context(), turns); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func stored(t *testing.T, s subject) *records {
	t.Helper()
	v, err := s.View(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return v.(*records)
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
