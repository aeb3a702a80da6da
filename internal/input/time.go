package input

import (
	"cmp"
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

var (
	// ErrBadTime is the error for text that is no date, or no date that exists.
	ErrBadTime = errors.New(`write it like "1:56 pm on 8 May, 2023" or "2023-05-08 13:56"`)
	// ErrAmbiguousDate is the error for a date such as 03/04/2024 in an unknown order.
	ErrAmbiguousDate = errors.New("it could be day first or month first: write the month as a word, or the year first")
	// ErrHijri is the error for a date in the Islamic calendar, whose months differ between countries.
	ErrHijri = errors.New("it is a Hijri date: export it with the Gregorian calendar")
)

// A StampKind says how much a stamp tells of where it was written.
type StampKind int

// The kinds of stamp.
const (
	WallClock StampKind = iota // it has no offset, and is read as UTC
	Instant                    // a count from the Unix epoch, shown in UTC
	Offset                     // it has its own offset
)

// A Stamp is a date and time that was parsed, but whose day and month may
// still depend on a [DateOrder].
type Stamp struct {
	Kind        StampKind
	numbers     [3]int // as written if needsOrder, else year, month and day
	needsOrder  bool
	anyCalendar bool // its year tells which calendar it is in
	recent      bool // see [Stamp.Recent]
	clock       time.Duration
	offset      int // seconds east of UTC
}

// ReadTime is [ParseStamp] followed by [Stamp.Time].
func ReadTime(text string, order DateOrder) (time.Time, error) {
	stamp, err := ParseStamp(text)
	if err != nil {
		return time.Time{}, err
	}
	return stamp.Time(order)
}

// maxStampLength is far above the longest spelling, and keeps the work on other text small.
const maxStampLength = 200

// ParseStamp reads a date with an optional time of day and offset, a count of
// seconds or their thousandths, millionths or billionths from the Unix epoch,
// or a spreadsheet's count of days.
func ParseStamp(text string) (Stamp, error) {
	if text = strings.TrimSpace(text); len(text) > maxStampLength {
		return Stamp{}, ErrBadTime
	}
	if t, err := time.ParseInLocation(time.RFC3339, text, time.UTC); err == nil {
		// The time package reads an offset of 24 hours, but cannot write it as JSON.
		if _, offset := t.Zone(); max(offset, -offset) >= 24*60*60 {
			return Stamp{}, ErrBadTime
		}
		return stampOf(t, Offset), nil
	}
	if stamp, ok := parseCount(text); ok {
		return stamp, nil
	}
	return parseWritten(text)
}

func stampOf(t time.Time, kind StampKind) Stamp {
	year, month, day := t.Date()
	_, offset := t.Zone()
	midnight := time.Date(year, month, day, 0, 0, 0, 0, t.Location())
	return Stamp{Kind: kind, numbers: [3]int{year, int(month), day}, clock: t.Sub(midnight), offset: offset}
}

var countPattern = regexp.MustCompile(`^(\d+)(?:[.,](\d+))?([eE]\+?\d\d?)?$`)

func parseCount(text string) (Stamp, bool) {
	m := countPattern.FindStringSubmatch(text)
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

// NeedsOrder reports a date such as 03/04/24, which a [DateOrder] must explain.
func (s Stamp) NeedsOrder() bool { return s.needsOrder }

// Recent returns the stamp as one that was written since 2009, so that the
// year 67 is the Buddhist 2567.
func (s Stamp) Recent() Stamp {
	s.recent = true
	return s
}

// Time returns the time that the stamp means. Under the order [UnknownOrder], a
// date is read only if it can mean one day alone. Buddhist and Persian dates
// are known by their years.
func (s Stamp) Time(order DateOrder) (time.Time, error) {
	year, month, day, err := s.date(order)
	switch written := max(s.numbers[0], s.numbers[2]); {
	case s.anyCalendar && written >= 1420 && written < 1500:
		err = ErrHijri
	case err != nil || !s.anyCalendar:
	case s.recent && s.needsOrder && order != YearFirst && s.numbers[2] >= 52 && s.numbers[2] < 100:
		year = 2500 + s.numbers[2] - buddhistEra
	case year >= 2400 && year < 2700:
		year -= buddhistEra
	case year >= 1300 && year < 1420:
		year, month, day = fromPersian(year, month, day)
	}
	date := s.midnight(year, month, day)
	if err != nil || year < 1000 || year > 9999 || int(date.Month()) != month || date.Day() != day {
		return time.Time{}, cmp.Or(err, ErrBadTime)
	}
	return date.Add(s.clock), nil
}

// Literal is [Stamp.Time] with the numbers taken as Gregorian, whatever their calendar.
func (s Stamp) Literal(order DateOrder) time.Time {
	year, month, day, _ := s.date(order) // Time reports it
	return s.midnight(year, month, day).Add(s.clock)
}

func (s Stamp) date(order DateOrder) (year, month, day int, err error) {
	switch a, b, c := s.numbers[0], s.numbers[1], s.numbers[2]; {
	case !s.needsOrder:
		return a, b, c, nil
	case order == YearFirst:
		return fullYear(a), b, c, nil
	case order == MonthFirst, order == UnknownOrder && b > 12:
		return fullYear(c), a, b, nil
	case order == UnknownOrder && a <= 12 && a != b && a > 0 && b > 0:
		return 0, 0, 0, ErrAmbiguousDate
	default:
		return fullYear(c), b, a, nil
	}
}

func (s Stamp) midnight(year, month, day int) time.Time {
	return time.Date(year, time.Month(month), day, 0, 0, 0, 0, FixedZone(s.offset))
}

// FixedZone is the nameless zone so many seconds east of UTC, or UTC itself.
func FixedZone(offset int) *time.Location {
	if offset == 0 {
		return time.UTC
	}
	return time.FixedZone("", offset)
}

const buddhistEra = 543

// fromPersian returns zeros for a day that the Persian calendar lacks. Its
// first six months have 31 days, and 8 of 33 years are leap years.
func fromPersian(year, month, day int) (int, int, int) {
	daysBefore := func(year int) int { return 365*year + (8*year+21)/33 }
	inYear := 30*(month-1) + min(month-1, 6) + day - 1
	if month < 1 || month > 12 || day < 1 || day > 31 || day == 31 && month > 6 || inYear >= daysBefore(year+1)-daysBefore(year) {
		return 0, 0, 0
	}
	t := time.Date(2024, time.March, 20+daysBefore(year)-daysBefore(1403)+inYear, 0, 0, 0, 0, time.UTC)
	return t.Year(), int(t.Month()), t.Day()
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
	return time.Duration(number((digits + "000000000")[:9]))
}

// A DateOrder says how to read a date such as 03/04/24.
type DateOrder string

// The orders. A date that starts with a four-digit year, or names its month, needs none.
const (
	UnknownOrder DateOrder = ""
	DayFirst     DateOrder = "dmy"
	MonthFirst   DateOrder = "mdy"
	YearFirst    DateOrder = "ymd"
)

// OrderClues gathers what the dates of one file say about their order.
type OrderClues struct {
	dayFirst, monthFirst, yearFirst reading
	first                           Stamp
	firstVaries, lastVaries         bool
}

// A reading is how the dates fare in one order.
type reading struct {
	misfits, stepsBack int
	last               time.Time
}

func (r *reading) add(s Stamp, order DateOrder) {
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
func (v *OrderClues) Add(s Stamp) {
	if !s.needsOrder {
		return
	}
	v.first = cmp.Or(v.first, s)
	v.firstVaries = v.firstVaries || s.numbers[0] != v.first.numbers[0]
	v.lastVaries = v.lastVaries || s.numbers[2] != v.first.numbers[2]
	v.dayFirst.add(s, DayFirst)
	v.monthFirst.add(s, MonthFirst)
	v.yearFirst.add(s, YearFirst)
}

// Order returns the order that the dates prove, or UnknownOrder. In a file that is
// known to be chronological, an order that alone keeps it so is proved too.
func (v *OrderClues) Order(chronological bool) DateOrder {
	d, m := v.dayFirst, v.monthFirst
	bothFit := chronological && d.misfits == 0 && m.misfits == 0
	switch {
	case d.misfits == 0 && m.misfits > 0, bothFit && d.stepsBack == 0 && m.stepsBack > 0:
		return DayFirst
	case m.misfits == 0 && d.misfits > 0, bothFit && m.stepsBack == 0 && d.stepsBack > 0:
		return MonthFirst
	}
	return UnknownOrder
}

// MayBeYearFirst reports whether dates such as 24/03/10 and 24/03/11 are as
// likely to be two days of one year as one day of two years.
func (v *OrderClues) MayBeYearFirst() bool {
	y := v.yearFirst
	return y.misfits == 0 && y.stepsBack == 0 && v.lastVaries &&
		(!v.firstVaries || v.dayFirst.misfits+v.dayFirst.stepsBack > 0 && v.monthFirst.misfits+v.monthFirst.stepsBack > 0)
}

var (
	// respellings turn other ways to write a clock into the usual one.
	respellings = []struct {
		pattern *regexp.Regexp
		with    string
	}{
		{regexp.MustCompile(`^(\d{8})[t _]?(\d\d)(\d\d)(\d\d)`), "$1 $2:$3:$4"},
		{regexp.MustCompile(`^(\d+[./-] ?\d+[./-] ?\d+\D+\d\d?)\.(\d\d)\.(\d\d)`), "$1:$2:$3"},
		{regexp.MustCompile(`^(\d+[./-] ?\d+[./-] ?\d+\D+\d\d?)(?:\.| ?h ?)(\d\d)`), "$1:$2"},
		{regexp.MustCompile(`\b(\d\d?)\.(\d\d ?[ap]m\b)`), "$1:$2"},
		{regexp.MustCompile(`\b(\d\d?)( ?[ap]m\b)`), "$1:00$2"},
	}
	halfOfDay = strings.NewReplacer("a.m.", "am", "p.m.", "pm", "a. m.", "am", "p. m.", "pm", "a.m", "am", "p.m", "pm", "π.μ.", "am", "μ.μ.", "pm", "ق.ظ", "am", "ب.ظ", "pm")
	// A zone's name after the offset is dropped. The groups are what stands before, hour, minute,
	// second, its fraction, am or pm, and the offset's sign, hours and minutes.
	clockPattern = regexp.MustCompile(`(^|[^\d:+])(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)? ?([ap]m)?(?: ?(?:utc|gmt)? ?([+-])(\d\d?):?(\d\d)?(?:$| ?[(\[].*| [a-z]{3,5}$| ))?`)
)

func parseWritten(text string) (Stamp, error) {
	text = halfOfDay.Replace(strings.Join(strings.Fields(strings.Map(plainRune, text)), " "))
	for _, r := range respellings {
		if !strings.Contains(text, ":") {
			text = r.pattern.ReplaceAllString(text, r.with)
		}
	}
	clock := make([]string, 9)
	if m := clockPattern.FindStringSubmatch(text); m != nil {
		clock, text = m[1:], strings.Replace(text, m[0], m[1]+" "+m[6]+" ", 1)
	}

	var s Stamp
	hour, month := number(clock[1]), 0
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Mark) }) {
		offset, isZone := zones[word]
		switch from, isHalf := dayParts[word]; {
		case isHalf && clock[1] != "":
			if hour > 12 && (hour < from || hour > 23) || hour > 12 && word == "am" {
				return s, ErrBadTime
			}
			hour = (from + (hour-from+24)%12) % 24
		case isZone:
			s.Kind, s.offset = Offset, offset*60*60
		case month == 0 && monthNamed(word) != 0:
			month = monthNamed(word)
		case !slices.Contains(fillers, word) && !abbreviates(word, weekdays):
			return s, ErrBadTime
		}
	}
	minute, second := number(clock[2]), number(clock[3])
	if hour > 23 || minute > 59 || second > 59 || number(clock[7]) > 23 || number(clock[8]) > 59 {
		return s, ErrBadTime
	}
	s.clock = time.Duration((hour*60+minute)*60+second)*time.Second + nanoseconds(clock[4])
	if sign := clock[6]; sign != "" {
		s.Kind, s.offset = Offset, (number(sign+clock[7])*60+number(sign+clock[8]))*60
	}
	s.anyCalendar = s.Kind == WallClock
	return s, s.setDate(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsDigit(r) }), month)
}

// setDate takes the date's numbers as written, and its month if that was a word.
func (s *Stamp) setDate(digits []string, month int) error {
	if len(digits) == 1 && len(digits[0]) == len("20230508") {
		digits = []string{digits[0][:4], digits[0][4:6], digits[0][6:]}
	}
	switch {
	case slices.ContainsFunc(digits, func(d string) bool { return len(d) > 4 }):
		return ErrBadTime
	case month != 0 && len(digits) == 2 && len(digits[0]) == 4:
		s.numbers = [3]int{number(digits[0]), month, number(digits[1])}
	case month != 0 && len(digits) == 2 && len(digits[1]) > 1:
		s.numbers = [3]int{fullYear(number(digits[1])), month, number(digits[0])}
	case month == 0 && len(digits) == 3 && (len(digits[0]) == 4 || len(digits[2]) > 1):
		s.numbers, s.needsOrder = [3]int{number(digits[0]), number(digits[1]), number(digits[2])}, len(digits[0]) < 4
	default:
		return ErrBadTime
	}
	return nil
}

// plainRune lowers letters, drops invisible marks and makes any digit ASCII.
func plainRune(r rune) rune {
	switch {
	case r <= unicode.MaxASCII:
	case unicode.Is(unicode.Cf, r):
		return -1
	case r == '−':
		return '-'
	case unicode.IsDigit(r):
		zero := r // each script's digits stand in order, in runs of ten
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	}
	return unicode.ToLower(r)
}

// dayParts gives the first of the twelve hours that a word beside a clock can mean.
var dayParts = map[string]int{
	"am": 0, "vorm": 0, "morgens": 0, "vormittags": 0, "上午": 0, "凌晨": 0, "清晨": 0, "早上": 0, "午前": 0, "오전": 0, "ص": 0,
	"pm": 12, "nachm": 12, "abends": 12, "nachmittags": 12, "下午": 12, "傍晚": 12, "晚上": 12, "午後": 12, "오후": 12, "م": 12,
	"morning": 0, "manhã": 0, "madrugada": 0, "mañana": 0, "öö": 0, "सुबह": 0, "पूर्वाह्न": 0, "утра": 0, "pagi": 0, "pg": 0, "sa": 0, "fm": 0, "dop": 0, "قبلازظهر": 0,
	"afternoon": 12, "evening": 12, "tarde": 12, "ös": 12, "शाम": 12, "अपराह्न": 12, "вечера": 12, "sore": 12, "ptg": 12, "ch": 12, "em": 12, "odp": 12, "بعدازظهر": 12,
	"mittags": 6, "中午": 6, "noon": 6, "mediodía": 6, "दोपहर": 6, "дня": 6, "siang": 6,
	"nachts": 18, "night": 18, "midnight": 18, "noite": 18, "noche": 18, "रात": 18, "ночи": 18, "malam": 18,
}

// zones gives hours east of UTC. BST, CST and IST are left out: each names several zones.
var zones = map[string]int{
	"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "eet": 2, "eest": 3, "jst": 9, "kst": 9, "aest": 10, "aedt": 11,
	"edt": -4, "est": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8,
}

// months are in English, German, French, Spanish, Portuguese, Italian and Dutch.
var months = [12][]string{
	{"january", "januar", "janvier", "enero", "janeiro", "gennaio", "januari"},
	{"february", "février", "febrero", "fevereiro", "febbraio", "februari"},
	{"march", "märz", "mars", "marzo", "março", "maart", "mrt"},
	{"april", "avril", "abril", "aprile"},
	{"may", "mai", "mayo", "maio", "maggio", "mei"},
	{"june", "juin", "junio", "junho", "giugno"},
	{"july", "juillet", "julio", "julho", "luglio"},
	{"augustus", "août", "agosto"},
	{"september", "septembre", "septiembre", "setembro", "settembre"},
	{"october", "oktober", "octobre", "octubre", "outubro", "ottobre"},
	{"november", "novembre", "noviembre", "novembro"},
	{"december", "dezember", "décembre", "diciembre", "dezembro", "dicembre"},
}

// monthNamed returns the month that word alone can stand for, or 0.
func monthNamed(word string) (month int) {
	for i, names := range months {
		if abbreviates(word, names) {
			if month != 0 {
				return 0
			}
			month = i + 1
		}
	}
	return month
}

var (
	weekdays = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")
	fillers  = strings.Fields("on at in of the st nd rd th t de da del la à às um om uhr kl klo г ч น 年 月 日 년 월 일")
)

// abbreviates reports whether word is three or more letters of one of the names.
func abbreviates(word string, names []string) bool {
	return len(word) >= 3 && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, word) })
}
