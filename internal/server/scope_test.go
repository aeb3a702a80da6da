package server

import (
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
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
