package model

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const verdictSchema = `{"type": "object", "required": ["sufficient", "note"], "properties": {
	"sufficient": {"type": "boolean"},
	"note": {"type": ["string", "null"]},
	"confidence": {"type": "number"},
	"tier": {"type": "string", "enum": ["EXACT", "NONE"]},
	"cited_lines": {"type": "array", "items": {"type": "integer"}}}}`

const listSchema = `{"type": "object", "required": ["names"], "properties": {"names": {"type": "array", "items": {"type": "string"}}}}`

func mustSchema(t testing.TB, source string) *schema {
	t.Helper()
	s, err := parseSchema(source)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestPlainMeaningIsRead(t *testing.T) {
	const no = `{"sufficient":false}`
	for _, c := range []struct{ name, schema, text, want string }{
		{"reasoning, fence and prose", verdictSchema, "<think>maybe {\"sufficient\":true}</think>\n```json\n{\"sufficient\":false}\n```\nThat is all.", no},
		{"reasoning opened by the template", verdictSchema, `so {"sufficient":true}? No.</think>{"sufficient":false}`, no},
		{"closing tag as data", verdictSchema, `{"sufficient":false,"note":"a </think> b"}`, `{"note":"a \u003c/think\u003e b","sufficient":false}`},
		{"prose around", verdictSchema, `[1] Here's my view {briefly}: {"sufficient":false}. It's final :-{)`, no},
		{"fence beats prose", verdictSchema, "Not {\"sufficient\":true} but\n```\n{\"sufficient\":false}\n```", no},
		{"format, then answer", verdictSchema, `As {"sufficient": "true or false"}: {"sufficient":false}`, no},
		{"other JSON in the fence", verdictSchema, "```\n{\"a\":1}\n```" + no + ` {"b":2}`, no},
		{"choices that differ in a sign", `{"type": "object", "properties": {"n": {"enum": [1, -1]}}}`, `{"n":"-1"}`, `{"n":-1}`},
		{"said twice", verdictSchema, `{"sufficient":false} {"sufficient": "no"}`, no},
		{"brackets in a string", verdictSchema, "{\"sufficient\":false,\"note\":\"} ``` \\\" [\"}", "{\"note\":\"} ``` \\\" [\",\"sufficient\":false}"},
		{"Python's spelling", verdictSchema, `{'sufficient': False, 'note': 'a }',}`, `{"note":"a }","sufficient":false}`},
		{"byte order mark", verdictSchema, "\uFEFF" + no, no},
		{"quoted number", verdictSchema, `{"sufficient":"False","confidence":"0.9"}`, `{"confidence":0.9,"sufficient":false}`},
		{"percentage", verdictSchema, `{"sufficient":false,"confidence":"90%"}`, `{"confidence":0.9,"sufficient":false}`},
		{"case of keys and choices", verdictSchema, `{"Sufficient":false,"TIER":"exact","citedLines":["2",3.0]}`, `{"cited_lines":[2,3],"sufficient":false,"tier":"EXACT"}`},
		{"null and unknown keys", verdictSchema, `{"sufficient":false,"confidence":null,"tier":"","mood":1}`, no},
		{"one item for a list", verdictSchema, `{"sufficient":false,"cited_lines":4}`, `{"cited_lines":[4],"sufficient":false}`},
		{"list for a string", verdictSchema, `{"sufficient":false,"note":["oak",7]}`, `{"note":"oak, 7","sufficient":false}`},
		{"wrapper", verdictSchema, `{"result":{"sufficient":false}}`, no},
		{"bare list", listSchema, `["Ann", "Bo"]`, `{"names":["Ann","Bo"]}`},
		{"bare empty list", listSchema, "```json\n[]\n```", `{"names":[]}`},
	} {
		got, err := readReply(Reply{Text: c.text}, mustSchema(t, c.schema))
		if err != nil || string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestUnclearMeaningIsRefused(t *testing.T) {
	for _, c := range []struct{ schema, text, want string }{
		{verdictSchema, " ", "no text"},
		{verdictSchema, "I cannot help with that.", "no JSON"},
		{listSchema, "[I cannot help with that]", "no JSON"},
		{verdictSchema, `{"sufficient":false,"note":"becau`, "cut off"},
		{verdictSchema, `{"a":{"sufficient":true},"b":`, "cut off"},
		{verdictSchema, `<think>so {"sufficient":true}`, "no text"},
		{verdictSchema, `{"sufficient":true} or {"sufficient":false}`, "disagree"},
		{verdictSchema, `{"sufficient":true} No, rather {"sufficient":"maybe"}`, "not of type boolean"},
		{verdictSchema, "```\n{\"sufficient\":\"maybe\"}\n``` and not {\"sufficient\":true}", "not of type boolean"},
		{verdictSchema, `{"confidence":1}`, `lacks the key "sufficient"`},
		{listSchema, `{}`, `lacks the key "names"`},
		{verdictSchema, `{"sufficient":null}`, "not of type boolean"},
		{verdictSchema, `{"sufficient":"maybe"}`, "not of type boolean"},
		{verdictSchema, `{"sufficient":true,"confidence":"NaN"}`, "not of type number"},
		{verdictSchema, `{"sufficient":true,"cited_lines":[1.5]}`, "not of type integer"},
		{verdictSchema, `{"sufficient":true,"tier":"SOME"}`, "not one of"},
		{listSchema, listSchema, `lacks the key "names"`},
		{verdictSchema, strings.Repeat(`{"a":`, 100_000), "malformed"},
	} {
		got, err := readReply(Reply{Text: c.text}, mustSchema(t, c.schema))
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.50s: got %s, %v; want an error with %q", c.text, got, err, c.want)
		}
	}
}

func TestNoPrefixOfAnObjectIsRead(t *testing.T) {
	s := mustSchema(t, listSchema)
	random := rand.New(rand.NewPCG(1, 2))
	pieces := []string{"}", "]", "{", `"`, `\`, "'", "```", "</think>", "é", " ", `{"names":[]}`}
	for range 200 {
		names := make([]string, 1+random.IntN(3))
		for i := range names {
			for range random.IntN(5) {
				names[i] += pieces[random.IntN(len(pieces))]
			}
		}
		want, _ := json.Marshal(map[string]any{"names": names})
		text := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(want))
		if got, err := readReply(Reply{Text: "Sure: " + text + " Done."}, s); err != nil || string(got) != string(want) {
			t.Fatalf("%s: got %s, %v", text, got, err)
		}
		for end := range len(text) {
			if got, err := readReply(Reply{Text: text[:end]}, s); err == nil {
				t.Fatalf("%s was read as %s", text[:end], got)
			}
		}
	}
}

func TestPlainText(t *testing.T) {
	if got, err := readReply(Reply{Text: "<think>no</think> yes\n"}, nil); err != nil || string(got) != `"yes"` {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := readReply(Reply{Text: "ye", CutOff: true}, nil); !errors.Is(err, errCutOff) {
		t.Errorf("a cut-off text gave %v", err)
	}
}

func TestADraftInAReplyThatWasCutOffIsNoAnswer(t *testing.T) {
	s := mustSchema(t, verdictSchema)
	for text, want := range map[string]error{
		`Perhaps {"sufficient":true}. But wait, the`:      errCutOff,
		"So:\n```\n{\"sufficient\":true}\n```\nBut wait":  errCutOff,
		`{"sufficient":true}` + "\n\n\n":                  nil,
		"```json\n{\"sufficient\":true}\n```\nThat is be": nil,
	} {
		if _, err := readReply(Reply{Text: text, CutOff: true}, s); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", text, err, want)
		}
	}
}

// A verdict is what verdictSchema describes.
type verdict struct {
	Cited      []int    `json:"cited_lines,omitempty"`
	Confidence *float64 `json:"confidence,omitempty"`
	Note       string   `json:"note,omitempty"`
	Sufficient *bool    `json:"sufficient"`
	Tier       string   `json:"tier,omitempty"`
}

func TestAnyVerdictIsReadBackFromAnyUsualWrapping(t *testing.T) {
	s := mustSchema(t, verdictSchema)
	awkward := rapid.SampledFrom([]string{"}", "]", "{", `"`, `\`, "'", "```", "</think>", "猫", "\n", "a"})
	rapid.Check(t, func(t *rapid.T) {
		want := verdict{
			Cited:      rapid.SliceOfN(rapid.IntRange(-9, 999), 0, 3).Draw(t, "cited"),
			Confidence: rapid.Ptr(rapid.Float64Range(0, 1), true).Draw(t, "confidence"),
			Note:       strings.Join(rapid.SliceOfN(awkward, 0, 6).Draw(t, "note"), ""),
			Sufficient: new(rapid.Bool().Draw(t, "sufficient")),
			Tier:       rapid.SampledFrom([]string{"", "EXACT", "NONE"}).Draw(t, "tier"),
		}
		plain, _ := json.Marshal(want)
		text := strings.NewReplacer(`\u003c`, "<", `\u003e`, ">").Replace(string(plain))
		if rapid.Bool().Draw(t, "other case") {
			text = strings.NewReplacer(`"sufficient"`, `"Sufficient"`, "cited_lines", "citedLines", "EXACT", "exact").Replace(text)
		}
		text = fmt.Sprintf(rapid.SampledFrom([]string{"%s", `{"result": %s}`, "[%s]"}).Draw(t, "wrapper"), text)
		text = fmt.Sprintf(rapid.SampledFrom([]string{"%s", "Here [1]: %s. Done.", "```json\n%s\n```"}).Draw(t, "prose"), text)
		text = rapid.SampledFrom([]string{"", "\uFEFF", `<think>{"sufficient":</think>`, `so {"sufficient":true}</think>`}).Draw(t, "before") + text
		if got, err := readReply(Reply{Text: text}, s); err != nil || !bytes.Equal(got, plain) {
			t.Fatalf("%s was read as %s, %v", text, got, err)
		}
	})
}

// Whatever is read fits the schema, reads again as itself, and is not changed by being cut off.
func FuzzReadReply(f *testing.F) {
	f.Add("<think>{</think>```json\n{'sufficient': True, cited_lines: [1,],}\n```")
	f.Add(`[{"sufficient":"no","note":"\u00e9"}]`)
	f.Add(`So {"Sufficient":"yes","confidence":"9%","tier":"exact",/* a */"note":["a",1]} {"sufficient":2}`)
	s := mustSchema(f, verdictSchema)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := readReply(Reply{Text: text}, s)
		if cut, cutErr := readReply(Reply{Text: text, CutOff: true}, s); cutErr == nil && !bytes.Equal(cut, first) {
			t.Errorf("cut off it is %s, but whole %s, %v", cut, first, err)
		}
		if err != nil {
			return
		}
		var got struct {
			verdict
			Cited []float64 `json:"cited_lines"` // an integer need not fit an int
		}
		decoder := json.NewDecoder(bytes.NewReader(first))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&got); err != nil || got.Sufficient == nil || !slices.Contains([]string{"", "EXACT", "NONE"}, got.Tier) {
			t.Errorf("%s does not fit the schema: %v", first, err)
		}
		second, err := readReply(Reply{Text: string(first)}, s)
		if emptied := bytes.Contains(first, []byte(`"note":""`)); err != nil || !emptied && !bytes.Equal(second, first) {
			t.Errorf("%s reads again as %s, %v", first, second, err)
		}
	})
}

// TestMain seeds the property tests, as testenv would if it did not import this package.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line is parsed later, and may name another
	m.Run()
}
