package english

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
)

// Names returns the proper names and quoted titles in text, each once, in order
// and without a possessive ending. It goes by capitals and position rather than
// by a list of names, so it finds none in lower-case text or a caseless script.
func Names(text string) []string {
	var names []string
	seen := map[string]bool{}
	for _, s := range Sentences(text) {
		sentence := text[s.Start:s.End]
		tokens := Tokens(sentence)
		for i := 0; i < len(tokens); {
			from, to := i+1, titleEnd(tokens, i)
			next := to + 1
			if to == 0 {
				from, to = i, NameEnd(tokens, i)
				next = max(to, i+1)
			}
			if to > from {
				name := strings.TrimRight(sentence[tokens[from].Start:tokens[to-1].End], ",.")
				if !seen[name] {
					seen[name] = true
					names = append(names, name)
				}
			}
			i = next
		}
	}
	return names
}

const maxTitleTokens = 12

var closingQuote = map[string]string{`"`: `"`, "“": "”", "'": "'", "‘": "’", "«": "»", "「": "」", "《": "》"}

// titleEnd returns the index of the quotation mark that closes a title opened
// at i, or 0 if none opens there.
func titleEnd(tokens []Token, i int) int {
	closer, ok := closingQuote[tokens[i].Text]
	if !ok || i+1 == len(tokens) || !tokens[i+1].IsWord() || tokens[i].End != tokens[i+1].Start {
		return 0
	}
	for j := i + 2; j < len(tokens) && j <= i+1+maxTitleTokens; j++ {
		if tokens[j].Text == closer {
			return j
		}
	}
	return 0
}

// nameParticles may stand between the capitalised words of one name.
var nameParticles = NewSet("of de del della di da dos du la le van von der den bin ibn al el &")

// NameEnd returns the index just past the name that starts at token i of a
// sentence, or i if no name starts there.
func NameEnd(tokens []Token, i int) int {
	if !isName(tokens, i) {
		return i
	}
	end := i + 1
	for {
		next := end
		for next < end+2 && (nameParticles[lowerAt(tokens, next)] || next > end && lowerAt(tokens, next) == "the") {
			next++
		}
		if next >= len(tokens) || !isName(tokens, next) {
			return end
		}
		end = next + 1
	}
}

func isName(tokens []Token, i int) bool {
	t := tokens[i]
	switch {
	case !t.IsWord() || isDigit(t.Text[0]) || !strings.ContainsFunc(t.Text, unicode.IsUpper) || strings.Contains(t.Text, "://"):
		return false
	case t.Lower == "i" || Weekdays[t.Lower] || QuestionWords[t.Lower] || Interjections[t.Lower]:
		return false
	case Months[t.Lower]:
		return monthIsName(tokens, i)
	case Months[t.Lower[strings.LastIndex(t.Lower, "-")+1:]] && !t.Capitalized(): // "mid-June"
		return false
	case !opensSentence(tokens, i):
		return t.Lower == "will" || t.Text == "US" || !IsFunctionWord(t.Lower) || standsOut(tokens, i)
	}
	first, _, _ := strings.Cut(t.Lower, "-")
	return !IsCommon(first) || commonWordIsName(tokens, i)
}

// standsOut reports whether a word such as "An" has its capital neither from a
// title nor from shouting.
func standsOut(tokens []Token, i int) bool {
	t := tokens[i]
	return t.Text != strings.ToUpper(t.Text) && !Pronouns[t.Lower] && tokens[i-1].IsWord() && !tokens[i-1].Capitalized() &&
		(i+1 == len(tokens) || !tokens[i+1].Capitalized())
}

func opensSentence(tokens []Token, i int) bool {
	return i == 0 || !tokens[i-1].IsWord() && !strings.Contains(",&/", tokens[i-1].Text) && tokens[i-1].Lower != "'s"
}

// commonWordIsName judges a word such as "Will" or "New" that opens a sentence.
func commonWordIsName(tokens []Token, i int) bool {
	word := tokens[i].Lower
	if word == "will" || word == "may" {
		return actsAsPerson(tokens, i)
	}
	if IsFunctionWord(word) || i+1 == len(tokens) {
		return false
	}
	v, isVerb := LookupVerb(word)
	if !isVerb && !nearDays[word] && !SmallTalk[word] && !Praise[word] && !IsAdverb(word) &&
		tokens[i+1].Capitalized() && isName(tokens, i+1) {
		return true // "New Zealand"
	}
	if next := lowerAt(tokens, i+1); SmallTalk[word] && (next == "is" || next == "was" || next == "'s") {
		return false // "Love is blind"
	}
	endsLikeWord := !isVerb && (strings.HasSuffix(word, "ed") || strings.HasSuffix(word, "ly") && !IsNoun(word))
	couldName := v.Form&Base != 0 || endsLikeWord || wordNames[word]
	return couldName && actsAsPerson(tokens, i)
}

var (
	nearDays  = NewSet("yesterday today tonight tomorrow")
	wordNames = NewSet("rose drew bill faith summer autumn art rich sunny")
)

// actsAsPerson reports whether what follows the token at i makes it an owner or a subject.
func actsAsPerson(tokens []Token, i int) bool {
	next := lowerAt(tokens, i+1)
	if next == "" || tokens[i+1].Capitalized() {
		return false
	}
	return next == "'s" || next == "is" || next == "was" || next == "and" && lowerAt(tokens, i+2) == "i" ||
		verbs[next].Form&(Past|Third) != 0 && verbs[next].Form&Base == 0 && !IsNoun(next)
}

var (
	monthNames   = NewSet("april may june august")
	beforeMonth  = NewSet("in of on since until till by from during last next this early late mid before after around through between")
	beforePerson = NewSet("with did does has would hi hey thanks met told asked named called")
)

// monthIsName reports whether a month that is also a given name is used as one.
func monthIsName(tokens []Token, i int) bool {
	before, next := lowerAt(tokens, i-1), lowerAt(tokens, i+1)
	if !monthNames[tokens[i].Lower] || beforeMonth[before] || next != "" && isDigit(next[0]) || before != "" && isDigit(before[0]) {
		return false
	}
	return People[before] || beforePerson[before] || next != "is" && next != "was" && actsAsPerson(tokens, i)
}

// Named returns those of the people whom text names, in order of first mention.
// The first word of a longer name is enough, unless two people share it.
func Named(text string, people []string) []string {
	words := Words(text)
	firstNames := map[string]int{}
	for _, person := range people {
		if name := Words(person); len(name) > 0 {
			firstNames[name[0]]++
		}
	}
	position := map[string]int{}
	var named []string
	for _, person := range people {
		name := Words(person)
		at := IndexRun(words, name)
		if at < 0 && len(name) > 1 && firstNames[name[0]] == 1 && isNameIn(text, name[0]) {
			at = slices.Index(words, name[0])
		}
		// Will is named only where the word is used as a name.
		if at >= 0 && (len(Terms(person)) > 0 || isNameIn(text, name[0])) {
			position[person] = at
			named = append(named, person)
		}
	}
	slices.SortStableFunc(named, func(a, b string) int { return cmp.Compare(position[a], position[b]) })
	return named
}

func isNameIn(text, word string) bool {
	return slices.ContainsFunc(Names(text), func(name string) bool { return slices.Contains(Words(name), word) })
}

// IndexRun returns where run first occurs in words, or -1. An empty run occurs nowhere.
func IndexRun(words, run []string) int {
	for i := 0; len(run) > 0 && i+len(run) <= len(words); i++ {
		if slices.Equal(words[i:i+len(run)], run) {
			return i
		}
	}
	return -1
}

// Subject returns the one of the named people, as [Named] lists them, whom the
// text is about: the first, unless it joins them as in "Ann and Bo".
func Subject(text string, named []string) string {
	if len(named) == 0 || len(named) > 1 && IndexRun(Words(text), Words(named[0]+" and "+named[1])) >= 0 {
		return ""
	}
	return named[0]
}
