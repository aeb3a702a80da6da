package skim

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
)

// Roles returns the local roles, each of which skims its evidence first. The reader may be nil.
func (s *Skimmer) Roles(reader model.Reader) iris.Roles {
	r := roles{Skimmer: s, answerer: answer.Local{Reader: reader, Writer: s.Writer}}
	return iris.Roles{Entities: r.local, Assessor: r, Refiner: r, Reasoner: r, Answerer: r}
}

type roles struct {
	*Skimmer
	local    iris.Local
	answerer answer.Answerer
}

// skimmed is the state with turns in place of the store's evidence.
func (r roles) skimmed(ctx context.Context, s iris.State) (_ iris.State, p *page, err error) {
	p = &page{source: map[string]string{}}
	if budget := s.Config.ContextTokens; s.Round > 1 {
		p.take(s.Fresh, int(excerpt.FreshShare*float64(budget)))
	}
	p.take(s.Pool, s.Config.ContextTokens)
	if s.Pool, err = r.rank(ctx, s.Question, p); err != nil {
		return s, nil, err
	}
	s.Fresh = p.linesOf(s.Fresh, s.Pool)
	return s, p, nil
}

// linesOf returns those of the ranked turns that the evidence brought, in the evidence's order.
func (p *page) linesOf(evidence, ranked []memory.Evidence) (lines []memory.Evidence) {
	for _, e := range evidence {
		for _, line := range ranked {
			if p.source[line.ID] == e.ID {
				lines = append(lines, line)
			}
		}
	}
	return lines
}

// Assess also cites what a later round found, if it is among the best turns.
// Side finds rank last in the pool, where the answer's budget would not reach them.
func (r roles) Assess(ctx context.Context, s iris.State) (iris.Verdict, error) {
	const best = 3
	s, p, err := r.skimmed(ctx, s)
	if err != nil {
		return iris.Verdict{}, err
	}
	verdict, err := r.local.Assess(ctx, s)
	cited := slices.Clone(verdict.Cited)
	for _, line := range s.Pool[:min(best, len(s.Pool))] {
		if s.Round > 1 && slices.ContainsFunc(s.Fresh, func(e memory.Evidence) bool { return e.ID == line.ID }) {
			cited = append(cited, line.ID)
		}
	}
	for i, id := range cited {
		if source, ok := p.source[id]; ok {
			cited[i] = source
		}
	}
	verdict.Cited = cited
	return verdict, err
}

func (r roles) Refine(ctx context.Context, s iris.State) (iris.Refinement, error) {
	s, _, err := r.skimmed(ctx, s)
	if err != nil {
		return iris.Refinement{}, err
	}
	return r.local.Refine(ctx, s)
}

func (r roles) Reason(ctx context.Context, s iris.State) ([]string, error) {
	s, _, err := r.skimmed(ctx, s)
	if err != nil {
		return nil, err
	}
	return r.local.Reason(ctx, s)
}

func (r roles) Answer(ctx context.Context, req answer.Request) (_ answer.Result, err error) {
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

func digest(lines []memory.Evidence) [sha256.Size]byte {
	var text []byte
	for _, line := range lines {
		text = fmt.Appendln(text, line.Position, line.Turns, line.Previous)
	}
	return sha256.Sum256(text)
}

func speakers(lines []memory.Evidence) (names []string) {
	for _, line := range lines {
		if name := line.Turns[0].Speaker; name != "" && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}
