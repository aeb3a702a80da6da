package names

import (
	"strings"

	"github.com/xrash/smetrics"
)

// Nearest returns the first of the choices that is fewest slips from what was
// typed, or "" if none is near. A dotted choice also goes by its last part.
func Nearest(typed string, choices []string) (nearest string) {
	const longest = 100 // the distance takes quadratic time
	if len(typed) > longest {
		return ""
	}
	tooFar := 1 + min(len(typed)/3, 2)
	for _, choice := range choices {
		for _, spelling := range []string{choice, choice[strings.LastIndex(choice, ".")+1:]} {
			if slips := smetrics.WagnerFischer(strings.ToLower(typed), spelling, 1, 1, 1); slips < tooFar {
				nearest, tooFar = choice, slips
			}
		}
	}
	return nearest
}
