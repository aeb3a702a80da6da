package clause

import (
	"strings"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

func isPerson(w word) bool {
	_, ok := lexicon.People[strings.TrimSuffix(w.Lower, "s")]
	return ok || w.is("boss", "children", "people", "artist", "author", "writer", "player", "producer", "director", "owner", "singer", "actor")
}

// nounPhraseEnd returns the end of the simple noun phrase at i, or i if there is none.
func nounPhraseEnd(p phrase, i int) int {
	end := i
	for j := i; j < min(len(p), i+10); j++ {
		w := p[j]
		modifier := w.class == adjective || w.class == adverb && end == i || w.class == determiner && (end == i || w.is("'s"))
		afterNoun := end > i && end == j
		switch {
		case w.time > 0 || w.quoted && !p.at(j-1).quoted && end > i:
			return end
		case afterNoun && w.can(lexicon.Base) && p[j-1].class == open && lexicon.IsPlural(p[j-1].Lower):
			return end // "did your friends call"
		case w.is(`"`, "“") && end == i:
		case w.is(`"`, "”"):
			return j + 1
		case w.class == adjective && p.at(j-1).class == name && (p.at(j+1).class == adjective || p.at(j+1).class == open):
		case w.is("called", "named") && afterNoun && p.at(j+1).class == name:
		case afterNoun && w.is("meeting", "reading", "painting", "building", "training", "wedding", "opening", "recording", "screening"):
			return j + 1
		case w.nominal() && (!afterNoun || !w.can(lexicon.Past|lexicon.Gerund) || w.can(lexicon.Base)):
			end = j + 1
		case !modifier || afterNoun && !w.is("'s"):
			return end
		}
	}
	return end
}

// lastNounPhrase returns the noun phrase that ends p, or nil.
func lastNounPhrase(p phrase) phrase {
	for i := max(0, len(p)-6); i < len(p); i++ {
		if (p[i].class == determiner || p[i].class == name) && nounPhraseEnd(p, i) == len(p) {
			return p[i:]
		}
	}
	return nil
}
