package memory

import "time"

// NotMentioned is the text of every abstention.
const NotMentioned = "Not mentioned"

// A Tier says how well evidence supports an answer.
type Tier string

// The tiers, from best to worst.
const (
	Exact      Tier = "EXACT"      // the answer is stated
	Inferrable Tier = "INFERRABLE" // it can be worked out, in part or with common knowledge
	Partial    Tier = "PARTIAL"    // related, but not enough
	None       Tier = "NONE"       // nothing bears on the question
)

// An Answer is a system's reply with everything that led to it.
type Answer struct {
	Text        string // NotMentioned when abstaining; empty when told not to answer
	Abstained   bool
	Reason      string // one sentence on why it abstained
	Approximate bool   // inferred rather than stated
	Tier        Tier
	Confidence  float64 // from 0 to 1

	Evidence []Evidence // all that was pooled, best first, also when abstaining
	Shown    int        // the answer was written from Evidence[:Shown]
	// ContextTokens is the size of the evidence within the budget, if it was measured.
	ContextTokens int

	Temporal bool     // the question asks about time
	Entities []string // whom and what the question names
	Chain    []string // reasoning steps, if any
	Rounds   []Round
	Stop     string // why the searching ended

	RetrievalTime, AnswerTime time.Duration
}

// A Round is one pass of searching and judging.
type Round struct {
	Query string
	TopK  int

	// What each search returned, linked evidence included. Anchor is empty
	// unless the question was searched for beside a different query.
	Anchor, Found []Evidence
	// Pool is all the evidence so far, best first.
	Pool []Evidence

	Tier       Tier
	Confidence float64 // after calibration
	Missing    string  // the diagnosis, in words
	Strategy   string  // how the next query was to be written, if there was one

	// The requests and replies of chat roles; empty for local ones.
	Assessment, Refinement Exchange
}

// An Exchange is one request to a chat model and its reply.
type Exchange struct {
	Prompt, Response string
}
