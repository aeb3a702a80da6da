package clause

import (
	"cmp"
	"slices"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// state phrases a clause as a statement, if it is worth one.
func (r *Reader) state(c clause) (Statement, bool) {
	r.listHead = nil
	s, ok := r.phrase(c)
	if s.Time = c.front.time(); s.Time < 0 {
		s.Time = c.words().time()
	}
	if c.heads && c.mood == declarative && c.subject.has(firstPersons) {
		head := r.plain(c)
		head.Time = -1
		r.listHead = &head
	}
	return s, ok
}

func (r *Reader) phrase(c clause) (Statement, bool) {
	bySpeaker := func(predicate string, object phrase, kind Kind) (Statement, bool) {
		return Statement{Subject: r.scene.Speaker, Predicate: predicate, Object: r.render(object), Kind: kind}, true
	}
	whole := slices.Concat(c.subject, c.verbs, complement(c))
	switch {
	case c.mood == interrogative:
		return Statement{}, false
	case c.mood == fragment:
		if n := c.rest.substance(); n == 0 || !c.rest.specific() && (n < 3 || c.rest.has(secondPersons)) {
			return Statement{}, false
		}
		return bySpeaker("noted", c.rest, Note)
	case c.mood == imperative:
		if isCheer(c) {
			return Statement{}, false
		}
		if c.verbs.at(0).is("check") && c.rest.at(0).is("out") && r.scene.Image {
			return bySpeaker("showed", c.rest[1:], Event)
		}
		return bySpeaker("told "+cmp.Or(r.scene.Addressee, "the listener")+" to", whole, Advice)
	case r.isShowing(c):
		s, _ := bySpeaker("showed", complement(c), Event)
		return s, c.rest.substance() > 0
	case isIdle(c):
		return Statement{}, false
	case c.subject.has(secondPersons) && c.verbs.has(adviceModals):
		return bySpeaker("suggested that", whole, Advice)
	case c.subject.has(secondPersons):
		return bySpeaker("said that", whole, Opinion)
	case c.subject.has(firstPersons) && c.subject.last().class == pronoun:
		return r.plain(c), true
	case isDummy(c) && isOpinion(c) || !dangling(c.subject) && isOpinion(c):
		return bySpeaker("thinks", whole, Opinion)
	case dangling(c.subject) || c.subject.at(0).is("there", "here"):
		return bySpeaker("noted", whole, Note)
	}
	return r.plain(c), true
}

// isShowing reports whether a clause presents the turn's image: "This is my dog".
func (r *Reader) isShowing(c clause) bool {
	first, next := c.subject.at(0), c.rest.at(0)
	return len(c.subject) == 1 && c.mainVerb().is("is", "are") && len(c.verbs) == 1 &&
		(first.is("here") || r.scene.Image && first.is("this", "that", "these") && (next.is("my", "me", "us", "our", "the") || next.class == name))
}

// plain phrases a clause with its own subject.
func (r *Reader) plain(c clause) Statement {
	rest := complement(c)
	n := predicateEnd(c.mainVerb(), rest)
	verbs := slices.DeleteFunc(slices.Clone(c.verbs), func(w word) bool { return intensifiers[w.Lower] && !c.verbs.has(negations) })
	head := slices.DeleteFunc(slices.Clone(rest[:n]), func(w word) bool { return intensifiers[w.Lower] })
	if n < len(rest) && rest[n].is("that") && startsClause(rest[n+1:]) {
		n++
	}
	// The verbs are renamed along with the subject so that they agree with it.
	tokens := r.rename(slices.Concat(c.subject, verbs, head))
	s := Statement{
		Subject:   nlp.Join(tokens[:len(c.subject.trimmed())]),
		Predicate: nlp.Join(tokens[len(c.subject):]),
		Object:    r.render(rest[n:].trimmed()),
	}
	if isEvent(c) {
		s.Kind = Event
	} else if c.mainVerb().is("think", "believe", "reckon", "guess") {
		s.Kind = Opinion
	}
	return s
}

// complement is all that follows the verbs, with what came before the subject
// moved to the end, and without a relative date.
func complement(c clause) phrase {
	rest, front := c.rest, c.front
	for len(rest) > 1 && (rest.last().is("too", "though", "lol", "haha") || rest.last().is("right") && rest.at(len(rest)-2).is(",")) {
		rest = rest[:len(rest)-1].trimmed()
	}
	if len(front) > 0 {
		front = withoutTime(front)
	} else {
		rest = withoutTime(rest)
	}
	if len(front) > 0 && len(rest) > 0 {
		rest = slices.Concat(rest, phrase{invent(",", mark)})
	}
	return slices.Concat(rest, front)
}

// withoutTime removes the first time phrase, if it is relative and the words
// around it do not lean on it as they do in "since last year".
func withoutTime(p phrase) phrase {
	from := slices.IndexFunc(p, func(w word) bool { return w.time > 0 })
	if from < 0 || !p[from].relative {
		return p
	}
	to := from
	for p.at(to).time == p[from].time {
		to++
	}
	if p.at(from-1).is("on", "in", "at", "just") {
		from--
	}
	before := p.at(from - 1)
	if before.class == preposition && !particles[before.Lower] || before.class == determiner && !before.is("this", "that") ||
		before.class == auxiliary || p[from].is("since", "until", "for", "by") || p.at(to).is("'s") || isFinite(p.at(to)) {
		return p
	}
	return slices.Concat(p[:from], p[to:]).trimmed()
}

// predicateEnd returns how many words after the verb belong with it: the rest
// of "wants to learn", "signed up for" or "is allergic to".
func predicateEnd(verb word, p phrase) int {
	n := 0
	for range 4 {
		i := p.skipAdverbs(n)
		w, next := p.at(i), p.at(i+1)
		linking := verb.verb.Base == "be" || verb.verb.Base == "feel"
		switch {
		case i+1 >= len(p) || w.time > 0:
			return n
		case w.is("to") && (next.is("be") || next.can(lexicon.Base) && (!lexicon.IsNoun(next.Lower) || verb.is("going"))) && i+2 < len(p):
			verb, n = next, i+2
		case w.can(lexicon.Gerund) && chainVerbs[verb.verb.Base] && next.class != open && next.class != conjunction && next.class != mark,
			linking && (w.class == adjective || isMood(w)) && next.class == preposition,
			particles[w.Lower] && next.class != mark:
			verb, n = w, i+1
		case w.class == preposition && i == n && !verb.is("be"):
			return i + 1
		default:
			return n
		}
	}
	return n
}

func (r *Reader) rename(p phrase) []nlp.Token {
	tokens := make([]nlp.Token, len(p))
	for i, w := range p {
		tokens[i] = w.Token
	}
	return nlp.Rename(tokens, r.scene.Speaker, r.scene.Addressee)
}

// render writes a phrase out in the third person.
func (r *Reader) render(p phrase) string { return nlp.Join(r.rename(p)) }
