// Package english holds the rules for text that search, extraction and answering
// share. Words, Terms, Sentences and EstimateTokens serve any script; the rest
// is about English.
package english

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Words splits text into lower-case words without accents.
//
// A contraction gives its first word ("Ann's" is "ann"), and "not" as well if
// it is negative. Hyphens separate words, but a code such as "QX-7" also gives
// "qx7", and "wi-fi" gives "wifi". "C++" and "C#" are words. "v2.5" stays whole and also gives "2.5"; "1,200" is "1200". An emoji is
// a word. Scripts written without spaces give overlapping pairs of characters,
// and Han characters are given singly too.
func Words(text string) []string {
	text = Fold(text)
	words := make([]string, 0, len(text)/5+1)
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case isUnspaced(r):
			words, size = appendPairs(words, text[i:])
		case isWordRune(r):
			words, size = appendWord(words, text[i:])
		case isEmoji(r):
			words = append(words, text[i:i+size])
		}
		i += size
	}
	return words
}

// Terms returns the words that are worth searching for, reduced so that the
// forms of one word agree: "went", "goes" and "going" all give "go". A word in
// camelCase also gives its parts.
func Terms(text string) []string {
	words := Words(withCamelParts(text))
	terms := words[:0]
	for _, w := range words {
		if stopWords[w] {
			continue
		}
		if last := w[len(w)-1]; 'a' <= last && last <= 'z' {
			w = Stem(Lemma(w))
		}
		terms = append(terms, w)
	}
	return terms
}

// withCamelParts writes "getUserID" as "getUserID get User ID".
func withCamelParts(text string) string {
	var b strings.Builder
	written := 0
	for i := 1; i < len(text); i++ {
		if !isHump(text, i) {
			continue
		}
		start, end := i, i
		for start > written && isLetter(text[start-1]) {
			start--
		}
		for end < len(text) && (isLetter(text[end]) || isDigit(text[end])) {
			end++
		}
		b.WriteString(text[written:end])
		for j := start; j < end; j++ {
			if j == start || isHump(text, j) {
				b.WriteByte(' ')
			}
			b.WriteByte(text[j])
		}
		written, i = end, end
	}
	if written == 0 {
		return text
	}
	return b.String() + text[written:]
}

func isHump(text string, i int) bool {
	return 'a' <= text[i-1] && text[i-1] <= 'z' && 'A' <= text[i] && text[i] <= 'Z'
}

func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

// stopWords leaves out "may", which is as often a month or a name.
var stopWords = NewSet(`a an the this that these those i me my mine myself we us our ours ourselves you your yours
	yourself yourselves he him his himself she her hers herself it its itself they them their theirs themselves
	am is are was were be been being have has had having do does did doing done will would can cannot could might must shall
	should what when where which who whom whose why how and but or nor so if because as while than then of at by for with
	about into onto through during to from in on up down out off over again there here all any both each some such no not
	only too very just also really oh ah um uh hey hi yeah wow`)

// appendWord adds the word that opens text, and says how many bytes it took.
func appendWord(words []string, text string) ([]string, int) {
	end := wordEnd(text)
	word := text[:end]
	switch rest := text[end:]; {
	case end == 1 && isLetter(text[0]) && strings.HasPrefix(rest, "++"):
		return append(words, text[:3]), 3
	case end == 1 && isLetter(text[0]) && strings.HasPrefix(rest, "#"):
		return append(words, text[:2]), 2
	case strings.Contains(word, "'"):
		return appendContraction(words, word), end
	case strings.Contains(word, ","):
		word = strings.ReplaceAll(word, ",", "")
	case len(word) > 1 && word[0] == 'v' && isDigit(word[1]):
		words = append(words, word[1:])
	}
	words = append(words, word)
	const prefix = 2 // letters, as in "e-mail" and "co-op"
	if end+1 < len(text) && text[end] == '-' && !isDigit(text[end-1]) && (isDigit(text[end+1]) || end <= prefix && isLetter(text[end+1])) {
		rest, _, _ := strings.Cut(text[end+1:end+1+wordEnd(text[end+1:])], "'")
		words = append(words, word+rest)
	}
	return words, end
}

func wordEnd(text string) int {
	for i, r := range text {
		if (!isWordRune(r) || isUnspaced(r)) && (i == 0 || !joins(text, i)) {
			return i
		}
	}
	return len(text)
}

// joins reports whether the punctuation at i lies inside a word or number.
func joins(text string, i int) bool {
	rest := text[i+1:]
	switch text[i] {
	case '\'':
		return rest != "" && 'a' <= rest[0] && rest[0] <= 'z'
	case '.':
		return isDigit(text[i-1]) && rest != "" && isDigit(rest[0])
	case ',':
		return isDigit(text[i-1]) && len(rest) >= 3 && isDigit(rest[0]) && isDigit(rest[1]) && isDigit(rest[2]) &&
			(len(rest) == 3 || !isDigit(rest[3]))
	}
	return false
}

func appendContraction(words []string, word string) []string {
	if verb, ok := strings.CutSuffix(word, "n't"); ok && verb != "" && !strings.Contains(verb, "'") {
		return append(words, beforeNot(verb), "not")
	}
	parts := strings.Split(word, "'")
	for len(parts) > 1 && clitics[parts[len(parts)-1]] != "" {
		parts = parts[:len(parts)-1]
	}
	if len(parts) > 1 { // "o'neil" or "l'hotel": findable whole or by its last part
		words = append(words, strings.Join(parts, ""))
	}
	return append(words, parts[len(parts)-1])
}

// appendPairs adds the run of unspaced characters that opens text.
func appendPairs(words []string, text string) ([]string, int) {
	run, previous := text[:len(text)-len(strings.TrimLeftFunc(text, isUnspaced))], 0
	for i, r := range run {
		next := i + utf8.RuneLen(r)
		if i > 0 {
			words = append(words, run[previous:next])
		}
		if alone := i == 0 && next == len(run); alone || unicode.Is(unicode.Han, r) {
			words = append(words, run[i:next])
		}
		previous = i
	}
	return words, len(run)
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isWordRune(r rune) bool {
	if r < utf8.RuneSelf {
		return isLetter(byte(r)) || isDigit(byte(r))
	}
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

// isUnspaced reports whether r belongs to a script whose spaces, if it has any,
// do not separate words. Korean attaches its particles to the word before.
func isUnspaced(r rune) bool {
	return r >= 0x0E00 && isWordRune(r) && (r == 'ー' || unicode.In(r,
		unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

func isEmoji(r rune) bool { return r >= 0x2600 && r != utf8.RuneError && unicode.Is(unicode.So, r) }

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

// EstimateTokens guesses how many tokens a language model would count in text:
// one for four ASCII characters, for two other letters, or for each Chinese,
// Japanese or Korean character or emoji.
func EstimateTokens(text string) int {
	quarters := 0
	for _, r := range text {
		switch {
		case r < utf8.RuneSelf:
			quarters++
		case isUnspaced(r) || isEmoji(r) || r >= 0x3000:
			quarters += 4
		default:
			quarters += 2
		}
	}
	return (quarters + 3) / 4
}
