package base

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// An Index searches texts, which are known by their order. Searching is safe
// for concurrent use; adding is not.
type Index struct {
	vectors *search.Vectors
	words   *search.BM25
	file    *File
	only    Mask // of the texts; see Where
}

// A Scored is a find: the text's Index in the order of adding, and its Score.
type Scored = search.Scored

// Index returns an index of the texts, embedding those that the file has no vector for.
func (f *File) Index(ctx context.Context, texts []string) (*Index, error) {
	x := f.NewIndex()
	return x, x.Add(ctx, texts...)
}

// NewIndex returns an empty index.
func (f *File) NewIndex() *Index {
	return &Index{vectors: new(search.Vectors), words: search.NewBM25(1.5, 0.75), file: f}
}

// Add appends texts.
func (x *Index) Add(ctx context.Context, texts ...string) error {
	vectors, err := x.file.Embed(ctx, texts)
	if err != nil {
		return err
	}
	for i, text := range texts {
		x.Put(text, vectors[i])
	}
	return nil
}

// Put appends a text with a vector of the caller's making. With none, only keywords find it.
func (x *Index) Put(text string, vector []float32) {
	x.words.Add(english.Terms(text))
	x.vectors.Add(vector)
}

// Where returns a view for searching that finds only the texts with a source
// turn that passes. sources gives the positions of the ith text's turns.
func (x *Index) Where(passing Mask, sources func(i int) []int) *Index {
	if passing == nil {
		return x
	}
	view := *x
	view.only = make(Mask, x.Len())
	for i := range view.only {
		view.only[i] = slices.ContainsFunc(sources(i), passing.Has)
	}
	return &view
}

// Has reports whether a search can find the ith text.
func (x *Index) Has(i int) bool { return x.only.Has(i) }

// Len returns how many texts there are.
func (x *Index) Len() int { return x.vectors.Len() }

// Vector returns the vector of the ith text at unit length, or nil. It must not be changed.
func (x *Index) Vector(i int) []float32 { return x.vectors.Row(i) }

// Keywords returns the k best texts by BM25, among those that share a stem with the query.
func (x *Index) Keywords(query string, k int) []Scored {
	return search.TopScores(x.only.Apply(x.words.Scores(english.Terms(query))), k)
}

// Nearest returns the k best texts by cosine, among those above 0, or by
// [Index.Keywords] if there is no embedder.
func (x *Index) Nearest(ctx context.Context, query string, k int) ([]Scored, error) {
	if x.file.opts.Embedder == nil {
		return x.Keywords(query, k), ctx.Err()
	}
	vector, err := x.file.EmbedQuery(ctx, query)
	return x.vectors.TopAmong(vector, k, 0, x.only), err
}

// Fuse merges rankings by reciprocal rank: each gives 1/(60+rank) to its items.
func Fuse(rankings ...[]Scored) []Scored {
	sums := map[int]float64{}
	for _, ranking := range rankings {
		for i, item := range ranking {
			sums[item.Index] += 1 / float64(60+i+1)
		}
	}
	var fused []Scored
	for index, sum := range sums {
		fused = append(fused, Scored{Index: index, Score: sum})
	}
	slices.SortFunc(fused, func(a, b Scored) int {
		return cmp.Or(cmp.Compare(b.Score, a.Score), cmp.Compare(a.Index, b.Index))
	})
	return fused
}

// A Probe is what is searched for. Without an embedder it has no vector.
type Probe struct {
	Text   string
	Vector []float32
}

// Probe embeds a query, with the asker's name for "I" as in the records.
func (f *File) Probe(ctx context.Context, q memory.Query) (Probe, error) {
	text := english.ThirdPerson(q.Text, q.Asker, "")
	vector, err := f.EmbedQuery(ctx, text)
	return Probe{text, vector}, err
}

// Nearest returns the k nearest records with their cosines. For a probe without
// a vector, a record's share of the best BM25 score stands in.
func (p Probe) Nearest(x *Index, k int) []Scored {
	if p.Vector != nil {
		return x.vectors.TopAmong(p.Vector, k, 0, x.only)
	}
	hits := x.Keywords(p.Text, k)
	for i := len(hits) - 1; i >= 0; i-- {
		hits[i].Score /= hits[0].Score
	}
	return hits
}

// embedBatch texts go into one call, whose vectors are stored as it returns.
const embedBatch = 96

// Embedder returns the embedder, which may be nil.
func (f *File) Embedder() model.Embedder { return f.opts.Embedder }

// Embed returns a vector for each text. The file keeps them by model and text,
// so no text is embedded twice and records need not hold vectors. A blank
// text's is nil, and all are if there is no embedder.
func (f *File) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	vectors := make([][]float32, len(texts))
	if f.opts.Embedder == nil {
		return vectors, ctx.Err()
	}
	known, missing, err := f.lookUp(ctx, texts)
	if err != nil {
		return nil, err
	}
	stage := "embedding"
	if len(missing) <= embedBatch {
		stage = "" // too brief to show
	}
	err = InOrder(ctx, f, stage, slices.Collect(slices.Chunk(missing, embedBatch)),
		func(ctx context.Context, batch []string) ([][]float32, error) {
			return f.embed(ctx, model.ForPassage, batch)
		},
		func(batch []string, made [][]float32) error {
			return f.transact(context.WithoutCancel(ctx), false, func(tx *sqlite.Tx) {
				for i, text := range batch {
					known[text] = made[i]
					tx.Exec(`INSERT OR REPLACE INTO vectors VALUES (?, ?)`, f.digest(text), sqlite.EncodeVector(made[i]))
				}
			})
		})
	if err != nil {
		return nil, err
	}
	for i, text := range texts {
		vectors[i] = known[text]
	}
	return vectors, nil
}

// lookUp returns the stored vectors by text, and the distinct texts that have none.
func (f *File) lookUp(ctx context.Context, texts []string) (known map[string][]float32, missing []string, err error) {
	known = map[string][]float32{}
	err = f.transact(ctx, true, func(tx *sqlite.Tx) {
		for _, text := range texts {
			if _, seen := known[text]; seen || strings.TrimSpace(text) == "" {
				continue
			}
			found := sqlite.All[[]byte](tx, `SELECT vector FROM vectors WHERE digest = ?`, f.digest(text))
			if len(found) == 0 {
				known[text], missing = nil, append(missing, text)
				continue
			}
			vector, err := sqlite.DecodeVector(found[0])
			if known[text] = vector; err != nil || len(vector) == 0 || !f.takesWidth(len(vector)) {
				tx.Failf("%w: its vectors differ in width", sqlite.ErrCorrupt)
			}
		}
	})
	return known, missing, err
}

func (f *File) digest(text string) []byte {
	sum := sha256.Sum256([]byte(f.opts.Embedder.Name() + "\x00" + text))
	return sum[:16]
}

// EmbedQuery returns a query's vector, which is not kept. It is nil if the query
// is blank or there is no embedder.
func (f *File) EmbedQuery(ctx context.Context, query string) ([]float32, error) {
	if f.opts.Embedder == nil || strings.TrimSpace(query) == "" {
		return nil, ctx.Err()
	}
	vectors, err := f.embed(ctx, model.ForQuery, []string{query})
	if err != nil {
		return nil, err
	}
	return vectors[0], nil
}

func (f *File) embed(ctx context.Context, purpose model.Purpose, texts []string) ([][]float32, error) {
	vectors, err := f.opts.Embedder.Embed(ctx, purpose, texts)
	if err != nil {
		return nil, fmt.Errorf("embed: %w", err)
	}
	if len(vectors) != len(texts) {
		return nil, fmt.Errorf("%s returned %d vectors for %d texts", f.opts.Embedder.Name(), len(vectors), len(texts))
	}
	for _, vector := range vectors {
		switch {
		case len(vector) == 0:
			return nil, fmt.Errorf("%s returned no vector for a text that is not blank", f.opts.Embedder.Name())
		case !f.takesWidth(len(vector)):
			// A server can put another model behind a name. Its vectors would match nothing.
			return nil, model.Fatal(fmt.Errorf("%s holds vectors of width %d, but %s now gives %d: it is not the same model",
				f.path, f.width.Load(), f.opts.Embedder.Name(), len(vector)))
		}
	}
	return vectors, nil
}

// takesWidth reports whether a vector is as wide as the file's first.
func (f *File) takesWidth(width int) bool {
	f.width.CompareAndSwap(0, int64(width))
	return f.width.Load() == int64(width)
}

// EmbedGroups returns one vector for each group of texts: the mean of theirs. It is
// nil for an empty group, and without an embedder.
func (f *File) EmbedGroups(ctx context.Context, groups [][]string) ([][]float32, error) {
	all, err := f.Embed(ctx, slices.Concat(groups...))
	if err != nil {
		return nil, err
	}
	means := make([][]float32, len(groups))
	for i, group := range groups {
		means[i], all = Mean(all[:len(group)]), all[len(group):]
	}
	return means, nil
}

// Mean returns the mean direction of the vectors that are not nil, at unit
// length, or nil if they have none.
func Mean(vectors [][]float32) []float32 {
	var sum []float32
	for _, v := range vectors {
		if sum == nil {
			sum = slices.Clone(v)
		} else if v != nil {
			vek32.Add_Inplace(sum, v)
		}
	}
	if len(sum) == 0 || vek32.Norm(sum) == 0 {
		return nil
	}
	return vek32.DivNumber(sum, vek32.Norm(sum))
}

// Cosine compares two vectors of unit length. It is 0 if either is nil.
func Cosine(a, b []float32) float64 {
	if a == nil || b == nil {
		return 0
	}
	return float64(vek32.Dot(a, b))
}
