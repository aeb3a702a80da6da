package evimem

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

// Added says what became of the turns given to [Memory.Add].
type Added struct {
	IDs []string // of every turn, in the order given

	New       []string
	Present   []string   // stored before, or given twice
	Edited    []string   // stored before with another text, which was replaced
	Forgotten []string   // not stored, since they were forgotten; see [Memory.Restore]
	Conflicts []Conflict // not stored, since their IDs belong to different turns
}

// A Conflict names a turn whose ID is taken, and the field that differs.
type Conflict = lacemem.Conflict

// Add stores the turns that are new, in whatever order they come, and indexes
// them. Adding the same turns again changes nothing and calls no model.
//
// A turn without an ID gets one made from its content, and from how many turns
// just like it come before it in this call. Two turns that both say "ok" are
// thus both kept if they come in one call or differ in time. A turn without a
// Session joins the one named for its day, such as "2024-03-04", or "undated".
//
// Turns that name a Source are a chat, which is treated as in [Memory.Import].
// The others go to the source "default", where they are known by their IDs.
//
// The turns are on disk before any model is called. If one then fails, Added
// comes with the error, keywords find the turns, and the next Add does the rest.
func (m *Memory) Add(ctx context.Context, turns ...Turn) (Added, error) {
	return m.add(ctx, turns, false)
}

// Restore is Add, but takes back turns that were forgotten.
func (m *Memory) Restore(ctx context.Context, turns ...Turn) (Added, error) {
	return m.add(ctx, turns, true)
}

func (m *Memory) add(ctx context.Context, turns []Turn, restore bool) (Added, error) {
	turns = completed(turns)
	added := Added{IDs: make([]string, len(turns))}
	for i, t := range turns {
		added.IDs[i] = t.ID
	}
	if !slices.ContainsFunc(turns, func(t Turn) bool { return t.Source != lacemem.DefaultSource }) {
		merged, err := m.store.Merge(ctx, turns, restore)
		added.New, added.Present, added.Forgotten, added.Conflicts = merged.New, merged.Present, merged.Forgotten, merged.Conflicts
		return added, err
	}
	incoming, err := lacemem.ReadIncoming(func(yield func(memory.Message) error) (err error) {
		for i := 0; i < len(turns) && err == nil; i++ {
			err = yield(memory.Message{Turn: turns[i]})
		}
		return err
	})
	if err != nil {
		return added, err
	}
	outcomes := make([]lacemem.Outcome, len(turns))
	counts, err := m.Import(ctx, incoming, lacemem.ImportOptions{Restore: restore, Each: func(i int, r lacemem.Result) {
		added.IDs[i], outcomes[i] = r.ID, r.Outcome
	}})
	if counts != (lacemem.Imported{}) {
		added.sort(outcomes)
	}
	return added, errors.Join(err, incoming.Close())
}

func (a *Added) sort(outcomes []lacemem.Outcome) {
	lists := map[lacemem.Outcome]*[]string{lacemem.New: &a.New, lacemem.Edited: &a.Edited, lacemem.Forgotten: &a.Forgotten}
	for i, outcome := range outcomes {
		list := cmp.Or(lists[outcome], &a.Present)
		*list = append(*list, a.IDs[i])
	}
}

// completed returns a copy in which every turn has an ID, a source and a session.
func completed(turns []Turn) []Turn {
	turns = slices.Clone(turns)
	seen := map[[sha256.Size]byte]int{}
	for i, t := range turns {
		if t.ID == "" {
			content := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q%d.%d", t.Session, t.Speaker, t.Text, t.Caption, t.At.Unix(), t.At.Nanosecond()))
			t.ID = fmt.Sprintf("%.7x", sha256.Sum256(fmt.Append(content[:], seen[content])))
			seen[content]++
		}
		turns[i] = lacemem.WithSession(t)
	}
	return turns
}

// Import stores the messages of a file of any size, which [lacemem.ReadIncoming]
// has read. A chat is recognised by its messages, so a later export adds only
// what is new and brings back nothing that was forgotten, also after a contact
// was renamed or from a phone in another zone.
func (m *Memory) Import(ctx context.Context, in *lacemem.Incoming, opts lacemem.ImportOptions) (lacemem.Imported, error) {
	return m.store.Import(ctx, in, opts)
}

// An Arrival is what [Memory.Append] takes.
type Arrival = lacemem.Arrival

// Append is Add for a conversation that is going on. It passes over what repeats
// the end of it, as a retry or a sliding window does; the same words after
// something else are stored again. If an ID belongs to a different turn, nothing
// is stored and the error is a [lacemem.ConflictError].
func (m *Memory) Append(ctx context.Context, arrivals ...Arrival) ([]lacemem.Result, error) {
	return m.store.Append(ctx, time.Now(), arrivals)
}

// Turns returns every turn: session by session, and by time within each.
func (m *Memory) Turns(ctx context.Context) ([]Turn, error) { return m.store.Turns(ctx) }

// Select returns the turns that pass a filter, in the order of [Memory.Turns].
func (m *Memory) Select(ctx context.Context, f Filter) (turns []Turn, err error) {
	if !f.Narrows() {
		return m.Turns(ctx)
	}
	page, err := m.List(ctx, Listing{Filter: f}) // it knows a "user" by name, as a search does
	if err == nil {
		turns, err = m.Turns(ctx)
	}
	passing := map[string]bool{}
	for _, t := range page.Turns {
		passing[t.ID] = true
	}
	return slices.DeleteFunc(turns, func(t Turn) bool { return !passing[t.ID] }), err
}

// Export writes the turns that pass a filter as JSON Lines that `iris add` reads,
// and counts them. Unless the filter narrows, the first line also carries what the
// memory knows besides its turns: who is who, and the hashes of what was forgotten.
func (m *Memory) Export(ctx context.Context, w io.Writer, f Filter) (int, error) {
	var line struct {
		*Turn
		State json.RawMessage `json:"memory_state,omitempty"`
	}
	turns, err := m.Select(ctx, f)
	if err == nil && !f.Narrows() {
		line.State, err = m.store.State(ctx)
	}
	out := bufio.NewWriter(w)
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	for i := 0; err == nil && (i < len(turns) || line.State != nil); i++ {
		if i < len(turns) {
			line.Turn = &turns[i]
		}
		err, line.State = encoder.Encode(line), nil
	}
	return len(turns), cmp.Or(err, out.Flush())
}

// Turn returns the turn with an ID, or an error that wraps [ErrNotFound].
func (m *Memory) Turn(ctx context.Context, id string) (Turn, error) { return m.store.Turn(ctx, id) }

// Speakers lists every person who has a turn, by name.
func (m *Memory) Speakers(ctx context.Context) ([]string, error) { return m.store.Speakers(ctx) }

// SetUser says which speaker "I" stands for in questions. The file remembers it.
func (m *Memory) SetUser(ctx context.Context, speaker string) error {
	return m.store.SetUser(ctx, strings.TrimSpace(speaker))
}

// User returns the speaker whom "I" stands for: the one given to SetUser or the
// owner of the exports, or else one called "user", "me", "you" or "human", or else
// the only speaker who is no assistant. It is empty if there is no telling.
func (m *Memory) User(ctx context.Context) (string, error) { return m.Speaker(ctx, "") }

// Speaker returns the person whom a name stands for: "ana" will do for "Ana Ruiz",
// if there is no other Ana. A name that fits nobody is returned as it is, and an
// empty one stands for the user.
func (m *Memory) Speaker(ctx context.Context, name string) (string, error) {
	return m.store.Speaker(ctx, name)
}

// Alias makes several speakers one person, called name, in the turns that are
// stored and those to come. A question may use any of the names.
func (m *Memory) Alias(ctx context.Context, name string, others ...string) error {
	return m.store.Alias(ctx, name, others...)
}

// Forget removes turns and all that was derived from them, so that no byte of
// the file keeps their text. It keeps their times and hashes of
// their words, by which it knows them when their chat is imported again.
//
// If an ID is unknown nothing is removed, and the error wraps [ErrNotFound]; that
// of a turn which is already forgotten is no error. A [lacemem.RebuildError] means
// that the turns are gone, but that a model failed in indexing their neighbours again.
func (m *Memory) Forget(ctx context.Context, ids ...string) error { return m.store.Forget(ctx, ids) }

// Echoes returns the other turns that seem to repeat what these say, as an
// assistant does when it confirms a password. Call it before forgetting them.
// An echo has one of their codes or most of their words, or is a reply that has
// a word of theirs which is rare in the memory.
func (m *Memory) Echoes(ctx context.Context, ids ...string) ([]Turn, error) {
	return m.store.Echoes(ctx, ids)
}
