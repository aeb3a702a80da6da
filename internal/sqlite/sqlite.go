// Package sqlite opens SQLite files safely and stores vectors in them.
package sqlite

import (
	"bytes"
	"cmp"
	sqldriver "database/sql/driver"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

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
	Create   bool // make a missing file and its folder, for their owner alone
}

// Open opens the database at path. Several processes may do so at once: a
// transaction takes the write lock as it begins, waiting up to a minute for it,
// unless it is declared read-only. A missing file is an error that wraps
// [fs.ErrNotExist].
//
// No write-ahead log is asked for, so the one file is complete between writes,
// and works on network and read-only disks.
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
	switch info, err := statOrCreate(abs, opts.Create && !opts.ReadOnly); {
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

// creating keeps other goroutines from opening a file until its maker has
// closed it, since closing a file drops every lock that the process has on it.
var creating sync.Mutex

// statOrCreate makes a missing file itself, as SQLite would let everyone read
// it. SQLite gives a journal the permissions of its database.
func statOrCreate(path string, create bool) (fs.FileInfo, error) {
	creating.Lock()
	defer creating.Unlock()
	if info, err := os.Stat(path); !create || !errors.Is(err, fs.ErrNotExist) {
		return info, err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	return info, errors.Join(err, f.Close())
}

// LateSpill is the pragma that keeps a write in memory until it is 256 MiB, since
// readers are locked out from the moment it reaches the file.
const LateSpill = "cache_spill(-262144)"

// address is a file URL, since the driver cuts a plain path at "?" and ignores
// its mode.
func address(abs string, opts Options) string {
	query := url.Values{"mode": {"rw"}, "_txlock": {"immediate"}, "_pragma": {"busy_timeout(60000)", "secure_delete(1)", LateSpill}}
	if opts.Create {
		query.Add("_pragma", "page_size(8192)") // rows with vectors fill these better than the usual 4096, and a scan is quicker
	}
	if opts.ReadOnly {
		// Under mode=ro SQLite can neither roll back what a killed writer left
		// nor remove the side files that it makes itself.
		query.Add("_pragma", "query_only(1)")
		if _, err := os.Stat(abs + "-wal"); err == nil {
			query.Set("mode", "ro")
		}
	}
	path := "/" + strings.TrimPrefix(filepath.ToSlash(abs), "/") // a Windows path starts with its drive
	return (&url.URL{Scheme: "file", Path: path, RawQuery: query.Encode()}).String()
}

// Scrub leaves no byte in a database but those of its rows. Under secure_delete,
// which [Open] sets, SQLite clears what it frees, but not the copies left in the
// middle of a page when rows moved. Those are cleared here. A file that was ever
// written without that setting must be rewritten whole.
func Scrub(db *sqlx.DB, rewrite bool) error {
	// Otherwise only a page of rows can begin with one of their types.
	var confusable bool
	if err := db.Get(&confusable, `SELECT auto_vacuum OR page_count >= 1 << 25 FROM pragma_auto_vacuum, pragma_page_count`); err != nil {
		return err
	} else if rewrite || confusable {
		_, err := db.Exec(`VACUUM`)
		return err
	}
	return Transact(db, false, func(tx *Tx) {
		// The first page holds only the schema.
		for _, page := range All[int64](tx, `SELECT pgno FROM sqlite_dbpage WHERE pgno > 1 AND evimem_scrubbed(data) IS NOT NULL`) {
			tx.Exec(`UPDATE sqlite_dbpage SET data = evimem_scrubbed(data) WHERE pgno = ?`, page)
		}
	})
}

func init() {
	driver.MustRegisterFunction("evimem_scrubbed", &driver.FunctionImpl{
		NArgs: 1, Deterministic: true, VolatileArgs: true, // copying every page would take most of the time
		Scalar: func(_ *driver.FunctionContext, args []sqldriver.Value) (sqldriver.Value, error) {
			page, _ := args[0].([]byte)
			from, to := gapOf(page)
			if bytes.Count(page[from:to], []byte{0}) == to-from {
				return nil, nil
			}
			return slices.Concat(page[:from], make([]byte, to-from), page[to:]), nil
		},
	})
}

// gapOf returns the space between the pointers of a b-tree page and its cells,
// as in https://sqlite.org/fileformat.html. Any other page has none.
func gapOf(page []byte) (from, to int) {
	switch {
	case len(page) < 512:
		return 0, 0
	case page[0] == 2 || page[0] == 5: // interior
		from = 12
	case page[0] == 10 || page[0] == 13: // leaf
		from = 8
	default:
		return 0, 0
	}
	from += 2 * int(binary.BigEndian.Uint16(page[3:]))
	if to = cmp.Or(int(binary.BigEndian.Uint16(page[5:])), 1<<16); from > to || to > len(page) {
		return 0, 0
	}
	return from, to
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

// EncodeVector returns v as little-endian float32s; nil if v is empty.
func EncodeVector(v []float32) []byte {
	blob, _ := binary.Append(nil, binary.LittleEndian, v) // it fails only for other types
	return blob
}

// DecodeVector undoes [EncodeVector].
func DecodeVector(blob []byte) ([]float32, error) {
	if len(blob)%4 != 0 {
		return nil, fmt.Errorf("%w: a vector of %d bytes", ErrCorrupt, len(blob))
	}
	if len(blob) == 0 {
		return nil, nil
	}
	v := make([]float32, len(blob)/4)
	_, err := binary.Decode(blob, binary.LittleEndian, v)
	return v, err
}
