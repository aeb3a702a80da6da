package judge

import (
	"context"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/internal/names"
	"github.com/evimem-go/evimem/internal/simd"
)

// F1 is LoCoMo's official score, from 0 to 1: the F1 of stemmed tokens.
//
// In a category of lists an answer is split at commas, and each part of the gold
// takes its best match. An unanswerable question scores 1 if the hypothesis
// [Refuses], and multiple choice for the right choice; else both score 0.
func F1(c datasets.Case, hypothesis string) float64 {
	switch labels, _ := c.Gold.Labels.(Labels); {
	case len(labels.Choices) > 0:
		return fitted.Flag(labels.isRight(c, hypothesis))
	case c.Gold.Unanswerable:
		return fitted.Flag(Refuses(hypothesis))
	case !c.Gold.Category.List:
		return overlapF1(stems(c.Gold.Reference()), stems(hypothesis))
	}
	given := lo.Map(strings.Split(hypothesis, ","), func(part string, _ int) []string { return stems(part) })
	return lo.MeanBy(strings.Split(c.Gold.Answer, ","), func(part string) float64 {
		wanted := stems(part)
		return slices.Max(lo.Map(given, func(g []string, _ int) float64 { return overlapF1(wanted, g) }))
	})
}

// Refuses reports whether a hypothesis holds one of the two phrases that
// LoCoMo's scorer accepts as a refusal.
func Refuses(hypothesis string) bool {
	lower := strings.ToLower(hypothesis)
	return strings.Contains(lower, "not mentioned") || strings.Contains(lower, "no information available")
}

// shared counts the tokens that two lists have in common, each as often as both have it.
func shared(a, b []string) (n int) {
	unmatched := lo.CountValues(a)
	for _, token := range b {
		if unmatched[token]--; unmatched[token] >= 0 {
			n++
		}
	}
	return n
}

func overlapF1(gold, given []string) float64 {
	return fMeasure(shared(gold, given), len(gold), len(given))
}

func fMeasure(shared, gold, given int) float64 {
	return 2 * float64(shared) / float64(max(1, gold+given))
}

// stems normalises as LoCoMo's scorer does. It deletes ASCII punctuation only,
// and finds the dropped words between any two characters that are not part of
// a word, so a curly quote or a dash bounds one too.
func stems(text string) []string {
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
	return lo.Map(strings.Fields(text), func(token string, _ int) string { return english.Stem(token) })
}

var wordPattern = regexp.MustCompile(`[\pL\pM\pN]+`)

// BLEU1 is the clipped precision of the hypothesis's words, with BLEU's penalty
// for being shorter than the gold. A word is a run of letters and digits, in lower case.
func BLEU1(c datasets.Case, hypothesis string) float64 {
	gold, given := words(c.Gold.Reference()), words(hypothesis)
	if len(given) == 0 {
		return 0
	}
	brevity := math.Exp(min(0, 1-float64(len(gold))/float64(len(given))))
	return brevity * float64(shared(gold, given)) / float64(len(given))
}

// RougeL is the F-measure of the longest common subsequence of words. As in
// Google's rouge-score, words of more than three letters are stemmed.
func RougeL(c datasets.Case, hypothesis string) float64 {
	stem := func(word string, _ int) string { return lo.Ternary(len(word) > 3, english.Stem(word), word) }
	gold, given := lo.Map(words(c.Gold.Reference()), stem), lo.Map(words(hypothesis), stem)
	longest := make([]int, len(gold)+1) // by prefix of the gold
	for _, word := range given {
		diagonal := 0
		for i := range gold {
			above := longest[i+1]
			if word == gold[i] {
				longest[i+1] = diagonal + 1
			} else {
				longest[i+1] = max(above, longest[i])
			}
			diagonal = above
		}
	}
	return fMeasure(longest[len(gold)], len(gold), len(given))
}

func words(text string) []string { return wordPattern.FindAllString(strings.ToLower(text), -1) }

// A TokenEmbedder gives every token of a text a vector, in context.
type TokenEmbedder interface {
	Name() string
	// Tokens returns, for each text, one vector of unit length per token.
	Tokens(ctx context.Context, texts []string) ([][][]float32, error)
}

// BERTScore is the F-measure of matching each token to its nearest in the other
// text (Zhang et al., 2020), with no idf weights and no rescaling. Its range
// depends on the encoder, so it compares only within one.
func BERTScore(ctx context.Context, encoder TokenEmbedder, c datasets.Case, hypothesis string) (float64, error) {
	tokens, err := encoder.Tokens(ctx, []string{c.Gold.Reference(), hypothesis})
	if err != nil {
		return 0, fmt.Errorf("BERTScore: %w", err)
	}
	if len(tokens) != 2 {
		return 0, fmt.Errorf("BERTScore: %s encoded %d of 2 texts", encoder.Name(), len(tokens))
	}
	recall, precision := nearest(tokens[0], tokens[1]), nearest(tokens[1], tokens[0])
	if recall+precision == 0 {
		return 0, nil
	}
	return min(1, 2*precision*recall/(precision+recall)), nil
}

// nearest is the mean, over from, of the best cosine with any of to.
func nearest(from, to [][]float32) (mean float64) {
	for _, a := range from {
		var best float32
		for _, b := range to {
			best = max(best, simd.Dot(a, b))
		}
		mean += float64(best) / float64(len(from))
	}
	return mean
}

// Recall is the share of the gold items that are among the first k ranked ones.
// Repeats in either list count once. It is 0 if there is no gold, so leave such
// questions out of a mean.
func Recall(gold, ranked []string, k int) float64 {
	ranks, wanted := goldRanks(gold, ranked, k)
	return float64(len(ranks)) / float64(max(1, wanted))
}

// Any is 1 if any of the gold is among the first k ranked items.
func Any(gold, ranked []string, k int) float64 { return math.Ceil(Recall(gold, ranked, k)) }

// All is 1 if all of the gold is among the first k ranked items.
func All(gold, ranked []string, k int) float64 { return math.Floor(Recall(gold, ranked, k)) }

// NDCG is the normalised discounted cumulative gain of the first k ranked
// items, where each gold item has a gain of 1.
func NDCG(gold, ranked []string, k int) float64 {
	return Gain(gold, ranked, k, func(rank int) float64 { return 1 / math.Log2(float64(rank+2)) })
}

// Gain is [NDCG] under any discount of the ranks, which count from 0.
func Gain(gold, ranked []string, k int, discount func(rank int) float64) float64 {
	ranks, wanted := goldRanks(gold, ranked, k)
	if len(ranks) == 0 {
		return 0
	}
	return lo.SumBy(ranks, discount) / lo.SumBy(lo.Range(min(wanted, k)), discount)
}

// goldRanks returns where gold items stand among the first k distinct ranked
// ones, from 0, and how many distinct gold items there are.
func goldRanks(gold, ranked []string, k int) (ranks []int, wanted int) {
	ranked = names.Distinct(ranked)
	for rank, id := range ranked[:max(0, min(k, len(ranked)))] {
		if slices.Contains(gold, id) {
			ranks = append(ranks, rank)
		}
	}
	return ranks, len(names.Distinct(gold))
}
