package lacemem

import (
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

// Each note holds the generation of a removal.
const (
	removalNote    = "lacemem.removal"    // the latest
	unscrubbedNote = "lacemem.unscrubbed" // one whose bytes may still lie in the file's unused space
)

// migratedNote says that format 1 wrote the file, and so may have left text in any unused byte.
const migratedNote = "lacemem.migrated"

// Forget removes turns, and all that was made with them in sight: their history,
// tuples, vectors and edges, and those of the turns around them, which are then
// made again. No unused byte of the file keeps their text.
//
// If an ID is unknown nothing is removed, and the error wraps [ErrNotFound]. That
// of a turn which was forgotten before is no error, so a call can be repeated.
// Once the turns are gone, any error is a [RebuildError].
func (m *Memory) Forget(ctx context.Context, ids []string) error {
	gone, err := m.change(ctx, func() error {
		if len(ids) == 0 {
			return nil
		}
		if err := m.file.write(ctx, func(tx *transaction) { tx.forgetTurns(ids) }); err != nil {
			return err
		}
		m.dropView()
		m.timeline.Store(nil)
		return m.file.scrub(context.WithoutCancel(ctx))
	})
	if gone && len(ids) > 0 && err != nil {
		return &RebuildError{err}
	}
	return err
}

// A RebuildError says that turns were forgotten, but that those around them
// lack their tuples or vectors until the next Add.
type RebuildError struct{ Err error }

func (e *RebuildError) Error() string {
	return fmt.Sprintf("the turns are forgotten, but those around them are not indexed again until the next add: %v", e.Err)
}

func (e *RebuildError) Unwrap() error { return e.Err }

// invalidation takes away what was made with the turns in sight whose positions
// are in the JSON list ?1. A batch saw its own turns and the few before it; a
// turn's passage, the turn before it.
var invalidation = fmt.Sprintf(`
UPDATE raw_memory SET extracted = 0 WHERE position IN (SELECT position FROM (
	SELECT DISTINCT near.batch AS first FROM json_each(?1) gone, raw_memory near WHERE near.position IN (
		SELECT position FROM raw_memory WHERE position >= gone.value ORDER BY position LIMIT 1 + %d)
) CROSS JOIN raw_memory ON position BETWEEN first AND first + %[3]d AND batch = first);
UPDATE raw_memory SET embedding = NULL WHERE position IN (SELECT value FROM json_each(?1) UNION
	SELECT (SELECT min(position) FROM raw_memory WHERE position > gone.value) FROM json_each(?1) gone);
DELETE FROM memory_index_edge WHERE src_id IN (SELECT id %[2]s) OR dst_id IN (SELECT id %[2]s);
DELETE FROM memory_index WHERE position IN (SELECT position %[2]s)`,
	contextTurns, fmt.Sprintf(`FROM (SELECT position * %d AS first FROM raw_memory WHERE NOT extracted)
		CROSS JOIN memory_index ON position BETWEEN first AND first + %[1]d - 1`, tuplesPerTurn), usualBatchTurns+leastBatchTurns)

// removal deletes the turns in ?1. A source that is left empty loses its name,
// which may be a title drawn from those turns.
const removal = `
DELETE FROM raw_memory WHERE position IN (SELECT value FROM json_each(?1));
DELETE FROM lacemem_history WHERE position IN (SELECT value FROM json_each(?1));
UPDATE lacemem_seen SET position = NULL WHERE position IN (SELECT value FROM json_each(?1));
UPDATE lacemem_source SET name = NULL WHERE NOT EXISTS (SELECT 1 FROM raw_memory WHERE source = lacemem_source.id)`

func (tx *transaction) forgetTurns(ids []string) {
	var positions []int64
	for _, id := range ids {
		if tx.positionOf(id) == 0 && tx.wasForgotten(idDigest(id)) {
			continue
		}
		row := tx.knownTurn(id)
		for _, version := range append(tx.history(id), Version{Text: row.Text}) {
			row.Text = version.Text
			tx.Exec(`INSERT OR REPLACE INTO lacemem_forgotten VALUES (?, 1), (?, 1)`, turnDigest(row.Turn), idDigest(id))
		}
		for _, digest := range paragraphDigests(row) {
			tx.Exec(`INSERT OR REPLACE INTO lacemem_forgotten VALUES (?, 1)`, []byte(digest))
		}
		tx.setGapAfter(tx.seenAt(row.Position), true)
		positions = append(positions, row.Position)
	}
	tx.retract(nil, positions)
}

// retract is invalidate for texts that are to leave the file, which it has scrubbed.
func (tx *transaction) retract(changed, removed []int64) {
	if len(changed)+len(removed) > 0 {
		tx.invalidate(changed, removed)
		tx.setNote(unscrubbedNote, tx.note(removalNote))
	}
}

// invalidate takes away all that was made from turns which were changed or are
// to be removed, and removes the latter.
func (tx *transaction) invalidate(changed, removed []int64) {
	all := slices.Concat(changed, removed)
	tx.Exec(invalidation, jsonList(all))
	tx.Exec(removal, jsonList(removed))
	tx.meta.Source = ""
	tx.meta.Generation++
	tx.unlinkAround(all)
	tx.setNote(removalNote, strconv.FormatInt(tx.meta.Generation, 10))
}

func jsonList(positions []int64) string {
	return strings.ReplaceAll(fmt.Sprint(positions), " ", ",")
}

// scrub clears the file's unused bytes if something was removed since it last did.
func (f *file) scrub(ctx context.Context) error {
	var pending, migrated string
	err := f.read(ctx, func(tx *transaction) { pending, migrated = tx.note(unscrubbedNote), tx.note(migratedNote) })
	if err != nil || pending == "" {
		return err
	}
	if err := sqlite.Scrub(f.db, migrated != ""); err != nil {
		return fmt.Errorf("forgotten text may remain until the next add or forget, in unused parts of %w", f.explain(err))
	}
	return f.write(ctx, func(tx *transaction) {
		tx.Exec(`DELETE FROM lacemem_note WHERE key = ? AND value = ? OR key = ?`, unscrubbedNote, pending, migratedNote)
	})
}

// turnDigest knows a forgotten turn if it comes again under its ID.
func turnDigest(t memory.Turn) []byte {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q%q%q", t.ID, t.Text, t.Caption))
	return sum[:8]
}

// paragraphDigest knows a paragraph of a note by its own words and its day, under any title.
func paragraphDigest(text string, at time.Time) string {
	return string(names.Fingerprint("paragraph", strings.Join(strings.Fields(text), " "), at.Format(time.DateOnly))[:8])
}

// paragraphDigests are those that a stored turn may have, since nothing says whether its first line is a title.
func paragraphDigests(row turnRow) []string {
	if row.RawSpeaker != string(memory.User) {
		return nil
	}
	digests := []string{paragraphDigest(row.Text, row.At)}
	if _, untitled, _ := strings.Cut(row.Text, "\n"); untitled != "" {
		digests = append(digests, paragraphDigest(untitled, row.At))
	}
	return digests
}

// keepOutRetitled marks the forgotten paragraphs of a note whose name, title or headings have changed.
// "2 eggs" may be in any note, so most of the others must be known too, and some be stored or all be forgotten.
func (im *importing) keepOutRetitled(chat int) {
	var all []string
	gone := map[int]string{}     // digests, by the message's number
	inPlace := map[string]bool{} // still under the old title, so the same words under another are a paragraph of their own
	for row := range sqlite.Rows[incomingRow](im.Tx, `SELECT n, dia AS id, time, bare FROM incoming WHERE chat = ? AND hasid AND bare <> ''`, chat) {
		digest := paragraphDigest(row.Bare, im.timeOf(row.turnRow))
		all = append(all, digest)
		if im.wasForgotten([]byte(digest)) {
			gone[row.N] = digest
			inPlace[digest] = inPlace[digest] || im.wasForgotten(idDigest(row.ID))
		}
	}
	retitled := lo.OmitBy(gone, func(_ int, digest string) bool { return inPlace[digest] })
	if len(retitled) == 0 {
		return
	}
	stored := lo.CountBy(all, im.holdsParagraph)
	if len(gone) == len(all) || stored > 0 && 2*(stored+len(gone)) > len(all) {
		for n := range retitled {
			im.Exec(`UPDATE incoming SET forgotten = 1 WHERE n = ?`, n)
		}
	}
}

// holdsParagraph reads the stored paragraphs only when it is first asked, which few imports do.
func (im *importing) holdsParagraph(digest string) bool {
	if im.paragraphs == nil {
		im.paragraphs = map[string]bool{}
		for row := range im.turns(`speaker = ?`, memory.User) {
			for _, held := range paragraphDigests(row) {
				im.paragraphs[held] = true
			}
		}
	}
	return im.paragraphs[digest]
}

func idDigest(id string) []byte { return names.Fingerprint(id)[:8] }

func (tx *transaction) wasForgotten(digest []byte) bool {
	return tx.Bool(`SELECT 1 FROM lacemem_forgotten WHERE digest = ?`, digest)
}

// rareTurns is the most other turns that a word may be in and still give something away.
const rareTurns = 5

var (
	hasDigit = regexp.MustCompile(`\d`)
	year     = regexp.MustCompile(`^(19|20)\d\d$`)
)

// Echoes returns the other turns that seem to repeat what these say, in the order spoken.
func (m *Memory) Echoes(ctx context.Context, ids []string) ([]memory.Turn, error) {
	return readValue(ctx, m.file, func(tx *transaction) (echoes []memory.Turn) {
		v := newView(tx, MethodHybrid, false)
		v.load(tx)
		going := map[int]memory.Turn{}
		for _, id := range ids {
			if i, ok := v.index.WithKey(tx.positionOf(id)); ok {
				going[i] = tx.turnAt(v.index.Key(i)).Turn
			}
		}
		for _, i := range echoesOf(v.index, going, english.Terms(strings.Join(slices.Concat(tx.rawSpeakers(), tx.speakers()), "\n"))) {
			echoes = append(echoes, tx.turnAt(v.index.Key(i)).Turn)
		}
		return echoes
	})
}

func echoesOf(x *search.Index, going map[int]memory.Turn, names []string) []int {
	order, echoes, holders := x.Order(), map[int]bool{}, map[string][]int{} // the turns that stay, by term
	for _, name := range names {
		holders[name] = nil
	}
	for i, t := range going {
		terms, shared := slices.Compact(slices.Sorted(slices.Values(english.Terms(t.Text+"\n"+t.Caption)))), map[int]int{}
		for _, term := range terms {
			if _, known := holders[term]; !known {
				holders[term] = slices.DeleteFunc(x.Holders(term), func(other int) bool { _, goes := going[other]; return goes })
			}
			isCode := len(term) >= 4 && hasDigit.MatchString(term) && !year.MatchString(term)
			if !isCode && len(holders[term]) > 20*rareTurns {
				continue
			}
			for _, other := range holders[term] {
				shared[other]++
				later := order.Rank(other) - order.Rank(i)
				replies := later > 0 && later <= 2 && order.Place(other) == order.Place(i)+later
				if isCode || replies && len(holders[term]) <= rareTurns || shared[other] >= 2 && 3*shared[other] >= 2*len(terms) {
					echoes[other] = true
				}
			}
		}
	}
	return slices.SortedFunc(maps.Keys(echoes), func(a, b int) int { return order.Rank(a) - order.Rank(b) })
}
