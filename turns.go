package evimem

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/evimem-go/evimem/lacemem"
)

// Added says what became of the turns given to [Memory.Add].
type Added struct {
	IDs []string // of every turn, in the order given

	New       []string
	Present   []string   // stored before, or given twice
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
// The turns are on disk before any model is called. If one then fails, Added
// comes with the error, keywords find the turns, and the next Add does the rest.
func (m *Memory) Add(ctx context.Context, turns ...Turn) (Added, error) {
	return m.merge(ctx, turns, false)
}

// Restore is Add, but takes back turns that were forgotten.
func (m *Memory) Restore(ctx context.Context, turns ...Turn) (Added, error) {
	return m.merge(ctx, turns, true)
}

func (m *Memory) merge(ctx context.Context, turns []Turn, restore bool) (Added, error) {
	turns = completed(turns)
	ids := make([]string, len(turns))
	for i, t := range turns {
		ids[i] = t.ID
	}
	merged, err := m.store.Merge(ctx, turns, restore)
	return Added{ids, merged.New, merged.Present, merged.Forgotten, merged.Conflicts}, err
}

// completed returns a copy in which every turn has an ID and a session.
func completed(turns []Turn) []Turn {
	turns = slices.Clone(turns)
	seen := map[[sha256.Size]byte]int{}
	for i := range turns {
		t := &turns[i]
		if t.ID == "" {
			content := sha256.Sum256(fmt.Appendf(nil, "%q%q%q%q%d.%d", t.Session, t.Speaker, t.Text, t.Caption, t.At.Unix(), t.At.Nanosecond()))
			t.ID = fmt.Sprintf("%.7x", sha256.Sum256(fmt.Append(content[:], seen[content])))
			seen[content]++
		}
		switch {
		case t.Session != "":
		case t.At.IsZero():
			t.Session = "undated"
		default:
			t.Session = t.At.Format(time.DateOnly)
		}
	}
	return turns
}

// Turns returns every turn: session by session, and by time within each.
func (m *Memory) Turns(ctx context.Context) ([]Turn, error) { return m.store.Turns(ctx) }

// Turn returns the turn with an ID, or an error that wraps [ErrNotFound].
func (m *Memory) Turn(ctx context.Context, id string) (Turn, error) { return m.store.Turn(ctx, id) }

// Forget removes turns and all that was derived from them, and rewrites the file
// so that no byte of it keeps their text. It keeps a 64-bit hash of each, by
// which Add passes over it when the same conversation is imported again.
//
// If an ID is unknown nothing is removed, and the error wraps [ErrNotFound]. A
// [lacemem.RebuildError] means that the turns are gone, but that a model failed
// in indexing their neighbours again.
func (m *Memory) Forget(ctx context.Context, ids ...string) error { return m.store.Forget(ctx, ids) }
