// Package textfile reads text as people save it and hands it on as UTF-8.
//
// It undoes gzip, drops a byte order mark, decodes UTF-16 and UTF-32, and reads
// any byte that is not valid UTF-8 as Windows-1252. Line ends are left to [Tidy].
package textfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
)

// MaxSize is the most text that ReadAll and ReadFile will hold in memory.
const MaxSize = 512 << 20

// Open opens a text file for reading as UTF-8.
func Open(path string) (io.ReadCloser, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if info, err := f.Stat(); err == nil && info.IsDir() {
		return nil, errors.Join(fmt.Errorf("%s is a folder, not a file", path), f.Close())
	}
	text, err := NewReader(f)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("%s: %w", path, err), f.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{text, f}, nil
}

// ReadFile returns a file's text as UTF-8. Its errors name the file.
func ReadFile(path string) ([]byte, error) {
	r, err := Open(path)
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

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\ufeff", "")

// Tidy gives text plain line ends, and drops the byte order marks of joined files.
func Tidy(text []byte) string { return lineEnds.Replace(string(text)) }

// cutShort explains the error of an archive that ends early.
func cutShort(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("the file is cut short: %w", err)
	}
	return err
}
