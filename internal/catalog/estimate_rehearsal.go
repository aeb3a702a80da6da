package catalog

import (
	"context"
	"crypto/sha256"
	"errors"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/model"
)

// noise is an embedder that means nothing. With it a search fills its top-k, as
// with a real one, which keywords alone would not.
type noise struct{}

func (noise) Name() string { return "noise" }

func (noise) Embed(_ context.Context, _ model.Purpose, texts []string) ([][]float32, error) {
	const width, component = 64, 0.125 // of unit length
	vectors := make([][]float32, len(texts))
	for i, text := range texts {
		bits := sha256.Sum256([]byte(text))
		for n := range width {
			vectors[i] = append(vectors[i], component*(float32(bits[n/8]>>(n%8)&1)*2-1))
		}
	}
	return vectors, nil
}

// errCounted ends a rehearsed call. It is fatal so that nothing asks again.
var errCounted = model.Fatal(errors.New("counted, not sent"))

// A counter is a chat model that only meters its requests.
type counter struct{ name string }

func (c counter) Name() string { return c.name }

func (c counter) Complete(ctx context.Context, req model.Request) (model.Reply, error) {
	model.Record(ctx, model.Usage{Role: req.Role, Model: c.name, Calls: 1, Tokens: model.Tokens{
		Input:  nlp.EstimateTokens(req.System + req.User + string(req.Schema)),
		Output: int(replyShare * float64(req.MaxTokens)),
	}})
	return model.Reply{}, errCounted
}

// A rehearsal has each role write its request, then plays the role itself, so
// that a question takes the given number of rounds.
type rehearsal struct {
	roles  iris.Roles
	rounds int
}

func unlessCounted[T any](_ T, err error) error {
	if errors.Is(err, errCounted) {
		return nil
	}
	return err
}

func (r rehearsal) FindEntities(ctx context.Context, q memory.Question) ([]string, error) {
	return nil, unlessCounted(r.roles.Entities.FindEntities(ctx, q))
}

func (r rehearsal) Assess(ctx context.Context, s iris.State) (iris.Verdict, error) {
	v := iris.Verdict{Tier: memory.Exact, Confidence: 1, Support: 1}
	switch {
	case s.Round < r.rounds:
		v.Tier, v.Missing = memory.Partial, "more"
		if s.Config.CombineCalls {
			v.NextQuery = s.Queries[len(s.Queries)-1] + " more"
		}
	case r.rounds > 1:
		v.Tier = memory.Inferrable // which calls for a chain as well
	}
	return v, unlessCounted(r.roles.Assessor.Assess(ctx, s))
}

func (r rehearsal) Refine(ctx context.Context, s iris.State) (iris.Refinement, error) {
	return iris.Refinement{Query: s.Queries[len(s.Queries)-1] + " more"}, unlessCounted(r.roles.Refiner.Refine(ctx, s))
}

func (r rehearsal) Reason(ctx context.Context, s iris.State) ([]string, error) {
	return nil, unlessCounted(r.roles.Reasoner.Reason(ctx, s))
}

func (r rehearsal) Answer(ctx context.Context, req answer.Request) (answer.Result, error) {
	return answer.Result{Text: "rehearsed"}, unlessCounted(r.roles.Answerer.Answer(ctx, req))
}
