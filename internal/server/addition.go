package server

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

// An addition is the body of POST /memories.
type addition struct {
	scope
	Messages  []message      `json:"messages"`
	Metadata  map[string]any `json:"metadata"`
	Timestamp any            `json:"timestamp"`
	Filters   map[string]any `json:"filters"` // only identifiers
}

type message struct {
	Role      string `json:"role"`
	Name      string `json:"name"`
	Content   any    `json:"content"`
	ID        string `json:"id"`
	Timestamp any    `json:"timestamp"`
	UserID    any    `json:"user_id"` // only to be refused
}

// A label is what mem0 knows of a memory and a turn has no field for. It is
// kept as the turn's Metadata.
type label struct {
	Role     string         `json:"role,omitempty"` // only if it is not the speaker
	AgentID  string         `json:"agent_id,omitempty"`
	RunID    string         `json:"run_id,omitempty"`
	Metadata map[string]any `json:"metadata,omitempty"`
}

func (l label) String() string {
	text, _ := json.Marshal(l) // it was decoded from JSON
	return strings.TrimPrefix(string(text), "{}")
}

func labelOf(t evimem.Turn) (l label) {
	_ = unmarshal([]byte(t.Metadata), &l) // other programs may keep other things there
	return l
}

func roleOf(t evimem.Turn, l label) string {
	if t.Speaker == "user" || t.Speaker == "assistant" {
		return cmp.Or(l.Role, t.Speaker)
	}
	return cmp.Or(l.Role, string(t.Role))
}

// skippedRoles are the roles whose messages are not conversation.
var skippedRoles = []string{"system", "developer", "tool", "function"}

// arrivals checks the messages and returns those that are conversation.
func (a addition) arrivals() ([]evimem.Arrival, error) {
	metadata, _ := json.Marshal(a.Metadata) // it was decoded from JSON
	switch {
	case a.Messages == nil:
		return nil, missingField("messages")
	case a.UserID == "" && (a.Metadata["user_id"] != nil || slices.ContainsFunc(a.Messages, func(m message) bool { return m.UserID != nil })):
		return nil, refuse(http.StatusBadRequest, "user_id must stand beside messages, not inside them or the metadata")
	case len(a.Messages) > maxMessages:
		return nil, refuse(http.StatusRequestEntityTooLarge, "%d messages came at once; the limit is %d", len(a.Messages), maxMessages)
	case len(metadata) > maxMetadataBytes || len(metadata)*len(a.Messages) > maxBodyBytes:
		return nil, refuse(http.StatusRequestEntityTooLarge, "the limit on metadata is %d KiB, and %d MiB once copied to every message", maxMetadataBytes>>10, maxBodyBytes>>20)
	}
	common, err := a.common()
	if err != nil {
		return nil, err
	}
	var arrivals []evimem.Arrival
	for i, m := range a.Messages {
		d, err := a.arrival(common, i)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(skippedRoles, strings.ToLower(m.Role)) && strings.TrimSpace(d.Text) != "" {
			arrivals = append(arrivals, d)
		}
	}
	return arrivals, nil
}

// common returns what the request says of all its messages. mem0 has no field
// for a time or a session, so its clients put them in the metadata.
func (a addition) common() (d evimem.Arrival, err error) {
	session, _ := a.Metadata["session"].(string)
	if d.Session = cmp.Or(a.RunID, session); len(d.Session) > maxIDBytes {
		return d, badField(fmt.Sprintf("a session's name may have %d bytes", maxIDBytes), "metadata", "session")
	}
	switch {
	case a.Timestamp != nil:
		d.At, err = readTime(a.Timestamp, "timestamp")
	case a.Metadata["timestamp"] != nil || a.Metadata["time"] != nil:
		// Metadata is free-form. A time that cannot be read still says "not now".
		d.At = cmp.Or(timeOf(a.Metadata["timestamp"]), timeOf(a.Metadata["time"]))
	default:
		d.Live = true
	}
	return d, err
}

func (a addition) arrival(d evimem.Arrival, i int) (_ evimem.Arrival, err error) {
	m := a.Messages[i]
	d.ID, d.Speaker = m.ID, cmp.Or(m.Name, m.Role)
	l := label{AgentID: a.AgentID, RunID: a.RunID, Metadata: a.Metadata}
	if d.Speaker != m.Role {
		l.Role = m.Role
		if strings.EqualFold(m.Role, string(memory.Assistant)) {
			d.Role = memory.Assistant
		}
	}
	d.Metadata, d.SameScope = l.String(), func(metadata string) bool {
		stored := labelOf(evimem.Turn{Metadata: metadata})
		return stored.AgentID == l.AgentID && stored.RunID == l.RunID
	}
	var ok bool
	switch d.Text, ok = textOf(m.Content); {
	case strings.TrimSpace(d.Speaker) == "":
		return d, missingField("messages", i, "role")
	case m.Content == nil && !strings.EqualFold(m.Role, "assistant"): // an assistant's call of a tool has none
		return d, missingField("messages", i, "content")
	case !ok:
		return d, badField("Input should be a string or a list of content blocks", "messages", i, "content")
	case max(len(m.ID), len(m.Name), len(m.Role)) > maxIDBytes:
		return d, badField(fmt.Sprintf("an id, a name and a role may have %d bytes each", maxIDBytes), "messages", i)
	case len(d.Text) > maxTextBytes:
		return d, refuse(http.StatusRequestEntityTooLarge, "message %d has %d bytes; the limit is %d MiB", i, len(d.Text), maxTextBytes>>20)
	case m.Timestamp != nil:
		d.Live = false
		d.At, err = readTime(m.Timestamp, "messages", i, "timestamp")
	}
	return d, err
}

// An event says what became of one message, in mem0's words.
type event struct {
	ID     string `json:"id"`
	Memory string `json:"memory"`
	Event  string `json:"event" jsonschema:"ADD if it was stored now, NONE if it already was"`
}

// store adds the arrivals that are new, or none if one conflicts with what is stored.
func store(ctx context.Context, m *evimem.Memory, arrivals []evimem.Arrival) ([]event, error) {
	results, err := m.Append(ctx, arrivals...)
	if conflict, ok := errors.AsType[*lacemem.ConflictError](err); ok {
		return nil, conflict
	} else if err != nil && results != nil {
		return nil, fmt.Errorf("the messages are stored but not yet fully searchable, and the same request finishes that: %w", err)
	}
	events := make([]event, len(results))
	for i, r := range results {
		if events[i] = (event{r.ID, arrivals[i].Text, "NONE"}); r.Outcome == lacemem.New {
			events[i].Event = "ADD"
		}
	}
	return events, err
}

// forget removes turns, and returns the IDs of others that seem to repeat them.
func forget(ctx context.Context, m *evimem.Memory, ids ...string) (echoes []string, err error) {
	turns, err := m.Echoes(ctx, ids...)
	if err != nil {
		return nil, err
	}
	for _, t := range lo.Take(turns, maxEchoes) {
		echoes = append(echoes, t.ID)
	}
	return echoes, m.Forget(ctx, ids...)
}

// maxTextBytes leaves room for a turn's other fields.
const maxTextBytes = memory.MaxTurnBytes / 2

// textOf reads OpenAI's content, leaving out images and other blocks with no text.
func textOf(content any) (string, bool) {
	switch content := content.(type) {
	case nil:
		return "", true
	case string:
		return content, true
	case []any:
		var parts []string
		for _, item := range content {
			block, ok := item.(map[string]any)
			if !ok {
				return "", false
			}
			if text, ok := block["text"].(string); ok {
				parts = append(parts, text)
			}
		}
		return strings.Join(parts, "\n"), true
	}
	return "", false
}

// undated is the timestamp of a message whose time is unknown.
const undated = "none"

// readTime reads a date or Unix seconds from the field at path.
func readTime(value any, path ...any) (time.Time, error) {
	if value == undated {
		return time.Time{}, nil
	}
	stamp, unread := input.ParseStamp(fmt.Sprint(value))
	at, err := stamp.Time(input.UnknownOrder)
	switch {
	case unread != nil || err != nil:
		return time.Time{}, badField(fmt.Sprintf("%.60q is not a time that reads in one way: write it as 2024-03-04T09:15:00+01:00", fmt.Sprint(value)), path...)
	case stamp.Kind == input.Instant:
		at = at.Local() // in UTC, an evening in the west would fall on the next day
	}
	return at, nil
}

// timeOf is the zero time for a value that is left out, or cannot be read.
func timeOf(value any) time.Time {
	at, _ := readTime(value)
	return at
}

func digest(text string) string { return fmt.Sprintf("%.12x", names.Fingerprint(text)) }
