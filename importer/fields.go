package importer

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
)

// An app says where a program's JSON export keeps each part of a message.
//
// A path such as "author.name" leads into the message, through every item of
// any list on its way. One that starts with ^ leads into the head of the chat.
// Of "a|b", the first that finds anything counts.
//
// A test is a list of terms that must all hold: "path" if it finds anything but
// false, "path=a,b" if it finds one of these, and "!term" if the term does not.
type app struct {
	format Format
	sign   string // tests for an object that only this app writes
	// head is set for a log, whose head is the first line that passes this test.
	// Other chats have theirs in the object around their messages.
	head  string
	skips []skipRule

	chat, title                        string // paths; messages with the same chat are one, in whichever file
	id, speaker, time, session, edited string // paths
	text, otherwise                    string // lists of paths; the second is for a message with no text

	// adjust does what paths cannot. To skip the message it returns the reason.
	adjust func(f *file, r record, d *draft) (skip string)
}

// A skipRule leaves out the objects that pass its test.
type skipRule struct{ test, reason string }

// A record is an object of an export, with the head of its chat.
type record struct{ object, head members }

// recordOf is empty for text that is no JSON object.
func recordOf(text []byte) (r record) {
	if len(text) > 0 {
		_ = json.Unmarshal(text, &r.object)
	}
	return r
}

// find returns the values at a path, except null and empty text.
func (r record) find(path string) (found []input.Field) {
	for choice := range strings.SplitSeq(path, "|") {
		from := r.object
		if strings.HasPrefix(choice, "^") {
			from = r.head
		}
		if found = descend(from, strings.TrimPrefix(choice, "^")); found != nil {
			break
		}
	}
	return found
}

func descend(from members, path string) (found []input.Field) {
	key, rest, deeper := strings.Cut(path, ".")
	items := []json.RawMessage{from[key]}
	if len(items[0]) > 0 && items[0][0] == '[' {
		items = nil
		_ = json.Unmarshal(from[key], &items) // it is a valid list
	}
	for _, item := range items {
		if field := input.FieldOf(item); deeper {
			found = append(found, descend(recordOf(field.JSON).object, rest)...)
		} else if field.Text != "" || field.JSON != nil {
			found = append(found, field)
		}
	}
	return found
}

// texts returns the strings and numbers at a path.
func (r record) texts(path string) (texts []string) {
	for _, field := range r.find(path) {
		if field.JSON == nil {
			texts = append(texts, strings.TrimSpace(field.Text))
		}
	}
	return texts
}

func (r record) text(path string) string { return cmp.Or(r.texts(path)...) }

func (r record) passes(test string) bool {
	for term := range strings.FieldsSeq(test) {
		term, negated := strings.CutPrefix(term, "!")
		path, values, compares := strings.Cut(term, "=")
		holds := slices.ContainsFunc(r.find(path), func(found input.Field) bool {
			if compares {
				return slices.Contains(strings.Split(values, ","), found.Text)
			}
			return found.Text != "false"
		})
		if holds == negated {
			return false
		}
	}
	return true
}

// words joins what is said at some paths. without is the reason to skip a message that has none.
func (r record) words(paths string) (text, without string) {
	var texts []string
	without = skipMedia
	for path := range strings.FieldsSeq(paths) {
		for _, field := range r.find(path) {
			text, without, _ = spoken(field) // an unknown block is media
			texts = append(texts, strings.TrimSpace(text))
		}
	}
	return paragraphs(texts), without
}

// appOf returns the app that wrote an object, or nil.
func appOf(r record) *app {
	for _, a := range apps {
		if r.object["speaker"] == nil && r.passes(a.sign) {
			return a
		}
	}
	return nil
}

// log reads each line by itself. An agent that is running, or was killed, leaves
// one half written, which must not keep the rest out.
func (f *file) log(a *app, text io.Reader) error {
	var head members
	lines := bufio.NewScanner(input.Tidied(text))
	lines.Buffer(nil, input.MaxSize)
	for number := 1; lines.Scan(); number++ {
		for d := json.NewDecoder(bytes.NewReader(lines.Bytes())); d.More(); {
			var m members
			if d.Decode(&m) != nil {
				f.skip(skipDamaged, number)
				break
			}
			if head == nil && (record{object: m}).passes(a.head) {
				head = m
			}
			f.appMessage(a, record{m, head}, number)
		}
	}
	return lines.Err()
}

// logWriter returns the agent that wrote some whole line of JSON Lines, or nil.
func logWriter(text []byte) *app {
	if !bytes.HasPrefix(text, []byte("{")) {
		return nil
	}
	for line := range bytes.Lines(text) {
		if a := appOf(recordOf(line)); a != nil && a.head != "" {
			return a
		}
	}
	return nil
}

func (f *file) appMessage(a *app, r record, line int) {
	f.found(a.format)
	f.fromApp = true
	f.countMessages(1)
	if i := slices.IndexFunc(a.skips, func(rule skipRule) bool { return r.passes(rule.test) }); i >= 0 {
		f.skip(a.skips[i].reason, line)
		return
	}
	var d draft
	d.Line, d.ID, d.Session, d.Edited = line, r.text(a.id), r.text(a.session), r.find(a.edited) != nil
	d.Speaker, d.Source, d.SourceGuessed = r.text(a.speaker), r.text(a.title), true
	text, without := r.words(a.text)
	if d.Text = text; text == "" {
		d.Text, _ = r.words(a.otherwise)
	}
	skip := a.adjust(f, r, &d)
	if d.Text = strings.TrimSpace(d.Text); d.Text == "" || skip != "" {
		f.skip(cmp.Or(skip, without), line)
		return
	}
	d.Speaker, d.Source = names.Canonical(cmp.Or(d.Speaker, user)), names.Canonical(cmp.Or(d.Source, string(a.format)))
	d.ByOwner, d.Role = d.ByOwner || d.Speaker == user, roleOf(d.Speaker)
	chat := fingerprintOf(string(a.format), cmp.Or(r.text(a.chat), d.Source))
	if f.chatNumbers[chat] == 0 {
		f.chats++
		f.chatNumbers[chat] = f.chats
	}
	if d.Chat = f.chatNumbers[chat]; d.ID != "" && a.format != Mem0 { // programs hold mem0's ids
		d.ID = fingerprintOf(chat, d.ID)
	}
	f.setTime(&d, r.text(a.time))
	if d.stamp.Kind == input.Offset { // it may be a server's, which says nothing of where the user was
		d.stamp.Kind = input.Instant
	}
	f.finishOnce(d)
}
