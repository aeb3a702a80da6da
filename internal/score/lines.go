package score

import (
	"slices"

	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
)

// A Line is one answer of one run, as a row of a data frame. What is unknown is null.
type Line struct {
	QuestionID string  `json:"question_id"`
	F1         float64 `json:"f1"`
	Correct    *bool   `json:"correct"` // the first judge's verdict
	Judge      string  `json:"judge,omitempty"`
	// Verdicts holds every judge's verdict with its reason, by the judge's name.
	Verdicts   map[string]judge.Verdict `json:"verdicts,omitempty"`
	Category   string                   `json:"category"`
	Status     Status                   `json:"status"`
	Cause      Cause                    `json:"cause,omitempty"`
	Hops       string                   `json:"hops,omitempty"`
	Superseded bool                     `json:"superseded,omitempty"`
	Error      string                   `json:"error,omitempty"`

	Run          string      `json:"run"`
	Repeat       int         `json:"repeat"`
	Conversation string      `json:"conversation"`
	Question     string      `json:"question"`
	Gold         string      `json:"gold"`
	Unanswerable bool        `json:"unanswerable"`
	Hypothesis   string      `json:"hypothesis"`
	Tier         memory.Tier `json:"tier"`
	Confidence   float64     `json:"confidence"`
	Iterations   int         `json:"iterations"`

	GoldTurns []string `json:"gold_turns"`
	GoldRanks []*int   `json:"gold_ranks"` // of each in the evidence, from 1; null for one that is not there, and nil without ranked evidence
	K         int      `json:"k"`
	Recall    *float64 `json:"recall"`

	*Cost // nil for an answers file
}

// Lines scores every answer to a known question, in the order read.
func (r *Result) Lines() (lines []Line) {
	misses, ranked, recall := r.Misses(), r.HasEvidence(), Recall(r.K)
	costs, err := r.Costs()
	if err != nil {
		r.warnf("Costs are left out: %v.", err)
	}
	for _, item := range r.Answers {
		line := Line{
			QuestionID: item.ID, F1: item.F1, Verdicts: map[string]judge.Verdict{}, Category: item.Gold.Category.ID,
			Status: item.Status, Hops: r.Hops(item), Superseded: item.Superseded, Error: item.Record.Error,
			Run: r.Name, Conversation: item.Sample, Question: item.Question.Text, Gold: item.Gold.Answer, Unanswerable: item.Gold.Unanswerable,
			Hypothesis: item.Answer, Tier: item.Record.Tier, Confidence: item.Record.Confidence, Iterations: item.Record.Iterations,
			GoldTurns: append([]string{}, item.Gold.Turns...), K: r.K,
		}
		if r.Run != nil {
			line.Run, line.Repeat, line.Cost = r.Label(), r.Run.Repeat, new(costs[item.ID])
		}
		if !item.Superseded {
			line.Cause = misses[item.ID]
		}
		if ranked {
			line.GoldRanks = make([]*int, len(item.Gold.Turns))
		}
		for n, id := range item.Gold.Turns {
			if i := slices.Index(item.Turns, id); i >= 0 && ranked {
				line.GoldRanks[n] = new(i + 1)
			}
		}
		if value, applies := recall.Of(item); applies && ranked {
			line.Recall = &value
		}
		for n, j := range r.Judgements {
			if verdict, judged := j.Verdict(item); judged {
				if line.Verdicts[j.Name()] = verdict; n == 0 {
					line.Correct, line.Judge = &verdict.Correct, j.Name()
				}
			}
		}
		lines = append(lines, line)
	}
	return lines
}
