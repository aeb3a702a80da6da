package clause

import (
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// A referent is a phrase that a later pronoun may stand for.
type referent struct {
	text     string // in the third person
	named    bool   // it holds a name or belongs to a speaker
	proper   bool   // it is a name or a title
	alive    bool   // it may well be a person or an animal
	topic    bool   // it was the subject of its clause
	rivals   bool   // its clause offered another that fits as well
	sentence int    // when it was last mentioned
	clause   int
}

// word puts the referent in the place of a pronoun.
func (r referent) word(w word, pronoun string) word {
	w.Text, w.Lower, w.class, w.stands = r.text, strings.ToLower(r.text), open, pronoun
	if r.named {
		w.class = name
	}
	return w
}

// activity is the key of what the speaker last said they did, which "it" can also mean.
const activity = "activity"

// mentions holds the latest referent for "he", "she", "it", "they" and "we".
type mentions struct {
	latest           map[string]referent
	sentence, clause int
}

// add offers a referent for a pronoun. The first of a clause wins.
func (m *mentions) add(pronoun string, r referent) {
	if m.latest == nil {
		m.latest = map[string]referent{}
	}
	r.sentence, r.clause = m.sentence, m.clause
	if old, ok := m.latest[pronoun]; ok && old.clause == m.clause {
		old.rivals = old.rivals || old.text != r.text
		r = old
	}
	m.latest[pronoun] = r
}

// find returns a pronoun's referent if that is plain. People stay in mind for
// longer than things do.
func (m *mentions) find(pronoun string) (referent, bool) {
	r, ok := m.latest[pronoun]
	reach := 1
	if pronoun == "he" || pronoun == "she" || pronoun == "we" {
		reach = 4
	} else if r.topic || r.named || pronoun == "they" {
		reach = 2
	}
	if !ok || m.sentence-r.sentence > reach || r.rivals && (reach > 2 || !r.topic) {
		return referent{}, false
	}
	r.sentence, r.clause = m.sentence, m.clause
	m.latest[pronoun] = r
	return r, true
}

// moveOn forgets the things that the current clause did not mention.
func (m *mentions) moveOn(pronouns ...string) {
	for _, pronoun := range pronouns {
		if m.latest[pronoun].clause != m.clause {
			delete(m.latest, pronoun)
		}
	}
}

// remember notes the phrases of c for the pronouns to come.
func (r *Reader) remember(c clause) {
	switch {
	case len(c.subject) > 2 && c.subject.last().is("i"):
		r.mentions.add("we", referent{text: r.render(c.subject), named: true})
	case c.subject.at(0).can(lexicon.Gerund) && len(c.subject) > 1:
		r.mentions.add(activity, referent{text: r.render(c.subject)})
	case len(c.subject) > 0:
		r.offer(c.subject[:nounPhraseEnd(c.subject, 0)], asSubject)
	}
	if doing := activityOf(c); doing != nil {
		r.mentions.add(activity, referent{text: r.render(doing)})
	}
	// "She is a nurse" brings in nobody new.
	if !linkingVerbs[c.mainVerb().verb.Base] || c.subject.has(demonstratives) || !c.rest.at(0).is("a", "an", "the", "such", "like") {
		r.rememberObjects(c)
	}
	if slices.ContainsFunc(c.words(), func(w word) bool { return informative(w) && w.class != adjective && w.stands == "" }) &&
		c.subject.at(0).stands != activity && c.subject.at(0).stands != "it" {
		r.mentions.moveOn("it", activity)
	}
}

func (r *Reader) rememberObjects(c clause) {
	start := predicateEnd(c.mainVerb(), c.rest)
	if c.mood == fragment && (c.rest.substance() > 3 || r.answering == "") {
		return
	}
	if c.mood == interrogative || c.mood == fragment {
		start = slices.IndexFunc(c.rest, func(w word) bool { return w.class == determiner || w.class == name || informative(w) })
	}
	for i := max(start, 0); i < min(len(c.rest), 2*maxSubject); i++ {
		w, before := c.rest[i], c.rest.at(i-1)
		bare := (w.class == open || w.class == adjective) && !w.can(lexicon.Base|lexicon.Past|lexicon.Gerund) &&
			(i == start && len(c.verbs) > 0 && !linkingVerbs[c.mainVerb().verb.Base] || before.class == preposition)
		end := nounPhraseEnd(c.rest, i)
		if end == i || w.class != determiner && w.class != name && w.class != number && !c.rest.at(i+1).quoted && w.stands == "" && !bare {
			continue
		}
		np, role := c.rest[i:end], inPassing
		if before.is("with") && c.subject.at(0).is("i") && (isPerson(np.last()) || np.last().class == name) {
			r.mentions.add("we", referent{text: r.scene.Speaker + " and " + r.render(np), named: true})
		}
		switch {
		case i == start && c.mood == interrogative:
			role = asSubject
		case i == start && (c.mood == declarative || w.class == name || r.scene.Image):
			role = asObject
		case c.rest.at(i-2).is("kind", "sort", "some", "lot", "lots", "couple", "bunch", "pic", "picture", "photo", "one"):
			role = asObject
		}
		place := before.is("in", "at", "from", "on") || before.is("to") && !c.mainVerb().is("talked", "spoke", "talking", "married")
		if (place || c.mainVerb().verb.Base == "visit") && np[0].class == name && np.last().class == name && !before.is("from", "on") {
			r.mentions.add("there", referent{text: r.render(np), named: true})
		}
		if next := c.rest.at(end); (next.is("and", "or") || next.can(lexicon.Gerund)) && c.rest.at(end+1).nominal() && !isPerson(np.last()) {
			role = inPassing // only part of a longer phrase
		}
		if place && role != inPassing {
			role = asPlace
		}
		if !place || role == asPlace || isPerson(np.last()) {
			r.offer(np, role)
		}
		i = end - 1
	}
}

// stativeVerbs name no activity.
var stativeVerbs = lexicon.NewSet("be have do get love like want need know feel see look use keep make mean appreciate")

// activityOf turns "I joined a choir" into "joining a choir". It is nil unless
// the speaker does something that can be said briefly.
func activityOf(c clause) phrase {
	verb, rest := c.mainVerb(), withoutTime(c.rest)
	if chainVerbs[verb.verb.Base] && rest.at(0).can(lexicon.Gerund) {
		verb, rest = rest[0], rest[1:]
	}
	base := verb.verb.Base
	_, listed := lexicon.LookupVerb(base)
	if c.mood != declarative || !c.subject.has(firstPersons) || c.subject.last().class != pronoun && c.subject[0].stands == "" ||
		verb.can(lexicon.Participle) && c.verbs.at(0).verb.Base == "be" || !listed || stativeVerbs[base] || reportingVerbs[base] || c.verbs.has(negations) || rest.at(0).is("to") && rest.at(1).can(lexicon.Base) {
		return nil
	}
	end := nounPhraseEnd(rest, predicateEnd(verb, rest))
	if rest.at(end).is("of") {
		end = nounPhraseEnd(rest, end+1)
	}
	if rest.at(end).is(",", "and") && rest.at(end+1).nominal() {
		return nil
	}
	if end == 0 && len(rest) > 0 && rest[0].class != adverb || end > 0 && !rest[end-1].nominal() && !rest[end-1].is(`"`, "”") {
		return nil
	}
	if !verb.can(lexicon.Gerund) {
		verb = invent(lexicon.PresentParticiple(base), open)
	}
	return slices.Concat(phrase{verb}, rest[:end])
}

// A role is how prominent a noun phrase was in its clause.
type role int

const (
	inPassing role = iota
	asPlace
	asObject
	asSubject
)

// offer makes a noun phrase a referent. Only a prominent one can be "it".
func (r *Reader) offer(np phrase, as role) {
	head := np.last()
	if len(np) == 0 || head.time > 0 || head.class == number || vagueNouns[head.Lower] || timeNouns[head.Lower] {
		return
	}
	if !isConcrete(head) && !isPerson(head) && !head.quoted || len(np) == 1 && head.is("farther", "further", "harder", "faster", "closer") || np[0].is("its", "their", "his", "her", "more", "any", "no", "what") || firstLoose(np[1:], nil) >= 0 {
		return
	}
	named := np.hasClass(name) || np.has(firstPersons) || np.has(secondPersons)
	if np[0].is("a", "an", "this", "that", "some", "these", "those") && len(np) > 1 {
		np = slices.Concat(phrase{invent("the", determiner)}, np[1:])
	}
	found := referent{text: r.render(np), named: named, proper: head.class == name || head.quoted, topic: as == asSubject}
	found.alive = isPerson(head) || groupNouns[head.Lower] || animals[strings.TrimSuffix(head.Lower, "s")] || (named || as == asObject) && !lexicon.IsNoun(head.Lower) && head.verb.Form == 0 && !strings.HasSuffix(head.Lower, "ings")
	relation := slices.IndexFunc(np, isPerson)
	switch {
	case head.stands != "" || slices.Contains(r.scene.Speakers, found.text):
	case head.quoted:
		r.mentions.add("it", found)
	case head.class != name && lexicon.IsPlural(head.Lower) || groupNouns[head.Lower]:
		if as != inPassing || isPerson(head) {
			r.mentions.add("they", found)
		}
	case relation >= 0 && (isPerson(head) || head.class == name):
		for _, pronoun := range []string{"he", "she"} {
			if takes := lexicon.People[np[relation].Lower]; takes == "" || takes == pronoun {
				r.mentions.add(pronoun, found)
			}
		}
	default:
		if head.class == name && !np[0].is("the") && as != asPlace || animals[head.Lower] {
			r.mentions.add("he", found)
			r.mentions.add("she", found)
		}
		if as != inPassing {
			r.mentions.add("it", found)
		}
	}
}
