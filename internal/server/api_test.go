package server

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// diarySite has a turn a day from 1 to 30 March 2021, by Ada on odd days and Bo on even ones. Their IDs are the days.
func diarySite(t *testing.T) *site {
	s := newSite(t)
	var messages []map[string]string
	for day := 30; day > 0; day-- {
		messages = append(messages, map[string]string{
			"id": fmt.Sprint(day), "name": []string{"Bo", "Ada"}[day%2], "timestamp": fmt.Sprintf("2021-03-%02dT10:00:00Z", day),
			"content": fmt.Sprintf("I planted %d tulips.", 100+day),
		})
	}
	s.add(toJSON(map[string]any{"user_id": "ada", "messages": messages}))
	return s
}

func (s *site) api(name, body string) response {
	s.Helper()
	return s.call("POST /api/"+name+"?user_id=ada", body)
}

// ids makes a call and returns the IDs of its evidence.
func (s *site) ids(name, body string) (ids []string) {
	s.Helper()
	var out searchOutput
	s.ok("POST /api/"+name+"?user_id=ada", body, &out)
	for _, q := range out.Evidence {
		ids = append(ids, q.ID)
	}
	return ids
}

func TestListingPagesAndFilters(t *testing.T) {
	s := diarySite(t)
	for body, want := range map[string]string{
		`{"limit":2}`: "[29 30]", `{"limit":2,"offset":0}`: "[1 2]", `{"offset":28}`: "[29 30]", `{"offset":99}`: "[]", `{"offset":-1}`: "[30]",
		`{"limit":3,"around":"7"}`: "[6 7 8]", `{"limit":3,"around":"1"}`: "[1 2 3]", `{"limit":3,"around":"30"}`: "[28 29 30]",
		`{"limit":2,"around":"7","speaker":"bo"}`: "[6 8]", `{"source":"default","since":"2022-01-01"}`: "[]",
		`{"speaker":["ada"],"since":"2021-03-03","until":"2021-03-05","source":null}`: "[3 5]",
	} {
		same(t, body, s.ids("list", body), want)
	}
	s.expect(s.api("list", ""), http.StatusOK, `"offset":10,"total":30`)
	s.expect(s.api("add", `{"text":"A late note.","time":"2021-03-01T11:00:00Z"}`), http.StatusOK, "ADD")
	s.expect(s.api("list", `{"offset":1,"limit":1}`), http.StatusOK, "A late note.", `"total":31`)
	s.expect(s.api("stats", `{"limit":1}`), http.StatusOK, `"turns":31,"first":"2021-03-01T10:00:00Z"`, `"people":[{"name":"Ada","turns":15`, `"people_count":3`, `"name":"2021-03"`)
	same(t, "a search", s.ids("search", `{"query":"tulips","speaker":"Bo","since":"2021-03-29"}`), "[30]")
	same(t, "the evidence", len(s.ids("ask", `{"question":"Who planted roses?","limit":4}`)), 4)
	s.expect(s.api("ask", `{"question":"How many tulips did Bo plant?","until":"2021-03-02","explain":true}`), http.StatusOK, `"answer":"102`, `"cited":["2"`, `"rounds":[{"query":`)
}

func TestUpdatingKeepsAHistoryThatForgettingErases(t *testing.T) {
	s := diarySite(t)
	s.expect(s.api("update", `{"id":"7","text":"I planted nine crocuses."}`), http.StatusOK, `"history":[{"text":"I planted 107 tulips."`, "crocuses")
	s.expect(s.api("read", `{"id":"7"}`), http.StatusOK, `"object":"nine crocuses"`, `"updated":`, "104 tulips", "110 tulips")
	same(t, "the new words", s.ids("search", `{"query":"crocuses","limit":1}`), "[7]")
	same(t, "the old words", s.ids("search", `{"query":"107"}`), "[]")

	s.expect(s.api("forget", `{"speaker":"Ada"}`), http.StatusOK, `"matching":15,"forgotten":0`)
	s.expect(s.api("forget", `{"speaker":"Ada","confirm":14}`), http.StatusConflict, "match 15")
	s.expect(s.api("forget", `{"speaker":"Ada","confirm":15}`), http.StatusOK, `"forgotten":15`)
	s.expect(s.api("forget", `{"id":["2","4"]}`), http.StatusOK, `"forgotten":2`)
	s.expect(s.api("list", ""), http.StatusOK, `"total":13`)
	content, err := os.ReadFile(filepath.Join(s.folder, "ada.db"))
	if text := string(content); err != nil || strings.Contains(text, "107 tulips") || strings.Contains(text, "crocuses") || !strings.Contains(text, "106 tulips") {
		t.Errorf("the file should hold only what was not forgotten (%v)", err)
	}
}

func TestOperationsRefuseBadArguments(t *testing.T) {
	s := diarySite(t)
	for _, c := range []struct {
		name, body string
		status     int
		word       string
	}{
		{"list", `{"speakers":"Bo"}`, 400, "speaker, source"},
		{"list", `{"speaker":7}`, 422, `"speaker"`},
		{"list", `{"since":"soon"}`, 422, `"since"`},
		{"list", `{"since":"2021-03-02","until":"2021-03-01"}`, 422, "before since"},
		{"list", `{"limit":-1}`, 422, `"limit"`},
		{"list", `{"around":"x"}`, 404, "no turn"},
		{"list", `{"speaker":["Bo","Adda"]}`, 400, "the speakers are Ada, Bo"},
		{"ask", `{"question":"Who?","source":"Default"}`, 400, "the sources are default"},
		{"context", `{"speaker":"Adda"}`, 400, "Adda"},
		{"search", `{"query":"tulips","speaker":"Bo","source":"Bo"}`, 400, "no source"},
		{"stats", `{"source":"elsewhere"}`, 400, "no source"},
		{"forget", `{"speaker":"Adda"}`, 400, "no speaker"},
		{"read", `{}`, 422, "required"},
		{"update", `{"id":"x","text":"Hi."}`, 404, "no turn"},
		{"update", `{"id":"1","text":" "}`, 422, "blank"},
		{"forget", `{}`, 400, "either"},
		{"forget", `{"speaker":"","confirm":30}`, 400, "either"},
		{"forget", `{"speaker":"","since":"2021-03-01","confirm":30}`, 400, "empty"},
		{"forget", `{"source":[],"speaker":"Bo","confirm":15}`, 400, "empty"},
		{"forget", `{"id":"1","speaker":"Bo"}`, 400, "either"},
		{"forget", `{"id":["1","x"]}`, 404, "nothing was erased"},
	} {
		s.expect(s.api(c.name, c.body), c.status, c.word)
	}
	s.expect(s.call("POST /search", `{"user_id":"ada","query":"tulips","speaker":"Adda","run_id":"r"}`), http.StatusOK, `"results":[]`)
	s.expect(s.call("POST /api/list", ""), http.StatusBadRequest, "user_id")
	s.expect(s.call("POST /api/list?user_id=ada&run_id=r", ""), http.StatusBadRequest, "whole memory")
	s.expect(s.api("stats", ""), http.StatusOK, `"turns":30`)

	for name, body := range map[string]string{"list": "", "stats": "", "search": `{"query":"x"}`, "ask": `{"question":"Who?"}`} {
		s.expect(s.call("POST /api/"+name+"?user_id=nobody", body), http.StatusOK, "[]")
	}
	s.expect(s.call("POST /api/forget?user_id=nobody", `{"id":"1"}`), http.StatusNotFound)
	s.expect(s.call("POST /api/context?user_id=nobody", `{"since":"soon"}`), http.StatusUnprocessableEntity, `"since"`)
	for _, c := range [][2]string{{"search", `{"query":" "}`}, {"list", `{"limit":-1}`}, {"context", `{"tokens":-1}`}, {"ask", `{"question":"Who?","at":"soon"}`}} {
		s.expect(s.call("POST /api/"+c[0]+"?user_id=nobody", c[1]), http.StatusUnprocessableEntity)
	}
	s.expect(s.call("POST /api/add?user_id=nobody", `{"text":"Hi.","time":"soon"}`), http.StatusUnprocessableEntity, `"time"`)
	s.expect(s.call("POST /api/add?user_id=nobody", `{"text":" "}`), http.StatusBadRequest, "blank")
	same(t, "files", s.files(), "[ada.db]")
}

func TestABackupIsAMemory(t *testing.T) {
	s := diarySite(t)
	s.expect(s.call("GET /api/backup?user_id=bo", ""), http.StatusNotFound)
	if err := os.WriteFile(filepath.Join(s.folder, "bo.db"), []byte(s.call("GET /api/backup?user_id=ada", "").text), 0o600); err != nil {
		t.Fatal(err)
	}
	same(t, "the copy", texts(s.list("bo")), texts(s.list("ada")))
}
