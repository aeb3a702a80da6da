package search

import (
	"context"
	"math"
	"slices"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/memory"
)

// examples are the evidence in hand that a search goes on from.
type examples struct {
	docs    []int
	weights []float64 // which add up to 1
}

// follow ranks again, now that q.Like is known to bear on the question. The rest
// of the evidence often has none of the question's words: it is the reply to an
// example, a later word on the same thing, or another case of its kind.
func (f *fit) follow(ctx context.Context, first ranking, q memory.Query, exclude []string, rows *Vectors) ranking {
	var found []int
	for _, i := range first.docs {
		if slices.Contains(q.Like, f.docs[i].ID) {
			found = append(found, i)
		}
	}
	r, e := first, examplesOf(first, found)
	switch {
	case len(found) == 0:
	case q.Follow == memory.MoveAfter:
		r = f.rank(ctx, "after", slices.Concat(f.followFeatures(first, e, rows), queryFeatures, plainFeatures), first.docs)
		for i, share := range r.share {
			r.share[i] = min(1, afterLead*share)
		}
	case len(found) < len(first.docs):
		// This model learns from the evidence that the examples leave out, and shares out the belief that they leave.
		rest := slices.DeleteFunc(slices.Clone(first.docs), func(i int) bool { return slices.Contains(found, i) })
		r = f.rank(ctx, "more", slices.Concat(f.followFeatures(first, e, rows), f.config.features()), rest)
		left := 0.0
		for _, i := range rest {
			left += first.share[i]
		}
		for _, i := range rest {
			r.share[i] *= left
		}
	}
	r.docs = slices.DeleteFunc(r.docs, func(i int) bool { return slices.Contains(exclude, f.docs[i].ID) || !f.liesOn(q.Follow, e, i) })
	return r
}

// afterLead lifts what came later, as missing a correction costs more than reading a turn too many.
const afterLead = 2

// examplesOf shares weight among documents more evenly than a ranking does.
func examplesOf(r ranking, docs []int) examples {
	sums := make([]float64, len(docs))
	for n, i := range docs {
		sums[n] = math.Log(r.share[i]+1e-12) / 2
	}
	return examples{docs, fitted.Softmax(sums)}
}

// liesOn reports whether a move from the examples can reach document i.
func (f *fit) liesOn(move memory.Move, e examples, i int) bool {
	switch move {
	case memory.MoveAfter:
		return slices.ContainsFunc(e.docs, func(j int) bool { return f.order.Rank(i) > f.order.Rank(j) })
	case memory.MoveLinked:
		return slices.ContainsFunc(e.docs, func(j int) bool { return slices.Contains(f.docs[j].links, i) })
	}
	return true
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

func (f *fit) followFeatures(first ranking, e examples, rows *Vectors) []feature {
	ahead, inSession := map[int]float64{}, map[int]float64{}
	for _, i := range first.docs {
		ahead[i] = inSession[f.docs[i].session]
		inSession[f.docs[i].session] += first.share[i]
	}
	nearTopic := f.nearCentre(examplesOf(first, first.docs[:min(centreDepth, len(first.docs))]), rows)
	nearBest := f.nearCentre(examplesOf(first, e.docs[:1]), rows)
	var inHand uint64
	held := 0.0
	telling := map[int][]string{} // each example's terms, sorted
	for _, j := range e.docs {
		inHand, held, telling[j] = inHand|f.heldInPart[j], held+first.share[j], distinct(f.docs[j].terms)
	}
	shared := func(i, j int) (sum, most float64) {
		for _, term := range f.docs[i].terms {
			if _, ok := slices.BinarySearch(telling[j], term); ok && !slices.Contains(f.terms, term) {
				rarity := f.Index.words.rarity(term) / math.Log(2+float64(len(f.partOf)))
				sum, most = sum+rarity, max(most, rarity)
			}
		}
		return sum / math.Sqrt(float64((5+len(f.docs[i].terms))*(5+len(telling[j])))), most
	}
	offset := func(i, j int) float64 { // 0 in another session
		return fitted.Flag(f.docs[i].session == f.docs[j].session) * float64(f.order.Place(i)-f.order.Place(j))
	}
	near := func(offset float64) float64 { return fitted.Flag(offset > 0) * math.Exp(-math.Abs(offset)/4) }
	later := func(i, j int) float64 { return fitted.Flag(f.order.Rank(i) > f.order.Rank(j)) }
	return []feature{
		first.logShare(),
		{"example", func(_ *fit, i int) float64 { return fitted.Flag(telling[i] != nil) }},
		{"examples_share", func(*fit, int) float64 { return held }},
		{"ahead_in_session", func(_ *fit, i int) float64 { return math.Sqrt(ahead[i]) }},
		{"near_topic", func(_ *fit, i int) float64 { return nearTopic[i] }},
		{"near_best", func(_ *fit, i int) float64 { return min(5, nearBest[i]) }},
		{"adds_words", func(f *fit, i int) float64 { return f.shareOf(f.heldInPart[i] &^ inHand) }},
		e.mean("shared_words", func(_ *fit, i, j int) float64 { sum, _ := shared(i, j); return math.Sqrt(sum) }),
		e.mean("rarest_shared", func(_ *fit, i, j int) float64 { _, most := shared(i, j); return most * most }),
		e.mean("linked", func(f *fit, i, j int) float64 { return fitted.Flag(slices.Contains(f.docs[j].links, i)) }),
		e.mean("same_speaker", func(f *fit, i, j int) float64 { return fitted.Flag(f.docs[i].Speaker == f.docs[j].Speaker) }),
		e.mean("next", func(_ *fit, i, j int) float64 { return fitted.Flag(offset(i, j) == 1) }),
		e.mean("answers", func(f *fit, i, j int) float64 { return fitted.Flag(offset(i, j) == 1 && f.docs[j].asked != "") }),
		e.mean("previous", func(_ *fit, i, j int) float64 { return fitted.Flag(offset(i, j) == -1) }),
		e.mean("soon_after", func(_ *fit, i, j int) float64 { return near(offset(i, j)) }),
		e.mean("soon_before", func(_ *fit, i, j int) float64 { return near(-offset(i, j)) }),
		e.mean("later", func(_ *fit, i, j int) float64 { return later(i, j) }),
		e.mean("revises", func(f *fit, i, j int) float64 { return later(i, j) * fitted.Flag(f.docs[i].changes) }),
		e.mean("new_number", func(f *fit, i, j int) float64 {
			return later(i, j) * fitted.Flag(f.docs[i].numbers*f.docs[j].numbers > 0)
		}),
		e.mean("new_date", func(f *fit, i, j int) float64 { return later(i, j) * fitted.Flag(f.docs[i].timed && f.docs[j].timed) }),
		e.mean("later_on_topic", func(f *fit, i, j int) float64 { return later(i, j) * f.coverage(i, -1, 0) }),
		e.mean("later_same_thing", func(_ *fit, i, j int) float64 { _, most := shared(i, j); return later(i, j) * most * most }),
		e.mean("distance", func(f *fit, i, j int) float64 {
			return 1 / math.Sqrt(math.Abs(float64(f.order.Rank(i)-f.order.Rank(j))))
		}),
	}
}

// nearCentre is each document's standardised cosine with what sets the examples
// apart from the conversation as a whole.
func (f *fit) nearCentre(e examples, rows *Vectors) []float64 {
	if rows == nil || rows.Width() == 0 || !f.config.Dense {
		return make([]float64, len(f.docs))
	}
	centre, usual := make([]float32, rows.Width()), usualRow(rows)
	for n, i := range e.docs {
		if i < rows.Len() && rows.Has(i) {
			vek32.Add_Inplace(centre, vek32.MulNumber(vek32.Sub(rows.Row(i), usual), float32(e.weights[n])))
		}
	}
	return standardised(rows, centre, len(f.docs), f.mask)
}
