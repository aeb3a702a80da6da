package search

import (
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/memory"
)

// Passage is the text to embed for a turn, given the turn before it in its
// session, or nil. It puts names for "I" and "you", as questions do, and begins
// with the question that the turn replies to, whose words a reply rarely repeats.
func Passage(previous *memory.Turn, turn memory.Turn) string {
	if previous == nil || previous.Speaker == turn.Speaker {
		return nlp.ThirdPerson(turn.Content(), turn.Speaker, "")
	}
	text := nlp.ThirdPerson(turn.Content(), turn.Speaker, previous.Speaker)
	if asked := excerpt.LastQuestion(previous.Text); asked != "" {
		return nlp.ThirdPerson(asked, previous.Speaker, turn.Speaker) + " " + text
	}
	return text
}
