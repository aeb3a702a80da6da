package names

import (
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestFileIsOneDistinctElement(t *testing.T) {
	seen := map[string]string{}
	for _, text := range []string{"", ".", "..", "../a", "a/b", `a\b`, "a_b", "a b", "a\x00b", "-rf", "a*", "\xff", "\xfe", strings.Repeat("é", 300), strings.Repeat("é", 301)} {
		name := File(text)
		if !filepath.IsLocal(name) || strings.ContainsAny(name, "/\\*\x00 ") || strings.ContainsAny(name[:1], ".-") || len(name) > 120 || !utf8.ValidString(name) {
			t.Errorf("File(%q) = %q", text, name)
		}
		if other, taken := seen[name]; taken {
			t.Errorf("%q and %q share the name %q", text, other, name)
		}
		seen[name] = text
	}
	for _, text := range []string{"conv-26", "会話_1.2"} {
		if got := File(text); got != text {
			t.Errorf("File(%q) = %q, want it unchanged", text, got)
		}
	}
}

func TestNearest(t *testing.T) {
	choices := []string{"system", "sweep", "iris.top_k", "db"}
	for typed, want := range map[string]string{"sysrem": "system", "SWEP": "sweep", "topk": "iris.top_k", "iris.topk": "iris.top_k", "walk": "", "dx": "", "": ""} {
		if got := Nearest(typed, choices); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", typed, got, want)
		}
	}
}
