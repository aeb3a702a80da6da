package cli

import (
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
}
