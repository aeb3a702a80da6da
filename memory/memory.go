// Package memory is the vocabulary that every memory system shares.
//
// A [System] is a [Store], which keeps turns and finds evidence, plus a
// [Strategy], which turns a question into searches and an answer. No type here
// has room for a benchmark's gold answer, category or evidence labels, so a
// system cannot be handed them.
package memory

import (
	"context"
	"fmt"
	"strings"
	"time"
)

// A Question is what a system is asked.
type Question struct {
	Text string
	At   time.Time // when it is asked; zero if unknown
	// Asker is the speaker whom "I" stands for; empty if unknown.
	Asker string

	Filter // narrows every search that is made for the question
}

// Query is the search for a text on the question's behalf.
func (q Question) Query(text string, limit int) Query {
	return Query{Text: text, At: q.At, Asker: q.Asker, Limit: limit, Filter: q.Filter}
}

// A Query is one search.
type Query struct {
	Text  string
	At    time.Time // as in [Question]
	Asker string    // as in [Question]
	Limit int       // how many hits to return, not counting linked evidence

	// Like holds the IDs of earlier evidence, best first, when the search goes on
	// from it. Follow says where: [MoveAfter], [MoveLinked], or else to more of the
	// same kind. Under MoveAfter the examples are among the hits, with new scores.
	// A store that cannot do so ignores both.
	Like   []string
	Follow Move

	// Around is the ID of a turn to read around, in place of a search for Text.
	// The hits are that turn and the others of its session, nearest first, and
	// the earlier of two as near. An unknown ID finds nothing.
	Around string

	Filter
}

// String tells the query in words, for a trace.
func (q Query) String() string {
	parts := []string{"“" + q.Text + "”"}
	if q.Around != "" {
		parts[0] = "around " + q.Around
	}
	add := func(label string, values []string) {
		if len(values) > 0 {
			parts = append(parts, label+" "+strings.Join(values, ", "))
		}
	}
	if len(q.Like) > 0 {
		parts = append(parts, fmt.Sprintf("from %d already found", len(q.Like)))
	}
	add("said by", q.Speakers)
	if !q.Since.IsZero() {
		add("since", []string{q.Since.Format(time.DateOnly)})
	}
	if !q.Until.IsZero() {
		add("until", []string{q.Until.Format(time.DateOnly)})
	}
	if len(q.Exclude) > len(q.Like) {
		parts = append(parts, fmt.Sprintf("without the %d found before", len(q.Exclude)))
	}
	return strings.Join(parts, "; ")
}

// A Retriever finds evidence. It is safe for concurrent use.
type Retriever interface {
	// Retrieve returns the hits, best first, followed by any linked evidence.
	// Finding nothing is not an error; a failed model call is.
	Retrieve(context.Context, Query) ([]Evidence, error)
}

// A RetrieverFunc is a function that serves as a [Retriever].
type RetrieverFunc func(context.Context, Query) ([]Evidence, error)

// Retrieve calls f.
func (f RetrieverFunc) Retrieve(ctx context.Context, q Query) ([]Evidence, error) { return f(ctx, q) }

// A Store keeps one conversation.
type Store interface {
	Retriever
	// Add stores the turns whose IDs are new. Adding them again changes nothing.
	Add(context.Context, []Turn) error
	Close() error
}

// A Strategy answers a question from what a Retriever finds. A failure is an
// error, never an abstention.
type Strategy func(context.Context, Retriever, Question) (Answer, error)

// A System remembers one conversation and answers questions about it.
type System interface {
	// Add stores the turns whose IDs are new. Adding them again changes nothing.
	Add(context.Context, []Turn) error
	// Ask is safe for concurrent use.
	Ask(context.Context, Question) (Answer, error)
	Close() error
}

// NewSystem pairs a store with a strategy. Closing the system closes the store.
func NewSystem(store Store, strategy Strategy) System {
	return system{store, strategy}
}

type system struct {
	Store
	strategy Strategy
}

func (s system) Ask(ctx context.Context, q Question) (Answer, error) {
	return s.strategy(ctx, s.Store, q)
}

// A MismatchError says that a store's file was built from other data or in
// another way, so that using it would give stale or meaningless results.
type MismatchError struct {
	Path          string
	What          string // "data", "embedder", "extractor" or "settings"
	Stored, Given string
}

func (e *MismatchError) Error() string {
	switch e.What {
	case "data":
		return e.Path + " was built from other data"
	case "settings": // phrases, unlike the names of models
		return fmt.Sprintf("%s was built with the settings %q, not %q", e.Path, e.Stored, e.Given)
	}
	return fmt.Sprintf("%s was built with the %s %s, not %s", e.Path, e.What, e.Stored, e.Given)
}
