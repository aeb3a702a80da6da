package dates

import (
	"strings"

	"github.com/evimem-go/evimem/internal/english"
)

// A Tense says which way a clause looks from the moment it is said.
type Tense int

// Present also stands for a clause that gives no sign.
const (
	Past    Tense = -1
	Present Tense = 0
	Future  Tense = 1
)

var (
	pastWords   = english.NewSet(`was were wasn't weren't had hadn't did didn't didnt wasnt been done gone seen taken burst since ago`)
	futureWords = english.NewSet(`will won't shall gonna going planning plan plans hoping hope upcoming coming
		wait soon scheduled booked due until till let wanna want intend aim tomorrow next`)
	// Participles that describe a mood or a plan rather than a past event.
	notPast = english.NewSet(`excited thrilled stoked pumped psyched interested tired scared worried supposed invited planned
		expected need indeed feed speed seed red bed hundred sat`)
	// Verbs of fixing or telling a date, which may lie ahead although they are past.
	arranging = english.NewSet(`reserved arranged organised organized agreed confirmed decided promised offered suggested proposed
		asked said told heard postponed rescheduled delayed registered`)
	rescheduling = english.NewSet(`moved pushed changed shifted switched bumped postponed rescheduled delayed`)
	presentBe    = english.NewSet(`am is are i'm we're you're they're be`)
)

// reach bounds how many tokens either side of a phrase are read for its tense.
const reach = 24

// TenseOf returns the tense of the first verb of the sentence that shows one.
func TenseOf(sentence string) Tense {
	p := parser{text: sentence, tokens: tokenize(sentence)}
	for i := range p.tokens {
		if t := p.tenseOfWord(i); t != Present {
			return t
		}
	}
	return Present
}

// tense returns the tense of the nearest verb in the sentence, looking back first.
// It looks into another clause only if that of token i has no verb.
func (p *parser) tense(i int) Tense {
	for _, step := range []int{-1, 1} {
		ownVerb := false
		for j, n := i+step, 0; n < reach && !p.endsSentence(j); j, n = j+step, n+1 {
			if t := p.tenseOfWord(j); t != Present {
				return t
			}
			if step < 0 && (p.isUnderWay(j) || ownVerb && p.opensClause(j)) {
				return Present
			}
			ownVerb = ownVerb || step < 0 && p.isVerb(j)
		}
	}
	return Present
}

// isVerb tells the verb of "we work" from the noun of "for work" and "my old work".
func (p *parser) isVerb(i int) bool {
	_, listed := english.LookupVerb(p.word(i))
	before := p.word(i - 1)
	return presentBe[p.word(i)] || listed && !english.Determiners[before] && !english.Prepositions[before] && !english.IsAdjective(before)
}

func (p *parser) opensClause(i int) bool {
	return p.is(i, ",", "so", "but", "-") || p.is(i, "and") && p.is(i+1, "i", "we", "i'm", "we're", "he", "she", "it", "they")
}

// tenseOfDate is the tense of the date at token i. A past verb that only fixes
// the date, or that belongs to an earlier clause, says nothing about it.
func (p *parser) tenseOfDate(i int) Tense {
	t := p.tense(i)
	if t != Past {
		return t
	}
	start := i
	for p.isWeekday(start-1) || p.is(start-1, "the", ",") {
		start--
	}
	if p.is(start-1, "for", "to") || p.isMovedFrom(start) { // "got tickets for 18 April"
		return Present
	}
	for j := start - 1; j >= i-reach && !p.endsSentence(j); j-- {
		if p.tenseOfWord(j) == Past {
			if arranging[p.word(j)] && !p.is(j+1, "on", "in") && !p.is(j+2, "on", "in") { // but "told her on 3 May"
				return Present
			}
			break
		} else if p.is(j, "is", "are") && p.is(j+1, "on", "in", "from", "between") {
			return Present
		}
	}
	return Past
}

// isMovedFrom reports whether token i starts the old date of "they moved it from 3 May to 9 May".
func (p *parser) isMovedFrom(i int) bool {
	for j := i - 2; p.is(i-1, "from") && j >= i-reach && !p.endsSentence(j); j-- {
		if p.tenseOfWord(j) != Present {
			return rescheduling[p.word(j)]
		}
	}
	return false
}

// isUnderWay reports whether a word is the verb of "I'm opening".
func (p *parser) isUnderWay(i int) bool {
	return strings.HasSuffix(p.word(i), "ing") && p.is(i-1, "am", "is", "are", "i'm", "we're", "you're", "they're")
}

func (p *parser) tenseOfWord(i int) Tense {
	w := p.word(i)
	switch {
	case w == "got" && strings.HasSuffix(p.word(i-1), "'ve"):
		return Present
	case strings.HasSuffix(w, "ing") && p.is(i-1, "was", "were", "been"),
		p.is(i, "read", "hit", "put", "quit", "cut", "hurt", "set", "beat") && p.is(i-1, "i", "we", "he", "she", "just"),
		p.skip(i, "thanks for", "sorry for", "photos from", "pics from") > i:
		return Past
	case w == "going" && !presentBe[p.word(i-1)] && !p.is(i+1, "to"):
		return Present
	case futureWords[w], strings.HasSuffix(w, "'ll"), w == "forward" && p.is(i+1, "to"), w == "see" && p.is(i+1, "you", "ya"):
		return Future
	case pastWords[w], (strings.HasSuffix(w, "ed") || english.IsPast(w)) && !notPast[w] && !presentBe[p.word(i-1)] && !p.is(i-1, "getting"):
		return Past
	}
	return Present
}
