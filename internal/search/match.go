package search

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/memory"
)

// A fit holds how well every document matches one query, by each basic
// measure. Measures are relative to the conversation, so that one set of
// weights serves any embedder and any length of query.
type fit struct {
	*Index
	*question.Analysis
	store  Store
	signs  *Signs
	terms  []string // of the query's keywords, in order
	lookup bool     // the turns that hold the terms are wanted, more than an answer
	config Config
	mask   Mask // the documents outside it fit by no measure
	room   *room

	words, pairs, factWords []float32 // BM25 as a share of the best
	dense                   []float32 // cosine with the keywords, in standard deviations above the mean
	whole                   []float32 // the same with the whole query
	sessions                []sessionFit
	held                    []uint64       // by part, one bit for each of the query's terms
	rarities                []float64      // by bit, as shares
	heldBy                  map[uint64]int // how many of the shortlist hold just these terms
	bestCoverage            float64
	mentions                []int    // the documents that name the subject
	periods                 []period // the dates in the query
	saidThen                Mask     // by document; nil if there are none

	// What was read from the store, by document.
	turns   map[int]*memory.Turn
	fetched map[int][]float32 // at unit length
	usual   []float32         // the mean of all vectors

	found   *sync.Map   // terms, by their texts
	listed  []int       // the shortlist
	slots   map[int]int // each document's place in it
	columns map[columnKey][]float64

	anonymous bool // the features are to be those of a query that names nobody
	askedWho  bool // a feature has looked at that
}

// A room holds the measures of one search and is then used again, since in a
// large memory they would be most of what the collector has to do.
type room struct {
	words, pairs, facts           wordRoom // each may be filled on a core of its own
	none, dense, whole, nearTopic []float32
	held                          []uint64
}

type wordRoom struct {
	sums, best           []float32
	postings             []posting
	occurrences, earlier []occurrence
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
	bestDense float32
	dated     float64
}

func (s Searcher) newFit(ctx context.Context, q memory.Query, room *room) (f *fit, err error) {
	x := s.Index
	f = &fit{
		Index: x, store: s.Store, signs: s.Signs, config: s.Config, room: room,
		sessions: make([]sessionFit, len(x.order.sessions)), turns: map[int]*memory.Turn{},
		found: new(sync.Map), columns: map[columnKey][]float64{},
	}
	f.Analysis = question.Shared(ctx, memory.Question{Text: q.Text, At: q.At, Asker: q.Asker}, x.speakers)
	// The answer to "wifi password" is seldom in the message that has those words.
	f.lookup = f.Lookup && !question.Answering(ctx)
	for _, k := range f.Keywords {
		if !f.lookup || k.Term != "say" {
			f.terms = append(f.terms, k.Term)
		}
	}
	if len(f.terms) == 0 {
		f.terms = english.Terms(f.Undated) // "yesterday" in an old turn is no match
	}
	if !f.config.Dates {
		f.Analysis = new(*f.Analysis)
		f.Times = nil
	}
	for _, m := range f.Times {
		f.periods = append(f.periods, newPeriod(m))
	}
	if name := english.Terms(f.Subject); len(name) > 0 && !f.AboutAssistant {
		f.mentions = x.Holders(name[0])
	}
	f.held = zeroed(&room.held, len(x.partOf))
	none := slices.Grow(room.none[:0], len(x.docs))[:len(x.docs)] // nothing writes to it
	room.none, f.words, f.pairs, f.factWords, f.dense, f.whole = none, none, none, none, none, none
	f.mask, err = x.Mask(q.Filter, s.Store)
	return f, err
}

func (f *fit) term(text string) term {
	t, known := f.found.Load(text)
	if !known {
		t, _ = f.found.LoadOrStore(text, f.find(text))
	}
	return t.(term)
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

// counts reports whether a turn is of the kind that would hold the answer. An assistant
// says much about every topic, but seldom what a question about a person asks.
func (f *fit) counts(i int) bool {
	return f.AboutAssistant || len(f.People) == 0 || !f.docs[i].is(byAssistant)
}

// measureSessions finds the best cosines in the sessions of the shortlist.
func (f *fit) measureSessions() {
	measured := map[int32]bool{}
	for _, listed := range f.listed {
		n := f.sessionOf[listed]
		if measured[n] {
			continue
		}
		measured[n] = true
		s := &f.sessions[n]
		for _, i := range f.order.sessions[n].docs {
			if f.mask.Has(int(i)) && f.counts(int(i)) {
				s.bestDense = max(s.bestDense, f.dense[i])
			}
		}
	}
}
