package judge

import (
	"regexp"
	"strings"
	"unicode"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/nlp/porter"
	"github.com/evimem-go/evimem/locomo"
)

// F1 is LoCoMo's official score, from 0 to 1: the F1 of stemmed tokens.
//
// A multi-hop answer is split at commas, and each part of the gold takes its
// best match. An open-domain gold ends at its first semicolon. An unanswerable
// question scores 1 if the hypothesis [Refuses], and otherwise 0.
func F1(c datasets.Case, hypothesis string) float64 {
	switch {
	case c.Gold.Unanswerable && Refuses(hypothesis):
		return 1
	case c.Gold.Unanswerable:
		return 0
	case c.Gold.Category != locomo.MultiHop:
		return overlapF1(stems(reference(c)), stems(hypothesis))
	}
	var given []bag
	for part := range strings.SplitSeq(hypothesis, ",") {
		given = append(given, stems(part))
	}
	parts := strings.Split(c.Gold.Answer, ",")
	var sum float64
	for _, part := range parts {
		wanted, best := stems(part), 0.0
		for _, g := range given {
			best = max(best, overlapF1(wanted, g))
		}
		sum += best
	}
	return sum / float64(len(parts))
}

// Refuses reports whether a hypothesis holds one of the two phrases that
// LoCoMo's scorer accepts as a refusal.
func Refuses(hypothesis string) bool {
	lower := strings.ToLower(hypothesis)
	return strings.Contains(lower, "not mentioned") || strings.Contains(lower, "no information available")
}

// reference is the gold answer without the explanation that follows an open-domain one.
func reference(c datasets.Case) string {
	if c.Gold.Category == locomo.OpenDomain {
		answer, _, _ := strings.Cut(c.Gold.Answer, ";")
		return answer
	}
	return c.Gold.Answer
}

// A bag counts tokens.
type bag struct {
	counts map[string]int
	size   int
}

func newBag(tokens []string) bag {
	b := bag{make(map[string]int, len(tokens)), len(tokens)}
	for _, token := range tokens {
		b.counts[token]++
	}
	return b
}

func (b bag) shared(other bag) int {
	n := 0
	for token, count := range b.counts {
		n += min(count, other.counts[token])
	}
	return n
}

func overlapF1(gold, hypothesis bag) float64 {
	return fMeasure(gold.shared(hypothesis), gold.size, hypothesis.size)
}

func fMeasure(shared, gold, hypothesis int) float64 {
	if shared == 0 {
		return 0
	}
	return 2 * float64(shared) / float64(gold+hypothesis)
}

// stems normalises as LoCoMo's scorer does. It deletes ASCII punctuation only,
// and finds the dropped words between any two characters that are not part of
// a word, so a curly quote or a dash bounds one too.
func stems(text string) bag {
	text = strings.Map(func(r rune) rune {
		if r < unicode.MaxASCII && (unicode.IsPunct(r) || unicode.IsSymbol(r)) {
			return -1
		}
		return unicode.ToLower(r)
	}, text)
	text = wordPattern.ReplaceAllStringFunc(text, func(word string) string {
		if word == "a" || word == "an" || word == "the" || word == "and" {
			return " "
		}
		return word
	})
	tokens := strings.Fields(text)
	for i, token := range tokens {
		tokens[i] = porter.Stem(token)
	}
	return newBag(tokens)
}

var wordPattern = regexp.MustCompile(`[\pL\pM\pN]+`)
