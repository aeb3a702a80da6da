package search

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/memory"
)

// Passage is the text to embed for a turn, given the turn before it in its
// session, or nil. It puts names for "I" and "you", as questions do, and begins
// with the question that the turn replies to, whose words a reply rarely repeats.
// A short turn begins with whatever a person said before it.
func Passage(previous *memory.Turn, turn memory.Turn) string {
	if previous != nil && len(english.Terms(turn.Content())) <= shortTerms && !previous.ByAssistant() {
		return english.ThirdPerson(excerpt.Focus(previous.Content(), nil, contextTokens), previous.Speaker, "") + " " + english.ThirdPerson(turn.Content(), turn.Speaker, "")
	}
	return PlainPassage(previous, turn)
}

// PlainPassage is [Passage] with no more context for a short turn than for any other. The other systems embed this.
func PlainPassage(previous *memory.Turn, turn memory.Turn) string {
	if previous == nil || previous.Speaker == turn.Speaker {
		return english.ThirdPerson(turn.Content(), turn.Speaker, "")
	}
	text := english.ThirdPerson(turn.Content(), turn.Speaker, previous.Speaker)
	if asked := excerpt.LastQuestion(previous.Text); asked != "" {
		return english.ThirdPerson(asked, previous.Speaker, turn.Speaker) + " " + text
	}
	return text
}

// A turn of up to shortTerms says little without contextTokens of the one before.
const shortTerms, contextTokens = 6, 40

// passageRules is to be raised with a change of passages that the probes of
// PassageVersion do not show.
const passageRules = 1

// PassageVersion changes when [Passage] does, and so tells a store that its
// vectors are stale. It is a digest of the passages of a few probing turns.
var PassageVersion = sync.OnceValue(func() string {
	at := time.Date(2020, 2, 3, 4, 5, 0, 0, time.UTC)
	turns := []memory.Turn{
		{Speaker: "Ada", Text: "Hi Bo! I've sold my boat, and we're moving. Where did you leave your oars?", At: at},
		{Speaker: "Bo", Text: "I left mine with you yesterday.\nAm I wrong? Tell me yourself.", Caption: "two oars", At: at},
		{Speaker: "Bo", Text: strings.Repeat("I am rowing, and I don't mind the rain. ", 100)},
		{Speaker: "user", Text: "Can you mend it for me?"},
		{Speaker: "assistant", Text: "I can't, but you could:\n\n1. **Sand** it.\n2. Use `glue`."},
	}
	passages := []string{Passage(nil, turns[0])}
	for i := 1; i < len(turns); i++ {
		passages = append(passages, Passage(&turns[i-1], turns[i]))
	}
	return fmt.Sprintf("%d.%.4x", passageRules, sha256.Sum256(fmt.Appendf(nil, "%q", passages)))
})
