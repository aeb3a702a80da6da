// Package nemori cuts a conversation at its changes of topic and keeps each
// piece retold as a dated narrative, an episode. It then guesses each episode
// from the statements known so far, and keeps what the guess missed.
//
// The method is from "Nemori" (arXiv 2508.03341, github.com/nemori-ai/nemori).
package nemori

import (
	"context"
	"fmt"
	"strconv"

	"github.com/evimem-go/evimem/memory"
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

// An episode is a stretch of conversation, retold. It is dated by its first turn.
type episode struct {
	Title     string `json:"title"`
	Narrative string `json:"narrative"`
	Turns     []int  `json:"turns"` // positions, in order
	Serial    int    `json:"serial"`

	vector []float32
}

func (e episode) id() string   { return "episode-" + strconv.Itoa(e.Serial) }
func (e episode) text() string { return e.Title + "\n" + e.Narrative }

// A statement is a lasting fact. It is dated by the last turn that gave it.
type statement struct {
	Text  string        `json:"text"`
	Turns []int         `json:"turns"`
	Facts []memory.Fact `json:"facts,omitempty"` // its parts, if rules drew it
}

func statementID(i int) string { return "statement-" + strconv.Itoa(i) }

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
	return base.NewStore(f, base.Method{Build: n.build, Load: n.load}), nil
}

// records is all that is stored, with the vectors.
type records struct {
	episodes   []episode
	statements []statement
	known      *base.Index // of the statements
}

func (n *nemori) read(ctx context.Context) (r records, err error) {
	if r.episodes, err = base.Records[episode](ctx, n.file, "episode"); err != nil {
		return r, err
	}
	if r.statements, err = base.Records[statement](ctx, n.file, "statement"); err != nil {
		return r, err
	}
	if r.known, err = n.file.Index(ctx, textsOf(r.statements)); err != nil {
		return r, err
	}
	return r, n.embed(ctx, r.episodes)
}

func (n *nemori) embed(ctx context.Context, episodes []episode) error {
	texts := make([]string, len(episodes))
	for i, e := range episodes {
		texts[i] = n.writer.passage(e)
	}
	vectors, err := n.file.Embed(ctx, texts)
	for i, v := range vectors {
		episodes[i].vector = v
	}
	return err
}

func textsOf(statements []statement) []string {
	texts := make([]string, len(statements))
	for i, s := range statements {
		texts[i] = s.Text
	}
	return texts
}
