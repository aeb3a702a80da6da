package local

import (
	"cmp"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/fitted"
)

var (
	negations = english.NewSet("not never no neither nor nope nah cannot dont didnt doesnt isnt wasnt cant wont cancelled canceled stopped quit")
	// leftWords come before the value that is given up.
	leftWords = english.NewSet("from was left sold replaced old")
)

func (l *line) changes() float64 {
	return fitted.Flag(english.TellsOfChange(l.text))
}

// describe returns the features of one of the candidates.
func (d *draft) describe(c, lead candidate, all []candidate) fitted.Row {
	r := slices.Clone(c.features)
	d.describeLine(&r, c.at)
	d.describeWords(&r, c)
	d.describeReadings(&r, c)
	d.describeChecks(&r, c, all)
	d.describeSuccession(&r, c, lead)
	return r
}

// describeLine says how well the turn and the sentence fit the question.
func (d *draft) describeLine(r *fitted.Row, at span) {
	l, best := at.in, d.ranked()[0]
	r.Add("line.share", math.Log(l.share+1e-3)/3)
	r.Add("line.place", 1/float64(1+l.place))
	r.Flag("line.context", l.context)
	r.Add("line.coverage", d.coverage(l.terms))
	r.Add("line.coverage_nearby", l.coverage)
	r.Add("line.relevance", relevance(l.pooledTurn))
	r.Add("line.relevance_gap", relevance(l.pooledTurn)-highest(d.best(), relevance))
	r.Flag("line.rival", d.isRival(l.pooledTurn))
	r.Flag("line.assistant", l.turn.ByAssistant() && !d.AboutAssistant)
	r.Add("line.changes", l.changes())
	if len(d.Times) > 0 {
		r.Flag("line.then", d.saidThen(l.pooledTurn) || d.happenedThen(l.pooledTurn))
	}
	r.Add("line.late", float64(l.order+1)/float64(len(d.lines)))
	r.Flag("line.after_first", l.order > best.order)
	r.Add("line.changed_later", highest(d.lines[l.order+1:], func(later *line) float64 { return later.changes() * math.Pow(later.share, 0.3) }))

	s := l.sentenceAt(at.from)
	sentence := l.text[s.Start:s.End]
	r.Add("sentence.coverage", d.coverage(english.Terms(sentence)))
	r.Flag("sentence.question", english.IsQuestion(sentence))
	r.Flag("sentence.pleasantry", english.IsPleasantry(sentence))
	r.Flag("sentence.plan", dates.TenseOf(sentence) == dates.Future && d.Tense != dates.Future)
	if at.from == at.to || at.from < s.Start {
		return
	}
	before, after := english.Words(l.text[s.Start:at.from]), english.Terms(l.text[at.to:max(at.to, s.End)])
	among := func(n int, set english.Set) bool {
		return slices.ContainsFunc(before[max(0, len(before)-n):], func(w string) bool { return set[w] })
	}
	r.Flag("span.denied", among(1, negations))
	r.Flag("span.in_denial", among(5, negations) && !slices.ContainsFunc(d.Words, func(w string) bool { return negations[w] }))
	r.Flag("span.left", among(2, leftWords))
	nearby := english.Terms(l.text[s.Start:at.from])
	r.Add("span.asked_before", d.coverage(nearby[max(0, len(nearby)-3):]))
	r.Add("span.asked_after", d.coverage(after[:min(2, len(after))]))
}

// describeWords says what the candidate holds.
func (d *draft) describeWords(r *fitted.Row, c candidate) {
	words, size, shape := english.Words(c.text), float64(max(1, len(c.terms))), shapeOf(c)
	r.Add("length", math.Log1p(float64(len(words))))
	r.Flag("length.long", len(words) > 10)
	r.Add("repeats_question", float64(common(c.terms, d.terms()))/size)
	r.Add("names_asked", float64(len(english.Named(c.text, d.People))))
	r.Add("small_talk", sum(words, func(w string) float64 { return fitted.Flag(english.Praise[w] || english.SmallTalk[w]) })/size)
	r.Add("elsewhere", highest(d.lines, func(l *line) float64 { return fitted.Flag(l != c.at.in) * float64(common(c.terms, l.terms)) / size }))
	r.Flag("shape."+shape, shape != "")
	wanted := map[question.Kind]string{question.Count: "number", question.Duration: "number", question.Who: "name", question.Where: "name"}[d.Kind]
	if slices.Contains(english.Terms("number code price cost amount port version time size rate weight"), termOf(d.lastNoun())) {
		wanted = "number"
	}
	r.Flag("shape.wanted", wanted != "" && shape == wanted)
	r.Flag("shape.unwanted", wanted == "number" && shape != wanted && shape != "")
}

// lastNoun is what the question asks for: its focus, or else its last word, as in "wifi code".
func (d *draft) lastNoun() string {
	if d.Focus != "" || len(d.words) == 0 {
		return d.Focus
	}
	return d.words[len(d.words)-1].text
}

func termOf(word string) string {
	if terms := english.Terms(word); len(terms) > 0 {
		return terms[0]
	}
	return ""
}

// lead is the candidate that the search and the readers like best. They take the plainest
// statement, so if the fact has changed, this is mostly its old value.
func (d *draft) lead(all []candidate) candidate {
	const unweighed = -5
	strength := func(c candidate) float64 {
		gap := float64(unweighed)
		if reply, ok := d.replies[c.reply]; ok {
			gap = reply.whole - d.bestReply
		}
		return math.Log(c.at.in.share+1e-3)/2 + logOf(d.chanceOf(c.at.overlaps))/3 + gap/2
	}
	return slices.MaxFunc(all, func(a, b candidate) int { return cmp.Compare(strength(a), strength(b)) })
}

// describeSuccession says how much a candidate looks like a new value for the lead.
func (d *draft) describeSuccession(r *fitted.Row, c, lead candidate) {
	l, old := c.at.in, lead.at.in
	r.Flag("lead", c.text == lead.text && l == old)
	r.Flag("before", l.order < old.order)
	if cmp.Or(l.order-old.order, c.at.from-lead.at.from) <= 0 || likeness(c.terms, lead.terms) > 0.9 || c.workedOut && len(c.sources) > 1 {
		return
	}
	shape := shapeOf(c)
	sameShape := shape != "" && shape == shapeOf(lead)
	r.Flag("after."+shape, sameShape)
	r.Flag("after.form", sameShape && formOf(c.at.String()) == formOf(lead.at.String()))
	r.Add("after.likeness", likeness(c.terms, lead.terms))
	a, _ := amountOf(c.at.String())
	if b, _ := amountOf(lead.at.String()); a*b > 0 {
		r.Add("after.amount", min(a, b)/max(a, b))
	}
	if l == old {
		r.Add("after.in_line", 1)
		return
	}
	asked, shared := d.terms(), 0.0
	for _, term := range slices.Compact(slices.Sorted(slices.Values(l.terms))) {
		if slices.Contains(old.terms, term) && !slices.Contains(asked, term) {
			shared += 2 / sum(d.lines, func(l *line) float64 { return fitted.Flag(slices.Contains(l.terms, term)) })
		}
	}
	r.Add("after", 1)
	r.Add("after.shared", math.Log1p(shared))
	r.Flag("after.asked", slices.ContainsFunc(asked, func(t string) bool { return slices.Contains(l.terms, t) && slices.Contains(old.terms, t) }))
	r.Flag("after.quotes", slices.ContainsFunc(lead.terms, func(t string) bool {
		return slices.Contains(l.terms, t) && !slices.Contains(c.terms, t) && !slices.Contains(asked, t)
	}))
	r.Flag("after.speaker", l.label == old.label)
	r.Flag("after.same_day", l.sameDay(old.pooledTurn))
	r.Flag("after.next", l.sameDay(old.pooledTurn) && l.turnsFrom(old.pooledTurn) <= 1)
	r.Add("after.changes", l.changes())
	r.Add("after.changes_shape", fitted.Flag(sameShape)*l.changes())
	r.Add("after.share", math.Log(l.share+1e-3)/3)
	r.Add("after.place", 1/float64(1+l.place))
}

// formOf gives "£45 a term" and "£52 per year" the same text.
func formOf(text string) string {
	return string(slices.Compact([]rune(strings.Map(func(r rune) rune {
		switch {
		case unicode.IsDigit(r):
			return '0'
		case unicode.IsLetter(r):
			return 'a'
		}
		return r
	}, text))))
}

// covered is the most of the question's words that any line holds.
func (d *draft) covered() float64 {
	return highest(d.lines, func(l *line) float64 { return l.coverage })
}

// describeSilence says whether the passage speaks of the matter at all. A yes or a no is to be had even if it does not.
func (d *draft) describeSilence(r *fitted.Row) {
	covered := d.covered()
	r.Add("closed.lacks", 1-covered)
	r.Flag("closed.lacks_all", covered == 0)
	r.Add("closed.lacks_anywhere", math.Log1p(float64(len(d.unmatchedBy(d.turns)))))
	r.Add("closed.relevance", highest(d.best(), relevance))
	if d.replies != nil {
		r.Add("closed.declines", max(floor, d.replies[noReply].opening)/2)
	}
}
