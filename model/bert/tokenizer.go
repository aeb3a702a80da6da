package bert

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A token is a piece of a text.
type token struct {
	ID         int32
	Start, End int  // bytes of the text, on character boundaries and without a leading space
	Continues  bool // whether it belongs to the same word as the token before
}

// A tokenizer splits text as the Hugging Face tokenizers of BERT (WordPiece),
// RoBERTa (byte-level BPE) and XLM-RoBERTa or T5 (Unigram) do, with one
// difference: "[SEP]" or "</s>" in a text never becomes the special token.
// It is safe for concurrent use.
type tokenizer struct {
	First, Separator int32 // the special tokens that open and close a sequence
	// DoubleSeparator says that two separators lie between the texts of a pair.
	DoubleSeparator bool
	// Size is one more than the largest ID.
	Size int

	// split may return more than limit tokens, but stops soon after.
	split func(text string, limit int) []token
}

// Encode returns the first tokens of text, up to limit, without special tokens.
func (t *tokenizer) Encode(text string, limit int) []token {
	tokens := t.split(text, limit)
	return tokens[:min(len(tokens), limit)]
}

// A normalWord is normalised text that remembers where it came from.
type normalWord struct {
	text    []byte
	origins []origin // one for each byte
}

type origin struct{ start, end int }

func (w *normalWord) add(s string, from origin) {
	w.text = append(w.text, s...)
	for range len(s) {
		w.origins = append(w.origins, from)
	}
}

func (w *normalWord) reset() { w.text, w.origins = w.text[:0], w.origins[:0] }

// token returns the token for w.text[from:to].
func (w *normalWord) token(id int32, from, to int) token {
	return token{ID: id, Start: w.origins[from].start, End: w.origins[to-1].end, Continues: from > 0}
}

// longestKey returns the length in bytes of a vocabulary's longest entry.
func longestKey(vocabulary map[string]int32) (n int) {
	for key := range vocabulary {
		n = max(n, len(key))
	}
	return n
}

// unmarshal is faster than encoding/json, and as lenient about repeated names and
// bad UTF-8. Reading the vocabulary is most of a prepared model's start.
func unmarshal(data []byte, v any) error {
	return json.Unmarshal(data, v, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}

// A tokenizerJSON is the part of tokenizer.json that varies between the supported models.
type tokenizerJSON struct {
	Normalizer   normalizer `json:"normalizer"`
	PreTokenizer struct {
		Type        string `json:"type"`
		PrefixSpace bool   `json:"add_prefix_space"`
	} `json:"pre_tokenizer"`
	Model struct {
		Type       string         `json:"type"`
		Vocabulary jsontext.Value `json:"vocab"`
		Merges     []mergePair    `json:"merges"`
	} `json:"model"`
}

type normalizer struct {
	Type         string       `json:"type"`
	Lowercase    *bool        `json:"lowercase"`
	StripAccents *bool        `json:"strip_accents"`
	Ideographs   *bool        `json:"handle_chinese_chars"`
	CharMap      []byte       `json:"precompiled_charsmap"`
	Steps        []normalizer `json:"normalizers"`
}

// A tokenizerConfig comes from tokenizer_config.json, and overrides the normaliser's.
type tokenizerConfig struct {
	Class        string `json:"tokenizer_class"`
	Lowercase    *bool  `json:"do_lower_case"`
	StripAccents *bool  `json:"strip_accents"`
	Ideographs   *bool  `json:"tokenize_chinese_chars"`
}

// A mergePair is a merge, which is written either "a b" or ["a", "b"].
type mergePair [2]string

func (p *mergePair) UnmarshalJSON(data []byte) error {
	if data[0] == '[' {
		return unmarshal(data, (*[2]string)(p))
	}
	var line string
	err := unmarshal(data, &line)
	p[0], p[1], _ = strings.Cut(line, " ")
	return err
}

// A scoredPiece is an entry of a Unigram vocabulary, which is written ["piece", score].
type scoredPiece struct {
	piece string
	score float64
}

// UnmarshalJSONFrom avoids reflection, since there may be 250,000 entries.
func (p *scoredPiece) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	for _, kind := range []jsontext.Kind{'[', '"', '0', ']'} {
		switch t, err := d.ReadToken(); {
		case err != nil || t.Kind() != kind:
			return cmp.Or(err, errors.New("an entry is not a piece and a score"))
		case kind == '"':
			p.piece = t.String()
		case kind == '0':
			p.score = t.Float()
		}
	}
	return nil
}

// tokenizer reads the model's tokenizer.
func (f folder) tokenizer() (_ *tokenizer, err error) {
	files := map[string][]byte{}
	for _, name := range []string{tokenizerConfigFile, tokenizerFile, wordsFile, piecesFile, mergesFile} {
		if files[name], err = f.read(name); err != nil {
			return nil, err
		}
	}
	return loadTokenizer(files)
}

// loadTokenizer takes the files' contents by name. A tokenizer.json takes the place of the older files.
func loadTokenizer(files map[string][]byte) (*tokenizer, error) {
	var s tokenizerConfig
	if data := files[tokenizerConfigFile]; data != nil {
		if err := unmarshal(data, &s); err != nil {
			return nil, fmt.Errorf("%s: %w", tokenizerConfigFile, err)
		}
	}
	switch {
	case files[tokenizerFile] != nil:
		t, err := loadTokenizerJSON(files[tokenizerFile], s)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", tokenizerFile, err)
		}
		return t, nil
	case strings.Contains(s.Class, "Japanese"):
		return nil, fmt.Errorf("unsupported tokenizer %q", s.Class)
	case files[wordsFile] != nil:
		vocabulary := map[string]int32{}
		for id, line := range splitLines(files[wordsFile]) {
			vocabulary[line] = int32(id)
		}
		return loadWordPiece(vocabulary, s, normalizer{})
	case files[piecesFile] != nil && files[mergesFile] != nil:
		var pairs []mergePair
		for i, line := range splitLines(files[mergesFile]) {
			if left, right, ok := strings.Cut(line, " "); ok && (i > 0 || left != "#version:") {
				pairs = append(pairs, mergePair{left, right})
			}
		}
		return loadBytePairs(files[piecesFile], pairs)
	}
	return nil, errors.New("no tokenizer: need tokenizer.json, vocab.txt, or vocab.json and merges.txt")
}

func splitLines(data []byte) []string {
	return strings.Split(strings.TrimSuffix(strings.ReplaceAll(string(data), "\r\n", "\n"), "\n"), "\n")
}

func loadTokenizerJSON(data []byte, s tokenizerConfig) (*tokenizer, error) {
	var d tokenizerJSON
	if err := unmarshal(data, &d); err != nil {
		return nil, err
	}
	// Older files do not name the model's type, so the steps before it decide.
	switch pre := d.PreTokenizer; {
	case pre.Type == "BertPreTokenizer" && d.Normalizer.Type == "BertNormalizer" && d.Model.Merges == nil:
		var vocabulary map[string]int32
		if err := unmarshal(d.Model.Vocabulary, &vocabulary); err != nil {
			return nil, err
		}
		return loadWordPiece(vocabulary, s, d.Normalizer)
	case pre.Type == "ByteLevel" && !pre.PrefixSpace && d.Normalizer.Type == "":
		return loadBytePairs(d.Model.Vocabulary, d.Model.Merges)
	case pre.Type == "Metaspace" || pre.Type == "Sequence":
		for _, step := range append(d.Normalizer.Steps, d.Normalizer) {
			if step.Type == "Precompiled" && d.Model.Merges == nil {
				return loadUnigram(d.Model.Vocabulary, step.CharMap)
			}
		}
	}
	return nil, fmt.Errorf("unsupported tokenizer (model %q, normalizer %q, pre-tokenizer %q): use one like BERT's, RoBERTa's or XLM-RoBERTa's",
		d.Model.Type, d.Normalizer.Type, d.PreTokenizer.Type)
}

func loadWordPiece(vocabulary map[string]int32, s tokenizerConfig, n normalizer) (*tokenizer, error) {
	p := &wordPiece{vocabulary: vocabulary, unknown: vocabulary["[UNK]"]}
	p.lowercase = *cmp.Or(s.Lowercase, n.Lowercase, new(true))
	p.stripAccents = *cmp.Or(s.StripAccents, n.StripAccents, &p.lowercase)
	p.splitIdeographs = *cmp.Or(s.Ideographs, n.Ideographs, new(true))
	return newTokenizer(p.split, vocabulary, "[CLS]", "[SEP]", "[UNK]")
}

func loadBytePairs(pieces []byte, pairs []mergePair) (*tokenizer, error) {
	var vocabulary map[string]int32
	if err := unmarshal(pieces, &vocabulary); err != nil {
		return nil, fmt.Errorf("the vocabulary: %w", err)
	}
	p, err := newBytePairs(vocabulary, pairs)
	if err != nil {
		return nil, err
	}
	return newTokenizer(p.split, vocabulary, "<s>", "</s>", "<unk>")
}

func loadUnigram(pieces, compiled []byte) (*tokenizer, error) {
	var entries []scoredPiece
	if err := unmarshal(pieces, &entries); err != nil {
		return nil, fmt.Errorf("the vocabulary: %w", err)
	}
	chars, err := newCharMap(compiled)
	if err != nil {
		return nil, err
	}
	u := &unigram{vocabulary: make(map[string]int32, len(entries)), charMap: chars}
	for id, entry := range entries {
		u.vocabulary[entry.piece], u.scores = int32(id), append(u.scores, entry.score)
	}
	first := "<s>"
	if _, ok := u.vocabulary[first]; !ok {
		first = "<pad>" // as in T5
	}
	t, err := newTokenizer(u.split, u.vocabulary, first, "</s>", "<unk>")
	if err != nil {
		return nil, err
	}
	u.unknown, u.unknownScore, u.longest = u.vocabulary["<unk>"], slices.Min(u.scores)-unknownPenalty, longestKey(u.vocabulary)
	for _, entry := range entries {
		if piece := entry.piece; slices.Contains([]string{"<s>", "</s>", "<unk>", "<pad>", "<mask>"}, piece) || strings.HasPrefix(piece, "<extra_id_") {
			delete(u.vocabulary, piece)
		}
	}
	return t, nil
}

func newTokenizer(split func(string, int) []token, vocabulary map[string]int32, first, separator, unknown string) (*tokenizer, error) {
	for _, special := range []string{first, separator, unknown} {
		if _, ok := vocabulary[special]; !ok {
			return nil, fmt.Errorf("the vocabulary lacks %s", special)
		}
	}
	t := &tokenizer{First: vocabulary[first], Separator: vocabulary[separator], DoubleSeparator: separator == "</s>", split: split}
	for _, id := range vocabulary {
		if id < 0 {
			return nil, errors.New("the vocabulary has a negative ID")
		}
		t.Size = max(t.Size, int(id)+1)
	}
	return t, nil
}
