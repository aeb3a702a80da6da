package lacemem

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"math"
	"runtime"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/internal/sqlite"
)

// The search's index is stored in segments, one for each run of segmentTurns
// positions. They only save time: what no segment covers is read from the three
// layers, as is all of a file that cannot be written.
const segmentTurns = 1024

// looseTurns is how many of the newest turns may wait before the last segment is made again.
const looseTurns = 64

// segmentSchema drops a segment along with any change to what it was made from,
// so that none is ever stale or keeps a forgotten word. A turn's tuples change
// only with its column extracted.
var segmentSchema = fmt.Sprintf(`
CREATE TABLE lacemem_segment (
	number INTEGER NOT NULL, kind TEXT NOT NULL, version TEXT NOT NULL, last INTEGER NOT NULL, checksum INTEGER NOT NULL, data BLOB NOT NULL);
CREATE INDEX lacemem_segment_number ON lacemem_segment (number, kind, version, last);
CREATE TRIGGER lacemem_turn_removed AFTER DELETE ON raw_memory BEGIN %[1]s; END;
CREATE TRIGGER lacemem_turn_embedded AFTER UPDATE OF embedding ON raw_memory BEGIN %[1]s AND kind = 'signs'; END;
CREATE TRIGGER lacemem_turn_changed AFTER UPDATE OF speaker, raw_text, caption, session, record_time, source, role, date_order, after_gap, extracted
	ON raw_memory BEGIN %[1]s AND kind = 'words'; END;
CREATE TRIGGER lacemem_source_renamed AFTER UPDATE ON lacemem_source WHEN old.name <> new.name BEGIN %[2]s source = old.id); END;
CREATE TRIGGER lacemem_people_joined AFTER INSERT ON lacemem_alias WHEN new.name <> new.person BEGIN %[2]s %[3]s; END;
CREATE TRIGGER lacemem_people_renamed AFTER UPDATE ON lacemem_alias WHEN old.person <> new.person BEGIN %[2]s %[4]s; END;
CREATE TRIGGER lacemem_people_split AFTER DELETE ON lacemem_alias WHEN old.name <> old.person BEGIN %[2]s %[4]s; END;`,
	fmt.Sprintf(`DELETE FROM lacemem_segment WHERE number = old.position / %d AND last >= old.position`, segmentTurns),
	fmt.Sprintf(`DELETE FROM lacemem_segment WHERE kind = 'words' AND number IN (SELECT position / %d FROM raw_memory WHERE`, segmentTurns),
	naming("new"), naming("old"))

// naming ends the choice of the segments whose turns or tuples have the name of an alias.
func naming(alias string) string {
	return fmt.Sprintf(`speaker = %s.name OR instr(lower(raw_text), lower(%[1]s.name))
		UNION SELECT position / %[2]d FROM memory_index WHERE subject = %[1]s.name)`, alias, segmentTurns*tuplesPerTurn)
}

// The kinds of segment.
const wordSegments, signSegments = "words", "signs"

// A span is the positions from first to last.
type span struct{ first, last int64 }

// readSegment reads the turns of a span, and returns the work of encoding them, which needs no transaction.
func (tx *transaction) readSegment(kind string, s span) (encode func() []byte) {
	if kind == wordSegments {
		docs := tx.documents(s)
		return func() []byte { return search.Encode(docs) }
	}
	var vectors [][]float32
	for _, v := range tx.vectors(turnTable, `position BETWEEN ? AND ?`, s.first, s.last) {
		vectors = append(vectors, v)
	}
	return func() []byte { return search.EncodeSigns(vectors) }
}

// documents returns the turns of a span as searches see them, with their facts.
func (tx *transaction) documents(s span) (docs []search.Document) {
	facts := tx.facts(s)
	for row := range tx.turns(`position BETWEEN ? AND ?`, s.first, s.last) {
		t := tx.people().asPerson(row.Turn)
		_, mentioned := tx.people().inTurn(&t, "")
		t.Text = strings.Join(append(mentioned, t.Text), " ") // so that either name finds it
		docs = append(docs, search.Document{Turn: t, Facts: facts[row.Position], Key: row.Position})
		delete(facts, row.Position)
	}
	for position := range facts {
		tx.Failf("%w: the tuples of %s have no turn", sqlite.ErrCorrupt, rawID(position))
	}
	return docs
}

// spansAfter divides the positions after one by their segments.
func (tx *transaction) spansAfter(position int64) (spans []span) {
	for end := tx.lastPosition(); position < end; position = spans[len(spans)-1].last {
		spans = append(spans, span{position + 1, min(end, ((position+1)/segmentTurns+1)*segmentTurns-1)})
	}
	return spans
}

// makeSegments fills the nil elements of data from the spans at the same places, on all cores.
func (tx *transaction) makeSegments(kind string, spans []span, data [][]byte) {
	var workers errgroup.Group
	workers.SetLimit(runtime.GOMAXPROCS(0))
	for i, s := range spans {
		if data[i] == nil && tx.Err() == nil {
			encode := tx.readSegment(kind, s)
			workers.Go(func() error { data[i] = encode(); return nil })
		}
	}
	tx.Fail(workers.Wait())
}

// segmentsAfter returns segments of all the turns after a position, stored or made now.
func (tx *transaction) segmentsAfter(kind string, position int64) (data [][]byte) {
	var spans []span
	for _, s := range tx.spansAfter(position) {
		var stored struct {
			Last     int64
			Checksum uint32
			Data     []byte
		}
		if whole := s.first == 1 || s.first%segmentTurns == 0; whole && tx.meta.Format > 1 {
			tx.Get(&stored, `SELECT last, checksum, data FROM lacemem_segment WHERE number = ? AND kind = ? AND version = ?`,
				s.first/segmentTurns, kind, search.SegmentVersion())
		}
		if len(stored.Data) > 0 && checksum(stored.Last, stored.Data) == stored.Checksum {
			spans, data, s.first = append(spans, s), append(data, stored.Data), stored.Last+1
		}
		if s.first <= s.last {
			spans, data = append(spans, s), append(data, nil)
		}
	}
	if tx.makeSegments(kind, spans, data); tx.Err() != nil {
		return nil
	}
	return data
}

// unindexed returns the spans that are due a new segment.
func (tx *transaction) unindexed(kind string) (due []span) {
	if tx.meta.Format == 1 || kind == signSegments && tx.meta.Width == 0 {
		return nil
	}
	covered := sqlite.Map[int64, int64](tx.Tx, `SELECT last / ? AS key, last AS value FROM lacemem_segment WHERE kind = ? AND version = ?`,
		segmentTurns, kind, search.SegmentVersion())
	spans := tx.spansAfter(0)
	for i, s := range spans {
		if from := max(s.first, covered[s.first/segmentTurns]+1); from <= s.last {
			loose := tx.Int(`SELECT count(*) FROM (SELECT 1 FROM raw_memory WHERE position BETWEEN ? AND ? LIMIT ?)`, from, s.last, looseTurns)
			if loose == looseTurns || loose > 0 && i < len(spans)-1 {
				due = append(due, s)
			}
		}
	}
	return due
}

// index stores the segments that are due, and returns how many.
func (b *build) index(kind string, progress Progress) int {
	var due []span
	b.read(func(tx *transaction) { due = tx.unindexed(kind) })
	const step = 8 // in one transaction
	if len(due) <= step {
		progress = nil
	}
	progress.report(Indexing, 0, len(due))
	for done := 0; done < len(due) && b.goesOn(); done += step {
		spans := due[done:min(done+step, len(due))]
		err := b.file.write(b.ctx, func(tx *transaction) { tx.storeSegments(kind, spans) })
		if errors.Is(err, fs.ErrPermission) || !b.check(err) {
			return 0 // searches do without them
		}
		progress.report(Indexing, done+len(spans), len(due))
	}
	return len(due)
}

func (tx *transaction) storeSegments(kind string, spans []span) {
	data := make([][]byte, len(spans))
	tx.makeSegments(kind, spans, data)
	for i, s := range spans {
		tx.Exec(`DELETE FROM lacemem_segment WHERE number = ? AND kind = ?`, s.first/segmentTurns, kind)
		// It ends on a turn that is there, so no position that is given out later can lie in it.
		if last := tx.Int(`SELECT position FROM raw_memory WHERE position BETWEEN ? AND ? ORDER BY position DESC LIMIT 1`, s.first, s.last); last != 0 {
			tx.Exec(`INSERT INTO lacemem_segment VALUES (?, ?, ?, ?, ?, ?)`, last/segmentTurns, kind, search.SegmentVersion(), last, checksum(last, data[i]), data[i])
		}
	}
}

func checksum(last int64, data []byte) uint32 {
	return crc32.Update(uint32(last), crc32.IEEETable, data)
}

// writeAndIndex is write for a change that may cost segments and calls for no build.
func (f *file) writeAndIndex(ctx context.Context, do func(*transaction)) error {
	err := f.write(ctx, do)
	if err == nil {
		_, err = f.derive(ctx, PrecomputeOptions{}, func(b *build) { b.index(wordSegments, nil) })
	}
	return err
}

func (tx *transaction) lastPosition() int64 {
	last := tx.Int(`SELECT coalesce(max(position), 0) FROM raw_memory`)
	if last > math.MaxInt32 {
		tx.Failf("%w: a turn has the position %d", sqlite.ErrCorrupt, last)
		return 0
	}
	return last
}
