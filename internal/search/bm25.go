package search

import (
	"math"
	"slices"

	"github.com/evimem-go/evimem/memory"
)

// A collection is all that BM25 needs of its documents, besides a term's postings.
type collection struct {
	k1, b   float64
	lengths []int32
	total   int
}

type posting struct{ doc, count int32 }

// counted notes one more occurrence in a document, which is new or one of the last two.
func counted(list []posting, doc int32) []posting {
	for i := len(list) - 1; i >= max(0, len(list)-2) && list[i].doc >= doc; i-- {
		if list[i].doc == doc {
			list[i].count++
			return list
		}
	}
	return append(list, posting{doc, 1})
}

func (c *collection) add(length int32) {
	c.lengths, c.total = append(c.lengths, length), c.total+int(length)
}

func (c *collection) extend(doc, length int32) {
	c.lengths[doc] += length
	c.total += int(length)
}

// accumulate adds what one term gives to the scores.
func accumulate[T float32 | float64](c *collection, scores []T, postings []posting, weight float64) {
	weight *= c.rarity(len(postings))
	most, least, perTerm := weight*(c.k1+1), c.k1*(1-c.b), c.k1*c.b*float64(len(c.lengths))/float64(c.total)
	for _, p := range postings {
		count := float64(p.count)
		scores[p.doc] += T(most * count / (count + least + perTerm*float64(c.lengths[p.doc])))
	}
}

// rarity is the inverse frequency of a term that so many documents hold, in the form that is never negative.
func (c *collection) rarity(holders int) float64 {
	n := float64(holders)
	return math.Log(1 + (float64(len(c.lengths))-n+0.5)/(n+0.5))
}

// BM25 scores documents by the terms that they share with a query. Scoring is
// safe for concurrent use; adding is not.
type BM25 struct {
	docs     collection
	postings map[string][]posting
}

// NewBM25 returns an empty index. k1 sets how soon repeats of a term stop
// counting, and b how much a long document is marked down.
func NewBM25(k1, b float64) *BM25 {
	return &BM25{collection{k1: k1, b: b}, map[string][]posting{}}
}

// Add appends a document, which is known by its position from then on.
func (x *BM25) Add(terms []string) {
	for _, term := range terms {
		x.postings[term] = counted(x.postings[term], int32(len(x.docs.lengths)))
	}
	x.docs.add(int32(len(terms)))
}

// Scores returns one score per document; 0 if it has none of the terms.
func (x *BM25) Scores(terms []string) []float64 {
	scores := make([]float64, len(x.docs.lengths))
	for _, term := range terms {
		accumulate(&x.docs, scores, x.postings[term], 1)
	}
	return scores
}

// A Mask says which documents pass a filter. Nil passes all.
type Mask []bool

// NewMask applies a filter to n turns.
func NewMask(filter memory.Filter, n int, turn func(int) memory.Turn) Mask {
	if !filter.Narrows() {
		return nil
	}
	excluded := map[string]bool{} // a long list is not read again for each turn
	for _, id := range filter.Exclude {
		excluded[id] = true
	}
	filter.Exclude = nil
	mask := make(Mask, n)
	for i := range mask {
		t := turn(i)
		mask[i] = !excluded[t.ID] && filter.Passes(t)
	}
	return mask
}

// Has reports whether document i passes.
func (m Mask) Has(i int) bool { return m == nil || m[i] }

// Apply zeroes the scores of the documents that do not pass, and returns the scores.
func (m Mask) Apply(scores []float64) []float64 { return masked(m, scores) }

func masked[T float32 | float64](m Mask, scores []T) []T {
	for i, passes := range m {
		if !passes {
			scores[i] = 0
		}
	}
	return scores
}

// A Scored is a row or document, by its position, with its score.
type Scored struct {
	Index int
	Score float64
}

// TopScores returns the k highest of the scores above 0, best first and ties by index.
func TopScores[T float32 | float64](scores []T, k int) []Scored {
	if k <= 0 {
		return nil
	}
	top, bar := shortlist{limit: k}, T(0)
	for i, score := range scores {
		if score > bar {
			top.offer(Scored{i, float64(score)})
			bar = T(top.bar(0))
		}
	}
	return top.sorted()
}

// A shortlist keeps the best of what it is offered. Once full it is a heap, the worst on top.
type shortlist struct {
	limit int
	items []Scored
}

func (s *shortlist) offer(item Scored) {
	switch {
	case len(s.items) < s.limit:
		if s.items == nil {
			s.items = make([]Scored, 0, min(s.limit, 64))
		}
		if s.items = append(s.items, item); len(s.items) == s.limit {
			for i := s.limit/2 - 1; i >= 0; i-- {
				s.sink(i)
			}
		}
	case s.limit > 0 && item.beats(s.items[0]):
		s.items[0] = item
		s.sink(0)
	}
}

// sink moves an item down to its place. The calls through container/heap's
// interface would take a fifth of a small search.
func (s *shortlist) sink(i int) {
	for child := 2*i + 1; child < len(s.items); i, child = child, 2*child+1 {
		if child+1 < len(s.items) && s.items[child].beats(s.items[child+1]) {
			child++
		}
		if !s.items[i].beats(s.items[child]) {
			return
		}
		s.items[i], s.items[child] = s.items[child], s.items[i]
	}
}

// bar returns the score below which an offer is useless, which is at least floor.
func (s *shortlist) bar(floor float64) float64 {
	if len(s.items) < s.limit {
		return floor
	}
	return max(floor, s.items[0].Score)
}

func (s *shortlist) sorted() []Scored {
	slices.SortFunc(s.items, bestFirst)
	return s.items
}

func (a Scored) beats(b Scored) bool {
	return a.Score > b.Score || a.Score == b.Score && a.Index < b.Index
}

func bestFirst(a, b Scored) int {
	switch {
	case a.beats(b):
		return -1
	case b.beats(a):
		return 1
	}
	return 0
}
