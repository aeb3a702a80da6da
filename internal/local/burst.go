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
	var run []memory.Evidence
	tokens := 0
	size := func(e memory.Evidence) int { return english.EstimateTokens(e.Turns[0].Content()) }
	take := func(at int, e memory.Evidence) {
		delete(loose, e.Position)
		run, tokens = slices.Insert(run, at, e), tokens+size(e)
	}
	take(0, b.Evidence)
	for before := 0; before < len(run); {
		before = len(run)
		first, last := run[0], run[len(run)-1]
		if e, ok := loose[last.Position+1]; ok && tokens+size(e) <= burstTokens && goesOn(last, e) {
			take(len(run), e)
		}
		if e, ok := loose[first.Position-1]; ok && tokens+size(e) <= burstTokens && goesOn(e, first) {
			take(0, e)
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
