package remo

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/samber/lo"
	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/excerpt"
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
	levels [][]*node // from the pairs up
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

	index  int // in its level
	vector []float32
	stored bool // as it is now
}

func (n *node) name() string { return fmt.Sprintf("L%d-%d", n.Height+2, n.index+1) }

func (t *tree) top() int { return len(t.levels) - 1 }

func (t *tree) level(height int) []*node {
	if height < 0 || height > t.top() {
		return nil
	}
	return t.levels[height]
}

// add appends a node to its level, which may be a new top.
func (t *tree) add(n node) *node {
	if n.Height > t.top() {
		t.levels = append(t.levels, nil)
	}
	n.index = len(t.levels[n.Height])
	t.levels[n.Height] = append(t.levels[n.Height], &n)
	return &n
}

func (t *tree) children(n *node) []*node {
	return lo.Map(n.Children, func(index, _ int) *node { return t.levels[n.Height-1][index] })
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
	for _, level := range t.levels {
		if err := t.embed(ctx, level); err != nil {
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
	changed := unstored(slices.Concat(b.levels...))
	if len(changed) == 0 && !b.rebuilt {
		return ctx.Err()
	}
	var c base.Change
	if b.rebuilt {
		c.Clear(nodeKind)
	}
	for _, n := range changed {
		c.Put(nodeKind, n.name(), n)
		n.stored = true
	}
	c.Put(styleKind, "", b.style)
	c.Clear(draftKind)
	return b.file.Commit(ctx, &c)
}

func unstored(nodes []*node) []*node {
	return lo.Reject(nodes, func(n *node, _ int) bool { return n.stored })
}

// sessionGap is the silence that parts messages which name no session.
const sessionGap = 6 * time.Hour

// pairsOf joins each message to its predecessor in the same session, by time and
// then by arrival. A message with no neighbour stands alone; a blank one is left out.
func pairsOf(turns []memory.Turn) []node {
	type message struct {
		position int
		session  string
		at       time.Time
	}
	var messages []message
	latest := map[string]time.Time{}
	for position, turn := range turns {
		// An undated message stays behind the one that it came after.
		if !turn.At.IsZero() {
			latest[turn.SessionKey()] = turn.At
		}
		if strings.TrimSpace(turn.Content()) != "" {
			messages = append(messages, message{position, turn.SessionKey(), latest[turn.SessionKey()]})
		}
	}
	slices.SortStableFunc(messages, func(a, b message) int { return a.at.Compare(b.at) })

	var all []node
	last, paired := map[string]message{}, map[int]bool{}
	for _, m := range messages {
		pair := node{Turns: []int{m.position}}
		before, ok := last[m.session]
		if turn := turns[m.position]; ok && !turn.AfterGap && (turn.Session != "" || m.at.Sub(before.at) <= sessionGap) {
			pair.Turns, paired[before.position] = []int{before.position, m.position}, true
		}
		all, last[m.session] = append(all, pair), m
	}
	return slices.DeleteFunc(all, func(n node) bool { return len(n.Turns) == 1 && paired[n.Turns[0]] })
}

// missing returns the pairs that the tree lacks, earliest first.
func (t *tree) missing() []node {
	ends := func(n node) [2]int { return [2]int{n.Turns[0], n.Turns[len(n.Turns)-1]} }
	held := lo.KeyBy(t.level(pairs), func(n *node) [2]int { return ends(*n) })
	return slices.DeleteFunc(pairsOf(t.turns), func(n node) bool { return held[ends(n)] != nil })
}

// earlier orders the positions of turns by time, then by arrival.
func (t *tree) earlier(a, b int) int {
	return cmp.Or(t.turns[a].At.Compare(t.turns[b].At), cmp.Compare(a, b))
}

// messagesOf returns the positions of the pairs' messages, in order and once each.
func (t *tree) messagesOf(pairs []*node) []int {
	positions := lo.FlatMap(pairs, func(pair *node, _ int) []int { return pair.Turns })
	slices.SortFunc(positions, t.earlier)
	return slices.Compact(positions)
}

// pairText joins a pair's messages as the original does, with who spoke and when.
func (t *tree) pairText(pair *node, words func(memory.Turn) string) string {
	lines := lo.Map(base.Pick(t.turns, pair.Turns), func(turn memory.Turn, _ int) string { return label(turn) + words(turn) })
	return strings.Join(lines, " --- ")
}

func label(turn memory.Turn) string {
	const nameTokens = 50
	speaker := cmp.Or(excerpt.Focus(turn.Speaker, nil, nameTokens), "Someone")
	if turn.At.IsZero() {
		return speaker + ": "
	}
	return speaker + " (" + excerpt.Date(turn.At) + "): "
}

const (
	// windowBytes fit the window of a small sentence encoder.
	windowBytes = 1000
	bagWidth    = 2048
)

// embed gives vectors to nodes of one level. An extract's is the mean of its
// children's, so that what it leaves out still guides the descent.
func (t *tree) embed(ctx context.Context, nodes []*node) error {
	passages := lo.Map(nodes, func(n *node, _ int) []string { return t.passages(n) })
	vectors, err := t.file.Embed(ctx, slices.Concat(passages...))
	if err != nil {
		return err
	}
	for i, texts := range passages {
		parts := vectors[:len(texts)]
		if len(texts) == 0 {
			parts = vectorsOf(t.children(nodes[i]))
		} else if t.file.Embedder() == nil {
			parts = lo.Map(texts, func(text string, _ int) []float32 { return bagOfWords(text) })
		}
		nodes[i].vector, vectors = mean(parts), vectors[len(texts):]
	}
	return nil
}

// passages returns the texts whose mean vector is a node's.
func (t *tree) passages(n *node) []string {
	switch {
	case n.Height > pairs && t.Extractive:
		return nil
	case n.Height > pairs:
		return pieces(n.Text, windowBytes)
	case t.EmbedPairs:
		return pieces(t.pairText(n, t.embedded), windowBytes)
	}
	return lo.FlatMap(base.Pick(t.turns, n.Turns), func(turn memory.Turn, _ int) []string {
		return pieces(turn.Speaker+": "+t.embedded(turn), windowBytes)
	})
}

// embedded is the part of a message that its vector stands for. An assistant's
// replies are most of a history's text, and name their subject at the start.
func (t *tree) embedded(turn memory.Turn) string {
	if t.ReplyWords == 0 || !turn.ByAssistant() {
		return turn.Content()
	}
	return strings.Join(lo.Take(strings.Fields(turn.Content()), t.ReplyWords), " ")
}

// bagOfWords hashes a text's stems into a vector. It compares sentences for an
// extract, and stands in for the embedder if there is none.
func bagOfWords(text string) []float32 {
	vector := make([]float32, bagWidth)
	for _, term := range english.Terms(text) {
		hash := fnv.New32a()
		hash.Write([]byte(term))
		vector[hash.Sum32()%bagWidth] = 1
	}
	return unit(vector)
}

func vectorsOf(nodes []*node) [][]float32 {
	return lo.Map(nodes, func(n *node, _ int) []float32 { return n.vector })
}

func sum(vectors [][]float32) []float32 {
	total := make([]float32, len(vectors[0]))
	for _, v := range vectors {
		vek32.Add_Inplace(total, v)
	}
	return total
}

// mean returns the vectors' common direction, at unit length.
func mean(vectors [][]float32) []float32 { return unit(sum(vectors)) }

func unit(v []float32) []float32 {
	if length := vek32.Norm(v); length > 0 {
		vek32.DivNumber_Inplace(v, length)
	}
	return v
}

// nearest returns the first of the candidates that is closest to v, and its cosine.
func nearest(v []float32, candidates [][]float32) (index int, cosine float32) {
	for i, candidate := range candidates {
		if c := vek32.Dot(v, candidate); i == 0 || c > cosine {
			index, cosine = i, c
		}
	}
	return index, cosine
}

// pieces cuts a text into about equal parts of at most limit bytes, at spaces
// where it can. None is blank.
func pieces(text string, limit int) []string {
	var parts []string
	for text = strings.TrimSpace(text); len(text) > limit; {
		end := len(text) / (len(text)/limit + 1)
		if space := strings.IndexAny(text[end:limit], " \n"); space >= 0 {
			end += space
		} else if space := strings.LastIndexAny(text[:end], " \n"); space > end/2 {
			end = space
		}
		for back := 1; back < utf8.UTFMax && !utf8.RuneStart(text[end]); back++ {
			end--
		}
		parts, text = append(parts, text[:end]), strings.TrimSpace(text[end:])
	}
	if text != "" {
		parts = append(parts, text)
	}
	return parts
}
