package remo

import (
	"context"
	"slices"

	"github.com/viterin/vek/vek32"
)

// maintain attaches each missing pair to the nearest of the lowest summaries, or
// gives it one of its own, and then carries the changes to the top.
func (b *builder) maintain(ctx context.Context, missing []node) error {
	fresh, err := b.addPairs(ctx, missing)
	if err != nil || len(fresh) == 0 {
		return err
	}
	threshold := b.attachCosine()
	var changed []int
	for done, pair := range fresh {
		home, err := b.attach(ctx, pair, threshold)
		if err != nil {
			return err
		}
		changed = append(changed, home)
		b.file.Report("maintaining", done+1, len(fresh))
	}
	for height := lowest; ; height++ {
		slices.Sort(changed)
		changed = slices.Compact(changed)
		stale, err := b.split(ctx, height, changed)
		if err != nil {
			return err
		}
		if height > lowest {
			stale = slices.Compact(slices.Sorted(slices.Values(slices.Concat(stale, changed))))
		}
		if err := b.refresh(ctx, height, stale); err != nil {
			return err
		}
		if height == b.top() {
			return b.grow(ctx)
		}
		changed = b.parents(height, slices.Concat(changed, stale))
	}
}

// attachCosine calibrates the threshold unless it is set: some embedders put
// unrelated texts near 0, and others above 0.7.
func (b *builder) attachCosine() float32 {
	n := float32(len(b.level(pairs)))
	if b.config.AttachCosine > 0 || n < 2 {
		return float32(b.config.AttachCosine)
	}
	total := sum(vectorsOf(b.at(pairs, b.all(pairs))))
	usual := (vek32.Dot(total, total) - n) / (n * (n - 1))
	return (usual + 1) / 2
}

func (b *builder) attach(ctx context.Context, pair int, threshold float32) (home int, err error) {
	from := b.at(pairs, []int{pair})
	summaries := b.at(lowest, b.all(lowest))
	home, cosine := nearest(from[0].vector, vectorsOf(summaries))
	if len(summaries) > 0 && cosine > threshold {
		from = append(from, summaries[home])
	} else {
		home = b.add(node{Height: lowest})
	}
	n := &b.levels[lowest][home]
	n.Children = append(slices.Clip(n.Children), pair)
	if *n, err = b.summarised(ctx, *n, from); err != nil {
		return 0, err
	}
	return home, b.embed(ctx, []*node{n})
}

// split parts those of the nodes that have too many children, and returns the parts.
func (b *builder) split(ctx context.Context, height int, indices []int) (parts []int, err error) {
	for _, index := range indices {
		children := b.levels[height][index].Children
		if len(children) <= 2*b.config.ClusterSize {
			continue
		}
		groups, err := cluster(ctx, b.level(height-1), children, b.config.ClusterSize)
		if err != nil {
			return nil, err
		}
		b.levels[height][index].Children, parts = groups[0], append(parts, index)
		for _, group := range groups[1:] {
			parts = append(parts, b.add(node{Height: height, Children: group}))
		}
	}
	return parts, nil
}

// parents returns the nodes' parents, having put each that had none under the
// nearest node of the level above.
func (b *builder) parents(height int, indices []int) (parents []int) {
	above, parentOf := b.at(height+1, b.all(height+1)), map[int]int{}
	for parent, n := range above {
		for _, child := range n.Children {
			parentOf[child] = parent
		}
	}
	candidates := vectorsOf(above)
	for _, index := range indices {
		parent, ok := parentOf[index]
		if !ok {
			parent, _ = nearest(b.levels[height][index].vector, candidates)
			above[parent].Children = append(slices.Clip(above[parent].Children), index)
			parentOf[index] = parent
		}
		parents = append(parents, parent)
	}
	return parents
}
