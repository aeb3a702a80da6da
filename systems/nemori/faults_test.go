package nemori

// Each test here rules out a fault of the original code.

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

func TestSessionsKeepTheirOrder(t *testing.T) {
	s := open(t, options(nil), slices.Concat(session(2, "I keep bees."), session(10, "I sold the hive.")))
	equal(t, "second session first", strings.Contains(stored(t, s).episodes[0].Narrative, "bees"), true)
}

// cutAt has Boundary cut before the message that holds a word.
func cutAt(word string, rest model.Chat) model.Chat {
	return modeltest.NewChat(func(r model.Request) (string, error) {
		reply, err := rest.Complete(context.Background(), r)
		if r.Prompt == "nemori-boundary" && strings.Contains(r.User, word+" arrived.\n</messages>") {
			return `{"should_end": true}`, nil
		}
		return reply.Text, err
	})
}

func TestNoMessageIsSharedAcrossAGap(t *testing.T) {
	turns := session(1, chatter(9)...)
	turns[7].At, turns[8].At = day(5), day(5)
	o := options(cutAt("p8", scripted(nil)))
	o.Config.Segmenter = ByBoundary
	equal(t, "episodes", layout(t, open(t, o, turns)), "[[0 1 2 3 4 5 6] [7 8]]")
}

func TestNumbersAreSearched(t *testing.T) {
	o := options(nil)
	o.Config.Ranking = BM25
	s := open(t, o, session(1, "I moved house in 1998."), session(2, "I moved house in 2007."))
	equal(t, "best", find(t, s, "moved house in 2007")[0].Turns[0].ID, "2:1")
}

func TestAnEpisodeIsToldOnceForAllItsSpeakers(t *testing.T) {
	c := scripted(nil)
	s := open(t, options(c), session(1, "I keep bees.", "I sell candles."))
	equal(t, "narrations", len(requests(c, "narrate")), 1)
	equal(t, "episode", find(t, s, "candles")[0].ID, find(t, s, "bees")[0].ID)
}

func TestGroupingDoesNotDependOnTiming(t *testing.T) {
	var sessions [][]memory.Turn
	for n := 1; n <= 6; n++ {
		sessions = append(sessions, session(n, append(chatter(30-4*n), fmt.Sprintf("I own %d hives.", n))...))
	}
	o := options(nil)
	stepwise := stored(t, open(t, o, sessions...))
	o.Concurrency = 6
	atOnce := stored(t, open(t, o, slices.Concat(sessions...)))
	equal(t, "the same episodes", reflect.DeepEqual(stepwise.episodes, atOnce.episodes), true)
	equal(t, "the same statements", reflect.DeepEqual(stepwise.statements, atOnce.statements), true)
}

func TestEveryMessageIsInOneEpisodeOfBoundedSize(t *testing.T) {
	for reply, want := range map[string]string{
		`[{"indices": [2, 3]}, {"indices": [4]}, {"indices": [6, 7]}]`: "[[0 1 2 3 4] [5 6 7]]",
		`[{"indices": [5, 6, 6, 0, 9]}, {"indices": [1, 2, 5, 8]}]`:    "[[0 1 2 3 7] [4 5 6]]",
		`[]`: "[[0 1 2 3] [4 5 6 7]]",
	} {
		o := options(scripted(map[string]string{"segment": `{"episodes": ` + reply + `}`}))
		o.Config.SegmentFrom, o.Config.MaxEpisode = 2, 5
		equal(t, reply, layout(t, open(t, o, session(1, chatter(8)...))), want)
	}
}

func TestAFailedNarrationLeavesNoStandInAndIsResumed(t *testing.T) {
	replies := map[string]string{}
	c := scripted(replies)
	s := open(t, options(c), session(1, "I keep bees."))
	replies["narrate"] = `{"title": "", "content": ""}`
	equal(t, "fails", errors.Is(s.Add(t.Context(), session(2, "I sell candles.")), model.ErrUnreadable), true)
	equal(t, "episodes", layout(t, s), "[[0]]")
	delete(replies, "narrate")
	before := len(requests(c, "narrate"))
	equal(t, "resuming", s.Add(t.Context(), nil), nil)
	equal(t, "narrations", len(requests(c, "narrate")), before+1)
	equal(t, "embedded", stored(t, s).episodes[1].vector != nil, true)
}

func TestVectorHitsKeepTheirRanking(t *testing.T) {
	o := options(nil)
	o.Config.Ranking, o.Config.Semantic = Vector, false
	s := open(t, o, session(1, "red"), session(2, "red kite beach"), session(3, "red kite"))
	var order []string
	for _, turn := range memory.Sources(find(t, s, "red kite beach")) {
		order = append(order, turn.Session)
	}
	equal(t, "order", fmt.Sprint(order), "[2 3 1]")
}

func TestOneWordOfTheQuestionIsEnough(t *testing.T) {
	o := options(nil)
	o.Config.Ranking = BM25
	s := open(t, o, session(1, "I keep bees."), session(2, "I sell candles."))
	equal(t, "best", find(t, s, "Which shop stocks scented candles?")[0].Turns[0].ID, "2:1")
}

func TestStatementsAreDeduplicatedAndDatedByTheConversation(t *testing.T) {
	const told = `{"text": "Ona keeps twelve hives of bees on a rented plot."}`
	c := scripted(map[string]string{
		"extract":   `{"statements": [` + told + `]}`,
		"calibrate": `{"statements": [` + told + `, {"text": "Ona never keeps twelve hives of bees on a rented plot."}, {"text": "Ona keeps twenty hives of bees on a rented plot."}]}`,
	})
	s := open(t, options(c), session(1, "I keep bees."), session(2, "More on the bees."))
	equal(t, "statements, with the denial and the update", len(stored(t, s).statements), 3)
	found := find(t, s, "twelve hives")
	e := found[slices.IndexFunc(found, func(e memory.Evidence) bool { return e.ID == "statement-0" })]
	equal(t, "sources", len(e.Turns), 2)
	equal(t, "date", e.Turns[0].At.Equal(day(2)), true)
}
