package local

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/memory"
)

// A burst is messages that someone sent in a row, read as one: "got a new bike", "second hand", "90 quid".
type burst struct {
	memory.Evidence          // of the best of them, with the words and the score of all
	rank            int      // of that evidence
	parts           []string // the IDs of all
}

const fragmentTerms, burstTokens, burstPause = 3, 50, 5 * time.Minute

// burstsOf returns the bursts, best first. Evidence that the search did not measure stands alone.
func burstsOf(evidence []memory.Evidence) (bursts []burst) {
	loose := map[int]memory.Evidence{} // by position
	for _, e := range evidence {
		if e.Match != nil && len(e.Turns) == 1 {
			loose[e.Position] = e
		}
	}
	var joined []string
	for rank, e := range evidence {
		if slices.Contains(joined, e.ID) {
			continue
		}
		b := burst{e, rank, []string{e.ID}}
		if _, ok := loose[e.Position]; ok {
			b.grow(loose)
			joined = append(joined, b.parts...)
		}
		bursts = append(bursts, b)
	}
	return bursts
}

// grow takes the burst's neighbours out of the loose evidence, from either side in turn.
func (b *burst) grow(loose map[int]memory.Evidence) {
	run, tokens := []memory.Evidence{b.Evidence}, english.EstimateTokens(b.Turns[0].Content())
	delete(loose, b.Position)
	for size := 0; size < len(run); {
		size = len(run)
		for _, step := range []int{1, -1} {
			end := run[max(0, step*(len(run)-1))]
			e, ok := loose[end.Position+step]
			if !ok || tokens+english.EstimateTokens(e.Turns[0].Content()) > burstTokens || step > 0 && !goesOn(end, e) || step < 0 && !goesOn(e, end) {
				continue
			}
			delete(loose, e.Position)
			run, tokens = slices.Insert(run, max(0, step*len(run)), e), tokens+english.EstimateTokens(e.Turns[0].Content())
		}
	}
	if len(run) > 1 {
		b.join(run)
	}
}

// goesOn reports that a message carries on the sentence of the one before, and that one of them says too little alone.
func goesOn(before, next memory.Evidence) bool {
	a, b := before.Turns[0], next.Turns[0]
	if !strings.ContainsFunc(a.Text+b.Text, unicode.IsLetter) {
		return false // the second of two numbers corrects the first
	}
	return a.Speaker == b.Speaker && !a.ByAssistant() && b.Follows(a) && !a.At.IsZero() && b.At.Sub(a.At) <= burstPause &&
		!strings.HasSuffix(strings.TrimSpace(a.Text), ".") && min(len(english.Terms(a.Content())), len(english.Terms(b.Content()))) <= fragmentTerms
}

func (b *burst) join(run []memory.Evidence) {
	turn, match := b.Turns[0], *b.Match
	turn.Text, turn.Caption, match.Topic = "", "", 0
	b.Previous, b.Position, b.Score, b.Facts, b.parts = run[0].Previous, run[0].Position, 0, nil, nil
	for _, e := range run {
		if turn.Text != "" && !strings.ContainsAny(turn.Text[len(turn.Text)-1:], ",:;?!") {
			turn.Text += ","
		}
		turn.Text = strings.TrimSpace(turn.Text + " " + e.Turns[0].Content())
		if e.Match.Reranked && (!match.Reranked || e.Match.Relevance > match.Relevance) {
			match.Relevance, match.Reranked = e.Match.Relevance, true
		}
		b.Score, match.Topic = b.Score+e.Score, match.Topic+e.Match.Topic
		b.Facts, b.parts = append(b.Facts, e.Facts...), append(b.parts, e.ID)
	}
	b.Turns, b.Match = []memory.Turn{turn}, &match
}
