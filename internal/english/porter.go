package english

import (
	"strings"
	"unicode/utf8"
)

// Words are stemmed as by NLTK's PorterStemmer in its default mode, which departs
// from Porter's 1980 algorithm in a dozen details. Published F1 scores are computed
// on those stems, so the details matter.

// Stem returns the lower-case stem of a word.
func Stem(text string) string {
	word := strings.ToLower(text)
	if stem, ok := exceptions[word]; ok {
		return stem
	}
	if utf8.RuneCountInString(text) > 2 {
		for _, step := range porterSteps {
			word = step(word)
		}
	}
	return word
}

var exceptions = map[string]string{
	"sky": "sky", "skies": "sky", "dying": "die", "lying": "lie", "tying": "tie",
	"news": "news", "inning": "inning", "innings": "inning", "outing": "outing",
	"outings": "outing", "canning": "canning", "cannings": "canning", "howe": "howe",
	"proceed": "proceed", "exceed": "exceed", "succeed": "succeed",
}

var porterSteps = []func(word string) string{
	// Step 1: inflections.
	replacing("ies:ie", isOneLetter),
	replacing("sses:ss ies:i ss:ss s:", always),
	replacing("ied:ie", isOneLetter),
	replacing("ied:i", always),
	replacing("eed:ee", hasSyllable),
	withoutParticiple,
	replacing("y:i", func(stem, _ string) bool { return hasSuffix(sounds(stem), "cc", "vc") }),
	// Step 2: double suffixes.
	replacing("alli:al", hasSyllable),
	replacing("logi:log", func(stem, _ string) bool { return measure(stem+"l") > 0 }),
	replacing(`ational:ate tional:tion enci:ence anci:ance izer:ize bli:ble entli:ent eli:e ousli:ous ization:ize ation:ate
		ator:ate alism:al iveness:ive fulness:ful ousness:ous aliti:al iviti:ive biliti:ble fulli:ful`, hasSyllable),
	// Steps 3 and 4: the suffixes that are left.
	replacing("icate:ic ative: alize:al iciti:ic ical:ic ful: ness:", hasSyllable),
	replacing("al: ance: ence: er: ic: able: ible: ant: ement: ment: ent: ion: ou: ism: ate: iti: ous: ive: ize:",
		func(stem, suffix string) bool {
			return measure(stem) > 1 && (suffix != "ion" || hasSuffix(stem, "s", "t"))
		}),
	// Step 5: tidying up.
	replacing("e:", func(stem, _ string) bool { return measure(stem) > 0 && !isShort(stem) }),
	replacing("ll:l", func(stem, _ string) bool { return measure(stem+"l") > 1 }),
}

// replacing makes a step of rules, each written suffix:replacement. It applies the first
// whose suffix fits, if the stem before that is allowed. Later rules are never tried.
func replacing(list string, allowed func(stem, suffix string) bool) func(string) string {
	type rule struct{ suffix, replacement string }
	var byLastByte [256][]rule
	for pair := range strings.FieldsSeq(list) {
		suffix, replacement, _ := strings.Cut(pair, ":")
		rules := &byLastByte[suffix[len(suffix)-1]]
		*rules = append(*rules, rule{suffix, replacement})
	}
	return func(word string) string {
		for _, r := range byLastByte[word[len(word)-1]] {
			if stem, fits := strings.CutSuffix(word, r.suffix); fits {
				if allowed(stem, r.suffix) {
					return stem + r.replacement
				}
				break
			}
		}
		return word
	}
}

func always(_, _ string) bool         { return true }
func isOneLetter(stem, _ string) bool { return utf8.RuneCountInString(stem) == 1 }
func hasSyllable(stem, _ string) bool { return measure(stem) > 0 }

// withoutParticiple takes off -ed or -ing, and then drops a doubled consonant or restores an e.
func withoutParticiple(word string) string {
	stem, ok := strings.CutSuffix(word, "ed")
	if !ok {
		stem, ok = strings.CutSuffix(word, "ing")
	}
	if !ok || strings.HasSuffix(word, "eed") || !strings.Contains(sounds(stem), "v") {
		return word
	}
	_, size := utf8.DecodeLastRuneInString(stem)
	switch rest, last := stem[:len(stem)-size], stem[len(stem)-size:]; {
	case strings.HasSuffix(rest, last) && strings.HasSuffix(sounds(stem), "c") && !hasSuffix(last, "l", "s", "z"):
		return rest
	case hasSuffix(stem, "at", "bl", "iz") || isShort(stem):
		return stem + "e"
	}
	return stem
}

// sounds has a v for each vowel of a word and a c for any other character, since
// NLTK counts characters, not bytes. A y is a vowel only after a consonant.
func sounds(word string) string {
	all, sound := make([]byte, 0, 32), byte('v')
	for _, r := range word {
		if r == 'a' || r == 'e' || r == 'i' || r == 'o' || r == 'u' || r == 'y' && sound == 'c' {
			sound = 'v'
		} else {
			sound = 'c'
		}
		all = append(all, sound)
	}
	return string(all)
}

// measure counts the places where a consonant follows a vowel.
func measure(stem string) int { return strings.Count(sounds(stem), "vc") }

// isShort reports whether a stem is one short syllable, as "hop" and "ax" are.
func isShort(stem string) bool {
	s := sounds(stem)
	return s == "vc" || measure(stem) == 1 && strings.HasSuffix(s, "cvc") && !hasSuffix(stem, "w", "x", "y")
}
