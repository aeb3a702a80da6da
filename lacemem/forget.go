package lacemem

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/evimem-go/evimem/memory"
)

// unscrubbedNote holds the generation of a removal whose bytes may still lie in
// the file's unused space.
const unscrubbedNote = "lacemem.unscrubbed"

// Forget removes turns, and all that was made with them in sight: their tuples,
// vectors and edges, and those of the turns around them, which are then made
// again. It rewrites the file, so that no unused byte keeps their text.
//
// If an ID is unknown nothing is removed, and the error wraps [ErrNotFound].
// Once the turns are gone, any error is a [RebuildError].
func (m *Memory) Forget(ctx context.Context, ids []string) error {
	gone := false
	err := m.change(ctx, func() error {
		// An earlier Forget may have been killed, and this be its repeat.
		if err := m.file.scrub(ctx); err != nil || len(ids) == 0 {
			return err
		}
		if err := m.file.write(ctx, func(tx *transaction) error { return tx.removeTurns(ids) }); err != nil {
			return err
		}
		m.dropSnapshot()
		err := m.file.scrub(context.WithoutCancel(ctx))
		gone = err == nil
		return err
	})
	if gone && err != nil {
		return &RebuildError{err}
	}
	return err
}

// A RebuildError says that turns were forgotten, but that those around them
// lack their tuples or vectors until the next Add.
type RebuildError struct{ Err error }

func (e *RebuildError) Error() string {
	return fmt.Sprintf("the turns are forgotten, but those around them are not indexed again until the next add: %v", e.Err)
}

func (e *RebuildError) Unwrap() error { return e.Err }

func (m *Memory) dropSnapshot() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.snapshot = nil
}

func (tx *transaction) removeTurns(ids []string) error {
	var positions []int64
	for _, id := range ids {
		rows, turns, err := tx.selectTurns(`dia_id = ?`, id)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return notFound(id)
		}
		if _, err := tx.Exec(`INSERT OR IGNORE INTO lacemem_forgotten VALUES (?)`, digestOf(turns[0])); err != nil {
			return err
		}
		positions = append(positions, rows[0].Position)
	}
	list, err := json.Marshal(positions)
	if err != nil {
		return err
	}
	const removed = `(SELECT value FROM json_each(?1))`
	// A batch saw its own turns and the few before; a passage, the turn before in its session.
	for _, statement := range []string{
		`UPDATE raw_memory SET extracted = 0 WHERE batch IN (SELECT near.batch FROM json_each(?1) gone, raw_memory near
			WHERE near.position IN (SELECT position FROM raw_memory WHERE position >= gone.value
			ORDER BY position LIMIT ` + strconv.Itoa(contextTurns+1) + `))`,
		`UPDATE raw_memory SET embedding = NULL WHERE position IN (
			SELECT (SELECT min(position) FROM raw_memory WHERE position > gone.value) FROM json_each(?1) gone)`,
		`DELETE FROM memory_index_edge WHERE ?1 IS NOT NULL AND (src_id IN ` + staleTuples + ` OR dst_id IN ` + staleTuples + `)`,
		`DELETE FROM memory_index WHERE ?1 IS NOT NULL AND id IN ` + staleTuples,
		`DELETE FROM raw_memory WHERE position IN ` + removed,
	} {
		if _, err := tx.Exec(statement, string(list)); err != nil {
			return err
		}
	}
	tx.meta.Source = ""
	tx.meta.Generation++
	if err := tx.Get(&tx.meta.Linked, `SELECT min(?, coalesce(max(position), 0),
		coalesce((SELECT min(position) - 1 FROM raw_memory WHERE NOT extracted), ?1)) FROM raw_memory`, tx.meta.Linked); err != nil {
		return err
	}
	return tx.setNote(unscrubbedNote, strconv.FormatInt(tx.meta.Generation, 10))
}

const staleTuples = `(SELECT id FROM memory_index WHERE position / 65536 IN (SELECT position FROM raw_memory WHERE NOT extracted))`

// scrub rewrites the file if something was removed since it last did. SQLite's
// secure_delete would not do: it misses the copies left when rows moved.
func (f *file) scrub(ctx context.Context) error {
	var pending string
	err := f.read(ctx, func(tx *transaction) (err error) {
		pending, err = tx.note(unscrubbedNote)
		return err
	})
	if err != nil || pending == "" {
		return err
	}
	if _, err := f.db.Exec(`VACUUM`); err != nil {
		return fmt.Errorf("the forgotten text may remain in unused parts of %w", f.explain(err))
	}
	return f.write(ctx, func(tx *transaction) error {
		_, err := tx.Exec(`DELETE FROM lacemem_note WHERE key = ? AND value = ?`, unscrubbedNote, pending)
		return err
	})
}

// digestOf is all that is kept of a forgotten turn, to know it if it comes again.
func digestOf(t memory.Turn) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", t.ID, t.Text, t.Caption))
	return sum[:8]
}

// forgottenFinder returns a look-up that lasts as long as the transaction.
func (tx *transaction) forgottenFinder() (func(memory.Turn) (bool, error), error) {
	find, err := tx.Preparex(`SELECT EXISTS (SELECT 1 FROM lacemem_forgotten WHERE digest = ?)`)
	return func(t memory.Turn) (found bool, err error) {
		err = find.Get(&found, digestOf(t))
		return found, err
	}, err
}
