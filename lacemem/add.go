package lacemem

import (
	"context"
	"errors"
	"fmt"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Add stores the turns whose IDs are new, in whatever order they come, then does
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
	return m.change(ctx, func() error {
		_, err := m.storeTurns(ctx, turns, admission{strict: true, restore: true})
		return err
	})
}

// Merge is Add for a memory that grows over time. It passes over the turns that
// conflict and, unless told to restore them, those that were forgotten. What it
// reports holds even if it also returns the error of a model.
func (m *Memory) Merge(ctx context.Context, turns []memory.Turn, restore bool) (merged Merged, err error) {
	err = m.change(ctx, func() (err error) {
		merged, err = m.storeTurns(ctx, turns, admission{restore: restore})
		return err
	})
	return merged, err
}

// change alters the Raw layer, and then brings the other layers up to date.
func (m *Memory) change(ctx context.Context, alter func() error) error {
	if m.file.python {
		return m.file.explain(ErrReadOnly)
	}
	select {
	case m.addTurn <- struct{}{}:
		defer func() { <-m.addTurn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// A Forget that was killed may have left this undone.
	if err := m.file.scrub(ctx); err != nil {
		return err
	}
	// Searches keep to the snapshot that they have, and never load half of a build.
	m.adding.Store(true)
	defer m.adding.Store(false)
	if err := alter(); err != nil {
		return err
	}
	err := m.file.derive(ctx, func(f *file) error { return m.build(ctx, f) })
	if m.buildFailed.Store(err != nil); err != nil {
		return err
	}
	return m.refreshIfLoaded(ctx)
}

func (m *Memory) build(ctx context.Context, f *file) error {
	err := m.extract(ctx, f)
	// One batch that always fails must not keep the others from their vectors.
	_, partly := errors.AsType[*IncompleteError](err)
	if m.opts.Embedder == nil || err != nil && !partly {
		return err
	}
	_, embedErr := f.precompute(ctx, PrecomputeOptions{
		Embedder: m.opts.Embedder, Concurrency: m.opts.Concurrency, Progress: m.opts.Progress,
	})
	if err == nil || model.IsFatal(embedErr) || errors.Is(embedErr, errOvertaken) {
		return embedErr
	}
	return err
}

func (m *Memory) storeTurns(ctx context.Context, turns []memory.Turn, how admission) (Merged, error) {
	// Looking first lets a complete memory be used where it cannot be written.
	var fresh []memory.Turn
	var merged Merged
	sortOut := func(tx *transaction) (err error) {
		fresh, merged, err = tx.sortOutTurns(turns, how)
		return err
	}
	if err := m.file.read(ctx, sortOut); err != nil || len(fresh) == 0 {
		return merged, err
	}
	if m.opts.Extractor == nil {
		return Merged{}, fmt.Errorf("%s was opened without an extractor, so it cannot take new turns", m.file.path)
	}
	err := m.file.write(ctx, func(tx *transaction) error {
		if err := m.checkOrigin(tx); err != nil {
			return err
		}
		if err := sortOut(tx); err != nil || len(fresh) == 0 {
			return err
		}
		// Turns from no named source make the file something other than its source.
		tx.meta.Source = m.opts.Source
		return tx.insertTurns(inOrderSpoken(fresh))
	})
	if err != nil {
		return Merged{}, err
	}
	return merged, nil
}

// insertTurns also settles each turn's batch, so that a resumed build sends the
// requests that an undisturbed one would have.
func (tx *transaction) insertTurns(turns []memory.Turn) error {
	var position int64
	if err := tx.Get(&position, `SELECT coalesce(max(position), 0) FROM raw_memory`); err != nil {
		return err
	}
	insert, err := tx.Prepare(`INSERT INTO raw_memory
		(id, dia_id, speaker, raw_text, record_time, update_time, caption, session, metadata, position, batch)
		VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, ?7, ?8, ?9, ?10)`)
	if err != nil {
		return err
	}
	for _, batch := range Batches(turns) {
		first := position + 1
		for _, t := range batch.Turns {
			position++
			_, err := insert.Exec(rawID(position), t.ID, t.Speaker, t.Text, orNull(formatTime(t.At)), t.Caption, t.Session, t.Metadata, position, first)
			if err != nil {
				return err
			}
		}
	}
	return nil
}
