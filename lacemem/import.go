package lacemem

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

// ImportOptions say how a file's messages are stored. The zero value suits most.
type ImportOptions struct {
	// Restore takes back the turns that were forgotten.
	Restore bool
	// ZoneGiven says that the user named the file's zone. Its times then replace
	// those of its stored turns.
	ZoneGiven bool
	// OrderGiven says the same of the order of day and month, which corrects a
	// chat that was stored with the other order.
	OrderGiven bool
	// Rename gives a chat that is stored under another name the one that it has now.
	Rename bool
	// Prefix and a slash go before the ID and the session of each new turn.
	Prefix string
	// User is the speaker who made the export, if the file does not show it.
	User string
	// State is what [Memory.State] returned for the memory that the messages come from.
	State []byte
	// Each, if not nil, hears what becomes of each message, by its place in the
	// file from 0. What it heard is void if nothing is stored in the end.
	Each func(place int, r Result)
}

// A Result says what became of a message, and the ID of its turn.
type Result struct {
	ID      string
	Outcome Outcome
}

// An Outcome is what became of a message.
type Outcome int

// The outcomes.
const (
	New       Outcome = iota
	Present           // stored before
	Forgotten         // not stored, since it was forgotten
	Edited            // its text replaced the stored one
	Redated           // its time replaced the stored one
	Withdrawn         // removed, since the chat has gone on along another branch
	outcomes
)

// Imported counts the messages of a file by [Outcome].
type Imported [outcomes]int

// Import stores the messages of a file that are new, and indexes them as Add
// does. It stores all of them or none, and can be called once for in.
//
// Each chat gets a source. One that is stored already is known by its messages,
// whatever its name, its speakers' names or its clock are now. What Import
// reports holds even if it also returns the error of a model.
func (m *Memory) Import(ctx context.Context, in *Incoming, opts ImportOptions) (counts Imported, err error) {
	var carried state
	if opts.State != nil {
		if err := json.Unmarshal(opts.State, &carried); err != nil {
			return counts, fmt.Errorf("memory_state is not as iris export wrote it: %w", err)
		}
	}
	_, err = m.change(ctx, func() error {
		// A migration must come first: its new tables would go to the scratch database.
		if err := m.writeTurns(ctx, m.file, (*transaction).migrate); err != nil {
			return err
		}
		// With the memory attached, one transaction sees both databases.
		path, err := filepath.Abs(m.file.path)
		if in.file.path = m.file.path; err == nil {
			// Its indexes of hashes are written all over, which 32 MiB of cache absorbs.
			_, err = in.file.db.Exec(`ATTACH ? AS memory; PRAGMA memory.secure_delete = 1; PRAGMA memory.cache_size = -32768; PRAGMA memory.`+sqlite.LateSpill, path)
		}
		if err != nil {
			return m.file.explain(err)
		}
		im := importing{Incoming: in, opts: opts, ctx: ctx, progress: m.opts.Progress, claimed: map[int64]bool{}, corrected: map[int64]bool{}, numbered: map[string]int{}}
		if err := m.writeTurns(ctx, in.file, func(tx *transaction) { im.run(tx, carried) }); err != nil {
			return err
		}
		counts = im.counts
		return m.file.scrub(context.WithoutCancel(ctx))
	})
	return counts, err
}

// An importing is one Import under way.
type importing struct {
	*Incoming
	*transaction
	opts        ImportOptions
	ctx         context.Context
	inserter    *inserter
	progress    Progress
	done, total int // messages

	attempt          int             // counts the threads that were tried
	branched         bool            // the chat at hand withdraws a stored turn, so it may have gone back to another branch
	claimed          map[int64]bool  // the sources that earlier chats of this file went to
	numbered         map[string]int  // the last number tried after each name
	changed, removed []int64         // positions
	corrected        map[int64]bool  // positions; see correctMisread
	format1Forgotten map[string]bool // digests
	paragraphs       map[string]bool // digests; see holdsParagraph
	counts           Imported
}

func (im *importing) run(tx *transaction, carried state) {
	im.transaction = tx
	owners := im.settleUser(carried.User)
	tx.takeState(carried)
	before := tx.lastPosition()
	im.inserter = tx.newInserter()
	im.correctMisread()
	im.format1Forgotten = sqlite.Map[string, bool](tx.Tx, `SELECT digest AS key, 1 AS value FROM lacemem_forgotten WHERE NOT seen`)
	im.total = int(tx.Int(`SELECT count(*) FROM incoming`))
	im.report()
	for _, number := range sqlite.All[int](tx.Tx, `SELECT chat FROM incoming GROUP BY chat ORDER BY min(instant), chat`) {
		im.importChat(number)
	}
	im.inserter.close()
	if tx.lastPosition() > before { // an export that brings no turn is an old one, and so are its names
		for name, person := range carried.Aliases {
			tx.join(tx.people().of(person), name)
		}
	}
	tx.retract(im.changed, im.removed)
	tx.joinUser(owners...)
}

// settleUser fixes whom the user's name means before the file can bring a
// namesake, and returns the names that may be the user's too.
func (im *importing) settleUser(carried string) []string {
	im.completeUser()
	user, speakers := cmp.Or(im.note(userNote), im.opts.User), im.speakers()
	owner := slices.IndexFunc(im.owners, func(name string) bool { return names.Fits(user, name) })
	if owner >= 0 && !slices.Contains(speakers, im.personNamed(user)) {
		im.setNote(userNote, im.owners[owner])
	}
	given := im.opts.User
	if names.Fits(given, im.note(userNote)) {
		given = ""
	}
	if user != "" && slices.Contains(speakers, im.people().of(carried)) {
		carried = "" // see takeState
	}
	return slices.DeleteFunc(append([]string{given, carried}, im.owners...), func(name string) bool { return name == "" })
}

// A destination says where the new messages of a thread go.
type destination struct {
	recognised bool
	redate     bool          // the file's times replace the stored ones
	shift      time.Duration // brings the file's clock to the stored one
	session    string        // the stored name of an undated one
	wallShift  time.Duration // the same for the times as they are written; see forgottenInFormat1
}

func (im *importing) importChat(number int) {
	im.Exec(`DELETE FROM pair`)
	c, anyStored := im.chats[number], im.Bool(`SELECT 1 FROM lacemem_seen LIMIT 1`)
	threads := sqlite.All[thread](im.Tx, `SELECT chat, thread, min(tick) AS first, max(tick) AS last, count(*) AS messages
		FROM incoming WHERE chat = ? GROUP BY thread ORDER BY min(n)`, number)
	destinations := map[int64]destination{}
	matches := im.withdraw(number)
	for i := 0; i < len(threads) && anyStored; i++ {
		if found := im.recogniseInEitherOrder(c, threads[i]); len(found) > 0 {
			destinations[threads[i].Thread] = im.destinationOf(threads[i], found[0])
			matches = append(matches, found...)
		}
		im.Fail(im.ctx.Err())
	}
	if im.Err() != nil {
		return
	}
	if !im.opts.Restore && im.inserter.anyForgotten {
		im.keepOutRetitled(number)
	}
	source := im.sourceFor(c, threads[0], matches)
	// A memory's export that brings no message is an old one, and so are its names.
	if im.opts.State == nil || im.Bool(`SELECT 1 FROM incoming WHERE chat = ? AND n NOT IN (SELECT n FROM pair)`, number) {
		for _, m := range matches {
			im.joinRenamed(m.renamed)
		}
	}
	im.claimed[source.id] = source.name != DefaultSource
	// Sessions by their first time, and turns by time within each.
	const asSpoken = `SELECT n FROM incoming WHERE chat = ? WINDOW session AS (PARTITION BY session)
		ORDER BY min(instant) OVER session, min(n) OVER session, instant, n`
	for r := range sqlite.Rows[struct{ N int64 }](im.Tx, asSpoken, number) {
		im.Fail(im.ctx.Err())
		row := im.message(r.N)
		im.importMessage(row, source, destinations[row.Thread])
		im.done++
		im.report()
	}
}

func (im *importing) report() {
	const step = 1000
	if im.Err() == nil && im.total >= step && (im.done%step == 0 || im.done == im.total) {
		im.progress.report(Storing, im.done, im.total)
	}
}

// recogniseInEitherOrder also finds a chat that was stored with day and month mistaken.
func (im *importing) recogniseInEitherOrder(c chat, t thread) []match {
	matches := im.recognise(c, t)
	if len(matches) > 0 || !im.opts.OrderGiven || !t.dated() {
		return matches
	}
	im.Exec(`UPDATE incoming SET tick = swapped WHERE chat = ? AND thread = 0`, t.Chat)
	im.Get(&t, `SELECT min(tick) AS first, max(tick) AS last FROM incoming WHERE chat = ? AND thread = 0`, t.Chat)
	matches = im.recognise(c, t)
	for i := range matches {
		matches[i].swapped = true
	}
	return matches
}

func (im *importing) destinationOf(t thread, m match) (d destination) {
	// No change of zone moves a message so far: its ID has come with another date.
	moved := max(m.Shift, -m.Shift) > 2*zoneReach
	d.recognised, d.redate = true, t.dated() && (im.opts.ZoneGiven || m.swapped || moved)
	if !t.dated() {
		im.Get(&d.session, `SELECT r.session FROM lacemem_seen s CROSS JOIN raw_memory r ON r.position = s.position
			WHERE s.source = ? AND s.thread = ? LIMIT 1`, m.Source, m.Thread)
		return d
	}
	var minutes struct{ Shift, Wall time.Duration }
	im.Get(&minutes, `SELECT s.tick - i.tick AS shift, coalesce((SELECT unixepoch(substr(record_time, 1, 16)) - unixepoch(substr(i.time, 1, 16))
		FROM raw_memory WHERE position = s.position), 0) / 60 AS wall FROM incoming i CROSS JOIN pair p ON p.n = i.n
		CROSS JOIN lacemem_seen s ON s.id = p.seen WHERE i.chat = ? AND i.thread = ? ORDER BY i.tick DESC LIMIT 1`, t.Chat, t.Thread)
	if d.wallShift = minutes.Wall * time.Minute; !d.redate {
		d.shift = minutes.Shift * time.Minute
	}
	return d
}

// withdraw removes a chat's turns that lie on a branch which was edited away,
// and returns the source that held them, if any.
func (im *importing) withdraw(chat int) []match {
	type located struct {
		candidate
		Position int64
	}
	turns := sqlite.All[located](im.Tx, `SELECT s.position, s.source, (SELECT name FROM lacemem_source WHERE id = s.source) AS name
		FROM withdrawn w CROSS JOIN raw_memory r ON r.dia_id IN (w.dia, ? || '/' || w.dia) CROSS JOIN lacemem_seen s ON s.position = r.position
		WHERE w.chat = ? AND +s.words = w.words AND NOT s.replaced`, im.opts.Prefix, chat)
	for _, t := range turns {
		im.removed = append(im.removed, t.Position)
		im.counts[Withdrawn]++
		im.Exec(`UPDATE lacemem_seen SET replaced = 1 WHERE position = ?`, t.Position)
	}
	if im.branched = len(turns) > 0; !im.branched {
		return nil
	}
	return []match{{candidate: turns[0].candidate}}
}

// joinRenamed lets each person go by the newer name, except the user.
func (im *importing) joinRenamed(renamed map[string]string) {
	user := im.note(userNote)
	for is, was := range renamed {
		if was == user {
			is, was = was, is
		}
		im.join(is, was)
	}
}

type source struct {
	id    int64
	name  string
	isNew bool
	given string // the name that the file gave, which another source may have
	// unnamed says that it has no turn yet. Its name is stored only with one, since the chat may have been forgotten whole.
	unnamed bool
}

func (im *importing) storeName(s source) {
	if s.unnamed {
		im.Exec(`UPDATE lacemem_source SET name = ? WHERE id = ? AND name IS NULL`, s.name, s.id)
	}
}

// sourceFor returns the source that a chat was recognised in, or else the one
// that it names. A name that was only guessed may be another chat's.
func (im *importing) sourceFor(c chat, first thread, matches []match) source {
	if i := slices.IndexFunc(matches, func(m match) bool { return m.Name != DefaultSource }); i >= 0 {
		s := source{id: matches[i].Source, name: matches[i].Name}
		if s.name == "" {
			s.name, s.unnamed = im.freeName(c.name), true
		} else if im.opts.Rename && s.name != c.name {
			im.meta.Generation++
			s.name = im.freeName(c.name)
			im.Exec(`UPDATE lacemem_source SET name = ? WHERE id = ?`, s.name, s.id)
		}
		return s
	}
	if id := im.findSource(c.name); id >= 0 && (!c.guessed || first.dated() && im.continues(first, id)) {
		return source{id: id, name: c.name, given: c.name}
	}
	return source{id: im.newSource(nil), name: im.freeName(c.name), isNew: true, unnamed: true, given: c.name}
}

// continues reports whether a chat in days is another period of a source: the same people, at other times.
func (im *importing) continues(t thread, source int64) bool {
	apart := im.Bool(`SELECT NOT EXISTS (SELECT 1 FROM lacemem_seen WHERE source = ?1 AND thread = 0 AND tick BETWEEN ?2 AND ?3)
		AND NOT EXISTS (SELECT 1 FROM incoming WHERE chat = ?4 AND session <> substr(time, 1, 10))`, source, t.First, t.Last, t.Chat)
	return apart && nested(im.bothSpeakers(t, source))
}

// freeName numbers a name that another source has.
func (im *importing) freeName(wanted string) string {
	im.numbered[wanted] = max(im.numbered[wanted], 1)
	name := wanted
	for im.findSource(name) >= 0 {
		im.numbered[wanted]++
		name = fmt.Sprintf("%s (%d)", wanted, im.numbered[wanted])
	}
	return name
}

type incomingRow struct {
	turnRow
	N             int
	Thread, Seen  int64 // Seen is the row that it was paired with, or 0
	Edited, HasID bool  // HasID: the file gave its ID
	Forgotten     bool  // so it was in a chat that this one resembles
	Bare          string
}

// message returns the nth of the file.
func (im *importing) message(n int64) incomingRow {
	row := sqlite.One[incomingRow](im.Tx, `SELECT n, thread, edited, hasid, dia AS id, speaker, session, time, role, dateorder, aftergap,
		metadata, caption, text, bare, forgotten, coalesce((SELECT seen FROM pair WHERE pair.n = incoming.n), 0) AS seen FROM incoming WHERE n = ?`, n)
	row.At = im.timeOf(row.turnRow)
	return row
}

func (im *importing) importMessage(row incomingRow, from source, to destination) {
	t := row.Turn
	t.Source = from.name
	if to.shift != 0 {
		if t.At = t.At.Add(to.shift); t.Session == row.At.Format(time.DateOnly) {
			t.Session = t.At.Format(time.DateOnly)
		}
	}
	if prefix := im.opts.Prefix; prefix != "" {
		t.ID, t.Session = prefix+"/"+t.ID, prefix+"/"+t.Session
	}
	t.Session = cmp.Or(to.session, t.Session)
	seen := newSeenRow(t)
	seen.Source, seen.Given, seen.Edited = from.id, hash(row.ID), row.Edited

	var stored seenRow
	if row.Seen != 0 {
		im.Get(&stored, seenRows+`id = ?`, row.Seen)
	}
	// A text that an update replaced was forgotten with its turn.
	forgotten := stored.ID != 0 && (!stored.Replaced || im.wasForgotten(turnDigest(t)))
	var outcome Outcome
	switch {
	case stored.Position != 0:
		outcome = im.update(&t, seen, stored, from, to.redate)
	case stored.Replaced && !forgotten && !im.branched:
		outcome = Present
	case forgotten && !im.opts.Restore:
		if outcome = Forgotten; stored.Words != seen.Words {
			seen.Tick, seen.Replaced = stored.Tick, true
			im.saveSeen(seen)
		}
	default:
		if stored.ID != 0 {
			seen.ID, seen.Tick = stored.ID, stored.Tick
		}
		outcome = im.insert(&t, seen, row, from, to)
	}
	if im.counts[outcome]++; im.opts.Each != nil && im.Err() == nil {
		im.opts.Each(row.N-1, Result{t.ID, outcome})
	}
}

// update brings a stored turn up to date with the message that it was paired
// with, and gives t the turn's ID.
func (im *importing) update(t *memory.Turn, seen, stored seenRow, from source, redate bool) (outcome Outcome) {
	old := im.turnAt(stored.Position)
	if old.Position == 0 {
		im.Failf("the record of its messages names a turn that is missing")
	}
	if t.ID, outcome = old.ID, Present; im.corrected[stored.Position] {
		outcome = Edited
	}
	if old.Source == DefaultSource && old.Source != from.name {
		stored.Source = from.id
		im.storeName(from)
		im.meta.Generation++
		im.Exec(`UPDATE lacemem_seen SET source = ? WHERE position = ?`, from.id, stored.Position)
		im.Exec(`UPDATE raw_memory SET source = ?, date_order = ? WHERE position = ?`, from.id, t.DateOrder, stored.Position)
	}
	switch {
	case seen.Words == stored.Words:
	case stored.Edited && !seen.Edited: // an older export, whose text is remembered and undoes nothing
		stored.ID, stored.Replaced, stored.Words, stored.Edited = 0, true, seen.Words, false
		im.saveSeen(stored)
	default:
		outcome = Edited
		im.replaceText(stored, *t, seen.Edited)
	}
	const toTheMinute = "2006-01-02 15:04-07:00"
	if redate && old.At.Format(toTheMinute) != t.At.Format(toTheMinute) {
		if outcome == Present {
			outcome = Redated
		}
		if old.Session == old.At.Format(time.DateOnly) {
			old.Session = t.At.Format(time.DateOnly)
		}
		im.Exec(`UPDATE raw_memory SET record_time = ?1, update_time = ?1, session = ?2, date_order = ?3 WHERE position = ?4`,
			formatTime(t.At), old.Session, t.DateOrder, stored.Position)
		im.Exec(`UPDATE lacemem_seen SET tick = ?, session = ? WHERE position = ?`, seen.Tick, hash(old.Session), stored.Position)
	}
	if outcome != Present {
		im.changed = append(im.changed, stored.Position)
	}
	return outcome
}

// insert stores a message that was paired with no turn, unless its ID shows that
// it is known all the same. An ID that another turn has is made to differ.
func (im *importing) insert(t *memory.Turn, seen seenRow, row incomingRow, from source, to destination) Outcome {
	if !im.opts.Restore && im.inserter.anyForgotten && im.isForgotten(*t, row, from, to) {
		im.placeLast(&seen)
		im.saveSeen(seen)
		return Forgotten
	}
	for id, n := t.ID, 1; ; n++ {
		switch other, taken := im.findTurn(t.ID); {
		case !taken:
			im.storeName(from)
			im.inserter.add(*t, seen)
			return New
		case other.Source == t.Source && wordsHash(other) == seen.Words && (row.HasID && to.recognised || !to.recognised && other.Speaker == t.Speaker && other.At.Equal(t.At)):
			return Present
		case row.HasID && n == 1:
			t.ID = from.name + "/" + id
		default:
			t.ID = memory.NthID(id+from.name, n)
		}
	}
}

// isForgotten knows a forgotten message in a chat that was not recognised: by
// the messages around it, by its ID or, if it is undated, by its words and the chat's name.
func (im *importing) isForgotten(t memory.Turn, row incomingRow, from source, to destination) bool {
	if found := row.Forgotten || im.forgottenInFormat1(t, row, to); found || to.recognised {
		return found
	}
	if from.isNew {
		// A source that was forgotten whole has no name to go by, so an ID from the file must do.
		return im.Bool(`SELECT 1 FROM lacemem_seen s CROSS JOIN lacemem_source c ON c.id = s.source WHERE words = ? AND +position IS NULL
			AND (thread <> 0 AND ? AND NOT replaced AND c.name = ? OR c.name IS NULL AND ? AND +given = ?)`,
			wordsHash(t), t.At.IsZero(), from.given, row.HasID, hash(row.ID))
	}
	return im.wasForgotten(turnDigest(t)) || im.wasForgotten(turnDigest(row.Turn)) // with its prefix, or without
}
