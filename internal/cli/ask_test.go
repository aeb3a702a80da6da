package cli

import (
	"encoding/json"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/model/modeltest"
)

const (
	ferryChat = `{"id":"1","session":"a","speaker":"Ana","text":"Did you book the ferry?","time":"2024-03-14T09:12:00+01:00"}
{"id":"2","session":"a","speaker":"Tom","text":"I booked the ferry yesterday.","time":"2024-03-14T23:30:00-08:00"}
{"id":"3","session":"b","speaker":"Tom","text":"The shed is painted ochre. Do you like ochre?","time":"2024-03-20T18:00:00Z"}
{"id":"4","session":"b","speaker":"Ana","text":"I ordered part QX-7 <today>.\u001b[2J","time":"2024-03-20T18:02:00Z"}
`
	byRules = " --rerank-model none --reader-model none "
)

func chatDesk(t *testing.T) *desk {
	d := newDesk(t)
	d.write("chat.jsonl", ferryChat)
	return d
}

func (d *desk) firstLineIs(o outcome, words ...string) {
	d.Helper()
	first, _, _ := strings.Cut(o.stderr, "\n")
	d.contains(first, words...)
}

func (d *desk) reply(line string) (r evimem.Reply) {
	d.Helper()
	if err := json.Unmarshal([]byte(d.do(line).stdout), &r); err != nil {
		d.Fatal(err)
	}
	return r
}

func TestAskSearchAndExport(t *testing.T) {
	d := chatDesk(t)
	d.do("iris add --db m.db chat.jsonl --embed-model none")
	ask, search := "iris ask --db m.db"+byRules, "iris search --db m.db --rerank-model none "

	d.contains(d.do(ask+"When did I book the ferry?").stderr, `who "I" is`, "Ana, Tom")
	d.contains(d.do(ask+"--user Zed When did I book the ferry?").stderr, `no one speaker is called "Zed"`)
	d.do("iris add --db m.db chat.jsonl --user tom")
	o := d.do(ask + "When did I book the ferry? --explain")
	d.contains(o.stdout, "Round 1", "13 March 2024\n(EXACT", "Tom, 14 Mar 2024 23:30, in chat  [2]\n    I booked the ferry yesterday.")
	if o.stderr != "" || d.hubHits.Load() > 0 {
		t.Errorf("a memory without vectors asked the hub %d times and said: %s", d.hubHits.Load(), o.stderr)
	}
	d.contains(d.do(ask+"What car does Ana drive?").stdout, "Not mentioned\n(NONE", "found nothing")

	var keys map[string]any
	if err := json.Unmarshal([]byte(d.do(ask+"--json When did I book the ferry?").stdout), &keys); err != nil {
		t.Fatal(err)
	}
	d.contains(" "+strings.Join(slices.Sorted(maps.Keys(keys)), " "),
		" abstained", " confidence evidence evidence_cited evidence_sessions evidence_shown evidence_turns hypothesis iterations", " question_id", " tier")

	for at, want := range map[string]string{"2024-03-15": "a", "2024-03-21": "b"} {
		if got := d.reply(search + "--json --at " + at + " What did Tom say yesterday?").Evidence[0].Session; got != want {
			t.Errorf("asked on %s, the best turn is of session %s, want %s", at, got, want)
		}
	}
	found := d.do(search + `--limit 1 where's "part QX-7? AND`).stdout
	if d.contains(found, "[4]"); strings.Count(found, "\n") != 2 || strings.Contains(found, "\x1b") {
		t.Errorf("want one turn, with no escape code:\n%q", found)
	}
	d.contains(d.do(search+"--json ???").stdout, `{"evidence":[]}`)

	if exported := d.do("iris export --db m.db").stdout; strings.NewReplacer(`"source":"chat",`, "", `,"memory_state":{"user":"tom"}`, "").Replace(exported) != ferryChat {
		t.Errorf("exported:\n%s", exported)
	}
}

func TestOwnMemoryRefusals(t *testing.T) {
	d := chatDesk(t)
	for _, command := range []string{"ask hi", "search hi", "forget 1", "export"} {
		d.fails("iris "+command, 2, "--db")
		d.fails("iris "+command+" --db absent.db", 1, "does not exist", "iris add")
		d.fails("iris "+command+" --db chat.jsonl", 1, "not a SQLite database")
	}
	d.do("iris add --db m.db chat.jsonl --embed-model none")
	before := d.files(".")
	d.fails("iris ask --db m.db", 2, "say what to look for")
	d.fails("iris ask --db m.db --at 03/04/24 hi", 2, "day first or month first")
	d.fails("iris search --db m.db --limit 0 hi", 2, "at least 1")
	d.fails("iris forget --db m.db", 2, "name the ids")
	d.fails("iris forget --db m.db 1 nine", 1, `"nine"`, "nothing was removed")
	d.fails("builddb --sample --db m.db --no-embed --rebuild", 1, "never replaces it")
	if !maps.Equal(d.files("."), before) {
		t.Error("a refused command changed a file")
	}

	d.write("cut.db", before["m.db"][:len(before["m.db"])/2])
	d.fails("builddb --sample --db cut.db --no-embed --rebuild", 1, "corrupt", "delete it yourself")
}

func TestLocalMemoryStaysLocalWhenAServerAppears(t *testing.T) {
	d := chatDesk(t)
	d.firstLineIs(d.do("iris add --db m.db chat.jsonl --embed-model none"), "stays on this machine")
	p := d.provider(modeltest.ServerOptions{})
	d.Setenv("OPENAI_BASE_URL", p.URL+"/v1")

	d.write("more.jsonl", `{"speaker":"Ana","text":"I sold my kayak."}`)
	d.firstLineIs(d.do("iris add --db m.db more.jsonl"), "stays on this machine")
	d.do("iris ask --db m.db" + byRules + "What did Ana sell?")
	if calls := p.fresh(); len(calls) > 0 {
		t.Fatalf("the server was sent %s", calls[0].Body)
	}
	d.firstLineIs(d.do("iris ask --db m.db --model m"+byRules+"What did Ana sell?"), "OPENAI_BASE_URL is set", "Your text is sent to "+p.URL)
	if calls := p.fresh(); len(calls) == 0 || slices.ContainsFunc(calls, func(c modeltest.Call) bool { return c.Embed }) {
		t.Errorf("want chat calls alone, got %v", calls)
	}
}

func TestHostedMemoryRemembersItsEmbedderButCallsItOnlyWhenAsked(t *testing.T) {
	d := chatDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	d.do("iris add --db m.db chat.jsonl --api-key sk-hidden" + p.flags)
	p.fresh()

	d.Setenv("OPENAI_API_KEY", "sk-for-openai")
	search := "iris search --db m.db --rerank-model none ferry"
	o := d.do(search)
	d.contains(o.stdout+o.stderr, "[2]", "KEYWORDS ALONE", "--base-url "+p.URL+"/v1")
	d.write("more.jsonl", `{"speaker":"Ana","text":"I sold my kayak."}`)
	d.do("iris add --db m.db more.jsonl")
	if calls := p.fresh(); len(calls) > 0 {
		t.Fatalf("the server was sent %s", calls[0].Body)
	}
	d.Setenv("OPENAI_API_KEY", "")
	d.firstLineIs(d.do(search+" --base-url "+p.URL+"/v1"), "Your text is sent to "+p.URL+"/v1 (embed: text-embedding-3-small).")
	d.fails(search+p.flags+"--embed-model other", 1, "built with the embedder text-embedding-3-small")
	d.contains(d.do(search+" --embed-model none").stdout, "[2]")

	d.do("iris ask --db m.db" + p.flags + "Is the shed ochre?")
	d.do("precompute --db m.db --force --model text-embedding-3-small --base-url " + p.URL + "/v1")
	p.fresh()
	d.contains(d.do("iris forget --db m.db 3"+p.flags).stdout, "Forgot 1 turn.")
	calls := p.fresh()
	if count(calls, "extract") == 0 || slices.ContainsFunc(calls, func(c modeltest.Call) bool { return strings.Contains(c.Body, "ochre") }) {
		t.Errorf("want the other turns indexed again without it; got %v", calls)
	}
	if err := os.Remove("chat.jsonl"); err != nil {
		t.Fatal(err)
	}
	for path, content := range d.files(".") {
		if strings.Contains(content, "ochre") || strings.Contains(content, "sk-") {
			t.Errorf("%s holds the text or a key", path)
		}
	}
	if cached := d.files(d.cache); len(cached) > 1 {
		t.Errorf("the cache holds %v", slices.Collect(maps.Keys(cached)))
	}
}

func TestUnfinishedMemorySaysSo(t *testing.T) {
	d := chatDesk(t)
	p := d.provider(modeltest.ServerOptions{})
	p.instead(func(c modeltest.Call) *modeltest.Response {
		if c.Embed {
			return new(modeltest.Error(401, "bad key"))
		}
		return nil
	})
	d.fails("iris add --db m.db chat.jsonl"+p.flags, 1)
	o := d.do("iris search --db m.db ferry" + p.flags)
	d.contains(o.stdout+o.stderr, "[2]", "not fully indexed")
}

func TestFiltersNarrowAskSearchAndExport(t *testing.T) {
	d := newDesk(t)
	d.write("chat.jsonl", `{"id":"1","source":"home","speaker":"Ana Ruiz","text":"The ferry is red.","time":"2024-03-13T23:59:00Z"}
{"id":"2","source":"home","speaker":"Tom","text":"The ferry is green.","time":"2024-03-14T00:00:00+09:00"}
{"id":"3","source":"work, old","speaker":"Ana Ruiz","text":"The ferry is blue.","time":"2024-03-15T23:30:00-08:00"}
{"id":"4","source":"notes","speaker":"Zoe","text":"The ferry is white."}
`)
	d.do("iris add --db m.db chat.jsonl --embed-model none")
	d.do("iris alias --db m.db Thomas Tom")
	for flags, want := range map[string]string{
		"":                                      "1 2 3 4",
		"--speaker ana":                         "1 3",
		"--speaker Tom --speaker Zoe":           "2 4",
		"--source home --source notes":          "1 2 4",
		"--since 2024-03-14":                    "2 3",
		"--until 2024-03-14":                    "1 2",
		"--since 2024-03-15 --until 2024-03-15": "3",
		"--speaker ana --source home":           "1",
		"--speaker Nobody":                      "",
	} {
		for _, command := range []string{"ask --json What colour is the ferry?" + byRules, "search --json ferry" + byRules, "export"} {
			o := d.do("iris " + command + " --db m.db " + flags)
			var ids []string
			for _, m := range regexp.MustCompile(`"id":"(\d)"`).FindAllStringSubmatch(o.stdout, -1) {
				ids = append(ids, m[1])
			}
			if slices.Sort(ids); strings.Join(ids, " ") != want {
				t.Errorf("%s %s: got turns %v, want %s", command, flags, ids, want)
			}
			if warned := strings.Contains(o.stderr, "Ana Ruiz, Thomas, Zoe"); warned != (want == "") {
				t.Errorf("%s %s: said %q", command, flags, o.stderr)
			}
			if strings.Contains(o.stdout, "memory_state") != (command+flags == "export") {
				t.Errorf("%s %s: only a whole export has the state:\n%s", command, flags, o.stdout)
			}
		}
	}
	d.fails("iris export --db m.db --since 2024-03-15 --until 2024-03-14", 2, "before --since")
	d.fails("iris export --db m.db --until soon", 2, `--until "soon"`)
	d.fails("iris export --db m.db --since=", 2, "--since")
	d.fails("iris search --db m.db --speaker= ferry", 2, "need a name")
}
