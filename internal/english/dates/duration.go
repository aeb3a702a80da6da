package dates

import (
	"math"
	"strconv"
	"strings"
	"time"
)

// A Unit is what a Duration counts.
type Unit int

// The units, shortest first.
const (
	Seconds Unit = iota + 1
	Minutes
	Hours
	Days
	Weekends
	Weeks
	Months
	Years
)

var (
	units = numbered(Seconds, "seconds secs", "minute minutes min mins", "hour hours hr hrs", "day days night nights",
		"weekend weekends", "week weeks wk wks", "month months mos", "year years yr yrs")
	multiples = map[string]Duration{
		"fortnight": {Count: 2, Unit: Weeks}, "fortnights": {Count: 2, Unit: Weeks},
		"decade": {Count: 10, Unit: Years}, "decades": {Count: 10, Unit: Years},
	}
	numbers = func() map[string]int {
		m := numbered(1, strings.Fields(`one two three four five six seven eight nine ten eleven twelve thirteen
			fourteen fifteen sixteen seventeen eighteen nineteen`)...)
		for i, w := range strings.Fields("twenty thirty forty fifty sixty seventy eighty ninety") {
			m[w] = 20 + 10*i
		}
		return m
	}()
	// roughCounts are the usual readings of words that give no number.
	roughCounts = map[string]float64{"couple": 2, "few": 3, "several": 4, "some": 3, "many": 6}
)

var hedges = either("about | around | almost | nearly | roughly | approximately | just over | just under | a little over | " +
	"a bit over | well over | over | more than | less than | at least | close to | like | only | exactly")

// String is the unit's name in the singular.
func (u Unit) String() string {
	return [...]string{"", "second", "minute", "hour", "day", "weekend", "week", "month", "year"}[u]
}

// add moves t by n units; those shorter than a day leave it where it is.
func (u Unit) add(t time.Time, n int) time.Time {
	switch u {
	case Days:
		return t.AddDate(0, 0, n)
	case Weekends, Weeks:
		return t.AddDate(0, 0, 7*n)
	case Months:
		return addMonths(t, n)
	case Years:
		return addMonths(t, 12*n)
	case Hours:
		return t.AddDate(0, 0, n/24)
	}
	return t
}

// around returns the calendar unit that holds t.
func (u Unit) around(t time.Time) Period {
	switch u {
	case Weekends:
		return weekend(t)
	case Weeks:
		return week(t)
	case Months:
		return MonthOf(t)
	case Years:
		return YearOf(t)
	}
	return DayOf(t)
}

// A Duration is a length of time.
type Duration struct {
	Count float64
	Unit  Unit
	Vague bool   // Count is a guess at words such as "a few"
	Words string // as written, with any hedge: "about three years"
}

// IsZero reports whether d is no duration at all.
func (d Duration) IsZero() bool { return d.Unit == 0 }

// Days is the length in days, with months and years at their mean length.
func (d Duration) Days() float64 {
	return d.Count * [...]float64{0, 1.0 / 86400, 1.0 / 1440, 1.0 / 24, 1, 7, 7, 30.44, 365.25}[d.Unit]
}

// from returns the period that lies d before (sign -1) or after (1) the day t.
func (d Duration) from(t time.Time, sign int) Period {
	if d.Vague && d.Unit >= Days {
		near, far := d.Unit.add(t, sign*max(int(d.Count)-1, 2)), d.Unit.add(t, sign*(int(d.Count)+1))
		if sign < 0 {
			near, far = far, near
		}
		return join(d.Unit.around(near), d.Unit.around(far))
	}
	if d.Count != math.Trunc(d.Count) && d.Unit > Days {
		reached := t.AddDate(0, 0, sign*int(math.Round(d.Days())))
		return (d.Unit - 1).around(reached)
	}
	reached := d.Unit.add(t, sign*int(d.Count))
	if d.Unit == Weeks {
		return weekAround(reached)
	}
	return d.Unit.around(reached)
}

// count reads "3", "2.5", "twenty-five", "a", "a couple of" and "half a".
func (p *parser) count(i int) (n float64, vague bool, next int) {
	j := p.skip(i, "a", "an")
	w := p.word(j)
	switch {
	case roughCounts[w] > 0:
		return roughCounts[w], true, p.skip(j+1, "of")
	case w == "half":
		return 0.5, false, p.skip(j+1, "a", "an")
	case j > i:
		return 1, false, j
	case numbers[w] >= 20:
		if k := p.skip(j+1, "-"); numbers[p.word(k)] > 0 && numbers[p.word(k)] < 10 {
			return float64(numbers[w] + numbers[p.word(k)]), false, k + 1
		}
		fallthrough
	case numbers[w] > 0:
		return float64(numbers[w]), false, j + 1
	case w != "" && len(w) <= 4 && strings.Trim(w, "0123456789.") == "":
		if n, err := strconv.ParseFloat(w, 64); err == nil {
			return n, false, j + 1
		}
	}
	return 0, false, i
}

// quantity reads "about three years", "2-3 weeks" and "an hour and a half".
func (p *parser) quantity(i int) (d Duration, next int, ok bool) {
	var j int
	d.Count, d.Vague, j = p.count(p.skip(i, hedges...))
	if j == i && units[p.word(j)] >= Days && strings.HasSuffix(p.word(j), "s") && (p.is(j-1, "for") || p.is(j+1, "ago")) {
		d.Count, d.Vague = roughCounts["several"], true // "for years", "months ago"
	}
	if d.Count == 0 {
		return Duration{}, 0, false
	}
	if upper, _, k := p.count(j + 1); p.is(j, "-", "or", "to") && upper > d.Count {
		d.Count, d.Vague, j = upper, true, k
	}
	j = p.andAHalf(&d, j)
	j = p.skip(p.skip(j, "-", "+"), "whole", "full", "more", "long", "straight")
	scale, ok := multiples[p.word(j)]
	if !ok {
		scale = Duration{Count: 1, Unit: units[p.word(j)]}
	}
	if scale.IsZero() {
		return Duration{}, 0, false
	}
	next = p.andAHalf(&d, j+1)
	if p.skip(next, "or two") > next {
		d.Count, d.Vague = 2, true
	}
	next = p.skip(next, "or two", "or so")
	d.Count, d.Unit, d.Words = d.Count*scale.Count, scale.Unit, p.text[p.tokens[i].start:p.tokens[next-1].end]
	return d, next, true
}

func (p *parser) andAHalf(d *Duration, i int) int {
	next := p.skip(i, "and a half")
	if next > i {
		d.Count += 0.5
	}
	return next
}

// counted reads "two years ago", "in three weeks" and "a month from now".
func (p *parser) counted(i int) (match, bool) {
	d, next, ok := p.quantity(p.skip(i, "in"))
	if !ok {
		return match{}, false
	}
	sign, word := 1, " after"
	switch {
	case p.is(i, "in"): // "I read it in two days" is a duration
		if p.tense(i) == Past || p.is(next, "ago") || (d.Unit < Days && p.tense(i) != Future) {
			return match{}, false
		}
		next = p.skip(next, "time", "' time")
	case p.is(next, "ago"), p.is(next, "back") && !p.is(next+1, "to", "-"):
		sign, word, next = -1, " before", next+1
	case p.is(next, "from") && p.is(next+1, "now", "today"):
		next += 2
	case p.is(next, "away") && d.Unit >= Days:
		next++
	default:
		return match{}, false
	}
	m, _ := relative(d.from(p.today, sign), lowerFirst(d.Words)+word, next)
	if sign < 0 && p.is(next, "today") && !d.Vague {
		m.Period, m.next = DayOf(d.Unit.add(p.today, -int(d.Count))), next+1
	}
	if d.Unit < Days {
		m.Relation = ""
	}
	m.Offset, m.Vague = d, d.Vague
	return m, true
}

func lowerFirst(s string) string { return strings.ToLower(s[:1]) + s[1:] }

// lasting reads "for three years now", "over the past month" and "ten minutes".
func (p *parser) lasting(i int) (match, bool) {
	j := p.skip(i, "for")
	if p.is(j, "the", "these") && p.is(j+1, "past", "last", "next") || p.is(j, "past") {
		return p.window(p.skip(j, "the", "these"))
	}
	d, next, ok := p.quantity(j)
	if !ok || p.is(p.skip(next, "-"), "old", "olds", "ago") {
		return match{}, false
	}
	// "What a day", "one day I will" and "twice a week" measure nothing.
	if j == i && p.is(i, "a", "an", "one") && next == i+2 && !p.is(i-1, "been", "took", "takes", "take", "spent", "lasted", "after", "within", "in", "me", "us") {
		return match{}, false
	}
	m := match{Mention{Duration: d}, next}
	if d.Unit >= Days && (p.is(next, "now", "already") || (j > i || p.is(i-1, "been")) && p.perfect(i)) {
		m.Period, m.Relative, m.Since, m.Vague = d.from(p.today, -1), true, true, d.Vague
		m.Relation, m.next = lowerFirst(d.Words)+" before", p.skip(next, "now")
	}
	return m, true
}

// perfect reports a "have" or "has" earlier in the sentence that makes a
// duration reach the present.
func (p *parser) perfect(i int) bool {
	for j := i - 1; j >= i-reach && !p.endsSentence(j); j-- {
		w := p.word(j)
		if w == "been" && !p.is(j-1, "had", "i'd", "we'd") {
			return true
		}
		if (w == "have" || w == "has" || strings.HasSuffix(w, "'ve")) && (p.tenseOfWord(j+1) == Past || p.is(j+1, "known")) {
			return true
		}
	}
	return false
}

// window reads from the "past", "last" or "next" of "the past two weeks".
func (p *parser) window(i int) (match, bool) {
	d, next, ok := p.quantity(i + 1)
	if unit := units[p.word(i+1)]; !ok && calendarUnit(unit) && !p.is(i, "next") {
		d, next, ok = Duration{Count: 1, Unit: unit, Words: "a " + unit.String()}, i+2, true
	}
	if !ok || d.Unit < Days || p.is(next, "of") {
		return match{}, false
	}
	if d.Unit == Weekends && d.Count == 1 {
		return relative(weekends(p.today).choose(0, p.today, over), "the weekend before", next)
	}
	n, words := int(math.Ceil(d.Count)), strings.TrimPrefix(strings.TrimPrefix(d.Words, "a "), "few ")
	m, _ := relative(days(d.Unit.add(p.today, -n), p.today), "the "+words+" before", next)
	if p.is(i, "next") {
		m, _ = relative(days(p.today, d.Unit.add(p.today, n)), "the "+words+" after", next)
	}
	m.Duration, m.Vague = d, d.Vague
	return m, true
}
