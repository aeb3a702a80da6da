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
		c.rest, words = slices.Concat(c.rest, tail[:end]).trimmed(), tail[end:]
		// With nothing inverted, it is the last clause that the question mark applies to.
		if question && len(words.trimmed()) == 0 && (!c.subject.has(firstPersons) || c.subject[0].invented()) ||
			c.mainVerb().is("wondering", "wonder") {
			c.mood = interrogative
		}
		if len(c.front) == 0 && previous.front.has(conditions) && c.verbs.at(0).is("will", "would") {
			c.front = previous.front
		}
		c.rest = withoutTagQuestion(c.rest)
		c.heads = heads && len(words) == 0
		clauses = append(clauses, c)
		previous = c
	}
	return clauses
}

// withoutTagQuestion drops a closing "isn't it".
func withoutTagQuestion(p phrase) phrase {
	if n := len(p); n > 3 && isFinite(p[n-3]) && p[n-2].is("not") && personalSubjects[p[n-1].Lower] && p[n-3].End == p[n-2].Start {
		return p[:n-3].trimmed()
	}
	return p
}

// opening reads a clause as far as its verbs, and returns the words after them.
func opening(p phrase, previous clause, question bool) (clause, phrase) {
	if previous.mood == declarative && len(previous.verbs) > 0 && (!question || !isInverted(p)) {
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
	if body.at(0).is("i") && body.at(1).is("think", "guess") && body.at(2).is("i", "we") && body.at(3).is("will") {
		verbs := verbGroup(body[3:])
		c.subject, c.verbs = body[2:3], slices.Concat(verbs[:1], phrase{invent("probably", adverb)}, verbs[1:])
		return c, body[3+len(verbs):]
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
			c.subject = phrase{invent("it", pronoun)}
			if first := c.verbs.at(0); first.is("are", "were", "have") {
				c.subject = phrase{invent("they", pronoun)}
			}
		}
		return c, p[1+len(c.verbs):], true
	}
	if object := lastNounPhrase(previous.rest); object != nil && isObjectRelative(p) {
		c := clause{subject: p[1:2], verbs: verbGroup(p[2:])}
		tail := p[2+len(c.verbs):]
		n := 0 // "which I signed up for in May"
		for tail.at(n).class == preposition && (particles[tail[n].Lower] || !tail.at(n+1).IsWord() || tail.at(n+1).class == preposition || tail.at(n+1).time > 0 && tail[n].is("to", "with", "about")) {
			n++
		}
		c.rest = slices.Concat(tail[:n], object)
		return c, tail[n:], true
	}
	shared, ok := sharedVerbs(previous, p)
	if supplied := ellipsis(p); !ok || previous.subject.at(0).invented() && supplied != nil && supplied[0].Lower != previous.subject[0].Lower {
		return clause{}, nil, false
	}
	verbs := verbGroup(p)
	c := clause{front: previous.front, subject: previous.subject, verbs: slices.Concat(shared, verbs)}
	return c, p[len(verbs):], true
}

// isObjectRelative reports whether p opens as "which I bought" does.
func isObjectRelative(p phrase) bool {
	if !p.at(0).is("which", "who", "whom") || !p.at(1).is("i", "we") || !verbFollowsPronoun(p, 1) {
		return false
	}
	verbs := verbGroup(p[2:])
	next := p.at(2 + len(verbs))
	return !reportingVerbs[verbs.last().verb.Base] && (!next.is("to") || !p.at(3+len(verbs)).can(lexicon.Base))
}

// sharedVerbs reports whether p opens with a second verb for the subject of c,
// and returns the auxiliaries that carry over to it.
func sharedVerbs(c clause, p phrase) (phrase, bool) {
	i := p.skipAdverbs(0)
	v, next, main := p.at(i), p.at(i+1), c.mainVerb()
	if isFinite(v) {
		after := p.at(p.skipAdverbs(i + 1))
		if v.is("do", "have") && c.rest.has(infinitiveMark) {
			return nil, false
		}
		return nil, !personalSubjects[after.Lower] && !after.is("there") || after.is("it") && (i > 0 || v.verb.Base == "have")
	}
	object := next.class == determiner || next.class == pronoun || next.class == name || next.class == number || next.is("$", "£", "€") || p.at(i+2).quoted && !next.quoted
	if v.verb.Form == 0 || v.class == adjective || next.class == mark && !object || isFinite(next) || c.verbs.has(negations) && !v.can(lexicon.Past) {
		return nil, false
	}
	auxiliaries := c.verbs[:max(0, slices.IndexFunc(c.verbs, func(w word) bool { return w.Span == main.Span }))]
	for auxiliaries.last().class == adverb {
		auxiliaries = auxiliaries[:len(auxiliaries)-1]
	}
	switch {
	case v.can(lexicon.Past) && !v.can(lexicon.Base) && (!isMood(v) || next.class == pronoun):
		if main.can(lexicon.Participle) && auxiliaries.at(0).verb.Base == "have" && v.can(lexicon.Participle) && object {
			return auxiliaries[:1], true
		}
		return nil, next.class != conjunction && (object || next.class != open && !c.rest.last().can(lexicon.Participle) && c.rest.last().class != adjective ||
			main.can(lexicon.Past) && (i > 0 || p.at(i+2).is("to")))
	case v.can(lexicon.Gerund):
		return auxiliaries, main.can(lexicon.Gerund) && (object || next.class == preposition || next.is("how", "what")) && !slices.ContainsFunc(c.rest, func(w word) bool { return w.can(lexicon.Gerund) })
	case v.can(lexicon.Third):
		return nil, (object || !lexicon.IsNoun(v.Lower) && !lexicon.IsPlural(c.rest.last().Lower) && main.can(lexicon.Third)) && (main.can(lexicon.Third) || main.is("is"))
	}
	if selfVerbs[v.Lower] && !main.can(lexicon.Base) {
		return nil, (object || next.is("to")) && c.subject.at(0).is("i", "we") && !v.is("love", "hope")
	}
	return auxiliaries, v.can(lexicon.Base) && main.can(lexicon.Base) && object && !c.rest.has(infinitiveMark)
}
