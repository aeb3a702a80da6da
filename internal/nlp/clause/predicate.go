package clause

import (
	"slices"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// complement is all that follows the verbs, with what came before the subject
// moved to the end, and without a relative date.
func complement(c clause) phrase {
	rest, front := c.rest, c.front
	for len(rest) > 1 && (rest.last().is("too", "though", "actually", "anyway") || rest.last().is("right", "thanks") && rest.at(len(rest)-2).is(",")) {
		rest = rest[:len(rest)-1].trimmed()
	}
	if n := len(rest); rest.at(n-2).is("for") && rest.last().is("example", "instance", "sure") || rest.at(n-2).is("of") && rest.last().is("course") {
		rest = rest[:n-2].trimmed()
	}
	if n := len(rest); n > 4 && rest[n-4:].startsWith([]string{",", "by", "the", "way"}) {
		rest = rest[:n-4]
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
	if from < 0 || !p[from].relative || p[:from].has(personalSubjects) && !p[from-1].is("it") {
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
		before.class == auxiliary || p[from].is("since", "until", "for", "by") || p.at(to).is("'s", "nights", "evenings", "mornings", "afternoons") || isFinite(p.at(to)) {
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
		if p.at(n).is("together") { // an adverb, but part of "put together"
			i = n
		}
		w, next := p.at(i), p.at(i+1)
		linking := verb.verb.Base == "be" || verb.verb.Base == "feel" || verb.verb.Base == "get" && i == n && (w.is("rid") || w.verb.Form != 0 || w.class == adjective)
		switch {
		case i+1 == len(p) && w.class == preposition:
			return len(p)
		case i+1 >= len(p) || w.time > 0 || w.is("around", "about", "over") && next.class == number:
			return n
		case w.is("to") && (next.is("be") || next.class == open && next.verb.Form == 0 && p.at(i+2).is("the", "my", "a", "an") && p.at(i+2).time == 0 ||
			next.can(lexicon.Base) && (!lexicon.IsNoun(next.Lower) || verb.is("going"))) && i+2 < len(p):
			verb, n = next, i+2
		case w.can(lexicon.Gerund) && chainVerbs[verb.verb.Base] && next.class != open && next.class != conjunction && next.class != mark,
			linking && (w.class == adjective || isMood(w) || w.class == open && !w.can(lexicon.Base|lexicon.Third|lexicon.Gerund)) &&
				next.time == 0 && (next.class == preposition || w.is("sure") || next.is("that") || feelings[w.Lower] && startsClause(p[i+1:])),
			w.is("sure") && verb.verb.Base == "make",
			particles[w.Lower] && next.class != mark:
			verb, n = w, i+1
		case w.is("to") && next.can(lexicon.Base) && i+2 == len(p) && chainVerbs[verb.verb.Base]:
			return n
		case w.class == preposition && i == n && !next.is("least", "once"):
			return i + 1
		default:
			return n
		}
	}
	return n
}
