package extractive

import (
	"strings"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// wording writes a phrase for someone who was not in the conversation: "I" and
// "you" give way to names, or to the pronoun that the question uses.
func (d *Draft) wording(p phrase) string {
	s, x := p.in, p.in.of
	tokens := s.tokens
	if !d.query.firstPerson {
		tokens = nlp.Rename(tokens, x.turn.Speaker, x.addressee)
	}
	from, to := p.withQuotes()
	if w := s.lower(from); (w == "my" || w == "our") && to-from > 1 && !p.namesPerson() {
		from++
	}
	var b strings.Builder
	named := len(d.query.named) > 0 && d.query.named[0] == x.turn.Speaker
	for i := from; i < to; i++ {
		if i > from && spaced(tokens[i-1], tokens[i]) {
			b.WriteByte(' ')
		}
		word := tokens[i].Text
		if forms, ok := pronouns[s.lower(i)]; ok && named && word != s.tokens[i].Text {
			word = forms.choose(&d.query, word)
		}
		b.WriteString(word)
	}
	return b.String()
}

type pronounForms struct{ she, he, neutral string }

// The neutral forms are left out where they would need another form of the verb.
var pronouns = map[string]pronounForms{
	"i": {"she", "he", ""}, "me": {"her", "him", ""}, "my": {"her", "his", ""}, "myself": {"herself", "himself", "themselves"},
	"we": {"they", "they", "they"}, "us": {"them", "them", "them"}, "our": {"their", "their", "their"},
	"ourselves": {"themselves", "themselves", "themselves"},
}

func (f pronounForms) choose(q *query, name string) string {
	switch she, he := q.has("she", "her", "herself"), q.has("he", "him", "his", "himself"); {
	case she && !he && len(q.named) == 1:
		return f.she
	case he && !she && len(q.named) == 1:
		return f.he
	case f.neutral != "":
		return f.neutral
	}
	return name
}

// namesPerson tells "my sister", who needs an owner, from "my old bike".
func (s stretch) namesPerson() bool {
	for i := s.from + 1; i < min(s.to, s.from+3); i++ {
		if _, ok := lexicon.People[strings.TrimSuffix(s.in.lower(i), "s")]; ok {
			return true
		}
	}
	return false
}

// withQuotes widens the stretch to take in quotation marks that it would leave unpaired.
func (s stretch) withQuotes() (from, to int) {
	from, to = s.from, s.to
	opened, closed := s.in.class(from-1) == quote, s.in.class(to) == quote
	switch odd := s.count(quote)%2 == 1; {
	case opened && closed && !odd:
		return from - 1, to + 1
	case odd && closed:
		return from, to + 1
	case odd && opened:
		return from - 1, to
	}
	return from, to
}
