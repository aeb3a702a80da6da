package remo

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/systems/base"
)

// A level is known by its height above the pairs, which REMO calls L2.
const (
	pairs  = 0
	lowest = 1 // of the summaries
	// minLevels is the pairs, L3 and L4.
	minLevels = 3
)

// The kinds of record.
const nodeKind, styleKind, draftKind = "node", "style", "draft"

// A tree does not change once it can be searched.
type tree struct {
	style
	file   *base.File
	turns  []memory.Turn
	levels [][]node // from the pairs up
}

// A style is what it takes to work the nodes' vectors out again.
type style struct {
	Extractive bool `json:"extractive"`
	EmbedPairs bool `json:"embed_pairs"`
	ReplyWords int  `json:"reply_words"`
}

// A node is a pair or a summary.
type node struct {
	Height int `json:"height"`
	// Turns are the positions of a pair's two messages, or of a lone one.
	Turns []int `json:"turns,omitempty"`

	Children []int     `json:"children,omitempty"` // in the level below
	Text     string    `json:"text,omitempty"`
	Quotes   []quote   `json:"quotes,omitempty"` // what an extract consists of
	Made     time.Time `json:"made,omitzero"`

	vector []float32
	stored bool
}

func nameOf(height, index int) string { return fmt.Sprintf("L%d-%d", height+2, index+1) }

func (t *tree) top() int { return len(t.levels) - 1 }

func (t *tree) level(height int) []node {
	if height < 0 || height > t.top() {
		return nil
	}
	return t.levels[height]
}

// add appends a node to its level, which may be a new top, and returns its index.
func (t *tree) add(n node) int {
	if n.Height > t.top() {
		t.levels = append(t.levels, nil)
	}
	t.levels[n.Height] = append(t.levels[n.Height], n)
	return len(t.levels[n.Height]) - 1
}

func (t *tree) at(height int, indices []int) []*node {
	nodes := make([]*node, len(indices))
	for i, index := range indices {
		nodes[i] = &t.levels[height][index]
	}
	return nodes
}

func (t *tree) children(n *node) []*node { return t.at(n.Height-1, n.Children) }

// all returns the indices of a level's nodes.
func (t *tree) all(height int) []int {
	indices := make([]int, len(t.level(height)))
	for i := range indices {
		indices[i] = i
	}
	return indices
}

func loadTree(ctx context.Context, file *base.File) (*tree, error) {
	t := &tree{file: file, turns: file.Turns()}
	styles, err := base.Records[style](ctx, file, styleKind)
	if err != nil || len(styles) == 0 {
		return t, err
	}
	t.style = styles[0]
	nodes, err := base.Records[node](ctx, file, nodeKind)
	if err != nil {
		return nil, err
	}
	// A summary can be older than some of its children.
	slices.SortStableFunc(nodes, func(a, b node) int { return a.Height - b.Height })
	for _, n := range nodes {
		if !t.fits(n) {
			return nil, fmt.Errorf("%w: a node of the tree refers to nothing", sqlite.ErrCorrupt)
		}
		n.stored = true
		t.add(n)
	}
	for height := range t.levels {
		if err := t.embed(ctx, t.at(height, t.all(height))); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *tree) fits(n node) bool {
	within := func(indices []int, size int) bool {
		return len(indices) > 0 && slices.Min(indices) >= 0 && slices.Max(indices) < size
	}
	if n.Height == pairs {
		return within(n.Turns, len(t.turns))
	}
	return within(n.Children, len(t.level(n.Height-1))) && (len(n.Quotes) == 0 || within(quoted(n.Quotes), len(t.turns)))
}

// store commits all the new and changed nodes at once.
func (b *builder) store(ctx context.Context) error {
	var c base.Change
	changed := b.rebuilt
	if b.rebuilt {
		c.Clear(nodeKind)
	}
	for height, level := range b.levels {
		for i := range level {
			if n := &level[i]; !n.stored {
				c.Put(nodeKind, nameOf(height, i), n)
				n.stored, changed = true, true
			}
		}
	}
	if !changed {
		return ctx.Err()
	}
	c.Put(styleKind, "", b.style)
	c.Clear(draftKind)
	return b.file.Commit(ctx, &c)
}
