package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evimem-go/evimem/model/modeltest"
)

const privateRun = "--data chat.jsonl --questions q.csv --output-dir out --embed-model none" + byRules

func questionDesk(t *testing.T) *desk {
	d := chatDesk(t)
	d.write("q.csv", "question,answer\nWhat colour is the shed?,ochre")
	return d
}

// usePrivateText runs each kind of command on the user's own text.
func (d *desk) usePrivateText(flags string) {
	d.Helper()
	for _, line := range []string{
		"iris add --db deep/m.db chat.jsonl --embed-model none",
		"iris ask --db deep/m.db Is the shed ochre?" + byRules,
		"iris run --db run.db " + privateRun,
		"iris sweep --grid top_k=3,4 " + privateRun + "--output-dir sweep",
		"iris score out",
		"iris compare sweep",
		"iris report out -o pages/report.html",
		"iris forget --db deep/m.db 1",
	} {
		d.do(line + " " + flags)
	}
	// The in-process embedder is the one that is tried, and this hub has none.
	for _, db := range []string{"deep/m.db", "run.db"} {
		d.fails("precompute "+db+" "+flags, 1, "e5-small")
	}
}

func (p *provider) wasNotCalled(t *testing.T) {
	t.Helper()
	if calls := p.fresh(); len(calls) > 0 {
		t.Fatalf("the server was sent %s", calls[0].Body)
	}
}

func TestOwnTextStaysAtHome(t *testing.T) {
	for name, arrange := range map[string]func(d *desk, url string) (flags string){
		"a .env": func(d *desk, url string) string {
			d.write(".env", "IRIS_PROVIDER=openai\nIRIS_MODEL=m\nIRIS_CONFIG=c.yaml\nOPENAI_BASE_URL="+url+"\nHF_ENDPOINT="+url)
			return ""
		},
		"exported variables": func(d *desk, url string) string {
			d.write("c.yaml", "provider: openai\nroles.extract.base_url: "+url)
			for name, value := range variables("OPENAI_API_KEY=k IRIS_MODEL=m IRIS_CONFIG=c.yaml OPENAI_BASE_URL=" + url) {
				d.Setenv(name, value)
			}
			return ""
		},
		"a file that names no server": func(d *desk, url string) string {
			d.write("e.env", "IRIS_USER=Ana")
			for name, value := range variables("OPENAI_API_KEY=k IRIS_MODEL=m OPENAI_BASE_URL=" + url) {
				d.Setenv(name, value)
			}
			return "--env-file e.env"
		},
		"--provider local": func(d *desk, url string) string {
			for name, value := range variables("IRIS_PROVIDER=openai IRIS_MODEL=m IRIS_EMBED_MODEL=e") {
				d.Setenv(name, value)
			}
			return "--provider local --base-url " + url
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := questionDesk(t)
			p := d.provider(modeltest.ServerOptions{})
			d.usePrivateText(arrange(d, p.URL+"/v1"))
			p.wasNotCalled(t)
		})
	}
}

func variables(pairs string) map[string]string {
	all := map[string]string{}
	for pair := range strings.FieldsSeq(pairs) {
		name, value, _ := strings.Cut(pair, "=")
		all[name] = value
	}
	return all
}

func TestADotEnvChoosesNoJudgeForOwnText(t *testing.T) {
	d := questionDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	d.do("iris run " + privateRun)
	d.write(".env", "OPENAI_BASE_URL="+p.URL+"/v1")
	for _, path := range []string{"out", filepath.Join(d.log("out").Dir, "answers.jsonl")} {
		d.fails("iris score --judge m "+path, 2, "needs a key or a server")
	}
	d.fails("iris score out --judge m --provider local --base-url "+p.URL, 2, "the provider is local")
	p.wasNotCalled(t)
}

func TestOwnTextLeavesWhenAsked(t *testing.T) {
	d := questionDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	d.Setenv("OPENAI_API_KEY", "secret-exported")
	d.write("my.env", "IRIS_MODEL=m\nOPENAI_BASE_URL="+p.URL+"/v1")
	d.do("iris add --db m.db chat.jsonl --embed-model none")
	for _, line := range []string{
		"iris ask --db m.db --env-file my.env" + byRules + "Is the shed ochre?",
		"iris run --provider ollama --model m --base-url " + p.URL + " " + privateRun,
	} {
		d.firstLineIs(d.do(line), "Your text is sent to "+p.URL)
		if calls := p.fresh(); len(calls) == 0 || strings.Contains(fmt.Sprint(calls), "secret-") {
			t.Errorf("%s: want calls without the exported key, got %v", line, calls)
		}
	}
	if cached, _ := filepath.Glob(filepath.Join(d.cache, "*")); len(cached) != 1 || filepath.Base(cached[0]) != "private" {
		t.Errorf("the cache holds %v", cached)
	}
}

func TestAnExportedSecretNeverGoesWhereOnlyADotEnvPoints(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	d.Setenv("OPENAI_API_KEY", "secret-exported")
	const run = "iris run --data data.json --questions-per-case 1 --embed-model none --no-cache --rebuild" + byRules
	for _, c := range [][3]string{ // the file, flags, the key that is sent
		{"OPENAI_BASE_URL=URL", "", ""},
		{"IRIS_BASE_URL=URL\nOPENAI_API_KEY=secret-of-the-file", "", "secret-of-the-file"},
		{"OPENAI_BASE_URL=URL?k=${OPENAI_API_KEY}", "", ""},
		{"IRIS_BASE_URL=URL", "--base-url URL", "secret-exported"},
	} {
		d.write(".env", strings.ReplaceAll(c[0], "URL=URL", "URL="+p.URL+"/v1"))
		d.do(run + strings.ReplaceAll(c[1], "URL", p.URL+"/v1"))
		call := p.fresh()[0]
		if sent := fmt.Sprint(call.Header, call.URL); !strings.Contains(sent, c[2]) || strings.Count(sent, "secret-") > min(len(c[2]), 1) {
			t.Errorf("%q: sent %s", c, sent)
		}
	}
	p.fresh()
	d.fails(run+"--provider openai --api-key secret-typed", 2, "only a .env file names")
	d.write(".env", "IRIS_CONFIG=c.yaml")
	d.fails(run, 2, "IRIS_CONFIG")
	p.wasNotCalled(t)

	var authorization atomic.Value
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorization.Store(r.Header.Get("Authorization"))
		http.NotFound(w, r)
	}))
	defer hub.Close()
	d.Setenv("HF_TOKEN", "secret-hub")
	_ = os.Unsetenv("HF_ENDPOINT") // the desk restores it
	d.write(".env", "HF_ENDPOINT="+hub.URL)
	d.do("builddb --data data.json --provider local")
	if got := authorization.Load(); got != "" {
		t.Errorf("the file's hub was sent %v", got)
	}
}

func TestAnotherToolsDotEnvStopsNothingAndIsNotQuoted(t *testing.T) {
	d := newDesk(t)
	d.write(".env", "source ./other\nOPENAI_API_KEY=\"sk-secret\n")
	if cmd, stderr := process("iris --help"); cmd.Run() != nil {
		t.Error(stderr)
	}
	o := d.do("builddb --sample --no-embed")
	if d.contains(o.stderr, ".env cannot be read"); strings.Contains(o.stderr, "sk-secret") {
		t.Error(o.stderr)
	}
	d.fails("builddb --sample --env-file .env", 2, ".env cannot be read")
}

func TestAMemoryOutlivesItsExtractor(t *testing.T) {
	d := chatDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	d.do("iris add --db m.db chat.jsonl --model retired-model" + p.flags)
	p.instead(func(c modeltest.Call) *modeltest.Response {
		if strings.Contains(c.Body, "retired-model") {
			return new(modeltest.Error(404, "no such model"))
		}
		return nil
	})
	d.write("more.jsonl", `{"speaker":"Ana","text":"I sold my kayak."}`)
	d.contains(d.do("iris add --db m.db more.jsonl"+p.flags).stdout, "1 added")
}

func TestFilesAreForTheirOwnerAlone(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no permission bits")
	}
	d := questionDesk(t)
	before := d.files(".", d.cache)
	d.usePrivateText("")
	d.do("iris run " + privateRun + d.provider(modeltest.ServerOptions{}).flags)
	for path := range d.files(".", filepath.Join(d.cache, "private")) {
		info := must(os.Stat(path))
		if _, old := before[path]; !old && info.Mode().Perm()&fs.FileMode(0o077) != 0 {
			t.Errorf("%s is %v", path, info.Mode())
		}
	}
}

type fullDisk struct{}

func (fullDisk) Write([]byte) (int, error) { return 0, errors.New("no space left") }

func TestOutputThatCannotBeWrittenFails(t *testing.T) {
	d := chatDesk(t)
	for _, line := range []string{
		"iris add --db m.db chat.jsonl --embed-model none", "iris ask --db m.db" + byRules + "Who?", "iris search --db m.db ferry" + byRules,
		"iris --help", "builddb --version", "precompute --help",
	} {
		words := strings.Fields(line)
		if err := Run(d.Context(), words[0], words[1:], fullDisk{}, io.Discard); exitStatus(err) != 1 || !strings.Contains(err.Error(), "no space left") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func TestAReportThatCannotBeWrittenLeavesTheOldOne(t *testing.T) {
	d := questionDesk(t)
	d.do("iris run " + privateRun)
	d.write("report.html", "the old page")
	d.write(".report.html.tmp/in-the-way", "")
	d.fails("iris report out", 1)
	d.contains(d.read("report.html"), "the old page")
}
