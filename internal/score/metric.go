package score

import (
	"context"
	"fmt"
	"math"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/judge"
)

// A Metric scores items from 0 to 1.
type Metric struct {
	Name string
	// Of returns false if the metric does not apply to the item, and NaN if it
	// applies but is not known yet, which leaves the item's groups without a score.
	Of func(Item) (value float64, applies bool)
}

// The metrics that need only the gold and the answer.
var (
	F1     = Metric{"F1", func(i Item) (float64, bool) { return i.F1, true }}
	BLEU1  = overlap("BLEU-1", judge.BLEU1)
	RougeL = overlap("ROUGE-L", judge.RougeL)
	// Refusal is right on unanswerable questions and wrong on the others. Those of
	// the others that got no reply are left out, or failing would lower the rate of false refusals.
	Refusal = Metric{"refused", func(i Item) (float64, bool) {
		return share(i.Status == Refused), i.Replied() || i.Case.Gold.Unanswerable
	}}
)

func share(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func overlap(name string, measure func(datasets.Case, string) float64) Metric {
	return Metric{name, func(i Item) (float64, bool) {
		if i.Case.Gold.Unanswerable || !i.Replied() {
			return 0, !i.Case.Gold.Unanswerable
		}
		return measure(i.Case, i.Record.Hypothesis), true
	}}
}

// BERTScore encodes the results' answers and returns a metric for their items.
func BERTScore(ctx context.Context, encoder judge.TokenEmbedder, results ...*Result) (Metric, error) {
	type pair struct{ gold, hypothesis string }
	scores := map[pair]float64{}
	for _, r := range results {
		for _, i := range r.Answers() {
			key := pair{i.Case.Gold.Answer, i.Record.Hypothesis}
			if _, done := scores[key]; done || i.Case.Gold.Unanswerable {
				continue
			}
			var err error
			if scores[key], err = judge.BERTScore(ctx, encoder, i.Case, key.hypothesis); err != nil {
				return Metric{}, err
			}
		}
	}
	return overlap("BERTScore ("+encoder.Name()+")", func(c datasets.Case, hypothesis string) float64 {
		if value, ok := scores[pair{c.Gold.Answer, hypothesis}]; ok {
			return value
		}
		return math.NaN()
	}), nil
}

func at(name string, k int) string { return fmt.Sprintf("%s@%d", name, k) }

// JudgeMetrics returns the accuracy under each judge.
func (r *Result) JudgeMetrics() []Metric {
	metrics := make([]Metric, len(r.Judgements))
	for i, j := range r.Judgements {
		metrics[i] = j.Accuracy()
	}
	return metrics
}

// MainMetrics returns whichever of F1, the judges, recall at k and [AllSessions] the result has.
func (r *Result) MainMetrics(k int) []Metric {
	var metrics []Metric
	if r.HasAnswers() {
		metrics = append([]Metric{F1}, r.JudgeMetrics()...)
	}
	if r.HasEvidence() {
		metrics = append(metrics, Recall(ByTurn, k))
	}
	if r.HasEvidence() && r.IsLongMemEval() {
		metrics = append(metrics, AllSessions)
	}
	return metrics
}
