package clones

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
)

const realtalkFixture = "testdata/realtalk/data/Chat_2_Bo_ines.json"

// loadRealTalk reads the fixture with some of its text replaced.
func loadRealTalk(t *testing.T, oldNew ...string) (*datasets.Data, error) {
	text, err := os.ReadFile(realtalkFixture)
	testenv.Must(t, err)
	dir := t.TempDir()
	testenv.Must(t, os.WriteFile(filepath.Join(dir, filepath.Base(realtalkFixture)), []byte(strings.NewReplacer(oldNew...).Replace(string(text))), 0o600))
	return RealTalk().Load(t.Context(), datasets.Source{Path: dir})
}

func TestRealTalkRead(t *testing.T) {
	data, err := loadRealTalk(t)
	testenv.Must(t, err)
	at := func(day, hour, minute, second int) time.Time {
		return time.Date(2024, 2, day, hour, minute, second, 0, time.UTC)
	}
	turns := []memory.Turn{
		{ID: "D1:1", Session: "session_2", Speaker: "Robin", Text: "I took up pottery.", At: at(1, 18, 30, 5)},
		{ID: "D1:2", Session: "session_2", Speaker: "Ines", Text: "Look, Robin!", Caption: "a grey cat", At: at(1, 18, 31, 0)},
		{ID: "D3:1", Session: "session_10", Speaker: "Robin", Text: "The kiln cracked my teapot.", At: at(2, 9, 0, 0)},
	}
	cases := data.Cases()
	got := []any{data.Samples[0].Turns, cases[0].ID, cases[0].Gold.Turns, cases[1].Gold.Answer, cases[2].Gold.Reference()}
	if diff := cmp.Diff([]any{turns, "Chat_2_Bo_ines:0", []string{"D1:1", "D3:1"}, "2024", "yes"}, got); diff != "" {
		t.Error(diff)
	}
	if w := data.Warnings; len(w) != 2 || !strings.Contains(w[0], "Bo of Chat_2_Bo_ines is stored as Robin") || !strings.Contains(w[1], `(2 in the data): "D9:9"`) {
		t.Errorf("warnings: %q", w)
	}
}

func TestRealTalkRecognise(t *testing.T) {
	for path, want := range map[string]bool{"testdata/realtalk": true, "testdata/realtalk/data": true, realtalkFixture: true, ".": false, "": false, "../../locomo/sample.json": false} {
		if got := RealTalk().Recognise(datasets.Source{Path: path}); got != want {
			t.Errorf("%q: %v", path, got)
		}
	}
}

func TestASpeakerKeepsTheirNameUnlessTheQuestionsAreClear(t *testing.T) {
	for why, edit := range map[string][]string{
		"the questions use it":           {"Robin's", "Bo's", "did Robin", "did Bo visit Robin and Robin"},
		"the other name is rare":         {"Robin's", "his"},
		"it could be either one of them": {"Ines", "she"},
	} {
		data, err := loadRealTalk(t, edit...)
		testenv.Must(t, err)
		if turns := data.Samples[0].Turns; turns[0].Speaker != "Bo" || turns[1].Speaker != "Ines" {
			t.Errorf("%s, but the speakers are %s and %s", why, turns[0].Speaker, turns[1].Speaker)
		}
	}
}

func TestABlankAnswerIsLeftOut(t *testing.T) {
	data, err := loadRealTalk(t, `"pottery"`, `" "`)
	testenv.Must(t, err)
	if first := data.Cases()[0].ID; first != "Chat_2_Bo_ines:1" || !strings.Contains(strings.Join(data.Warnings, ""), "answer is blank") {
		t.Errorf("the first question is %s; warnings: %q", first, data.Warnings)
	}
}

func TestRealTalkBadFiles(t *testing.T) {
	for want, edit := range map[string][]string{
		"session_10[0] needs":                 {"02.02.2024", "2024-02-02"},
		"has no turns":                        {`"session_`, `"day_`},
		"has no questions":                    {`"qa"`, `"questions"`},
		"qa[2] needs":                         {`"category": 3`, `"category": 5`},
		"speaker holds an unexpected JSON nu": {`"ines"`, "7"},
		"line":                                {"]\n}", ""},
	} {
		if _, err := loadRealTalk(t, edit...); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), filepath.Base(realtalkFixture)) {
			t.Errorf("got %v, want %q and the file's name", err, want)
		}
	}
}

func TestChatJudgeGivesPartCredit(t *testing.T) {
	c := datasets.Case{Question: memory.Question{Text: "What pets?"}, Gold: datasets.Gold{Answer: "a cat, a newt"}}
	chat := modeltest.Replies(`{"score": 7}`, `{"reason": "one of two", "score": 0.4}`)
	got, err := RealTalk().Chat(t.Context(), model.Caller{Chat: chat}, c, "a cat")
	testenv.Must(t, err)
	if diff := cmp.Diff(datasets.Verdict{Credit: new(0.4), Reason: "one of two"}, got); diff != "" {
		t.Error(diff)
	}
	if _, err := RealTalk().Chat(t.Context(), model.Caller{Chat: modeltest.Replies(`{"reason": "none"}`)}, c, "a cat"); err == nil {
		t.Error("a reply with no score was taken as a verdict")
	}
}
