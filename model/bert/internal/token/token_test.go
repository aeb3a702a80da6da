package token

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
)

// small returns a tokenizer of each kind. The tests of package bert compare
// real vocabularies with Hugging Face's results.
func small(t testing.TB) map[string]*Tokenizer {
	pieces := map[string]int{}
	for _, piece := range strings.Fields("<s> </s> <unk> aa aaaa Ġb ab Ġba") {
		pieces[piece] = len(pieces)
	}
	for r := range rune(0x144) {
		pieces[string(r)] = len(pieces)
	}
	vocabulary, err := json.Marshal(pieces)
	if err != nil {
		t.Fatal(err)
	}
	tokenizers := map[string]*Tokenizer{}
	for kind, files := range map[string]Files{
		"wordpiece": {Words: []byte("[UNK]\n[CLS]\n[SEP]\na\nab\n##a\n##b\n[\n]\nsep\n")},
		"bpe":       {Pieces: vocabulary, Merges: []byte("#version: 0.2\nĠ b\na a\na b\naa aa\nĠb a\n")},
		"unigram": {Tokenizer: []byte(`{"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAAAA=="},
			"pre_tokenizer": {"type": "Metaspace"}, "model": {"vocab": [["<s>", 0], ["</s>", 0], ["<unk>", 0],
			["▁", -1], ["▁a", -2], ["▁ab", -3], ["a", -2], ["ba", -2], ["<", -5], ["s", -5], [">", -5]]}}`)},
	} {
		if tokenizers[kind], err = Load(files); err != nil {
			t.Fatal(kind, err)
		}
	}
	return tokenizers
}

func TestEncode(t *testing.T) {
	tokenizers := small(t)
	for _, tc := range []struct{ kind, text, want string }{
		{"wordpiece", "ÁBba abc", "ÁB+b+a abc"},
		{"wordpiece", "a\u200bb 猫猫", "a\u200bb 猫 猫"},
		{"wordpiece", "[SEP]", "[ SEP ]"},
		{"bpe", "aaaaab baa", "aaaa+ab b+aa"},
		{"bpe", "a's  é", "a '+s  +é+é"},
		{"bpe", "<s>", "< s >"},
		{"unigram", "aba  abxyz", "a+ba ab+xyz"},
		{"unigram", "a<s>", "a+<+s+>"},
	} {
		var got strings.Builder
		for i, token := range tokenizers[tc.kind].Encode(tc.text, 100) {
			if token.Continues {
				got.WriteByte('+')
			} else if i > 0 {
				got.WriteByte(' ')
			}
			got.WriteString(tc.text[token.Start:token.End])
		}
		if got.String() != tc.want {
			t.Errorf("%s splits %q as %q, want %q", tc.kind, tc.text, got.String(), tc.want)
		}
	}
}

func FuzzEncode(f *testing.F) {
	for _, text := range []string{"", " ", "ab  ba\n\n a", "[CLS]</s><s>", "\xff\xe6\x97 é\u0301🙂", strings.Repeat("a", 150)} {
		f.Add(text)
	}
	tokenizers := small(f)
	f.Fuzz(func(t *testing.T, text string) {
		for kind, tokenizer := range tokenizers {
			tokens, start := tokenizer.Encode(text, 4*len(text)), 0
			for _, token := range tokens {
				if token.Start < start || token.End < token.Start || token.End > len(text) {
					t.Fatalf("%s: offsets out of order in %v", kind, tokens)
				}
				if token.ID == tokenizer.First || token.ID == tokenizer.Separator || int(token.ID) >= tokenizer.Size {
					t.Fatalf("%s: text became token %d", kind, token.ID)
				}
				start = token.Start
			}
			if few := tokenizer.Encode(text, 3); len(text) < 12 && !slices.Equal(few, tokens[:min(3, len(tokens))]) {
				t.Fatalf("%s: a limit gives %v, which does not begin %v", kind, few, tokens)
			}
		}
	})
}

func BenchmarkHugeWord(b *testing.B) {
	for kind, tokenizer := range small(b) {
		for _, size := range []int{1 << 14, 1 << 20} {
			b.Run(fmt.Sprint(kind, "/", size), func(b *testing.B) {
				text := strings.Repeat("a", size)
				for b.Loop() {
					tokenizer.Encode(text, 512)
				}
			})
		}
	}
}
