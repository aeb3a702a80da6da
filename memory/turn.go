package memory

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/names"
)

// A Turn is one message of a conversation.
type Turn struct {
	ID      string    `json:"id"`               // unique within the conversation
	Source  string    `json:"source,omitempty"` // the chat or file that it came from
	Session string    `json:"session,omitempty"`
	Speaker string    `json:"speaker"`
	Role    Role      `json:"role,omitempty"` // needed only for an assistant that has a name
	Text    string    `json:"text"`
	Caption string    `json:"caption,omitempty"` // describes an image shared in the turn
	At      time.Time `json:"time,omitzero"`     // zero if undated; its own offset decides the calendar day

	// Metadata is the caller's own. It is kept, but never searched or shown to a model.
	Metadata string `json:"metadata,omitempty"`

	// DateOrder is how its chat writes a date such as 5/3/2021: "dmy", "mdy" or "ymd". It is empty if unknown.
	DateOrder string `json:"date_order,omitempty"`
	// AfterGap says that the turn before this one was forgotten.
	AfterGap bool `json:"after_gap,omitempty"`
}

// A Role says what kind of speaker a turn has. A person's may be left empty.
type Role string

// The roles of a chat with a model.
const (
	User      Role = "user"
	Assistant Role = "assistant"
)

// ByAssistant reports whether a chat model said the turn. Chat logs write the
// role in place of a name, and that counts too.
func (t Turn) ByAssistant() bool {
	return strings.EqualFold(cmp.Or(string(t.Role), t.Speaker), string(Assistant))
}

// SessionKey tells the turn's session from all others, also from one of the same name in another source.
func (t Turn) SessionKey() string {
	if t.Source == "" {
		return t.Session
	}
	return t.Source + "\x00" + t.Session
}

// Follows reports whether the turn can be a reply to the one that is stored just before it.
func (t Turn) Follows(before Turn) bool {
	return t.Source == before.Source && t.Session == before.Session && !t.AfterGap
}

// Content is the text followed by the image caption, if there is one.
func (t Turn) Content() string {
	if t.Caption == "" {
		return t.Text
	}
	return t.Text + " [image: " + t.Caption + "]"
}

// MaxTurnBytes bounds the fields of one turn, taken together.
const MaxTurnBytes = 16 << 20

// ErrConflict is wrapped by the error for a turn whose ID belongs to a different turn.
var ErrConflict = errors.New("the id is taken by a different turn")

// NewTurns does the checking for a store's Add. It returns the turns that
// stored does not find, once each, or an error if any turn is invalid or its ID
// belongs to a different one.
func NewTurns(turns []Turn, stored func(id string) (Turn, bool, error)) ([]Turn, error) {
	var fresh []Turn
	places := map[string]int{}
	for i, turn := range turns {
		if err := turn.Validate(); err != nil {
			return nil, fmt.Errorf("turn %d of %d %w", i+1, len(turns), err)
		}
		earlier, known, err := stored(turn.ID)
		if err != nil {
			return nil, err
		}
		if place, repeated := places[turn.ID]; repeated {
			earlier = fresh[place]
		} else if !known {
			places[turn.ID] = len(fresh)
			fresh = append(fresh, turn)
			continue
		}
		if field := DifferingField(earlier, turn); field != "" {
			return nil, fmt.Errorf("turn %.80q: %w (its %s differs)", turn.ID, ErrConflict, field)
		}
	}
	return fresh, nil
}

// Validate says what keeps a turn from being stored, in words that follow "the turn".
func (t Turn) Validate() error {
	if t.ID == "" {
		return errors.New("has no id")
	}
	if size := len(t.ID) + len(t.Session) + len(t.Speaker) + len(t.Text) + len(t.Caption) + len(t.Metadata); size > MaxTurnBytes {
		return fmt.Errorf("has %d bytes; the limit is %d MiB", size, MaxTurnBytes>>20)
	}
	return nil
}

// DifferingField names the weightiest field, Metadata aside, in which two turns
// of one ID differ. It is empty if they are the same turn.
func DifferingField(a, b Turn) string {
	switch {
	case a.Text != b.Text:
		return "text"
	case a.Speaker != b.Speaker:
		return "speaker"
	case a.Caption != b.Caption:
		return "caption"
	case !a.At.Equal(b.At):
		return "time"
	case a.Session != b.Session:
		return "session"
	}
	return ""
}

// A Message is a turn as a file has it, with what a memory needs to tell
// whether it holds that turn already.
type Message struct {
	Turn
	// Identity stands in for an ID that the file does not give. Messages that
	// are alike in session, speaker, time and text share one; see [NthID].
	Identity string
	// Bare is the text without the importer's corrections and additions, such as a note's
	// title. It may be empty if there are none. A forgotten turn is known by it too.
	Bare string
	// Conversation is what the file gives under conversation or conversation_id, if anything.
	Conversation string
	// Chat numbers the chats and files of one reading, from 1, so that two with
	// the same guessed Source stay apart. An Identity is counted within its Chat.
	Chat int
	// SourceGuessed says that Source was made up from a title or a file's name.
	SourceGuessed bool
	// ByOwner says that the speaker is the one who made the export.
	ByOwner bool
	// Edited says that the file marks the text as changed since it was sent.
	Edited bool
	// Withdrawn marks a message on a branch that was edited away. It is not to be stored.
	Withdrawn bool
	Line      int // in its file, for errors; 0 if unknown
}

// IdentityOf is the [Message.Identity] of a message whose file gives its time as
// written. Stored IDs are made from it, so it must never change.
func IdentityOf(t Turn, written time.Time) string {
	parts := []string{t.Session, t.Speaker, names.Canonical(t.Text), names.Canonical(t.Caption), written.UTC().Format(time.RFC3339Nano)}
	return fmt.Sprintf("%.8x", names.Fingerprint(parts...))
}

// NthID returns the ID of the nth message, from 1, that has an identity.
func NthID(identity string, n int) string {
	return fmt.Sprintf("%.8x", names.Fingerprint(identity, strconv.Itoa(n)))
}
