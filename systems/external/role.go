package external

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/iris"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/memory/answer"
	"github.com/evimem-go/evimem/systems/base"
)

// A Role is a program that fills the loop's assess, refine or answer role, at
// the route of that name. It gets and returns data, not prompt text.
type Role struct{ client *client }

// NewRole does not call the program. The key and the timeout are as in [Options].
func NewRole(url, key string, timeout time.Duration) Role {
	return Role{newClient(Options{Config: Config{URL: url}, Key: key, Timeout: timeout})}
}

// Assess implements [iris.Assessor].
func (r Role) Assess(ctx context.Context, s iris.State) (iris.Verdict, error) {
	var v verdict
	exchange, err := r.client.call(ctx, "assess", describe(s), &v)
	if err != nil {
		return iris.Verdict{}, err
	}
	if v.Tier == memory.Partial || v.Tier == memory.None { // the loop refines only what was named as missing
		v.Missing = cmp.Or(v.Missing, "an answer to the question")
	}
	// Its tier has said whether there is an answer at all.
	return iris.Verdict{Tier: v.Tier, Confidence: *v.Confidence, Support: 1, Missing: v.Missing, Cited: v.Cited, Exchange: exchange}, nil
}

type verdict struct {
	Tier       memory.Tier `json:"tier"`
	Confidence *float64    `json:"confidence"`
	Missing    string      `json:"missing"`
	Cited      []string    `json:"cited"`
}

func (v *verdict) validate() error {
	if v.Tier = memory.Tier(strings.ToUpper(string(v.Tier))); !slices.Contains([]memory.Tier{memory.Exact, memory.Inferrable, memory.Partial, memory.None}, v.Tier) {
		return errors.New("its tier must be EXACT, INFERRABLE, PARTIAL or NONE")
	} else if v.Confidence == nil || *v.Confidence < 0 || *v.Confidence > 1 {
		return errors.New("its confidence must be from 0 to 1")
	}
	return nil
}

// Refine implements [iris.Refiner].
func (r Role) Refine(ctx context.Context, s iris.State) (iris.Refinement, error) {
	request := describe(s)
	if v := s.Verdict; v.Tier != "" { // there is none with the diagnosis switched off
		request["verdict"] = verdict{v.Tier, &v.Confidence, v.Missing, append([]string{}, v.Cited...)}
	}
	var reply refinement
	exchange, err := r.client.call(ctx, "refine", request, &reply)
	return iris.Refinement{Query: reply.Query, Searches: reply.searches, Exchange: exchange}, err
}

type refinement struct {
	Query    string
	Searches []struct {
		iris.Search
		Since string `json:"since"` // a day will do
		Until string `json:"until"`
	}
	searches []iris.Search // made by validate
}

var moves = []memory.Move{
	memory.MoveQuestion, memory.MoveReworded, memory.MovePart, memory.MoveAfter, memory.MovePeriod,
	memory.MoveSpeaker, memory.MoveName, memory.MoveLinked, memory.MoveMore,
}

func (r *refinement) validate() (err error) {
	if (strings.TrimSpace(r.Query) == "") == (len(r.Searches) == 0) {
		return errors.New("it needs a query or a list of searches, and not both")
	}
	day := func(written string) time.Time {
		t, bad := input.ReadTime(written, input.UnknownOrder)
		if bad != nil && written != "" {
			err = fmt.Errorf("%.40q is not a day such as 2024-03-06", written)
		}
		return t
	}
	for _, s := range r.Searches {
		if !slices.Contains(moves, s.Move) {
			return fmt.Errorf("the move of a search must be one of %s", moves)
		}
		s.Search.Since, s.Search.Until = day(s.Since), day(s.Until)
		r.searches = append(r.searches, s.Search)
	}
	return err
}

// Answer implements [answer.Answerer]. The program gets as much evidence as a chat model would.
func (r Role) Answer(ctx context.Context, req answer.Request) (answer.Result, error) {
	shown := excerpt.New(excerpt.Options{Question: req.Question.Text, Pool: req.Evidence, Tokens: req.ContextTokens}).Evidence
	var reply answerReply
	request := object{"question": req.Question.Text, "evidence": listed(shown, nil), "mode": req.Mode, "missing": req.Missing}
	_, err := r.client.call(ctx, "answer", asked(req.Question, request), &reply)
	return reply.result(len(shown)), err
}

type answerReply struct {
	Answer  json.RawMessage // null abstains
	Reason  string
	Results []hit // of a server that searched by itself
}

// validate keeps an empty reply from passing as an abstention.
func (r *answerReply) validate() error {
	if string(r.Answer) != "null" && strings.TrimSpace(input.FieldOf(r.Answer).Text) == "" {
		return errors.New("its answer must be text, or null to abstain")
	}
	return nil
}

func (r *answerReply) result(shown int) answer.Result {
	text := cmp.Or(input.FieldOf(r.Answer).Text, memory.NotMentioned)
	return base.Reply{Answer: text, Reasoning: r.Reason}.Result(shown)
}

// describe is what the loop knows.
func describe(s iris.State) object {
	searches := lo.Map(s.Searches, func(made memory.Search, _ int) object {
		return object{"move": made.Move, "text": made.Query.Text, "found": len(made.Found)}
	})
	return asked(s.Question, object{
		"question": s.Question.Text + s.Choices, "round": s.Round, "max_rounds": s.Config.MaxIterations,
		"searches": searches, "evidence": listed(s.Pool, s.Fresh),
	})
}

// listed gives every piece of evidence the same keys, whichever store found it.
func listed(pool, fresh []memory.Evidence) []object {
	return lo.Map(pool, func(e memory.Evidence, _ int) object {
		lines := lo.Map(e.Turns, func(t memory.Turn, _ int) string { return t.Content() })
		return object{
			"id": e.ID, "text": cmp.Or(e.Text, strings.Join(lines, "\n")), "score": e.Score,
			"turns": append([]memory.Turn{}, e.Turns...), "previous": e.Previous, "facts": append([]memory.Fact{}, e.Facts...),
			"new": slices.ContainsFunc(fresh, func(f memory.Evidence) bool { return f.ID == e.ID }),
		}
	})
}
