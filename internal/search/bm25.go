package search

import (
	"cmp"
	"math"
	"slices"
)

// BM25 scores documents by the terms that they share with a query. Scoring is
// safe for concurrent use; adding is not.
type BM25 struct {
	k1, b    float64
	postings map[string][]posting // each in document order
	lengths  []int
	total    int
}

type posting struct{ doc, count int32 }

// NewBM25 returns an empty index. k1 sets how soon repeats of a term stop
// counting, and b how much a long document is marked down.
func NewBM25(k1, b float64) *BM25 {
	return &BM25{k1: k1, b: b, postings: map[string][]posting{}}
}

// Add appends a document, which is known by its position from then on.
func (x *BM25) Add(terms []string) {
	x.lengths = append(x.lengths, 0)
	x.extend(len(x.lengths)-1, terms)
}

// extend adds terms to a document, which is cheapest for the newest.
func (x *BM25) extend(doc int, terms []string) {
	for _, term := range terms {
		list := x.postings[term]
		i, found := len(list), false
		if i > 0 && int(list[i-1].doc) >= doc {
			i, found = slices.BinarySearchFunc(list, doc, func(p posting, doc int) int { return cmp.Compare(int(p.doc), doc) })
		}
		if found {
			list[i].count++
		} else {
			x.postings[term] = slices.Insert(list, i, posting{int32(doc), 1})
		}
	}
	x.lengths[doc] += len(terms)
	x.total += len(terms)
}

// Scores returns one score per document; 0 if it has none of the terms.
func (x *BM25) Scores(terms []string) []float64 {
	scores := make([]float64, len(x.lengths))
	for _, term := range terms {
		x.accumulate(scores, term, 1)
	}
	return scores
}

func (x *BM25) accumulate(scores []float64, term string, weight float64) {
	weight *= x.rarity(term)
	mean := float64(x.total) / float64(len(x.lengths))
	for _, p := range x.postings[term] {
		count := float64(p.count)
		norm := 1 - x.b + x.b*float64(x.lengths[p.doc])/mean
		scores[p.doc] += weight * count * (x.k1 + 1) / (count + x.k1*norm)
	}
}

// rarity is the inverse document frequency, in the form that is never negative.
func (x *BM25) rarity(term string) float64 {
	n := float64(len(x.postings[term]))
	return math.Log(1 + (float64(len(x.lengths))-n+0.5)/(n+0.5))
}
