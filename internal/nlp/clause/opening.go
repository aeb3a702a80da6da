package clause

import "github.com/evimem-go/evimem/internal/nlp/lexicon"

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
			if startsClause(next) && (!participial || next[0].is("i", "we") || i < 6) || isInverted(next) && !next.at(0).is("which", "who") && !first.is("one") || isCommand(next) && subordinate {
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
	// pastMarks show that a verb such as "put" is in the past, and no command.
	pastMarks = lexicon.NewSet("yesterday ago last")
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
	case v.class == name || isFinite(next) && !next.is("have") || next.is("'s") || isMood(v) && next.is("i", "we") && v.can(lexicon.Gerund):
		return nil
	case v.is("been") && next.is("a", "an", "quite", "such", "ages", "too"):
		return phrase{invent("it", pronoun), auxiliaryVerb("has", "have")}
	case v.is("back") && next.is("from", "in", "at") && !p[:min(len(p), maxSubject)].has(personalSubjects), v.is("off") && next.is("to"):
		return phrase{self, am}
	case v.is("put", "quit", "hurt", "cut", "set", "read", "hit") && p[:min(len(p), maxSubject)].has(pastMarks):
		return phrase{self}
	case v.is("guess") && next.class == subordinator:
		return nil
	case v.is("going") && next.is("to") && p.at(i+2).is("be") && !p.at(i+3).can(lexicon.Gerund):
		return phrase{invent("it", pronoun), auxiliaryVerb("is", "be")}
	case itVerbs[v.Lower], v.is("will", "would") && next.is("be") && lexicon.Praise[p.at(p.skipAdverbs(i+2)).Lower]:
		return phrase{invent("it", pronoun)}
	case v.is("been") || v.can(lexicon.Participle) && !v.can(lexicon.Past|lexicon.Base):
		return phrase{self, auxiliaryVerb("have", "have")}
	case feelings[v.Lower] && next.class != open || v.is("sure") && i > 0:
		return phrase{self, am}
	case v.can(lexicon.Gerund) && !evaluations[v.Lower]:
		if v.is("going") && next.is("to") && p.at(i+2).can(lexicon.Base) || !startsClause(p[i:]) && next.class != mark && !isCommentedOn(p[i:]) {
			return phrase{self, am}
		}
	case isFinite(v):
		negated := next.is("not") && !v.is("do", "is")
		if negated || v.is("had", "will", "was", "did", "am") || v.is("have") && (next.is("to", "been") || next.can(lexicon.Participle)) {
			return phrase{self}
		}
	case v.can(lexicon.Past) && !v.can(lexicon.Base):
		if next.class != conjunction && (next.class != mark || next.is(`"`, "“", "$", "£", "€")) && (next.class != open || chainVerbs[v.verb.Base] || !startsClause(p[i:])) {
			return phrase{self}
		}
	case selfVerbs[v.Lower] && !next.can(lexicon.Third):
		return phrase{self}
	}
	return nil
}

// isCommentedOn reports whether a gerund phrase is the topic of what follows, as
// in "Rowing at dawn - that is brave", and so may be the listener's doing.
func isCommentedOn(p phrase) bool {
	if p[0].is("seeing", "knowing", "being", "hearing") {
		return true
	}
	for i, w := range p[:min(len(p), 2*maxSubject)] {
		if w.is("which") || i == 1 && w.is("to") && p[0].is("going") {
			break
		}
		if w.is("-", "–", "—", ",") && p.at(i+1).is("that", "it", "what", "sounds", "how") || w.is("is", "was", "has", "must", "sounds", "can", "helps", "brings", "makes", "means", "gives", "keeps") || secondPersons[w.Lower] && i > 2 {
			return true
		}
	}
	return false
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
