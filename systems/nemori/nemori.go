// Package nemori cuts a conversation at its changes of topic and keeps each
// piece retold as a dated narrative, an episode. It then guesses each episode
// from the statements known so far, and keeps what the guess missed.
//
// The method is from "Nemori" (arXiv 2508.03341, github.com/nemori-ai/nemori).
package nemori

import (
	"context"
	"fmt"

	"github.com/evimem-go/evimem/model"
	"github.com/evimem-go/evimem/systems/base"
	"github.com/evimem-go/evimem/systems/internal/dialogue"
)

// format is to be raised with any change of code that changes the records.
const format = 1

// Options say how a memory is built and searched.
type Options struct {
	base.Options
	Config Config
	// Writer fills the roles that build the memory. Without a chat model, rules do.
	Writer model.Caller
}

// A group is the turns of an episode to be.
type group struct {
	turns []int
	topic string
}

// A writer fills the roles of the write path.
type writer interface {
	// segment groups a run of turns by topic. It may leave some out.
	segment(ctx context.Context, run []int) ([]group, error)
	// boundaries is segment for turns that arrive one at a time.
	boundaries(ctx context.Context, run []int) ([]group, error)
	// narrate gives an episode its title and narrative.
	narrate(ctx context.Context, g group) (episode, error)
	// passage returns the text to embed for an episode.
	passage(e episode) string
	// sameEvent returns which of the candidates, nearest first, e continues, or -1.
	sameEvent(ctx context.Context, e episode, candidates []episode) (int, error)
	// merge gives one title and narrative for two episodes.
	merge(ctx context.Context, earlier, later episode) (episode, error)
	// learn returns what e says that the known statements do not foretell.
	learn(ctx context.Context, e episode, known []string) ([]statement, error)
}

type nemori struct {
	file   *base.File
	config Config
	writer writer
}

// Open opens or creates a memory. An empty path keeps it in memory.
func Open(ctx context.Context, path string, o Options) (*base.Store, error) {
	n, err := newNemori(ctx, path, o)
	if err != nil {
		return nil, err
	}
	return n.store(), nil
}

func (n *nemori) store() *base.Store {
	return base.NewStore(n.file, base.Method{Build: n.build, Load: n.load})
}

func newNemori(ctx context.Context, path string, o Options) (*nemori, error) {
	if err := o.Config.Validate(); err != nil {
		return nil, err
	}
	author, err := dialogue.Author(o.Writer, Prompts(), writingPrompts...)
	if err != nil {
		return nil, err
	}
	f, err := base.Open(ctx, path, "nemori", fmt.Sprintf("format %d, %s, %+v", format, author, o.Config.Writing), o.Options)
	if err != nil {
		return nil, err
	}
	n := &nemori{file: f, config: o.Config, writer: local{f, o.Config.Writing}}
	if o.Writer.Chat != nil {
		n.writer = chat{f, o.Config.Writing, o.Writer}
	}
	return n, nil
}
