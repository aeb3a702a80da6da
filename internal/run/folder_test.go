package run

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/memory"
)

var check = testenv.Must

var header = Header{Name: "run", Selection: Selection{Questions: []string{"a", "b", "c"}}}

// answer gives each question that has none an answer, in the order given.
func answer(t testing.TB, dir string, ids ...string) string {
	t.Helper()
	w, err := Open(dir, header, false)
	check(t, err)
	for _, id := range ids {
		if !w.Answered(id) {
			check(t, w.Add(NewRecord(id, memory.Question{}, memory.Answer{Text: "é <" + id + ">"}), Detail{QuestionID: id}))
		}
	}
	check(t, w.Close())
	content, err := os.ReadFile(filepath.Join(dir, AnswersFile))
	check(t, err)
	return string(content)
}

func TestRecordGroupsEvidenceByTurn(t *testing.T) {
	tuple := func(id, turn, session string, linked bool) memory.Evidence {
		return memory.Evidence{ID: id, Linked: linked, Facts: []memory.Fact{{Subject: id, Predicate: "is"}}, Turns: []memory.Turn{{ID: turn, Session: session}}}
	}
	a, b, c, d := tuple("a", "t2", "s1", false), tuple("b", "t2", "s1", true), tuple("c", "t9", "s3", true), tuple("d", "t1", "s1", false)
	got := NewRecord("q", memory.Question{}, memory.Answer{
		Evidence: []memory.Evidence{a, b, d, c}, Shown: 3,
		Rounds: []memory.Round{{Pool: []memory.Evidence{a, b, c}}, {Pool: []memory.Evidence{a, b, d, c}}},
	})
	want := Record{
		QuestionID: "q", Tier: memory.None, Iterations: 2,
		EvidenceTurns: []string{"t2", "t1", "t9"}, EvidenceSessions: []string{"s1", "s3"}, EvidenceShown: 2,
		Rounds: []Round{
			{New: []Found{{"t2", []string{"a is", "b is"}, false}, {"t9", []string{"c is"}, true}}, Pool: []string{"t2", "t9"}},
			{New: []Found{{"t1", []string{"d is"}, false}}, Pool: []string{"t2", "t1", "t9"}},
		},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestFailureKeepsEveryKey(t *testing.T) {
	var line strings.Builder
	check(t, encoder(&line).Encode(NewFailure("q", memory.Question{}, errors.New("no"))))
	const want = `{"question_id":"q","hypothesis":"","abstained":false,"tier":"NONE","confidence":0,"iterations":0,` +
		`"evidence_turns":[],"evidence_sessions":[],"evidence_shown":0,"error":"no"}` + "\n"
	if line.String() != want {
		t.Errorf("got %s", line.String())
	}
}

func TestDamageIsNamedAndLeftAlone(t *testing.T) {
	const a = `{"question_id": "a"}`
	for _, c := range []struct{ file, content, want string }{
		{AnswersFile, a + "\n{broken\n" + a, "answers.jsonl:2"},
		{AnswersFile, a + "\n{}\n", "no question_id"},
		// None of these was cut short, so none may pass for a crash's last line and be dropped.
		{AnswersFile, a + "\r" + a + "\r", "answers.jsonl:1"},
		{AnswersFile, "[" + a + "]", "answers.jsonl:1"},
		{AnswersFile, `{"question_id": "a", "confidence": "0.5"}`, "answers.jsonl:1"},
		{HeaderFile, `{"format": 2, "name": 7}`, "update it"},
	} {
		dir := t.TempDir()
		answer(t, dir, "a")
		path := filepath.Join(dir, c.file)
		check(t, os.WriteFile(path, []byte(c.content), 0o644))
		if _, err := Open(dir, header, false); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want %q", c.file, err, c.want)
		}
		if content, _ := os.ReadFile(path); string(content) != c.content {
			t.Errorf("%s was changed", c.file)
		}
	}
}

func TestOneWriterAtATime(t *testing.T) {
	dir := t.TempDir()
	first, err := Open(dir, header, false)
	check(t, err)
	if _, err := Open(dir, header, false); !errors.Is(err, ErrLocked) {
		t.Errorf("got %v, want ErrLocked", err)
	}
	check(t, first.Add(Record{QuestionID: "b"}, Detail{QuestionID: "b"}))
	if log, err := Read(dir); err != nil || len(log.Records) != 1 || log.Run.Complete {
		t.Errorf("an answer is not on disk at once: %+v, %v", log, err)
	}
	check(t, first.Close())
	answer(t, dir, "a")
}

func TestUnknownCostStaysUnknown(t *testing.T) {
	got := SumUsage(
		[]Usage{{Role: "b", Calls: 1, Cost: new(1.0)}, {Role: "a", Calls: 1, Cost: new(1.0)}},
		[]Usage{{Role: "b", Calls: 2}, {Role: "a", Calls: 3, Cost: new(0.5)}})
	if diff := cmp.Diff([]Usage{{Role: "a", Calls: 4, Cost: new(1.5)}, {Role: "b", Calls: 3}}, got); diff != "" {
		t.Error(diff)
	}
}
