package score

import (
	"maps"
	"slices"

	"github.com/evimem-go/evimem/internal/table"
	"github.com/evimem-go/evimem/judge"
)

// A Report is a result's figures, for scripts. Scores lie between 0 and 1.
type Report struct {
	Name       string `json:"name"`
	DataSHA256 string `json:"data_sha256,omitempty"`
	Headline   string `json:"headline"` // the name of the group of all answerable questions

	Counts map[string]Tally `json:"counts"` // by group
	Scores Scores           `json:"scores"`
	// ByType is LongMemEval's accuracy, by judge. Unlike Scores, it counts the unanswerable questions in.
	ByType Scores `json:"accuracy_by_type,omitempty"`

	Failed    []string `json:"failed"`
	Missing   []string `json:"missing"`
	Duplicate []string `json:"duplicate"`
	Unknown   []string `json:"unknown"`
	Warnings  []string `json:"warnings,omitempty"`

	Judges     []JudgeReport `json:"judges,omitempty"`
	Agreements []Agreement   `json:"agreements,omitempty"`
	Diagnosis  Diagnosis     `json:"diagnosis"`
	// Corrected is set from errata. Its groups include [Result.Sound].
	Corrected Scores `json:"with_errata,omitempty"`
}

// FlatTable has every score in one table, as a spreadsheet wants them.
func (r Report) FlatTable() table.Table {
	t := table.Table{Header: []string{"metric", "category", "gold", "n", "score"}}
	add := func(gold string, scores Scores) {
		for _, metric := range slices.Sorted(maps.Keys(scores)) {
			for _, group := range slices.Sorted(maps.Keys(scores[metric])) {
				e := scores[metric][group]
				t.Add(table.String(metric), table.String(group), table.String(gold), table.Int(e.N), table.Percent(e))
			}
		}
	}
	add("official", r.Scores)
	add("official, with abstentions", r.ByType)
	add("corrected", r.Corrected)
	return t
}

// A JudgeReport identifies a judge and counts its verdicts.
type JudgeReport struct {
	Name string `json:"name"` // its metric in Scores
	judge.Info
	Progress
}

// Report gathers every figure that the result has, with evidence at each k and
// within a budget of tokens, and any further metrics.
func (r *Result) Report(ks []int, tokens int, further ...Metric) Report {
	list := func(ids []string) []string { return append([]string{}, ids...) }
	report := Report{
		Name: r.Name, Headline: r.Headline().Name, Counts: map[string]Tally{},
		Failed: list(r.IDs(Failed)), Missing: list(r.IDs(Missing)), Duplicate: list(r.duplicates()), Unknown: list(r.Unknown),
		Warnings: r.Warnings, Agreements: r.Agreements(), Diagnosis: r.Diagnose(),
	}
	if r.Data != nil {
		report.DataSHA256 = r.Data.SHA256
	}
	groups := append(r.Groups(), r.Unanswerable())
	for _, g := range groups {
		if tally := r.Tally(g); tally.Questions > 0 {
			report.Counts[g.Name] = tally
		}
	}
	metrics := further
	if r.HasAnswers() {
		metrics = append(metrics, F1, BLEU1, RougeL, Refusal)
		for _, j := range r.Judgements {
			report.Judges = append(report.Judges, JudgeReport{j.Name(), j.Judge, r.Progress(j)})
			if metrics = append(metrics, j.Accuracy()); j.rates() {
				metrics = append(metrics, j.Rating())
			}
		}
	}
	if r.HasEvidence() {
		metrics = append(metrics, WithinTokens(tokens))
		metrics = append(metrics, EvidenceMetrics(ByTurn, ks)...)
		metrics = append(metrics, r.sessionMetrics(ks)...)
		for round := range r.MaxRounds() {
			metrics = append(metrics, RecallAfter(round+1, ks[0]))
		}
	}
	report.Scores, report.ByType = r.Scores(groups, metrics...), r.accuracyByType()
	return report
}
