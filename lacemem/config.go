package lacemem

import (
	"fmt"

	"github.com/evimem-go/evimem/internal/search"
)

// The methods of search.
const (
	MethodHybrid  = "hybrid"   // turns, by every signal that there is
	MethodTuples  = "tuples"   // tuples by cosine, as in the paper and the Python version
	MethodRawBM25 = "raw-bm25" // turns by BM25 alone: the paper's ablation of the Index layer
)

// SearchConfig says how a memory is searched. It has no bearing on what is stored.
type SearchConfig struct {
	Method string `json:"method" yaml:"method"`
	// Edges follows the Edge layer one hop from each hit.
	Edges bool `json:"edges" yaml:"edges"`
	// MinCosine is the least cosine of a hit under MethodTuples; -1 admits all.
	MinCosine float64 `json:"min_cosine" yaml:"min_cosine"`
	// MinEdgeWeight is the least weight of an edge that is followed.
	MinEdgeWeight float64 `json:"min_edge_weight" yaml:"min_edge_weight"`
	// Hybrid switches the signals of MethodHybrid.
	Hybrid HybridConfig `json:"hybrid" yaml:"hybrid"`
}

// HybridConfig has a switch for each signal of [MethodHybrid]: Keywords, Dense,
// Facts, Speaker, Dates, Neighbours, Session, Priors and Feedback. Its
// RerankDepth is how many of the best turns the cross-encoder reads.
type HybridConfig = search.Config

// DefaultSearch is the search that finds the most evidence.
func DefaultSearch() SearchConfig {
	config := PaperSearch()
	config.Method = MethodHybrid
	return config
}

// PaperSearch is the published search: the nearest tuples and their neighbours.
func PaperSearch() SearchConfig {
	return SearchConfig{Method: MethodTuples, Edges: true, MinCosine: -1, MinEdgeWeight: 0.5, Hybrid: search.Default()}
}

// ReferenceSearch is the Python version's search, which has a cosine floor.
func ReferenceSearch() SearchConfig {
	config := PaperSearch()
	config.MinCosine = 0.5
	return config
}

// Validate reports a setting that is out of range.
func (c SearchConfig) Validate() error {
	switch {
	case c.Method != MethodHybrid && c.Method != MethodTuples && c.Method != MethodRawBM25:
		return fmt.Errorf("the search method %q is none of %s, %s and %s", c.Method, MethodHybrid, MethodTuples, MethodRawBM25)
	case !(c.MinCosine >= -1 && c.MinCosine <= 1):
		return fmt.Errorf("min_cosine is %v; it must be from -1 to 1", c.MinCosine)
	case !(c.MinEdgeWeight >= 0 && c.MinEdgeWeight <= 1):
		return fmt.Errorf("min_edge_weight is %v; it must be from 0 to 1", c.MinEdgeWeight)
	case c.Method == MethodHybrid:
		return c.Hybrid.Validate()
	}
	return nil
}
