package clause

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp"
)

// state phrases a clause as a statement, if it is worth one.
func (r *Reader) state(c clause) (Statement, bool) {
	r.listHead = nil
	c, s, ok := r.vet(c)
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

// vet phrases as much of a clause as can be trusted, and returns that part too.
func (r *Reader) vet(c clause) (clause, Statement, bool) {
	if isMisread(c) {
		return c, Statement{}, false
	}
	if r.isShowing(c) {
		c.subject = phrase{invent("here", pronoun)}
	} else if s, ok := r.identified(c); ok {
		return c, s, true
	}
	if n := len(c.subject.trimmed()); n > 2 && c.subject[n-1].class == name && c.subject[n-2].is(",") && firstLoose(c.subject, nil) >= 0 {
		c.subject = c.subject[n-1 : n] // "one of them, Rex, barks"
	}
	c, alone := withoutLooseEnd(c)
	s, ok := r.phrase(c)
	switch {
	case !alone:
		ok = false
	case c.mood == imperative:
		s.General = s.Kind == Advice && !c.rest.specific()
	case c.mood == fragment:
		s.General = s.Predicate == "noted" && c.rest.time() < 0
	case c.mood == declarative && !r.isShowing(c) && isGeneral(c):
		s.General, ok = true, ok && isWorthAMention(c)
	}
	return c, s, ok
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
		if s, ok := r.reply(c.rest); ok {
			return s, true
		}
		if isIdleFragment(c.rest) {
			return Statement{}, false
		}
		return bySpeaker("noted", c.rest, Note)
	case c.mood == imperative:
		if shown := pointedAt(c); r.scene.Image && shown.concreteness() > 0 {
			return bySpeaker("showed", shown, Event)
		}
		if isCheer(c) {
			return Statement{}, false
		}
		return bySpeaker("told "+cmp.Or(r.scene.Addressee, "the listener")+" to", whole, Advice)
	case r.isShowing(c):
		s, _ := bySpeaker("showed", complement(c), Event)
		return s, (c.rest.concreteness() > 0 || c.rest.time() >= 0) && !c.rest[0].is("to")
	case isIdle(c) || isVague(c) || isOpinion(c) && r.scene.Addressee != "" && strings.HasPrefix(c.subject[0].Text, r.scene.Addressee+"'s"):
		return Statement{}, false
	case c.subject.has(secondPersons) && c.verbs.has(adviceModals):
		return bySpeaker("suggested that", whole, Advice)
	case c.subject.has(secondPersons):
		return bySpeaker("said that", whole, Opinion)
	case c.subject.has(firstPersons) && c.subject.last().class == pronoun:
		return r.plain(c), true
	case isDummy(c) && (isOpinion(c) || isExtraposed(c.rest)) || !dangling(c.subject) && isOpinion(c):
		for i, w := range whole {
			if w.is("us") && w.class == pronoun && !isEvent(c) {
				whole[i] = invent("people", open)
			}
		}
		return bySpeaker("thinks", whole, Opinion)
	case dangling(c.subject) || c.subject.at(0).is("there", "here"):
		return bySpeaker("said that", whole, Opinion)
	}
	return r.plain(c), true
}

// pointedAt returns the object of "look at" or "check out", or nil.
func pointedAt(c clause) phrase {
	switch verb, next := c.verbs.at(0), c.rest.at(0); {
	case verb.is("check") && next.is("out"), verb.is("look") && next.is("at"):
		return c.rest[1:]
	case verb.is("check") && next.is("my"):
		return c.rest
	}
	return nil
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
	if n < len(rest) && rest[n].is("that") && startsClause(rest[n+1:]) {
		n++
	}
	head := slices.DeleteFunc(slices.Clone(rest[:n]), func(w word) bool { return intensifiers[w.Lower] })
	// The verbs are renamed along with the subject so that they agree with it.
	tokens := r.rename(slices.Concat(c.subject, verbs, head))
	s := Statement{
		Subject:   nlp.Join(tokens[:len(c.subject.trimmed())]),
		Predicate: strings.Replace(nlp.Join(tokens[len(c.subject):]), "can not", "cannot", 1),
		Object:    r.render(rest[n:].trimmed()),
	}
	if isEvent(c) {
		s.Kind = Event
	} else if c.mainVerb().is("think", "believe", "reckon", "guess") {
		s.Kind = Opinion
	}
	return s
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
