package clause

import (
	"slices"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// maxParts bounds how many statements one clause is divided into.
const maxParts = 4

// atoms divides a clause so that each part makes one claim. A second verb
// becomes a clause of its own if it is plain what governs it, as in "I want to
// sell the van and buy a moped". Any other afterthought is left off.
func atoms(c clause) []clause {
	if c.mood == fragment || c.mood == interrogative || c.rest.has(conditions) || c.mainVerb().is("wish") {
		return []clause{c}
	}
	var parts []clause
	for len(parts) < maxParts {
		end := claimEnd(c)
		part := c
		part.rest = c.rest[:end].trimmed()
		parts = append(parts, part)
		var ok bool
		if c, ok = sibling(part, c.rest[end:]); !ok {
			break
		}
	}
	return parts
}

// claimEnd returns where the words after the verbs turn to a second claim.
func claimEnd(c clause) int {
	brackets := 0
	for i, w := range c.rest[:min(len(c.rest), 4*maxSubject)] {
		switch {
		case w.is("("):
			brackets++
		case w.is(")"):
			brackets--
		case w.quoted || brackets > 0 || i == 0 || w.is(",", "and") && continuesList(c.rest, i):
		case w.is(",", "-", "–", "—") && isAside(c.rest[:i], c.rest[i:]),
			w.is("and") && c.rest.at(i+1).is("how", "what") && !c.rest[:i].has(subordinators),
			w.is("so") && c.rest.at(i+1).class == open && c.rest.at(i+1).can(lexicon.Base), w.is("since") && c.rest.at(i+2).is("last") && c.rest.at(i+1).is("we", "our"),
			w.is("and", "but", ",") && !c.verbs.has(negations) && isSecondVerb(c, i),
			w.is("and", "but") && personalSubjects[c.rest.at(i+1).Lower] && c.rest[i-1].class != name && !isPerson(c.rest[i-1]) && startsClause(c.rest[i+1:]):
			return i
		}
	}
	return len(c.rest)
}

// continuesList reports whether the comma or "and" at i lies between two
// adjectives, or before the last of a list of nouns.
func continuesList(p phrase, i int) bool {
	before, next := p[i-1], p.at(i+1)
	return before.class == adjective && p.at(i-2).class == determiner && next.class != pronoun ||
		p.at(i-2).is(",") && before.class == open && !before.can(lexicon.Gerund) && next.class == open
}

// isAside reports whether the comma or dash that opens p starts a comment on
// the words before it, rather than more of a list or a name for what they describe.
func isAside(before, p phrase) bool {
	i := p.skipAdverbs(1)
	next := p.at(i)
	switch {
	case next.can(lexicon.Gerund):
		return !before.hasForm(lexicon.Gerund) || !p[0].is(",") || !p[:min(len(p), maxSubject)].has(listEnds)
	case next.is("and"):
		return startsClause(p[i+1:][frontEnd(p[i+1:]):]) || p[i+1:min(len(p), i+5)].has(personalSubjects) || p.at(i+1).class == preposition || p.at(i+1).is("look")
	case next.is("or") && p.at(i+1).verb.Form != 0 && p.at(i+2).is("to"), next.is("at") && p.at(i+1).is("least"),
		next.is("to") && p.at(i+1).is("be"), next.is("all") && !p[0].is(","), p.at(i - 1).is("all"), selfVerbs[next.Lower] && p.at(i+1).is("to"):
		return true
	case next.is("like") && p.at(i+1).is("i", "you"):
		return true
	case next.is("but", "so", "which", "where", "since", "though", "although", "as", "such", "what", "how", "thanks"):
		return !p.at(i + 1).is("as")
	case p[0].is(","):
		return i < len(p) && startsClause(p[i:]) && !before.has(subordinators) || p.at(i-1).is("then") || next.class == mark && i > 1
	}
	names := next.is("a", "an", "the", "my", `"`, "“") || next.is("another") || next.class == name || next.class == number || p[1:].concreteness() > 1 && next.class == open && next.verb.Form == 0
	return !names || startsClause(p[1:]) && !p.at(1+findVerb(p[1:])).is("set", "made", "written", "built") || p[1:].concreteness() == 0
}

// isSecondVerb reports whether the conjunction or comma at i joins two verbs.
func isSecondVerb(c clause, i int) bool {
	j := c.rest.skipAdverbs(i + 1)
	before, v, next := c.rest[:i], c.rest.at(j), c.rest.at(j+1)
	if before.at(i-2).is("who", "that", "which") { // "those who know and love me"
		return false
	}
	if v.class != open && v.class != auxiliary || c.rest[i-1].is("to") || c.rest[i-1].class == adjective && isMood(v) {
		return false
	}
	object := isInfinitive(c.rest, j+1) && v.can(lexicon.Gerund) || next.class == determiner || next.class == pronoun || next.class == name || next.class == subordinator && !next.is("as", "since") || particles[next.Lower]
	onlyVerb := object || !lexicon.IsNoun(v.Lower) && (plainVerbs[v.verb.Base] || j > i+1)
	switch {
	case isFinite(v):
		return true
	case v.can(lexicon.Gerund):
		if before.hasForm(lexicon.Gerund) {
			return onlyVerb && !before.last().can(lexicon.Gerund)
		}
		return c.mainVerb().can(lexicon.Gerund) && (onlyVerb || next.class == open || next.class == adjective) && c.rest[i].is("and")
	case v.can(lexicon.Base) || v.is("be"):
		return (onlyVerb || before.has(infinitiveMark) && next.class == adjective) && !before.last().is("to") && !isInfinitive(before, len(before)-2)
	}
	third := v.can(lexicon.Third) && c.mainVerb().is("is") && !lexicon.IsNoun(v.Lower) && !lexicon.IsPlural(before.last().Lower) && next.IsWord() && c.rest[i].is("and")
	past := v.can(lexicon.Past) && c.mainVerb().can(lexicon.Past) && !isMood(v) && c.rest[i].is("and") && lexicon.IsPlural(next.Lower) && c.rest.at(j+2).class == preposition
	return third || past || v.can(lexicon.Past|lexicon.Third) && object && !next.is("that", "i", "we")
}

// isInfinitive reports whether "to" and a verb start at i.
func isInfinitive(p phrase, i int) bool {
	v := p.at(p.skipAdverbs(i + 1))
	return p.at(i).is("to") && (v.is("be") || v.can(lexicon.Base) && !lexicon.IsNoun(v.Lower))
}

// sibling makes a clause of the second verb that opens tail.
func sibling(c clause, tail phrase) (clause, bool) {
	if !tail.at(0).is("and", ",") || c.verbs.has(negations) || c.rest.has(subordinators) || c.rest.has(personalSubjects) {
		return c, false
	}
	tail = tail.trimmed()
	v, main := tail.at(tail.skipAdverbs(0)), c.mainVerb()
	var infinitives []int
	for i := range c.rest {
		if isInfinitive(c.rest, i) {
			infinitives = append(infinitives, i)
		}
	}
	switch {
	case len(infinitives) == 1 && v.can(lexicon.Base) && c.rest[:infinitives[0]].substance() == 0:
		c.rest = slices.Concat(c.rest[:infinitives[0]+1], tail)
	case len(infinitives) == 0 && (v.verb.Form&main.verb.Form != 0 || main.is("is") && v.can(lexicon.Third)) && main.Span == c.verbs.last().Span && !c.rest.hasForm(lexicon.Gerund):
		n := tail.skipAdverbs(0) + 1
		auxiliaries := slices.DeleteFunc(slices.Clone(c.verbs[:len(c.verbs)-1]), func(w word) bool { return w.class == adverb && !hedges[w.Lower] })
		if c.verbs.has(nearMisses) {
			return c, false
		}
		c.verbs, c.rest = slices.Concat(auxiliaries, tail[:n]), tail[n:]
	default:
		return c, false
	}
	return c, true
}
