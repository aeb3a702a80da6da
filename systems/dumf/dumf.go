// Package dumf keeps a conversation in two append-only channels: the raw
// exchanges, and short facts that entity triples tie together. A search draws on
// both, by vector, keyword and graph, and labels the versions of a changed fact.
//
// The method is DuMF-Agent (github.com/leyulv-wang/long_memory_agent).
package dumf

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
	// Writer draws the facts and triples, and Expander widens queries. Rules stand
	// in for either if it has no chat model.
	Writer, Expander model.Caller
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
	d, err := newDuMF(ctx, path, o)
	if err != nil {
		return nil, err
	}
	return d.store(), nil
}

func (d *dumf) store() *base.Store {
	return base.NewStore(d.file, base.Method{Build: d.build, Load: d.load})
}

func newDuMF(ctx context.Context, path string, o Options) (*dumf, error) {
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
	return d, nil
}
