package dialogue

import (
	"context"
	"slices"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/systems/base"
)

// Vectors returns one vector for each group of texts: the mean of theirs. It is
// nil for an empty group, and without an embedder.
func Vectors(ctx context.Context, f *base.File, groups [][]string) ([][]float32, error) {
	all, err := f.Embed(ctx, slices.Concat(groups...))
	if err != nil {
		return nil, err
	}
	means := make([][]float32, len(groups))
	for i, group := range groups {
		means[i], all = Mean(all[:len(group)]), all[len(group):]
	}
	return means, nil
}

// Mean returns the mean direction of the vectors that are not nil, at unit
// length, or nil if they have none.
func Mean(vectors [][]float32) []float32 {
	var sum []float32
	for _, v := range vectors {
		if sum == nil {
			sum = slices.Clone(v)
		} else if v != nil {
			vek32.Add_Inplace(sum, v)
		}
	}
	if len(sum) == 0 || vek32.Norm(sum) == 0 {
		return nil
	}
	return vek32.DivNumber(sum, vek32.Norm(sum))
}

// Cosine compares two vectors of unit length. It is 0 if either is nil.
func Cosine(a, b []float32) float64 {
	if a == nil || b == nil {
		return 0
	}
	return float64(vek32.Dot(a, b))
}
