package clause

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

var (
	backtickApostrophe = regexp.MustCompile("(\\pL)`(s|t|m|d|re|ve|ll)\\b")
	// adverbEnding matches the adverbs that no name resembles.
	adverbEnding = regexp.MustCompile(`(?:ntly|ally|tely|ully|usly|stly|edly)$`)
)

// tag classifies the words of a sentence, leaving out emoji and emphasis marks.
func tag(sentence string, times []Time) phrase {
	if strings.Contains(sentence, "`") {
		sentence = backtickApostrophe.ReplaceAllString(sentence, "$1'$2")
	}
	tokens := restoreEndings(slices.DeleteFunc(nlp.Tokens(sentence), isDecoration))
	words := make(phrase, len(tokens))
	nameEnd, t, quoted := 0, 0, false
	for i, token := range tokens {
		w := word{Token: token, quoted: quoted}
		if w.is(`"`, "“", "”") {
			quoted = !quoted && w.Text != "”"
		}
		if i >= nameEnd {
			nameEnd = nlp.NameEnd(tokens, i)
		}
		for t < len(times) && times[t].End <= w.Start {
			t++
		}
		if t < len(times) && times[t].Start < w.End {
			w.time, w.relative = t+1, times[t].Relative
		}
		if i == 0 && nameEnd == 1 && opensAsCommonWord(tokens) {
			nameEnd = 0
		}
		if w.IsWord() && (i < nameEnd || w.quoted || w.Text == "IT" && words.at(i-1).class != mark) {
			w.class = name
		} else if w.class = classify(w.Token); w.class != mark {
			w.verb = conjugation(w)
		}
		switch before := words.at(i - 1); {
		case before.is("'s") && w.is("doing", "going", "getting", "looking") && i+1 < len(tokens) && lexicon.Praise[tokens[i+1].Lower]:
			words[i-1] = auxiliaryVerb("is", "be") // "the shop's doing fine"
		case before.is("is") && words.at(i-2).End == before.Start && w.can(lexicon.Participle) && !w.can(lexicon.Base) && !w.is("called", "named") &&
			i+1 < len(tokens) && tokens[i+1].Lower == "it":
			words[i-1] = auxiliaryVerb("has", "have") // "she's won it"
		case w.class == name && before.class == preposition && before.Capitalized() && words.at(i-2).IsWord():
			words[i-1].class = name // "I like Over Easy"
		case before.is("except") && w.is("i", "we"):
			words[i-1].Text, words[i-1].Lower, words[i-1].class = "but", "but", conjunction
		case w.is("longer") && before.is("no"):
			words[i-1].class = adverb
		case w.is("'", "’") && before.End == w.Start && before.class == open && strings.HasSuffix(before.Lower, "s"):
			w.class, w.Text, w.Lower = determiner, "'", "'s"
		case before.is("so", "very", "super", "pretty", "quite") && w.class == open && w.time == 0 && i > 1 && words[i-2].class == auxiliary,
			before.is("really") && w.can(lexicon.Gerund) && (i+1 == len(tokens) || !tokens[i+1].IsWord()):
			w.class, w.verb = adjective, lexicon.Verb{}
		}
		if i == 0 && w.class != name && !w.is("i") && !lexicon.Months[w.Lower] && !lexicon.Weekdays[w.Lower] {
			w.Text = w.Lower
		}
		words[i] = w
	}
	return words
}

var clipped = map[string]string{"em": "them", "til": "until", "till": "until", "bout": "about", "cause": "because"}

// opensAsCommonWord reports whether the first token, though unlisted and
// capitalised, is no name: "Recently I", "Otters are".
func opensAsCommonWord(tokens []nlp.Token) bool {
	first := tokens[0].Lower
	if len(tokens) > 1 && lexicon.IsPlural(first) {
		v, _ := lexicon.LookupVerb(tokens[1].Lower)
		return v.Form == lexicon.Base || tokens[1].Lower == "are" || tokens[1].Lower == "were"
	}
	return first == "back" || len(first) > 6 && adverbEnding.MatchString(first)
}

// restoreEndings turns "workin'" back into "working", and "'em" into "them".
func restoreEndings(tokens []nlp.Token) []nlp.Token {
	kept := tokens[:0]
	for _, t := range tokens {
		if n := len(kept); n > 0 && (t.Text == "'" || t.Text == "’") && kept[n-1].End == t.Start {
			if last := &kept[n-1]; strings.HasSuffix(last.Lower, "in") && lexicon.IsCommon(last.Lower+"g") {
				last.Text, last.Lower, last.End = last.Text+"g", last.Lower+"g", t.End
				continue
			}
		}
		if full, n := clipped[t.Lower], len(kept); full != "" && n > 0 && (kept[n-1].Text == "'" || kept[n-1].Text == "’") {
			t.Text, t.Lower, t.Start, kept = full, full, kept[n-1].Start, kept[:n-1]
		}
		kept = append(kept, t)
	}
	return kept
}

func isDecoration(t nlp.Token) bool {
	r := []rune(t.Text)[0]
	return r == '*' || r == '`' || r > 0x2000 && unicode.In(r, unicode.So, unicode.Sk, unicode.Mn, unicode.Cf)
}

func classify(t nlp.Token) class {
	switch w := t.Lower; {
	case w == "'s":
		return determiner
	case !t.IsWord():
		return mark
	case '0' <= w[0] && w[0] <= '9' || lexicon.Numbers[w]:
		return number
	case lexicon.Months[w] && t.Capitalized():
		return open
	case lexicon.Auxiliaries[w] || lexicon.Modals[w]:
		return auxiliary
	case lexicon.Determiners[w]:
		return determiner
	case lexicon.Pronouns[w]:
		return pronoun
	case lexicon.Conjunctions[w]:
		return conjunction
	case lexicon.Prepositions[w]:
		return preposition
	case lexicon.Subordinators[w] || lexicon.QuestionWords[w]:
		return subordinator
	case lexicon.Interjections[w]:
		return interjection
	case lexicon.IsAdverb(w):
		return adverb
	case lexicon.IsAdjective(w):
		return adjective
	}
	return open
}

// conjugation looks a word up as a verb, or guesses from its ending.
func conjugation(w word) lexicon.Verb {
	if v, ok := lexicon.LookupVerb(w.Lower); ok {
		return v
	}
	switch {
	case w.is("am", "is", "are", "was", "were", "be", "been", "being"):
		return lexicon.Verb{Base: "be"}
	case w.class != open || len(w.Lower) < 5 || lexicon.IsNoun(w.Lower):
	case strings.HasSuffix(w.Lower, "ed") && !strings.HasSuffix(w.Lower, "eed"):
		return lexicon.Verb{Base: w.Lower, Form: lexicon.Past | lexicon.Participle}
	case strings.HasSuffix(w.Lower, "ing") && len(w.Lower) > 5:
		return lexicon.Verb{Base: w.Lower, Form: lexicon.Gerund}
	}
	return lexicon.Verb{}
}
