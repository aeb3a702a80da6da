package lacemem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

// A timeline holds every turn in order of time. Once made, it never changes.
type timeline struct {
	entries    []timelineEntry
	latest     timelineEntry // the one that was stored last
	generation int64
}

type timelineEntry struct {
	*memory.Turn
	position, instant int64 // an undated turn has the instant of the one stored before it
}

// Timeline returns the turns that pass a filter, in order of time and with their
// speakers as searches show them. They are shared, and must not be changed.
func (m *Memory) Timeline(ctx context.Context, f memory.Filter) ([]*memory.Turn, error) {
	line, err := readValue(ctx, m.file, func(tx *transaction) *timeline { return tx.extendTimeline(m.timeline.Load()) })
	if err != nil {
		return nil, err
	}
	m.timeline.Store(line)
	var turns []*memory.Turn
	for _, e := range line.entries {
		if f.Passes(*e.Turn) {
			turns = append(turns, e.Turn)
		}
	}
	return turns, nil
}

func (tx *transaction) extendTimeline(old *timeline) *timeline {
	line := timeline{generation: tx.meta.Generation}
	if old != nil && old.generation == line.generation {
		line = *old
	}
	known, people := len(line.entries), tx.people()
	line.entries = slices.Clip(line.entries)
	for row := range sqlite.Rows[turnRow](tx.Tx, `SELECT `+tx.turnColumns()+` FROM raw_memory WHERE position > ? ORDER BY position`, line.latest.position) {
		turn := people.asPerson(tx.turnOf(row))
		if line.latest.Turn, line.latest.position = &turn, row.Position; !turn.At.IsZero() {
			line.latest.instant = turn.At.UnixMicro()
		}
		line.entries = append(line.entries, line.latest)
	}
	if len(line.entries) > known {
		slices.SortFunc(line.entries, func(a, b timelineEntry) int {
			return cmp.Or(cmp.Compare(a.instant, b.instant), cmp.Compare(a.position, b.position))
		})
	}
	return &line
}

// Details are a turn with all that the memory holds about it.
type Details struct {
	Turn    memory.Turn
	Facts   []memory.Fact // drawn from its present text
	History []Version     // its earlier texts, oldest first
}

// A Version is a text that [Memory.Update] replaced.
type Version struct {
	Text     string    `json:"text"`
	Replaced time.Time `json:"replaced"`
}

// Details describes the turn with an ID, or returns an error that wraps [ErrNotFound].
func (m *Memory) Details(ctx context.Context, id string) (Details, error) {
	return readValue(ctx, m.file, func(tx *transaction) Details {
		turn, position := tx.knownTurn(id)
		return Details{tx.people().asPerson(turn), append([]memory.Fact{}, tx.facts(span{position, position})[position]...), tx.history(id)}
	})
}

// knownTurn fails the transaction if no turn has the ID.
func (tx *transaction) knownTurn(id string) (turn memory.Turn, position int64) {
	rows, turns := tx.selectTurns(`dia_id = ?`, id)
	if len(rows) == 0 {
		tx.Fail(notFound(id))
		return turn, 0
	}
	return turns[0], rows[0].Position
}

type historyRow struct {
	Dia, Text string
	Replaced  int64 // Unix milliseconds
}

const historyRows = `SELECT dia_id AS dia, h.text, h.replaced FROM lacemem_history h CROSS JOIN raw_memory USING (position)`

func (tx *transaction) history(id string) []Version {
	versions := []Version{}
	if tx.meta.Format > 1 {
		var rows []historyRow
		tx.Select(&rows, historyRows+` WHERE position = (SELECT position FROM raw_memory WHERE dia_id = ?) ORDER BY h.id`, id)
		for _, r := range rows {
			versions = append(versions, Version{r.Text, time.UnixMilli(r.Replaced)})
		}
	}
	return versions
}

// hadText lets a message be known when it comes again as it was before an update.
func (tx *transaction) hadText(id, text string) bool {
	return slices.ContainsFunc(tx.history(id), func(v Version) bool { return v.Text == text })
}

// UpdateTimes says, by ID, when each turn that has a history was last updated.
func (m *Memory) UpdateTimes(ctx context.Context) (map[string]time.Time, error) {
	return readValue(ctx, m.file, func(tx *transaction) map[string]time.Time {
		times := map[string]time.Time{}
		if tx.meta.Format > 1 {
			for r := range sqlite.Rows[historyRow](tx.Tx, historyRows+` ORDER BY h.id`) {
				times[r.Dia] = time.UnixMilli(r.Replaced)
			}
		}
		return times
	})
}

// Update replaces a turn's text, and makes anew all that was made with the old
// one in sight. The old text stays in the turn's history, where no search finds it.
// If a model fails the text is replaced all the same, and the next change does the rest.
func (m *Memory) Update(ctx context.Context, now time.Time, id, text string) error {
	return m.change(ctx, func() error {
		defer m.dropView() // it has to be loaded afresh, which can wait for a search
		return m.writeTurns(ctx, m.file, func(tx *transaction) {
			old, position := tx.knownTurn(id)
			turn := old
			if turn.Text = text; tx.Err() != nil || text == old.Text {
				return
			}
			if err := validateTurn(turn); err != nil {
				tx.Failf("the turn %w", err)
			}
			tx.Exec(`INSERT INTO lacemem_history (position, text, replaced) VALUES (?, ?, ?)`, position, old.Text, now.UnixMilli())
			tx.Exec(`UPDATE raw_memory SET raw_text = ? WHERE position = ?`, text, position)
			// Both texts are remembered, so that importing the chat again does not undo the update.
			seen := tx.seenAt(position)
			before := seen
			before.ID, before.Replaced = 0, true
			seen.Words, seen.Edited = wordsHash(turn), true
			tx.saveSeen(before)
			tx.saveSeen(seen)
			tx.invalidate([]int64{position}, nil)
		})
	})
}

// SetMetadata replaces a turn's Metadata, of which no history is kept.
func (m *Memory) SetMetadata(ctx context.Context, id, metadata string) error {
	return m.file.write(ctx, func(tx *transaction) {
		_, position := tx.knownTurn(id)
		tx.meta.Generation++
		tx.Exec(`UPDATE raw_memory SET metadata = ? WHERE position = ?`, metadata, position)
	})
}

// Backup writes the memory as it is at one moment to a new file, whatever other
// processes do meanwhile. The file appears only once it is whole.
func (m *Memory) Backup(ctx context.Context, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s: %w, and a backup replaces nothing", path, os.ErrExist)
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if err != nil {
		return fmt.Errorf("%s: %w", path, cmp.Or(errors.Unwrap(err), err)) // without the temporary name
	}
	defer func() { _ = os.Remove(partial.Name()) }() // it is gone if all went well
	target, err := filepath.Abs(partial.Name())
	if err == nil {
		_, err = m.file.db.ExecContext(ctx, `VACUUM INTO ?`, target)
	}
	if err := cmp.Or(m.file.explain(err), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	return os.Rename(partial.Name(), path)
}
