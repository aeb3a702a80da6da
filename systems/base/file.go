// Package base is what a memory system stands on, so that it needs no storage
// of its own.
//
// A [File] keeps a conversation's turns, the records that a system derives from
// them, and vectors, in one SQLite file. A [Store] joins a file to the system's
// [Method] and does the locking. An [Index] searches turns or records.
package base

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"sync"
	"sync/atomic"

	"github.com/jmoiron/sqlx"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Format is the version of the file format that this package writes.
const Format = 2

const schema = `
CREATE TABLE system_meta (format INTEGER NOT NULL, system TEXT NOT NULL, recipe TEXT NOT NULL,
	embedder TEXT NOT NULL, source TEXT NOT NULL, revision INTEGER NOT NULL);
CREATE TABLE turns (position INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, session TEXT NOT NULL,
	speaker TEXT NOT NULL, text TEXT NOT NULL, caption TEXT NOT NULL, metadata TEXT NOT NULL,
	seconds INTEGER NOT NULL, nanos INTEGER NOT NULL, zone INTEGER NOT NULL);
CREATE TABLE records (position INTEGER PRIMARY KEY, kind TEXT NOT NULL, id TEXT NOT NULL, body TEXT NOT NULL, UNIQUE (kind, id));
CREATE TABLE marks (name TEXT PRIMARY KEY, value INTEGER NOT NULL);
CREATE TABLE vectors (digest BLOB PRIMARY KEY, vector BLOB NOT NULL);`

// toFormat2 completes the schema of a new file, and brings one of format 1 up to
// date at its first change. Until then that is read as it is.
const toFormat2 = `
ALTER TABLE turns ADD COLUMN source TEXT NOT NULL DEFAULT '';
ALTER TABLE turns ADD COLUMN role TEXT NOT NULL DEFAULT '';
ALTER TABLE turns ADD COLUMN date_order TEXT NOT NULL DEFAULT '';
ALTER TABLE turns ADD COLUMN after_gap INTEGER NOT NULL DEFAULT 0;
UPDATE turns SET role = ` + format1Role + `;
UPDATE system_meta SET format = 2;`

// format1Role is the role that a file of format 1 was built with, which went by the speaker's name.
const format1Role = `iif(lower(speaker) IN ('ai', 'bot', 'chatbot', 'chatgpt', 'gpt', 'model', 'system', 'tool'), 'assistant', '')`

// Options are what every system takes.
type Options struct {
	// Embedder may be nil, and the system then works by keywords alone.
	Embedder model.Embedder
	// Source names the data. If set, a file filled from another source is refused.
	Source string
	// Concurrency bounds the model calls of a build that run at once; 0 means 1.
	Concurrency int
	// Progress, if set, hears how far each stage of a build has got.
	Progress func(stage string, done, total int)
}

// A File is one system's memory of one conversation. It is safe for concurrent
// use. If two programs write to it at once, the later one gets [ErrChanged].
type File struct {
	path string
	db   *sqlx.DB
	opts Options

	width atomic.Int64 // of every vector; 0 until there is one

	mu        sync.RWMutex // held for writing through each transaction that changes these
	meta      meta
	turns     []memory.Turn
	positions map[string]int
	marks     map[string]int
}

type meta struct {
	Format                           int
	System, Recipe, Embedder, Source string
	Revision                         int64
}

// Open opens a system's file, or creates it. With an empty path all is kept in
// memory. The recipe says in words all that decides the system's records apart
// from the embedder: its version, models and settings. A file that was built
// otherwise is refused with a [memory.MismatchError].
func Open(ctx context.Context, path, system, recipe string, opts Options) (*File, error) {
	want := meta{System: system, Recipe: recipe, Embedder: "none", Source: opts.Source}
	if opts.Embedder != nil {
		want.Embedder = opts.Embedder.Name()
	}
	return open(ctx, path, sqlite.Options{Create: true}, func(f *File, tx *sqlite.Tx) {
		if isBlank(tx) { // another process may have got here first
			tx.Exec(schema + toFormat2)
			tx.Exec(`INSERT INTO system_meta VALUES (?, ?, ?, ?, ?, 0)`, Format, system, recipe, want.Embedder, opts.Source)
		}
		f.opts = opts
		f.load(tx, want)
	})
}

// Remove deletes a file if it is the named system's, and refuses any other.
func Remove(ctx context.Context, path, system string) error {
	switch f, err := open(ctx, path, sqlite.Options{ReadOnly: true}, func(f *File, tx *sqlite.Tx) { f.identify(tx, system) }); {
	case errors.Is(err, fs.ErrNotExist):
		return nil
	case err == nil:
		_ = f.Close() // nothing was written
	case !errors.Is(err, errBlank):
		return err
	}
	return os.Remove(path)
}

// open runs a first transaction on a file. That may write only if the file is to be created.
func open(ctx context.Context, path string, how sqlite.Options, first func(*File, *sqlite.Tx)) (f *File, err error) {
	f = &File{path: cmp.Or(path, "the memory"), positions: map[string]int{}}
	if path == "" {
		f.db, err = sqlx.Open("sqlite", ":memory:")
	} else {
		f.db, err = sqlite.Open(path, how)
	}
	if err != nil {
		return nil, err
	}
	// Goroutines queue for the one connection instead of polling SQLite's lock.
	f.db.SetMaxOpenConns(1)
	creating := false
	if err = f.transact(ctx, true, func(tx *sqlite.Tx) { creating = how.Create && isBlank(tx) }); err == nil {
		err = f.transact(ctx, !creating, func(tx *sqlite.Tx) { first(f, tx) })
	}
	if err != nil {
		_ = f.Close() // nothing was written
		return nil, err
	}
	return f, nil
}

// Close releases the file.
func (f *File) Close() error { return f.db.Close() }

// Recipe returns the recipe that the file was opened with.
func (f *File) Recipe() string {
	f.mu.RLock()
	defer f.mu.RUnlock()
	return f.meta.Recipe
}

func isBlank(tx *sqlite.Tx) bool { return !tx.Bool(`SELECT 1 FROM sqlite_schema`) }

// identify reads whose file this is.
func (f *File) identify(tx *sqlite.Tx, system string) {
	switch {
	case isBlank(tx):
		tx.Fail(errBlank)
	case !tx.Bool(`SELECT 1 FROM sqlite_schema WHERE name = 'system_meta'`):
		tx.Failf("a SQLite database, but not a memory of %s", system)
	case tx.Try(&f.meta.Format, `SELECT format FROM system_meta`) && f.meta.Format > Format:
		tx.Failf("written by a newer EviMem (format %d; this one reads %d)", f.meta.Format, Format)
	case !tx.Try(&f.meta, `SELECT * FROM system_meta`):
		tx.Failf("%w: its description cannot be read", sqlite.ErrCorrupt)
	case f.meta.System != system:
		tx.Failf("a memory of %.40q, not of %s", f.meta.System, system)
	}
}

// rulesVersion is how a recipe names the local extractor. Its version is not
// compared, so that a memory still opens and grows after an upgrade.
var rulesVersion = regexp.MustCompile(`(local-rules-)\d+`)

// read takes in all of the file that is kept in memory.
func (f *File) read(tx *sqlite.Tx, system string) {
	f.identify(tx, system)
	tx.CheckPages()
	f.loadTurns(tx)
	f.marks = readMarks(tx)
	f.width.Store(tx.Int(`SELECT length(vector) / 4 FROM vectors LIMIT 1`))
}

// load is read for a file that must have been built as wanted.
func (f *File) load(tx *sqlite.Tx, want meta) {
	if f.read(tx, want.System); tx.Err() != nil {
		return
	}
	if f.opts.Embedder = model.MatchPrefixes(f.opts.Embedder, f.meta.Embedder); f.opts.Embedder != nil {
		want.Embedder = f.opts.Embedder.Name()
	}
	switch {
	case rulesVersion.ReplaceAllString(f.meta.Recipe, "$1") != rulesVersion.ReplaceAllString(want.Recipe, "$1"):
		tx.Fail(&memory.MismatchError{Path: f.path, What: "settings", Stored: f.meta.Recipe, Given: want.Recipe})
	case !model.SameSpace(f.meta.Embedder, want.Embedder):
		tx.Fail(&memory.MismatchError{Path: f.path, What: "embedder", Stored: f.meta.Embedder, Given: want.Embedder})
	case want.Source != "" && f.meta.Source != want.Source && len(f.turns) > 0:
		tx.Fail(&memory.MismatchError{Path: f.path, What: "data", Stored: f.meta.Source, Given: want.Source})
	}
}

// write commits all that do does, or none of it. Its caller holds f.mu.
func (f *File) write(ctx context.Context, do func(*sqlite.Tx)) error {
	err := f.transact(ctx, false, func(tx *sqlite.Tx) {
		f.checkUnchanged(tx)
		tx.Exec(`UPDATE system_meta SET revision = revision + 1`)
		if f.meta.Format == 1 {
			tx.Exec(toFormat2)
		}
		do(tx)
	})
	if err == nil {
		f.meta.Format = Format
		f.meta.Revision++
	}
	return err
}

func (f *File) checkUnchanged(tx *sqlite.Tx) {
	if tx.Int(`SELECT revision FROM system_meta`) != f.meta.Revision {
		tx.Fail(ErrChanged)
	}
}

// transact's errors are fatal, since no further model call could be stored.
func (f *File) transact(ctx context.Context, readOnly bool, do func(*sqlite.Tx)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	err := sqlite.Transact(f.db, readOnly, do)
	if _, named := errors.AsType[*memory.MismatchError](err); named || err == nil {
		return err
	}
	return model.Fatal(fmt.Errorf("%s: %w", f.path, sqlite.Explain(err)))
}

// OpenAsBuilt opens a system's file for reading, whatever it was built with. It
// needs no model: [File.Embed] gives the vectors that are stored, and no others.
func OpenAsBuilt(ctx context.Context, path, system string) (*File, error) {
	return open(ctx, path, sqlite.Options{ReadOnly: true}, func(f *File, tx *sqlite.Tx) {
		if f.read(tx, system); f.meta.Embedder != "none" {
			f.opts.Embedder = absentEmbedder(f.meta.Embedder)
		}
	})
}

type absentEmbedder string

func (e absentEmbedder) Name() string { return string(e) }

func (e absentEmbedder) Embed(context.Context, model.Purpose, []string) ([][]float32, error) {
	return nil, fmt.Errorf("%w: a vector of %s is missing", sqlite.ErrCorrupt, string(e))
}

// ErrChanged is wrapped by the error for a write to a file that another program
// has written to since it was opened.
var ErrChanged = errors.New("another program has changed it meanwhile: try again when that has finished")

// errBlank is a database with no tables: new, or left by a process that was killed as it began.
var errBlank = errors.New("the file is empty")
