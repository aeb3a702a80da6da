package dumf

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/nlp"
	"github.com/evimem-go/evimem/memory"
)

// label follows each fact's text with its source, its event's date and its version.
func label(found []memory.Evidence, overlap float64) {
	versions := map[int]string{}
	for _, chain := range chains(found, overlap) {
		for n, i := range chain {
			versions[i] = fmt.Sprintf("version %d of %d", n+1, len(chain))
		}
	}
	for i, e := range found {
		if isRaw(e) {
			continue
		}
		notes := []string{"from " + cmp.Or(e.Turns[0].Speaker, "the speaker")}
		if f := e.Facts[0]; f.Time != "" {
			notes = append(notes, "event date "+f.Time)
		} else if f.TimeText != "" {
			notes = append(notes, f.TimeText)
		}
		if version, ok := versions[i]; ok {
			notes = append(notes, version)
		}
		found[i].Text += " (" + strings.Join(notes, "; ") + ")"
	}
}

// sentence is a fact's text without its labels. It is empty for an exchange.
func sentence(e memory.Evidence) string {
	switch {
	case len(e.Facts) == 0:
		return ""
	case e.Facts[0].Predicate == states:
		return e.Facts[0].Object
	}
	return e.Facts[0].Statement()
}

// chains returns the runs of facts that are versions of one, as indices into
// found, each with its oldest first.
func chains(found []memory.Evidence, overlap float64) [][]int {
	const bucketTerms = 2 // whom it is about, and the verb
	buckets := map[string][][]int{}
	var keys []string
	words := make([][]string, len(found))
	for i, e := range found {
		terms := nlp.Terms(sentence(e))
		// One picture does not replace another.
		if overlap == 0 || len(terms) <= bucketTerms || strings.Contains(e.Facts[0].Predicate, "image") {
			continue
		}
		words[i] = slices.Compact(slices.Sorted(slices.Values(nlp.Words(sentence(e)))))
		key := strings.Join(terms[:bucketTerms], " ")
		if buckets[key] == nil {
			keys = append(keys, key)
		}
		joined := []int{i}
		buckets[key] = slices.DeleteFunc(buckets[key], func(chain []int) bool {
			touches := slices.ContainsFunc(chain, func(j int) bool {
				changed := !slices.Equal(words[i], words[j]) || e.Facts[0].Time != found[j].Facts[0].Time
				return changed && e.Position != found[j].Position && alike(words[i], words[j], overlap)
			})
			if touches {
				joined = append(joined, chain...)
			}
			return touches
		})
		buckets[key] = append(buckets[key], joined)
	}
	var all [][]int
	for _, key := range keys {
		for _, chain := range buckets[key] {
			slices.SortFunc(chain, func(i, j int) int {
				a, b := found[i], found[j]
				return cmp.Or(a.Turns[0].At.Compare(b.Turns[0].At), cmp.Compare(a.Position, b.Position), cmp.Compare(i, j))
			})
			if len(chain) > 1 {
				all = append(all, chain)
			}
		}
	}
	return all
}

// alike compares two sets of words by Jaccard's index. A short fact falls below
// any useful threshold by changing one word, so that much is always allowed.
func alike(a, b []string, overlap float64) bool {
	const fewestShared = 3
	shared := 0
	for _, w := range a {
		if slices.Contains(b, w) {
			shared++
		}
	}
	oneWord := shared >= fewestShared && max(len(a), len(b))-shared <= 1
	return oneWord || float64(shared) >= overlap*float64(len(a)+len(b)-shared)
}
