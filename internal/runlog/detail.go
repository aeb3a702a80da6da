package runlog

import "github.com/evimem-go/evimem/memory"

// A Detail is what a question took: its time, its calls and their text.
type Detail struct {
	QuestionID       string        `json:"question_id"`
	Seconds          float64       `json:"seconds"`
	RetrievalSeconds float64       `json:"retrieval_seconds"`
	AnswerSeconds    float64       `json:"answer_seconds"`
	Usage            []Usage       `json:"usage,omitempty"`
	Rounds           []RoundDetail `json:"rounds,omitempty"`
	Facts            []string      `json:"facts,omitempty"` // the final pool, best first
}

// A RoundDetail is what each search of a round returned, and what chat roles were asked.
type RoundDetail struct {
	Anchor         []string `json:"anchor,omitempty"`
	Found          []string `json:"found,omitempty"`
	Linked         []string `json:"linked,omitempty"`
	AssessPrompt   string   `json:"assess_prompt,omitempty"`
	AssessResponse string   `json:"assess_response,omitempty"`
	RefinePrompt   string   `json:"refine_prompt,omitempty"`
	RefineResponse string   `json:"refine_response,omitempty"`
}

// NewDetail takes from an answer what its Record leaves out. The caller adds
// the total time and the usage.
func NewDetail(id string, a memory.Answer) Detail {
	d := Detail{
		QuestionID:       id,
		RetrievalSeconds: a.RetrievalTime.Seconds(),
		AnswerSeconds:    a.AnswerTime.Seconds(),
		Facts:            statements(a.Evidence, func(memory.Evidence) bool { return true }),
	}
	hit := func(e memory.Evidence) bool { return !e.Linked }
	linked := func(e memory.Evidence) bool { return e.Linked }
	for _, r := range a.Rounds {
		d.Rounds = append(d.Rounds, RoundDetail{
			Anchor:         statements(r.Anchor, hit),
			Found:          statements(r.Found, hit),
			Linked:         append(statements(r.Anchor, linked), statements(r.Found, linked)...),
			AssessPrompt:   r.Assessment.Prompt,
			AssessResponse: r.Assessment.Response,
			RefinePrompt:   r.Refinement.Prompt,
			RefineResponse: r.Refinement.Response,
		})
	}
	return d
}

// statements lists the facts and text of the chosen evidence. A turn that gave no fact or text stands for itself.
func statements(evidence []memory.Evidence, choose func(memory.Evidence) bool) []string {
	var lines []string
	for _, e := range evidence {
		if !choose(e) {
			continue
		}
		for _, f := range e.Facts {
			lines = append(lines, f.String())
		}
		if e.Text != "" {
			lines = append(lines, e.Text)
		} else if len(e.Facts) == 0 {
			for _, t := range e.Turns {
				lines = append(lines, t.Speaker+": "+t.Content())
			}
		}
	}
	return lines
}
