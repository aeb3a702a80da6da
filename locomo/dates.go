package locomo

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// A dateOrder says how to read a date such as 03/04/2024.
type dateOrder int

const (
	unknownOrder dateOrder = iota
	dayFirst
	monthFirst
)

var (
	errDate      = errors.New(`write it like "1:56 pm on 8 May, 2023" or "2023-05-08 13:56"`)
	errAmbiguous = errors.New("it could be day first or month first: write the month as a word, or the year first")
)

// sessionTimes reads the sessions' dates. An undated session gets the zero
// time. A date such as 03/04/2024 is read in the order that the conversation's
// other dates prove, and is an error if they prove none.
func sessionTimes(sessions []session) ([]time.Time, error) {
	texts := make([]string, len(sessions))
	fits := map[dateOrder]bool{dayFirst: true, monthFirst: true}
	for i, s := range sessions {
		if len(s.turns) == 0 {
			continue
		}
		text, err := s.date.optional()
		if err != nil {
			return nil, err
		}
		texts[i] = strings.TrimSpace(text)
		_, dayErr := parseTime(texts[i], dayFirst)
		_, monthErr := parseTime(texts[i], monthFirst)
		if (dayErr == nil) != (monthErr == nil) {
			fits[dayFirst] = fits[dayFirst] && dayErr == nil
			fits[monthFirst] = fits[monthFirst] && monthErr == nil
		}
	}
	order := unknownOrder
	if fits[dayFirst] && !fits[monthFirst] {
		order = dayFirst
	} else if fits[monthFirst] && !fits[dayFirst] {
		order = monthFirst
	}

	times := make([]time.Time, len(sessions))
	for i, text := range texts {
		if text == "" {
			continue
		}
		var err error
		if times[i], err = parseTime(text, order); err != nil {
			return nil, sessions[i].date.errorf("cannot read the date %.60q: %w", text, err)
		}
	}
	return times, nil
}

var (
	// The groups are hour, minute, second, a or p, and the offset from UTC.
	clockPattern = regexp.MustCompile(`(?:^|[^\d:.+])(\d{1,2})(?::(\d\d)(?::(\d\d)(?:[.,]\d+)?)?\s*(?:([ap])\.?m\b\.?)?|(?:\.(\d\d))?\s*([ap])\.?m\b\.?)\s*(?:z\b|utc|gmt)?\s*([+-]\d\d:?\d\d\b(?:\s|$))?`)
	dateWord     = regexp.MustCompile(`\d+|\pL+`)
	epochPattern = regexp.MustCompile(`^(\d{9,10})(?:\d{3}|\.\d+)?$`)
)

// parseTime reads a date with an optional time of day, in most English and
// numeric spellings. A time with no offset is UTC, whatever the machine's zone.
func parseTime(text string, order dateOrder) (time.Time, error) {
	if match := epochPattern.FindStringSubmatch(text); match != nil {
		return time.Unix(int64(number(match[1])), 0).UTC(), nil
	}
	text = strings.Join(strings.Fields(strings.ToLower(text)), " ")
	var clock time.Duration
	zone := time.UTC
	if at := clockPattern.FindStringSubmatchIndex(text); at != nil {
		m := clockPattern.FindStringSubmatch(text)
		hour, minute, second, half := number(m[1]), number(m[2]+m[5]), number(m[3]), m[4]+m[6]
		if hour > 23 || minute > 59 || second > 59 || half != "" && hour > 12 {
			return time.Time{}, errDate
		}
		if half != "" {
			hour %= 12
		}
		if half == "p" {
			hour += 12
		}
		clock = time.Duration(hour*3600+minute*60+second) * time.Second
		if offset := number(strings.ReplaceAll(strings.TrimSpace(m[7]), ":", "")); offset != 0 {
			zone = time.FixedZone("", offset/100*3600+offset%100*60)
		}
		text = text[:at[2]] + " " + text[at[1]:]
	}
	year, month, day, err := parseDate(text, order)
	if err != nil {
		return time.Time{}, err
	}
	date := time.Date(year, time.Month(month), day, 0, 0, 0, 0, zone)
	if year < 1000 || year > 9999 || int(date.Month()) != month || date.Day() != day {
		return time.Time{}, errDate
	}
	return date.Add(clock), nil
}

func parseDate(text string, order dateOrder) (year, month, day int, err error) {
	var digits []string
	for _, word := range dateWord.FindAllString(text, -1) {
		switch named := monthNamed(word); {
		case word[0] <= '9':
			digits = append(digits, word)
		case named != 0 && month == 0:
			month = named
		case !isFiller(word):
			return 0, 0, 0, errDate
		}
	}
	if len(digits) == 1 && len(digits[0]) == len("20230508") {
		digits = []string{digits[0][:4], digits[0][4:6], digits[0][6:]}
	}
	switch {
	case month != 0 && len(digits) == 2 && len(digits[0]) == 4:
		return number(digits[0]), month, number(digits[1]), nil
	case month != 0 && len(digits) == 2:
		return fullYear(digits[1]), month, number(digits[0]), nil
	case month != 0 || len(digits) != 3:
		return 0, 0, 0, errDate
	case len(digits[0]) == 4:
		return number(digits[0]), number(digits[1]), number(digits[2]), nil
	}
	day, month, year = number(digits[0]), number(digits[1]), fullYear(digits[2])
	switch {
	case order == monthFirst, order == unknownOrder && month > 12:
		day, month = month, day
	case order == unknownOrder && day <= 12 && day != month:
		return 0, 0, 0, errAmbiguous
	}
	return year, month, day, nil
}

func monthNamed(word string) int {
	for m := time.January; m <= time.December; m++ {
		if abbreviates(word, m.String()) {
			return int(m)
		}
	}
	return 0
}

func isFiller(word string) bool {
	for d := time.Sunday; d <= time.Saturday; d++ {
		if abbreviates(word, d.String()) {
			return true
		}
	}
	return strings.Contains(" on at of the st nd rd th t 年 月 日 ", " "+word+" ")
}

func abbreviates(word, name string) bool {
	return len(word) >= 3 && strings.HasPrefix(strings.ToLower(name), word)
}

// fullYear reads two digits as the time package does.
func fullYear(digits string) int {
	if t, err := time.Parse("06", digits); err == nil {
		return t.Year()
	}
	return number(digits)
}

// number is 0 for an empty string. Callers check the range.
func number(digits string) int {
	n, _ := strconv.Atoi(digits)
	return n
}
