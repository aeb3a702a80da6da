package locomo

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/memory"
)

// drawSample returns a sample, and its JSON in LoCoMo's format.
func drawSample(t *rapid.T, id string) (datasets.Sample, string) {
	type object = map[string]any
	sample, conversation := datasets.Sample{ID: id}, object{}
	for n := range rapid.IntRange(1, 12).Draw(t, "sessions") { // past 9, the keys no longer sort as the numbers do
		session, at := fmt.Sprint("session_", n+1), time.Unix(60*rapid.Int64Range(0, 5e7).Draw(t, "minutes"), 0).UTC()
		var turns []object
		for i, text := range rapid.SliceOfN(rapid.StringN(0, 8, -1), 1, 3).Draw(t, "texts") {
			turn := memory.Turn{ID: fmt.Sprintf("D%d:%d", n+1, i+1), Session: session, Speaker: []string{"Ines", "Bo"}[i%2], Text: text, At: at}
			sample.Turns, turns = append(sample.Turns, turn), append(turns, object{"dia_id": turn.ID, "speaker": turn.Speaker, "text": text})
		}
		conversation[session], conversation[session+"_date_time"] = turns, at.Format("3:04 pm on 2 January, 2006")
	}
	var questions []object
	for i, category := range rapid.SliceOfN(rapid.SampledFrom(Categories()), 1, 3).Draw(t, "categories") {
		cited := rapid.SampledFrom(sample.Turns).Draw(t, "evidence").ID
		gold := datasets.Gold{Category: category, Answer: "red", Turns: []string{cited}}
		if category == Adversarial {
			gold.Answer, gold.Trap, gold.Unanswerable = "", "red", true
		}
		sample.Cases = append(sample.Cases, datasets.Case{ID: fmt.Sprint(id, ":", i), Question: memory.Question{Text: "Which?"}, Gold: gold})
		questions = append(questions, object{"question": "Which?", "answer": "red", "category": json.Number(category.ID), "evidence": []string{cited, "D99:1"}})
	}
	text, _ := json.Marshal(object{"sample_id": id, "conversation": conversation, "qa": questions})
	return sample, string(text)
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	testenv.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		first, a := drawSample(t, "a")
		second, b := drawSample(t, "b")
		text := fmt.Sprintf(rapid.SampledFrom([]string{"[%s,%s]", "%s\n%s\n", "\ufeff[\r\n%s,\r\n%s]"}).Draw(t, "form"), a, b)
		got, err := Read(strings.NewReader(text))
		if diff := cmp.Diff([]datasets.Sample{first, second}, got); err != nil || diff != "" {
			t.Fatalf("%v\n%s", err, diff)
		}
	})
}

func TestAnErratumKeepsItsMeaningHoweverItIsTyped(t *testing.T) {
	testenv.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		sample, question, turn := rapid.IntRange(0, 9).Draw(t, "sample"), rapid.IntRange(0, 300).Draw(t, "question"), rapid.IntRange(1, 40).Draw(t, "turn")
		want := datasets.Erratum{CaseID: fmt.Sprint(publishedOrder[sample], ":", question)}
		kind, pad := rapid.SampledFrom([]string{"WRONG_CITATION", "wrong_citation"}).Draw(t, "kind"), rapid.SampledFrom([]string{"", " "}).Draw(t, "pad")
		if rapid.Bool().Draw(t, "wrong answer") {
			kind, want.WrongAnswer, want.Answer = "HALLUCINATION", true, "red"
		}
		text, _ := json.Marshal(map[string]any{
			"question_id":      pad + rapid.SampledFrom([]string{want.CaseID, fmt.Sprintf("locomo_%d_qa%d", sample, question)}).Draw(t, "id"),
			"error_type":       kind + pad,
			"correct_answer":   "red" + pad,
			"correct_evidence": fmt.Sprintf(rapid.SampledFrom([]string{"D3:%d", "d3:%03d", "D:3:%d; D9:9"}).Draw(t, "citation"), turn),
		})
		got, err := parseErrata(text)
		if err != nil || !slices.Contains(got[0].Turns, fmt.Sprint("D3:", turn)) {
			t.Fatalf("%s: got %+v, %v", text, got, err)
		}
		if got[0].Turns = nil; !cmp.Equal(want, got[0]) {
			t.Fatalf("%s: got %+v", text, got[0])
		}
	})
}

// refused reports an error, which must fit on one line.
func refused(t *testing.T, err error) bool {
	if err != nil && strings.Contains(err.Error(), "\n") {
		t.Errorf("the error %q has several lines", err)
	}
	return err != nil
}

func FuzzRead(f *testing.F) {
	f.Add(awkward)
	f.Add(`{"0": {"conversation": [{"timestamp": "1 May 2021", "speaker": "A", "text": "hi"}], "question": []}}`)
	f.Fuzz(func(t *testing.T, text string) {
		samples, err := Read(strings.NewReader(text))
		if !refused(t, err) && len(samples) == 0 {
			t.Error("no samples and no error")
		}
		for _, s := range samples {
			turns := indexTurns(s.Turns)
			if len(turns) == 0 || len(turns) != len(s.Turns) || turns[""] || strings.ContainsAny(s.ID, `/\:,`) {
				t.Errorf("the sample %q has %d turns and the ids %v", s.ID, len(s.Turns), turns)
			}
			for _, c := range s.Cases {
				citesNoTurn := slices.ContainsFunc(c.Gold.Turns, func(id string) bool { return !turns[id] })
				if citesNoTurn || c.Question.Text == "" || c.Gold.Unanswerable != (c.Gold.Answer == "") {
					t.Errorf("%+v cannot be scored", c)
				}
			}
		}
	})
}

func FuzzErrata(f *testing.F) {
	f.Add(`[{"question_id": "locomo_9_qa07", "error_type": "WRONG_CITATION", "correct_evidence": ["D1:02; D2:3"]}]`)
	f.Add(`{"question_id": "tiny:0", "correct_answer": [2020, "or so"]}`)
	f.Add(`{"question_id": " ", "correct_answer": 1}`)
	f.Fuzz(func(t *testing.T, text string) {
		errata, err := parseErrata([]byte(text))
		if !refused(t, err) && len(errata) == 0 {
			t.Error("no errata and no error")
		}
		for _, e := range errata {
			if e.CaseID == "" || auditID.MatchString(e.CaseID) || e.Answer != "" && !e.WrongAnswer {
				t.Errorf("%+v cannot be applied", e)
			}
		}
	})
}
