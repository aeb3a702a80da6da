package local

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/fitted"
)

// day is when a line says that it happened, or else when it was said.
func (l *line) day() time.Time {
	for _, m := range l.times {
		if !m.Period.IsZero() {
			return m.Period.Middle()
		}
	}
	return dates.Day(l.turn.At)
}

// firstOrLast returns the oldest or the newest of the lines that fit as well as any, if
// the first or the last of several like events is asked for. Otherwise it returns nil.
func (d *draft) firstOrLast() *line {
	last := d.Has("last", "latest") || d.HasPhrase("most recent") || d.HasPhrase("most recently")
	if len(d.Times) > 0 || last == d.Has("first") {
		return nil
	}
	fit := func(l *line) float64 { return l.closest * fitted.Flag(!d.isRival(l.pooledTurn)) }
	best := highest(d.lines, fit)
	switch alike := lo.Filter(d.lines, func(l *line, _ int) bool { return fit(l) == best }); {
	case best <= 0.5 || len(alike) < 2:
		return nil
	case last:
		return alike[len(alike)-1]
	default:
		return alike[0]
	}
}

// lifeStage matches a time that has no date, but is surely not the day of the turn.
var lifeStage = regexp.MustCompile(`(?i)\b(when (I|we) w(as|ere) (\d|a |at |in |little|young)|as a (kid|child|teen)|at the age of)`)

var beginnings = english.Terms("start begin first get adopt join buy meet move take")

// moments are the times at which the thing asked about may have happened: each
// that a line states, and the day on which it was said.
func (d *draft) moments() (all []candidate) {
	for _, l := range d.lines {
		said := dates.Day(l.turn.At)
		add := func(kind string, at span, m dates.Mention) *fitted.Row {
			sentence := l.sentenceAt(at.from)
			tense := dates.TenseOf(l.text[sentence.Start:sentence.End])
			if m.Text != "" && !m.Period.IsZero() && !said.IsZero() && !m.Period.Contains(said) {
				tense = dates.Tense(m.Period.From.Compare(said))
			}
			c := newCandidate(kind, d.dateText(m, l, tense), at)
			c.terms, c.reply = []string{c.text}, cmp.Or(c.reply, "that day")
			c.workedOut = m.Text == "" || m.Vague
			c.features.Flag("tense.agrees", d.Tense != dates.Present && tense == d.Tense)
			c.features.Flag("tense.clashes", d.Tense != dates.Present && tense == -d.Tense)
			c.features.Flag("date.clashes", len(d.Times) > 0 && !d.fits(m.Period))
			c.features.Flag("date.to_come", tense == dates.Future)
			all = append(all, c)
			return &all[len(all)-1].features
		}
		stated := false
		for _, m := range l.times {
			if m.Period.IsZero() && !m.Relative || d.datesSomethingElse(l, m) {
				continue
			}
			f, starts := add("date", span{l, m.Start, m.End, 0}, m), common(d.terms(), beginnings) > 0
			f.Flag("date.vague", m.Vague)
			f.Flag("date.since", m.Since && !starts)
			f.Flag("date.since_start", m.Since && starts)
			f.Flag("date.window", !m.Duration.IsZero() && !m.Since)
			f.Flag("date.one_day", m.Period.Precision == dates.ByDay)
			stated = true
		}
		if !said.IsZero() && !l.context && !lifeStage.MatchString(l.sentence) {
			f := add("day_said", d.closest(l), dates.Mention{Period: dates.DayOf(said)})
			f.Flag("day_said.but_states", stated)
			f.Flag("day_said.fresh", slices.ContainsFunc(english.Words(l.text), func(w string) bool { return w == "just" || w == "finally" || w == "recently" }))
		}
	}
	return all
}

const clock = `(\d\d?(?:[:.]\d\d)? ?[ap]m|\d\d?:\d\d)`

var clockBefore, clockAfter = regexp.MustCompile(`(?i)\b` + clock + ` (?:on )?$`), regexp.MustCompile(`(?i)^,? (?:at )?` + clock + `\b`)

// timeOfDay returns what to add to a date whose words stand beside a time, as in "6pm on Sunday".
func (s span) timeOfDay() string {
	if !s.isDate() {
		return ""
	}
	for _, m := range [][]string{clockBefore.FindStringSubmatch(s.in.text[:s.from]), clockAfter.FindStringSubmatch(s.in.text[s.to:])} {
		if m != nil {
			return ", at " + m[1]
		}
	}
	return ""
}

// datesSomethingElse reports a time whose clause has no word of the question, while that of another time in
// the line has them all. The readers take the first in "off tomorrow, back on the 20th", whichever is asked for.
func (d *draft) datesSomethingElse(l *line, m dates.Mention) bool {
	const marks = ",;.!?"
	covers := func(m dates.Mention) float64 {
		from, to := strings.LastIndexAny(l.text[:m.Start], marks)+1, m.End+strings.IndexAny(l.text[m.End:]+".", marks)
		return d.coverage(english.Terms(l.text[from:to]))
	}
	return covers(m) == 0 && highest(l.times, covers) > 0.99
}

// dateText writes a time at the grain that the question asks for, and no finer than the words allow.
func (d *draft) dateText(m dates.Mention, l *line, tense dates.Tense) string {
	period, grain := m.Period, d.Focus
	switch {
	case period.IsZero():
		return m.Text // there is no date to count from
	case grain == "year" && period.Precision != dates.ByYear:
		return dates.YearOf(period.Middle()).String()
	case grain == "month" && period.Precision < dates.ByMonth:
		return dates.MonthOf(period.Middle()).String()
	case period.Precision == dates.ByDay && (grain == "weekday" || grain == "day"):
		return period.From.Weekday().String() + ", " + period.String()
	}
	said := dates.DayOf(l.turn.At).String()
	switch relation := m.Relation; {
	case m.Text == "":
		return [...]string{"around ", "", "after "}[tense+1] + said
	case relation == "", m.Month != 0:
	case period.Precision == dates.ByDay && grain == "date":
	case d.Tense == dates.Present && english.Weekdays[english.Words(m.Text)[0]]: // it may be every week
		return m.Text + ", " + period.String()
	case period.Precision == dates.ByDay && strings.Contains(relation, period.From.Weekday().String()):
		return period.String() + ", " + relation + " " + said
	case m.Vague && period.Precision >= dates.ByMonth:
		return relation + " " + dates.MonthOf(l.turn.At).String()
	case period.Precision > dates.ByDay && period.Precision < dates.ByMonth:
		return relation + " " + said
	}
	return period.String()
}

// lengthsOfTime are the durations that the lines state, and those from the best
// lines' events to each other and to the day of asking.
func (d *draft) lengthsOfTime() (all []candidate) {
	for _, l := range d.lines {
		for _, m := range l.times {
			text := m.Duration.Words
			if text == "" && m.Since && !m.Period.IsZero() {
				text = "since " + m.Period.String()
			}
			if text != "" {
				all = append(all, newCandidate("duration", text, span{l, m.Start, m.End, 0}))
			}
		}
	}
	const depth = 3
	lines := slices.DeleteFunc(d.ranked(), func(l *line) bool { return l.day().IsZero() })
	lines = lines[:min(depth, len(lines))]
	twoEvents := d.Has("between", "after", "before", "until", "when", "take")
	for i, l := range lines {
		if !d.At.IsZero() && !twoEvents && d.Has("ago", "since") {
			c := reckoned("time_since", d.lengthOf(l.day(), d.At), []span{d.closest(l)})
			if d.Has("ago") {
				c.text += " ago"
			}
			all = append(all, c)
		}
		for _, other := range lines[i+1:] {
			if !other.day().Equal(l.day()) {
				c := reckoned("time_between", d.lengthOf(l.day(), other.day()), []span{d.closest(l), d.closest(other)})
				c.features.Flag("time_between.asked", twoEvents)
				c.features.Add("time_between.coverage", d.coverage(slices.Concat(l.terms, other.terms)))
				all = append(all, c)
			}
		}
	}
	return all
}

// lengthOf writes the time between two days in the unit asked for, or else in a natural one.
func (d *draft) lengthOf(from, to time.Time) string {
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
		if d.Focus == u.String()+"s" {
			unit = u
		}
	}
	switch n := int(math.Round(days / dates.Duration{Count: 1, Unit: unit}.Days())); n {
	case 0:
		return "less than a " + unit.String()
	case 1:
		return "one " + unit.String()
	default:
		return spell(n) + " " + unit.String() + "s"
	}
}
