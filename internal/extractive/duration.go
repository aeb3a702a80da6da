package extractive

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/nlp/dates"
)

// duration gives a length of time that a turn states, or else works one out from dates.
func (d *Draft) duration(w Weights) Result {
	if d.query.has("ago") || d.query.has("since") && d.query.has("passed", "been") && !d.query.has("when") {
		if r := d.timeSince(w); r.Text != "" {
			return r
		}
	}
	stated, strength := d.statedDuration()
	twoEvents := d.query.has("between", "after", "before", "until", "passed", "elapsed")
	if strength >= 0.5 || (strength >= 0.1 && !twoEvents) {
		return stated
	}
	if r := d.timeBetween(w); r.Text != "" {
		return r
	}
	return stated
}

// statedDuration returns the best duration in the evidence, and how well its
// sentence fits the question, from 0 to about 1.
func (d *Draft) statedDuration() (best Result, strength float64) {
	// "How long have I been …?" has a new answer each time that it is told.
	running := d.query.personal && d.query.has("have") && d.query.has("been")
	var source *excerpt
	for _, x := range d.excerpts {
		for _, s := range x.sentences {
			for _, m := range s.times {
				text, weight := m.Duration.Words, 1.0
				switch {
				case text == "" && m.Since && !m.Period.IsZero():
					text = "since " + m.Period.String()
				case m.Duration.Vague:
					weight = 0.6
				case text == "":
					text, weight = m.Offset.Words, 0.4
				}
				fit := weight * d.fitOf(s)
				newer := running && source != nil && weight == 1 && s.overlap >= 0.5 && d.supersedes(x, source)
				if text != "" && (fit > strength || newer) {
					best, strength, source = Result{Text: unitNames.Replace(text), Steps: []string{s.quote()}}, max(fit, strength), x
				}
			}
		}
	}
	return best, strength
}

var unitNames = strings.NewReplacer("yr", "year", "wk", "week", "hrs", "hours", "mins", "minutes")

// timeSince counts from the event to the day of the question, or failing that
// repeats the turn's own "two years ago".
func (d *Draft) timeSince(w Weights) Result {
	if len(d.moments) == 0 {
		return Result{}
	}
	m := d.moments[descending(d.momentScores(w))[0]]
	r := Result{Steps: []string{m.in.quote()}}
	switch {
	case !d.query.at.IsZero() && !m.period().IsZero():
		r.Text = d.lengthOf(m.period().Middle(), d.query.at)
	case m.stated != nil && !m.stated.Offset.IsZero():
		r.Text = m.stated.Offset.Words
	default:
		return Result{Text: d.dateText(m), Steps: r.Steps}
	}
	if d.query.has("ago") {
		r.Text += " ago"
	}
	return r
}

// timeBetween dates the two events that the question names. If it names one,
// as in "How long did the course take?", it counts from the first mention of that
// event to its likeliest date.
func (d *Draft) timeBetween(w Weights) Result {
	scores := d.momentScores(w)
	first, second := d.query.events()
	a, ok := d.dateOf(first, scores, nil)
	if !ok {
		return Result{}
	}
	if first == nil && d.query.Focus != "days" && d.query.Focus != "weeks" {
		for i, m := range d.moments { // a month earlier is worth one point
			if m.stated == nil && m.in.overlap > 0 && !m.in.of.bySomeoneElse(&d.query) {
				scores[i] += clamp(float64(dates.DaysBetween(m.period().From, a.period().From))/30, -12, 12)
			}
		}
	}
	b, ok := d.dateOf(second, scores, &a)
	if !ok {
		return Result{}
	}
	if a.period().From.After(b.period().From) {
		a, b = b, a
	}
	length := d.lengthOf(a.period().Middle(), b.period().Middle())
	if (!a.exact() || !b.exact()) && !strings.HasPrefix(length, "less") {
		length = "about " + length
	}
	return Result{
		Text:  length,
		Steps: []string{a.in.quote(), b.in.quote(), "From " + a.period().String() + " to " + b.period().String()},
	}
}

// events splits the question's terms at the word that joins two events.
func (q *query) events() (first, second []string) {
	from, joints := 2, []string{"after", "before", "until", "when", "since"}
	if i := slices.IndexFunc(q.words, func(w string) bool { return w == "between" }); i >= 0 {
		from, joints = i, []string{"and"}
	}
	for i := from; i < len(q.words); i++ {
		if slices.Contains(joints, q.words[i]) {
			return q.termsAmong(q.words[:i]), q.termsAmong(q.words[i:])
		}
	}
	return nil, nil
}

func (q *query) termsAmong(words []string) []string {
	among := termSet(strings.Join(words, " "))
	return slices.DeleteFunc(slices.Clone(q.terms), func(t string) bool { return !among[t] || t == q.focus })
}

// dateOf returns the likeliest moment for an event, at another time than the one given.
func (d *Draft) dateOf(event []string, scores []float64, other *moment) (best moment, ok bool) {
	top := math.Inf(-1)
	for i, m := range d.moments {
		if m.period().IsZero() || other != nil && (m.period().Overlaps(other.period()) || m.in.of == other.in.of && (m.stated == nil || other.stated == nil)) {
			continue
		}
		score := scores[i]
		for _, t := range event {
			if m.in.termSet[t] {
				score += 8 / float64(len(event))
			}
		}
		if score > top {
			best, top, ok = m, score, true
		}
	}
	return best, ok
}

// lengthOf writes the time between two days in the unit asked for, or else in a natural one.
func (d *Draft) lengthOf(from, to time.Time) string {
	days := math.Abs(float64(dates.DaysBetween(from, to)))
	unit := dates.Days
	switch {
	case days >= 700:
		unit = dates.Years
	case days >= 56:
		unit = dates.Months
	case days >= 21:
		unit = dates.Weeks
	}
	for _, u := range []dates.Unit{dates.Days, dates.Weeks, dates.Months, dates.Years} {
		if d.query.Focus == u.String()+"s" {
			unit = u
		}
	}
	n := int(math.Round(days / dates.Duration{Count: 1, Unit: unit}.Days()))
	switch n {
	case 0:
		return "less than a " + unit.String()
	case 1:
		return "one " + unit.String()
	}
	return spell(n) + " " + unit.String() + "s"
}
