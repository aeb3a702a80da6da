package importer

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/records"
	"github.com/evimem-go/evimem/internal/timestamp"
)

// timeOf joins a date and a time that stand in two columns.
func timeOf(r records.Record) string {
	date, clock := r.Text("date"), r.Text("time")
	if slices.Contains([]string{"n/a", "na", "nan", "nat", "null", "none", "-"}, strings.ToLower(clock)) {
		clock = ""
	}
	if date == "" || clock == "" {
		return date + clock
	}
	if _, err := timestamp.Parse(clock); err == nil {
		return clock
	}
	// A spreadsheet may give the day as its number, or with the time 00:00:00.
	if stamp, err := timestamp.Parse(date); err == nil && stamp.Kind == timestamp.WallClock && !stamp.NeedsOrder() {
		if day, err := stamp.Time(timestamp.Unknown); err == nil && day.Equal(day.Truncate(24*time.Hour)) {
			date = day.Format(time.DateOnly)
		}
	}
	return date + " " + clock
}

func (d *draft) setTime(written string) (err error) {
	if d.written = written; written == "" {
		return nil
	}
	if d.stamp, err = timestamp.Parse(written); err != nil {
		return d.badTime(err)
	}
	return nil
}

func (d *draft) badTime(err error) error {
	return fmt.Errorf("line %d: cannot read the time %.60q: %w", d.line, d.written, err)
}

func (j *job) dateOrder(drafts []draft, chronological bool) (timestamp.Order, error) {
	if j.opts.DateOrder != "" {
		return timestamp.Order(j.opts.DateOrder), nil
	}
	var survey timestamp.Survey
	proofs := map[timestamp.Order]*draft{}
	for i := range drafts {
		d := &drafts[i]
		if d.written == "" {
			continue
		}
		survey.Add(d.stamp)
		var alone timestamp.Survey
		alone.Add(d.stamp)
		if order := alone.Order(false); proofs[order] == nil {
			proofs[order] = d
		}
	}
	day, month := proofs[timestamp.DayFirst], proofs[timestamp.MonthFirst]
	switch {
	case survey.MayBeYearFirst():
		d := cmp.Or(day, month, proofs[timestamp.Unknown])
		return "", fmt.Errorf("line %d: %.60q may start with its year: %w", d.line, d.written, ErrDateOrder)
	case day != nil && month != nil:
		return "", fmt.Errorf("line %d has the day first (%.60q), but line %d the month (%.60q): write the dates one way", day.line, day.written, month.line, month.written)
	}
	return survey.Order(chronological), nil
}

func (d *draft) wrongDate(order timestamp.Order, err error) error {
	if errors.Is(err, timestamp.ErrAmbiguous) {
		return fmt.Errorf("line %d: %.60q could be day first or month first, and no other date settles it: %w", d.line, d.written, ErrDateOrder)
	}
	if order != timestamp.Unknown {
		return d.badTime(fmt.Errorf("there is no such day in the order %s", order))
	}
	return d.badTime(errors.New("there is no such day"))
}

// inZone moves a time that was read as UTC to the zone, unless it has its own offset.
func inZone(t time.Time, kind timestamp.Kind, zone *time.Location) time.Time {
	if zone == nil || kind == timestamp.Offset {
		return t
	}
	if kind == timestamp.WallClock {
		// In an hour that the clocks skipped, this still keeps the day and time as written.
		_, offset := time.Date(t.Year(), t.Month(), t.Day(), t.Hour(), t.Minute(), t.Second(), 0, zone).Zone()
		return t.Add(-time.Duration(offset) * time.Second).In(time.FixedZone("", offset))
	}
	_, offset := t.In(zone).Zone()
	return t.In(time.FixedZone("", offset))
}
