package dates

import "time"

// A recurring period, such as June or Friday, is a function from the number of
// a year or week to the period within it.
type recurring func(n int) Period

// choose picks an occurrence near number n. In the past it is the latest that
// has begun, in the future the first that has not ended, and else the nearest.
func (r recurring) choose(n int, today time.Time, t Tense) Period {
	before, after := r.last(n, func(c Period) bool { return !c.From.After(today) }),
		r.first(n, func(c Period) bool { return !c.To.Before(today) })
	if t == Past || (t == Present && DaysBetween(before.To, today) <= DaysBetween(today, after.From)) {
		return before
	}
	return after
}

// previous is the latest occurrence that has ended.
func (r recurring) previous(n int, today time.Time) Period {
	return r.last(n, func(c Period) bool { return c.To.Before(today) })
}

// upcoming is the first occurrence that has not begun.
func (r recurring) upcoming(n int, today time.Time) Period {
	return r.first(n, func(c Period) bool { return c.From.After(today) })
}

// leapGap is the most years from one 29 February to the next.
const leapGap = 8

func (r recurring) last(n int, ok func(Period) bool) Period  { return r.scan(n+1, -1, ok) }
func (r recurring) first(n int, ok func(Period) bool) Period { return r.scan(n-1, 1, ok) }

func (r recurring) scan(from, step int, ok func(Period) bool) Period {
	for k := range leapGap + 2 {
		if c := r(from + k*step); !c.IsZero() && ok(c) {
			return c
		}
	}
	return Period{}
}
