package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/memory"
)

const (
	// Below hopeless, evidence is refused whatever Config.AbstainThreshold says.
	hopeless = 0.1
	// From sure up, the best five turns are taken to hold the whole answer.
	sure = 0.85
	// Below doubtful, the search has probably missed the matter, not only a part of it.
	doubtful = 0.45
	// unsettled caps the confidence while a gap is worth a search, so that the loop goes on.
	unsettled = 0.65
	// Below unrelated, the reranker too sees nothing of the question in a turn.
	unrelated = 0.4
)

// Assess judges the pool with two fitted models: whether the conversation holds an
// answer, and whether the best five turns have all of it. Rules name the gap.
func Assess(ctx context.Context, s State) (Verdict, error) {
	v := s.review(ctx)
	if len(v.turns) == 0 {
		return Verdict{}, errors.New("the local assessor needs evidence with its turns")
	}
	support, found := v.chances(ctx)
	verdict := Verdict{Tier: memory.Inferrable, Confidence: support * found, Support: support}
	if support < max(hopeless, s.AbstainThreshold) {
		verdict.Tier = memory.Partial
		v.doubt(&verdict, s.Round == 1 && support >= hopeless)
		return verdict, nil
	}
	switch {
	case s.LastRound:
	case v.Gathers():
		verdict.Gap, verdict.Missing = gapItems, "any further "+cmp.Or(v.Focus, "items")+v.about()+", from other days"
	case s.Round > 1: // what a search could add, it has
	case found < doubtful:
		verdict.Gap, verdict.Missing = gapWords, "a message that is clearly on the question"+v.about()
	case v.Kind == question.When && !v.dated():
		verdict.Gap, verdict.Missing = gapDate, "a date for "+quoted(v.turns[0].sentence)
	case found < sure:
		verdict.Gap, verdict.Missing = gapItems, "a second source"+v.about()+", from another day"
	}
	if verdict.Gap != "" {
		verdict.Confidence = min(verdict.Confidence, unsettled)
	} else if found >= sure && v.stated() {
		verdict.Tier = memory.Exact
	}
	return verdict, nil
}

func (v *review) chances(ctx context.Context) (support, found float64) {
	if v.wholePeriod() { // the days decide, and the models have seen no such question
		if slices.ContainsFunc(v.turns, v.happenedThen) {
			return 1, sure
		}
		return 0, 0
	}
	if v.untimely() || v.unheardOf() {
		return 0, 0
	}
	r := v.features()
	return chance(ctx, "answerable", r), chance(ctx, "found", r)
}

// unheardOf reports that no turn has most of a long question's words, and that no reranker can
// tell what they mean. Among few turns the best leads for want of rivals, which misleads the models.
func (v *review) unheardOf() bool {
	n := len(v.unmatchedBy(v.turns))
	return n >= 3 && 4*n >= 3*len(v.words) && !v.foreign && highest(v.turns, relevance) == 0
}

// untimely reports that the question says "last week" or the like, and that no turn
// which the search rates at all is timely.
func (v *review) untimely() bool {
	if len(v.Times) != 1 || !v.Times[0].Relative || v.Times[0].Vague || !v.Times[0].Period.To.Before(dates.Day(v.At)) {
		return false
	}
	return !slices.ContainsFunc(v.turns, func(f *pooledTurn) bool { return f.share >= leastShare*v.turns[0].share && v.timely(f) })
}

// stated reports whether the answer can be read off rather than worked out.
func (v *review) stated() bool {
	if v.Kind == question.When {
		return v.dated()
	}
	return !v.Hypothetical && v.Kind != question.Count
}

// dated reports whether one of the two best turns says when.
func (v *review) dated() bool {
	return slices.ContainsFunc(v.turns[:min(2, len(v.turns))], func(f *pooledTurn) bool {
		return len(dates.InTurn(excerpt.Focus(f.turn.Text, v.terms(), reviewTokens), f.turn)) > 0
	})
}

// doubt says why the conversation seems to hold no answer. It claims no more than
// the evidence shows, and so never that a word is nowhere in the memory.
func (v *review) doubt(verdict *Verdict, worthASearch bool) {
	verdict.Gap, verdict.Missing = gapWords, "a message that clearly answers this"
	switch rival := v.rival(); {
	case (v.wholePeriod() || v.untimely()) && !slices.ContainsFunc(v.turns, v.saidThen):
		verdict.Tier, verdict.Gap, verdict.Missing = memory.None, gapPremise, "anything from “"+v.Times[0].Text+"”"
	case rival != nil && rival.closest > 0 && english.FirstPerson(rival.sentence) && v.subjectOdds(func(*pooledTurn) bool { return true }) < -1:
		verdict.Missing = fmt.Sprintf("any such fact about %s; the closest is %s's %s", v.subject, rival.turn.Speaker, quoted(rival.sentence))
		if verdict.Gap = gapPremise; worthASearch {
			verdict.Gap = gapPerson
		}
	case len(v.words) > 0 && highest(v.turns, func(f *pooledTurn) float64 { return f.coverage }) == 0 && highest(v.turns, relevance) < unrelated && !v.foreign && !worthASearch:
		verdict.Tier, verdict.Missing = memory.None, "anything on this subject"
	}
}

func (v *review) about() string {
	if v.subject == "" {
		return ""
	}
	return " for " + v.subject
}

func quoted(sentence string) string {
	const tokens = 30
	return "“" + strings.TrimRight(excerpt.Focus(sentence, nil, tokens), ".") + "”"
}
