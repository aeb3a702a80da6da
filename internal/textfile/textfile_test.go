package textfile

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func zip(text string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return b.String()
}

func TestEveryEncodingReadsAlike(t *testing.T) {
	want := strings.Repeat("café “ok” €5\r\n", 700)
	for _, e := range []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, charmap.Windows1252, utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
	} {
		saved, _ := e.NewEncoder().String(want)
		for _, file := range []string{saved, zip(saved)} {
			if got, err := ReadAll(iotest.OneByteReader(strings.NewReader(file))); string(got) != want {
				t.Errorf("%v: got %.40q, %v", e, got, err)
			}
		}
	}
}

func TestWhatIsNotTextIsNamed(t *testing.T) {
	for file, want := range map[string]string{"PK\x03\x04..": "zip", "\x01\x00\x00\x02": "binary", zip("some text")[:20]: "gzip"} {
		if _, err := ReadAll(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := readAtMost(strings.NewReader("abc"), 2); err == nil {
		t.Error("the limit was passed")
	}
}

func TestJSONItemsKnowTheirLines(t *testing.T) {
	for text, want := range map[string]string{
		"{}\r\n\r\n\ufeff{\n}\n7": "1 3 5", "\n[{},\n {}]": "2 3", "[NaN]": "line 1, column 2: not valid JSON: it has no NaN", "{}\n{,}": "line 2, column 2", "{}\n{": "line 2: the JSON",
		"[1,2]\n[\"]\\\"\"]": "1 1 2", "[1,\n]": "line 2, column 1: not valid JSON: take away", "[{} {}]": "line 1, column 5", "\n[{},": "line 2: the JSON",
		"{\"é\":\"a\n{}": "line 1, column 8", "[]": "<nil>", strings.Repeat("[", 2*maxDepth): "line 1: the JSON is nested",
	} {
		values, err := JSONItems([]byte(text))
		got := ""
		for _, v := range values {
			got += fmt.Sprint(v.Line, " ")
		}
		if got += fmt.Sprint(err); !strings.HasPrefix(got, want) {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
}
