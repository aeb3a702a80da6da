// Package score joins answers with their gold and turns them into findings.
//
// [Open] reads a run's folder or an answers file into a [Result], which has one
// [Item] for every question that should have been answered. A [Metric] scores
// an item and a [Group] selects items; [Result.Estimate] gives their mean with
// its intervals. [Result.Judge] adds verdicts, [Result.Diagnose] explains the
// misses and [Compare] pairs results. These all return values: printing is
// left to the functions that return tables.
package score

import (
	"cmp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/judge"
)

// A Status says what became of a question.
type Status string

// A failed or missing answer scores 0, and stays in every denominator but
// that of false refusals, where 0 is the best score.
const (
	Answered Status = "answered"
	Refused  Status = "refused"
	Failed   Status = "failed"
	Missing  Status = "missing"
)

// An Item is one question with the answer that it got.
type Item struct {
	Case   datasets.Case
	Record runlog.Record // zero if Missing
	Status Status
	F1     float64
	// Erratum is set by [Result.ApplyErrata] if the gold is known to be wrong.
	Erratum *datasets.Erratum

	conversation *conversation // nil if only the questions are known
	position     int           // among the records, from 0
}

// Replied reports whether there is a reply to score, be it a refusal.
func (i Item) Replied() bool { return i.Status == Answered || i.Status == Refused }

// Sample is the ID of the conversation that the question is about.
func (i Item) Sample() string {
	if i.conversation != nil {
		return i.conversation.ID
	}
	return sampleOf(i.Case.ID)
}

func sampleOf(caseID string) string {
	if colon := strings.LastIndex(caseID, ":"); colon >= 0 {
		return caseID[:colon]
	}
	return caseID
}

// A Result is one set of answers beside its gold.
type Result struct {
	Name string      // short, for tables
	Dir  string      // the run's folder; empty for an answers file
	Run  *runlog.Run // nil for an answers file
	Data *Data       // nil if only the questions are known

	Items []Item // in the order of the data
	// Superseded holds the answers that a later one to the same question replaced.
	Superseded []Item
	// Unknown holds the IDs of answers that belong to no question of the data.
	Unknown []string
	// Warnings say what was left out or could not be checked.
	Warnings []string

	Judgements []*Judgement // the first decides what counts as a miss
}

// New joins records to the cases that they should answer. Of several records
// for one case, the last counts.
func New(cases []datasets.Case, records []runlog.Record) *Result {
	r := &Result{Items: make([]Item, len(cases))}
	index := make(map[string]int, len(cases))
	for i, c := range cases {
		r.Items[i], index[c.ID] = Item{Case: c, Status: Missing}, i
	}
	for position, record := range records {
		i, known := index[record.QuestionID]
		if !known {
			r.Unknown = append(r.Unknown, record.QuestionID)
			continue
		}
		if r.Items[i].Status != Missing {
			r.Superseded = append(r.Superseded, r.Items[i])
		}
		r.Items[i] = newItem(cases[i], record)
		r.Items[i].position = position
	}
	return r
}

func newItem(c datasets.Case, record runlog.Record) Item {
	item := Item{Case: c, Record: record, Status: Answered}
	if record.Failed() {
		item.Status = Failed
		return item
	}
	if record.Abstained || judge.Refuses(record.Hypothesis) {
		item.Status = Refused
	}
	item.F1 = judge.F1(c, record.Hypothesis)
	return item
}

// Answers returns an item for every answer to a known question, superseded
// ones included, in the order in which they were read.
func (r *Result) Answers() []Item {
	items := slices.DeleteFunc(slices.Concat(r.Items, r.Superseded), func(i Item) bool { return i.Status == Missing })
	slices.SortFunc(items, func(a, b Item) int { return cmp.Compare(a.position, b.position) })
	return items
}

// IDs lists the questions that have a status.
func (r *Result) IDs(status Status) []string {
	var ids []string
	for _, item := range r.Items {
		if item.Status == status {
			ids = append(ids, item.Case.ID)
		}
	}
	return ids
}

func (r *Result) any(test func(Item) bool) bool { return slices.ContainsFunc(r.Items, test) }

// Scorable reports whether any question got a reply. If none did, there is no score.
func (r *Result) Scorable() bool { return r.any(Item.Replied) }

// HasEvidence reports whether the answers say which turns they found.
func (r *Result) HasEvidence() bool {
	return r.any(func(i Item) bool {
		return i.Replied() && (i.Record.EvidenceTurns != nil || i.Record.EvidenceSessions != nil)
	})
}

// HasAnswers is false for a run that stopped after retrieval.
func (r *Result) HasAnswers() bool {
	blank := func(i Item) bool { return i.Status == Answered && i.Record.Hypothesis == "" }
	written := func(i Item) bool { return i.Status == Answered && i.Record.Hypothesis != "" }
	return r.any(written) || !r.any(blank) || !r.HasEvidence()
}
