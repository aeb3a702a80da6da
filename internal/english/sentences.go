package english

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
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

var abbreviations = NewSet("mr mrs ms dr prof st mt jr sr vs e.g i.e approx dept")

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

var (
	subjectPronouns = NewSet("i we you u he she it they there")
	afterPraise     = NewSet("job work morning afternoon evening night weekend")
	firstPersons    = NewSet("i me my mine myself we us our ours ourselves")
)

// IsQuestion reports whether a sentence asks something. It needs no question
// mark if its word order shows it.
func IsQuestion(sentence string) bool {
	body := strings.TrimRightFunc(sentence, func(r rune) bool { return !isWordRune(r) })
	ending := sentence[len(body):]
	if strings.ContainsAny(ending, "?？؟") {
		return true
	}
	tokens := Tokens(body)
	for len(tokens) > 0 && (!tokens[0].IsWord() || Interjections[tokens[0].Lower] || Conjunctions[tokens[0].Lower]) {
		tokens = tokens[1:]
	}
	first, second := lowerAt(tokens, 0), lowerAt(tokens, 1)
	if QuestionWords[first] {
		return isOperator(second) || first == "how" && !strings.Contains(ending, "!") && isOperator(lowerAt(tokens, 2))
	}
	if first == "had" || (first == "did" || first == "do" || first == "have") && second == "it" {
		return false // "Did it at last!"
	}
	return isOperator(first) && subjectPronouns[second]
}

// isOperator reports whether word can come before the subject in a question.
func isOperator(word string) bool {
	return Modals[word] || Auxiliaries[word] && !strings.HasPrefix(word, "be") && word != "having"
}

// IsPleasantry reports whether a sentence is only a greeting, thanks, praise,
// encouragement or farewell.
func IsPleasantry(sentence string) bool {
	tokens := Tokens(sentence)
	for i, t := range tokens {
		formula := afterPraise[t.Lower] && (i == 0 || Praise[tokens[i-1].Lower])
		if t.IsWord() && !formula && !isSmallTalk(t.Lower) && !isVocative(tokens, i) {
			return false
		}
	}
	return true
}

func isSmallTalk(word string) bool {
	return SmallTalk[word] || SmallTalk[verbs[word].Base] || SmallTalk[strings.TrimSuffix(word, "s")] || Praise[word] ||
		IsFunctionWord(word) && !Numbers[word]
}

// isVocative reports whether the token at i looks like the name of the person addressed.
func isVocative(tokens []Token, i int) bool {
	if !tokens[i].Capitalized() || i+1 < len(tokens) && tokens[i+1].IsWord() {
		return false
	}
	before := lowerAt(tokens, i-1)
	return before == "," || Interjections[before] || before == "you" || i == 0 && lowerAt(tokens, 1) == ","
}

// FirstPerson reports whether the writer of text speaks of themselves.
func FirstPerson(text string) bool {
	return slices.ContainsFunc(Tokens(text), func(t Token) bool { return firstPersons[t.Lower] && t.Text != "US" })
}

var changeWords = NewSet("now new changed moved moving switched swapped instead actually sorry wait correction update updated again")

// TellsOfChange reports whether text has a word that marks news which replaces what was said before.
func TellsOfChange(text string) bool { return slices.ContainsFunc(Words(text), changeWords.Has) }

// FirstSentence cuts text after its first sentence.
func FirstSentence(text string) string {
	if sentences := Sentences(text); len(sentences) > 1 {
		return text[:sentences[0].End]
	}
	return text
}
