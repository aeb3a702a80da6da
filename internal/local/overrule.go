package local

import (
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
)

// Small readers take the plainest statement, even if a later one takes it back. So code decides what still holds.

var (
	denials = english.NewSet("not never dont didnt doesnt isnt wasnt")
	// leavings come before what is given up.
	leavings = english.NewSet("quit left sold stopped cancelled canceled hate")
)

// wantsCurrent reports a question about how things stand now.
func (v *review) wantsCurrent() bool {
	return v.Version == question.Current || v.Version == question.Latest || v.Kind == question.Duration && v.HasPhrase("have i been")
}

// givenUp returns the terms of a text that it denies, or that a change puts on the other side of the time asked about.
func (v *review) givenUp(text string) (terms []string) {
	const reach = 4 // words
	for clause := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",.;:!?", r) }) {
		words := english.Words(clause)
		for i, w := range words {
			rest := words[i+1 : min(i+1+reach, len(words))]
			switch to := slices.Index(rest, "to"); {
			case w == "from" && to > 0 && v.Version == question.Earlier:
				rest = rest[to:]
			case w == "from" && to > 0 && v.wantsCurrent() && english.TellsOfChange(clause):
				rest = rest[:to]
			case w == "longer" && i > 0 && words[i-1] == "no":
			case !denials[w] && (!leavings[w] || !v.wantsCurrent()):
				continue
			}
			if end := slices.IndexFunc(rest, func(w string) bool { return english.Conjunctions[w] || w == "i" }); end >= 0 {
				rest = rest[:end]
			}
			terms = append(terms, english.Terms(strings.Join(rest, " "))...)
		}
	}
	return terms
}

// overrules reports that a later turn takes back what an earlier one says on the question: it
// denies or gives up some of that, or gives a change or another number in the question's own terms.
func (v *review) overrules(later, earlier *pooledTurn) bool {
	if later.turn.At.Before(earlier.turn.At) || later.turn.At.Equal(earlier.turn.At) && later.Position <= earlier.Position ||
		later.turn.ByAssistant() || v.isRival(later) || english.IsQuestion(later.sentence) || dates.TenseOf(later.sentence) == dates.Future {
		return false
	}
	const near = 5 // turns, where no date tells that two belong to one exchange
	if later.closest == 0 && later.sameDay(earlier) && (!later.turn.At.IsZero() || later.turnsFrom(earlier) <= near) {
		return false // "22, not 14" cannot be read without what it corrects
	}
	said, terms := english.Terms(earlier.sentence), english.Terms(later.sentence)
	gone := v.givenUp(later.sentence)
	if 2*common(gone, said) > len(gone) && common(gone, v.givenUp(earlier.sentence)) == 0 {
		return true
	}
	if min(later.closest, earlier.closest) > 0.99 && hasNumber(later.sentence) && hasNumber(earlier.sentence) {
		return true
	}
	synonyms := v.Synonyms(terms)
	return english.TellsOfChange(later.sentence) && (v.coverage(slices.Concat(terms, synonyms)) > 0.99 || v.Kind == question.YesNo && v.coverage(synonyms) > 0)
}

// stillTrue returns the turns without those that a later one overrules. That one moves up
// into their place. For a question about before, the latest news is left out first.
func (v *review) stillTrue() []*pooledTurn {
	turns := slices.Clone(v.turns)
	if v.Version == question.Earlier {
		latest := -1
		for i, f := range turns[:min(mostLines, len(turns))] {
			isNews := slices.ContainsFunc(turns, func(old *pooledTurn) bool { return old.closest > 0 && v.overrules(f, old) })
			if isNews && (latest < 0 || f.turn.At.After(turns[latest].turn.At)) {
				latest = i
			}
		}
		if latest >= 0 {
			turns = slices.DeleteFunc(slices.Delete(turns, latest, latest+1), func(f *pooledTurn) bool { return f.coverage == 0 })
		}
	}
	for i := 0; (v.wantsCurrent() || v.Version == question.Earlier) && i < min(mostLines, len(turns)); {
		old := turns[i]
		at := slices.IndexFunc(turns[:min(mostLines, len(turns))], func(f *pooledTurn) bool { return v.overrules(f, old) })
		if at < 0 || old.closest == 0 {
			i++
			continue
		}
		if at > i { // the news is as much to the point as what it replaces
			news := *turns[at]
			news.share, news.Match, news.coverage, news.closest = old.share, old.Match, old.coverage, old.closest
			turns[i], news.isNews = &news, true
		}
		turns = slices.Delete(turns, max(i, at), max(i, at)+1)
	}
	return turns
}

// denied reports a candidate that its own sentence denies or gives up, as "walnuts"
// in "I'm not allergic to walnuts", or a date for what the sentence says never happened.
// Nor is a plan the past, or an assistant's advice a fact about the one who asks.
func (d *draft) denied(c candidate) bool {
	if d.Kind == question.YesNo || d.Kind == question.Why || slices.ContainsFunc(d.Words, func(w string) bool { return negations[w] }) {
		return false
	}
	s := c.at.in.sentenceAt(c.at.from)
	sentence := c.at.in.text[s.Start:s.End]
	if d.Version == question.Earlier && dates.TenseOf(sentence) == dates.Future || d.personal() && c.at.in.turn.ByAssistant() && !addressesListener(sentence) && c.at.in.closest < 0.4 {
		return true
	}
	if c.at.from == c.at.to {
		return d.Kind == question.When && d.coverage(d.givenUp(sentence)) > 0.4
	}
	terms := english.Terms(c.at.String())
	return len(terms) > 0 && slices.Contains(d.givenUp(c.at.in.text[min(s.Start, c.at.from):c.at.to]), terms[0])
}

// personal reports a question for a fact about the asker, not for what was said or advised.
func (v *review) personal() bool {
	return v.FirstPerson && slices.Equal(v.People, []string{v.Asker}) && !v.Has("you", "ask", "asked", "should", "could", "can", "any")
}

// outright is the least confidence in a "No" that is said in so many words. The fitted check has seen
// few of those, and doubts them as it does a "No" from silence.
const outright = 0.6

// deniesOutright reports that a line has most of the question's words and denies one of them, or overrules a line that has them.
func (d *draft) deniesOutright(l *line) bool {
	return d.Kind == question.YesNo && l.closest > 0.5 && (l.isNews || d.coverage(d.givenUp(l.sentence)) > 0)
}
