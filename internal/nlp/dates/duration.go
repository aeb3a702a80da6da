package dates

import (
	"math"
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
	hedges      = []string{"about", "around", "almost", "nearly", "roughly", "approximately", "just over", "just under",
		"a little over", "a bit over", "well over", "over", "more than", "less than", "at least", "close to", "like", "only", "exactly"}
)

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
		return Period{reached.AddDate(0, 0, -3), reached.AddDate(0, 0, 3), ByWeek}
	}
	return d.Unit.around(reached)
}
