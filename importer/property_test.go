package importer

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/evimem-go/evimem/internal/testenv"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
)

func asJSONLines(turns []memory.Turn) string {
	var b strings.Builder
	for _, t := range turns {
		_ = json.NewEncoder(&b).Encode(t)
	}
	return b.String()
}

func asList[T any](turns []memory.Turn, item func(int, memory.Turn) T) string {
	var items []T
	for i, t := range turns {
		items = append(items, item(i, t))
	}
	text, _ := json.Marshal(items)
	return string(text)
}

type object = map[string]any

var writers = map[Format]func([]memory.Turn) string{
	JSON: asJSONLines,
	CSV: func(turns []memory.Turn) string {
		rows := [][]string{{"speaker", "text", "time"}}
		for _, t := range turns {
			rows = append(rows, []string{t.Speaker, t.Text, t.At.Format(time.RFC1123Z)})
		}
		var b strings.Builder
		_ = csv.NewWriter(&b).WriteAll(rows)
		return b.String()
	},
	WhatsApp: func(turns []memory.Turn) string {
		var b strings.Builder
		for _, t := range turns {
			fmt.Fprintf(&b, "%s - %s: %s\n", t.At.Format("2/1/06, 3:04 pm"), t.Speaker, t.Text)
		}
		return b.String()
	},
	OpenAI: func(turns []memory.Turn) string {
		return asList(turns, func(_ int, t memory.Turn) object { return object{"role": t.Speaker, "content": t.Text} })
	},
	Claude: func(turns []memory.Turn) string {
		return `{"uuid":"c","chat_messages":` + asList(turns, func(i int, t memory.Turn) object {
			return object{"uuid": fmt.Sprint(i), "sender": t.Speaker, "text": t.Text, "created_at": t.At}
		}) + "}"
	},
	ChatGPT: func(turns []memory.Turn) string {
		mapping := object{}
		for i, t := range turns {
			mapping[fmt.Sprint(i)] = object{"parent": fmt.Sprint(i - 1), "message": object{
				"author": object{"role": t.Speaker}, "create_time": t.At.Unix(), "content": object{"parts": []string{t.Text}},
			}}
		}
		text, _ := json.Marshal(object{"id": "c", "mapping": mapping})
		return string(text)
	},
}

func TestAGrownExportKeepsItsTurns(t *testing.T) {
	testenv.Seed(t)
	words := rapid.OneOf(rapid.Just("ok"), rapid.StringMatching(`[a-zé"](([a-z ,;:"\t🙂-]{0,6}|\n{1,2})[a-z"]){0,3}`))
	rapid.Check(t, func(t *rapid.T) {
		at := time.Date(2023, 12, 31, 23, 58, 0, 0, time.UTC)
		turns := make([]memory.Turn, rapid.IntRange(1, 12).Draw(t, "turns"))
		for i := range turns {
			at = at.Add(rapid.SampledFrom([]time.Duration{0, 0, time.Minute, 50 * time.Hour}).Draw(t, "pause"))
			turns[i] = memory.Turn{Speaker: rapid.SampledFrom([]string{user, assistant}).Draw(t, "speaker"), Text: words.Draw(t, "text"), At: at}
		}
		cut := rapid.IntRange(1, len(turns)).Draw(t, "cut")
		for format, write := range writers {
			early, grown := read(t, write(turns[:cut]), Options{DateOrder: DayFirst}), read(t, write(turns), Options{DateOrder: DayFirst})
			same := func(a, b memory.Turn) bool {
				return a.Speaker == b.Speaker && a.Text == b.Text && (format == OpenAI || a.At.Equal(b.At))
			}
			if grown.Format != format || !slices.EqualFunc(turns, grown.Turns, same) {
				t.Fatalf("%s was read as %s: %q", format, grown.Format, show(grown.Turns))
			}
			if diff := cmp.Diff(early.Turns, grown.Turns[:cut], alike); diff != "" {
				t.Fatalf("%s:\n%s", format, diff)
			}
			checkExport(t, grown.Turns)
			zipped := zipOf("notes.txt", "No chat.", "inner.zip", zipOf("chat.txt", write(turns)))
			if diff := cmp.Diff(grown.Turns, read(t, zipped, Options{DateOrder: DayFirst}).Turns, alike); diff != "" {
				t.Fatalf("%s in a zip:\n%s", format, diff)
			}
		}
	})
}

func TestTheSameReplyToAnotherQuestionIsAnotherTurn(t *testing.T) {
	tea, jam := read(t, "speaker,text\nA,Tea?\nB,ok", Options{}), read(t, "speaker,text\nA,Jam?\nB,ok", Options{})
	if tea.Turns[1].ID == jam.Turns[1].ID {
		t.Error("two undated replies share an id")
	}
}

const tinyLoCoMo = `{"sample_id":"q1","conversation":{"session_1":[{"speaker":"A","text":"b"}]}}`

func TestADamagedFileIsReadOrRefused(t *testing.T) {
	testenv.Seed(t)
	var files []string
	for _, name := range []string{"chat.csv", "chat.jsonl", "android.txt", "ios.txt", "openai.jsonl", "chatgpt.json", "claude.json", "longmemeval.json"} {
		files = append(files, fixture(t, name))
	}
	files = append(files, fixture(t, "apps/telegram.json"), tinyLoCoMo, zipOf("_chat.txt", fixture(t, "ios.txt")))
	rapid.Check(t, func(t *rapid.T) {
		for _, text := range files {
			for range 3 {
				at := rapid.IntRange(0, len(text)).Draw(t, "at")
				end := min(len(text), at+rapid.IntRange(0, 12).Draw(t, "cut"))
				text = text[:at] + rapid.SampledFrom([]string{"", "\n", `"`, ": ", ",", "9", "]", " - ", "\u200e", "\xff", "null"}).Draw(t, "put") + text[end:]
				if c, err := Read(strings.NewReader(text), Options{Sample: "q1"}); err == nil {
					checkExport(t, c.Turns)
				}
			}
		}
	})
}

// checkExport writes turns as iris export does, and wants them back unchanged.
func checkExport(t failer, turns []memory.Turn) {
	t.Helper()
	if diff := cmp.Diff(asJSONLines(turns), asJSONLines(read(t, asJSONLines(turns), Options{}).Turns)); diff != "" {
		t.Fatalf("an export reads differently:\n%s", diff)
	}
}

func fuzz(f *testing.F, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		c, err := Read(strings.NewReader(text), Options{Sample: "q1"})
		switch {
		case err != nil && strings.Contains(err.Error(), "\n"):
			t.Errorf("the error %q has several lines", err)
		case err == nil:
			checkExport(t, c.Turns)
		}
	})
}

func FuzzCSV(f *testing.F) {
	fuzz(f, fixture(f, "chat.csv"), "Title\nid\tRole\tcontent\tdate\ttime\n1\tuser\t\"a\" b\t1/13/24\t9:00\n")
}
func FuzzJSON(f *testing.F)     { fuzz(f, fixture(f, "chat.jsonl"), fixture(f, "openai.jsonl")) }
func FuzzWhatsApp(f *testing.F) { fuzz(f, fixture(f, "android.txt"), fixture(f, "ios.txt")) }
func FuzzChatGPT(f *testing.F)  { fuzz(f, fixture(f, "chatgpt.json")) }
func FuzzApps(f *testing.F) {
	fuzz(f, fixture(f, "apps/telegram-account.json"), fixture(f, "apps/claude-code.jsonl"), fixture(f, "apps/discord.json"))
}
func FuzzClaude(f *testing.F) { fuzz(f, fixture(f, "claude.json")) }
func FuzzZip(f *testing.F)    { fuzz(f, zipOf("a.zip", zipOf("_chat.txt", "13/1/24, 9:00 - A: b"))) }
func FuzzBenchmarks(f *testing.F) {
	fuzz(f, fixture(f, "longmemeval.json"), tinyLoCoMo, `{"question_id":"a\nb","haystack_sessions":[]}`)
}

func BenchmarkRead(b *testing.B) {
	samples, err := locomo.Read(strings.NewReader(string(locomo.Sample())))
	if err != nil {
		b.Fatal(err)
	}
	for _, format := range []Format{JSON, CSV, WhatsApp, OpenAI, ChatGPT, Claude} {
		for _, count := range []int{10_000, 100_000} {
			b.Run(fmt.Sprint(format, "/", count), func(b *testing.B) {
				turns := make([]memory.Turn, count)
				for i := range turns {
					turns[i] = memory.Turn{Speaker: user, Text: samples[0].Turns[i%len(samples[0].Turns)].Text, At: time.Unix(1.7e9+int64(i)*600, 0).UTC()}
				}
				text := writers[format](turns)
				b.ReportAllocs()
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					read(b, text, Options{})
				}
			})
		}
	}
}
