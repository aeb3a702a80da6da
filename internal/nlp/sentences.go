package nlp

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// A Span is a stretch of text, in bytes.
type Span struct{ Start, End int }

const (
	wideStops = "。！？؟।" // these end a sentence with no space after them
	stops     = ".!?…" + wideStops
	closers   = `"'”’)]»」』*`
)

// Sentences finds the sentences of text, without the white space around them.
// A line break always ends one.
func Sentences(text string) []Span {
	var spans []Span
	start := 0
	cut := func(end int) {
		rest := strings.TrimLeftFunc(text[start:end], unicode.IsSpace)
		if body := strings.TrimRightFunc(rest, unicode.IsSpace); body != "" {
			spans = append(spans, Span{end - len(rest), end - len(rest) + len(body)})
		}
		start = end
	}
	for i := 0; i < len(text); {
		r, size := utf8.DecodeRuneInString(text[i:])
		switch {
		case r == '\n' || r == '\r':
			cut(i)
		case !isWordRune(r) && r != ' ' && strings.ContainsRune(stops, r):
			after := strings.TrimLeft(text[i:], stops+closers)
			size = len(text) - i - len(after)
			if endsSentence(text[start:i], text[i:i+size], after) {
				cut(i + size)
			}
		}
		i += size
	}
	cut(len(text))
	return spans
}

// endsSentence judges a run of stops and closing quotes by the text around it.
func endsSentence(before, marks, after string) bool {
	if strings.ContainsAny(marks, wideStops) {
		return true
	}
	next, _ := utf8.DecodeRuneInString(after)
	if !unicode.IsSpace(next) {
		return marks[0] != '.' && unicode.IsUpper(next) || isEmoji(next)
	}
	if marks == "." {
		word := before[strings.LastIndexAny(before, " \t\n(")+1:]
		listNumber := len(word) <= 2 && strings.Trim(before, " \t\r\n0123456789") == ""
		return !isAbbreviation(word) && !listNumber
	}
	next, _ = utf8.DecodeRuneInString(strings.TrimLeft(after, " "))
	trailsOff := strings.ContainsAny(marks, closers+"…") || strings.HasPrefix(marks, "..")
	return !trailsOff || !unicode.IsLower(next)
}

var abbreviations = lexicon.NewSet("mr mrs ms dr prof st mt jr sr vs e.g i.e approx dept")

// isAbbreviation reports whether a full stop after word is part of the word,
// as it is after a title or initials.
func isAbbreviation(word string) bool {
	if len(word) > 6 || word == "" {
		return false
	}
	last := word[len(word)-1]
	initial := 'A' <= last && last <= 'Z' && (len(word) == 1 && last != 'I' || len(word) > 1 && word[len(word)-2] == '.')
	return initial || abbreviations[strings.ToLower(word)]
}
