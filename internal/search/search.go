package search

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed" // for the weights
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/samber/lo"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/fitted"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// The weights are written by scripts/fit.
//
//go:embed weights.json
var weightsJSON []byte

var models = fitted.MustParse(weightsJSON)

// Version changes with the fitted weights and the passages.
var Version = fmt.Sprintf("%.4x", sha256.Sum256(fmt.Append(nil, models, PassageVersion())))

// shortlistSize bounds the documents whose features are worked out, so that a
// large memory costs little more than its scans.
const shortlistSize = 1000

// A Store holds what an index leaves out. Documents are known by their order in the index.
type Store interface {
	// Turns returns the documents' turns, which must not be changed.
	Turns(docs []int) ([]*memory.Turn, error)
	// Find returns those documents that have one of the IDs.
	Find(ids []string) ([]int, error)
	// Vectors returns each document's vector, or nil. Several calls may run at once.
	Vectors(docs []int) ([][]float32, error)
}

// Documents are a [Store] that is all in memory.
type Documents []Document

// Searcher indexes the documents, for a search with every signal on.
func (d Documents) Searcher() Searcher {
	s := Searcher{Index: NewIndex(), Store: d, Signs: new(Signs), Config: Default()}
	var vectors [][]float32
	for _, doc := range d {
		vectors = append(vectors, doc.Vector)
	}
	s.Index.Load(Encode(d))
	s.Signs.Load(EncodeSigns(vectors))
	return s
}

// Turns implements [Store].
func (d Documents) Turns(docs []int) (turns []*memory.Turn, _ error) {
	for _, i := range docs {
		turns = append(turns, &d[i].Turn)
	}
	return turns, nil
}

// Find implements [Store].
func (d Documents) Find(ids []string) (docs []int, _ error) {
	for i := range d {
		if slices.Contains(ids, d[i].ID) {
			docs = append(docs, i)
		}
	}
	return docs, nil
}

// Vectors implements [Store].
func (d Documents) Vectors(docs []int) (vectors [][]float32, _ error) {
	for _, i := range docs {
		vectors = append(vectors, d[i].Vector)
	}
	return vectors, nil
}

// A Searcher is an index with the means to search it.
type Searcher struct {
	Index *Index
	Store Store
	Signs *Signs // of the store's vectors
	// Embed returns the vectors of a query's wordings in the space of the
	// Signs. If it is nil or returns nil, the search does without them.
	Embed    func(ctx context.Context, texts []string) ([][]float32, error)
	Reranker model.Reranker // nil skips the cross-encoder
	Config   Config
}

// A Hit is a document that was found.
type Hit struct {
	Document int     // its position in the index
	Score    float64 // its share of the probability that the answer is there
	Match    memory.Match
}

// A ranking holds the candidates' shares of the probability that the answer is there,
// after some stage.
type ranking struct {
	docs  []int // best first
	share map[int]float64
}

// Search returns up to q.Limit hits, best first. It ranks by the signals, then has
// the cross-encoder correct the best, and then follows q.Like.
func (s Searcher) Search(ctx context.Context, q memory.Query) ([]Hit, error) {
	follows, wanted := s.Config.Feedback && len(q.Like) > 0, q.Filter
	if follows {
		q.Limit, q.Exclude = q.Limit+len(q.Exclude), nil // the examples are ranked too, and dropped at the end
	}
	room, _ := rooms.Get().(*room)
	defer rooms.Put(room)
	f, err := s.newFit(ctx, q, room)
	if err != nil {
		return nil, err
	}
	name, docs, err := s.measure(ctx, f, q.Limit)
	if err != nil || len(docs) == 0 {
		return nil, err
	}
	// The last table of a model is the one that a fit learns from.
	topics := f.unnamed().rank(ctx, name, nil, f.config.features(), docs)
	ranked := f.rank(ctx, name, nil, f.config.features(), docs)
	var read logits
	if s.Reranker != nil && s.Config.RerankDepth > 0 {
		if read, err = f.read(ctx, f.worthReading(ranked, topics), s.Reranker); err != nil {
			return nil, err
		}
		topics, ranked = f.unnamed().rerank(ctx, topics, read), f.rerank(ctx, ranked, read)
	}
	if follows {
		q.Limit -= len(wanted.Exclude)
		if ranked, err = f.follow(ctx, ranked, q, wanted.Exclude); err != nil {
			return nil, err
		}
	}
	var hits []Hit
	for _, i := range ranked.docs[:max(0, min(q.Limit, len(ranked.docs)))] {
		match := memory.Match{Topic: topics.share[i], Coverage: f.coverage(i, -1, 0)}
		match.Relevance, match.Reranked = read.of[i]
		hits = append(hits, Hit{i, ranked.share[i], match})
	}
	return hits, nil
}

// measure fills a fit, and returns its shortlist and the name of the model to rank that.
func (s Searcher) measure(ctx context.Context, f *fit, limit int) (name string, docs []int, err error) {
	jobs := []func(){f.measureDays}
	if s.Config.Keywords {
		if jobs = append(jobs, f.measurePairs, f.measureWords); s.Config.Facts {
			jobs = append(jobs, f.measureFactWords)
		}
	}
	wait := aside(len(f.docs), jobs...)
	defer wait()
	name = "keywords"
	var toQuery, toWhole likeness
	if s.Config.Dense && s.Embed != nil && len(english.Words(f.Text)) > 0 {
		vectors, err := s.Embed(ctx, f.toEmbed())
		if err != nil {
			return "", nil, err
		}
		if len(vectors) > 0 && vectors[0] != nil {
			name = "hybrid"
			toQuery, toWhole = f.measureCosines(vectors[0], vectors[len(vectors)-1])
		}
	}
	wait()
	docs = f.shortlist(max(shortlistSize, limit), name == "hybrid")
	if name == "hybrid" {
		err = f.fetchVectors(docs, len(toQuery.query))
		toQuery.correct(f.fetched)
		toWhole.correct(f.fetched)
	}
	f.listed, f.slots = docs, make(map[int]int, len(docs))
	for slot, i := range docs {
		f.slots[i] = slot
	}
	f.measureSessions()
	if err == nil && fitted.Probed(ctx) {
		err = f.fetch(docs) // for their IDs
	}
	return name, docs, err
}

// named reports whether the features are to know whom the query names.
func (f *fit) named() bool {
	f.askedWho = true
	return !f.anonymous
}

// unnamed is the fit that the documents would have, had the query named nobody.
func (f *fit) unnamed() *fit {
	g := *f
	g.anonymous = true
	return &g
}

// A columnKey names the values of a feature for the shortlist.
type columnKey struct {
	name      string
	anonymous bool
}

// column works out a feature that is the same in every stage, once for the
// search. If it depends on whom the query names, it does so once for either case.
func (f *fit) column(of feature) []float64 {
	key := columnKey{of.name, f.anonymous}
	if f.columns[key] == nil {
		f.askedWho = false
		f.columns[key] = f.values(of)
		if !f.askedWho {
			f.columns[columnKey{of.name, !f.anonymous}] = f.columns[key]
		}
	}
	return f.columns[key]
}

func (f *fit) values(of feature) []float64 {
	values := make([]float64, len(f.listed))
	for n, i := range f.listed {
		values[n] = of.value(f, i)
	}
	return values
}

// rank scores documents of the shortlist by a fitted model, from the features of
// this stage and those common to all. Ties go to the earlier.
func (f *fit) rank(ctx context.Context, model string, ofStage, common []feature, docs []int) ranking {
	t := fitted.Table{Model: model}
	var columns [][]float64
	for _, feature := range ofStage {
		t.Features, columns = append(t.Features, feature.name), append(columns, f.values(feature))
	}
	for _, feature := range common {
		t.Features, columns = append(t.Features, feature.name), append(columns, f.column(feature))
	}
	values, probed := make([]float64, 0, len(docs)*len(columns)), fitted.Probed(ctx)
	for _, i := range docs {
		slot := f.slots[i]
		for _, column := range columns {
			values = append(values, column[slot])
		}
		if t.Rows = append(t.Rows, values[len(values)-len(columns):]); probed {
			t.IDs = append(t.IDs, f.turns[i].ID)
		}
	}
	r := ranking{slices.Clone(docs), make(map[int]float64, len(docs))}
	for row, share := range fitted.Softmax(models.Score(ctx, t)) {
		r.share[docs[row]] = share
	}
	f.favourHolders(r)
	slices.SortFunc(r.docs, func(a, b int) int { return cmp.Or(cmp.Compare(r.share[b], r.share[a]), cmp.Compare(a, b)) })
	return r
}

// favourHolders deals half of a lookup's probability evenly among the documents that hold all of its words.
// The models are fitted on questions, and prefer a likely answer to a plain match.
func (f *fit) favourHolders(r ranking) {
	if !f.lookup {
		return
	}
	holds := func(i int) bool {
		return f.coverage(i, 0, 0) > 0.999 && (f.Subject == "" || f.anonymous || f.speaker(i) == f.Subject)
	}
	holders := lo.Filter(r.docs, func(i, _ int) bool { return holds(i) })
	if len(holders) == 0 {
		return
	}
	for _, i := range r.docs {
		r.share[i] = (r.share[i] + fitted.Flag(holds(i))/float64(len(holders))) / 2
	}
}

// logShare is the feature by which a stage builds on the one before.
func (r ranking) logShare() feature {
	return feature{"earlier_stage", func(_ *fit, i int) float64 { return math.Log(r.share[i] + 1e-12) }}
}

// features add the shares of a document's neighbours to that.
func (r ranking) features() []feature {
	root := func(_ *fit, i int) float64 { return math.Sqrt(r.share[i]) }
	return []feature{
		r.logShare(),
		{"earlier_best", func(f *fit, _ int) float64 { return root(f, r.docs[0]) }},
		{"earlier_before", at(-1, root)},
		{"earlier_after", at(1, root)},
		{"earlier_leading_up", fading(-1, root)},
		{"earlier_following", fading(1, root)},
	}
}

// Config switches the signals of the hybrid search on and off.
type Config struct {
	Keywords   bool `json:"keywords" yaml:"keywords"`     // BM25, and the share of the query's words found
	Dense      bool `json:"dense" yaml:"dense"`           // cosine of embeddings
	Facts      bool `json:"facts" yaml:"facts"`           // BM25 over a document's facts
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
