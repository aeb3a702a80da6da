package importer

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// readTree writes files into a folder, and reads one path in it.
func readTree(t *testing.T, files map[string]string, path string) (said []string, skipped []Skip) {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		name = filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil || os.WriteFile(name, []byte(content), 0o600) != nil {
			t.Fatal("cannot write", name)
		}
	}
	c, err := ReadFile(filepath.Join(dir, path), Options{})
	if err != nil {
		t.Fatal(err)
	}
	for _, turn := range c.Turns {
		said = append(said, turn.Speaker+": "+turn.Text)
	}
	slices.Sort(said)
	return said, c.Skipped
}

func TestAFolderGivesEveryExportAndNoAttachment(t *testing.T) {
	const (
		table = "name,value\nrope,unread"
		log   = "0a1b2c3d-0000-4000-8000-0a1b2c3d4e5f"
	)
	chat := func(texts ...string) string {
		return "13/1/24, 9:00 - Ana: " + strings.Join(texts, "\n13/1/24, 9:01 - Ana: ")
	}
	gpt := func(text string) string {
		return `[{"id":"` + text + `","mapping":{"a":{"message":{"author":{"role":"user"},"content":{"parts":["` + text + `"]}}}}}]`
	}
	slack := func(ts string) string { return `[{"type":"message","user":"U1","ts":"` + ts + `","text":"slack"}]` }
	agent := func(text string) string {
		return `{"type":"user","cwd":"/a","sessionId":"s","uuid":"` + text + `","message":{"role":"user","content":"` + text + `"}}`
	}
	type files = map[string]string
	exports := map[string]files{
		"Ana: loose":   {"WhatsApp Chat with Football.txt": chat("loose")},
		"Ana: bare":    {"_chat 2.txt": chat("bare")},
		"Ana: zipped":  {"Mum.zip": zipOf("_chat.txt", chat("zipped"), "a.csv", table)},
		"Ana: android": {"WhatsApp Chat with Bo/WhatsApp Chat with Bo.txt": chat("android"), "WhatsApp Chat with Bo/a.csv": table},
		"Ana: renamed": {
			"club/WhatsApp Chat with Club.txt": chat("renamed", "WhatsApp Chat with Cy.txt (file attached)", "\u200eold (1).zip (file attached)", "menú.md (file attached)"),
			"club/WhatsApp Chat with Cy.txt":   chat("unread"), "club/old (1).zip": zipOf("_chat.txt", chat("unread")), "club/menu\u0301.md": "unread",
		},
		"Ana: ios":    {"o/_chat.txt": chat("ios", "\u200e<attached: 00000002-WhatsApp Chat with Cy.txt>"), "o/00000002-WhatsApp Chat with Cy.txt": chat("unread")},
		"user: alone": {"conversations.json": gpt("alone")},
		"user: gpt": {
			"gpt/conversations.json": gpt("gpt"), "gpt/user.json": "{", "gpt/a.csv": table, "gpt/file-1-WhatsApp Chat with Cy.txt": chat("unread"),
		},
		"user: claude": {"claude/conversations.json": gpt("claude"), "claude/users.json": `[{"uuid":"1","full_name":"Di"}]`},
		"Di: slack":    {"s1/users.json": `[{"id":"U1","name":"Di"}]`, "s1/a/2024-03-14.json": slack("1710400000.1"), "s1/a.csv": table},
		"Ed: slack":    {"s2/users.json": `[{"id":"U1","name":"Ed"}]`, "s2/files/2024-03-14.json": slack("1710400000.2")},
		"Fay: telegram": {
			"tg/result.json": `{"id":1,"messages":[{"id":1,"type":"message","date":"2024-03-14T09:00:00","from":"Fay","from_id":"user1","text":"telegram"}]}`,
			"tg/files/a.csv": table, "tg/files/_chat.txt": chat("unread"), "tg/chats/chat_1/topic_1/files/a.csv": table,
		},
		"Zoe: messenger": {
			"fb/your_facebook_activity/messages/inbox/z/message_1.json":  `{"messages":[{"sender_name":"Zoe","timestamp_ms":1710400000000,"content":"messenger"}]}`,
			"fb/your_facebook_activity/messages/inbox/z/files/_chat.txt": chat("unread"), "fb/ads/a.csv": table,
		},
		"user: project":    {"projects/a/" + log + ".jsonl": agent("project"), "projects/b/memory/a.md": "unread"},
		"user: log":        {log + ".jsonl": agent("log"), log + "/tool-results/a.txt": "unread"},
		"user: home":       {"cc/projects/a/" + log + ".jsonl": agent("home"), "cc/settings.json": "{}", "cc/plugins/a.md": "unread"},
		"user: no account": {"e/conversations.json": gpt("no account"), "e/textdocs/a.md": "unread", "e/a.csv": table, "e/a.json": `{"name":"a","value":"unread"}`},
		"Ana: downloads": {
			"d/WhatsApp Chat with Di.txt": chat("downloads"), "d/a.csv": "name,value,date\na,b,whenever", "d/a.json": `{"mapping":{"a":"b"}}`, "d/b.json": table,
			"d/a.zip": zipOf("a.csv", table, "a.md", "unread"), "d/cut.zip": zipOf("a.csv", table)[:40], "d/media/a.zip": zipOf("_chat.txt", chat("unread")),
		},
		"Ana: in files":   {"files/WhatsApp Chat with Ed.txt": chat("in files")},
		"user: in memory": {"memory/conversations (1).json": gpt("in memory")},
		"user: in a UUID": {log + "/conversations.json": gpt("in a UUID")},
		"Gus: beside HTML": {"file_old/both.zip": zipOf("messages.html", "<html>", "result.json",
			`{"id":2,"messages":[{"id":1,"type":"message","date":"2024-03-14T09:00:00","from":"Gus","from_id":"user2","text":"beside HTML"}]}`)},
	}
	all := files{"web/inbox/a/message_1.html": "<html>", "web/a.csv": table, "web/inbox/a/files/_chat.txt": chat("unread"), "notes/a.md": "unread"}
	for want, export := range exports {
		maps.Copy(all, export)
		if got, _ := readTree(t, export, ""); !slices.Equal(got, []string{want}) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	got, skipped := readTree(t, all, "")
	if diff := cmp.Diff(slices.Sorted(maps.Keys(exports)), got); diff != "" {
		t.Error(diff)
	}
	for _, reason := range []string{"attachments", "added by themselves", "choose JSON"} {
		if !slices.ContainsFunc(skipped, func(s Skip) bool { return strings.Contains(s.Reason, reason) }) {
			t.Errorf("no word of %s in %v", reason, skipped)
		}
	}
	if got, _ := readTree(t, all, "projects"); !slices.Equal(got, []string{"user: project"}) {
		t.Errorf("an agent's projects: got %q", got)
	}
	if got, _ := readTree(t, files{"result.json": `{"a":1}`, "memory/a.md": "a", "file-taxes.md": "b"}, ""); len(got) != 2 {
		t.Errorf("notes beside no export: got %q", got)
	}
}

func TestADamagedExportFailsItsFolder(t *testing.T) {
	const chat = "13/1/24, 9:00 - Ana: hello"
	for name, content := range map[string]string{
		"tg/result.json":         `{"id":1,"messages":[{"id":1,"type":"message","date":"2024-03-14T09:00:00","from":"Fay","from_id":"user1","text":"a"},{"id":`,
		"WhatsApp Chat - Cy.zip": zipOf("_chat.txt", chat)[:60],
		"Mum.zip":                zipOf("conversations.json", `[{"id":`),
	} {
		if _, err := Read(strings.NewReader(zipOf("WhatsApp Chat with Ana.txt", chat, name, content)), Options{}); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestANoteAboutWhatsAppIsANote(t *testing.T) {
	if got, _ := readTree(t, map[string]string{"whatsapp tips.txt": "a", "whatsapp trouble with dad.txt": "b", "home.md": "c"}, ""); len(got) != 3 {
		t.Errorf("got %q", got)
	}
}
