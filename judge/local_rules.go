package judge

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/question"
)

// byRule follows a case's own rule as far as matching words can.
func byRule(rule datasets.Rule, p pairing) Verdict {
	if rule == datasets.Preference {
		return byPreference(p)
	}
	// What follows the gold's first sentence explains it.
	if sentences := nlp.Sentences(p.gold); len(sentences) > 1 {
		p.gold = p.gold[:sentences[0].End]
	}
	rules := []func(pairing) (Verdict, bool){sameWords, byPolarity, byDate, byCount}
	switch rule {
	case datasets.OffByOne:
		rules = append(rules, withinOne)
	case datasets.Updated: // the first number may be the old one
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
	names := without(terms(strings.Join(nlp.Names(p.gold), " ")), known)
	draws := len(personal)-len(without(personal, given)) >= min(enough, max(1, len(personal))) || coverage(names, given) > 0
	return decide(draws && !declines(p.answer), "it draws on what the user told", "it draws on too little that the user told")
}
