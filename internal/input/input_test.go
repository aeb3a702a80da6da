package input

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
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
	want := strings.Repeat("Tom: The café by the harbour wants €5 for a pot of tea.\r\n", 1500)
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
		"{}\r\n\r\n\ufeff{\n}\n7": "1 3 5", "\n[{},\n {}]": "2 3", "[NaN]": "1 <nil>", "{}\n{,}": "line 2, column 2", "{}\n{": "line 2: the JSON",
		"[1,2]\n[\"]\\\"\"]": "1 1 2", "[1,\n]": "line 1, column 3: not valid JSON: take away", "{\"a\":[1,\n]}": "line 2, column 1: not valid JSON: take away", "[1}": "line 1, column 3", "[{} {}]": "line 1, column 5", "\n[{},": "line 2: the JSON",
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

func TestPythonsNumbersAreNull(t *testing.T) {
	values, err := JSONItems([]byte(`{"NaN":[NaN,-Infinity,Infinity],"b":"a NaN"} NaN`))
	if err != nil || len(values) != 2 || string(values[0].JSON) != `{"NaN":[null,null,null],"b":"a NaN"}` || string(values[1].JSON) != "null" {
		t.Errorf("got %v, %v", values, err)
	}
}

// Any rows of a table are read rightly or refused, and Western ones are read.
func TestCharacterSetsOfShortTables(t *testing.T) {
	chats, err := ReadFile("testdata/chats.txt")
	if err != nil {
		t.Fatal(err)
	}
	read := map[string]bool{}
	for _, chat := range strings.Split(strings.TrimSpace(string(chats)), "\n")[1:] {
		rows := strings.Split(chat, "|")
		set, _ := Encoding(rows[0]).lookUp()
		for count := 1; count < len(rows); count++ {
			want := "speaker,text,time\n"
			for _, row := range rows[1 : 1+count] {
				want += strings.Replace(row, ": ", `,"`, 1) + "\",2024-03-09 18:05\n"
			}
			saved, _ := set.NewEncoder().String(want)
			got, err := readAs("", saved)
			switch {
			case got == want:
				read[rows[0]] = true
			case errors.Is(err, ErrEncoding) && strings.Contains(err.Error(), "--encoding") && rows[0] != "windows-1252":
			default:
				t.Errorf("%s, %s: got %q, %v", rows[0], rows[count], got, err)
			}
			for _, file := range []string{saved, want} { // UTF-8 stays UTF-8
				if got, err := readAs(Encoding(rows[0]), file); got != want {
					t.Errorf("named %s: got %q, %v", rows[0], got, err)
				}
			}
		}
	}
	for _, set := range []string{"windows-1250", "windows-1251", "shift_jis", "gbk"} {
		if !read[set] {
			t.Errorf("%s was always refused", set)
		}
	}
}

func readAs(e Encoding, file string) (string, error) {
	r, err := e.NewReader(strings.NewReader(file))
	if err != nil {
		return "", err
	}
	text, err := io.ReadAll(r)
	return string(text), err
}

func TestWhatComesLateInAFileCounts(t *testing.T) {
	ascii := strings.Repeat("We talked about the weather.\n", 5000)
	if got, err := readAs("", ascii+"caf\xe9"); got != ascii+"café" {
		t.Errorf("a late accent: %v", err)
	}
	if _, err := readAs("", "café\n"+ascii+"caf\xe9 au lait"); err == nil || !strings.Contains(err.Error(), "line 5002 is not UTF-8") {
		t.Errorf("two character sets in one file: got %v", err)
	}
	if _, err := readAs("klingon", "a"); err == nil {
		t.Error("an unknown name was taken")
	}
}

func TestOnlyAWholeWriteReplacesTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "file")
	for _, step := range []struct {
		text string
		err  error
		want string
	}{{"old", nil, "old"}, {"half", io.ErrUnexpectedEOF, "old"}, {"new", nil, "new"}} {
		err := ReplaceFile(path, func(w io.Writer) error {
			_, _ = io.WriteString(w, step.text)
			return step.err
		})
		got, _ := os.ReadFile(path)
		files, _ := os.ReadDir(dir)
		if !errors.Is(err, step.err) || string(got) != step.want || len(files) != 1 {
			t.Errorf("writing %q gave %v, and left %q among %d files", step.text, err, got, len(files))
		}
	}
}
