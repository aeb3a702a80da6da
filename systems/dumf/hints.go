package dumf

import (
	"fmt"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/dates"
	"github.com/evimem-go/evimem/memory"
)

// hints does the counting and the calendar arithmetic that a question of the
// kind may need, over the evidence that is shown.
func hints(k kind, q memory.Question, evidence []memory.Evidence) []string {
	switch k {
	case counting:
		return countHint(q, evidence)
	case temporal:
		events := eventsOf(evidence)
		return append(dayHints(q, events), nextHint(q, events)...)
	}
	return nil
}

// countHint lists the objects of the triples whose subject and verb the question has.
func countHint(q memory.Question, evidence []memory.Evidence) []string {
	asked := nlp.Terms(nlp.ThirdPerson(q.Text, q.Asker, ""))
	inQuestion := func(text string) bool {
		terms := nlp.Terms(text)
		return len(terms) > 0 && slices.Contains(asked, terms[0])
	}
	var objects []string
	for _, e := range evidence {
		for _, f := range e.Facts {
			if f.Predicate != states && inQuestion(f.Subject) && inQuestion(f.Predicate) && !slices.Contains(objects, f.Object) {
				objects = append(objects, f.Object)
			}
		}
	}
	if len(objects) == 0 {
		return nil
	}
	return []string{fmt.Sprintf("The question's subject and verb are recorded with %d different objects: %s.", len(objects), strings.Join(objects, "; "))}
}

// An event is a fact that is dated to the day.
type event struct {
	text string
	day  dates.Period
}

func (e event) String() string { return fmt.Sprintf("“%s” (%s)", e.text, e.day) }

func eventsOf(evidence []memory.Evidence) []event {
	var events []event
	for _, e := range evidence {
		if len(e.Facts) > 0 {
			day, ok := dates.ParseISO(e.Facts[0].Time)
			if ok && day.Days() == 1 && !slices.Contains(events, event{sentence(e), day}) {
				events = append(events, event{sentence(e), day})
			}
		}
	}
	return events
}

// dayHints gives the days between the two best events, and from each to the question.
func dayHints(q memory.Question, events []event) []string {
	var lines []string
	span := func(from event, to fmt.Stringer, day dates.Period) {
		lines = append(lines, fmt.Sprintf("From %s to %s is %d days.", from, to, dates.DaysBetween(from.day.From, day.From)))
	}
	best := slices.SortedStableFunc(slices.Values(events[:min(2, len(events))]), func(a, b event) int { return a.day.From.Compare(b.day.From) })
	if len(best) == 2 {
		span(best[0], best[1], best[1].day)
	}
	for _, e := range best {
		if today := dates.DayOf(q.At); !q.At.IsZero() && e.day.From.Before(today.From) {
			span(e, today, today)
		}
	}
	return lines
}

// nextHint names the first event that follows the one which the question puts after "after".
func nextHint(q memory.Question, events []event) []string {
	_, clause, _ := strings.Cut(strings.ToLower(q.Text), " after ")
	var anchor, next *event
	most := 0
	for i, e := range events {
		held := nlp.Terms(e.text)
		if shared := len(slices.DeleteFunc(nlp.Terms(clause), func(t string) bool { return !slices.Contains(held, t) })); shared > most {
			anchor, most = &events[i], shared
		}
	}
	for i, e := range events {
		if anchor != nil && e.day.From.After(anchor.day.From) && (next == nil || e.day.From.Before(next.day.From)) {
			next = &events[i]
		}
	}
	if next == nil {
		return nil
	}
	return []string{fmt.Sprintf("The first dated event after %s is %s.", anchor, next)}
}
