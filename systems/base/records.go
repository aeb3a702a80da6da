package base

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	"github.com/jmoiron/sqlx"

	"github.com/evimem-go/evimem/internal/sqlite"
)

// A Change is records and marks that are to be written together. Writing a
// step's records with the mark that says it is done lets a build that was
// killed go on where it stopped. The zero value is empty.
type Change struct {
	steps []step
	marks map[string]int
	err   error
}

type step struct {
	query string
	args  []any
}

func (c *Change) add(query string, args ...any) { c.steps = append(c.steps, step{query, args}) }

// Put stores a value as JSON. One that replaces another keeps its place in the order.
func (c *Change) Put(kind, id string, value any) {
	body, err := json.Marshal(value)
	c.err = errors.Join(c.err, err)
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
	if c.marks == nil {
		c.marks = map[string]int{}
	}
	c.marks[name] = value
	c.add(`INSERT OR REPLACE INTO marks VALUES (?, ?)`, name, value)
}

// Commit writes all of a change, or none of it.
func (f *File) Commit(ctx context.Context, c *Change) error {
	if c.err != nil || len(c.steps) == 0 {
		return c.err
	}
	return f.write(ctx, func(tx *sqlx.Tx) error {
		for _, s := range c.steps {
			if _, err := tx.Exec(s.query, s.args...); err != nil {
				return err
			}
		}
		return nil
	}, func() { maps.Copy(f.marks, c.marks) })
}

// Mark returns the value last committed under a name, or 0.
func (f *File) Mark(name string) int {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.marks[name]
}

func (f *File) loadMarks(tx *sqlx.Tx) error {
	var rows []struct {
		Name  string
		Value int
	}
	err := tx.Select(&rows, `SELECT name, value FROM marks`)
	for _, r := range rows {
		f.marks[r.Name] = r.Value
	}
	return err
}

// Records returns the records of a kind, in the order in which they were first put.
func Records[T any](ctx context.Context, f *File, kind string) (records []T, err error) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	err = f.transact(ctx, true, func(tx *sqlx.Tx) error {
		// Another program's records may speak of turns that this one has not read.
		var revision int
		if err := tx.Get(&revision, `SELECT revision FROM system_meta`); err != nil {
			return err
		} else if revision != f.meta.Revision {
			return ErrChanged
		}
		var bodies [][]byte
		if err := tx.Select(&bodies, `SELECT body FROM records WHERE kind = ? ORDER BY position`, kind); err != nil {
			return err
		}
		records = make([]T, len(bodies))
		for i, body := range bodies {
			if err := json.Unmarshal(body, &records[i]); err != nil {
				return fmt.Errorf("%w: a record of the kind %q cannot be read", sqlite.ErrCorrupt, kind)
			}
		}
		return nil
	})
	return records, err
}
