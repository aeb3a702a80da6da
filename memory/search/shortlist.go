package search

import (
	"cmp"
	"container/heap"
	"slices"
)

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

// A shortlist keeps the best of what it is offered in a heap, the worst on top.
type shortlist struct {
	limit int
	items []Scored
}

func (s *shortlist) offer(item Scored) {
	switch {
	case len(s.items) < s.limit:
		heap.Push(s, item)
	case s.limit > 0 && bestFirst(item, s.items[0]) < 0:
		s.items[0] = item
		heap.Fix(s, 0)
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

func bestFirst(a, b Scored) int {
	return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Index, b.Index))
}

func (s *shortlist) Len() int           { return len(s.items) }
func (s *shortlist) Less(i, j int) bool { return bestFirst(s.items[i], s.items[j]) > 0 }
func (s *shortlist) Swap(i, j int)      { s.items[i], s.items[j] = s.items[j], s.items[i] }
func (s *shortlist) Push(item any)      { s.items = append(s.items, item.(Scored)) }

func (s *shortlist) Pop() any {
	last := s.items[len(s.items)-1]
	s.items = s.items[:len(s.items)-1]
	return last
}
