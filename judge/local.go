package judge

import (
	"context"
	"crypto/sha256"
	_ "embed" // for the weights
	"fmt"
	"regexp"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/linear"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/question"
)

// localRules counts the changes to the rules below that can change a verdict.
const localRules = 2

// localWeights is written by scripts/fitjudge.
//
//go:embed local.json
var localWeights []byte

var localModels = linear.MustParse(localWeights)

// longestAnswer is how many bytes of an answer the local judge reads.
const longestAnswer = 4000

// Local is a [Judge] for English that needs no model. It is our own, and its
// scores do not compare with a chat judge's.
//
// Rules settle refusals, yes and no, dates, durations and counts. Any other
// answer must share a word with the gold that the question did not give away,
// and is then scored by fitted weights on how much of the gold it holds and
// how vague it is. A case with a rule of its own is judged by that
// instead. The judge knows no synonyms.
type Local struct{}

// Info implements [Judge].
func (Local) Info() Info {
	return Info{Model: LocalName, Version: fmt.Sprintf("%d-%.4x", localRules, sha256.Sum256(localWeights))}
}

// Judge implements [Judge]. It never fails.
func (Local) Judge(ctx context.Context, c datasets.Case, hypothesis string) (Verdict, error) {
	if verdict, ok := settle(c.Gold, hypothesis); ok {
		return verdict, nil
	}
	p := pairing{
		question: ungroup(c.Question.Text), shape: question.Parse(c.Question.Text),
		gold: tidy(reference(c)), answer: tidy(hypothesis[:min(len(hypothesis), longestAnswer)]),
	}
	if c.Gold.Unanswerable {
		denies := polarity(c.Gold.Trap) == yes && polarity(p.answer) == no
		return decide(Refuses(hypothesis) || declines(p.answer) || denies, "it declines", "it does not decline"), nil
	}
	if c.Gold.Rule != "" {
		return byRule(c.Gold.Rule, p), nil
	}
	for _, rule := range []func(pairing) (Verdict, bool){sameWords, byPolarity, byDate, byDuration, byCount} {
		if verdict, ok := rule(p); ok {
			return verdict, nil
		}
	}
	return byOverlap(ctx, c.ID, p), nil
}

// A pairing is an answer beside its question and gold.
type pairing struct {
	question, gold, answer string
	shape                  question.Shape
}

func decide(correct bool, ifCorrect, ifWrong string) Verdict {
	if correct {
		return Verdict{Correct: true, Reason: ifCorrect}
	}
	return Verdict{Reason: ifWrong}
}

// runTogether matches where a space was lost: after a number, or before a capital.
var runTogether = regexp.MustCompile(`(\d)(\pL{3})|(\p{Ll}{2})(\p{Lu}\p{Ll}|\d)|(\pL,)(\S)|(,)(\d{4}\b)`)

func tidy(text string) string {
	return runTogether.ReplaceAllString(ungroup(strings.ToValidUTF8(text, "")), "$1$3$5$7 $2$4$6$8")
}

func sameWords(p pairing) (Verdict, bool) {
	gold := strings.Join(words(nlp.Fold(p.gold)), " ")
	return Verdict{Correct: true, Reason: "it is the gold"}, gold == strings.Join(words(nlp.Fold(p.answer)), " ")
}
