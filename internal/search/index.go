// Package search ranks documents in memory by keywords, embeddings and what is
// known about conversations: who spoke, when, and what was said just before.
//
// It knows no schema. A store feeds an [Index] its turns or episodes as
// [Document] values and maps the hits back. [BM25] and [Vectors], the two exact
// searches underneath, can be used alone.
package search

import (
	"crypto/sha256"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/english/dates"
	"github.com/evimem-go/evimem/internal/english/question"
	"github.com/evimem-go/evimem/internal/excerpt"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/memory"
)

// A Document is one thing that can be found: a turn, or other text in the form
// of one.
type Document struct {
	memory.Turn
	Facts []Fact
}

// A Fact is a statement drawn from a document, which leads to it.
type Fact struct {
	memory.Fact
	Row int // of its vector in Embeddings.Facts
}

// Short messages repeat few words, and a long one tends to say more, so both
// constants are lower than the usual 1.2 and 0.75.
const k1, b = 0.9, 0.4

// A long document is matched by its parts, which overlap, so that it does not
// gain by having the query's words far apart.
const partTerms, partStep = 60, 45

// An Index holds the documents of one conversation, which may come in any order.
// Searching is safe for concurrent use; adding is not.
type Index struct {
	docs     []indexed
	order    Order
	speakers question.Speakers
	facts    []indexedFact // as in factWords
	partOf   []int32       // the document of each part in words

	words, pairs, factWords, sessionWords *BM25
}

type indexedFact struct{ doc, row int32 }

// indexed is a document with all that can be worked out ahead of any query.
type indexed struct {
	Document
	session int
	terms   []string
	asked   string // the question that it ends on, if any
	day     time.Time
	events  []dates.Period // the days that it speaks of
	links   []int

	timed, lasting, changes bool
	selfShare, askShare     float64 // of its sentences
	names, novelty          float64
	numbers, lines          float64
}

// NewIndex returns an empty index.
func NewIndex() *Index {
	return &Index{
		words: NewBM25(k1, b), pairs: NewBM25(k1, b), factWords: NewBM25(k1, b),
		sessionWords: NewBM25(1.2, 0.75),
	}
}

// Len counts the documents.
func (x *Index) Len() int { return len(x.docs) }

// Add appends documents, which are known by their positions from then on.
func (x *Index) Add(docs ...Document) {
	x.docs = slices.Grow(x.docs, len(docs))
	const perWorker = 256
	// Reading a document needs no other, so all cores read before one inserts.
	for some := range slices.Chunk(docs, perWorker*runtime.GOMAXPROCS(0)) {
		readings := make([]reading, len(some))
		var workers sync.WaitGroup
		for first := 0; first < len(some); first += perWorker {
			workers.Go(func() {
				for i := first; i < min(first+perWorker, len(some)); i++ {
					readings[i] = readDocument(some[i])
				}
			})
		}
		workers.Wait()
		for _, r := range readings {
			x.insert(r)
		}
	}
}

type reading struct {
	indexed
	pairs     []string
	factTerms [][]string
}

func readDocument(doc Document) reading {
	r := reading{indexed: indexed{Document: doc, terms: english.Terms(doc.Text + "\n" + doc.Caption), asked: excerpt.LastQuestion(doc.Text)}}
	r.readDates()
	r.readManner()
	r.pairs = pairsOf(r.terms)
	for _, f := range doc.Facts {
		r.factTerms = append(r.factTerms, english.Terms(f.Statement()))
	}
	return r
}

func (x *Index) insert(r reading) {
	d := r.indexed
	if d.session = x.order.Add(d.Turn); d.session == len(x.sessionWords.lengths) {
		x.sessionWords.Add(nil)
	}
	x.sessionWords.extend(d.session, d.terms)
	x.speakers.Add(d.Turn)
	for _, term := range d.terms {
		if len(x.words.postings[term]) == 0 {
			d.novelty++
		}
	}
	for start := 0; start == 0 || start+partTerms-partStep < len(d.terms); start += partStep {
		x.words.Add(d.terms[start:min(start+partTerms, len(d.terms))])
		x.partOf = append(x.partOf, int32(len(x.docs)))
	}
	d.terms = slices.Clone(d.terms) // without the room that the stop words took
	x.pairs.Add(r.pairs)
	for i, terms := range r.factTerms {
		x.factWords.Add(terms)
		x.facts = append(x.facts, indexedFact{int32(len(x.docs)), int32(d.Facts[i].Row)})
	}
	d.Facts = nil // the store has them
	x.docs = append(x.docs, d)
}

// Link joins two documents, so that a good fit of either lifts the other.
func (x *Index) Link(a, b int) {
	if a != b {
		x.docs[a].links = append(x.docs[a].links, b)
		x.docs[b].links = append(x.docs[b].links, a)
	}
}

func (d *indexed) readDates() {
	if !d.At.IsZero() {
		d.day = dates.Day(d.At)
	}
	for _, m := range dates.InTurn(d.Text, d.Turn) {
		if m.Period.IsZero() && !m.Relative {
			d.lasting = true
			continue
		}
		d.timed = true
		if !m.Period.IsZero() {
			d.events = append(d.events, m.Period)
		}
	}
	for _, f := range d.Facts {
		if p, ok := dates.ParseISO(f.Time); ok {
			d.events = append(d.events, p)
		}
	}
}

// readManner notes whether the document tells of its speaker or asks.
func (d *indexed) readManner() {
	sentences := english.Sentences(d.Text)
	for _, s := range sentences {
		switch sentence := d.Text[s.Start:s.End]; {
		case english.IsQuestion(sentence):
			d.askShare += 1 / float64(len(sentences))
		case english.FirstPerson(sentence):
			d.selfShare += 1 / float64(len(sentences))
		}
		// A name at either end of a short sentence is someone being addressed.
		if s.End-s.Start > 30 {
			d.names += float64(len(english.Names(d.Text[s.Start:s.End])))
		}
	}
	d.names = math.Min(d.names, 3)
	d.changes = english.TellsOfChange(d.Text[:min(len(d.Text), 300)])
	d.lines = float64(strings.Count(d.Text, "\n"))
	for _, term := range d.terms {
		d.numbers += fitted.Flag(strings.ContainsAny(term, "0123456789"))
	}
}

// pairsOf returns the adjacent terms, which reward a matching phrase.
func pairsOf(terms []string) []string {
	var pairs []string
	for i := 1; i < len(terms); i++ {
		pairs = append(pairs, terms[i-1]+" "+terms[i])
	}
	return pairs
}

// beside returns the document at an offset from i, if it is in the same session.
func (x *Index) beside(i, offset int) (int, bool) { return x.order.Beside(i, offset) }

// Passage is the text to embed for a turn, given the turn before it in its
// session, or nil. It puts names for "I" and "you", as questions do, and begins
// with the question that the turn replies to, whose words a reply rarely repeats.
// A short turn begins with whatever a person said before it.
func Passage(previous *memory.Turn, turn memory.Turn) string {
	if previous != nil && isShort(english.Terms(turn.Content())) && !previous.ByAssistant() {
		return english.ThirdPerson(excerpt.Focus(previous.Content(), nil, contextTokens), previous.Speaker, "") + " " + english.ThirdPerson(turn.Content(), turn.Speaker, "")
	}
	return PlainPassage(previous, turn)
}

// PlainPassage is [Passage] with no more context for a short turn than for any other. The other systems embed this.
func PlainPassage(previous *memory.Turn, turn memory.Turn) string {
	if previous == nil || previous.Speaker == turn.Speaker {
		return english.ThirdPerson(turn.Content(), turn.Speaker, "")
	}
	text := english.ThirdPerson(turn.Content(), turn.Speaker, previous.Speaker)
	if asked := excerpt.LastQuestion(previous.Text); asked != "" {
		return english.ThirdPerson(asked, previous.Speaker, turn.Speaker) + " " + text
	}
	return text
}

// A short turn says little without contextTokens of the one before.
func isShort(terms []string) bool { return len(terms) <= 6 }

const contextTokens = 40

// passageRules is to be raised with a change of passages that the probes of
// PassageVersion do not show.
const passageRules = 1

// PassageVersion changes when [Passage] does, and so tells a store that its
// vectors are stale. It is a digest of the passages of a few probing turns.
var PassageVersion = sync.OnceValue(func() string {
	at := time.Date(2020, 2, 3, 4, 5, 0, 0, time.UTC)
	turns := []memory.Turn{
		{Speaker: "Ada", Text: "Hi Bo! I've sold my boat, and we're moving. Where did you leave your oars?", At: at},
		{Speaker: "Bo", Text: "I left mine with you yesterday.\nAm I wrong? Tell me yourself.", Caption: "two oars", At: at},
		{Speaker: "Bo", Text: strings.Repeat("I am rowing, and I don't mind the rain. ", 100)},
		{Speaker: "user", Text: "Can you mend it for me?"},
		{Speaker: "assistant", Text: "I can't, but you could:\n\n1. **Sand** it.\n2. Use `glue`."},
	}
	passages := []string{Passage(nil, turns[0])}
	for i := 1; i < len(turns); i++ {
		passages = append(passages, Passage(&turns[i-1], turns[i]))
	}
	return fmt.Sprintf("%d.%.4x", passageRules, sha256.Sum256(fmt.Appendf(nil, "%q", passages)))
})
