package questions

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/importer"
	"github.com/evimem-go/evimem/memory"
)

var (
	lastDay = time.Date(2024, 3, 15, 9, 0, 0, 0, time.UTC)
	turns   = []memory.Turn{{ID: "a", Text: "I’ve got two  bees.", At: lastDay}, {ID: "b", Text: "Two goats here."}}
	table   = "Question;Gold answer;Evidence;Asked at\nWhat do I keep?;bees, goats;\"i've got two bees; b\";\nWhy?;Not mentioned.;;20.03.2024\n"
	lines   = `{"question":"What do I keep?","answer":["bees","goats"],"evidence":["a","goats"]}
{"q":"Why?","a":"unanswerable","date":"2024-03-20"}`
)

func parse(text string) ([]datasets.Case, error) {
	s, err := readSheet([]byte(text), "")
	if err != nil {
		return nil, err
	}
	samples, err := s.samples(map[string]importer.Conversation{"": {Turns: turns, User: "Ana"}}, "")
	if err != nil {
		return nil, err
	}
	return samples[0].Cases, nil
}

func TestEachQuestionIsAskedOfItsOwnConversation(t *testing.T) {
	const said = "conversation_id,id,speaker,text,mood\na,1,Ana,My dog is Rex.,glad\nb,1,Bo,My dog is Pim.,glad\nb,2,Cy,Nice.,glad\n"
	const asked = `{"conversation_id":"b","question":"My dog?","answer":"Pim","evidence":[1],"asker":"bo","level":3}
{"conversation":"a","question":"My dog?","answer":"B","choices":["Pim","Rex"],"evidence":[1]}
{"conversation":"a","question":"My cat?","accept":null}`
	data, err := fromContents(strings.NewReader(said), []byte(asked))
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, s := range data.Samples {
		for _, c := range s.Cases {
			got = append(got, fmt.Sprintf("%s %d %s %q %q %v %t", s.ID, len(s.Turns), c.Question.Asker, c.Question.Text, c.Gold.Answer, c.Gold.Turns, c.Gold.Unanswerable))
		}
	}
	want := []string{
		`b 2 Bo "My dog?" "Pim" [1] false`, `a 1 Ana "My dog?\nA) Pim\nB) Rex" "Rex" [1] false`, `a 1 Ana "My cat?" "" [] true`,
		"these columns of the questions are not read: level", "these columns of the turns are not read: mood",
	}
	if diff := cmp.Diff(want, append(got, data.Warnings...)); diff != "" {
		t.Error(diff)
	}
	if _, err := fromContents(strings.NewReader(said), []byte(`{"conversation":"c","question":"Who?","answer":"Bo"}`)); err == nil || !strings.Contains(err.Error(), "there are a, b") {
		t.Errorf("an unknown conversation: %v", err)
	}
}

func TestANumberIsAnIDOrAPlaceButNeverBoth(t *testing.T) {
	asked := []byte(`{"question":"Who?","answer":"Bo","evidence":[0,1]}`)
	data, err := fromContents(strings.NewReader("id,speaker,text\nx,Ana,Hi\ny,Bo,Ho\n"), asked)
	if err != nil || !slices.Equal(data.Cases()[0].Gold.Turns, []string{"x", "y"}) {
		t.Errorf("got %+v, %v", data, err)
	}
	if _, err := fromContents(strings.NewReader("id,speaker,text\n1,Ana,Hi 0\n2,Bo,Ho\n"), asked); err == nil || !strings.Contains(err.Error(), "no turn has the id 0") {
		t.Errorf("got %v", err)
	}
}

func TestPoolingConversationsIsReported(t *testing.T) {
	said, asked := filepath.Join(t.TempDir(), "t.csv"), filepath.Join(t.TempDir(), "q.csv")
	err := errors.Join(os.WriteFile(said, []byte("conversation,speaker,text\na,Ana,Hi\nb,Bo,Ho"), 0o600), os.WriteFile(asked, []byte("question,answer\nWho?,Bo"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	data, err := Benchmark().Load(t.Context(), datasets.Source{Path: said, Questions: datasets.QuestionFile{Path: asked}})
	if err != nil || !strings.Contains(fmt.Sprint(data.Warnings), "one memory") {
		t.Errorf("got %+v, %v", data, err)
	}
}

func TestQuestionFiles(t *testing.T) {
	want := []datasets.Case{
		{
			ID: "own:0", Question: memory.Question{Text: "What do I keep?", At: lastDay, Asker: "Ana"},
			Gold: datasets.Gold{Answer: "bees, goats", Category: datasets.Category{ID: "answerable"}, Turns: []string{"a", "b"}},
		},
		{
			ID: "own:1", Question: memory.Question{Text: "Why?", At: time.Date(2024, 3, 20, 0, 0, 0, 0, time.UTC), Asker: "Ana"},
			Gold: datasets.Gold{Unanswerable: true, Category: datasets.Category{ID: "unanswerable"}},
		},
	}
	for _, text := range []string{table, lines} {
		got, err := parse(text)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v\n%s", text, err, diff)
		}
	}
}

func TestACategoryHasOneSpelling(t *testing.T) {
	cases, err := parse("question,answer,category\nA?,cafe\u0301,Café\nB?,b,CAFE\u0301")
	if err != nil || cases[1].Gold.Category.ID != "Café" || cases[0].Gold.Answer != "café" {
		t.Errorf("got %+v, %v", cases, err)
	}
}

func TestErrorsNameTheLine(t *testing.T) {
	const head = "question,answer,evidence,date,id\n"
	for text, want := range map[string]string{
		"Who?":                        "question and answer",
		head:                          "no questions",
		head + "Who?,":                "line 2: the answer is missing",
		head + ",Ana":                 "line 2: the question is missing",
		head + "Who?,Ana,two":         `line 2: the evidence "two" is in 2 turns`,
		head + "Who?,Ana,sheep":       "is in 0 turns",
		head + "Who?,Ana,,03/04/22":   "--date-order",
		"q,a,choices\nWho?,Cy,Ana;Bo": "not one of the choices",
		`{"q":"Who?","a":"B","choices":{"A":"Ana","B":"Bo"}}`: "the choices must be text or a list",
		`{"q":"Who?","a":"Bo","rubric":[{"line":"Bo"}]}`:      "the rubric must be text or a list",
		"q,accept\nWho?,(Ana":                                 "missing closing )",
		head + "A?,a,,,x\nB?,b,,,x":                           "line 3: the id",
	} {
		if _, err := parse(text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzQuestions(f *testing.F) {
	f.Add(table)
	f.Add(lines)
	f.Fuzz(func(t *testing.T, text string) {
		cases, _ := parse(text)
		for _, c := range cases {
			if c.Question.Text == "" || c.Gold.Unanswerable == (c.Gold.Answer != "") {
				t.Errorf("%q gives %+v", text, c)
			}
		}
	})
}

func TestARunReadsAlikeOnEveryMachine(t *testing.T) {
	dir, machine := t.TempDir(), time.Local
	defer func() { time.Local = machine }()
	data, o := filepath.Join(dir, "chat.csv"), datasets.QuestionFile{Path: filepath.Join(dir, "q.csv"), Encoding: "cp1251"}
	err := errors.Join(os.WriteFile(data, []byte("speaker,text,time\nAna,\xc4\xe0,1710027000"), 0o600), os.WriteFile(o.Path, []byte("question,answer\nWell?,\xc4\xe0"), 0o600))
	if err != nil {
		t.Fatal(err)
	}
	var sums []string
	for _, hours := range []int{9, -8} {
		time.Local = time.FixedZone("", hours*60*60)
		file, err := Benchmark().Load(t.Context(), datasets.Source{Path: data, Questions: o})
		if err != nil {
			t.Fatal(err)
		}
		o = file.Source.Questions
		if s := file.Samples[0]; o.Timezone != "+09:00" || s.Turns[0].Session != "2024-03-10" || s.Turns[0].Text != "Да" || s.Cases[0].Gold.Answer != "Да" {
			t.Errorf("got %+v in the zone %s", s, o.Timezone)
		}
		sums = append(sums, file.Source.SHA256)
	}
	if want := "7b875bae8777762b5d3bfc12e43ef199200b1b05e6380613c554dde1b8f8007d"; sums[0] != want || sums[1] != want {
		t.Errorf("the checksums are %s, and saved runs have %s", sums, want)
	}
}
