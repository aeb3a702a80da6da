package local

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/memory"
)

// A line is one turn as the readers get it.
type line struct {
	*pooledTurn
	label, text string
	said        string // text before any "I" got a name
	order       int    // in the passage
	start       int    // of its text, in what the Reader gets
	place       int    // in the ranking
	context     bool
	times       []dates.Mention // in text
	terms       []string
}

// A passage is the best turns with what they reply to, in the order in which they were said.
type passage struct{ lines []*line }

// A correction is often far down the ranking, so the passage takes in much that is
// unlikely. A line that is longer than shortTokens costs more to read, and must be likelier.
const (
	mostLines                = 12
	leastShare               = 0.001 // of the best turn's
	shortTokens              = 10
	passageTokens            = 230
	lineTokens, beforeTokens = 80, 30
	linesWithContext         = 3
)

func (v *review) passage() (p passage) {
	used := 0
	add := func(f *pooledTurn, text string, context bool) {
		text = strings.Join(strings.Fields(text), " ")
		if text == "" || slices.ContainsFunc(p.lines, func(l *line) bool { return l.holds(f.turn.ID) }) {
			return
		}
		l := &line{pooledTurn: f, place: len(p.lines), label: "Me", text: text, said: text, context: context}
		// Whoever asks stays "I", as in the question. Any other "I" gets a name, if it matters who that is.
		if !v.FirstPerson || f.turn.Speaker != v.Asker && v.Asker != "" {
			if l.label = cmp.Or(f.turn.Speaker, "Someone"); len(v.People) > 0 || v.Kind == question.Who {
				l.text = english.ThirdPerson(text, f.turn.Speaker, "")
			}
		}
		l.label = strings.Join(strings.Fields(l.label), " ")
		l.times, l.terms = dates.InTurn(l.text, f.turn), english.Terms(l.text)
		p.lines, used = append(p.lines, l), used+2+english.EstimateTokens(text)
	}
	turns := v.stillTrue()
	if v.wholePeriod() {
		turns = slices.DeleteFunc(turns, func(f *pooledTurn) bool { return !v.happenedThen(f) })
	} else if v.Confined() { // the readers are told no dates
		turns = slices.DeleteFunc(turns, func(f *pooledTurn) bool { return !v.timely(f) && !v.setsState(f) })
	}
	for _, f := range turns[:min(mostLines, len(turns))] {
		if used >= passageTokens {
			break
		}
		text := excerpt.Focus(asProse(f.turn.Content()), v.terms(), lineTokens)
		if length := max(1, float64(english.EstimateTokens(text))/shortTokens); f.share >= leastShare*length*length*turns[0].share || v.wholePeriod() {
			add(f, text, false)
		}
	}
	for _, l := range p.lines[:min(linesWithContext, len(p.lines))] {
		isPrevious := func(f *pooledTurn) bool { return f.holds(l.Previous.ID) }
		if l.Previous == nil || slices.ContainsFunc(v.turns, isPrevious) && !slices.ContainsFunc(turns, isPrevious) || v.wholePeriod() { // it was ruled out
			continue
		}
		before := &pooledTurn{turn: *l.Previous, burst: burst{memory.Evidence{Position: l.Position - 1}, l.rank, l.parts}}
		const short = 8 // terms
		if len(l.terms) <= short {
			add(before, excerpt.Focus(before.turn.Content(), v.terms(), beforeTokens), true)
		} else if asked := excerpt.LastQuestion(before.turn.Text); asked != "" {
			add(before, excerpt.Focus(asked, v.terms(), beforeTokens), true)
		}
	}
	slices.SortStableFunc(p.lines, func(a, b *line) int { return cmp.Or(a.turn.At.Compare(b.turn.At), a.Position-b.Position) })
	for i, l := range p.lines {
		l.order = i
	}
	return p
}

func (l *line) String() string {
	if strings.ContainsAny(l.text[len(l.text)-1:], ".?!") {
		return l.label + ": " + l.text
	}
	return l.label + ": " + l.text + "."
}

// ranked returns the lines that the search found, best first.
func (p passage) ranked() []*line {
	lines := slices.DeleteFunc(slices.Clone(p.lines), func(l *line) bool { return l.context })
	slices.SortStableFunc(lines, func(a, b *line) int { return a.place - b.place })
	return lines
}

// sentenceAt returns the sentence that holds a byte of the text.
func (l *line) sentenceAt(at int) english.Span {
	for _, s := range english.Sentences(l.text) {
		if at < s.End {
			return s
		}
	}
	return english.Span{End: len(l.text)}
}

// asSaid returns the speaker's own words for a span of whole sentences. For any other span, or the name in place of a "Me!", it returns none.
func (s span) asSaid() string {
	read, said := english.Sentences(s.in.text), english.Sentences(s.in.said)
	first := slices.IndexFunc(read, func(r english.Span) bool { return r.Start == s.from })
	last := slices.IndexFunc(read, func(r english.Span) bool { return len(strings.TrimRight(s.in.text[:r.End], " .!")) == s.to })
	if first < 0 || last < first || len(read) != len(said) || s.String() == s.in.label {
		return ""
	}
	return strings.TrimRight(s.in.said[said[first].Start:said[last].End], " .!")
}

// quote cites the turn in a step of reasoning.
func (l *line) quote(terms []string) string {
	const tokens = 40
	source := l.turn.Speaker
	if !l.turn.At.IsZero() {
		source = strings.TrimPrefix(source+", "+dates.DayOf(l.turn.At).String(), ", ")
	}
	return strings.TrimPrefix(source+": "+excerpt.Focus(l.turn.Content(), terms, tokens), ": ")
}
