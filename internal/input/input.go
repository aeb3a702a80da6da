// Package input reads what people save: text in any character set, JSON, tables
// with named columns, and dates and times. It also replaces a file whole or not at all.
//
// Text is handed on as UTF-8. Reading undoes gzip, drops a byte order mark, and
// decodes other character sets. One that cannot be told for sure is an error.
// Line ends are left to [Tidy]. No time depends on the machine's zone or clock.
package input

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/transform"
)

// MaxSize is the most text that ReadAll and ReadFile will hold in memory.
const MaxSize = 512 << 20

var (
	// ErrNotText is wrapped by the error for a file of another kind.
	ErrNotText = errors.New("not text")
	// ErrSQLite is the error for a database that is given in place of text.
	ErrSQLite = fmt.Errorf("this is a SQLite database, %w", ErrNotText)
)

// notText gives the errors for the files that are most often given in place of text, by how they start.
var notText = map[string]error{
	"SQLite format 3\x00":     ErrSQLite,
	"PK\x03\x04":              fmt.Errorf("this is a zip archive or an office document, %w: unpack or export it first", ErrNotText),
	"PAR1\x15":                fmt.Errorf("this is a Parquet file, %w: export it as JSON first", ErrNotText),
	"\xd0\xcf\x11\xe0":        fmt.Errorf("this is an old Excel or Word file, %w: save it as CSV or text first", ErrNotText),
	"{\\rtf":                  fmt.Errorf("this is RTF, %w: save it as plain text first", ErrNotText),
	"%PDF-":                   fmt.Errorf("this is a PDF, %w", ErrNotText),
	"\x28\xb5\x2f\xfd":        fmt.Errorf("this is compressed with zstd, %w: unpack it first", ErrNotText),
	"\xfd7zXZ\x00":            fmt.Errorf("this is compressed with xz, %w: unpack it first", ErrNotText),
	"version https://git-lfs": fmt.Errorf("this is a Git LFS pointer, %w: run git lfs pull", ErrNotText),
}

// NewReader returns the text of r as UTF-8.
func NewReader(r io.Reader) (io.Reader, error) { return newReader(r, "", "save it as UTF-8") }

// NewReader is [NewReader] for the files to which --encoding applies.
func (e Encoding) NewReader(r io.Reader) (io.Reader, error) {
	return newReader(r, e, "name its character set with --encoding, such as windows-1252, windows-1251, shift_jis or gbk, or save it as UTF-8")
}

func newReader(r io.Reader, named Encoding, advice string) (io.Reader, error) {
	in, head, err := begin(r)
	if err == nil && bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		if r, err = gzip.NewReader(in); err == nil {
			in, head, err = begin(r)
		}
		if err != nil {
			return nil, fmt.Errorf("damaged gzip file: %w", err)
		}
	}
	for start, err := range notText {
		if bytes.HasPrefix(head, []byte(start)) {
			return nil, err
		}
	}
	return &decoder{in: in, named: named, advice: advice}, errors.Join(err, named.Check())
}

func begin(r io.Reader) (in *bufio.Reader, head []byte, err error) {
	in = bufio.NewReaderSize(r, sampleSize)
	if head, err = in.Peek(32); errors.Is(err, io.EOF) {
		err = nil
	}
	return in, head, err
}

// Open opens a text file for reading as UTF-8.
func Open(path string) (io.ReadCloser, error) { return open(path, NewReader) }

func open(path string, decode func(io.Reader) (io.Reader, error)) (io.ReadCloser, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return nil, errors.Join(fmt.Errorf("%s is a folder, not a file", path), f.Close())
	}
	text, err := decode(f)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{text, f}, nil
}

// ReadFile returns a file's text as UTF-8. Its errors name the file.
func ReadFile(path string) ([]byte, error) { return readFile(path, NewReader) }

// ReadFile is [ReadFile] for the files to which --encoding applies.
func (e Encoding) ReadFile(path string) ([]byte, error) { return readFile(path, e.NewReader) }

func readFile(path string, decode func(io.Reader) (io.Reader, error)) ([]byte, error) {
	r, err := open(path, decode)
	if err != nil {
		return nil, err
	}
	defer r.Close() //nolint:errcheck // only read from
	text, err := readAtMost(r, MaxSize)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return text, nil
}

// ReadAll returns all the text of r as UTF-8.
func ReadAll(r io.Reader) ([]byte, error) {
	text, err := NewReader(r)
	if err != nil {
		return nil, err
	}
	return readAtMost(text, MaxSize)
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	text, err := io.ReadAll(io.LimitReader(r, limit+1))
	switch {
	case err != nil:
		return nil, cutShort(err)
	case int64(len(text)) > limit:
		return nil, fmt.Errorf("more than %d MiB of text, which is the limit: split the file", limit>>20)
	}
	return text, nil
}

// A keptText keeps what it has read until its user takes that from kept.
type keptText struct {
	in    io.Reader
	kept  bytes.Buffer
	limit int
	unit  string // what the user takes at a time, for the error
	err   error  // once a read has failed
}

func (t *keptText) Read(p []byte) (int, error) {
	if t.kept.Len() > t.limit {
		t.err = fmt.Errorf("%s has more than %d MiB, which is the limit", t.unit, t.limit>>20)
		return 0, t.err
	}
	n, err := t.in.Read(p)
	if t.kept.Write(p[:n]); n == 0 && !errors.Is(err, io.EOF) {
		t.err = err
	}
	return n, err
}

// cutShort explains the error of an archive that ends early.
func cutShort(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the file is cut short: %w", err)
	}
	return err
}

const byteOrderMark = "\ufeff"

// Tidy gives text plain line ends, and drops the byte order marks of joined files.
func Tidy(text []byte) string {
	plain := strings.ReplaceAll(strings.ReplaceAll(string(text), "\r\n", "\n"), "\r", "\n")
	return strings.ReplaceAll(plain, byteOrderMark, "")
}

// Tidied is [Tidy] for a stream.
func Tidied(text io.Reader) io.Reader { return transform.NewReader(text, tidier{}) }

type tidier struct{ transform.NopResetter }

func (tidier) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if len(dst) < len(src) {
		return 0, 0, transform.ErrShortDst
	}
	for _, unfinished := range []string{"\r", byteOrderMark[:1], byteOrderMark[:2]} {
		if before, ok := bytes.CutSuffix(src, []byte(unfinished)); ok && !atEOF {
			return copy(dst, Tidy(before)), len(before), transform.ErrShortSrc
		}
	}
	return copy(dst, Tidy(src)), len(src), nil
}

// ReplaceFile writes beside the file and renames, so that a crash, a full disk or an
// error from write leaves the old one. The new file is for its owner alone. The
// temporary name is fixed, which lets the next attempt clear up after a killed
// process. Callers must therefore not write one path at the same time.
func ReplaceFile(path string, write func(io.Writer) error) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	temporary := filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".tmp")
	_ = os.Remove(temporary) // one that was left behind would keep its permissions
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(f)
	if err = write(buffered); err == nil {
		err = cmp.Or(buffered.Flush(), f.Sync())
	}
	if err = cmp.Or(err, f.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

// WriteFile is [ReplaceFile] for content that is at hand.
func WriteFile(path string, content []byte) error {
	return ReplaceFile(path, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}
