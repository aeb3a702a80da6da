package score

import (
	"cmp"
	"slices"

	"github.com/samber/lo"
	"gonum.org/v1/gonum/stat"

	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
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
			QuestionID: item.ID, F1: item.F1, Verdicts: r.Verdicts(item), Category: item.Gold.Category.ID,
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
			line.GoldRanks = lo.Map(item.Gold.Turns, func(id string, _ int) *int { return lo.EmptyableToPtr(slices.Index(item.Turns, id) + 1) })
		}
		if value, applies := recall.Of(item); applies && ranked {
			line.Recall = &value
		}
		if len(r.Judgements) > 0 {
			if verdict, judged := r.Judgements[0].Verdict(item); judged {
				line.Correct, line.Judge = &verdict.Correct, r.Judgements[0].Name()
			}
		}
		lines = append(lines, line)
	}
	return lines
}

// A Cost is what a question would take if no chat reply were cached, so that it
// does not depend on what ran before. Building the memory is no part of it.
// A figure is nil if it is unknown: a model has no price, or a run of the first
// release kept nothing of its cached calls.
type Cost struct {
	Calls        float64  `json:"calls"` // to the chat roles, as are the tokens and dollars
	InputTokens  *float64 `json:"input_tokens"`
	OutputTokens *float64 `json:"output_tokens"`
	Dollars      *float64 `json:"cost_usd"`
	// Seconds count each cached reply at the time that it first took. Cached work of in-process models counts for nothing.
	Seconds *float64 `json:"seconds"`
}

func (c Cost) plus(d Cost) Cost {
	add := run.AddKnown
	return Cost{c.Calls + d.Calls, add(c.InputTokens, d.InputTokens), add(c.OutputTokens, d.OutputTokens), add(c.Dollars, d.Dollars), add(c.Seconds, d.Seconds)}
}

func noCost() Cost { return Cost{0, new(0.0), new(0.0), new(0.0), new(0.0)} }

func costOf(d run.Detail) Cost {
	total := noCost()
	*total.Seconds = d.Seconds
	for _, u := range d.Usage {
		part := Cost{Calls: float64(u.Calls + u.Cached)}
		if u.Role == model.EmbedRole || part.Calls == 0 {
			continue
		}
		if u.Cached == 0 || u.SavedInput > 0 {
			part.InputTokens, part.OutputTokens = new(float64(u.InputTokens+u.SavedInput)), new(float64(u.OutputTokens+u.SavedOutput))
			part.Dollars, part.Seconds = cmp.Or(u.UncachedCost, u.Cost), &u.SavedSeconds
		}
		total = total.plus(part)
	}
	return total
}

// Costs returns the cost of each question, by its ID. An answers file has none.
func (r *Result) Costs() (map[string]Cost, error) {
	if r.Dir == "" || r.costs != nil {
		return r.costs, nil
	}
	details, err := run.ReadDetails(r.Dir)
	if err != nil {
		return nil, err
	}
	r.costs = lo.MapValues(details, func(d run.Detail, _ string) Cost { return costOf(d) })
	return r.costs, nil
}

// An Effort is what the questions of a group took, over those that got a reply.
type Effort struct {
	ContextTokens float64 `json:"context_tokens"` // a mean, as is Passages
	Passages      float64 `json:"passages"`
	// Timed counts the questions whose cost was recorded. The rest is over those.
	Timed  int     `json:"timed"`
	Mean   Cost    `json:"mean"`
	Median float64 `json:"median_seconds"`
	P95    float64 `json:"p95_seconds"`
}

// Effort measures a group, over all repeats.
func (r *Result) Effort(g Group) (e Effort, err error) {
	total, replies := noCost(), 0.0
	var times []float64
	for _, run := range r.runs() {
		costs, unreadable := run.Costs()
		err = cmp.Or(err, unreadable)
		for _, item := range run.Select(g.And(Item.Replied)) {
			replies++
			e.ContextTokens += (float64(item.Record.ContextTokens) - e.ContextTokens) / replies
			e.Passages += (float64(item.Record.Passages) - e.Passages) / replies
			if cost, recorded := costs[item.ID]; recorded {
				total, times = total.plus(cost), append(times, lo.FromPtr(cost.Seconds))
			}
		}
	}
	if e.Timed = len(times); e.Timed == 0 {
		return e, err
	}
	e.Mean = total
	for _, sum := range lo.Compact([]*float64{&e.Mean.Calls, total.InputTokens, total.OutputTokens, total.Dollars, total.Seconds}) {
		*sum /= float64(e.Timed)
	}
	if slices.Sort(times); total.Seconds != nil {
		e.Median, e.P95 = (times[(e.Timed-1)/2]+times[e.Timed/2])/2, stat.Quantile(0.95, stat.Empirical, times, nil)
	}
	return e, err
}
