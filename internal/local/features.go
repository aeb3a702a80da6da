package local

import (
	"math"
	"slices"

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
func (d *draft) describe(c candidate, all []candidate) fitted.Row {
	r := slices.Clone(c.features)
	d.describeLine(&r, c.at)
	d.describeWords(&r, c)
	d.describeReadings(&r, c)
	d.describeRivals(&r, c, all)
	return r
}

// describeLine says how well the turn and the sentence fit the question.
func (d *draft) describeLine(r *fitted.Row, at span) {
	l, best := at.in, d.ranked()[0]
	r.Add("line.share", math.Log(l.share+1e-3)/3)
	r.Flag("line.first", l == best)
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
	place := slices.Index(d.lines, l)
	r.Add("line.late", float64(place+1)/float64(len(d.lines)))
	r.Flag("line.after_first", place > slices.Index(d.lines, best))
	r.Add("line.changed_later", highest(d.lines[place+1:], func(later *line) float64 { return later.changes() * math.Pow(later.share, 0.3) }))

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

// spanScore is the Reader's score for a candidate's words, or far below its best if it marked none of them.
func (d *draft) spanScore(c candidate) float64 {
	const unmarked = 15
	score := d.spans[0].score - unmarked
	for _, s := range d.spans {
		if s.in == c.at.in && s.from == c.at.from && s.to == c.at.to {
			return max(score, s.score)
		} else if s.overlaps(c.at) {
			score = max(score, s.score-1)
		}
	}
	return score
}

// describeReadings says how far each reader agrees.
func (d *draft) describeReadings(r *fitted.Row, c candidate) {
	if len(d.spans) > 0 && d.variant != ".unread" {
		score := d.spanScore(c)
		r.Add("reader.gap", (score-d.spans[0].score)/5)
		r.Add("reader.chance", math.Exp((score-d.spans[0].score)/2))
		r.Add("reader.score", score/10)
		r.Add("reader.margin", clamp(d.spans[0].score-d.noAnswer, -15, 15)/5)
		r.Add("reader.likeness", likeness(english.Terms(c.text), english.Terms(d.spans[0].String())))
		first := slices.IndexFunc(d.spans, func(s span) bool { return s.in == c.at.in })
		r.Flag("reader.best_in_line", first >= 0 && d.spans[first].overlaps(c.at))
	}
	if w := d.written; len(w.Tokens) > 0 && len(w.Openings) == len(openings) {
		terms := english.Terms(w.Text)
		sureness := math.Exp(float64(slices.Min(w.Tokens[:max(1, len(w.Tokens)-1)]))) // where it ends matters little
		r.Add("writer.likeness", likeness(c.terms, terms))
		r.Add("writer.inclusion", inclusion(c.terms, terms))
		r.Add("writer.sureness", sureness)
		r.Add("writer.backing", sureness*inclusion(c.terms, terms))
		r.Add("writer.declines", max(-12, float64(w.Openings[2]))/4)
	}
}

// describeRivals sets a candidate against other values of its shape, as the latest of them tends to hold.
func (d *draft) describeRivals(r *fitted.Row, c candidate, all []candidate) {
	strength := func(c candidate) float64 {
		if len(d.spans) == 0 {
			return math.Pow(c.at.in.share, 0.3)
		}
		return math.Pow(c.at.in.share, 0.3) * math.Exp((d.spanScore(c)-d.spans[0].score)/6)
	}
	var earlier, later float64
	shape := shapeOf(c)
	for _, other := range all {
		if shape == "" || other.workedOut || inclusion(c.terms, other.terms) > 0.5 || shapeOf(other) != shape {
			continue
		}
		if other.at.in.start+other.at.from > c.at.in.start+c.at.from {
			later = max(later, strength(other))
		} else {
			earlier = max(earlier, strength(other))
		}
	}
	r.Add("rival.earlier", earlier)
	r.Add("rival.later", later)
	r.Add("rival.replaced", earlier*c.at.in.changes())
	r.Add("strength", strength(c))
}
