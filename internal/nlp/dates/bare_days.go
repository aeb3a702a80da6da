package dates

import (
	"regexp"
	"strconv"
	"time"
)

// The day must end its phrase, as it does not in "on the 3rd floor".
var bareDay = regexp.MustCompile(`(?i)\b(?:on|by|until|till|from) (the (\d{1,2})(?:st|nd|rd|th))(?: (?:at|and|but|so|for|with|to)\b|\s*(?:[^\pL\pN\s]|$))`)

// BareDays finds days that are given without their month, as in "back on the
// 20th". Each is the last such day in the past tense, and otherwise the next.
func BareDays(text string, said time.Time) []Mention {
	if said.IsZero() {
		return nil
	}
	var found []Mention
	matches, step := bareDay.FindAllStringSubmatchIndex(text, -1), 1
	if len(matches) > 0 && TenseOf(text) == Past {
		step = -1
	}
	for _, m := range matches {
		n, _ := strconv.Atoi(text[m[4]:m[5]])
		if n < 1 || n > 31 {
			continue
		}
		day := Day(said)
		for day.Day() != n {
			day = day.AddDate(0, 0, step)
		}
		found = append(found, Mention{Text: text[m[2]:m[3]], Start: m[2], End: m[3], Period: DayOf(day), Relative: true})
	}
	return found
}
