package input

import (
	"encoding/json"
	"flag"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
	"pgregory.net/rapid"
)

func TestAnyTextSurvivesItsEncoding(t *testing.T) {
	encodings := []encoding.Encoding{
		unicode.UTF8, unicode.UTF8BOM, unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
	}
	rapid.Check(t, func(t *rapid.T) {
		// Some are longer than the buffers, whose ends then fall inside characters.
		want := strings.Repeat(rapid.StringMatching(`a[^\x00]{0,12}`).Draw(t, "text"), rapid.SampledFrom([]int{1, 700}).Draw(t, "times"))
		file, _ := rapid.SampledFrom(encodings).Draw(t, "encoding").NewEncoder().String(want)
		if rapid.Bool().Draw(t, "gzip") {
			file = zip(file)
		}
		if got, err := ReadAll(iotest.HalfReader(strings.NewReader(file))); err != nil || string(got) != want {
			t.Fatalf("got %.40q, %v", got, err)
		}
	})
}

func TestAnyItemsAreFoundOnTheirLines(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var text string
		var want []Value
		list := rapid.IntRange(0, 1).Draw(t, "list")
		for i, s := range rapid.SliceOfN(rapid.StringMatching(`[\]\[{}",\\ é\n]{0,5}`), 1, 6).Draw(t, "strings") {
			item, _ := json.MarshalIndent(rapid.SampledFrom([]any{s, -1.5, nil, map[string]any{s: []any{s, true}}}).Draw(t, "item"), "", " ")
			if list > 0 && i > 0 {
				text += ","
			}
			text += rapid.SampledFrom([]string{" ", "\n", "\r\n\t", "\n\n\ufeff"}).Draw(t, "space")
			want = append(want, Value{item, 1 + strings.Count(text, "\n")})
			text += string(item)
		}
		if list > 0 {
			text = "[" + text + "]"
		}
		got, err := JSONItems([]byte(text))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Fatalf("%q: %v\n%s", text, err, diff)
		}
	})
}

func FuzzRead(f *testing.F) {
	f.Add("\xff\xfe[\x00]\x00")
	f.Add("caf\xe9 café")
	f.Add(zip("some text"))
	f.Fuzz(func(t *testing.T, file string) {
		text, err := ReadAll(strings.NewReader(file))
		if !utf8.Valid(text) {
			t.Errorf("%q is not UTF-8", text)
		}
		if err == nil && utf8.ValidString(file) && !strings.Contains(file, "\x00") && string(text) != strings.TrimPrefix(file, "\ufeff") {
			t.Errorf("plain UTF-8 was changed to %q", text)
		}
	})
}

// FuzzJSONItems holds the scanner to what encoding/json makes of a list.
func FuzzJSONItems(f *testing.F) {
	f.Add(`[{"a": ["]\"", 1e3]}, null, "b"]`)
	f.Add("{}\r\n[1,]")
	f.Fuzz(func(t *testing.T, text string) {
		values, err := JSONItems([]byte(text))
		got := []json.RawMessage{}
		for _, v := range values {
			if got = append(got, v.JSON); !json.Valid(v.JSON) {
				t.Errorf("%q is not JSON", v.JSON)
			}
		}
		if err != nil && !strings.HasPrefix(err.Error(), "line ") {
			t.Errorf("the error %q names no line", err)
		}
		var want []json.RawMessage
		if json.Unmarshal([]byte(text), &want) == nil && want != nil && len(text) < maxDepth && (err != nil || !cmp.Equal(got, want)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

// TestMain seeds the property tests, as testenv would if it did not import this package.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line is parsed later, and may name another
	m.Run()
}
