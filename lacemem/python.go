package lacemem

import (
	"cmp"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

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

// isPythonEmbedder allows for a gateway's prefix, as in "openai/".
func isPythonEmbedder(name string) bool {
	return name == PythonEmbedder || strings.HasSuffix(name, "/"+PythonEmbedder)
}

// loadPythonMeta takes the width from the vectors themselves, since the Python
// version may have replaced them since we recorded an embedder.
func (tx *transaction) loadPythonMeta() error {
	recorded, err := tx.hasColumns("lacemem_meta", "format")
	if err == nil && recorded {
		err = tx.Get(&tx.meta, `SELECT * FROM lacemem_meta`)
	}
	if err != nil {
		return err
	}
	column, err := tx.embeddingColumn()
	if err != nil {
		return err
	}
	var width int
	err = tx.Get(&width, `SELECT width FROM (SELECT CASE WHEN json_valid(`+column+`)
		THEN json_array_length(`+column+`) END AS width FROM memory_index) WHERE width > 0 LIMIT 1`)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return err
	}
	if width != tx.meta.Width {
		tx.meta.Embedder, tx.meta.Width = "", width
	}
	return nil
}

// embeddingColumn is the expression for a tuple's vector, which a Python
// database lacks until it is precomputed.
func (tx *transaction) embeddingColumn() (string, error) {
	if tx.file.python {
		if present, err := tx.hasColumns("memory_index", "embedding"); !present {
			return "NULL", err
		}
	}
	return "embedding", nil
}

// extendPythonSchema adds the column that the Python version's own precompute
// adds, and our table, which it ignores.
func (tx *transaction) extendPythonSchema() error {
	present, err := tx.hasColumns("memory_index", "embedding")
	if err == nil && !present {
		_, err = tx.Exec(`ALTER TABLE memory_index ADD COLUMN embedding TEXT`)
	}
	if err != nil {
		return err
	}
	if present, err = tx.hasColumns("lacemem_meta", "format"); err != nil || present {
		return err
	}
	return tx.createMeta(pythonFormat)
}

// encodeVector returns the value of an embedding column; an empty vector if v is nil.
func (f *file) encodeVector(v []float32) (any, error) {
	if !f.python {
		return append([]byte{}, sqlite.EncodeVector(v)...), nil
	}
	text, err := json.Marshal(append([]float32{}, v...))
	return string(text), err
}

// decodeVector reads the embedding column of the row with the given id.
func (tx *transaction) decodeVector(id string, value []byte) (v []float32, err error) {
	switch {
	case len(value) == 0:
	case tx.file.python:
		err = json.Unmarshal(value, &v)
	default:
		v, err = sqlite.DecodeVector(value)
	}
	if err != nil || len(v) > 0 && (len(v) != tx.meta.Width || !finite(v)) {
		return nil, fmt.Errorf("the vector of %s is not %d numbers like the others: make them anew with precompute --force", id, tx.meta.Width)
	}
	return v, nil
}

// The casts keep the driver from parsing a DATETIME column. A tuple whose raw
// row is gone still gets a turn, with no text.
const pythonTurns = `
	SELECT coalesce(id, '') AS id, coalesce(dia_id, id, '') AS dia, coalesce(speaker, '') AS speaker,
		coalesce(raw_text, '') AS text, coalesce(CAST(record_time AS TEXT), '') AS time
	FROM (
		SELECT 0 AS orphan, rowid AS place, id, dia_id, speaker, raw_text, record_time FROM raw_memory
		UNION ALL
		SELECT 1, rowid, raw_id, dia_id, speaker, '', record_time FROM memory_index
		WHERE coalesce(raw_id, '') NOT IN (SELECT coalesce(id, '') FROM raw_memory)
	) ORDER BY orphan, place`

// loadPythonTurns puts the turns in the order of their ids. The Python builder
// stores a turn again each time it is run; the first copy stands for all.
func (s *snapshot) loadPythonTurns(tx *transaction) error {
	type numbered struct {
		turnRow
		session, turn int
	}
	var rows []numbered
	err := eachRow(tx, func(row turnRow) error {
		n := numbered{turnRow: row}
		if parts := dialogueID.FindStringSubmatch(row.Dia); parts != nil {
			n.session, _ = strconv.Atoi(parts[1]) // the pattern admits only short numbers
			n.turn, _ = strconv.Atoi(parts[2])
			n.Session = "session_" + strconv.Itoa(n.session)
		}
		rows = append(rows, n)
		return nil
	}, pythonTurns)
	if err != nil {
		return err
	}
	slices.SortStableFunc(rows, func(a, b numbered) int {
		return cmp.Or(cmp.Compare(a.session, b.session), cmp.Compare(a.turn, b.turn))
	})
	byDia := map[string]int{}
	for _, row := range rows {
		if _, seen := byDia[row.Dia]; !seen {
			byDia[row.Dia] = len(s.turns)
			s.addTurn(memory.Turn{ID: row.Dia, Session: row.Session, Speaker: row.Speaker, Text: row.Text, At: wallClock(row.Time)}, nil)
		}
		s.turnByRawID[row.ID] = byDia[row.Dia]
	}
	return nil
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
