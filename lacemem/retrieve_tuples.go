package lacemem

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/internal/sqlite"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// A tupleIndex holds all tuples in memory, for [MethodTuples].
type tupleIndex struct {
	tuples  []indexedTuple
	byID    map[string]int
	vectors search.Vectors
	words   okapi

	lastEdge int64 // the last rowid loaded
}

type indexedTuple struct {
	memory.Fact
	id     string
	turn   int
	edges  []search.Scored
	linked bool // its edges are all stored
}

func newTupleIndex() *tupleIndex {
	words := okapi{index: search.NewBM25(okapiK1, okapiB), terms: map[string]int{}}
	return &tupleIndex{byID: map[string]int{}, words: words, lastEdge: math.MinInt64}
}

// load appends the tuples of some turns of a view, and all new edges.
func (x *tupleIndex) load(tx *transaction, v *view, turns span) {
	vector, order := "NULL", cmp.Or(tx.file.tupleOrder, "position")
	if v.withVectors {
		vector = "embedding"
	}
	people := tx.people()
	query := `SELECT ` + tupleColumns + `, ` + vector + ` AS embedding FROM memory_index WHERE position >= ? ORDER BY ` + order
	for row := range sqlite.Rows[tupleRow](tx.Tx, query, tuplePosition(turns.first, 0)) {
		turn, ok := v.index.WithKey(row.Position / tuplesPerTurn)
		if !ok {
			tx.Failf("%w: tuple %s has no turn", sqlite.ErrCorrupt, row.ID)
		}
		row.Subject, x.byID[row.ID] = people.of(row.Subject), len(x.tuples)
		x.words.add(len(x.tuples), row.Statement())
		x.vectors.Add(tx.vectorOf(tupleTable, row))
		x.tuples = append(x.tuples, indexedTuple{Fact: row.Fact, id: row.ID, turn: turn, linked: row.Position/tuplesPerTurn <= tx.meta.Linked})
	}
	for e := range sqlite.Rows[storedEdge](tx.Tx, `SELECT `+edgeColumns+` FROM memory_index_edge WHERE rowid > ? ORDER BY rowid`, x.lastEdge) {
		a, hasA := x.byID[e.Src]
		b, hasB := x.byID[e.Dst]
		if x.lastEdge = e.Position; hasA && hasB { // the Python version's exports have no foreign keys
			x.tuples[a].edges = append(x.tuples[a].edges, search.Scored{Index: b, Score: e.Weight})
			x.tuples[b].edges = append(x.tuples[b].edges, search.Scored{Index: a, Score: e.Weight})
		}
	}
}

// searchTuples is the Python version's search: by cosine, failing that by BM25,
// failing that by substring.
func (r reading) searchTuples(q memory.Query, mask search.Mask) ([]memory.Evidence, error) {
	x := r.tuples
	hits, err := r.nearestTuples(q, mask)
	if err != nil {
		return nil, err
	}
	if len(hits) == 0 {
		hits = x.words.top(q.Text, q.Limit, mask)
	}
	if len(hits) == 0 {
		hits = x.substringHits(q.Text, q.Limit, mask)
	}
	found := len(hits)
	if r.opts.Search.Edges {
		hits = append(hits, x.neighbours(hits, r.opts.Search.MinEdgeWeight, mask)...)
	}
	turns := slices.Clone(hits)
	for i, hit := range hits {
		turns[i].Index = x.tuples[hit.Index].turn
	}
	evidence, err := r.evidence(turns)
	for i := range evidence {
		t := x.tuples[hits[i].Index]
		evidence[i].ID, evidence[i].Facts, evidence[i].Linked = t.id, []memory.Fact{t.Fact}, i >= found
	}
	return evidence, err
}

// nearestTuples counts among them those with no vector, such as an assistant's,
// that have the query's words and prove to be as near.
func (r reading) nearestTuples(q memory.Query, mask search.Mask) ([]search.Scored, error) {
	query, err := r.embedQueries(r.ctx, []string{q.Text})
	if query == nil {
		return nil, err
	}
	x, floor := r.tuples, r.opts.Search.MinCosine
	hits := x.vectors.TopAmong(query[0], q.Limit, floor, mask)
	late := slices.DeleteFunc(x.words.top(q.Text, 2*q.Limit, mask), func(hit search.Scored) bool { return x.vectors.Has(hit.Index) })
	texts := make([]string, len(late))
	for i, hit := range late {
		texts[i] = x.tuples[hit.Index].Statement()
	}
	embedder, err := r.embedder()
	if err != nil {
		return nil, err
	}
	made, err := embedTexts(r.ctx, embedder, model.ForPassage, texts)
	if err != nil {
		return nil, fmt.Errorf("embedding candidates: %w", err)
	}
	var vectors search.Vectors
	for _, v := range made {
		vectors.Add(v)
	}
	for _, near := range vectors.Top(query[0], q.Limit, floor) {
		hits = append(hits, search.Scored{Index: late[near.Index].Index, Score: near.Score})
	}
	slices.SortStableFunc(hits, func(a, b search.Scored) int { return cmp.Compare(b.Score, a.Score) })
	return hits[:min(q.Limit, len(hits))], nil
}

// mask passes the tuples of the turns that pass.
func (x *tupleIndex) mask(turns search.Mask) (mask search.Mask) {
	for i := 0; turns != nil && i < len(x.tuples); i++ {
		mask = append(mask, turns[x.tuples[i].turn])
	}
	return mask
}

// neighbours returns the other tuples one edge away from the hits, in row order.
func (x *tupleIndex) neighbours(hits []search.Scored, minWeight float64, mask search.Mask) (found []search.Scored) {
	near := map[int]bool{}
	for _, hit := range hits {
		for _, e := range x.tuples[hit.Index].edges {
			near[e.Index] = near[e.Index] || e.Score >= minWeight
		}
		// A build for another search has not stored the edges within a turn.
		for i := max(0, hit.Index-sameTurnReach); !x.tuples[hit.Index].linked && i <= min(hit.Index+sameTurnReach, len(x.tuples)-1); i++ {
			near[i] = near[i] || x.tuples[i].turn == x.tuples[hit.Index].turn
		}
	}
	for _, hit := range hits {
		delete(near, hit.Index)
	}
	for _, i := range slices.Sorted(maps.Keys(near)) {
		if near[i] && mask.Has(i) {
			found = append(found, search.Scored{Index: i})
		}
	}
	return found
}

// The defaults of rank-bm25, which the Python version uses.
const okapiK1, okapiB, okapiEpsilon = 1.5, 0.75, 0.25

// okapi ranks tuples as rank-bm25's BM25Okapi does. It differs from
// [search.BM25] only in the weight of a term.
type okapi struct {
	index  *search.BM25
	tuples []int // of each document; a tuple with no word is not one

	terms     map[string]int // to their places in documents
	documents []int          // how many hold each term
}

func (o *okapi) add(tuple int, text string) {
	words := plainWords(text)
	if len(words) == 0 {
		return
	}
	o.index.Add(words)
	o.tuples = append(o.tuples, tuple)
	slices.Sort(words)
	for _, word := range slices.Compact(words) {
		if _, known := o.terms[word]; !known {
			o.terms[word] = len(o.documents)
			o.documents = append(o.documents, 0)
		}
		o.documents[o.terms[word]]++
	}
}

func (o *okapi) top(query string, limit int, mask search.Mask) []search.Scored {
	scores := make([]float64, len(o.tuples))
	for _, word := range plainWords(query) {
		term, known := o.terms[word]
		if !known {
			continue
		}
		odds := o.odds(o.documents[term])
		weight := math.Log(odds)
		if weight < 0 {
			weight = okapiEpsilon * o.meanWeight()
		}
		weight /= math.Log(1 + odds) // the weight that the index has applied
		for i, score := range o.index.Scores([]string{word}) {
			if mask.Has(o.tuples[i]) {
				scores[i] += weight * score
			}
		}
	}
	hits := search.TopScores(scores, limit)
	for i := range hits {
		hits[i].Index = o.tuples[hits[i].Index]
	}
	return hits
}

// odds are those against a document holding a term that so many hold.
func (o *okapi) odds(holders int) float64 {
	return (float64(len(o.tuples)-holders) + 0.5) / (float64(holders) + 0.5)
}

func (o *okapi) meanWeight() float64 {
	var sum float64
	for _, holders := range o.documents {
		sum += math.Log(o.odds(holders))
	}
	return sum / float64(len(o.documents))
}

// plainWords splits text as the Python version does: in lower case, at spaces
// and ASCII punctuation, without words of one character.
func plainWords(text string) []string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return unicode.IsSpace(r) || r < utf8.RuneSelf && (unicode.IsPunct(r) || unicode.IsSymbol(r))
	})
	return slices.DeleteFunc(words, func(word string) bool { return utf8.RuneCountInString(word) < 2 })
}

// substringHits returns the first tuples that contain any word of the query.
func (x *tupleIndex) substringHits(query string, limit int, mask search.Mask) []search.Scored {
	words := plainWords(query)
	var hits []search.Scored
	for i := 0; i < len(x.tuples) && len(hits) < limit; i++ {
		statement := strings.ToLower(x.tuples[i].Statement())
		if mask.Has(i) && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(statement, word) }) {
			hits = append(hits, search.Scored{Index: i, Score: 1})
		}
	}
	return hits
}
