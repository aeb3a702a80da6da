package sqlite

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOpenKeepsToThePathAndTheMode(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new folder")
	path := filepath.Join(folder, "50% a#b é.db")
	if _, err := Open(path, Options{}); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("got %v, want a missing file", err)
	}
	for _, c := range []struct {
		opts Options
		want error
	}{{Options{Create: true}, nil}, {Options{ReadOnly: true}, fs.ErrPermission}} {
		db, err := Open(path, c.opts)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := db.Exec(`CREATE TABLE IF NOT EXISTS t (x); INSERT INTO t VALUES (1)`); !errors.Is(Explain(err), c.want) {
			t.Errorf("%+v: got %v, want %v", c.opts, err, c.want)
		}
		if err := db.Close(); err != nil {
			t.Fatal(err)
		}
		if entries, _ := os.ReadDir(folder); len(entries) != 1 || entries[0].Name() != filepath.Base(path) {
			t.Errorf("%+v: the folder holds %v", c.opts, entries)
		}
	}
}

func TestOpenRefusesWhatIsNoDatabase(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.txt")
	if err := os.WriteFile(path, []byte("shopping list"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(path, Options{Create: true}); !errors.Is(err, ErrNotDatabase) {
		t.Errorf("got %v", err)
	}
	if _, err := Open(filepath.Dir(path), Options{Create: true}); err == nil {
		t.Error("opened a folder")
	}
}

func TestReadersGoOnDuringALargeWrite(t *testing.T) {
	db, err := Open(filepath.Join(t.TempDir(), "a.db"), Options{Create: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = db.Close() })
	db.MustExec(`CREATE TABLE t (x); INSERT INTO t VALUES (1)`)
	err = Transact(db, false, func(tx *Tx) {
		for range 20 {
			tx.Exec(`INSERT INTO t VALUES (randomblob(1 << 20))`)
		}
		var rows int
		if err := db.Get(&rows, `PRAGMA busy_timeout = 0; SELECT count(*) FROM t`); err != nil || rows != 1 {
			t.Errorf("another connection read %d rows: %v", rows, err)
		}
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestReadOnlyOpenAfterAKilledWriter(t *testing.T) {
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	live, killed := filepath.Join(t.TempDir(), "a.db"), filepath.Join(t.TempDir(), "a.db")
	writer, err := Open(live, Options{Create: true})
	check(writer, err)
	// So small a cache spills the unfinished transaction into the file.
	check(writer.Exec(`CREATE TABLE t (x); INSERT INTO t VALUES (1);
		PRAGMA cache_size = 1; PRAGMA cache_spill = 1; BEGIN; DELETE FROM t; INSERT INTO t VALUES (zeroblob(500000)), (2)`))
	for _, suffix := range []string{"", "-journal"} {
		data, err := os.ReadFile(live + suffix)
		check(data, err)
		check(nil, os.WriteFile(killed+suffix, data, 0o600))
	}
	reader, err := Open(killed, Options{ReadOnly: true})
	check(reader, err)
	var sum int
	check(nil, errors.Join(reader.Get(&sum, `SELECT sum(x) FROM t`), reader.Close(), writer.Close()))
	if entries, _ := os.ReadDir(filepath.Dir(killed)); sum != 1 || len(entries) != 1 {
		t.Errorf("got the sum %d and the files %v", sum, entries)
	}
}

func FuzzVector(f *testing.F) {
	f.Add([]byte{0, 0, 0x80, 0x3f})
	f.Add([]byte{1, 2, 3})
	f.Fuzz(func(t *testing.T, blob []byte) {
		v, err := DecodeVector(blob)
		if (err != nil) != (len(blob)%4 != 0) || err == nil && !bytes.Equal(EncodeVector(v), blob) {
			t.Errorf("%x became %v, %v", blob, v, err)
		}
	})
}

// Rows that grow and shrink move between pages, and leave copies that secure_delete misses.
func TestScrubLeavesNoByteOfDeletedRows(t *testing.T) {
	path, random := filepath.Join(t.TempDir(), "a.db"), rand.New(rand.NewPCG(1, 1))
	db, err := Open(path, Options{Create: true})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = db.Close() }()
	tx := db.MustBegin()
	tx.MustExec(`CREATE TABLE notes (id INTEGER PRIMARY KEY, text TEXT)`)
	for range 6000 {
		id := random.IntN(1500)
		tx.MustExec(`INSERT OR REPLACE INTO notes VALUES (?, ?)`, id, strings.Repeat([]string{"kept", "gone"}[id%7/6], 1+random.IntN(40<<(id%50/49*6))))
	}
	tx.MustExec(`DELETE FROM notes WHERE text LIKE 'gone%'`)
	state := func() (rows string, stale bool) {
		data, readErr := os.ReadFile(path)
		if err := errors.Join(readErr, db.Get(&rows, `SELECT (SELECT * FROM pragma_integrity_check) || group_concat(id || text) FROM notes`)); err != nil {
			t.Fatal(err)
		}
		return rows, bytes.Contains(data, []byte("gone"))
	}
	if err := tx.Commit(); err != nil {
		t.Fatal(err)
	}
	before, staleBefore := state()
	err = Scrub(db, false)
	if after, stale := state(); err != nil || !staleBefore || stale || after != before {
		t.Errorf("error %v; copies before %v and after %v; same rows %v", err, staleBefore, stale, after == before)
	}
}
