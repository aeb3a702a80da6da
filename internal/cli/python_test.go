package cli

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/model/modeltest"
)

func TestResultFileHasEveryKeyOfThePythonRunner(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	d.do("iris run --data data.json --output-dir out" + p.flags)
	ours := d.read(must(filepath.Glob("out/IRRv5_c_????????_??????.json"))[0])
	have := shape(ours)
	for path := range shape(d.fixture("result-shape.json")) {
		if !have[path] {
			t.Errorf("our result file has no %s", path)
		}
	}
	d.contains(ours, `"expected_answer": 2019`, `"expected_answer": "Not mentioned"`, `"adversarial_answer": "greyhound"`)

	d.do("iris run --data data.json --output-dir out --category 2 --question-offset 1 --questions-per-case 5" + p.flags)
	if files := must(filepath.Glob("out/IRRv5_c_Q2-3_Cat2_*.json")); len(files) != 1 {
		t.Errorf("no file is named for the selection: %v", must(filepath.Glob("out/*")))
	}
}

func TestPythonResultsBesideARunAreNotPassedOver(t *testing.T) {
	d := newDesk(t)
	d.writeData("conv-fixture")
	d.do("iris run --data data.json --output-dir out" + keywordsOnly)
	d.do("iris score out") // the run's own IRRv5 file is no second result
	const theirs = "IRRv5_conv-fixture_20250101_000000"
	d.write("out/"+theirs+".json", d.fixture("result-shape.json"))
	d.fails("iris score out", 1, theirs, d.runs("out")[0], "iris compare")
	d.contains(d.do("iris compare out").stdout, "B: "+theirs, "92.1")
	d.do("iris run --sample --questions-per-case 1 --output-dir out" + keywordsOnly)
	d.contains(d.do("iris report out --output -").stdout, theirs)
}

// shape lists the paths of a JSON document with the types found there.
func shape(document string) map[string]bool {
	paths := map[string]bool{}
	var walk func(path string, v any)
	walk = func(path string, v any) {
		switch v := v.(type) {
		case map[string]any:
			for key, child := range v {
				walk(path+"."+key, child)
			}
		case []any:
			paths[path+" list"] = true
			for _, child := range v {
				if _, nested := child.(map[string]any); nested {
					walk(path+"[]", child)
				}
			}
		case string:
			paths[path+" string"] = true
		case float64:
			paths[path+" number"] = true
		default:
			paths[path] = true
		}
	}
	var v any
	if err := json.Unmarshal([]byte(document), &v); err != nil {
		panic(err)
	}
	walk("", v)
	return paths
}

func TestPythonCommandLinesAndDatabases(t *testing.T) {
	for _, name := range []string{"export.sqlite.db", "orm.sqlite.db", "export-bare.sqlite.db"} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t)
			d.writeData("conv-26")
			d.write("locomo/data/locomo10.json", d.read("data.json"))
			const db = "cache/mirix_dbs/conv26.sqlite.db"
			d.write(db, d.fixture(name))
			p := d.provider(modeltest.ServerOptions{})
			t.Setenv("OPENAI_BASE_URL", p.URL+"/v1")
			t.Setenv("OPENAI_API_KEY", "sk-test")
			if name == "export-bare.sqlite.db" {
				d.contains(d.do("iris run --db "+db+" --output-dir bare").stderr, "has no vectors")
				d.do("precompute --db " + db + " --batch-size 10")
			}
			before := d.read(db)
			p.fresh()

			o := d.do("iris --db " + db + " --locomo --indices conv-26 --category 2 --model gpt-4o --provider openai")
			d.contains(o.stderr, "2 of the 24 turns")
			log := d.log("results/memory_retrieval/irr_v5")
			if len(log.Run.NotIndexed["conv-26"]) != 2 || !strings.HasPrefix(log.Run.Models["embed"], "text-embedding-3-small") {
				t.Errorf("not indexed %v, models %v", log.Run.NotIndexed, log.Run.Models)
			}
			d.do("iris run --db " + db + " --preset reference --no-temporal-inference --no-entity-tracking --no-dual-retrieval --max 2")
			d.fails("iris run --rebuild --db "+db, 1, "never replaces")
			if o := d.fails("iris run --sample --db "+db, 1, "none of the 100 turns", "another conversation"); o.stdout != "" {
				t.Errorf("another conversation's memory was scored:\n%s", o.stdout)
			}
			if count(p.fresh(), "extract") > 0 || d.read(db) != before {
				t.Error("the Python version's database was not used as it is")
			}
		})
	}
}

func TestPythonDatabaseWhereThePythonVersionKeepsIt(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	d.write("cache/mirix_dbs/c.sqlite.db", d.fixture("export.sqlite.db"))
	d.contains(d.do("iris run --data data.json --output-dir out").stderr, "KEYWORDS ALONE", "--provider openai")
	if got := d.log("out").Run.Models["extract"]; got != "the Python version" {
		t.Errorf("extracted by %s", got)
	}
	wide := d.provider(modeltest.ServerOptions{Width: 96})
	d.fails("iris run --data data.json --output-dir wide"+wide.flags, 1, "64 dimensions", "96 dimensions")
	if records := d.log("wide").Records; len(records) > 0 {
		t.Errorf("%d questions were recorded with vectors that do not fit", len(records))
	}
}

func TestAPythonDatabaseKeepsTheEmbedderThatPrecomputeGaveIt(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	d.write("c.db", d.fixture("export-bare.sqlite.db"))
	p := d.provider(modeltest.ServerOptions{})
	server := " --base-url " + p.URL + "/v1"
	d.contains(d.do("precompute c.db --model other-embedder"+server).stderr, "cannot search the vectors")
	d.do("iris run --data data.json --db c.db --output-dir out" + server + byRules)
	d.contains(d.log("out").Run.Models["embed"], "other-embedder at ")
	d.fails("iris run --data data.json --db c.db"+p.flags, 1, "other-embedder", "precompute --force")

	p.fresh()
	d.contains(d.do("iris run --data data.json --db c.db"+byRules).stderr, "KEYWORDS ALONE", "other-embedder")
	p.wasNotCalled(t)
}
