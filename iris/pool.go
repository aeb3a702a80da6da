package iris

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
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
	use   use
	// Its Score is the greater of the latest for the question and the best for other words.
	forQuestion, forOthers float64
}

// A use is what a verdict made of evidence. The greater ranks first.
type use int

const (
	wasRead use = iota + 1
	wasCited
)

// keptPlace is the lowest place of a search's best hit, whatever its score.
const keptPlace = 10

// add pools what a search found.
//
// The scores of a search for other words than the question's, or among fewer
// turns, are shares of something else: they are weighted, and their measures of
// fit are dropped. A search that goes on from evidence knows more than those
// before it, so its scores replace theirs.
func (p *pool) add(round int, s memory.Search, question string, sideWeight float64) {
	if p.byID == nil {
		p.byID = map[string]int{}
	}
	side := len(s.Query.Like) == 0 && s.Move != memory.MoveQuestion
	var held []memory.Evidence
	if side {
		held, _ = p.ranked(round)
	}
	for rank, e := range s.Found {
		if side {
			e.Score, e.Match = e.Score*sideWeight, nil
		}
		if s.Query.Around != "" && len(held) > 0 {
			e.Score *= held[0].Score
		}
		if side && rank == 0 && s.Move != memory.MoveReworded && len(held) >= keptPlace {
			e.Score = max(e.Score, math.Nextafter(held[keptPlace-1].Score, math.Inf(1)))
		}
		at, known := p.byID[e.ID]
		if !known {
			at, p.byID[e.ID] = len(p.entries), len(p.entries)
			p.entries = append(p.entries, entry{Evidence: e, round: round, forQuestion: math.Inf(-1), forOthers: math.Inf(-1)})
		}
		kept := &p.entries[at]
		if !side && s.Query.Text == question {
			kept.forQuestion = e.Score
		} else {
			kept.forOthers = max(kept.forOthers, e.Score)
		}
		kept.Score, kept.Match, kept.Linked = max(kept.forQuestion, kept.forOthers), cmp.Or(kept.Match, e.Match), kept.Linked && e.Linked
	}
}

// promote ranks the evidence above any of less use. It stays so in later rounds.
func (p *pool) promote(ids []string, to use) {
	for _, id := range ids {
		if at, known := p.byID[id]; known {
			p.entries[at].use = max(p.entries[at].use, to)
		}
	}
}

// promoted counts the evidence that is of at least some use.
func (p *pool) promoted(to use) (n int) {
	for _, e := range p.entries {
		if e.use >= to {
			n++
		}
	}
	return n
}

// ranked returns all the evidence, and that which arrived in the given round,
// best first. Ties keep their order of arrival.
func (p *pool) ranked(round int) (all, fresh []memory.Evidence) {
	entries := slices.Clone(p.entries)
	slices.SortStableFunc(entries, func(a, b entry) int {
		return cmp.Or(cmp.Compare(b.use, a.use), trueFirst(!a.Linked, !b.Linked), cmp.Compare(b.Score, a.Score))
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

// distinctEntities drops blanks and repeats.
func distinctEntities(names []string) []Entity {
	var entities []Entity
	seen := map[string]bool{"": true}
	for _, name := range names {
		if key := strings.Join(english.Words(name), " "); !seen[key] {
			seen[key] = true
			entities = append(entities, Entity{Name: strings.TrimSpace(name)})
		}
	}
	return entities
}

// countFacts counts, for each entity, the pooled facts that mention it.
func countFacts(entities []Entity, pool []memory.Evidence, minFacts int) []Entity {
	if len(entities) == 0 {
		return nil
	}
	counted := make([]Entity, len(entities))
	for i, entity := range entities {
		counted[i].Name = entity.Name
		name := english.Words(entity.Name)
		for _, e := range pool {
			counted[i].Facts += mentions(e, name)
		}
		counted[i].Thin = counted[i].Facts < minFacts
	}
	return counted
}

// mentions counts the statements of the evidence that hold the name. Where the
// evidence is a whole turn, its text counts too, as no tuple may have the name.
func mentions(e memory.Evidence, name []string) int {
	n := 0
	for _, text := range statementsOf(e) {
		if english.IndexRun(english.Words(text), name) >= 0 {
			n++
		}
	}
	if n == 0 && len(e.Turns) == 1 && e.Turns[0].ID == e.ID && english.IndexRun(english.Words(e.Turns[0].Content()), name) >= 0 {
		return 1
	}
	return n
}

// statementsOf returns the evidence's facts, or its turns if it has no facts.
func statementsOf(e memory.Evidence) []string {
	var texts []string
	for _, f := range e.Facts {
		texts = append(texts, f.Statement())
	}
	if len(texts) == 0 {
		for _, t := range e.Turns {
			texts = append(texts, t.Speaker+": "+t.Content())
		}
	}
	return texts
}

func countStatements(pool []memory.Evidence) int {
	n := 0
	for _, e := range pool {
		n += len(statementsOf(e))
	}
	return n
}

var temporalWords = regexp.MustCompile(`(?i)\b(when|what (time|date|year)|which (date|year)|how long|how many (days|months|years)|(start|end) (date|time))\b`)

// isTemporal is the Python version's rule, kept so that runs are comparable.
func isTemporal(question string) bool { return temporalWords.MatchString(question) }

// calibrate applies the loop's own rules to an assessor's verdict.
func (s State) calibrate(v Verdict) Verdict {
	c := s.Config
	if !c.Tiers {
		v.Tier = yesOrNo(v.Tier)
	}
	if answerable(v.Tier) && v.Support < c.AbstainThreshold {
		v.Tier = memory.Partial
		v.Missing = cmp.Or(v.Missing, "evidence firm enough to answer from")
	}
	if s.Temporal {
		v = c.calibrateTemporal(v)
	}
	if thin := s.thinEntities(); len(thin) > 0 && (!c.ThinEntityOnce || s.Round == 1 && !s.budgetSpent()) {
		if v.Tier != memory.None {
			v.Tier = memory.Partial
		}
		v.Confidence = min(v.Confidence, c.ThinEntityCap)
		v.Missing = strings.TrimPrefix(v.Missing+"; facts about "+strings.Join(thin, ", "), "; ")
	}
	return v
}

func (c Config) calibrateTemporal(v Verdict) Verdict {
	if v.Tier == memory.Inferrable && !c.TemporalInference {
		v.Tier = memory.Partial
		v.Missing = cmp.Or(v.Missing, "a stated date or duration")
	}
	switch v.Tier {
	case memory.Exact:
		v.Confidence = max(v.Confidence, c.TemporalExactFloor)
	case memory.Inferrable:
		v.Confidence = min(v.Confidence, c.TemporalInferrableCap)
	case memory.Partial:
		v.Confidence = min(v.Confidence, c.TemporalPartialCap)
	}
	return v
}

func answerable(t memory.Tier) bool { return t == memory.Exact || t == memory.Inferrable }

func yesOrNo(t memory.Tier) memory.Tier {
	if answerable(t) {
		return memory.Exact
	}
	return memory.Partial
}

// premiseFalse reports that the question takes for granted what the evidence denies, which no search can mend.
func (s State) premiseFalse() bool { return s.Verdict.Gap == GapPremise }

// sufficient reports whether the latest verdict ends the search.
func (s State) sufficient() bool {
	needed := s.Config.Sufficient
	if s.Temporal && s.Verdict.Tier == memory.Exact {
		needed = s.Config.TemporalSufficient
	}
	return answerable(s.Verdict.Tier) && s.Verdict.Confidence >= needed
}
