package judge

import "math"

// Recall is the share of the gold items that are among the first k ranked ones.
// Repeats in either list count once. It is 0 if there is no gold, so leave such
// questions out of a mean.
func Recall(gold, ranked []string, k int) float64 {
	ranks, wanted := goldRanks(gold, ranked, k)
	if wanted == 0 {
		return 0
	}
	return float64(len(ranks)) / float64(wanted)
}

// NDCG is the normalised discounted cumulative gain of the first k ranked
// items, where each gold item has a gain of 1.
func NDCG(gold, ranked []string, k int) float64 {
	return ndcg(gold, ranked, k, func(rank int) float64 { return 1 / math.Log2(float64(rank+2)) })
}

// NDCGAny is LongMemEval's form of [NDCG], in which the first two ranks weigh the same.
func NDCGAny(gold, ranked []string, k int) float64 {
	return ndcg(gold, ranked, k, func(rank int) float64 { return 1 / math.Log2(float64(max(rank, 1)+1)) })
}

func ndcg(gold, ranked []string, k int, discount func(rank int) float64) float64 {
	ranks, wanted := goldRanks(gold, ranked, k)
	if len(ranks) == 0 {
		return 0
	}
	var gain, ideal float64
	for _, rank := range ranks {
		gain += discount(rank)
	}
	for rank := range min(wanted, k) {
		ideal += discount(rank)
	}
	return gain / ideal
}

// goldRanks returns where gold items stand among the first k distinct ranked
// ones, from 0, and how many distinct gold items there are.
func goldRanks(gold, ranked []string, k int) (ranks []int, wanted int) {
	isGold := make(map[string]bool, len(gold))
	for _, id := range gold {
		isGold[id] = true
	}
	seen := map[string]bool{}
	for _, id := range ranked {
		if len(seen) >= k {
			break
		}
		if isGold[id] && !seen[id] {
			ranks = append(ranks, len(seen))
		}
		seen[id] = true
	}
	return ranks, len(isGold)
}
