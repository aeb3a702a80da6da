package importer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/bench/longmemeval"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/locomo"
	"github.com/evimem-go/evimem/memory"
)

type members = map[string]json.RawMessage

// json tells the format of each object in a file by its keys.
func (f *file) json() error {
	var writer *app
	var exports, messages bool
	keys, benchmark := input.NewRecordReader(columns...), benchmark{want: f.opts.Sample}
	err := f.objects(func(line int, m members, in chat) {
		if writer == nil && m != nil {
			writer = appOf(record{m, in.head})
		}
		switch format := formatOf(m); {
		case writer != nil:
		case format == ChatGPT || format == Claude:
			exports = true
		case f.onlyExports:
		case format != JSON:
			f.fail(benchmark.add(format, line, m))
		case m["data_files"] != nil:
			f.fail(errManifest)
		default:
			if messages = true; !f.onlyCounting {
				keys.Object(line, m)
				f.onlyCounting = keys.Has("text", "caption") && keys.Has(speakerColumns...)
			}
			f.countMessages(1)
		}
	})
	isPlain := f.onlyCounting || keys.Has("memory_state")
	f.onlyExports = f.onlyExports && writer == nil // an app's export must be whole
	switch f.onlyCounting = false; {
	case writer != nil && writer.head != "": // a log may have damaged lines
		return f.text(func(text io.Reader) error { return f.log(writer, text) })
	case f.onlyExports && !exports:
		return ErrFormat
	case errors.Is(err, errNoObject) && writer == nil && !messages && !exports:
		return fmt.Errorf("%w: %w", ErrFormat, err)
	case err != nil:
		return err
	case writer != nil:
		return f.objects(func(line int, m members, in chat) { f.appMessage(writer, record{m, in.head}, line) })
	case benchmark.names != nil:
		return f.keepSample(benchmark)
	case messages && !exports && !isPlain:
		return fmt.Errorf("%w: expected the keys speaker and text, or role and content; not known here: %q", ErrFormat, keys.Unread())
	case !messages && !exports:
		return nil
	}
	return f.records(JSON, func(p *plain) error {
		return f.objects(func(line int, m members, in chat) {
			if format := formatOf(m); format == JSON {
				f.fail(p.add(p.reader.Object(line, m), in))
			} else if !p.onlyDates {
				f.export(format, line, m)
			}
		})
	})
}

func formatOf(m members) Format {
	switch {
	case m["mapping"] != nil:
		return ChatGPT
	case m["chat_messages"] != nil:
		return Claude
	case m["haystack_sessions"] != nil:
		return LongMemEval
	case isLoCoMo(m):
		return LoCoMo
	}
	return JSON
}

var errManifest = errors.New("this is only the list of links to a Claude export: while signed in, open the export_url of conversations-000.zip, and of any further part, then add those zips")

// maxWrappers is how many lists and objects may stand around a message.
const maxWrappers = 3

var errNoObject = errors.New("expected a JSON object")

// A walk finds the messages or chats of a JSON file inside their lists and wrappers.
type walk struct {
	*file
	visit func(line int, m members, in chat)
	lists int
}

func (f *file) objects(visit func(line int, m members, in chat)) error {
	w := walk{file: f, visit: visit}
	if f.lateHeads == nil {
		f.lateHeads = map[int]members{}
	}
	return f.text(func(text io.Reader) error {
		d := input.NewJSONDecoder(text, 1)
		return d.Values(func(first byte) error {
			if first == '[' {
				return w.list(d, nil, 0)
			}
			return w.value(d, first, chat{}, 0)
		})
	})
}

// list reads a list as one chat.
func (w *walk) list(d *input.JSONDecoder, head members, depth int) error {
	if w.lists++; w.lateHeads[w.lists] != nil {
		head = w.lateHeads[w.lists]
	}
	in := chat{w.lists, record{object: head}.text("session|session_id|conversation_id|id"), head}
	return d.List(func(first byte) error { return w.value(d, first, in, depth) })
}

func (w *walk) value(d *input.JSONDecoder, first byte, in chat, depth int) error {
	switch {
	case first == '{' && w.onlyCounting && d.SkipFlat():
		w.visit(d.Line(), nil, in)
		return w.err
	case first == '{':
		return w.object(d, in, depth, chatKeys)
	case first == '[' && depth < maxWrappers:
		return w.list(d, nil, depth+1)
	}
	v, err := d.Value()
	if err != nil || string(v.JSON) == "null" {
		return err
	}
	return fmt.Errorf("line %d: %w, found %.40q", v.Line, errNoObject, v.JSON)
}

var (
	chatKeys = []string{"messages", "turns", "conversation", "conversations"}
	headKeys = []string{"session", "session_id", "conversation_id", "id", "name", "type", "title", "threadName", "thread_path", "participants", "guild", "channel"}
)

// object visits an object, or what it holds in a list under one of the keys.
func (w *walk) object(d *input.JSONDecoder, in chat, depth int, listKeys []string) error {
	line, m, size := d.Line(), members{}, 0
	wrapped, headSize := 0, 0 // the number of its list, and how much of the head came before that
	lists := map[string]input.Value{}
	err := d.Object(func(key string, first byte) error {
		if first == '{' && depth == 0 && len(listKeys) > 1 && (key == "chats" || key == "left_chats") { // a whole Telegram account
			return w.object(d, in, depth, []string{"list"})
		}
		if first == '[' && depth < maxWrappers && wrapped == 0 && slices.Contains(listKeys, strings.ToLower(key)) && formatOf(m) == JSON {
			head := headOf(m)
			wrapped, headSize = w.lists+1, len(head)
			return w.list(d, head, depth+1)
		}
		v, err := d.Value()
		if m[key] = v.JSON; first == '[' {
			lists[key] = v
		}
		if size += len(key) + len(v.JSON) + memberCost; size > input.MaxSize {
			return fmt.Errorf("line %d: one JSON object is %w of %d MiB", line, ErrLimit, input.MaxSize>>20)
		}
		return err
	})
	if err != nil || wrapped != 0 {
		if head := headOf(m); len(head) > headSize {
			w.lateHeads[wrapped] = head
		}
		return err
	}
	for key, list := range lists {
		if depth < maxWrappers && (len(lists) == 1 && onlyWraps(m) || wrapsMemories(m, key)) {
			return w.list(input.NewJSONDecoder(bytes.NewReader(list.JSON), list.Line), headOf(m), depth+1)
		}
	}
	w.visit(line, m, in)
	return w.err
}

// headOf keeps what an object says of the chat that it wraps.
func headOf(m members) members {
	head := maps.Clone(m)
	maps.DeleteFunc(head, func(key string, _ json.RawMessage) bool { return !slices.Contains(headKeys, key) })
	return head
}

// wrapsMemories reports whether key holds mem0's memories, beside which its replies have counts and relations.
func wrapsMemories(m members, key string) bool {
	return (key == "results" || key == "memories" && m["results"] == nil) && record{object: m}.passes("!text|content|message "+key+".memory|"+key+".state")
}

// memberCost is about what a map takes for an entry.
const memberCost = 100

// onlyWraps reports whether an object with one list, under any name, is nothing in itself.
func onlyWraps(m members) bool {
	return formatOf(m) == JSON && m["data_files"] == nil && m["memory_state"] == nil &&
		(len(m) == 1 && m["content"] == nil || bytes.HasPrefix(m["data"], []byte("[")) && m["text"] == nil)
}

// A benchmark holds the one conversation that is wanted of a file, and the names of all.
type benchmark struct {
	want   string
	names  []string
	format Format
	turns  []memory.Turn
}

// wants notes a conversation, and reports whether it is the one to keep.
func (b *benchmark) wants(format Format, name string) bool {
	b.format, b.names = format, append(b.names, name)
	return name == b.want || b.want == "" && len(b.names) == 1
}

func isLoCoMo(m members) bool {
	if conversation := m["conversation"]; conversation != nil {
		return conversation[0] == '{'
	}
	// The flattened form is keyed by each sample's position.
	for key, value := range m {
		var sample struct{ Conversation json.RawMessage }
		if len(key) == 1 && json.Unmarshal(value, &sample) == nil && sample.Conversation != nil {
			return true
		}
	}
	return false
}

func (b *benchmark) add(format Format, line int, m members) (err error) {
	if format == LongMemEval && !b.wants(format, input.FieldOf(m["question_id"]).Text) {
		return nil
	}
	whole, _ := json.Marshal(m) // it was decoded from JSON
	if format == LongMemEval {
		if b.turns, err = longmemeval.Turns(whole); err != nil {
			return fmt.Errorf("the question on line %d: %w", line, err)
		}
		return nil
	}
	samples, err := locomo.Read(bytes.NewReader(whole))
	if err != nil {
		return fmt.Errorf("the sample on line %d: %w", line, err)
	}
	for _, sample := range samples {
		if b.wants(LoCoMo, sample.ID) {
			b.turns = sample.Turns
		}
	}
	return nil
}

func (f *file) keepSample(b benchmark) error {
	const listed = 10
	known := names.Canonical(names.List(b.names, listed))
	switch {
	case b.want == "" && len(b.names) > 1:
		return fmt.Errorf("this %s file holds %d conversations (%.300s): %w", b.format, len(b.names), known, ErrSample)
	case b.want != "" && b.turns == nil:
		return fmt.Errorf("no conversation is called %.60q; there are %.300s: %w", b.want, known, ErrSample)
	}
	f.found(b.format)
	f.FileIDs = true
	for _, t := range b.turns {
		if strings.TrimSpace(t.Text+t.Caption) == "" {
			f.skip(skipBlank, 0)
		} else {
			f.keep(memory.Message{Turn: t, ByOwner: b.format == LongMemEval && t.Speaker == longmemeval.Asker})
		}
	}
	return nil
}
