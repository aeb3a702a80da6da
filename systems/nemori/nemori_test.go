package nemori

import (
	"errors"
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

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
