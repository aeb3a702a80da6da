package question

import (
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/memory"
)

// request opens a question without being part of it. Its "me" is not whom the question is about.
const request = `(?i)^\s*(?:please )?(?:(?:can|could) you )?(?:please )?(?:(?:remind|tell|show|give|find) me|find|look up|do you (?:remember|know))(?: of)? `

// rewordings turn a question as people type it into one as the models know it.
var rewordings = []struct {
	typed *regexp.Regexp
	plain string
}{
	{regexp.MustCompile(request + `(wh(?:at|o|ere|en|ich|y)s?|how)\b`), "$1"},
	{regexp.MustCompile(request + `(the|my|our) `), "what is $1 "},
	{regexp.MustCompile(`(?i)\b(what|who|where|when|how)s\b`), "$1 is"},
	{regexp.MustCompile(`(?i)\b(is|are|was|were|do|does|did|has|have|had|ca|wo|could|would|should)nt\b`), "${1}n't"},
	// The yes and no to "Didn't she?" mean what they do to "Did she?"
	{regexp.MustCompile(`(?i)^\s*(is|are|was|were|do|does|did|has|have|can)n?['’]t\b`), "$1"},
}

func plainly(text string, speakers []string) string {
	for _, r := range rewordings {
		text = r.typed.ReplaceAllString(text, r.plain)
	}
	return withApostrophes(text, speakers)
}

// withApostrophes writes "anns dog" as "ann's dog", if Ann is a speaker. After a verb, an adjective or
// "the", as in "who pays bills online", such a word is more likely a plural.
func withApostrophes(text string, speakers []string) string {
	speaks := func(word string) bool {
		return word != string(memory.User) && word != string(memory.Assistant) &&
			slices.ContainsFunc(speakers, func(s string) bool { return strings.EqualFold(first(strings.Fields(s)), word) })
	}
	tokens := english.Tokens(text)
	for i := len(tokens) - 2; i >= 0; i-- {
		word, next := strings.ToLower(text[tokens[i].Start:tokens[i].End]), tokens[i+1]
		owns := next.IsWord() && !english.IsFunctionWord(next.Lower) && !english.IsPast(next.Lower) &&
			(i == 0 || english.IsFunctionWord(tokens[i-1].Lower) && !english.Determiners[tokens[i-1].Lower])
		if name, ok := strings.CutSuffix(word, "s"); ok && owns && speaks(name) && !speaks(word) {
			text = text[:tokens[i].End-1] + "'" + text[tokens[i].End-1:]
		}
	}
	return text
}
