// Package datasets is the form that every benchmark is read into. Memory
// systems never import it: they get a sample's turns and a case's question,
// and nothing else.
package datasets

import (
	"strings"

	"github.com/evimem-go/evimem/memory"
)

// A File is what was read from a benchmark's file.
type File struct {
	Samples []Sample
	// Warnings say why scores on this file may not compare with published ones.
	Warnings []string
}

// A Sample is one conversation with the questions asked about it.
type Sample struct {
	ID     string        // names its memory, so it tells nothing of the gold
	Turns  []memory.Turn // in the order spoken; nil if streamed, see [Sample.History]
	Stream *Stream
	Cases  []Case
}

// A Case is one question with what is known about its answer.
type Case struct {
	ID       string // such as conv-26:12
	Question memory.Question
	Gold     Gold
}

// A Category is a kind of question.
type Category struct {
	ID   string // as --category takes it, such as 2
	Name string // such as temporal; empty if ID says it all
}

func (c Category) String() string { return strings.TrimSpace(c.ID + " " + c.Name) }

// A Rule says when an answer is right, in a benchmark that has one for each
// kind of question. The zero Rule leaves it to the judge.
type Rule string

// LongMemEval's rules.
const (
	Whole      Rule = "whole"      // it holds all of the gold
	OffByOne   Rule = "off-by-one" // likewise, but a count of days, weeks or months may be one out
	Updated    Rule = "updated"    // it holds the newest value, beside older ones or not
	Preference Rule = "preference" // it uses what the user told of themself; the gold is a rubric
)

// Gold is what scoring needs and a memory system must never see.
type Gold struct {
	Answer       string // empty if Unanswerable
	Numeric      bool   // the data file gives Answer as a number
	Unanswerable bool   // the right reply is to abstain
	Trap         string // the tempting wrong answer to an unanswerable question
	Category     Category
	Turns        []string // the evidence, as IDs of turns that exist
	Sessions     []string // the evidence sessions, if the data names them apart from Turns
	Rule         Rule
	Why          string // the reason that the question is unanswerable, if the data gives one
}
