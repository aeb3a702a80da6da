package dumf

import "errors"

// Config holds the constants of the read path. None changes what is stored.
// Start from [Default].
type Config struct {
	// How many facts are taken by vector, by keyword, and along the graph.
	VectorFacts  int `json:"vector_facts"`
	KeywordFacts int `json:"keyword_facts"`
	GraphFacts   int `json:"graph_facts"`
	// RawUnits is how many exchanges are taken. A question about order gets half as many again.
	RawUnits int `json:"raw_units"`
	// ExpandQuery adds related words to the keyword search.
	ExpandQuery bool `json:"expand_query"`
	// VersionOverlap is the share of words from which two facts are versions of one; 0 labels none.
	VersionOverlap float64 `json:"version_overlap"`
	// A score loses DayDecay for each day from the question, down to 85%, and
	// SessionDecay for each later session, down to 95%.
	DayDecay     float64 `json:"day_decay"`
	SessionDecay float64 `json:"session_decay"`
}

// Default has the constants of the published pipeline.
func Default() Config {
	return Config{
		VectorFacts: 100, KeywordFacts: 20, GraphFacts: 20, RawUnits: 10,
		ExpandQuery: true, VersionOverlap: 0.75, DayDecay: 0.005, SessionDecay: 0.001,
	}
}

// Validate reports a setting that is out of range.
func (c Config) Validate() error {
	switch {
	case min(c.VectorFacts, c.KeywordFacts, c.GraphFacts, c.RawUnits) < 0 || max(c.VectorFacts, c.KeywordFacts, c.GraphFacts, c.RawUnits) > 2000:
		return errors.New("vector_facts, keyword_facts, graph_facts and raw_units must be from 0 to 2000")
	case c.VectorFacts+c.KeywordFacts+c.RawUnits == 0:
		return errors.New("vector_facts, keyword_facts and raw_units are all 0, which leaves nothing to search")
	case !(min(c.VersionOverlap, c.DayDecay, c.SessionDecay) >= 0 && max(c.VersionOverlap, c.DayDecay, c.SessionDecay) <= 1):
		return errors.New("version_overlap, day_decay and session_decay must be from 0 to 1")
	}
	return nil
}
