package search

import (
	"cmp"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/evimem-go/evimem/memory"
)

// An Order arranges documents, which may arrive in any order, as they were
// spoken: sessions by when they began, and documents by time within each. Ties
// keep their order of arrival, and what is undated follows what arrived before it.
//
// Documents and sessions are known by their order of arrival. The zero value is
// empty. Reading is safe for concurrent use; adding is not.
type Order struct {
	docs     []placed
	sessions []session
	byName   map[string]int32
	sequence []int // the sessions, as they began

	// Sorting waits for the first read, so that adding in reverse is not quadratic.
	unsorted atomic.Bool
	sorting  sync.Mutex
}

type placed struct {
	session, place int32
	instant        int64
	afterGap       bool
}

type session struct {
	docs        []int32
	first, last int64 // instants
	offset      int   // how many documents earlier sessions have
	shuffled    bool
}

// Add appends a document.
func (o *Order) Add(t memory.Turn) {
	o.add(o.sessionNumber(t.SessionKey()), t.At.UnixMicro(), !t.At.IsZero(), t.AfterGap)
}

// sessionNumber begins the session if it is new, and a document must then be added to it.
func (o *Order) sessionNumber(name string) int32 {
	n, known := o.byName[name]
	if !known {
		if o.byName == nil {
			o.byName = map[string]int32{}
		}
		n = int32(len(o.sessions))
		o.byName[name], o.sequence = n, append(o.sequence, int(n))
		o.sessions = append(o.sessions, session{first: math.MaxInt64, last: math.MinInt64})
	}
	return n
}

func (o *Order) add(n int32, instant int64, dated, afterGap bool) {
	s := &o.sessions[n]
	switch {
	case !dated && len(s.docs) > 0:
		instant = s.last
	case !dated && len(o.docs) > 0:
		instant = o.docs[len(o.docs)-1].instant
	}
	s.shuffled = s.shuffled || instant < s.last
	s.first, s.last = min(s.first, instant), max(s.last, instant)
	o.docs = append(o.docs, placed{n, int32(len(s.docs)), instant, afterGap})
	s.docs = append(s.docs, int32(len(o.docs)-1))
	if !o.unsorted.Load() { // which is far cheaper than a store
		o.unsorted.Store(true)
	}
}

func (o *Order) settle() {
	if o.unsorted.Load() {
		o.sort()
	}
}

func (o *Order) sort() {
	o.sorting.Lock()
	defer o.sorting.Unlock()
	if !o.unsorted.Load() {
		return
	}
	slices.SortFunc(o.sequence, func(a, b int) int {
		return cmp.Or(cmp.Compare(o.sessions[a].first, o.sessions[b].first), cmp.Compare(a, b))
	})
	offset := 0
	for _, n := range o.sequence {
		s := &o.sessions[n]
		s.offset, offset = offset, offset+len(s.docs)
		if s.shuffled {
			slices.SortFunc(s.docs, func(a, b int32) int {
				return cmp.Or(cmp.Compare(o.docs[a].instant, o.docs[b].instant), cmp.Compare(a, b))
			})
			for place, doc := range s.docs {
				o.docs[doc].place = int32(place)
			}
			s.shuffled = false
		}
	}
	o.unsorted.Store(false)
}

// Place is how many documents of its session come before document i.
func (o *Order) Place(i int) int {
	o.settle()
	return int(o.docs[i].place)
}

// Rank is how many documents in all come before document i.
func (o *Order) Rank(i int) int {
	place := o.Place(i)
	return o.sessions[o.docs[i].session].offset + place
}

// Beside returns the document at an offset from i in its session, if there is
// one and no forgotten turn lay between them.
func (o *Order) Beside(i, offset int) (int, bool) {
	place, docs := o.Place(i)+offset, o.sessions[o.docs[i].session].docs
	if place < 0 || place >= len(docs) {
		return 0, false
	}
	for _, doc := range docs[min(place, place-offset)+1 : max(place, place-offset)+1] {
		if o.docs[doc].afterGap {
			return 0, false
		}
	}
	return int(docs[place]), true
}

// Around returns up to limit documents of i's session that keep accepts, nearest
// to i first. Their scores fall with the distance.
func (o *Order) Around(i, limit int, keep func(int) bool) []Scored {
	place, docs := o.Place(i), o.sessions[o.docs[i].session].docs
	var found []Scored
	for step := 0; step < 2*len(docs) && len(found) < limit; step++ {
		distance := (step + 1) / 2
		at := place + distance
		if step%2 == 1 {
			at = place - distance
		}
		if at >= 0 && at < len(docs) && keep(int(docs[at])) {
			found = append(found, Scored{int(docs[at]), 1 / float64(1+distance)})
		}
	}
	return found
}

// inSequence returns the sessions as they began, with their documents in the order spoken.
func (o *Order) inSequence() []int {
	o.settle()
	return o.sequence
}
