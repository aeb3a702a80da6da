package judge

import (
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/evimem-go/evimem/datasets"
	"github.com/evimem-go/evimem/internal/nlp/porter"
	"github.com/evimem-go/evimem/internal/simd"
)

// BLEU1 is the clipped precision of the hypothesis's words, with BLEU's penalty
// for being shorter than the gold. A word is a run of letters and digits, in lower case.
func BLEU1(c datasets.Case, hypothesis string) float64 {
	gold, given := newBag(words(reference(c))), newBag(words(hypothesis))
	if given.size == 0 {
		return 0
	}
	brevity := math.Exp(min(0, 1-float64(gold.size)/float64(given.size)))
	return brevity * float64(gold.shared(given)) / float64(given.size)
}

// RougeL is the F-measure of the longest common subsequence of words. As in
// Google's rouge-score, words of more than three letters are stemmed.
func RougeL(c datasets.Case, hypothesis string) float64 {
	gold, given := words(reference(c)), words(hypothesis)
	for _, list := range [][]string{gold, given} {
		for i, word := range list {
			if len(word) > 3 {
				list[i] = porter.Stem(word)
			}
		}
	}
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
	tokens, err := encoder.Tokens(ctx, []string{reference(c), hypothesis})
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
func nearest(from, to [][]float32) float64 {
	var mean float64
	for _, a := range from {
		var best float32
		for _, b := range to {
			best = max(best, simd.Dot(a, b))
		}
		mean += float64(best) / float64(len(from))
	}
	return mean
}
