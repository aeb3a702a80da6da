package clause

import (
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// maxClause is more words than one claim takes. The limit keeps the checks linear.
const maxClause = 150

// isMisread reports whether a clause shows signs of a wrong parse.
func isMisread(c clause) bool {
	if len(c.front)+len(c.rest) > maxClause {
		return true
	}
	if c.mood != declarative && c.mood != imperative {
		return false
	}
	verb, last := c.mainVerb(), c.rest.last()
	switch {
	case c.mood == declarative && !isSubject(c.subject):
		return true
	case c.subject.at(0).invented() && (verb.class == open && verb.verb.Form == 0 || strings.Contains(verb.Lower, "-") && len(c.verbs) == 1):
		return true
	case len(c.rest) == 0 && verb.class == auxiliary, verb.class == open && verb.verb.Form == 0 && selfVerbs[c.rest.at(0).Lower]:
		return true
	case c.bySpeaker() && verb.is("been") && c.rest.startsWith([]string{"a", "while"}):
		return true
	case len(c.rest) == 0 && c.subject.at(0).class == open && c.subject[0].stands == "" && c.words().time() < 0:
		return true // "fingers crossed"
	case verb.is("do", "does") && len(c.verbs) == 1 && c.rest.at(0).class == name:
		return true // "I do - Rex" answers a question
	case last.is("my", "our", "your", "his", "the", "a", "an", "mine", "yours", "theirs", "hers") && !last.quoted && !c.rest.at(len(c.rest)-2).is("of"):
		return true
	case c.rest.at(0).is("mine", "yours", "since", "if") && verb.class != adjective && !c.verbs.has(negations):
		return true
	}
	return hasStrayVerb(c)
}

// isSubject reports whether p has the shape of a noun phrase or a gerund.
func isSubject(p phrase) bool {
	switch {
	case len(p) == 1 && (p[0].class == pronoun || demonstratives[p[0].Lower]):
		return true
	case len(p) > 12 || p.at(0).is("what", "more", "so", "no") || p.at(0).class == adjective && p.at(1).is("and", "to"):
		return false
	case p.at(0).is(`"`, "“") && !slices.ContainsFunc(p[1:], func(w word) bool { return w.is(`"`, "”") }):
		return false
	case p.at(0).can(lexicon.Base) && (isMood(p.at(1)) || p.at(1).class == adjective && p.at(2).is("and")):
		return false
	case p.at(0).can(lexicon.Past) && p.at(1).class != open:
		return false
	case p.last().is("i"):
		return p.at(len(p)-2).is("and") && (p.hasClass(name) || p.has(firstPersons)) && !p.at(len(p)-3).is("on")
	}
	return (len(p) < 3 || !p[:2].has(personalSubjects) || p.at(1).is("and")) && p.last().class != auxiliary && !p.last().is("and", "never") && slices.ContainsFunc(p, word.nominal)
}

// hasStrayVerb reports whether a finite verb comes after the main one with no
// clause of its own to belong to: the real main verb was missed.
func hasStrayVerb(c clause) bool {
	if reportingVerbs[c.mainVerb().verb.Base] || c.rest[:min(len(c.rest), 2)].has(feelings) {
		return false
	}
	for i, w := range c.rest {
		switch {
		case w.quoted:
		case w.class == subordinator || lexicon.Subordinators[w.Lower] || w.is("that", "like", "sure", "there") || personalSubjects[w.Lower] && verbFollowsPronoun(c.rest, i):
			return false
		case isFinite(w) && (!w.is("have", "do", "can", "will") || c.rest.at(i+1).is("be")), w.is("felt", "feels", "seems") && i > 0:
			return true
		}
	}
	return false
}

// withoutLooseEnd makes a clause able to stand alone. If a pronoun in it points
// at nothing, the phrase that holds it is left off: "I baked a pie for them".
// It reports false if what is left would not be a claim, or not the same one.
func withoutLooseEnd(c clause) (clause, bool) {
	if firstLoose(c.front, nil) >= 0 {
		if c.front.has(conditions) {
			return c, false
		}
		c.front = slices.DeleteFunc(slices.Clone(c.front), func(w word) bool { return w.time == 0 })
	}
	if !isDummy(c) && !c.subject.at(0).is("there", "here") && firstLoose(c.subject, nil) >= 0 {
		return c, false
	}
	loose := firstLoose(c.rest, c.subject)
	if loose < 0 {
		return c, true
	}
	if c.verbs.has(negations) || c.rest.has(conditions) || reportingVerbs[c.mainVerb().verb.Base] || isDummy(c) {
		return c, false
	}
	for i := loose; i > 0; i-- {
		w, head := c.rest[i], c.rest[:i].trimmed()
		detaches := w.is("there", "here", "for", "with", "from", "because", "when", "so", "since", "while", "after", "and", ",", "-", "by", "where") || isInfinitive(c.rest, i)
		if isInfinitive(c.rest, i) && c.mainVerb().is("want", "wants", "wanted", "need", "ask", "asked", "told") {
			break // "I want the dog to like it"
		}
		if detaches && head.last().nominal() && head.concreteness() > 0 && !head.has(subordinators) && !head.has(personalSubjects) {
			if t := slices.IndexFunc(c.rest, func(w word) bool { return w.time > 0 }); t == loose+1 && loose-i < 2 && len(c.front) == 0 {
				c.front = slices.DeleteFunc(slices.Clone(c.rest[t:]), func(w word) bool { return w.time != c.rest[t].time })
			}
			c.rest = head
			return c, true
		}
	}
	return c, false
}

// firstLoose returns the index of the first word of p that points at something
// outside both p and the subject, or -1.
func firstLoose(p, subject phrase) int {
	var thing, things, person bool // whether such an antecedent has been seen
	see := func(w word) {
		noun := w.class == name || w.class == open && w.time == 0 && (isThing(w) || lexicon.IsNoun(w.Lower) || lexicon.IsPlural(w.Lower))
		plural := lexicon.IsPlural(w.Lower) || groupNouns[w.Lower] || w.stands == "they"
		thing = thing || noun && isConcrete(w) && !isPerson(w) && (!plural || w.class == name)
		things = things || noun && plural || isPerson(w) || w.is("everyone", "someone", "anyone", "everybody", "somebody")
		person = person || w.class == name || isPerson(w) || animals[w.Lower] || w.stands == "he" || w.stands == "she"
	}
	for _, w := range subject {
		see(w)
	}
	subjectIsThing := thing
	thing = false // until a new clause starts, the subject would be "itself"
	for i, w := range p {
		before, next := p.at(i-1), p.at(i+1)
		thing = thing || subjectIsThing && (subordinators[w.Lower] || w.is("its"))
		if before.class == determiner {
			thing = thing || w.class == open && isConcrete(w) && !lexicon.IsPlural(w.Lower)
		}
		bare := !next.nominal() && next.class != adjective && !next.is(`"`, "“")
		var loose bool
		switch {
		case w.quoted || w.class == name || w.stands != "" || w.time > 0:
		case w.is("it", "its"):
			idiom := before.verb.Base == "make" || before.verb.Base == "do" || before.is("of", "worth")
			dummy := w.is("it") && next.class == auxiliary && isExtraposed(p[i+2:])
			loose = (!thing || idiom) && !dummy
		case w.is("they", "them", "their", "theirs"):
			loose = !things || before.is("with", "to", "from") && !person
		case w.is("he", "him", "his", "she", "her", "hers"):
			loose = !person || i == 0 && w.is("his", "her") && next.is("favorite", "favourite", "fave")
		case w.is("this", "these"):
			loose = bare || next.time > 0
		case w.is("that", "those"):
			loose = isPointer(p, i)
		case w.is("one", "ones"):
			loose = (bare || next.time > 0) && !next.is("of", "another") && p[:i].concreteness() == 0 && !before.is("no")
		case w.is("more", "few", "some", "own", "another", "both", "same", "similar"):
			loose = (next.class == mark && !next.is(`"`, "“") || next.time > 0) && !thing && !things && !p.at(i-2).is("on") && (!w.is("more") || before.is("few", "some"))
		case w.is("there", "here"):
			loose = next.verb.Base != "be" && !before.is("out") && !next.is("for") && !p[:i].hasClass(name)
		}
		if loose {
			return i
		}
		see(w)
	}
	return -1
}

// isPointer reports whether the "that" or "those" at i points back, as in
// "I like that" and "those tips", rather than opening a clause.
func isPointer(p phrase, i int) bool {
	before, after := p.at(i-1), p[i+1:]
	end := nounPhraseEnd(p, i)
	switch {
	case !after.at(0).IsWord():
		return true
	case p[i].is("that") && (before.nominal() && before.verb.Form&lexicon.Gerund == 0 && !isInfinitive(p, i-2) || startsClause(after) || before.class == pronoun):
		return false
	}
	return !p[i:end].hasClass(name) && !p.at(end).is("i", "we", "you", "in", "of", "about") && !after.at(0).is("who", "in")
}
