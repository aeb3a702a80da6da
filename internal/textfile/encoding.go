package textfile

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"golang.org/x/text/transform"
)

// sniffSize is how much of a file decides its encoding.
const sniffSize = 512

// NewReader returns the text of r as UTF-8, or an error if r does not hold text.
func NewReader(r io.Reader) (io.Reader, error) {
	in, head, err := sniff(r)
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(head, []byte("\x1f\x8b")) {
		unzipped, err := gzip.NewReader(in)
		if err == nil {
			in, head, err = sniff(unzipped)
		}
		if err != nil {
			return nil, fmt.Errorf("damaged gzip file: %w", err)
		}
	}
	decoder, err := decoderFor(head)
	if err != nil {
		return nil, err
	}
	return transform.NewReader(in, decoder), nil
}

func sniff(r io.Reader) (*bufio.Reader, []byte, error) {
	in := bufio.NewReader(r)
	head, err := in.Peek(sniffSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	return in, head, nil
}

// ErrSQLite is the error for a database that is given in place of text.
var ErrSQLite = errors.New("this is a SQLite database, not text")

// notText lists the files that are most often given in place of text.
var notText = []struct{ magic, what string }{
	{"PK\x03\x04", "a zip archive or an office document, not text: unpack or export it first"},
	{"PAR1\x15", "a Parquet file, not text: export it as JSON first"},
	{"\xd0\xcf\x11\xe0", "an old Excel or Word file, not text: save it as CSV or text first"},
	{"{\\rtf", "rich text (RTF): save it as plain text first"},
	{"%PDF-", "a PDF, not text"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd: unpack it first"},
	{"\xfd7zXZ\x00", "compressed with xz: unpack it first"},
	{"version https://git-lfs", "a Git LFS pointer, not the file itself: run git lfs pull"},
}

func decoderFor(head []byte) (transform.Transformer, error) {
	starts := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	if starts("SQLite format 3\x00") {
		return nil, ErrSQLite
	}
	for _, format := range notText {
		if starts(format.magic) {
			return nil, errors.New("this is " + format.what)
		}
	}
	var zeros [2]int // at even and at odd offsets
	for i, b := range head {
		if b == 0 {
			zeros[i%2]++
		}
	}
	// Without a mark, UTF-16 shows as a zero beside each ASCII character.
	mostlyAt := func(side int) bool { return zeros[side] > len(head)/8 && zeros[1-side] <= zeros[side]/8 }
	switch {
	case starts("\xff\xfe\x00\x00"), starts("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM).NewDecoder(), nil
	case starts("\xff\xfe"), starts("\xfe\xff"), mostlyAt(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewDecoder(), nil
	case mostlyAt(0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewDecoder(), nil
	case zeros[0]+zeros[1] > 0:
		return nil, errors.New("this is a binary file, not text: it holds NUL bytes")
	case starts("\xef\xbb\xbf"):
		return transform.Chain(utf8Or1252{}, unicode.UTF8BOM.NewDecoder()), nil
	}
	return utf8Or1252{}, nil
}

// utf8Or1252 copies valid UTF-8 and decodes every other byte as Windows-1252.
// Deciding byte by byte needs no second pass, and copes with a file that was
// appended to in both encodings.
type utf8Or1252 struct{ transform.NopResetter }

func (utf8Or1252) Transform(dst, src []byte, atEOF bool) (written, read int, err error) {
	if len(src) <= len(dst) && utf8.Valid(src) {
		return copy(dst, src), len(src), nil
	}
	for read < len(src) {
		if !atEOF && !utf8.FullRune(src[read:]) {
			return written, read, transform.ErrShortSrc
		}
		r, size := utf8.DecodeRune(src[read:])
		if r == utf8.RuneError && size == 1 {
			r = charmap.Windows1252.DecodeByte(src[read])
		}
		if written+utf8.RuneLen(r) > len(dst) {
			return written, read, transform.ErrShortDst
		}
		written += utf8.EncodeRune(dst[written:], r)
		read += size
	}
	return written, read, nil
}
