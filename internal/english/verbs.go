package english

import (
	_ "embed"
	"strings"
)

// A Form is a set of verb forms: "cut" is at once Base, Past and Participle.
type Form uint8

// The forms of a verb.
const (
	Base       Form = 1 << iota // take
	Third                       // takes
	Past                        // took
	Participle                  // taken
	Gerund                      // taking
)

// A Verb is one spelling of a listed verb.
type Verb struct {
	Base      string
	Form      Form
	irregular bool
}

// LookupVerb finds a word among the forms of the listed verbs, "be" aside.
func LookupVerb(word string) (Verb, bool) {
	v, ok := verbs[word]
	return v, ok
}

// IsPast reports whether word is a verb that can only be in the past.
func IsPast(word string) bool {
	verb, known := LookupVerb(word)
	return known && verb.Form&Past != 0 && verb.Form&Base == 0
}

// ThirdSingular returns the form of a verb that follows "she".
func ThirdSingular(base string) string {
	switch {
	case base == "have":
		return "has"
	case base == "am", base == "are":
		return "is"
	case base == "were":
		return "was"
	case hasSuffix(base, "s", "x", "z", "ch", "sh", "go", "do"):
		return base + "es"
	case endsInConsonantY(base):
		return base[:len(base)-1] + "ies"
	}
	return base + "s"
}

var (
	//go:embed lists/verbs.txt
	regularList string
	//go:embed lists/irregular.txt
	irregularList string

	verbs = conjugateAll()
)

func conjugateAll() map[string]Verb {
	all := map[string]Verb{}
	// The first verb to claim a spelling keeps it: "found" is a form of "find".
	add := func(word, base string, form Form, irregular bool) {
		v, ok := all[word]
		if !ok {
			v = Verb{Base: base, irregular: irregular}
		}
		if v.Base == base {
			v.Form |= form
			all[word] = v
		}
	}
	addPresent := func(base string) {
		add(base, base, Base, false)
		add(ThirdSingular(base), base, Third, false)
		for _, word := range inflect(base, "ing") {
			add(word, base, Gerund, false)
		}
	}
	for _, row := range rows(irregularList) {
		addPresent(row[0])
		add(row[1], row[0], Past, true)
		for word := range strings.SplitSeq(row[2], "/") {
			add(word, row[0], Participle, true)
		}
	}
	for _, row := range rows(regularList) {
		for _, base := range row {
			addPresent(base)
			for _, word := range inflect(base, "ed") {
				add(word, base, Past|Participle, false)
			}
		}
	}
	return all
}

// inflect adds "ed" or "ing". Whether a final consonant doubles depends on
// stress and dialect, so a longer verb gets both spellings.
func inflect(base, ending string) []string {
	n := len(base)
	switch {
	case ending == "ing" && strings.HasSuffix(base, "ie"):
		return []string{base[:n-2] + "ying"}
	case ending == "ed" && endsInConsonantY(base):
		return []string{base[:n-1] + "ied"}
	case base[n-1] == 'e' && (ending == "ed" || base[n-2] != 'e' && base != "be"):
		return []string{base[:n-1] + ending}
	case n < 3 || isVowel(base[n-1]) || !isVowel(base[n-2]) || hasSuffix(base, "w", "x", "y"):
		return []string{base + ending}
	case n <= 4 && !isVowel(base[0]) && !isVowel(base[n-3]):
		return []string{base + base[n-1:] + ending}
	}
	return []string{base + ending, base + base[n-1:] + ending}
}

func isVowel(c byte) bool { return strings.IndexByte("aeiou", c) >= 0 }

func endsInConsonantY(word string) bool {
	n := len(word)
	return n > 1 && word[n-1] == 'y' && !isVowel(word[n-2])
}
