package search

import "slices"

// shortlist returns the documents that fit the query, or stand near one that does.
func (f *fit) shortlist(size int, dense bool) (docs []int) {
	sessions := f.order.inSequence()
	best := inShares(len(f.docs), len(sessions), func(from, to int) []Scored { return f.mostPromising(sessions[from:to], size, dense) })
	all := slices.SortedFunc(slices.Values(slices.Concat(best...)), bestFirst)
	for _, s := range all[:min(size, len(all))] {
		docs = append(docs, s.Index)
	}
	slices.Sort(docs) // so that no sum depends on the order of the estimates
	return docs
}

func (f *fit) mostPromising(sessions []int, size int, dense bool) []Scored {
	var least, spread float32
	if dense {
		least = 1e-9 // among few documents, a cosine below the mean may still be a good one
	}
	if f.config.Neighbours {
		spread = 0.25
	}
	top, bar := shortlist{limit: size}, float32(0)
	var rough []float32 // of a session's documents, with two zeros at either end
	for _, n := range sessions {
		docs := f.order.sessions[n].docs
		rough = append(rough[:0], 0, 0)
		for _, i := range docs {
			// This needs no fitted weights. One standard deviation of cosine is worth about a third of the best keyword score.
			rough = append(rough, f.words[i]+f.factWords[i]/2+atLeast(atLeast(0, f.dense[i]), f.whole[i])/3)
		}
		rough = append(rough, 0, 0)
		for place, i := range docs {
			r := rough[place:][:5]
			promise := least + r[2] + spread*(r[0]+r[1]+r[2]+r[3]+r[4])
			if f.saidThen != nil && f.saidThen[i] {
				promise += 0.5
			}
			if promise >= bar && promise > 0 && f.mask.Has(int(i)) {
				top.offer(Scored{int(i), float64(promise)})
				bar = float32(top.bar(0))
			}
		}
	}
	return top.items
}
