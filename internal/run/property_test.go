package run

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evimem-go/evimem/internal/testenv"
)

func TestAFileCutAnywhereKeepsItsWholeLines(t *testing.T) {
	testenv.Seed(t)
	dir := t.TempDir()
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		var records []Record
		var ends []int
		for _, id := range rapid.SliceOfN(rapid.SampledFrom(header.Selection.Questions), 1, 6).Draw(t, "ids") {
			r := Record{QuestionID: id, Hypothesis: rapid.String().Draw(t, "hypothesis"), Confidence: rapid.Float64Range(0, 1).Draw(t, "confidence")}
			if err := encoder(&text).Encode(r); err != nil {
				t.Fatal(err)
			}
			records, ends = append(records, r), append(ends, text.Len()-len("\n"))
		}
		size := rapid.IntRange(0, text.Len()).Draw(t, "size")
		zeros := strings.Repeat("\x00", rapid.IntRange(0, 2).Draw(t, "zeros"))
		want := map[string]Record{}
		for i, r := range records {
			if ends[i] <= size {
				want[r.QuestionID] = r
			}
		}
		if err := os.WriteFile(filepath.Join(dir, AnswersFile), []byte(text.String()[:size]+zeros), 0o644); err != nil {
			t.Fatal(err)
		}
		got, err := readRecords(dir)
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
	})
}

func TestResumingMendsACutFile(t *testing.T) {
	dir := t.TempDir()
	whole := answer(t, dir, "c", "a", "b")
	if !strings.HasPrefix(whole, `{"question_id":"a"`) {
		t.Fatalf("not in the selection's order:\n%s", whole)
	}
	line := strings.Index(whole, "\n")
	for _, size := range []int{0, strings.Index(whole, "é") + 1, line, line + 9} {
		check(t, os.WriteFile(filepath.Join(dir, AnswersFile), []byte(whole[:size]), 0o644))
		if got := answer(t, dir, "b", "c", "a"); got != whole {
			t.Errorf("cut at %d:\n%s", size, got)
		}
	}
}

// A folder is either refused, or reads the same once its records are written again.
func FuzzFolder(f *testing.F) {
	const run = `{"format": 1, "name": "run", "selection": {"questions": ["a", "b"]}, "usage": [{"role": "answer", "cost_usd": 0.5}]}`
	f.Add(run, `{"question_id": "a", "hypothesis": "é", "rounds": [{"new": [{"turn": "t"}]}]}`+"\r\n"+`{"question_id": "b", "hypo`)
	f.Add("\uFEFF"+run, `{"question_id": "b", "error": "no"}`+"\n\x00")
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, run, answers string) {
		write := func(name, text string) { check(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644)) }
		reread := func(answers string) (string, error) {
			write(AnswersFile, answers)
			log, err := Read(dir)
			if err != nil {
				return "", err
			}
			var text strings.Builder
			for _, r := range log.Records {
				check(t, encoder(&text).Encode(r))
			}
			return text.String(), nil
		}
		write(HeaderFile, run)
		once, err := reread(answers)
		if err != nil {
			if !strings.Contains(err.Error(), dir) {
				t.Errorf("%q names no file", err)
			}
			return
		}
		if twice, err := reread(once); err != nil || twice != once {
			t.Errorf("%s became %s, %v", once, twice, err)
		}
	})
}
