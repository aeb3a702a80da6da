package lacemem

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

// An Arrival is a message of a conversation that is going on. It needs no ID.
type Arrival struct {
	memory.Turn
	Live bool // it has no time, and is dated as it arrives
	// SameScope, if set, says which other Metadata a stored turn may have and still
	// be this message, sent earlier in a window that has since moved on.
	SameScope func(metadata string) bool
}

// retryTime is how long the repeat of a message or two counts as a retry.
const retryTime = time.Hour

// Append stores the latest messages of a conversation, and returns the ID and
// the outcome of each. A client may send again what it sent last, or a transcript
// that has grown, or a window that has moved on: only what is new is stored. The
// same words after something else are new.
//
// If an ID belongs to a different turn nothing is stored, and the error wraps
// [ErrConflict]. The results hold even if the error is a model's.
func (m *Memory) Append(ctx context.Context, now time.Time, arrivals []Arrival) (results []Result, err error) {
	stored, err := m.change(ctx, func() error {
		return m.writeTurns(ctx, m.file, func(tx *transaction) {
			results = tx.appendTurns(now.Truncate(time.Millisecond), slices.Clone(arrivals))
		})
	})
	if !stored {
		return nil, err
	}
	return results, err
}

func (tx *transaction) appendTurns(now time.Time, arrivals []Arrival) []Result {
	numbered := slices.ContainsFunc(arrivals, func(a Arrival) bool { return a.ID != "" })
	timeless := !slices.ContainsFunc(arrivals, func(a Arrival) bool { return hasClock(a.At) })
	results := tx.findByID(arrivals)
	// With nothing to tell them by, messages may be said twice, unless a transcript goes on from them.
	known := len(results) - countOf(results, New)
	if goesOn := known >= 2 && known < len(results) || known > 2 && countOf(results, Forgotten) > 0; !numbered && timeless && !goesOn {
		clear(results)
	}
	if !numbered && len(arrivals) > 0 {
		copy(results, tx.findAtEnd(now, arrivals))
	}
	// What was deleted may be said anew, but does not come back with its transcript.
	if countOf(results, Forgotten) == len(results) {
		clear(results)
	}
	var fresh []memory.Turn
	given := map[string]bool{}
	for i, a := range arrivals {
		if results[i].ID = cmp.Or(results[i].ID, a.ID); results[i].Outcome != New {
			continue
		} else if given[a.ID] {
			results[i].Outcome = Present
			continue
		}
		for tx.positionOf(a.ID) != 0 {
			a.ID = chainID(a.ID, now.String(), fmt.Sprint(tx.meta.Revision))
		}
		if a.Live {
			a.At = now
		}
		if err := validateTurn(a.Turn); err != nil {
			tx.Failf("message %d %w", i+1, err)
		}
		given[a.ID], results[i].ID, fresh = true, a.ID, append(fresh, WithSession(a.Turn))
	}
	tx.insertTurns(inOrderSpoken(fresh))
	return results
}

// hasClock tells a time from a day, on which the same words may be said twice.
func hasClock(at time.Time) bool {
	hour, minute, second := at.Clock()
	return hour+minute+second > 0
}

func countOf(results []Result, outcome Outcome) (n int) {
	for _, r := range results {
		if r.Outcome == outcome {
			n++
		}
	}
	return n
}

// WithSession gives a turn that has no session the one named for its day, or
// "undated", and one that has no source the [DefaultSource].
func WithSession(t memory.Turn) memory.Turn {
	if t.Source = cmp.Or(t.Source, DefaultSource); t.At.IsZero() {
		t.Session = cmp.Or(t.Session, "undated")
	}
	t.Session = cmp.Or(t.Session, t.At.Format(time.DateOnly))
	return t
}

func chainID(parts ...string) string { return fmt.Sprintf("%.12x", names.Fingerprint(parts...)) }

// findByID gives each arrival an ID, and looks it up. A made-up ID depends on all
// that came before it, so a grown transcript repeats its IDs, and "ok" twice has two.
func (tx *transaction) findByID(arrivals []Arrival) []Result {
	people := tx.people()
	results, earlier, previous := make([]Result, len(arrivals)), map[string]memory.Turn{}, ""
	for i := range arrivals {
		a := &arrivals[i]
		if a.Source = cmp.Or(a.Source, DefaultSource); i == 0 && a.Source != DefaultSource {
			previous = a.Source
		}
		previous = chainID(previous, a.ID, a.Session, a.Speaker, a.Text, a.At.UTC().Format(time.RFC3339Nano), a.Metadata)
		madeUp := a.ID == ""
		a.ID = cmp.Or(a.ID, previous)
		other, taken := tx.findTurn(a.ID)
		if taken {
			results[i] = Result{a.ID, Present}
		} else if other, taken = earlier[a.ID]; tx.wasForgotten(turnDigest(a.Turn)) {
			results[i] = Result{a.ID, Forgotten}
		}
		if taken && (other.Text != a.Text && !tx.hadText(a.ID, a.Text) || people.of(other.Speaker) != people.of(a.Speaker) || !a.Live && !other.At.Equal(a.At)) {
			if !madeUp {
				tx.Fail(&ConflictError{a.ID})
			}
			results[i] = Result{}
		}
		earlier[a.ID] = a.Turn
	}
	return results
}

// A latestRow is one of the messages that arrived last. All but Words and Tick
// are empty if it was forgotten.
type latestRow struct {
	Words, Tick                  int64
	Dia, Speaker, Metadata, Time string
	Last                         bool // nothing has come since, in any session
}

// latest selects the last ?4 messages of a session, or of the sessions that are
// named for their days. Others may lie between, but not without end.
const latest = `SELECT words, tick, s.id = (SELECT max(id) FROM lacemem_seen) AS last, coalesce(dia_id, '') AS dia, coalesce(speaker, '') AS speaker,
	coalesce(metadata, '') AS metadata, coalesce(record_time, '') AS time
FROM lacemem_seen s LEFT JOIN raw_memory r ON r.position = s.position
WHERE s.id > (SELECT max(id) FROM lacemem_seen) - ?4 - 5000 AND +s.source = (SELECT id FROM lacemem_source WHERE name = ?1) AND NOT replaced
	AND iif(?2 = '', r.session IS NULL OR r.session = coalesce(substr(record_time, 1, 10), 'undated'), s.session = ?3)
	AND (?5 IS NULL OR coalesce(metadata, ?5) = ?5)
ORDER BY s.id DESC LIMIT ?4`

// findAtEnd returns the results of the longest run of arrivals with which the conversation ends.
func (tx *transaction) findAtEnd(now time.Time, arrivals []Arrival) (results []Result) {
	people := tx.people()
	first, words := arrivals[0], make([]int64, len(arrivals))
	for i, a := range arrivals {
		words[i] = wordsHash(a.Turn)
	}
	oneTime := !slices.ContainsFunc(arrivals, func(a Arrival) bool { return !a.At.Equal(first.At) })
	// Several agents may take turns in a session, each with a window and metadata of its own.
	for _, metadata := range []any{nil, first.Metadata} {
		rows := sqlite.All[latestRow](tx.Tx, latest,
			first.Source, first.Session, hash(first.Session), len(arrivals), metadata)
		for n := len(rows); n > len(results); n-- {
			moved := n >= 2 && n < len(arrivals)
			same := func(i int) bool {
				a, row := arrivals[i], rows[n-1-i]
				inScope := row.Metadata == a.Metadata || moved && a.SameScope != nil && a.SameScope(row.Metadata)
				if row.Words != words[i] && !tx.hadText(row.Dia, a.Text) || row.Dia != "" && (people.of(row.Speaker) != people.of(a.Speaker) || !inScope) {
					return false
				}
				at, _ := parseTime(row.Time) // a damaged time matches nothing
				switch {
				case moved && oneTime: // the time is the request's, not the message's
					return true
				case a.Live:
					return n > 2 || (minuteOf(now)-row.Tick) < int64(retryTime/time.Minute) && row.Tick <= minuteOf(now)+1
				}
				return at.Equal(a.At) || row.Dia == "" && (a.At.IsZero() || row.Tick == minuteOf(a.At))
			}
			if n <= 2 && n == len(arrivals) && !rows[0].Last {
				continue
			}
			fitting := 0
			for fitting < n && same(fitting) {
				fitting++
			}
			if fitting == n && (metadata == nil || moved) {
				results = make([]Result, n)
				for i := range results {
					if results[i] = (Result{rows[n-1-i].Dia, Present}); results[i].ID == "" {
						results[i].Outcome = Forgotten
					}
				}
			}
		}
	}
	return results
}
