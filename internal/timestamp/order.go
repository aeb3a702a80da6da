package timestamp

import "time"

// An Order says how to read a date such as 03/04/24.
type Order string

// The orders. A date that starts with a four-digit year, or names its month, needs none.
const (
	Unknown    Order = ""
	DayFirst   Order = "dmy"
	MonthFirst Order = "mdy"
	YearFirst  Order = "ymd"
)

// A Survey gathers what the dates of one file say about their order.
type Survey struct {
	dayFirst, monthFirst, yearFirst reading
	first                           *Stamp
	firstVaries, lastVaries         bool
}

// A reading is how the dates fare in one order.
type reading struct {
	misfits, stepsBack int
	last               time.Time
}

func (r *reading) add(s Stamp, order Order) {
	t, err := s.Time(order)
	if err != nil {
		r.misfits++
		return
	}
	// A traveller's clock, or a late delivery, goes back by less.
	if r.last.Sub(t) > 3*24*time.Hour {
		r.stepsBack++
	}
	r.last = t
}

// Add takes the file's next date.
func (v *Survey) Add(s Stamp) {
	if !s.needsOrder {
		return
	}
	if v.first == nil {
		first := s
		v.first = &first
	}
	v.firstVaries = v.firstVaries || s.numbers[0] != v.first.numbers[0]
	v.lastVaries = v.lastVaries || s.numbers[2] != v.first.numbers[2]
	v.dayFirst.add(s, DayFirst)
	v.monthFirst.add(s, MonthFirst)
	v.yearFirst.add(s, YearFirst)
}

// Order returns the order that the dates prove, or Unknown. In a file that is
// known to be chronological, an order that alone keeps it so is proved too.
func (v *Survey) Order(chronological bool) Order {
	d, m := v.dayFirst, v.monthFirst
	bothFit := chronological && d.misfits == 0 && m.misfits == 0
	switch {
	case d.misfits == 0 && m.misfits > 0, bothFit && d.stepsBack == 0 && m.stepsBack > 0:
		return DayFirst
	case m.misfits == 0 && d.misfits > 0, bothFit && m.stepsBack == 0 && d.stepsBack > 0:
		return MonthFirst
	}
	return Unknown
}

// MayBeYearFirst reports whether dates such as 24/03/10 and 24/03/11 are as
// likely to be two days of one year as one day of two years.
func (v *Survey) MayBeYearFirst() bool {
	y := v.yearFirst
	return y.misfits == 0 && y.stepsBack == 0 && v.lastVaries &&
		(!v.firstVaries || v.dayFirst.misfits+v.dayFirst.stepsBack > 0 && v.monthFirst.misfits+v.monthFirst.stepsBack > 0)
}
