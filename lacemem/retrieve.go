package lacemem

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// Retrieve searches by the configured method. It sees every Add that has
// succeeded, in any process, except that it takes in no new turns while an Add of
// its own is running.
func (m *Memory) Retrieve(ctx context.Context, q memory.Query) ([]memory.Evidence, error) {
	s, err := m.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer m.mu.RUnlock()
	var evidence []memory.Evidence
	switch method := m.opts.Search.Method; {
	case q.Around != "":
		evidence = s.around(q)
	case q.Limit <= 0 || strings.TrimSpace(q.Text) == "":
	case method == MethodTuples:
		evidence, err = m.searchTuples(ctx, s, q)
	case method == MethodRawBM25:
		evidence = s.searchRaw(q)
	default:
		evidence, err = m.searchHybrid(ctx, s, q)
	}
	for i, e := range evidence {
		if e.Previous != nil && !q.Passes(*e.Previous) {
			evidence[i].Previous = nil
		}
	}
	return evidence, err
}

// around serves [memory.Query.Around].
func (s *snapshot) around(q memory.Query) []memory.Evidence {
	centre := slices.IndexFunc(s.turns, func(t memory.Turn) bool { return t.ID == q.Around })
	if centre < 0 {
		return nil
	}
	var evidence []memory.Evidence
	for _, hit := range s.order.Around(centre, q.Limit, s.turnMask(q.Filter).Has) {
		evidence = append(evidence, s.turnEvidence(hit.Index, hit.Score))
	}
	return evidence
}

func (s *snapshot) turnMask(filter memory.Filter) search.Mask {
	return search.NewMask(filter, len(s.turns), func(i int) memory.Turn { return s.turns[i] })
}

// index extends the index that the search needs.
func (s *snapshot) index(config SearchConfig, added growth) {
	switch config.Method {
	case MethodTuples:
		for i := added.firstTuple; i < len(s.tuples); i++ {
			s.tupleWords.add(i, s.tuples[i].Statement())
			s.edges = append(s.edges, nil)
		}
		for _, e := range added.edges {
			s.edges[e.a] = append(s.edges[e.a], neighbour{e.b, e.weight})
			s.edges[e.b] = append(s.edges[e.b], neighbour{e.a, e.weight})
		}
	case MethodRawBM25:
		for _, t := range s.turns[added.firstTurn:] {
			s.turnWords.Add(english.Terms(t.Speaker + "\n" + t.Text + "\n" + t.Caption))
		}
	default:
		s.extendHybrid(config, added)
	}
}

// embedQueries returns nil if there is no embedder or no vector to compare with.
// A failure is an error, never a quiet switch to keywords.
func (m *Memory) embedQueries(ctx context.Context, s *snapshot, texts []string) ([][]float32, error) {
	if !s.withVectors || s.meta.Width == 0 {
		return nil, nil
	}
	embedder, err := m.queryEmbedder(ctx, s)
	if err != nil {
		return nil, err
	}
	vectors, err := embedUnlessBlocked(ctx, embedder, model.ForQuery, texts)
	if err != nil {
		return nil, fmt.Errorf("embedding the query: %w", err)
	}
	if vectors[0] == nil {
		return nil, nil
	}
	// Every further query would be as wide.
	if err := m.file.checkWidth(s.meta, embedder, len(vectors[0])); err != nil {
		return nil, model.Fatal(err)
	}
	return vectors, nil
}

// searchRaw is the search of a memory that has no Index layer, so it gives no facts.
func (s *snapshot) searchRaw(q memory.Query) []memory.Evidence {
	var evidence []memory.Evidence
	for _, hit := range search.TopScores(s.turnMask(q.Filter).Apply(s.turnWords.Scores(english.Terms(q.Text))), q.Limit) {
		e := s.turnEvidence(hit.Index, hit.Score)
		e.Facts = nil
		evidence = append(evidence, e)
	}
	return evidence
}

// extendHybrid indexes what was appended to the snapshot. No search runs meanwhile.
func (s *snapshot) extendHybrid(config SearchConfig, added growth) {
	var docs []search.Document
	for i := added.firstTurn; i < len(s.turns); i++ {
		doc := search.Document{Turn: s.turns[i]}
		for _, t := range s.tuplesOf[i] {
			doc.Facts = append(doc.Facts, search.Fact{Fact: s.tuples[t].Fact, Row: t})
		}
		docs = append(docs, doc)
	}
	s.hybrid.Add(docs...)
	for _, e := range added.edges {
		if config.Edges && e.weight >= config.MinEdgeWeight {
			s.hybrid.Link(s.tuples[e.a].turn, s.tuples[e.b].turn)
		}
	}
}

// searchHybrid serves MethodHybrid. A hit is a turn with all its tuples, which
// is where same-turn edges lead; similarity edges are a signal of the ranking.
func (m *Memory) searchHybrid(ctx context.Context, s *snapshot, q memory.Query) ([]memory.Evidence, error) {
	hits, err := search.Searcher{
		Index:      s.hybrid,
		Embeddings: search.Embeddings{Documents: &s.turnVectors, Facts: &s.tupleVectors},
		Embed:      func(ctx context.Context, texts []string) ([][]float32, error) { return m.embedQueries(ctx, s, texts) },
		Reranker:   m.opts.Reranker,
		Config:     m.opts.Search.Hybrid,
	}.Search(ctx, q)
	if err != nil {
		return nil, err
	}
	evidence := make([]memory.Evidence, len(hits))
	for i, hit := range hits {
		evidence[i] = s.turnEvidence(hit.Document, hit.Score)
		evidence[i].Match = &hit.Match
	}
	return evidence, nil
}

// turnEvidence returns turn i with all its facts.
func (s *snapshot) turnEvidence(i int, score float64) memory.Evidence {
	e := s.evidence(s.turns[i].ID, i, score)
	for _, t := range s.tuplesOf[i] {
		e.Facts = append(e.Facts, s.tuples[t].Fact)
	}
	return e
}

func (s *snapshot) evidence(id string, turn int, score float64) memory.Evidence {
	e := memory.Evidence{ID: id, Turns: []memory.Turn{s.turns[turn]}, Position: s.order.Rank(turn), Score: score}
	if before, ok := s.order.Beside(turn, -1); ok {
		e.Previous = new(s.turns[before])
	}
	return e
}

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
