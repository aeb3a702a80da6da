package cli

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestBadInputIsRefusedBeforeAnyWork(t *testing.T) {
	d := newDesk(t)
	d.writeData("a", "b")
	d.write("corrupt.db", strings.Repeat("not a database ", 500))
	d.write("wrong.json", `[{"sample_id": "a", "conversation": 3, "qa": []}]`)
	d.write("cut.json", "[\n{\"sample_id\": ")
	d.write("typo.yaml", "iris:\n  topk: 3\n")
	d.write("prompts/anser.tmpl", "")
	before := d.files(".", d.cache)
	for _, c := range []struct {
		line   string
		status int
		words  []string
	}{
		{"iris walk", 2, []string{"walk", "run, sweep"}},
		{"iris run --sample stray", 2, []string{`"stray"`}},
		{"iris run --indices a b --category 2", 2, []string{`"b"`, "commas"}},
		{"iris run --sample --tpo-k 3", 2, []string{"--tpo-k"}},
		{"iris run --sample --top-k", 2, []string{"needs a value"}},
		{"iris run --sample --top-k many", 2, []string{"--top-k", "whole number"}},
		{"iris run --sample --top-k 0", 2, []string{"top_k"}},
		{"iris run --sample --re 2", 2, []string{"--rebuild or --repeats"}},
		{"iris run --sample --category 6", 2, []string{"2 (temporal)"}},
		{"iris run --sample --system nemory", 2, []string{"choices are", "evimem"}},
		{"iris run --sample --preset best", 2, []string{"default, paper, reference"}},
		{"iris run --sample --provider acme", 2, []string{"local, ollama, openai, google_ai"}},
		{"iris run --sample --api-key a-key", 2, []string{"--provider"}},
		{"iris run --sample --provider openai", 2, []string{"OPENAI_API_KEY"}},
		{"iris run --sample --model gpt-4o", 2, []string{"gpt-4o", "OPENAI_API_KEY"}},
		{"iris run --sample --role-model judge=x", 2, []string{"roles.assess"}},
		{"iris run --sample --base-url localhost:8000", 2, []string{"http://"}},
		{"iris run --sample --set iris.depth=3", 2, []string{"iris.top_k"}},
		{"iris run --sample --abstain-threshold NaN", 2, []string{"number"}},
		{"iris run --sample --config typo.yaml", 2, []string{"typo.yaml:2", "iris.top_k"}},
		{"iris run --sample --prompts prompts", 2, []string{"anser.tmpl", "answer.tmpl"}},
		{"iris run --sample --shard 2/2", 2, []string{"I/N"}},
		{"iris run --sample --shard auto", 2, []string{"SLURM_ARRAY_TASK_ID"}},
		{"iris run --sample --concurrency 0", 2, []string{"--concurrency"}},
		{"iris run --sample --data data.json", 2, []string{"only one"}},
		{"iris run --sample --question-offset 500", 2, []string{"no question"}},
		{"iris run --data data.json --indices 0", 2, []string{`"0"`, "a, b"}},
		{"iris run --data data.json --db one.db", 2, []string{"{sample_id}"}},
		{"iris run --data absent.json", 1, []string{"absent.json"}},
		{"iris run --offline", 1, []string{"locomo/data/locomo10.json", "https://"}},
		{"iris run --data wrong.json", 1, []string{"wrong.json", "conversation"}},
		{"iris run --data cut.json", 1, []string{"cut.json", "line"}},
		{"iris run --sample --db corrupt.db", 1, []string{"corrupt.db"}},
		{"iris run --sample --db corrupt.db --rebuild", 1, []string{"corrupt.db"}},
		{"iris sweep --sample", 2, []string{"nothing to sweep"}},
		{"iris sweep --sample --grid top_k=5,0", 2, []string{"top_k=0"}},
		{"iris sweep --sample --grid category=1,2", 2, []string{"not the questions"}},
		{"iris sweep --sample --ablations --format pdf", 2, []string{"latex"}},
		{"iris sweep --sample --signals --preset paper", 2, []string{"hybrid"}},
		{"iris merge prompts", 1, []string{"no shard"}},
		{"builddb --sample --db corrupt.db", 1, []string{"corrupt.db"}},
		{"builddb --data data.json --indices c", 2, []string{"a, b"}},
		{"precompute --db absent.db", 1, []string{"absent.db does not exist"}},
		{"precompute corrupt.db", 1, []string{"corrupt.db"}},
		{"precompute --db dbs/{sample_id}.db", 1, []string{"no database"}},
		{"precompute", 1, []string{"builddb"}},
		{"precompute --db corrupt.db --batch-size 0", 2, []string{"--batch-size"}},
	} {
		o := d.fails(c.line, c.status, c.words...)
		if o.stdout+o.stderr != "" || strings.Contains(o.err.Error(), "\n") {
			t.Errorf("%s printed more than one line: %+v", c.line, o)
		}
		if diff := cmp.Diff(before, d.files(".", d.cache)); diff != "" || d.hubHits.Load() > 0 {
			t.Fatalf("%s downloaded or changed a file: %.500s", c.line, diff)
		}
	}
}

func TestProcessPrintsOneLineAndSetsTheStatus(t *testing.T) {
	d := newDesk(t)
	d.write(".env/pyvenv.cfg", "")
	cmd, stderr := process("iris run --sample --category 9")
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 2 || strings.Count(stderr.String(), "\n") != 1 || !strings.HasPrefix(stderr.String(), "iris: ") {
		t.Errorf("%v:\n%s", err, stderr)
	}
}

func FuzzNormalize(f *testing.F) {
	f.Add("a --top-k=3 --no-tiers -- --b")
	f.Add("--grid x=1 -- - --=")
	command := commandCalled("sweep")
	f.Fuzz(func(t *testing.T, line string) {
		once, err := normalize(command, strings.Split(line, " "))
		if err != nil {
			return
		}
		twice, err := normalize(command, once)
		if diff := cmp.Diff(once, twice); err != nil || diff != "" {
			t.Errorf("not stable: %v %s", err, diff)
		}
	})
}
