package lacemem

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/sqlite"
)

// A database of the Python version is copied, as it is opened, into a scratch
// database of our own format. Nothing else has to know its tables.

// PythonEmbedder is the Python version's default. Its databases do not say
// which model made their vectors.
const PythonEmbedder = "text-embedding-3-small"

// pythonFormat marks a Python database to which Precompute added lacemem_meta.
const pythonFormat = 0

// sharedColumns are those that are read from the files of both versions.
var sharedColumns = map[string][]string{
	"raw_memory": {"id", "dia_id", "speaker", "raw_text", "record_time"},
	"memory_index": {
		"id", "raw_id", "dia_id", "speaker", "subject", "predicate", "object",
		"event_time", "event_time_text", "record_time",
	},
	"memory_index_edge": {"src_id", "dst_id", "edge_type", "weight"},
}

// convertPython closes a Python database and returns a frozen copy. Its tuples keep
// their IDs, and their rowids as the column origin. A turn's vector is the sum of theirs.
func convertPython(ctx context.Context, original *file) (*file, error) {
	defer func() { _ = original.close() }() // nothing is written
	f, err := scratchFile()
	if err != nil {
		return nil, err
	}
	f.path, f.python, f.tupleOrder = original.path, true, "origin"
	if err = f.transact(ctx, false, (*transaction).createTables); err == nil {
		err = f.write(ctx, func(to *transaction) {
			to.Fail(original.run(true, func(from *transaction) { to.copyPython(ctx, from) }))
		})
	}
	f.frozen = true
	return f.closeOnError(err)
}

func (tx *transaction) copyPython(ctx context.Context, from *transaction) {
	positions, places := tx.copyPythonTurns(from), map[int64]int{}
	tx.Exec(`ALTER TABLE memory_index ADD origin INTEGER; ALTER TABLE lacemem_meta ADD assumed TEXT DEFAULT '` + PythonEmbedder + `'`)
	if from.hasColumns("lacemem_meta", "format") {
		from.Get(&from.meta, `SELECT * FROM lacemem_meta`)
	}
	vectors := "NULL"
	if from.hasColumns("memory_index", "embedding") {
		vectors = "embedding"
	}
	sums := map[int64][]float32{}
	for r := range sqlite.Rows[tupleRow](from.Tx, `SELECT `+tupleColumns+`, `+vectors+` AS embedding FROM memory_index ORDER BY rowid`) {
		from.Fail(ctx.Err())
		turn := positions[r.Raw]
		if places[turn]++; places[turn] > tuplesPerTurn {
			tx.Failf("a turn has more than %d tuples", tuplesPerTurn)
		}
		column, v := fromJSON(r.Embedding)
		tx.meta.Width = cmp.Or(tx.meta.Width, len(v))
		added := tx.Exec(`INSERT OR IGNORE INTO memory_index (position, origin, id, raw_id, dia_id, speaker, memory_type, fingerprint,
			subject, predicate, object, event_time, event_time_text, embedding) VALUES (?, ?, ?, ?, '', '', '', '', ?, ?, ?, ?, ?, ?)`,
			tuplePosition(turn, places[turn]-1), r.Position, r.ID, rawID(turn), r.Subject, r.Predicate, r.Object, r.Time, r.TimeText, column)
		if added > 0 && len(v) > 0 && len(v) == tx.meta.Width {
			if sums[turn] != nil {
				vek32.Add_Inplace(v, sums[turn])
			}
			sums[turn] = v
		}
	}
	for turn, sum := range sums {
		tx.Exec(`UPDATE raw_memory SET embedding = ? WHERE position = ?`, encodeVector(sum), turn)
	}
	// The Python version may have replaced the vectors since we recorded an embedder.
	if tx.meta.Reembedding, tx.meta.Linked = from.meta.Reembedding, tx.lastPosition(); from.meta.Width == tx.meta.Width {
		tx.meta.Embedder = from.meta.Embedder
	}
	for e := range sqlite.Rows[storedEdge](from.Tx, `SELECT `+edgeColumns+` FROM memory_index_edge ORDER BY rowid`) {
		tx.Exec(`INSERT INTO memory_index_edge VALUES (?1, ?2, ?3, '', ?4, ?1)`, e.Position, e.Src, e.Dst, e.Weight)
	}
}

// fromJSON returns a vector with the value of its embedding column. What is no
// vector stays unreadable, for a search to report.
func fromJSON(text []byte) (column any, v []float32) {
	if text == nil {
		return nil, nil
	} else if len(text) > 0 && json.Unmarshal(text, &v) != nil {
		return []byte{0}, nil
	}
	return encodeVector(v), v
}

// precomputePython embeds the tuples of a copy, and closes it.
func (f *file) precomputePython(ctx context.Context, opts PrecomputeOptions) (int, error) {
	f.frozen = false
	embedded, err := f.derive(ctx, opts, func(b *build) {
		b.embed(func(*transaction) []string { return []string{tupleTable} })
	})
	if embedded > 0 { // what has been paid for is kept, even after an interrupt
		err = cmp.Or(f.giveVectorsToPython(context.WithoutCancel(ctx)), err)
	}
	return embedded, cmp.Or(err, f.close())
}

// giveVectorsToPython writes the vectors of a copy to its original: in the column that
// the Python version's own precompute adds, with their model in our table, which it ignores.
func (f *file) giveVectorsToPython(ctx context.Context) error {
	original, err := connect(ctx, f.path, sqlite.Options{})
	if err != nil {
		return err
	}
	err = f.read(ctx, func(from *transaction) {
		from.Fail(original.run(false, func(to *transaction) { to.takeVectors(from) }))
	})
	return errors.Join(err, original.close())
}

func (tx *transaction) takeVectors(from *transaction) {
	if !tx.hasColumns("memory_index", "embedding") {
		tx.Exec(`ALTER TABLE memory_index ADD COLUMN embedding TEXT`)
	}
	tx.Exec(`DROP TABLE IF EXISTS lacemem_meta;`+metaSchema+`INSERT INTO lacemem_meta (format, embedder, width, reembedding) VALUES (?1, ?2, ?3, ?4)`,
		pythonFormat, from.meta.Embedder, from.meta.Width, from.meta.Reembedding)
	for r := range sqlite.Rows[tupleRow](from.Tx, `SELECT origin AS position, id, embedding, embedding IS NOT NULL AS embedded FROM memory_index`) {
		// A vector that could not be read is left as it is.
		if v, ok := decodeVector(r.Embedding, from.meta.Width); ok {
			text, err := json.Marshal(append([]float32{}, v...))
			tx.Fail(err)
			tx.Exec(`UPDATE memory_index SET embedding = iif(?, ?, NULL) WHERE rowid = ?`, r.Embedded, string(text), r.Position)
		}
	}
	tx.Fail(from.Err()) // half of the vectors must not be committed
}

// The casts keep the driver from parsing a DATETIME column. A tuple whose raw
// row is gone still gets a turn, with no text.
const pythonTurns = `
	SELECT coalesce(id, '') AS raw, coalesce(dia_id, id, '') AS id, coalesce(speaker, '') AS speaker,
		coalesce(raw_text, '') AS text, coalesce(CAST(record_time AS TEXT), '') AS time
	FROM (
		SELECT 0 AS orphan, rowid AS place, id, dia_id, speaker, raw_text, record_time FROM raw_memory
		UNION ALL
		SELECT 1, rowid, raw_id, dia_id, speaker, '', record_time FROM memory_index
		WHERE coalesce(raw_id, '') NOT IN (SELECT coalesce(id, '') FROM raw_memory)
	) ORDER BY orphan, place`

// copyPythonTurns puts the turns in the order of their ids, and returns our position
// for each of their IDs. The Python builder stores a turn again each time it is run;
// the first copy stands for all.
func (tx *transaction) copyPythonTurns(from *transaction) map[string]int64 {
	type numbered struct {
		turnRow
		Raw           string
		session, turn int
	}
	var rows []numbered
	for row := range sqlite.Rows[numbered](from.Tx, pythonTurns) {
		if parts := dialogueID.FindStringSubmatch(row.ID); parts != nil {
			row.session, _ = strconv.Atoi(parts[1]) // the pattern admits only short numbers
			row.turn, _ = strconv.Atoi(parts[2])
			row.Session = "session_" + strconv.Itoa(row.session)
		}
		rows = append(rows, row)
	}
	slices.SortStableFunc(rows, func(a, b numbered) int { return cmp.Or(a.session-b.session, a.turn-b.turn) })
	in, positions := tx.newInserter(), map[string]int64{}
	for _, row := range rows {
		if row.At = wallClock(row.Time); tx.positionOf(row.ID) == 0 {
			in.add(row.Turn, newSeenRow(row.Turn))
		}
		positions[row.Raw] = tx.positionOf(row.ID)
	}
	in.close()
	tx.Exec(`UPDATE raw_memory SET extracted = 1, embedding = x''`)
	return positions
}

// dialogueID matches ids such as D3:14, the 14th turn of session 3.
var dialogueID = regexp.MustCompile(`^D(\d{1,9}):(\d{1,9})$`)

// wallClock reads a Python timestamp without its offset, which is that of the
// Postgres server and not of the conversation. What it cannot read is undated.
func wallClock(text string) time.Time {
	text = strings.Replace(text, "T", " ", 1)
	for _, layout := range []string{time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, text[:min(len(text), len(layout))]); err == nil {
			return t
		}
	}
	return time.Time{}
}
