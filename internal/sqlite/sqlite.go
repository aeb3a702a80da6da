// Package sqlite opens SQLite files safely and stores vectors in them.
package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/jmoiron/sqlx"
	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// What can be wrong with a file that exists.
var (
	ErrNotDatabase = errors.New("not a SQLite database")
	ErrCorrupt     = errors.New("the database is corrupt")
)

// Options say how a file is opened. The zero value opens an existing file for
// reading and writing.
type Options struct {
	ReadOnly bool // refuse every write
	Create   bool // make the file, and its folder, if it is missing
	// WAL suits many small writes, as in a cache. Without it the one file is
	// complete between writes, and works on network and read-only disks.
	WAL bool
}

// Open opens the database at path. Several processes may do so at once: a
// transaction takes the write lock as it begins, waiting up to a minute for it,
// unless it is declared read-only. A missing file is an error that wraps
// [fs.ErrNotExist].
func Open(path string, opts Options) (*sqlx.DB, error) {
	db, err := open(path, opts)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, Explain(err))
	}
	return db, nil
}

func open(path string, opts Options) (*sqlx.DB, error) {
	abs, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	switch info, err := os.Stat(abs); {
	case errors.Is(err, fs.ErrNotExist) && opts.Create && !opts.ReadOnly:
		if err := os.MkdirAll(filepath.Dir(abs), 0o777); err != nil {
			return nil, err
		}
	case errors.Is(err, fs.ErrNotExist):
		return nil, fs.ErrNotExist
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("is a folder, not a database")
	case !info.Mode().IsRegular() || info.Size() == 1: // SQLite takes one byte for an empty database
		return nil, ErrNotDatabase
	}
	db, err := sqlx.Open("sqlite", address(abs, opts))
	if err != nil {
		return nil, err
	}
	// Connecting is lazy; reading the schema shows whether this is a database.
	if _, err := db.Exec(`SELECT count(*) FROM sqlite_schema`); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// address is a file URL, since the driver cuts a plain path at "?" and ignores
// its mode.
func address(abs string, opts Options) string {
	query := url.Values{"mode": {"rw"}, "_txlock": {"immediate"}, "_pragma": {"busy_timeout(60000)"}}
	switch {
	case opts.ReadOnly:
		// Under mode=ro SQLite can neither roll back what a killed writer left
		// nor remove the side files that it makes itself.
		query.Add("_pragma", "query_only(1)")
		if _, err := os.Stat(abs + "-wal"); err == nil {
			query.Set("mode", "ro")
		}
	case opts.Create:
		query.Set("mode", "rwc")
	}
	if opts.WAL && !opts.ReadOnly {
		query.Add("_pragma", "journal_mode(WAL)")
		query.Add("_pragma", "synchronous(NORMAL)")
	}
	path := "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/") // a Windows path starts with its drive
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String()
}

// Explain puts SQLite's errors about the file itself into plain words, and
// returns any other error as it is.
func Explain(err error) error {
	cause, ok := errors.AsType[*driver.Error](err)
	if !ok {
		return err
	}
	switch cause.Code() & 0xff {
	case codes.SQLITE_NOTADB:
		return ErrNotDatabase
	case codes.SQLITE_CORRUPT:
		return ErrCorrupt
	case codes.SQLITE_FULL:
		return errors.New("the disk is full")
	case codes.SQLITE_IOERR:
		return fmt.Errorf("the disk failed or a quota is used up: %w", err)
	case codes.SQLITE_READONLY:
		return fmt.Errorf("the database cannot be written: %w", fs.ErrPermission)
	case codes.SQLITE_CANTOPEN:
		return errors.New("the database cannot be opened: check its permissions and its folder's")
	case codes.SQLITE_BUSY:
		return errors.New("another program keeps the database locked")
	}
	return err
}
