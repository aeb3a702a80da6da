package asking

import (
	"slices"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/internal/nlp/lexicon"
)

// A Version is one of the values that a fact has had.
type Version int

// Any is what a question wants if it gives no sign of either.
const (
	Any     Version = iota
	Latest          // "Where do I live now?"
	Earlier         // "Where did I live before?"
)

var (
	nowWords     = lexicon.NewSet("now currently current nowadays presently latest newest")
	earlierWords = lexicon.NewSet("previously formerly former originally")
	present      = lexicon.NewSet("do does am is are have has")
	past         = lexicon.NewSet("did was were had")
)

// VersionOf reads which version a question wants. One that people ask about
// themselves in the present tense wants the latest without saying so.
func VersionOf(text string) Version {
	words := nlp.Words(text)
	has := func(run ...string) bool { return nlp.IndexRun(words, run) >= 0 }
	anyOf := func(set lexicon.Set) bool { return slices.ContainsFunc(words, func(w string) bool { return set[w] }) }
	tensed := slices.IndexFunc(words, func(w string) bool { return present[w] || past[w] || lexicon.Modals[w] })
	if tensed < 0 {
		return Any
	}
	// "Before" with an object names a time of its own.
	dangling := words[len(words)-1] == "before" || has("before", "that") || has("before", "this") || has("before", "now")
	usedTo := has("i", "used", "to") || has("did") && has("use", "to") && !has("what")
	switch isPast := past[words[tensed]]; {
	case isPast && (dangling || usedTo || anyOf(earlierWords) || has("my", "previous")):
		return Earlier
	case anyOf(nowWords) || has("these", "days") || has("most", "recently") || has("most", "recent"):
		return Latest
	case present[words[tensed]] && nlp.FirstPerson(text) && !has("you") && words[tensed] != "have" && words[tensed] != "has":
		return Latest
	}
	return Any
}

// ChoosesVersion reports whether a word, in a question that wants a version, says only which.
func ChoosesVersion(word string) bool {
	return nowWords[word] || earlierWords[word] || word == "before" || word == "previous"
}

// kin lists the words that tell of one fact. News of a change seldom has the
// question's: "Where do I live?" is answered by "We moved to Graz".
var kin = [][]string{
	nlp.Terms("live home move relocate"),
	nlp.Terms("work job employer hired"),
}

// Kin returns the other terms in which the facts that terms ask about may be told.
func Kin(terms []string) []string {
	var others []string
	for _, group := range kin {
		if slices.ContainsFunc(group, func(t string) bool { return slices.Contains(terms, t) }) {
			others = append(others, group...)
		}
	}
	return slices.DeleteFunc(others, func(t string) bool { return slices.Contains(terms, t) })
}
