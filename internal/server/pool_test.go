package server

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/testenv"
)

// restorers are the ways in which people put a backup in a file's place.
var restorers = map[string]func(path string, backup []byte) error{
	"renamed over": func(path string, backup []byte) error {
		return errors.Join(os.WriteFile(path+".new", backup, 0o600), os.Rename(path+".new", path))
	},
	"copied over": func(path string, backup []byte) error {
		return errors.Join(os.WriteFile(path, backup, 0o600), os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	},
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contentOf(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return content
}

func TestAServerFollowsAFileThatIsReplacedOrRemoved(t *testing.T) {
	for name, restore := range restorers {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			path := filepath.Join(s.folder, "ada.db")
			found := func() string { return texts(s.items("POST /search", `{"user_id":"ada","query":"shed"}`)) }
			// The two files have had as many writes, so no counter in them differs.
			s.add(said("ada", "The shed is red."))
			s.add(said("bo", "The shed is tan."))
			same(t, "before", found(), "The shed is red.")

			check(t, restore(path, contentOf(t, filepath.Join(s.folder, "bo.db"))))
			same(t, "restored", found(), "The shed is tan.")
			s.add(said("ada", "The gate is green."))
			same(t, "a later write is in the file", strings.Contains(string(contentOf(t, path)), "gate is green"), true)

			check(t, os.Remove(path))
			same(t, "removed", found(), "")
			same(t, "files", s.files(), "[bo.db]")
			s.add(said("ada", "The shed is new."))
			same(t, "made again", found(), "The shed is new.")
		})
	}
}

func TestAWriteToAFileThatHasGoneIsNotAcknowledged(t *testing.T) {
	s := newSite(t)
	err := s.server.pool.access("ada")(t.Context(), true, func(*evimem.Memory) error { return os.Remove(filepath.Join(s.folder, "ada.db")) })
	same(t, "status", statusOf(err), http.StatusServiceUnavailable)
}

func TestMCPFollowsAFileThatIsReplacedOrRemoved(t *testing.T) {
	for name, restore := range restorers {
		t.Run(name, func(t *testing.T) {
			path := blankFile(t)
			a := assistantOn(context.Background(), t, path, openWith(&evimem.Models{}))
			a.call("add_memory", `{"text":"The shed is red."}`, false)
			backup := contentOf(t, path)
			a.call("add_memory", `{"text":"The gate is green."}`, false)
			a.call("search_memories", `{"query":"gate"}`, false, "green")

			check(t, restore(path, backup))
			a.call("search_memories", `{"query":"gate"}`, false, `"evidence":[]`)
			a.call("search_memories", `{"query":"shed"}`, false, "red")

			check(t, os.Remove(path))
			a.call("ask_memory", `{"question":"What colour is the shed?"}`, false, `"abstained":true`)
			a.call("add_memory", `{"text":"The shed is red."}`, false, "ADD")
		})
	}
}

func TestREMOsTreeFollowsItsFile(t *testing.T) {
	for name, restore := range restorers {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, treeBy(nil))
			path := filepath.Join(s.folder, treeFile)
			s.ok(tellOfCanoe, "", nil)
			s.ok("POST /rebuild_tree", "", nil)
			backup := contentOf(t, path)

			check(t, os.Remove(path))
			s.expect(s.call("GET /search?query=canoe", ""), http.StatusOK, `{"results":[]}`)
			s.ok("POST /add_message?message=Hello&speaker=Bo&timestamp=1709812800", "", nil)

			check(t, restore(path, backup))
			s.expect(s.call("GET /search?query=canoe", ""), http.StatusOK, "canoe")
			s.ok("POST /maintain_tree", "", nil)
		})
	}
}

// format1Request made testdata/v1/memories.
const format1Request = `{"user_id": "Ada", "agent_id": "coach", "run_id": "week-1", "timestamp": "2024-03-04T09:15:00+01:00",
	"metadata": {"topic": "rowing", "order": 12345678901234567890}, "messages": [
	{"role": "user", "name": "Ada", "content": "I bought a canoe yesterday."}, {"role": "assistant", "id": "reply", "content": "Enjoy it."}]}`

// The names of files, the ids of messages and their labels are stored formats too.
func TestFormat1FolderOpens(t *testing.T) {
	s := newSite(t, func(o *Options) { o.Folder = testenv.Format1(t, "memories") })
	items := s.items("GET /memories?user_id=Ada&agent_id=coach&run_id=week-1", "")
	same(t, "texts", texts(items), "I bought a canoe yesterday.|Enjoy it.")
	s.expect(s.call("GET /memories/+41da.7b1f360b910b91c92b208110", ""), http.StatusOK,
		`"user_id":"Ada","agent_id":"coach","run_id":"week-1","role":"user","actor_id":"Ada"`,
		`"metadata":{"order":12345678901234567890,"topic":"rowing"},"created_at":"2024-03-04T09:15:00+01:00"`)
	same(t, "a retry", s.add(format1Request), []event{
		{"+41da.7b1f360b910b91c92b208110", "I bought a canoe yesterday.", "NONE"}, {"+41da.reply", "Enjoy it.", "NONE"},
	})
}
