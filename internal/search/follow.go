package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/internal/simd"
	"github.com/evimem-go/evimem/memory"
)

// examples are the evidence in hand that a search goes on from.
type examples struct {
	docs    []int
	weights []float64 // which add up to 1
}

// follow ranks again, now that q.Like is known to bear on the question. The rest
// of the evidence often has none of the question's words: it is the reply to an
// example, a later word on the same thing, or another case of its kind. The move only says what is returned.
func (f *fit) follow(ctx context.Context, first ranking, q memory.Query, exclude []string) (ranking, error) {
	like, likeErr := f.store.Find(q.Like)
	excluded, excludedErr := f.store.Find(exclude)
	found := slices.DeleteFunc(slices.Clone(first.docs), func(i int) bool { return !slices.Contains(like, i) })
	if err := cmp.Or(likeErr, excludedErr, f.fetch(found)); err != nil {
		return first, err
	}
	r, e := first, examplesOf(first, found)
	if len(found) > 0 {
		r = f.rank(ctx, "followed", f.followFeatures(first, e), laterFeatures, first.docs)
	}
	r.docs = slices.DeleteFunc(r.docs, func(i int) bool { return slices.Contains(excluded, i) || !f.liesOn(q.Follow, e, i) })
	return r, nil
}

// examplesOf shares weight among documents more evenly than a ranking does.
func examplesOf(r ranking, docs []int) examples {
	sums := make([]float64, len(docs))
	for n, i := range docs {
		sums[n] = math.Log(r.share[i]+1e-12) / 2
	}
	return examples{docs: docs, weights: fitted.Softmax(sums)}
}

// liesOn reports whether a move from the examples can reach document i.
func (f *fit) liesOn(move memory.Move, e examples, i int) bool {
	switch move {
	case memory.MoveAfter:
		return slices.ContainsFunc(e.docs, func(j int) bool { return f.order.Rank(i) >= f.order.Rank(j) })
	case memory.MoveLinked:
		return slices.ContainsFunc(e.docs, func(j int) bool { return j != i && f.linked(i, j) })
	}
	return true
}

// linked reports an edge between two documents of the shortlist. It is worked out as it
// is followed: their cosine lies a good share of the way from the usual one to 1.
func (f *fit) linked(i, j int) bool {
	const lead = 0.4
	a, b := f.fetched[i], f.fetched[j]
	if a == nil || b == nil {
		return false
	}
	usual := simd.Dot(b, f.usual)
	return simd.Dot(a, b) >= usual+lead*(1-usual)
}

// mean is a feature that averages a measure of document i against each other example.
func (e examples) mean(name string, measure func(f *fit, i, example int) float64) feature {
	return feature{name, func(f *fit, i int) (total float64) {
		for n, j := range e.docs {
			if j != i {
				total += e.weights[n] * measure(f, i, j)
			}
		}
		return total
	}}
}

// centreDepth hits make the centre of a topic. The examples alone are too few
// to average out what each says besides.
const centreDepth = 15

func (f *fit) followFeatures(first ranking, e examples) []feature {
	ahead, inSession := map[int]float64{}, map[int32]float64{}
	for _, i := range first.docs {
		ahead[i] = inSession[f.sessionOf[i]]
		inSession[f.sessionOf[i]] += first.share[i]
	}
	nearTopic := f.nearCentre(examplesOf(first, first.docs[:min(centreDepth, len(first.docs))]))
	var inHand uint64
	held := 0.0
	for _, j := range e.docs {
		inHand, held = inHand|f.heldInPart(j), held+first.share[j]
	}
	shared := f.overlaps(first.docs, e.docs)
	offset := func(i, j int) float64 { // 0 in another session
		return fitted.Flag(f.sessionOf[i] == f.sessionOf[j]) * float64(f.order.Place(i)-f.order.Place(j))
	}
	near := func(offset float64) float64 { return fitted.Flag(offset > 0) * math.Exp(-math.Abs(offset)/4) }
	later := func(i, j int) float64 { return fitted.Flag(f.order.Rank(i) > f.order.Rank(j)) }
	return []feature{
		first.logShare(),
		{"example", func(_ *fit, i int) float64 { return fitted.Flag(slices.Contains(e.docs, i) && f.docs[i].terms > 0) }},
		{"examples_share", func(*fit, int) float64 { return held }},
		{"ahead_in_session", func(_ *fit, i int) float64 { return math.Sqrt(ahead[i]) }},
		{"near_topic", func(_ *fit, i int) float64 { return float64(nearTopic[i]) }},
		{"adds_words", func(f *fit, i int) float64 { return f.shareOf(f.heldInPart(i) &^ inHand) }},
		e.mean("shared_words", func(_ *fit, i, j int) float64 { return math.Sqrt(shared[j][i].sum) }),
		e.mean("rarest_shared", func(_ *fit, i, j int) float64 { return shared[j][i].rarest }),
		e.mean("same_speaker", func(f *fit, i, j int) float64 { return fitted.Flag(f.speaker(i) == f.speaker(j)) }),
		e.mean("next", func(_ *fit, i, j int) float64 { return fitted.Flag(offset(i, j) == 1) }),
		e.mean("answers", func(f *fit, i, j int) float64 { return fitted.Flag(offset(i, j) == 1 && f.docs[j].is(asks)) }),
		e.mean("previous", func(_ *fit, i, j int) float64 { return fitted.Flag(offset(i, j) == -1) }),
		e.mean("soon_after", func(_ *fit, i, j int) float64 { return near(offset(i, j)) }),
		e.mean("soon_before", func(_ *fit, i, j int) float64 { return near(-offset(i, j)) }),
		e.mean("later", func(_ *fit, i, j int) float64 { return later(i, j) }),
		e.mean("revises", func(f *fit, i, j int) float64 { return later(i, j) * fitted.Flag(f.docs[i].is(changes)) }),
		e.mean("new_number", func(f *fit, i, j int) float64 {
			return later(i, j) * fitted.Flag(f.docs[i].numbers*f.docs[j].numbers > 0)
		}),
		e.mean("new_date", func(f *fit, i, j int) float64 {
			return later(i, j) * fitted.Flag(f.docs[i].is(timed) && f.docs[j].is(timed))
		}),
		e.mean("later_on_topic", func(f *fit, i, j int) float64 { return later(i, j) * f.coverage(i, -1, 0) }),
		e.mean("later_same_thing", func(_ *fit, i, j int) float64 { return later(i, j) * shared[j][i].rarest }),
		e.mean("distance", func(f *fit, i, j int) float64 {
			return 1 / math.Sqrt(math.Abs(float64(f.order.Rank(i)-f.order.Rank(j))))
		}),
	}
}

// An overlap is what a document shares with an example, besides the query's terms.
type overlap struct {
	sum    float64 // of the terms' rarities, for the lengths of the two
	rarest float64 // squared
}

// overlaps measures each of the documents against each example, by example.
func (f *fit) overlaps(docs, examples []int) map[int]map[int]overlap {
	listed := make(Mask, len(f.docs))
	for _, i := range docs {
		listed[i] = true
	}
	all, holders := map[int]map[int]overlap{}, map[string][]int{}
	for _, j := range examples {
		terms := distinct(termsOf(*f.turns[j]))
		all[j] = map[int]overlap{}
		for _, term := range terms {
			t := f.term(term)
			if _, known := holders[term]; !known && !slices.Contains(f.terms, term) {
				holders[term], f.room.words.occurrences = nil, t.occurrences(f.room.words.occurrences)
				for _, o := range f.room.words.occurrences {
					if listed[o.doc] {
						holders[term] = append(holders[term], int(o.doc))
					}
				}
			}
			rarity := f.parts.rarity(t.parts) / math.Log(2+float64(len(f.partOf)))
			for _, i := range holders[term] {
				o, lengths := all[j][i], float64(5+f.docs[i].terms)*float64(5+len(terms))
				all[j][i] = overlap{o.sum + rarity/math.Sqrt(lengths), max(o.rarest, rarity*rarity)}
			}
		}
	}
	return all
}
