package evimem

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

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
	Cited    int      `json:"evidence_cited"`    // and rests on Evidence[:Cited]; 0 if its writer did not say
	Evidence []Hit    `json:"evidence"`          // best first, also when abstaining
	// Closest has, for an abstention, the IDs of the best few turns and of those around them, in the order spoken.
	Closest []string `json:"evidence_closest,omitempty"`
}

// Quotes returns the turns to show beside the answer: those that it rests on, and any of the best n
// that score at least a fifth of the highest. For an abstention they are the Closest.
func (r Reply) Quotes(n int) []Hit {
	quotes := []Hit{}
	for _, id := range r.Closest {
		quotes = append(quotes, lo.Filter(r.Evidence, func(h Hit, _ int) bool { return h.ID == id })...)
	}
	if r.Abstained {
		return quotes
	}
	highest := lo.MaxBy(r.Evidence, func(a, b Hit) bool { return a.Score > b.Score }).Score
	for i, hit := range r.Evidence {
		if i < r.Cited || i < n && hit.Score >= highest/5 {
			quotes = append(quotes, hit)
		}
	}
	if r.Cited != 0 {
		return quotes
	}
	for item := range strings.SplitSeq(r.Text, ", ") { // where nothing is cited, the answer's words lead to their turns
		words := english.Words(item)
		holds := func(h Hit) bool { return english.IndexRun(english.Words(h.Content()), words) >= 0 }
		if i := slices.IndexFunc(r.Evidence[:r.Shown], holds); i >= 0 && !slices.ContainsFunc(quotes, holds) {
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
		Shown: len(hitsOf(a.Evidence[:a.Shown])), Cited: len(hitsOf(a.Evidence[:a.Cited])), Evidence: hitsOf(a.Evidence),
	}
	if a.Abstained {
		r.Closest = closest(a.Evidence)
	}
	if a.Abstained && a.Tier == memory.Exact {
		r.Tier = memory.Partial // the answerer overruled the verdict
	}
	if len(a.Rounds) > 0 {
		r.Missing = a.Rounds[len(a.Rounds)-1].Missing
	}
	return r.Best(len(r.Evidence))
}

// closest returns [Reply.Closest]. A reply to the best hit often comes only after a "hang on" or two.
func closest(evidence []memory.Evidence) []string {
	const hits, afterBest = 3, 3
	byPosition := map[int]string{}
	for rank, hit := range lo.Take(evidence, hits) {
		if len(hit.Turns) == 0 || hit.Score < evidence[0].Score/20 {
			continue
		}
		reach := lo.Ternary(rank == 0, afterBest, 1)
		for _, e := range evidence {
			for i, t := range e.Turns {
				if offset := e.PositionOf(i) - hit.Position; offset >= -1 && offset <= reach && t.SessionKey() == hit.Turns[0].SessionKey() {
					byPosition[e.PositionOf(i)] = t.ID
				}
			}
		}
	}
	return lo.Map(slices.Sorted(maps.Keys(byPosition)), func(position, _ int) string { return byPosition[position] })
}
