package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/model/modeltest"
)

// writeGuesses answers the ten first answerable questions of the sample.
func (d *desk) writeGuesses(path, hypothesis string) {
	var lines strings.Builder
	for _, n := range []int{0, 1, 2, 4, 5, 6, 7, 8, 9, 10} {
		fmt.Fprintf(&lines, `{"question_id": "sample:%d", "hypothesis": %q}`+"\n", n, hypothesis)
	}
	d.write(path, lines.String())
}

func TestScoreAndCompareAnswersFiles(t *testing.T) {
	d := newDesk(t)
	d.writeGuesses("a.jsonl", "a guess")
	d.writeGuesses("b.jsonl", "Gauge")
	lines := d.do("iris score b.jsonl --sample --jsonl")
	d.contains(lines.stdout, `{"question_id":"sample:2","f1":1,"correct":true`, `{"question_id":"sample:1","f1":0,"correct":false`)
	d.contains(lines.stderr, "15 missing", "category 5")
	d.contains(d.do("iris score b.jsonl --sample --jsonl --judge none").stdout, `"correct":null`)
	d.contains(d.do("iris score b.jsonl --sample --format csv").stdout, "\nF1,4 single-hop,official,8,12.5,2.2,47.1\n")
	d.contains(d.do("iris score a.jsonl b.jsonl --sample").stdout, "10 duplicate", "scored as one set")
	d.contains(d.do("iris compare a.jsonl b.jsonl --sample").stdout, "+4.0", "B gained 1 and lost 0", "sample:2")
	d.contains(d.do("iris score --audit --sample --known-wrong b.jsonl --format csv").stdout, "b,wrong,10,10,1,10.0", "the gold itself,right,25,25,25")

	d.write("bad.jsonl", d.read("a.jsonl")+`{"question_id": "sample:3"}`)
	d.fails("iris score bad.jsonl --sample", 1, "line 11", "no hypothesis")
	for _, flags := range []string{"--category 6", "--k 0", "--rubric strict", "--judge gpt-4o", "--indices x", "--json --jsonl"} {
		d.fails("iris score a.jsonl --sample "+flags, 2)
	}
	d.fails("iris compare a.jsonl --sample", 2, "two")
}

func TestAJudgesOutageIsNotAnAccuracy(t *testing.T) {
	d := newDesk(t)
	var credit, answered atomic.Int64
	server := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response {
		if credit.Add(-1) < 0 {
			return modeltest.Error(http.StatusPaymentRequired, "no credit")
		}
		answered.Add(1)
		return modeltest.Response{Text: `{"reason": "r", "verdict": "correct"}`}
	}, modeltest.ServerOptions{})
	d.writeGuesses("a.jsonl", "a guess")
	command := "iris score a.jsonl --sample --json --concurrency 1 --judge m --base-url " + server.URL + "/v1"
	for _, judged := range []int64{0, 7} {
		credit.Store(judged)
		o := d.fails(command, 1, fmt.Sprintf("%d of 10 judged", judged))
		var report score.Figures
		if err := json.Unmarshal([]byte(o.stdout), &report); err != nil || report.Scores["F1"][report.Headline].N == 0 {
			t.Fatalf("no F1 (%v):\n%s", err, o.stdout)
		}
		if accuracy, given := report.Scores["m (paper)"][report.Headline]; given {
			t.Errorf("an outage was scored as %+v", accuracy)
		}
	}
	credit.Store(100)
	d.contains(d.do(command).stdout, `"mean": 0.4,`, `"rubric": "paper"`)
	if answered.Load() != 10 {
		t.Errorf("%d verdicts were paid for, want 10", answered.Load())
	}
	d.contains(server.Calls()[0].Body, `"temperature":0`)
}

func TestScoreARunKeepsVerdictsAndChecksItsData(t *testing.T) {
	d := newDesk(t)
	server := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response {
		return modeltest.Response{Text: `{"verdict": "wrong"}`}
	}, modeltest.ServerOptions{})
	d.write("data.json", string(locomo.Sample()))
	d.do("iris run --data data.json --output-dir out")
	d.do("iris score out --judge m --rubric strict --base-url " + server.URL + "/v1")
	calls := len(server.Calls())
	d.contains(d.do("iris score out --diagnose --evidence").stdout, "m (strict)", "kappa", "gold in best 5", "recall in 2500")
	if calls == 0 || len(server.Calls()) != calls {
		t.Errorf("the judge got %d calls, then %d", calls, len(server.Calls()))
	}
	d.write("data.json", strings.Replace(string(locomo.Sample()), `"Gauge"`, `"Meter"`, 1))
	d.fails("iris score out", 1, "has changed", "--data")
}

func TestADryRunCountsTheVerdictsThatWouldBePaidFor(t *testing.T) {
	d := newDesk(t)
	server := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response {
		return modeltest.Response{Text: `{"verdict": "wrong"}`}
	}, modeltest.ServerOptions{})
	d.writeGuesses("a.jsonl", "a guess")
	d.writeGuesses("same.jsonl", "a guess")
	d.do("iris run --sample --questions-per-case 4 --output-dir out")
	judge := " --sample --judge gpt-4o-mini --base-url " + server.URL + "/v1"
	for _, command := range []string{"iris score out", "iris compare a.jsonl same.jsonl --rubric strict", "iris report a.jsonl --rubric lenient", "iris score --audit --audit-size 2"} {
		t.Setenv("IRIS_CACHE", t.TempDir())
		files, before := d.files("."), len(server.Calls())
		estimate := d.do(command + judge + " --dry-run").stdout
		if len(server.Calls()) != before || !maps.Equal(files, d.files(".")) {
			t.Errorf("%s: the dry run called the judge or wrote a file", command)
		}
		d.do(command + judge)
		d.contains(oneLine(estimate), fmt.Sprintf("judge gpt-4o-mini %d ", len(server.Calls())-before), "Total: $0.00")
	}
	d.contains(d.do("iris score out --dry-run"+judge).stdout, "0 calls") // its verdicts are saved
	d.contains(d.do("iris score a.jsonl --sample --judge gpt-4o --dry-run").stdout, "gpt-4o", "Total: $")

	// No made-up reply suits the prompt for BEAM's order of events.
	d.write("beam.jsonl", `{"question_id": "100K-1:event_ordering:0", "hypothesis": "a, b, c"}`)
	beam := filepath.Join(testenv.Root(t), "bench", "clones", "testdata", "beam", "chats", "100K")
	d.contains(oneLine(d.do("iris score beam.jsonl --judge gpt-4o --dry-run --data "+beam).stdout), "judge gpt-4o 1 ")
}

func TestAQuestionIsTheSameHoweverItsAccentsAreEncoded(t *testing.T) {
	d := newDesk(t)
	d.write("chat.csv", "speaker,text\nInés,I paddle.")
	d.write("q.csv", "question,answer\nWhat does Inés do?,paddle")
	d.write("a.jsonl", `{"question_id":"own:0","question":"What does Ine\u0301s do?","hypothesis":"paddle"}`)
	d.contains(d.do("iris score a.jsonl --data chat.csv --questions q.csv --jsonl").stdout, `"f1":1`)
}

func TestASummarySetsBenchmarksSideBySide(t *testing.T) {
	example := filepath.Join(testenv.Root(t), "examples", "benchmark")
	d := newDesk(t)
	d.do("iris run --system bm25 --data everyday-dev --indices allotment --output-dir a")
	d.write("turns.csv", d.read(example, "turns.csv"))
	d.write("questions.jsonl", d.read(example, "questions.jsonl"))
	d.do("iris run --system bm25 --data turns.csv --questions questions.jsonl --output-dir b")
	d.contains(d.do("iris score --summary a b --tokens 500").stdout, "everyday-dev: bm25", "your questions: bm25", "all in 500 tokens", "of these, refused")
}
