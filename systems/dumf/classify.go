package dumf

import (
	"context"
	"regexp"
)

// A kind of question decides the rules under which it is answered.
type kind string

const (
	counting     kind = "counting"
	temporal     kind = "temporal"
	comparison   kind = "comparison"
	preference   kind = "preference"
	insufficient kind = "insufficient" // whether something was mentioned at all
	factual      kind = "factual"
)

// kindPatterns are tried in order.
var kindPatterns = []struct {
	kind
	*regexp.Regexp
}{
	{temporal, regexp.MustCompile(`(?i)^\W*when\b|\bhow (?:long|many (?:days|weeks|months|years))\b|\b(?:what|which) (?:day|date|month|year|time|order)\b|\b(?:ago|first|earliest|latest)\b`)},
	{counting, regexp.MustCompile(`(?i)\bhow (?:many|much|often)\b|\b(?:total|number of)\b`)},
	{comparison, regexp.MustCompile(`(?i)\b(?:than|compared?|difference|more|less|most|least)\b`)},
	{preference, regexp.MustCompile(`(?i)\b(?:recommend|suggest|advise|(?:any|some) (?:\w+ )?(?:tips|ideas|advice|suggestions|recommendations)|should i)\b`)},
	{insufficient, regexp.MustCompile(`(?i)^\W*(?:did|have|has)\b.*\b(?:mention|mentioned|tell|told|say|said)\b`)},
}

type classifyReply struct{ Kind kind }

func (a Answerer) classify(ctx context.Context, question string) (kind, error) {
	if a.Helper.Chat != nil {
		reply, _, err := classifyPrompt.Run(ctx, a.Helper, questionBrief{Question: question})
		return reply.Kind, err
	}
	for _, p := range kindPatterns {
		if p.MatchString(question) {
			return p.kind, nil
		}
	}
	return factual, nil
}
