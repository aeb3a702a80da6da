package remo

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/samber/lo"
	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
)

// A builder changes a tree that no search can see yet.
type builder struct {
	*tree
	config  Config
	writer  model.Caller
	drafts  map[string]draft // left by earlier builds, by key
	rebuilt bool
}

func (b *builder) rebuild(ctx context.Context) error {
	b.levels, b.rebuilt = nil, true
	for _, pair := range pairsOf(b.turns) {
		b.add(pair)
	}
	if err := b.embed(ctx, b.level(pairs)); err != nil || len(b.levels) == 0 {
		return err
	}
	return b.grow(ctx)
}

// grow adds levels until the top is small.
func (b *builder) grow(ctx context.Context) error {
	for len(b.levels) < minLevels || len(b.level(b.top())) > b.config.ClusterSize {
		groups, err := cluster(ctx, b.level(b.top()), b.config.ClusterSize)
		if err != nil {
			return err
		}
		height := b.top() + 1
		if err := b.refresh(ctx, height, b.addParents(height, groups)); err != nil {
			return err
		}
	}
	return nil
}

func (b *builder) addParents(height int, groups [][]int) []*node {
	return lo.Map(groups, func(children []int, _ int) *node { return b.add(node{Height: height, Children: children}) })
}

// refresh summarises some nodes of a level from their children.
func (b *builder) refresh(ctx context.Context, height int, nodes []*node) error {
	stage := fmt.Sprintf("summarising L%d", height+2)
	if b.Extractive || len(nodes) == 1 {
		stage = "" // too brief to show
	}
	err := base.InOrder(ctx, b.file, stage, nodes,
		func(ctx context.Context, n *node) (node, error) { return b.summarised(ctx, *n, b.children(n)) },
		func(n *node, made node) error { *n = made; return nil })
	if err != nil {
		return err
	}
	return b.embed(ctx, nodes)
}

// summarised returns n with a new summary. A chat model writes it from the
// given nodes; an extract is always drawn from all of n's children.
func (b *builder) summarised(ctx context.Context, n node, from []*node) (_ node, err error) {
	n.Made, n.stored = time.Now().UTC(), false
	switch {
	case b.Extractive:
		n.Quotes = b.extract(b.children(&n))
		n.Text = b.extractText(n.Quotes)
	case len(from) == 1 && from[0].Height > pairs:
		n.Text = from[0].Text
	default:
		n.Text, err = b.write(ctx, b.material(from))
	}
	return n, err
}

// maintain attaches each missing pair to the nearest of the lowest summaries, or
// gives it one of its own, and then carries the changes to the top.
func (b *builder) maintain(ctx context.Context, missing []node) error {
	fresh := lo.Map(missing, func(pair node, _ int) *node { return b.add(pair) })
	if err := b.embed(ctx, fresh); err != nil || len(fresh) == 0 {
		return err
	}
	threshold := b.attachCosine()
	for done, pair := range fresh {
		if err := b.attach(ctx, pair, threshold); err != nil {
			return err
		}
		b.file.Report("maintaining", done+1, len(fresh))
	}
	for height := lowest; ; height++ {
		stale, err := b.split(ctx, unstored(b.level(height)))
		if err != nil {
			return err
		}
		if height > lowest { // the lowest were summarised as each pair came
			stale = unstored(b.level(height))
		}
		if err := b.refresh(ctx, height, stale); err != nil {
			return err
		}
		if height == b.top() {
			return b.grow(ctx)
		}
		markParents(unstored(b.level(height)), b.level(height+1))
	}
}

// attachCosine calibrates the threshold unless it is set: some embedders put
// unrelated texts near 0, and others above 0.7.
func (b *builder) attachCosine() float32 {
	n := float32(len(b.level(pairs)))
	if b.config.AttachCosine > 0 || n < 2 {
		return float32(b.config.AttachCosine)
	}
	total := sum(vectorsOf(b.level(pairs)))
	usual := (vek32.Dot(total, total) - n) / (n * (n - 1))
	return (usual + 1) / 2
}

func (b *builder) attach(ctx context.Context, pair *node, threshold float32) (err error) {
	var home *node
	from, summaries := []*node{pair}, b.level(lowest)
	if i, cosine := nearest(pair.vector, vectorsOf(summaries)); len(summaries) > 0 && cosine > threshold {
		home, from = summaries[i], append(from, summaries[i])
	} else {
		home = b.add(node{Height: lowest})
	}
	home.adopt(pair)
	if *home, err = b.summarised(ctx, *home, from); err != nil {
		return err
	}
	return b.embed(ctx, []*node{home})
}

// adopt leaves the old list of children, which a search may be reading, as it is.
func (n *node) adopt(child *node) { n.Children = append(slices.Clip(n.Children), child.index) }

// split parts those of the nodes that have too many children, and returns the parts.
func (b *builder) split(ctx context.Context, nodes []*node) ([]*node, error) {
	return lo.FlatMapErr(nodes, func(n *node, _ int) ([]*node, error) {
		if len(n.Children) <= 2*b.config.ClusterSize {
			return nil, nil
		}
		groups, err := cluster(ctx, b.children(n), b.config.ClusterSize)
		if err != nil {
			return nil, err
		}
		n.Children = groups[0]
		return append([]*node{n}, b.addParents(n.Height, groups[1:])...), nil
	})
}

// markParents marks the parents of changed nodes as changed too. A node that has
// none goes under the nearest of the level above.
func markParents(changed, above []*node) {
	parentOf, candidates := map[int]int{}, vectorsOf(above)
	for _, parent := range above {
		for _, child := range parent.Children {
			parentOf[child] = parent.index
		}
	}
	for _, n := range changed {
		parent, ok := parentOf[n.index]
		if !ok {
			parent, _ = nearest(n.vector, candidates)
			above[parent].adopt(n)
		}
		above[parent].stored = false
	}
}

const (
	seed       = 42
	iterations = 30
	// maxCentres keeps the work near linear: a larger level is parted in stages.
	maxCentres = 256
)

// cluster parts some nodes of a level into groups of about size, given by their
// indices. None is empty, and one of more than twice that size is parted again.
func cluster(ctx context.Context, nodes []*node, size int) (kept [][]int, _ error) {
	for _, group := range kMeans(ctx, nodes, min((len(nodes)+size-1)/size, maxCentres)) {
		indices := lo.Map(group, func(n *node, _ int) int { return n.index })
		switch {
		case len(group) == 0:
		case len(group) <= 2*size:
			kept = append(kept, indices)
		case len(group) == len(nodes): // they are all alike
			kept = slices.AppendSeq(kept, slices.Chunk(indices, size))
		default:
			parts, _ := cluster(ctx, group, size) // only the context can fail it
			kept = append(kept, parts...)
		}
	}
	slices.SortFunc(kept, func(a, b []int) int { return a[0] - b[0] })
	return kept, ctx.Err()
}

// kMeans groups nodes by cosine. It returns no groups once the context has ended.
func kMeans(ctx context.Context, nodes []*node, k int) (groups [][]*node) {
	centres := seedCentres(vectorsOf(nodes), k)
	for range iterations {
		before := groups
		groups = make([][]*node, len(centres))
		for _, n := range nodes {
			if ctx.Err() != nil {
				return nil
			}
			home, _ := nearest(n.vector, centres)
			groups[home] = append(groups[home], n)
		}
		if slices.EqualFunc(before, groups, slices.Equal) {
			break
		}
		for i, group := range groups {
			if len(group) > 0 {
				centres[i] = mean(vectorsOf(group))
			}
		}
	}
	return groups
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
