package score

import (
	"slices"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/table"
)

// ApplyErrata marks the items whose gold is known to be wrong, and returns the
// same answers scored against the corrected gold. The two results share their
// judgements, so judging the new one asks only about what changed.
//
// Judge the result first. A wrong gold answer with no known correction stays as it is.
func (r *Result) ApplyErrata(errata []datasets.Erratum) *Result {
	byID := map[string]*datasets.Erratum{}
	for i, e := range errata {
		byID[e.CaseID] = &errata[i]
	}
	corrected := *r
	corrected.Items, corrected.Superseded = slices.Clone(r.Items), nil
	var misfits []string
	for n, item := range r.Items {
		e := byID[item.Case.ID]
		if e == nil {
			continue
		}
		if !e.Fits(item.Case) {
			misfits = append(misfits, e.CaseID)
			continue
		}
		r.Items[n].Erratum = e
		fixed := &corrected.Items[n]
		fixed.Erratum, fixed.Case.Gold = e, e.Correct(item.Case.Gold, item.conversation.allTurns())
		if item.Replied() {
			fixed.F1 = newItem(fixed.Case, item.Record).F1
		}
	}
	if len(misfits) > 0 {
		r.warnf("%d errata are ignored, since they quote another question than the data has: %s.", len(misfits), some(misfits))
	}
	return &corrected
}

func (i Item) goldIsWrong() bool { return i.Erratum != nil && i.Erratum.WrongAnswer }

// Sound is the headline without the questions whose gold answer is wrong.
func (r *Result) Sound() Group {
	return r.Headline().And("wrong gold left out", func(i Item) bool { return !i.goldIsWrong() })
}

// ErrataTable sets the official scores beside those with the gold corrected or left out.
func (r *Result) ErrataTable(corrected *Result, k int) table.Table {
	t := table.Table{Title: "Errata: " + r.Headline().Name, Header: []string{"metric", "n", "official", "corrected", "n kept", "wrong gold left out"}}
	for _, m := range r.MainMetrics(k) {
		official, kept := r.Estimate(m, r.Headline()), corrected.Estimate(m, r.Sound())
		t.Add(table.String(m.Name), table.Int(official.N), table.Percent(official),
			table.Percent(corrected.Estimate(m, r.Headline())), table.Int(kept.N), table.Percent(kept))
	}
	wrong := len(r.Select(r.Headline())) - len(r.Select(r.Sound()))
	all := len(r.Select(r.Headline().And("", func(i Item) bool { return i.Erratum != nil })))
	t.Notef("Of these questions, %d have a wrong gold answer and %d more have wrong evidence.", wrong, all-wrong)
	return t
}
