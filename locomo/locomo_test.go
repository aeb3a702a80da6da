package locomo

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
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

const awkward = `[{"sample_id": "tiny", "observation": {"x": "never read"},
"conversation": {
  "speaker_a": "Ines", "speaker_b": "Bo",
  "session_10": [{"speaker": "Bo", "dia_id": "D10:1", "text": "Back again."}],
  "session_10_date_time": "12:05 am on 2 June, 2021",
  "session_2": [
    {"speaker": "Ines", "dia_id": "D2:1", "text": "Look!", "blip_caption": "a red kite on a beach", "img_url": ["x"], "re-download": true},
    {"speaker": "Bo", "dia_id": "D2:2", "text": ""}],
  "session_2_date_time": "1:56 pm on 8 May, 2021",
  "session_11_date_time": "no such session"},
"qa": [
  {"question": "Year?", "answer": 2021, "evidence": ["D2:1; D10:1", "D", "D7:7", "D2:1"], "category": 2},
  {"question": "Bo's kite?", "adversarial_answer": "red", "evidence": ["D:2:1 D2:02"], "category": 5},
  {"question": "Is it Bo's?", "answer": "No", "adversarial_answer": "Yes", "evidence": [], "category": "5"}]}]`

func TestReadCopesWithThePublishedOddities(t *testing.T) {
	got, err := Read(strings.NewReader(awkward))
	if err != nil {
		t.Fatal(err)
	}
	may, june := time.Date(2021, 5, 8, 13, 56, 0, 0, time.UTC), time.Date(2021, 6, 2, 0, 5, 0, 0, time.UTC)
	want := []datasets.Sample{{
		ID: "tiny",
		Turns: []memory.Turn{
			{ID: "D2:1", Session: "session_2", Speaker: "Ines", Text: "Look!", Caption: "a red kite on a beach", At: may},
			{ID: "D2:2", Session: "session_2", Speaker: "Bo", At: may},
			{ID: "D10:1", Session: "session_10", Speaker: "Bo", Text: "Back again.", At: june},
		},
		Cases: []datasets.Case{
			{ID: "tiny:0", Question: memory.Question{Text: "Year?"}, Gold: datasets.Gold{Answer: "2021", Numeric: true, Category: Temporal, Turns: []string{"D2:1", "D10:1"}}},
			{ID: "tiny:1", Question: memory.Question{Text: "Bo's kite?"}, Gold: datasets.Gold{Unanswerable: true, Trap: "red", Category: Adversarial, Turns: []string{"D2:1", "D2:2"}}},
			{ID: "tiny:2", Question: memory.Question{Text: "Is it Bo's?"}, Gold: datasets.Gold{Unanswerable: true, Trap: "Yes", Category: Adversarial}},
		},
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReadTakesALoneSampleAndJSONLines(t *testing.T) {
	lone := strings.Trim(awkward, "[]")
	for text, want := range map[string]int{lone: 1, lone + "\n" + strings.Replace(lone, "tiny", "other", 1): 2} {
		if samples, err := Read(strings.NewReader(text)); err != nil || len(samples) != want {
			t.Errorf("got %d samples, %v; want %d", len(samples), err, want)
		}
	}
}

func TestReadSaysWhereTheFileIsWrong(t *testing.T) {
	edit := func(old, replacement string) string { return strings.Replace(awkward, old, replacement, 1) }
	lone := strings.Trim(awkward, "[]")
	for _, tt := range []struct{ text, want string }{
		{" \n", "holds no conversations"},
		{"[]", "holds no conversations"},
		{"7", "/0: a number does not belong here"},
		{`[{"name": 1}]`, "at /0: expected an object with sample_id, conversation and qa"},
		{awkward[:200], "line 1: the JSON that starts here is cut short"},
		{edit(`"Bo",`, `"Bo",,`), "line 3, column 42"},
		{edit(`"text": ""`, `"text": {}`), "/0/conversation/session_2/1/text: an object does not belong here"},
		{edit(`"text": ""`, `"txet": ""`), "session_2/1: the text is missing"},
		{edit(`"D2:2"`, `"D2:1"`), `session_2/1: the dia_id "D2:1" is already used at /0/conversation/session_2/0`},
		{edit(`"session_10"`, `"session_2"`), "/0/conversation/session_2: duplicate"},
		{edit(`"session_10"`, `"Session_2 "`), `the key "session_2" occurs twice`},
		{edit(`"evidence": []`, `"evidence": [{}]`), "/0/qa/2/evidence"},
		{edit(`"session_10"`, `"session ten"`), "a session must be named"},
		{edit(`8 May`, `31 April`), `session_2_date_time: cannot read the date "1:56 pm on 31 April, 2021"`},
		{edit(`"category": 2`, `"category": 6`), `/0/qa/0/category: expected a number from 1 to 5, found "6"`},
		{edit(`"answer": 2021,`, ``), "qa/0/answer: a question of category 2 needs an answer"},
		{edit(`"tiny"`, `"../tiny"`), "cannot be part of a file name"},
		{edit(`"tiny"`, `"a\\b"`), "cannot be part of a file name"},
		{edit(`"tiny"`, `"a\nb"`), "cannot be part of a file name"},
		{"[" + lone + "," + strings.Replace(lone, "tiny", "TINY", 1) + "]", `/1: the sample_id "TINY" is already used at /0`},
	} {
		_, err := Read(strings.NewReader(tt.text))
		if err == nil || !strings.Contains(err.Error(), tt.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got %v, want one line with %q", err, tt.want)
		}
	}
}

func TestOtherDatesSettleAnAmbiguousOne(t *testing.T) {
	for other, want := range map[string]string{"25/04/2021": "April", "04/25/2021": "March", "05/04/2021": "day first or month first"} {
		text := strings.NewReplacer("1:56 pm on 8 May, 2021", "03/04/2021", "12:05 am on 2 June, 2021", other).Replace(awkward)
		samples, err := Read(strings.NewReader(text))
		got := fmt.Sprint(err)
		if err == nil {
			got = samples[0].Turns[0].At.Month().String()
		}
		if !strings.Contains(got, want) {
			t.Errorf("03/04/2021 beside %s: got %s, want %s", other, got, want)
		}
	}
}

func TestDatesThatMayStartWithTheYearAreRefused(t *testing.T) {
	text := strings.NewReplacer("1:56 pm on 8 May, 2021", "21/05/08", "12:05 am on 2 June, 2021", "21/06/02").Replace(awkward)
	if _, err := Read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), `"21/06/02" may start with its year`) {
		t.Errorf("got %v", err)
	}
}

func TestCategoriesHaveTheirTrueNames(t *testing.T) {
	if got := fmt.Sprint(Categories()); got != "[1 multi-hop 2 temporal 3 open-domain 4 single-hop 5 adversarial]" {
		t.Error(got)
	}
}

func TestDevelopmentData(t *testing.T) {
	data, err := Load(testenv.Data(t, "locomo/locomo-dev.json"))
	testenv.Must(t, err)
	samples := data.Samples
	withEvidence := 0
	for _, s := range samples {
		if !slices.IsSortedFunc(s.Turns, func(a, b memory.Turn) int { return a.At.Compare(b.At) }) || s.Turns[0].At.IsZero() {
			t.Errorf("%s is not in time order", s.ID)
		}
		for _, c := range s.Cases {
			if !c.Gold.Unanswerable && len(c.Gold.Turns) > 0 {
				withEvidence++
			}
		}
	}
	if len(samples) != 5 || withEvidence != 758 {
		t.Errorf("got %d samples and %d answerable questions with evidence, want 5 and 758", len(samples), withEvidence)
	}

	flat, err := Load(testenv.Data(t, "locomo/flattened-conv-30.json"))
	if err != nil || len(flat.Warnings) != 1 {
		t.Fatalf("the flattened form has no warning: %v", err)
	}
	want := samples[1]
	for i := range want.Turns {
		want.Turns[i].Caption = ""
	}
	if diff := cmp.Diff(want, flat.Samples[0]); diff != "" {
		t.Errorf("the flattened form differs from the original in more than captions:\n%.2000s", diff)
	}
}

func TestOurConversationsCoverEveryCategoryWithRealEvidence(t *testing.T) {
	second, err := os.ReadFile("../testdata/second-conversation.json")
	if err != nil {
		t.Fatal(err)
	}
	for id, text := range map[string][]byte{"sample": Sample(), "second": second} {
		samples, err := Read(bytes.NewReader(text))
		if err != nil || samples[0].ID != id {
			t.Fatalf("%s: %v", id, err)
		}
		counts, cited := map[string]int{}, 0
		for _, c := range samples[0].Cases {
			counts[c.Gold.Category.ID]++
			cited += len(c.Gold.Turns)
		}
		for _, category := range Categories() {
			if counts[category.ID] < 3 {
				t.Errorf("%s has %d questions of category %s", id, counts[category.ID], category.ID)
			}
		}
		// Every id in the file is either a turn's own or a citation.
		if written := len(citation.FindAll(text, -1)) - len(samples[0].Turns); cited != written {
			t.Errorf("%s cites %d turns, of which %d exist", id, written, cited)
		}
	}
}

func parseErrata(dir string, text []byte) ([]datasets.Erratum, error) {
	path := filepath.Join(dir, "errata.json")
	if err := os.WriteFile(path, text, 0o600); err != nil {
		return nil, err
	}
	return ReadErrata(path)
}

func TestErrata(t *testing.T) {
	dir := t.TempDir()
	errata, err := parseErrata(dir, []byte(`[
		{"question_id": "locomo_3_qa7", "error_type": "WRONG_CITATION", "correct_answer": "same", "correct_evidence": ["D1:02"]},
		{"question_id": "tiny:0", "correct_answer": 2020}]`))
	if err != nil {
		t.Fatal(err)
	}
	if e := errata[0]; e.CaseID != "conv-42:7" || e.WrongAnswer || e.Turns[0] != "D1:2" {
		t.Errorf("wrong evidence was read as %+v", e)
	}
	if e := errata[1]; e.CaseID != "tiny:0" || !e.WrongAnswer || e.Answer != "2020" {
		t.Errorf("a wrong answer was read as %+v", e)
	}
	if _, err := parseErrata(dir, []byte("\n"+`{"question_id": "tiny:0", "hypothesis": "x"}`)); err == nil || !strings.Contains(err.Error(), "line 2") {
		t.Errorf("an answers file gave %v", err)
	}
}

func TestEveryPublishedErratumFindsItsQuestion(t *testing.T) {
	errata, err := ReadErrata(testenv.Data(t, "locomo/errata-dev.json"))
	if err != nil {
		t.Fatal(err)
	}
	data, err := Load(testenv.Data(t, "locomo/locomo-dev.json"))
	testenv.Must(t, err)
	samples := data.Samples
	fitted := 0
	for _, s := range samples {
		for _, c := range s.Cases {
			for _, e := range errata {
				if e.Fits(c) {
					fitted++
				}
			}
		}
	}
	if fitted != len(errata) {
		t.Errorf("%d of %d errata fit a question", fitted, len(errata))
	}
}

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
	dir := t.TempDir()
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
		got, err := parseErrata(dir, text)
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
			turns := map[string]bool{}
			for _, turn := range s.Turns {
				turns[turn.ID] = true
			}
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
		errata, err := parseErrata(t.TempDir(), []byte(text))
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
