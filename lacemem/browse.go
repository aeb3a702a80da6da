package lacemem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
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
// speakers as searches show them. They are shared, and must not be changed. The
// filter may name a speaker in any way that [Memory.Speaker] knows.
func (m *Memory) Timeline(ctx context.Context, f memory.Filter) (turns []*memory.Turn, _ error) {
	line, err := readValue(ctx, m.file, func(tx *transaction) *timeline {
		f = tx.withPeople(f)
		return tx.extendTimeline(m.timeline.Load())
	})
	if err != nil {
		return nil, err
	}
	m.timeline.Store(line)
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
	known := len(line.entries)
	line.entries = slices.Clip(line.entries)
	for row := range tx.turns(`position > ?`, line.latest.position) {
		turn := tx.people().asPerson(row.Turn)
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
		row := tx.knownTurn(id)
		return Details{tx.people().asPerson(row.Turn), append([]memory.Fact{}, tx.factsAt(row.Position)...), tx.history(id)}
	})
}

type historyRow struct {
	ID, Text string
	Replaced int64 // Unix milliseconds
}

// historyRows yields those that meet an SQL condition, oldest first.
func (tx *transaction) historyRows(condition string, args ...any) iter.Seq[historyRow] {
	if tx.meta.Format == 1 {
		return func(func(historyRow) bool) {}
	}
	return sqlite.Rows[historyRow](tx.Tx, `SELECT dia_id AS id, h.text, h.replaced
		FROM lacemem_history h CROSS JOIN raw_memory USING (position) WHERE `+condition+` ORDER BY h.id`, args...)
}

func (tx *transaction) history(id string) []Version {
	versions := []Version{}
	for r := range tx.historyRows(`position = ?`, tx.positionOf(id)) {
		versions = append(versions, Version{r.Text, time.UnixMilli(r.Replaced)})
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
		for r := range tx.historyRows(`true`) {
			times[r.ID] = time.UnixMilli(r.Replaced)
		}
		return times
	})
}

// Update replaces a turn's text, and makes anew all that was made with the old
// one in sight. The old text stays in the turn's history, where no search finds it.
// If a model fails the text is replaced all the same, and the next change does the rest.
func (m *Memory) Update(ctx context.Context, now time.Time, id, text string) error {
	_, err := m.change(ctx, func() error {
		defer m.dropView() // it has to be loaded afresh, which can wait for a search
		return m.writeTurns(ctx, m.file, func(tx *transaction) {
			row := tx.knownTurn(id)
			if tx.Err() != nil || text == row.Text {
				return
			}
			tx.Exec(`INSERT INTO lacemem_history (position, text, replaced) VALUES (?, ?, ?)`, row.Position, row.Text, now.UnixMilli())
			row.Text = text
			if err := validateTurn(row.Turn); err != nil {
				tx.Failf("the turn %w", err)
			}
			tx.replaceText(tx.seenAt(row.Position), row.Turn, true)
			tx.invalidate([]int64{row.Position}, nil)
		})
	})
	return err
}

// SetMetadata replaces a turn's Metadata, of which no history is kept.
func (m *Memory) SetMetadata(ctx context.Context, id, metadata string) error {
	return m.file.write(ctx, func(tx *transaction) {
		tx.meta.Generation++
		tx.Exec(`UPDATE raw_memory SET metadata = ? WHERE position = ?`, metadata, tx.knownTurn(id).Position)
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
