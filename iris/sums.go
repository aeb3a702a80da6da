package iris

import (
	"cmp"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Models choose the right numbers far more often than they add them up rightly, so code redoes their sums.

const (
	numberPattern  = `\d+(?:,\d{3})*(?:\.\d+)?`
	operandPattern = `\p{Sc}?(\d{4}-\d\d-\d\d|` + numberPattern + `)( ?\pL+)?` // with its currency or unit
)

var (
	// A sum starts a clause or follows a word, so that no tail of a longer one, such as one with brackets, is taken for it.
	sumPattern  = regexp.MustCompile(`(?:^|\pL[.,:;]? \(?)(` + operandPattern + `(?: [-+*×] ` + operandPattern + `)+) = \p{Sc}?(` + numberPattern + `)`)
	termPattern = regexp.MustCompile(`(?:^| ([-+*×]) )` + operandPattern)
	anyNumber   = regexp.MustCompile(numberPattern + `(?:[-:,]\d+)*`)
)

// mendSums corrects the result of each sum that is written out in the working or
// the answer, and that result where the answer repeats it.
func mendSums(working, answer string) (_, _ string) {
	right := map[string]string{}
	mend := func(text string) string {
		return sumPattern.ReplaceAllStringFunc(text, func(sum string) string {
			parts := sumPattern.FindStringSubmatch(sum)
			stated, total := parts[len(parts)-1], evaluate(parts[1])
			// A result that is far out is likely to be in another unit.
			if off := math.Abs(total - valueOf(stated)); !(off >= 0.01 && off < total/2) {
				return sum
			}
			right[stated] = strconv.FormatFloat(math.Round(total*100)/100, 'f', -1, 64)
			return strings.TrimSuffix(sum, stated) + right[stated]
		})
	}
	if working = mend(working); sumPattern.MatchString(answer) {
		return working, mend(answer)
	}
	return working, anyNumber.ReplaceAllStringFunc(answer, func(n string) string {
		if mended, ok := right[n]; ok {
			return mended
		}
		return n
	})
}

// evaluate returns NaN for a sum whose terms have different units.
func evaluate(sum string) float64 {
	total, product, unit := 0.0, 0.0, ""
	for _, term := range termPattern.FindAllStringSubmatch(sum, -1) {
		if unit = cmp.Or(unit, term[3]); term[3] != "" && term[3] != unit {
			return math.NaN()
		}
		switch value := valueOf(term[2]); term[1] {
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
