// Package judge scores one answer against its gold: by word overlap ([F1]),
// by the evidence retrieved ([Recall], [NDCG]), and by a judge's verdict.
package judge

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// A Judge decides whether answers are right. It is safe for concurrent use.
type Judge interface {
	Info() Info
	// Judge gives a verdict. Failing to reach one is an error, never a "wrong".
	Judge(ctx context.Context, c datasets.Case, hypothesis string) (Verdict, error)
}

// Info identifies a judge. Verdicts compare only if their judges' Info is equal.
type Info struct {
	Model  string `json:"model"`            // LocalName, or a chat model's name
	Rubric string `json:"rubric,omitempty"` // empty for the local judge
	// Version is the SHA-256 of a chat judge's prompt, or the version of the local rules.
	Version string `json:"version"`
}

// LocalName is the Model of the [Local] judge.
const LocalName = "local"

// String labels the judge in a table.
func (i Info) String() string {
	if i.Rubric == "" {
		return "our " + i.Model + " judge"
	}
	return i.Model + " (" + i.Rubric + ")"
}

// A Verdict is a judge's decision on one answer.
type Verdict = datasets.Verdict

// For returns the judge as a benchmark would have it: with its own way of judging
// in place of the local rules or of the default rubric.
func For(b datasets.Benchmark, j Judge) (Judge, error) {
	chat, isChat := j.(*Chat)
	switch {
	case j == Local{} && b.Local != nil:
		return settling{j.Info(), b.Local}, nil
	case !isChat || b.Chat == nil || chat.info.Rubric != PaperRubric:
		return j, nil
	}
	hashes, err := model.PromptHashes(chat.caller.Overrides, model.Templates(b.Prompts))
	info := chat.info
	info.Version = version(info.Version, b.Name, hashes)
	return settling{info, func(ctx context.Context, c datasets.Case, hypothesis string) (Verdict, error) {
		return b.Chat(ctx, chat.caller, c, hypothesis)
	}}, err
}

// A settling judge gives the verdicts that are the same under every rubric, and passes on the rest.
type settling struct {
	info  Info
	judge func(context.Context, datasets.Case, string) (Verdict, error)
}

func (j settling) Info() Info { return j.info }

func (j settling) Judge(ctx context.Context, c datasets.Case, hypothesis string) (Verdict, error) {
	if verdict, ok := settle(c.Gold, hypothesis); ok {
		return verdict, nil
	}
	verdict, err := j.judge(ctx, c, hypothesis)
	if credit := verdict.Credit; err == nil && credit != nil && !(*credit >= 0 && *credit <= 1) {
		err = fmt.Errorf("the credit %v is not from 0 to 1", *credit)
	}
	return verdict, err
}

// version identifies a chat judge's prompts.
func version(prompts ...any) string {
	sum := fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, prompts...)))
	return cmp.Or(savedVersions[sum[:12]], sum)
}

// savedVersions are what the built-in prompts were called when runs first saved
// verdicts, so that those are not paid for again.
var savedVersions = map[string]string{
	"172b8250f58a": "2469a0357cf405555eaee17eb0887489a094b7a27679413d0e914bb29fefe666", // paper
	"1aba02f3b731": "2469a0357cf405555eaee17eb0887489a094b7a27679413d0e914bb29fefe666", // the same, with a rule for each case
	"55a12c5dbee4": "686e89acbe382b538ff690af264a0210f36c532d220704c243eceee13ff2b5a4", // lenient
	"343d519c5515": "edbfef83c3b621d06d2df907a4f9f61dc3df4f4f6857a577d7ee0482c80f59f8", // strict
	"fd3c3a40329c": "69bd7c6d0cac28464dfc8ac8a18c766546f1565004035c97c688f07ab19be991", // rating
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

// Labels say how to judge a case that has more than a gold answer. Both the
// [Local] judge and a [Chat] one follow them if they are a case's Gold.Labels.
type Labels struct {
	// Choices are those of a multiple-choice question, of which the gold is one.
	Choices []string `json:"choices,omitempty"`
	// Rubric lists what a right answer must say. Each line earns its share of the credit.
	Rubric []string `json:"rubric,omitempty"`
	// Accept and Reject are regular expressions, of any case, for the local judge.
	// A right answer matches all of the first and none of the second.
	Accept []string `json:"accept,omitempty"`
	Reject []string `json:"reject,omitempty"`
}

// longestMatched keeps a pasted passage from passing for an answer.
const longestMatched = 240

// Validate reports a pattern that cannot be read, or more choices than letters.
func (l Labels) Validate() error {
	if len(l.Choices) == 1 || len(l.Choices) > 26 {
		return errors.New("there must be from 2 to 26 choices")
	}
	for _, pattern := range slices.Concat(l.Accept, l.Reject) {
		if _, err := regexp.Compile(pattern); err != nil {
			return err
		}
	}
	return nil
}

// ListChoices returns the choices as they follow their question, a line each.
func (l Labels) ListChoices() string {
	return strings.Join(lo.Map(l.Choices, func(choice string, i int) string { return fmt.Sprintf("\n%c) %s", 'A'+i, choice) }), "")
}

// letter matches "b", "B. Lisbon", "I think B" and "Option B is right", but not "A bike".
var letter = regexp.MustCompile(`^\W*([A-Za-z])(?:\W*$|[.):] )|(?i:answer|option|choice|think|choose|it)(?: is|'s)?\W+([A-Z])(?:\W*$|[.):] | is\b)`)

// Chosen returns the place of the one choice that an answer gives, by its words
// or its letter, or else -1.
func (l Labels) Chosen(answer string) int {
	given := words(english.Fold(denial.ReplaceAllString(answer, "; ")))
	var held []int
	for i, choice := range l.Choices {
		if strings.EqualFold(choice, strings.TrimSpace(answer)) {
			return i
		} else if english.IndexRun(given, words(english.Fold(choice))) >= 0 {
			held = append(held, i)
		}
	}
	// "New York" is not also "York".
	held = slices.DeleteFunc(slices.Clone(held), func(i int) bool {
		return slices.ContainsFunc(held, func(j int) bool { return j != i && strings.Contains(l.Choices[j], l.Choices[i]) })
	})
	if m := letter.FindStringSubmatch(answer); m != nil {
		if i := int(strings.ToUpper(m[1] + m[2])[0] - 'A'); i < len(l.Choices) && (len(held) == 0 || slices.Equal(held, []int{i})) {
			return i
		}
		return -1
	}
	if len(held) != 1 {
		return -1
	}
	return held[0]
}

func (l Labels) isRight(c datasets.Case, answer string) bool {
	chosen := l.Chosen(answer)
	return chosen >= 0 && l.Choices[chosen] == c.Gold.Answer
}

// matcher tests a text against patterns that [Labels.Validate] has passed.
func matcher(text string) func(pattern string) bool {
	return func(pattern string) bool {
		matches, _ := regexp.MatchString("(?i)"+pattern, text)
		return matches
	}
}

// byPatterns wants every accepting pattern in what the answer affirms.
func (l Labels) byPatterns(c datasets.Case, answer string) Verdict {
	if utf8.RuneCountInString(answer) > longestMatched || Refuses(answer) || noInformation.MatchString(answer) {
		return Verdict{Reason: "it is too long, or declines"}
	}
	p := pairing{question: c.Question.Text, shape: question.Parse(c.Question.Text), gold: c.Gold.Answer, answer: answer}
	p.answer = p.affirmed()
	if missed := slices.DeleteFunc(slices.Clone(l.Accept), matcher(p.answer)); len(missed) > 0 {
		return Verdict{Reason: "it fails the pattern " + missed[0]}
	}
	p.gold, p.answer = tidy(p.gold), tidy(p.answer)
	if verdict, guesses := byGuesses(p); guesses {
		return verdict
	}
	return Verdict{Correct: true, Reason: "it fits the patterns"}
}

// noInformation matches a refusal that a pattern for "no" would accept.
var noInformation = regexp.MustCompile(`(?i)^\W*no (?:information|mention|record|idea)`)

// byLabels judges a case by its choices or its rubric, and leaves any other to plain.
func byLabels(ctx context.Context, c datasets.Case, answer string, plain func(context.Context, datasets.Case, string) (Verdict, error)) (Verdict, error) {
	labels, _ := c.Gold.Labels.(Labels)
	if len(labels.Choices) > 0 {
		return decide(labels.isRight(c, answer), "it makes the right choice", "it does not make the right choice"), nil
	} else if len(labels.Rubric) == 0 {
		return plain(ctx, c, answer)
	}
	met := 0
	for _, c.Gold.Answer = range labels.Rubric {
		verdict, err := plain(ctx, c, answer)
		if err != nil {
			return Verdict{}, err
		} else if verdict.Correct {
			met++
		}
	}
	return Verdict{
		Correct: met == len(labels.Rubric), Credit: new(float64(met) / float64(len(labels.Rubric))),
		Reason: fmt.Sprintf("it meets %d of the rubric's %d lines", met, len(labels.Rubric)),
	}, nil
}
