package importer

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// summarize gives the format and the owner, each turn, and then what was skipped.
func summarize(c Conversation) []string {
	lines := []string{fmt.Sprintf("%s by %q", c.Format, c.User)}
	for _, t := range c.Turns {
		lines = append(lines, fmt.Sprintf("%s|%s|%s|%s|%s%s", t.Source, t.Session, t.At.Format("15:04"), t.Speaker, t.Text, t.Metadata))
	}
	for _, s := range c.Skipped {
		if s.Reason != skipAttachment && s.Reason != skipOther { // the test of folders has those
			lines = append(lines, fmt.Sprint(s.Count, " ", s.Reason))
		}
	}
	return lines
}

func TestEveryApp(t *testing.T) {
	const session = "0a1b2c3d-0000-4000-8000-000000000000.jsonl"
	code, codex := fixture(t, "apps/claude-code.jsonl"), fixture(t, "apps/codex.jsonl")
	codeTurns := []string{
		`Claude Code by "user"`, "shop|s1|18:03|user|We use port 8443. Keep <my_tag>this</my_tag>.", "shop|s1|18:05|assistant|I will change the port.",
		"shop|s1|18:07|user|No, 9443.", "shop|s1|18:11|user|/review the login",
	}
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"Slack": {fixture(t, "apps/slack.zip"), []string{
			`Slack by ""`, "#general|2025-05-13|18:01|Ana Roos|I ordered a label printer for R&D.", "#general|2025-05-13|18:02|Ana Roos|Tom Hale is on call this week.", "1 system notices",
		}},
		"Slack's threads, bots and direct messages": {zipOf(
			"x/users.json", `[{"id":"U1","name":"ana","profile":{"real_name":"Ana"}},{"id":"U2","name":"tom"}]`,
			"x/channels.json", `[{"id":"C1","name":"ops"}]`, "x/dms.json", `[{"id":"D1","members":["U2","U1"]}]`, "x/canvases.json", `[{"name":"a","text":"b"}]`,
			"x/D1/2025-05-13.json", `[{"type":"message","user":"U2","ts":"1747159200.000100","text":"<!here> see <#C1>, <https://a.example|the plan> &amp;lt; <mailto:a@b.example|a@b.example>"}]`,
			"x/ops/2025-05-13.json", `[{"type":"message","user":"U1","ts":"1747159200.000100","thread_ts":"1747159200.000100","text":"Who has the key?"},
				{"type":"message","subtype":"bot_message","bot_id":"B1","username":"Builds","ts":"1747159260.000100","text":"","attachments":[{"fallback":"Build 7 failed"}]},
				{"type":"message","subtype":"tombstone","ts":"1747159270.000100","text":"This message was deleted."}]`,
			"x/ops/2025-05-14.json", `[{"type":"message","subtype":"thread_broadcast","user":"U3","user_profile":{"real_name":"Guest"},"ts":"1747245600.000100","thread_ts":"1747159200.000100","text":"I do."}]`,
		), []string{
			`Slack by ""`, "Ana, tom|2025-05-13|18:00|tom|@here see #ops, the plan (https://a.example) &lt; a@b.example", "#ops|thread-1747159200.000100|18:00|Ana|Who has the key?",
			"#ops|2025-05-13|18:01|Builds|Build 7 failed", "#ops|thread-1747159200.000100|18:00|Guest|I do.", "1 deleted",
		}},
		"Telegram": {fixture(t, "apps/telegram.json"), []string{
			`Telegram by "Tom"`, "Ana|2025-05-13|18:00|Ana|The gate code is 7731 until June.", "Ana|2025-05-13|18:01|Tom|I booked the Harbour Inn for the reunion.",
			"Ana|2025-05-13|18:02|Tom|Write to desk@example.org", "Ana|2025-05-13|18:03|Deleted Account|I can bring the tent.",
		}},
		"a Telegram account": {zipOf("result.json", fixture(t, "apps/telegram-account.json"), "chats/chat_02/files/a.csv", "name,text\nA,a"), []string{
			`Telegram by "Tom"`, "Saved Messages|2025-05-13|18:00|Tom|Locker 12.", "Ana|2025-05-13|18:02|Ana|The café is unbelievably near (https://example.org/map)",
			"Ana|2025-05-13|18:03|Ben|I sold my boat.", "Rowers|2025-05-13|18:05|Ben|Which day?\n\nFriday\n\nSunday", "1 system notices", "1 media without words",
		}},
		"Discord, in parts that overlap": {zipOf("a.json", fixture(t, "apps/discord.json"), "b.json", fixture(t, "apps/discord.json"), "a.txt", "milk", "b.txt", "rye", "c.txt", "jam"), []string{
			`Discord by ""`, "Rowers #plans|2025-05-13|18:01|Ana|We launch at nine.", "Rowers #plans|2025-05-13|18:03|Tides|High tide\n\n09:40",
			"2 system notices", "2 media without words", "2 repeated under the same id", "3 " + skipNotes,
		}},
		"Discord's direct messages": {`{"guild":{"id":"0","name":"Direct Messages"},"channel":{"id":"1","type":"DirectTextChat","name":"ana_r"},"messages":[
			{"id":"1","type":"Default","timestamp":"2025-05-13T18:00:00+00:00","content":"a","author":{"name":"ana_r","discriminator":"0000","nickname":"Ana"}},
			{"id":"2","type":"Default","timestamp":"2025-05-13T18:01:00+00:00","content":"","forwardedMessage":{"content":"b"},"author":{"name":"tom","discriminator":"0000"}}]}`,
			[]string{`Discord by "tom"`, "ana_r|2025-05-13|18:00|Ana|a", "ana_r|2025-05-13|18:01|tom|Forwarded: b"}},
		"Messenger": {fixture(t, "apps/messenger.json"), []string{
			`Messenger or Instagram by "Tom"`, "Zoë|2024-05-13|18:00|Tom|I live in Ghent.", "Zoë|2024-05-13|18:01|Zoë|I’m at the café in Malmö.", "Zoë|2025-05-13|18:02|Tom|I live in Leeds now.",
		}},
		"Instagram": {zipOf("ads.json", `[{"name":"a","value":"b"}]`, "inbox/crew_1/message_1.json", `{"participants":[{"name":"Ana Roos"},{"name":"Tom"}],"messages":[
			{"sender_name":"Tom","timestamp_ms":1747159440000,"content":"Reacted \u00e2\u009d\u00a4 to your message "},
			{"sender_name":"Tom","timestamp_ms":1747159380000,"content":"Ana left the group."},
			{"sender_name":"Ana Roos","timestamp_ms":1747159320000,"content":"Ana left the group."},
			{"sender_name":"Ana Roos","timestamp_ms":1747159260000,"content":"Ana sent an attachment.","share":{"link":"https://a.example"}},
			{"sender_name":"Tom","timestamp_ms":1747159200000,"content":"Tom called you.","call_duration":0}],"title":"Crew"}`), []string{
			`Messenger or Instagram by ""`, "Crew|2025-05-13|18:01|Ana Roos|https://a.example", "Crew|2025-05-13|18:03|Tom|Ana left the group.", "3 system notices",
		}},
		"Messenger, encrypted": {`{"participants":["Tom","Zoë"],"threadName":"Zoë_3","messages":[{"senderName":"Tom","timestamp":1747159200000,"text":"Café?","isUnsent":false},
			{"senderName":"Zoë","timestamp":1747159260000,"text":"User unsent a message","isUnsent":true}]}`,
			[]string{`Messenger or Instagram by "Tom"`, "Zoë|2025-05-13|18:00|Tom|Café?", "1 deleted"}},
		"Claude Code, while it runs": {zipOf("settings.json", "{", "a/"+session, `{"type":"summary","summary":"a"}`, "b/"+session, code+`{"type":"assist`, "b/memory/a.md", "milk"),
			append(codeTurns, "1 "+skipFile, "4 "+skipSystem, "1 "+skipReasoning, "1 "+skipTool, "1 "+skipNotice, "1 "+skipSubagent, "1 "+skipDamaged)},
		"Codex": {codex + "\n", []string{
			`Codex by "user"`, "shop|s2|18:04|user|We deploy on Fridays.", "shop|s2|18:08|assistant|Noted.", "2 " + skipSystem, "1 " + skipReasoning, "1 " + skipTool,
		}},
		"early Codex": {`{"id":"s3","timestamp":"2025-05-13T18:00:00Z"} {"record_type":"state"} {"type":"message","id":null,"role":"user","content":[{"type":"input_text","text":"Hi"}]}`,
			[]string{`Codex by "user"`, "Codex|s3|18:00|user|Hi"}},
		"mem0": {fixture(t, "apps/mem0.json"), []string{`mem0 by ""`, `mem0|2025-05-13|18:00|tom|Is allergic to walnuts{"app":"chef"}`, "mem0|r1|18:01|tom|Lives in Leeds"}},
		"OpenMemory": {`{"user":{"id":"u"},"apps":[],"memories":[{"id":"a","app_id":"x","content":"Likes rye","state":"active","created_at":"2025-05-13T18:00:00+00:00"},
			{"id":"b","app_id":"x","content":"Likes jam","state":"deleted","created_at":"2025-05-13T18:00:00+00:00"}]}`,
			[]string{`mem0 by "user"`, "mem0|2025-05-13|18:00|user|Likes rye", "1 deleted"}},
		"plain rows with keys like an app's": {`{"id":"a","user":"Ana","memory":"m","text":"a","results":[{"memory":"n"}]} {"senderName":"Ben","timestamp":1747159200,"text":"b"}`,
			[]string{`JSON by ""`, "stdin|undated|00:00|Ana|a", "stdin|2025-05-13|18:00|Ben|b"}},
	} {
		got := read(t, c.text, Options{Zone: time.UTC})
		if diff := cmp.Diff(c.want, summarize(got)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
		checkExport(t, got.Turns)
	}
	subagent := strings.Replace(codex, `"cli"`, `{"subagent":"review"}`, 1)
	if _, err := Read(strings.NewReader(subagent), Options{}); err == nil || !strings.Contains(err.Error(), skipSubagent) {
		t.Errorf("a subagent's log: got %v", err)
	}
}

func TestADamagedLineOfALogCostsOnlyItself(t *testing.T) {
	for _, name := range []string{"apps/claude-code.jsonl", "apps/codex.jsonl"} {
		log := strings.ReplaceAll(fixture(t, name), "e ", "é ")
		lines, want := strings.SplitAfter(log, "\n"), read(t, log, Options{}).Turns
		for _, damage := range []string{`{"type":"us`, `{"message":`, "{\"text\":\"caf\xc3", "{\x00\x00\x00"} {
			for _, at := range []int{0, len(lines) / 2, len(lines) - 1} {
				got, err := Read(strings.NewReader(strings.Join(slices.Insert(slices.Clone(lines), at, damage+"\n"), "")), Options{})
				reported := slices.ContainsFunc(got.Skipped, func(s Skip) bool { return s.Reason == skipDamaged && s.Count == 1 })
				if err != nil || !reported || !cmp.Equal(got.Turns, want) {
					t.Errorf("%s with %q on line %d: %v, %q", name, damage, at+1, err, summarize(got))
				}
			}
		}
	}
}

const diary = "---\ntitle: \"Boat\"\ncreated: 2025-05-01\nberth: 14\n---\nShe is nine\nmetres long.\n\n## To buy\n- [ ] rope\n  - ten metres\n* paint\n\n***\nSpares:\n- fuse\n- bulb\n" +
	"## 13 May 2025\n### Engine\n```sh\n# start\n\ncrank\n```\n## 1.20.3\n| name | value |\n## 03/04/24\nSold.\n"

func TestNotes(t *testing.T) {
	for name, c := range map[string]struct {
		text string
		want []string
	}{
		"log.md": {diary, []string{
			"log|2025-05-01|Boat\nberth: 14", "log|2025-05-01|Boat\nShe is nine\nmetres long.", "log|2025-05-01|Boat: To buy\n[ ] rope\n  - ten metres", "log|2025-05-01|Boat: To buy\npaint",
			"log|2025-05-01|Boat: To buy\nSpares:\n- fuse\n- bulb", "log|2025-05-13|Boat: Engine\n```sh\n# start\n\ncrank\n```",
			"log|2025-05-01|Boat: 1.20.3\n| name | value |", "log|2025-05-01|Boat: 03/04/24\nSold.",
		}},
		"diary.txt": {"Keys are with Ana.\n\n14.05.2025\nI swam.\n\n45366", []string{"diary|undated|Keys are with Ana.", "diary|2025-05-14|I swam.", "diary|2025-05-14|45366"}},
		"vault.zip": {zipOf("Dentist.md", "[[Ana]] has the number.", "journal/2025-05-13.md", "I swam.", ".obsidian/a.md", "b", "a.csv", "speaker,text\nA,a"),
			[]string{"a|undated|a", "Dentist|undated|Dentist\n[[Ana]] has the number.", "journal|2025-05-13|I swam."}},
		"plan.txt": {"Soon:\n14/05/2025, 18:00 - dentist", []string{"plan|undated|Soon:\n14/05/2025, 18:00 - dentist"}},
		"chat.zip": {zipOf("README.md", "About this.", "a.csv", "speaker,text\nA,a"), []string{"a|undated|a"}},
	} {
		var got []string
		for _, turn := range read(t, c.text, Options{Name: name}).Turns {
			got = append(got, turn.Source+"|"+turn.Session+"|"+turn.Text)
		}
		if diff := cmp.Diff(c.want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
	long := strings.Repeat("a", longNote)
	before, after := read(t, long+"\nb", Options{Name: "a.txt"}).Turns, read(t, "b\n\nc", Options{Name: "a.txt"}).Turns
	if len(before) != 2 || before[1].ID != after[0].ID {
		t.Errorf("a paragraph that moved is not known again: %v", after)
	}
}
