package clause

import (
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// A class is a coarse part of speech. Nouns and verbs share one, since only
// the parser can tell "plans" from "plans".
type class int

const (
	mark class = iota // punctuation, or beyond the end of a phrase
	open              // a noun or verb
	name
	number
	adjective
	adverb
	pronoun
	determiner // also the possessive ending
	preposition
	conjunction
	subordinator
	auxiliary // also the modals
	interjection
)

type word struct {
	nlp.Token
	class    class
	verb     lexicon.Verb // zero if the word cannot be a verb
	time     int          // 1 + the index of the time phrase that holds the word, or 0
	relative bool         // that phrase is relative
	quoted   bool
	stands   string // the pronoun that the word has replaced, if any
}

func (w word) can(form lexicon.Form) bool { return w.verb.Form&form != 0 }

func (w word) is(words ...string) bool { return slices.Contains(words, w.Lower) }

// nominal reports whether the word can end a noun phrase.
func (w word) nominal() bool { return w.class == open || w.class == name || w.class == number }

// invent makes a word that the speaker left out.
func invent(text string, c class) word {
	return word{Token: nlp.Token{Span: nlp.Span{Start: -1, End: -2}, Text: text, Lower: strings.ToLower(text)}, class: c}
}

func (w word) invented() bool { return w.Start < 0 }

// A phrase is a run of words.
type phrase []word

// at returns the word at i, or an empty mark beyond either end.
func (p phrase) at(i int) word {
	if i < 0 || i >= len(p) {
		return word{}
	}
	return p[i]
}

func (p phrase) last() word { return p.at(len(p) - 1) }

func (p phrase) has(set lexicon.Set) bool {
	return slices.ContainsFunc(p, func(w word) bool { return set[w.Lower] && !w.quoted && w.class != name })
}

func (p phrase) hasClass(c class) bool {
	return slices.ContainsFunc(p, func(w word) bool { return w.class == c })
}

func (p phrase) startsWith(words []string) bool {
	return len(p) >= len(words) && slices.EqualFunc(p[:len(words)], words, func(w word, text string) bool { return w.Lower == text })
}

func (p phrase) hasForm(form lexicon.Form) bool {
	return slices.ContainsFunc(p, func(w word) bool { return w.can(form) })
}

// skipAdverbs returns the index of the first word from i on that is no adverb.
func (p phrase) skipAdverbs(i int) int {
	for limit := i + 4; i < limit; i++ {
		if w := p.at(i); w.class != adverb && !w.is("both", "all") && (!w.is("so", "super", "pretty") || !p.at(i+1).IsWord()) {
			break
		}
	}
	return i
}

// time returns the index of the first time phrase among the words, or -1.
func (p phrase) time() int {
	for _, w := range p {
		if w.time > 0 {
			return w.time - 1
		}
	}
	return -1
}

// trimmed drops the punctuation and conjunctions that dangle at either end.
func (p phrase) trimmed() phrase {
	dangles := func(w word) bool {
		return w.class == mark && strings.Contains(",.;:!?-–—…", w.Text) || w.is("and", "but", "or", "wow", "lol", "haha", "btw", "tho")
	}
	for len(p) > 0 && dangles(p[0]) {
		p = p[1:]
	}
	for len(p) > 0 && dangles(p.last()) {
		p = p[:len(p)-1]
	}
	return p
}
