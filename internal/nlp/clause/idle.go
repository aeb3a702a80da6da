package clause

import (
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// informative reports whether a word tells something that small talk would not.
func informative(w word) bool {
	switch w.class {
	case name:
		return true
	case number:
		return !w.is("one", "first", "last", "next")
	case open, adjective:
		return !lexicon.SmallTalk[w.Lower] && !lexicon.SmallTalk[strings.TrimSuffix(w.Lower, "s")] && !lexicon.SmallTalk[w.verb.Base] &&
			!lexicon.Praise[w.Lower] && !evaluations[w.Lower] && !feelings[w.Lower] && !vagueNouns[w.Lower] && w.time == 0
	}
	return false
}

// substance counts the informative words of p.
func (p phrase) substance() int { return p.count(informative) }

func (p phrase) count(counts func(word) bool) int {
	n := 0
	for _, w := range p {
		if counts(w) {
			n++
		}
	}
	return n
}

// specific reports whether p holds a name, a number or a date.
func (p phrase) specific() bool {
	return slices.ContainsFunc(p, func(w word) bool {
		return w.time > 0 || informative(w) && (w.class == name && w.stands == "" || w.class == number)
	})
}

var loosePronouns = lexicon.NewSet("it this that these those they them he she him")

// dangling reports whether a subject is a pronoun that was not resolved.
func dangling(subject phrase) bool {
	return len(subject) == 1 && subject.has(loosePronouns) || subject.at(0).is("his", "her", "its", "their")
}

// isIdle reports whether a declarative clause is not worth remembering.
func isIdle(c clause) bool {
	all := c.words()
	said := slices.Concat(c.verbs, c.rest)
	switch {
	case all.substance() == 0 || c.subject.has(fillerNouns) && !all.specific() && !all.has(firstPersons):
		return true
	case c.verbs.at(0).is("bet") || c.mainVerb().is("appreciate", "understand", "agree") && !all.specific() && all.substance() < 3:
		return true
	case (c.mainVerb().is("sounds", "sound", "looks", "look") && isOpinion(c) || c.verbs.at(0).is("must") && linkingVerbs[c.mainVerb().verb.Base]) && !all.has(firstPersons):
		return true // a compliment on the listener's news
	case c.subject.at(0).is("that", "those") && isOpinion(c) && !all.has(firstPersons) && !all.specific():
		return true
	case c.bySpeaker() && c.rest.at(c.rest.skipAdverbs(0)).is("glad") && !c.rest.has(firstPersons):
		return true
	case c.subject.has(secondPersons):
		return !isAboutListener(c)
	case c.rest.has(secondPersons) && (c.mainVerb().is("hope", "bet", "know", "wish", "appreciate", "tell", "see") || c.rest[:min(3, len(c.rest))].has(feelings)):
		return true
	case c.rest.has(secondPersons) && !all.specific() && (!c.bySpeaker() || !isEvent(c) || c.rest.concreteness() == 0):
		return all.substance() < 4 || !all.has(firstPersons)
	case isDummy(c):
		return !said.specific() && (said.substance() < 2 || !said.has(firstPersons) && (said.substance() < 4 || said.has(loosePronouns)))
	case dangling(c.subject) || c.subject.at(0).is("there", "here"):
		return !said.specific() && said.substance() < 2
	case c.subject.at(0).is("we") && !isEvent(c):
		return !all.specific() && (c.verbs.has(adviceModals) || c.verbs.at(0).is("can", "all") || all.substance() < 2)
	case c.subject.has(firstPersons):
		if len(c.subject) > 1 {
			return said.substance() == 0 && c.subject.substance() == 0
		}
		loose := slices.ContainsFunc(c.rest, func(w word) bool { return w.is("it", "them", "him") }) || c.rest.last().is("this", "that")
		if loose && firstLoose(c.rest, nil) >= 0 {
			return all.concreteness() == 0
		}
		return c.mainVerb().is("wait") && !all.specific() && c.rest.substance() < 3 || c.rest.substance() == 0 && !standsAlone(c)
	}
	return all.substance() < 2 && !all.specific() && (c.subject.at(0).stands == "" || c.subject[0].class != name && c.subject[0].stands != activity)
}

// standsAlone reports whether the verbs of a clause say something with no object: "I retired".
func standsAlone(c clause) bool {
	verb := c.mainVerb()
	if chainVerbs[verb.verb.Base] && !verb.is("quit") || reportingVerbs[verb.verb.Base] {
		return false
	}
	return c.words().time() >= 0 || len(c.rest) == 0 && !c.heads && informative(verb) && (isEvent(c) || len(c.verbs) > 1)
}

// isIdleFragment reports whether words with no verb are not worth remembering.
// It takes a date or a figure, and something said of it.
func isIdleFragment(p phrase) bool {
	n := p.concreteness()
	if n == 0 || p.has(subordinators) && p.has(personalSubjects) || courtesies[p[0].Lower] || p.has(secondPersons) || p.has(lexicon.Praise) {
		return true
	}
	return p.time() < 0 && (n < 2 || !slices.ContainsFunc(p, func(w word) bool { return w.class == number && informative(w) }))
}

// isAboutListener tells news of the listener, or advice, from a compliment.
func isAboutListener(c clause) bool {
	all := c.words()
	if all.has(lexicon.Praise) && !all.specific() {
		return false
	}
	return c.rest.specific() || c.rest.substance() >= 2 && c.verbs.has(adviceModals)
}

// isCheer reports whether a command is only encouragement: "keep at it".
func isCheer(c clause) bool {
	all := c.words()
	if c.verbs.at(0).is("let", "keep", "see") || hasIdiom(all) || c.verbs.at(0).is("go") && len(c.rest) < 3 || c.verbs.at(0).is("check") && c.rest.at(0).is("my") || c.rest.has(cheerVerbs) && !all.specific() {
		return true
	}
	if (c.verbs.has(cheerVerbs) || all.has(secondPersons) && all.substance() < 5) && !all.specific() {
		return true
	}
	return all.concreteness() < 2 && !all.specific() || all.concreteness() == 0
}

var cheerVerbs = lexicon.NewSet("keep let stay hang believe enjoy have be give take look thank")

// isEvent reports whether a clause tells of something done, under way or planned.
func isEvent(c clause) bool {
	first := c.verbs.at(c.verbs.skipAdverbs(0))
	main := c.mainVerb()
	return first.is("was", "were", "will") || first.can(lexicon.Past) && !first.can(lexicon.Base) ||
		main.can(lexicon.Gerund) || first.verb.Base == "have" && main.can(lexicon.Participle) ||
		c.rest.time() >= 0 || c.front.time() >= 0
}

// isOpinion reports whether a clause that is not about the speaker's own doings
// passes a judgement or makes a general claim.
func isOpinion(c clause) bool {
	head := c.rest.at(c.rest.skipAdverbs(0))
	if head.is("a", "an", "the", "such") {
		head = c.rest.at(c.rest.skipAdverbs(c.rest.skipAdverbs(0) + 1))
	}
	if linkingVerbs[c.mainVerb().verb.Base] && (lexicon.Praise[head.Lower] || evaluations[head.Lower]) {
		return true
	}
	all := c.words()
	return !isEvent(c) && !all.has(firstPersons) && !all.specific() && !c.subject.hasClass(name) && c.subject[0].stands == "" &&
		!c.subject.has(loosePronouns) && !strings.HasPrefix(c.subject[0].Lower+" ", "the ")
}
