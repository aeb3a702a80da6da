package score

import (
	"fmt"

	"github.com/evimem-go/evimem/internal/table"
)

// EvidenceMetrics returns every measure of evidence at each k.
func EvidenceMetrics(level Level, ks []int) []Metric {
	var metrics []Metric
	for _, k := range ks {
		metrics = append(metrics, Recall(level, k), AnyGold(level, k), AllGold(level, k), NDCG(level, k))
	}
	return metrics
}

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

// DiagnosisTables show a diagnosis of the result.
func (r *Result) DiagnosisTables(d Diagnosis) []table.Table {
	var tables []table.Table
	if len(d.Tiers) > 0 {
		tables = append(tables, r.reliabilityTable("tier", d.Tiers))
	}
	if len(d.Confidence) > 0 {
		tables = append(tables, r.reliabilityTable("confidence", d.Confidence))
	}
	if len(d.Risk) > 0 {
		t := table.Table{Title: "Risk against coverage", Header: []string{"confidence from", "n answered", "% of questions", "wrong"}}
		for i, p := range d.Risk {
			if len(d.Risk) <= 8 || (len(d.Risk)-1-i)%4 == 0 {
				t.Add(table.Float(p.Confidence, 2), table.Int(p.Risk.N), table.Float(100*p.Coverage, 1), table.Percent(p.Risk))
			}
		}
		tables = append(tables, t)
	}
	return withNotes(append(tables, r.causeTable(d.Misses)), []string{"Right and wrong are by " + d.RightBy + "."})
}

func (r *Result) reliabilityTable(by string, rows []Reliability) table.Table {
	t := table.Table{Title: "Reliability by " + by + ": " + r.Headline().Name, Header: []string{by, "n", "share", "gold in best 5", "right"}}
	for _, row := range rows {
		t.Add(table.String(row.Name), table.Int(row.Questions), table.Percent(row.Share), table.Percent(row.Evidence), table.Percent(row.Right))
	}
	return t
}

func (r *Result) causeTable(misses map[string]Cause) table.Table {
	t := table.Table{Title: "Misses by cause and category", Header: []string{"cause"}}
	categories := r.allCategories()
	for _, category := range categories {
		t.Header = append(t.Header, category.String())
	}
	for _, cause := range Causes() {
		row, total := []table.Cell{table.String(string(cause))}, 0
		for _, category := range categories {
			n := len(r.Select(Group{Has: func(i Item) bool { return i.Case.Gold.Category == category && misses[i.Case.ID] == cause }}))
			row, total = append(row, table.Int(n)), total+n
		}
		if total > 0 {
			t.Add(row...)
		}
	}
	if len(t.Rows) == 0 {
		t.Notef("There are none.")
	}
	return t
}

// MissTable lists every miss with its cause.
func (r *Result) MissTable(misses map[string]Cause) table.Table {
	t := table.Table{Title: "Misses", Header: []string{"id", "cause", "question", "gold", "answer"}}
	for _, item := range r.Items {
		if cause, missed := misses[item.Case.ID]; missed {
			t.Add(table.String(item.Case.ID), table.String(string(cause)), table.String(item.Case.Question.Text), item.goldCell(), item.answerCell())
		}
	}
	return t
}

func (i Item) goldCell() table.Cell {
	if i.Case.Gold.Unanswerable {
		return table.String("(unanswerable)")
	}
	return table.String(i.Case.Gold.Answer)
}

func (i Item) answerCell() table.Cell {
	const longest = 200
	switch runes := []rune(i.Record.Hypothesis); {
	case !i.Replied():
		return table.String("(" + string(i.Status) + ")")
	case len(runes) > longest:
		return table.String(string(runes[:longest]) + "...")
	}
	return table.String(i.Record.Hypothesis)
}
