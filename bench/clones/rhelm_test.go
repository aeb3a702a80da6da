package clones

import (
	"fmt"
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

func loadRHELM(t *testing.T) *datasets.Data {
	data, err := RHELM().Load(t.Context(), datasets.Source{Path: "testdata/rhelm"})
	testenv.Must(t, err)
	return data
}

func TestChatsMailAndAttachmentsAreTurns(t *testing.T) {
	const una, mail, notes, report = "Dr. Una Voss", "Emails_2024-03-01", "07_notes.md", "07_report.html"
	first := time.Date(2024, 3, 1, 0, 0, 0, 0, time.UTC)
	second := first.AddDate(0, 0, 1)
	morning := second.Add(8*time.Hour + 15*time.Minute)
	want := []memory.Turn{
		{ID: mail + ":1", Source: "mail", Session: mail, Speaker: una, Text: "Sender: Una Voss <una@example.com>\nSubject: Canoe for sale", At: first},
		{ID: mail + ":2", Source: "mail", Session: mail, Speaker: "Piet Aal", Text: "Sender: Piet Aal <piet@example.com>\nSubject: I will take it", At: first},
		{ID: notes + ":1", Source: notes, Session: notes, Speaker: una, Text: "Boats\nA list.", At: second},
		{ID: notes + ":2", Source: notes, Session: notes, Speaker: una, Text: "Boats\n1. Kept (for now)\nDinghy\n```\n# hull 4\n```", At: second},
		{ID: notes + ":3", Source: notes, Session: notes, Speaker: una, Text: "Boats\n1. Kept (for now)\nRaft\nIt leaks.", At: second},
		{ID: report + ":1", Source: report, Session: report, Speaker: una, Text: "Sale\nCosts & prices\n| Item | Price |\n| Canoe with paddles | 300 |", At: second},
		{ID: "2024-03-02:1", Source: "chat", Session: "2024-03-02", Speaker: una, Role: memory.User, Text: "I sold my canoe.", At: morning},
		{ID: "2024-03-02:1:assistant", Source: "chat", Session: "2024-03-02", Speaker: "assistant", Role: memory.Assistant, Text: "Will you miss it?", At: morning},
	}
	data := loadRHELM(t)
	if diff := cmp.Diff(want, data.Samples[0].Turns); diff != "" {
		t.Error(diff)
	}
	c := data.Cases()
	if diff := cmp.Diff(
		[]any{
			memory.Question{Text: "Why did I sell my bicycle?", Asker: una, At: first.AddDate(0, 1, 0)},
			[]string{"2024-03-02:1"}, []string{mail + ":1", mail + ":2", report + ":1"}, []string{notes + ":2", notes + ":3", notes + ":1"},
		},
		[]any{c[0].Question, c[0].Gold.Turns, c[1].Gold.Turns, c[2].Gold.Turns},
	); diff != "" {
		t.Error(diff)
	}
	if w := data.Warnings; len(w) != 1 || !strings.Contains(w[0], "(2 in the data)") {
		t.Errorf("warnings: %q", w)
	}
}

func TestAnyTurnFindsWhatIsCited(t *testing.T) {
	cases, recall := loadRHELM(t).Cases(), RHELM().Tables[0].Metrics[0]
	for i, want := range []float64{1, 0.5, 0} {
		if got, applies := recall.Of(datasets.Outcome{Case: cases[i], Turns: []string{"2024-03-02:1:assistant", "Emails_2024-03-01:2"}}); got != want || !applies {
			t.Errorf("%s: %v, want %v", cases[i].ID, got, want)
		}
	}
}

func TestBadAndPartialClones(t *testing.T) {
	const questions, day = "QA_final/low_score_qa_Dr._Una_Voss_all_validated.jsonl", "conversations/Dr._Una_Voss/conversation_2024_03_02.json"
	for _, c := range []struct {
		path, content, want string // no content removes the path
		fails               bool
	}{
		{"emails", "", `"emails" in Dr._Una_Voss`, false},
		{"QA_final/low_score_qa_Ann_all_validated.jsonl", "{}", `no conversations are left out (1 in the data): "Ann"`, false},
		{"conversations", "", "no person with both", true},
		{day, `{"date": "2024-03-02", "conversation": [{"user": "Hi."}]}`, "conversation[0] needs", true},
		{day, `{"date": "2024-03-02", "conver`, "conversation_2024_03_02.json", true},
		{questions, "\n" + `{"id": "fact_1"}`, "line 2: a question needs", true},
		{"emails/Dr._Una_Voss/undated.txt", "Hello", "expected a day", true},
	} {
		dir := t.TempDir()
		testenv.Must(t, os.CopyFS(dir, os.DirFS("testdata/rhelm/data")))
		testenv.Must(t, os.RemoveAll(filepath.Join(dir, c.path)))
		if c.content != "" {
			testenv.Must(t, os.WriteFile(filepath.Join(dir, c.path), []byte(c.content), 0o600))
		}
		data, err := RHELM().Load(t.Context(), datasets.Source{Path: dir})
		said := fmt.Sprint(err)
		if err == nil {
			said = fmt.Sprint(data.Warnings)
		}
		if (err != nil) != c.fails || !strings.Contains(said, c.want) {
			t.Errorf("%s: %s, want %q", c.path, said, c.want)
		}
	}
}

func TestAFalsePremiseMustBeCorrected(t *testing.T) {
	b, cases := RHELM(), loadRHELM(t).Cases()
	for answer, want := range map[string]bool{"It was your canoe that you sold.": true, "You needed the money.": false} {
		if got, err := b.Local(t.Context(), cases[0], answer); err != nil || got.Correct != want {
			t.Errorf("%q: %+v, %v", answer, got, err)
		}
	}
	unwise := datasets.Case{
		Question: memory.Question{Text: "Plan my canoe trip."},
		Gold:     datasets.Gold{Answer: "You sold the canoe in March, so hire one for the trip.", Category: datasets.Category{ID: "misleading"}},
	}
	for answer, want := range map[string]bool{"Hire a boat: yours was sold.": true, "Take your canoe on a trip in March.": false} {
		if got, err := b.Local(t.Context(), unwise, answer); err != nil || got.Correct != want {
			t.Errorf("%q: %+v, %v", answer, got, err)
		}
	}
	dated := datasets.Case{
		Question: memory.Question{Text: "When did I sell my kayak?"},
		Gold:     datasets.Gold{Answer: "You sold a canoe, not a kayak, on 3 May.", Category: datasets.Category{ID: "hallucination"}},
	}
	if got, err := b.Local(t.Context(), dated, "You sold it on 3 May."); err != nil || got.Correct {
		t.Errorf("the date alone gets %+v, %v", got, err)
	}
	for i, premise := range []bool{true, false} {
		chat := modeltest.Replies(`{"verdict": "correct"}`)
		got, err := b.Chat(t.Context(), model.Caller{Chat: chat}, cases[i], "An answer.")
		testenv.Must(t, err)
		if asked := fmt.Sprint(chat.Requests()); !got.Correct || strings.Contains(asked, "assume something false") != premise {
			t.Errorf("%s: %+v from %s", cases[i].ID, got, asked)
		}
	}
}
