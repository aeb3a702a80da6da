package search

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/memory"
)

// A segment holds all that a search needs of some documents, so that a store can
// keep it and need not parse them again. It depends on no other document.
//
// It is made of varints and strings: a header, a record of each document, and a
// record of each term, with where it occurs in the texts and in the facts. It ends
// on a table of the terms, by their hashes.

// The flags of a document.
const (
	asks    = 1 << iota // it ends on a question
	timed               // it has a time phrase
	lasting             // it has a duration
	changes             // it tells of a change
	hasImage
	afterGap
	undated
	byAssistant
	newSetting // its speaker, source and session are spelt out, as no earlier one has them
)

// A setting is who spoke a document, and where.
type setting struct {
	speaker, source, session string
	assistant                bool
}

// A termWriter gathers the occurrences of one term.
type termWriter struct {
	term              string
	inTexts, inFacts  []byte
	lastDoc, lastFact int
	parts, nextPart   int // how many hold it, and the first that is yet to be counted
}

type segmentWriter struct {
	data                 []byte
	settings             map[setting]int
	terms                []*termWriter // as they first occur
	byTerm               map[string]*termWriter
	key, instant         int64 // of the last document
	parts, facts, events int   // so far
}

// Encode returns the segment of the documents, for [Index.Load].
func Encode(docs []Document) []byte {
	w := segmentWriter{settings: map[setting]int{}, byTerm: map[string]*termWriter{}}
	for i, doc := range docs {
		terms := termsOf(doc.Turn)
		w.writeDocument(doc, terms)
		for place, term := range terms {
			t := w.term(term)
			t.inTexts, t.lastDoc = binary.AppendUvarint(binary.AppendUvarint(t.inTexts, uint64(i-t.lastDoc)), uint64(place)), i
			first, last := partsAt(place, len(terms))
			t.parts += w.parts + last + 1 - max(w.parts+first, t.nextPart)
			t.nextPart = w.parts + last + 1
		}
		w.parts += countParts(len(terms))
		w.ints(len(doc.Facts))
		for _, fact := range doc.Facts {
			terms := english.Terms(fact.Statement())
			w.ints(len(terms))
			for _, term := range terms {
				t := w.term(term)
				t.inFacts, t.lastFact = binary.AppendUvarint(t.inFacts, uint64(w.facts-t.lastFact)), w.facts
			}
			w.facts++
		}
	}
	records := w.data
	w.data = nil
	w.ints(len(docs), w.parts, w.facts, w.events, len(w.terms))
	w.data = append(w.data, records...)
	table := make([]uint64, len(w.terms))
	for i, t := range w.terms {
		table[i] = uint64(hashOf(t.term))<<32 | uint64(len(w.data))
		w.strings(t.term)
		w.ints(t.parts)
		w.strings(string(t.inTexts), string(t.inFacts))
	}
	slices.Sort(table)
	for _, entry := range table {
		w.data = binary.LittleEndian.AppendUint64(w.data, entry)
	}
	return w.data
}

func hashOf(term string) uint32 { return crc32.ChecksumIEEE([]byte(term)) }

func termsOf(t memory.Turn) []string { return english.Terms(t.Text + "\n" + t.Caption) }

func (w *segmentWriter) term(term string) *termWriter {
	t := w.byTerm[term]
	if t == nil {
		t = &termWriter{term: term}
		w.byTerm[term], w.terms = t, append(w.terms, t)
	}
	return t
}

func (w *segmentWriter) ints(values ...int) {
	for _, v := range values {
		w.data = binary.AppendUvarint(w.data, uint64(v))
	}
}

func (w *segmentWriter) signed(values ...int64) {
	for _, v := range values {
		w.data = binary.AppendVarint(w.data, v)
	}
}

func (w *segmentWriter) strings(values ...string) {
	for _, v := range values {
		w.ints(len(v))
		w.data = append(w.data, v...)
	}
}

// writeDocument writes what [Index.loadDocument] reads.
func (w *segmentWriter) writeDocument(doc Document, terms []string) {
	events, flags := readDates(doc)
	s := setting{doc.Speaker, doc.Source, doc.SessionKey(), doc.ByAssistant()}
	number, known := w.settings[s]
	flags |= flagIf(excerpt.LastQuestion(doc.Text) != "", asks) | flagIf(english.TellsOfChange(doc.Text[:min(len(doc.Text), 300)]), changes) |
		flagIf(doc.Caption != "", hasImage) | flagIf(doc.AfterGap, afterGap) | flagIf(doc.At.IsZero(), undated) |
		flagIf(s.assistant, byAssistant) | flagIf(!known, newSetting)
	if w.ints(flags); known {
		w.ints(number)
	} else {
		w.settings[s] = len(w.settings)
		w.strings(s.speaker, s.source, s.session)
	}
	day := dayNumber(dates.Day(doc.At))
	w.signed(doc.Key-w.key, doc.At.UnixMicro()-w.instant, int64(day))
	w.key, w.instant = doc.Key, doc.At.UnixMicro()

	numbers := 0
	for _, term := range terms {
		numbers += flagIf(strings.ContainsAny(term, "0123456789"), 1)
	}
	sentences, questions, ofSelf, names := readManner(doc.Text)
	w.ints(len(terms), sentences, questions, ofSelf, min(names, 3), min(numbers, 3), min(strings.Count(doc.Text, "\n"), 20), len(events))
	w.events += len(events)
	for _, e := range events {
		w.signed(int64(dayNumber(e.From)-day), int64(dayNumber(e.To)-day))
	}
}

func flagIf(holds bool, flag int) int {
	if holds {
		return flag
	}
	return 0
}

// readDates returns the days that a document speaks of.
func readDates(doc Document) (events []dates.Period, flags int) {
	for _, m := range dates.InTurn(doc.Text, doc.Turn) {
		if m.Period.IsZero() && !m.Relative {
			flags |= lasting
			continue
		}
		flags |= timed
		if !m.Period.IsZero() {
			events = append(events, m.Period)
		}
	}
	for _, f := range doc.Facts {
		// A fact that the rules drew has a date of its turn's.
		if p, ok := dates.ParseISO(f.Time); ok && (len(events) == 0 || p != events[0]) {
			events = append(events, p)
		}
	}
	return events, flags
}

// readManner counts a text's sentences, those that ask or tell of their speaker, and its names.
func readManner(text string) (sentences, questions, ofSelf, names int) {
	spans := english.Sentences(text)
	for _, s := range spans {
		sentence := text[s.Start:s.End]
		if english.IsQuestion(sentence) {
			questions++
		} else if english.FirstPerson(sentence) {
			ofSelf++
		}
		// A name at either end of a short sentence is someone being addressed.
		if len(sentence) > 30 {
			names += len(english.Names(sentence))
		}
	}
	return len(spans), questions, ofSelf, names
}

// A reader goes through a part of a segment.
type reader struct {
	data []byte
	at   int
}

func (r *reader) more() bool { return r.at < len(r.data) }

func (r *reader) uint() (v uint64) {
	for shift := 0; ; shift += 7 {
		b := r.data[r.at]
		r.at++
		if v |= uint64(b&0x7f) << (shift & 63); b < 0x80 {
			return v
		}
	}
}

func (r *reader) int() int32 { return int32(r.uint()) }

func (r *reader) signed() int64 {
	v := r.uint()
	return int64(v>>1) ^ -int64(v&1)
}

func (r *reader) bytes() []byte {
	n := int(r.uint())
	r.at += n
	return r.data[r.at-n : r.at]
}

// A segment is one that was loaded.
type segment struct {
	data, table         []byte
	firstDoc, firstFact int32
	docs                int
}

// A list is a segment's record of a term.
type list struct {
	*segment
	term, inTexts, inFacts []byte
	parts                  int
}

func (s *segment) hashAt(i int) uint32 { return binary.LittleEndian.Uint32(s.table[8*i+4:]) }

func (s *segment) listAt(i int) list {
	r := reader{s.data, int(binary.LittleEndian.Uint32(s.table[8*i:]))}
	return list{segment: s, term: r.bytes(), parts: int(r.uint()), inTexts: r.bytes(), inFacts: r.bytes()}
}

// find starts where a hash would lie if all were evenly spread, which is never far off.
func (s *segment) find(term string, hash uint32) (list, bool) {
	n := len(s.table) / 8
	i := int(uint64(hash) * uint64(n) >> 32)
	for i > 0 && s.hashAt(i-1) >= hash {
		i--
	}
	for ; i < n && s.hashAt(i) <= hash; i++ {
		if s.hashAt(i) == hash && string(s.listAt(i).term) == term {
			return s.listAt(i), true
		}
	}
	return list{}, false
}

// Load appends the documents of segments, which must be as [Encode] made them
// under this [SegmentVersion]. The index keeps the bytes.
func (x *Index) Load(segments ...[]byte) {
	var docs, parts, facts, events int
	readers, first := make([]reader, len(segments)), len(x.segments)
	for i, data := range segments {
		s, r := &segment{data: data, firstDoc: int32(len(x.docs) + docs), firstFact: int32(len(x.factOf) + facts)}, &readers[i]
		r.data = data
		s.docs = int(r.uint())
		docs, parts, facts, events = docs+s.docs, parts+int(r.uint()), facts+int(r.uint()), events+int(r.uint())
		s.table, x.segments = data[len(data)-8*int(r.uint()):], append(x.segments, s)
	}
	x.novelty = append(x.novelty, make([]uint8, docs)...)
	defer aside(docs, func() { x.loadNewTerms(x.segments[first:]) })()

	x.docs, x.order.docs, x.pairs.lengths = withRoom(x.docs, docs), withRoom(x.order.docs, docs), withRoom(x.pairs.lengths, docs)
	x.sessionOf, x.days, x.firstPart = withRoom(x.sessionOf, docs), withRoom(x.days, docs), withRoom(x.firstPart, docs)
	x.partOf, x.parts.lengths = withRoom(x.partOf, parts), withRoom(x.parts.lengths, parts)
	x.factOf, x.facts.lengths, x.events = withRoom(x.factOf, facts), withRoom(x.facts.lengths, facts), withRoom(x.events, events)
	for i, s := range x.segments[first:] {
		var before loaded
		for range s.docs {
			x.loadDocument(&readers[i], &before)
		}
	}
}

// manyDocuments take long enough to pay for waking another core. Tests lower it.
var manyDocuments = 50_000

// aside has other cores start jobs on so many documents, if that pays. Whoever waits
// does what is left, and gets any job's panic, which would otherwise end a whole server.
func aside(docs int, jobs ...func()) (wait func()) {
	onces := make([]func(), len(jobs))
	for i, job := range jobs {
		if onces[i] = sync.OnceFunc(job); docs >= manyDocuments {
			go func() {
				defer func() { _ = recover() }() // it panics again at the next call
				onces[i]()
			}()
		}
	}
	return func() {
		for _, once := range onces {
			defer once()
		}
	}
}

// inShares divides n items among the cores, if so many documents make that pay, and returns the result for each share.
func inShares[T any](docs, n int, do func(from, to int) T) []T {
	shares := 1
	if docs >= manyDocuments {
		shares = runtime.GOMAXPROCS(0)
	}
	results, jobs := make([]T, shares), make([]func(), shares)
	for i := range jobs {
		jobs[i] = func() { results[i] = do(i*n/shares, (i+1)*n/shares) }
	}
	aside(docs, jobs...)()
	return results
}

// withRoom makes room for n more, and for some after those.
func withRoom[T any](s []T, n int) []T {
	if cap(s)-len(s) >= n {
		return s
	}
	return append(make([]T, 0, (len(s)+n)*17/16), s...)
}

// loadNewTerms notes the terms that no earlier text has, and credits them to the first that does.
func (x *Index) loadNewTerms(segments []*segment) {
	for _, s := range segments {
		for i := range len(s.table) / 8 {
			if x.known[s.hashAt(i)] {
				continue
			}
			if l := s.listAt(i); l.parts > 0 {
				x.known[s.hashAt(i)], x.byInitial[l.term[0]] = true, append(x.byInitial[l.term[0]], string(l.term))
				r := reader{data: l.inTexts}
				novelty := &x.novelty[s.firstDoc+r.int()]
				for same := true; same; same = r.more() && r.int() == 0 {
					*novelty = min(*novelty+1, 10)
					r.int()
				}
			}
		}
	}
}

// loaded is what the documents of a segment leave for those after them.
type loaded struct {
	settings     []struct{ voice, session int32 }
	key, instant int64
}

func (x *Index) loadDocument(r *reader, before *loaded) {
	flags, number := r.int(), int32(len(before.settings))
	if flags&newSetting == 0 {
		number = r.int()
	} else {
		who := x.voiceNumber(voice{string(r.bytes()), string(r.bytes()), flags&byAssistant != 0})
		before.settings = append(before.settings, struct{ voice, session int32 }{who, x.order.sessionNumber(string(r.bytes()))})
	}
	before.key += r.signed()
	before.instant += r.signed()
	doc, session, day := int32(len(x.docs)), before.settings[number].session, int32(r.signed())
	d := indexed{key: before.key, flags: uint8(flags), voice: before.settings[number].voice, terms: r.int(), firstEvent: int32(len(x.events))}
	sentences := float32(max(1, r.int()))
	d.askShare, d.selfShare = float32(r.int())/sentences, float32(r.int())/sentences
	d.names, d.numbers, d.lines = uint8(r.int()), uint8(r.int()), uint8(r.int())
	for range r.int() {
		x.events = append(x.events, event{stretch{day + int32(r.signed()), day + int32(r.signed())}, doc})
	}

	x.order.add(session, before.instant, !d.is(undated), d.is(afterGap))
	if int(session) == len(x.sessions.lengths) {
		x.sessions.add(0)
	}
	x.sessions.extend(session, d.terms)
	x.pairs.add(max(0, d.terms-1))
	for part := range int32(countParts(int(d.terms))) {
		x.parts.add(min(partTerms, d.terms-part*partStep))
		x.partOf = append(x.partOf, doc)
	}
	for range r.int() {
		x.facts.add(r.int())
		x.factOf = append(x.factOf, doc)
	}
	x.docs, x.sessionOf, x.days = append(x.docs, d), append(x.sessionOf, session), append(x.days, day)
	x.firstPart = append(x.firstPart, int32(len(x.partOf)))
}

// segmentRules is to be raised with a change in how documents are read that the probes do not show.
const segmentRules = 4

// SegmentVersion changes when [Encode] or [EncodeSigns] does, and so tells a store
// that its segments are stale. It is a digest of those of a few probing turns.
var SegmentVersion = sync.OnceValue(func() string {
	turn := memory.Turn{Text: "Last week Dr. Ferreira's children moved retryLimit to 3, for two years. Café 北京!", At: time.Unix(1e9, 0).UTC()}
	docs := []Document{{Turn: turn, Facts: []memory.Fact{{Subject: "Bo", Predicate: "ran", Time: "2001-02"}}}}
	return fmt.Sprintf("%d.%.4x", segmentRules, sha256.Sum256(Encode(docs)))
})
