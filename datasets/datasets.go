// Package datasets is the form that every benchmark is read into. Memory
// systems never import it: they get a sample's turns and a case's question,
// and nothing else.
package datasets

import "github.com/evimem-go/evimem/memory"

// A Sample is one conversation with the questions asked about it.
type Sample struct {
	ID    string
	Turns []memory.Turn // in the order spoken
	Cases []Case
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
	Name string // such as temporal
}

// Gold is what scoring needs and a memory system must never see.
type Gold struct {
	Answer       string // empty if Unanswerable
	Numeric      bool   // the data file gives Answer as a number
	Unanswerable bool   // the right reply is to abstain
	Trap         string // the tempting wrong answer to an unanswerable question
	Category     Category
	Turns        []string // the evidence, as IDs of turns that exist
}
