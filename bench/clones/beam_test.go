package clones

import (
	"fmt"
	"math"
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

func loadBEAM(t *testing.T, path string) *datasets.Data {
	t.Helper()
	data, err := BEAM().Load(t.Context(), datasets.Source{Path: path})
	testenv.Must(t, err)
	return data
}

// beamWith returns a copy of a chat's folder in which one file has other content, or is absent.
func beamWith(t *testing.T, name, content string) datasets.Source {
	dir := t.TempDir()
	testenv.Must(t, os.CopyFS(dir, os.DirFS("testdata/beam/chats/100K")))
	path := filepath.Join(dir, "1", name)
	testenv.Must(t, os.RemoveAll(path))
	if content != "" {
		testenv.Must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return datasets.Source{Path: dir}
}

func TestBothLayoutsReadAlike(t *testing.T) {
	march, june := time.Date(2024, 3, 5, 0, 0, 0, 0, time.UTC), time.Date(2024, 6, 20, 0, 0, 0, 0, time.UTC)
	turns := []memory.Turn{
		{ID: "0", Session: "batch_1", Speaker: "user", Role: memory.User, Text: "I sowed 12 beans.", At: march},
		{ID: "1", Session: "batch_1", Speaker: "assistant", Role: memory.Assistant, Text: "Water them.", At: march},
		{ID: "2", Session: "batch_2", Speaker: "user", Role: memory.User, Text: "I built a trellis, and then picked pods.", At: june},
		{ID: "3", Session: "batch_2", Speaker: "assistant", Role: memory.Assistant, Text: "Well done.", At: june},
	}
	for _, size := range []string{"100K", "10M"} {
		data := loadBEAM(t, "testdata/beam/chats/"+size)
		c := data.Cases()
		got := []any{data.Samples[0].Turns, c[0].Gold.Unanswerable, c[1].ID, c[1].Gold.Turns, c[2].Gold.Turns, c[2].Gold.Answer, c[2].Question.Asker}
		want := []any{turns, true, size + "-1:event_ordering:0", []string{"0", "2"}, []string{"0", "2"}, "You sowed beans and built a trellis.", "user"}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		if w := data.Warnings; len(w) != 1 || !strings.Contains(w[0], `(1 in the data): "77"`) {
			t.Errorf("warnings: %q", w)
		}
	}
}

func TestSizesAreNotPooledSilently(t *testing.T) {
	for path, samples := range map[string]int{"testdata/beam": 2, "testdata/beam/chats": 2, "testdata/beam/chats/10M": 1, "testdata/beam/chats/10M/1": 1} {
		data := loadBEAM(t, path)
		if warned := strings.Contains(data.Warnings[0], "the sizes"); len(data.Samples) != samples || warned != (samples > 1) {
			t.Errorf("%s: %d samples, warnings %q", path, len(data.Samples), data.Warnings)
		}
	}
}

func TestALongChatIsStreamed(t *testing.T) {
	const turns = 6000
	messages := make([]string, turns)
	for i := range messages {
		messages[i] = fmt.Sprintf(`{"id": %d, "role": "user", "content": "Hi.", "time_anchor": "soon"}`, i/2)
	}
	source := beamWith(t, "chat.json", `[{"turns": [[`+strings.Join(messages, ",")+`]]}]`)
	data := loadBEAM(t, source.Path)
	history, err := data.Samples[0].History()
	testenv.Must(t, err)
	if data.Samples[0].Turns != nil || len(history.Turns) != turns || history.Turns[1].ID != "0#2" {
		t.Errorf("%d turns are held and %d streamed", len(data.Samples[0].Turns), len(history.Turns))
	}
	if w := fmt.Sprint(data.Warnings); !strings.Contains(w, "left undated") || !strings.Contains(w, "used again") {
		t.Errorf("warnings: %s", w)
	}
	testenv.Must(t, os.WriteFile(filepath.Join(source.Path, "1", "chat.json"), []byte(`[{"turns": [[{"id": 0, "role": "user"}]]}]`), 0o600))
	if _, err := data.Samples[0].History(); err == nil || !strings.Contains(err.Error(), "has changed") {
		t.Errorf("after a change: %v", err)
	}
}

func TestBEAMBadFiles(t *testing.T) {
	const questions = "probing_questions/probing_questions.json"
	for _, c := range [][3]string{
		{"chat.json", "", "chat.json"},
		{"probing_questions", "", "probing_questions.json"},
		{"chat.json", "[]", "empty"},
		{"chat.json", `[{"turns": []}]`, "no messages"},
		{"chat.json", `[{"messages": []}]`, "expected a batch"},
		{"chat.json", `[{"plan-1": [{"turns": [[{"id": 1, "role": "cook"}]]}]}]`, "plan-1: message 1"},
		{questions, `{}`, "no questions"},
		{questions, `{"summarization": [{"question": "Well?"}]}`, "summarization[0] needs a question and a rubric"},
		{questions, `{"juggling": [{"question": "Well?"}]}`, "no ability"},
	} {
		source := beamWith(t, c[0], c[1])
		if _, err := BEAM().Load(t.Context(), source); !BEAM().Recognise(source) || err == nil || !strings.Contains(err.Error(), c[2]) {
			t.Errorf("%s as %q: %v, want %q", c[0], c[1], err, c[2])
		}
	}
}

func TestBEAMChatJudge(t *testing.T) {
	cases := loadBEAM(t, "testdata/beam/chats/100K").Cases()
	for _, c := range []struct {
		question int
		answer   string
		replies  []string
		want     float64
	}{
		{0, "I was not told.", []string{`{"score": 1}`}, 1},
		{2, "Beans.", []string{`{"score": 0.7}`, `{"score": 0.5}`, `{"score": 0}`}, 0.25},
		{1, "a\n\nb\nc", []string{`{"events": [1, 2]}`, `{"events": [1, 2, 3]}`}, 1},
		{1, "a\nb\nc", []string{`{"events": [4, 2, 1]}`, `{"events": [3, 2, 1]}`}, 0},
		// Worked by hand: pairs that agree less those that do not, over the root of each ranking's untied pairs.
		{1, "a\nb\nc", []string{`{"events": [2, 1, 3]}`}, (1 + 1.0/3) / 2},
		{1, "a\nb\nc", []string{`{"events": [0, 0, 0]}`}, (1 - 9.0/12) / 2},
		{1, "a\nb\nc", []string{`{"events": [1, 1, 3]}`}, (1 + 0.0/6) / 2},
		{1, "a", []string{`{"events": [1]}`}, (1 + 2/math.Sqrt(3*2)) / 2},
	} {
		chat := modeltest.Replies(c.replies[0], c.replies[1:]...)
		got, err := BEAM().Chat(t.Context(), model.Caller{Chat: chat}, cases[c.question], c.answer)
		testenv.Must(t, err)
		if math.Abs(*got.Credit-c.want) > 1e-9 || len(chat.Requests()) != len(c.replies) {
			t.Errorf("%q: %v after %d calls, want %v", c.replies, *got.Credit, len(chat.Requests()), c.want)
		}
	}
}

func TestBEAMLocalJudge(t *testing.T) {
	cases := loadBEAM(t, "testdata/beam/chats/100K").Cases()
	for _, c := range []struct {
		question int
		answer   string
		credit   float64
		correct  bool
	}{
		{1, "In this order: 1) you sowed beans, 2) you built a trellis, 3) you picked pods.", 1, true},
		{1, "picked pods, built a trellis, sowed beans", 0, false},
		{2, "You sowed 12 beans and built a trellis.", 1, true},
		{2, "You sowed 40 beans and built a trellis.", 0.5, true},
		{2, "You kept bees.", 0, false},
	} {
		got, err := BEAM().Local(t.Context(), cases[c.question], c.answer)
		if err != nil || *got.Credit != c.credit || got.Correct != c.correct {
			t.Errorf("%q: %v, %+v, %v", c.answer, *got.Credit, got, err)
		}
	}
	for answer, want := range map[string]bool{"You never mentioned it.": true, "Clay.": false} {
		if got, err := BEAM().Local(t.Context(), cases[0], answer); err != nil || got.Correct != want {
			t.Errorf("%q: %+v, %v", answer, got, err)
		}
	}
}
