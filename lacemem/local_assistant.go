package lacemem

import (
	"regexp"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/memory"
)

var (
	adviceWords = regexp.MustCompile(`(?i)^(?:try|consider|use|make sure|remember to)\b|\b(?:you (?:could|should|might|can|may)|recommend|suggest)\b`)
	// courtesies open the sentences in which a model talks about the exchange itself.
	courtesies = regexp.MustCompile(`(?i)^(?:congratulations|i hope|i'm (?:glad|happy|sorry)|i'd be|i apologi|as an ai|let me know|feel free|good luck|what an? |that's |you're )`)
)

// assistantTuples keeps a model's sentences whole, as things that it said or
// suggested, so that none can be taken for a fact about the user. List items,
// which hold the substance of most replies, are chosen first.
func assistantTuples(turn proseTurn) []Tuple {
	sentences := slices.DeleteFunc(slices.Clone(turn.sentences), func(s proseSentence) bool {
		return nlp.IsQuestion(s.text) || nlp.IsPleasantry(s.text) || strings.HasSuffix(strings.TrimRight(s.text, "*"), ":") ||
			courtesies.MatchString(strings.ReplaceAll(s.text, "’", "'"))
	})
	room := maxAssistantTuples // for sentences that are not items
	for _, s := range sentences {
		if s.item {
			room--
		}
	}
	var tuples []Tuple
	for _, s := range sentences {
		if !s.item {
			if room--; room < 0 {
				continue
			}
		}
		t := Tuple{Kind: "knowledge"}
		t.Fact = memory.Fact{Subject: turn.Speaker, Predicate: "said", Object: strings.ReplaceAll(s.text, "**", "")}
		if adviceWords.MatchString(t.Object) {
			t.Predicate, t.Kind = "suggested", "procedural"
		}
		if tuples = append(tuples, t); len(tuples) == maxAssistantTuples {
			break
		}
	}
	return tuples
}
