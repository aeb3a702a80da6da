package base

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

type turnRow struct {
	memory.Turn
	Seconds, Nanos int64
	Zone           int // seconds east of UTC
}

func (f *File) loadTurns(tx *sqlite.Tx) {
	added := `source, role, date_order AS dateorder, after_gap AS aftergap`
	if f.meta.Format == 1 {
		added = format1Role + ` AS role`
	}
	for r := range sqlite.Rows[turnRow](tx, `SELECT id, session, speaker, text, caption, metadata, seconds, nanos, zone, `+added+` FROM turns ORDER BY position`) {
		f.appendRow(r)
	}
}

// appendRow gives a turn the zone that it was said in, whatever the machine's.
func (f *File) appendRow(r turnRow) {
	r.At = time.Unix(r.Seconds, r.Nanos).In(input.FixedZone(r.Zone))
	f.positions[r.ID] = len(f.turns)
	f.turns = append(f.turns, r.Turn)
}

// Turns returns the turns in the order of their arrival. A turn's index is its
// position. The caller must not change them.
func (f *File) Turns() []memory.Turn {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return slices.Clip(f.turns)
}

// Position finds a turn by its ID.
func (f *File) Position(id string) (int, bool) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	position, ok := f.positions[id]
	return position, ok
}

// AddTurns stores the turns whose IDs are new. If one is invalid, or its ID
// belongs to a different turn, it stores none.
func (f *File) AddTurns(ctx context.Context, turns []memory.Turn) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	fresh, err := memory.NewTurns(turns, func(id string) (memory.Turn, bool, error) {
		if position, ok := f.positions[id]; ok {
			return f.turns[position], true, nil
		}
		return memory.Turn{}, false, nil
	})
	if err != nil || len(fresh) == 0 {
		return err
	}
	var rows []turnRow
	err = f.write(ctx, func(tx *sqlite.Tx) {
		for _, t := range fresh {
			_, zone := t.At.Zone()
			r := turnRow{t, t.At.Unix(), int64(t.At.Nanosecond()), zone}
			rows = append(rows, r)
			tx.Exec(`INSERT INTO turns VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`,
				t.ID, t.Session, t.Speaker, t.Text, t.Caption, t.Metadata, r.Seconds, r.Nanos, zone, t.Source, string(t.Role), t.DateOrder, t.AfterGap)
		}
		// Turns from no named source make the file something other than its source.
		tx.Exec(`UPDATE system_meta SET source = ?`, f.opts.Source)
	})
	for i := 0; i < len(rows) && err == nil; i++ {
		f.appendRow(rows[i])
	}
	return err
}

// Evidence returns evidence whose sources are the turns at the given positions,
// in that order.
func (f *File) Evidence(id string, score float64, positions ...int) memory.Evidence {
	return evidence(f.Turns(), id, score, positions...)
}

func evidence(turns []memory.Turn, id string, score float64, positions ...int) memory.Evidence {
	e := memory.Evidence{ID: id, Score: score}
	if len(positions) == 0 {
		return e
	}
	e.Position, e.Positions = positions[0], slices.Clone(positions)
	e.Turns, e.Previous = Pick(turns, positions), Previous(turns, e.Position)
	return e
}

// Previous returns a copy of the turn before turns[i] in its session, or nil.
func Previous(turns []memory.Turn, i int) *memory.Turn {
	if i == 0 || !turns[i].Follows(turns[i-1]) {
		return nil
	}
	return new(turns[i-1])
}

// CheckPositions reports a file as damaged unless a record's positions, of
// which there must be at least one, are all those of turns.
func (f *File) CheckPositions(positions ...int) error {
	if len(positions) == 0 || slices.Min(positions) < 0 || slices.Max(positions) >= len(f.Turns()) {
		return model.Fatal(fmt.Errorf("%s: %w: a record refers to no turn", f.path, sqlite.ErrCorrupt))
	}
	return nil
}

// A Change is records and marks that are to be written together. Writing a
// step's records with the mark that says it is done lets a build that was
// killed go on where it stopped. The zero value is empty.
type Change struct{ steps []func(*sqlite.Tx) }

func (c *Change) add(query string, args ...any) {
	c.steps = append(c.steps, func(tx *sqlite.Tx) { tx.Exec(query, args...) })
}

// Put stores a value as JSON. One that replaces another keeps its place in the order.
func (c *Change) Put(kind, id string, value any) {
	body, err := json.Marshal(value)
	c.steps = append(c.steps, func(tx *sqlite.Tx) { tx.Fail(err) })
	c.add(`INSERT INTO records VALUES (NULL, ?, ?, ?) ON CONFLICT (kind, id) DO UPDATE SET body = excluded.body`, kind, id, string(body))
}

// Delete removes a record, if it exists.
func (c *Change) Delete(kind, id string) {
	c.add(`DELETE FROM records WHERE kind = ? AND id = ?`, kind, id)
}

// Clear removes all the records of a kind.
func (c *Change) Clear(kind string) { c.add(`DELETE FROM records WHERE kind = ?`, kind) }

// Mark notes how far some work has got, usually as a number of turns.
func (c *Change) Mark(name string, value int) {
	c.add(`INSERT OR REPLACE INTO marks VALUES (?, ?)`, name, value)
}

// Commit writes all of a change, or none of it.
func (f *File) Commit(ctx context.Context, c *Change) error {
	if len(c.steps) == 0 {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	var marks map[string]int
	err := f.write(ctx, func(tx *sqlite.Tx) {
		for _, step := range c.steps {
			step(tx)
		}
		marks = readMarks(tx)
	})
	if err == nil {
		f.marks = marks
	}
	return err
}

// Mark returns the value last committed under a name, or 0.
func (f *File) Mark(name string) int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.marks[name]
}

func readMarks(tx *sqlite.Tx) map[string]int {
	return sqlite.Map[string, int](tx, `SELECT name AS key, value FROM marks`)
}

// Records returns the records of a kind, in the order in which they were first put.
func Records[T any](ctx context.Context, f *File, kind string) (records []T, err error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	err = f.transact(ctx, true, func(tx *sqlite.Tx) {
		f.checkUnchanged(tx) // another program's records may speak of turns that this one has not read
		bodies := sqlite.All[[]byte](tx, `SELECT body FROM records WHERE kind = ? ORDER BY position`, kind)
		records = make([]T, len(bodies))
		for i, body := range bodies {
			if json.Unmarshal(body, &records[i]) != nil {
				tx.Failf("%w: a record of the kind %q cannot be read", sqlite.ErrCorrupt, kind)
			}
		}
	})
	return records, err
}
