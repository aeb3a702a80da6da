package score

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/stats"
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
	// Refusal is right on unanswerable questions and wrong on the others.
	Refusal = Metric{"refused", func(i Item) (float64, bool) { return share(i.Status == Refused), true }}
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

// A Group is a named set of questions.
type Group struct {
	Name string
	Has  func(Item) bool
}

// Groups returns a group for each answerable category, named as in
// "2 temporal", and then the [Result.Headline] if there are several.
func (r *Result) Groups() []Group {
	var groups []Group
	for _, category := range r.categories(false) {
		groups = append(groups, Group{category.String(), func(i Item) bool {
			return i.Case.Gold.Category == category && !i.Case.Gold.Unanswerable
		}})
	}
	if len(groups) > 1 {
		groups = append(groups, r.Headline())
	}
	return groups
}

// Headline is the group of all questions that have an answer.
func (r *Result) Headline() Group { return r.union(false, "overall") }

// Unanswerable is the group of questions to which the right reply is a refusal.
func (r *Result) Unanswerable() Group { return r.union(true, "unanswerable") }

func (r *Result) union(unanswerable bool, name string) Group {
	categories := r.categories(unanswerable)
	switch ids := categoryIDs(categories); {
	case r.IsLongMemEval() && (unanswerable || len(categories) > 1):
	case len(categories) == 1:
		name = categories[0].String()
	case ids == "1,2,3,4":
		name = "1-4 " + name
	case ids != "":
		name = ids + " " + name
	}
	return Group{name, func(i Item) bool { return i.Case.Gold.Unanswerable == unanswerable }}
}

func categoryIDs(categories []datasets.Category) string {
	ids := make([]string, len(categories))
	for i, category := range categories {
		ids[i] = category.ID
	}
	return strings.Join(ids, ",")
}

func (r *Result) categories(unanswerable bool) []datasets.Category {
	var categories []datasets.Category
	for _, item := range r.Items {
		if gold := item.Case.Gold; gold.Unanswerable == unanswerable && !slices.Contains(categories, gold.Category) {
			categories = append(categories, gold.Category)
		}
	}
	slices.SortFunc(categories, func(a, b datasets.Category) int { return cmp.Compare(a.ID, b.ID) })
	return categories
}

func (r *Result) allCategories() []datasets.Category {
	all := slices.Concat(r.categories(false), r.categories(true))
	slices.SortFunc(all, func(a, b datasets.Category) int { return cmp.Compare(a.ID, b.ID) })
	return slices.Compact(all)
}

// And narrows a group.
func (g Group) And(name string, has func(Item) bool) Group {
	return Group{name, func(i Item) bool { return g.Has(i) && has(i) }}
}

// Select returns the items of a group.
func (r *Result) Select(g Group) []Item {
	var items []Item
	for _, item := range r.Items {
		if g.Has(item) {
			items = append(items, item)
		}
	}
	return items
}

// Estimate is a metric's mean over a group. Its N is 0, and there is no score,
// if no question of the group got a reply or if any verdict is outstanding.
func (r *Result) Estimate(m Metric, g Group) stats.Estimate {
	var scores []stats.Observation
	replied := false
	for _, item := range r.Select(g) {
		value, applies := m.Of(item)
		if !applies {
			continue
		}
		if math.IsNaN(value) {
			return stats.Estimate{}
		}
		replied = replied || item.Replied()
		scores = append(scores, stats.Observation{Value: value, Cluster: item.Sample()})
	}
	if !replied {
		return stats.Estimate{}
	}
	return stats.Mean(scores)
}

// A Tally counts what became of a group's questions.
type Tally struct {
	Questions int     `json:"questions"`
	Refused   int     `json:"refused"`
	Failed    int     `json:"failed"`
	Missing   int     `json:"missing"`
	Rounds    float64 `json:"mean_rounds"` // over the questions that got a reply
}

// Tally counts a group.
func (r *Result) Tally(g Group) Tally {
	counts, rounds := map[Status]int{}, 0
	items := r.Select(g)
	for _, item := range items {
		counts[item.Status]++
		if item.Replied() {
			rounds += item.Record.Iterations
		}
	}
	return Tally{
		Questions: len(items), Refused: counts[Refused], Failed: counts[Failed], Missing: counts[Missing],
		Rounds: float64(rounds) / float64(max(1, counts[Answered]+counts[Refused])),
	}
}

func at(name string, k int) string { return fmt.Sprintf("%s@%d", name, k) }
