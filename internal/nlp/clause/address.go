package clause

import (
	"slices"
	"strings"
)

// withoutVocatives removes the name of the person addressed: "Thanks, Sam, I did."
func (r *Reader) withoutVocatives(words phrase) phrase {
	kept := make(phrase, 0, len(words))
	for i, w := range words {
		switch {
		case !r.isVocative(words, i):
			kept = append(kept, w)
		case kept.last().is(",") && !words.at(i+1).IsWord() && !words.at(i+1).is(","):
			kept = kept[:len(kept)-1]
		}
	}
	return kept
}

func (r *Reader) isVocative(words phrase, i int) bool {
	before, w, after := words.at(i-1), words[i], words.at(i+1)
	opens := before.class == mark || before.class == interjection || i == 1 && courtesies[before.Lower]
	switch {
	case w.quoted:
		return false
	case w.is("buddy", "man", "dude", "mate", "bro", "pal", "friend"):
		return before.class == mark && after.class == mark
	case !r.isListener(w):
		return w.class == name && before.class == interjection && after.class == mark
	case opens:
		return after.class == mark || personalSubjects[after.Lower] || demonstratives[after.Lower]
	}
	governed := before.verb.Form != 0 || before.class == preposition || before.class == conjunction || before.class == name || isPerson(before)
	return after.class == mark && (!governed || words.at(i-2).is("the") && before.class == open && !isPerson(before))
}

// isListener reports whether w is the name of another speaker, or its short form.
func (r *Reader) isListener(w word) bool {
	return w.class == name && len(w.Lower) > 1 && slices.ContainsFunc(r.scene.Speakers, func(s string) bool {
		return s != r.scene.Speaker && strings.HasPrefix(strings.ToLower(s), w.Lower)
	})
}
