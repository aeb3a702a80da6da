// Package timestamp reads a date and time as people and their programs write
// it. Nothing here depends on the machine's zone or clock.
package timestamp

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var (
	// ErrUnreadable is the error for text that is no date, or no date that exists.
	ErrUnreadable = errors.New(`write it like "1:56 pm on 8 May, 2023" or "2023-05-08 13:56"`)
	// ErrAmbiguous is the error for a date such as 03/04/2024 in an unknown order.
	ErrAmbiguous = errors.New("it could be day first or month first: write the month as a word, or the year first")
)

// A Kind says how much a stamp tells of where it was written.
type Kind int

// The kinds of stamp.
const (
	WallClock Kind = iota // it has no offset, and is read as UTC
	Instant               // a count from the Unix epoch, shown in UTC
	Offset                // it has its own offset
)

// A Stamp is a date and time that was parsed, but whose day and month may
// still depend on an [Order].
type Stamp struct {
	Kind       Kind
	numbers    [3]int // as written if needsOrder, else year, month and day
	needsOrder bool
	clock      time.Duration
	offset     int // seconds east of UTC
}

// Read is [Parse] followed by [Stamp.Time].
func Read(text string, order Order) (time.Time, error) {
	stamp, err := Parse(text)
	if err != nil {
		return time.Time{}, err
	}
	return stamp.Time(order)
}

// maxLength is far above the longest spelling, and keeps the work on other text small.
const maxLength = 200

// Parse reads a date with an optional time of day and offset, a count of
// seconds or their thousandths, millionths or billionths from the Unix epoch,
// or a spreadsheet's count of days.
func Parse(text string) (Stamp, error) {
	if text = strings.TrimSpace(text); len(text) > maxLength {
		return Stamp{}, ErrUnreadable
	}
	if t, err := time.ParseInLocation(time.RFC3339, text, time.UTC); err == nil {
		// The time package reads an offset of 24 hours, but cannot write it as JSON.
		if _, offset := t.Zone(); max(offset, -offset) >= 24*60*60 {
			return Stamp{}, ErrUnreadable
		}
		return stampOf(t, Offset), nil
	}
	if stamp, ok := parseCount(text); ok {
		return stamp, nil
	}
	return parseWritten(text)
}

func stampOf(t time.Time, kind Kind) Stamp {
	year, month, day := t.Date()
	_, offset := t.Zone()
	midnight := time.Date(year, month, day, 0, 0, 0, 0, t.Location())
	return Stamp{Kind: kind, numbers: [3]int{year, int(month), day}, clock: t.Sub(midnight), offset: offset}
}

var count = regexp.MustCompile(`^(\d+)(?:[.,](\d+))?([eE]\+?\d\d?)?$`)

func parseCount(text string) (Stamp, bool) {
	m := count.FindStringSubmatch(text)
	if m == nil {
		return Stamp{}, false
	}
	whole, fraction := m[1], m[2]
	value, _ := strconv.ParseFloat(whole+"."+fraction+m[3], 64) // the pattern admits only numbers
	if m[3] != "" {
		if len(whole+fraction) < len("17100000") {
			return Stamp{}, false // a spreadsheet rounded it to days or worse
		}
		whole, fraction, _ = strings.Cut(strconv.FormatFloat(value, 'f', -1, 64), ".")
	}
	switch len(whole) {
	case 5:
		const unixDay = 25569 // in a spreadsheet's count
		seconds := math.Round((value - unixDay) * 24 * 60 * 60)
		return stampOf(time.Unix(int64(seconds), 0).UTC(), WallClock), value >= unixDay && value < 3*unixDay
	case 9, 10, 13, 16, 19:
		split := min(len(whole), 10)
		return stampOf(time.Unix(int64(number(whole[:split])), int64(nanoseconds(whole[split:]+fraction))).UTC(), Instant), true
	}
	return Stamp{}, false
}

// NeedsOrder reports a date such as 03/04/24, which an [Order] must explain.
func (s Stamp) NeedsOrder() bool { return s.needsOrder }

// Time returns the time that the stamp means. Under the order [Unknown], a
// date is read only if it can mean one day alone.
func (s Stamp) Time(order Order) (time.Time, error) {
	year, month, day := s.numbers[0], s.numbers[1], s.numbers[2]
	if s.needsOrder {
		a, b, c := year, month, day
		switch {
		case order == YearFirst:
			year, month, day = fullYear(a), b, c
		case order == MonthFirst, order == Unknown && b > 12:
			year, month, day = fullYear(c), a, b
		case order == Unknown && a <= 12 && a != b && a > 0 && b > 0:
			return time.Time{}, ErrAmbiguous
		default:
			year, month, day = fullYear(c), b, a
		}
	}
	zone := time.UTC
	if s.offset != 0 {
		zone = time.FixedZone("", s.offset)
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, zone)
	if year < 1000 || year > 9999 || int(date.Month()) != month || date.Day() != day {
		return time.Time{}, ErrUnreadable
	}
	return date.Add(s.clock), nil
}

// fullYear reads two digits as the time package does.
func fullYear(year int) int {
	switch {
	case year < 69:
		return 2000 + year
	case year < 100:
		return 1900 + year
	}
	return year
}

// number is 0 for an empty string. Callers check the range.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}

// nanoseconds reads the digits after a second's decimal point.
func nanoseconds(digits string) time.Duration {
	if digits == "" {
		return 0
	}
	return time.Duration(number(fmt.Sprintf("%.9s", digits+"00000000")))
}
