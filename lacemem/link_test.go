package lacemem

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/evimem-go/evimem/internal/search"
)

func TestSimilarityLooksBackOneWindow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var positions []int64
	var vectors search.Vectors
	for i := range similarWindow + 3 {
		v := make([]float32, 128)
		for j := range v {
			v[j] = float32(random.NormFloat64())
		}
		switch i {
		case similarWindow + 1: // one too far back
			v = vectors.Row(0)
		case similarWindow + 2: // just in reach
			v = vectors.Row(2)
		}
		positions = append(positions, tuplePosition(int64(i+1), 0))
		vectors.Add(v)
	}
	edges := similarEdges(positions, &vectors, positions[similarWindow])
	want := func(e edgeRow) bool { return e.from == positions[2] && e.to == positions[similarWindow+2] }
	if len(edges) != 1 || !slices.ContainsFunc(edges, want) {
		t.Errorf("got %v", edges)
	}
}
