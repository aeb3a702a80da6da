package score

import (
	"testing"

	"github.com/evimem-go/evimem/internal/testenv"
)

func TestPythonFilesScoreAlikeWithAndWithoutData(t *testing.T) {
	dir := testenv.Root(t) + "/testdata/python/"
	data, err := LoadData(dir + "conversation.json")
	if err != nil {
		t.Fatal(err)
	}
	var means []float64
	for _, options := range []Options{{}, {Data: data}} {
		r, err := Open(options, dir+"result-shape.json")
		if err != nil || len(r.Items) != 8 || len(r.Notes()) > 0 || len(r.Select(r.Unanswerable())) == 0 {
			t.Fatalf("got %+v, %v", r, err)
		}
		means = append(means, r.Estimate(F1, r.Headline()).Mean)
	}
	if means[0] != means[1] || means[0] == 0 {
		t.Errorf("F1 is %v", means)
	}
}

func FuzzAnswersFile(f *testing.F) {
	f.Add(`{"question_id": "sample:0", "hypothesis": 7, "evidence_turns": ["D1:1"], "evidence_shown": -4, "confidence": 95}`)
	f.Add(`{"metadata": {"sample_id": "sample", "question_offset": -3}, "results": [{"question": "q", "category": 2}]}`)
	data, _ := SampleData()
	f.Fuzz(func(t *testing.T, text string) {
		var files answerFiles
		if files.add([]byte(text)) != nil {
			return
		}
		if r, err := files.join(data, Options{}); err == nil && len(r.Report([]int{1}, 1).Counts) == 0 {
			t.Error("a result has no questions")
		}
	})
}
