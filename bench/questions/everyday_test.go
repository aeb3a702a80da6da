package questions

import (
	"testing"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/judge"
)

func loadEveryday(t *testing.T, name string) *datasets.Data {
	data, err := Everyday().Load(t.Context(), datasets.Source{Path: name, Builtin: true})
	testenv.Must(t, err)
	return data
}

func TestAThirdOfTheChatsIsHeldOut(t *testing.T) {
	for name, want := range map[string][2]int{"everyday": {48, 1447}, "everyday-dev": {33, 998}, "everyday-held-out": {15, 449}} {
		data := loadEveryday(t, name)
		if len(data.Samples) != want[0] || len(data.Cases()) != want[1] || data.Warnings != nil {
			t.Errorf("%s: %d chats, %d questions, warnings %q", name, len(data.Samples), len(data.Cases()), data.Warnings)
		}
	}
}

func TestEveryAnswerPassesItsOwnPatterns(t *testing.T) {
	for _, c := range loadEveryday(t, "everyday").Cases() {
		if c.Gold.Unanswerable {
			continue
		}
		right, err := judge.Local{}.Judge(t.Context(), c, c.Gold.Answer)
		testenv.Must(t, err)
		evasive, err := judge.Local{}.Judge(t.Context(), c, "No information is available.")
		testenv.Must(t, err)
		if !right.Correct || evasive.Correct || len(c.Gold.Turns) == 0 || c.Question.Asker == "" {
			t.Errorf("%s: its answer gets %+v, and an evasion %+v", c.ID, right, evasive)
		}
	}
}
