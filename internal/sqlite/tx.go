package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"

	"github.com/jmoiron/sqlx"
)

// A Tx is a transaction that keeps its first error, as a bufio.Writer does. From
// then on its statements do nothing and its queries find nothing, and it ends with
// that error, uncommitted.
type Tx struct {
	sql        *sqlx.Tx
	err        error
	statements map[string]*sqlx.Stmt
}

// Transact commits all that do does, or none of it. It takes no context, since a
// rollback in the background could outlive Close: long work watches its own.
func Transact(db *sqlx.DB, readOnly bool, do func(*Tx)) error {
	begun, err := db.BeginTxx(context.Background(), &sql.TxOptions{ReadOnly: readOnly})
	if err != nil {
		return err
	}
	defer func() { _ = begun.Rollback() }() // does nothing after Commit
	tx := &Tx{sql: begun, statements: map[string]*sqlx.Stmt{}}
	if do(tx); tx.err != nil {
		return tx.err
	}
	return begun.Commit()
}

// Err returns the first error.
func (tx *Tx) Err() error { return tx.err }

// Fail ends the transaction with err, unless that is nil or it has failed already.
func (tx *Tx) Fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// Failf is Fail with [fmt.Errorf].
func (tx *Tx) Failf(format string, args ...any) { tx.Fail(fmt.Errorf(format, args...)) }

// prepared keeps a statement for the rest of the transaction, which may run it for every turn.
func (tx *Tx) prepared(query string, use func(*sqlx.Stmt) error) {
	if tx.err == nil && tx.statements[query] == nil {
		tx.statements[query], tx.err = tx.sql.Preparex(query)
	}
	if tx.err == nil {
		tx.err = use(tx.statements[query])
	}
}

// Exec returns how many rows it changed.
func (tx *Tx) Exec(query string, args ...any) (changed int64) {
	tx.prepared(query, func(s *sqlx.Stmt) error {
		result, err := s.Exec(args...)
		if err == nil {
			changed, err = result.RowsAffected()
		}
		return err
	})
	return changed
}

// Get leaves dest as it is if there is no row.
func (tx *Tx) Get(dest any, query string, args ...any) {
	tx.prepared(query, func(s *sqlx.Stmt) error {
		if err := s.Get(dest, args...); !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		return nil
	})
}

// Try is Get for a row that may be missing or damaged. It reports whether it could read it.
func (tx *Tx) Try(dest any, query string) bool { return tx.sql.Get(dest, query) == nil }

// Int returns 0 if there is no row.
func (tx *Tx) Int(query string, args ...any) int64 { return One[int64](tx, query, args...) }

// Bool returns false if there is no row.
func (tx *Tx) Bool(query string, args ...any) bool { return tx.Int(query, args...) != 0 }

// Text returns "" if there is no row.
func (tx *Tx) Text(query string, args ...any) string { return One[string](tx, query, args...) }

// One returns the first row of a query, or the zero value.
func One[Row any](tx *Tx, query string, args ...any) (row Row) {
	tx.Get(&row, query, args...)
	return row
}

// All returns every row of a query.
func All[Row any](tx *Tx, query string, args ...any) (rows []Row) {
	tx.prepared(query, func(s *sqlx.Stmt) error { return s.Select(&rows, args...) })
	return rows
}

// Map returns the rows of a query whose columns are called key and value. It is never nil.
func Map[K comparable, V any](tx *Tx, query string, args ...any) map[K]V {
	type pair struct {
		Key   K
		Value V
	}
	values := map[K]V{}
	for row := range Rows[pair](tx, query, args...) {
		values[row.Key] = row.Value
	}
	return values
}

// CheckPages reads the whole database, and fails with [ErrCorrupt] if it is damaged.
func (tx *Tx) CheckPages() {
	if tx.Text(`PRAGMA quick_check(1)`) != "ok" {
		tx.Fail(ErrCorrupt)
	}
}

// Rows yields the rows of a query one at a time, so that a large table is
// never in memory twice. It stops once the transaction has failed.
func Rows[Row any](tx *Tx, query string, args ...any) iter.Seq[Row] {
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
		if tx.Fail(err); err != nil {
			return
		}
		defer func() { _ = rows.Close() }() // Err reports what matters
		var row Row
		for tx.err == nil && rows.Next() {
			if tx.Fail(rows.StructScan(&row)); tx.err == nil && !yield(row) {
				return
			}
		}
		tx.Fail(rows.Err())
	}
}
