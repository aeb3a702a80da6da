package iris

import (
	"cmp"
	"slices"

	"github.com/evimem-go/evimem/memory"
)

// A pool holds the evidence of all rounds. It is ranked and never trimmed:
// dropping the oldest loses the first round's best, and dropping the newest
// hides what the loop went to find.
type pool struct {
	entries []entry
	byID    map[string]int
}

type entry struct {
	memory.Evidence
	round int // in which it first arrived
	cited bool
}

// add pools what a search found. Evidence found twice keeps its better score.
func (p *pool) add(round int, found []memory.Evidence) {
	if p.byID == nil {
		p.byID = map[string]int{}
	}
	for _, e := range found {
		at, known := p.byID[e.ID]
		if !known {
			p.byID[e.ID] = len(p.entries)
			p.entries = append(p.entries, entry{Evidence: e, round: round})
			continue
		}
		held := &p.entries[at]
		held.Score = max(held.Score, e.Score)
		held.Match = cmp.Or(held.Match, e.Match)
		held.Linked = held.Linked && e.Linked
	}
}

// asSideFinds prepares what was found for a query other than the question: its
// scores are weighted, and its measures of fit, being to that query, are dropped.
func asSideFinds(found []memory.Evidence, weight float64) []memory.Evidence {
	found = slices.Clone(found)
	for i := range found {
		found[i].Score *= weight
		found[i].Match = nil
	}
	return found
}

// promote ranks the cited evidence first. It stays so in later rounds.
func (p *pool) promote(ids []string) {
	for _, id := range ids {
		if at, known := p.byID[id]; known {
			p.entries[at].cited = true
		}
	}
}

// ranked returns all the evidence, and that which arrived in the given round,
// best first. Ties keep their order of arrival.
func (p *pool) ranked(round int) (all, fresh []memory.Evidence) {
	entries := slices.Clone(p.entries)
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(trueFirst(a.cited, b.cited), trueFirst(!a.Linked, !b.Linked), cmp.Compare(b.Score, a.Score))
	})
	for _, e := range entries {
		all = append(all, e.Evidence)
		if e.round == round {
			fresh = append(fresh, e.Evidence)
		}
	}
	return all, fresh
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// sideWeight scales what a refined query finds. Chats with an assistant are
// ranked as wholes, which leaves all but the best with so small a share that any
// side find would pass them. Unless side finds count in full, they come after.
func (s State) sideWeight(anchor []memory.Evidence) float64 {
	weight := s.Config.RefinedWeight
	byAssistant := func(t memory.Turn) bool { return memory.IsAssistant(t.Speaker) }
	if weight < 1 && s.Question.Asker != "" && slices.ContainsFunc(memory.Sources(anchor), byAssistant) && anchor[0].Match != nil {
		return min(weight, anchor[len(anchor)-1].Score)
	}
	return weight
}
