package importer

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/unicode/norm"

	"github.com/evimem-go/evimem/memory"
)

// zipOf takes names and contents in turn.
func zipOf(files ...string) string {
	var b bytes.Buffer
	w := zip.NewWriter(&b)
	for file := range slices.Chunk(files, 2) {
		f, _ := w.Create(file[0])
		_, _ = io.WriteString(f, file[1])
	}
	_ = w.Close()
	return b.String()
}

func TestHowAFileWasSavedMakesNoDifference(t *testing.T) {
	for _, name := range []string{"chat.csv", "chat.jsonl", "android.txt", "ios.txt", "openai.jsonl", "chatgpt.json", "claude.json",
		"apps/telegram-account.json", "apps/discord.json", "apps/messenger.json", "apps/claude-code.jsonl", "apps/codex.jsonl", "apps/mem0.json"} {
		clean := fixture(t, name)
		utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
		ways := map[string]string{
			"mark": "\ufeff" + clean, "UTF-16": utf16, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "CR": strings.ReplaceAll(clean, "\n", "\r"),
			"blank lines": "\n\n" + clean + "\n\n", "zip": zipOf("__MACOSX/._"+name, "\x00\x05", "photo.jpg", "\xff\xd8", "notes.txt", "milk", "a/"+name, clean),
			"zip in a zip": zipOf("inner.zip", zipOf(name, clean)),
		}
		if old, err := charmap.Windows1252.NewEncoder().String(clean); err == nil {
			ways["Windows-1252"] = old
		}
		for way, saved := range ways {
			if diff := cmp.Diff(read(t, clean, Options{}).Turns, read(t, saved, Options{}).Turns, alike); diff != "" {
				t.Errorf("%s, %s:\n%s", name, way, diff)
			}
		}
	}
}

func TestSpacesAndAccentsMakeNoNewTurns(t *testing.T) {
	same := func(a, b memory.Turn) bool { return a.ID == b.ID && a.Speaker == b.Speaker && a.Session == b.Session }
	for _, name := range []string{"chat.csv", "android.txt", "ios.txt"} {
		clean := fixture(t, name)
		for _, pasted := range []string{norm.NFD.String(clean), strings.ReplaceAll(clean, " ", "\u00a0"), strings.ReplaceAll(clean, ".\n", ".  \n")} {
			if got := read(t, pasted, Options{}).Turns; !slices.EqualFunc(read(t, clean, Options{}).Turns, got, same) {
				t.Errorf("%s: got %+v", name, got)
			}
		}
	}
}

func TestTablesAndRecordsAsPeopleWriteThem(t *testing.T) {
	want := read(t, `{"speaker":"Ana","text":"Say \"hi\"","time":"2024-03-15T21:05:00Z"}`, Options{}).Turns
	for _, text := range []string{
		"sep=;\nMy chat;;\n;;\n Sender ;MESSAGE;Sent at\n;;\nAna;\"Say \"\"hi\"\"\";15.03.2024 21:05;\n",
		"Author\tnote\tBody\tDate\tTime\nAna\t\tSay \"hi\"\t3/15/24\t9:05 PM\n",
		"speaker\tquote\ttext\ttime\nAna\t\"a\" b\tSay \"hi\"\t1710536700\n",
		"speaker, text, Timestamp (UTC)\nAna, Say \"hi\", \"March 15, 2024 21:05\"\n\ufeffspeaker, text, Timestamp (UTC)\n",
		"speaker,text,date,time\nAna,Say \"hi\",45366,21:05\n",
		"speaker,text,date,time\nAna,Say \"hi\",2024-03-15 00:00:00,21:05:00\n",
		"from|content|created_at\nAna|Say \"hi\"|45366.878472\n",
		`[{"Name":"Ana","Role":"guest","Message":"Say \"hi\"","ts":1710536700000}]`,
		`{"title":"x","messages":[{"from":"Ana","text":"Say \"hi\"","date":"2024-03-15 21:05","id":null}]}`,
	} {
		if diff := cmp.Diff(want, read(t, text, Options{}).Turns, alike); diff != "" {
			t.Errorf("%q:\n%s", text, diff)
		}
	}
	c := read(t, "speaker,text,Zeit\nAna,hello,noon\nAna,,\n,total,\n", Options{})
	if len(c.Turns) != 1 || c.Turns[0].Session != "undated" || !c.Turns[0].At.IsZero() || len(c.Skipped) != 2 || !slices.Equal(c.Unread, []string{"Zeit"}) {
		t.Errorf("got %+v", c)
	}
}

// inZone moves the machine for one test.
func inZone(t *testing.T, zone *time.Location) {
	machine := time.Local
	time.Local = zone
	t.Cleanup(func() { time.Local = machine })
}

func TestTimesKeepTheirOffsetAndDay(t *testing.T) {
	inZone(t, time.FixedZone("", 14*60*60))
	const text = "speaker,text,time\nA,x,2024-03-09T23:30:00-08:00\nA,y,2024-03-09 23:30\nA,z,1710027000\n"
	plain, zoned := read(t, text, Options{}), read(t, text, Options{Zone: time.FixedZone("", 2*60*60)})
	want := []string{
		"2024-03-09|2024-03-09T23:30:00-08:00|A|x", "2024-03-09|2024-03-09T23:30:00Z|A|y", "2024-03-10|2024-03-10T13:30:00+14:00|A|z",
		"2024-03-09|2024-03-09T23:30:00-08:00|A|x", "2024-03-09|2024-03-09T23:30:00+02:00|A|y", "2024-03-10|2024-03-10T01:30:00+02:00|A|z",
	}
	if diff := cmp.Diff(want, show(slices.Concat(plain.Turns, zoned.Turns))); diff != "" {
		t.Error(diff)
	}
	if plain.Turns[1].ID != zoned.Turns[1].ID {
		t.Error("the zone changed an id")
	}
}

func TestTheOrderOfDayAndMonth(t *testing.T) {
	const open = "03/04/22, 09:00 - Ana: a\n"
	for _, c := range []struct {
		text  string
		order DateOrder
		want  string
	}{
		{open, DayFirst, "2022-04-03"}, {open, MonthFirst, "2022-03-04"}, {open, YearFirst, "2003-04-22"},
		{open + "03/14/22, 09:00 - Ana: b", "", "2022-03-04"},
		{open + "01/05/22, 09:00 - Ana: b", "", "2022-04-03"},               // or time would run backwards
		{open + "13/04/22, 09:00 - Ana: <Media omitted>", "", "2022-04-03"}, // a skipped line is proof too
	} {
		if got := read(t, c.text, Options{DateOrder: c.order}).Turns[0].Session; got != c.want {
			t.Errorf("%q in the order %q: got %s, want %s", c.text, c.order, got, c.want)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	const head = "speaker,text,time\n"
	for text, want := range map[string]string{
		"":                                  "no turns",
		"[]":                                "no turns",
		head + "Ana,,":                      "no turns, as all was skipped: without text: 1 (line 2)",
		"Dear diary":                        "known format",
		`{"a":1}`:                           "known format",
		"[1]":                               "known format",
		"03/04/22, 09:00 - Ana: a":          `line 1: "03/04/22, 09:00" could be day first or month first, and no other date settles it: give --date-order`,
		head + "A,a,24/03/10\nA,b,24/03/11": "may start with its year: give --date-order",
		head + "A,a,13/04/22\nA,b,04/14/22": "line 2 has the day first",
		head + "A,a,soon":                   `line 2: cannot read the time "soon"`,
		head + "A,a,2023-02-30":             "no such day",
		"x\n" + head + "A,a, b,2024-01-01":  "line 3 has 4 cells",
		head + "A,\"a,\nB,b,\nC,\"c\",":     "line 2: a cell that opens with",
		"speaker,text,Text\nA,a,b":          "two columns",
		"id,speaker,text\n1,A,a\n1,A,b":     `line 3: the id "1" belongs to a different turn, on line 2`,
		`{"speaker":"A","text":"a"}` + "\n{\"speaker\":\"A\"":                    "line 2: the JSON that starts here is cut short",
		"{\"messages\":[\n{\"speaker\":[],\"text\":\"a\"}]}":                     "line 2: the speaker must be text",
		`{"current_node":"a","mapping":{"a":{"parent":"b"},"b":{"parent":"a"}}}`: "one another's parents",
		`{"chat_messages":[7]}`:                                                "unexpected JSON number",
		strings.Repeat("[", 5000):                                              "nested more than 1000",
		fixture(t, "longmemeval.json"):                                         "2 conversations (q1, q2): pick one with --indices",
		zipOf("a.csv", head+"A,a,soon"):                                        `"a.csv": line 2`,
		`{"data_files":[{"export_url":"x"}]}`:                                  "export_url of conversations-000.zip",
		head + "Ana,Ju\xe8er \x9euti,":                                         "--encoding",
		"14/5/24, 9:00 am - Ana: a\n14/5/24, 9:00 xy - Ana: b":                 `line 2: cannot read the time "14/5/24, 9:00 xy"`,
		"[6/11/1445, 18:00:00] Ana: a\n[16/11/1445, 18:00:00] Ana: a":          "Hijri",
		zipOf("a.csv", head)[:40]:                                              "damaged",
		zipOf("[Content_Types].xml", ""):                                       "save it as CSV",
		zipOf("inbox/a/message_1.html", "", "readme.txt", "Hello"):             "choose JSON",
		"<!DOCTYPE html>\n<html>":                                              "choose JSON",
		zipOf("log.txt", "2024-05-14 18:00 <ana> a\n2024-05-14 18:01 <ben> b"): "known format",
		zipOf("WhatsApp Chat with Ana.txt", "Dear diary"):                      "known format",
		zipOf("users.json", "[{", "a/2025-05-13.json", "[]"):                   `"users.json": line 1`,
		zipOf("a.jpg", ""):                                                     "holds no .json",
		zipOf("a.zip", zipOf("b.zip", zipOf("c.zip", zipOf("d.csv", "")))):     "3 zips inside one another",
	} {
		if _, err := Read(strings.NewReader(text), Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q: got %v, want %q", text, err, want)
		}
	}
}

func TestWhatIsTooLargeIsRefusedUnread(t *testing.T) {
	for _, size := range []uint64{maxBytes + 1, 2 * largeEntry} {
		var b bytes.Buffer
		w := zip.NewWriter(&b)
		_, _ = w.CreateRaw(&zip.FileHeader{Name: "conversations.json", Method: zip.Deflate, UncompressedSize64: size})
		_ = w.Close()
		if _, err := Read(&b, Options{}); !errors.Is(err, ErrLimit) {
			t.Errorf("an entry of %d bytes: got %v", size, err)
		}
	}
	for _, name := range []string{"chat.csv", "chat.jsonl", "ios.txt", "claude.json"} {
		j := newJob(Options{}, func(memory.Message) error { return errors.New("it was read") })
		j.messageCount = maxMessages - 2
		if err := j.stream(strings.NewReader(fixture(t, name)), ""); !errors.Is(err, ErrLimit) {
			t.Errorf("too many messages in %s: got %v", name, err)
		}
	}
	long := strings.Repeat(strings.Repeat("a", 1<<20)+"\n", memory.MaxTurnBytes>>20)
	for _, text := range []string{"speaker,text\nAna,\"" + long + `"`, "13/1/24, 9:00 - Ana: a\n" + long} {
		if _, err := Read(strings.NewReader(text), Options{}); !errors.Is(err, ErrLimit) {
			t.Errorf("a long turn: got %v", err)
		}
	}
	if err := (&job{left: 100}).stream(strings.NewReader(fixture(t, "chat.jsonl")), ""); !errors.Is(err, ErrLimit) {
		t.Errorf("a stream past its allowance: got %v", err)
	}
}

func TestExportsOnDisk(t *testing.T) {
	android, dir := fixture(t, "android.txt"), t.TempDir()
	for name, content := range map[string]string{
		"WhatsApp Chat with Tobias (2).txt": android,
		"WhatsApp Chat - Inés.zip":          zipOf("_chat.txt", android, "budget.csv", "name,value\nrope,3"),
		"WhatsApp Chat - Tobias/_chat.txt":  android,
		"WhatsApp Chat with Paddlers.txt":   android,
		"gpt.zip":                           zipOf("conversations-001.json", fixture(t, "chatgpt.json"), "conversations-000.json", `[{"mapping":{"a":{"message":{"author":{"role":"user"},"content":{"parts":["Hi"]}}}}}]`, "user.json", "{"),
	} {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	for name, want := range map[string]struct {
		user  string
		turns int
	}{
		"WhatsApp Chat with Tobias (2).txt": {"Inés", 6}, "WhatsApp Chat - Inés.zip": {"Tobias", 6}, "WhatsApp Chat - Tobias": {"Inés", 6},
		"WhatsApp Chat with Paddlers.txt": {"", 6}, "gpt.zip": {"user", 4},
	} {
		if c, err := ReadFile(filepath.Join(dir, name), Options{}); err != nil || c.User != want.user || len(c.Turns) != want.turns {
			t.Errorf("%s: got the user %q and %d turns, %v; want %v", name, c.User, len(c.Turns), err, want)
		}
	}
}
