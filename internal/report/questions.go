package report

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/runlog"
	"github.com/evimem-go/evimem/internal/score"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/memory"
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
			position := seen.number([3]string{item.ID, item.Question.Text, item.Gold.Answer})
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

func newIndex(questions []question, results []*score.Result, runs []run) index {
	var texts dictionary[string]
	rightness := make([]score.Metric, len(results))
	for i, r := range results {
		rightness[i] = r.Rightness()
	}
	withID := map[string]int{}
	for _, q := range questions {
		withID[q.ID]++
	}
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

// blockSize is how many questions are compressed together. The runs of one
// question stand side by side in a block, where their likeness compresses well.
const blockSize = 20

// blocks hold gzipped JSON, which the page gets in base64.
type blocks struct {
	Explanations  [][]byte          `json:"explanations"`  // each is a list of blockSize explanations
	Conversations map[string][]byte `json:"conversations"` // by sample
}

// An explanation is what an opened question shows. Turns and finds are numbers in its conversation.
type explanation struct {
	Gold       []int    `json:"gold"`
	Trap       string   `json:"trap,omitempty"`
	GoldWrong  bool     `json:"gold_wrong,omitempty"`
	Correction string   `json:"correction,omitempty"`
	Traces     []*trace `json:"traces"` // by run
}

type trace struct {
	F1          *float64  `json:"f1,omitempty"`
	Hops        string    `json:"hops,omitempty"`
	Verdicts    []verdict `json:"verdicts,omitempty"`
	Confidence  float64   `json:"confidence,omitempty"`
	Approximate bool      `json:"approximate,omitempty"`
	Reason      string    `json:"reason,omitempty"`
	Error       string    `json:"error,omitempty"`
	Stop        string    `json:"stop,omitempty"`
	Chain       []string  `json:"chain,omitempty"`
	Seconds     *float64  `json:"seconds,omitempty"`
	Rounds      []round   `json:"rounds,omitempty"`
	Evidence    []int     `json:"evidence,omitempty"`
	Shown       int       `json:"shown,omitempty"`
}

type verdict struct {
	Judge string `json:"judge"`
	judge.Verdict
}

// A round keeps of its pool only the size and where the gold stood.
type round struct {
	Query      string      `json:"query"`
	Tier       memory.Tier `json:"tier,omitempty"`
	Confidence float32     `json:"confidence,omitempty"`
	Missing    string      `json:"missing,omitempty"`
	Strategy   string      `json:"strategy,omitempty"`
	Searches   []search    `json:"searches,omitempty"`
	New        []int       `json:"new,omitempty"`
	Pool       int         `json:"pool"`
	GoldRanks  []int       `json:"gold_ranks,omitempty"` // from 1; 0 if not in the pool
}

type search struct {
	runlog.Search
	Found []int `json:"found,omitempty"`
}

// A conversation holds, once each, the turns that its questions refer to.
type conversation struct {
	turns dictionary[turn]
	finds dictionary[find]
	known map[source]int // spares hashing a turn's text at every mention
}

type source struct {
	data *datasets.Data
	id   string
}

// A turn has only its ID if the data lacks it.
type turn struct {
	ID      string `json:"id"`
	Speaker string `json:"speaker,omitempty"`
	Date    string `json:"date,omitempty"`
	Text    string `json:"text,omitempty"`
}

// A find is a turn as a search brought it.
type find struct {
	Turn   int    `json:"turn"`
	Facts  string `json:"facts,omitempty"` // one a line
	Linked bool   `json:"linked,omitempty"`
}

func (c *conversation) turn(r *score.Result, item *score.Item, id string) int {
	n, ok := c.known[source{r.Data, id}]
	if !ok {
		t := turn{ID: id}
		if said, ok := item.Turn(id); ok {
			t.Speaker, t.Text = said.Speaker, said.Content()
			if !said.At.IsZero() {
				t.Date = said.At.Format("2 Jan 2006")
			}
		}
		n = c.turns.number(t)
		c.known[source{r.Data, id}] = n
	}
	return n
}

func (c *conversation) turnList(r *score.Result, item *score.Item, ids []string) []int {
	numbers := make([]int, len(ids))
	for i, id := range ids {
		numbers[i] = c.turn(r, item, id)
	}
	return numbers
}

func pack(questions []question, results []*score.Result, runs []run) (blocks, error) {
	packed := blocks{Conversations: map[string][]byte{}}
	conversations := map[string]*conversation{}
	for chunk := range slices.Chunk(questions, blockSize) {
		var explanations []explanation
		for _, q := range chunk {
			if conversations[q.Sample] == nil {
				conversations[q.Sample] = &conversation{known: map[source]int{}}
			}
			explanations = append(explanations, conversations[q.Sample].explanation(q, results, runs))
		}
		block, err := compress(explanations)
		if err != nil {
			return blocks{}, err
		}
		packed.Explanations = append(packed.Explanations, block)
	}
	for sample, c := range conversations {
		var err error
		if packed.Conversations[sample], err = compress(map[string]any{"turns": c.turns.values, "finds": c.finds.values}); err != nil {
			return blocks{}, err
		}
	}
	return packed, nil
}

func (c *conversation) explanation(q question, results []*score.Result, runs []run) explanation {
	d := explanation{Gold: []int{}, Trap: q.Gold.Trap, Traces: make([]*trace, len(results))}
	if e := q.Erratum; e != nil {
		d.GoldWrong, d.Correction = e.WrongAnswer, e.Answer
	}
	for n, item := range q.items {
		if item == nil {
			continue
		}
		if len(d.Gold) == 0 {
			d.Gold = c.turnList(results[n], item, item.Gold.Turns)
		}
		d.Traces[n] = c.trace(results[n], item)
		d.Traces[n].Seconds = runs[n].costs[item.ID].Seconds
	}
	return d
}

func (c *conversation) trace(r *score.Result, item *score.Item) *trace {
	record := item.Record
	t := &trace{
		Confidence: record.Confidence, Approximate: record.Approximate, Reason: record.Reason, Error: record.Error,
		Hops: r.Hops(*item), Stop: record.Stop, Chain: record.Chain, Evidence: c.turnList(r, item, record.EvidenceTurns), Shown: record.EvidenceShown,
	}
	if item.Replied() && record.Hypothesis != "" {
		t.F1 = &item.F1
	}
	for _, j := range r.Judgements {
		if v, ok := j.Verdict(*item); ok {
			t.Verdicts = append(t.Verdicts, verdict{j.Name(), v})
		}
	}
	for _, recorded := range record.Rounds {
		t.Rounds = append(t.Rounds, c.round(r, item, recorded))
	}
	return t
}

func (c *conversation) round(r *score.Result, item *score.Item, recorded runlog.Round) round {
	out := round{
		Query: recorded.Query, Tier: recorded.Tier, Confidence: float32(recorded.Confidence),
		Missing: recorded.Missing, Strategy: recorded.Strategy, Pool: len(recorded.Pool),
	}
	for _, s := range recorded.Searches {
		out.Searches = append(out.Searches, search{s, c.turnList(r, item, s.Found)})
	}
	for _, f := range recorded.New {
		out.New = append(out.New, c.finds.number(find{c.turn(r, item, f.Turn), strings.Join(f.Facts, "\n"), f.Linked}))
	}
	for _, id := range item.Gold.Turns {
		out.GoldRanks = append(out.GoldRanks, slices.Index(recorded.Pool, id)+1)
	}
	return out
}

func compress(v any) ([]byte, error) {
	var buffer bytes.Buffer
	w := gzip.NewWriter(&buffer)
	err := json.NewEncoder(w).Encode(v)
	err = errors.Join(err, w.Close())
	return buffer.Bytes(), err
}
