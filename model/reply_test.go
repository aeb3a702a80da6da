package model

import (
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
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

func FuzzReadReply(f *testing.F) {
	f.Add("<think>{</think>```json\n{'sufficient': True, cited_lines: [1,],}\n```")
	f.Add(`[{"sufficient":"no","note":"\u00e9"}]`)
	s := mustSchema(f, verdictSchema)
	f.Fuzz(func(t *testing.T, text string) {
		first, err := readReply(Reply{Text: text}, s)
		if err != nil {
			return
		}
		if second, err := readReply(Reply{Text: string(first)}, s); err != nil || !json.Valid(second) {
			t.Errorf("%s does not read again: %v", first, err)
		}
	})
}
