package search

import (
	"math"
	"time"

	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
)

// A period is a date in the query. One that names no year is taken in that of the given day.
// It is not safe for concurrent use.
type period func(day int32) stretch

func newPeriod(m dates.Mention) period {
	year, asked := stretch{to: -1}, stretch{}
	return func(day int32) stretch {
		if day < year.from || day > year.to { // most days follow one of the same year
			at := midnightOf(day)
			year, asked = stretchOf(dates.YearOf(at)), stretchOf(question.PeriodNear(m, at))
		}
		return asked
	}
}

func stretchOf(p dates.Period) stretch { return stretch{dayNumber(p.From), dayNumber(p.To)} }

// noDay is that of an undated document.
var noDay = dayNumber(dates.Day(time.Time{}))

// A dayFit is how a day lies to the dates in the query, of which the nearest counts.
type dayFit struct {
	known bool    // it is not if either has no date
	after float64 // days; 0 if it is within one, negative if before
}

// dayOf measures the day of document i.
func (f *fit) dayOf(i int) (d dayFit) {
	for _, p := range f.periods {
		day := f.days[i]
		asked := p(day)
		if gap := float64(min(0, day-asked.from) + max(0, day-asked.to)); day != noDay && (!d.known || gap*gap < d.after*d.after) {
			d = dayFit{true, gap}
		}
	}
	return d
}

// near is 1 within a date, and fades within days.
func (d dayFit) near() float64 {
	const fade, reach = 2, 40
	if !d.known || math.Abs(d.after) > reach {
		return 0
	}
	return math.Exp(-math.Abs(d.after) / fade)
}

// happenedThen is the largest share of an event in a turn that lies within a date in the query.
func (f *fit) happenedThen(i int) (best float64) {
	for _, e := range f.eventsOf(i) {
		best = max(best, f.shareAsked(e))
	}
	return best
}

func (f *fit) shareAsked(e event) (best float64) {
	for _, p := range f.periods {
		asked := p(e.from)
		if shared := min(asked.to, e.to) - max(asked.from, e.from) + 1; shared > 0 {
			best = max(best, float64(shared)/float64(e.to-e.from+1))
		}
	}
	return best
}

// measureDays finds the documents that were said within the query's dates, and how well those fit each session.
func (f *fit) measureDays() {
	if len(f.periods) == 0 {
		return
	}
	credit := func(i int, fit float64) {
		if s := &f.sessions[f.sessionOf[i]]; fit > s.dated && f.mask.Has(i) && f.counts(i) {
			s.dated = fit
		}
	}
	f.saidThen = make(Mask, len(f.days))
	near := 0.0
	for i, day := range f.days {
		if i == 0 || day != f.days[i-1] {
			near = f.dayOf(i).near()
		}
		if near > 0 {
			f.saidThen[i] = near == 1
			credit(i, near)
		}
	}
	for _, e := range f.events {
		if share := f.shareAsked(e); share > 0 {
			credit(int(e.doc), share)
		}
	}
	fitting := 0.0 // how many sessions the query's dates fit
	for i := range f.sessions {
		fitting += f.sessions[i].dated
	}
	// Like a word, a date counts for less the more sessions it fits.
	all := float64(len(f.sessions) + 1)
	rarity := math.Log(all/max(1, fitting)) / math.Log(all)
	for i := range f.sessions {
		f.sessions[i].dated *= rarity
	}
}
