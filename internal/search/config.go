package search

import (
	"errors"
	"fmt"
)

// Config switches the signals of the hybrid search on and off.
type Config struct {
	Keywords   bool `json:"keywords" yaml:"keywords"`     // BM25, and the share of the query's words found
	Dense      bool `json:"dense" yaml:"dense"`           // cosine of embeddings
	Facts      bool `json:"facts" yaml:"facts"`           // the same two over a document's facts
	Speaker    bool `json:"speaker" yaml:"speaker"`       // the query names who said it
	Dates      bool `json:"dates" yaml:"dates"`           // dates in the query, time phrases in the document
	Neighbours bool `json:"neighbours" yaml:"neighbours"` // the fit of the documents on either side
	Session    bool `json:"session" yaml:"session"`       // the fit of the whole session
	Priors     bool `json:"priors" yaml:"priors"`         // whether a document tells something, whatever the query
	// Feedback honours Query.Like.
	Feedback bool `json:"feedback" yaml:"feedback"`
	// RerankDepth is how many of the best candidates the cross-encoder reads.
	RerankDepth int `json:"rerank_depth" yaml:"rerank_depth"`
}

// Default has every signal on.
func Default() Config {
	return Config{
		Keywords: true, Dense: true, Facts: true, Speaker: true, Dates: true,
		Neighbours: true, Session: true, Priors: true, Feedback: true, RerankDepth: 20,
	}
}

// Validate reports a setting that is out of range.
func (c Config) Validate() error {
	if c.RerankDepth < 0 || c.RerankDepth > shortlistSize {
		return fmt.Errorf("rerank_depth is %d; it must be from 0 to %d", c.RerankDepth, shortlistSize)
	}
	if !c.Keywords && !c.Dense {
		return errors.New("keywords and dense are both off, which leaves nothing to search by")
	}
	return nil
}
