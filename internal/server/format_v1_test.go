package server

import (
	"net/http"
	"testing"

	"github.com/evimem-go/evimem/internal/testenv"
)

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
