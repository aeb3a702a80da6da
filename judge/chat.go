package judge

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/model"
)

// A subject is what a template sees.
type subject struct {
	Question, Gold, Answer string
	Prompt                 string // a user's prompt, filled in
	Rule                   datasets.Rule
	Why                    string // the question cannot be answered
}

// The reason comes first, so that the verdict can follow from it.
const (
	verdictSchema = `{"type":"object","properties":{"reason":{"type":"string"},"verdict":{"type":"string","enum":["correct","wrong"]}},"required":["verdict"]}`
	ratingSchema  = `{"type":"object","properties":{"reason":{"type":"string"},"rating":{"type":"integer"}},"required":["rating"]}`
)

// A form is one prompt with the way to read its reply.
type form struct {
	render func(model.Caller, subject) (model.Request, error)
	ask    func(context.Context, model.Caller, subject) (Verdict, error)
}

func newForm[Reply interface{ verdict() (Verdict, error) }](name, schema string) form {
	prompt := model.NewPrompt[subject, Reply](prompts, model.Spec{Name: "judge-" + name, Role: "judge", Schema: schema, MaxTokens: 300})
	return form{prompt.Render, func(ctx context.Context, caller model.Caller, s subject) (Verdict, error) {
		reply, _, err := prompt.Run(ctx, caller, s)
		if err != nil {
			return Verdict{}, err
		}
		return reply.verdict()
	}}
}

var (
	rubricForms = map[string]form{
		PaperRubric:   newForm[verdictReply](PaperRubric, verdictSchema),
		LenientRubric: newForm[verdictReply](LenientRubric, verdictSchema),
		StrictRubric:  newForm[verdictReply](StrictRubric, verdictSchema),
		RatingRubric:  newForm[ratingReply](RatingRubric, ratingSchema),
	}
	fileForm         = newForm[freeReply]("file", "")
	ruleForm         = newForm[verdictReply]("longmemeval", verdictSchema)
	unanswerableForm = newForm[verdictReply]("unanswerable", verdictSchema)
)

// A Chat is a [Judge] that asks a chat model.
type Chat struct {
	caller model.Caller
	rubric Rubric
	form   form
	info   Info
}

// NewChat returns a judge that puts a rubric to the caller's model.
func NewChat(caller model.Caller, rubric Rubric) (*Chat, error) {
	if caller.Chat == nil || rubric.name == "" {
		return nil, errors.New("a chat judge needs a model and a rubric from LoadRubric")
	}
	c := &Chat{caller: caller, rubric: rubric, form: rubricForms[rubric.name]}
	if rubric.text != "" {
		c.form = fileForm
	}
	// Hashing rendered requests takes in the user's overrides too.
	sum := sha256.New()
	for _, gold := range []datasets.Gold{
		{}, {Unanswerable: true, Why: "{why}"},
		{Rule: datasets.Whole}, {Rule: datasets.OffByOne}, {Rule: datasets.Updated}, {Rule: datasets.Preference},
	} {
		gold.Answer = "{gold_answer}"
		request, err := c.formFor(gold).render(caller, c.subject("{question}", gold, "{generated_answer}"))
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(sum, "%q %q %q\n", request.System, request.User, request.Schema)
	}
	c.info = Info{Model: caller.Chat.Name(), Rubric: rubric.name, Version: fmt.Sprintf("%x", sum.Sum(nil))}
	return c, nil
}

func (c *Chat) formFor(gold datasets.Gold) form {
	switch {
	case gold.Unanswerable:
		return unanswerableForm
	case gold.Rule != "" && c.rubric.name == PaperRubric:
		return ruleForm
	}
	return c.form
}

func (c *Chat) subject(question string, gold datasets.Gold, answer string) subject {
	s := subject{Question: question, Gold: gold.Answer, Answer: answer, Rule: gold.Rule, Why: gold.Why}
	s.Prompt = c.rubric.fill(s)
	return s
}

// Info implements [Judge].
func (c *Chat) Info() Info { return c.info }

// Judge implements [Judge]. A blank answer, a bare "Not mentioned" and the
// trap of an unanswerable question are settled without a call. Any other
// answer to an unanswerable question is judged on whether it declines.
func (c *Chat) Judge(ctx context.Context, question datasets.Case, hypothesis string) (Verdict, error) {
	if verdict, ok := settle(question.Gold, hypothesis); ok {
		return verdict, nil
	}
	return c.formFor(question.Gold).ask(ctx, c.caller, c.subject(question.Question.Text, question.Gold, hypothesis))
}
