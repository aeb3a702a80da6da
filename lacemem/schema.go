package lacemem

import (
	"fmt"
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
		return PythonEmbedder
	}
	return m.Embedder
}

// A tuple's position is its turn's, followed by its place within the turn. Row
// order is thus conversation order, whichever batch was committed first.
const tuplesPerTurn = 1 << 16

func tuplePosition(turn int64, place int) int64 { return turn*tuplesPerTurn + int64(place) }

func rawID(position int64) string   { return fmt.Sprintf("rm_%08x", position) }
func tupleID(position int64) string { return fmt.Sprintf("mi_%012x", position) }

// A turnRow is a row of raw_memory.
type turnRow struct {
	Position, Batch                          int64
	ID, Dia, Speaker, Text, Caption, Session string
	Time, Metadata, Source, Role, DateOrder  string
	Extracted, AfterGap                      bool
}

// turnColumns selects a turnRow.
func (tx *transaction) turnColumns() string {
	const common = `position, batch, id, dia_id AS dia, speaker, raw_text AS text, caption, session, metadata,
		coalesce(record_time, '') AS time, extracted, `
	if tx.meta.Format == 1 {
		return common + `'` + tx.format1Source() + `' AS source, ` + format1Role + ` AS role, ` + format1Gap + ` AS aftergap`
	}
	return common + `(SELECT name FROM lacemem_source WHERE id = source) AS source, role, date_order AS dateorder, after_gap AS aftergap`
}

// selectTurns returns the rows that meet an SQL condition, and their turns.
func (tx *transaction) selectTurns(condition string, args ...any) (rows []turnRow, turns []memory.Turn) {
	tx.Select(&rows, `SELECT `+tx.turnColumns()+` FROM raw_memory WHERE `+condition+` ORDER BY position`, args...)
	turns = make([]memory.Turn, len(rows))
	for i, row := range rows {
		row.Speaker = tx.people().shown(row.Speaker)
		turns[i] = tx.turnOf(row)
	}
	return rows, turns
}

func (tx *transaction) turnOf(r turnRow) memory.Turn {
	at, err := parseTime(r.Time)
	if err != nil {
		tx.Failf("%w: turn %q has the time %q", sqlite.ErrCorrupt, r.Dia, r.Time)
	}
	return memory.Turn{
		ID: r.Dia, Source: r.Source, Session: r.Session, Speaker: r.Speaker, Role: memory.Role(r.Role), Text: r.Text, Caption: r.Caption,
		At: at, Metadata: r.Metadata, DateOrder: r.DateOrder, AfterGap: r.AfterGap,
	}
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
func orNull(text string) any {
	if text == "" {
		return nil
	}
	return text
}
