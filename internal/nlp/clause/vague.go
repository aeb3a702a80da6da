package clause

import (
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// isConcrete reports whether a word names something in particular, as the
// words of a pep talk do not.
func isConcrete(w word) bool {
	singular := strings.TrimSuffix(w.Lower, "s")
	if stem, ok := strings.CutSuffix(w.Lower, "ies"); ok {
		singular = stem + "y"
	}
	return informative(w) && (w.class == name || !airyWords[w.Lower] && !airyWords[singular] && !airyWords[w.verb.Base] && !timeNouns[w.Lower])
}

// concreteness counts the concrete words of p.
func (p phrase) concreteness() int { return p.count(isConcrete) }

// bySpeaker reports whether the speaker, alone or with others, is the subject.
func (c clause) bySpeaker() bool {
	return c.subject.last().is("i", "we") || c.subject.at(0).stands == "we"
}

// isVague reports whether a declarative clause, though it may be true, would
// tell a later reader nothing in particular.
func isVague(c clause) bool {
	subject, rest := c.subject.concreteness(), c.rest.concreteness()+c.front.concreteness()
	all := c.words()
	switch {
	case hasIdiom(slices.Concat(c.verbs, c.rest)) && !all.hasClass(name) && all.time() < 0:
		return true
	case c.bySpeaker():
		return !tellsOfSpeaker(c)
	case isDummy(c) && c.rest.at(c.rest.skipAdverbs(0)).is("like"):
		return true // what is like this is not said
	case isDummy(c) || c.subject.at(0).is("there", "here"):
		return rest < 2 || !all.has(firstPersons) && !all.specific() && rest < 3
	case c.subject.has(secondPersons):
		return rest == 0 || len(c.subject) > 1 && !all.specific()
	case dangling(c.subject):
		return rest == 0
	case subject == 0:
		return rest == 0 || !all.has(firstPersons) && !all.specific()
	}
	return all.concreteness() < 2 && !all.has(firstPersons) && !c.subject.hasClass(name) && !isOpinion(c)
}

// tellsOfSpeaker reports whether a clause in the first person holds a concrete
// object, or a verb or a date that makes up for the lack of one.
func tellsOfSpeaker(c clause) bool {
	verb := c.mainVerb()
	object := slices.ContainsFunc(c.rest, func(w word) bool {
		return w.class == open && w.time == 0 && !timeNouns[w.Lower] || w.class == adjective && !lexicon.Praise[w.Lower] || w.is("something", "anything", "everything")
	})
	switch {
	case c.rest.at(c.rest.skipAdverbs(0)).is("sorry"), c.rest.at(len(c.rest)-2).is("stay", "staying") && c.rest.concreteness() == 1 && !c.rest.specific():
		return false
	case c.rest.concreteness() > 0:
		return true
	case len(c.subject) > 1 && c.subject.concreteness() > 0 && c.rest.substance() > 0:
		return true
	case !object && isConcrete(verb):
		return !c.verbs.at(0).is("will") || !c.verbs.has(negations)
	}
	return c.words().time() >= 0 && (c.rest.substance() > 0 || isConcrete(verb))
}

// idioms are figures of speech that only say how someone feels or tries.
var idioms = splitPhrases(`over the moon, on cloud nine, on top of the world, under the weather, dig deep, a go, a shot,
	the plunge, fingers crossed, the extra mile, comfort zone, leap of faith, my all, big time, a lot to me, your back,
	so far, spill the beans, trial and error, ups and downs, by ear, as usual`)

// hasIdiom reports whether p opens with one, and has little else.
func hasIdiom(p phrase) bool {
	for i := range min(len(p), 6) {
		if slices.ContainsFunc(idioms, p[i:].startsWith) && p.concreteness() < 3 {
			return true
		}
	}
	return false
}

// isGeneral reports whether a clause is a reflection or a passing remark, as
// opposed to a fact about the speaker, the speaker's own or someone named.
func isGeneral(c clause) bool {
	all := c.words()
	switch {
	case c.bySpeaker():
		return isMusing(c) && !all.specific() || isThin(c)
	case isDummy(c) || c.subject.at(0).stands == activity || c.subject.has(secondPersons) || c.subject.at(0).is("there"):
		return true
	case c.subject.concreteness() == 0:
		return !c.subject.has(firstPersons) || c.rest.concreteness() < 2 && !c.rest.specific() && !c.mainVerb().is("is", "are", "got")
	case all.time() >= 0:
		return false
	case c.subject.at(0).is("my", "our") || c.subject.hasClass(name):
		return c.rest.concreteness() == 0 && !isConcrete(c.mainVerb()) && !isOpinion(c) || c.rest.has(secondPersons) || c.rest.has(everyone) && !isEvent(c)
	case c.subject.at(0).stands != "":
		return !all.specific() && !isConcrete(c.mainVerb()) && c.rest.concreteness() < 2 && !isOpinion(c)
	case c.subject.at(0).is("the"): // which one is not said
		return !all.specific() && (!isEvent(c) || !isConcrete(c.mainVerb()))
	}
	own := c.mainVerb().verb.Base == "be" && c.rest.at(c.rest.skipAdverbs(0)).is("my") && len(c.subject) < 4 // "fudge is my weakness"
	return !own && !c.rest.hasClass(name)
}

// isMusing reports whether the speaker tells of a thought or a mood.
func isMusing(c clause) bool {
	head := c.rest[:min(len(c.rest), 3)]
	return head.has(feelings) || head.has(musings) || c.verbs.has(musings) || reportingVerbs[c.mainVerb().verb.Base] ||
		c.rest.has(everyone) && !isEvent(c)
}

// isThin reports whether all that the speaker's clause has is one concrete word
// or none, and that not the thing they did, have or like.
func isThin(c clause) bool {
	if c.rest.concreteness() > 1 || c.rest.hasClass(name) || c.rest.hasClass(number) {
		return false
	}
	object := c.rest[predicateEnd(c.mainVerb(), c.rest):]
	object = object[object.skipAdverbs(0):]
	end := nounPhraseEnd(object, 0)
	switch {
	case end == 0:
		return c.rest.has(indefinites) || len(c.rest) == 0 && c.words().time() < 0 && (c.mainVerb().can(lexicon.Gerund) || c.verbs.at(0).verb.Base == "be") || !isConcrete(c.mainVerb()) && !isConcrete(object.at(0)) && len(object) > 0
	case object[0].is("the", "such", "this", "these") && !isConcrete(c.mainVerb()) && !c.mainVerb().is("love", "like", "learning"):
		return true // "I got the part" leans on what came before
	}
	return !isConcrete(object[end-1]) && object[end-1].time == 0 && !isConcrete(object.at(end+1)) && c.words().time() < 0
}

// isWorthAMention reports whether a general clause has enough in it to keep.
func isWorthAMention(c clause) bool {
	all := c.words()
	switch n := all.concreteness(); {
	case c.subject.has(secondPersons):
		return n >= 2
	case all.has(everyone) && !isEvent(c) && !c.bySpeaker():
		return false
	case c.bySpeaker():
		return n >= 2 || n == 1 && (!isMusing(c) || c.rest[min(len(c.rest), 2):].has(firstPersons))
	case all.specific() || c.subject.has(firstPersons) || c.subject[0].stands == activity:
		return n >= 1
	case c.subject.concreteness() > 0 && c.subject[0].is("the"):
		return n >= 2 || isEvent(c) || isOpinion(c) && len(c.subject) > 2
	case c.subject.concreteness() > 0 && c.subject[0].can(lexicon.Gerund):
		return n >= 2 || isOpinion(c)
	default:
		return n >= 2
	}
}
