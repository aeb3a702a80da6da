package cli

import (
	"bytes"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model/modeltest"
)

var programs = []string{"iris", "builddb", "precompute"}

// TestMain lets the test binary stand in for a program, for the tests that need a real process.
func TestMain(m *testing.M) {
	if name := os.Getenv("EVIMEM_TEST_PROGRAM"); name != "" {
		Main(name)
	}
	os.Exit(m.Run())
}

// A desk is an empty working folder, with no key, an empty cache and a model
// hub that has no models.
type desk struct {
	*testing.T
	cache   string
	hubHits atomic.Int64
}

func newDesk(t *testing.T) *desk {
	d := &desk{T: t, cache: t.TempDir()}
	for _, pair := range os.Environ() {
		name, _, _ := strings.Cut(pair, "=")
		if regexp.MustCompile(`^(IRIS|OPENAI|GEMINI|SLURM|JOB|MEM_EVAL|HF)_`).MatchString(name) {
			t.Setenv(name, "")
			_ = os.Unsetenv(name)
		}
	}
	hub := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		d.hubHits.Add(1)
		http.NotFound(w, r)
	}))
	t.Cleanup(hub.Close)
	t.Setenv("HF_ENDPOINT", hub.URL)
	t.Setenv("IRIS_CACHE", d.cache)
	t.Chdir(t.TempDir())
	return d
}

type outcome struct {
	stdout, stderr string
	err            error
}

// try runs a command line whose words are separated by spaces.
func (d *desk) try(line string) outcome {
	words := strings.Fields(line)
	var stdout, stderr bytes.Buffer
	err := Run(d.Context(), words[0], words[1:], &stdout, &stderr)
	return outcome{stdout.String(), stderr.String(), err}
}

func (d *desk) do(line string) outcome {
	d.Helper()
	o := d.try(line)
	if o.err != nil {
		d.Fatalf("%s: %v\n%s", line, o.err, o.stderr)
	}
	return o
}

// fails runs a command that must end with the status and an error that holds the words.
func (d *desk) fails(line string, status int, words ...string) outcome {
	d.Helper()
	o := d.try(line)
	if got := exitStatus(o.err); got != status {
		d.Fatalf("%s: exit status %d (%v), want %d", line, got, o.err, status)
	}
	d.contains(o.err.Error(), words...)
	return o
}

func (d *desk) contains(text string, words ...string) {
	d.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			d.Errorf("no %q in:\n%s", word, text)
		}
	}
}

func (d *desk) write(path, content string) {
	d.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		d.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		d.Fatal(err)
	}
}

func (d *desk) read(path ...string) string {
	d.Helper()
	content, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		d.Fatal(err)
	}
	return string(content)
}

func (d *desk) fixture(name string) string {
	return d.read(testenv.Root(d), "testdata", "python", name)
}

// files returns the content of every file under the folders.
func (d *desk) files(roots ...string) map[string]string {
	all := map[string]string{}
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if all[path] = ""; err == nil && !entry.IsDir() {
				all[path] = d.read(path)
			}
			return err
		})
		if err != nil {
			d.Fatal(err)
		}
	}
	return all
}

// writeData saves the Python version's small conversation once for each ID, as data.json.
func (d *desk) writeData(ids ...string) {
	var samples []map[string]any
	for _, id := range ids {
		var one []map[string]any
		if err := json.Unmarshal([]byte(d.fixture("conversation.json")), &one); err != nil {
			d.Fatal(err)
		}
		one[0]["sample_id"] = id
		samples = append(samples, one[0])
	}
	d.write("data.json", toJSON(samples))
}

func (d *desk) runs(outputDir string) []string {
	d.Helper()
	dirs, err := run.Find(outputDir)
	if err != nil {
		d.Fatal(err)
	}
	return dirs
}

// log reads the one run in a folder.
func (d *desk) log(outputDir string) *run.Log {
	d.Helper()
	dirs := d.runs(outputDir)
	if len(dirs) != 1 {
		d.Fatalf("%s holds %d runs, want 1", outputDir, len(dirs))
	}
	log, err := run.Read(dirs[0])
	if err != nil {
		d.Fatal(err)
	}
	return log
}

func (d *desk) answers(outputDir string) string {
	d.Helper()
	return d.read(d.log(outputDir).Dir, run.AnswersFile)
}

func toJSON(v any) string {
	text, err := json.Marshal(v)
	if err != nil {
		panic(err)
	}
	return string(text)
}

// A provider is a mock on loopback. It plays every chat role until told otherwise.
type provider struct {
	*modeltest.Server
	flags     string // for chat roles and embeddings, with no in-process model
	interfere atomic.Pointer[func(modeltest.Call) *modeltest.Response]
	seen      int
}

func (d *desk) provider(options modeltest.ServerOptions) *provider {
	d.Setenv("IRIS_TOP_K", "12") // short requests keep the tests quick
	p := &provider{}
	p.Server = modeltest.NewServer(d, func(c modeltest.Call) modeltest.Response {
		if interfere := p.interfere.Load(); interfere != nil {
			if response := (*interfere)(c); response != nil {
				return *response
			}
		}
		return play(c)
	}, options)
	p.flags = " --base-url " + p.URL + "/v1 --embed-model text-embedding-3-small --rerank-model none --reader-model none "
	return p
}

func (p *provider) instead(f func(modeltest.Call) *modeltest.Response) { p.interfere.Store(&f) }

// fresh returns the calls since it was last asked.
func (p *provider) fresh() []modeltest.Call {
	calls := p.Calls()[p.seen:]
	p.seen += len(calls)
	return calls
}

func count(calls []modeltest.Call, prompts ...string) int {
	return len(slices.DeleteFunc(slices.Clone(calls), func(c modeltest.Call) bool { return !slices.Contains(prompts, c.Prompt) }))
}

var (
	numberedTurn = regexp.MustCompile(`(?m)^\[(\d+)\] ([^:]+): (.{1,60})`)
	askedTag     = regexp.MustCompile(`<question>(.*)</question>`)
)

func asked(c modeltest.Call) string {
	if m := askedTag.FindStringSubmatch(c.User); m != nil {
		return m[1]
	}
	return ""
}

// play replies as a function of the request alone, so that a changed request
// shows in the answers. A question takes one, two or three rounds by its length.
// One reply holds the keys of every role, as Gemini's protocol does not name the prompt.
func play(c modeltest.Call) modeltest.Response {
	if c.Embed {
		return modeltest.Response{}
	}
	question := asked(c)
	if question == "" {
		facts := []map[string]any{}
		for _, m := range numberedTurn.FindAllStringSubmatch(c.User, -1) {
			facts = append(facts, map[string]any{"n": json.Number(m[1]), "s": m[2], "p": "said", "o": m[3], "phrase": "", "date": ""})
		}
		return modeltest.Response{Text: toJSON(map[string]any{"facts": facts, "entities": []string{}})}
	}
	digest := crc32.ChecksumIEEE([]byte(c.User))
	tier, round := "PARTIAL", 1+strings.Count(c.User, " attempt ")+strings.Count(c.User, "A further search")
	if round > len(question)%3 {
		tier = []string{"EXACT", "INFERRABLE", "INFERRABLE"}[len(question)%3]
	}
	if strings.Contains(string(c.Schema), `"YES"`) {
		tier = map[bool]string{true: "NO", false: "YES"}[tier == "PARTIAL"]
	}
	query, cited := fmt.Sprint(question, " attempt ", round), []int{}
	searches := []map[string]string{{"move": "part", "text": query}}
	if strings.Contains(c.User, "<messages>") {
		numbers := regexp.MustCompile(`\n\[\d+`).FindAllString(c.User, -1)
		cited = append(cited, len(slices.Compact(slices.Sorted(slices.Values(numbers))))) // the newest, so that the search goes on
		if tier != "PARTIAL" {
			tier, searches = "INFERRABLE", searches[:0] // no message bears the made-up answer out
		}
	}
	return modeltest.Response{Text: toJSON(map[string]any{
		"entities": []string{}, "cited": cited, "working": "a note"[:6*(len(question)%2)], "missing": "a detail", "tier": tier, "confidence": 0.9,
		"searches": searches, "next_query": query, "query": query, "steps": []string{"a step"}[:len(question)%2], "answer": fmt.Sprint("reply ", digest),
	})}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// process prepares a command line to run as a process of its own.
func process(line string) (*exec.Cmd, *bytes.Buffer) {
	words := strings.Fields(line)
	cmd, stderr := exec.Command(must(os.Executable()), words[1:]...), &bytes.Buffer{}
	cmd.Env, cmd.Stderr = append(os.Environ(), "EVIMEM_TEST_PROGRAM="+words[0]), stderr
	return cmd, stderr
}

func commandCalled(name string) command {
	c, _, err := findCommand("iris", []string{name})
	return must(c, err)
}
