package search

import (
	"cmp"
	"math"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/simd"
)

// The cosines of all documents are estimated from their [Signs]. Those of the
// shortlist are then worked out from the [Store]'s vectors.

// noCosine is that of an absent row.
var noCosine = float32(math.NaN())

// A likeness is how near each row is to a query, in standard deviations above the mean.
type likeness struct {
	of              []float32
	query           []float32 // at unit length
	rows            int       // how many have a cosine
	mean, deviation float64   // of the cosines
}

// estimate measures the documents, into room if that is large enough.
func (f *fit) estimate(query []float32, room *[]float32) likeness {
	l := likeness{of: zeroed(room, len(f.docs))}
	if scale, ok := unitScale(query); ok && f.signs.rows == len(f.docs) {
		l.query = appendScaled(nil, query, scale)
		l.standardise(f.mask, f.signs.measure(l.of, l.query))
	}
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
	l.rows, l.mean = int(count), sum/count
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
// If those are all, it replaces the mean and the deviation too.
func (l *likeness) correct(vectors map[int][]float32) {
	switch {
	case len(vectors) == l.rows:
		for i := range l.of {
			if l.of[i] = noCosine; vectors[i] != nil {
				l.of[i] = simd.Dot(l.query, vectors[i])
			}
		}
		l.standardise(nil, 0)
	case l.deviation > leastDeviation:
		for i, v := range vectors {
			l.of[i] = float32((float64(simd.Dot(l.query, v)) - l.mean) / l.deviation)
		}
	}
}

// measureCosines returns the likenesses that it has set f.dense and f.whole to.
func (f *fit) measureCosines(query, whole []float32) (toQuery, toWhole likeness) {
	wait := aside(len(f.docs), func() { toWhole = f.estimate(whole, &f.room.whole) })
	toQuery = f.estimate(query, &f.room.dense)
	wait()
	f.dense, f.whole = toQuery.of, toWhole.of
	return toQuery, toWhole
}

// fetchVectors reads the vectors of the shortlist from the store, if they have the width.
func (f *fit) fetchVectors(docs []int, width int) error {
	units := make([][]float32, len(docs))
	errs := inShares(len(f.docs), len(docs), func(from, to int) error {
		vectors, err := f.store.Vectors(docs[from:to])
		for n, v := range vectors {
			if len(v) != width || width == 0 {
				continue
			}
			if length := vek32.Norm(v); length > 0 {
				units[from+n] = vek32.DivNumber(v, length)
			}
		}
		return err
	})
	f.fetched, f.usual = make(map[int][]float32, len(docs)), f.signs.usual(width)
	for n, v := range units {
		if v != nil {
			f.fetched[docs[n]] = v
		}
	}
	return cmp.Or(errs...)
}

// nearCentre is each document's likeness to what sets the examples apart from the usual row.
func (f *fit) nearCentre(e examples) []float32 {
	if len(f.fetched) == 0 {
		return f.dense // all zeros
	}
	centre := make([]float32, len(f.usual))
	for n, i := range e.docs {
		if row := f.fetched[i]; row != nil {
			vek32.Add_Inplace(centre, vek32.MulNumber(vek32.Sub(row, f.usual), float32(e.weights[n])))
		}
	}
	l := f.estimate(centre, &f.room.nearTopic)
	l.correct(f.fetched)
	return l.of
}
