package nemori

import (
	"errors"
	"fmt"
	"slices"
)

// The ways to divide a conversation into episodes.
const (
	ByBatch    = "batch"    // group a batch of messages at once, as the full version does
	ByBoundary = "boundary" // judge each arrival, as the first version does
)

// The ways to rank episodes and statements.
const (
	Hybrid = "hybrid" // vectors and BM25, fused by rank
	Vector = "vector"
	BM25   = "bm25"
)

// Config holds the method's constants. Start from [Default].
type Config struct {
	Writing
	Ranking string `json:"ranking"`
	// Statements is how many a search returns beside its episodes.
	Statements int `json:"statements"`
	// VerbatimEpisodes is how many of the best episodes are shown with their messages.
	VerbatimEpisodes int `json:"verbatim_episodes"`
}

// Writing holds the constants that decide what is stored.
type Writing struct {
	Segmenter string `json:"segmenter"`
	// SegmentFrom is the fewest messages that [ByBatch] divides by topic.
	SegmentFrom int `json:"segment_from"`
	// No episode exceeds MaxEpisode messages or spans a silence over GapMinutes.
	MaxEpisode int `json:"max_episode"`
	GapMinutes int `json:"gap_minutes"`

	// Merge joins episodes of the same event. The local role does so from MergeCosine up.
	Merge       bool    `json:"merge"`
	MergeCosine float64 `json:"merge_cosine"`

	// Semantic draws statements. The local role takes one as predicted from PredictedCosine up.
	Semantic        bool    `json:"semantic"`
	PredictedCosine float64 `json:"predicted_cosine"`
	// From DuplicateCosine up, a statement that adds no word to an earlier one repeats it.
	DuplicateCosine float64 `json:"duplicate_cosine"`
}

// Default is the full version with its library's ranking.
func Default() Config {
	return Config{
		Ranking: Hybrid, Statements: 20, VerbatimEpisodes: 2,
		Writing: Writing{
			Segmenter: ByBatch, SegmentFrom: 20, MaxEpisode: 25, GapMinutes: 30,
			Merge: true, MergeCosine: 0.9, Semantic: true, PredictedCosine: 0.8, DuplicateCosine: 0.85,
		},
	}
}

// Validate reports a setting that is out of range.
func (c Config) Validate() error {
	const year = 366 * 24 * 60
	cosines := []float64{c.MergeCosine, c.PredictedCosine, c.DuplicateCosine}
	switch {
	case c.Segmenter != ByBatch && c.Segmenter != ByBoundary:
		return fmt.Errorf("unknown segmenter %q; the choices are %s, %s", c.Segmenter, ByBatch, ByBoundary)
	case !slices.Contains([]string{Hybrid, Vector, BM25}, c.Ranking):
		return fmt.Errorf("unknown ranking %q; the choices are %s, %s, %s", c.Ranking, Hybrid, Vector, BM25)
	case c.MaxEpisode < 2 || c.MaxEpisode > batchSize:
		return fmt.Errorf("max_episode must be from 2 to %d", batchSize)
	case c.GapMinutes < 1 || c.GapMinutes > year:
		return fmt.Errorf("gap_minutes must be from 1 to %d", year)
	case min(c.SegmentFrom, c.Statements, c.VerbatimEpisodes) < 0:
		return errors.New("segment_from, statements and verbatim_episodes cannot be negative")
	case !(slices.Min(cosines) > 0 && slices.Max(cosines) <= 1):
		return errors.New("merge_cosine, predicted_cosine and duplicate_cosine must be above 0 and at most 1")
	}
	return nil
}
