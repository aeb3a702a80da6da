package score

import (
	"maps"
	"slices"

	"github.com/evimem-go/evimem/internal/stats"
	"github.com/evimem-go/evimem/internal/table"
	"github.com/evimem-go/evimem/judge"
)

// Scores holds estimates by metric and then by group. One that has no score is absent.
type Scores map[string]map[string]stats.Estimate

// Scores estimates every metric over every group.
func (r *Result) Scores(groups []Group, metrics ...Metric) Scores {
	scores := Scores{}
	for _, m := range metrics {
		for _, g := range groups {
			if e := r.Estimate(m, g); e.N > 0 {
				if scores[m.Name] == nil {
					scores[m.Name] = map[string]stats.Estimate{}
				}
				scores[m.Name][g.Name] = e
			}
		}
	}
	return scores
}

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

// A Line is one answer's scores.
type Line struct {
	QuestionID string  `json:"question_id"`
	F1         float64 `json:"f1"`
	Correct    *bool   `json:"correct"` // the first judge's verdict; null if it gave none
	Judge      string  `json:"judge,omitempty"`
	// Verdicts holds every judge's verdict with its reason, by the judge's name.
	Verdicts   map[string]judge.Verdict `json:"verdicts,omitempty"`
	Category   string                   `json:"category"`
	Status     Status                   `json:"status"`
	Cause      Cause                    `json:"cause,omitempty"`
	Superseded bool                     `json:"superseded,omitempty"` // a later answer to the question counts instead
	Error      string                   `json:"error,omitempty"`
}

// Lines scores every answer to a known question, in the order read.
func (r *Result) Lines() []Line {
	misses, superseded := r.Misses(), map[int]bool{}
	for _, item := range r.Superseded {
		superseded[item.position] = true
	}
	var lines []Line
	for _, item := range r.Answers() {
		line := Line{
			QuestionID: item.Case.ID, F1: item.F1, Verdicts: map[string]judge.Verdict{}, Category: item.Case.Gold.Category.ID,
			Status: item.Status, Superseded: superseded[item.position], Error: item.Record.Error,
		}
		if !line.Superseded {
			line.Cause = misses[item.Case.ID]
		}
		for n, j := range r.Judgements {
			verdict, judged := j.Verdict(item)
			if judged {
				line.Verdicts[j.Name()] = verdict
			}
			if judged && n == 0 {
				line.Correct, line.Judge = &verdict.Correct, j.Name()
			}
		}
		lines = append(lines, line)
	}
	return lines
}
