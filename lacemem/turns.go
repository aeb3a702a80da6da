package lacemem

import (
	"context"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/memory"
)

// Turn returns the turn with an ID, or an error that wraps [ErrNotFound].
func (m *Memory) Turn(ctx context.Context, id string) (turn memory.Turn, err error) {
	if m.file.python {
		turns, err := m.Turns(ctx)
		if i := slices.IndexFunc(turns, func(t memory.Turn) bool { return t.ID == id }); i >= 0 {
			return turns[i], err
		} else if err != nil {
			return turn, err
		}
		return turn, m.file.explain(notFound(id))
	}
	err = m.file.read(ctx, func(tx *transaction) error {
		_, turns, err := tx.selectTurns(`dia_id = ?`, id)
		switch {
		case err != nil:
			return err
		case len(turns) == 0:
			return notFound(id)
		}
		turn = turns[0]
		return nil
	})
	return turn, err
}

func notFound(id string) error { return fmt.Errorf("%w: %.80q", ErrNotFound, id) }

// Speakers lists everyone who has a turn, by name.
func (m *Memory) Speakers(ctx context.Context) (speakers []string, err error) {
	err = m.file.read(ctx, func(tx *transaction) error {
		// Hopping from name to name in the index costs nothing for each turn.
		return tx.Select(&speakers, `WITH RECURSIVE hop (name) AS (SELECT '' UNION ALL
			SELECT (SELECT min(speaker) FROM raw_memory WHERE speaker > name) FROM hop WHERE name IS NOT NULL)
			SELECT name FROM hop WHERE name <> ''`)
	})
	return speakers, err
}
