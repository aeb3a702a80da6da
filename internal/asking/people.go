// Package asking reads from an English question whom it is about, and which
// version it wants of a fact that may have changed.
package asking

import (
	"slices"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
	"github.com/evimem-go/evimem/memory"
)

// People are the speakers whom a question is about.
type People struct {
	Named   []string // by name, in its order
	Meant   []string // those, and whoever its "I" or "you" stands for
	Subject string   // the one whose turns should hold the answer; empty if none or several
}

// About finds which of the speakers a question is about. The asker may be empty.
//
// In a chat with an assistant, a question is about the asker unless it recalls
// what the assistant said.
func About(text, asker string, speakers []string) People {
	named, words := nlp.Named(text, speakers), nlp.Words(text)
	if !slices.Contains(speakers, asker) || asker == "" {
		return People{named, named, nlp.Subject(text, named)}
	}
	// "My teaching assistant" is no speaker.
	named = slices.DeleteFunc(named, func(name string) bool {
		return memory.IsAssistant(name) && nlp.IndexRun(words, nlp.Words("the "+name)) < 0
	})
	p := People{named, named, nlp.Subject(text, named)}
	assistant := slices.IndexFunc(speakers, memory.IsAssistant)
	switch {
	case assistant >= 0 && recalls(words):
		p.Subject = speakers[assistant]
		p.Meant = []string{p.Subject}
	case len(named) > 0 && !slices.Contains(named, asker) && nlp.FirstPerson(text):
		// "What did I tell Bo?" is about the asker, and "What did Bo tell me?" about Bo.
		if i := slices.Index(words, "i"); i >= 0 && i < nlp.IndexRun(words, nlp.Words(named[0])[:1]) {
			p.Subject, p.Meant = asker, append([]string{asker}, named...)
		} else {
			p.Meant = append(slices.Clone(named), asker)
		}
	case len(named) > 0:
	case assistant >= 0 || slices.ContainsFunc(words, func(w string) bool { return singular[w] }):
		p.Subject, p.Meant = asker, []string{asker}
	}
	return p
}

var (
	singular = lexicon.NewSet("i me my mine myself")
	// These put what "you" did in the past, or ask to hear it again.
	pastOperators = lexicon.NewSet("did were had")
	talk          = lexicon.NewSet("conversation chat discussion exchange")
)

// recalls reports whether the words ask what the listener said or did: "you
// suggested", "did you say", "our chat". "Can you suggest" asks for something new.
func recalls(words []string) bool {
	for i, w := range words {
		next := slices.DeleteFunc(slices.Clone(words[i+1:min(i+3, len(words))]), func(w string) bool { return lexicon.IsAdverb(w) || w == "once" })
		switch {
		case w == "you" && i > 0 && pastOperators[words[i-1]]:
			return true
		case w == "you" && len(next) > 0 && isPast(next[0]):
			return true
		case w == "our" && slices.ContainsFunc(words[i+1:min(i+3, len(words))], func(w string) bool { return talk[w] }):
			return true
		}
	}
	return false
}

func isPast(word string) bool {
	verb, known := lexicon.LookupVerb(word)
	return known && verb.Form&lexicon.Past != 0 && verb.Form&lexicon.Base == 0
}
