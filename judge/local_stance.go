package judge

import (
	"regexp"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/question"
)

var refusal = regexp.MustCompile(`(?i)\b(?:no|not|never|n't|cannot|unable|without)\b(?: \S+){0,5}? (?:mention|specif|stated|information|record|evidence|indicat|determin|provided|told|memor(?:y|ies) (?:of|about))` +
	`|\b(?:do|does|did)(?: not|n't) (?:know|say|mention|specify)|\b(?:unknown|unclear|unspecified|unanswerable|no idea)\b`)

// declines reports whether an answer begins by saying that it does not know.
func declines(answer string) bool {
	sentences := nlp.Sentences(answer)
	return len(sentences) > 0 && refusal.MatchString(nlp.Fold(answer[:sentences[0].End]))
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
		if got = yes; negates.MatchString(p.answer) {
			got = no
		}
	}
	return decide(got == want, "it takes the gold's side", "it does not take the gold's side"), true
}
