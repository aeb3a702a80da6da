package search

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/memory"
)

// BM25 scores documents by the terms that they share with a query. Scoring is
// safe for concurrent use; adding is not.
type BM25 struct {
	k1, b     float64
	postings  map[string][]posting // each in document order
	byInitial map[byte][]string    // the terms
	lengths   []int
	total     int
}

type posting struct{ doc, count int32 }

// NewBM25 returns an empty index. k1 sets how soon repeats of a term stop
// counting, and b how much a long document is marked down.
func NewBM25(k1, b float64) *BM25 {
	return &BM25{k1: k1, b: b, postings: map[string][]posting{}, byInitial: map[byte][]string{}}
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
		if i == 0 {
			x.byInitial[term[0]] = append(x.byInitial[term[0]], term)
		} else if int(list[i-1].doc) >= doc {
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

// misspellings returns the indexed terms that are one slip of the keyboard from
// a term, where one of the two is rare enough to be the slip. Short words and
// those with digits are too easily another word, and must match exactly.
func (x *BM25) misspellings(term string) (near []string) {
	const shortest = 5
	if len(term) < shortest || strings.ContainsFunc(term, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return nil
	}
	unknown := len(x.postings[term]) == 0
	for _, other := range x.byInitial[term[0]] {
		if len(other) >= shortest-1 && oneSlipApart(term, other) && (unknown || len(x.postings[other]) == 1) {
			near = append(near, other)
		}
	}
	return near
}

// oneSlipApart reports whether a letter was added, dropped, changed or swapped with the next.
func oneSlipApart(a, b string) bool {
	if len(a) < len(b) {
		a, b = b, a
	}
	if len(a)-len(b) > 1 || a == b {
		return false
	}
	for b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if len(a) > len(b) {
		return a[1:] == b
	}
	return a[1:] == b[1:] || a[0] == b[1] && a[1] == b[0] && a[2:] == b[2:]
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
func (m Mask) Apply(scores []float64) []float64 {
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
func TopScores(scores []float64, k int) []Scored {
	top := shortlist{limit: k}
	for i, score := range scores {
		if score > 0 {
			top.offer(Scored{i, score})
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
