package search

import (
	"math"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/simd"
)

// Embeddings are the vectors of an index's documents and of their facts, each in
// the order added. Either may be nil or have absent rows.
//
// A large index has Signs in place of both. The cosines of the shortlist are then
// worked out from the [Store]'s vectors, and those of the facts are guessed.
type Embeddings struct {
	Documents, Facts *Vectors
	Signs            *Signs
}

// noCosine is that of an absent row.
var noCosine = float32(math.NaN())

// A likeness is how near each row is to a query, in standard deviations above the mean.
type likeness struct {
	of              []float32
	query           []float32 // at unit length
	mean, deviation float64   // of the cosines
}

// likenessOf measures the documents, into room if that is large enough.
func (f *fit) likenessOf(query []float32, room *[]float32) likeness {
	if f.vectors.Signs == nil {
		return likenessAmong(f.vectors.Documents, query, zeroed(room, len(f.docs)), f.mask)
	}
	l := likeness{of: zeroed(room, len(f.docs))}
	if scale, ok := unitScale(query); ok && f.vectors.Signs.rows == len(f.docs) {
		l.query = appendScaled(nil, query, scale)
		l.standardise(f.mask, f.vectors.Signs.measure(l.of, l.query))
	}
	return l
}

func likenessAmong(rows *Vectors, query, zeros []float32, mask Mask) likeness {
	l := likeness{of: zeros}
	if rows == nil || rows.Len() != len(zeros) {
		return l
	}
	rows.Cosines(query, l.of)
	for i := range l.of {
		if !rows.Has(i) {
			l.of[i] = noCosine
		}
	}
	l.standardise(mask, 0)
	return l
}

// standardise turns the cosines into deviations; 0 for a row that is absent or outside the mask.
// Estimates spread further than the cosines, by the variance of their noise, and are drawn in.
func (l *likeness) standardise(mask Mask, noise float64) {
	var count, sum, squares float64
	for i, c := range l.of {
		if c := float64(c); !math.IsNaN(c) && mask.Has(i) {
			count, sum, squares = count+1, sum+c, squares+c*c
		}
	}
	l.mean = sum / count
	variance, scale := squares/count-l.mean*l.mean, 0.0
	if l.deviation = math.Sqrt(max(variance-noise, variance/2)); l.deviation > leastDeviation {
		scale = l.deviation / variance
	}
	for i, c := range l.of {
		if l.of[i] = 0; scale > 0 && !math.IsNaN(float64(c)) && mask.Has(i) {
			l.of[i] = float32((float64(c) - l.mean) * scale)
		}
	}
}

// leastDeviation tells rows that differ from rounding errors.
const leastDeviation = 1e-6

// correct replaces the estimates of the documents whose vectors were fetched.
func (l *likeness) correct(vectors map[int][]float32) {
	for i, v := range vectors {
		if len(v) == len(l.query) && l.deviation > leastDeviation {
			l.of[i] = float32((float64(simd.Dot(l.query, v)) - l.mean) / l.deviation)
		}
	}
}

// measureCosines returns the likenesses that it has set f.dense and f.whole to.
func (f *fit) measureCosines(query, whole []float32) (toQuery, toWhole likeness) {
	wait := aside(len(f.docs), func() { toWhole = f.likenessOf(whole, &f.room.whole) })
	toQuery = f.likenessOf(query, &f.room.dense)
	wait()
	f.dense, f.whole = toQuery.of, toWhole.of
	switch v := f.vectors; {
	case !f.config.Facts:
	case v.Signs != nil:
		f.guessesFacts = true
	case v.Facts != nil:
		facts := likenessAmong(v.Facts, query, make([]float32, len(f.factOf)), nil)
		f.factDense = f.bestOf(facts.of, f.factOf, &f.room.factDense)
	}
	if v := f.vectors; v.Signs == nil && (v.Documents == nil || v.Documents.Width() == 0) {
		f.dense, f.whole = f.factDense, f.factDense // the Python version's files embed only tuples
	}
	return toQuery, toWhole
}

// factCosine is the likeness of document i's best fact to the query, or 0. The guess
// is a least-squares fit over the shortlists of LoCoMo's and REALTALK's development questions.
func (f *fit) factCosine(i int) float32 {
	if !f.guessesFacts {
		return f.factDense[i]
	} else if !f.hasVectorFacts[i] {
		return 0
	}
	return atLeast(0, 0.4*f.dense[i]+1.7*f.factWords[i]+0.3)
}

// fetchVectors reads the vectors of the shortlist from the store.
func (f *fit) fetchVectors(docs []int) error {
	vectors, err := f.store.Vectors(docs)
	f.fetched = make(map[int][]float32, len(docs))
	for n, v := range vectors {
		if len(v) == 0 {
			continue
		}
		if length := vek32.Norm(v); length > 0 {
			vek32.DivNumber_Inplace(v, length)
			f.fetched[docs[n]] = v
		}
	}
	return err
}

// usualRow is about the mean of the documents' vectors. It is nil if the search does without them.
func (f *fit) usualRow() []float32 {
	for _, v := range f.fetched {
		return f.vectors.Signs.usual(len(v))
	}
	rows := f.vectors.Documents
	if rows == nil || rows.Width() == 0 || !f.config.Dense {
		return nil
	}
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

// nearCentre is each document's likeness to what sets the examples apart from the usual row.
func (f *fit) nearCentre(e examples, usual []float32, room *[]float32) []float32 {
	if usual == nil {
		return zeroed(room, len(f.docs))
	}
	centre := make([]float32, len(usual))
	for n, i := range e.docs {
		row := f.fetched[i]
		if f.vectors.Signs == nil {
			row = f.vectors.Documents.Row(i)
		}
		if row != nil {
			vek32.Add_Inplace(centre, vek32.MulNumber(vek32.Sub(row, usual), float32(e.weights[n])))
		}
	}
	l := f.likenessOf(centre, room)
	l.correct(f.fetched)
	return l.of
}
