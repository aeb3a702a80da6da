package bert

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"
)

// bytePieces is a vocabulary for byte-level BPE, in the order of its IDs, and byteMerges its merges.
var (
	bytePieces = append(strings.Fields("<s> </s> <unk> aa aaaa Ġb ab Ġba"), firstCharacters(0x144)...)
	byteMerges = []mergePair{{"Ġ", "b"}, {"a", "a"}, {"a", "b"}, {"aa", "aa"}, {"Ġb", "a"}}
)

func firstCharacters(n rune) (characters []string) {
	for r := range n {
		characters = append(characters, string(r))
	}
	return characters
}

func byteVocabulary() []byte {
	ids := map[string]int{}
	for id, piece := range bytePieces {
		ids[piece] = id
	}
	vocabulary, _ := json.Marshal(ids)
	return vocabulary
}

const unigramFile = `{"normalizer": {"type": "Precompiled", "precompiled_charsmap": "AAAAAA=="},
	"pre_tokenizer": {"type": "Metaspace"}, "model": {"vocab": [["<s>", 0], ["</s>", 0], ["<unk>", 0],
	["▁", -1], ["▁a", -2], ["▁ab", -3], ["a", -2], ["ba", -2], ["<", -5], ["s", -5], [">", -5]]}}`

// small returns a tokenizer of each kind. The reference tests compare
// real vocabularies with Hugging Face's results.
func small(t testing.TB) map[string]*tokenizer {
	merges := "#version: 0.2\n"
	for _, merge := range byteMerges {
		merges += merge[0] + " " + merge[1] + "\n"
	}
	tokenizers := map[string]*tokenizer{}
	for kind, files := range map[string]map[string][]byte{
		"wordpiece": {wordsFile: []byte("[UNK]\n[CLS]\n[SEP]\na\nab\n##a\n##b\n[\n]\nsep\n")},
		"bpe":       {piecesFile: byteVocabulary(), mergesFile: []byte(merges)},
		"unigram":   {tokenizerFile: []byte(unigramFile)},
	} {
		var err error
		if tokenizers[kind], err = loadTokenizer(files); err != nil {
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
		{"unigram", strings.Repeat("猫b", 400) + "a", "猫+" + strings.Repeat("猫b", 399) + "猫+ba"},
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

// fault says what is wrong with the tokens of a text, if anything: they must be
// in order, on character boundaries and never special, and cover every letter and digit.
func fault(tokenizer *tokenizer, text string) error {
	boundary := map[int]bool{len(text): true}
	for at := range text {
		boundary[at] = true
	}
	// One character can become several, each of several tokens.
	tokens, covered, start := tokenizer.Encode(text, 8*len(text)), make([]bool, len(text)), 0
	for _, token := range tokens {
		if token.Start < start || token.End < token.Start || !boundary[token.Start] || !boundary[token.End] {
			return fmt.Errorf("bad offsets in %v", tokens)
		}
		if token.ID == tokenizer.First || token.ID == tokenizer.Separator || token.ID < 0 || int(token.ID) >= tokenizer.Size {
			return fmt.Errorf("text became token %d", token.ID)
		}
		for start = token.Start; token.Start < token.End; token.Start++ {
			covered[token.Start] = true
		}
	}
	for at, r := range text {
		if (unicode.IsLetter(r) || unicode.IsDigit(r)) && !covered[at] {
			return fmt.Errorf("%q at %d is in none of %v", r, at, tokens)
		}
	}
	// A limit also cuts a long word, whose first tokens may then differ.
	if few := tokenizer.Encode(text, 3); len(text) < 12 && !slices.Equal(few, tokens[:min(3, len(tokens))]) {
		return fmt.Errorf("a limit gives %v, which does not begin %v", few, tokens)
	}
	return nil
}

func TestTokensCoverAnyText(t *testing.T) {
	tokenizers := small(t)
	piece := rapid.OneOf(rapid.StringN(0, 3, -1), rapid.SampledFrom([]string{"a", "ab", " b", " ", "\n", "'s", "[SEP]", "</s>", "İ", "é", "\u0301", "猫", "한", "\xff", "\u200b"}))
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOfN(piece, 0, 12).Draw(t, "pieces"), "")
		for kind, tokenizer := range tokenizers {
			if err := fault(tokenizer, text); err != nil {
				t.Fatalf("%s, %q: %v", kind, text, err)
			}
		}
	})
}

func TestTheHeapMergesAsTheDefinitionDoes(t *testing.T) {
	tokenizer := small(t)["bpe"]
	rapid.Check(t, func(t *rapid.T) {
		word := rapid.StringMatching(` ?[ab]{1,24}`).Draw(t, "word")
		want := strings.Split(strings.ReplaceAll(word, " ", "Ġ"), "")
		for _, merge := range byteMerges { // none makes a pair for an earlier one
			for i := 1; i < len(want); i++ {
				if (mergePair{want[i-1], want[i]}) == merge {
					want = slices.Replace(want, i-1, i+1, merge[0]+merge[1])
				}
			}
		}
		var got []string
		for _, token := range tokenizer.Encode(word, 100) {
			got = append(got, bytePieces[token.ID])
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzEncode(f *testing.F) {
	for _, text := range []string{"", " ", "ab  ba\n\n a", "[CLS]</s><s>", strings.Repeat("\xffb", 5) + "\xff", "\xff\xe6\x97 é\u0301🙂", strings.Repeat("a", 150)} {
		f.Add(text)
	}
	tokenizers := small(f)
	f.Fuzz(func(t *testing.T, text string) {
		for kind, tokenizer := range tokenizers {
			if err := fault(tokenizer, text); err != nil {
				t.Errorf("%s: %v", kind, err)
			}
		}
	})
}

// Any tokenizer that loads gives IDs below its size, and offsets within the text.
func FuzzLoadTokenizer(f *testing.F) {
	f.Add([]byte(unigramFile))
	f.Add([]byte(strings.Replace(unigramFile, "AAAAAA==", "CAAAAACAAQBhAQAAYgA=", 1)))
	f.Add([]byte(`{"normalizer": {"type": "BertNormalizer", "lowercase": false}, "pre_tokenizer": {"type": "BertPreTokenizer"},
		"model": {"vocab": {"[UNK]": 0, "[CLS]": 1, "[SEP]": 2, "a": 3, "##b": 4}}}`))
	f.Add(fmt.Appendf(nil, `{"pre_tokenizer": {"type": "ByteLevel"}, "model": {"merges": ["a a", ["a", "b"]], "vocab": %s}}`, byteVocabulary()))
	f.Fuzz(func(t *testing.T, file []byte) {
		tokenizer, err := loadTokenizer(map[string][]byte{tokenizerFile: file})
		if err != nil {
			return
		}
		const text = "aaab ba <s> É猫\xff"
		for _, token := range tokenizer.Encode(text, 100) {
			if token.ID < 0 || int(token.ID) >= tokenizer.Size || token.Start < 0 || token.End < token.Start || token.End > len(text) {
				t.Errorf("got %+v from a vocabulary of %d", token, tokenizer.Size)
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

// TestMain seeds the property tests, as testenv would if it did not import this package.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line is parsed later, and may name another
	m.Run()
}
