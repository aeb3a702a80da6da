package lacemem

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

// A file is an open database that is known to be a memory.
type file struct {
	path       string
	db         *sqlx.DB
	python     bool   // it is a Python database, or the copy of one; see convertPython
	frozen     bool   // it refuses writes
	tupleOrder string // the column by which tuples that tie are ranked, if not position
	byTuples   bool   // it is to be fit for [MethodTuples]
	window     window // used by one build at a time
}

// errBlank is a database with no tables: new, or left by a process that was
// killed as it began.
var errBlank = fmt.Errorf("the file is empty%.0w", fs.ErrNotExist) // %.0w wraps without printing

// openFile looks at a file read-only, so that nothing can happen to one that it
// refuses, and only then opens it as asked.
func openFile(ctx context.Context, path string, how sqlite.Options) (*file, error) {
	f, err := connect(ctx, path, sqlite.Options{ReadOnly: true})
	switch {
	case errors.Is(err, fs.ErrNotExist) && how.Create:
		return connect(ctx, path, how)
	case err != nil:
		return nil, err
	case f.python:
		return convertPython(ctx, f)
	case how.ReadOnly:
		return f, nil
	}
	_ = f.close() // nothing was written
	return connect(ctx, path, sqlite.Options{})
}

// connect opens a file and identifies it.
func connect(ctx context.Context, path string, how sqlite.Options) (*file, error) {
	db, err := sqlite.Open(path, how)
	if err != nil {
		return nil, err
	}
	// Goroutines queue for the one connection instead of polling SQLite's lock.
	db.SetMaxOpenConns(1)
	f := &file{path: path, db: db}
	return f.closeOnError(f.transact(ctx, !how.Create, func(tx *transaction) {
		// Another process may have created it first.
		if err := f.identify(tx); how.Create && errors.Is(err, errBlank) {
			tx.createTables()
		} else {
			tx.Fail(err)
		}
		if how.ReadOnly && tx.Int(`SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`) <= checkedBytes {
			tx.CheckPages()
		}
	}))
}

// closeOnError returns a file that has just been opened, unless its first transaction failed.
func (f *file) closeOnError(err error) (*file, error) {
	if err != nil {
		_ = f.close() // the transaction was rolled back
		return nil, err
	}
	return f, nil
}

func (tx *transaction) createTables() {
	tx.Exec(schema+additions+metaSchema+`INSERT INTO lacemem_meta (format) VALUES (?)`, Format)
	tx.setNote(passagesNote, search.PassageVersion())
}

// scratchFile is a private database with no name, which SQLite keeps on disk once
// it is large and deletes as it is closed.
func scratchFile() (*file, error) {
	db, err := sqlx.Open("sqlite", "file:?_txlock=immediate&_pragma=busy_timeout(60000)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // each connection would have a database of its own
	return &file{db: db}, nil
}

func (f *file) close() error { return f.db.Close() }

// identify finds out whose file this is.
func (f *file) identify(tx *transaction) error {
	names := sqlite.All[string](tx.Tx, `SELECT name FROM sqlite_schema`)
	format := pythonFormat
	switch {
	case len(names) == 0:
		return cmp.Or(tx.Err(), errBlank)
	case slices.Contains(names, "lacemem_meta") && !tx.Try(&format, `SELECT format FROM lacemem_meta`):
		return fmt.Errorf("%w: its format version cannot be read", sqlite.ErrCorrupt)
	case format > Format:
		return fmt.Errorf("%w (format %d; this one reads %d)", ErrNewerFormat, format, Format)
	}
	f.python = format == pythonFormat
	for table, needed := range sharedColumns {
		if !tx.hasColumns(table, needed...) {
			return ErrNotMemory
		}
	}
	return nil
}

// checkedBytes is the size up to which a file is checked whole as it is opened.
// Damage to a larger one shows when the part is read.
const checkedBytes = 32 << 20

// A transaction is one on a memory's file. It is never open during a model call.
type transaction struct {
	*sqlite.Tx
	file    *file
	meta    meta     // changes to it are saved by write
	aliases aliasMap // nil until read
}

// read runs do on a consistent view of the file.
func (f *file) read(ctx context.Context, do func(*transaction)) error {
	return f.transact(ctx, true, func(tx *transaction) {
		if tx.Get(&tx.meta, `SELECT * FROM lacemem_meta`); tx.Err() == nil {
			do(tx)
		}
	})
}

// readValue is [file.read] for work that has a result.
func readValue[T any](ctx context.Context, f *file, do func(*transaction) T) (T, error) {
	var value, none T
	if err := f.read(ctx, func(tx *transaction) { value = do(tx) }); err != nil {
		return none, err
	}
	return value, nil
}

// write commits all that do does, or none of it.
func (f *file) write(ctx context.Context, do func(*transaction)) error {
	return f.transact(ctx, false, func(tx *transaction) {
		if f.frozen {
			tx.Fail(ErrReadOnly)
		}
		tx.Get(&tx.meta, `SELECT * FROM lacemem_meta`)
		if tx.hasEdgeLayer() {
			tx.setNote(edgeLayerNote, "1")
		}
		if tx.migrate(); tx.Err() != nil {
			return
		}
		do(tx)
		m := tx.meta
		tx.Exec(`UPDATE lacemem_meta SET source = ?, extractor = ?, embedder = ?, width = ?, dropped = ?, linked = ?,
			reembedding = ?, generation = ?, revision = revision + 1`,
			m.Source, m.Extractor, m.Embedder, m.Width, m.Dropped, m.Linked, m.Reembedding, m.Generation)
	})
}

func (f *file) transact(ctx context.Context, readOnly bool, do func(*transaction)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	return f.explain(f.run(readOnly, do))
}

// run is transact with its error left bare, for a caller that explains it.
func (f *file) run(readOnly bool, do func(*transaction)) error {
	return sqlite.Transact(f.db, readOnly, func(tx *sqlite.Tx) { do(&transaction{Tx: tx, file: f}) })
}

// explain makes an error name the file, once.
func (f *file) explain(err error) error {
	if _, named := errors.AsType[*memory.MismatchError](err); named || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", f.path, sqlite.Explain(err))
}

func (tx *transaction) hasColumns(table string, needed ...string) bool {
	return containsAll(sqlite.All[string](tx.Tx, `SELECT name FROM pragma_table_info(?)`, table), needed)
}

func containsAll(whole, part []string) bool {
	return !slices.ContainsFunc(part, func(name string) bool { return !slices.Contains(whole, name) })
}
