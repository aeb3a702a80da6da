package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

// beliefs are the local assessor's four models for one kind of search.
func beliefs(variant string, config iris.Config, search func(*lacemem.SearchConfig)) []stage {
	config.MaxIterations = 1
	ask := func(ctx context.Context, b *bench, from memory.Retriever, q memory.Question) (outcome, error) {
		return b.loop(ctx, config, from, q)
	}
	// Each learns to tell the answerable questions from one kind of unanswerable.
	against := func(model string, kind datasets.Category) stage {
		return stage{
			model: model + "." + variant, file: "iris/weights.json", search: search, ask: ask,
			uses:   func(g datasets.Gold) bool { return !g.Unanswerable || g.Category == kind },
			wanted: func(e example) []bool { return []bool{!e.Gold.Unanswerable} },
			loss:   logisticLoss, report: reportSeparation,
		}
	}
	found := against("found", datasets.Category{})
	found.uses = hasEvidence
	found.wanted = func(e example) []bool { return []bool{e.foundInBestFive()} }
	return []stage{against("present", absent), against("owned", wrongPerson), against("premise", wrongDetail), found}
}

// The kinds of unanswerable question.
var (
	absent      = datasets.Category{ID: "absent"}
	wrongPerson = datasets.Category{ID: "wrong person"}
	wrongDetail = datasets.Category{ID: "wrong detail"}
)

// sortUnanswerable tells the kinds apart by who spoke the turn that a question distorts.
func sortUnanswerable(sample datasets.Sample) {
	for i, c := range sample.Cases {
		at := slices.IndexFunc(sample.Turns, func(t memory.Turn) bool { return slices.Contains(c.Gold.Turns, t.ID) })
		if !c.Gold.Unanswerable || at < 0 {
			continue
		}
		sample.Cases[i].Gold.Category = wrongDetail
		subject := nlp.Subject(c.Question.Text, nlp.Named(c.Question.Text, speakers(sample)))
		if subject != "" && subject != sample.Turns[at].Speaker {
			sample.Cases[i].Gold.Category = wrongPerson
		}
	}
}

// addAbsent gives each conversation some of the others' questions, with its own
// speakers' names put in. LoCoMo's unanswerable questions nearly all put a fact
// on the wrong person; these ask about facts that are not there at all.
func addAbsent(samples []datasets.Sample) {
	const every = 20
	borrowed := make([][]datasets.Case, len(samples))
	for i, to := range samples {
		for j, from := range samples {
			theirs, ours := speakers(from), speakers(to)
			if i == j || len(theirs) < 2 || len(ours) < 2 {
				continue
			}
			rename := strings.NewReplacer(theirs[0], ours[0], theirs[1], ours[1])
			for k := i; k < len(from.Cases); k += every {
				if c := from.Cases[k]; !c.Gold.Unanswerable {
					borrowed[i] = append(borrowed[i], datasets.Case{
						ID:       fmt.Sprintf("%s in %s", c.ID, to.ID),
						Question: memory.Question{Text: rename.Replace(c.Question.Text)},
						Gold:     datasets.Gold{Unanswerable: true, Category: absent},
					})
				}
			}
		}
	}
	for i := range samples {
		samples[i].Cases = append(samples[i].Cases, borrowed[i]...)
	}
}

func speakers(s datasets.Sample) []string {
	var names []string
	for _, t := range s.Turns {
		if !slices.Contains(names, t.Speaker) {
			names = append(names, t.Speaker)
		}
	}
	return names
}
