package extractive

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/dates"
)

// A moment is a time at which the thing asked about may have happened: one
// that a sentence states, or else the day that the sentence was said.
type moment struct {
	in       *sentence
	stated   *dates.Mention // nil for the day it was said
	tense    dates.Tense
	features features
}

func (m moment) period() dates.Period {
	if m.stated != nil {
		return m.stated.Period
	}
	return dates.DayOf(m.in.of.turn.At)
}

// exact reports a day that the turn states.
func (m moment) exact() bool { return m.stated != nil && m.stated.Period.Precision == dates.ByDay }

func (d *Draft) findMoments() []moment {
	var moments []moment
	for _, x := range d.excerpts {
		for _, s := range x.sentences {
			narrow := d.query.everyday && slices.ContainsFunc(s.times, s.inAskedClause)
			for i := range s.times {
				if m := &s.times[i]; (!m.Period.IsZero() || m.Relative) && (!narrow || s.inAskedClause(*m)) {
					moments = append(moments, d.newMoment(s, m))
				}
			}
		}
		switch s := x.closest(); {
		case s == nil:
		case !s.dated() && lifeStage.MatchString(s.text):
			moments = append(moments, d.newMoment(s, &dates.Mention{Text: lifeStage.FindString(s.text)}))
		case !x.turn.At.IsZero():
			moments = append(moments, d.newMoment(s, nil))
		}
	}
	return moments
}

// inAskedClause reports a date with a word of the question between the same
// commas: "Off tomorrow, back on Friday" has one date for each question.
func (s *sentence) inAskedClause(m dates.Mention) bool {
	from := strings.LastIndexByte(s.text[:m.Start], ',') + 1
	rest, _, _ := strings.Cut(s.text[m.End:], ",")
	for i, t := range s.tokens {
		if s.asked[i] && from <= t.Start && t.End <= m.End+len(rest) {
			return !m.Period.IsZero()
		}
	}
	return false
}

// lifeStage matches a time that has no date, but is surely not the day of the turn.
var lifeStage = regexp.MustCompile(`(?i)\b(when (I|we) w(as|ere) (\d+( years old)?|(a |at |in |about |around )?` +
	`(little|young|younger|kid|kids|child|children|teen|teenager|student|school|high school|college|university))` +
	`|as a (kid|child|teen|teenager)|at (the age of|age) \d+)\b`)

var beginnings = termSet("start begin first get adopt join buy meet move take")

func (d *Draft) newMoment(s *sentence, stated *dates.Mention) moment {
	q, x := &d.query, s.of
	m := moment{in: s, stated: stated, tense: dates.TenseOf(s.text), features: s.describe()}
	f := &m.features
	if stated == nil {
		f.flag("unstated.but.turn.states", slices.ContainsFunc(x.sentences, (*sentence).dated))
		f.flag("unstated.but.sentence.states", s.dated())
		f.flag("unstated.fresh", s.termSet["recent"] || slices.ContainsFunc(s.tokens, func(t nlp.Token) bool { return t.Lower == "just" || t.Lower == "finally" }))
	} else {
		m.tense = direction(*stated, x, m.tense)
		starts := slices.ContainsFunc(q.terms, func(t string) bool { return beginnings[t] })
		f.add("stated", 1)
		f.add("stated.overlap", s.overlap)
		f.add("stated.near", s.nearness(q, *stated))
		f.flag("stated.closest", s == x.closest())
		f.flag("stated.vague", stated.Vague)
		f.flag("stated.since", stated.Since && !starts)
		f.flag("stated.since.start", stated.Since && starts)
		f.flag("stated.window", !stated.Duration.IsZero() && !stated.Since)
	}
	f.flag("tense.agrees", q.tense != dates.Present && m.tense == q.tense)
	f.flag("tense.clashes", q.tense != dates.Present && m.tense == -q.tense)
	f.flag("date.clashes", len(q.times) > 0 && !q.fits(m.period()))
	return m
}

func (s *sentence) dated() bool {
	return slices.ContainsFunc(s.times, func(m dates.Mention) bool { return !m.Period.IsZero() })
}

// day is when the sentence says that it happened, or else when it was said.
func (s *sentence) day() time.Time {
	for _, m := range s.times {
		if !m.Period.IsZero() {
			return m.Period.Middle()
		}
	}
	return dates.Day(s.of.turn.At)
}

// direction says on which side of the turn the mention lies.
func direction(m dates.Mention, x *excerpt, otherwise dates.Tense) dates.Tense {
	switch said := dates.Day(x.turn.At); {
	case m.Period.IsZero(), x.turn.At.IsZero():
	case m.Period.To.Before(said):
		return dates.Past
	case m.Period.From.After(said):
		return dates.Future
	}
	return otherwise
}

// nearness is the overlap with the question, counting words less the further they are from the mention.
func (s *sentence) nearness(q *query, m dates.Mention) float64 {
	sum := 0.0
	for i, t := range s.tokens {
		gap := max(m.Start-t.End, t.Start-m.End, 0)
		sum += q.weights[s.terms[i]] / (1 + float64(gap)/30)
	}
	return min(sum, 1)
}

func (d *Draft) momentScores(w Weights) []float64 {
	scores := make([]float64, len(d.moments))
	for i, m := range d.moments {
		scores[i] = m.features.score(w[ChooseDate])
	}
	return scores
}

func (d *Draft) date(w Weights) Result {
	if len(d.moments) == 0 || d.query.Focus == "time" && d.query.has("what") && !d.query.has("year") {
		return Result{}
	}
	m := d.moments[descending(d.momentScores(w))[0]]
	return Result{Text: d.dateText(m), Steps: []string{m.in.quote()}}
}

// dateText writes the moment at the grain that the question asks for, and no
// finer than the words allow.
func (d *Draft) dateText(m moment) string {
	period := m.period()
	if period.IsZero() {
		return d.inThirdPerson(m.stated.Text, m.in.of) // there is no date to count from
	}
	switch grain := d.query.Focus; {
	case grain == "year" && period.Precision != dates.ByYear:
		return dates.YearOf(period.Middle()).String()
	case grain == "month" && period.Precision < dates.ByMonth:
		return dates.MonthOf(period.Middle()).String()
	case period.Precision == dates.ByDay && (grain == "weekday" || strings.Contains(d.query.text, "day of the week")):
		return period.From.Weekday().String() + ", " + period.String()
	}
	said := dates.DayOf(m.in.of.turn.At).String()
	if m.stated == nil {
		return [...]string{"around ", "", "after "}[m.tense+1] + said
	}
	switch relation := m.stated.Relation; {
	case relation == "", m.stated.Month != 0:
	case period.Precision == dates.ByDay && (d.query.Focus == "day" || d.query.Focus == "date"):
	case period.Precision == dates.ByDay && strings.Contains(relation, period.From.Weekday().String()):
		return period.String() + ", " + relation + " " + said
	case m.stated.Vague && period.Precision >= dates.ByMonth:
		return relation + " " + dates.MonthOf(m.in.of.turn.At).String()
	case period.Precision > dates.ByDay && period.Precision < dates.ByMonth:
		return relation + " " + said
	}
	return period.String()
}
