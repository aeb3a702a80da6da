// Package answer writes the reply to a question from evidence, with a chat
// model ([Chat]) or with rules and an in-process reader ([Local]).
package answer

import (
	"context"

	"github.com/evimem-go/evimem/memory"
)

// A Mode is the manner of answering that the evidence warrants.
type Mode string

// The modes, from the best evidence to the worst.
const (
	Direct     Mode = "direct"      // state it without hedging
	Inferred   Mode = "inferred"    // work it out; the answer is approximate
	BestEffort Mode = "best_effort" // give what there is
)

// A Request is all that an Answerer may use.
type Request struct {
	Question memory.Question
	Evidence []memory.Evidence // best first
	Entities []string          // whom and what the question names
	Temporal bool
	Mode     Mode
	Missing  string   // what the last verdict found lacking
	Chain    []string // reasoning steps made beforehand, if any

	// ContextTokens bounds the evidence in a chat request; 0 shows all of it.
	ContextTokens int
}

// A Result is an answer, or a refusal with its reason.
type Result struct {
	Text      string // short; empty if Abstained
	Abstained bool
	Reason    string   // one sentence, if Abstained
	Chain     []string // the steps behind Text, if it took any
	Shown     int      // it was written from Request.Evidence[:Shown]
}

// An Answerer writes answers. It is safe for concurrent use. A failed model
// call is an error, never an abstention.
type Answerer interface {
	Answer(context.Context, Request) (Result, error)
}
