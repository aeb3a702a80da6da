package memorytest

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/evimem-go/evimem/memory"
)

// search checks all that holds for any search.
func (s *subject) search(query string) []memory.Evidence {
	s.Helper()
	found, err := s.store.Retrieve(s.Context(), memory.Query{Text: query, Limit: limit})
	if err != nil {
		s.Errorf("searching for %q: %v", query, err)
	}
	if fault := faultOf(found); fault != "" {
		s.Errorf("searching for %q: %s", query, fault)
	}
	return found
}

func faultOf(found []memory.Evidence) string {
	said := slices.Concat(Conversation(), oddTurns())
	for i, e := range found {
		switch {
		case e.ID == "" || slices.ContainsFunc(found[:i], func(other memory.Evidence) bool { return other.ID == e.ID }):
			return fmt.Sprintf("the ID %q is empty or repeated", e.ID)
		case e.Text == "" && len(e.Turns) == 0:
			return e.ID + " has neither text nor turns"
		case math.IsNaN(e.Score) || math.IsInf(e.Score, 0):
			return fmt.Sprintf("%s has the score %v", e.ID, e.Score)
		case !e.Linked && i >= limit:
			return fmt.Sprintf("there are more than the %d hits asked for", limit)
		case !e.Linked && i > 0 && (found[i-1].Linked || found[i-1].Score < e.Score):
			return e.ID + " is out of order: hits come first, the best in front"
		}
		for _, t := range e.Turns {
			if !slices.ContainsFunc(said, func(original memory.Turn) bool { return sameTurn(original, t) }) {
				return fmt.Sprintf("%s gives the turn %q otherwise than it was added", e.ID, t.ID)
			}
		}
	}
	return ""
}

// sameTurn also compares the zone, which decides the day.
func sameTurn(a, b memory.Turn) bool {
	sameTime := a.At.Format(time.RFC3339Nano) == b.At.Format(time.RFC3339Nano)
	a.At = b.At
	return sameTime && a == b
}

func (s *subject) mustFind(probes ...probe) {
	s.Helper()
	for _, p := range probes {
		if !slices.ContainsFunc(memory.Sources(s.search(p.query)), func(t memory.Turn) bool { return t.ID == p.turn }) {
			s.Errorf("searching for %q does not lead to turn %s", p.query, p.turn)
		}
	}
}

// results describes what the probes find, for comparing two states of a store.
func (s *subject) results() []string {
	s.Helper()
	var lines []string
	for _, p := range probes {
		for _, e := range s.search(p.query) {
			lines = append(lines, fmt.Sprintf("%s %q %.4f", e.ID, e.Text, e.Score))
			for _, t := range e.Turns {
				lines = append(lines, t.ID)
			}
		}
	}
	return lines
}
