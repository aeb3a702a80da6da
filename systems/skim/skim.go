// Package skim lets the local roles work over any store.
//
// A chat model reads all the evidence that fits its budget and picks out what
// matters. The local assessor and reader look only at the first few turns, and
// were fitted on turns that the hybrid search had ranked and measured. Given an
// episode they would read its greeting. So a [Skimmer] does the picking for
// them: it ranks the turns that fit the same budget, and no others.
package skim

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Version is to be raised with any change that changes an answer.
const Version = 2

// A Skimmer ranks the turns of some evidence with the hybrid search. Any
// model may be nil. All should have a cache in front, as turns come up again.
type Skimmer struct {
	Embedder model.Embedder
	Reranker model.Reranker
	Writer   model.Writer // for the answerer, as in [answer.Local]

	facts memo[setting, []memory.Fact]
	pages memo[[sha256.Size]byte, indexed]
}

// setting is all that a turn's facts depend on.
type setting struct {
	turn, previous memory.Turn
	speakers       string
}

// An indexed page can be searched.
type indexed struct {
	lines    []memory.Evidence // in the order spoken, with their facts
	searcher search.Searcher
}

// How much is remembered: the turns of a few conversations, and the pages of the questions under way.
const keptFacts, keptPages = 20_000, 64

// rank returns the page's turns, best first, as the hybrid search would have found them.
func (s *Skimmer) rank(ctx context.Context, q memory.Question, p *page) ([]memory.Evidence, error) {
	lines := inContext(p.lines)
	x, err := s.pages.get(digest(lines), keptPages, func() (indexed, error) { return s.index(ctx, lines) })
	if err != nil {
		return nil, err
	}
	q.Filter = memory.Filter{} // the store has applied it
	hits, err := x.searcher.Search(ctx, q.Query(q.Text, len(lines)))
	if err != nil || len(hits) == 0 {
		return p.lines, err // nothing in them fits, which is for the roles to judge
	}
	ranked := make([]memory.Evidence, len(hits))
	for i, hit := range hits {
		ranked[i] = x.lines[hit.Document]
		ranked[i].Score, ranked[i].Match = hit.Score, &hit.Match
	}
	return ranked, nil
}

func (s *Skimmer) index(ctx context.Context, lines []memory.Evidence) (x indexed, err error) {
	x = indexed{lines, search.Searcher{Index: search.NewIndex(), Reranker: s.Reranker, Config: search.Default()}}
	var passages, statements []string
	people := speakers(lines)
	for i := range lines {
		line := &lines[i]
		if line.Facts, err = s.factsOf(ctx, *line, people); err != nil {
			return x, err
		}
		doc := search.Document{Turn: line.Turns[0]}
		// The search takes the documents of a session for neighbours, so each
		// unbroken run of turns is given as one.
		doc.Session = fmt.Sprint(line.Position-i, " ", doc.Session)
		// As in LaceMem, an assistant's long turns are found by their words.
		embedded := func(text string) string {
			if doc.ByAssistant() {
				return ""
			}
			return text
		}
		for _, f := range line.Facts {
			doc.Facts, statements = append(doc.Facts, search.Fact{Fact: f, Row: len(statements)}), append(statements, embedded(f.Statement()))
		}
		x.searcher.Index.Add(doc)
		passages = append(passages, embedded(search.Passage(line.Previous, line.Turns[0])))
	}
	if s.Embedder == nil {
		return x, nil
	}
	x.searcher.Embed = func(ctx context.Context, texts []string) ([][]float32, error) {
		return s.Embedder.Embed(ctx, model.ForQuery, texts)
	}
	if x.searcher.Embeddings.Documents, err = s.embed(ctx, passages); err == nil {
		x.searcher.Embeddings.Facts, err = s.embed(ctx, statements)
	}
	return x, err
}

// factsOf draws a turn's facts by rule. They are how the assessor tells whose a fact is.
func (s *Skimmer) factsOf(ctx context.Context, line memory.Evidence, speakers []string) ([]memory.Fact, error) {
	key, batch := setting{turn: line.Turns[0], speakers: strings.Join(speakers, "\n")}, lacemem.Batch{Turns: line.Turns, Speakers: speakers}
	if line.Previous != nil {
		key.previous, batch.Context = *line.Previous, []memory.Turn{*line.Previous}
	}
	return s.facts.get(key, keptFacts, func() (facts []memory.Fact, err error) {
		tuples, err := lacemem.LocalExtractor{}.Extract(ctx, batch)
		for _, t := range tuples {
			facts = append(facts, t.Fact)
		}
		return facts, err
	})
}

func (s *Skimmer) embed(ctx context.Context, texts []string) (*search.Vectors, error) {
	vectors, err := s.Embedder.Embed(ctx, model.ForPassage, texts)
	var matrix search.Vectors
	for _, v := range vectors {
		matrix.Add(v)
	}
	return &matrix, err
}

// A memo keeps results, and starts afresh when it is full.
type memo[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (m *memo[K, V]) get(key K, limit int, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	value, ok := m.values[key]
	m.mu.Unlock()
	if ok {
		return value, nil
	}
	value, err := compute()
	if err != nil {
		return value, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.values == nil || len(m.values) >= limit {
		m.values = map[K]V{}
	}
	m.values[key] = value
	return value, nil
}
