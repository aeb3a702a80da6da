package cli

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evimem-go/evimem/model/modeltest"
)

func TestSweepSetsEachLoopBesideItsOwnSinglePass(t *testing.T) {
	d := newDesk(t)
	d.writeData("a", "b", "c")
	rows, err := csv.NewReader(strings.NewReader(d.do("iris sweep --data data.json --every 2 --systems bm25,hybrid,gold --format csv" + noModels).stdout)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	column := func(name string) (cells []string) {
		for _, row := range rows[1:] {
			cells = append(cells, row[slices.Index(rows[0], name)])
		}
		return cells
	}
	if got := strings.Join(column("configuration"), "|"); got != "bm25|bm25 + IRIS|hybrid|hybrid + IRIS|gold (upper bound)" {
		t.Errorf("the rows are %s", got)
	}
	for i, change := range column("F1 change") {
		if compared := change != ""; compared != (i%2 == 1) {
			t.Errorf("row %d has the change %q", i, change)
		}
	}
	if recall := column("recall in 2500 tokens")[4]; !strings.HasPrefix(recall, "100") {
		t.Errorf("the gold's recall is %s", recall)
	}
	if slices.Contains(column("context tokens"), "0") {
		t.Error("a row has no context")
	}
	for path := range d.files("cache/bm25") {
		if strings.HasPrefix(path, "cache/bm25/b_") {
			t.Error("--every 2 built the second sample")
		}
	}
}

func TestTheUpperBoundIsMarkedWhereverItIsScored(t *testing.T) {
	d := newDesk(t)
	d.contains(d.do("iris run --sample --system gold --output-dir out"+noModels).stdout, "upper bound")
	log := d.log("out")
	if !log.Run.UpperBound {
		t.Error("run.json does not mark it")
	}
	if len(log.Run.ResultFiles) > 0 {
		t.Error("it wrote IRRv5 files, which cannot mark it")
	}
	scored := d.do("iris score " + log.Dir)
	d.contains(scored.stdout+scored.stderr, "upper bound")
	d.do("iris report " + log.Dir)
	d.contains(d.read("report.html"), "(upper bound)")
}

func TestSystemsRefuseWhatTheyCannotDo(t *testing.T) {
	d := newDesk(t)
	d.fails("iris run --sample --system full-context", 2, "needs a chat model")
	d.fails("iris run --sample --system gold --strategy iris", 2, "cannot go with --strategy iris")
	d.fails("iris run --sample --strategy twice", 2, "iris, once")
	d.fails("iris sweep --sample --systems bm25,bm26", 2, `unknown system "bm26"`)

	d.fails("iris sweep --sample --system bm25 --ablations", 2, "takes apart evimem")
	d.fails("iris sweep --sample --system bm25 --signals", 2, "needs the hybrid search")

	d.writeData("a")
	d.fails("iris add --db own.db data.json --set system=bm25"+noModels, 1, "always evimem")
	d.do("builddb --data data.json --system bm25 --db one.db" + noModels)
	before := d.read("one.db")
	d.fails("iris run --sample --system bm25 --db one.db"+noModels, 1, "other data", "--rebuild")
	d.fails("iris run --data data.json --system dense --db one.db --rebuild"+noModels, 1, `a memory of "bm25"`)
	d.fails("iris run --data data.json --db one.db --rebuild"+noModels, 1, "not a LaceMem memory")
	if d.read("one.db") != before {
		t.Error("a refused database was changed")
	}
	d.do("iris run --sample --system bm25 --db one.db --rebuild --no-answer" + noModels)
}

func TestOnePassMakesOneCallAsTheDryRunSays(t *testing.T) {
	d := newDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	for _, system := range []string{"bm25", "full-context", "gold"} {
		line := "iris run --sample --questions-per-case 3 --model m --system " + system + p.flags
		if estimate := strings.Fields(d.do(line + "--dry-run").stdout); !strings.Contains(strings.Join(estimate, " "), "answer m 3 ") || len(p.fresh()) > 0 {
			t.Errorf("%s: the dry run says %v", system, estimate)
		}
		d.do(line)
		calls := p.fresh()
		if len(calls) != 3 || count(calls, "answer") != 3 {
			t.Fatalf("%s: %d calls, %d of them for an answer", system, len(calls), count(calls, "answer"))
		}
		if whole := strings.Contains(calls[0].User, "[60]"); whole != (system == "full-context") {
			t.Errorf("%s: shows the whole history: %v", system, whole)
		}
	}
	d.fails("iris run --sample --model m --system full-context --set window=2500"+p.flags, 1, "does not fit", "full_context.window is 2500")
	if calls := p.fresh(); len(calls) > 0 {
		t.Errorf("a history that does not fit cost %d calls", len(calls))
	}
}

func TestREMOIsBuiltOnceSearchedBothWaysAndExported(t *testing.T) {
	d := newDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	summaries := func() int {
		return len(slices.DeleteFunc(p.Calls(), func(c modeltest.Call) bool { return !strings.Contains(c.User, "<material>") }))
	}
	run := "iris run --sample --questions-per-case 2 --no-cache --system remo --db remo.db" + p.flags
	d.do(run)
	built := summaries()
	if d.do(run + "--strategy iris --set remo.beam=1"); built == 0 || summaries() != built {
		t.Errorf("%d summaries after one run, %d after two", built, summaries())
	}
	d.fails(run+"--set remo.cluster_size=8", 1, "cluster_size 5", "--rebuild")
	d.fails(run+"--set remo.beam=0", 2, "beam")

	d.contains(d.do("iris tree --db remo.db folders").stdout, "files in folders")
	d.contains(d.read("folders/L3_summaries/summary_000001.yaml"), "content: ", "- pair_000001.yaml", "vector: [")
	d.fails("iris tree --db remo.db folders", 1, "not empty")
	d.fails("iris tree --db absent.db other", 1, "absent.db")
	d.fails("iris tree --db remo.db", 2, "one new folder")
	if _, err := os.Stat("other"); err == nil {
		t.Error("a failed export left a folder")
	}
}

func TestAnExternalServersFailureIsNoAbstention(t *testing.T) {
	d := newDesk(t)
	var added, searchStatus atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/search" {
			w.WriteHeader(int(searchStatus.Load()))
			fmt.Fprint(w, `{"results": [{"id": 3, "memory": "Moved to a new town"}]}`)
			return
		}
		fmt.Fprintf(w, `{"results": [{"id": %d}]}`, added.Add(1))
	}))
	defer server.Close()
	run := "iris run --sample --questions-per-case 1 --output-dir out --system external"
	d.fails(run, 2, "external.url")
	run += " --set external.url=" + server.URL
	if d.do(run + " --dry-run"); added.Load() > 0 {
		t.Error("a dry run sent turns")
	}

	searchStatus.Store(http.StatusBadRequest)
	d.fails(run, 1)
	d.contains(d.answers("out"), `"abstained":false`, "status 400")
	sent := added.Load()
	searchStatus.Store(http.StatusOK)
	d.do(run)
	if d.contains(d.answers("out"), `"evidence_turns":["D1:3"]`); added.Load() != sent {
		t.Error("turns were sent again")
	}
	added.Store(0) // the server starts anew
	if d.do(run + " --label changed"); added.Load() != sent || len(d.runs("out")) != 2 {
		t.Errorf("under a new label %d of %d turns were sent, and there are %d runs", added.Load(), sent, len(d.runs("out")))
	}
}
