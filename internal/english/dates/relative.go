package dates

import (
	"cmp"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/english"
)

var (
	weekdays = numbered(time.Sunday, "sunday sun", "monday mon", "tuesday tue tues", "wednesday wed weds",
		"thursday thu thur thurs", "friday fri", "saturday sat")
	shifts    = map[string]int{"last": -1, "this": 0, "next": 1}
	dayParts  = []string{"morning", "afternoon", "evening", "night"}
	habitual  = english.NewSet("every each per any")
	possessor = english.NewSet("the my our your his their its a")
)

var namedDays = []struct {
	phrases  []string
	from, to int // days after today
	relation string
}{
	{either("the day before yesterday | day before yesterday | the night before last"), -2, -2, "two days before"},
	{either("the day after tomorrow | day after tomorrow"), 2, 2, "two days after"},
	{either("yesterday | yday"), -1, -1, "the day before"},
	{either("last night | last nite"), -1, -1, "the night before"},
	{either("last evening"), -1, -1, "the evening before"},
	{either("a week ago yesterday"), -8, -8, ""},
	{either("just now | earlier today | later today | today"), 0, 0, ""},
	{either("tonight | tonite | this morning | this afternoon | this evening"), 0, 0, ""},
	{either("tomorrow | tmr | tmrw"), 1, 1, "the day after"},
	{either("the other day | the other night | the other evening | the other morning"), -7, -1, "a few days before"},
	{either("the other week"), -28, -7, "a few weeks before"},
	{either("a while ago | a while back | awhile ago | awhile back"), -180, -14, "a while before"},
	{either("some time ago"), -180, -14, "some time before"},
	{either("a little while ago"), -30, 0, "shortly before"},
	{either("not long ago | not too long ago"), -30, -1, "not long before"},
}

func (p *parser) namedDay(i int) (match, bool) {
	// "Who I am today" means nowadays.
	if p.is(i, "last") && p.afterPossessor(i) || p.is(i, "today") && (p.is(i-1, "am", "are") || p.is(i+1, "world", "society")) {
		return match{}, false
	}
	for _, d := range namedDays {
		if next := p.skip(i, d.phrases...); next > i {
			m, _ := relative(days(p.today.AddDate(0, 0, d.from), p.today.AddDate(0, 0, d.to)), d.relation, p.skip(next, dayParts...))
			m.Vague = d.from != d.to
			return m, true
		}
	}
	return match{}, false
}

// afterPossessor reports an article or a possessive before token i. "Her" is one in "on
// her last night", but not in "I saw her last night".
func (p *parser) afterPossessor(i int) bool {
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
	if shift, ok := shifts[p.word(i)]; ok && (shift == 0 || !p.afterPossessor(i)) {
		return pointer{true, shift, i + 1}
	}
	return pointer{noun: i}
}

// pick resolves a recurring period whose occurrence number n is near today.
func (p *parser) pick(r recurring, n int, at pointer) Period {
	return r.choose(n, p.today, cmp.Or(strictly(at.shift), p.tense(at.noun)))
}

func (p *parser) isWeekday(i int) bool {
	_, ok := weekdays[p.word(i)]
	return ok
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
	r, next := weekly(p.today, day), p.skip(j+1, dayParts...)
	period := p.pick(r, 0, at)
	if k := p.skip(next, "of"); p.is(k+1, "week") && p.pointer(k).given {
		return relative(r(p.pointer(k).shift), "", k+2)
	}
	if !at.given && p.is(next, "last") && p.closes(next+1) {
		period, next = r.choose(0, p.today, over), next+1
	}
	if !at.given && period.Contains(p.today) { // had it been today, they would have said so
		period = r(int(p.tense(j)))
	}
	return relative(period, p.relation("the "+day.String(), period), next)
}

// namesOneDay rules out "every Monday", "Monday nights", "Black Friday" and "she sat".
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
	}
	return !habitual[p.word(i-1)] && !p.afterPossessor(i) && !notFromToday[p.word(i-1)] && !p.is(j+1, "school", "roast", "mornings", "afternoons", "evenings", "nights")
}

var notFromToday = english.NewSet("last next other following previous that one black good cyber happy")

// weekdaysAgo reads "two Fridays ago".
func (p *parser) weekdaysAgo(i int) (match, bool) {
	n, vague, j := p.count(i)
	day, ok := weekdays[strings.TrimSuffix(p.word(j), "s")]
	if n < 1 || vague || !ok || !p.is(j+1, "ago", "back") {
		return match{}, false
	}
	last := weekly(p.today, day).choose(0, p.today, over)
	return relative(DayOf(Weeks.add(last.From, 1-int(n))), "", j+2)
}

// weeksFromDay reads "a week on Friday", "two weeks from Monday" and "a week tomorrow".
func (p *parser) weeksFromDay(i int) (match, bool) {
	n, vague, j := p.count(i)
	isRate := p.is(i-1, "once", "twice", "times") || units[p.word(i-1)] != 0 || strings.ContainsAny(p.word(i-1), "0123456789")
	if n < 1 || vague || isRate || !p.is(j, "week", "weeks") || p.tense(i) == Past {
		return match{}, false
	}
	at := p.skip(j+1, "on", "from")
	var from time.Time
	switch day, ok := weekdays[p.word(at)]; {
	case ok && at > j+1:
		from = weekly(p.today, day).choose(0, p.today, Future).From
	case p.is(at, "today"):
		from = p.today
	case p.is(at, "tomorrow"):
		from = p.today.AddDate(0, 0, 1)
	default:
		return match{}, false
	}
	return relative(DayOf(Weeks.add(from, int(n))), "", at+1)
}

// relation is the noun followed by "before", "after" or "of".
func (p *parser) relation(noun string, period Period) string {
	if period == DayOf(p.today) {
		return ""
	}
	return noun + [...]string{" before", " of", " after"}[period.side(p.today)+1]
}

// shifted reads "last week", "this past weekend", "earlier this month", "the
// year before last" and "over the weekend".
func (p *parser) shifted(i int) (match, bool) {
	if p.is(i, "earlier", "later") && p.is(p.skip(i+1, "in"), "this", "the") {
		return p.restOf(i)
	}
	if j := p.skip(i, "this time"); j > i && p.pointer(j).shift != 0 && p.is(j+1, "year") {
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
	if next := p.skip(i+2, "before last", "after next"); next > i+2 {
		return relative(unit.around(unit.add(p.today, 2*shifts[p.word(i+3)])), "two "+unit.String()+"s "+p.word(i+2), next)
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

var seasons = map[string]time.Month{
	"spring": time.March, "summer": time.June, "autumn": time.September, "fall": time.September, "winter": time.December,
}

// holidays are tried in order. Possessives have lost their 's by now.
var holidays = []struct {
	names []string
	on    recurring
}{
	{either("new year eve | new years eve"), fixed(time.December, 31)},
	{either("new year day | new years day"), fixed(time.January, 1)},
	{either("valentine day | valentines day"), fixed(time.February, 14)},
	{either("st patrick day | st . patrick day"), fixed(time.March, 17)},
	{either("easter sunday | easter"), easter},
	{either("good friday"), func(y int) Period { return DayOf(easter(y).From.AddDate(0, 0, -2)) }},
	{either("memorial day"), func(y int) Period { return nth(month(y, time.May), time.Monday, -1) }},
	{either("labor day"), func(y int) Period { return nth(month(y, time.September), time.Monday, 1) }},
	{either("juneteenth"), fixed(time.June, 19)},
	{either("independence day"), fixed(time.July, 4)},
	{either("halloween"), fixed(time.October, 31)},
	{either("thanksgiving"), func(y int) Period { return nth(month(y, time.November), time.Thursday, 4) }},
	{either("christmas eve | xmas eve"), fixed(time.December, 24)},
	{either("christmas day | christmas | xmas"), fixed(time.December, 25)},
	{either("boxing day"), fixed(time.December, 26)},
}

// fixed is a day of a month in every year, or the whole month if d is 0.
func fixed(m time.Month, d int) recurring {
	if d == 0 {
		return func(y int) Period { return month(y, m) }
	}
	return func(y int) Period { return validDay(y, m, d) }
}

// easter is the Western date, by the anonymous Gregorian computus.
func easter(y int) Period {
	golden, century, rest := y%19, y/100, y%100
	moon := (19*golden + century - century/4 - (century-(century+8)/25+1)/3 + 15) % 30
	toSunday := (32 + 2*(century%4) + 2*(rest/4) - moon - rest%4) % 7
	return DayOf(date(y, time.March, 22+moon+toSunday-7*((golden+11*moon+22*toSunday)/451)))
}

// nth returns the nth such weekday in the period, or the last if n is -1.
func nth(in Period, day time.Weekday, n int) Period {
	if n < 0 {
		return weekly(in.To, day).choose(0, in.To, Past)
	}
	return DayOf(weekly(in.From, day).choose(0, in.From, Future).From.AddDate(0, 0, 7*(n-1)))
}

// yearly reads what comes once a year: "last June", "summer 2021", "on Halloween".
func (p *parser) yearly(i int) (match, bool) {
	at := p.pointer(i)
	j := at.noun
	if !at.given {
		j = p.skip(j, "the")
	}
	r, next, ok := p.annual(j, at)
	if !ok {
		return match{}, false
	}
	y := p.yearAfter(next)
	if at.given && y.year == 0 {
		period := p.pick(r, p.today.Year(), at)
		// "This June" is in this year unless the tense forbids it.
		if at.shift == 0 && p.tense(j) == Present && !period.Contains(p.today) {
			period = r(p.today.Year())
		}
		return relative(period, "", next)
	}
	if y.year != 0 {
		return y.pick(r)
	}
	// "A Christmas tree" and "I swim in the summer" are not dates.
	cued := timeCues[p.word(i-1)] || p.is(i-1, "on", "at", "over", "for")
	if !cued || !p.closes(next) || seasons[p.word(j)] != 0 && (p.tense(i) == Present || p.is(i-1, "from", "by", "after")) {
		return match{}, false
	}
	return relative(r.choose(p.today.Year(), p.today, p.tense(i)), "", next)
}

func (p *parser) annual(i int, at pointer) (r recurring, next int, ok bool) {
	if first, ok := seasons[p.word(i)]; ok {
		return func(y int) Period { return Period{date(y, first, 1), date(y, first+3, 0), BySeason} }, i + 1, true
	}
	if m, ok := months[p.word(i)]; ok && at.given && (at.shift != 0 || !p.verbLike(i)) {
		if d, next, _ := p.dayNumber(i + 1); d > 0 && p.closes(next) && !validDay(2000, m, d).IsZero() {
			return fixed(m, d), next, true
		}
		return fixed(m, 0), i + 1, true
	}
	for _, h := range holidays {
		if next := p.skip(i, h.names...); next > i {
			return h.on, next, true
		}
	}
	return nil, 0, false
}

// A recurring period, such as June or Friday, is a function from the number of
// a year or week to the period within it.
type recurring func(n int) Period

// To [recurring.choose], these are Past and Future without the occurrence that is under way.
const over, ahead = 2 * Past, 2 * Future

// strictly is over for the sign -1, ahead for 1, and else Present.
func strictly(sign int) Tense { return Tense(sign) * ahead }

// leapGap is the most years from one 29 February to the next.
const leapGap = 8

// justGone is how many times as near as the next occurrence the last must be, to be meant
// by words with no tense. People tell of the past in its tense, and of plans in any.
const justGone = 7

// choose picks an occurrence near number n. In the past it is the latest that
// has begun, and else the first that has not ended, unless one has only just gone.
func (r recurring) choose(n int, today time.Time, t Tense) Period {
	if t == Present {
		before, after := r.choose(n, today, Past), r.choose(n, today, Future)
		if justGone*DaysBetween(before.To, today) <= DaysBetween(today, after.From) {
			return before
		}
		return after
	}
	direction, strict := cmp.Compare(t, Present), t == over || t == ahead
	for k := -1; k <= leapGap; k++ {
		if c := r(n + k*direction); !c.IsZero() && (c.side(today) == direction || c.side(today) == 0 && !strict) {
			return c
		}
	}
	return Period{}
}
