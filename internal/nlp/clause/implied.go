package clause

import (
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

var (
	anyOf      = lexicon.NewSet("any")
	favourites = lexicon.NewSet("favorite favourite")
)

// possessions returns what the words take for granted that the speaker has:
// "my niece", "my new kiln". That holds even if their clause is a question, or
// is left out.
func (r *Reader) possessions(p phrase) []Statement {
	var statements []Statement
	for i, w := range p {
		if !w.is("my", "our") || w.quoted {
			continue
		}
		end := nounPhraseEnd(p, i)
		if own := slices.IndexFunc(p[i:end], func(w word) bool { return w.is("'s") }); own >= 0 {
			end = i + own
		}
		if end <= i+1 || p[i+1].is("own") || p[i+1:end].has(unreal) {
			continue
		}
		np := p[i+1 : end]
		noun := np.last()
		if first := slices.IndexFunc(np, func(w word) bool { return w.class == name }); first > 0 && noun.class == name {
			noun = np[first-1]
		}
		living := isPerson(noun) && !noun.is("friend", "friends", "people", "buddy", "man", "player", "players", "author", "artist") || animals[strings.TrimSuffix(noun.Lower, "s")]
		countable := isConcrete(noun) && noun.class == open && !noun.can(lexicon.Gerund) && !massNouns[noun.Lower]
		described := np[0].is("new") || len(np) > 1 && np[len(np)-2].class == open && isConcrete(np[len(np)-2]) && noun.verb.Form&(lexicon.Third|lexicon.Past) == 0
		if !living && (!countable || !described) {
			continue
		}
		object := r.render(np)
		switch {
		case lexicon.IsPlural(noun.Lower):
		case strings.ContainsRune("aeio", rune(np[0].Lower[0])):
			object = "an " + object
		default:
			object = "a " + object
		}
		statements = append(statements, Statement{Subject: r.scene.Speaker, Predicate: "has", Object: object, Time: -1, General: !living})
	}
	return statements
}

// reply joins a bare answer to the question that gives it its meaning.
func (r *Reader) reply(answer phrase) (Statement, bool) {
	if r.answering == "" || answer.concreteness() == 0 || !answer.specific() && len(answer) > 5 || answer.hasForm(lexicon.Past) && !answer.hasForm(lexicon.Base) ||
		answer.has(evaluations) || firstLoose(answer, nil) >= 0 ||
		courtesies[answer[0].Lower] || answer.has(secondPersons) || answer.has(lexicon.Praise) {
		return Statement{}, false
	}
	return Statement{Subject: r.scene.Speaker, Predicate: "answered", Object: `"` + r.answering + `?" with: ` + r.render(answer), Kind: Note}, true
}

// identified keeps what a clause says a thing is, where the thing itself is
// only an unresolved "it": "It is a map of Peru".
func (r *Reader) identified(c clause) (Statement, bool) {
	if c.mood != declarative || len(c.subject) != 1 || !c.subject[0].is("it", "that", "this", "they") || c.subject[0].stands != "" ||
		len(c.verbs) != 1 || c.mainVerb().verb.Base != "be" || isDummy(c) {
		return Statement{}, false
	}
	what := c.rest[c.rest.skipAdverbs(0):]
	end := nounPhraseEnd(what, 0)
	if what.at(0).class == name {
		return r.reply(what)
	}
	if end == 0 || !isConcrete(what[end-1]) || what[end-1].class != open || what[:end].has(lexicon.Praise) && what.concreteness() < 3 ||
		!what[0].is("a", "an") && (what[0].class != open || isMood(what[0]) || what[0].verb.Form != 0 || end == 1 && !lexicon.IsPlural(what[0].Lower)) {
		return Statement{}, false
	}
	c.subject, c.rest = nil, what
	c, alone := withoutLooseEnd(c)
	s := Statement{Subject: r.scene.Speaker, Predicate: "described", Object: r.render(complement(c)), General: !c.rest.specific()}
	return s, alone && c.rest.concreteness() >= 2 && !c.rest.has(everyone)
}

// ask notes a question for the next turn to answer. After two, it is not plain
// which one a bare answer meets.
func (r *Reader) ask(words phrase) {
	if opening := skipLeadIn(words); len(opening) > 2 && !opening[1].is("about") {
		r.questions++
	}
	if r.asked = r.openQuestion(words); r.questions > 1 {
		r.asked = ""
	}
}

// openQuestion returns a question in the third person if it asks for a thing,
// and can be understood alone. Otherwise it returns "".
func (r *Reader) openQuestion(words phrase) string {
	words = skipLeadIn(words).trimmed()
	if comma := slices.IndexFunc(words, func(w word) bool { return w.is(",", "-") }); comma >= 0 && words.at(1).is("about") {
		words = words[comma+1:] // "How about you, what do you play?"
	}
	if !words.at(0).is("what", "which", "who", "where", "when", "how") && !words[:min(len(words), 4)].has(anyOf) || words.at(1).is("about") || len(words) > maxSubject ||
		firstLoose(words, nil) >= 0 ||
		words.at(0).is("how", "what") && words.concreteness() == 0 && !words.has(favourites) || words.at(0).is("how") && words.at(1).class == auxiliary {
		return ""
	}
	return r.render(words)
}
