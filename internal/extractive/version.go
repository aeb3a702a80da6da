package extractive

import (
	"cmp"
	"slices"

	"github.com/evimem-go/evimem/internal/asking"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/dates"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// versionDepth turns are read when the fact may have changed, since news of a
// change seldom has the question's words and so ranks below the old fact.
const versionDepth = 6

var changes = termSet("switch change swap replace upgrade instead")

// byVersion answers from the turn that states the latest value of a fact, or the
// value before that. It comes up empty unless the evidence has several.
func (d *Draft) byVersion(w Weights) Result {
	statements := d.statements()
	if len(statements) < 2 {
		return Result{}
	}
	answerIn := func(x *excerpt) (phrase, bool) {
		own := *d
		own.phrases = slices.DeleteFunc(slices.Clone(d.phrases), func(p phrase) bool { return p.in.of != x })
		if len(own.phrases) == 0 {
			return phrase{}, false
		}
		return own.bestPhrase(w[d.decision(ChoosePhrase)]), true
	}
	latest, ok := answerIn(statements[0])
	if !ok {
		return Result{}
	}
	for _, x := range statements[1:] {
		old, ok := answerIn(x)
		if !ok || likeness(old.content(), latest.content()) > 0.5 {
			continue
		}
		chosen := latest
		if d.query.version == asking.Earlier {
			chosen = old
		}
		return Result{Text: d.wording(chosen), Steps: []string{"Earlier, " + old.in.quote(), "Later, " + latest.in.quote()}}
	}
	return Result{}
}

// statements returns the turns that give the fact a value, the latest first.
func (d *Draft) statements() []*excerpt {
	own := slices.DeleteFunc(slices.Clone(d.excerpts), func(x *excerpt) bool { return x.bySomeoneElse(&d.query) || x.closest() == nil })
	kin, overlap := asking.Kin(d.query.terms), 0.0
	for _, x := range own {
		overlap = max(overlap, x.closest().overlap)
	}
	own = slices.DeleteFunc(own, func(x *excerpt) bool {
		s := x.closest()
		if len(x.spans) > 0 {
			s = x.spans[0].in
		}
		sameWords := s.overlap > 0 && s.overlap >= 0.7*overlap
		changed := slices.ContainsFunc(s.terms, func(t string) bool { return slices.Contains(kin, t) || changes[t] && (d.read || s.overlap > 0) })
		// A question about the past gets no sure reading from a turn about the present.
		answers := !d.read || x.margin > 0 || x.margin > -4 && sameWords
		fact := s.statesFact(s.text)
		if !d.query.at.IsZero() && len(x.spans) > 0 {
			span := x.spans[0]
			// The reader is slow to take "We moved to Graz" for where someone lives.
			answers = answers || x.margin > -7 && s.class(span.to-1) == name && slices.ContainsFunc(s.terms, func(t string) bool { return slices.Contains(kin, t) })
			// A plan that follows, as in "I live in Graz, so I'll be late", leaves it a fact.
			fact = fact || !s.question && s.statesFact(s.text[:s.tokens[span.to-1].End]) && span.to > 2
		}
		return !answers || !sameWords && !changed || !fact
	})
	slices.SortStableFunc(own, func(a, b *excerpt) int { return cmp.Or(b.turn.At.Compare(a.turn.At), cmp.Compare(b.order, a.order)) })
	return own
}

var wishes = lexicon.NewSet("maybe perhaps might considering thinking hoping")

// statesFact is false for a plan, a wish, or a question that tells nothing of its
// speaker. The tense is that of the given part of the sentence.
func (s *sentence) statesFact(part string) bool {
	wish := slices.ContainsFunc(s.tokens, func(t nlp.Token) bool { return wishes[t.Lower] })
	return !wish && dates.TenseOf(part) != dates.Future && (!s.question || nlp.FirstPerson(s.text))
}

// forReader is the question without the words that choose a version, so that
// the reader finds each version in the turn that states it.
func (q *query) forReader() string {
	if q.version == asking.Any {
		return q.text
	}
	tokens := slices.DeleteFunc(nlp.Tokens(q.text), func(t nlp.Token) bool { return asking.ChoosesVersion(t.Lower) })
	return nlp.Join(tokens)
}

// supersedes reports whether a turn is later than the best so far and fits about
// as well. People who tell of their own affairs again use fewer of the words.
func (d *Draft) supersedes(x, best *excerpt) bool {
	least := best.share / 10
	if d.query.personal {
		least /= 5
	}
	return x.turn.At.After(best.turn.At) && x.share > least
}
