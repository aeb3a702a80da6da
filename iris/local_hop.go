package iris

import (
	"slices"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/memory"
)

// A hop is a step through someone whom the question only describes, as in
// "Ida's cousin", and whom a turn names, as in "my cousin Bo".
type hop struct {
	name     string
	restated string // the question with the name in place of the description
}

// findHop looks for one in the best turns, and returns the zero value if there is none.
func (v *survey) findHop(question string) hop {
	asked := nlp.Tokens(question)
	for i := 1; i < len(asked); i++ {
		if !slices.Contains(possessives, asked[i-1].Lower) {
			continue
		}
		start := asked[i-1].Start
		if asked[i-1].Lower == "'s" && i > 1 {
			start = asked[i-2].Start
		}
		for _, f := range v.best() {
			if name := nameAfter(f.sentence, asked[i].Lower); name != "" && !v.known(name) && (v.subject == "" || f.turn.Speaker == v.subject) {
				return hop{name, question[:start] + name + question[asked[i].End:]}
			}
		}
	}
	return hop{}
}

// nameAfter returns the name that a sentence gives to a noun, if it gives one.
func nameAfter(sentence, noun string) string {
	tokens := nlp.Tokens(sentence)
	for i, t := range tokens {
		if t.Lower != noun {
			continue
		}
		at := i + 1
		for at < len(tokens) && slices.Contains([]string{",", "is", "called", "named"}, tokens[at].Lower) {
			at++
		}
		if at < len(tokens) && nlp.NameEnd(tokens, at) > at {
			return nlp.Join(tokens[at:nlp.NameEnd(tokens, at)])
		}
	}
	return ""
}

// known reports whether a name is a speaker's or is in the question.
func (v *survey) known(name string) bool {
	return v.coverage(nlp.Terms(name)) > 0 || len(nlp.Named(name, v.people)) > 0
}

// hopWanted reports whether the answer may lie in a turn that has only the name.
func (v *survey) hopWanted() bool {
	return v.hop.name != "" && len(v.unmatchedBy(v.turns[:1])) > 0
}

// beyondHop returns the first of the evidence that has the name without the
// description, which a search for the question alone has little reason to find.
func (v *survey) beyondHop(found []memory.Evidence) (memory.Evidence, bool) {
	at := slices.IndexFunc(found, func(e memory.Evidence) bool {
		return slices.ContainsFunc(e.Turns, func(t memory.Turn) bool {
			terms := nlp.Terms(t.Text)
			described := slices.ContainsFunc(v.words, func(w word) bool { return w.possessed && slices.Contains(terms, w.term) })
			return !described && nlp.IndexRun(nlp.Words(t.Text), nlp.Words(v.hop.name)) >= 0
		})
	})
	if at < 0 {
		return memory.Evidence{}, false
	}
	return found[at], true
}
