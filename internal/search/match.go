package search

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"
	"strings"
	"time"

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
	terms  []string // of the query's keywords, in order
	config Config
	limit  int
	mask   Mask // the documents outside it fit by no measure

	words, pairs, factWords []float64 // BM25 as a share of the best
	dense, factDense        []float64 // cosine with the keywords, in standard deviations above the mean
	whole                   []float64 // the same with the whole query
	sessions                []sessionFit
	held, heldInPart        []uint64  // one bit for each of the query's terms
	rarities                []float64 // by bit, as shares
	bestCoverage            float64
	mentions                map[int]bool // the documents that name the subject

	anonymous bool // the features are to be those of a query that names nobody
}

// A sessionFit holds how well a session matches as a whole.
type sessionFit struct {
	words float64 // BM25 of all its text, as a share of the best

	// These are the best among the turns that count; see fit.counts.
	bestDense, bestFact, dated float64
}

func (x *Index) newFit(ctx context.Context, q memory.Query, c Config) *fit {
	f := &fit{Index: x, config: c, limit: q.Limit, sessions: make([]sessionFit, len(x.order.sessions))}
	f.Analysis = question.Shared(ctx, memory.Question{Text: q.Text, At: q.At, Asker: q.Asker}, x.speakers)
	f.mask = NewMask(q.Filter, len(x.docs), func(i int) memory.Turn { return x.docs[i].Turn })
	for _, k := range f.Keywords {
		f.terms = append(f.terms, k.Term)
	}
	if len(f.terms) == 0 {
		f.terms = english.Terms(f.Undated) // "yesterday" in an old turn is no match
	}
	if !c.Dates {
		f.Analysis = new(*f.Analysis)
		f.Times = nil
	}
	f.mentions = map[int]bool{}
	if name := english.Terms(f.Subject); len(name) > 0 && !f.AboutAssistant {
		for _, p := range x.words.postings[name[0]] {
			f.mentions[int(x.partOf[p.doc])] = true
		}
	}
	f.held = make([]uint64, len(x.docs))
	f.heldInPart = f.held
	none := make([]float64, len(x.docs))
	f.words, f.pairs, f.factWords, f.dense, f.factDense, f.whole = none, none, none, none, none, none
	return f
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
	x, terms := f.Index, distinct(f.terms)
	parts, synonyms := x.words.Scores(terms), f.Synonyms(terms)
	spellings := make([][]string, len(terms))
	for i, term := range terms {
		others := x.words.misspellings(term)
		spellings[i], synonyms = append(others, term), append(synonyms, others...)
	}
	for _, term := range synonyms {
		x.words.accumulate(parts, term, 0.5)
	}
	f.words = make([]float64, len(f.docs))
	for part, score := range parts {
		f.words[x.partOf[part]] = max(f.words[x.partOf[part]], score)
	}
	f.words = shareOfBest(f.mask.Apply(f.words))
	f.pairs = shareOfBest(f.mask.Apply(x.pairs.Scores(pairsOf(f.terms))))
	if f.config.Facts {
		scores := x.factWords.Scores(terms)
		f.factWords = shareOfBest(f.bestFact(func(fact int) float64 { return scores[fact] }))
	}
	for i, share := range shareOfBest(x.sessionWords.Scores(slices.Concat(terms, synonyms))) {
		f.sessions[i].words = share
	}
	f.markTerms(spellings)
}

func (f *fit) measureCosines(query, whole []float32, vectors Embeddings) {
	f.whole = standardised(vectors.Documents, whole, len(f.docs), f.mask)
	f.dense = standardised(vectors.Documents, query, len(f.docs), f.mask)
	if f.config.Facts && vectors.Facts != nil {
		scores := standardised(vectors.Facts, query, vectors.Facts.Len(), nil)
		f.factDense = f.bestFact(func(fact int) float64 { return scores[f.facts[fact].row] })
	}
	if vectors.Documents == nil || vectors.Documents.Width() == 0 {
		f.dense, f.whole = f.factDense, f.factDense // the Python version's files embed only tuples
	}
}

// counts reports whether a turn is of the kind that would hold the answer. An assistant
// says much about every topic, but seldom what a question about a person asks.
func (f *fit) counts(i int) bool {
	return f.AboutAssistant || len(f.People) == 0 || !f.docs[i].ByAssistant()
}

func (f *fit) measureSessions() {
	fitting := 0.0 // how many sessions the query's dates fit
	for docs := range f.order.Sessions() {
		s := &f.sessions[f.docs[docs[0]].session]
		for _, i := range docs {
			if f.counts(int(i)) && f.mask.Has(int(i)) {
				s.bestDense, s.bestFact = max(s.bestDense, f.dense[i]), max(s.bestFact, f.factDense[i])
				s.dated = max(s.dated, f.dateFit(int(i)))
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

// dateFit is 1 if a turn was said at, or tells of, a date in the query, and fades within days.
func (f *fit) dateFit(i int) float64 {
	const fade = 2 // days
	if days, ok := f.daysAfter(f.docs[i].day); ok {
		return max(math.Exp(-math.Abs(days)/fade), f.happenedThen(i))
	}
	return f.happenedThen(i)
}

// daysAfter is how long after the query's dates a day falls: 0 if within one,
// negative if before. The nearest date counts.
func (f *fit) daysAfter(day time.Time) (days float64, ok bool) {
	for _, m := range f.Times {
		period := question.PeriodNear(m, day)
		gap := float64(min(0, dates.DaysBetween(period.From, day)) + max(0, dates.DaysBetween(period.To, day)))
		if !ok || gap*gap < days*days {
			days, ok = gap, true
		}
	}
	return days, ok && !day.IsZero()
}

// happenedThen is the largest share of an event in a turn that lies within a date in the query.
func (f *fit) happenedThen(i int) float64 {
	best := 0.0
	for _, m := range f.Times {
		for _, event := range f.docs[i].events {
			asked := question.PeriodNear(m, event.From)
			const day = 24 * 60 * 60
			shared := min(asked.To.Unix(), event.To.Unix()) - max(asked.From.Unix(), event.From.Unix()) + day
			best = max(best, float64(shared)/float64(event.To.Unix()-event.From.Unix()+day))
		}
	}
	return best
}

// rough is a fit that needs no fitted weights. One standard deviation of cosine
// is worth about a quarter of the best keyword score.
func (f *fit) rough(i int) float64 {
	return f.words[i] + f.factWords[i]/2 + (max(0, f.dense[i], f.whole[i])+max(0, f.factDense[i])/2)/4
}

// markTerms notes which of the query's terms each document holds, in any of their spellings.
func (f *fit) markTerms(spellings [][]string) {
	total, inPart := 0.0, make([]uint64, len(f.partOf))
	for bit, forms := range spellings[:min(64, len(spellings))] {
		for _, term := range forms {
			for _, p := range f.Index.words.postings[term] {
				inPart[p.doc] |= 1 << bit
			}
		}
		f.rarities = append(f.rarities, f.Index.words.rarity(forms[len(forms)-1]))
		total += f.rarities[bit]
	}
	for bit := range f.rarities {
		f.rarities[bit] /= total
	}
	f.held, f.heldInPart = make([]uint64, len(f.docs)), make([]uint64, len(f.docs))
	for part, held := range inPart {
		if i := f.partOf[part]; held != 0 && f.mask.Has(int(i)) {
			if f.held[i] |= held; f.shareOf(held) > f.shareOf(f.heldInPart[i]) {
				f.heldInPart[i], f.bestCoverage = held, max(f.bestCoverage, f.shareOf(held))
			}
		}
	}
}

// coverage is the share of the query's terms, the rarer counting for more, that
// the documents from offset first to last of i hold between them.
func (f *fit) coverage(i, first, last int) float64 {
	var held uint64
	for offset := first; offset <= last; offset++ {
		if j, ok := f.beside(i, offset); ok {
			held |= f.heldInPart[j]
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

// bestFact gives each document the score of its best fact, or 0.
func (f *fit) bestFact(score func(fact int) float64) []float64 {
	best := make([]float64, len(f.docs))
	for fact, of := range f.facts {
		if s := score(fact); s > best[of.doc] {
			best[of.doc] = s
		}
	}
	return f.mask.Apply(best)
}

func shareOfBest(scores []float64) []float64 {
	if len(scores) == 0 {
		return scores
	}
	if best := slices.Max(scores); best > 0 {
		for i := range scores {
			scores[i] /= best
		}
	}
	return scores
}

// standardised returns n cosines as deviations from their mean; 0 for a row
// without a vector or outside the mask.
func standardised(rows *Vectors, query []float32, n int, mask Mask) []float64 {
	z := make([]float64, n)
	if rows == nil {
		return z
	}
	cosines := rows.quickCosines(query)
	cosines = cosines[:min(n, len(cosines))]
	var count, sum, squares float64
	for i, c := range cosines {
		if rows.Has(i) && mask.Has(i) {
			count, sum, squares = count+1, sum+float64(c), squares+float64(c)*float64(c)
		}
	}
	mean := sum / count
	deviation := math.Sqrt(squares/count - mean*mean)
	for i, c := range cosines {
		if rows.Has(i) && mask.Has(i) && deviation > 1e-6 {
			z[i] = (float64(c) - mean) / deviation
		}
	}
	return z
}

// usualRow is the mean of an even sample of the rows.
func usualRow(rows *Vectors) []float32 {
	mean, count := make([]float32, rows.Width()), float32(0)
	// An odd step takes in both of two speakers who take turns.
	for i, step := 0, (rows.Len()/shortlistSize)|1; i < rows.Len(); i += step {
		if rows.Has(i) {
			vek32.Add_Inplace(mean, rows.Row(i))
			count++
		}
	}
	vek32.DivNumber_Inplace(mean, max(1, count))
	return mean
}

func distinct(terms []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(terms)))
}
