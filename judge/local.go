package judge

import (
	"context"
	"crypto/sha256"
	_ "embed" // for the weights
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/fitted"
)

// localRules counts the changes to the rules below that can change a verdict.
const localRules = 3

// localWeights is written by scripts/fit.
//
//go:embed local.json
var localWeights []byte

var localModels = fitted.MustParse(localWeights)

// longestAnswer is how many bytes of an answer the local judge reads.
const longestAnswer = 4000

// Local is a [Judge] for English that needs no model. It is our own, and its
// scores do not compare with a chat judge's.
//
// Rules settle refusals, yes and no, dates, durations and counts. Any other
// answer must share a word with the gold that the question did not give away,
// and is then scored by fitted weights on how much of the gold it holds and
// how vague it is. The judge knows no synonyms.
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
	switch labels, _ := c.Gold.Labels.(Labels); {
	case slices.ContainsFunc(labels.Reject, matcher(hypothesis)):
		return Verdict{Reason: "it matches a pattern that rejects it"}, nil
	case len(labels.Accept) > 0:
		return labels.byPatterns(c, hypothesis), nil
	case len(labels.Rubric) > 0:
		return byLabels(ctx, c, hypothesis, mentions)
	}
	return byLabels(ctx, c, hypothesis, Rule("").Judge)
}

// mentions reports whether an answer, which may say much else, holds a line of a rubric.
func mentions(_ context.Context, c datasets.Case, answer string) (Verdict, error) {
	p := pairing{question: c.Question.Text, gold: tidy(c.Gold.Answer), answer: tidy(answer)}
	p.answer = p.affirmed()
	return Verdict{Correct: p.contains(p.gold)}, nil
}

// A Rule says when an answer is right, for a benchmark that has one for each
// kind of question. The zero Rule is the [Local] judge's.
type Rule string

// The rules.
const (
	Whole      Rule = "whole"      // it holds all of the gold
	OffByOne   Rule = "off-by-one" // likewise, but a count of days, weeks or months may be one out
	Updated    Rule = "updated"    // it holds the newest value, beside older ones or not
	Preference Rule = "preference" // it uses what the user told of themself; the gold is a rubric
)

// Judge follows the rule as far as matching words can. It never fails.
func (r Rule) Judge(ctx context.Context, c datasets.Case, hypothesis string) (Verdict, error) {
	if verdict, ok := settle(c.Gold, hypothesis); ok {
		return verdict, nil
	}
	p := pairing{
		question: ungroup(c.Question.Text), shape: question.Parse(c.Question.Text),
		gold: tidy(c.Gold.Reference()), answer: tidy(hypothesis[:min(len(hypothesis), longestAnswer)]),
	}
	if c.Gold.Unanswerable {
		denies := polarity(c.Gold.Trap) == yes && polarity(p.answer) == no
		return decide((Refuses(hypothesis) || declines(p.answer) || denies) && !p.statesTrap(c.Gold.Trap), "it declines", "it does not decline"), nil
	}
	if verdict, ok := sameWords(p); ok {
		return verdict, nil
	}
	p.answer = p.affirmed()
	if r != "" {
		return byRule(r, p), nil
	}
	for _, rule := range []func(pairing) (Verdict, bool){byEcho, byPolarity, byGuesses, byDate, byDuration, byCount, byItems} {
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
	return Verdict{Correct: correct, Reason: lo.Ternary(correct, ifCorrect, ifWrong)}
}

// runTogether matches where a space was lost: after a number, or before a capital.
var runTogether = regexp.MustCompile(`(\d)(\pL{3})|(\p{Ll}{2})(\p{Lu}\p{Ll}|\d)|(\pL,)(\S)|(,)(\d{4}\b)`)

func tidy(text string) string {
	return runTogether.ReplaceAllString(ungroup(strings.ToValidUTF8(text, "")), "$1$3$5$7 $2$4$6$8")
}

func sameWords(p pairing) (Verdict, bool) {
	gold := strings.Join(words(english.Fold(p.gold)), " ")
	return Verdict{Correct: true, Reason: "it is the gold"}, gold == strings.Join(words(english.Fold(p.answer)), " ")
}

var refusal = regexp.MustCompile(`(?i)\b(?:no|not|never|n't|cannot|unable|without)\b(?: \S+){0,5}? (?:mention|specif|stated|information|record|evidence|indicat|determin|provided|told|memor(?:y|ies) (?:of|about))` +
	`|\b(?:do|does|did)(?: not|n't) (?:know|say|mention|specify)|\b(?:unknown|unclear|unspecified|unanswerable|no idea)\b`)

// declines reports whether an answer begins by saying that it does not know.
func declines(answer string) bool {
	return refusal.MatchString(english.Fold(english.FirstSentence(answer)))
}

type stance int

const (
	no stance = iota - 1
	neither
	yes
)

var (
	saysYes = regexp.MustCompile(`(?i)^\W*(?:(?:most|very|likely|probably|presumably)\W+)*(?:yes|yeah|true)\b|^\W*(?:most |very )?(?:likely|probably)\W*$`)
	saysNo  = regexp.MustCompile(`(?i)^\W*(?:(?:most|very|likely|probably|presumably)\W+)*(?:no|nope|not|false|unlikely)\b`)
	negates = regexp.MustCompile(`(?i)\b(?:no|not|never|unlikely|neither|cannot)\b|n['’]t\b`)
	hedges  = regexp.MustCompile(`(?i)\b(?:maybe|perhaps|possibly|depends|uncertain|unclear|hard to|either|could go|might|may have)\b`)
)

func polarity(text string) stance {
	switch {
	case saysYes.MatchString(text):
		return yes
	case saysNo.MatchString(text):
		return no
	}
	return neither
}

// byPolarity judges a yes or a no. An answer that says neither is read as a
// statement, if it takes up the question's words without hedging.
func byPolarity(p pairing) (Verdict, bool) {
	want, got := polarity(p.gold), polarity(p.answer)
	if want == neither || p.shape.Kind != question.YesNo && len(words(p.gold)) > 2 {
		return Verdict{}, false
	}
	if got == neither && !hedges.MatchString(p.answer) && coverage(terms(p.question), terms(p.answer)) > 0.5 {
		got = lo.Ternary(negates.MatchString(p.answer), no, yes)
	}
	return decide(got == want, "it takes the gold's side", "it does not take the gold's side"), true
}

func byRule(rule Rule, p pairing) Verdict {
	if rule == Preference {
		return byPreference(p)
	}
	p.gold = english.FirstSentence(p.gold) // the rest explains it
	rules := []func(pairing) (Verdict, bool){sameWords, byEcho, byPolarity, byGuesses, byDate, byCount}
	switch rule {
	case OffByOne:
		rules = append(rules, withinOne)
	case Updated: // the first number may be the old one
		rules = rules[:len(rules)-1]
	}
	for _, rule := range rules {
		if verdict, ok := rule(p); ok {
			return verdict
		}
	}
	forms := []string{aside.ReplaceAllString(p.gold, " ")}
	for _, other := range aside.FindAllStringSubmatch(p.gold, -1) {
		forms = append(forms, other[1])
	}
	return decide(!declines(p.answer) && slices.ContainsFunc(forms, p.contains), "it holds the gold", "it does not hold all of the gold")
}

// aside matches another form of the gold, as in "New York (NYC)".
var aside = regexp.MustCompile(`\(([^()]*)\)`)

// contains wants every number that the gold adds to the question, and three in four of its words.
func (p pairing) contains(gold string) bool {
	asked, given := terms(p.question), terms(p.answer)
	news := without(terms(gold), asked)
	if len(news) == 0 || p.shape.Kind == question.Choice {
		// An answer that repeats the alternatives has not chosen.
		if news = terms(gold); len(without(asked, given)) == 0 {
			return false
		}
	}
	return len(news) > 0 && coverage(news, given) >= 0.75 && !slices.ContainsFunc(without(news, given), isNumber)
}

// withinOne compares lengths of time in the gold's unit.
func withinOne(p pairing) (Verdict, bool) {
	wanted := numbers(p.gold)
	if p.shape.Kind != question.Duration || len(wanted) == 0 {
		return Verdict{}, false
	}
	want, _ := strconv.ParseFloat(wanted[0], 64) // it is all digits
	var got float64
	if gold, given := durations(p.gold), durations(p.answer); len(gold) > 0 && len(given) > 0 {
		want, got = gold[0].Count, gold[0].Count*given[0].Days()/gold[0].Days()
	} else if given := without(numbers(p.answer), without(numbers(p.question), wanted)); len(given) > 0 {
		got, _ = strconv.ParseFloat(given[0], 64)
	} else {
		return Verdict{Reason: "it gives no length of time"}, true
	}
	return decide(want-1 <= got && got <= want+1, "its count is within one of the gold's", "its count is more than one out"), true
}

// rubricWords are how any description of a good reply is worded.
var rubricWords = terms("user prefer response reply answer suggest suggestion recommend recommendation")

// byPreference looks for what the rubric knows of the user and the question does not.
func byPreference(p pairing) Verdict {
	const enough = 3
	known, given := slices.Concat(terms(p.question), rubricWords), terms(p.answer)
	personal := without(terms(p.gold), known)
	names := without(nameTerms(p.gold), known)
	draws := len(personal)-len(without(personal, given)) >= min(enough, max(1, len(personal))) || coverage(names, given) > 0
	return decide(draws && !declines(p.answer), "it draws on what the user told", "it draws on too little that the user told")
}

// An answer earns nothing by words that it denies, or offers among guesses.

// denial matches from a word that denies to the end of its clause, or of the list that it denies.
var denial = regexp.MustCompile(`(?i)(?:\b(?:not|never|neither|no longer|except|(?:other|rather) than|instead of|anything but|but no)\b|n['’]t\b)` +
	`(?:(?:[^,.;:()—]{1,25},)+[^,.;:()—]{0,25}?\bn?or\b)?(?:[^,.;:()—]|[,.:]\d)*?(?:$|[,.;:()—](?:\s|$)|[(—]|\b(?:but|and|because|so|though|although|until|since|when)\b)`)

// affirmed returns the answer without what it denies, unless the gold or the question denies something too.
func (p pairing) affirmed() string {
	if negates.MatchString(p.gold+" "+p.question) || polarity(p.gold) != neither || p.shape.Kind == question.YesNo {
		return p.answer
	}
	return denial.ReplaceAllString(strings.ReplaceAll(p.answer, "not only", ""), "; ")
}

var (
	alternative = regexp.MustCompile(`(?i)\bor\b|\bmaybe\b.*\bmaybe\b|\pL/\pL+/\pL`)
	itemDivider = regexp.MustCompile(`(?i)[,;/\n]|\b(?:and|or)\b`)
)

// items returns the terms of each item of a list, less those of the question.
// It is nil for a sentence, whose parts are longer.
func (p pairing) items(text string) (items [][]string) {
	const longest = 3
	asked := terms(p.question)
	for i, part := range itemDivider.Split(text, -1) {
		if item := without(terms(part), asked); len(item) > longest || i > 0 && len(words(part)) > longest+1 {
			return nil
		} else if len(item) > 0 {
			items = append(items, item)
		}
	}
	return items
}

// untouched counts the items that have none of the terms.
func untouched(items [][]string, terms []string) int {
	return lo.CountBy(items, func(item []string) bool { return coverage(item, terms) == 0 })
}

// byGuesses fails a choice of answers, and a list that is mostly of other things.
func byGuesses(p pairing) (Verdict, bool) {
	wanted, given := p.items(p.gold), p.items(p.answer)
	extra := untouched(given, terms(p.gold))
	days, figures, length := len(periods(p.answer, leapYear)), numbers(p.answer), len(words(p.answer))
	onlyDays := days > 1 && length <= 4*days && len(periods(p.gold, leapYear)) == 1
	offersChoice := alternative.MatchString(p.answer) && !alternative.MatchString(p.gold) && (extra > 0 && len(wanted) == 1 || onlyDays)
	onlyNumbers := days == 0 && len(figures) == length && len(without(figures, numbers(p.gold+" "+p.question))) > 1
	return Verdict{Reason: "it lists guesses"}, offersChoice || onlyNumbers || len(wanted) > 0 && extra > 2*len(wanted)
}

// byEcho fails the question asked back, and the gold with its denial left out.
func byEcho(p pairing) (Verdict, bool) {
	given := terms(p.answer)
	asksBack := strings.HasSuffix(strings.TrimSpace(p.answer), "?") && slices.Equal(given, terms(p.question))
	opposite := negates.MatchString(p.gold) && !negates.MatchString(p.answer) && len(given) > 0 && slices.Equal(given, terms(negates.ReplaceAllString(p.gold, "")))
	return Verdict{Reason: "it repeats the question, or says the opposite of the gold"}, asksBack || opposite
}

// byItems fails an answer that gives one item of a list. Of two, the other may be
// there in other words, or only restate the first, unless both are plain things.
func byItems(p pairing) (Verdict, bool) {
	wanted, given := p.items(p.gold), terms(p.answer)
	things := !slices.ContainsFunc(wanted, func(item []string) bool { return len(item) > 2 }) && !describes.MatchString(p.question)
	others := len(without(given, terms(p.gold+" "+p.question)))
	isName := func(item []string) bool { return coverage(item, nameTerms("of "+p.gold)) == 1 }
	noOtherWords := others == 0 || others == 1 && (len(p.items(p.answer)) < 2 || len(wanted) == 2 && isName(wanted[0]) && isName(wanted[1]))
	short := len(wanted) > 2 && len(slices.Concat(wanted...)) <= 2*len(wanted) || len(wanted) == 2 && things && noOtherWords
	return Verdict{Reason: "it gives just one item of a list"}, short && !alternative.MatchString(p.gold) && len(wanted)-untouched(wanted, given) <= 1
}

// describes matches the questions that are answered with qualities or reasons.
var describes = regexp.MustCompile(`(?i)^\W*(?:how|why)\b|\b(?:feel|think|describe)`)

// statesTrap reports whether an answer opens with the trap, whatever doubts it adds.
func (p pairing) statesTrap(trap string) bool {
	opening := terms(strings.FieldsFunc(p.affirmed()+" -", func(r rune) bool { return strings.ContainsRune(",.;(—", r) })[0])
	return coverage(terms(trap), opening) == 1 && len(without(opening, terms(trap+" "+p.question))) == 0
}
