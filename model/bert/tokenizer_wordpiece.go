package bert

import (
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxWordRunes is the length past which WordPiece calls a word unknown.
const maxWordRunes = 100

// ideographs are the characters that BERT takes as words of their own.
var ideographs = &unicode.RangeTable{
	R16: []unicode.Range16{
		{Lo: 0x3400, Hi: 0x4DBF, Stride: 1},
		{Lo: 0x4E00, Hi: 0x9FFF, Stride: 1},
		{Lo: 0xF900, Hi: 0xFAFF, Stride: 1},
	},
	R32: []unicode.Range32{
		{Lo: 0x20000, Hi: 0x2A6DF, Stride: 1},
		{Lo: 0x2A700, Hi: 0x2B81F, Stride: 1},
		{Lo: 0x2B920, Hi: 0x2CEAF, Stride: 1},
		{Lo: 0x2F800, Hi: 0x2FA1F, Stride: 1},
	},
}

type wordPiece struct {
	vocabulary                               map[string]int32
	unknown                                  int32
	lowercase, stripAccents, splitIdeographs bool
}

func (p *wordPiece) split(text string, limit int) (tokens []token) {
	var w normalWord
	runes := 0
	flush := func() {
		tokens = p.appendPieces(tokens, &w, runes)
		w.reset()
		runes = 0
	}
	for at := 0; at < len(text) && len(tokens) < limit; {
		r, size := utf8.DecodeRuneInString(text[at:])
		from := origin{at, at + size}
		at += size
		if isDropped(r) {
			continue
		}
		if unicode.IsSpace(r) {
			flush()
			continue
		}
		for _, c := range p.normalize(text[from.start:from.end]) {
			if p.stripAccents && unicode.Is(unicode.Mn, c) {
				continue
			}
			alone := isPunctuation(c) || p.splitIdeographs && unicode.Is(ideographs, r)
			if alone {
				flush()
			}
			if p.lowercase {
				c = unicode.ToLower(c)
			}
			if runes++; runes <= maxWordRunes {
				w.add(string(c), from)
			} else {
				w.origins[len(w.origins)-1] = from // only its extent matters now
			}
			if alone {
				flush()
			}
		}
	}
	flush()
	return tokens
}

func (p *wordPiece) normalize(char string) string {
	switch {
	case len(char) == 1:
		return char
	case p.stripAccents:
		return norm.NFD.String(char)
	case p.lowercase && char == "İ": // the one letter whose lower case is two characters
		return "i\u0307"
	}
	return char
}

// appendPieces covers w with the longest pieces, from the left, or else with one unknown token.
func (p *wordPiece) appendPieces(tokens []token, w *normalWord, runes int) []token {
	before := len(tokens)
	var buffer [64]byte
	for from := 0; from < len(w.text); {
		key := buffer[:0]
		if from > 0 {
			key = append(key, "##"...)
		}
		marker := len(key)
		key = append(key, w.text[from:]...)
		id, found := p.vocabulary[string(key)]
		for !found && len(key) > marker+1 {
			key = key[:len(key)-1]
			id, found = p.vocabulary[string(key)]
		}
		if !found || runes > maxWordRunes {
			return append(tokens[:before], w.token(p.unknown, 0, len(w.text)))
		}
		to := from + len(key) - marker
		tokens, from = append(tokens, w.token(id, from, to)), to
	}
	return tokens
}

// isDropped reports control and format characters, and invalid UTF-8.
func isDropped(r rune) bool {
	return r == utf8.RuneError || r != '\t' && r != '\n' && r != '\r' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co)
}

// isPunctuation includes ASCII's symbols, such as $ and +.
func isPunctuation(r rune) bool {
	return unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r)
}
