package lacemem

import (
	"context"

	"github.com/evimem-go/evimem/memory"
)

// A Tuple is a row of the Index layer: one fact and the turn that states it.
type Tuple struct {
	memory.Fact
	TurnID string
	// Kind is the Python version's memory_type, such as "episodic" for an event
	// and "semantic" for a lasting state. Empty is stored as "other".
	Kind string
	// SubjectType and ObjectType, such as "person", may be empty.
	SubjectType, ObjectType string
}

// A Batch is a run of consecutive turns to extract from. It may span sessions.
type Batch struct {
	Context  []memory.Turn // the turns just before; not extracted from
	Turns    []memory.Turn
	Speakers []string // those of Turns and of the 100 turns before
}

// An Extractor draws tuples from turns. It is safe for concurrent use.
type Extractor interface {
	// Name changes whenever the same turns would give other tuples.
	Name() string
	// Extract returns the tuples of the batch's turns. Having none is not an
	// error; a failed model call is. A tuple that lacks a subject or a predicate,
	// or names a turn outside Turns, is dropped and counted by the memory.
	Extract(context.Context, Batch) ([]Tuple, error)
}
