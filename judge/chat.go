package judge

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/memory"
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

// settle gives the verdicts that are the same under every rubric.
func settle(gold datasets.Gold, hypothesis string) (Verdict, bool) {
	given := words(hypothesis)
	switch {
	case strings.TrimSpace(hypothesis) == "":
		return Verdict{Reason: "the answer is blank"}, true
	case slices.Equal(given, words(memory.NotMentioned)) && !Refuses(gold.Answer):
		return Verdict{Correct: gold.Unanswerable, Reason: "the answer is a refusal"}, true
	case gold.Unanswerable && slices.Equal(given, words(gold.Trap)) && !Refuses(gold.Trap):
		return Verdict{Reason: "the answer falls for the trap"}, true
	}
	return Verdict{}, false
}

// readLabel accepts a verdict only as a whole word with nothing beside it.
func readLabel(label, reason string) (Verdict, error) {
	switch strings.ToLower(strings.Trim(label, " \t\r*_`\"'.!#[]")) {
	case "correct", "yes", "true":
		return Verdict{Correct: true, Reason: reason}, nil
	case "wrong", "incorrect", "no", "false":
		return Verdict{Reason: reason}, nil
	}
	return Verdict{}, fmt.Errorf("%.40q is not a verdict", label)
}

type verdictReply struct{ Reason, Verdict string }

func (r verdictReply) verdict() (Verdict, error) { return readLabel(r.Verdict, r.Reason) }

func (r verdictReply) Validate() error {
	_, err := r.verdict()
	return err
}

type ratingReply struct {
	Reason string
	Rating int
}

func (r ratingReply) verdict() (Verdict, error) {
	return Verdict{Correct: r.Rating >= 4, Rating: r.Rating, Reason: r.Reason}, r.Validate()
}

func (r ratingReply) Validate() error {
	if r.Rating < 1 || r.Rating > 5 {
		return fmt.Errorf("the rating %d is not from 1 to 5", r.Rating)
	}
	return nil
}

// A freeReply answers a user's prompt, whose format we do not set.
type freeReply string

var (
	flatObject  = regexp.MustCompile(`\{(?:[^{}"]|"(?:[^"\\]|\\.)*")*\}`)
	labelPrefix = regexp.MustCompile(`(?i)^[\s*#]*(?:final )?(?:label|verdict|answer|result|grade)[\s*]*:`)
)

func (r freeReply) verdict() (Verdict, error) {
	text := strings.TrimSpace(string(r))
	for _, object := range slices.Backward(flatObject.FindAllString(text, -1)) {
		var fields struct{ Label, Verdict, Correct any }
		if json.Unmarshal([]byte(object), &fields) != nil {
			continue
		}
		for _, label := range []any{fields.Label, fields.Verdict, fields.Correct} {
			if label != nil {
				return readLabel(fmt.Sprint(label), "")
			}
		}
	}
	lastLine := strings.LastIndex(text, "\n") + 1
	return readLabel(labelPrefix.ReplaceAllString(text[lastLine:], ""), strings.TrimSpace(text[:lastLine]))
}

func (r freeReply) Validate() error {
	_, err := r.verdict()
	return err
}
