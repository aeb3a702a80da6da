package score

import "github.com/evimem-go/evimem/judge"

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
