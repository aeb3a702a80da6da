package english

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Token is a word or a mark of punctuation. A contraction is two tokens.
type Token struct {
	Span
	Text  string // as written, but with a contraction spelt out: "'ll" is "will"
	Lower string // Text in lower case; a possessive ending is "'s"
}

// IsWord reports whether the token starts with a letter or digit.
func (t Token) IsWord() bool {
	r, _ := utf8.DecodeRuneInString(t.Text)
	return isWordRune(r) && !unicode.IsMark(r)
}

// Capitalized reports whether the token starts with a capital.
func (t Token) Capitalized() bool {
	r, _ := utf8.DecodeRuneInString(t.Text)
	return unicode.IsUpper(r)
}

// Tokens splits text for the rules of grammar. Unlike [Words] it keeps case,
// punctuation and position, and leaves hyphenated words and addresses whole.
func Tokens(text string) []Token {
	tokens := make([]Token, 0, len(text)/4+1)
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case isWordRune(r):
			size = tokenEnd(text[i:])
			tokens = appendSplit(tokens, text[i:i+size], i)
		case !unicode.IsSpace(r):
			tokens = append(tokens, newToken(text[i:i+size], i, i+size))
		}
		i += size
	}
	for i, t := range tokens {
		if t.Lower == "'s" || t.Lower == "'d" {
			tokens[i] = newToken(spellOut(tokens, i), t.Start, t.End)
		}
	}
	return tokens
}

func newToken(text string, start, end int) Token {
	return Token{Span{start, end}, text, strings.ToLower(text)}
}

func tokenEnd(text string) int {
	if strings.HasPrefix(text, "http://") || strings.HasPrefix(text, "https://") {
		if end := strings.IndexFunc(text, unicode.IsSpace); end >= 0 {
			text = text[:end]
		}
		return len(strings.TrimRight(text, `.,;:!?)"'`))
	}
	for i, r := range text {
		if isWordRune(r) {
			continue
		}
		_, size := utf8.DecodeRuneInString(text[i:])
		next, _ := utf8.DecodeRuneInString(text[i+size:])
		inside := strings.ContainsRune("'’-_@&/.", r) && isWordRune(next) ||
			strings.ContainsRune(",:", r) && isDigit(text[i-1]) && unicode.IsDigit(next)
		switch {
		case inside:
		case r == '+' || r == '#': // "C++"
			return len(text) - len(strings.TrimLeft(text[i:], "+#"))
		case r == '.' && isAbbreviation(text[:i]):
			return i + 1
		default:
			return i
		}
	}
	return len(text)
}

var clitics = map[string]string{"s": "'s", "d": "'d", "m": "am", "re": "are", "ve": "have", "ll": "will"}

// runTogether holds the contractions that chat writes without an apostrophe.
var runTogether = map[string][2]string{
	"cannot": {"can", "not"}, "gonna": {"going", "to"}, "wanna": {"want", "to"}, "gotta": {"have", "to"},
	"im": {"I", "am"}, "ive": {"I", "have"}, "dont": {"do", "not"}, "didnt": {"did", "not"},
	"doesnt": {"does", "not"}, "cant": {"can", "not"}, "isnt": {"is", "not"}, "wasnt": {"was", "not"},
	"havent": {"have", "not"}, "thats": {"that", "is"},
}

// appendSplit adds a word that starts at offset, as two tokens if it is a contraction.
func appendSplit(tokens []Token, word string, offset int) []Token {
	end := offset + len(word)
	whole := newToken(word, offset, end)
	if pair, ok := runTogether[whole.Lower]; ok {
		return append(tokens, newToken(pair[0], offset, end-1), newToken(pair[1], end-1, end))
	}
	if i := strings.LastIndexAny(word, "'’"); i > 0 {
		head, tail := word[:i], strings.ToLower(strings.TrimLeft(word[i:], "'’"))
		if full, ok := clitics[tail]; ok {
			return append(tokens, newToken(head, offset, offset+i), newToken(full, offset+i, end))
		}
		if tail == "t" && i > 1 && head[i-1]|0x20 == 'n' {
			return append(tokens, newToken(beforeNot(head[:i-1]), offset, offset+i-1), newToken("not", offset+i-1, end))
		}
	}
	return append(tokens, whole)
}

// beforeNot restores the verb that "n't" was joined to.
func beforeNot(verb string) string {
	switch strings.ToLower(verb) {
	case "ca":
		return verb + "n"
	case "wo":
		return verb[:1] + "ill"
	case "sha":
		return verb + "ll"
	case "ai":
		return "is"
	}
	return verb
}

var (
	neverPossessive  = NewSet("it that he she there here what who where how when why everything nothing something")
	neverPossessed   = NewSet("a an the my our your his her their not been got so going gonna in at on such like")
	objectStarts     = NewSet("me us you him them my our a an the")
	participlesOfHas = NewSet("been got gotten had become come gone helped given taught brought made changed")
)

// spellOut decides what the "'s" or "'d" at i stands for.
func spellOut(tokens []Token, i int) string {
	j := i + 1
	for j < len(tokens) && j < i+4 && IsAdverb(tokens[j].Lower) {
		j++
	}
	next, object := lowerAt(tokens, j), lowerAt(tokens, j+1)
	participle := verbs[next].Form&(Participle|Base) == Participle
	switch owner := tokens[i-1].Lower; {
	case tokens[i].Lower == "'d" && (participle || next == "been" || next == "better"):
		return "had"
	case tokens[i].Lower == "'d":
		return "would"
	case owner == "let":
		return "us"
	case participle && objectStarts[object] && next != "called":
		return "has"
	case !neverPossessive[owner] && (Praise[next] || next == "so" || next == "super") &&
		(j+1 == len(tokens) || !tokens[j+1].IsWord() || IsAdjective(object)):
		return "is"
	case !neverPossessive[owner] && !neverPossessed[next] && !Adverbs[lowerAt(tokens, i+1)]:
		return "'s"
	case participlesOfHas[next]:
		return "has"
	}
	return "is"
}

// lowerAt is the token at i in lower case, or "" beyond either end.
func lowerAt(tokens []Token, i int) string {
	if i < 0 || i >= len(tokens) {
		return ""
	}
	return tokens[i].Lower
}

// Join writes tokens out, with a space wherever the source had a gap or a
// contraction was spelt out.
func Join(tokens []Token) string {
	var b strings.Builder
	for i, t := range tokens {
		if i > 0 && t.Lower != "'s" && t.Lower != "," && (tokens[i-1].End != t.Start || contracted(tokens, i)) {
			b.WriteByte(' ')
		}
		b.WriteString(t.Text)
	}
	return b.String()
}
