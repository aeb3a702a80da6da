// Package lexicon lists what the rules know about English words: the closed
// classes, common verbs with their forms, and a few adjectives and nouns.
// Every function takes a word in lower case.
package lexicon

import (
	_ "embed"
	"strings"
)

// A Set is a collection of words.
type Set map[string]bool

// NewSet collects the words of a list that white space separates. A line that
// starts with # is a comment.
func NewSet(list string) Set {
	set := Set{}
	for _, row := range rows(list) {
		for _, word := range row {
			set[word] = true
		}
	}
	return set
}

func rows(list string) [][]string {
	var all [][]string
	for line := range strings.Lines(list) {
		if fields := strings.Fields(line); len(fields) > 0 && fields[0] != "#" {
			all = append(all, fields)
		}
	}
	return all
}

var (
	//go:embed adjectives.txt
	adjectiveList string
	//go:embed nouns.txt
	nounList string

	adjectives = NewSet(adjectiveList)
	nouns      = NewSet(nounList)
)

// IsAdjective reports whether word is a listed adjective or ends like one.
func IsAdjective(word string) bool {
	return adjectives[word] || Praise[word] ||
		len(word) > 6 && hasSuffix(word, "ful", "ous", "less", "able", "ible", "ical", "ional")
}

// IsAdverb reports whether word is a listed adverb or ends like one.
func IsAdverb(word string) bool {
	if Adverbs[word] {
		return true
	}
	return len(word) > 5 && strings.HasSuffix(word, "ly") &&
		!adjectives[word] && !nouns[word] && !hasSuffix(word, "fly", "elly", "olly", "illy", "mbly", "pply", "erly", "maly")
}

// IsNoun reports whether word is a listed noun, its plural, or ends like a noun.
func IsNoun(word string) bool {
	return nouns[word] || nouns[strings.TrimSuffix(word, "s")] || irregularPlurals[word] != "" ||
		len(word) > 6 && hasSuffix(strings.TrimSuffix(word, "s"), "tion", "sion", "ment", "nes", "ship", "ity", "ism", "ology")
}

// IsFunctionWord reports whether word belongs to a closed class.
func IsFunctionWord(word string) bool {
	return Pronouns[word] || Determiners[word] || Prepositions[word] || Conjunctions[word] ||
		Subordinators[word] || Auxiliaries[word] || Modals[word] || QuestionWords[word] ||
		Adverbs[word] || Interjections[word] || Numbers[word]
}

// IsCommon reports whether word is known as ordinary English, so that a capital
// at the start of a sentence does not suggest a name.
func IsCommon(word string) bool {
	_, verb := LookupVerb(word)
	return verb || IsFunctionWord(word) || IsAdjective(word) || IsAdverb(word) || IsNoun(word) || SmallTalk[word] ||
		len(word) > 6 && hasSuffix(word, "ing", "ed")
}

// Lemma returns the base of an irregular verb or noun, and any other word
// unchanged: a stemmer deals with the regular endings.
func Lemma(word string) string {
	if base, ok := irregularPlurals[word]; ok {
		return base
	}
	if v, ok := verbs[word]; ok && (v.irregular || strings.HasSuffix(word, "oes")) && !homographs[word] {
		return v.Base
	}
	return word
}

// IsPlural guesses whether a noun is plural.
func IsPlural(noun string) bool {
	return irregularPlurals[noun] != "" ||
		len(noun) > 3 && strings.HasSuffix(noun, "s") && !hasSuffix(noun, "ss", "us", "is", "news")
}

// homographs are irregular forms that are more often some other word.
var homographs = NewSet("bit rose lit drunk shot")

var irregularPlurals = map[string]string{
	"children": "child", "grandchildren": "grandchild", "people": "person", "men": "man", "women": "woman",
	"feet": "foot", "teeth": "tooth", "mice": "mouse", "geese": "goose", "oxen": "ox", "wives": "wife",
	"knives": "knife", "wolves": "wolf", "shelves": "shelf", "bookshelves": "bookshelf", "halves": "half",
	"calves": "calf", "loaves": "loaf", "scarves": "scarf", "thieves": "thief", "elves": "elf", "cacti": "cactus",
	"fungi": "fungus", "alumni": "alumnus", "criteria": "criterion", "phenomena": "phenomenon",
	"analyses": "analysis", "crises": "crisis", "theses": "thesis", "indices": "index", "buses": "bus", "quizzes": "quiz",
}

func hasSuffix(word string, suffixes ...string) bool {
	for _, s := range suffixes {
		if strings.HasSuffix(word, s) {
			return true
		}
	}
	return false
}
