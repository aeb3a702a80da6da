package lacemem

import (
	"cmp"
	"database/sql"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

// Format is the version of the files that this package writes.
const Format = 2

// schema is format 1, to which [additions] are made.
//
// In both tables an embedding is NULL until it is made, and empty for a blank
// text. The partial indexes find what is left to do without a scan.
const schema = `
CREATE TABLE raw_memory (
	id          TEXT NOT NULL UNIQUE,
	dia_id      TEXT NOT NULL UNIQUE,
	speaker     TEXT NOT NULL,
	raw_text    TEXT NOT NULL,
	record_time TEXT,
	update_time TEXT,
	caption     TEXT NOT NULL,
	session     TEXT NOT NULL,
	metadata    TEXT NOT NULL,
	position    INTEGER PRIMARY KEY,
	batch       INTEGER NOT NULL,
	extracted   INTEGER NOT NULL DEFAULT 0,
	embedding   BLOB
);
CREATE INDEX raw_memory_speaker ON raw_memory (speaker);
CREATE INDEX raw_memory_unextracted ON raw_memory (position) WHERE NOT extracted;
CREATE INDEX raw_memory_unembedded ON raw_memory (position) WHERE embedding IS NULL;

CREATE TABLE memory_index (
	id              TEXT NOT NULL UNIQUE,
	raw_id          TEXT NOT NULL REFERENCES raw_memory (id),
	dia_id          TEXT NOT NULL,
	speaker         TEXT NOT NULL,
	memory_type     TEXT NOT NULL,
	subject         TEXT NOT NULL,
	subject_type    TEXT,
	predicate       TEXT NOT NULL,
	object          TEXT,
	object_type     TEXT,
	event_time      TEXT,
	event_time_text TEXT,
	fingerprint     TEXT NOT NULL,
	confidence      REAL NOT NULL DEFAULT 1,
	record_time     TEXT,
	updated_at      TEXT,
	position        INTEGER PRIMARY KEY,
	embedding       BLOB
);
CREATE INDEX memory_index_unembedded ON memory_index (position) WHERE embedding IS NULL;

CREATE TABLE memory_index_edge (
	id        TEXT NOT NULL UNIQUE,
	src_id    TEXT NOT NULL REFERENCES memory_index (id),
	dst_id    TEXT NOT NULL REFERENCES memory_index (id),
	edge_type TEXT NOT NULL,
	weight    REAL NOT NULL,
	position  INTEGER PRIMARY KEY
);

CREATE TABLE lacemem_forgotten (digest BLOB PRIMARY KEY) WITHOUT ROWID;
CREATE TABLE lacemem_note (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;`

// additions turn format 1 into format 2. See [seenRow] for lacemem_seen.
var additions = `
ALTER TABLE raw_memory ADD source     INTEGER NOT NULL DEFAULT 0;
ALTER TABLE raw_memory ADD role       TEXT NOT NULL DEFAULT '';
ALTER TABLE raw_memory ADD date_order TEXT NOT NULL DEFAULT '';
ALTER TABLE raw_memory ADD after_gap  INTEGER NOT NULL DEFAULT 0;
CREATE INDEX raw_memory_source ON raw_memory (source, speaker);
ALTER TABLE lacemem_forgotten ADD seen INTEGER NOT NULL DEFAULT 0;
CREATE INDEX memory_index_edge_src ON memory_index_edge (src_id);
CREATE INDEX memory_index_edge_dst ON memory_index_edge (dst_id);

CREATE TABLE lacemem_source (id INTEGER PRIMARY KEY, name TEXT UNIQUE);
CREATE TABLE lacemem_alias (name TEXT PRIMARY KEY, person TEXT NOT NULL) WITHOUT ROWID;
CREATE TABLE lacemem_history (id INTEGER PRIMARY KEY, position INTEGER NOT NULL, text TEXT NOT NULL, replaced INTEGER NOT NULL);
CREATE INDEX lacemem_history_position ON lacemem_history (position);
CREATE TABLE lacemem_seen (
	id       INTEGER PRIMARY KEY,
	source   INTEGER NOT NULL,
	thread   INTEGER NOT NULL,
	session  INTEGER NOT NULL,
	tick     INTEGER NOT NULL,
	second   INTEGER NOT NULL,
	words    INTEGER NOT NULL,
	given    INTEGER NOT NULL,
	edited   INTEGER NOT NULL,
	replaced INTEGER NOT NULL,
	position INTEGER
);
CREATE INDEX lacemem_seen_words ON lacemem_seen (words, tick);
CREATE INDEX lacemem_seen_order ON lacemem_seen (source, thread, tick);
CREATE INDEX lacemem_seen_position ON lacemem_seen (position);` + segmentSchema

const metaSchema = `
CREATE TABLE lacemem_meta (
	format      INTEGER NOT NULL,
	source      TEXT NOT NULL DEFAULT '',
	extractor   TEXT NOT NULL DEFAULT '',
	embedder    TEXT NOT NULL DEFAULT '',
	width       INTEGER NOT NULL DEFAULT 0,
	dropped     INTEGER NOT NULL DEFAULT 0,
	linked      INTEGER NOT NULL DEFAULT 0,
	reembedding TEXT NOT NULL DEFAULT '',
	revision    INTEGER NOT NULL DEFAULT 0,
	generation  INTEGER NOT NULL DEFAULT 0
);`

// meta is the one row of lacemem_meta. A model is recorded with its first
// result, so a build that got nowhere binds the file to nothing.
type meta struct {
	Format                      int
	Source, Extractor, Embedder string
	Assumed                     string // the likely embedder of vectors that came with no record; few files have the column
	Width                       int    // 0 while there are no vectors
	Dropped                     int    // tuples that were extracted but unusable
	Linked                      int64  // the turns up to this position have their similarity edges
	Reembedding                 string // the embedder of a forced Precompute that has not finished
	Revision                    int64  // counts writes, so that readers notice them
	Generation                  int64  // counts the writes that took something away
}

// embedder names what made the vectors, as far as is known.
func (m meta) embedder() string {
	if m.Embedder == "" && m.Width > 0 {
		return m.Assumed
	}
	return m.Embedder
}

// A tuple's position is its turn's, followed by its place within the turn. Row
// order is thus conversation order, whichever batch was committed first.
const tuplesPerTurn = 1 << 16

func tuplePosition(turn int64, place int) int64 { return turn*tuplesPerTurn + int64(place) }

func rawID(position int64) string   { return fmt.Sprintf("rm_%08x", position) }
func tupleID(position int64) string { return fmt.Sprintf("mi_%012x", position) }

// A turnRow is a turn with what its row of raw_memory holds besides.
type turnRow struct {
	memory.Turn
	Position   int64  // 0 if there is no such row
	Time       string // At, as it is stored
	RawSpeaker string // as it came, whoever that has since been joined to
	Extracted  bool
}

// turns yields those that meet an SQL condition, in the order stored and with their speakers as they are listed.
func (tx *transaction) turns(condition string, args ...any) iter.Seq[turnRow] {
	added := `(SELECT name FROM lacemem_source WHERE id = source) AS source, role, date_order AS dateorder, after_gap AS aftergap`
	if tx.meta.Format == 1 {
		added = `'` + tx.format1Source() + `' AS source, ` + format1Role + ` AS role, ` + format1Gap + ` AS aftergap`
	}
	query := `SELECT position, dia_id AS id, speaker AS rawspeaker, raw_text AS text, caption, session, metadata,
		coalesce(record_time, '') AS time, extracted, ` + added + ` FROM raw_memory WHERE ` + condition + ` ORDER BY position`
	return func(yield func(turnRow) bool) {
		for row := range sqlite.Rows[turnRow](tx.Tx, query, args...) {
			row.At, row.Speaker = tx.timeOf(row), tx.people().shown(row.RawSpeaker)
			if !yield(row) {
				return
			}
		}
	}
}

// turnAt returns the turn at a position, if there is one.
func (tx *transaction) turnAt(position int64) turnRow {
	if position == 0 {
		return turnRow{}
	}
	return cmp.Or(slices.Collect(tx.turns(`position = ?`, position))...)
}

// positionOf returns 0 if no turn has the ID. That is so of most which are asked
// for, and this takes a third of the time of reading a turn.
func (tx *transaction) positionOf(id string) int64 {
	return tx.Int(`SELECT position FROM raw_memory WHERE dia_id = ?`, id)
}

func (tx *transaction) findTurn(id string) (turn memory.Turn, found bool) {
	row := tx.turnAt(tx.positionOf(id))
	return row.Turn, row.Position != 0
}

// knownTurn fails the transaction if no turn has the ID.
func (tx *transaction) knownTurn(id string) turnRow {
	row := tx.turnAt(tx.positionOf(id))
	if row.Position == 0 {
		tx.Failf("%w: %.80q", ErrNotFound, id)
	}
	return row
}

func turnsOf(rows []turnRow) []memory.Turn {
	turns := make([]memory.Turn, len(rows))
	for i, row := range rows {
		turns[i] = row.Turn
	}
	return turns
}

func (tx *transaction) timeOf(r turnRow) time.Time {
	at, err := parseTime(r.Time)
	if err != nil {
		tx.Failf("%w: turn %q has the time %q", sqlite.ErrCorrupt, r.ID, r.Time)
	}
	return at
}

// A tupleRow is a row of memory_index, in either version's files.
type tupleRow struct {
	memory.Fact
	Position  int64
	ID, Raw   string
	Embedding []byte
	Embedded  bool // though perhaps with no vector
}

const tupleColumns = `rowid AS position, coalesce(id, '') AS id, coalesce(raw_id, '') AS raw,
	coalesce(subject, '') AS subject, coalesce(predicate, '') AS predicate, coalesce(object, '') AS object,
	coalesce(event_time, '') AS time, coalesce(event_time_text, '') AS timetext`

// facts returns those of a span of turns as searches show them, by position.
func (tx *transaction) facts(s span) map[int64][]memory.Fact {
	facts, people := map[int64][]memory.Fact{}, tx.people()
	const query = `SELECT ` + tupleColumns + ` FROM memory_index WHERE position >= ? AND position < ? ORDER BY position`
	for row := range sqlite.Rows[tupleRow](tx.Tx, query, tuplePosition(s.first, 0), tuplePosition(s.last+1, 0)) {
		row.Subject = people.of(row.Subject)
		facts[row.Position/tuplesPerTurn] = append(facts[row.Position/tuplesPerTurn], row.Fact)
	}
	return facts
}

func (tx *transaction) factsAt(position int64) []memory.Fact {
	return tx.facts(span{position, position})[position]
}

// A storedEdge is a row of memory_index_edge.
type storedEdge struct {
	Position int64
	Src, Dst string
	Weight   float64
}

const edgeColumns = `rowid AS position, coalesce(src_id, '') AS src, coalesce(dst_id, '') AS dst, coalesce(CAST(weight AS REAL), 0) AS weight`

// Times are written as Python prints them. An offset has seconds only in the
// local mean times of old dates.
const (
	timeLayout     = "2006-01-02 15:04:05.999999999-07:00"
	meanTimeLayout = timeLayout + ":00"
)

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	if _, offset := t.Zone(); offset%60 != 0 {
		return t.Format(meanTimeLayout)
	}
	return t.Format(timeLayout)
}

func parseTime(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	// time.Parse would lend the machine's zone to a time that has its offset.
	if t, err := time.ParseInLocation(timeLayout, text, time.UTC); err == nil {
		return t, nil
	}
	return time.ParseInLocation(meanTimeLayout, text, time.UTC)
}

// orNull stores an empty string as NULL, as the Python version does.
func orNull(text string) sql.NullString { return sql.NullString{String: text, Valid: text != ""} }
