// Package remo is David Shapiro's Rolling Episodic Memory Organizer: pairs of
// consecutive messages, clustered by meaning under a tree of summaries. A search
// descends from the top of the tree to the pairs.
package remo

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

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
	if err := opts.Config.Validate(); err != nil {
		return nil, err
	}
	recipe, err := opts.recipe()
	if err != nil {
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

func (o Options) recipe() (string, error) {
	c, summaries := o.Config, "extracts"
	if o.Writer.Chat != nil {
		hashes, err := model.PromptHashes(o.Writer.Overrides, Prompts())
		if err != nil {
			return "", err
		}
		summaries = fmt.Sprintf("%s (prompt %.12s)", o.Writer.Chat.Name(), hashes[promptName+".tmpl"])
	}
	return fmt.Sprintf("format %d, %s, cluster_size %d, attach_cosine %v, embed_pairs %t, reply_words %d",
		format, summaries, c.ClusterSize, c.AttachCosine, c.EmbedPairs, c.ReplyWords), nil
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
	old := s.tree.Load()
	b := &builder{config: s.opts.Config, tree: &tree{file: s.file, turns: s.file.Turns(), style: style{
		Extractive: s.opts.Writer.Chat == nil, EmbedPairs: s.opts.Config.EmbedPairs, ReplyWords: s.opts.Config.ReplyWords,
	}}}
	for _, level := range old.levels {
		b.levels = append(b.levels, slices.Clone(level))
	}
	var err error
	if b.writer, err = newWriter(ctx, s.file, s.opts.Writer); err != nil {
		return err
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
