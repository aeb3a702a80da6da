package score

import (
	"errors"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/runlog"
)

// join scores records against the cases that the options select.
func join(data *Data, cases []datasets.Case, records []runlog.Record, options Options) (*Result, error) {
	if err := options.check(data); err != nil {
		return nil, err
	}
	cases = slices.DeleteFunc(cases, func(c datasets.Case) bool { return !options.selects(data, c) })
	if len(cases) == 0 {
		return nil, errors.New("no question is selected")
	}
	byID := data.index()
	var selected []runlog.Record
	for _, record := range records {
		c, known := byID[record.QuestionID]
		if known && record.Question != "" && !c.Asks(record.Question) {
			return nil, fmt.Errorf("the answers belong to other data: they give %s as %.80q, and %s as %.80q", c.ID, record.Question, data.name(), c.Question.Text)
		}
		if !known || options.selects(data, c) {
			selected = append(selected, record)
		}
	}
	r := data.Join(cases, selected)
	r.Warnings = slices.Clone(data.Warnings)
	if err := r.ReadCited(); err != nil {
		return nil, err
	}
	r.checkEvidence()
	return r, nil
}

// checkEvidence warns of turn IDs that the data lacks, which would otherwise
// pass for poor retrieval.
func (r *Result) checkEvidence() {
	var strays []string
	for _, item := range r.Items {
		for _, id := range item.evidence() {
			if _, ok := item.Turn(id); !ok {
				strays = append(strays, id)
			}
		}
	}
	if len(strays) > 0 {
		r.warnf("%d of the evidence ids name no turn of their conversation: %s.", len(strays), some(strays))
	}
}
