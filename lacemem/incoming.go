package lacemem

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

// Incoming holds the messages of one file until [Memory.Import] takes them. They
// wait in a scratch database, so a file of any size takes little memory.
type Incoming struct {
	file   *file
	chats  []chat
	owners []string
}

// A chat is the messages of a file that share a source.
type chat struct {
	number  int // in its file
	name    string
	guessed bool
}

// The table incoming has the columns of a seenRow and of a turn. A message's nth
// counts those on its tick that have the same words.
const incomingSchema = `
CREATE TABLE incoming (
	n INTEGER PRIMARY KEY, chat, thread, tick, second, words, given, edited, nth DEFAULT 1, swapped, instant,
	hasid, identity, line, size, dia, speaker, session, time, role, dateorder, aftergap, metadata, caption, text, bare, forgotten);
CREATE TABLE withdrawn (chat, dia, words, PRIMARY KEY (chat, dia));
CREATE TABLE known (id INTEGER PRIMARY KEY, tick, second, words, given, nth, edited, replaced, dia, speaker);
CREATE INDEX known_words ON known (words, tick, nth);
CREATE INDEX known_tick ON known (tick);
CREATE INDEX known_given ON known (given, words);
CREATE INDEX known_dia ON known (dia, words);
CREATE TABLE pair (n INTEGER PRIMARY KEY, seen UNIQUE, attempt);
CREATE INDEX pair_attempt ON pair (attempt)`

const numbering = `
UPDATE incoming SET tick = place, swapped = place FROM (
	SELECT n AS m, row_number() OVER (PARTITION BY chat, thread ORDER BY n) AS place FROM incoming WHERE thread <> 0) WHERE n = m;
CREATE INDEX incoming_order ON incoming (chat, thread, tick);
UPDATE incoming SET nth = place FROM (
	SELECT n AS m, row_number() OVER (PARTITION BY chat, tick, words ORDER BY n) AS place FROM incoming WHERE thread = 0) WHERE n = m AND place > 1`

// ReadIncoming takes in the messages that scan yields, such as those of
// importer.ScanFile. Every message needs a source and a session.
func ReadIncoming(scan func(yield func(memory.Message) error) error) (*Incoming, error) {
	f, err := scratchFile()
	if err != nil {
		return nil, err
	}
	in := &Incoming{file: f}
	if err := f.run(false, func(tx *transaction) { in.read(tx, scan) }); err != nil {
		return nil, errors.Join(sqlite.Explain(err), in.Close())
	}
	return in, nil
}

// Close discards the messages.
func (in *Incoming) Close() error { return in.file.close() }

func (in *Incoming) read(tx *transaction, scan func(yield func(memory.Message) error) error) {
	tx.Exec(incomingSchema)
	places := map[chat]int{}
	var instant int64 // what is undated follows what came before it
	tx.Fail(scan(func(m memory.Message) error {
		hasID := m.ID != ""
		if !hasID {
			m.ID = memory.NthID(m.Identity, 1)
		}
		if err := validateTurn(m.Turn); err != nil {
			return fmt.Errorf("%sa turn %w", where(m.Line), err)
		}
		c := chat{m.Chat, m.Source, m.SourceGuessed}
		if !c.guessed {
			c.number = 0
		}
		if _, known := places[c]; !known {
			places[c], in.chats = len(in.chats), append(in.chats, c)
		}
		if m.ByOwner && !slices.Contains(in.owners, m.Speaker) {
			in.owners = append(in.owners, m.Speaker)
		}
		if m.Withdrawn {
			tx.Exec(`INSERT OR IGNORE INTO withdrawn VALUES (?, ?, ?)`, places[c], m.ID, wordsHash(m.Turn))
			return tx.Err()
		}
		if !m.At.IsZero() {
			instant = m.At.UnixMicro()
		}
		s := newSeenRow(m.Turn)
		tx.Exec(`INSERT INTO incoming VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, 1, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0)`,
			places[c], s.Thread, s.Tick, s.Second, s.Words, s.Given, m.Edited, minuteOf(swapDayAndMonth(m.At)), instant,
			hasID, m.Identity, m.Line, len(m.Text)+len(m.Caption),
			m.ID, m.Speaker, m.Session, formatTime(m.At), string(m.Role), m.DateOrder, m.AfterGap, m.Metadata, m.Caption, m.Text, m.Bare)
		return tx.Err()
	}))
	tx.Exec(numbering)
	tx.nameRepeats()
	tx.checkGivenIDs()
}

func where(line int) string {
	if line == 0 {
		return ""
	}
	return fmt.Sprintf("line %d: ", line)
}

// swapDayAndMonth returns what the time would be had its date been read in the other order.
func swapDayAndMonth(t time.Time) time.Time {
	if t.Day() > 12 {
		return t
	}
	return time.Date(t.Year(), time.Month(t.Day()), int(t.Month()), t.Hour(), t.Minute(), t.Second(), 0, t.Location())
}

// nameRepeats gives the second "ok" of a minute an ID of its own.
func (tx *transaction) nameRepeats() {
	type repeat struct {
		N, Place int
		Identity string
	}
	for r := range sqlite.Rows[repeat](tx.Tx, `SELECT * FROM (SELECT n, identity, row_number() OVER (PARTITION BY chat, identity ORDER BY n) AS place
		FROM incoming WHERE NOT hasid) WHERE place > 1`) {
		id := memory.NthID(r.Identity, r.Place)
		tx.Exec(`UPDATE incoming SET dia = ?, given = ? WHERE n = ?`, id, hash(id), r.N)
	}
}

func (tx *transaction) checkGivenIDs() {
	var clash struct {
		Dia         string
		First, Last int
	}
	tx.Get(&clash, `SELECT dia, min(line) AS first, max(line) AS last FROM incoming WHERE hasid GROUP BY chat, dia
		HAVING min(words) <> max(words) OR min(speaker) <> max(speaker) OR min(time) <> max(time) LIMIT 1`)
	if clash.Dia != "" {
		tx.Failf("%sthe id %.60q belongs to a different turn (%smake the ids unique, or leave them out)", where(clash.Last), clash.Dia, where(clash.First))
	}
}

// A chat is recognised by its messages, since its file's name, its speakers'
// names and its clock may all change from one export to the next. Each thread
// (see seenRow) of an incoming chat is laid beside the stored threads that have
// some of its words, moved by the number of ticks at which most of them meet.
// If the two then agree, they are the same chat, and their messages are paired.

const (
	zoneStep   = 15      // minutes; every zone's offset is a multiple
	zoneReach  = 23 * 60 // short of a day, after which a diary's routine would meet itself
	summerTime = 120     // how far the gap between two zones varies in a year
	placeReach = 1 << 23 // undated threads may lie any way
	manyTexts  = 8       // so many shared texts show one chat, whatever else has changed
)

// A thread is one of an incoming chat.
type thread struct {
	Chat                int
	Thread, First, Last int64
	Messages            int
}

func (t thread) dated() bool { return t.Thread == 0 }

// A candidate is a stored thread, and a shift at which it shares words with an incoming one.
type candidate struct {
	Source, Thread, Shift, Votes int64
	Name                         string // of the source; empty if all its turns are gone
}

// A match is a stored thread that an incoming one was found to be.
type match struct {
	candidate
	renamed map[string]string // the stored names of speakers who have new ones
	swapped bool              // it was stored with day and month mistaken
}

// Every message votes for a few stored ones: with its words at its own tick or
// nearby, or with its ID.
const voting = `
SELECT s.source, s.thread, s.tick - i.tick AS shift, count(DISTINCT i.n) AS votes,
	coalesce((SELECT name FROM lacemem_source WHERE id = s.source), '') AS name
FROM incoming i CROSS JOIN lacemem_seen s ON s.id IN (
	SELECT id FROM (SELECT id FROM lacemem_seen WHERE words = i.words AND tick = i.tick LIMIT 8) UNION ALL
	SELECT id FROM (SELECT id FROM lacemem_seen WHERE words = i.words AND tick BETWEEN i.tick - ?3 AND i.tick + ?3 ORDER BY tick DESC LIMIT 8) UNION ALL
	SELECT id FROM lacemem_seen WHERE position = (SELECT position FROM raw_memory WHERE dia_id = i.dia) AND (+words = i.words OR +tick = i.tick))
WHERE i.chat = ?1 AND i.thread = ?2 AND i.nth = 1 AND (s.thread = 0) = (i.thread = 0) AND shift % ?4 = 0
	AND s.id NOT IN (SELECT seen FROM pair)
GROUP BY s.source, s.thread, shift ORDER BY votes DESC, name = ?5 DESC, s.thread = ?2 DESC, shift = 0 DESC, shift DESC LIMIT 32`

// recognise pairs a thread's messages with stored ones, and returns the threads
// that those lie on, best first. There are several if parts were imported apart.
func (im *importing) recognise(c chat, t thread) []match {
	reach, step := placeReach, 1
	if t.dated() {
		reach, step = zoneReach, zoneStep
	}
	candidates := sqlite.All[candidate](im.Tx, voting, t.Chat, t.Thread, reach, step, c.name)
	var matches []match
	for tries := 0; len(candidates) > 0 && tries < 4; tries++ {
		best := candidates[0]
		var shifts []candidate
		candidates = slices.DeleteFunc(candidates, func(other candidate) bool {
			same := other.Source == best.Source && other.Thread == best.Thread
			if apart := max(other.Shift-best.Shift, best.Shift-other.Shift); same && (t.dated() && apart <= summerTime && apart%30 == 0 || !t.dated() && other.Votes > 1 || apart == 0) {
				shifts = append(shifts, other)
			}
			return same
		})
		im.attempt++
		if m, ok := im.try(c, t, shifts); ok {
			matches = append(matches, m)
		} else {
			im.Exec(`DELETE FROM pair WHERE attempt = ?`, im.attempt)
		}
	}
	return matches
}

// try pairs the messages of two threads, and reports whether they are the same chat.
func (im *importing) try(c chat, t thread, shifts []candidate) (m match, same bool) {
	m.candidate = shifts[0]
	im.pairByWords(t, shifts)
	// One ID at one second of one source is one message, even if an export has written a new name into it.
	const sameMessage = ` i.hasid AND i.second <> 0 AND k.given = i.given AND k.tick = i.tick AND k.second = i.second AND NOT k.replaced`
	named := m.Name == c.name && t.dated()
	byID := named && !c.guessed
	if byID {
		im.Exec(`INSERT OR IGNORE INTO pair SELECT i.n, k.id, ?3 FROM incoming i CROSS JOIN known k
			WHERE i.chat = ?1 AND i.thread = ?2 AND coalesce(k.speaker, i.speaker) = i.speaker AND`+sameMessage, t.Chat, t.Thread, im.attempt)
	}
	a := sqlite.One[agreement](im.Tx, `SELECT count(*) AS pairs, count(DISTINCT i.words) AS texts, total(i.size) AS bytes,
		coalesce(min(i.tick), 0) AS first, coalesce(max(i.tick), 0) AS last,
		total(i.hasid AND i.given <> k.given AND i.dia IS NOT k.dia) AS otherids, total(NOT i.hasid AND i.given = k.given) AS sameids,
		(SELECT count(*) > 1 FROM (SELECT 1 `+pairs+` GROUP BY i.speaker HAVING count(DISTINCT i.words) > 1)) AS dialogue `+pairs, im.attempt)
	m.renamed, a.strangers = im.compareSpeakers(t, m.Source)
	a.edits = im.pairEdits(t, shifts, m.renamed)
	im.measureOverlap(t, m.candidate, &a)
	// It takes less to keep a forgotten message out than to make one chat of two,
	// but one greeting among other messages may have gone to several friends.
	if all := a.Pairs == t.Messages; a.mostly(t) && (named || a.Texts > 1 && (a.OtherIDs == 0 || all && a.whole) || a.OtherIDs == 0 && all && t.dated() && m.Shift == 0) {
		im.Exec(`UPDATE incoming SET forgotten = 1 WHERE n IN (SELECT i.n `+pairs+` AND k.words = i.words AND k.dia IS NULL AND NOT k.replaced)`, im.attempt)
	}
	if im.claimed[m.Source] && (!c.guessed || a.OtherIDs > 0) {
		return m, false // the file itself says that these are two chats
	}
	return m, a.convinces(c, t, m) || byID && im.Bool(`SELECT 1 `+pairs+` AND`+sameMessage, im.attempt)
}

const pairs = `FROM pair p CROSS JOIN incoming i ON i.n = p.n CROSS JOIN known k ON k.id = p.seen WHERE p.attempt = ?1`

// pairByWords pairs messages that have the same words: by ID if they are
// undated, and then by tick, at the commonest shift first.
func (im *importing) pairByWords(t thread, shifts []candidate) {
	best, slack := shifts[0], int64(placeReach)
	if t.dated() {
		slack = summerTime
	}
	im.Exec(`DELETE FROM known`)
	im.Exec(`INSERT INTO known
		SELECT s.id, tick, second, words, given, row_number() OVER (PARTITION BY tick, words ORDER BY replaced, s.id), edited, replaced, dia_id, speaker
		FROM lacemem_seen s LEFT JOIN raw_memory r ON r.position = s.position
		WHERE s.source = ? AND thread = ? AND tick BETWEEN ? AND ?`,
		best.Source, best.Thread, t.First+best.Shift-slack, t.Last+best.Shift+slack)
	// A text that was replaced may come back only as a later edit.
	const pairing = `INSERT OR IGNORE INTO pair SELECT i.n, k.id, ?3 FROM incoming i CROSS JOIN known k
		WHERE i.chat = ?1 AND i.thread = ?2 AND k.words = i.words AND (NOT k.replaced OR k.edited >= i.edited) AND `
	if !t.dated() {
		const inReach = ` AND (i.hasid OR +k.tick >= ?4)` // a made-up ID comes again with the same two messages
		im.Exec(pairing+`k.dia = i.dia`+inReach, t.Chat, t.Thread, im.attempt, t.First+best.Shift)
		im.Exec(pairing+`k.given = i.given`+inReach, t.Chat, t.Thread, im.attempt, t.First+best.Shift)
	}
	for _, s := range shifts {
		// A rare shift counts only where the export should have had the stored message.
		from := t.First + best.Shift
		if t.dated() && s.Votes > 1 {
			from = t.First + s.Shift
		}
		// Android's exports have no seconds.
		im.Exec(pairing+`k.tick = i.tick + ?4 AND k.nth = i.nth AND +k.tick >= ?5
			AND (k.second = i.second OR k.second = 0 OR i.second = 0)`, t.Chat, t.Thread, im.attempt, s.Shift, from)
	}
}

// compareSpeakers finds the speakers who have new names. The two sides are
// strangers if only one speaker's messages were paired and each has people whom
// the other lacks, as when the same greeting went to two friends.
func (im *importing) compareSpeakers(t thread, source int64) (renamed map[string]string, strangers bool) {
	said := sqlite.All[struct{ Incoming, Stored string }](im.Tx,
		`SELECT i.speaker AS incoming, k.speaker AS stored `+pairs+` AND k.speaker IS NOT NULL GROUP BY 1, 2 ORDER BY count(*) DESC`, im.attempt)
	incoming, stored := im.bothSpeakers(t, source)
	renamed, taken := map[string]string{}, map[string]bool{}
	for _, s := range said {
		is, was := im.people().of(s.Incoming), im.people().of(s.Stored)
		if renamed[is] == "" && !taken[was] && !slices.Contains(incoming, was) && !slices.Contains(stored, is) {
			renamed[is], taken[was] = was, true
		}
	}
	return renamed, len(said) == 1 && !nested(incoming, stored)
}

// bothSpeakers returns the people of an incoming thread and of a stored source.
func (im *importing) bothSpeakers(t thread, source int64) (incoming, stored []string) {
	const person = `SELECT coalesce((SELECT person FROM lacemem_alias WHERE name = speaker), speaker) FROM `
	incoming = sqlite.All[string](im.Tx, person+`(SELECT DISTINCT speaker FROM incoming WHERE chat = ? AND thread = ?)`, t.Chat, t.Thread)
	stored = sqlite.All[string](im.Tx, person+`(SELECT DISTINCT speaker FROM raw_memory WHERE source = ?)`, source)
	return incoming, stored
}

func nested(a, b []string) bool { return containsAll(a, b) || containsAll(b, a) }

// pairEdits pairs messages that differ in words but not in place or speaker, if
// something shows that they are one: a mark, an ID, or like words with the same messages on both sides.
func (im *importing) pairEdits(t thread, shifts []candidate, renamed map[string]string) (edits int) {
	type edit struct {
		N, Seen          int64
		Incoming, Stored string
		Text, Was        string
		Marked           bool
	}
	people := im.people()
	for _, s := range shifts {
		found := sqlite.All[edit](im.Tx, `
			SELECT i.n, k.id AS seen, i.speaker AS incoming, coalesce(k.speaker, i.speaker) AS stored,
				i.hasid OR i.edited OR k.edited AS marked, i.text, coalesce((SELECT raw_text FROM raw_memory WHERE dia_id = k.dia), i.text) AS was
			FROM incoming i CROSS JOIN known k ON k.id IN (
				SELECT id FROM (SELECT id FROM known WHERE tick = i.tick + ?3 LIMIT 50) UNION ALL SELECT id FROM known WHERE given = i.given UNION ALL SELECT id FROM known WHERE dia = i.dia)
			WHERE i.chat = ?1 AND i.thread = ?2 AND +k.tick = i.tick + ?3 AND NOT k.replaced
				AND i.n NOT IN (SELECT n FROM pair) AND k.id NOT IN (SELECT seen FROM pair)
				AND iif(i.hasid, k.given = i.given OR k.dia = i.dia, (k.second = i.second OR k.second = 0 OR i.second = 0) AND (i.edited OR k.edited
					OR i.thread = 0 AND i.time NOT LIKE '% 00:00:00%' AND (SELECT count(*) FROM pair WHERE n IN (i.n - 1, i.n + 1)) = 2))
			ORDER BY i.n, k.id`, t.Chat, t.Thread, s.Shift)
		for _, f := range found {
			if is := people.of(f.Incoming); cmp.Or(renamed[is], is) == people.of(f.Stored) && (f.Marked || alike(f.Text, f.Was)) {
				edits += int(im.Exec(`INSERT OR IGNORE INTO pair VALUES (?, ?, ?)`, f.N, f.Seen, im.attempt))
			}
		}
	}
	return edits
}

// alike reports whether half the words of the shorter text are in the other.
func alike(a, b string) bool {
	x, y := english.Words(a), english.NewSet(strings.Join(english.Words(b), " "))
	fewest := min(len(x), len(y))
	return 2*len(slices.DeleteFunc(x, func(word string) bool { return !y[word] })) >= fewest
}

// An agreement says how well two threads fit.
type agreement struct {
	Pairs, Texts      int     // messages with the same words, and how many of those words differ from each other
	Bytes             float64 // of those messages
	SameIDs, OtherIDs float64 // how many are written just as the stored one was; how many came with another ID
	First, Last       int64   // their incoming ticks
	Dialogue          bool    // two speakers each have several of those texts
	edits             int
	strangers         bool
	overlap           int  // the messages where both threads have some, on the side that has fewer
	fromStart         bool // both threads begin with the same message
	whole             bool // both threads begin and end together
}

func (im *importing) measureOverlap(t thread, stored candidate, a *agreement) {
	var span struct{ First, Last int64 }
	const of = ` FROM lacemem_seen WHERE source = ?1 AND thread = ?2`
	im.Get(&span, `SELECT (SELECT min(tick)`+of+`) - ?3 AS first, (SELECT max(tick)`+of+`) - ?3 AS last`, stored.Source, stored.Thread, stored.Shift)
	a.whole = span.First == t.First && span.Last == t.Last
	if stored.Name == DefaultSource && t.dated() { // it may hold other chats before and after
		span.First, span.Last = a.First, a.Last
	}
	a.fromStart = a.First == t.First && a.First == span.First
	im.Get(&a.overlap, `SELECT min(
		(SELECT count(*) FROM incoming WHERE chat = ?1 AND thread = ?2 AND tick BETWEEN ?3 AND ?4),
		(SELECT count(*) FROM known WHERE tick BETWEEN ?3 + ?5 AND ?4 + ?5 AND NOT replaced))`,
		t.Chat, t.Thread, max(t.First, span.First), min(t.Last, span.Last), stored.Shift)
}

// mostly reports whether the threads agree where they overlap. Chats with a
// model often begin alike, so undated ones have to agree longer.
func (a agreement) mostly(t thread) bool {
	if t.dated() {
		return 2*a.Pairs > a.overlap-a.edits && a.edits <= a.Pairs
	}
	return 4*a.Pairs >= 3*a.overlap
}

// convinces reports whether so much agreement is more than chance. The less
// there is, the more of all else has to be as it was.
func (a agreement) convinces(c chat, t thread, m match) bool {
	sameName := m.Name == c.name || m.Name == DefaultSource
	if a.Pairs == 0 {
		return a.edits == 1 && t.Messages == 1 && t.dated() && m.Name == c.name
	}
	if !t.dated() && a.OtherIDs > 0 && !c.guessed {
		return false // whoever names the source and the IDs knows best
	}
	unchanged := a.Pairs+a.edits >= a.overlap && len(m.renamed) == 0 && a.OtherIDs == 0 && (m.Shift == 0 || !t.dated() || int(a.SameIDs) == a.Pairs)
	// A few greetings may go to several friends, and a few rows into several files,
	// but two friends do not give the same replies at the same times.
	few, otherName := a.Texts < manyTexts && (!a.Dialogue || !t.dated()), !c.guessed && !sameName
	switch {
	case !a.mostly(t) || a.strangers, few && len(m.renamed) > 0 && !a.fromStart, few && otherName && (a.Pairs+a.edits < a.overlap || !a.fromStart):
		return false
	case a.Texts >= 3, a.Texts == 2 && (unchanged || a.Bytes >= 24):
		return true
	}
	return unchanged && (sameName || c.guessed && (t.dated() || a.whole))
}
