package remo

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/viterin/vek/vek32"
)

const (
	seed       = 42
	iterations = 30
	// maxCentres keeps the work near linear: a larger level is parted in stages.
	maxCentres = 256
)

// cluster parts some nodes of a level into groups of about size. None is empty,
// and one of more than twice that size is parted again.
func cluster(ctx context.Context, level []node, members []int, size int) ([][]int, error) {
	vectors := make([][]float32, len(members))
	for i, m := range members {
		vectors[i] = level[m].vector
	}
	k := min((len(members)+size-1)/size, maxCentres)
	homes, err := kMeans(ctx, vectors, k)
	if err != nil {
		return nil, err
	}
	groups := make([][]int, k)
	for i, home := range homes {
		groups[home] = append(groups[home], members[i])
	}
	var kept [][]int
	for _, group := range groups {
		switch {
		case len(group) == 0:
		case len(group) <= 2*size:
			kept = append(kept, group)
		case len(group) == len(members): // they are all alike
			kept = slices.AppendSeq(kept, slices.Chunk(group, size))
		default:
			parts, err := cluster(ctx, level, group, size)
			if err != nil {
				return nil, err
			}
			kept = append(kept, parts...)
		}
	}
	slices.SortFunc(kept, func(a, b []int) int { return a[0] - b[0] })
	return kept, nil
}

// kMeans returns the cluster of each unit vector, by cosine.
func kMeans(ctx context.Context, vectors [][]float32, k int) ([]int, error) {
	centres, homes := seedCentres(vectors, k), make([]int, len(vectors))
	for round := range iterations {
		moved, members := round == 0, make([][][]float32, len(centres))
		for i, v := range vectors {
			if err := ctx.Err(); err != nil {
				return nil, err
			}
			home, _ := nearest(v, centres)
			moved = moved || home != homes[i]
			homes[i], members[home] = home, append(members[home], v)
		}
		if !moved {
			break
		}
		for c := range centres {
			if len(members[c]) > 0 {
				centres[c] = mean(members[c])
			}
		}
	}
	return homes, nil
}

// seedCentres is k-means++: a vector is drawn the likelier, the further it lies
// from the centres so far. It returns fewer than k if fewer are distinct.
func seedCentres(vectors [][]float32, k int) [][]float32 {
	const alike = 1e-5
	random := rand.New(rand.NewPCG(seed, 0))
	centres := [][]float32{vectors[random.IntN(len(vectors))]}
	distances := slices.Repeat([]float64{2}, len(vectors))
	for len(centres) < k {
		total, drawn := 0.0, -1
		for i, v := range vectors {
			distances[i] = min(distances[i], 1-float64(vek32.Dot(v, centres[len(centres)-1])))
			if distances[i] > alike {
				if total += distances[i]; random.Float64()*total < distances[i] {
					drawn = i
				}
			}
		}
		if drawn < 0 {
			break
		}
		centres = append(centres, vectors[drawn])
	}
	return centres
}
