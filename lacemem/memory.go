// Package lacemem keeps one conversation in a SQLite file, in three layers.
//
//   - Raw holds every turn verbatim. Answers are written from it.
//   - Index holds atomic tuples, several a turn, which an [Extractor] draws.
//   - Edge links the tuples of one turn, and tuples that mean nearly the same.
//
// A [Memory] grows turn by turn, resumes a build that was interrupted, and may
// be shared by several processes. The Python EviMem's databases open read-only.
package lacemem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Options say how a memory is filled and searched.
type Options struct {
	// Extractor draws the tuples of new turns. Without one a memory can only be searched.
	Extractor Extractor
	// AnyExtractor lets the Extractor go on from tuples that another one drew.
	AnyExtractor bool
	// Embedder makes the vectors. Without one the search is by keywords alone,
	// and new turns wait for an Add that has one, even of no turns, or for [Precompute].
	Embedder model.Embedder
	// EmbedderNamed says that the user chose the Embedder, which is then trusted
	// to be the one behind a Python database. Otherwise [PythonEmbedder] is assumed.
	EmbedderNamed bool
	// Reranker sharpens the hybrid search. It may be nil.
	Reranker model.Reranker
	// Search is [DefaultSearch] if left zero.
	Search SearchConfig

	// Source, if set, is a fingerprint of the data that the memory is built
	// from. A file built from anything else is refused.
	Source string
	// MustExist makes a missing file an error instead of creating it.
	MustExist bool
	// Concurrency is how many model calls a build has in flight; 0 means 1.
	// What is built does not depend on it.
	Concurrency int
	// Progress may be nil.
	Progress Progress
}

// A Memory is an open database. It is safe for concurrent use.
type Memory struct {
	file *file
	opts Options

	addTurn chan struct{} // held by the one change that may run
	adding  atomic.Bool

	mu   sync.RWMutex
	view *view // nil until the first search

	timeline atomic.Pointer[timeline] // nil until the first listing
}

var _ memory.Store = (*Memory)(nil)

// Open opens the memory at path, creating it and its folder if need be. A file
// built from other data or with other models is refused with a [memory.MismatchError].
// A file that is refused for any reason is left as it was.
func Open(ctx context.Context, path string, opts Options) (*Memory, error) {
	if err := cmp.Or(opts.Search, DefaultSearch()).Validate(); err != nil {
		return nil, err
	}
	f, err := openFile(ctx, path, sqlite.Options{Create: !opts.MustExist})
	if err != nil {
		return nil, err
	}
	m := &Memory{file: f, addTurn: make(chan struct{}, 1)}
	if err := m.Configure(ctx, opts); err != nil {
		_ = f.close() // nothing was written
		return nil, err
	}
	return m, nil
}

// Configure replaces the options, for a caller that chooses them by what the file
// says. It must come before any search or change. After an error, close the memory.
func (m *Memory) Configure(ctx context.Context, opts Options) error {
	m.opts, m.opts.Search = opts, cmp.Or(opts.Search, DefaultSearch())
	m.file.byTuples = m.opts.Search.Method == MethodTuples
	return cmp.Or(m.opts.Search.Validate(), m.file.read(ctx, func(tx *transaction) {
		m.opts.Embedder = model.MatchPrefixes(opts.Embedder, tx.meta.embedder())
		m.checkOrigin(tx)
	}))
}

// checkOrigin refuses a file that these options would not have built.
func (m *Memory) checkOrigin(tx *transaction) {
	if tx.checkEmbedder(m.opts.Embedder, m.opts.EmbedderNamed); m.file.frozen {
		return
	}
	if source := m.opts.Source; source != "" && source != tx.meta.Source && tx.Bool(`SELECT 1 FROM raw_memory LIMIT 1`) {
		tx.Fail(tx.file.mismatch("data", tx.meta.Source, source))
	}
	m.checkExtractor(tx)
}

// Close releases the file.
func (m *Memory) Close() error {
	if err := m.file.close(); err != nil {
		return fmt.Errorf("closing %s: %w", m.file.path, err)
	}
	return nil
}

var (
	// ErrNotMemory is wrapped by the error for a SQLite file of some other program.
	ErrNotMemory = errors.New("a SQLite database, but not a LaceMem memory")
	// ErrNewerFormat is wrapped by the error for a file written by a later version.
	ErrNewerFormat = errors.New("written by a newer EviMem")
	// ErrNotFound is wrapped by the error for an ID that no turn has.
	ErrNotFound = errors.New("no turn has this id")
	// ErrReadOnly is wrapped by the error for a change to a Python database.
	ErrReadOnly = errors.New("the Python version's database, which is only read")
	// ErrConflict is wrapped by the error for a turn whose ID belongs to a different turn.
	ErrConflict = memory.ErrConflict
)

// An IncompleteError says that some model calls of a build failed. All the
// rest is stored, and the same Add or Precompute does only what is left.
type IncompleteError struct {
	Stage         Stage
	Failed, Total int   // in turns when extracting and texts when embedding; Failed includes any not tried
	Err           error // the first failure
}

func (e *IncompleteError) Error() string {
	unit := "texts"
	if e.Stage == Extracting {
		unit = "turns"
	}
	return fmt.Sprintf("%s failed for %d of %d %s, which a rerun takes up: %v", e.Stage, e.Failed, e.Total, unit, e.Err)
}

func (e *IncompleteError) Unwrap() error { return e.Err }

// A ConflictError names an ID that belongs to a different message. It wraps [ErrConflict].
type ConflictError struct{ ID string }

func (e *ConflictError) Error() string {
	return fmt.Sprintf("the id %q belongs to a different message", e.ID)
}

func (e *ConflictError) Unwrap() error { return ErrConflict }

// These checks keep one file from mixing two sources, extractors or embedders.

func (f *file) mismatch(what, stored, given string) error {
	return &memory.MismatchError{Path: f.path, What: what, Stored: stored, Given: given}
}

func (m *Memory) checkExtractor(tx *transaction) {
	extractor := m.opts.Extractor
	if extractor == nil || m.opts.AnyExtractor || tx.meta.Extractor == "" {
		return
	}
	// The rules of a later release go on from those of an earlier one.
	name := extractor.Name()
	byRules := strings.HasPrefix(name, localRules) && strings.HasPrefix(tx.meta.Extractor, localRules)
	if name != tx.meta.Extractor && !byRules {
		tx.Fail(tx.file.mismatch("extractor", tx.meta.Extractor, name))
	}
}

func (tx *transaction) checkEmbedder(embedder model.Embedder, named bool) {
	switch pair, ok := embedder.(model.ByLanguage); {
	case embedder == nil || tx.meta.Width == 0 || model.SameSpace(embedder.Name(), tx.meta.Embedder):
	case ok && model.SameSpace(pair.OtherName, tx.meta.Embedder):
	case tx.meta.Embedder != "" || !named && path.Base(embedder.Name()) != tx.meta.Assumed: // a gateway adds a prefix, as in "openai/"
		tx.Fail(tx.file.mismatch("embedder", cmp.Or(tx.meta.Embedder, tx.meta.Assumed+" (assumed)"), embedder.Name()))
	}
}

// checkWidth refuses a new vector that cannot be compared with the stored ones.
func (f *file) checkWidth(stored meta, embedder model.Embedder, width int) error {
	if stored.Width == 0 || stored.Width == width {
		return nil
	}
	const form = "%s (%d dimensions)"
	return f.mismatch("embedder", fmt.Sprintf(form, stored.embedder(), stored.Width), fmt.Sprintf(form, embedder.Name(), width))
}

// Info describes a database.
type Info struct {
	Python bool // made by the Python version, and so never added to
	Format int

	// Each is empty if the file does not record it or has nothing from it yet.
	Source, Extractor, Embedder string
	// EmbedderAssumed says that Embedder is only [PythonEmbedder] by default.
	EmbedderAssumed bool
	Width           int // of a vector; 0 while there are none

	Turns, Tuples, Edges int
	Unextracted          int // turns whose tuples are still to be drawn
	Unembedded           int // turns and tuples that are still to get a vector
	Dropped              int // tuples that were extracted but unusable
	// So far, a safety filter has kept BlockedTurns from the extractor, whose tuples
	// were then drawn by rule, and BlockedTexts from the embedder, which have no vector.
	BlockedTurns, BlockedTexts int
}

// The notes that hold those counts.
const blockedTurnsNote, blockedTextsNote = reservedNotes + "blocked_turns", reservedNotes + "blocked_texts"

func (tx *transaction) noteCount(key string) int {
	return int(tx.Int(`SELECT CAST(value AS INTEGER) FROM lacemem_note WHERE key = ?`, key))
}

func (tx *transaction) addToCount(key string, more int) {
	if more != 0 {
		tx.setNote(key, strconv.Itoa(tx.noteCount(key)+more))
	}
}

// Personal reports whether the file has turns from no named source, and so may
// be their only copy.
func (i Info) Personal() bool { return !i.Python && i.Turns > 0 && i.Source == "" }

// Inspect describes the database at path. It needs no model and writes nothing.
// A missing or empty file is an error that wraps [fs.ErrNotExist].
func Inspect(ctx context.Context, path string) (Info, error) {
	return examine(ctx, path, func(*transaction, Info) {})
}

// Verify reads every row of the database at path, and fails unless it is
// complete and every vector is sound. It needs no model and writes nothing.
func Verify(ctx context.Context, path string) (Info, error) {
	return examine(ctx, path, func(tx *transaction, info Info) {
		tx.CheckPages()
		for _, s := range tx.spansAfter(0) {
			tx.documents(s)
		}
		for _, table := range []string{turnTable, tupleTable} {
			for range tx.vectors(table, "true") { //nolint:revive // reading them is the check
			}
		}
		switch last := tx.lastLinkable(); {
		case info.Unextracted > 0:
			tx.Failf("%d of %d turns have not been extracted", info.Unextracted, info.Turns)
		case info.Unembedded > 0:
			tx.Failf("vectors missing: %d", info.Unembedded)
		case last > tx.meta.Linked:
			tx.Failf("%d turns lack their similarity edges", last-tx.meta.Linked)
		}
	})
}

func examine(ctx context.Context, path string, check func(*transaction, Info)) (info Info, err error) {
	f, err := openFile(ctx, path, sqlite.Options{ReadOnly: true})
	if err != nil {
		return Info{}, err
	}
	err = f.read(ctx, func(tx *transaction) {
		info = tx.info()
		check(tx, info)
	})
	return info, errors.Join(err, f.close())
}

// Remove deletes the memory at path, so that it can be built anew. It refuses
// any file that this package could not have built. A missing one is no error.
func Remove(ctx context.Context, path string) error {
	switch info, err := Inspect(ctx, path); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	case info.Python:
		return fmt.Errorf("%s is the Python version's database, which is never replaced: name another file", path)
	}
	return os.Remove(path)
}

// Info describes the file as it is now.
func (m *Memory) Info(ctx context.Context) (Info, error) {
	return readValue(ctx, m.file, (*transaction).info)
}

func (tx *transaction) info() Info {
	info := Info{
		Python: tx.file.python, Format: tx.meta.Format, Source: tx.meta.Source, Extractor: tx.meta.Extractor,
		Embedder: tx.meta.embedder(), EmbedderAssumed: tx.meta.embedder() != tx.meta.Embedder,
		Width: tx.meta.Width, Dropped: tx.meta.Dropped, Unembedded: tx.countToEmbed(tx.embedded(), false),
		BlockedTurns: tx.noteCount(blockedTurnsNote), BlockedTexts: tx.noteCount(blockedTextsNote),
	}
	tx.Get(&info, `SELECT (SELECT count(*) FROM raw_memory) AS turns, (SELECT count(*) FROM memory_index) AS tuples,
		(SELECT count(*) FROM memory_index_edge) AS edges, (SELECT count(*) FROM raw_memory WHERE NOT extracted) AS unextracted`)
	return info
}

// An Origin names the models that built a memory. Each is empty until the file
// has something from it.
type Origin struct{ Extractor, Embedder string }

// Origin is the part of [Memory.Info] that takes no counting.
func (m *Memory) Origin(ctx context.Context) (Origin, error) {
	return readValue(ctx, m.file, func(tx *transaction) Origin { return Origin{tx.meta.Extractor, tx.meta.embedder()} })
}

// Unfinished reports whether any turn lacks its tuples, and any text its vector.
func (m *Memory) Unfinished(ctx context.Context) (unextracted, unembedded bool, err error) {
	err = m.file.read(ctx, func(tx *transaction) {
		unextracted, unembedded = tx.unfinished()
		unembedded = unembedded && !tx.owesEdgeLayer() // the first search sees to that
	})
	return unextracted, unembedded, err
}

func (tx *transaction) unfinished() (unextracted, unembedded bool) {
	lacksVectors := func(table string) bool { return tx.Bool(`SELECT 1 FROM ` + table + ` WHERE embedding IS NULL`) }
	return tx.Bool(`SELECT 1 FROM raw_memory WHERE NOT extracted`), slices.ContainsFunc(tx.embedded(), lacksVectors)
}

// Turn returns the turn with an ID, or an error that wraps [ErrNotFound].
func (m *Memory) Turn(ctx context.Context, id string) (memory.Turn, error) {
	return readValue(ctx, m.file, func(tx *transaction) memory.Turn { return tx.knownTurn(id).Turn })
}

// Turns returns the Raw layer, in conversation order.
func (m *Memory) Turns(ctx context.Context) ([]memory.Turn, error) {
	rows, err := readValue(ctx, m.file, func(tx *transaction) []turnRow { return slices.Collect(tx.turns(`true`)) })
	return inOrderSpoken(turnsOf(rows)), err
}

// Lacking counts the turns that the memory does not hold under their ID and
// speaker. It tells how much a Python database, which takes no turns, leaves out.
func (m *Memory) Lacking(ctx context.Context, turns []memory.Turn) (int, error) {
	ids, err := m.notAmong(ctx, `true`, turns)
	return len(ids), err
}

// Unsearchable returns the IDs of those turns that no search can lead to: the
// ones that the memory lacks and, under [MethodTuples], the ones with no tuple.
func (m *Memory) Unsearchable(ctx context.Context, turns []memory.Turn) ([]string, error) {
	if !m.file.byTuples {
		return m.notAmong(ctx, `true`, turns)
	}
	return m.notAmong(ctx, fmt.Sprintf(`position IN (SELECT position / %d FROM memory_index)`, tuplesPerTurn), turns)
}

// notAmong returns the IDs of the turns that are not among those that meet an SQL
// condition. It compares speakers too, since every LoCoMo conversation has a D1:1.
// Texts cannot be compared: the Python version rewrites them.
func (m *Memory) notAmong(ctx context.Context, condition string, turns []memory.Turn) ([]string, error) {
	return readValue(ctx, m.file, func(tx *transaction) (ids []string) {
		speakers := sqlite.Map[string, string](tx.Tx, `SELECT dia_id AS key, speaker AS value FROM raw_memory WHERE `+condition)
		for _, t := range turns {
			if speaker, ok := speakers[t.ID]; !ok || tx.people().of(speaker) != tx.people().of(t.Speaker) {
				ids = append(ids, t.ID)
			}
		}
		return ids
	})
}

// reservedNotes begins the keys of this package's notes.
const reservedNotes = "lacemem."

// Note returns what SetNote stored under a key, or "".
func (m *Memory) Note(ctx context.Context, key string) (string, error) {
	return readValue(ctx, m.file, func(tx *transaction) string { return tx.note(key) })
}

// SetNote keeps a value of the caller's in the file. An empty one removes the
// note. Keys that begin with "lacemem." are reserved.
func (m *Memory) SetNote(ctx context.Context, key, value string) error {
	if strings.HasPrefix(key, reservedNotes) {
		return fmt.Errorf("the key %.80q is reserved, as are all that begin with %q", key, reservedNotes)
	}
	if stored, err := m.Note(ctx, key); err != nil || stored == value {
		return err
	}
	return m.file.write(ctx, func(tx *transaction) { tx.setNote(key, value) })
}

func (tx *transaction) note(key string) string {
	return tx.Text(`SELECT value FROM lacemem_note WHERE key = ?`, key)
}

func (tx *transaction) setNote(key, value string) {
	if value == "" {
		tx.Exec(`DELETE FROM lacemem_note WHERE key = ?`, key)
	} else {
		tx.Exec(`INSERT OR REPLACE INTO lacemem_note VALUES (?, ?)`, key, value)
	}
}
