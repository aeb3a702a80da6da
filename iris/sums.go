package iris

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Models choose the right numbers far more often than they add them up rightly, so code redoes
// their sums. It touches only the plainest, since any other may mean more than it writes out.

const (
	datePattern    = `\d{4}-\d\d-\d\d`
	numberPattern  = `\d+(?:,\d{3})*(?:\.\d+)?`
	operandPattern = `\p{Sc}?(` + datePattern + `|` + numberPattern + `)( ?\pL+)?` // with its currency or unit
)

var (
	clause = regexp.MustCompile(`(?m).+?(?:[.;:] |$)`)
	// plainSum matches a clause that ends in a sum and has no other number.
	plainSum = regexp.MustCompile(`^\D*?(?P<terms>` + operandPattern + `(?: [-+*×] ` + operandPattern + `)+) = \p{Sc}?(?P<result>` + numberPattern + `)(?P<unit> ?\pL+)?\W*$`)
	term     = regexp.MustCompile(`(?:^| ([-+*×]) )` + operandPattern)
	number   = regexp.MustCompile(numberPattern + `(?:[-:,]\d+)*`)
)

// mendSums corrects the result of each sum in the working or the answer, and that result where the answer repeats it.
func mendSums(working, answer string) (_, _ string) {
	right := map[string]string{}
	mend := func(text string) string {
		m := plainSum.FindStringSubmatch(text)
		if m == nil {
			return text
		}
		terms, stated := m[plainSum.SubexpIndex("terms")], m[plainSum.SubexpIndex("result")]
		total := evaluate(terms, m[plainSum.SubexpIndex("unit")])
		// A result that is far out is likely to be in another unit, and a difference may count both its ends.
		off := valueOf(stated) - total
		if !(math.Abs(off) >= 0.01 && math.Abs(off) < total/2) || off == 1 && strings.Contains(terms, " - ") {
			return text
		}
		right[stated] = strconv.FormatFloat(math.Round(total*100)/100, 'f', -1, 64)
		at := strings.LastIndex(text, stated)
		return text[:at] + right[stated] + text[at+len(stated):]
	}
	if working = clause.ReplaceAllStringFunc(working, mend); strings.Contains(answer, " = ") {
		return working, clause.ReplaceAllStringFunc(answer, mend)
	}
	return working, number.ReplaceAllStringFunc(answer, func(n string) string {
		defer delete(right, n) // the same number again is something else, such as a day
		return cmp.Or(right[n], n)
	})
}

// evaluate returns NaN if a term has another unit than the rest, or than the result.
func evaluate(terms, unit string) float64 {
	total, product := 0.0, 0.0
	for _, t := range term.FindAllStringSubmatch(terms, -1) {
		if strings.Contains(t[2], "-") {
			t[3] = " days"
		}
		if unit = cmp.Or(unit, t[3]); t[3] != "" && t[3] != unit {
			return math.NaN()
		}
		switch value := valueOf(t[2]); t[1] {
		case "*", "×":
			product *= value
		case "-":
			total, product = total+product, -value
		default:
			total, product = total+product, value
		}
	}
	return math.Abs(total + product)
}

// valueOf reads a number, or a date as a number of days.
func valueOf(text string) float64 {
	if day, err := time.Parse(time.DateOnly, text); err == nil {
		return float64(day.Unix() / (24 * 60 * 60))
	} else if value, err := strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64); err == nil {
		return value
	}
	return math.NaN()
}
