package extractive

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/question"
)

// wording writes a phrase for someone who was not in the conversation: "I" and
// "you" give way to names, or to the pronoun that the question uses.
func (d *Draft) wording(p phrase) string {
	s, x := p.in, p.in.of
	tokens := s.tokens
	if !d.query.firstPerson {
		addressee := x.addressee
		if !slices.Contains(d.query.named, addressee) {
			addressee = "" // "you" may well mean anyone
		}
		tokens = nlp.Rename(tokens, x.turn.Speaker, addressee)
	}
	from, to := p.withQuotes()
	named := len(d.query.named) > 0 && d.query.named[0] == x.turn.Speaker
	switch who := d.query.Kind == question.Who; {
	case who && s.lower(from-1) == "my":
		from-- // "uncle" does not say who
	case !who && named && to-from > 1 && (s.lower(from) == "my" || s.lower(from) == "our"):
		from++ // the question has said whose
	}
	if sign, _ := utf8.DecodeRuneInString(s.lower(from - 1)); unicode.Is(unicode.Sc, sign) {
		from--
	}
	var b strings.Builder
	for i := from; i < to; i++ {
		if i > from && spaced(tokens[i-1], tokens[i]) {
			b.WriteByte(' ')
		}
		word := tokens[i].Text
		if forms, ok := pronouns[s.lower(i)]; ok && named && word != s.tokens[i].Text && i > from {
			word = forms.choose(&d.query, word)
		}
		b.WriteString(word)
	}
	return b.String()
}

type pronounForms struct{ she, he, neutral string }

// The neutral forms are left out where they would need another form of the verb.
var pronouns = map[string]pronounForms{
	"i": {"she", "he", ""}, "me": {"her", "him", "them"}, "my": {"her", "his", "their"}, "myself": {"herself", "himself", "themselves"},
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

// inThirdPerson puts names for "I" and "you", unless the question says "I" too.
func (d *Draft) inThirdPerson(text string, x *excerpt) string {
	if d.query.firstPerson {
		return text
	}
	return nlp.ThirdPerson(text, x.turn.Speaker, x.addressee)
}
