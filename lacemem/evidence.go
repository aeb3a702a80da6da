package lacemem

import "github.com/evimem-go/evimem/memory"

// turnEvidence returns turn i with all its facts.
func (s *snapshot) turnEvidence(i int, score float64) memory.Evidence {
	e := s.evidence(s.turns[i].ID, i, score)
	for _, t := range s.tuplesOf[i] {
		e.Facts = append(e.Facts, s.tuples[t].Fact)
	}
	return e
}

// tupleEvidence returns tuple i with the turn that states it.
func (s *snapshot) tupleEvidence(i int, score float64) memory.Evidence {
	t := s.tuples[i]
	e := s.evidence(t.id, t.turn, score)
	e.Facts = []memory.Fact{t.Fact}
	return e
}

func (s *snapshot) evidence(id string, turn int, score float64) memory.Evidence {
	e := memory.Evidence{ID: id, Turns: []memory.Turn{s.turns[turn]}, Position: s.order.Rank(turn), Score: score}
	if before, ok := s.order.Beside(turn, -1); ok {
		e.Previous = new(s.turns[before])
	}
	return e
}
