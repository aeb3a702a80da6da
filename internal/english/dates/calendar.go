package dates

import (
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/english"
)

var (
	months = numbered(time.January, "january jan", "february feb", "march mar", "april apr", "may", "june jun",
		"july jul", "august aug", "september sep sept", "october oct", "november nov", "december dec")
	// Month names that are neither ordinary words nor given names.
	plainMonths = english.NewSet("january february july september october november december")
	ordinals    = numbered(1, strings.Fields(`first second third fourth fifth sixth seventh eighth ninth tenth eleventh
		twelfth thirteenth fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth`)...)
	ordinalEndings = english.NewSet("st nd rd th")
	// Words after which a bare month or year is a time.
	timeCues = english.NewSet(`in since until till during through throughout from between before after around by of circa
		early mid late year`)
	// Words that may follow a date, and so show that a number counts nothing.
	connectives = english.NewSet(`and but or so when while as at in on to for with of by from after before because if that which
		i we he she they you it the a an my our his her their was is were has had did does will too though then now not
		until till this i'm i've i'll we're we've`)
)

// calendar reads a date that is written with a month or a year. Only a single day may have its weekday in front.
func (p *parser) calendar(i int) (match, bool) {
	j := i
	if p.isWeekday(i) {
		j = p.skip(p.skip(i+1, "."), ",")
	}
	m, ok := p.longest(j, (*parser).numeric, (*parser).dayFirst, (*parser).monthFirst, (*parser).yearAlone, (*parser).dayAlone)
	return m, ok && (j == i || m.Period.Precision == ByDay)
}

// dayNumber reads 3, 3rd or twenty-third.
func (p *parser) dayNumber(i int) (n, next int, ordinal bool) {
	w := p.word(i)
	switch tens := numbers[w]; {
	case w == "thirtieth":
		return 30, i + 1, true
	case ordinals[w] > 0:
		return ordinals[w], i + 1, true
	case tens == 20 || tens == 30:
		if j := p.skip(i+1, "-"); ordinals[p.word(j)] > 0 {
			return tens + ordinals[p.word(j)], j + 1, true
		}
	}
	if ordinal = len(w) > 2 && ordinalEndings[w[len(w)-2:]]; ordinal {
		w = w[:len(w)-2]
	}
	if n, ok := digits(w); ok && len(w) <= 2 && n <= 31 {
		return n, i + 1, ordinal
	}
	return 0, i, false
}

func (p *parser) yearNumber(i int) (int, bool) {
	n, ok := digits(p.word(i))
	return n, ok && isYear(n)
}

// A yearRef is the year that follows a day, month, season or holiday.
type yearRef struct {
	year     int // 0 if none is given
	relative bool
	next     int
}

// pick returns the occurrence in that year.
func (y yearRef) pick(r recurring) (match, bool) {
	return match{Mention{Period: r(y.year), Relative: y.relative}, y.next}, !r(y.year).IsZero()
}

func (p *parser) yearAfter(i int) yearRef {
	j := p.skip(i, ",", "of", "in", "-")
	if y, ok := p.yearNumber(j); ok && units[p.word(j+1)] == 0 {
		return yearRef{y, false, j + 1}
	}
	if n, ok := digits(p.word(j + 1)); ok && p.is(j, "'") && len(p.word(j+1)) == 2 {
		return yearRef{fullYear(n), false, j + 2}
	}
	if shift, ok := shifts[p.word(j)]; ok && p.is(j+1, "year") {
		return yearRef{p.today.Year() + shift, true, j + 2}
	}
	return yearRef{next: i}
}

func fullYear(twoDigits int) int {
	if twoDigits < 50 {
		return 2000 + twoDigits
	}
	return 1900 + twoDigits
}

// afterMonth steps over the month at i and the full stop of an abbreviation.
func (p *parser) afterMonth(i int) int {
	if _, number := digits(strings.TrimRight(p.word(i+2), "stndrh")); number && len(p.word(i)) < len(months[p.word(i)].String()) {
		return p.skip(i+1, ".")
	}
	return i + 1
}

// cued reports a word such as "in" or "mid-" before token i.
func (p *parser) cued(i int) bool {
	return timeCues[p.word(i-1)] || (p.is(i-1, "-") && p.is(i-2, "mid"))
}

// verbLike reports a "may", "march" or "mar" that is probably not a month.
func (p *parser) verbLike(i int) bool { return p.is(i, "may", "march", "mar") && !p.tokens[i].capital }

// dayFirst reads "3 May", "the 3rd of May, 2023" and "3-May-2023".
func (p *parser) dayFirst(i int) (match, bool) {
	d, j, ordinal := p.dayNumber(p.skip(i, "the"))
	spelled := ordinal && !inFigures(p.word(j-1))
	j = p.skip(j, "of", "-")
	m, ok := months[p.word(j)]
	if !ok || d == 0 || spelled && !p.is(j-1, "of") {
		return match{}, false
	}
	y := p.yearAfter(p.afterMonth(j))
	if y.year == 0 && p.verbLike(j) && !ordinal && !p.is(i-1, "on") && !p.closes(j+1) {
		return match{}, false
	}
	return p.inYear(i, y, m, d)
}

// monthFirst reads "May 3rd, 2023", "May 2023" and "in May".
func (p *parser) monthFirst(i int) (match, bool) {
	m, ok := months[p.word(i)]
	if !ok {
		return match{}, false
	}
	j := p.afterMonth(i)
	if d, next, ordinal := p.dayNumber(p.skip(j, "the")); d > 0 && units[p.word(next)] == 0 {
		y := p.yearAfter(next)
		spelled := ordinal && !inFigures(p.word(next-1))
		// No verb "may" comes before a number, but one can march 20 miles.
		doubtful := p.verbLike(i) && (!inFigures(p.word(j)) || !p.is(i, "may") && !p.closes(next)) || spelled || p.is(j, "the")
		if y.year != 0 || !doubtful || p.is(i-1, "on") || (ordinal && !p.verbLike(i) && p.closes(next)) {
			return p.inYear(i, y, m, d)
		}
	}
	y := p.yearAfter(j)
	switch {
	case y.year != 0 && !p.verbLike(i), plainMonths[p.word(i)]:
	case !p.cued(i), p.text[p.tokens[i].end-1] == 's': // "April's dog"
		return match{}, false
	case p.verbLike(i) && y.year == 0 && !p.is(i-1, "in", "since", "until", "of"):
		return match{}, false
	}
	return p.inYear(i, y, m, 0)
}

// inYear resolves a month, or a day of it, that is written at token i.
func (p *parser) inYear(i int, y yearRef, m time.Month, d int) (match, bool) {
	r := fixed(m, d)
	if y.year != 0 {
		return y.pick(r)
	}
	period := p.meant(i, r, p.today.Year())
	const closeBy = 21 // days, within which no tense puts a day into another year
	if _, settled := p.weekdayBefore(i); d > 0 && !settled {
		nearest := r.choose(p.today.Year(), p.today, Present)
		if off := DaysBetween(nearest.From, p.today); max(off, -off) <= closeBy {
			period = nearest
		}
	}
	return match{Mention{Period: period, Relative: true, Month: m, Day: d}, y.next}, !period.IsZero()
}

// meant picks the last or the next occurrence of the date at token i: the one
// that falls on the weekday before it, or else by its tense.
func (p *parser) meant(i int, r recurring, n int) Period {
	if weekday, ok := p.weekdayBefore(i); ok {
		last, next := r.choose(n, p.today, Past), r.choose(n, p.today, Future)
		if fits := next.From.Weekday() == weekday; next.Precision == ByDay && fits != (last.From.Weekday() == weekday) {
			if fits {
				return next
			}
			return last
		}
	}
	return r.choose(n, p.today, p.tenseOfDate(i))
}

// weekdayBefore reads the start of "Sat., the 18th of April".
func (p *parser) weekdayBefore(i int) (time.Weekday, bool) {
	for _, between := range []string{"the", ",", "."} {
		if p.is(i-1, between) {
			i--
		}
	}
	weekday, ok := weekdays[p.word(i-1)]
	return weekday, ok
}

// validDay is zero for a day that the calendar lacks.
func validDay(y int, m time.Month, d int) Period {
	if t := date(y, m, d); t.Day() == d {
		return DayOf(t)
	}
	return Period{}
}

// closes reports whether a phrase can end before token i without cutting a
// number off from what it counts.
func (p *parser) closes(i int) bool {
	w := p.word(i)
	return w == "" || connectives[w] || (w[0] < '0' && w != "%") || strings.Contains("?:;…", w)
}

// dayAlone reads "on the 15th" and the end of "Friday 15th".
func (p *parser) dayAlone(i int) (match, bool) {
	d, next, ordinal := p.dayNumber(p.skip(i, "the"))
	cued := p.isWeekday(i-1) || p.is(i, "the") && p.is(i-1, "on", "by", "until", "till", "since", "for", "from", "to")
	if !ordinal || !cued || !inFigures(p.word(next-1)) || !p.closes(next) {
		return match{}, false
	}
	if _, after, second := p.dayNumber(next + 1); second && p.is(next, "and", "or", "to") && !p.closes(after) {
		return match{}, false // "the 17th and 18th centuries"
	}
	r := recurring(func(n int) Period { return validDay(p.today.Year(), p.today.Month()+time.Month(n), d) })
	if shift, ok := shifts[p.word(next+1)]; ok && p.is(next, "of") && p.is(next+2, "month") && !r(shift).IsZero() {
		return relative(r(shift), "", next+3)
	}
	period := p.meant(i, r, 0)
	return match{Mention{Period: period, Relative: true}, next}, !period.IsZero() && !p.is(next, "of")
}

// yearAlone reads "in 2019" and "in the 1990s".
func (p *parser) yearAlone(i int) (match, bool) {
	if decade, ok := strings.CutSuffix(p.word(p.skip(i, "the")), "0s"); ok && len(decade) == 3 {
		if y, ok := digits(decade + "0"); ok && isYear(y) {
			return absolute(join(year(y), year(y+9)), p.skip(i, "the")+1)
		}
	}
	if n, ok := digits(p.word(i + 1)); ok && len(p.word(i+1)) == 2 && p.is(i, "'") && p.is(i-1, "in", "since") {
		return absolute(year(fullYear(n)), i+2)
	}
	y, ok := p.yearNumber(i)
	plural := strings.HasSuffix(p.word(i+1), "s") || p.is(i+1, "people", "feet")
	if !ok || !p.cued(i) || !p.closes(i+1) && (plural || y < 1900 || !p.is(i-1, "in", "since", "during", "year")) {
		return match{}, false
	}
	return absolute(year(y), i+1)
}

// numeric reads a date written in figures alone.
func (p *parser) numeric(i int) (match, bool) {
	if !inFigures(p.word(i)) {
		return match{}, false
	}
	w, _, _ := strings.Cut(p.word(i), "t") // the time of 2023-05-04T10:00
	parts := strings.FieldsFunc(w, func(r rune) bool { return r == '/' || r == '.' || r == '-' })
	n := make([]int, len(parts))
	for k, part := range parts {
		var ok bool
		if n[k], ok = digits(part); !ok {
			return match{}, false
		}
	}
	_, afterWeekday := p.weekdayBefore(i)
	dotted := strings.Contains(w, ".")
	switch {
	case len(n) == 3:
		period := p.fullDate(parts, n, dotted)
		return match{Mention{Period: period}, i + 1}, !period.IsZero()
	case len(n) != 2 || dotted:
	case isYear(n[1]) && isMonth(n[0]):
		return absolute(month(n[1], time.Month(n[0])), i+1)
	case (p.is(i-1, "on") || afterWeekday) && p.closes(i+1) && !p.is(i+1, "of"): // "on 3/15", not "on 3/4 of it"
		if m, d := p.monthAndDay(n[0], n[1], false); isMonth(m) && d > 0 {
			return p.inYear(i, yearRef{next: i + 1}, time.Month(m), d)
		}
	}
	return match{}, false
}

// fullDate reads 2023-05-04, 2023/5/4, 4.5.2023 and 5/4/23.
func (p *parser) fullDate(parts []string, n []int, dotted bool) Period {
	y := n[2]
	m, d := p.monthAndDay(n[0], n[1], dotted)
	switch {
	case len(parts[0]) == 4:
		y, m, d = n[0], n[1], n[2]
	case p.order == "ymd" && len(parts[0]) == 2 && len(parts[2]) <= 2 && !dotted:
		y, m, d = fullYear(n[0]), n[1], n[2]
	case len(parts[2]) == 2 && !dotted:
		y = fullYear(y)
	}
	if !isYear(y) || !isMonth(m) {
		return Period{}
	}
	return validDay(y, time.Month(m), d)
}

// monthAndDay follows the chat where either order is possible. If that is
// unknown, it puts the month first, except between dots.
func (p *parser) monthAndDay(a, b int, dotted bool) (m, d int) {
	if a > 12 || dotted && p.order != "mdy" || p.order == "dmy" && b <= 12 {
		return b, a
	}
	return a, b
}

func isYear(n int) bool  { return n >= 1000 && n < 2200 }
func isMonth(n int) bool { return n >= 1 && n <= 12 }
