package english

import "strings"

// ThirdPerson puts the speaker's name for "I", "me" and "my", and the
// addressee's for "you" and "your", and makes the verbs agree: "I love my dog"
// becomes "Ann loves Ann's dog". "We" becomes "Ann and others". An empty name
// leaves its pronouns alone, as does a quotation.
func ThirdPerson(text, speaker, addressee string) string {
	tokens := Tokens(text)
	renamed := Rename(tokens, speaker, addressee)
	var b strings.Builder
	end := 0
	for i, t := range renamed {
		b.WriteString(text[end:t.Start])
		end = t.End
		// Both halves of a contraction are spelt out, or neither.
		changed := t.Text != tokens[i].Text
		switch {
		case contracted(tokens, i) && (changed || renamed[i-1].Text != tokens[i-1].Text):
			b.WriteString(" " + t.Text)
		case changed || contracted(tokens, i+1) && renamed[i+1].Text != tokens[i+1].Text:
			b.WriteString(t.Text)
		default:
			b.WriteString(text[t.Start:t.End])
		}
	}
	return b.String() + text[end:]
}

// contracted reports whether the token at i is the second half of a contraction.
func contracted(tokens []Token, i int) bool {
	return i > 0 && i < len(tokens) && tokens[i-1].End == tokens[i].Start && tokens[i-1].IsWord() && tokens[i].IsWord()
}

// Rename is [ThirdPerson] on tokens. It returns a copy in which only Text differs.
func Rename(tokens []Token, speaker, addressee string) []Token {
	renamed := append([]Token(nil), tokens...)
	quoted := false
	for i, t := range tokens {
		if t.Text == `"` || t.Text == "“" || t.Text == "”" {
			quoted = !quoted && t.Text != "”"
		}
		if name := nameFor(tokens, i, speaker, addressee); name != "" && !quoted {
			renamed[i].Text = name
			if t.Lower == "i" || t.Lower == "you" {
				agree(renamed, i)
			}
		}
	}
	return renamed
}

const andOthers = " and others"

// personal holds the pronouns that a name replaces, each with what follows the name.
var personal = map[string]struct {
	second bool // it stands for the addressee
	ending string
}{
	"i": {}, "me": {}, "myself": {}, "my": {false, "'s"}, "mine": {false, "'s"}, "our": {false, "'s"}, "ours": {false, "'s"},
	"we": {false, andOthers}, "us": {false, andOthers}, "ourselves": {false, andOthers},
	"you": {true, ""}, "yourself": {true, ""}, "your": {true, "'s"}, "yours": {true, "'s"},
}

// nameFor returns what replaces the token at i, or "" if it stays.
func nameFor(tokens []Token, i int, speaker, addressee string) string {
	word, before := tokens[i].Lower, lowerAt(tokens, i-1)
	switch p, ok := personal[word]; {
	case p.second && addressee != "":
		return addressee + p.ending
	case !ok, p.second, speaker == "", tokens[i].Text == "US", inTitle(tokens, i):
		return ""
	case word == "mine" && Determiners[before], p.ending == andOthers && before == "let":
		return ""
	case word == "myself":
		return "themself"
	case p.ending == andOthers && lowerAt(tokens, i+1) == "both" && addressee != "":
		return speaker + " and " + addressee
	default:
		return speaker + p.ending
	}
}

// inTitle tells the pronouns of "we saw My Fair Lady" and "it is I Am Legend" by their capitals in mid-sentence.
func inTitle(tokens []Token, i int) bool {
	if i == 0 || i+1 == len(tokens) || !tokens[i-1].IsWord() {
		return false
	}
	titled := func(t Token) bool { return t.Capitalized() && t.Text != strings.ToUpper(t.Text) }
	return titled(tokens[i+1]) && (titled(tokens[i]) || tokens[i].Text == "I" && IsFunctionWord(tokens[i+1].Lower))
}

// agree makes the verb of the pronoun at i singular.
func agree(tokens []Token, i int) {
	previous := i - 1
	if lowerAt(tokens, previous) == "not" {
		previous--
	}
	before := lowerAt(tokens, previous)
	opens := previous <= 0 || !tokens[previous-1].IsWord() || QuestionWords[tokens[previous-1].Lower]
	if isOperator(before) && (opens || tokens[i].Lower == "you") { // "do you", "can I"
		makeSingular(&tokens[previous])
		return
	}
	if before == "and" && previous > 0 && (tokens[previous-1].Capitalized() || lowerAt(tokens, previous-2) == "my") {
		return // "Tom and I walk"
	}
	if tokens[i].Lower == "you" && (causatives[before] || Prepositions[before] && !Subordinators[before]) {
		return
	}
	for j := i + 1; j < len(tokens); j++ {
		noLonger := tokens[j].Lower == "no" && lowerAt(tokens, j+1) == "longer"
		if !noLonger && !IsAdverb(tokens[j].Lower) {
			makeSingular(&tokens[j])
			return
		}
	}
}

var causatives = NewSet("let lets make makes made help helps helped see saw thank give gives wish")

func makeSingular(t *Token) {
	present := verbs[t.Lower].Form&(Base|Past) == Base
	if !present && t.Lower != "am" && t.Lower != "are" && t.Lower != "were" {
		return
	}
	singular := ThirdSingular(t.Lower)
	if t.Capitalized() {
		singular = strings.ToUpper(singular[:1]) + singular[1:]
	}
	t.Text = singular
}
