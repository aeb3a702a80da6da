package dates

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

type token struct {
	word       string // lower-cased, with plain apostrophes and hyphens, and no final 's
	start, end int
	capital    bool
	keyword    bool
}

// Digits keep their separators, so that no date is seen inside 1.2.2020.7 or 10:15,
// and an ending such as "rd" or "am".
var tokenPattern = regexp.MustCompile(
	`\d{4}-\d\d-\d\d(?:T[\d:]+Z?)?|\d\d?-\d\d?-\d{4}|\d+(?:(?:[/.:]\d+)+|(?:,\d{3}\b)+)?(?:[A-Za-z]{1,2}\b)?|\pL[\pL\d]*(?:['’]\pL+)*|\n|\S`)

var plainPunctuation = strings.NewReplacer("’", "'", "–", "-", "—", "-")

func tokenize(text string) []token {
	spans := tokenPattern.FindAllStringIndex(text, -1)
	tokens := make([]token, len(spans))
	for i, s := range spans {
		raw := text[s[0]:s[1]]
		first, _ := utf8.DecodeRuneInString(raw)
		word := strings.TrimSuffix(plainPunctuation.Replace(strings.ToLower(raw)), "'s")
		tokens[i] = token{word, s[0], s[1], unicode.IsUpper(first), isKeyword(word)}
	}
	return tokens
}

// Every time phrase has a keyword among its first tokens, which spares the rules
// most of a text.
const keywordReach = 10

func isKeyword(w string) bool {
	_, weekday := weekdays[strings.TrimSuffix(w, "s")]
	return weekday || (w != "" && w[0] >= '0' && w[0] <= '9') || months[w] != 0 || units[w] != 0 ||
		seasons[w] != 0 || !multiples[w].IsZero() || phraseEndings[w]
}

var phraseEndings = func() map[string]bool {
	endings := map[string]bool{}
	add := func(phrase string) { endings[phrase[strings.LastIndex(phrase, " ")+1:]] = true }
	for _, d := range namedDays {
		add(d.phrase)
	}
	for _, h := range holidays {
		add(h.name)
	}
	return endings
}()

// word is empty outside the text.
func (p *parser) word(i int) string {
	if i < 0 || i >= len(p.tokens) {
		return ""
	}
	return p.tokens[i].word
}

func (p *parser) is(i int, words ...string) bool { return slices.Contains(words, p.word(i)) }

// skip steps over token i if it is one of the words.
func (p *parser) skip(i int, words ...string) int {
	if p.is(i, words...) {
		return i + 1
	}
	return i
}

// follows matches the space-separated words at i and returns the index after them.
func (p *parser) follows(i int, phrase string) (int, bool) {
	if !strings.HasPrefix(phrase, p.word(i)) {
		return 0, false
	}
	for w := range strings.SplitSeq(phrase, " ") {
		if p.word(i) != w {
			return 0, false
		}
		i++
	}
	return i, true
}

// source is the text of tokens i up to next, as written.
func (p *parser) source(i, next int) string { return p.text[p.tokens[i].start:p.tokens[next-1].end] }

func (p *parser) endsSentence(i int) bool { return p.is(i, "", ".", "!", "?", "\n", ";", "…") }

func digits(word string) (int, bool) {
	if word == "" || len(word) > 4 || word[0] < '0' || word[0] > '9' {
		return 0, false
	}
	n, err := strconv.Atoi(word)
	return n, err == nil
}

func set(words string) map[string]bool {
	s := map[string]bool{}
	for _, w := range strings.Fields(words) {
		s[w] = true
	}
	return s
}

// numbered maps the words of each group to the group's position, counted from first.
func numbered[T ~int](first T, groups ...string) map[string]T {
	m := map[string]T{}
	for i, group := range groups {
		for _, w := range strings.Fields(group) {
			m[w] = first + T(i)
		}
	}
	return m
}
