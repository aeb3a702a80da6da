package clause

import (
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// clauseEnd returns how many of the words after the verbs belong to c.
func clauseEnd(c clause, p phrase) int {
	embedded, brackets := reportingVerbs[c.mainVerb().verb.Base], 0
	for i, w := range p {
		switch {
		case w.quoted:
		case w.is("("):
			brackets++
		case w.is(")"):
			brackets = max(0, brackets-1)
		case brackets > 0 || i == 0 && len(c.verbs) == 0:
		case w.is(";") || w.is(".") && p.at(i+1).is("."):
			return i
		case c.mood == interrogative:
			if w.is(",", "-", "—") && findVerb(skipLeadIn(p[i+1:])) == 1 && skipLeadIn(p[i+1:]).at(0).is("i", "we") {
				return i
			}
		case w.is(",", "-", "–", "—", ":", "and", "but", "so"):
			c.rest = p[max(0, i-2*maxSubject):i]
			if isBoundary(c, p[i:], embedded) {
				return i
			}
		case w.class == subordinator || w.is("that") || personalSubjects[w.Lower] && verbFollowsPronoun(p, i):
			embedded = true
		}
	}
	return len(p)
}

// isBoundary reports whether the comma, dash or conjunction that opens p starts
// a new clause. After an embedded clause, a bare "and" may continue that one.
func isBoundary(c clause, p phrase, embedded bool) bool {
	next := p[1:]
	if p[0].class == mark && next.at(0).is("and", "but", "so") {
		next = next[1:]
	}
	bare := p[0].is("and") || p[0].is(",") && len(next) == len(p)-1
	if p[0].is(",") && next.at(0).is("which", "who") {
		return verbFollowsPronoun(next, 0) || isObjectRelative(next) && lastNounPhrase(c.rest) != nil
	}
	if _, ok := sharedVerbs(c, next); ok && c.mood == declarative && (!embedded || p[0].is(",") && next.at(1).is("not") || p[0].is("but") && !c.rest.has(relatives)) {
		return !p[0].is("so") && (!p[0].is(",") || !bare || next[0].can(lexicon.Past|lexicon.Third|lexicon.Base))
	}
	if (p[0].is("so") || p.at(1).is("so")) && isPurpose(next) {
		return false
	}
	next = skipLeadIn(next)
	if p[0].class == mark && isInverted(next) || p[0].is("-", "–", "—") && len(next) < 6 && next.substance() == 0 {
		return true
	}
	if bare && next.at(0).class == subordinator && c.mood != fragment {
		return false
	}
	if !bare || hedges[next.at(0).Lower] || next.at(0).time > 0 && p[0].is("and") && personalSubjects[next.at(frontEnd(next)).Lower] {
		next = skipLeadIn(next[frontEnd(next):])
	}
	first := next.at(0)
	switch {
	case p[0].is("and") && first.is("i") && (c.rest.last().class == name && len(c.rest) < 2 || isPerson(c.rest.last()) && embedded):
		return false // "I think Tom and I will go"
	case p[0].is("and") && (c.rest.has(conditions) || c.mainVerb().is("wish", "hope", "hoping", "dreamt", "dreamed", "imagine")):
		return false
	case p[0].class == mark && first.is("a", "an") && next.at(findVerb(next)).can(lexicon.Participle):
		return false // "a play - a farce set in Rome"
	case personalSubjects[first.Lower] || demonstratives[first.Lower]:
		return startsClause(next) && (!first.is("that") || !p[0].is("so") || isFinite(next.at(1)))
	case !bare && !p[0].is("so") || c.mood == fragment:
		return startsClause(next) || ellipsis(next) != nil && !first.can(lexicon.Gerund)
	}
	i := findVerb(next)
	plainSubject := first.class == determiner || first.class == name || first.class == pronoun || p[0].is("so") || isFinite(next.at(i))
	return i > 0 && (i < 6 || i < 9 && isFinite(next[i]) && p[0].is(",")) && !embedded && plainSubject
}

// isPurpose reports whether the words after "so" give an aim rather than a result.
func isPurpose(p phrase) bool {
	return p.at(0).is("that") && startsClause(p[1:]) || p.at(findVerb(p)).is("can", "could")
}

// isInverted reports whether p opens as a question does.
func isInverted(p phrase) bool {
	first, second := p.at(0), p.at(p.skipAdverbs(1))
	if lexicon.QuestionWords[first.Lower] {
		return !personalSubjects[second.Lower]
	}
	return isFinite(first) && (second.class == pronoun || second.class == determiner || second.class == name) || first.is("any", "anything")
}
