package cli

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/model/modeltest"
)

// stopAtCall runs a process and signals it as the provider gets its nth call.
func (d *desk) stopAtCall(p *provider, line string, n int, signal os.Signal, delay time.Duration) (status int, stderr string) {
	cmd, output := process(line)
	var calls atomic.Int64
	started := make(chan struct{})
	p.instead(func(modeltest.Call) *modeltest.Response {
		if calls.Add(1) == int64(n) {
			<-started
			time.AfterFunc(delay, func() { _ = cmd.Process.Signal(signal) }) // it may have ended
		}
		return nil
	})
	if err := cmd.Start(); err != nil {
		d.Fatal(err)
	}
	close(started)
	_ = cmd.Wait() // the status is returned
	return cmd.ProcessState.ExitCode(), output.String()
}

func TestKilledRunEndsWithTheSameAnswers(t *testing.T) {
	d := newDesk(t)
	sound := d.provider(modeltest.ServerOptions{})
	d.do("iris run --sample --output-dir undisturbed" + sound.flags)

	const concurrency = 4
	flaky := d.provider(modeltest.ServerOptions{FailRate: 0.2, Seed: 1})
	command := fmt.Sprint("iris run --sample --output-dir killed --concurrency ", concurrency, flaky.flags)
	random := rand.New(rand.NewPCG(1, 2))
	kills := 0
	for ; ; kills++ {
		status, stderr := d.stopAtCall(flaky, command, 2+random.IntN(4+4*kills), os.Kill, time.Duration(random.IntN(4000))*time.Microsecond)
		if status == 0 {
			break
		}
		if kills > 60 || status == 2 {
			t.Fatalf("no end after %d kills; status %d:\n%s", kills, status, stderr)
		}
	}
	if kills < 3 {
		t.Errorf("only %d kills", kills)
	}
	if d.answers("killed") != d.answers("undisturbed") {
		t.Error("the answers differ from those of an undisturbed run")
	}
	paid, needed := 0, count(sound.fresh(), "extract", "decide")
	for _, c := range flaky.fresh() {
		if !c.Fault {
			paid += count([]modeltest.Call{c}, "extract", "decide")
		}
	}
	if paid > needed+kills*concurrency {
		t.Errorf("%d kills cost %d calls more than the %d needed", kills, paid-needed, needed)
	}
}

func TestInterruptStopsCleanly(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows cannot send an interrupt to one process")
	}
	d := newDesk(t)
	p := d.provider(modeltest.ServerOptions{Latency: 5 * time.Millisecond})
	command := "iris run --sample --output-dir out --concurrency 2" + p.flags
	status, stderr := d.stopAtCall(p, command, 40, os.Interrupt, 0)
	if status != 1 || !strings.HasSuffix(stderr, "iris: interrupted: the same command goes on from here\n") {
		t.Errorf("status %d:\n%s", status, stderr)
	}
	log := d.log("out")
	if len(log.Records) == 0 || log.Run.Complete || strings.Contains(d.answers("out"), `"error"`) {
		t.Errorf("want some answers and no failure; got %d, complete %v", len(log.Records), log.Run.Complete)
	}
	d.contains(d.do(command).stderr, fmt.Sprintf("Resuming: %d of", len(log.Records)))
}

func TestFullDiskStopsTheRunAndItResumes(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("needs a shell to limit the size of files")
	}
	d := newDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	command := "iris run --sample --no-cache" + p.flags
	d.do(command + "--output-dir undisturbed")

	// A write past the limit fails part of the way, as on a full disk.
	cmd, stderr := process(command + "--output-dir full")
	cmd.Path, cmd.Args = shell, append([]string{"sh", "-c", `ulimit -f 200; exec "$@"`, "sh"}, cmd.Args...)
	if err := cmd.Run(); cmd.ProcessState.ExitCode() != 1 {
		t.Fatalf("%v:\n%s", err, stderr)
	}
	d.contains(stderr.String(), "file too large")
	if log := d.log("full"); len(log.Records) == 0 || log.Run.Complete {
		t.Fatalf("%d answers were kept; want some", len(log.Records))
	}
	d.do(command + "--output-dir full")
	if d.answers("full") != d.answers("undisturbed") {
		t.Error("the answers differ from those of an undisturbed run")
	}
}

func TestFailedQuestionsAreCountedAndTriedAgain(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	p.instead(func(c modeltest.Call) *modeltest.Response {
		if c.Prompt == "decide" && strings.Contains(asked(c), "allergic") {
			return &modeltest.Response{Text: "I would rather not say."}
		}
		return nil
	})
	command := "iris run --data data.json --no-cache --output-dir out" + p.flags
	d.contains(d.fails(command, 1, "1 of 8 questions failed", "c:1").stdout, "1 failed")
	if r := d.log("out").Records[1]; !r.Failed() || r.Abstained || r.Hypothesis != "" {
		t.Errorf("the failure is recorded as %+v", r)
	}
	p.interfere.Store(nil)
	p.fresh()
	d.do(command)
	for _, c := range p.fresh() {
		if !c.Embed && !strings.Contains(asked(c), "allergic") {
			t.Errorf("asked again: %s %q", c.Prompt, asked(c))
		}
	}
	if answers := d.answers("out"); strings.Count(answers, "\n") != 8 || strings.Contains(answers, `"error"`) {
		t.Errorf("answers.jsonl:\n%s", answers)
	}
}

func TestUnreadableExtractionFailsItsQuestions(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	p.instead(func(c modeltest.Call) *modeltest.Response {
		if c.Embed {
			return nil
		}
		return &modeltest.Response{Text: "nonsense"}
	})
	o := d.fails("iris run --data data.json --output-dir out"+p.flags, 1, "8 of 8 questions failed", "building the memory")
	d.contains(o.stdout, "No score")
}

func TestFatalErrorStopsTheRunWithNoScore(t *testing.T) {
	for status, cause := range map[int]string{http.StatusUnauthorized: "key was refused", http.StatusPaymentRequired: "quota"} {
		d := newDesk(t)
		p := d.provider(modeltest.ServerOptions{})
		d.do("builddb --sample" + p.flags)
		p.instead(func(modeltest.Call) *modeltest.Response { return new(modeltest.Error(status, "no: sk-secret-value")) })
		p.fresh()
		o := d.fails("iris run --sample --output-dir out --concurrency 2 --api-key sk-secret-value"+p.flags, 1, cause)
		if calls := len(p.fresh()); calls > 6 || o.stdout != "" || len(d.log("out").Records) > 0 {
			t.Errorf("%d: made %d calls and printed %q", status, calls, o.stdout)
		}
		if strings.Contains(fmt.Sprint(o.err, o.stderr, d.files(".", d.cache)), "sk-secret-value") {
			t.Error("the key was written out")
		}
	}
}

func TestEachKeyGoesOnlyToItsOwnServer(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	main, keyed, keyless, google := d.provider(modeltest.ServerOptions{}), d.provider(modeltest.ServerOptions{}), d.provider(modeltest.ServerOptions{}), d.provider(modeltest.ServerOptions{})
	d.write(".env", "\uFEFFOPENAI_API_KEY=secret-main\r\nOTHER_KEY='secret-other'\r\nGOOGLE_KEY=secret-google\r\n")
	d.write("roles.yaml", fmt.Sprintf("roles:\n  assess:\n    model: small\n    base_url: %s/v1\n    api_key_env: OTHER_KEY\n", keyed.URL))
	cmd, stderr := process("iris run --data data.json --output-dir out --config roles.yaml" + main.flags +
		" --role-base-url embed=" + keyless.URL + "/v1?token=secret-url" +
		" --role-provider extract=google_ai --role-key-env extract=GOOGLE_KEY --role-base-url extract=" + google.URL)
	if err := cmd.Run(); err != nil {
		t.Fatalf("%v:\n%s", err, stderr)
	}
	secret := regexp.MustCompile(`secret-\w+`)
	for p, want := range map[*provider]string{main: "secret-main", keyed: "secret-other", keyless: "secret-url", google: "secret-google"} {
		calls := p.fresh()
		if len(calls) == 0 {
			t.Errorf("the server of %s was not called", want)
		}
		for _, c := range calls {
			if got := secret.FindAllString(fmt.Sprint(c.Header, c.URL, c.Body), -1); len(got) != 1 || got[0] != want {
				t.Fatalf("the server of %s was sent %v", want, got)
			}
		}
	}
	if leak := secret.FindString(fmt.Sprint(stderr, d.files("out", "cache", d.cache))); leak != "" {
		t.Errorf("%s was written out", leak)
	}
}

func TestOfflineReplaysWithoutACall(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	command := "iris run --data data.json" + p.flags
	d.do(command + "--db first.db --output-dir first")
	p.fresh()
	d.do(command + "--db replay.db --output-dir replay --offline")
	if d.answers("first") != d.answers("replay") {
		t.Error("the replay differs")
	}
	d.fails(command+"--offline --top-k 3", 1, "not in the cache")
	if len(p.fresh()) > 0 || d.hubHits.Load() > 0 {
		t.Error("--offline used the network")
	}
}

func TestRepeatsAskAfresh(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	command := "iris run --data data.json --output-dir out" + p.flags
	d.do(command)
	once := count(p.fresh(), "decide")
	d.contains(d.do(command+"--repeats 3").stdout, "Spread over 3 repeats", "standard deviation")
	if calls := p.fresh(); count(calls, "decide") != 2*once || count(calls, "extract") > 0 || len(d.runs("out")) != 3 {
		t.Errorf("two more repeats made %d calls; one run makes %d", count(calls, "decide"), once)
	}
}

func TestCostLimitStopsAndResumes(t *testing.T) {
	d := newDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	command := "iris run --sample --concurrency 1 --output-dir out" + p.flags
	const paper = "--model gpt-4o --small-model gpt-4o-mini "
	d.fails(command+"--max-cost 1 --model unpriced", 2, "unpriced", "no price")
	d.fails(command+"--max-cost 0.00", 2, "above 0")
	d.fails("iris score out --judge gpt-4o --max-cost 0 --base-url "+p.URL, 2, "above 0")
	if calls := p.fresh(); len(calls) > 0 {
		t.Errorf("%d calls were made under a limit of nothing", len(calls))
	}
	d.fails(command+paper+"--max-cost 0.02", 1, "cost limit", "goes on from here")
	log, spent := d.log("out"), 0.0
	for _, u := range log.Run.Usage {
		spent += *u.Cost
	}
	if spent < 0.02 || spent > 0.04 || len(log.Records) == 0 || strings.Contains(d.answers("out"), `"error"`) {
		t.Errorf("spent $%.3f on %d answers", spent, len(log.Records))
	}
	d.do(command + paper)
	if !d.log("out").Run.Complete {
		t.Error("the run did not finish")
	}
}

func TestDryRunBracketsTheCalls(t *testing.T) {
	d := newDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	command := "iris run --sample --output-dir out" + p.flags
	dry := d.do(command + "--dry-run")
	if strings.Contains(dry.stderr, "Calls made") {
		t.Errorf("a dry run claims to have spent money:\n%s", dry.stderr)
	}
	estimate := dry.stdout
	if len(p.fresh()) > 0 || len(d.files(".", d.cache)) != 2 || d.hubHits.Load() > 0 {
		t.Fatal("a dry run called a model or left a file")
	}
	d.do(command)
	for _, u := range d.log("out").Run.Usage {
		if u.Role == "embed" {
			continue
		}
		row := regexp.MustCompile(`(?m)^` + u.Role + ` +\S+ +(\d+)(?: to (\d+))? +(\d+)(?: to (\d+))? `).FindStringSubmatch(estimate)
		if row == nil {
			t.Fatalf("no estimate for %s:\n%s", u.Role, estimate)
		}
		number := func(i int) float64 { n, _ := strconv.Atoi(row[i]); return float64(n) } // 0 if there is no range
		calls, tokens := float64(u.Calls), float64(u.InputTokens)
		if calls < number(1) || calls > max(number(1), number(2)) || tokens < 0.6*number(3) || tokens > 1.5*max(number(3), number(4)) {
			t.Errorf("%s made %d calls of %d tokens; the estimate was %s", u.Role, u.Calls, u.InputTokens, row[0])
		}
	}
	if strings.Contains(d.do(command+"--dry-run").stdout, "extract") {
		t.Error("a memory that is built is counted again")
	}
}

func TestSecondRunOnAFolderIsRefused(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	command := "iris run --data data.json --output-dir out" + p.flags
	d.do(command)
	log := d.log("out")
	held := must(run.Open(log.Dir, log.Run, false))
	before := d.files("cache")
	d.fails(command+"--rebuild", 1, "another run")
	if err := held.Close(); err != nil || len(d.files("cache")) != len(before) || !d.log("out").Run.Complete {
		t.Errorf("the refused run did damage (%v)", err)
	}
}

// BenchmarkConcurrency times the first conversation of LoCoMo against a server
// that takes 200 ms a call, with the memory built beforehand. Run it with -benchtime 1x.
func BenchmarkConcurrency(b *testing.B) {
	data := testenv.Data(b, "locomo/locomo-dev.json")
	b.Chdir(b.TempDir())
	server := modeltest.NewServer(b, play, modeltest.ServerOptions{Latency: 200 * time.Millisecond})
	flags := append(strings.Fields("--indices conv-26 --no-cache --provider openai --api-key unused --embed-model text-embedding-3-small --rerank-model none --reader-model none"),
		"--data", data, "--base-url", server.URL+"/v1")
	var output bytes.Buffer
	if err := Run(b.Context(), "builddb", flags, &output, &output); err != nil {
		b.Fatal(err)
	}
	for _, n := range []string{"1", "16"} {
		b.Run(n, func(b *testing.B) {
			for b.Loop() {
				if err := Run(b.Context(), "iris", append([]string{"run", "--concurrency", n, "--output-dir", b.TempDir()}, flags...), &output, &output); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestARetiredModelNamesTheFlag(t *testing.T) {
	d := newDesk(t)
	server := modeltest.NewServer(t, func(modeltest.Call) modeltest.Response {
		return modeltest.Error(404, "The model has been deprecated.")
	}, modeltest.ServerOptions{})
	d.fails("iris run --sample --model old --embed-model none --rerank-model none --reader-model none --base-url "+server.URL+"/v1", 1, "deprecated", "--model")
}
