package dates

import "time"

// since reads "since 2019" and "since last spring".
func (p *parser) since(i int) (match, bool) {
	if !p.is(i, "since") {
		return match{}, false
	}
	m, ok := p.point(i + 1)
	m.Since = true
	return m, ok
}

var thirds = numbered(0, "early beginning start", "mid middle", "late end")

// part reads "early March", "the end of last year" and "the first week of June".
func (p *parser) part(i int) (match, bool) {
	j := p.skip(i, "the")
	if third, ok := thirds[p.word(j)]; ok {
		m, ok := p.whole(p.skip(j+1, "of", "-", "in"))
		m.Period, m.Relation = thirdOf(m.Period, third), ""
		return m, ok
	}
	n, j, ordinal := p.dayNumber(j)
	if p.is(j, "last", "final") && !ordinal {
		n, j, ordinal = -1, j+1, true
	}
	length := 1
	if c := numbers[p.word(j)]; c > 1 && p.is(j+1, "weeks", "days") {
		length, j = c, j+1
	}
	if !ordinal || !p.is(j+1, "of", "in") {
		return match{}, false
	}
	m, ok := p.whole(j + 2)
	whole := m.Period
	m.Period, m.Relation = nthPart(whole, p.word(j), n, length), ""
	return m, ok && whole.Overlaps(m.Period)
}

// whole reads a period that is long enough to have parts.
func (p *parser) whole(i int) (match, bool) {
	if unit := units[p.word(i+1)]; p.is(i, "the") && unit >= Weeks && p.closes(i+2) && !p.is(i+2, "of") {
		return relative(unit.around(p.today), "", i+2)
	}
	m, ok := p.simple(i)
	return m, ok && m.Period.Days() >= 7
}

func thirdOf(whole Period, third int) Period {
	if whole.Precision == BySeason || whole.Precision == ByYear {
		n := int(float64(whole.Days())/30.44+0.5) / 3
		from := addMonths(whole.From, third*n)
		return join(MonthOf(from), MonthOf(addMonths(from, n-1)))
	}
	n := (whole.Days() + 2) / 3
	if whole.Precision == ByMonth && whole.Days() <= 31 {
		n = 10
	}
	from := whole.From.AddDate(0, 0, third*n)
	if third == 2 {
		return days(from, whole.To)
	}
	return days(from, from.AddDate(0, 0, n-1))
}

// nthPart is zero if the noun names no part. An n of -1 means the last.
func nthPart(whole Period, noun string, n, length int) Period {
	if day, ok := weekdays[noun]; ok {
		return nth(whole, day, n)
	}
	switch {
	case noun == "half" && n == 1:
		return days(whole.From, whole.Middle().AddDate(0, 0, -1))
	case noun == "half":
		return days(whole.Middle(), whole.To)
	case noun == "quarter" && whole.Precision == ByYear:
		first := time.Month(3*((n+5)%5) - 2)
		return join(month(whole.From.Year(), first), month(whole.From.Year(), first+2))
	case units[noun] == Weekends:
		return weekend(nth(whole, time.Saturday, n).From)
	case units[noun] == Weeks:
		length *= 7
	case units[noun] != Days:
		return Period{}
	}
	from := whole.From.AddDate(0, 0, (n-1)*length)
	if n < 0 {
		from = whole.To.AddDate(0, 0, 1-length)
	}
	return days(from, from.AddDate(0, 0, length-1))
}

var directions = map[string]int{"before": -1, "prior": -1, "preceding": -1, "of": 0, "after": 1, "following": 1, "from": 1}

// anchored reads "the week before 4 April 2020", "two days after Christmas"
// and "the weekend of 3 May".
func (p *parser) anchored(i int) (match, bool) {
	d, j, counted := p.quantity(i)
	if !counted {
		j = p.skip(i, "the") + 1
	}
	noun := p.word(j - 1)
	day, isWeekday := weekdays[noun]
	sign, ok := directions[p.word(j)]
	if !ok || counted && sign == 0 || !counted && (p.is(j, "from") || !isWeekday && units[noun] < Days) {
		return match{}, false
	}
	m, ok := p.point(p.skip(j+1, "to"))
	if !ok || (sign == 0 && (m.Period.Precision != ByDay || isWeekday)) {
		return match{}, false
	}
	edge := m.Period.From
	if sign > 0 {
		edge = m.Period.To
	}
	switch unit := units[noun]; {
	case counted:
		m.Period, m.Vague = d.from(edge, sign), d.Vague
	case isWeekday:
		m.Period = weekly(edge, day).choose(0, edge, strictly(sign))
	case unit == Weekends:
		m.Period = weekends(edge).choose(0, edge, strictly(sign))
	case unit == Weeks && sign != 0:
		m.Period = weekAround(edge.AddDate(0, 0, 4*sign))
	default:
		m.Period = unit.around(unit.add(edge, sign))
	}
	m.Relation, m.Offset, m.Day = "", Duration{}, 0
	if m.Month != 0 {
		m.Month = m.Period.Middle().Month()
	}
	return m, true
}

// span reads "between 3 and 9 May", "May 3-9, 2023", "from June to August 2021"
// and "2019-2021".
func (p *parser) span(i int) (match, bool) {
	j := p.skip(i, "between", "from")
	links := func(k int) bool {
		return p.is(k, "to", "-", "until", "till", "through") || p.is(k, "and") && p.is(i, "between")
	}
	if d, k, _ := p.dayNumber(p.skip(j, "the")); d > 0 && links(k) {
		if to, ok := p.calendar(k + 1); ok && to.Period.Precision == ByDay && d < to.Period.From.Day() {
			to.Period, to.Day = days(to.Period.From.AddDate(0, 0, d-to.Period.From.Day()), to.Period.To), 0
			if to.Month != 0 && !p.isWeekday(k+1) {
				to.Period = p.rangeMeant(j, to.Period)
			}
			return to, true
		}
	}
	if a, ok := p.yearNumber(j); ok && links(j+1) && a >= 1900 && p.closes(j+3) {
		if b, ok := p.yearNumber(j + 2); ok && a < b {
			return absolute(join(year(a), year(b)), j+3)
		}
	}
	from, ok := p.point(j)
	if !ok || !links(from.next) {
		return match{}, false
	}
	to, ok := p.spanEnd(from)
	if !ok {
		return match{}, false
	}
	from.Period, to.Period = align(from, to)
	m := match{Mention{Period: join(from.Period, to.Period), Relative: from.Relative && to.Relative}, to.next}
	if from.Month == 0 && to.Month == 0 {
		m.Relative = from.Relative || to.Relative
	} else if m.Relative {
		m.Month = from.Month
	}
	if from.Month != 0 && to.Month != 0 {
		if p.isMovedFrom(j) && m.Period.Days() > 300 {
			return match{}, false // brought forward: two dates, not most of a year
		}
		if !p.isWeekday(j) { // which has settled the year
			m.Period = p.rangeMeant(j, m.Period)
		}
	}
	return m, from.Period.From.Before(to.Period.From)
}

// rangeMeant picks the year of a range at token i that names none. The range counts
// as one date, so one that is under way is not put off for a year.
func (p *parser) rangeMeant(i int, period Period) Period {
	isLeapDay := func(t time.Time) bool { return t.Month() == time.February && t.Day() == 29 }
	if period.Precision != ByMonth && (isLeapDay(period.From) || isLeapDay(period.To)) {
		return period // the years around it have no such day
	}
	return inYears(period).choose(0, p.today, p.tenseOfDate(i))
}

// inYears is the period in every year, numbered from its own.
func inYears(period Period) recurring {
	return func(n int) Period {
		a, b := addMonths(period.From, 12*n), addMonths(period.To, 12*n)
		if period.Precision == ByMonth {
			b = MonthOf(b).To
		}
		return Period{a, b, period.Precision}
	}
}

// spanEnd reads the end of a range, which may lean on its start: the 9 of "May 3-9".
func (p *parser) spanEnd(from match) (match, bool) {
	i := from.next + 1
	if to, ok := p.point(i); ok {
		return to, true
	}
	if m, ok := months[p.word(i)]; ok && from.Period.Precision == ByMonth {
		return p.inYear(i, p.yearAfter(i+1), m, 0)
	}
	if d, next, _ := p.dayNumber(p.skip(i, "the")); d > 0 && from.Day > 0 && p.closes(next) {
		return p.inYear(i, p.yearAfter(next), from.Month, d)
	}
	return match{}, false
}

// align gives an end that names no year the one that puts it next to the other.
func align(from, to match) (Period, Period) {
	gap := to.Period.From.Year() - from.Period.From.Year()
	switch {
	case from.Month != 0 && to.Month == 0:
		return inYears(from.Period).choose(gap, to.Period.From, over), to.Period
	case to.Month != 0:
		return from.Period, inYears(to.Period).choose(-gap, from.Period.From, ahead)
	}
	return from.Period, to.Period
}
