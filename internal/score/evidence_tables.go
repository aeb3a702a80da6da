package score

import (
	"fmt"

	"github.com/evimem-go/evimem/internal/table"
)

// EvidenceTables measure retrieval by turn, within a token budget, by session and by round.
func (r *Result) EvidenceTables(ks []int, tokens int) []table.Table {
	if !r.HasEvidence() {
		return []table.Table{{Notes: []string{"These answers have no evidence_turns, so retrieval cannot be measured."}}}
	}
	tables := []table.Table{
		r.MetricTable("Evidence by turn", r.Groups(), append(EvidenceMetrics(ByTurn, ks), WithinTokens(tokens))...),
		r.MetricTable("Evidence by session", r.Groups(), EvidenceMetrics(BySession, ks)...),
	}
	if r.IsLongMemEval() {
		tables = append(tables[:1], r.retrievalTables(ks)...)
	}
	if r.MaxRounds() > 1 {
		tables = append(tables, r.roundTable(ks[0]))
	}
	return tables
}

// reached is the group of answerable questions that took at least so many rounds.
func (r *Result) reached(round int) Group {
	return r.Headline().And(fmt.Sprint("round ", round), func(i Item) bool { return len(i.Record.Rounds) >= round })
}

func (r *Result) roundTable(k int) table.Table {
	t := table.Table{
		Title:  "Evidence by round: " + at("recall", k),
		Header: []string{"round", "n", "all questions after", "n that got here", "these before", "these after"},
	}
	for round := 1; round <= r.MaxRounds(); round++ {
		all, after := r.Estimate(RecallAfter(round, k), r.Headline()), r.Estimate(RecallAfter(round, k), r.reached(round))
		var before table.Cell
		if round > 1 {
			before = table.Percent(r.Estimate(RecallAfter(round-1, k), r.reached(round)))
		}
		t.Add(table.Int(round), table.Int(all.N), table.Percent(all), table.Int(after.N), before, table.Percent(after))
	}
	return t
}
