package memory

import (
	"strings"
	"time"
)

// A Fact is an atomic statement drawn from a turn.
type Fact struct {
	Subject   string `json:"subject"`
	Predicate string `json:"predicate"`
	Object    string `json:"object,omitempty"`
	// Time is when the event happened, as precise as the words allow: 2024,
	// 2024-03, 2024-03-04, 2024-03-04T09:15, or two of those joined by a slash.
	Time string `json:"time,omitempty"`
	// TimeText is the phrase that Time was resolved from, such as "last week".
	TimeText string `json:"time_text,omitempty"`
}

// Statement is the fact without its time.
func (f Fact) Statement() string {
	return strings.TrimSpace(f.Subject + " " + f.Predicate + " " + f.Object)
}

// String is the statement with its time, as the Python EviMem displays it.
func (f Fact) String() string {
	switch {
	case f.Time != "":
		return f.Statement() + " (time: " + f.Time + ")"
	case f.TimeText != "":
		return f.Statement() + " (time_ref: " + f.TimeText + ")"
	}
	return f.Statement()
}

// Evidence is one thing that a search found, with the turns behind it.
type Evidence struct {
	ID    string // stable within the store
	Facts []Fact // what the store drew from the turns; may be empty
	Turns []Turn // the verbatim sources

	// Text is the store's own telling, such as a narrative or a summary. A chat
	// model reads it in place of Turns, or beside them if Verbatim is set.
	Text     string
	At       time.Time // the day that Text belongs to; zero means the first turn's
	Verbatim bool

	// Previous is the turn just before Turns in the same session, if any. A
	// reply often makes sense only beside the question that prompted it.
	Previous *Turn
	// Position orders evidence as it occurred in the conversation.
	Position int
	// Positions gives one for each of Turns. It may be nil if they are consecutive.
	Positions []int

	// Score ranks evidence found for the same query; higher is better. It lies
	// between 0 and 1 for the hybrid search, where it is a share of the whole.
	Score float64
	// Linked marks evidence that came along an edge rather than as a hit.
	Linked bool
	// Match says how well the evidence fits the query, if the search can tell.
	Match *Match
}

// PositionOf returns the position of Turns[i] in the conversation.
func (e Evidence) PositionOf(i int) int {
	if i < len(e.Positions) {
		return e.Positions[i]
	}
	return e.Position + i
}

// A Match holds measures of fit that mean the same from one query to the next.
type Match struct {
	// Topic is what Score would be had the query named nobody.
	Topic float64
	// Coverage is the share of the query's words that the evidence or its
	// previous turn holds, with rarer words counting for more.
	Coverage float64
	// Relevance is the cross-encoder's logit, if Reranked.
	Relevance float64
	Reranked  bool
}

// Sources returns the distinct turns behind the evidence, in the same order.
func Sources(evidence []Evidence) []Turn {
	var turns []Turn
	seen := map[string]bool{}
	for _, e := range evidence {
		for _, t := range e.Turns {
			if !seen[t.ID] {
				seen[t.ID] = true
				turns = append(turns, t)
			}
		}
	}
	return turns
}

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
	Approximate bool   // worked out rather than stated, or not sure
	Tier        Tier
	Confidence  float64 // from 0 to 1

	Evidence []Evidence // all that was pooled, best first, also when abstaining
	Shown    int        // the answer was written from Evidence[:Shown]
	Cited    int        // and rests on Evidence[:Cited]; 0 if its writer did not say
	// ContextTokens is the size of the evidence within the budget, if it was measured.
	ContextTokens int

	Temporal bool     // the question asks about time
	Entities []string // whom and what the question names
	Chain    []string // reasoning steps, if any
	Rounds   []Round
	Stop     string // why the searching ended

	RetrievalTime, AnswerTime time.Duration
}

// A Move is a kind of search.
type Move string

// The moves. All but the first two can find what a search for the question cannot.
const (
	MoveQuestion Move = "question" // the question as asked
	MoveReworded Move = "reworded" // a new query, as in the paper
	MovePart     Move = "part"     // the part of the question that has no evidence yet, alone
	MoveAfter    Move = "after"    // what came after a hit: its reply, a correction, a new value
	MovePeriod   Move = "period"   // only what was said in a period
	MoveSpeaker  Move = "speaker"  // only what one speaker said
	MoveName     Move = "name"     // a name or thing that the evidence revealed
	MoveLinked   Move = "linked"   // the turns that the store links to a hit
	MoveMore     Move = "more"     // more of the same kind, without what is in hand
)

// A Search is one query of a round.
type Search struct {
	Move  Move
	Query Query
	Found []Evidence // linked evidence included
}

// A Round is one pass of searching and judging.
type Round struct {
	Query    string // the text of its last search
	TopK     int
	Searches []Search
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
