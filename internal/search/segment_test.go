package search

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/viterin/vek/vek32"
	"gonum.org/v1/gonum/stat"

	"github.com/evimem-go/evimem/memory"
)

func TestSegmentsScoreAsPlainBM25OverPartsHoweverTheyAreCut(t *testing.T) {
	random, plain := rand.New(rand.NewPCG(1, 2)), NewBM25(k1, b)
	var docs Documents
	for length := range 160 {
		terms := make([]string, length)
		for i := range terms {
			terms[i] = fmt.Sprint(random.IntN(40))
		}
		for start := 0; start == 0 || start+partTerms-partStep < length; start += partStep {
			plain.Add(terms[start:min(start+partTerms, length)])
		}
		text := strings.Join(terms, " ")
		docs = append(docs, Document{Turn: memory.Turn{Text: text, Session: fmt.Sprint(length % 5)}, Facts: []memory.Fact{{Subject: text[:length/2]}}})
	}
	var first []Hit
	for _, size := range []int{len(docs), 7, 1} {
		x := NewIndex()
		for some := range slices.Chunk(docs, size) {
			x.Load(Encode(some))
		}
		scores, postings := make([]float64, len(x.partOf)), x.inParts(nil, x.find("7").occurrences(nil))
		accumulate(&x.parts, scores, postings, 1)
		if !slices.Equal(scores, plain.Scores([]string{"7"})) || x.find("7").parts != len(postings) {
			t.Errorf("segments of %d score otherwise", size)
		}
		hits, err := Searcher{Index: x, Store: docs, Config: Default()}.Search(t.Context(), memory.Query{Text: "7 12 30", Limit: 200})
		if first == nil {
			first = hits
		}
		if diff := cmp.Diff(first, hits); diff != "" || err != nil || len(hits) == 0 {
			t.Errorf("segments of %d: %v\n%s", size, err, diff)
		}
	}
}

func TestSignsEstimateCosinesOfCrowdedVectors(t *testing.T) {
	for _, width := range []int{100, 384} {
		all := randomVectors(602, width)
		for _, v := range all[1:] {
			vek32.Add_Inplace(v, vek32.MulNumber(all[0], 2)) // all cosines are near 0.8
		}
		rows := all[2:]
		exact := vectorsOf(rows...)
		var signs Signs
		for _, block := range [][][]float32{rows[:599], rows[599:], {nil, make([]float32, width)}} {
			signs.Load(EncodeSigns(block))
		}
		estimates := make([]float32, len(rows)+2)
		signs.measure(estimates, exact.unit(all[1]))
		var got, want []float64
		for i, cosine := range exact.Cosines(all[1], nil) {
			got, want = append(got, float64(estimates[i])), append(want, float64(cosine))
		}
		if r, bias := stat.Correlation(got, want, nil), stat.Mean(got, nil)-stat.Mean(want, nil); !(r > 0.8) || math.Abs(bias) > 0.003 {
			t.Errorf("width %d: the correlation is %v, and the bias %v", width, r, bias)
		}
		if !math.IsNaN(float64(estimates[600])) || !math.IsNaN(float64(estimates[601])) || math.Abs(got[599]-want[599]) > 1e-5 {
			t.Errorf("width %d: a row alone in its block and two absent ones have %v", width, estimates[599:])
		}
	}
}

func TestAPanicOnAnotherCoreReachesTheCaller(t *testing.T) {
	started, finished := make(chan bool), false
	wait := aside(manyDocuments, func() { finished = true }, func() { close(started); panic("damaged") })
	<-started
	defer func() {
		if got := recover(); got != "damaged" || !finished {
			t.Errorf("recovered %v, with the other job finished: %v", got, finished)
		}
	}()
	wait()
}
