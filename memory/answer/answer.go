// Package answer writes the reply to a question from evidence, with a chat
// model ([Chat]) or with rules and an in-process reader ([Local]).
package answer

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/local"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// A Mode is the manner of answering that the evidence warrants.
type Mode string

// The modes, from the best evidence to the worst.
const (
	Direct     Mode = "direct"      // state it without hedging
	Inferred   Mode = "inferred"    // work it out; the answer is approximate
	BestEffort Mode = "best_effort" // give what there is
)

// A Request is all that an Answerer may use.
type Request struct {
	Question memory.Question
	Evidence []memory.Evidence // best first
	Entities []string          // whom and what the question names
	Temporal bool
	Mode     Mode
	Missing  string   // what the last verdict found lacking
	Chain    []string // reasoning steps made beforehand, if any

	// ContextTokens bounds the evidence in a chat request; 0 shows all of it.
	ContextTokens int
}

// A Result is an answer, or a refusal with its reason.
type Result struct {
	Text      string // short; empty if Abstained
	Abstained bool
	Reason    string   // one sentence, if Abstained
	Chain     []string // the steps behind Text, if it took any
	Shown     int      // it was written from Request.Evidence[:Shown]

	// Confidence is the chance that Text is right, or 0 if the Answerer cannot tell.
	Confidence float64
	WorkedOut  bool     // Text is not stated, but counted, reckoned or guessed
	Cited      []string // the IDs of the evidence that Text rests on, if known
}

// An Answerer writes answers. It is safe for concurrent use. A failed model
// call is an error, never an abstention.
type Answerer interface {
	Answer(context.Context, Request) (Result, error)
}

// Local answers in process, with words taken from the evidence: a phrase, a
// list, a date, a duration, a count, a sum, or yes or no. It reads English.
//
// It gives its best answer with the chance that it is right, and leaves it to the
// caller whether that is enough. It abstains only if it has nothing at all to say.
type Local struct {
	// Reader marks the words that could answer. If it is nil, rules do.
	Reader model.Reader
	// Checker weighs those words against each other, and is what can tell yes from no. It may be nil.
	Checker model.Checker
}

// Answer implements [Answerer].
func (l Local) Answer(ctx context.Context, r Request) (Result, error) {
	if err := ctx.Err(); err != nil {
		return Result{}, err
	}
	found, err := local.Answerer(l).Answer(ctx, r.Question, r.Evidence)
	if err != nil {
		return Result{}, err
	}
	return Result{
		Text: found.Text, Abstained: found.Text == "", Reason: found.Reason, Chain: found.Steps, Shown: found.Shown,
		Confidence: found.Confidence, WorkedOut: found.WorkedOut, Cited: found.Cited,
	}, nil
}

// Reads reports whether its confidence rests on a model's reading, so that the loop
// may put doubtful evidence to it. An answerer that wraps this one should pass it on.
func (l Local) Reads() bool { return l.Reader != nil }

// StopSinglePass is the [memory.Answer.Stop] of an answer from one search.
const StopSinglePass = "single_pass"

// Once is the plainest strategy: search for the question, and answer from what
// comes back. Nothing judges the evidence, so the tier is always NONE.
type Once struct {
	Answerer Answerer
	TopK     int
	// ContextTokens bounds the evidence that the answer is written from; 0 does not.
	ContextTokens int
	// NoAnswer stops after the search.
	NoAnswer bool
}

// Ask is a [memory.Strategy].
func (o Once) Ask(ctx context.Context, from memory.Retriever, q memory.Question) (memory.Answer, error) {
	if strings.TrimSpace(q.Text) == "" {
		return memory.Answer{}, errors.New("the question is empty")
	}
	ctx, started := question.Share(ctx), time.Now()
	asked, _ := question.CutChoices(q.Text)
	found, err := from.Retrieve(ctx, q.Query(asked, o.TopK))
	if err != nil {
		return memory.Answer{}, fmt.Errorf("search: %w", err)
	}
	a := memory.Answer{
		Tier: memory.None, Evidence: found, Stop: StopSinglePass, RetrievalTime: time.Since(started),
		Rounds: []memory.Round{{Query: asked, TopK: o.TopK, Searches: []memory.Search{{Move: memory.MoveQuestion, Query: q.Query(asked, o.TopK), Found: found}}, Pool: found, Tier: memory.None}},
	}
	if o.NoAnswer {
		return a, nil
	}
	result := Result{Abstained: true, Reason: "The search found nothing."}
	if len(found) > 0 {
		result, err = o.Answerer.Answer(ctx, Request{Question: q, Evidence: found, Mode: BestEffort, ContextTokens: o.ContextTokens})
		if err != nil {
			return memory.Answer{}, fmt.Errorf("answer: %w", err)
		}
	}
	a.AnswerTime = time.Since(started) - a.RetrievalTime
	if result.Abstained {
		a.Text, a.Abstained, a.Reason = memory.NotMentioned, true, result.Reason
	} else {
		a.Text, a.Shown, a.Chain = result.Text, result.Shown, result.Chain
	}
	return a, nil
}

//go:embed prompts
var prompts embed.FS

// Prompts returns the template of the chat role.
func Prompts() fs.FS { return model.Templates(prompts) }

// Chat answers with a chat model.
type Chat struct {
	Caller model.Caller
}

// chatBrief is what the template can refer to.
type chatBrief struct {
	Question, Asked string // Asked is the question's date, if known
	Asker           string
	Mode            string
	Evidence        []string // lines; see package excerpt
	Missing         string
	Chain           []string
}

type chatReply struct {
	Steps  []string `json:"steps"`
	Answer string   `json:"answer"`
}

// Validate keeps an empty reply from passing as an abstention.
func (r *chatReply) Validate() error {
	if strings.TrimSpace(r.Answer) == "" {
		return errors.New("the answer is empty")
	}
	return nil
}

var answerPrompt = model.NewPrompt[chatBrief, chatReply](prompts, model.Spec{Name: "answer", Role: "answer", MaxTokens: 600, Schema: `{
	"type": "object", "additionalProperties": false, "required": ["steps", "answer"],
	"properties": {
		"steps": {"type": ["array", "null"], "items": {"type": "string"}},
		"answer": {"type": "string"}}}`})

// Answer writes the answer from the verbatim turns behind the best evidence.
func (c Chat) Answer(ctx context.Context, r Request) (Result, error) {
	options := excerpt.Options{Question: r.Question.Text, Pool: r.Evidence, Tokens: r.ContextTokens}
	reply, x, _, err := excerpt.Ask(ctx, answerPrompt, c.Caller, options, func(x excerpt.Excerpt) chatBrief {
		return chatBrief{
			Question: r.Question.Text, Asked: excerpt.Date(r.Question.At), Asker: r.Question.Asker, Mode: string(r.Mode),
			Evidence: x.Lines, Missing: r.Missing, Chain: r.Chain,
		}
	})
	if err != nil {
		return Result{}, err
	}
	steps := slices.DeleteFunc(reply.Steps, func(step string) bool { return strings.TrimSpace(step) == "" })
	text := strings.TrimSpace(reply.Answer)
	if !Declines(text) {
		return Result{Text: text, Chain: steps, Shown: x.Shown}, nil
	}
	reason := "The answering model found no ground for an answer in the evidence."
	if len(steps) > 0 {
		reason = strings.Join(steps, " ")
	}
	return Result{Abstained: true, Reason: reason, Shown: x.Shown}, nil
}

// Declines reports whether a model's answer is the words of an abstention.
func Declines(text string) bool {
	return strings.EqualFold(strings.Trim(text, `."* `), memory.NotMentioned)
}
