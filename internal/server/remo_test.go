package server

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/memorytest"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/model/modeltest"
	"github.com/evimem-go/evimem/systems/external"
	"github.com/evimem-go/evimem/systems/remo"
)

func treeBy(chat model.Chat) func(*Options) {
	return func(o *Options) {
		o.OpenTree = func(ctx context.Context, path string) (*remo.Store, error) {
			return remo.Open(ctx, path, remo.Options{Config: remo.Default(), Writer: model.Caller{Chat: chat}})
		}
	}
}

const tellOfCanoe = "POST /add_message?message=I+bought+a+canoe;+50%+off%21&speaker=Zo%C3%AB&timestamp=1709726400.5"

func TestREMOsRoutesReplyAsItDoes(t *testing.T) {
	day := func(seconds int64) string { return time.Unix(seconds, 0).Format("Monday 2 January 2006") } // in the machine's zone
	canoe := "Zoë (" + day(1709726400) + "): I bought a canoe; 50% off!"
	cello := "Bo (" + day(1709812800) + "): My cello is new."
	s := newSite(t, treeBy(nil))
	for _, step := range [][2]string{
		{"POST /rebuild_tree", `{"detail":"Tree rebuilding completed"}`},
		{"POST /maintain_tree", `{"detail":"Tree maintenance completed"}`},
		{tellOfCanoe, `{"detail":"Message added"}`},
		{tellOfCanoe, `{"detail":"Message added"}`}, // a retry
		{"GET /search?query=canoe", `{"results":[]}`},
		{"POST /rebuild_tree", `{"detail":"Tree rebuilding completed"}`},
		{"GET /search?query=canoe", `{"results":["` + canoe + `","` + canoe + `"]}`},
		{"GET /search?query=canoe&pair=true", `{"results":["` + canoe + `","` + canoe + `","` + canoe + `"]}`},
		{"POST /add_message?message=My+cello+is+new.&speaker=Bo&timestamp=1709812800", `{"detail":"Message added"}`},
		{"restart"},
		{"POST /maintain_tree", `{"detail":"Tree maintenance completed"}`},
		{"GET /search?query=cello", `{"results":["` + canoe + `\n` + cello + `","` + cello + `"]}`},
	} {
		if step[0] == "restart" {
			same(t, "stopping", s.stop(), nil)
			s = newSite(t, treeBy(nil), func(o *Options) { o.Folder = s.folder })
			continue
		}
		r := s.call(step[0], "")
		same(t, step[0], []any{r.status, strings.TrimSpace(r.text)}, []any{http.StatusOK, step[1]})
	}
}

func TestREMOsRoutesRefuseAsItDoes(t *testing.T) {
	s := newSite(t, treeBy(modeltest.NewChat(func(model.Request) (string, error) { return "", errors.New("out of order") })))
	s.expect(s.call("POST /add_message", `{"message":"in the body","speaker":"Bo","timestamp":1}`), 422,
		`{"loc":["query","message"],"msg":"Field required","type":"missing"}`, `["query","speaker"]`, `["query","timestamp"]`)
	for _, timestamp := range []string{"noon", "", "NaN", "1e999", "1709726400000"} {
		s.expect(s.call("POST /add_message?message=a&speaker=b&timestamp="+timestamp, ""), 422, `["query","timestamp"]`)
	}
	s.expect(s.call("GET /search?pair=maybe", ""), 422, `["query","query"]`, `["query","pair"]`)
	s.expect(s.call("GET /rebuild_tree", ""), 405)
	s.expect(s.call(tellOfCanoe, "", "Sec-Fetch-Site: cross-site"), 403)
	same(t, "files after refusals", s.files(), []string{})

	s.ok(tellOfCanoe, "", nil)
	r := s.call("POST /rebuild_tree", "")
	s.expect(r, 500, "out of order")
	same(t, "the failure's type", r.header.Get("Content-Type"), "text/plain; charset=utf-8")
	s.expect(s.call("GET /search?query=canoe", ""), 200, `{"results":[]}`)
}

func TestADeletedTurnLeavesNoCopyInTheTree(t *testing.T) {
	s := newSite(t, treeBy(nil))
	added := s.add(said("ada", "The shed is painted ochre."))
	s.ok(tellOfCanoe, "", nil)
	s.ok("POST /rebuild_tree", "", nil)
	s.ok("DELETE /memories/"+added[0].ID, "", nil)
	all := ""
	for _, name := range s.files() {
		content, err := os.ReadFile(filepath.Join(s.folder, name))
		same(t, name, err, nil)
		all += string(content)
	}
	same(t, "the canoe and the shed", []bool{strings.Contains(all, "canoe"), strings.Contains(all, "ochre")}, []bool{true, false})
}

func TestTheExternalSystemCanDriveTheServer(t *testing.T) {
	s := newSite(t, func(o *Options) { o.Token = "open-sesame" })
	memorytest.Run(t, func(t *testing.T, path string, _ model.Embedder) (memory.Store, error) {
		if strings.Contains(t.Name(), "shortlist") {
			t.Skip("the client filters by itself, and its own tests check that without a thousand commits")
		}
		return external.Open(t.Context(), path, external.Options{Config: external.Config{URL: s.url}, Key: "open-sesame"})
	})
}

func FuzzUnescape(f *testing.F) {
	f.Add("a+b%20c%zz%")
	f.Add("%E5%8C%97%25%32")
	f.Fuzz(func(t *testing.T, text string) {
		got := parametersOf(&http.Request{URL: &url.URL{RawQuery: "a=" + text}}).Get("a")
		if want, err := url.QueryUnescape(text); err == nil && !strings.Contains(text, "&") && got != strings.ToValidUTF8(want, "\uFFFD") {
			t.Errorf("%q became %q, not %q", text, got, want)
		}
	})
}
