// Package dumf keeps a conversation in two append-only channels: the raw
// exchanges, and short facts that entity triples tie together. A search draws on
// both, by vector, keyword and graph, and labels the versions of a changed fact.
//
// The method is DuMF-Agent (github.com/leyulv-wang/long_memory_agent).
package dumf

import (
	"context"
	"fmt"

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
	// Writer draws the facts and triples, and Expander widens queries. Rules stand
	// in for either if it has no chat model.
	Writer, Expander model.Caller
}

// A fact is one sentence of the consolidated channel, as one session gave it.
type fact struct {
	Text       string      `json:"text"`
	Parts      memory.Fact `json:"parts"` // with the event's date, if the words give one
	Turns      []int       `json:"turns"` // positions, in order
	Confidence float64     `json:"confidence"`
	// KeywordsOnly spares the embedder a fact.
	KeywordsOnly bool `json:"keywords_only,omitempty"`
}

// states is the predicate of a fact that is a whole sentence, with its speaker as the subject.
const states = "states that"

type entity struct {
	Name        string `json:"name"`
	Type        string `json:"type"`
	Description string `json:"description,omitempty"`
}

const person = "person"

type triple struct {
	Subject    string  `json:"subject"`
	Relation   string  `json:"relation"`
	Object     string  `json:"object"`
	Confidence float64 `json:"confidence"`
	Facts      []int   `json:"facts"` // those of its record that it is linked to
}

// A record is what was drawn from a chunk or, consolidated, from a session.
type record struct {
	Facts    []fact   `json:"facts"`
	Entities []entity `json:"entities"`
	Triples  []triple `json:"triples"`
}

// A writer fills the roles of the write path.
type writer interface {
	// extract reads a chunk of consecutive turns.
	extract(ctx context.Context, chunk []int) (record, error)
	// passages returns the texts whose mean vector stands for an exchange.
	passages(unit []int) []string
}

type dumf struct {
	file     *base.File
	config   Config
	writer   writer
	expander model.Caller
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
	f, err := base.Open(ctx, path, "dumf", fmt.Sprintf("format %d, %s", format, author), o.Options)
	if err != nil {
		return nil, err
	}
	d := &dumf{file: f, config: o.Config, writer: local{f}, expander: o.Expander}
	if o.Writer.Chat != nil {
		d.writer = chat{f, o.Writer}
	}
	return base.NewStore(f, base.Method{Build: d.build, Load: d.load}), nil
}
