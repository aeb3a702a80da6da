package cli

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/evimem-go/evimem/internal/catalog"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/model/modeltest"
)

func TestSampleRunsWithNoKeyAndNoWeights(t *testing.T) {
	d := newDesk(t)
	o := d.do("iris run --sample")
	if !strings.HasPrefix(o.stderr, "Provider: local, because no API key") {
		t.Errorf("the first line does not name the provider:\n%s", o.stderr)
	}
	d.contains(o.stderr, "WARNING: no embedder, so searching by KEYWORDS ALONE", "WARNING: no reranker", "WARNING: no reader")
	d.contains(o.stdout, "way through the loop", "Round 1", "2 temporal", "recall@10", "from a fallback: no embedder, so searching by KEYWORDS ALONE.\n")
	log := d.log("results/memory_retrieval/irr_v5")
	if len(log.Run.Fallbacks) != 3 || !log.Run.Complete || log.Run.Models["embed"] != "none" {
		t.Errorf("run.json hides the fallback: %+v", log.Run)
	}
}

func TestAFallbackIsToldOnce(t *testing.T) {
	d := newDesk(t)
	d.do("iris sweep --sample --questions-per-case 1 --grid top_k=5,10 --output-dir out")
	if notes := d.do("iris report out").stderr; strings.Count(notes, "no embedder") != 1 {
		t.Errorf("the report's notes:\n%s", notes)
	}
	d.write("chat.jsonl", `{"speaker": "me", "text": "The spare key is with Ana."}`)
	d.do("iris add --db m.db chat.jsonl")
	if warnings := d.do("iris search --db m.db key").stderr; strings.Contains(warnings, "not fully indexed") {
		t.Errorf("a memory is called unfinished for want of vectors that cannot be made:\n%s", warnings)
	}
}

func TestNamedWeightsNeverFallBack(t *testing.T) {
	for _, flag := range []string{"--embed-model local", "--rerank-model some/reranker", "--reader-model some/reader"} {
		d := newDesk(t)
		d.fails("iris run --sample "+flag, 1, "unavailable")
		if files := d.files("."); len(files) != 1 {
			t.Errorf("%s left files: %v", flag, slices.Collect(maps.Keys(files)))
		}
	}
}

func TestMainJobThroughTheChatRoles(t *testing.T) {
	data := testenv.Data(t, "locomo/locomo-dev.json")
	d := newDesk(t)
	d.write("locomo.json", d.read(data))
	p := d.provider(modeltest.ServerOptions{})
	t.Setenv("IRIS_TOP_K", "")
	o := d.do("iris run --indices conv-26 --category 2 --locomo-path locomo.json --output-dir out" + p.flags)
	d.contains(o.stdout, "2 temporal")
	log := d.log("out")
	if len(log.Records) != 37 || !log.Run.Complete {
		t.Errorf("%d answers, complete %v; want all 37", len(log.Records), log.Run.Complete)
	}
	read, err := locomo.Load(data)
	if err != nil {
		t.Fatal(err)
	}
	if calls, turns := count(p.fresh(), "extract"), len(read.Samples[0].Turns); calls*10 > turns {
		t.Errorf("%d extraction calls for %d turns, want at most one for ten", calls, turns)
	}
}

func TestCallsAndTheirAccounts(t *testing.T) {
	d := newDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	o := d.do("iris run --sample --output-dir out" + p.flags)
	d.contains(o.stderr, "Calls made by this command", "Total: $")
	calls, log := p.fresh(), d.log("out")

	if n := count(calls, "extract"); n == 0 || n > 10 {
		t.Errorf("%d extraction calls for 100 turns", n)
	}
	byQuestion := map[string]int{}
	for _, c := range calls {
		byQuestion[asked(c)]++
		if want := "gpt-6-luna"; !c.Embed && c.Model != want {
			t.Errorf("%s went to %s, want %s", c.Prompt, c.Model, want)
		}
	}
	rounds, resent := map[int]bool{}, 0
	for _, r := range log.Records {
		rounds[r.Iterations] = true
		if n := byQuestion[r.Question]; n == 0 || n > r.Iterations+1 {
			t.Errorf("%s took %d calls for %d rounds", r.QuestionID, n, r.Iterations)
		} else if n > r.Iterations {
			resent++
		}
	}
	if resent > 2 { // a prompt that happens to be of a usual context size is sent again, to see whether it was cut
		t.Errorf("%d questions took a call too many", resent)
	}
	if !rounds[1] || !rounds[3] {
		t.Errorf("the questions took %v rounds, which does not test both bounds", rounds)
	}
	counted := 0
	for _, u := range log.Run.Usage {
		if counted += u.Calls; u.Cost == nil || *u.Cost <= 0 {
			t.Errorf("%s has no cost", u.Role)
		}
	}
	if counted != len(calls) {
		t.Errorf("run.json counts %d calls, and the server %d", counted, len(calls))
	}

	d.do("iris run --sample --preset paper --output-dir paper" + p.flags)
	calls = p.fresh()
	for _, prompt := range []string{"entities", "assess", "refine", "answer"} {
		if count(calls, prompt) == 0 {
			t.Errorf("the paper preset made no %s call", prompt)
		}
	}
	if count(calls, "extract") > 0 {
		t.Error("another preset built the memory again")
	}
}

func TestAnswersDoNotDependOnConcurrency(t *testing.T) {
	d := newDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	d.do("iris run --sample --no-cache --concurrency 1 --db one.db --output-dir one" + p.flags)
	d.do("iris run --sample --no-cache --concurrency 16 --db many.db --output-dir many" + p.flags)
	if d.answers("one") != d.answers("many") {
		t.Error("answers.jsonl differs")
	}
	if files := d.files(d.cache); len(files) != 1 {
		t.Errorf("--no-cache wrote to the cache: %v", slices.Collect(maps.Keys(files)))
	}
}

func TestGoldNeverChangesARequest(t *testing.T) {
	d := newDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	requests := func(name string) []string {
		d.do("iris run --data data.json --no-cache --db " + name + ".db --output-dir " + name + p.flags)
		var bodies []string
		for _, c := range p.fresh() {
			bodies = append(bodies, c.Body)
		}
		return slices.Compact(slices.Sorted(slices.Values(bodies)))
	}
	d.writeData("c")
	before := requests("before")

	var samples []map[string]any
	if err := json.Unmarshal([]byte(d.read("data.json")), &samples); err != nil {
		t.Fatal(err)
	}
	samples[0]["session_summary"] = map[string]string{"session_1_summary": "TELLTALE"}
	for i, qa := range samples[0]["qa"].([]any) {
		maps.Copy(qa.(map[string]any), map[string]any{"answer": "TELLTALE", "adversarial_answer": "TELLTALE", "category": 1 + i%5, "evidence": []string{"D1:2"}})
	}
	d.write("data.json", toJSON(samples))
	if after := requests("after"); !slices.Equal(before, after) {
		t.Error("the requests changed with the gold")
	}
	if d.answers("before") != d.answers("after") {
		t.Error("answers.jsonl changed with the gold")
	}
}

func TestRunEmbedsOnlyQueriesAfterBuildAndPrecompute(t *testing.T) {
	for _, db := range []string{"", " --db dbs/{sample_id}.db "} {
		d := newDesk(t)
		d.writeData("a", "b")
		p := d.provider(modeltest.ServerOptions{})
		d.do("builddb --data data.json --no-embed --no-cache" + db + p.flags)
		if calls := p.fresh(); len(calls) == 0 || count(calls, "extract") != len(calls) {
			t.Fatalf("builddb --no-embed made %d calls, of which %d extract", len(calls), count(calls, "extract"))
		}
		precompute := "precompute --no-cache --model text-embedding-3-small --base-url " + p.URL + "/v1" + db
		d.fails(precompute+" --verify", 1, "2 of 2 databases", "vectors")
		if o := d.do(precompute); strings.Count(o.stdout, "64 dimensions") != 2 {
			t.Errorf("precompute printed:\n%s", o.stdout)
		}
		d.do(precompute + " --verify")
		p.fresh()

		d.do("iris run --data data.json --no-cache --output-dir out" + db + p.flags)
		queries := map[string]bool{}
		for _, r := range d.log("out").Records {
			for _, round := range r.Rounds {
				queries[round.Query] = true
			}
		}
		calls, embedded := p.fresh(), 0
		for _, c := range calls {
			for _, text := range c.Texts {
				if embedded++; len(c.Texts) > 2 {
					t.Errorf("embedded %q, which is no query", text)
				}
			}
		}
		if embedded == 0 || embedded > 2*len(queries) || count(calls, "extract") > 0 {
			t.Errorf("embedded %d texts for %d queries, and made %d extraction calls", embedded, len(queries), count(calls, "extract"))
		}
	}
}

func TestNothingStaleIsReused(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	command := "iris run --data data.json --output-dir out --no-cache" + p.flags
	d.do(command)
	p.fresh()
	d.do(command + "--concurrency 2 --max-cost 5")
	if calls, files := p.fresh(), must(filepath.Glob("out/IRRv5_*")); len(calls) > 0 || len(files) != 1 {
		t.Errorf("a finished run made %d more calls and has %d result files", len(calls), len(files))
	}

	changed := func(what, flags string, rebuilds bool) {
		t.Helper()
		before := len(d.runs("out"))
		d.do(command + flags)
		calls := p.fresh()
		if len(d.runs("out")) != before+1 || count(calls, "decide", "answer") == 0 {
			t.Errorf("%s: answers were reused", what)
		}
		if got := count(calls, "extract") > 0; got != rebuilds {
			t.Errorf("%s: built the memory: %v, want %v", what, got, rebuilds)
		}
	}
	changed("a constant", "--set direct_confidence=0.8", false)
	if labels := d.files("out"); !strings.Contains(fmt.Sprint(labels), `"label": "evimem default gpt-6-luna, top_k=12, direct_confidence=0.8"`) {
		t.Error("no run is labelled with what it changes")
	}
	changed("the answering model", "--role-model answer=other", false)
	changed("the extractor", "--role-model extract=other", true)
	changed("the embedder", "--embed-model other", true)

	d.do("iris prompts mine")
	d.do(command + "--prompts mine")
	if len(p.fresh()) > 0 {
		t.Error("the built-in prompts, written out, count as changed")
	}
	edit := func(name string) {
		d.write(name, strings.Replace(d.read(name), `"system"`, `"system"}}EDITED {{""`, 1))
	}
	edit("mine/answer.tmpl")
	changed("the answer prompt", "--prompts mine", false)
	edit("mine/extract.tmpl")
	changed("the extraction prompt", "--prompts mine", true)

	version := catalog.RulesVersion
	t.Cleanup(func() { catalog.RulesVersion = version })
	catalog.RulesVersion += "+"
	changed("the rules", "", false)

	d.write("data.json", strings.ReplaceAll(d.read("data.json"), "canoe", "kayak"))
	changed("the data", "", true)
}

func TestNamedDatabaseOfOtherOriginIsRefused(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	command := "iris run --data data.json --db my.db --output-dir out" + p.flags
	d.do(command)
	d.write("other.json", strings.ReplaceAll(d.read("data.json"), "canoe", "kayak"))
	before := d.files(".")
	for _, change := range []string{"--data other.json", "--embed-model other", "--role-model extract=local"} {
		d.fails(command+change, 1, "my.db", "--rebuild")
	}
	if diff := cmp.Diff(before, d.files(".")); diff != "" {
		t.Errorf("a refusal changed files: %.500s", diff)
	}
	d.do(command + "--data other.json --rebuild")
	d.do(command + "--data other.json")
	d.fails(command, 1, "other data")
}

func TestNoAnswerStopsAfterRetrieval(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	d.do("iris run --data data.json --no-answer --output-dir out" + p.flags)
	if count(p.fresh(), "answer") > 0 || slices.ContainsFunc(d.log("out").Records, func(r run.Record) bool { return len(r.EvidenceTurns) == 0 }) {
		t.Error("want evidence for every question, and no answering call")
	}
}

func TestChangedPromptsAreToldApart(t *testing.T) {
	d := newDesk(t)
	d.do("iris prompts mine")
	d.write("mine/assess.tmpl", strings.Replace(d.read("mine/assess.tmpl"), "<question>", "Be strict. <question>", 1))
	few := "iris run --sample --questions-per-case 1 --role-model extract=local --output-dir "
	d.fails(few+"local --prompts mine", 2, "assess.tmpl", "has no effect")

	chat := few + "out" + d.provider(modeltest.ServerOptions{}).flags
	d.do("iris prompts unedited")
	d.contains(d.do(chat+"--prompts unedited").stderr, "--prompts changes nothing")
	d.contains(d.do(chat+"--prompts mine").stderr, "Changed prompts: assess.tmpl.")
	d.contains(oneLine(d.do("iris compare out").stdout), "prompts=mine")
}

func TestRunTakesOwnQuestions(t *testing.T) {
	d := newDesk(t)
	d.copyExport("ios.txt", "chat.txt")
	d.write("q.csv", "Question;Answer;Type;Evidence\nWhen did I paddle to Heron Island?;14 March 2024;trips;heron island\nWhat car do I drive?;Not mentioned\n")
	d.do("iris add --db m.db chat.txt" + keywordsOnly)
	d.do("iris run --data chat.txt --questions q.csv --output-dir a" + keywordsOnly)
	d.do("iris run --data m.db --questions q.csv --output-dir b" + keywordsOnly)
	if d.answers("a") != d.answers("b") {
		t.Errorf("an export and its memory give different answers:\n%s%s", d.answers("a"), d.answers("b"))
	}
	d.contains(d.answers("a"), `"own:0"`, "14 March 2024")
	d.contains(d.do("iris score --category trips "+d.runs("a")[0]).stdout, "trips")
	d.write("theirs.jsonl", `{"question_id":"own:0","hypothesis":"14 March 2024"}`)
	d.contains(d.do("iris score theirs.jsonl --data m.db --questions q.csv --jsonl").stdout, `"f1":1`)

	d.fails("iris run --questions q.csv", 2, "--data")
	d.fails("iris run --data chat.txt", 1, "--questions")
	d.fails("iris run --data chat.txt --questions q.csv --user Marta", 1, "Inés, Tobias")
}

func TestAnEmptyIndexGetsAWarning(t *testing.T) {
	d := newDesk(t)
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	p.instead(func(c modeltest.Call) *modeltest.Response {
		if c.Prompt == "extract" {
			return &modeltest.Response{Text: `{"facts": []}`}
		}
		return nil
	})
	d.contains(d.do("iris run --data data.json --preset paper"+p.flags).stderr, "WARNING: 24 of the 24 turns")
	for _, command := range []string{"iris run --sample --questions-per-case 1" + keywordsOnly, "builddb --sample --no-embed"} {
		if o := d.do(command); strings.Contains(o.stderr, "cannot be found") {
			t.Error(o.stderr)
		}
	}
}

// writeChoices saves a chat, and the same questions with choices and without.
func (d *desk) writeChoices() {
	d.write("chat.csv", "speaker,text\nAna,I bought a yellow kayak.\nTom,I adopted a dog called Biscuit.\nTom,My sister lives in Porto.\n")
	d.write("plain.csv", "question,answer\nWhat is Tom's dog called?,Biscuit\nWhere does Tom's sister live?,Porto\n")
	d.write("choices.csv", "question,choices,answer\nWhat is Tom's dog called?,Rex;Biscuit;Friday,B\nWhere does Tom's sister live?,Lisbon;Porto;Faro,B\n")
}

func TestChoicesAreNoPartOfWhatIsSearchedFor(t *testing.T) {
	d := newDesk(t)
	d.writeChoices()
	listed := regexp.MustCompile(`"question":"[^"]*"`)
	for i, system := range []string{"evimem", "evimem --preset paper", "bm25", "nemori", "nemori --strategy iris", "dumf"} {
		answers := func(file string) string {
			out := fmt.Sprint(file, i)
			d.do("iris run --data chat.csv --questions " + file + ".csv --output-dir " + out + " --system " + system + keywordsOnly)
			return listed.ReplaceAllString(d.answers(out), "")
		}
		if got, want := answers("choices"), answers("plain"); got != want {
			t.Errorf("%s gives\n%s\nand without choices\n%s", system, got, want)
		}
	}
}

func TestChatModelsSeeTheChoices(t *testing.T) {
	d := newDesk(t)
	d.writeChoices()
	p := d.provider(modeltest.ServerOptions{})
	for _, flags := range []string{"", "--preset paper", "--strategy once"} {
		d.do("iris run --data chat.csv --questions choices.csv" + p.flags + flags)
		calls := slices.DeleteFunc(p.fresh(), func(c modeltest.Call) bool { return asked(c) == "" || c.Prompt == "entities" })
		if len(calls) == 0 || slices.ContainsFunc(calls, func(c modeltest.Call) bool { return strings.Count(asked(c), " B) ") != 1 }) {
			t.Errorf("%s: %+v", flags, calls)
		}
	}
}

func TestChangedQuestionsAreNamedWithTheirFlag(t *testing.T) {
	d := newDesk(t)
	d.writeChoices()
	d.do("iris run --data chat.csv --questions plain.csv --output-dir out" + keywordsOnly)
	d.write("plain.csv", strings.Replace(d.read("plain.csv"), "Porto", "in Porto", 1))
	d.fails("iris score out", 1, "checksums differ", "--data and --questions")
	d.do("iris score out --data chat.csv --questions plain.csv")
}
