package dates

import (
	"cmp"
	"strings"
	"time"
)

// A Precision is the grain at which a Period was named.
type Precision int

// The precisions. ByRange is any other run of days, such as "early March".
const (
	ByDay Precision = iota + 1
	ByWeekend
	ByWeek
	ByRange
	ByMonth
	BySeason
	ByYear
)

// A Period is a run of calendar days. Both ends are included and are at
// midnight UTC.
type Period struct {
	From, To  time.Time
	Precision Precision
}

// Day returns the calendar day of t in its own offset, at midnight UTC.
func Day(t time.Time) time.Time { return date(t.Date()) }

// DayOf returns the period that is just the calendar day of t.
func DayOf(t time.Time) Period { return Period{Day(t), Day(t), ByDay} }

// MonthOf returns the month that holds t.
func MonthOf(t time.Time) Period { return month(t.Year(), t.Month()) }

// YearOf returns the year that holds t.
func YearOf(t time.Time) Period { return year(t.Year()) }

// IsZero reports whether p is no period at all.
func (p Period) IsZero() bool { return p.Precision == 0 && p.From.IsZero() }

// Days is the number of days in p.
func (p Period) Days() int {
	if p.IsZero() {
		return 0
	}
	return DaysBetween(p.From, p.To) + 1
}

// Middle is the day halfway through p.
func (p Period) Middle() time.Time { return p.From.AddDate(0, 0, p.Days()/2) }

// Contains reports whether the calendar day of t is in p.
func (p Period) Contains(t time.Time) bool { return p.Overlaps(DayOf(t)) }

// Overlaps reports whether p and q share a day.
func (p Period) Overlaps(q Period) bool {
	return !p.IsZero() && !q.IsZero() && !p.From.After(q.To) && !q.From.After(p.To)
}

// side is -1 if p has ended by the day, 1 if it has yet to begin, and else 0.
func (p Period) side(day time.Time) int {
	return max(p.From.Compare(day), 0) + min(p.To.Compare(day), 0)
}

// DaysBetween counts calendar days from a to b; it is negative if b is earlier.
func DaysBetween(a, b time.Time) int {
	return int((Day(b).Unix() - Day(a).Unix()) / (24 * 60 * 60))
}

var coarseLayouts = map[Precision]string{ByYear: "2006", ByMonth: "2006-01", BySeason: "2006-01"}

// ISO writes p as 2024, 2024-03 or 2024-03-04, or two of those joined by a slash.
func (p Period) ISO() string {
	if p.IsZero() {
		return ""
	}
	layout := cmp.Or(coarseLayouts[p.Precision], time.DateOnly)
	return joinEnds(p.From.Format(layout), "/", p.To.Format(layout))
}

var seasonNames = [...]string{"winter", "spring", "summer", "autumn"}

// String writes p for a person: "14 July 2023", "3 to 9 May 2023", "July 2023",
// "summer 2022".
func (p Period) String() string {
	if p.IsZero() {
		return ""
	}
	from, to := "2 January 2006", "2 January 2006"
	sameYear := p.From.Year() == p.To.Year()
	switch {
	case p.Precision == ByYear:
		from, to = "2006", "2006"
	case p.Precision == BySeason:
		return seasonNames[p.From.Month()%12/3] + " " + joinEnds(p.From.Format("2006"), "/", p.To.Format("2006"))
	case p.Precision == ByMonth:
		from, to = "January 2006", "January 2006"
		if sameYear && p.From.Month() != p.To.Month() {
			from = "January"
		}
	case p.From.Equal(p.To):
	case sameYear && p.From.Month() == p.To.Month():
		from = "2"
	case sameYear:
		from = "2 January"
	}
	return joinEnds(p.From.Format(from), " to ", p.To.Format(to))
}

func joinEnds(from, sep, to string) string {
	if from == to {
		return from
	}
	return from + sep + to
}

// ParseISO reads what [Period.ISO] writes. A time of day is allowed and dropped.
func ParseISO(s string) (Period, bool) {
	first, second, isRange := strings.Cut(strings.TrimSpace(s), "/")
	from, ok := parseISOPoint(first)
	if !ok || !isRange {
		return from, ok
	}
	to, ok := parseISOPoint(second)
	if !ok || to.To.Before(from.From) {
		return Period{}, false
	}
	return join(from, to), true
}

func parseISOPoint(s string) (Period, bool) {
	if n := len(time.DateOnly); len(s) > n && (s[n] == 'T' || s[n] == ' ') {
		s = s[:n]
	}
	for layout, unit := range map[string]Unit{time.DateOnly: Days, "2006-01": Months, "2006": Years} {
		if t, err := time.Parse(layout, s); err == nil {
			return unit.around(t), true
		}
	}
	return Period{}, false
}

// join returns the period from the start of a to the end of b.
func join(a, b Period) Period {
	if a.Precision == b.Precision && (a.Precision == ByMonth || a.Precision == ByYear) {
		return Period{a.From, b.To, a.Precision}
	}
	return days(a.From, b.To)
}

func date(y int, m time.Month, d int) time.Time { return time.Date(y, m, d, 0, 0, 0, 0, time.UTC) }

func days(from, to time.Time) Period {
	if from.Equal(to) {
		return DayOf(from)
	}
	return Period{from, to, ByRange}
}

func month(y int, m time.Month) Period { return Period{date(y, m, 1), date(y, m+1, 0), ByMonth} }

func year(y int) Period { return Period{date(y, 1, 1), date(y, 12, 31), ByYear} }

// week returns Monday to Sunday around t.
func week(t time.Time) Period {
	monday := t.AddDate(0, 0, -(int(t.Weekday())+6)%7)
	return Period{monday, monday.AddDate(0, 0, 6), ByWeek}
}

// weekAround returns the seven days whose middle is t.
func weekAround(t time.Time) Period { return Period{t.AddDate(0, 0, -3), t.AddDate(0, 0, 3), ByWeek} }

// weekend returns the Saturday and Sunday that end the week of t.
func weekend(t time.Time) Period {
	sunday := week(t).To
	return Period{sunday.AddDate(0, 0, -1), sunday, ByWeekend}
}

// addMonths stays within the month it lands in: 31 March less one is in February.
func addMonths(t time.Time, n int) time.Time {
	m := month(t.Year(), t.Month()+time.Month(n))
	return m.From.AddDate(0, 0, min(t.Day(), m.To.Day())-1)
}
