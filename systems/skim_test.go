package systems_test

import (
	"context"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/systems"
)

// sessions is the whole conversation as three episodes, whatever is asked.
func sessions(context.Context, memory.Query) (found []memory.Evidence, _ error) {
	for i, turns := 0, memorytest.Conversation(); i < len(turns); i += 8 {
		found = append(found, memory.Evidence{ID: turns[i].Session, Text: "An episode.", Turns: turns[i : i+8], Position: i})
	}
	return found, nil
}

func TestTheLoopJudgesEpisodesByTheirBestTurns(t *testing.T) {
	loop, err := iris.New(iris.Default(), new(systems.Skimmer).Roles(nil))
	if err != nil {
		t.Fatal(err)
	}
	for question, want := range map[string]string{
		"What did Tomas plant in his orchard?":  "quince",
		"What did Ingrid plant in her orchard?": memory.NotMentioned,
	} {
		a, err := loop.Ask(t.Context(), memory.RetrieverFunc(sessions), memory.Question{Text: question})
		if err != nil || !strings.Contains(a.Text, want) {
			t.Errorf("%s: got %q, %v", question, a.Text, err)
		}
		if len(a.Evidence) != 3 || a.Evidence[0].ID != "s1" {
			t.Errorf("%s: the store's own evidence was changed", question)
		}
	}
}

// doubter finds the evidence just short of the default threshold.
type doubter struct{}

func (doubter) Assess(context.Context, iris.State) (iris.Verdict, error) {
	return iris.Verdict{Tier: memory.Partial, Support: 0.3}, nil
}

func TestASkimmersReaderHasTheLastWord(t *testing.T) {
	roles := (&systems.Skimmer{Checker: testenv.Checker(t)}).Roles(testenv.Reader(t))
	roles.Assessor = doubter{}
	loop, err := iris.New(iris.Default(), roles)
	if err != nil {
		t.Fatal(err)
	}
	a, err := loop.Ask(t.Context(), memory.RetrieverFunc(sessions), memory.Question{Text: "What did Tomas plant in his orchard?"})
	if err != nil || !strings.Contains(a.Text, "quince") {
		t.Errorf("got %q (%s), %v", a.Text, a.Reason, err)
	}
}

func TestNothingBeyondTheBudgetIsRead(t *testing.T) {
	for _, c := range []struct {
		budget, shown int
		found         bool
	}{{0, 3, true}, {5000, 3, true}, {150, 2, false}} {
		once := answer.Once{Answerer: new(systems.Skimmer).Roles(nil).Answerer, TopK: 3, ContextTokens: c.budget}
		a, err := once.Ask(t.Context(), memory.RetrieverFunc(sessions), memory.Question{Text: "What did Tomas plant in his orchard?"})
		if err != nil || strings.Contains(a.Text, "quince") != c.found || a.Shown != c.shown {
			t.Errorf("within %d tokens: got %q from %d episodes, %v", c.budget, a.Text, a.Shown, err)
		}
	}
}

func TestTextWithoutTurnsIsRead(t *testing.T) {
	result, err := new(systems.Skimmer).Roles(nil).Answerer.Answer(t.Context(), answer.Request{
		Question: memory.Question{Text: "Where does Tomas work?"},
		Evidence: []memory.Evidence{{ID: "1", Text: "Ingrid has a greyhound."}, {ID: "2", Text: "Tomas works in Harbin."}},
	})
	if err != nil || !strings.Contains(result.Text, "Harbin") {
		t.Errorf("got %q, %v", result.Text, err)
	}
}
