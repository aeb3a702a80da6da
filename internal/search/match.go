package search

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"strings"
	"sync"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/memory"
)

// A fit holds how well every document matches one query, by each basic
// measure. Measures are relative to the conversation, so that one set of
// weights serves any embedder and any length of query.
type fit struct {
	*Index
	*question.Analysis
	store   Store
	vectors Embeddings
	terms   []string // of the query's keywords, in order
	config  Config
	mask    Mask // the documents outside it fit by no measure
	room    *room

	words, pairs, factWords []float32 // BM25 as a share of the best
	dense, factDense        []float32 // cosine with the keywords, in standard deviations above the mean
	whole                   []float32 // the same with the whole query
	sessions                []sessionFit
	held                    []uint64  // by part, one bit for each of the query's terms
	rarities                []float64 // by bit, as shares
	bestCoverage            float64
	mentions                []int // the documents that name the subject
	guessesFacts            bool  // they have no vectors, so factDense is empty
	lastDay                 dayFit

	// What was read from the store, by document.
	turns   map[int]*memory.Turn
	fetched map[int][]float32

	found   map[string]term
	listed  []int       // the shortlist
	slots   map[int]int // each document's place in it
	columns map[columnKey][]float64

	anonymous bool // the features are to be those of a query that names nobody
	askedWho  bool // a feature has looked at that
}

// A room holds the measures of one search and is then used again, since in a
// large memory they would be most of what the collector has to do.
type room struct {
	none, byPart, byFact, words, pairs, factWords, dense, factDense, whole, promise []float32

	held        []uint64
	postings    []posting
	occurrences [2][]occurrence
}

var rooms = sync.Pool{New: func() any { return new(room) }}

// zeroed returns n zeros, in what s has room for.
func zeroed[T any](s *[]T, n int) []T {
	if cap(*s) < n {
		*s = make([]T, n, n+n/64) // a growing memory does not need more at every turn
	} else {
		clear((*s)[:n])
	}
	return (*s)[:n]
}

// A sessionFit holds how well a session matches as a whole.
type sessionFit struct {
	words float32 // BM25 of all its text, as a share of the best

	// These are the best among the turns that count; see fit.counts.
	bestDense, bestFact float32
	dated               float64
}

func (s Searcher) newFit(ctx context.Context, q memory.Query, room *room) (f *fit, err error) {
	x := s.Index
	f = &fit{
		Index: x, store: s.Store, vectors: s.Embeddings, config: s.Config, room: room,
		sessions: make([]sessionFit, len(x.order.sessions)), turns: map[int]*memory.Turn{},
		found: map[string]term{}, columns: map[columnKey][]float64{},
	}
	f.Analysis = question.Shared(ctx, memory.Question{Text: q.Text, At: q.At, Asker: q.Asker}, x.speakers)
	for _, k := range f.Keywords {
		f.terms = append(f.terms, k.Term)
	}
	if len(f.terms) == 0 {
		f.terms = english.Terms(f.Undated) // "yesterday" in an old turn is no match
	}
	if !f.config.Dates {
		f.Analysis = new(*f.Analysis)
		f.Times = nil
	}
	if name := english.Terms(f.Subject); len(name) > 0 && !f.AboutAssistant {
		f.mentions = x.Holders(name[0])
	}
	f.held = zeroed(&room.held, len(x.partOf))
	none := slices.Grow(room.none[:0], len(x.docs))[:len(x.docs)] // nothing writes to it
	room.none, f.words, f.pairs, f.factWords, f.dense, f.factDense, f.whole = none, none, none, none, none, none, none
	f.mask, err = x.Mask(q.Filter, s.Store)
	return f, err
}

func (f *fit) term(text string) term {
	t, known := f.found[text]
	if !known {
		t = f.find(text)
		f.found[text] = t
	}
	return t
}

// fetch reads documents into f.turns.
func (f *fit) fetch(docs []int) error {
	turns, err := f.store.Turns(docs)
	for n, t := range turns {
		f.turns[docs[n]] = t
	}
	return err
}

// toEmbed returns the query's keywords, and the whole of it in the third person, as turns are embedded.
func (f *fit) toEmbed() []string {
	var words []string
	for _, k := range f.Keywords {
		words = append(words, k.Text)
	}
	whole := f.Undated
	if f.Asker != "" {
		whole = english.ThirdPerson(whole, f.Asker, "")
	}
	return slices.Compact([]string{cmp.Or(strings.Join(slices.Compact(words), " "), f.Undated, f.Text), cmp.Or(whole, f.Text)})
}

func (f *fit) measureWords() {
	x, room, terms := f.Index, f.room, distinct(f.terms)
	parts, sessions := zeroed(&room.byPart, len(x.partOf)), make([]float32, len(f.sessions))
	// match scores a term. Under a bit, it also notes the parts that hold it.
	match := func(term string, weight float64, bit uint64) {
		room.occurrences[0] = f.term(term).occurrences(room.occurrences[0])
		room.postings = x.inSessions(room.postings[:0], room.occurrences[0])
		accumulate(&x.sessions, sessions, room.postings, 1)
		room.postings = x.inParts(room.postings[:0], room.occurrences[0])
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
	f.words = shareOfBest(f.bestOf(parts, x.partOf, &room.words), nil)
	for i, share := range shareOfBest(sessions, nil) {
		f.sessions[i].words = share
	}
	f.measureCoverage(terms[:min(64, len(terms))])

	pairs, found := zeroed(&room.pairs, len(x.docs)), &room.occurrences
	for i, term := range f.terms {
		if found[0], found[1] = found[1], f.term(term).occurrences(found[0]); i > 0 {
			room.postings = adjacent(room.postings[:0], found[0], found[1])
			accumulate(&x.pairs, pairs, room.postings, 1)
		}
	}
	f.pairs = shareOfBest(pairs, f.mask)

	if f.config.Facts {
		facts := zeroed(&room.byFact, len(x.factOf))
		for _, term := range terms {
			room.postings = inFacts(room.postings[:0], f.term(term))
			accumulate(&x.facts, facts, room.postings, 1)
		}
		f.factWords = shareOfBest(f.bestOf(facts, x.factOf, &room.factWords), nil)
	}
}

// counts reports whether a turn is of the kind that would hold the answer. An assistant
// says much about every topic, but seldom what a question about a person asks.
func (f *fit) counts(i int) bool {
	return f.AboutAssistant || len(f.People) == 0 || !f.docs[i].is(byAssistant)
}

func (f *fit) measureSessions() {
	fitting := 0.0 // how many sessions the query's dates fit
	wanted := make(Mask, len(f.sessions))
	for _, i := range f.listed {
		wanted[f.docs[i].session] = true
	}
	for docs := range f.order.Sessions() {
		n := f.docs[docs[0]].session
		if !wanted[n] && len(f.Times) == 0 {
			continue
		}
		s := &f.sessions[n]
		for _, i := range docs {
			if !f.counts(int(i)) || !f.mask.Has(int(i)) {
				continue
			}
			if wanted[n] {
				s.bestDense, s.bestFact = max(s.bestDense, f.dense[i]), max(s.bestFact, f.factCosine(int(i)))
			}
			if len(f.Times) > 0 {
				s.dated = max(s.dated, f.dayOf(int(i)).near, f.happenedThen(int(i)))
			}
		}
		fitting += s.dated
	}
	// Like a word, a date counts for less the more sessions it fits.
	all := float64(len(f.sessions) + 1)
	for i := range f.sessions {
		f.sessions[i].dated *= math.Log(all/max(1, fitting)) / math.Log(all)
	}
}

// A dayFit is how a day lies to the dates in the query, of which the nearest counts.
type dayFit struct {
	day         int32
	made, known bool    // it is not known if either has no date
	after       float64 // days; 0 if it is within one, negative if before
	near        float64 // 1 within, and fading within days
}

// dayOf measures the day of document i.
func (f *fit) dayOf(i int) *dayFit {
	d := &f.lastDay // most documents follow one of the same day
	if d.made && d.day == f.docs[i].day {
		return d
	}
	*d = dayFit{day: f.docs[i].day, made: true}
	day := midnightOf(d.day)
	for _, m := range f.Times {
		period := question.PeriodNear(m, day)
		gap := float64(min(0, dates.DaysBetween(period.From, day)) + max(0, dates.DaysBetween(period.To, day)))
		if !day.IsZero() && (!d.known || gap*gap < d.after*d.after) {
			const fade = 2 // days
			d.known, d.after, d.near = true, gap, math.Exp(-math.Abs(gap)/fade)
		}
	}
	return d
}

// happenedThen is the largest share of an event in a turn that lies within a date in the query.
func (f *fit) happenedThen(i int) float64 {
	best := 0.0
	for _, e := range f.eventsOf(i) {
		for n := range f.Times {
			asked := f.Times[n].Period
			if asked.IsZero() {
				asked = question.PeriodNear(f.Times[n], midnightOf(e.from))
			}
			if shared := min(dayNumber(asked.To), e.to) - max(dayNumber(asked.From), e.from) + 1; shared > 0 {
				best = max(best, float64(shared)/float64(e.to-e.from+1))
			}
		}
	}
	return best
}

// rough is a fit that needs no fitted weights. One standard deviation of cosine
// is worth about a quarter of the best keyword score.
func (f *fit) rough(i int32) float32 {
	return f.words[i] + f.factWords[i]/2 + (max(0, f.dense[i], f.whole[i])+f.factCosine(int(i))/2)/4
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
	var best uint64
	for part, held := range f.held {
		if !f.mask.Has(int(f.partOf[part])) {
			f.held[part] = 0
		} else if held&^best != 0 && f.shareOf(held) > f.bestCoverage {
			best, f.bestCoverage = held, f.shareOf(held)
		}
	}
}

// termsIn returns the query's terms that document i holds, in any of their
// spellings: in all, and in its best part.
func (f *fit) termsIn(i int) (all, inPart uint64) {
	d := &f.docs[i]
	for _, held := range f.held[d.firstPart:][:countParts(int(d.terms))] {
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
	for n, score := range scores {
		if score > 0 && score > best[docOf[n]] && f.mask.Has(int(docOf[n])) {
			best[docOf[n]] = score
		}
	}
	return best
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
