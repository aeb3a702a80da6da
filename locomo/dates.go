package locomo

import (
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/timestamp"
)

// sessionTimes reads the sessions' dates. An undated session gets the zero
// time. A date such as 03/04/2024 is read in the order that the conversation's
// other dates prove, and is an error if they prove none.
func sessionTimes(sessions []session) ([]time.Time, error) {
	texts := make([]string, len(sessions))
	var survey timestamp.Survey
	var unordered int // a session whose date needs an order
	for i, s := range sessions {
		if len(s.turns) == 0 {
			continue
		}
		text, err := s.date.optional()
		if err != nil {
			return nil, err
		}
		texts[i] = strings.TrimSpace(text)
		if stamp, err := timestamp.Parse(text); err == nil {
			survey.Add(stamp)
			if stamp.NeedsOrder() {
				unordered = i
			}
		}
	}
	if survey.MayBeYearFirst() {
		return nil, sessions[unordered].date.errorf("%.60q may start with its year: write the year in four digits", texts[unordered])
	}

	times := make([]time.Time, len(sessions))
	for i, text := range texts {
		if text == "" {
			continue
		}
		var err error
		if times[i], err = timestamp.Read(text, survey.Order(false)); err != nil {
			return nil, sessions[i].date.errorf("cannot read the date %.60q: %w", text, err)
		}
	}
	return times, nil
}
