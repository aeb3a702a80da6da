package lacemem

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"slices"

	"github.com/jmoiron/sqlx"

	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

// A file is an open database that is known to be a memory.
type file struct {
	path     string
	db       *sqlx.DB
	python   bool               // it is the copy of a Python database; see convertPython
	frozen   bool               // and refuses writes, which would be lost
	byTuples bool               // it is searched by [MethodTuples], and so is never lean
	guard    func(*transaction) // may refuse a write; see derive
	window   *window            // used by one build at a time
}

// An access says what may be done to a file.
type access int

const (
	inspect      access = iota // nothing
	update                     // write to one of ours
	create                     // and make it if it is missing
	updateEither               // write to one of ours or of the Python version's
)

// errBlank is a database with no tables: new, or left by a process that was
// killed as it began.
var errBlank error = blankError{}

type blankError struct{}

func (blankError) Error() string { return "the file is empty" }
func (blankError) Unwrap() error { return fs.ErrNotExist }

// openFile looks at a file read-only, so that nothing can happen to one that it
// refuses, and only then opens it as asked.
func openFile(ctx context.Context, path string, how access) (*file, error) {
	f, err := connect(path, sqlite.Options{ReadOnly: true})
	if err == nil {
		err = f.transact(ctx, true, func(tx *transaction) { tx.fail(f.identify(tx)) })
		if err == nil && how == inspect && !f.python {
			return f, nil
		}
		defer func() { _ = f.close() }() // nothing is written
	}
	switch {
	case errors.Is(err, fs.ErrNotExist) && how == create:
		return createFile(ctx, path)
	case err != nil:
		return nil, err
	case f.python:
		converted, err := convertPython(ctx, f)
		if err == nil {
			converted.frozen = how != updateEither
		}
		return converted, err
	}
	return connect(path, sqlite.Options{})
}

func createFile(ctx context.Context, path string) (*file, error) {
	f, err := connect(path, sqlite.Options{Create: true})
	if err != nil {
		return nil, err
	}
	err = f.transact(ctx, false, func(tx *transaction) {
		if err := f.identify(tx); errors.Is(err, errBlank) {
			tx.createTables()
		} else { // another process has got here first
			tx.fail(err)
		}
	})
	if err != nil {
		_ = f.close() // the transaction was rolled back
		return nil, err
	}
	return f, nil
}

func (tx *transaction) createTables() {
	tx.exec(schema+additions+metaSchema+`INSERT INTO lacemem_meta (format) VALUES (?)`, Format)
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

func connect(path string, opts sqlite.Options) (*file, error) {
	db, err := sqlite.Open(path, opts)
	if err != nil {
		return nil, err
	}
	// Goroutines queue for the one connection instead of polling SQLite's lock.
	db.SetMaxOpenConns(1)
	return &file{path: path, db: db, window: new(window)}, nil
}

func (f *file) close() error { return f.db.Close() }

// identify finds out whose file this is, and whether it is sound.
func (f *file) identify(tx *transaction) error {
	var names []string
	if tx.selectAll(&names, `SELECT name FROM sqlite_schema`); len(names) == 0 {
		return cmp.Or(tx.err, errBlank)
	}
	format := pythonFormat
	if slices.Contains(names, "lacemem_meta") && tx.sql.Get(&format, `SELECT format FROM lacemem_meta`) != nil {
		return fmt.Errorf("%w: its format version cannot be read", sqlite.ErrCorrupt)
	}
	if format > Format {
		return fmt.Errorf("%w (format %d; this one reads %d)", ErrNewerFormat, format, Format)
	}
	f.python = format == pythonFormat
	for table, needed := range sharedColumns {
		if !tx.hasColumns(table, needed...) {
			return ErrNotMemory
		}
	}
	if tx.getInt(`SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`) > checkedBytes {
		return nil
	}
	return sqlite.CheckPages(tx.sql)
}

// checkedBytes is the size up to which a file is checked whole as it is opened.
// Damage to a larger one shows when the part is read.
const checkedBytes = 32 << 20

// A transaction keeps its first error, as a bufio.Writer does. From then on its
// statements do nothing and its queries find nothing, and it ends with that
// error, uncommitted. It is never open during a model call.
type transaction struct {
	sql  *sqlx.Tx
	err  error
	file *file
	meta meta // changes to it are saved by write

	statements map[string]*sqlx.Stmt
	aliases    People // nil until read
}

// read runs do on a consistent view of the file.
func (f *file) read(ctx context.Context, do func(*transaction)) error {
	return f.transact(ctx, true, func(tx *transaction) {
		if tx.get(&tx.meta, `SELECT * FROM lacemem_meta`); tx.err == nil {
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
			tx.fail(ErrReadOnly)
		}
		tx.get(&tx.meta, `SELECT * FROM lacemem_meta`)
		tx.migrate()
		if f.guard != nil {
			f.guard(tx)
		}
		if tx.err != nil {
			return
		}
		do(tx)
		m := tx.meta
		tx.exec(`UPDATE lacemem_meta SET source = ?, extractor = ?, embedder = ?, width = ?, dropped = ?, linked = ?,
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
	return sqlite.Transact(f.db, readOnly, func(begun *sqlx.Tx) error {
		tx := &transaction{sql: begun, file: f, statements: map[string]*sqlx.Stmt{}}
		do(tx)
		return tx.err
	})
}

// explain makes an error name the file, once.
func (f *file) explain(err error) error {
	if _, named := errors.AsType[*memory.MismatchError](err); named || err == nil {
		return err
	}
	return fmt.Errorf("%s: %w", f.path, sqlite.Explain(err))
}

// fail ends the transaction with err, unless that is nil or it has failed already.
func (tx *transaction) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

func (tx *transaction) failf(format string, args ...any) { tx.fail(fmt.Errorf(format, args...)) }

// prepared keeps a statement for the rest of the transaction, which may run it for every turn.
func (tx *transaction) prepared(query string, use func(*sqlx.Stmt) error) {
	if tx.err == nil && tx.statements[query] == nil {
		tx.statements[query], tx.err = tx.sql.Preparex(query)
	}
	if tx.err == nil {
		tx.err = use(tx.statements[query])
	}
}

// exec returns how many rows it changed.
func (tx *transaction) exec(query string, args ...any) (changed int64) {
	tx.prepared(query, func(s *sqlx.Stmt) error {
		result, err := s.Exec(args...)
		if err == nil {
			changed, err = result.RowsAffected()
		}
		return err
	})
	return changed
}

// get leaves dest as it is if there is no row.
func (tx *transaction) get(dest any, query string, args ...any) {
	tx.prepared(query, func(s *sqlx.Stmt) error {
		if err := s.Get(dest, args...); !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		return nil
	})
}

// getInt returns 0 if there is no row.
func (tx *transaction) getInt(query string, args ...any) (n int64) {
	tx.get(&n, query, args...)
	return n
}

// getBool returns false if there is no row.
func (tx *transaction) getBool(query string, args ...any) bool { return tx.getInt(query, args...) != 0 }

func (tx *transaction) selectAll(dest any, query string, args ...any) {
	tx.prepared(query, func(s *sqlx.Stmt) error { return s.Select(dest, args...) })
}

func (tx *transaction) hasColumns(table string, needed ...string) bool {
	var columns []string
	tx.selectAll(&columns, `SELECT name FROM pragma_table_info(?)`, table)
	return containsAll(columns, needed)
}

func containsAll(whole, part []string) bool {
	return !slices.ContainsFunc(part, func(name string) bool { return !slices.Contains(whole, name) })
}

// eachRow yields the rows of a query one at a time, so that a large table is
// never in memory twice. It stops once the transaction has failed.
func eachRow[Row any](tx *transaction, query string, args ...any) iter.Seq[Row] {
	return func(yield func(Row) bool) {
		// The statement is the loop's alone, which may run the same query again.
		statement := tx.statements[query]
		delete(tx.statements, query)
		if statement == nil && tx.err == nil {
			statement, tx.err = tx.sql.Preparex(query)
		}
		if tx.err != nil {
			return
		}
		defer func() { tx.statements[query] = statement }()
		rows, err := statement.Queryx(args...)
		if tx.fail(err); err != nil {
			return
		}
		defer func() { _ = rows.Close() }() // Err reports what matters
		var row Row
		for tx.err == nil && rows.Next() {
			if tx.fail(rows.StructScan(&row)); tx.err == nil && !yield(row) {
				return
			}
		}
		tx.fail(rows.Err())
	}
}
