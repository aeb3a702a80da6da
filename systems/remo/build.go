package remo

import (
	"context"
	"fmt"
	"time"

	"github.com/evimem-go/evimem/systems/base"
)

// A builder changes a tree that no search can see yet.
type builder struct {
	*tree
	config  Config
	writer  *writer // nil for extracts
	rebuilt bool
}

func (b *builder) rebuild(ctx context.Context) error {
	b.levels, b.rebuilt = nil, true
	if _, err := b.addPairs(ctx, pairsOf(b.turns)); err != nil || len(b.levels) == 0 {
		return err
	}
	return b.grow(ctx)
}

func (b *builder) addPairs(ctx context.Context, fresh []node) (indices []int, err error) {
	for _, pair := range fresh {
		indices = append(indices, b.add(pair))
	}
	return indices, b.embed(ctx, b.at(pairs, indices))
}

// grow adds levels until the top is small.
func (b *builder) grow(ctx context.Context) error {
	for len(b.levels) < minLevels || len(b.level(b.top())) > b.config.ClusterSize {
		below := b.top()
		groups, err := cluster(ctx, b.level(below), b.all(below), b.config.ClusterSize)
		if err != nil {
			return err
		}
		for _, group := range groups {
			b.add(node{Height: below + 1, Children: group})
		}
		if err := b.refresh(ctx, below+1, b.all(below+1)); err != nil {
			return err
		}
	}
	return nil
}

// refresh summarises some nodes of a level from their children.
func (b *builder) refresh(ctx context.Context, height int, indices []int) error {
	nodes, stage := b.at(height, indices), fmt.Sprintf("summarising L%d", height+2)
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
		n.Text, err = b.writer.write(ctx, b.material(from))
	}
	return n, err
}
