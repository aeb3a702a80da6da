package cli

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/model/modeltest"
)

// experiment returns a mock that also judges, and the flags of a short run against it.
func (d *desk) experiment() (*provider, string) {
	d.writeData("c")
	p := d.provider(modeltest.ServerOptions{})
	p.instead(func(c modeltest.Call) *modeltest.Response {
		if !strings.HasPrefix(c.Prompt, "judge") {
			return nil
		}
		return &modeltest.Response{Text: `{"verdict": "` + []string{"correct", "wrong"}[len(c.User)%2] + `"}`}
	})
	return p, " --data data.json --questions-per-case 4 --output-dir out" + p.flags
}

func (d *desk) lines(command string) (lines []score.Line) {
	for text := range strings.Lines(d.do(command).stdout) {
		var line score.Line
		if err := json.Unmarshal([]byte(text), &line); err != nil {
			d.Fatal(err)
		}
		lines = append(lines, line)
	}
	return lines
}

// column reads one column of a table in CSV.
func (d *desk) column(table, name string) (cells []string) {
	d.Helper()
	rows := must(csv.NewReader(strings.NewReader(table)).ReadAll())
	i := slices.Index(rows[0], name)
	if i < 0 {
		d.Fatalf("no column %q in:\n%s", name, table)
	}
	for _, row := range rows[1:] {
		cells = append(cells, row[i])
	}
	return cells
}

func TestACachedRunCostsWhatTheFirstDid(t *testing.T) {
	d := newDesk(t)
	p, flags := d.experiment()
	d.do("iris run --label first" + flags)
	p.fresh()
	d.do("iris run --label second" + flags)
	if calls := p.fresh(); len(calls) > 0 || len(d.runs("out")) != 2 {
		t.Fatalf("a new label made %d calls, and left %d runs", len(calls), len(d.runs("out")))
	}
	lines := d.lines("iris score out --jsonl")
	for i, first := range lines[:4] {
		second := lines[4+i]
		cost := func(l score.Line) string { return fmt.Sprint(l.Calls, *l.InputTokens, *l.OutputTokens, *l.Dollars) }
		if first.Run != "first" || second.Run != "second" || *first.InputTokens == 0 || cost(first) != cost(second) {
			t.Errorf("%s took %s, and %s took %s", first.Run, cost(first), second.Run, cost(second))
		}
		if len(first.GoldTurns) == 0 || len(first.GoldRanks) != len(first.GoldTurns) || first.Recall == nil {
			t.Errorf("no evidence in %+v", first)
		}
	}
	cached := must(run.Read(d.runs("out")[1]))
	d.contains(toJSON(cached.Run.Usage), `"calls":0`, `"served":["gpt-6-luna-snapshot"]`, `"saved_seconds"`)
	detail := must(run.ReadDetails(cached.Dir))[cached.Records[0].QuestionID]
	d.contains(detail.AnswerPrompt+detail.AnswerResponse, cached.Records[0].Question, `"answer":"`+cached.Records[0].Hypothesis)
}

func TestSamplingReachesItsRoles(t *testing.T) {
	d := newDesk(t)
	p, flags := d.experiment()
	d.write("body.yaml", "roles: {answer: {extra_body: {top_p: 0.5, response_format: null}}}")
	d.do("iris run" + flags)
	p.fresh()
	command := "iris run --config body.yaml --temperature 0.5 --temperature answer=0 --seed 7 --reasoning-effort assess=high --max-tokens answer=99" + flags
	d.do(command + "--repeats 2")
	seen := map[string]bool{}
	for _, c := range p.fresh() {
		var body struct {
			Temperature     float64
			Seed            int
			ReasoningEffort string  `json:"reasoning_effort"`
			MaxTokens       int     `json:"max_tokens"`
			TopP            float64 `json:"top_p"`
		}
		if _ = json.Unmarshal([]byte(c.Body), &body); c.Prompt == "extract" {
			body.MaxTokens = 0
		}
		seen[fmt.Sprint(c.Prompt, body)] = true
	}
	for _, want := range []string{"extract{0.5 7 none 0 0}", "assess{0.5 7 high 8592 0}", "assess{0.5 8 high 8592 0}", "{0 7 none 99 0.5}", "{0 8 none 99 0.5}"} {
		if !seen[want] {
			t.Errorf("no request had %s among %v", want, seen)
		}
	}
	d.contains(d.do("iris compare out").stdout, "Spread over 2 repeats", "temperature=0.5")

	p.instead(func(c modeltest.Call) *modeltest.Response {
		if !strings.Contains(c.Body, `"temperature":2`) {
			return nil
		}
		return new(modeltest.Error(http.StatusBadRequest, "temperature is not supported"))
	})
	d.fails("iris run --temperature assess=2"+flags, 1, "refuses", "temperature=2")
}

func TestASettingTakesEffectOrIsRefused(t *testing.T) {
	d := newDesk(t)
	p, flags := d.experiment()
	d.do("iris prompts all")
	edit := func(name, addition string) string {
		d.write(name+"/"+name+".tmpl", strings.Replace(d.read("all", name+".tmpl"), `{{define "user" -}}`, `{{define "user" -}}`+addition, 1))
		return "--prompts " + name
	}
	for setting, want := range map[string]string{
		edit("refine", "EDITED"): "EDITED", "--role-model refine=other": `"model":"other"`, "--role-model reason=third": `"model":"third"`,
	} {
		d.do("iris run" + flags + setting)
		if !slices.ContainsFunc(p.fresh(), func(c modeltest.Call) bool { return strings.Contains(c.Body, want) }) {
			t.Errorf("%s changed no request", setting)
		}
	}
	for setting, want := range map[string]string{
		edit("entities", "EDITED"):                "entities.tmpl",
		edit("reason", "{{.Absent}}"):             "Absent",
		edit("assess", `- "reasoning": why`):      `{{define "reply"}}`,
		"--single-pass --role-model assess=m":     "never calls",
		"--system bm25 --seed extract=1":          "seed=1 for the extract role",
		"--no-answer --temperature answer=1":      "no chat model",
		"--extra-body {\"model\":\"other\"}":      "may not set",
		`--seed 1 --extra-body {"seed":null}`:     "seed would have no effect",
		`--seed answer=1 --extra-body {"seed":2}`: "the role answer: seed",
		"--reasoning-effort answer=hard":          "high",
	} {
		d.fails("iris run"+flags+setting, 2, want)
	}
	d.fails("iris run --sample --temperature 1", 2, "no chat model is called")
	d.fails("iris run --sample --temperature 1 --role-model answer=external --role-base-url answer="+p.URL, 2, "no chat model is called")
	d.contains(d.do("iris sweep --dry-run --grid single_pass=true,false --seed assess=1"+flags).stdout, "assess")
	d.contains(d.do("iris run --dry-run --system bm25 --max-iterations 5"+flags).stderr, "max_iterations=5 has no effect")

	d.write("assess/assess.tmpl", d.read("assess/assess.tmpl")+`{{define "reply"}}{"reasoning": {"type": "string"}}{{end}}`)
	d.do("iris run --prompts assess" + flags)
	calls := p.fresh()
	d.contains(string(calls[slices.IndexFunc(calls, func(c modeltest.Call) bool { return c.Prompt == "assess" })].Schema), `"properties":{"reasoning":`)
}

func TestASweepAndCompareGiveOneMainTable(t *testing.T) {
	d := newDesk(t)
	p, flags := d.experiment()
	sweep := "iris sweep --grid top_k=2,4,8 --repeats 2 --baseline top_k=4 --judge gpt-4o-mini --format csv" + flags
	d.fails(sweep+"--metric f2", 2, "f2")
	d.fails(sweep+"--baseline top_k=3", 2, "top_k=8")
	d.contains(d.do(sweep+"--dry-run").stdout, "judge")
	if len(p.fresh()) > 0 {
		t.Error("a refusal or a dry run made calls")
	}
	swept := d.do(sweep + "--table")
	table := swept.stdout
	d.contains(d.do(swept.stderr[strings.Index(swept.stderr, "iris report"):]+" -o -").stdout, `"metrics":[{"name":"gpt-4o-mini (paper)"`)
	if saved := d.do("iris compare out --baseline top_k=4 --format csv --table --metric gpt-4o-mini-(paper)").stdout; saved != table {
		t.Errorf("the sweep gives\n%s\nand its saved verdicts\n%s", table, saved)
	}
	if got := fmt.Sprint(d.column(table, "configuration"), d.column(table, "standard deviation"), d.column(table, "Holm p")[1] == ""); got != "[top_k=2 top_k=4 top_k=8] [0.0 0.0 0.0] true" {
		t.Errorf("got %s from:\n%s", got, table)
	}
	compare := "iris compare out --baseline top_k=4 --judge gpt-4o-mini --format csv --base-url " + p.URL + "/v1"
	if again := d.do(compare + " --table").stdout; again != table {
		t.Errorf("the sweep gives\n%s\nand compare\n%s", table, again)
	}
	d.contains(d.do(sweep+"--metric all@3,bleu-1").stdout, "all@3 change", "BLEU-1 Holm p", "tokens in", "gpt-4o-mini (paper)")
}
