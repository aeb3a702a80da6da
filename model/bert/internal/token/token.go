// Package token splits text as the Hugging Face tokenizers of BERT (WordPiece),
// RoBERTa (byte-level BPE) and XLM-RoBERTa (Unigram) do.
//
// It departs from them in one way: text is always text, so "[SEP]" or "</s>"
// in it never becomes the special token.
package token

// A Token is a piece of a text.
type Token struct {
	ID         int32
	Start, End int  // bytes of the text, on character boundaries and without a leading space
	Continues  bool // whether it belongs to the same word as the token before
}

// A Tokenizer is safe for concurrent use.
type Tokenizer struct {
	First, Separator int32 // the special tokens that open and close a sequence
	// DoubleSeparator says that two separators lie between the texts of a pair.
	DoubleSeparator bool
	// Size is one more than the largest ID.
	Size int

	// split may return more than limit tokens, but stops soon after.
	split func(text string, limit int) []Token
}

// Encode returns the first tokens of text, up to limit, without special tokens.
func (t *Tokenizer) Encode(text string, limit int) []Token {
	tokens := t.split(text, limit)
	return tokens[:min(len(tokens), limit)]
}

// A word is normalised text that remembers where it came from.
type word struct {
	text    []byte
	origins []origin // one for each byte
}

type origin struct{ start, end int }

func (w *word) add(s string, from origin) {
	w.text = append(w.text, s...)
	for range len(s) {
		w.origins = append(w.origins, from)
	}
}

func (w *word) reset() { w.text, w.origins = w.text[:0], w.origins[:0] }

// token returns the token for w.text[from:to].
func (w *word) token(id int32, from, to int) Token {
	return Token{ID: id, Start: w.origins[from].start, End: w.origins[to-1].end, Continues: from > 0}
}

// longestKey returns the length in bytes of a vocabulary's longest entry.
func longestKey(vocabulary map[string]int32) (n int) {
	for key := range vocabulary {
		n = max(n, len(key))
	}
	return n
}
