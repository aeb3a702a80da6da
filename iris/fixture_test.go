package iris_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
)

// script plays every role from a list, and records what it was given.
type script struct {
	entities []string
	verdicts []iris.Verdict // the last one repeats
	queries  []string
	steps    []string
	fails    string // the role that returns errOutage

	assessed, refined []iris.State
	reasoned          int
	answered          []answer.Request
}

var errOutage = fmt.Errorf("outage")

func (s *script) err(role string) error {
	if s.fails == role {
		return errOutage
	}
	return nil
}

func (s *script) FindEntities(context.Context, memory.Question) ([]string, error) {
	return s.entities, s.err("entities")
}

func (s *script) Assess(_ context.Context, state iris.State) (iris.Verdict, error) {
	s.assessed = append(s.assessed, state)
	return s.verdicts[min(len(s.assessed), len(s.verdicts))-1], s.err("assess")
}

func (s *script) Refine(_ context.Context, state iris.State) (iris.Refinement, error) {
	s.refined = append(s.refined, state)
	if len(s.refined) > len(s.queries) {
		return iris.Refinement{}, s.err("refine")
	}
	return iris.Refinement{Query: s.queries[len(s.refined)-1]}, s.err("refine")
}

func (s *script) Reason(context.Context, iris.State) ([]string, error) {
	s.reasoned++
	return s.steps, s.err("reason")
}

func (s *script) Answer(_ context.Context, r answer.Request) (answer.Result, error) {
	s.answered = append(s.answered, r)
	return answer.Result{Text: "scripted answer", Shown: len(r.Evidence)}, s.err("answer")
}

func (s *script) roles() iris.Roles {
	return iris.Roles{Entities: s, Assessor: s, Refiner: s, Reasoner: s, Answerer: s}
}

func verdict(tier memory.Tier, confidence float64, missing string) iris.Verdict {
	return iris.Verdict{Tier: tier, Confidence: confidence, Support: confidence, Missing: missing}
}

// stubStore returns the evidence filed under a query's text, or else under "".
type stubStore struct {
	filed   map[string][]memory.Evidence
	queries []memory.Query
	err     error
}

func (s *stubStore) Retrieve(_ context.Context, q memory.Query) ([]memory.Evidence, error) {
	s.queries = append(s.queries, q)
	found, ok := s.filed[q.Text]
	if !ok {
		found = s.filed[""]
	}
	return found, s.err
}

func fact(id string, score float64, subject, rest string) memory.Evidence {
	return memory.Evidence{
		ID: id, Score: score,
		Facts: []memory.Fact{{Subject: subject, Predicate: rest}},
		Turns: []memory.Turn{{ID: id, Speaker: subject, Text: "I " + rest + "."}},
	}
}

func aboutIda() *stubStore {
	return &stubStore{filed: map[string][]memory.Evidence{"": {
		fact("t1", 0.9, "Ida", "bought a tandem"), fact("t2", 0.8, "Ida", "lives by a canal"),
	}}}
}

func ask(t *testing.T, config iris.Config, roles iris.Roles, from memory.Retriever, question string) memory.Answer {
	t.Helper()
	loop, err := iris.New(config, roles)
	if err != nil {
		t.Fatal(err)
	}
	a, err := loop.Ask(t.Context(), from, memory.Question{Text: question})
	if err != nil {
		t.Fatal(err)
	}
	return a
}

func ids(evidence []memory.Evidence) []string {
	list := []string{}
	for _, e := range evidence {
		list = append(list, e.ID)
	}
	return list
}
