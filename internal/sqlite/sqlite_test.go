package sqlite

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestOpenKeepsToThePathAndTheMode(t *testing.T) {
	for _, wal := range []bool{false, true} {
		folder := filepath.Join(t.TempDir(), "new folder")
		path := filepath.Join(folder, "50% a#b é.db")
		if _, err := Open(path, Options{WAL: wal}); !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("got %v, want a missing file", err)
		}
		for _, c := range []struct {
			opts Options
			want error
		}{{Options{Create: true, WAL: wal}, nil}, {Options{ReadOnly: true}, fs.ErrPermission}} {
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
}

func TestOpenRefusesWhatIsNoDatabase(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.txt")
	if err := os.WriteFile(path, []byte("shopping list"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(path, Options{Create: true, WAL: true}); !errors.Is(err, ErrNotDatabase) {
		t.Errorf("got %v", err)
	}
	if _, err := Open(filepath.Dir(path), Options{Create: true}); err == nil {
		t.Error("opened a folder")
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
