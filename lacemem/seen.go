package lacemem

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

// DefaultSource holds the turns of a personal memory that came with no source,
// and those of format 1. Importing their chat again moves them to its own source.
const DefaultSource = "default"

// A seenRow is what it takes to know a message when it comes again: where in
// its chat it stood, and a hash of its words. It holds no text, and outlives
// the turn.
//
// The messages of a source lie on threads. All dated ones share thread 0, on
// which a tick is a minute. The undated ones of a session have a thread of their
// own, on which ticks count messages.
type seenRow struct {
	ID       int64 `json:"-"`
	Source   int64 `json:"source"`
	Thread   int64 `json:"thread,string"`
	Session  int64 `json:"session,string"` // a hash of its name
	Tick     int64 `json:"tick"`
	Second   int64 `json:"second"`
	Words    int64 `json:"words,string"` // a hash of text and caption
	Given    int64 `json:"given,string"` // a hash of the ID that it came with
	Edited   bool  `json:"edited,omitempty"`
	Replaced bool  `json:"replaced,omitempty"` // by an edit, or by another branch of the chat
	Position int64 `json:"-"`                  // of its turn; 0 if that is gone
}

const seenRows = `SELECT id, source, thread, session, tick, second, words, given, edited, replaced, coalesce(position, 0) AS position FROM lacemem_seen WHERE `

// newSeenRow leaves the source unset, and the tick of an undated turn.
func newSeenRow(t memory.Turn) seenRow {
	s := seenRow{Session: hash(t.Session), Words: wordsHash(t), Given: hash(t.ID)}
	if t.At.IsZero() {
		s.Thread = s.Session
	} else {
		s.Tick, s.Second = minuteOf(t.At), int64(t.At.Second())
	}
	return s
}

func minuteOf(at time.Time) int64 { return at.Truncate(time.Minute).Unix() / 60 }

func hash(parts ...string) int64 { return int64(binary.BigEndian.Uint64(names.Fingerprint(parts...))) }

// wordsHash passes over what editors and phones do to spaces and accents.
func wordsHash(t memory.Turn) int64 {
	isBlank := func(r rune) bool {
		return unicode.IsSpace(r) || r > unicode.MaxASCII && unicode.Is(unicode.Bidi_Control, r)
	}
	plain := func(text string) string { return norm.NFC.String(strings.Join(strings.FieldsFunc(text, isBlank), " ")) }
	return hash(plain(t.Text), plain(t.Caption))
}

func (tx *transaction) saveSeen(s seenRow) {
	tx.Exec(`INSERT OR REPLACE INTO lacemem_seen VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0))`,
		s.ID, s.Source, s.Thread, s.Session, s.Tick, s.Second, s.Words, s.Given, s.Edited, s.Replaced, s.Position)
}

// seenAt returns the row of a turn's present text.
func (tx *transaction) seenAt(position int64) seenRow {
	s := seenRow{Position: position}
	tx.Get(&s, seenRows+`position = ? AND NOT replaced`, position)
	return s
}

// replaceText gives a turn the words of t. The old ones are remembered too, so that no import undoes it.
func (tx *transaction) replaceText(stored seenRow, t memory.Turn, edited bool) {
	tx.Exec(`UPDATE raw_memory SET raw_text = ?, caption = ? WHERE position = ?`, t.Text, t.Caption, stored.Position)
	tx.Exec(`UPDATE lacemem_seen SET words = ?, edited = ? WHERE id = ?`, wordsHash(t), edited, stored.ID)
	stored.ID, stored.Replaced = 0, true
	tx.saveSeen(stored)
}

// placeLast gives an undated message the first free tick after the last turn of its thread.
func (tx *transaction) placeLast(s *seenRow) {
	if s.Thread == 0 {
		return
	}
	s.Tick = tx.Int(`WITH RECURSIVE free (tick) AS (
		SELECT 1 + coalesce((SELECT tick FROM lacemem_seen WHERE source = ?1 AND thread = ?2 AND +position IS NOT NULL ORDER BY tick DESC LIMIT 1), 0)
		UNION ALL SELECT tick + 1 FROM free WHERE EXISTS (SELECT 1 FROM lacemem_seen WHERE source = ?1 AND thread = ?2 AND tick = free.tick)
	) SELECT max(tick) FROM free`, s.Source, s.Thread)
}

// markGaps says whether a turn that is about to be stored follows a forgotten
// one. If the turn is itself a forgotten one, it takes its old place again.
func (tx *transaction) markGaps(t *memory.Turn, s *seenRow) {
	if s.ID == 0 {
		tx.Get(s, `SELECT id, tick FROM lacemem_seen WHERE words = ? AND +source = ? AND thread = ? AND given = ?
			AND (tick = ? OR thread <> 0) AND +position IS NULL`, s.Words, s.Source, s.Thread, s.Given, s.Tick)
	}
	before := int64(-1)
	tx.Get(&before, fmt.Sprintf(seenBeside, "<", "DESC"), s.Source, s.Thread, s.Tick, s.ID, s.Session)
	t.AfterGap = t.AfterGap || before == 0
	if s.ID != 0 {
		tx.meta.Generation++
		tx.setGapAfter(*s, false)
	}
}

// seenBeside selects the position of the message on one side of another in its
// session. Other sessions may lie between, but not without end.
const seenBeside = `SELECT coalesce(position, 0) FROM (SELECT * FROM lacemem_seen WHERE source = ?1 AND thread = ?2
	AND (tick, id) %s (?3, coalesce(nullif(?4, 0), 1 << 62)) ORDER BY tick %s, id %[2]s LIMIT 1000) WHERE session = ?5 AND NOT replaced LIMIT 1`

func (tx *transaction) setGapAfter(s seenRow, gap bool) {
	tx.Exec(`UPDATE raw_memory SET after_gap = ?6 WHERE position = (`+fmt.Sprintf(seenBeside, ">", "ASC")+`)`, s.Source, s.Thread, s.Tick, s.ID, s.Session, gap)
}

// sourceNamed returns the number of a source, which it makes if need be.
func (tx *transaction) sourceNamed(name string) int64 {
	if id := tx.findSource(name); id >= 0 {
		return id
	}
	return tx.newSource(name)
}

// newSource takes a string, or nil for a source that has no name.
func (tx *transaction) newSource(name any) int64 {
	return tx.Int(`INSERT INTO lacemem_source (name) VALUES (?) RETURNING id`, name)
}

// findSource returns -1 if no source has the name.
func (tx *transaction) findSource(name string) int64 {
	id := int64(-1)
	tx.Get(&id, `SELECT id FROM lacemem_source WHERE name = ?`, name)
	return id
}

// A state is what a memory knows besides its turns, in the form that moves with them.
type state struct {
	User      string           `json:"user,omitempty"`
	Aliases   aliasMap         `json:"aliases,omitempty"`
	Sources   map[int64]string `json:"sources,omitempty"` // of Gone, if they still have names
	Gone      []seenRow        `json:"gone,omitempty"`
	Forgotten []forgottenRow   `json:"forgotten,omitempty"`
}

// A forgottenRow has Seen unset if format 1 wrote it, and so no seenRow goes with it.
type forgottenRow struct {
	Digest []byte `json:"digest"`
	Seen   bool   `json:"seen,omitempty"`
}

// State returns, as JSON, what must go with the turns to another memory: who is
// who, and the hashes that keep forgotten and replaced texts from coming back.
// It is nil if there is nothing to say. See [ImportOptions.State].
func (m *Memory) State(ctx context.Context) ([]byte, error) {
	s, err := readValue(ctx, m.file, func(tx *transaction) state {
		s := state{User: tx.note(userNote), Aliases: tx.people(), Forgotten: sqlite.All[forgottenRow](tx.Tx, `SELECT * FROM lacemem_forgotten`)}
		if tx.meta.Format > 1 {
			const gone = `position IS NULL OR replaced`
			s.Gone = sqlite.All[seenRow](tx.Tx, seenRows+gone+` ORDER BY id`)
			s.Sources = sqlite.Map[int64, string](tx.Tx, `SELECT id AS key, name AS value FROM lacemem_source
				WHERE name IS NOT NULL AND id IN (SELECT source FROM lacemem_seen WHERE `+gone+`)`)
		}
		return s
	})
	if text, _ := json.Marshal(s); string(text) != "{}" { // no value of its types can fail
		return text, nil
	}
	return nil, err
}

// takeState adds what another memory knew. It removes no turn that this one
// holds, and joins no name that this one has, which may have been split or renamed since.
func (tx *transaction) takeState(s state) {
	for _, f := range s.Forgotten {
		tx.Exec(`INSERT OR IGNORE INTO lacemem_forgotten VALUES (?, ?)`, f.Digest, f.Seen)
	}
	fresh := slices.DeleteFunc(s.Gone, func(row seenRow) bool {
		name, named := s.Sources[row.Source]
		return tx.Bool(`SELECT 1 FROM lacemem_seen WHERE words = ? AND tick = ? AND given = ?
			AND (?4 OR source = (SELECT id FROM lacemem_source WHERE name = ?5))`, row.Words, row.Tick, row.Given, !named, name)
	})
	sources := map[int64]int64{}
	for _, row := range fresh {
		id, made := sources[row.Source]
		if name, named := s.Sources[row.Source]; named {
			id = tx.sourceNamed(name)
		} else if !made {
			id = tx.newSource(nil)
		}
		sources[row.Source], row.Source = id, id
		tx.saveSeen(row)
	}
	speakers := tx.speakers()
	for name, person := range s.Aliases {
		if !slices.Contains(speakers, tx.people().of(name)) {
			tx.join(tx.people().of(person), name)
		}
	}
}
