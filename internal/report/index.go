package report

import (
	"math"

	"github.com/evimem-go/evimem/internal/score"
)

// A dictionary numbers distinct values, so that each is stored once.
type dictionary[T comparable] struct {
	values  []T
	numbers map[T]int
}

func (d *dictionary[T]) number(value T) int {
	n, ok := d.numbers[value]
	if !ok {
		if d.numbers == nil {
			d.numbers = map[T]int{}
		}
		n = len(d.values)
		d.values, d.numbers[value] = append(d.values, value), n
	}
	return n
}

// A question is one case with its item in each result, nil where it was not asked.
type question struct {
	score.Item // from the first result that has it
	items      []*score.Item
}

// gather lines up the results' items. Two are the same question only if their
// text and gold agree, as two data files may use the same IDs.
func gather(results []*score.Result) []question {
	var questions []question
	var seen dictionary[[3]string]
	for n, r := range results {
		for i, item := range r.Items {
			position := seen.number([3]string{item.Case.ID, item.Case.Question.Text, item.Case.Gold.Answer})
			if position == len(questions) {
				questions = append(questions, question{item, make([]*score.Item, len(results))})
			}
			questions[position].items[n] = &r.Items[i]
		}
	}
	return questions
}

// An index is all that the list of questions shows, filters and searches.
type index struct {
	Questions []entry  `json:"questions"`
	Strings   []string `json:"strings"`
	BlockSize int      `json:"block_size"`
}

type entry struct {
	ID           string     `json:"id"`
	Sample       string     `json:"sample"`
	Category     string     `json:"category"`
	Text         string     `json:"text"`
	Gold         string     `json:"gold"`
	Unanswerable bool       `json:"unanswerable,omitempty"`
	Outcomes     []*outcome `json:"outcomes"` // by run
}

// An outcome is an answer's text, status, mark, cause and tier, as numbers of index.Strings.
type outcome [5]int

func newIndex(questions []question, results []*score.Result, runs []run) index {
	var texts dictionary[string]
	rightness := make([]score.Metric, len(results))
	for i, r := range results {
		rightness[i] = r.Rightness()
	}
	entries := make([]entry, len(questions))
	for i, q := range questions {
		gold := q.Case.Gold
		entries[i] = entry{
			ID: q.Case.ID, Sample: q.Sample(), Category: gold.Category.String(),
			Text: q.Case.Question.Text, Gold: gold.Answer, Unanswerable: gold.Unanswerable, Outcomes: make([]*outcome, len(runs)),
		}
		for n, item := range q.items {
			if item != nil {
				entries[i].Outcomes[n] = &outcome{
					texts.number(item.Record.Hypothesis), texts.number(string(item.Status)), texts.number(mark(rightness[n], *item)),
					texts.number(string(runs[n].misses[item.Case.ID])), texts.number(string(item.Record.Tier)),
				}
			}
		}
	}
	return index{entries, texts.values, blockSize}
}

// mark keeps a failure, and an answer with no verdict, apart from a wrong one.
func mark(rightness score.Metric, item score.Item) string {
	switch value, applies := rightness.Of(item); {
	case !item.Replied():
		return string(item.Status)
	case !applies || math.IsNaN(value):
		return "unjudged"
	case value == 1:
		return "right"
	}
	return "wrong"
}
