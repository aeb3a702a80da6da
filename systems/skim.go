package systems

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
)

// SkimVersion is to be raised with any change of the [Skimmer] that changes an answer.
const SkimVersion = 3

// A Skimmer lets the local roles work over any store.
//
// A chat model reads all the evidence that fits its budget and picks out what
// matters. The local assessor and reader look only at the first few turns, and
// were fitted on turns that the hybrid search had ranked and measured. Given an
// episode they would read its greeting. So a Skimmer does the picking for them:
// that search ranks the turns that fit the same budget, and no others.
//
// Any model may be nil. All should have a cache in front, as turns come up again.
type Skimmer struct {
	Embedder model.Embedder
	Reranker model.Reranker
	Checker  model.Checker // for the answerer, as in [answer.Local]

	pages sync.Map     // indexed, by digest
	made  atomic.Int64 // it starts afresh after every keptPages
}

// An indexed page can be searched.
type indexed struct {
	lines    []memory.Evidence // in the order spoken, with their facts
	searcher search.Searcher
}

// keptPages is enough for the questions that are under way.
const keptPages = 64

// rank returns the page's turns, best first, as the hybrid search would have found them.
func (s *Skimmer) rank(ctx context.Context, q memory.Question, p *page) ([]memory.Evidence, error) {
	lines := inContext(p.lines)
	x, err := s.indexOnce(ctx, lines)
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

// indexOnce spares the roles of a round from each indexing the same page.
func (s *Skimmer) indexOnce(ctx context.Context, lines []memory.Evidence) (indexed, error) {
	var text []byte
	for _, line := range lines {
		text = fmt.Appendln(text, line.Position, line.Turns, line.Previous)
	}
	key := sha256.Sum256(text)
	if x, known := s.pages.Load(key); known {
		return x.(indexed), nil
	}
	if s.made.Add(1)%keptPages == 0 {
		s.pages.Clear()
	}
	x, err := s.index(ctx, lines)
	if err == nil {
		s.pages.Store(key, x)
	}
	return x, err
}

func (s *Skimmer) index(ctx context.Context, lines []memory.Evidence) (indexed, error) {
	docs, passages := make(search.Documents, len(lines)), make([]string, len(lines))
	for i, line := range lines {
		batch := lacemem.Batch{Turns: line.Turns}
		if line.Previous != nil {
			batch.Context = []memory.Turn{*line.Previous}
		}
		tuples, err := lacemem.LocalExtractor{}.Extract(ctx, batch)
		if err != nil {
			return indexed{}, err
		}
		for _, t := range tuples { // they are how the assessor tells whose a fact is
			lines[i].Facts = append(lines[i].Facts, t.Fact)
		}
		docs[i] = search.Document{Turn: line.Turns[0], Facts: lines[i].Facts}
		// The search takes the documents of a session for neighbours, so each
		// unbroken run of turns is given as one.
		docs[i].Session = fmt.Sprint(line.Position-i, " ", docs[i].Session)
		if !docs[i].ByAssistant() { // as in LaceMem, those long turns are found by their words
			passages[i] = search.Passage(line.Previous, line.Turns[0])
		}
	}
	var embed func(context.Context, []string) ([][]float32, error)
	if s.Embedder != nil {
		embed = func(ctx context.Context, texts []string) ([][]float32, error) {
			return s.Embedder.Embed(ctx, model.ForQuery, texts)
		}
		vectors, err := s.Embedder.Embed(ctx, model.ForPassage, passages)
		if err != nil {
			return indexed{}, err
		}
		for i, v := range vectors {
			docs[i].Vector = v
		}
	}
	searcher := docs.Searcher()
	searcher.Embed, searcher.Reranker = embed, s.Reranker
	return indexed{lines, searcher}, nil
}

// Roles returns the local roles, each of which skims its evidence first. The reader may be nil.
func (s *Skimmer) Roles(reader model.Reader) iris.Roles {
	r := skimmingRoles{Skimmer: s, answerer: answer.Local{Reader: reader, Checker: s.Checker}}
	return iris.Roles{Entities: r.local, Assessor: r, Refiner: r, Reasoner: r, Answerer: r}
}

type skimmingRoles struct {
	*Skimmer
	local    iris.Local
	answerer answer.Local
}

// Reads passes on [answer.Local.Reads].
func (r skimmingRoles) Reads() bool { return r.answerer.Reads() }

// skimmed is the state with turns in place of the store's evidence.
func (r skimmingRoles) skimmed(ctx context.Context, s iris.State) (_ iris.State, p *page, err error) {
	p = &page{source: map[string]string{}}
	if budget := s.Config.ContextTokens; s.Round > 1 {
		p.take(s.Fresh, int(excerpt.FreshShare*float64(budget)))
	}
	p.take(s.Pool, s.Config.ContextTokens)
	if s.Pool, err = r.rank(ctx, s.Question, p); err != nil {
		return s, nil, err
	}
	s.Fresh = lo.FlatMap(s.Fresh, func(e memory.Evidence, _ int) []memory.Evidence {
		return lo.Filter(s.Pool, func(line memory.Evidence, _ int) bool { return p.source[line.ID] == e.ID })
	})
	return s, p, nil
}

// Assess also cites what a later round found, if it is among the best turns.
// Side finds rank last in the pool, where the answer's budget would not reach them.
func (r skimmingRoles) Assess(ctx context.Context, s iris.State) (iris.Verdict, error) {
	const best = 3
	s, p, err := r.skimmed(ctx, s)
	if err != nil {
		return iris.Verdict{}, err
	}
	verdict, err := r.local.Assess(ctx, s)
	for _, line := range lo.Take(s.Pool, best) {
		if s.Round > 1 && slices.ContainsFunc(s.Fresh, func(e memory.Evidence) bool { return e.ID == line.ID }) {
			verdict.Cited = append(verdict.Cited, line.ID)
		}
	}
	verdict.Cited = lo.Map(verdict.Cited, func(id string, _ int) string { return lo.ValueOr(p.source, id, id) })
	return verdict, err
}

func (r skimmingRoles) Refine(ctx context.Context, s iris.State) (iris.Refinement, error) {
	s, _, err := r.skimmed(ctx, s)
	if err != nil {
		return iris.Refinement{}, err
	}
	return r.local.Refine(ctx, s)
}

func (r skimmingRoles) Reason(ctx context.Context, s iris.State) ([]string, error) {
	s, _, err := r.skimmed(ctx, s)
	if err != nil {
		return nil, err
	}
	return r.local.Reason(ctx, s)
}

func (r skimmingRoles) Answer(ctx context.Context, req answer.Request) (_ answer.Result, err error) {
	p := &page{source: map[string]string{}}
	shown := p.take(req.Evidence, req.ContextTokens)
	if req.Evidence, err = r.rank(ctx, req.Question, p); err != nil {
		return answer.Result{}, err
	}
	result, err := r.answerer.Answer(ctx, req)
	result.Shown, result.Cited = shown, nil // they are turns, not the store's evidence
	return result, err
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
			cost := min(english.EstimateTokens(t.Speaker+": "+t.Content()), excerpt.MaxTurnTokens)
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

// inContext puts turns in the order spoken, and gives each the one before it if that is there.
func inContext(lines []memory.Evidence) []memory.Evidence {
	lines = slices.SortedStableFunc(slices.Values(lines), func(a, b memory.Evidence) int { return cmp.Compare(a.Position, b.Position) })
	for i := 1; i < len(lines); i++ {
		if before := &lines[i-1]; before.Position+1 == lines[i].Position && lines[i].Turns[0].Follows(before.Turns[0]) {
			lines[i].Previous = &before.Turns[0]
		}
	}
	return lines
}
