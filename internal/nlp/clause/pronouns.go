package clause

import (
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// subjectForms maps each pronoun that can be resolved to its subject form.
var subjectForms = map[string]string{
	"he": "he", "him": "he", "his": "he", "she": "she", "her": "she", "it": "it",
	"its": "it", "they": "they", "them": "they", "their": "they", "we": "we",
}

// resolve replaces the pronouns of c whose antecedents are plain. Deeper in the
// clause, or after a rival, a pronoun likelier points within the clause itself.
func (r *Reader) resolve(c *clause) {
	if c.mood == fragment {
		return
	}
	subject := c.subject.at(0).Lower
	switch {
	case isDummy(*c):
	case len(c.subject) == 1 && c.subject[0].is("mom", "mum", "dad", "grandma", "grandpa"):
		c.subject = phrase{invent("my", determiner), c.subject[0]}
	case (subject == "he" || subject == "she") && c.mainVerb().is("called", "named") && r.mentions.latest[subject].text == "":
		if found, ok := r.mentions.find("it"); ok { // an animal
			c.subject = phrase{found.word(c.subject[0], "it")}
		}
	case len(c.subject) == 1 && c.subject[0].is("it", "that", "this") && isEffect(*c):
		if found, ok := r.mentions.find(activity); ok {
			c.subject = phrase{found.word(c.subject[0], activity)}
		} else if r.mentions.latest["it"].topic {
			c.subject = r.resolveFirst(c.subject, "")
		}
	case subject == "it" && namesAKind(*c) && !r.mentions.latest["it"].topic && !r.mentions.latest["it"].proper:
	case subject == "they" && !r.mentions.latest["they"].alive && (mindVerbs[c.mainVerb().verb.Base] || c.mainVerb().can(lexicon.Gerund) && !isMood(c.mainVerb())):
	default:
		c.subject = r.resolveFirst(c.subject, "")
	}
	if len(c.subject) == 1 && c.subject[0].stands != "" {
		c.subject[0].End = c.subject[0].Start // parts it from the "'s" of "it's"
	}
	c.rest = r.resolvePointers(c.rest, c.mainVerb())
	if !reportingVerbs[c.mainVerb().verb.Base] || subjectForms[c.rest.at(0).Lower] != "" && !c.rest.has(secondPersons) {
		c.rest = r.resolveFirst(slices.Concat(phrase{c.mainVerb()}, c.rest), subject)[1:]
	}
}

// resolvePointers replaces a "there" with the place just named, and a
// "this" after the verb with the turn's image.
func (r *Reader) resolvePointers(p phrase, verb word) phrase {
	n := 1
	if p.at(1).is("one") {
		n = 2
	}
	if next := p.at(n); r.scene.Image && p.at(0).is("this", "these") && (next.class == mark && !next.is(`"`, "“") || next.class == preposition || next.time > 0 && p[0].time == 0) {
		shown := referent{text: "what the image shows"}
		return slices.Concat(phrase{shown.word(p[0], "this")}, p[n:])
	}
	if r.scene.Image {
		p = pictured(p)
	}
	i := slices.IndexFunc(p, func(w word) bool { return w.is("there") })
	if i < 0 || p.at(i+1).verb.Base == "be" || p.at(i+1).is("for") || p.at(i-1).is("out") || p[:i].hasClass(name) {
		return p
	}
	place, ok := r.mentions.find("there")
	if !ok {
		return p
	}
	words := phrase{invent("in", preposition), place.word(invent("", name), "there")}
	if p.at(i-1).class == preposition {
		words = words[1:]
	} else if i == 0 && verb.is("been") || motionVerbs[verb.verb.Base] && i == 0 || motionVerbs[p.at(i-1).verb.Base] {
		words[0] = invent("to", preposition)
	}
	return slices.Concat(p[:i], words, p[i+1:])
}

var motionVerbs = lexicon.NewSet("go get move fly drive travel return head walk")

// namesAKind reports whether a clause says what its subject is: "it is a port".
// A wrong antecedent would then make a false definition.
func namesAKind(c clause) bool {
	return c.mainVerb().verb.Base == "be" && c.rest.at(c.rest.skipAdverbs(0)).is("a", "an", "one")
}

// pictured turns "this loom" into "the loom in the image".
func pictured(p phrase) phrase {
	i := slices.IndexFunc(p, func(w word) bool { return w.is("this", "these", "that") && w.time == 0 && !w.quoted })
	if i < 0 || i > 2 || !p[i].is("this", "these") && !p.at(i+1).is("pic", "photo", "picture") {
		return p
	}
	end := nounPhraseEnd(p, i)
	switch {
	case end != i+2 || p[end-1].class != open || p.at(end).is("of", "that", "from", "i", "we", "called") || timeNouns[p[end-1].Lower]:
		return p
	case p[end-1].is("pic", "photo", "picture"):
		return slices.Concat(p[:i], phrase{invent("the", determiner), invent("shared", adjective)}, p[i+1:])
	}
	where := invent("in the image", adverb)
	where.End = p[end-1].End
	return slices.Concat(p[:i], phrase{invent("the", determiner), p[end-1], where}, p[end:])
}

// isEffect reports whether a clause tells how something was for the speaker, or
// what it did to them. Its "it" is then likelier an activity than a thing.
func isEffect(c clause) bool {
	if base := c.mainVerb().verb.Base; base != "be" {
		return base == "feel" || base == "help" || c.rest.at(0).is("me", "us", "my") || base == "make"
	}
	return c.rest[:min(len(c.rest), 4)].has(experiences)
}

// emptyObject holds the verbs whose "it" is often idiom: "made it", "take it easy".
var emptyObject = lexicon.NewSet("make take get do appreciate find keep mean be handle give")

// isIdiom judges an "it" by the words on either side.
func isIdiom(before, after word) bool {
	return before.is("worth", "loving", "crushing", "killing", "nailed") || after.is("all") ||
		before.verb.Base == "do" || emptyObject[before.verb.Base] && !after.is("with", "from", "for", "at", "myself") && after.time == 0
}

// resolveFirst resolves the first pronoun of p, unless it may stand for a noun
// before it or for the subject, whose first word is given.
func (r *Reader) resolveFirst(p phrase, subject string) phrase {
	for i, w := range p {
		form, ok := subjectForms[w.Lower]
		person := form == "he" || form == "she"
		if w.class == name || isPerson(w) || w.class == subordinator {
			break
		}
		if !ok || w.stands != "" || form == "we" && i > 0 {
			continue
		}
		if w.is("its", "their", "his") && i > 0 && subject != "i" && subject != "we" {
			break
		}
		if form == subjectForms[subject] || w.is("it") && isIdiom(p.at(i-1), p.at(i+1)) || !person && (slices.ContainsFunc(p[min(i, 1):i], isThing) || i > 1 && isFinite(p.at(i+1))) {
			break
		}
		found, ok := r.mentions.find(form)
		if !ok {
			break
		}
		w = found.word(w, form)
		if next := p.at(i + 1); p[i].is("his", "its", "their") || p[i].is("her") && !p.at(i-1).is("named", "called", "name", "call") && (next.nominal() || next.class == adjective) && next.time == 0 {
			w.Text += "'s"
			if form == "they" && strings.HasSuffix(found.text, "s") {
				w.Text = found.text + "'"
			}
		}
		return slices.Concat(p[:i], phrase{w}, p[i+1:])
	}
	return p
}

func isThing(w word) bool { return w.class == open && w.verb.Form&(lexicon.Gerund|lexicon.Base) == 0 }

// isDummy reports whether the subject is an "it" that stands for nothing, as in
// "it is hard to say" and "it has been a while".
func isDummy(c clause) bool {
	if len(c.subject) != 1 || !c.subject[0].is("it") {
		return false
	}
	switch c.mainVerb().verb.Base {
	case "rain", "snow", "seem", "turn", "sound", "look", "take":
		return true
	case "be", "feel", "help":
		return isExtraposed(c.rest) || c.rest.at(0).is("like", "time") || c.rest.startsWith([]string{"all", "about"}) ||
			c.mainVerb().verb.Base == "be" && c.rest.at(0).is("me", "us") || c.rest[:min(len(c.rest), 4)].has(timeNouns)
	}
	return false
}

// isExtraposed reports whether the real subject comes late, as in "(it is) good to swim".
func isExtraposed(rest phrase) bool {
	for i, w := range rest[:min(len(rest), 7)] {
		if (i == 0 && w.is("to") || i > 0 && (rest[i-1].class != open || isMood(rest[i-1]) || !w.is("to", "that"))) && (w.is("to") && (rest.at(i+1).can(lexicon.Base) || rest.at(i+1).is("be")) || w.is("how", "that", "when", "what") ||
			w.can(lexicon.Gerund) && !isMood(w) && (rest[i-1].class == adjective || isMood(rest[i-1]))) {
			return true
		}
	}
	return false
}
