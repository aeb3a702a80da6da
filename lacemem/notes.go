package lacemem

import (
	"context"
	"fmt"
	"strings"
)

// ownNotes begins the keys of this package's notes.
const ownNotes = "lacemem."

// Note returns what SetNote stored under a key, or "".
func (m *Memory) Note(ctx context.Context, key string) (string, error) { return m.file.note(ctx, key) }

func (f *file) note(ctx context.Context, key string) (value string, err error) {
	err = f.transact(ctx, true, func(tx *transaction) error {
		value, err = tx.note(key)
		return err
	})
	return value, err
}

// SetNote keeps a value of the caller's in the file. An empty one removes the
// note. Keys that begin with "lacemem." are reserved.
func (m *Memory) SetNote(ctx context.Context, key, value string) error {
	if strings.HasPrefix(key, ownNotes) {
		return fmt.Errorf("the key %.80q is reserved, as are all that begin with %q", key, ownNotes)
	}
	if stored, err := m.Note(ctx, key); err != nil || stored == value {
		return err
	}
	if m.file.python {
		return m.file.explain(ErrReadOnly)
	}
	return m.file.write(ctx, func(tx *transaction) error { return tx.setNote(key, value) })
}

func (tx *transaction) note(key string) (value string, err error) {
	if !tx.file.python {
		err = tx.Get(&value, `SELECT coalesce((SELECT value FROM lacemem_note WHERE key = ?), '')`, key)
	}
	return value, err
}

func (tx *transaction) setNote(key, value string) error {
	statement := `INSERT OR REPLACE INTO lacemem_note VALUES (?1, ?2)`
	if value == "" {
		statement = `DELETE FROM lacemem_note WHERE key = ?1 AND value <> ?2`
	}
	_, err := tx.Exec(statement, key, value)
	return err
}
