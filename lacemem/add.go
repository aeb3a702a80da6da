package lacemem

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// MaxTurnBytes bounds the fields of one turn, taken together.
const MaxTurnBytes = 16 << 20

// Add stores the turns whose IDs are new after those already there, then does
// whatever extracting, embedding and linking is outstanding, be it left over
// from an earlier build. Adding the same turns again calls no model.
//
// If a turn is invalid or its ID belongs to a different turn, none is stored.
// Otherwise all are, whatever the models do; see [IncompleteError].
//
// A Python database takes no turns: Add does nothing. See [Memory.Lacking].
func (m *Memory) Add(ctx context.Context, turns []memory.Turn) error {
	if m.file.python {
		return ctx.Err()
	}
	select {
	case m.addTurn <- struct{}{}:
		defer func() { <-m.addTurn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// Searches keep to the snapshot that they have, and never load half of a build.
	m.adding.Store(true)
	defer m.adding.Store(false)

	if err := m.storeTurns(ctx, turns); err != nil {
		return err
	}
	if err := m.build(ctx); err != nil {
		return err
	}
	return m.refreshIfLoaded(ctx)
}

func (m *Memory) build(ctx context.Context) error {
	err := m.extract(ctx)
	// One batch that always fails must not keep the others from their vectors.
	_, partly := errors.AsType[*IncompleteError](err)
	if m.opts.Embedder == nil || err != nil && !partly {
		return err
	}
	_, embedErr := m.file.precompute(ctx, PrecomputeOptions{
		Embedder: m.opts.Embedder, Concurrency: m.opts.Concurrency, Progress: m.opts.Progress,
	})
	if err == nil || model.IsFatal(embedErr) {
		return embedErr
	}
	return err
}

func (m *Memory) storeTurns(ctx context.Context, turns []memory.Turn) error {
	// Looking first lets a complete memory be used where it cannot be written.
	var fresh []memory.Turn
	err := m.file.read(ctx, func(tx *transaction) (err error) {
		fresh, err = tx.newTurns(turns)
		return err
	})
	if err != nil || len(fresh) == 0 {
		return err
	}
	if m.opts.Extractor == nil {
		return fmt.Errorf("%s was opened without an extractor, so it cannot take new turns", m.file.path)
	}
	return m.file.write(ctx, func(tx *transaction) (err error) {
		if err := m.checkOrigin(tx); err != nil {
			return err
		}
		if fresh, err = tx.newTurns(fresh); err != nil || len(fresh) == 0 {
			return err
		}
		// Turns from no named source make the file something other than its source.
		tx.meta.Source = m.opts.Source
		return tx.insertTurns(fresh)
	})
}

// newTurns checks the turns and returns those that are not stored, once each.
func (tx *transaction) newTurns(turns []memory.Turn) ([]memory.Turn, error) {
	find, err := tx.Preparex(`SELECT ` + turnColumns + ` FROM raw_memory WHERE dia_id = ?`)
	if err != nil {
		return nil, err
	}
	var fresh []memory.Turn
	places := map[string]int{}
	for i, turn := range turns {
		if err := validateTurn(turn); err != nil {
			return nil, fmt.Errorf("turn %d of %d %w", i+1, len(turns), err)
		}
		var earlier memory.Turn
		var row turnRow
		if place, repeated := places[turn.ID]; repeated {
			earlier = fresh[place]
		} else if err := find.Get(&row, turn.ID); errors.Is(err, sql.ErrNoRows) {
			places[turn.ID] = len(fresh)
			fresh = append(fresh, turn)
			continue
		} else if err != nil {
			return nil, err
		} else if earlier, err = row.turn(); err != nil {
			return nil, err
		}
		if field := differingField(earlier, turn); field != "" {
			return nil, fmt.Errorf("turn %.80q: %w (its %s differs)", turn.ID, ErrConflict, field)
		}
	}
	return fresh, nil
}

func validateTurn(t memory.Turn) error {
	if t.ID == "" {
		return errors.New("has no id")
	}
	if size := len(t.ID) + len(t.Session) + len(t.Speaker) + len(t.Text) + len(t.Caption); size > MaxTurnBytes {
		return fmt.Errorf("has %d bytes; the limit is %d MiB", size, MaxTurnBytes>>20)
	}
	if stored, err := parseTime(formatTime(t.At)); err != nil || !stored.Equal(t.At) {
		return fmt.Errorf("has a time that cannot be stored: %s", t.At)
	}
	return nil
}

func differingField(a, b memory.Turn) string {
	switch {
	case a.Text != b.Text:
		return "text"
	case a.Speaker != b.Speaker:
		return "speaker"
	case a.Caption != b.Caption:
		return "caption"
	case a.Session != b.Session:
		return "session"
	case !a.At.Equal(b.At):
		return "time"
	}
	return ""
}

// insertTurns also settles each turn's batch, so that a resumed build sends the
// requests that an undisturbed one would have.
func (tx *transaction) insertTurns(turns []memory.Turn) error {
	var position int64
	if err := tx.Get(&position, `SELECT coalesce(max(position), 0) FROM raw_memory`); err != nil {
		return err
	}
	insert, err := tx.Prepare(`INSERT INTO raw_memory
		(id, dia_id, speaker, raw_text, record_time, update_time, caption, session, position, batch)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	for _, batch := range Batches(turns) {
		first := position + 1
		for _, t := range batch.Turns {
			position++
			at := orNull(formatTime(t.At))
			if _, err := insert.Exec(rawID(position), t.ID, t.Speaker, t.Text, at, at, t.Caption, t.Session, position, first); err != nil {
				return err
			}
		}
	}
	return nil
}
