// Package remo is David Shapiro's Rolling Episodic Memory Organizer: pairs of
// consecutive messages, clustered by meaning under a tree of summaries. A search
// descends from the top of the tree to the pairs.
//
// Adding turns rebuilds the tree or maintains it, whichever writes fewer
// summaries, so a tree that grew in small steps differs from one built at once.
//
// # Where we depart
//
//   - A search follows children from the top to the pairs, as the original's README
//     intends. Its code takes the best node of each whole level.
//   - The embedder and the answerer are the run's. The original has the Universal
//     Sentence Encoder, and answers no question.
//   - Messages are paired by time within a session, not by a directory's order. Six
//     hours of silence part those with no session, and a lone one is a pair of one.
//   - The prompt keeps speakers, dates and all scripts, and asks for names and numbers.
//   - Clusters go by cosine, not Euclidean distance, and large ones are parted again.
//   - A summary that is alone in its cluster keeps its text.
//   - Maintenance covers every level, not L3 alone.
//   - A model's error fails the build, and is never stored as a summary.
//   - The tree is one SQLite file, not a folder of files that can overwrite each other.
package remo

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/samber/lo"
	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
)

const (
	system = "remo"
	format = 1
)

// Options say how to open a store.
type Options struct {
	base.Options
	Config Config
	// Writer writes the summaries. Without a chat model they are extracts.
	Writer model.Caller
}

// A Store is a [memory.Store]. A new tree is built aside and swapped in, so
// searching and saving go on meanwhile, and a failure leaves the old one whole.
type Store struct {
	file *base.File
	opts Options
	tree atomic.Pointer[tree]

	saving, building sync.Mutex
}

// Open opens the store at path, or creates it. An empty path keeps it in memory.
func Open(ctx context.Context, path string, opts Options) (*Store, error) {
	recipe, err := opts.recipe()
	if err = cmp.Or(opts.Config.Validate(), err); err != nil {
		return nil, err
	}
	file, err := base.Open(ctx, path, system, recipe, opts.Options)
	if err != nil {
		return nil, err
	}
	t, err := loadTree(ctx, file)
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	s := &Store{file: file, opts: opts}
	s.tree.Store(t)
	return s, nil
}

func (o Options) recipe() (_ string, err error) {
	c, summaries := o.Config, "extracts"
	if o.Writer.Chat != nil {
		var hashes map[string]string
		hashes, err = model.PromptHashes(o.Writer.Overrides, Prompts())
		summaries = fmt.Sprintf("%s (prompt %.12s)", o.Writer.Chat.Name(), hashes[promptName+".tmpl"])
	}
	return fmt.Sprintf("format %d, %s, cluster_size %d, attach_cosine %v, embed_pairs %t, reply_words %d",
		format, summaries, c.ClusterSize, c.AttachCosine, c.EmbedPairs, c.ReplyWords), err
}

// Recipe says in words all that decides the tree, apart from the embedder.
func (s *Store) Recipe() string { return s.file.Recipe() }

// Save stores the turns whose IDs are new, and does nothing else: they cannot
// be found before the next [Store.Rebuild], [Store.Maintain] or [Store.Add].
func (s *Store) Save(ctx context.Context, turns []memory.Turn) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	return s.file.AddTurns(ctx, turns)
}

// SaveMessage is [Store.Save] for a message that has no ID. One that equals the
// last message in all three parts is taken for a retry, and dropped.
func (s *Store) SaveMessage(ctx context.Context, speaker, text string, at time.Time) error {
	s.saving.Lock()
	defer s.saving.Unlock()
	turns := s.file.Turns()
	if n := len(turns) - 1; n >= 0 && turns[n].Speaker == speaker && turns[n].Text == text && turns[n].At.Equal(at) {
		return nil
	}
	return s.file.AddTurns(ctx, []memory.Turn{{ID: rand.Text(), Speaker: speaker, Text: text, At: at}})
}

// Add saves the turns and makes all saved turns searchable, by rebuilding or by
// maintaining, whichever takes fewer summaries.
func (s *Store) Add(ctx context.Context, turns []memory.Turn) error {
	if err := s.Save(ctx, turns); err != nil {
		return err
	}
	return s.change(ctx, func(b *builder) error {
		missing := b.missing()
		if len(missing) > 0 && len(missing)*(b.config.ClusterSize-1) >= len(b.level(pairs))+len(missing) {
			return b.rebuild(ctx)
		}
		return b.maintain(ctx, missing)
	})
}

// Rebuild clusters and summarises all the pairs anew.
func (s *Store) Rebuild(ctx context.Context) error {
	return s.change(ctx, func(b *builder) error { return b.rebuild(ctx) })
}

// Maintain fits the pairs that the tree lacks into it, one by one.
func (s *Store) Maintain(ctx context.Context) error {
	return s.change(ctx, func(b *builder) error { return b.maintain(ctx, b.missing()) })
}

// change has work alter a copy of the tree, which is then stored and put in its place.
func (s *Store) change(ctx context.Context, work func(*builder) error) error {
	s.building.Lock()
	defer s.building.Unlock()
	c := s.opts.Config
	b := &builder{config: c, writer: s.opts.Writer, tree: &tree{file: s.file, turns: s.file.Turns()}}
	b.style = style{Extractive: b.writer.Chat == nil, EmbedPairs: c.EmbedPairs, ReplyWords: c.ReplyWords}
	for _, n := range slices.Concat(s.tree.Load().levels...) {
		b.add(*n)
	}
	if !b.Extractive {
		drafts, err := base.Records[draft](ctx, s.file, draftKind)
		if err != nil {
			return err
		}
		b.drafts = lo.KeyBy(drafts, func(d draft) string { return d.Key })
	}
	if err := work(b); err != nil {
		return err
	}
	if err := b.store(ctx); err != nil {
		return err
	}
	s.tree.Store(b.tree)
	return nil
}

// Close waits for a build that is under way, and releases the file.
func (s *Store) Close() error {
	s.building.Lock()
	defer s.building.Unlock()
	return s.file.Close()
}

// Config holds the method's settings. All but Beam decide the tree.
type Config struct {
	// ClusterSize is the mean number of a summary's children, and the most
	// nodes at the top. No summary has more than twice as many.
	ClusterSize int `json:"cluster_size"`
	// AttachCosine is what a new pair must exceed to join a summary. 0 sets it
	// by the embedder: halfway from the mean cosine of two pairs to 1.
	AttachCosine float64 `json:"attach_cosine"`
	// EmbedPairs embeds a pair's joined text, as the original does. Otherwise its
	// vector is the mean of its messages', which takes half the work.
	EmbedPairs bool `json:"embed_pairs"`
	// ReplyWords is how much of an assistant's message is embedded; 0 is all.
	ReplyWords int `json:"reply_words"`
	// Beam is how many summaries a search follows at each level.
	Beam int `json:"beam"`
}

// Default returns the settings that the command uses.
func Default() Config { return Config{ClusterSize: 5, ReplyWords: 50, Beam: 3} }

// Validate reports a setting that is out of range.
func (c Config) Validate() error {
	switch {
	case c.ClusterSize < 2 || c.ClusterSize > 1000:
		return errors.New("cluster_size must be from 2 to 1000")
	case !(c.AttachCosine >= 0 && c.AttachCosine <= 1):
		return errors.New("attach_cosine must be from 0 to 1")
	case c.ReplyWords < 0:
		return errors.New("reply_words cannot be negative")
	case c.Beam < 1:
		return errors.New("beam must be at least 1")
	}
	return nil
}

// A step is a node that a descent has reached.
type step struct {
	*node
	cosine float32
	from   *step // nil at the top
}

// descend follows the best beam nodes of each level to their children, and
// returns the pairs that it reaches, best first. It passes over the nodes with
// no turn beneath them that passes the query's filter.
func (t *tree) descend(ctx context.Context, q memory.Query, beam int) ([]*step, error) {
	if len(t.levels) == 0 {
		return nil, ctx.Err()
	}
	vector, err := t.file.EmbedQuery(ctx, q.Text)
	if t.file.Embedder() == nil {
		vector = bagOfWords(q.Text)
	}
	if err != nil || vector == nil || vek32.Norm(vector) == 0 {
		return nil, err
	}
	var reached []*step
	passing := base.NewMask(t.turns, q.Filter)
	visit := func(nodes []*node, from *step) {
		for _, n := range nodes {
			if t.leadsTo(n, passing) {
				reached = append(reached, &step{n, vek32.Dot(vector, n.vector), from})
			}
		}
	}
	visit(t.level(t.top()), nil)
	for height := t.top(); ; height-- {
		slices.SortFunc(reached, func(a, b *step) int { return cmp.Or(cmp.Compare(b.cosine, a.cosine), a.index-b.index) })
		if height == pairs {
			return reached, nil
		}
		followed := reached[:min(beam, len(reached))]
		reached = nil
		for _, s := range followed {
			visit(t.children(s.node), s)
		}
	}
}

// leadsTo reports whether a turn beneath a node passes.
func (t *tree) leadsTo(n *node, passing base.Mask) bool {
	return passing == nil || slices.ContainsFunc(n.Turns, passing.Has) ||
		slices.ContainsFunc(t.children(n), func(child *node) bool { return t.leadsTo(child, passing) })
}

// Retrieve returns the best of the pairs under the beam, which may be fewer than
// q.Limit, and then as linked evidence the summaries above them, lowest first.
func (s *Store) Retrieve(ctx context.Context, q memory.Query) ([]memory.Evidence, error) {
	return base.Search(ctx, s.file.Turns(), memory.RetrieverFunc(s.search), q)
}

func (s *Store) search(ctx context.Context, q memory.Query) ([]memory.Evidence, error) {
	steps, err := s.tree.Load().descend(ctx, q, s.opts.Config.Beam)
	steps = steps[:min(q.Limit, len(steps))]
	var found []memory.Evidence
	seen := map[*step]bool{nil: true}
	for i := 0; i < len(steps); i++ {
		at := steps[i]
		e := s.file.Evidence(at.name(), float64(max(at.cosine, 0)), slices.Concat(at.Turns, quoted(at.Quotes))...)
		e.Text, e.Linked, e.Previous = at.Text, at.Height > pairs, nil
		found = append(found, e)
		if !seen[at.from] {
			seen[at.from], steps = true, append(steps, at.from)
		}
	}
	return found, err
}

// Path returns the texts on the way to the pair that fits a query best: the
// summaries from the top down, then the pair. It is empty if the tree is.
func (s *Store) Path(ctx context.Context, query string) ([]string, error) {
	t := s.tree.Load()
	steps, err := t.descend(ctx, memory.Query{Text: query}, s.opts.Config.Beam)
	if len(steps) == 0 {
		return nil, err
	}
	texts := []string{t.pairText(steps[0].node, memory.Turn.Content)}
	for at := steps[0].from; at != nil; at = at.from {
		texts = append(texts, at.Text)
	}
	slices.Reverse(texts)
	return texts, nil
}
