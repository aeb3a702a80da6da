package clause

import (
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// A referent is a noun phrase that a later pronoun may stand for.
type referent struct {
	text     string // in the third person
	sentence int    // when it was last mentioned
	clause   int
	rivals   bool // its clause offered another that fits as well
	named    bool // it holds a name or belongs to a speaker
}

// mentions holds the latest referent for "he", "she", "it", "they" and "we".
type mentions struct {
	latest           map[string]referent
	sentence, clause int
}

func (m *mentions) nextSentence() { m.sentence++ }

// add offers a referent for a pronoun. The first of a clause wins.
func (m *mentions) add(pronoun, text string, named bool) {
	if m.latest == nil {
		m.latest = map[string]referent{}
	}
	r := referent{text: text, sentence: m.sentence, clause: m.clause, named: named}
	if old, ok := m.latest[pronoun]; ok && old.clause == m.clause {
		old.rivals = old.rivals || old.text != text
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
	}
	if !ok || m.sentence-r.sentence > reach || r.rivals && reach > 1 {
		return referent{}, false
	}
	r.sentence = m.sentence
	m.latest[pronoun] = r
	return r, true
}

// subjectForms maps each pronoun that can be resolved to its subject form.
var subjectForms = map[string]string{
	"he": "he", "him": "he", "his": "he", "she": "she", "her": "she", "it": "it",
	"they": "they", "them": "they", "we": "we",
}

// resolve replaces the pronouns of c whose antecedents are plain. Deeper in the
// clause, or after a rival, a pronoun likelier points within the clause itself.
func (r *Reader) resolve(c *clause) {
	if c.mood == fragment {
		return
	}
	subject := c.subject.at(0).Lower
	if !isDummy(*c) {
		c.subject = r.resolveFirst(c.subject, "")
	}
	if !emptyObject[c.mainVerb().verb.Base] || !c.rest.at(0).is("it") {
		c.rest = r.resolveFirst(c.rest, subjectForms[subject])
	}
}

// emptyObject holds the verbs whose "it" is idiom: "made it", "take it easy".
var emptyObject = lexicon.NewSet("make take get do appreciate find keep mean be")

// resolveFirst resolves the first pronoun of p, if no noun comes before it and
// it is not the one to leave alone.
func (r *Reader) resolveFirst(p phrase, leave string) phrase {
	for i, w := range p {
		form, ok := subjectForms[w.Lower]
		person := form == "he" || form == "she"
		if w.class == name || isPerson(w) || w.class == subordinator {
			break
		}
		if !ok || form == "we" && i > 0 {
			continue
		}
		if form == leave || !person && (slices.ContainsFunc(p[:i], isThing) || i > 0 && isFinite(p.at(i+1))) {
			break
		}
		found, ok := r.mentions.find(form)
		if !ok {
			break
		}
		w.Text, w.Lower, w.class, w.stands = found.text, strings.ToLower(found.text), open, form
		if found.named {
			w.class = name
		}
		if next := p.at(i + 1); p[i].is("his") || p[i].is("her") && (next.nominal() || next.class == adjective) && next.time == 0 {
			w.Text += "'s"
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
	case "be", "feel":
		return extraposed(c.rest) > 0 || c.rest.at(0).is("like", "time") || c.rest.has(timeNouns)
	}
	return false
}

// extraposed returns where the real subject starts in "(it is) good to swim", or 0.
func extraposed(rest phrase) int {
	for i, w := range rest[:min(len(rest), 7)] {
		if i > 0 && (w.is("to") && (rest.at(i+1).can(lexicon.Base) || rest.at(i+1).is("be")) || w.is("how", "that", "when", "what") ||
			w.can(lexicon.Gerund) && !isMood(w) && (rest[i-1].class == adjective || isMood(rest[i-1]))) {
			return i
		}
	}
	return 0
}

// remember notes the noun phrases of c for the pronouns to come.
func (r *Reader) remember(c clause) {
	r.mentions.clause++
	if len(c.subject) > 2 && c.subject.last().is("i") {
		r.mentions.add("we", r.render(c.subject), true)
	} else if len(c.subject) > 0 && !c.subject[0].can(lexicon.Gerund) {
		r.offer(c.subject[:nounPhraseEnd(c.subject, 0)], true)
	}
	if c.mainVerb().verb.Base == "be" && !c.subject.has(demonstratives) && c.rest.at(0).is("a", "an", "the", "such") {
		return // "she is a nurse" brings in nobody new
	}
	first := true
	for i := 0; i < min(len(c.rest), 2*maxSubject); i++ {
		before := c.rest.at(i - 1)
		if c.rest[i].class != determiner && c.rest[i].class != name && c.rest[i].stands == "" && (c.rest[i].verb.Form&^lexicon.Third != 0 || i > 0 && before.class != preposition) {
			continue
		}
		if end := nounPhraseEnd(c.rest, i); end > i {
			np := c.rest[i:end]
			if before.is("with") && c.subject.at(0).is("i") && (isPerson(np.last()) || np.last().class == name) {
				r.mentions.add("we", r.scene.Speaker+" and "+r.render(np), true)
			}
			if !before.is("in", "at", "from") || isPerson(np.last()) {
				r.offer(np, first)
			}
			i, first = end-1, false
		}
	}
}

// offer makes a noun phrase a referent. Only a prominent one can be "it".
func (r *Reader) offer(np phrase, prominent bool) {
	head := np.last()
	if len(np) == 0 || head.time > 0 || head.class == number || vagueNouns[head.Lower] || timeNouns[head.Lower] {
		return
	}
	named := np.hasClass(name) || np.has(firstPersons) || np.has(secondPersons)
	if np[0].is("a", "an", "this", "that", "some", "these", "those") && len(np) > 1 {
		np = slices.Concat(phrase{invent("the", determiner)}, np[1:])
	}
	text := r.render(np)
	relation := slices.IndexFunc(np, isPerson)
	switch {
	case head.stands != "":
		r.mentions.add(head.stands, head.Text, head.class == name)
	case slices.Contains(r.scene.Speakers, text):
	case head.class != name && lexicon.IsPlural(head.Lower) || groupNouns[head.Lower]:
		if prominent || isPerson(head) {
			r.mentions.add("they", text, named)
		}
	case relation >= 0 && (isPerson(head) || head.class == name):
		for _, pronoun := range []string{"he", "she"} {
			if takes := lexicon.People[np[relation].Lower]; takes == "" || takes == pronoun {
				r.mentions.add(pronoun, text, named)
			}
		}
	default:
		if head.class == name && !np[0].is("the") || animals[head.Lower] {
			r.mentions.add("he", text, named)
			r.mentions.add("she", text, named)
		}
		if prominent {
			r.mentions.add("it", text, named)
		}
	}
}

func isPerson(w word) bool {
	_, ok := lexicon.People[strings.TrimSuffix(w.Lower, "s")]
	return ok || w.is("boss", "children", "people")
}

// nounPhraseEnd returns the end of the simple noun phrase at i, or i if there is none.
func nounPhraseEnd(p phrase, i int) int {
	end := i
	for j := i; j < min(len(p), i+8); j++ {
		w := p[j]
		modifier := w.class == adjective || w.class == adverb && end == i || w.class == determiner && (end == i || w.is("'s"))
		afterNoun := end > i && end == j
		switch {
		case w.time > 0 || w.quoted && !p.at(j-1).quoted && end > i:
			return end
		case w.is(`"`, "“") && end == i:
		case w.is(`"`, "”"):
			return j + 1
		case w.is("called", "named") && afterNoun && p.at(j+1).class == name:
		case w.nominal() && (!afterNoun || !w.can(lexicon.Past|lexicon.Gerund) || w.can(lexicon.Base)):
			end = j + 1
		case !modifier || afterNoun && !w.is("'s"):
			return end
		}
	}
	return end
}

// lastNounPhrase returns the noun phrase that ends p, or nil.
func lastNounPhrase(p phrase) phrase {
	for i := max(0, len(p)-6); i < len(p); i++ {
		if (p[i].class == determiner || p[i].class == name) && nounPhraseEnd(p, i) == len(p) {
			return p[i:]
		}
	}
	return nil
}
