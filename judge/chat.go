package judge

import (
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/input"
	"github.com/evimem-go/evimem/model"
)

// A subject is what a template sees.
type subject struct {
	Question, Gold, Answer string
	Rule                   Rule
	Why                    string // the question cannot be answered
	from                   Prompt
}

// Prompt is a user's prompt, filled in.
func (s subject) Prompt() string { return s.from.rubric.fill(s) }

// The reason comes first, so that the verdict can follow from it.
const (
	verdictSchema = `{"type":"object","properties":{"reason":{"type":"string"},"verdict":{"type":"string","enum":["correct","wrong"]}},"required":["verdict"]}`
	ratingSchema  = `{"type":"object","properties":{"reason":{"type":"string"},"rating":{"type":"integer"}},"required":["rating"]}`
	scoreSchema   = `{"type":"object","properties":{"reason":{"type":"string"},"score":{"type":"number"}},"required":["score"]}`
)

// A Prompt is a template with the way to read its reply.
type Prompt struct {
	ask    func(context.Context, model.Caller, subject) (Verdict, error)
	scores []float64 // those that a reply may give; nil is any from 0 to 1
	rubric Rubric
}

// NewPrompt returns a benchmark's own prompt, from prompts/judge-NAME.tmpl in files. The
// template sees .Question, .Gold, .Answer and .Rule, and asks for a "reason" and a
// "verdict" of correct or wrong.
func NewPrompt(files fs.FS, name string) Prompt {
	return newPrompt[verdictReply](files, name, verdictSchema)
}

// NewScorePrompt is [NewPrompt] for a template that asks for a "score" from 0 to 1 in place of
// the verdict, or for one of the given scores. That is the answer's credit, and a half is right.
func NewScorePrompt(files fs.FS, name string, scores ...float64) Prompt {
	prompt := newPrompt[scoreReply](files, name, scoreSchema)
	prompt.scores = scores
	return prompt
}

func newPrompt[Reply interface{ verdict() (Verdict, error) }](files fs.FS, name, schema string) Prompt {
	prompt := model.NewPrompt[subject, Reply](files, model.Spec{Name: "judge-" + name, Role: "judge", Schema: schema, MaxTokens: 300})
	return Prompt{ask: func(ctx context.Context, caller model.Caller, s subject) (Verdict, error) {
		reply, _, err := prompt.Run(ctx, caller, s)
		if err != nil {
			return Verdict{}, err
		}
		return reply.verdict()
	}}
}

var unanswerablePrompt = NewPrompt(prompts, "unanswerable")

// Judge asks the caller's model. An unanswerable question is judged on whether the answer declines.
func (p Prompt) Judge(ctx context.Context, caller model.Caller, c datasets.Case, hypothesis string, rule Rule) (Verdict, error) {
	if c.Gold.Unanswerable {
		p = unanswerablePrompt
	}
	return p.ask(ctx, caller, subject{Question: c.Question.Text, Gold: c.Gold.Answer, Answer: hypothesis, Rule: rule, Why: c.Gold.Why, from: p})
}

// ByRules returns a [datasets.Benchmark.Chat] that judges by the prompt, under the rule for each category's ID.
func (p Prompt) ByRules(rules map[string]Rule) func(context.Context, model.Caller, datasets.Case, string) (Verdict, error) {
	return func(ctx context.Context, caller model.Caller, c datasets.Case, hypothesis string) (Verdict, error) {
		return p.Judge(ctx, caller, c, hypothesis, rules[c.Gold.Category.ID])
	}
}

// A Chat is a [Judge] that asks a chat model. A blank answer, a bare "Not
// mentioned" and the trap of an unanswerable question are settled without a call.
type Chat struct {
	settling
	caller model.Caller
}

// NewChat returns a judge that puts a rubric to the caller's model.
func NewChat(caller model.Caller, rubric Rubric) (*Chat, error) {
	if caller.Chat == nil || rubric.name == "" {
		return nil, errors.New("a chat judge needs a model and a rubric from LoadRubric")
	}
	template, prompt := rubric.name, NewPrompt(prompts, rubric.name)
	switch {
	case rubric.name == RatingRubric:
		prompt = newPrompt[ratingReply](prompts, template, ratingSchema)
	case rubric.text != "":
		template, prompt = "file", newPrompt[freeReply](prompts, "file", "")
		prompt.rubric = rubric
	}
	hashes, err := model.PromptHashes(caller.Overrides, model.Templates(prompts))
	info := Info{caller.Chat.Name(), rubric.name, version(hashes["judge-"+template+".tmpl"], hashes["judge-unanswerable.tmpl"], rubric.text)}
	return &Chat{settling{info, func(ctx context.Context, c datasets.Case, hypothesis string) (Verdict, error) {
		return byLabels(ctx, c, hypothesis, func(ctx context.Context, c datasets.Case, hypothesis string) (Verdict, error) {
			return prompt.Judge(ctx, caller, c, hypothesis, "")
		})
	}}, caller}, err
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

type scoreReply struct {
	Reason string
	Score  *float64
}

func (r scoreReply) verdict() (Verdict, error) {
	return Verdict{Correct: *r.Score >= 0.5, Credit: r.Score, Reason: r.Reason}, nil
}

func (r scoreReply) Check(s subject) error {
	if r.Score == nil || *r.Score < 0 || *r.Score > 1 {
		return errors.New("the score must be from 0 to 1")
	} else if s.from.scores != nil && !slices.Contains(s.from.scores, *r.Score) {
		return fmt.Errorf("the score must be one of %v", s.from.scores)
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
	// The last line comes first: JSON above it may be quoted from the prompt or the answer.
	lastLine := strings.LastIndex(text, "\n") + 1
	verdict, err := readLabel(labelPrefix.ReplaceAllString(text[lastLine:], ""), strings.TrimSpace(text[:lastLine]))
	if err == nil {
		return verdict, nil
	}
	for _, object := range slices.Backward(flatObject.FindAllString(text, -1)) {
		var fields struct{ Label, Verdict, Correct any }
		if json.Unmarshal([]byte(object), &fields) != nil {
			continue
		}
		if label := cmp.Or(fields.Label, fields.Verdict, fields.Correct); label != nil {
			return readLabel(fmt.Sprint(label), "")
		}
	}
	return verdict, err
}

func (r freeReply) Validate() error {
	_, err := r.verdict()
	return err
}

//go:embed prompts
var prompts embed.FS

// The built-in rubrics. Their wording is ours.
const (
	// PaperRubric follows the EviMem paper: the gold's main point, in any words.
	// A benchmark with a way of its own is judged by that; see [For].
	PaperRubric = "paper"
	// LenientRubric follows most published figures: anything on the gold's topic.
	LenientRubric = "lenient"
	// StrictRubric wants all of the gold, as precisely, and nothing against it.
	StrictRubric = "strict"
	// RatingRubric rates from 1 to 5, and passes 4 and 5.
	RatingRubric = "rating"
)

// A Rubric tells a chat model how to judge.
type Rubric struct {
	name string
	text string // a user's prompt; empty for a built-in rubric
}

// LoadRubric returns the built-in rubric of that name, or else reads a prompt
// from that file.
//
// A file's text is sent as it is, with {question}, {gold_answer} and
// {generated_answer} filled in. It must ask for CORRECT or WRONG, or yes or no,
// either alone on the last line or in JSON under "label" or "verdict".
func LoadRubric(nameOrPath string) (Rubric, error) {
	builtIn := []string{PaperRubric, LenientRubric, StrictRubric, RatingRubric}
	if slices.Contains(builtIn, nameOrPath) {
		return Rubric{name: nameOrPath}, nil
	}
	text, err := input.ReadFile(nameOrPath)
	if err != nil {
		return Rubric{}, fmt.Errorf("a rubric is %s or a prompt file: %w", strings.Join(builtIn, ", "), err)
	}
	r := Rubric{name: "file " + filepath.Base(nameOrPath), text: strings.ReplaceAll(string(text), "\r\n", "\n")}
	filled := r.fill(subject{Gold: "\x00gold", Answer: "\x00answer"})
	if !strings.Contains(filled, "\x00gold") || !strings.Contains(filled, "\x00answer") {
		return Rubric{}, fmt.Errorf("%s must hold {gold_answer} and {generated_answer}, and may hold {question}", nameOrPath)
	}
	return r, nil
}

// placeholder matches a field of a Python format string, or one of its escaped braces.
var placeholder = regexp.MustCompile(`\{\{\s*\w+\s*\}\}|\{\w+\}|\{\{|\}\}`)

// fill knows the names that published prompts give the three fields.
func (r Rubric) fill(s subject) string {
	return placeholder.ReplaceAllStringFunc(r.text, func(match string) string {
		switch strings.Trim(match, "{} ") {
		case "":
			return match[:1]
		case "question":
			return s.Question
		case "gold_answer", "golden_answer", "gold", "expected_answer", "ground_truth", "reference":
			return s.Gold
		case "generated_answer", "hypothesis", "response", "prediction", "predicted_answer":
			return s.Answer
		}
		return match
	})
}
