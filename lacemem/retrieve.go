package lacemem

import (
	"context"
	"fmt"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Retrieve searches by the configured method. It sees every Add that has
// succeeded, in any process. While an Add of its own is running it takes in no new
// turns, except those of a large one, as soon as keywords can find them.
func (m *Memory) Retrieve(ctx context.Context, q memory.Query) (evidence []memory.Evidence, err error) {
	if err := m.beginEdgeLayer(ctx); err != nil {
		return nil, err
	}
	err = m.withView(ctx, func(r reading) (err error) {
		evidence, err = r.retrieve(q)
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, e := range evidence {
		if e.Previous != nil && !q.Passes(*e.Previous) {
			evidence[i].Previous = nil
		}
	}
	return evidence, nil
}

func (r reading) retrieve(q memory.Query) ([]memory.Evidence, error) {
	switch {
	case q.Around != "":
	case q.Limit <= 0 || strings.TrimSpace(q.Text) == "" || q.Follow == memory.MoveLinked && !r.opts.Search.Edges:
		return nil, nil
	case r.opts.Search.Method == MethodHybrid:
		return r.searchHybrid(q)
	}
	mask, err := r.index.Mask(q.Filter, r)
	switch {
	case err != nil:
		return nil, err
	case q.Around != "":
		centre, err := r.Find([]string{q.Around})
		if len(centre) == 0 {
			return nil, err
		}
		return r.withFacts(r.index.Order().Around(centre[0], q.Limit, mask.Has))
	case r.tuples != nil:
		return r.searchTuples(q, r.tuples.mask(mask))
	}
	// This is the search of a memory that has no Index layer, so it gives no facts.
	return r.evidence(search.TopScores(mask.Apply(r.turnWords.Scores(english.Terms(q.Text))), q.Limit))
}

// embedder returns the one whose vectors the view holds.
func (r reading) embedder() (model.Embedder, error) {
	pair, ok := r.opts.Embedder.(model.ByLanguage)
	if !ok || !model.SameSpace(r.meta.Embedder, pair.OtherName) {
		return r.opts.Embedder, nil
	}
	embedder, err := pair.Other(r.ctx)
	if embedder == nil && err == nil {
		err = fmt.Errorf("%s has the vectors of %s, which cannot be had", r.file.path, pair.OtherName)
	}
	return embedder, err
}

// embedQueries returns nil if there is no embedder or no vector to compare with.
// A failure is an error, never a quiet switch to keywords.
func (r reading) embedQueries(ctx context.Context, texts []string) ([][]float32, error) {
	if !r.withVectors || r.meta.Width == 0 {
		return nil, nil
	}
	embedder, err := r.embedder()
	if err != nil {
		return nil, err
	}
	vectors, err := embedTexts(ctx, embedder, model.ForQuery, texts)
	if err != nil {
		return nil, fmt.Errorf("embedding the query: %w", err)
	}
	if vectors[0] == nil {
		return nil, nil
	}
	// Every further query would be as wide.
	if err := r.file.checkWidth(r.meta, embedder, len(vectors[0])); err != nil {
		return nil, model.Fatal(err)
	}
	return vectors, nil
}

// searchHybrid serves MethodHybrid. A hit is a turn with all its tuples, which
// is where same-turn edges lead. Similarity edges are worked out as they are followed.
func (r reading) searchHybrid(q memory.Query) ([]memory.Evidence, error) {
	renaming := r
	renaming.named = r.people.namedIn(q.Text)
	hits, err := search.Searcher{
		Index: r.index, Store: renaming, Signs: r.signs, Embed: r.embedQueries, Reranker: r.opts.Reranker, Config: r.opts.Search.Hybrid,
	}.Search(r.ctx, q)
	if err != nil {
		return nil, err
	}
	turns := make([]search.Scored, len(hits))
	for i, hit := range hits {
		turns[i] = search.Scored{Index: hit.Document, Score: hit.Score}
	}
	evidence, err := r.withFacts(turns)
	for i := range evidence {
		evidence[i].Match = &hits[i].Match
	}
	return evidence, err
}

// evidence returns each turn with the one before it.
func (r reading) evidence(hits []search.Scored) ([]memory.Evidence, error) {
	var docs []int
	order := r.index.Order()
	for _, hit := range hits {
		before, ok := order.Beside(hit.Index, -1)
		if !ok {
			before = hit.Index
		}
		docs = append(docs, hit.Index, before)
	}
	turns, err := r.Turns(docs)
	if err != nil {
		return nil, err
	}
	var evidence []memory.Evidence
	for i, hit := range hits {
		turn, before := turns[2*i], turns[2*i+1]
		e := memory.Evidence{ID: turn.ID, Turns: []memory.Turn{*turn}, Position: order.Rank(hit.Index), Score: hit.Score}
		if before != turn {
			e.Previous = new(*before)
		}
		evidence = append(evidence, e)
	}
	return evidence, nil
}

// withFacts is evidence with all the facts of each turn.
func (r reading) withFacts(hits []search.Scored) ([]memory.Evidence, error) {
	evidence, err := r.evidence(hits)
	if err != nil {
		return nil, err
	}
	return evidence, r.read(func(tx *transaction) {
		for i, hit := range hits {
			evidence[i].Facts = tx.factsAt(r.index.Key(hit.Index))
		}
	})
}

// The methods of search.
const (
	MethodHybrid  = "hybrid"   // turns, by every signal that there is
	MethodTuples  = "tuples"   // tuples by cosine, as in the paper and the Python version
	MethodRawBM25 = "raw-bm25" // turns by BM25 alone: the paper's ablation of the Index layer
)

// SearchConfig says how a memory is searched.
type SearchConfig struct {
	Method string `json:"method" yaml:"method"`
	// Edges follows the Edge layer one hop from each hit.
	Edges bool `json:"edges" yaml:"edges"`
	// MinCosine is the least cosine of a hit under MethodTuples; -1 admits all.
	MinCosine float64 `json:"min_cosine" yaml:"min_cosine"`
	// MinEdgeWeight is the least weight of an edge that MethodTuples follows.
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
