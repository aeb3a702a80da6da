package importer

import (
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
)

func fixture(t testing.TB, name string) string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

type failer interface {
	Helper()
	Fatalf(string, ...any)
}

func read(t failer, text string, opts Options) Conversation {
	t.Helper()
	c, err := Read(strings.NewReader(text), opts)
	if err != nil {
		t.Fatalf("%.200q: %v", text, err)
	}
	return c
}

func scan(t *testing.T, text string, opts Options) (messages []memory.Message) {
	t.Helper()
	c, err := Scan(strings.NewReader(text), opts, func(m memory.Message) error {
		messages = append(messages, m)
		return nil
	})
	if err != nil || c.Turns != nil {
		t.Fatalf("%.200q: %v", text, err)
	}
	return messages
}

// alike compares turns apart from what depends on the file's name and its way of writing dates.
var alike = cmpopts.IgnoreFields(memory.Turn{}, "Source", "DateOrder")

func show(turns []memory.Turn) (lines []string) {
	for _, t := range turns {
		lines = append(lines, fmt.Sprintf("%s|%s|%s|%s", t.Session, t.At.Format(time.RFC3339Nano), t.Speaker, t.Text))
	}
	return lines
}

var sixTurns = []string{
	"2024-03-09|2024-03-09T18:05:00Z|Inés|I finally bought the kayak, a yellow one from the café’s noticeboard.",
	"2024-03-09|2024-03-09T18:07:00Z|Tobias|ok",
	"2024-03-09|2024-03-09T18:07:00Z|Tobias|ok",
	"2024-03-15|2024-03-15T23:40:00Z|Inés|We paddled to Heron Island yesterday.\nPack list: rope, flask; a \"dry\" bag",
	"2024-03-16|2024-03-16T00:10:00Z|Tobias|I started a job at the bakery in Leiden.",
	"2024-04-02|2024-04-02T12:30:00Z|Inés|My sister Marta is visiting in June.",
}

func TestEveryFormat(t *testing.T) {
	inZone(t, time.UTC)
	const undated = "|0001-01-01T00:00:00Z|"
	hi := fmt.Sprintf("chat-%.8s-", fingerprintOf("user", "Hi"))
	for name, want := range map[string]struct {
		summary string
		turns   []string
	}{
		"chat.csv":    {"CSV  []", sixTurns},
		"chat.jsonl":  {"JSON  []", sixTurns},
		"android.txt": {"WhatsApp  [system notices: 2 (first: line 1) media without words: 1 (line 11) deleted: 1 (line 12)]", sixTurns},
		"ios.txt":     {"WhatsApp Inés [system notices: 1 (line 1) media without words: 1 (line 9) deleted: 1 (line 10)]", sixTurns},
		"openai.jsonl": {"OpenAI messages user [system or hidden instructions: 1 (line 1) without text: 1 (line 1) tool calls or results: 1 (line 1)]", []string{
			hi + "1" + undated + "user|Hi", hi + "1" + undated + "assistant|It is mild.",
			hi + "2" + undated + "user|Hi", hi + "2" + undated + "user|Which fern is this?",
		}},
		"chatgpt.json": {"ChatGPT user [on a branch that was edited away: 1 system or hidden instructions: 1 model reasoning: 1 tool calls or results: 2]", []string{
			"ferns|2024-03-09T23:01:00.5Z|user|I repotted the fern.", "ferns|2024-03-09T23:01:03Z|assistant|Try sphagnum.",
			"later|2024-03-10T19:46:40Z|user|The fern survived.",
		}},
		"claude.json": {"Claude user [on a branch that was edited away: 1 media without words: 1]", []string{
			"bread|2024-03-09T23:01:00Z|user|I bake rye.", "bread|2024-03-09T23:02:00Z|assistant|Use a starter.",
		}},
		"longmemeval.json": {"LongMemEval user [without text: 1]", []string{"S1|2024-03-09T09:00:00Z|user|I keep goats."}},
	} {
		c := read(t, fixture(t, name), Options{Sample: "q2"})
		if got := fmt.Sprintf("%s %s %v", c.Format, c.User, c.Skipped); got != want.summary {
			t.Errorf("%s: got %s\nwant %s", name, got, want.summary)
		}
		if diff := cmp.Diff(want.turns, show(c.Turns)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestLoCoMoKeepsItsIDsAndCaptions(t *testing.T) {
	samples, err := locomo.Read(strings.NewReader(string(locomo.Sample())))
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(samples[0].Turns, read(t, string(locomo.Sample()), Options{}).Turns, alike); diff != "" {
		t.Error(diff)
	}
}

func TestWhatsAppLocales(t *testing.T) {
	for _, start := range []string{
		"15/03/2024, 21:05 - ", "3/15/24, 9:05\u202fPM - ", "15.03.24, 21:05 - ", "15-03-2024 21:05 - ", "15/3/24 9:05 p.\u00a0m. - ",
		"\u200e[15.03.24, 21:05:00] ", "[2024/03/15 下午9:05:00] ", "15.3.2024 klo 21.05 - ", "2024-03-15, 9:05 p.m. - ",
		"2024. 3. 15. 오후 9:05 - ", "[21:05, 15/03/2024] ", "\u200f١٥\u200f/٣\u200f/٢٠٢٤، ٩:٠٥ م - ", "15/03/2024 à 21:05 – ",
	} {
		const text = "Plan:\n\n16/03/2024 - Ben: ferry\nname, text"
		want := []string{"2024-03-15|2024-03-15T21:05:00Z|+1 555 0100|" + text}
		if got := show(read(t, start+"\u202a+1 555 0100\u202c: "+text+"\n", Options{}).Turns); !slices.Equal(got, want) {
			t.Errorf("%q: got %q", start, got)
		}
	}
}

func TestAPastedMessageStaysInItsMessage(t *testing.T) {
	const pasted = "She wrote\n[14/03/2024, 10:00:00] Marta: hello\n20/03/2024 10:00 - ferry\nthen lunch"
	c := read(t, "15/03/2024, 21:05 - Ana: "+pasted+"\n15/03/2024, 21:06 - Ben: <3", Options{})
	if len(c.Turns) != 2 || c.Turns[0].Text != pasted || c.Turns[1].Text != "<3" {
		t.Errorf("got %q", show(c.Turns))
	}
}

func TestOtherProjectsExports(t *testing.T) {
	load := func(name string, opts Options) Conversation {
		c, err := ReadFile(testenv.Data(t, name), opts)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	for name, want := range map[string]int{"chatgpt-branches.json": 6, "chatgpt-browsing.json": 10, "claude-thinking.json": 2, "openai-messages.jsonl": 15} {
		c := load("exports/"+name, Options{})
		if all := strings.Join(show(c.Turns), "\n"); len(c.Turns) != want || strings.ContainsAny(all, "【†") || strings.Contains(all, "so cool") {
			t.Errorf("%s: got %d turns, want %d:\n%.2000s", name, len(c.Turns), want, all)
		}
	}

	type message struct{ Timestamp, Author, Message string }
	var want []message
	text, err := os.ReadFile(testenv.Data(t, "exports/whatsapp-expected.json"))
	if err != nil || json.Unmarshal(text, &want) != nil {
		t.Fatal("cannot read the expected messages: ", err)
	}
	for _, name := range []string{"whatsapp-day-first.txt", "whatsapp-month-first.txt"} {
		var got []message
		for _, turn := range slices.Backward(load("exports/"+name, Options{}).Turns) {
			got = append(got, message{turn.At.Format("2006-01-02T15:04:05"), turn.Speaker, strings.ReplaceAll(turn.Text, "\n", " ")})
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}

	flat, whole := load("locomo/flattened-conv-30.json", Options{}), load("locomo/locomo-dev.json", Options{Sample: "conv-30"})
	if diff := cmp.Diff(show(whole.Turns), show(flat.Turns)); diff != "" {
		t.Errorf("the two forms of LoCoMo differ:\n%.2000s", diff)
	}
}

func TestWhatIsPastedOrWrittenBesideAChatIsKept(t *testing.T) {
	const report = `{"report_message":{"content":{"parts":["Goats need hay."]}}}`
	state, _ := json.Marshal(report)
	gpt := `{"current_node":"d","mapping":{
		"a":{"message":{"author":{"role":"assistant"},"recipient":"canmore.create_textdoc","content":{"content_type":"code","text":"{\"name\":\"Letter\",\"content\":\"Dear Hedda\"}"}}},
		"b":{"parent":"a","message":{"author":{"role":"assistant"},"recipient":"canmore.update_textdoc","content":{"content_type":"text","parts":["{\"updates\":[{\"pattern\":\".*\",\"replacement\":\"Dear Ms Voss\"}]}"]}}},
		"c":{"parent":"b","message":{"author":{"role":"tool"},"metadata":{"chatgpt_sdk":{"widget_state":` + string(state) + `}}}},
		"d":{"parent":"c","message":{"author":{"role":"tool"},"content":{"parts":["Done"]},"metadata":{"chatgpt_sdk":{"widget_state":{"status":"running"}}}}}}}`
	for text, want := range map[string][]string{
		gpt: {"assistant: Letter\n\nDear Hedda", "assistant: Dear Ms Voss", "assistant: Goats need hay."},
		`{"chat_messages":[{"sender":"assistant","content":[{"type":"text","text":"Here:"},{"type":"tool_use","name":"artifacts","input":{"content":"A poem"}}]}]}`: {"assistant: Here:\n\nA poem"},
		fixture(t, "claude-paste.json"): {
			"user: My notes: my landlord is Hedda Voss and my rent is 940 euros a month.",
			"assistant: Got it. What would you like to do with these notes?", "user: Keep this too.\n\nMy deposit was 1880 euros.",
		},
	} {
		var got []string
		for _, turn := range read(t, text, Options{}).Turns {
			got = append(got, turn.Speaker+": "+turn.Text)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
	}
}

func TestMessagesSayWhereTheyCameFrom(t *testing.T) {
	const rows = "speaker,role,source,text\nAda,Assistant,help desk,a\nuser,,,b\n"
	for _, c := range []struct{ text, source, want string }{
		{rows, "", "1 help desk Ada assistant|1 stdin? user"},
		{rows, "mine", "1 mine Ada assistant|1 mine user"},
		{zipOf("a/x.csv", rows, "b/x.csv", rows), "", "1 help desk Ada assistant|1 x? user|2 help desk Ada assistant|2 x? user"},
		{`[{"role":"user","content":"a"},{"role":"assistant","content":"b"}]`, "", "1 stdin? user owner|1 stdin? assistant assistant"},
		{`[{"name":"Rye","chat_messages":[{"uuid":"a","sender":"human","text":"a","parent_message_uuid":"0"},
			{"uuid":"b","sender":"human","text":"b","parent_message_uuid":"0"}]},{"chat_messages":[{"sender":"assistant","text":"c"}]}]`,
			"", "2 Rye? user owner|2 Rye? user owner withdrawn|3 Claude? assistant assistant"},
	} {
		var got []string
		for _, m := range scan(t, c.text, Options{Source: c.source}) {
			when := func(holds bool, word string) string { return map[bool]string{true: word}[holds] }
			got = append(got, names.Canonical(fmt.Sprint(m.Chat, " ", m.Source, when(m.SourceGuessed, "?"), " ", m.Speaker, " ", m.Role, when(m.ByOwner, " owner"), when(m.Withdrawn, " withdrawn"))))
		}
		if strings.Join(got, "|") != c.want {
			t.Errorf("%s: got %q", c.text, got)
		}
	}
}

func TestAnExportedMemoryReadsBack(t *testing.T) {
	const state = `{"aliases":[["Ana","user"]]}`
	want := []memory.Turn{{ID: "a", Source: "Ben", Session: "s", Speaker: "Ada", Role: memory.Assistant, Text: " hi\r\n", Metadata: "{}", DateOrder: "dmy", AfterGap: true}}
	for _, turns := range [][]memory.Turn{want, nil} {
		c := read(t, `{"memory_state":`+state+"}\n"+asJSONLines(turns), Options{})
		if diff := cmp.Diff(turns, c.Turns); diff != "" || string(c.State) != state || c.Skipped != nil || c.Unread != nil {
			t.Errorf("got %+v\n%s", c, diff)
		}
	}
}

func TestAChatsIDMayFollowItsMessages(t *testing.T) {
	const messages = `"messages":[{"speaker":"Ana","text":"a","score":NaN}]`
	turns := read(t, `{`+messages+`,"id":"x"} {"id":"y",`+messages+`}`, Options{}).Turns
	if len(turns) != 2 || turns[0].Session != "x" || turns[1].Session != "y" {
		t.Errorf("got %+v", turns)
	}
}

func TestAServersTimeTakesTheMachinesZone(t *testing.T) {
	pacific, err := time.LoadLocation("America/Los_Angeles")
	if err != nil {
		t.Skip(err)
	}
	inZone(t, pacific)
	const chat = `{"chat_messages":[{"sender":"human","text":"a","created_at":"2024-01-10T03:00:00Z"},{"sender":"human","text":"b","created_at":"2024-07-10T03:00:00Z"}]}`
	c := read(t, chat, Options{})
	if got := fmt.Sprint(c.Zone, " ", c.Turns[0].At.Format(time.RFC3339), " ", c.Turns[1].At.Format(time.RFC3339)); got != "America/Los_Angeles 2024-01-09T19:00:00-08:00 2024-07-09T20:00:00-07:00" {
		t.Errorf("got %s", got)
	}
	for _, c := range []Conversation{read(t, chat, Options{Zone: time.UTC}), read(t, fixture(t, "ios.txt"), Options{}), read(t, fixture(t, "longmemeval.json"), Options{Sample: "q2"})} {
		if c.Zone != "" || c.Turns[0].At.Location() != time.UTC {
			t.Errorf("%s depends on the machine: %v", c.Format, c.Turns[0].At)
		}
	}
}

// Memories know their forgotten turns by these, so they must never change.
func TestIDsStayAsTheyWereReleased(t *testing.T) {
	for text, want := range map[string]string{
		fixture(t, "chat.csv"):                                          "2a8e32347251fd77",
		fixture(t, "android.txt"):                                       "2a8e32347251fd77",
		fixture(t, "ios.txt"):                                           "2a8e32347251fd77",
		fixture(t, "openai.jsonl"):                                      "4d01c8d53abf357b",
		fixture(t, "chatgpt.json"):                                      "368b0eeec8602c00",
		fixture(t, "claude.json"):                                       "1375ec589f016ad0",
		fixture(t, "claude-paste.json"):                                 "d747ee64178bbeee",
		fixture(t, "layouts/whatsapp-buddhist-year.txt"):                "a1e338e6cb531871",
		fixture(t, "layouts/whatsapp-persian-year.txt"):                 "7f0902e7431db9a1",
		"14/05/2024, 18:00 - Dr: Smith: hello":                          "d447b9d080a47e04",
		"14.05.24, 18:00 - Ana: hi <Diese Nachricht wurde bearbeitet.>": "efcd3526d9dd22b7",
		"speaker,text,time\nAna,ok,1710027000\nAna,ok,1710027000":       "4e75118d55df610c",
	} {
		turns := read(t, text, Options{}).Turns
		if got := turns[len(turns)-1].ID; got != want {
			t.Errorf("%.80q: got %s, want %s", text, got, want)
		}
	}
}

func TestMemoryDoesNotGrowWithAStream(t *testing.T) {
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	words := strings.Repeat("word ", 400)
	for _, c := range []struct{ start, row, end string }{
		{"speaker,text,time\n", "Ana," + words + ",14/5/24\n", ""},
		{`{"messages":[`, `{"speaker":"Ana","text":"` + words + `"},`, "{}]}"},
		{"", "14/5/24, 9:00 - Ana: " + words + "\n", ""},
	} {
		const rows = 5000
		text, heap := c.start+strings.Repeat(c.row, rows)+c.end, func() int {
			var stats runtime.MemStats
			runtime.GC()
			runtime.ReadMemStats(&stats)
			return int(stats.HeapAlloc)
		}
		count, before := 0, heap()
		_, err := Scan(strings.NewReader(text), Options{}, func(memory.Message) error {
			if count++; count%(rows/2) == 0 && heap()-before > len(text)/3 {
				return fmt.Errorf("%d bytes are held", heap()-before)
			}
			return nil
		})
		if left, _ := os.ReadDir(temporary); err != nil || count != rows || len(left) > 0 {
			t.Errorf("%.30q: got %d messages, %v, and left %v", text, count, err, left)
		}
	}
}
