package main

import (
	"context"
	"os"
	"slices"

	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/internal/report"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
)

func (t *trial) recall(k int) float64 {
	var ids []string
	for _, turn := range memory.Sources(t.answer.Evidence) {
		ids = append(ids, t.of.Name(turn.ID))
	}
	return judge.Recall(t.Gold.Turns, ids, k)
}

func (t *trial) sessionsFound() float64 {
	var sessions []string
	for _, turn := range memory.Sources(t.answer.Evidence) {
		if name := t.of.Name(turn.Session); !slices.Contains(sessions, name) {
			sessions = append(sessions, name)
		}
	}
	return fitted.Flag(judge.Recall(t.Gold.Sessions, sessions, 5) == 1)
}

// doubted reports that the loop would not have asked for an answer.
func (t *trial) doubted() bool {
	return t.answer.Tier == memory.Partial || t.answer.Tier == memory.None
}

func (t *trial) unanswerable() bool { return t.Gold.Unanswerable }

func (t *trial) answered() bool { return !t.answer.Abstained }

func (t *trial) isRight() float64 { return fitted.Flag(t.answered()) * t.right(t.answer.Text) }

func (t *trial) exact() bool { return t.answered() && t.answer.Tier == memory.Exact }

// row has, for each data set, the mean in percent of a measure over the trials that count.
func (f *fitter) row(label string, trials []*trial, counts func(*trial) bool, measure func(*trial) float64) []report.Cell {
	cells := []report.Cell{report.String(label)}
	for set := range f.sets {
		cell, sum := report.String(""), 0.0
		for n, t := range where(trials, func(t *trial) bool { return t.of.set == set && counts(t) }) {
			sum += measure(t)
			cell = report.Float(100*sum/float64(n+1), 1)
		}
		cells = append(cells, cell)
	}
	return cells
}

func (f *fitter) newTable(corner string) report.Table {
	return report.Table{Header: append([]string{corner}, f.sets...)}
}

// report runs the whole loop, and prints its figures for each data set.
func (f *fitter) report(ctx context.Context) error {
	trials, err := f.try(ctx, f.asking(lacemem.DefaultSearch(), iris.Default()))
	if err != nil {
		return err
	}
	summary := f.newTable("percent")
	add := func(label string, counts func(*trial) bool, measure func(*trial) float64) {
		summary.Add(f.row(label, trials, counts, measure)...)
	}
	add("evidence recall@10", (*trial).hasEvidence, func(t *trial) float64 { return t.recall(10) })
	add("recall@20, several gold turns", (*trial).needsSeveral, func(t *trial) float64 { return t.recall(20) })
	add("session recall_all@5", func(t *trial) bool { return t.answerable() && len(t.Gold.Sessions) > 0 }, (*trial).sessionsFound)
	all, refused := func(*trial) bool { return true }, func(t *trial) float64 { return fitted.Flag(!t.answered()) }
	add("F1", (*trial).answerable, func(t *trial) float64 { return (1 - refused(t)) * judge.F1(t.Case, t.answer.Text) })
	add("answerable, right", (*trial).answerable, (*trial).isRight)
	add("answerable, refused", (*trial).answerable, refused)
	add("unanswerable, refused", (*trial).unanswerable, refused)
	add("wrong, of all", all, func(t *trial) float64 { return 1 - refused(t) - t.isRight() })
	add("EXACT, of all", all, func(t *trial) float64 { return fitted.Flag(t.exact()) })
	add("right when EXACT", (*trial).exact, (*trial).isRight)
	return report.Write(os.Stdout, report.Markdown, summary)
}
