package remo

import (
	"slices"
	"strings"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/nlp"
)

const (
	extractSentences = 5
	// relevanceWeight sets a sentence's fit to the cluster against its likeness
	// to those already chosen.
	relevanceWeight = 0.7
	// Bounds on what one message offers, so that a pasted document stays cheap.
	sentenceTokens, offeredBytes, offeredSentences = 80, 8000, 40
)

// A quote is a sentence of a turn.
type quote struct {
	Turn     int    `json:"turn"`
	Sentence int    `json:"sentence"`
	Text     string `json:"text"`
}

// extract chooses sentences by maximal marginal relevance and puts them in the
// order in which they were said. They are compared by their words, as embedding
// each would double the cost of a build.
func (t *tree) extract(children []*node) []quote {
	offered := t.sentencesOf(children)
	if len(offered) == 0 {
		return nil
	}
	bags := make([][]float32, len(offered))
	for i, q := range offered {
		bags[i] = bagOfWords(q.Text)
	}
	centre := mean(bags)
	var chosen []quote
	likeness := make([]float32, len(offered))
	for len(chosen) < extractSentences {
		best, top := -1, float32(0)
		for i, q := range offered {
			worth := relevanceWeight*vek32.Dot(bags[i], centre) - (1-relevanceWeight)*likeness[i]
			if (best < 0 || worth > top) && !slices.ContainsFunc(chosen, func(c quote) bool { return c.Text == q.Text }) {
				best, top = i, worth
			}
		}
		if best < 0 {
			break
		}
		chosen = append(chosen, offered[best])
		for i := range offered {
			likeness[i] = max(likeness[i], vek32.Dot(bags[i], bags[best]))
		}
	}
	slices.SortFunc(chosen, func(a, b quote) int {
		if a.Turn == b.Turn {
			return a.Sentence - b.Sentence
		}
		return t.earlier(a.Turn, b.Turn)
	})
	return chosen
}

// sentencesOf returns what the children say, without pleasantries unless that is all.
func (t *tree) sentencesOf(children []*node) []quote {
	var all []quote
	for _, child := range children {
		all = append(all, child.Quotes...)
	}
	for _, position := range t.messagesOf(children) {
		text := pieces(t.turns[position].Content(), offeredBytes)[0]
		sentences := nlp.Sentences(text)
		for i, s := range sentences[:min(offeredSentences, len(sentences))] {
			all = append(all, quote{position, i, excerpt.Focus(strings.Join(strings.Fields(text[s.Start:s.End]), " "), nil, sentenceTokens)})
		}
	}
	telling := slices.DeleteFunc(slices.Clone(all), func(q quote) bool { return nlp.IsPleasantry(q.Text) })
	if len(telling) == 0 {
		return all
	}
	return telling
}

// extractText gives each quoted turn a line.
func (t *tree) extractText(quotes []quote) string {
	var text strings.Builder
	for i, q := range quotes {
		if i > 0 && quotes[i-1].Turn == q.Turn {
			text.WriteString(" ")
		} else {
			text.WriteString("\n" + label(t.turns[q.Turn]))
		}
		text.WriteString(q.Text)
	}
	return strings.TrimSpace(text.String())
}

// quoted returns the positions of an extract's turns.
func quoted(quotes []quote) []int {
	var positions []int
	for _, q := range quotes {
		positions = append(positions, q.Turn)
	}
	return slices.Compact(positions)
}
