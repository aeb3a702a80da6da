package catalog

import (
	"context"
	"sync"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/judge"
	"github.com/evimem-go/evimem/model"
)

// A rehearsedJudge writes a chat judge's requests to a counter.
type rehearsedJudge struct {
	*judge.Chat
	cached bool     // so an answer that several runs gave is paid for once
	seen   sync.Map // by question, gold and answer
}

func (m *Models) rehearsedJudge(ctx context.Context, p *Plan, e endpoint, rubric judge.Rubric) (judge.Judge, error) {
	chat, err := m.counter(ctx, e)
	if err != nil {
		return nil, err
	}
	j, err := judge.NewChat(model.Caller{Chat: chat, Overrides: p.overrides}, rubric)
	if err != nil {
		return nil, err
	}
	return &rehearsedJudge{Chat: j, cached: !p.NoCache}, nil
}

func (j *rehearsedJudge) Judge(ctx context.Context, c datasets.Case, hypothesis string) (judge.Verdict, error) {
	if _, again := j.seen.LoadOrStore([3]string{c.Question.Text, c.Gold.Answer, hypothesis}, true); again && j.cached {
		return judge.Verdict{}, nil
	}
	return judge.Verdict{}, unlessCounted(j.Chat.Judge(ctx, c, hypothesis))
}
