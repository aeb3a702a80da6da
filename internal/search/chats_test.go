package search_test

import (
	"testing"
	"time"

	"github.com/evimem-go/evimem/memory"
)

func TestIIsTheAsker(t *testing.T) {
	s := searcherOf("Ann: I keep bees.", "", "Bo: I keep bees.")
	for doc, asker := range []string{"Ann", "Bo"} {
		if got := find(t, s, memory.Query{Text: "What do I keep?", Asker: asker})[0].Document; got != doc {
			t.Errorf("%s got document %d", asker, got)
		}
	}
}

func TestChats(t *testing.T) {
	s := searcherOf(
		"user: I bought a kayak paddle for the river rapids.", "assistant: Try a carbon blade.", "",
		"user: I mended the fence and painted a shed.", "assistant: Well done.", "",
		"user: I took a canoe down the river rapids.", "assistant: Well done.", "",
		"user: I baked rye bread with a friend.", "assistant: A kayak paddle makes a poor oven peel.", "",
	)
	at := time.Date(2021, time.February, 11, 9, 0, 0, 0, time.UTC)
	for text, want := range map[string]int{
		"Which kayak paddle did I buy?":  0,
		"Which blade did you suggest?":   1,
		"What did I mend yesterday?":     2,
		"What did I get done yesterday?": 2,
	} {
		if got := find(t, s, memory.Query{Text: text, Asker: "user", At: at})[0].Document; got != want {
			t.Errorf("%s: got document %d, want %d", text, got, want)
		}
	}
	hits := find(t, s, memory.Query{Text: "Which kayak paddle did I buy?", Asker: "user"})
	if kindred, other := scoreOf(hits, 4), scoreOf(hits, 2); kindred <= other {
		t.Errorf("a chat on the best one's topic scores %v, and one on another %v", kindred, other)
	}
}
