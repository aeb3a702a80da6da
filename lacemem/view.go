package lacemem

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"github.com/evimem-go/evimem/internal/english"
	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
)

// A view is the file's index at one revision. It holds no text but that of the
// turns which searches have read. It only ever grows at the end: when the file
// changes in any other way, a new one is loaded.
type view struct {
	meta        meta
	index       *search.Index
	people      aliasMap
	last        int64 // the position of its last turn
	loads       int
	withVectors bool
	unsettled   bool // it holds turns that a build has yet to finish

	// Only what the configured method needs is filled.
	signs     *search.Signs
	tuples    *tupleIndex
	turnWords *search.BM25

	mu    sync.Mutex
	turns map[int]*memory.Turn
}

// maxLoads bounds the small segments that a view gathers as turns are added one by one.
const maxLoads = 500

func newView(tx *transaction, method string, withVectors bool) *view {
	v := &view{index: search.NewIndex(), people: tx.people(), withVectors: withVectors, turns: map[int]*memory.Turn{}}
	switch {
	case method == MethodTuples:
		v.tuples = newTupleIndex()
	case method == MethodRawBM25:
		v.turnWords, v.withVectors = search.NewBM25(okapiK1, okapiB), false
	case withVectors:
		v.signs = new(search.Signs)
	}
	return v
}

// extendable reports whether loading the file's newer rows brings v up to date.
func (v *view) extendable(tx *transaction) bool {
	return !v.unsettled && v.meta.Generation == tx.meta.Generation && v.loads < maxLoads
}

// load appends the turns that v does not have. If the transaction fails, v is of no use.
func (v *view) load(tx *transaction) {
	added := span{v.last + 1, tx.lastPosition()}
	v.index.Load(tx.segmentsAfter(wordSegments, v.last)...)
	switch {
	case v.tuples != nil:
		v.tuples.load(tx, v, added)
	case v.turnWords != nil:
		for _, doc := range tx.documents(added) {
			v.turnWords.Add(english.Terms(doc.Speaker + "\n" + doc.Text + "\n" + doc.Caption))
		}
	case v.signs != nil:
		for _, segment := range tx.segmentsAfter(signSegments, v.last) {
			v.signs.Load(segment)
		}
	}
	unextracted, unembedded := tx.unfinished()
	v.meta, v.last, v.loads, v.unsettled = tx.meta, added.last, v.loads+1, unextracted || unembedded && v.withVectors
}

// withView runs a search on an up-to-date view, and again if a removal overtakes it.
func (m *Memory) withView(ctx context.Context, do func(reading) error) error {
	err := m.tryView(ctx, false, do)
	for errors.Is(err, errOvertaken) {
		if err = m.refresh(ctx, true); err == nil {
			err = m.tryView(ctx, true, do)
		}
	}
	return err
}

func (m *Memory) tryView(ctx context.Context, refreshed bool, do func(reading) error) error {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.view == nil {
		return errOvertaken
	}
	r := reading{view: m.view, ctx: ctx, file: m.file, opts: &m.opts}
	err := r.read(func(tx *transaction) {
		// During an Add, only a removal is worth loading half a build for.
		if tx.meta.Revision != r.meta.Revision && !refreshed && !m.adding.Load() {
			tx.Fail(errOvertaken)
		}
	})
	if err != nil {
		return err
	}
	return do(r)
}

func (m *Memory) dropView() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.view = nil
}

// refresh brings the view up to date. A memory that is only being built is spared the cost of one.
func (m *Memory) refresh(ctx context.Context, toSearch bool) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.view == nil && !toSearch {
		return nil
	}
	err := m.file.read(ctx, func(tx *transaction) {
		if m.view != nil && m.view.meta.Revision == tx.meta.Revision {
			return
		}
		if tx.checkEmbedder(m.opts.Embedder, m.opts.EmbedderNamed); m.view == nil || !m.view.extendable(tx) {
			m.view = newView(tx, m.opts.Search.Method, m.opts.Embedder != nil)
		}
		m.view.load(tx)
	})
	if err != nil {
		m.view = nil
	}
	return err
}

// A reading is one search of a view. It is the [search.Store] that fetches what the view leaves in the file.
type reading struct {
	*view
	ctx  context.Context
	file *file
	opts *Options

	named aliasMap // to be replaced in the turns that are read
}

// read fails with errOvertaken if the file no longer holds what the view says.
func (r reading) read(do func(*transaction)) error {
	return r.file.read(r.ctx, func(tx *transaction) {
		if tx.meta.Generation != r.meta.Generation {
			tx.Fail(errOvertaken)
		} else {
			do(tx)
		}
	})
}

const atPositions = `position IN (SELECT value FROM json_each(?))`

func (r reading) positions(docs []int) string {
	positions := make([]int64, len(docs))
	for n, i := range docs {
		positions[n] = r.index.Key(i)
	}
	return jsonList(positions)
}

func (r reading) Turns(docs []int) (turns []*memory.Turn, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if missing := slices.DeleteFunc(slices.Clone(docs), func(i int) bool { return r.turns[i] != nil }); len(missing) > 0 {
		err = r.read(func(tx *transaction) {
			for row := range tx.turns(atPositions, r.positions(missing)) {
				i, _ := r.index.WithKey(row.Position)
				r.turns[i] = new(tx.people().asPerson(row.Turn))
			}
		})
	}
	for _, i := range docs {
		if err != nil || r.turns[i] == nil {
			return nil, cmp.Or(err, r.file.explain(sqlite.ErrCorrupt))
		}
		t := r.turns[i]
		if len(r.named) > 0 {
			t = new(*t)
			t.Text, _ = r.named.inTurn(t, "")
		}
		turns = append(turns, t)
	}
	return turns, nil
}

func (r reading) Find(ids []string) (docs []int, err error) {
	if len(ids) == 0 {
		return nil, nil
	}
	err = r.read(func(tx *transaction) {
		for _, id := range ids {
			if i, ok := r.index.WithKey(tx.positionOf(id)); ok {
				docs = append(docs, i)
			}
		}
	})
	return docs, err
}

func (r reading) Vectors(docs []int) ([][]float32, error) {
	found, vectors := make(map[int64][]float32, len(docs)), make([][]float32, len(docs))
	err := r.read(func(tx *transaction) { maps.Insert(found, tx.vectors(turnTable, atPositions, r.positions(docs))) })
	for n, i := range docs {
		vectors[n] = found[r.index.Key(i)]
	}
	return vectors, err
}
