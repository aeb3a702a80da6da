// Package skim lets the local roles work over any store.
//
// A chat model reads all the evidence that fits its budget and picks out what
// matters. The local assessor and reader look only at the first few turns, and
// were fitted on turns that the hybrid search had ranked and measured. Given an
// episode they would read its greeting. So a [Skimmer] does the picking for
// them: it ranks the turns that fit the same budget, and no others.
package skim

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/search"
	"github.com/evimem-go/evimem/model"
)

// Version is to be raised with any change that changes an answer.
const Version = 1

// A Skimmer ranks the turns of some evidence with the hybrid search. Either
// model may be nil. Both should have a cache in front, as turns come up again.
type Skimmer struct {
	Embedder model.Embedder
	Reranker model.Reranker
}

// A page is the turns that are to be skimmed.
type page struct {
	lines  []memory.Evidence // a turn each
	source map[string]string // the ID of the evidence that brought each turn
	tokens int
}

// take adds the turns of the evidence, in order, until the budget is spent, and
// returns how many pieces of evidence it drew on. A budget of 0 is no limit.
func (p *page) take(evidence []memory.Evidence, budget int) int {
	for rank, e := range evidence {
		if len(e.Turns) == 0 { // the store's own words are all there is
			e.Turns = []memory.Turn{{ID: e.ID, Session: e.ID, Text: e.Text, At: e.At}}
		}
		for i, t := range e.Turns {
			if _, held := p.source[t.ID]; held {
				continue
			}
			cost := min(nlp.EstimateTokens(t.Speaker+": "+t.Content()), excerpt.MaxTurnTokens)
			if budget > 0 && len(p.lines) > 0 && p.tokens+cost > budget {
				return rank + min(i, 1)
			}
			line := memory.Evidence{ID: t.ID, Turns: e.Turns[i : i+1], Position: e.PositionOf(i)}
			if i == 0 {
				line.Previous = e.Previous
			}
			p.lines, p.source[t.ID], p.tokens = append(p.lines, line), e.ID, p.tokens+cost
		}
	}
	return len(evidence)
}

// rank returns the page's turns, best first, as the hybrid search would have found them.
func (s Skimmer) rank(ctx context.Context, q memory.Question, p *page) ([]memory.Evidence, error) {
	lines := inContext(p.lines)
	searcher := search.Searcher{Index: search.NewIndex(), Reranker: s.Reranker, Config: search.Default()}
	people := speakers(lines)
	var passages, statements []string
	for i := range lines {
		line := &lines[i]
		doc := search.Document{Turn: line.Turns[0]}
		// The search takes the documents of a session for neighbours, so each
		// unbroken run of turns is given as one.
		doc.Session = fmt.Sprint(line.Position-i, " ", doc.Session)
		batch := lacemem.Batch{Turns: line.Turns, Speakers: people}
		if line.Previous != nil {
			batch.Context = []memory.Turn{*line.Previous}
		}
		tuples, err := lacemem.LocalExtractor{}.Extract(ctx, batch)
		if err != nil {
			return nil, err
		}
		for _, t := range tuples {
			line.Facts, doc.Facts = append(line.Facts, t.Fact), append(doc.Facts, search.Fact{Fact: t.Fact, Row: len(statements)})
			statements = append(statements, t.Statement())
		}
		searcher.Index.Add(doc)
		passages = append(passages, search.Passage(line.Previous, line.Turns[0]))
	}
	if s.Embedder != nil {
		var err error
		if searcher.Embeddings.Documents, err = s.embed(ctx, passages); err != nil {
			return nil, err
		}
		if searcher.Embeddings.Facts, err = s.embed(ctx, statements); err != nil {
			return nil, err
		}
		searcher.Embed = func(ctx context.Context, query string) ([]float32, error) {
			vectors, err := s.Embedder.Embed(ctx, model.ForQuery, []string{query})
			if err != nil {
				return nil, err
			}
			return vectors[0], nil
		}
	}
	hits, err := searcher.Search(ctx, q.Query(q.Text, len(lines)))
	if err != nil || len(hits) == 0 {
		return p.lines, err // nothing in them fits, which is for the roles to judge
	}
	ranked := make([]memory.Evidence, len(hits))
	for i, hit := range hits {
		ranked[i] = lines[hit.Document]
		ranked[i].Score, ranked[i].Match = hit.Score, &hit.Match
	}
	return ranked, nil
}

// inContext puts turns in the order spoken, and gives each the one before it if that is there.
func inContext(lines []memory.Evidence) []memory.Evidence {
	lines = slices.SortedStableFunc(slices.Values(lines), func(a, b memory.Evidence) int { return cmp.Compare(a.Position, b.Position) })
	for i := 1; i < len(lines); i++ {
		if before := &lines[i-1]; before.Position+1 == lines[i].Position && before.Turns[0].Session == lines[i].Turns[0].Session {
			lines[i].Previous = &before.Turns[0]
		}
	}
	return lines
}

func speakers(lines []memory.Evidence) (names []string) {
	for _, line := range lines {
		if name := line.Turns[0].Speaker; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (s Skimmer) embed(ctx context.Context, texts []string) (*search.Vectors, error) {
	vectors, err := s.Embedder.Embed(ctx, model.ForPassage, texts)
	var matrix search.Vectors
	for _, v := range vectors {
		matrix.Add(v)
	}
	return &matrix, err
}
