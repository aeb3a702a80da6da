package evimem

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/memory"
)

const (
	// DefaultLimit is how many hits a search returns if its Limit is 0.
	DefaultLimit = 10
	// DefaultPage is how many turns the command and the servers list at a time.
	DefaultPage = 20
	// MaxQuestionBytes bounds the text of a question or a query.
	MaxQuestionBytes = 64 << 10
)

// Ask searches until the evidence suffices, and answers from it. If it never
// does, the answer is an abstention with its reason; an error means that
// something failed. The question's Asker is [Memory.User] unless given, and it
// is asked now unless At says otherwise. Its Filter may name a speaker in any
// way that [Memory.Speaker] knows.
func (m *Memory) Ask(ctx context.Context, q Question) (Answer, error) {
	q, err := m.settle(ctx, q)
	if err != nil {
		return Answer{}, err
	}
	return m.store.Ask(ctx, m.strategy, q)
}

// Search returns the turns that fit a query, best first. Asker, At and the Filter are read as in Ask.
func (m *Memory) Search(ctx context.Context, q Query) ([]Hit, error) {
	asked, err := m.settle(ctx, Question{Text: q.Text, At: q.At, Asker: q.Asker, Filter: q.Filter})
	if err != nil {
		return nil, err
	}
	q.Text, q.At, q.Asker, q.Filter = asked.Text, asked.At, asked.Asker, asked.Filter
	q.Limit = cmp.Or(q.Limit, DefaultLimit)
	evidence, err := m.store.Retrieve(ctx, q)
	if err != nil {
		return nil, err
	}
	hits := hitsOf(evidence)
	return hits[:max(0, min(len(hits), q.Limit))], nil
}

func (m *Memory) settle(ctx context.Context, q Question) (Question, error) {
	if len(q.Text) > MaxQuestionBytes {
		return q, fmt.Errorf("the question has %d bytes; the limit is %d KiB", len(q.Text), MaxQuestionBytes>>10)
	}
	if q.At.IsZero() {
		q.At = m.opts.Now()
	}
	return m.store.WithPeople(ctx, q)
}

// A Hit is a turn that was found.
type Hit struct {
	Turn
	Score float64 `json:"score"` // higher is better; comparable only within one search
}

// MarshalJSON writes the turn's fields and the score. An undated turn's time is null.
func (h Hit) MarshalJSON() ([]byte, error) {
	type fields Hit
	var at *time.Time
	if !h.At.IsZero() {
		at = &h.At
	}
	return json.Marshal(struct {
		fields
		Source string     `json:"source"`
		At     *time.Time `json:"time"`
	}{fields(h), h.Source, at})
}

// hitsOf returns the distinct turns behind the evidence. It is never nil.
func hitsOf(evidence []memory.Evidence) []Hit {
	hits, seen := []Hit{}, map[string]bool{}
	for _, e := range evidence {
		for _, t := range e.Turns {
			if !seen[t.ID] {
				seen[t.ID] = true
				hits = append(hits, Hit{t, e.Score})
			}
		}
	}
	return hits
}

// A Reply is an answer in brief, as `iris ask --json` prints it.
type Reply struct {
	Text        string      `json:"hypothesis"` // "Not mentioned" when abstaining
	Abstained   bool        `json:"abstained"`
	Approximate bool        `json:"approximate"` // worked out rather than stated, or not sure
	Tier        memory.Tier `json:"tier"`
	Confidence  float64     `json:"confidence"`
	Rounds      int         `json:"iterations"`
	Reason      string      `json:"reason,omitempty"`  // why it abstained
	Missing     string      `json:"missing,omitempty"` // what the last round found lacking

	Turns    []string `json:"evidence_turns"`    // the IDs of Evidence
	Sessions []string `json:"evidence_sessions"` // and its distinct sessions
	Shown    int      `json:"evidence_shown"`    // the answer was written from Evidence[:Shown]
	Evidence []Hit    `json:"evidence"`          // best first, also when abstaining
}

// Quotes returns the turns to show beside the answer: up to n that score at
// least a fifth of the best, and then those that its words were taken from.
func (r Reply) Quotes(n int) []Hit {
	quotes := []Hit{}
	for _, hit := range r.Evidence[:max(0, min(n, len(r.Evidence)))] {
		if hit.Score >= r.Evidence[0].Score/5 {
			quotes = append(quotes, hit)
		}
	}
	for item := range strings.SplitSeq(r.Text, ", ") {
		words := english.Words(item)
		holds := func(h Hit) bool { return english.IndexRun(english.Words(h.Content()), words) >= 0 }
		if i := slices.IndexFunc(r.Evidence[:r.Shown], holds); i >= 0 && !r.Abstained && !slices.ContainsFunc(quotes, holds) {
			quotes = append(quotes, r.Evidence[i])
		}
	}
	return quotes
}

// Best returns the reply with only the first n turns of its evidence, and any later ones among its Quotes.
func (r Reply) Best(n int) Reply {
	whole := r
	r.Evidence, r.Turns, r.Sessions, r.Shown = []Hit{}, []string{}, []string{}, 0
	var quotes []Hit
	if n < len(whole.Evidence) {
		quotes = whole.Quotes(n)
	}
	for i, hit := range whole.Evidence {
		if i >= n && !slices.Contains(quotes, hit) {
			continue
		}
		r.Evidence, r.Turns = append(r.Evidence, hit), append(r.Turns, hit.ID)
		if !slices.Contains(r.Sessions, hit.Session) {
			r.Sessions = append(r.Sessions, hit.Session)
		}
		if i < whole.Shown {
			r.Shown++
		}
	}
	return r
}

// Report sums an answer up.
func Report(a Answer) Reply {
	r := Reply{
		Text: a.Text, Abstained: a.Abstained, Approximate: a.Approximate, Tier: a.Tier, Confidence: a.Confidence,
		Rounds: len(a.Rounds), Reason: a.Reason,
		Shown: len(hitsOf(a.Evidence[:a.Shown])), Evidence: hitsOf(a.Evidence),
	}
	if a.Abstained && a.Tier == memory.Exact {
		r.Tier = memory.Partial // the answerer overruled the verdict
	}
	if len(a.Rounds) > 0 {
		r.Missing = a.Rounds[len(a.Rounds)-1].Missing
	}
	return r.Best(len(r.Evidence))
}
