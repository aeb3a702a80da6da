package clause

import "github.com/evimem-go/evimem/internal/nlp/lexicon"

// isForeign reports whether too few words are English for the rules to apply.
func isForeign(words phrase) bool {
	known, unknown := 0, 0
	for _, w := range words {
		switch {
		case !w.IsWord() || w.class == number || w.quoted || w.class == name && !foreignWords[w.Lower]:
		case w.Lower[0] >= 0xCD: // Greek, and every script after it
			unknown += 1 + len(w.Lower)/6
		case foreignWords[w.Lower]:
			unknown += 2
		case lexicon.IsCommon(w.Lower):
			known++
		default:
			unknown++
		}
	}
	return unknown >= 2 && unknown > 2*known
}
