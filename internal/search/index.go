// Package search ranks documents by keywords, embeddings and what is known about
// conversations: who spoke, when, and what was said just before.
//
// It knows no schema. A store turns its [Document] values into segments, which it
// may keep, and loads those into an [Index]. The index holds no text: a search asks
// the [Store] for the few documents that it reads. [BM25] and [Vectors], two exact
// searches, can be used alone.
package search

import (
	"cmp"
	"slices"
	"sort"
	"strings"
	"time"

	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/memory"
)

// A Document is one thing that can be found: a turn, or other text in the form
// of one.
type Document struct {
	memory.Turn
	Facts  []memory.Fact // statements drawn from it, which lead to it
	Key    int64         // what its store knows it by
	Vector []float32     // only for [Documents]; may be nil
}

// Short messages repeat few words, and a long one tends to say more, so both
// constants are lower than the usual 1.2 and 0.75.
const k1, b = 0.9, 0.4

// A long document is matched by its parts, which overlap, so that it does not
// gain by having the query's words far apart.
const partTerms, partStep = 60, 45

func countParts(terms int) int { return max(1, (terms-partTerms+2*partStep-1)/partStep) }

// partsAt returns the parts of a document that hold the term at a place.
func partsAt(place, terms int) (first, last int) {
	return max(0, (place-partTerms+partStep)/partStep), min(place/partStep, countParts(terms)-1)
}

// An Index holds the documents of one conversation, which may come in any order
// and are known by their order of loading. Searching is safe for concurrent use;
// loading is not.
type Index struct {
	docs     []indexed
	order    Order
	events   []event
	voices   []voice
	byVoice  map[voice]int32
	speakers question.Speakers

	segments  []*segment
	byInitial [256][]string   // the terms of the texts
	known     map[uint32]bool // their hashes; of two that share one, the later is still found, but is never new
	novelty   []uint8         // by document: how many of its terms no earlier one has, up to 10

	parts, pairs, facts, sessions collection // pairs of adjacent terms are counted by document
	partOf, factOf                []int32    // the document of each

	// What a search reads of every document lies apart from the rest, to be read quickly.
	sessionOf, days []int32
	firstPart       []int32 // and the number of parts at the end
}

// indexed is what is known of a document ahead of any query.
type indexed struct {
	key                 int64
	voice, firstEvent   int32
	terms               int32   // how many
	selfShare, askShare float32 // of its sentences

	flags                 uint8
	names, numbers, lines uint8 // counted only as far as they matter
}

func (d *indexed) is(flag uint8) bool { return d.flags&flag != 0 }

// A voice is a speaker in a source.
type voice struct {
	speaker, source string
	assistant       bool
}

// A stretch is the days from one to another, by their numbers.
type stretch struct{ from, to int32 }

// An event is a stretch that a document speaks of.
type event struct {
	stretch
	doc int32
}

const daySeconds = 24 * 60 * 60

func dayNumber(midnight time.Time) int32 { return int32(midnight.Unix() / daySeconds) }
func midnightOf(day int32) time.Time     { return time.Unix(int64(day)*daySeconds, 0).UTC() }

// NewIndex returns an empty index.
func NewIndex() *Index {
	short := collection{k1: k1, b: b}
	return &Index{
		byVoice: map[voice]int32{}, known: map[uint32]bool{}, firstPart: []int32{0},
		parts: short, pairs: short, facts: short, sessions: collection{k1: 1.2, b: 0.75},
	}
}

func (x *Index) voiceNumber(v voice) int32 {
	n, known := x.byVoice[v]
	if !known {
		n = int32(len(x.voices))
		x.byVoice[v], x.voices = n, append(x.voices, v)
		role := memory.User
		if v.assistant {
			role = memory.Assistant
		}
		x.speakers.Add(memory.Turn{Speaker: v.speaker, Role: role})
	}
	return n
}

// Len counts the documents.
func (x *Index) Len() int { return len(x.docs) }

// Order arranges the documents as they were spoken. It must not be added to.
func (x *Index) Order() *Order { return &x.order }

// Key returns that of document i.
func (x *Index) Key(i int) int64 { return x.docs[i].key }

// WithKey finds a document, if they were loaded in the order of their keys.
func (x *Index) WithKey(key int64) (int, bool) {
	return sort.Find(len(x.docs), func(i int) int { return cmp.Compare(key, x.docs[i].key) })
}

// Holders returns the documents whose text or caption has a term, in order.
func (x *Index) Holders(term string) (docs []int) {
	for _, o := range x.find(term).occurrences(nil) {
		docs = append(docs, int(o.doc))
	}
	return slices.Compact(docs)
}

func (x *Index) speaker(i int) string { return x.voices[x.docs[i].voice].speaker }

// beside returns the document at an offset from i, if it is in the same session.
func (x *Index) beside(i, offset int) (int, bool) { return x.order.Beside(i, offset) }

func (x *Index) eventsOf(i int) []event {
	if i+1 < len(x.docs) {
		return x.events[x.docs[i].firstEvent:x.docs[i+1].firstEvent]
	}
	return x.events[x.docs[i].firstEvent:]
}

// An occurrence is a place among the terms of a document.
type occurrence struct{ doc, place int32 }

// A term is what the segments have of one.
type term struct {
	lists []list
	parts int // how many hold it
}

func (x *Index) find(text string) (t term) {
	hash := hashOf(text)
	for _, s := range x.segments {
		if l, ok := s.find(text, hash); ok {
			t.lists, t.parts = append(t.lists, l), t.parts+l.parts
		}
	}
	return t
}

// occurrences returns those in the texts, in order, and in room if that is large enough.
func (t term) occurrences(room []occurrence) []occurrence {
	found := slices.Grow(room[:0], t.parts)
	for _, l := range t.lists {
		for r, doc := (reader{data: l.inTexts}), l.firstDoc; r.more(); {
			doc += r.int()
			found = append(found, occurrence{doc, r.int()})
		}
	}
	return found
}

// Each of the following appends postings to an empty list.

func (x *Index) inParts(list []posting, found []occurrence) []posting {
	for _, o := range found {
		start, first, last := x.firstPart[o.doc], 0, 0
		if x.firstPart[o.doc+1] > start+1 {
			first, last = partsAt(int(o.place), int(x.docs[o.doc].terms))
		}
		for part := first; part <= last; part++ {
			list = counted(list, start+int32(part))
		}
	}
	return list
}

func (x *Index) inSessions(list []posting, found []occurrence) []posting {
	counts := make([]int32, len(x.sessions.lengths))
	for _, o := range found {
		counts[x.sessionOf[o.doc]]++
	}
	for session, count := range counts {
		if count > 0 {
			list = append(list, posting{int32(session), count})
		}
	}
	return list
}

func inFacts(list []posting, t term) []posting {
	for _, l := range t.lists {
		for r, fact := (reader{data: l.inFacts}), l.firstFact; r.more(); {
			fact += r.int()
			list = counted(list, fact)
		}
	}
	return list
}

// adjacent finds the documents in which one term follows another, which rewards a matching phrase.
func adjacent(list []posting, first, second []occurrence) []posting {
	for _, o := range first {
		for len(second) > 0 && (second[0].doc < o.doc || second[0].doc == o.doc && second[0].place <= o.place) {
			second = second[1:]
		}
		if len(second) > 0 && second[0] == (occurrence{o.doc, o.place + 1}) {
			list = counted(list, o.doc)
		}
	}
	return list
}

// misspellings returns the indexed terms that are one slip of the keyboard from
// a term, where one of the two is rare enough to be the slip. Short words and
// those with digits are too easily another word, and must match exactly.
func (x *Index) misspellings(term string, unknown bool) (near []string) {
	const shortest = 5
	if len(term) < shortest || strings.ContainsFunc(term, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return nil
	}
	for _, other := range x.byInitial[term[0]] {
		if len(other) >= shortest-1 && oneSlipApart(term, other) && (unknown || x.heldOnce(other)) {
			near = append(near, other)
		}
	}
	return near
}

// heldOnce reports whether only one part holds a term. A common one is ruled out by its first segments.
func (x *Index) heldOnce(text string) bool {
	hash, parts := hashOf(text), 0
	for i := 0; i < len(x.segments) && parts <= 1; i++ {
		l, _ := x.segments[i].find(text, hash)
		parts += l.parts
	}
	return parts == 1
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

// Mask applies a filter. It reads the store's turns only for a condition on their metadata, or of the caller's own.
func (x *Index) Mask(filter memory.Filter, store Store) (Mask, error) {
	if !filter.Narrows() {
		return nil, nil
	}
	excluded, err := store.Find(filter.Exclude)
	if err != nil {
		return nil, err
	}
	filter.Exclude = nil
	byVoice, byDay := memory.Filter{Speakers: filter.Speakers, Sources: filter.Sources}, memory.Filter{Since: filter.Since, Until: filter.Until}
	voices, mask := make(Mask, len(x.voices)), make(Mask, len(x.docs))
	for n, v := range x.voices {
		voices[n] = byVoice.Passes(memory.Turn{Speaker: v.speaker, Source: v.source})
	}
	var unsure []int
	for i, inPeriod := 0, false; i < len(x.docs); i++ {
		if i == 0 || x.days[i] != x.days[i-1] {
			inPeriod = byDay.Passes(memory.Turn{At: midnightOf(x.days[i])})
		}
		if mask[i] = inPeriod && voices[x.docs[i].voice]; mask[i] && (len(filter.Metadata) > 0 || filter.Where != nil) {
			unsure = append(unsure, i)
		}
	}
	turns, err := store.Turns(unsure)
	for n, t := range turns {
		mask[unsure[n]] = filter.Passes(*t)
	}
	for _, i := range excluded {
		mask[i] = false
	}
	return mask, err
}
