package search

import (
	"math"
	"math/bits"
	"slices"

	"github.com/viterin/vek/vek32"
)

// measureWords scores the documents and the sessions by the query's terms, and notes which parts hold each.
func (f *fit) measureWords() {
	x, room, terms := f.Index, &f.room.words, distinct(f.terms)
	parts, sessions := zeroed(&room.sums, len(x.partOf)), make([]float32, len(f.sessions))
	match := func(term string, weight float64, bit uint64) {
		room.occurrences = f.term(term).occurrences(room.occurrences)
		room.postings = x.inSessions(room.postings[:0], room.occurrences)
		accumulate(&x.sessions, sessions, room.postings, 1)
		room.postings = x.inParts(room.postings[:0], room.occurrences)
		accumulate(&x.parts, parts, room.postings, weight)
		for _, p := range room.postings {
			f.held[p.doc] |= bit
		}
	}
	for bit, term := range terms {
		match(term, 1, 1<<bit)
		for _, other := range x.misspellings(term, f.term(term).parts == 0) {
			match(other, 0.5, 1<<bit)
		}
	}
	for _, term := range f.Synonyms(terms) {
		match(term, 0.5, 0)
	}
	f.words = shareOfBest(f.bestOf(parts, x.partOf, &room.best), nil)
	for i, share := range shareOfBest(sessions, nil) {
		f.sessions[i].words = share
	}
	f.measureCoverage(terms[:min(64, len(terms))])
}

// measurePairs scores the documents by the terms that follow each other as they do in the query.
func (f *fit) measurePairs() {
	room := &f.room.pairs
	pairs := zeroed(&room.best, len(f.docs))
	for i, term := range f.terms {
		if room.earlier, room.occurrences = room.occurrences, f.term(term).occurrences(room.earlier); i > 0 {
			room.postings = adjacent(room.postings[:0], room.earlier, room.occurrences)
			accumulate(&f.Index.pairs, pairs, room.postings, 1)
		}
	}
	f.pairs = shareOfBest(pairs, f.mask)
}

// measureFactWords scores each document by its best fact.
func (f *fit) measureFactWords() {
	room := &f.room.facts
	facts := zeroed(&room.sums, len(f.factOf))
	for _, term := range distinct(f.terms) {
		room.postings = inFacts(room.postings[:0], f.term(term))
		accumulate(&f.facts, facts, room.postings, 1)
	}
	f.factWords = shareOfBest(f.bestOf(facts, f.factOf, &room.best), nil)
}

func (f *fit) measureCoverage(terms []string) {
	total := 0.0
	for bit, term := range terms {
		f.rarities = append(f.rarities, f.parts.rarity(f.term(term).parts))
		total += f.rarities[bit]
	}
	for bit := range f.rarities {
		f.rarities[bit] /= total
	}
	for i, passes := range f.mask {
		if !passes {
			clear(f.held[f.firstPart[i]:f.firstPart[i+1]])
		}
	}
	var best uint64
	for _, held := range f.held {
		if held&^best != 0 && f.shareOf(held) > f.bestCoverage {
			best, f.bestCoverage = held, f.shareOf(held)
		}
	}
}

// termsIn returns the query's terms that document i holds, in any of their
// spellings: in all, and in its best part.
func (f *fit) termsIn(i int) (all, inPart uint64) {
	for _, held := range f.held[f.firstPart[i]:f.firstPart[i+1]] {
		if all |= held; inPart == 0 || f.shareOf(held) > f.shareOf(inPart) {
			inPart = held
		}
	}
	return all, inPart
}

func (f *fit) heldInPart(i int) uint64 {
	_, held := f.termsIn(i)
	return held
}

// alike counts the documents of the shortlist that hold all that i does of the query, i among them.
func (f *fit) alike(i int) (count float64) {
	if f.heldBy == nil {
		f.heldBy = map[uint64]int{}
		for _, j := range f.listed {
			f.heldBy[f.heldInPart(j)]++
		}
	}
	own := f.heldInPart(i)
	if own == 0 {
		return math.Inf(1)
	}
	for held, n := range f.heldBy {
		if held&own == own {
			count += float64(n)
		}
	}
	return count
}

// coverage is the share of the query's terms, the rarer counting for more, that
// the documents from offset first to last of i hold between them.
func (f *fit) coverage(i, first, last int) float64 {
	var held uint64
	for offset := first; offset <= last; offset++ {
		if j, ok := f.beside(i, offset); ok {
			held |= f.heldInPart(j)
		}
	}
	return f.shareOf(held)
}

func (f *fit) shareOf(held uint64) (share float64) {
	for ; held != 0; held &= held - 1 {
		share += f.rarities[bits.TrailingZeros64(held)]
	}
	return share
}

// bestOf gives each document the best score of its parts or facts, or 0.
func (f *fit) bestOf(scores []float32, docOf []int32, room *[]float32) []float32 {
	best := zeroed(room, len(f.docs))
	for n, doc := range docOf[:len(scores)] {
		best[doc] = atLeast(best[doc], scores[n])
	}
	return masked(f.mask, best)
}

// atLeast is max for a floor that is not negative. Such floats are in the order of
// their bits, which a scan compares without a branch or a test for NaN.
func atLeast(floor, x float32) float32 {
	return math.Float32frombits(uint32(max(int32(math.Float32bits(floor)), int32(math.Float32bits(x)))))
}

// shareOfBest scales the scores in a mask, and zeroes the others.
func shareOfBest(scores []float32, mask Mask) []float32 {
	if masked(mask, scores); len(scores) > 0 {
		if best := vek32.Max(scores); best > 0 {
			vek32.DivNumber_Inplace(scores, best)
		}
	}
	return scores
}

func distinct(terms []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(terms)))
}
