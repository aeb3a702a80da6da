package clause

import (
	"slices"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

type mood int

const (
	declarative mood = iota
	imperative
	interrogative
	fragment // no verb was found; the words are in rest
)

// A clause is one subject with one group of verbs.
type clause struct {
	mood    mood
	front   phrase // what came before the subject: "last week", "if it rains"
	subject phrase
	verbs   phrase
	rest    phrase
	heads   bool // it ends in a colon, and so may introduce a list
}

func (c clause) mainVerb() word {
	for _, w := range slices.Backward(c.verbs) {
		if w.class != adverb {
			return w
		}
	}
	return word{}
}

func (c clause) words() phrase { return slices.Concat(c.subject, c.verbs, c.rest, c.front) }

// split cuts a sentence into clauses.
func split(words phrase, question bool) []clause {
	var clauses []clause
	var previous clause
	heads := words.last().is(":")
	for words = words.trimmed(); len(words) > 0; words = words.trimmed() {
		c, tail := opening(words, previous, question)
		end := clauseEnd(c, tail)
		c.rest, words = tail[:end].trimmed(), tail[end:]
		// With nothing inverted, it is the last clause that the question mark applies to.
		if question && len(words.trimmed()) == 0 && !c.subject.has(firstPersons) {
			c.mood = interrogative
		}
		c.heads = heads && len(words) == 0
		clauses = append(clauses, c)
		previous = c
	}
	return clauses
}

// opening reads a clause as far as its verbs, and returns the words after them.
func opening(p phrase, previous clause, question bool) (clause, phrase) {
	if previous.mood == declarative && len(previous.verbs) > 0 {
		if c, tail, ok := continuation(p, previous); ok {
			return c, tail
		}
	}
	p = skipLeadIn(p)
	if question && isInverted(p) {
		return clause{mood: interrogative}, p
	}
	front := frontEnd(p)
	c, body := clause{front: p[:front].trimmed()}, skipLeadIn(p[front:])
	if question && isInverted(body) {
		return clause{mood: interrogative}, p
	}
	if supplied := ellipsis(body); supplied != nil {
		verbs := verbGroup(slices.Concat(supplied[1:], body[:min(len(body), maxSubject)]))
		c.subject, c.verbs = supplied[:1], verbs
		return c, body[len(verbs)-len(supplied[1:]):]
	}
	if i := findVerb(body); i > 0 {
		c.subject, c.verbs = body[:i], verbGroup(body[i:])
		return c, body[i+len(c.verbs):]
	}
	if isCommand(body) {
		c.mood, c.verbs = imperative, verbGroup(body)
		return c, body[len(c.verbs):]
	}
	return clause{mood: fragment}, p
}

// continuation reads a clause that takes its subject from the one before.
func continuation(p phrase, previous clause) (clause, phrase, bool) {
	if p.at(0).is("so", "then", "yet") {
		p = p[1:]
	}
	if p.at(0).is("who", "which") && verbFollowsPronoun(p, 0) {
		c := clause{subject: lastNounPhrase(previous.rest), verbs: verbGroup(p[1:])}
		if c.subject == nil || p[0].is("which") && !c.subject.hasClass(name) {
			c.subject = phrase{invent("that", determiner)}
		}
		return c, p[1+len(c.verbs):], true
	}
	shared, ok := sharedVerbs(previous, p)
	if !ok {
		return clause{}, nil, false
	}
	verbs := verbGroup(p)
	c := clause{front: previous.front, subject: previous.subject, verbs: slices.Concat(shared, verbs)}
	return c, p[len(verbs):], true
}

// sharedVerbs reports whether p opens with a second verb for the subject of c,
// and returns the auxiliaries that carry over to it.
func sharedVerbs(c clause, p phrase) (phrase, bool) {
	i := p.skipAdverbs(0)
	v, next, main := p.at(i), p.at(i+1), c.mainVerb()
	if isFinite(v) {
		return nil, !personalSubjects[p.at(p.skipAdverbs(i+1)).Lower] || v.verb.Base == "have"
	}
	object := next.class == determiner || next.class == pronoun || next.class == name
	if v.verb.Form == 0 || v.class == adjective || next.class == mark || isFinite(next) || c.verbs.has(negations) && !v.can(lexicon.Past) {
		return nil, false
	}
	auxiliaries := c.verbs[:max(0, slices.IndexFunc(c.verbs, func(w word) bool { return w.Span == main.Span }))]
	for auxiliaries.last().class == adverb {
		auxiliaries = auxiliaries[:len(auxiliaries)-1]
	}
	switch {
	case v.can(lexicon.Past) && !v.can(lexicon.Base) && !isMood(v):
		return nil, object || next.class != open || main.can(lexicon.Past) && i > 0
	case v.can(lexicon.Gerund):
		return auxiliaries, main.can(lexicon.Gerund) && object && !c.rest.hasClass(preposition)
	case v.can(lexicon.Third):
		return nil, object && (main.can(lexicon.Third) || main.is("is"))
	}
	return auxiliaries, v.can(lexicon.Base) && main.can(lexicon.Base) && object && !slices.ContainsFunc(c.rest, func(w word) bool { return w.is("to") })
}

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
			c.rest = p[max(0, i-maxSubject):i]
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
		return verbFollowsPronoun(next, 0)
	}
	if _, ok := sharedVerbs(c, next); ok && c.mood == declarative && (!embedded || p[0].is("but")) {
		return !p[0].is("so") && (!p[0].is(",") || !bare || next[0].can(lexicon.Past|lexicon.Third|lexicon.Base))
	}
	next = skipLeadIn(next)
	if p[0].class == mark && isInverted(next) {
		return true
	}
	if !bare {
		next = skipLeadIn(next[frontEnd(next):])
	}
	first := next.at(0)
	switch {
	case p[0].is("and") && first.is("i") && (c.rest.last().class == name && len(c.rest) < 2 || isPerson(c.rest.last()) && embedded):
		return false // "I think Tom and I will go"
	case p[0].is("and") && slices.ContainsFunc(c.rest, func(w word) bool { return w.is("if", "unless", "whether") }):
		return false
	case personalSubjects[first.Lower] || demonstratives[first.Lower]:
		return startsClause(next) && (!first.is("that") || !p[0].is("so") || isFinite(next.at(1)))
	case !bare && !p[0].is("so") || c.mood == fragment:
		return startsClause(next) || ellipsis(next) != nil && !first.can(lexicon.Gerund)
	}
	i := findVerb(next)
	return i > 0 && i < 6 && !embedded && (first.class == determiner || first.class == name || first.class == pronoun) && len(c.rest) > 0
}

// isInverted reports whether p opens as a question does.
func isInverted(p phrase) bool {
	first, second := p.at(0), p.at(p.skipAdverbs(1))
	if lexicon.QuestionWords[first.Lower] {
		return !personalSubjects[second.Lower]
	}
	return isFinite(first) && (second.class == pronoun || second.class == determiner || second.class == name) || first.is("any", "anything")
}
