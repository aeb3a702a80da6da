package report

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/run"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/judge"
)

// A dictionary numbers distinct values, so that each is stored once.
type dictionary[T comparable] struct {
	Values  []T `json:"values"`
	numbers map[T]int
}

func (d *dictionary[T]) number(value T) int {
	n, ok := d.numbers[value]
	if !ok {
		if d.numbers == nil {
			d.numbers = map[T]int{}
		}
		n = len(d.Values)
		d.Values, d.numbers[value] = append(d.Values, value), n
	}
	return n
}

// A question is one case with its item in each result, nil where it was not asked.
type question struct {
	score.Item        // from the first result that has it
	checksum   string // of that result's data
	items      []*score.Item
}

// gather lines up the results' items. Two are the same question only if their
// text and gold agree, as two data files may use the same IDs.
func gather(results []*score.Result) []question {
	var questions []question
	var seen dictionary[[3]string]
	for n, r := range results {
		for i, item := range r.Items {
			position := seen.number([3]string{item.ID, item.Question.Text, item.Gold.Answer})
			if position == len(questions) {
				questions = append(questions, question{item, r.Data.Source.SHA256, make([]*score.Item, len(results))})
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
	Key          string     `json:"key,omitempty"` // names it in the address, if another question has its ID
	Sample       string     `json:"sample"`
	Category     string     `json:"category"`
	Text         string     `json:"text"`
	Gold         string     `json:"gold"`
	Unanswerable bool       `json:"unanswerable,omitempty"`
	Outcomes     []*outcome `json:"outcomes"` // by run
}

// An outcome is an answer's text, status, mark, cause and tier, as numbers of index.Strings.
type outcome [5]int

func newIndex(questions []question, results []*score.Result, runs []findings) index {
	var texts dictionary[string]
	rightness := lo.Map(results, func(r *score.Result, _ int) score.Metric { return r.Rightness() })
	withID := lo.CountValuesBy(questions, func(q question) string { return q.ID })
	entries := make([]entry, len(questions))
	for i, q := range questions {
		gold := q.Gold
		entries[i] = entry{
			ID: q.ID, Sample: q.Sample, Category: gold.Category.String(),
			Text: q.Question.Text, Gold: gold.Answer, Unanswerable: gold.Unanswerable, Outcomes: make([]*outcome, len(runs)),
		}
		if withID[q.ID] > 1 {
			entries[i].Key = fmt.Sprintf("%s~%08x", q.ID, crc32.ChecksumIEEE([]byte(q.Question.Text+"\n"+gold.Answer)))
		}
		for n, item := range q.items {
			if item != nil {
				entries[i].Outcomes[n] = &outcome{
					texts.number(item.Record.Hypothesis), texts.number(string(item.Status)), texts.number(mark(rightness[n], *item)),
					texts.number(string(runs[n].misses[item.ID])), texts.number(string(item.Record.Tier)),
				}
			}
		}
	}
	return index{entries, texts.Values, blockSize}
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

// blockSize is how many questions are compressed together. The runs of one
// question stand side by side in a block, where their likeness compresses well.
const blockSize = 20

// blocks hold gzipped JSON, which the page gets in base64.
type blocks struct {
	Explanations  [][]byte `json:"explanations"` // each is a list of blockSize explanations
	Conversations [][]byte `json:"conversations"`
}

// An explanation is what an opened question shows.
type explanation struct {
	Conversation int               `json:"conversation"` // its place among the blocks'
	Gold         []string          `json:"gold"`
	Trap         string            `json:"trap,omitempty"`
	Erratum      *datasets.Erratum `json:"erratum,omitempty"`
	Traces       []*trace          `json:"traces"` // by run
}

// A trace is an answer as its run recorded it, with its scores.
type trace struct {
	run.Record
	Rounds   []round                  `json:"rounds,omitempty"`
	F1       *float64                 `json:"f1,omitempty"`
	Hops     string                   `json:"hops,omitempty"`
	Verdicts map[string]judge.Verdict `json:"verdicts"`
	Seconds  *float64                 `json:"seconds,omitempty"`
}

// A round keeps of its pool only the size and where the gold stood.
type round struct {
	run.Round
	New       []int `json:"new,omitempty"` // places among its conversation's finds
	Pool      int   `json:"pool"`
	GoldRanks []int `json:"gold_ranks,omitempty"` // from 1; 0 if not in the pool
}

// A conversation holds, once each, the turns that its questions refer to, and the ways in which searches brought them.
type conversation struct {
	Turns map[string]turn  `json:"turns"` // by ID, but for any that the data lacks
	Finds dictionary[find] `json:"finds"`
}

type turn struct {
	Speaker string `json:"speaker,omitempty"`
	Date    string `json:"date,omitempty"`
	Text    string `json:"text,omitempty"`
}

type find struct {
	Turn   string `json:"turn"`
	Facts  string `json:"facts,omitempty"` // one a line
	Linked bool   `json:"linked,omitempty"`
}

// keep adds the turns that an item cites.
func (c *conversation) keep(item *score.Item, ids ...string) {
	for _, id := range ids {
		if said, exists := item.Turn(id); exists && c.Turns[id] == (turn{}) {
			t := turn{Speaker: said.Speaker, Text: said.Content()}
			if !said.At.IsZero() {
				t.Date = said.At.Format("2 Jan 2006")
			}
			c.Turns[id] = t
		}
	}
}

func pack(questions []question, results []*score.Result, runs []findings) (packed blocks) {
	var samples dictionary[[2]string] // two data files may use the same IDs
	var conversations []*conversation
	for chunk := range slices.Chunk(questions, blockSize) {
		var explanations []explanation
		for _, q := range chunk {
			e := explanation{samples.number([2]string{q.checksum, q.Sample}), q.Gold.Turns, q.Gold.Trap, q.Erratum, make([]*trace, len(results))}
			if e.Conversation == len(conversations) {
				conversations = append(conversations, &conversation{Turns: map[string]turn{}})
			}
			for n, item := range q.items {
				if item != nil {
					e.Traces[n] = conversations[e.Conversation].trace(results[n], item, runs[n].costs[item.ID])
				}
			}
			explanations = append(explanations, e)
		}
		packed.Explanations = append(packed.Explanations, compress(explanations))
	}
	packed.Conversations = lo.Map(conversations, func(c *conversation, _ int) []byte { return compress(c) })
	return packed
}

func (c *conversation) trace(r *score.Result, item *score.Item, cost score.Cost) *trace {
	t := &trace{Record: item.Record, Hops: r.Hops(*item), Verdicts: r.Verdicts(*item), Seconds: cost.Seconds}
	t.Question, t.Hypothesis, t.EvidenceSessions = "", "", nil // the index has the first two
	if item.Replied() && item.Answer != "" {
		t.F1 = &item.F1
	}
	c.keep(item, slices.Concat(item.Gold.Turns, t.EvidenceTurns)...)
	for _, recorded := range item.Record.Rounds {
		out := round{Round: recorded, Pool: len(recorded.Pool)}
		for _, s := range recorded.Searches {
			c.keep(item, s.Found...)
		}
		for _, f := range recorded.New {
			c.keep(item, f.Turn)
			out.New = append(out.New, c.Finds.number(find{f.Turn, strings.Join(f.Facts, "\n"), f.Linked}))
		}
		out.GoldRanks = lo.Map(item.Gold.Turns, func(id string, _ int) int { return slices.Index(recorded.Pool, id) + 1 })
		t.Rounds = append(t.Rounds, out)
	}
	return t
}

// compress cannot fail, as its value was read from JSON and it writes to memory.
func compress(v any) []byte {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	_, _ = json.NewEncoder(w).Encode(v), w.Close()
	return buffer.Bytes()
}
