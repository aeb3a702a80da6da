package clause

import (
	"strings"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// leadIns are the stock phrases that open a sentence and add nothing to it.
var leadIns = func() [][]string {
	var all [][]string
	for text := range strings.SplitSeq(`by the way, to be honest, of course, for sure, in fact, as a result, for example,
		for instance, after all, all in all, on top of that, that said, speaking of which, on the other hand, in addition,
		on another note, on a different note, guess what, as for me, as you know, at least, other than that, believe it or not,
		thank you, no worries, no problem`, ",") {
		all = append(all, strings.Fields(text))
	}
	return all
}()

// skipLeadIn drops the interjections, conjunctions and sentence adverbs that open p.
func skipLeadIn(p phrase) phrase {
	for range maxSubject {
		n := leadInLength(p)
		if n == 0 {
			break
		}
		p = p[min(n, len(p)):]
	}
	return p
}

func leadInLength(p phrase) int {
	first, second := p.at(0), p.at(1)
	for _, words := range leadIns {
		n := 0
		for n < len(words) && p.at(n).Lower == words[n] {
			n++
		}
		if n == len(words) && (p.at(n).class == mark || personalSubjects[p.at(n).Lower]) {
			return n
		}
	}
	switch {
	case len(p) == 0 || first.time > 0 || hedges[first.Lower] || negations[first.Lower] || second.is("longer"):
		return 0
	case first.is("thanks") && second.is("to", "for"):
		return 0
	case first.is(",", "-", "–", "—", ":", "!", ".") || first.class == interjection || first.class == conjunction:
		return 1
	case first.class == adverb && (second.class != open && second.class != adjective):
		return 1
	case second.is(",") && (first.is("no", "sure", "right", "true", "besides", "sorry", "look", "like") || lexicon.Praise[first.Lower]):
		return 1
	case second.is("know", "mean", "see") && first.is("you", "i") && p.at(2).is(","):
		return 2
	case first.is("since") && second.is("we", "our") && p.at(2).is("last"):
		return 4 // "since we last spoke"
	case first.is("since", "as", "because") && verbFollowsPronoun(p, 1) && frontEnd(p) == 0:
		return 1
	}
	return 0
}

// frontEnd returns the length of a phrase of time, place or condition that
// comes before the subject, or 0.
func frontEnd(p phrase) int {
	first := p.at(0)
	if hedges[first.Lower] {
		return 1
	}
	if first.time > 0 {
		i := 1
		for p.at(i).time == first.time {
			i++
		}
		if next := p.at(i); next.is(",") || personalSubjects[next.Lower] || next.is("my", "our") || next.can(lexicon.Past) {
			return i
		}
	}
	subordinate := first.class == subordinator && !first.is("what", "how", "which", "who", "why")
	participial := first.can(lexicon.Gerund) && !startsClause(p)
	if !subordinate && !participial && first.class != preposition && first.time == 0 && !first.is("last", "next", "every", "one") {
		return 0
	}
	for i := 2; i < min(len(p), 2*maxSubject); i++ {
		if p[i].is(",") && !p[i].quoted {
			next := p[i+1:]
			if next.at(0).class == adverb {
				next = next[1:]
			}
			if startsClause(next) && (!participial || next[0].is("i", "we") || i < 6) || isInverted(next) || isCommand(next) && subordinate {
				return i
			}
		}
	}
	for i := 2; i < min(len(p), 7) && !subordinate && !participial; i++ {
		if p[i].is("i", "we") && p[i-1].nominal() && verbFollowsPronoun(p, i) {
			return i
		}
	}
	return 0
}

var (
	// selfVerbs have the speaker as their subject when they open a sentence.
	selfVerbs = lexicon.NewSet("love hope need want wish miss hate appreciate guess agree")
	// itVerbs have "it".
	itVerbs = lexicon.NewSet("sounds looks seems feels makes means helps keeps gives reminds takes brings turns must")
)

// ellipsis returns the subject, and any auxiliary, that chat left off the front
// of p: "Went home", "Been reading", "Excited to start". It is nil if none was.
func ellipsis(p phrase) phrase {
	i := p.skipAdverbs(0)
	v, next := p.at(i), p.at(i+1)
	self, am := invent("I", pronoun), auxiliaryVerb("am", "be")
	switch {
	case v.class == name || isFinite(next) && !next.is("have") || next.is("'s"):
		return nil
	case v.is("been") && next.is("a", "an", "quite", "such", "ages", "too"):
		return phrase{invent("it", pronoun), auxiliaryVerb("has", "have")}
	case itVerbs[v.Lower]:
		return phrase{invent("it", pronoun)}
	case v.is("been") || v.can(lexicon.Participle) && !v.can(lexicon.Past|lexicon.Base):
		return phrase{self, auxiliaryVerb("have", "have")}
	case feelings[v.Lower] && next.class != open || v.is("sure") && i > 0:
		return phrase{self, am}
	case v.can(lexicon.Gerund) && !evaluations[v.Lower]:
		if !startsClause(p[i:]) && next.class != mark {
			return phrase{self, am}
		}
	case isFinite(v):
		negated := next.is("not") && !v.is("do", "is")
		if negated || v.is("had", "will", "was", "did", "am") || v.is("have") && (next.is("to", "been") || next.can(lexicon.Participle)) {
			return phrase{self}
		}
	case v.can(lexicon.Past) && !v.can(lexicon.Base):
		if next.class != conjunction && next.class != mark && (next.class != open || chainVerbs[v.verb.Base] || !startsClause(p[i:])) {
			return phrase{self}
		}
	case selfVerbs[v.Lower] && !next.can(lexicon.Third):
		return phrase{self}
	}
	return nil
}

func auxiliaryVerb(text, base string) word {
	w := invent(text, auxiliary)
	w.verb.Base = base
	return w
}

// isCommand reports whether p opens with a verb in the imperative.
func isCommand(p phrase) bool {
	i := p.skipAdverbs(0)
	v := p.at(i)
	return v.is("be") || v.can(lexicon.Base) && v.class != adjective && v.class != preposition && !p.at(i+1).is("of", "and")
}
