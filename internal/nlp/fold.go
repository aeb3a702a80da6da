package nlp

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Fold lower-cases text and removes the differences that a search should
// ignore: accents, ligatures, full-width forms and curly apostrophes.
func Fold(text string) string {
	if !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(text)
	}
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range norm.NFKD.String(strings.ReplaceAll(text, "™", " ")) {
		r = unicode.ToLower(r)
		if r < utf8.RuneSelf {
			b.WriteByte(byte(r))
		} else if plain, ok := plainLetters[r]; ok {
			b.WriteString(plain)
		} else if !unicode.Is(ignorable, r) {
			b.WriteRune(r)
		}
	}
	return norm.NFC.String(b.String())
}

// plainLetters covers what Unicode does not decompose.
var plainLetters = map[rune]string{
	'ß': "ss", 'æ': "ae", 'œ': "oe", 'ø': "o", 'ł': "l", 'đ': "d", 'ð': "d", 'þ': "th", 'ı': "i", 'ς': "σ",
	'’': "'", '‘': "'", 'ʼ': "'", '‐': "-",
}

// ignorable holds accents, Hebrew and Arabic vowel points, the soft hyphen,
// joiners and variation selectors. The marks of other scripts tell words apart.
var ignorable = &unicode.RangeTable{R16: []unicode.Range16{
	{Lo: 0x00AD, Hi: 0x00AD, Stride: 1}, {Lo: 0x0300, Hi: 0x036F, Stride: 1}, {Lo: 0x0591, Hi: 0x05BD, Stride: 1},
	{Lo: 0x05C1, Hi: 0x05C2, Stride: 1}, {Lo: 0x064B, Hi: 0x065F, Stride: 1}, {Lo: 0x200C, Hi: 0x200D, Stride: 1},
	{Lo: 0xFE00, Hi: 0xFE0F, Stride: 1},
}}
