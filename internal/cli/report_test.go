package cli

import (
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/catalog"
)

// pageRuns reads the names of a page's runs, and of its baseline.
func (d *desk) pageRuns(page string) (names []string, baseline string) {
	var content struct {
		Baseline int
		Runs     []struct{ Name string }
	}
	if err := json.Unmarshal([]byte(regexp.MustCompile(`id="content">(.*)</script>`).FindStringSubmatch(page)[1]), &content); err != nil {
		d.Fatal(err)
	}
	for _, r := range content.Runs {
		names = append(names, r.Name)
	}
	return names, names[content.Baseline]
}

func (d *desk) wantsPage(line, baseline string, names ...string) {
	d.Helper()
	if got, base := d.pageRuns(d.do(line + " -o -").stdout); !slices.Equal(got, names) || base != baseline {
		d.Errorf("%s shows %q against %q, want %q against %q", line, got, base, names, baseline)
	}
}

func TestReportPutsASweepInOrder(t *testing.T) {
	d := newDesk(t)
	const sweep = "iris sweep --sample --questions-per-case 3 --embed-model none --rerank-model none --reader-model none "
	d.do(sweep + "--ablations --output-dir ablations")
	var rows []string
	for _, v := range catalog.Ablations() {
		rows = append(rows, v.Label)
	}
	d.wantsPage("iris report ablations/", "+ entity tracking (full)", rows...)

	d.do(sweep + "--grid top_k=10,5 --output-dir grid")
	d.wantsPage("iris report grid", "top_k=10", "top_k=5", "top_k=10")
	d.wantsPage("iris report grid --baseline top_k=5", "top_k=5", "top_k=5", "top_k=10")
	d.fails("iris report grid --baseline other", 2, `"top_k=5", "top_k=10"`)

	dirs := d.runs("grid")
	for range dirs {
		slices.Reverse(dirs)
		_, first := d.pageRuns(d.do("iris report -o - " + dirs[0]).stdout)
		if _, baseline := d.pageRuns(d.do("iris report -o - " + strings.Join(dirs, " ")).stdout); baseline != first {
			t.Errorf("the baseline is %q, want the first path's %q", baseline, first)
		}
	}
}

func TestASweepsFolderKeepsItsBaseline(t *testing.T) {
	d := newDesk(t)
	const sweep = "iris sweep --sample --questions-per-case 2 --embed-model none --rerank-model none --reader-model none --output-dir out "
	for _, c := range [][2]string{{"", "top_k=10"}, {"--baseline top_k=7", "top_k=7"}, {"--repeats 2", "top_k=10"}} {
		o := d.do(sweep + "--grid top_k=10,5,7 " + c[0])
		d.contains(o.stdout, `differences from "`+c[1]+`"`)
		d.contains(o.stderr, "iris report out\n")
		d.contains(d.do("iris compare out").stdout, "A: "+c[1]+";")
		d.wantsPage("iris report out", c[1], "top_k=5", "top_k=7", "top_k=10")
	}
}

func TestReportPoolsRepeatsAsCompareDoes(t *testing.T) {
	d := newDesk(t)
	d.do("iris sweep --sample --questions-per-case 3 --grid top_k=10,5 --repeats 2 --output-dir out" + withoutWeights)
	d.wantsPage("iris report out", "top_k=10", "top_k=5", "top_k=10")

	for _, dir := range d.runs("out") { // as the first release wrote them
		d.write(dir+"/run.json", strings.Replace(d.read(dir, "run.json"), `"series"`, `"unknown"`, 1))
	}
	d.wantsPage("iris report out", "top_k=10", "top_k=5", "top_k=10")
}

func TestReportLeavesOutMergedShards(t *testing.T) {
	d := newDesk(t)
	d.writeData("one", "two")
	for _, shard := range []string{"0/2", "1/2"} {
		d.do("iris sweep --data data.json --embed-model none --rerank-model none --reader-model none --grid top_k=5,10 --output-dir out --shard " + shard)
	}
	for _, command := range []string{"score", "compare", "report"} {
		d.fails("iris "+command+" out", 1, "4 shards", "iris merge")
	}
	d.do("iris score " + d.runs("out")[0])
	d.do("iris merge out")
	d.wantsPage("iris report out", "top_k=5", "top_k=5", "top_k=10")
}

func TestReportOfAnAnswersFile(t *testing.T) {
	d := newDesk(t)
	const answers = `{"question_id":"sample:0","hypothesis":"a guess"}` + "\n"
	d.write("theirs.jsonl", answers)
	o := d.do("iris report theirs.jsonl --sample --title Draft")
	d.contains(o.stdout, "report.html")
	d.contains(o.stderr, "missing")
	d.contains(d.read("report.html"), "<h1>Draft</h1>", "a guess", "our local judge")

	d.fails("iris report theirs.jsonl --sample -o theirs.jsonl", 2, "left alone")
	if d.read("theirs.jsonl") != answers {
		t.Error("the answers were overwritten")
	}
	d.fails("iris report theirs.jsonl --sample -o .", 2, "folder")
	d.fails("iris report", 2, "name a run")
	d.fails("iris report absent -o none.html", 1, "absent does not exist")
	if _, err := os.Stat("none.html"); err == nil {
		t.Error("a page was written for a path that does not exist")
	}
}

func TestReportOfFailuresIsWrittenAndFails(t *testing.T) {
	d := newDesk(t)
	d.write("failed.jsonl", `{"question_id":"sample:0","hypothesis":"","error":"no server"}`)
	d.fails("iris report failed.jsonl --sample -o pages/failed.html", 1, "failed")
	d.contains(d.read("pages", "failed.html"), "no server")
}
