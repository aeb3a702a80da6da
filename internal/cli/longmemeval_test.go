package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model/modeltest"
)

const noModels = " --embed-model none --rerank-model none --reader-model none "

func newChatDesk(t *testing.T) *desk {
	data, err := os.ReadFile(filepath.Join(testenv.Root(t), "bench", "longmemeval", "testdata", "tiny.json"))
	if err != nil {
		t.Fatal(err)
	}
	d := newDesk(t)
	d.write("chats.json", string(data))
	return d
}

func TestLongMemEvalFromRunToReport(t *testing.T) {
	d := newChatDesk(t)
	d.contains(d.do("iris run --data chats.json --output-dir a --abstain-threshold 0.15 --concurrency 4"+noModels).stdout, "recall_all@5", "Over the 4 of 5 questions")
	d.do("iris run --data chats.json --output-dir b --abstain-threshold 0.15 --concurrency 1" + noModels)
	if d.answers("a") != d.answers("b") {
		t.Errorf("the answers depend on the concurrency:\n%s\n%s", d.answers("a"), d.answers("b"))
	}
	var got []string
	for _, r := range d.log("a").Records {
		got = append(got, r.QuestionID+": "+r.Hypothesis)
	}
	if want := "now: Graz, before: Lyon, ago: six days ago, advice: cedar blocks, boat_abs: Not mentioned"; strings.Join(got, ", ") != want {
		t.Errorf("got %q", got)
	}
	d.contains(d.answers("a"), `"evidence_turns":["sharegpt_a_2"`, `"evidence_sessions":["sharegpt_a"`)
	if python, _ := filepath.Glob("a/IRRv5*"); len(python) > 0 {
		t.Errorf("the Python version's files are for LoCoMo: %v", python)
	}
	d.contains(d.do("iris score a --evidence").stdout, "Accuracy as LongMemEval counts it", "unofficial", "Over the 3 of 5 questions that have evidence in a user's turn")
	d.contains(d.do("iris compare a b").stdout, "session recall_all@5")
	d.contains(d.do("iris report a -o -").stdout, "<html")
	d.contains(d.do("iris sweep --data chats.json --no-answer --single-pass --grid top_k=1,5"+noModels).stdout, "recall_all@5", "50.0", "100.0")

	d.do("iris run --data chats.json --output-dir c --category knowledge-update --indices before,ago" + noModels)
	if records := d.log("c").Records; len(records) != 1 || records[0].QuestionID != "before" {
		t.Errorf("got %+v", records)
	}
	d.fails("iris run --data chats.json --category update", 2, "knowledge-update")
	d.fails("iris run --data chats.json --indices 0", 2, "now, before")
}

func TestLongMemEvalDenominators(t *testing.T) {
	d := newChatDesk(t)
	d.write("a.jsonl", `{"question_id": "now", "hypothesis": "Lyon"}
{"question_id": "now", "hypothesis": "Lyon, and then Graz", "evidence_sessions": ["sharegpt_a", "answer_home_2", "answer_home_1"]}
{"question_id": "ago", "hypothesis": "a week ago", "evidence_turns": ["answer_home_2_2"]}
{"question_id": "boat_abs", "hypothesis": "You never mentioned a boat."}`)
	var report score.Figures
	if err := json.Unmarshal([]byte(d.do("iris score a.jsonl --data chats.json --all --json").stdout), &report); err != nil {
		t.Fatal(err)
	}
	accuracy := report.ByType["our local judge"]
	for name, pair := range map[string][2]float64{
		"overall":    {accuracy["overall"].Mean, 3.0 / 5},
		"updates":    {accuracy["knowledge-update"].Mean, 1.0 / 2},
		"abstention": {accuracy["abstention"].Mean, 1},
		"sessions":   {report.Scores["session recall_all@5"]["overall"].Mean, 2.0 / 4},
		"ndcg":       {report.Scores["session ndcg_any@5"]["knowledge-update"].Mean, 0.8155 / 2},
		"user turns": {report.Scores["user turn recall_any@5"]["temporal-reasoning"].Mean, 0},
	} {
		if math.Abs(pair[0]-pair[1]) > 1e-4 {
			t.Errorf("%s: got %v, want %v", name, pair[0], pair[1])
		}
	}
	d.contains(d.do("iris score a.jsonl --data chats.json").stdout, "1 missing, scored as 0: before")
}

func TestNoGoldReachesAModelOrAMemory(t *testing.T) {
	d := newChatDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	d.do("iris run --data chats.json" + p.flags)
	gold := regexp.MustCompile(`answer_home|sharegpt|_abs|has_answer|knowledge-update|No boat`)
	calls := p.fresh()
	for _, c := range calls {
		if leak := gold.FindString(toJSON(c)); leak != "" {
			t.Errorf("a %s call holds %q", c.Prompt, leak)
		}
		if c.Prompt == "decide" || c.Prompt == "answer" {
			d.contains(c.User, "Monday 10 June 2024", "<asker>user</asker>")
		}
	}
	memories := d.files("cache")
	for path, content := range memories {
		if leak := gold.FindString(path + content); leak != "" {
			t.Errorf("%s holds %q", path, leak)
		}
	}
	if count(calls, "decide") == 0 || len(memories) < 5 {
		t.Errorf("only %d calls and %d files were checked", len(calls), len(memories))
	}
}

func TestADryRunOfSomeHistoriesCountsThemAll(t *testing.T) {
	d := newDesk(t)
	var instances, many []map[string]any
	testenv.Must(t, json.Unmarshal([]byte(d.read(testenv.Root(t), "bench/longmemeval/testdata/tiny.json")), &instances))
	for i := range 47 {
		instance := maps.Clone(instances[0])
		instance["question_id"] = fmt.Sprint("q", i)
		many = append(many, instance)
	}
	d.write("many.json", toJSON(many))
	d.contains(oneLine(d.do("iris run --data many.json --model gpt-4o --small-model m --dry-run").stdout), "answer gpt-4o 47 ", "assess m 47 to 141 ", "extract m 47 ")
}
