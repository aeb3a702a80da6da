package cli

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model/modeltest"
)

func firstColumn(t *testing.T, text string) []string {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	var cells []string
	for _, row := range rows[1:] {
		cells = append(cells, strings.TrimPrefix(row[0], "'"))
	}
	return cells
}

func TestAblationsShareWorkAndResume(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	command := "iris sweep --ablations --data data.json --output-dir out" + p.flags
	o := d.do(command + "--format csv")
	want := []string{
		"single pass", "+ loop, no tiers", "+ tiers", "+ temporal rules", "+ entity tracking (full)",
		"raw turns, BM25", "no edges", "generic re-query", "no anchor path",
	}
	if got := firstColumn(t, o.stdout); !slices.Equal(got, want) {
		t.Errorf("rows %q, want %q", got, want)
	}
	_, report, _ := strings.Cut(o.stderr, "every question:\n")
	d.contains(report, "iris report out\n")
	d.do(report)
	if len(d.runs("out")) != len(want) {
		t.Errorf("%d folders for %d configurations", len(d.runs("out")), len(want))
	}
	sent := map[string]bool{}
	for _, c := range p.fresh() {
		if !c.Embed && sent[c.Body] {
			t.Errorf("a %s request was paid for twice", c.Prompt)
		}
		sent[c.Body] = true
	}

	d.contains(d.do(command+"--format latex --by-category").stdout, `\toprule`, "2 temporal")
	d.contains(d.do(command+"--format markdown --metric recall").stdout, "| single pass", "recall@10 change")
	d.contains(d.do("iris compare out").stdout, "A: + entity tracking (full); B: single pass")
	d.do("iris run --data data.json --output-dir out --no-edges" + p.flags)
	if len(p.fresh()) > 0 || len(d.runs("out")) != len(want) {
		t.Error("finished configurations were run again")
	}
}

func TestSweepFromFlagsAndFile(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	d.write("grid.yaml", "data: data.json\nno_answer: yes\nruns:\n  - label: ours\n  - preset: paper\ngrid:\n  top_k: [3, 5]\n")
	for flags, want := range map[string][]string{
		"grid.yaml": {"ours, top_k=3", "ours, top_k=5", "preset=paper, top_k=3", "preset=paper, top_k=5"},
		"--data data.json --grid top-k=2,4 --grid tiers=off": {"top-k=2, tiers=off", "top-k=4, tiers=off"},
	} {
		if got := firstColumn(t, d.do("iris sweep --format csv "+flags).stdout); !slices.Equal(got, want) {
			t.Errorf("%s: rows %q, want %q", flags, got, want)
		}
	}
	rows := firstColumn(t, d.do("iris sweep --format csv --data data.json --signals --no-answer"+d.provider(modeltest.ServerOptions{}).flags).stdout)
	if rows[0] != "full" || !slices.Contains(rows, "no speaker signal") {
		t.Errorf("rows %q", rows)
	}
}

func TestMergedShardsEqualTheUnshardedRun(t *testing.T) {
	d := newDesk(t)
	d.writeData("a", "b", "c")
	p := d.provider(modeltest.ServerOptions{})
	command := "iris run --data data.json --no-cache" + p.flags
	d.do(command + "--output-dir whole")

	for _, shard := range []string{"0/4", "2/4", "3/4"} { // the last has no conversation
		d.do(command + "--output-dir parts --db shards/{sample_id}.db --shard " + shard)
	}
	d.fails("iris merge parts", 1, "missing shard 1/4")
	d.fails("iris score parts", 1, "3 shards", "iris merge")
	t.Setenv("JOB_COMPLETION_INDEX", "1")
	d.do(command + "--output-dir elsewhere --shard auto/4")

	answers := filepath.Join(d.log("elsewhere").Dir, run.AnswersFile)
	finished := d.read(answers)
	d.write(answers, finished[:len(finished)/2])
	d.fails("iris merge parts elsewhere", 1, "shard 1/4 has unanswered")
	d.write(answers, finished)

	merged := strings.TrimSpace(d.do("iris merge parts elsewhere").stdout)
	if whole := d.log("whole"); d.answers(merged) != d.answers("whole") || filepath.Base(merged) != filepath.Base(whole.Dir) {
		t.Errorf("%s differs from %s", merged, whole.Dir)
	}
	if got, want := d.do("iris score parts").stdout, d.do("iris score whole").stdout; got != want {
		t.Errorf("the folder with the merged run scores\n%s\nwant\n%s", got, want)
	}
	d.contains(d.do("iris compare whole parts").stdout, "same metric (1)")
	p.fresh()
	d.do(command + "--output-dir parts")
	if len(p.fresh()) > 0 {
		t.Error("the merged run is not taken as finished")
	}
}

func TestShardsWithAFailedQuestionMerge(t *testing.T) {
	d := newDesk(t)
	d.writeData("a", "b")
	p := d.provider(modeltest.ServerOptions{})
	p.instead(func(c modeltest.Call) *modeltest.Response {
		if strings.Contains(asked(c), "cousin") {
			return &modeltest.Response{Status: 400}
		}
		return nil
	})
	command := "iris run --data data.json" + p.flags
	for _, flags := range []string{"whole", "parts --shard 0/2", "parts --shard 1/2"} {
		d.fails(command+"--output-dir "+flags, 1, "questions failed")
	}
	merged := strings.TrimSpace(d.fails("iris merge parts", 1, "2 of 16 questions failed").stdout)
	if got, want := d.fails("iris score parts", 1, "2 of 16").stdout, d.try("iris score whole").stdout; got != want {
		t.Errorf("the merged run scores\n%s\nwant\n%s", got, want)
	}

	p.instead(func(modeltest.Call) *modeltest.Response { return nil })
	d.do(command + "--output-dir parts")
	mended := d.answers(merged) + d.read(merged, run.DetailsFile)
	if d.do("iris merge parts"); d.answers(merged)+d.read(merged, run.DetailsFile) != mended {
		t.Error("merging again undid the answers that were got since")
	}

	for _, shard := range []string{"0/3", "1/3", "2/3"} {
		d.do(command + "--output-dir thirds --shard " + shard)
	}
	testenv.Must(t, os.RemoveAll(merged))
	d.do("iris merge parts thirds") // takes the split without failures
}

func TestMergeSaysHowShardsDiffer(t *testing.T) {
	d := newDesk(t)
	d.writeData("a", "b")
	for i := range 2 {
		d.do(fmt.Sprintf("iris run --data data.json --output-dir node%d --shard %[1]d/2", i) + d.provider(modeltest.ServerOptions{}).flags)
	}
	d.fails("iris merge node0 node1", 1, "missing shard", "another configuration", "differs in base_url, models")
}

func TestMergingLeavesDeletedCostsUnknown(t *testing.T) {
	d := newDesk(t)
	d.writeData("a", "b")
	for _, shard := range []string{"0/2", "1/2"} {
		d.do("iris run --data data.json --output-dir parts --shard " + shard + keywordsOnly)
	}
	shards := d.runs("parts")
	questions := len(must(run.Read(shards[0])).Records) // of each
	for i, shard := range shards {
		if err := os.Remove(filepath.Join(shard, run.DetailsFile)); err != nil {
			t.Fatal(err)
		}
		merged := strings.TrimSpace(d.do("iris merge parts").stdout)
		if log := must(run.Read(merged)); !log.Run.Complete || len(log.Records) != 2*questions {
			t.Errorf("the merged run has %d answers, want %d", len(log.Records), 2*questions)
		}
		// An empty detail would count as a question that cost nothing.
		if got, want := len(must(run.ReadDetails(merged))), (1-i)*questions; got != want {
			t.Errorf("with %d of 2 files deleted, %d questions have a cost, want %d", i+1, got, want)
		}
		d.do("iris score " + merged)
	}
}

func TestShardedBuildAndSweep(t *testing.T) {
	d := newDesk(t)
	d.writeData("a", "b", "c")
	p := d.provider(modeltest.ServerOptions{})
	const data = " --data data.json --db dbs/{sample_id}.db "
	sweep := "iris sweep --grid top_k=2,4" + data + p.flags
	for i, shard := range []string{"0/2", "1/2"} {
		d.do("builddb --no-embed --shard " + shard + data + p.flags)
		if files := must(os.ReadDir("dbs")); len(files) != 2+i {
			t.Errorf("after shard %s there are %d databases", shard, len(files))
		}
		o := d.do("precompute --model text-embedding-3-small --base-url " + p.URL + "/v1 --shard " + shard + data)
		if strings.Count(o.stdout, "\n") != 2-i {
			t.Errorf("precompute of shard %s:\n%s", shard, o.stdout)
		}
		d.do(sweep + "--output-dir parts --shard " + shard)
	}
	d.do("iris merge parts")
	merged := d.do(sweep + "--output-dir parts")
	if strings.Contains(merged.stderr, "answering") || merged.stdout != d.do(sweep+"--output-dir whole").stdout {
		t.Errorf("the merged sweep is not the whole one:\n%s", merged.stderr)
	}
}

func TestSweepNamesTheRowsThatChangedNothing(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	// Without vectors there are no similarity edges to switch off.
	d.write("rows.yaml", "runs:\n  - label: base\n  - {label: idle, search: {edges: false}}\n  - {label: narrow, iris: {top_k: 1}}\n")
	o := d.do("iris sweep rows.yaml --data data.json --embed-model none --rerank-model none --reader-model none")
	d.contains(o.stdout, `No answer, round count or evidence changed under "idle".`)
}

func TestASweepAmongOtherRunsListsItsOwn(t *testing.T) {
	d := newDesk(t)
	few := " --sample --questions-per-case 1 --output-dir out"
	d.do("iris run" + few)
	other := d.log("out").Dir
	_, report, _ := strings.Cut(d.do("iris sweep --grid top_k=5,7"+few).stderr, "iris report")
	if strings.Count(report, "out/") != 2 || strings.Contains(report, other) {
		t.Errorf("the command is iris report%s", report)
	}
}
