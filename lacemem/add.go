package lacemem

import (
	"context"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/memory"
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
	if m.file.frozen {
		return ctx.Err()
	}
	_, err := m.admit(ctx, turns, admission{strict: true, restore: true})
	return err
}

// Merge is Add for a memory that grows over time. It passes over the turns that
// conflict and, unless told to restore them, those that were forgotten. What it
// reports holds even if it also returns the error of a model.
func (m *Memory) Merge(ctx context.Context, turns []memory.Turn, restore bool) (Merged, error) {
	return m.admit(ctx, turns, admission{restore: restore})
}

func (m *Memory) admit(ctx context.Context, turns []memory.Turn, how admission) (Merged, error) {
	var fresh []memory.Turn
	var merged Merged
	stored, err := m.change(ctx, func() error {
		// Looking first lets a complete memory be used where it cannot be written.
		if err := m.file.read(ctx, func(tx *transaction) { fresh, merged = tx.classifyTurns(turns, how) }); err != nil || len(fresh) == 0 {
			return err
		}
		return m.writeTurns(ctx, m.file, func(tx *transaction) {
			fresh, merged = tx.classifyTurns(turns, how)
			tx.insertTurns(inOrderSpoken(fresh))
		})
	})
	if !stored {
		return Merged{}, err
	}
	return merged, err
}

// change alters the Raw layer, and then brings the other layers up to date. It
// reports whether the first was done, which holds whatever becomes of the second.
func (m *Memory) change(ctx context.Context, alter func() error) (altered bool, err error) {
	if m.file.frozen {
		return false, m.file.explain(ErrReadOnly)
	}
	select {
	case m.addTurn <- struct{}{}:
		defer func() { <-m.addTurn }()
	case <-ctx.Done():
		return false, ctx.Err()
	}
	// A Forget that was killed may have left this undone.
	if err := m.file.scrub(ctx); err != nil {
		return false, err
	}
	// Searches keep to the view that they have, and never load half of a build.
	m.adding.Store(true)
	defer m.adding.Store(false)
	if err := alter(); err != nil {
		return false, err
	}
	opts := PrecomputeOptions{Embedder: m.opts.Embedder, Concurrency: m.opts.Concurrency, Progress: m.opts.Progress}
	if _, err := m.file.derive(ctx, opts, m.catchUp); err != nil {
		return true, err
	}
	return true, m.refresh(ctx, false)
}

func (m *Memory) catchUp(b *build) {
	if m.opts.Extractor != nil {
		m.extract(b)
	}
	if b.segments = b.index(wordSegments, b.Progress); b.segments*segmentTurns >= largeBuild {
		m.dropView() // so that keywords find the turns while their vectors follow
	}
	if b.Embedder != nil {
		b.precompute()
	}
}

// writeTurns runs a write that may add turns.
func (m *Memory) writeTurns(ctx context.Context, f *file, do func(*transaction)) error {
	if m.opts.Extractor == nil {
		return fmt.Errorf("%s was opened without an extractor, so it cannot take new turns", f.path)
	}
	return f.write(ctx, func(tx *transaction) {
		m.checkOrigin(tx)
		// Turns from no named data make the file something other than that data.
		tx.meta.Source = m.opts.Source
		do(tx)
	})
}

// An inserter appends turns to the Raw layer. It settles each turn's batch,
// so that a resumed build sends the requests that an
// undisturbed one would have.
type inserter struct {
	tx                  *transaction
	position            int64 // the last one given out
	batch, earlierBatch int64 // each is known by its first position
	turns, bytes        int   // of the batch
	anyForgotten        bool
	anyUnnamed          bool // a speaker was called "user" or the like
}

func (tx *transaction) newInserter() *inserter {
	return &inserter{
		tx:           tx,
		position:     tx.lastPosition(),
		anyForgotten: tx.Bool(`SELECT EXISTS (SELECT 1 FROM lacemem_seen WHERE position IS NULL) OR EXISTS (SELECT 1 FROM lacemem_forgotten)`),
	}
}

// add stores a turn and its row of lacemem_seen, which is new unless it has an ID.
func (in *inserter) add(t memory.Turn, seen seenRow) {
	tx := in.tx
	if seen.Source == 0 {
		seen.Source = tx.sourceNamed(t.Source)
	}
	if seen.ID == 0 {
		tx.placeLast(&seen)
	}
	if in.anyForgotten {
		tx.markGaps(&t, &seen)
	}
	in.position++
	if in.batch == 0 || isFull(in.turns, in.bytes) {
		in.earlierBatch, in.batch, in.turns, in.bytes = in.batch, in.position, 0, 0
	}
	in.turns, in.bytes = in.turns+1, in.bytes+len(t.Text)+len(t.Caption)
	in.anyUnnamed = in.anyUnnamed || isUnnamed(t.Speaker)
	seen.Position, seen.Replaced = in.position, false
	tx.saveSeen(seen)
	tx.Exec(`INSERT INTO raw_memory
		(id, dia_id, speaker, raw_text, record_time, update_time, caption, session, metadata, position, batch, source, role, date_order, after_gap)
		VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14)`,
		rawID(in.position), t.ID, t.Speaker, t.Text, orNull(formatTime(t.At)), t.Caption, t.Session, t.Metadata,
		in.position, in.batch, seen.Source, string(t.Role), t.DateOrder, t.AfterGap)
}

func (in *inserter) close() {
	if in.earlierBatch != 0 && in.turns < leastBatchTurns {
		in.tx.Exec(`UPDATE raw_memory SET batch = ? WHERE position >= ?`, in.earlierBatch, in.batch)
	}
	if in.anyUnnamed {
		in.tx.joinUser()
	}
}

func (tx *transaction) insertTurns(turns []memory.Turn) {
	in := tx.newInserter()
	for _, t := range turns {
		in.add(t, newSeenRow(t))
	}
	in.close()
}

// Merged says, by ID, what became of the turns given to [Memory.Merge].
type Merged struct {
	New       []string
	Present   []string // stored before, or given twice
	Forgotten []string // not stored, since [Memory.Forget] removed them
	Conflicts []Conflict
}

// A Conflict is a turn that was not stored, since its ID belongs to a different one.
type Conflict struct {
	ID    string
	Field string // what differs: "text", "speaker", "caption" or "time"
}

// An admission says which turns are let in.
type admission struct {
	strict  bool // a conflict is an error, and another session is a conflict
	restore bool // forgotten turns are let in
}

// classifyTurns checks the turns and returns those to store, once each.
func (tx *transaction) classifyTurns(turns []memory.Turn, how admission) (fresh []memory.Turn, merged Merged) {
	people, given := tx.people(), map[string]memory.Turn{}
	for i, turn := range turns {
		if err := validateTurn(turn); err != nil {
			tx.Failf("turn %d of %d %w", i+1, len(turns), err)
			break
		}
		earlier, known := given[turn.ID]
		if !known {
			earlier, known = tx.findTurn(turn.ID)
		}
		if people.of(earlier.Speaker) == people.of(turn.Speaker) {
			earlier.Speaker = turn.Speaker
		}
		if known && earlier.Text != turn.Text && tx.hadText(turn.ID, turn.Text) {
			earlier.Text = turn.Text
		}
		switch field := memory.DifferingField(earlier, turn); {
		case !how.restore && (!known || field != "") && tx.wasForgotten(turnDigest(turn)):
			merged.Forgotten = append(merged.Forgotten, turn.ID)
		case !known:
			given[turn.ID] = turn
			fresh, merged.New = append(fresh, turn), append(merged.New, turn.ID)
		case field == "" || field == "session" && !how.strict:
			merged.Present = append(merged.Present, turn.ID)
		case how.strict:
			tx.Failf("turn %.80q: %w (its %s differs)", turn.ID, ErrConflict, field)
		default:
			merged.Conflicts = append(merged.Conflicts, Conflict{turn.ID, field})
		}
	}
	return fresh, merged
}

func validateTurn(t memory.Turn) error {
	if stored, err := parseTime(formatTime(t.At)); err != nil || !stored.Equal(t.At) {
		return fmt.Errorf("has a time that cannot be stored: %s", t.At)
	}
	return t.Validate()
}

// inOrderSpoken returns the turns session by session, and by time within each.
func inOrderSpoken(turns []memory.Turn) []memory.Turn {
	var order search.Order
	for _, t := range turns {
		order.Add(t)
	}
	sorted := make([]memory.Turn, len(turns))
	for i, t := range turns {
		sorted[order.Rank(i)] = t
	}
	return sorted
}

const (
	usualBatchTurns = 20
	leastBatchTurns = 10     // so that a build costs at most one call per 10 turns
	batchBytes      = 12_000 // long turns end a batch early, once it has the least
	contextTurns    = 4
	speakerTurns    = 100 // how far back a batch's speakers are gathered
)

func isFull(turns, bytes int) bool {
	return turns >= usualBatchTurns || turns >= leastBatchTurns && bytes >= batchBytes
}

// batchFrom makes a batch of turns[start:]. It looks only backwards, so a batch
// is the same whatever is added later.
func batchFrom(turns []memory.Turn, start int) Batch {
	batch := Batch{Context: turns[max(0, start-contextTurns):start:start], Turns: slices.Clip(turns[start:])}
	// A turn that is added late did not reply to what was said after it, or elsewhere.
	if slices.ContainsFunc(batch.Context, func(t memory.Turn) bool { return saidAfter(t, turns[start]) || t.Source != turns[start].Source }) {
		batch.Context = nil
	}
	for _, t := range turns[max(0, start-speakerTurns):] {
		sameSource := func(u memory.Turn) bool { return u.Source == t.Source }
		if t.Speaker != "" && slices.ContainsFunc(batch.Turns, sameSource) && !slices.Contains(batch.Speakers, t.Speaker) {
			batch.Speakers = append(batch.Speakers, t.Speaker)
		}
	}
	return batch
}

func saidAfter(a, b memory.Turn) bool { return !b.At.IsZero() && a.At.After(b.At) }
