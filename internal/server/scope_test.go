package server

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

var awkwardIDs = []string{
	"ada", "Ada", "ADA", "a da", "ada.", "ada.db", "+41da", "é", "e\u0301", "名前", "con", "-rf", "agent@ada",
	".", "..", "../ada", "a/../ada", `..\ada`, "/ada", "C:ada", "ada?mode=ro", "ada#", "%2e%2e%2fada", ":memory:", "remo.tree",
	strings.Repeat("x", maxEscapedBytes), strings.Repeat("X", maxIDBytes), strings.Repeat("X", maxIDBytes-1) + "x",
}

var safeName = regexp.MustCompile(`^[a-z0-9_+][a-z0-9_+@-]{0,220}$`)

func TestEachUserHasOneFileInsideTheFolder(t *testing.T) {
	s := newSite(t)
	for _, user := range awkwardIDs {
		s.add(said(user, "I am "+user))
	}
	for _, user := range awkwardIDs {
		items := s.list(user)
		same(t, "the memories of "+user, texts(items), "I am "+user)
		s.expect(s.call("GET /memories/"+items[0].ID, ""), http.StatusOK, toJSON("I am "+user))
	}
	same(t, "files", len(s.files()), len(awkwardIDs))
	for _, name := range s.files() {
		if !safeName.MatchString(strings.TrimSuffix(name, ".db")) || name == "con.db" {
			t.Errorf("the file %q could be mistaken on some disk", name)
		}
	}
	beside, err := os.ReadDir(filepath.Dir(s.folder))
	if err != nil || len(beside) != 1 {
		t.Errorf("beside the folder are %v (%v)", beside, err)
	}
}

func TestAMemoryIDNamesNoPath(t *testing.T) {
	outer := newSite(t)
	_, turn, _ := strings.Cut(outer.add(said("ada", "Private."))[0].ID, ".")
	s := newSite(t, func(o *Options) { o.Folder = filepath.Join(outer.folder, "inner") })
	for _, database := range []string{"../ada", "+2e+2e+2fada", filepath.Join(outer.folder, "ada"), "", "sha256@/ada"} {
		for _, method := range []string{"GET", "DELETE"} {
			s.expect(s.call(method+" /memories/"+url.PathEscape(database+"."+turn), ""), http.StatusNotFound)
		}
	}
	same(t, "the outer memory", texts(outer.list("ada")), "Private.")
}

func TestIDsThatCannotBeToldApartAreRefused(t *testing.T) {
	s := newSite(t)
	for _, id := range []string{`" "`, `"ada "`, `"a\u0000"`, `"a\n"`, `"a\ud800"`} {
		s.expect(s.call("POST /memories", `{"messages":[],"user_id":`+id+`}`), http.StatusBadRequest, "identifier")
	}
	s.expect(s.call("GET /memories?user_id=a%ff", ""), http.StatusBadRequest, "identifier")
}

func FuzzDatabaseName(f *testing.F) {
	for _, id := range awkwardIDs {
		f.Add(id)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, ok := ownerOf(text); ok && !safeName.MatchString(text) {
			t.Errorf("%q passes for a database", text)
		}
		for _, s := range []scope{{UserID: text}, {AgentID: text}, {RunID: text}} {
			name, err := s.database()
			owner, ok := ownerOf(name)
			if err == nil && (!safeName.MatchString(name) || !ok || owner != s && !strings.Contains(name, "sha256@")) {
				t.Errorf("%+v is kept in %q, which belongs to %+v", s, name, owner)
			}
		}
	})
}

func TestNoSlipPoolsPeopleOrIsIgnored(t *testing.T) {
	s := newSite(t)
	const hello = `"messages":[{"role":"user","content":"Hello."}]}`
	for _, c := range [][3]string{
		{"POST /memories", `{"user_id":"","agent_id":"bot",` + hello, "is empty"},
		{"POST /memories", `{"user_id":null,"agent_id":"bot",` + hello, "or null"},
		{"POST /memories", `{"metadata":{"user_id":"ada"},"agent_id":"bot",` + hello, "beside messages"},
		{"POST /memories", `{"user_id":"ada","time":"2020-01-01",` + hello, "time is not supported"},
		{"GET /memories?user_id=ada&speaker=Al", "", "speaker is not supported"},
		{"POST /search", `{"filters":{"OR":[{"user_id":"ada"},{"user_id":"bo"}]},"agent_id":"bot","query":"x"}`, "one memory"},
		{"POST /search", `{"filters":{"AND":[{"user_id":{"ne":"ada"}},{"agent_id":"bot"}]},"query":"x"}`, "one memory"},
		{"POST /memories", `{"agent_id":"","run_id":"r",` + hello, "is empty"},
		{"POST /memories", `{"userId":"ada","agent_id":"bot",` + hello, "did you mean user_id"},
		{"POST /memories", `{"customer":"ada","agent_id":"bot",` + hello, "call it user_id"},
		{"POST /memories", `{"filters":{"user_id":"ada","topic":"tea"},` + hello, "may only name"},
		{"POST /memories?user_id=ada", `{"agent_id":"bot",` + hello, "user_id is not supported"},
		{"POST /memories", `{"user_id":"ada","runId":"r",` + hello, "did you mean run_id"},
		{"POST /memories", `{"user_id":"ada","expiration_date":"2020-01-01",` + hello, "expiration_date"},
		{"POST /memories", `{"user_id":"ada","excludes":"card numbers",` + hello, "excludes"},
		{"POST /search", `{"filters":{"user_id":""},"agent_id":"bot","query":"x"}`, "is empty"},
		{"POST /search", `{"filters":{"user_id":"*"},"query":"x"}`, "one memory"},
		{"POST /search", `{"user_id":"ada","metadata":{"a":1},"query":"x"}`, "metadata"},
		{"GET /memories?user_id=&agent_id=bot", "", "is empty"},
		{"GET /memories?user_id=ada&user_id=bo", "", "repeated"},
		{"GET /memories?user_id=ada&page=2", "", "page"},
	} {
		s.expect(s.call(c[0], c[1]), http.StatusBadRequest, c[2])
	}
	same(t, "files", s.files(), "[]")
	s.add(`{"run_id":null,"agent_id":"bot","infer":true,"expiration_date":null,` + hello)
	s.add(`{"user_id":"ada","run_id":"","trace":"t1",` + hello)
}

func TestSpeakersAndWildcardsNarrow(t *testing.T) {
	s := newSite(t)
	s.add(`{"user_id":"ada","run_id":"r1","metadata":{"topic":"drink"},"messages":[{"role":"user","name":"Ada","content":"Green tea."}]}`)
	id := s.add(`{"user_id":"ada","messages":[{"role":"assistant","content":"Black tea."}]}`)[0].ID
	for query, want := range map[string]string{"actor_id=Ada": "Green tea.", "role=assistant": "Black tea.", "run_id=*": "Green tea.", "agent_id=*": ""} {
		same(t, query, texts(s.items("GET /memories?user_id=ada&"+query, "")), want)
	}
	for selection, want := range map[string]string{
		`"filters":{"topic":"*"}`: "Green tea.", `"filters":{"run_id":"*"}`: "Green tea.", `"filters":{"mood":"*"}`: "",
		`"actor_id":"assistant"`: "Black tea.", `"filters":{"hash":"` + digest("Black tea.") + `"}`: "Black tea.",
	} {
		same(t, selection, texts(s.items("POST /search", `{"user_id":"ada","query":"tea",`+selection+`}`)), want)
	}
	s.expect(s.call("DELETE /memories/"+id+"?user_id=bo", ""), http.StatusNotFound)
	s.expect(s.call("GET /memories/"+id+"?user_id=ada", ""), http.StatusOK, "Black tea.")
}

func TestUnixTimeTakesTheMachinesZone(t *testing.T) {
	at, err := readTime("1709726400")
	if err != nil || at.Unix() != 1709726400 || at.Location() != time.Local {
		t.Errorf("got %v, %v", at, err)
	}
}
