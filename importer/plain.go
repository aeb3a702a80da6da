package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/memory"
)

var (
	columns = []string{
		"speaker speaker_name sender sender_name author author_name from username user who person participant",
		"name",
		"role",
		"text content message message_text body utterance msg value",
		"time timestamp datetime created_at create_time sent_at time_sent sent created ts at when",
		"date day",
		"session session_id", "conversation_id conversation", "thread_id thread chat_id chat",
		"id message_id turn_id dia_id msg_id uuid",
		"caption blip_caption",
		"metadata", "source", "date_order", "after_gap", "memory_state",
	}
	speakerColumns = []string{"speaker", "name", "role"}
)

// plain reads records of a speaker or a role and a text: our own plain form,
// and OpenAI's messages, which are such records in lists.
type plain struct {
	*file
	reader    *input.RecordReader
	finish    func(draft)
	onlyDates bool // this pass is for the order of day and month
	roles     bool

	chat    int // the number of the last draft's
	session string
	// openings counts the undated chats that start alike.
	openings map[string]int
}

// A chat is the list that a message stands in.
type chat struct {
	number int
	id     string
	head   members // what the object around the list says of it
}

func (f *file) table(t input.Table) error {
	rows := func(reader *input.RecordReader, visit func(input.Record) error) error {
		return f.lines(func(text io.Reader) error { return reader.Rows(t, text, visit) })
	}
	f.fail(rows(input.NewRecordReader(), func(input.Record) error {
		f.countMessages(1)
		return f.err
	}))
	return f.records(CSV, func(p *plain) error {
		return rows(p.reader, func(r input.Record) error { return p.add(r, chat{}) })
	})
}

// records passes on what read adds. At the first date that needs an order, it
// calls read once more to learn that from the whole file.
func (f *file) records(format Format, read func(*plain) error) error {
	learnOrder := sync.OnceFunc(func() {
		var proof orderProof
		dates := newPlain(&file{job: &job{}}, proof.add)
		dates.onlyDates = true
		f.fail(read(dates))
		order, err := proof.order(false)
		f.order = order
		f.fail(err)
	})
	p := newPlain(f, func(d draft) {
		if f.order == "" && d.needsOrder() {
			learnOrder()
		}
		f.finish(d)
	})
	if err := read(p); err != nil {
		return err
	}
	if p.roles && format == JSON {
		format = OpenAI
	} else {
		f.Unread = append(f.Unread, p.reader.Unread()...)
	}
	f.found(format)
	return nil
}

func newPlain(f *file, finish func(draft)) *plain {
	return &plain{file: f, reader: input.NewRecordReader(columns...), finish: finish, openings: map[string]int{}}
}

// botRoles are what programs call the role of a chat model.
var botRoles = []string{assistant, "model", "bot", "ai", "gpt"}

func (p *plain) add(r input.Record, in chat) error {
	if state := r.Fields["memory_state"].JSON; state != nil {
		if p.State = state; len(r.Fields) == 1 {
			return nil
		}
	}
	var d draft
	d.Line, d.Source, d.DateOrder = r.Line, r.Text("source"), strings.ToLower(r.Text("date_order"))
	d.AfterGap, _ = strconv.ParseBool(r.Text("after_gap")) // else false
	if !isDateOrder(DateOrder(d.DateOrder)) {
		return fmt.Errorf("line %d: the date_order %.20q is none of dmy, mdy and ymd", r.Line, d.DateOrder)
	}
	d.ID, d.Caption, d.Conversation = r.Text("id"), r.Fields["caption"].Text, cmp.Or(r.Text("conversation_id"), in.id)
	d.Session = cmp.Or(r.Text("session"), r.Text("conversation_id"), r.Text("thread_id"), in.id)
	role := strings.ToLower(r.Text("role"))
	if slices.Contains(botRoles, role) {
		d.Role = memory.Assistant
	}
	if d.Speaker = r.Text("speaker"); d.Speaker != "" {
		role = ""
	} else if d.Speaker = cmp.Or(r.Text("name"), r.Text("role")); role == "assistant" || strings.EqualFold(d.Speaker, role) && role == "user" {
		d.Speaker = role
	}
	p.roles, d.ByOwner = p.roles || role != "", role == user && d.Speaker == user

	text, without, err := spoken(r.Fields["text"])
	if err != nil {
		return fmt.Errorf("line %d: %w", r.Line, err)
	}
	if err := r.Scalars("speaker", "role", "time", "date", "session", "conversation_id", "thread_id", "id", "caption"); err != nil {
		return err
	}
	switch d.Text = text; {
	case role == "system" || role == "developer":
		p.skip(skipSystem, r.Line)
	case role == "tool" || role == "function":
		p.skip(skipTool, r.Line)
	case strings.TrimSpace(d.Text+d.Caption) == "":
		p.skip(without, r.Line)
	case d.Speaker == "" && d.ID == "":
		p.skip(skipNoSpeaker, r.Line)
	default:
		p.setTime(&d, timeOf(r))
		if role == "" {
			d.Metadata = metadataOf(r.Fields["metadata"])
		} else if d.Session == "" && d.written == "" {
			d.Session = p.sessionOf(d, in)
		}
		p.FileIDs = p.FileIDs || d.ID != ""
		p.finish(d)
	}
	return p.err
}

func metadataOf(f input.Field) string {
	var compact bytes.Buffer
	if f.JSON == nil || json.Compact(&compact, f.JSON) != nil {
		return f.Text
	}
	return compact.String()
}

// sessionOf names an undated chat for its first turn, which stays as the chat grows.
func (p *plain) sessionOf(d draft, in chat) string {
	if p.session == "" || in.number != p.chat {
		opening := fingerprintOf(names.Canonical(d.Speaker), names.Canonical(d.Text))
		p.openings[opening]++
		p.chat, p.session = in.number, fmt.Sprintf("chat-%.8s-%d", opening, p.openings[opening])
	}
	return p.session
}

// timeOf joins a date and a time that stand in two columns.
func timeOf(r input.Record) string {
	date, clock := r.Text("date"), r.Text("time")
	if slices.Contains([]string{"n/a", "na", "nan", "nat", "null", "none", "-"}, strings.ToLower(clock)) {
		clock = ""
	}
	if date == "" || clock == "" {
		return date + clock
	}
	if _, err := input.ParseStamp(clock); err == nil {
		return clock
	}
	// A spreadsheet may give the day as its number, or with the time 00:00:00.
	if stamp, err := input.ParseStamp(date); err == nil && stamp.Kind == input.WallClock && !stamp.NeedsOrder() {
		if day, err := stamp.Time(input.UnknownOrder); err == nil && day.Equal(day.Truncate(24*time.Hour)) {
			date = day.Format(time.DateOnly)
		}
	}
	return date + " " + clock
}

// The speakers of a chat with a model, whatever its format calls them.
const (
	user      = "user"
	assistant = "assistant"
)

// A block is one part of a message's content: a string, or an object with a type.
type block struct {
	Type        string `json:"type"`
	ContentType string `json:"content_type"` // in ChatGPT's exports
	Text        string `json:"text"`
	Refusal     string `json:"refusal"`
}

// spoken returns the words of content that is text, a block or a list of
// blocks, and the reason to skip the message in case there are none.
func spoken(content input.Field) (text, without string, err error) {
	if content.JSON == nil {
		return content.Text, skipBlank, nil
	}
	var parts []json.RawMessage
	if json.Unmarshal(content.JSON, &parts) != nil {
		parts = []json.RawMessage{content.JSON}
	}
	var texts []string
	without = skipBlank
	for _, part := range parts {
		field := input.FieldOf(part)
		b := block{Text: field.Text}
		if field.JSON != nil && (json.Unmarshal(part, &b) != nil || b == block{}) {
			without, err = skipMedia, errors.New(`the content must be text, or blocks such as {"type": "text", "text": "…"}`)
		}
		switch kind := b.Type + b.ContentType; {
		case strings.Contains(kind, "tool"):
			without = skipTool
		case strings.Contains(kind, "thinking") || strings.Contains(kind, "reasoning"):
			without = skipReasoning
		case strings.TrimSpace(b.Text+b.Refusal) != "":
			texts = append(texts, strings.TrimSpace(b.Text+b.Refusal))
		case kind != "" && !strings.HasSuffix(kind, "text"):
			without = skipMedia
		}
	}
	return strings.Join(texts, "\n\n"), without, err
}
