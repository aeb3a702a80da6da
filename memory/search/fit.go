package search

import (
	"math"
	"slices"
)

// A fit holds how well every document matches one query, by each basic
// measure. Measures are relative to the conversation, so that one set of
// weights serves any embedder and any length of query.
type fit struct {
	*Index
	parsed
	config Config

	words, pairs, factWords []float64 // BM25 as a share of the best
	sessionWords            []float64 // likewise, by session
	dense, factDense        []float64 // cosine in standard deviations above the mean
	sessionBest             []float64 // the best rough fit in each session
	rarities                map[string]float64
	totalRarity             float64
}

func (x *Index) fitOf(p parsed, vector []float32, vectors Embeddings, c Config) *fit {
	f := &fit{Index: x, parsed: p, config: c, rarities: map[string]float64{}}
	none := make([]float64, len(x.docs))
	f.words, f.pairs, f.factWords, f.dense, f.factDense = none, none, none, none, none
	f.sessionWords = none[:len(x.sessionWords.lengths)]
	if c.Keywords {
		terms := distinct(p.terms)
		f.words = shareOfBest(x.words.Scores(terms))
		f.pairs = shareOfBest(x.pairs.Scores(pairsOf(p.terms)))
		f.sessionWords = shareOfBest(x.sessionWords.Scores(terms))
		if c.Facts {
			scores := shareOfBest(x.factWords.Scores(terms))
			f.factWords = x.bestFact(func(d *indexed, fact int) float64 { return scores[d.firstFact+fact] })
		}
		for _, term := range terms {
			f.rarities[term] = x.words.rarity(term)
			f.totalRarity += f.rarities[term]
		}
	}
	if vector != nil {
		f.dense = standardised(vectors.Documents, vector, len(x.docs))
		if c.Facts && vectors.Facts != nil {
			scores := standardised(vectors.Facts, vector, vectors.Facts.Len())
			f.factDense = x.bestFact(func(d *indexed, fact int) float64 { return scores[d.Facts[fact].Row] })
		}
		if vectors.Documents == nil || vectors.Documents.Width() == 0 {
			f.dense = f.factDense // the Python version's files embed only tuples
		}
	}
	f.sessionBest = make([]float64, len(f.sessionWords))
	for i := range x.docs {
		s := x.docs[i].session
		f.sessionBest[s] = max(f.sessionBest[s], f.rough(i))
	}
	return f
}

// rough is a fit that needs no fitted weights. One standard deviation of cosine
// is worth about a quarter of the best keyword score.
func (f *fit) rough(i int) float64 {
	return f.words[i] + f.factWords[i]/2 + (max(0, f.dense[i])+max(0, f.factDense[i])/2)/4
}

// coverage is the share of the query's terms that the documents hold between
// them, with rarer terms counting for more.
func (f *fit) coverage(docs ...int) float64 {
	if f.totalRarity == 0 {
		return 0
	}
	found := 0.0
	for at, term := range f.terms {
		if slices.Index(f.terms, term) == at && slices.ContainsFunc(docs, func(i int) bool { return f.Index.words.holds(i, term) }) {
			found += f.rarities[term]
		}
	}
	return found / f.totalRarity
}

// around returns i with the documents from before to after it in its session.
func (f *fit) around(i, before, after int) []int {
	docs := make([]int, 0, before+after+1)
	for offset := -before; offset <= after; offset++ {
		if j, ok := f.beside(i, offset); ok {
			docs = append(docs, j)
		}
	}
	return docs
}

// bestFact gives each document the score of its best fact, or 0.
func (x *Index) bestFact(score func(d *indexed, fact int) float64) []float64 {
	best := make([]float64, len(x.docs))
	for i := range x.docs {
		for fact := range x.docs[i].Facts {
			best[i] = max(best[i], score(&x.docs[i], fact))
		}
	}
	return best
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

// standardised returns n cosines as deviations from their mean; 0 for a row without a vector.
func standardised(rows *Vectors, query []float32, n int) []float64 {
	z := make([]float64, n)
	if rows == nil {
		return z
	}
	cosines := rows.Cosines(query, nil)
	cosines = cosines[:min(n, len(cosines))]
	var count, sum, squares float64
	for i, c := range cosines {
		if rows.Row(i) != nil {
			count, sum, squares = count+1, sum+float64(c), squares+float64(c)*float64(c)
		}
	}
	mean := sum / count
	deviation := math.Sqrt(squares/count - mean*mean)
	if !(deviation > 1e-6) {
		return z
	}
	for i, c := range cosines {
		if rows.Row(i) != nil {
			z[i] = (float64(c) - mean) / deviation
		}
	}
	return z
}

func distinct(terms []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(terms)))
}
