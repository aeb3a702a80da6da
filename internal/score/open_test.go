package score

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
)

func TestPythonFilesScoreAlikeWithAndWithoutData(t *testing.T) {
	dir := testenv.Root(t) + "/testdata/python/"
	data, err := locomo.Load(dir + "conversation.json")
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

func TestAnswersReadTheSameInAnyLayout(t *testing.T) {
	testenv.Seed(t)
	rapid.Check(t, func(t *rapid.T) {
		var want []run.Record
		var objects []string
		indent := rapid.SampledFrom([]string{"", "\t"}).Draw(t, "indent")
		for i := range rapid.IntRange(1, 4).Draw(t, "answers") {
			record := run.Record{QuestionID: fmt.Sprint("a:", i), Hypothesis: rapid.String().Draw(t, "text"), EvidenceTurns: []string{"t"}, EvidenceShown: 1}
			line := map[string]any{"question_id": record.QuestionID, "hypothesis": record.Hypothesis, "evidence_turns": record.EvidenceTurns, "other": 1}
			switch rapid.SampledFrom([]string{"text", "number", "list", "null", "abstention", "error"}).Draw(t, "kind") {
			case "text":
				line["error"] = rapid.SampledFrom([]any{nil, false, ""}).Draw(t, "no error")
			case "number":
				line["hypothesis"], record.Hypothesis = 2020, "2020"
			case "list":
				line["hypothesis"], record.Hypothesis = []any{record.Hypothesis, 3}, record.Hypothesis+", 3"
			case "null":
				line["hypothesis"], record.Hypothesis, record.Error = nil, "", "the hypothesis is null"
			case "abstention":
				line["hypothesis"], line["abstained"], record.Hypothesis, record.Abstained = nil, true, memory.NotMentioned, true
			case "error":
				line["error"], record.Error = "timeout", "timeout"
			}
			object, err := json.Marshal(line)
			if indent != "" {
				object, err = json.MarshalIndent(line, "", indent)
			}
			if err != nil {
				t.Fatal(err)
			}
			want, objects = append(want, record), append(objects, string(object))
		}
		for _, text := range []string{strings.Join(objects, "\n"), strings.Join(objects, "\r\n\r\n") + "\r\n", "[" + strings.Join(objects, ",") + "]"} {
			var files answerFiles
			if err := files.add([]byte(text)); err != nil || len(files.lines.Warnings) > 0 || !reflect.DeepEqual(files.lines.Records, want) {
				t.Fatalf("%s: got %+v, %v", text, files, err)
			}
		}
	})
}

func TestNumbersInOtherFormsAreReadAndOtherTypesNamed(t *testing.T) {
	var files answerFiles
	testenv.Must(t, files.add([]byte(`
		{"question_id": "a", "hypothesis": "x", "confidence": "0.5", "iterations": 2.0, "evidence_turns": ["s", "t"], "evidence_shown": 1.0}
		{"question_id": "b", "hypothesis": "x", "confidence": "n/a", "iterations": 3, "evidence_turns": ["s"], "evidence_shown": "all"}
		{"question_id": "c", "hypothesis": "x", "confidence": null, "evidence_turns": [7]}`)))
	want := []run.Record{
		{QuestionID: "a", Hypothesis: "x", Confidence: 0.5, Iterations: 2, EvidenceTurns: []string{"s", "t"}, EvidenceShown: 1},
		{QuestionID: "b", Hypothesis: "x", Iterations: 3, EvidenceTurns: []string{"s"}, EvidenceShown: 1},
		{QuestionID: "c", Hypothesis: "x"},
	}
	if !reflect.DeepEqual(files.lines.Records, want) {
		t.Errorf("got %+v", files.lines.Records)
	}
	if got := fmt.Sprint(files.lines.Warnings); !regexp.MustCompile(`^[^"]*"confidence"[^"]*"evidence_shown"[^"]*"evidence_turns"[^"]*$`).MatchString(got) {
		t.Errorf("the warnings are %s", got)
	}
}

// Whatever is accepted must give figures that can be printed, which NaN cannot.
func FuzzAnswersFile(f *testing.F) {
	f.Add(`{"question_id": "sample:0", "hypothesis": 7, "evidence_turns": ["D1:1"], "evidence_shown": -4, "confidence": 95, "rounds": [{}, {}]}`, true)
	for _, withData := range []bool{true, false} {
		f.Add(`{"metadata": {"sample_id": "sample", "question_offset": -3}, "results": [{"question": "q", "category": 2, "confidence": 1}]}`, withData)
	}
	sample, err := locomo.Benchmark().Load(context.Background(), datasets.Source{Builtin: true})
	testenv.Must(f, err)
	f.Fuzz(func(t *testing.T, text string, withData bool) {
		var files answerFiles
		if files.add([]byte(text)) != nil {
			return
		}
		data := sample
		if !withData && len(files.lines.Records) == 0 {
			data = nil
		}
		r, err := Options{}.joinFiles(data, files)
		if err != nil {
			return
		}
		report := r.Figures([]int{1}, 1)
		if _, err := json.Marshal(report); err != nil || len(report.Counts) == 0 {
			t.Errorf("got %+v, %v", report, err)
		}
	})
}

func TestAnAnswersFileAsPythonOnWindowsWritesIt(t *testing.T) {
	data, err := locomo.Benchmark().Load(context.Background(), datasets.Source{Builtin: true})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(t.TempDir(), "answers.jsonl")
	line := fmt.Sprintf("{\"question_id\": %q, \"hypothesis\": \"\xc4\xe0\", \"loss\": NaN, \"ranks\": [-Infinity]}\r\n", data.Cases()[0].ID)
	if err := os.WriteFile(path, []byte(line), 0o600); err != nil {
		t.Fatal(err)
	}
	r, err := Open(Options{Data: data, Encoding: "windows-1251"}, path)
	if err != nil || r.Items[0].Record.Hypothesis != "Да" {
		t.Errorf("got %+v, %v", r, err)
	}
}
