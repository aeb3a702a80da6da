package run

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/memory"
)

// A Record is one question's outcome: answered, abstained or failed.
type Record struct {
	QuestionID       string      `json:"question_id"`
	Hypothesis       string      `json:"hypothesis"`
	Abstained        bool        `json:"abstained"`
	Tier             memory.Tier `json:"tier"`
	Confidence       float64     `json:"confidence"`
	Iterations       int         `json:"iterations"`
	EvidenceTurns    []string    `json:"evidence_turns"` // best first
	EvidenceSessions []string    `json:"evidence_sessions"`
	EvidenceShown    int         `json:"evidence_shown"` // the answer was written from EvidenceTurns[:EvidenceShown]
	Error            string      `json:"error,omitempty"`

	Question      string   `json:"question,omitempty"`
	Reason        string   `json:"reason,omitempty"` // why it abstained
	Approximate   bool     `json:"approximate,omitempty"`
	Temporal      bool     `json:"temporal,omitempty"`
	Entities      []string `json:"entities,omitempty"`
	Chain         []string `json:"chain,omitempty"`
	Stop          string   `json:"stop,omitempty"`           // why the searching ended
	ContextTokens int      `json:"context_tokens,omitempty"` // of the evidence, laid out for a chat model
	Passages      int      `json:"passages,omitempty"`       // put to the in-process reranker and reader
	Rounds        []Round  `json:"rounds,omitempty"`
}

func (r Record) id() string { return r.QuestionID }

// Failed reports whether the question ended in an error.
func (r Record) Failed() bool { return r.Error != "" }

// A Round is one pass of searching and judging.
type Round struct {
	Query      string      `json:"query"`
	TopK       int         `json:"top_k"`
	Tier       memory.Tier `json:"tier"`
	Confidence float64     `json:"confidence"`
	Missing    string      `json:"missing,omitempty"` // the diagnosis
	Strategy   string      `json:"strategy,omitempty"`
	Searches   []Search    `json:"searches,omitempty"`
	New        []Found     `json:"new"`  // what this round added to the pool, best first
	Pool       []string    `json:"pool"` // the IDs of all turns found so far, best first
}

// A Search is one query of a round.
type Search struct {
	Move  memory.Move `json:"move"`
	Query string      `json:"query"` // its text and conditions, in words
	Found []string    `json:"found"` // the IDs of its best turns
}

// foundPerSearch keeps a record small. The round's pool has the rest.
const foundPerSearch = 10

// Found is a turn that a search brought, with the facts that came with it.
type Found struct {
	Turn   string   `json:"turn"`
	Facts  []string `json:"facts,omitempty"`
	Linked bool     `json:"linked,omitempty"` // it came along an edge rather than as a hit
}

// NewRecord records an answer.
func NewRecord(id string, q memory.Question, a memory.Answer) Record {
	return recorder{}.record(id, q, a)
}

// A recorder gives turns and sessions the data file's IDs, which the system never saw.
type recorder struct{ datasets.History }

func (h recorder) record(id string, q memory.Question, a memory.Answer) Record {
	sessions := lo.Map(memory.Sources(a.Evidence), func(t memory.Turn, _ int) string { return h.Name(t.Session) })
	r := Record{
		QuestionID:       id,
		Hypothesis:       a.Text,
		Abstained:        a.Abstained,
		Tier:             cmp.Or(a.Tier, memory.None),
		Confidence:       a.Confidence,
		Iterations:       len(a.Rounds),
		EvidenceTurns:    h.turnIDs(a.Evidence),
		EvidenceSessions: lo.Uniq(lo.Compact(sessions)),
		EvidenceShown:    len(h.turnIDs(a.Evidence[:min(a.Shown, len(a.Evidence))])),
		Question:         q.Text,
		Reason:           a.Reason,
		Approximate:      a.Approximate,
		Temporal:         a.Temporal,
		Entities:         a.Entities,
		Chain:            a.Chain,
		Stop:             a.Stop,
		ContextTokens:    a.ContextTokens,
	}
	seen := map[string]bool{}
	for _, round := range a.Rounds {
		var searches []Search
		for _, s := range round.Searches {
			searches = append(searches, Search{s.Move, s.Query.String(), lo.Take(h.turnIDs(s.Found), foundPerSearch)})
		}
		r.Rounds = append(r.Rounds, Round{
			Query:      round.Query,
			TopK:       round.TopK,
			Tier:       round.Tier,
			Confidence: round.Confidence,
			Missing:    round.Missing,
			Strategy:   round.Strategy,
			Searches:   searches,
			New:        h.newlyFound(round.Pool, seen),
			Pool:       h.turnIDs(round.Pool),
		})
	}
	return r
}

func (h recorder) turnIDs(evidence []memory.Evidence) []string {
	return lo.Uniq(lo.Map(memory.Sources(evidence), func(t memory.Turn, _ int) string { return h.Name(t.ID) }))
}

// NewFailure records a question that ended in an error.
func NewFailure(id string, q memory.Question, err error) Record {
	r := NewRecord(id, q, memory.Answer{})
	r.Error = err.Error()
	return r
}

// newlyFound groups by turn the evidence that is not yet in seen, and adds it.
func (h recorder) newlyFound(pool []memory.Evidence, seen map[string]bool) []Found {
	found := []Found{}
	position := map[string]int{}
	for _, e := range pool {
		if seen[e.ID] {
			continue
		}
		seen[e.ID] = true
		for n, t := range e.Turns {
			id := h.Name(t.ID)
			i, ok := position[id]
			if !ok {
				i, position[id] = len(found), len(found)
				found = append(found, Found{Turn: id, Linked: true})
			}
			found[i].Linked = found[i].Linked && e.Linked
			if n == 0 {
				found[i].Facts = append(found[i].Facts, facts(e)...)
			}
		}
	}
	return found
}

func facts(e memory.Evidence) []string {
	return lo.Map(e.Facts, func(f memory.Fact, _ int) string { return f.String() })
}

// A Detail is what a question took: its time, its calls and their text.
type Detail struct {
	QuestionID       string        `json:"question_id"`
	Seconds          float64       `json:"seconds"`
	RetrievalSeconds float64       `json:"retrieval_seconds"`
	AnswerSeconds    float64       `json:"answer_seconds"`
	Usage            []Usage       `json:"usage,omitempty"`
	Rounds           []RoundDetail `json:"rounds,omitempty"`
	Facts            []string      `json:"facts,omitempty"` // the final pool, best first
	// The last request to a chat model in the answer role, and its reply as it came.
	AnswerPrompt   string `json:"answer_prompt,omitempty"`
	AnswerResponse string `json:"answer_response,omitempty"`
}

// A RoundDetail is what each search of a round returned, and what chat roles were asked.
type RoundDetail struct {
	Anchor         []string `json:"anchor,omitempty"`
	Found          []string `json:"found,omitempty"`
	Linked         []string `json:"linked,omitempty"`
	AssessPrompt   string   `json:"assess_prompt,omitempty"`
	AssessResponse string   `json:"assess_response,omitempty"`
	RefinePrompt   string   `json:"refine_prompt,omitempty"`
	RefineResponse string   `json:"refine_response,omitempty"`
}

// NewDetail takes from an answer what its Record leaves out. The caller adds
// the total time and the usage.
func NewDetail(id string, a memory.Answer) Detail {
	d := Detail{
		QuestionID:       id,
		RetrievalSeconds: a.RetrievalTime.Seconds(),
		AnswerSeconds:    a.AnswerTime.Seconds(),
		Facts:            lo.FlatMap(a.Evidence, statements),
	}
	isHit := func(e memory.Evidence, _ int) bool { return !e.Linked }
	for _, r := range a.Rounds {
		var anchor, found []memory.Evidence
		for _, s := range r.Searches {
			if s.Move == memory.MoveQuestion && len(r.Searches) > 1 {
				anchor = s.Found
			} else {
				found = append(found, s.Found...)
			}
		}
		d.Rounds = append(d.Rounds, RoundDetail{
			Anchor:         lo.FlatMap(lo.Filter(anchor, isHit), statements),
			Found:          lo.FlatMap(lo.Filter(found, isHit), statements),
			Linked:         lo.FlatMap(lo.Reject(slices.Concat(anchor, found), isHit), statements),
			AssessPrompt:   r.Assessment.Prompt,
			AssessResponse: r.Assessment.Response,
			RefinePrompt:   r.Refinement.Prompt,
			RefineResponse: r.Refinement.Response,
		})
	}
	return d
}

// statements lists the facts and text of some evidence. A turn that gave no fact or text stands for itself.
func statements(e memory.Evidence, _ int) []string {
	switch {
	case e.Text != "":
		return append(facts(e), e.Text)
	case len(e.Facts) > 0:
		return facts(e)
	}
	return lo.Map(e.Turns, func(t memory.Turn, _ int) string { return t.Speaker + ": " + t.Content() })
}

// Lines collects answers as other programs write them, which need only question_id and hypothesis.
type Lines struct {
	Records  []Record
	Warnings []string
}

// An answerLine is a record as other programs write one.
type answerLine struct {
	Record
	// These hide the record's fields, to allow for other types.
	QuestionID json.RawMessage `json:"question_id"`
	Hypothesis json.RawMessage `json:"hypothesis"`
	Error      json.RawMessage `json:"error"`
	Confidence number          `json:"confidence"`
	Iterations number          `json:"iterations"`
	Shown      *number         `json:"evidence_shown"`
}

// A number may be written 2, 2.0 or "2", as it is after a stay in a data frame or a spreadsheet.
type number float64

func (n *number) UnmarshalJSON(raw []byte) error {
	return json.Unmarshal(bytes.Trim(raw, `"`), (*float64)(n))
}

// read leaves out, with a warning, each key whose value is of the wrong type.
func (l *Lines) read(raw json.RawMessage) answerLine {
	var whole, rest answerLine
	var keys map[string]json.RawMessage
	if json.Unmarshal(raw, &whole) == nil || json.Unmarshal(raw, &keys) != nil {
		return whole
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		alone, err := json.Marshal(map[string]json.RawMessage{key: keys[key]})
		if err == nil && json.Unmarshal(alone, new(answerLine)) == nil && json.Unmarshal(alone, &rest) == nil {
			continue
		}
		if warning := fmt.Sprintf("The key %q is ignored where it is of the wrong type.", key); !slices.Contains(l.Warnings, warning) {
			l.Warnings = append(l.Warnings, warning)
		}
	}
	return rest
}

// Add reads one JSON object.
func (l *Lines) Add(raw json.RawMessage) error {
	line := l.read(raw)
	record := line.Record
	record.Confidence, record.Iterations = float64(line.Confidence), int(line.Iterations)
	record.QuestionID, record.Hypothesis = strings.TrimSpace(Text(line.QuestionID)), Text(line.Hypothesis)
	if text := Text(line.Error); text != "false" {
		record.Error = text
	}
	switch {
	case record.QuestionID == "":
		return errors.New("no question_id: each answer is an object with a question_id, such as conv-26:12, and a hypothesis")
	case record.Failed():
	case line.Hypothesis == nil:
		return errors.New("no hypothesis: each answer needs a question_id and a hypothesis")
	case string(line.Hypothesis) == "null" && record.Abstained:
		record.Hypothesis = memory.NotMentioned
	case string(line.Hypothesis) == "null":
		record.Error = "the hypothesis is null"
	}
	record.Tier = memory.Tier(strings.ToUpper(string(record.Tier)))
	record.EvidenceShown = len(record.EvidenceTurns)
	if line.Shown != nil {
		record.EvidenceShown = int(*line.Shown)
	}
	l.Records = append(l.Records, record)
	return nil
}

// Text reads a string, a number or a list of them. Null is empty.
func Text(raw json.RawMessage) string {
	var text string
	var items []json.RawMessage
	switch {
	case raw == nil, json.Unmarshal(raw, &text) == nil:
		return text
	case json.Unmarshal(raw, &items) != nil:
		return string(raw)
	}
	parts := make([]string, len(items))
	for i, item := range items {
		if json.Unmarshal(item, &parts[i]) != nil {
			parts[i] = string(item)
		}
	}
	return strings.Join(parts, ", ")
}
