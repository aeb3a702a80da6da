package score

import (
	"fmt"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/judge"
)

// The usual sizes at which evidence is measured.
const (
	DefaultK      = 10
	DefaultTokens = 2500
)

// A Level is the grain at which evidence is compared with the gold.
type Level string

// The levels. Sessions need the conversation, so a Result must have its Data.
const (
	ByTurn    Level = ""
	BySession Level = "session "
)

// Recall is the share of the gold among the first k. Like every evidence
// metric, it applies only to questions that name a gold turn.
func Recall(level Level, k int) Metric { return level.metric("recall", k, judge.Recall) }

// AnyGold is 1 if any of the gold is among the first k.
func AnyGold(level Level, k int) Metric { return level.metric("any", k, anyOf) }

// AllGold is 1 if all of the gold is among the first k.
func AllGold(level Level, k int) Metric { return level.metric("all", k, allOf) }

func anyOf(gold, ranked []string, k int) float64 { return share(judge.Recall(gold, ranked, k) > 0) }
func allOf(gold, ranked []string, k int) float64 { return share(judge.Recall(gold, ranked, k) == 1) }

// NDCG rewards gold for standing early among the first k.
func NDCG(level Level, k int) Metric { return level.metric("nDCG", k, judge.NDCG) }

func (level Level) metric(name string, k int, measure func(gold, ranked []string, k int) float64) Metric {
	return Metric{at(string(level)+name, k), func(i Item) (float64, bool) {
		gold, ranked := i.Case.Gold.Turns, i.evidence()
		if level == BySession {
			gold, ranked = i.conversation.sessions(gold), i.conversation.sessions(ranked)
		}
		return measure(gold, ranked, k), len(gold) > 0
	}}
}

// evidence is the turns found, best first. A failed question found none.
func (i Item) evidence() []string {
	if !i.Replied() {
		return nil
	}
	return i.Record.EvidenceTurns
}

// WithinTokens is the share of the gold turns that a reader would see if given
// the evidence in order, as "Speaker: content", until the budget is spent. It
// makes systems that return more or longer turns comparable.
func WithinTokens(budget int) Metric {
	return Metric{fmt.Sprintf("recall in %d tokens", budget), func(i Item) (float64, bool) {
		if i.conversation == nil {
			return 0, false
		}
		var fitting []string
		seen, spent := map[string]bool{}, 0
		for _, id := range i.evidence() {
			turn, exists := i.conversation.turns[id]
			if !exists || seen[id] {
				continue
			}
			if spent += nlp.EstimateTokens(turn.Speaker + ": " + turn.Content()); spent > budget {
				break
			}
			fitting, seen[id] = append(fitting, id), true
		}
		return judge.Recall(i.Case.Gold.Turns, fitting, len(fitting)), hasGoldTurns(i)
	}}
}

// RecallAfter is [Recall] as it stood after a round, counted from 1. A question
// that stopped earlier keeps what it had.
func RecallAfter(round, k int) Metric {
	return Metric{fmt.Sprintf("%s after round %d", at("recall", k), round), func(i Item) (float64, bool) {
		pool := i.evidence()
		if rounds := i.Record.Rounds; i.Replied() && round < len(rounds) {
			pool = rounds[round-1].Pool
		}
		return judge.Recall(i.Case.Gold.Turns, pool, k), hasGoldTurns(i)
	}}
}

// MaxRounds is the most rounds recorded for any question.
func (r *Result) MaxRounds() int {
	most := 0
	for _, item := range r.Items {
		most = max(most, len(item.Record.Rounds))
	}
	return most
}

func hasGoldTurns(i Item) bool { return len(i.Case.Gold.Turns) > 0 }

// EvidenceMetrics returns every measure of evidence at each k.
func EvidenceMetrics(level Level, ks []int) []Metric {
	var metrics []Metric
	for _, k := range ks {
		metrics = append(metrics, Recall(level, k), AnyGold(level, k), AllGold(level, k), NDCG(level, k))
	}
	return metrics
}
