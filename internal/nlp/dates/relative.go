package dates

import (
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

var (
	weekdays = numbered(time.Sunday, "sunday sun", "monday mon", "tuesday tue tues", "wednesday wed weds",
		"thursday thu thur thurs", "friday fri", "saturday sat")
	shifts    = map[string]int{"last": -1, "this": 0, "next": 1}
	dayParts  = lexicon.NewSet("morning afternoon evening night")
	habitual  = lexicon.NewSet("every each per any")
	possessor = lexicon.NewSet("the my our your his their its a")
)

// namedDays are tried in order, so a phrase comes before any that it starts with.
var namedDays = []struct {
	phrase   string
	from, to int // days after today
	relation string
}{
	{"the day before yesterday", -2, -2, "two days before"},
	{"day before yesterday", -2, -2, "two days before"},
	{"the night before last", -2, -2, "two days before"},
	{"the day after tomorrow", 2, 2, "two days after"},
	{"day after tomorrow", 2, 2, "two days after"},
	{"yesterday", -1, -1, "the day before"},
	{"yday", -1, -1, "the day before"},
	{"last night", -1, -1, "the night before"},
	{"last nite", -1, -1, "the night before"},
	{"last evening", -1, -1, "the evening before"},
	{"a week ago yesterday", -8, -8, ""},
	{"a week today", 7, 7, "a week after"},
	{"a week tomorrow", 8, 8, ""},
	{"just now", 0, 0, ""},
	{"earlier today", 0, 0, ""},
	{"later today", 0, 0, ""},
	{"today", 0, 0, ""},
	{"tonight", 0, 0, ""},
	{"tonite", 0, 0, ""},
	{"this morning", 0, 0, ""},
	{"this afternoon", 0, 0, ""},
	{"this evening", 0, 0, ""},
	{"tomorrow", 1, 1, "the day after"},
	{"tmr", 1, 1, "the day after"},
	{"tmrw", 1, 1, "the day after"},
	{"the other day", -7, -1, "a few days before"},
	{"the other night", -7, -1, "a few days before"},
	{"the other evening", -7, -1, "a few days before"},
	{"the other morning", -7, -1, "a few days before"},
	{"the other week", -28, -7, "a few weeks before"},
	{"a while ago", -180, -14, "a while before"},
	{"a while back", -180, -14, "a while before"},
	{"awhile ago", -180, -14, "a while before"},
	{"awhile back", -180, -14, "a while before"},
	{"some time ago", -180, -14, "some time before"},
	{"a little while ago", -30, 0, "shortly before"},
	{"not long ago", -30, -1, "not long before"},
	{"not too long ago", -30, -1, "not long before"},
}

func (p *parser) namedDay(i int) (match, bool) {
	for _, d := range namedDays {
		next, ok := p.follows(i, d.phrase)
		if !ok || (p.is(i, "last") && p.owned(i)) {
			continue
		}
		if d.phrase == "today" && (p.is(i-1, "am", "are") || p.is(next, "world", "society")) {
			continue // "who I am today" means nowadays
		}
		if dayParts[p.word(next)] {
			next++
		}
		m, _ := relative(days(p.today.AddDate(0, 0, d.from), p.today.AddDate(0, 0, d.to)), d.relation, next)
		m.Vague = d.from != d.to
		return m, true
	}
	return match{}, false
}

// owned reports an article or a possessive before token i. "Her" is one in "on
// her last night", but not in "I saw her last night".
func (p *parser) owned(i int) bool {
	return possessor[p.word(i-1)] || p.is(i-1, "her") && p.is(i-2, "on", "in", "during", "is", "was", "be")
}

// A pointer is the "last", "this" or "next" before a noun.
type pointer struct {
	given bool
	shift int // -1, 0 or 1
	noun  int // the token after it
}

func (p *parser) pointer(i int) pointer {
	switch {
	case p.is(i, "this") && p.is(i+1, "past", "last"):
		return pointer{true, -1, i + 2}
	case p.is(i, "this", "the") && p.is(i+1, "coming", "upcoming"):
		return pointer{true, 1, i + 2}
	}
	// "My last week at work" and "the next Monday" are not counted from today.
	if shift, ok := shifts[p.word(i)]; ok && (shift == 0 || !p.owned(i)) {
		return pointer{true, shift, i + 1}
	}
	return pointer{noun: i}
}

// pick resolves a recurring period whose occurrence number n is near today.
func (p *parser) pick(r recurring, n int, at pointer) Period {
	switch at.shift {
	case -1:
		return r.previous(n, p.today)
	case 1:
		return r.upcoming(n, p.today)
	}
	return r.choose(n, p.today, p.tense(at.noun))
}

// weekly is the given day in each week, numbered from the week of t.
func weekly(t time.Time, day time.Weekday) recurring {
	return func(n int) Period { return DayOf(week(t).From.AddDate(0, 0, 7*n+(int(day)+6)%7)) }
}

func weekends(t time.Time) recurring {
	return func(n int) Period { return weekend(t.AddDate(0, 0, 7*n)) }
}

// weekday reads "last Fri", "on Monday", "Tuesday next week".
func (p *parser) weekday(i int) (match, bool) {
	at := p.pointer(i)
	j := at.noun
	day, ok := weekdays[p.word(j)]
	if !ok || !p.namesOneDay(i, at) {
		return match{}, false
	}
	r, next := weekly(p.today, day), j+1
	if dayParts[p.word(next)] {
		next++
	}
	period := p.pick(r, 0, at)
	if k := p.skip(next, "of"); p.is(k+1, "week") && p.pointer(k).given {
		return relative(r(p.pointer(k).shift), "", k+2)
	}
	if !at.given && p.is(next, "last") && p.closes(next+1) {
		period, next = r.previous(0, p.today), next+1
	}
	if !at.given && period.Contains(p.today) { // had it been today, they would have said so
		period = r(int(p.tense(j)))
	}
	return relative(period, p.relation("the "+day.String(), period), next)
}

// namesOneDay rules out "every Monday", "Black Friday" and "she sat".
func (p *parser) namesOneDay(i int, at pointer) bool {
	j := at.noun
	cued := at.given || p.is(i-1, "on", "since", "until", "till", "by")
	switch {
	case at.shift != 0:
		return true
	case p.is(j, "sat", "sun", "wed", "mon"):
		return cued && p.tokens[j].capital
	case cued:
		return true
	case len(p.word(j)) < len(weekdays[p.word(j)].String()) && !p.tokens[j].capital:
		return false
	}
	return !habitual[p.word(i-1)] && !p.owned(i) && !notFromToday[p.word(i-1)] && !p.is(j+1, "school", "roast")
}

var notFromToday = lexicon.NewSet("last next other following previous that one black good cyber happy")

// weekdaysAgo reads "two Fridays ago".
func (p *parser) weekdaysAgo(i int) (match, bool) {
	n, vague, j := p.count(i)
	day, ok := weekdays[strings.TrimSuffix(p.word(j), "s")]
	if n < 1 || vague || !ok || !p.is(j+1, "ago", "back") {
		return match{}, false
	}
	last := weekly(p.today, day).previous(0, p.today)
	return relative(DayOf(Weeks.add(last.From, 1-int(n))), "", j+2)
}

// relation is the noun followed by "before", "after" or "of".
func (p *parser) relation(noun string, period Period) string {
	switch {
	case period.To.Before(p.today):
		return noun + " before"
	case period.From.After(p.today):
		return noun + " after"
	case period.Precision == ByDay:
		return ""
	}
	return noun + " of"
}

// shifted reads "last week", "this past weekend", "earlier this month", "the
// year before last" and "over the weekend".
func (p *parser) shifted(i int) (match, bool) {
	if p.is(i, "earlier", "later") && p.is(p.skip(i+1, "in"), "this", "the") {
		return p.restOf(i)
	}
	if j, ok := p.follows(i, "this time"); ok && p.pointer(j).shift != 0 && p.is(j+1, "year") {
		return relative(MonthOf(Years.add(p.today, p.pointer(j).shift)), "", j+2)
	}
	if p.is(i, "the") && calendarUnit(units[p.word(i+1)]) {
		return p.definite(i)
	}
	at := p.pointer(i)
	unit, next := units[p.word(at.noun)], at.noun+1
	if !at.given || !calendarUnit(unit) || strings.HasSuffix(p.word(at.noun), "s") ||
		(at.shift != 0 && p.is(next, "of") && !p.is(next+1, "course")) {
		return match{}, false
	}
	period := unit.around(unit.add(p.today, at.shift))
	if unit == Weekends && (at.shift == 0 && p.tense(i) == Past || p.is(i+1, "coming", "upcoming")) {
		period = p.pick(weekends(p.today), 0, at)
	}
	if unit > Weeks {
		return relative(period, "", next)
	}
	return relative(period, p.relation("the "+unit.String(), period), next)
}

func calendarUnit(u Unit) bool { return u >= Weekends && u <= Years }

func (p *parser) definite(i int) (match, bool) {
	unit := units[p.word(i+1)]
	if next, ok := p.follows(i+2, "before last"); ok {
		return relative(unit.around(unit.add(p.today, -2)), "two "+unit.String()+"s before", next)
	}
	if next, ok := p.follows(i+2, "after next"); ok {
		return relative(unit.around(unit.add(p.today, 2)), "two "+unit.String()+"s after", next)
	}
	t := p.tense(i)
	if p.word(i+1) == "weekend" && (p.is(i-1, "over") || t != Present && p.is(i-1, "at", "on", "during", "for")) {
		period := weekends(p.today).choose(0, p.today, t)
		return relative(period, p.relation("the weekend", period), i+2)
	}
	return match{}, false
}

// restOf reads "earlier this week" and "later in the year".
func (p *parser) restOf(i int) (match, bool) {
	j := p.skip(i+1, "in") + 1
	unit := units[p.word(j)]
	if !calendarUnit(unit) {
		return match{}, false
	}
	whole := unit.around(p.today)
	if unit == Weekends {
		return relative(whole, "", j+1)
	}
	period := days(whole.From, p.today)
	if p.is(i, "later") {
		period = days(p.today, whole.To)
	}
	return relative(period, p.word(i)+" in the "+unit.String()+" of", j+1)
}
