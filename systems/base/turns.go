package base

import (
	"context"
	"slices"
	"time"

	"github.com/jmoiron/sqlx"

	"github.com/evimem-go/evimem/memory"
)

type turnRow struct {
	memory.Turn
	Seconds, Nanos int64
	Zone           int // seconds east of UTC
}

// time returns the turn's time in the zone that it was said in, whatever the machine's.
func (r turnRow) time() time.Time {
	if r.Zone == 0 {
		return time.Unix(r.Seconds, r.Nanos).UTC()
	}
	return time.Unix(r.Seconds, r.Nanos).In(time.FixedZone("", r.Zone))
}

func (f *File) loadTurns(tx *sqlx.Tx) error {
	var rows []turnRow
	err := tx.Select(&rows, `SELECT id, session, speaker, text, caption, metadata, seconds, nanos, zone FROM turns ORDER BY position`)
	f.appendRows(rows)
	return err
}

func (f *File) appendRows(rows []turnRow) {
	for _, r := range rows {
		r.At = r.time()
		f.positions[r.ID] = len(f.turns)
		f.turns = append(f.turns, r.Turn)
	}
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
	f.mu.RLock()
	fresh, err := memory.NewTurns(turns, func(id string) (memory.Turn, bool, error) {
		if position, ok := f.positions[id]; ok {
			return f.turns[position], true, nil
		}
		return memory.Turn{}, false, nil
	})
	f.mu.RUnlock()
	if err != nil || len(fresh) == 0 {
		return err
	}
	rows := make([]turnRow, len(fresh))
	return f.write(ctx, func(tx *sqlx.Tx) error {
		insert, err := tx.PrepareNamed(`INSERT INTO turns VALUES (NULL, :id, :session, :speaker, :text, :caption, :metadata, :seconds, :nanos, :zone)`)
		if err != nil {
			return err
		}
		for i, t := range fresh {
			_, zone := t.At.Zone()
			rows[i] = turnRow{t, t.At.Unix(), int64(t.At.Nanosecond()), zone}
			if _, err := insert.Exec(rows[i]); err != nil {
				return err
			}
		}
		// Turns from no named source make the file something other than its source.
		_, err = tx.Exec(`UPDATE system_meta SET source = ?`, f.opts.Source)
		return err
	}, func() { f.appendRows(rows) })
}

// Forget removes turns, and with them every record, mark and vector, since any
// of those may hold their words. The next build derives all anew. IDs that are
// not stored are passed over.
func (f *File) Forget(ctx context.Context, ids ...string) error {
	gone := map[string]bool{}
	for _, id := range ids {
		if _, ok := f.Position(id); ok {
			gone[id] = true
		}
	}
	if len(gone) == 0 {
		return ctx.Err()
	}
	return f.write(ctx, func(tx *sqlx.Tx) error {
		for id := range gone {
			if _, err := tx.Exec(`DELETE FROM turns WHERE id = ?`, id); err != nil {
				return err
			}
		}
		_, err := tx.Exec(`DELETE FROM records; DELETE FROM marks; DELETE FROM vectors; UPDATE system_meta SET source = ''`)
		return err
	}, func() {
		f.turns = slices.DeleteFunc(slices.Clone(f.turns), func(t memory.Turn) bool { return gone[t.ID] })
		clear(f.marks)
		clear(f.positions)
		for i, t := range f.turns {
			f.positions[t.ID] = i
		}
	})
}

// Evidence returns evidence whose sources are the turns at the given positions,
// in that order.
func (f *File) Evidence(id string, score float64, positions ...int) memory.Evidence {
	e, turns := memory.Evidence{ID: id, Score: score}, f.Turns()
	if len(positions) == 0 {
		return e
	}
	e.Position, e.Positions = positions[0], slices.Clone(positions)
	for _, p := range positions {
		e.Turns = append(e.Turns, turns[p])
	}
	e.Previous = Previous(turns, e.Position)
	return e
}

// Previous returns a copy of the turn before turns[i] in its session, or nil.
func Previous(turns []memory.Turn, i int) *memory.Turn {
	if i == 0 || turns[i-1].Session != turns[i].Session {
		return nil
	}
	return new(turns[i-1])
}
