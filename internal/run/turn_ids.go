package run

import (
	"slices"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/memory"
)

// named puts the data file's IDs, which the system never saw, into a copy of its answer.
func named(h datasets.History, a memory.Answer) memory.Answer {
	if h.Names == nil {
		return a
	}
	rename := func(evidence []memory.Evidence) []memory.Evidence {
		evidence = slices.Clone(evidence)
		for i, e := range evidence {
			evidence[i].Turns = make([]memory.Turn, len(e.Turns))
			for j, t := range e.Turns {
				evidence[i].Turns[j] = h.Named(t)
			}
		}
		return evidence
	}
	a.Evidence, a.Rounds = rename(a.Evidence), slices.Clone(a.Rounds)
	for i := range a.Rounds {
		a.Rounds[i].Pool = rename(a.Rounds[i].Pool)
	}
	return a
}

func namesOf(h datasets.History, ids []string) []string {
	var names []string
	for _, id := range ids {
		names = append(names, h.Name(id))
	}
	return names
}
