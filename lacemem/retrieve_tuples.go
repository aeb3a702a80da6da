package lacemem

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/evimem-go/evimem/internal/search"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

// searchTuples is the Python version's search: by cosine, failing that by BM25,
// failing that by substring.
func (m *Memory) searchTuples(ctx context.Context, s *snapshot, q memory.Query) ([]memory.Evidence, error) {
	vectors, err := m.embedQueries(ctx, s, []string{q.Text})
	if err != nil {
		return nil, err
	}
	vector := slices.Concat(vectors...) // the only one, if any
	mask := s.tupleMask(q.Filter)
	hits, err := m.withLateTuples(ctx, s, q, mask, vector, s.tupleVectors.TopAmong(vector, q.Limit, m.opts.Search.MinCosine, mask))
	if err != nil {
		return nil, err
	}
	if len(hits) == 0 {
		hits = s.tupleWords.top(q.Text, q.Limit, mask)
	}
	if len(hits) == 0 {
		hits = s.substringHits(q.Text, q.Limit, mask)
	}
	var evidence []memory.Evidence
	for _, hit := range hits {
		evidence = append(evidence, s.tupleEvidence(hit.Index, hit.Score))
	}
	if m.opts.Search.Edges {
		for _, i := range s.neighbours(hits, m.opts.Search.MinEdgeWeight, mask) {
			linked := s.tupleEvidence(i, 0)
			linked.Linked = true
			evidence = append(evidence, linked)
		}
	}
	return evidence, nil
}

// withLateTuples adds to the nearest tuples those of an assistant that have the
// query's words and prove to be as near.
func (m *Memory) withLateTuples(ctx context.Context, s *snapshot, q memory.Query, mask search.Mask, vector []float32, hits []search.Scored) ([]search.Scored, error) {
	if vector == nil {
		return hits, nil
	}
	var late []search.Scored
	var texts []string
	for _, hit := range s.tupleWords.top(q.Text, 2*q.Limit, mask) {
		if t := s.tuples[hit.Index]; s.tupleVectors.Row(hit.Index) == nil && s.turns[t.turn].ByAssistant() {
			late, texts = append(late, hit), append(texts, t.Statement())
		}
	}
	if len(late) == 0 {
		return hits, nil
	}
	embedder, err := m.queryEmbedder(ctx, s)
	if err != nil {
		return nil, err
	}
	made, err := embedUnlessBlocked(ctx, embedder, model.ForPassage, texts)
	if err != nil {
		return nil, fmt.Errorf("embedding candidates: %w", err)
	}
	var vectors search.Vectors
	for _, v := range made {
		vectors.Add(v)
	}
	for _, near := range vectors.Top(vector, q.Limit, m.opts.Search.MinCosine) {
		hits = append(hits, search.Scored{Index: late[near.Index].Index, Score: near.Score})
	}
	slices.SortStableFunc(hits, func(a, b search.Scored) int { return cmp.Compare(b.Score, a.Score) })
	return hits[:min(q.Limit, len(hits))], nil
}

// tupleMask passes the tuples of the turns that pass.
func (s *snapshot) tupleMask(filter memory.Filter) (mask search.Mask) {
	if turns := s.turnMask(filter); turns != nil {
		for _, t := range s.tuples {
			mask = append(mask, turns[t.turn])
		}
	}
	return mask
}

// neighbours returns the other tuples one edge away from the hits, in row order.
func (s *snapshot) neighbours(hits []search.Scored, minWeight float64, mask search.Mask) []int {
	seen := map[int]bool{}
	for _, hit := range hits {
		seen[hit.Index] = true
	}
	var found []int
	for _, hit := range hits {
		for _, n := range s.edges[hit.Index] {
			if n.weight >= minWeight && !seen[n.tuple] && mask.Has(n.tuple) {
				seen[n.tuple] = true
				found = append(found, n.tuple)
			}
		}
	}
	slices.Sort(found)
	return found
}

// tupleEvidence returns tuple i with the turn that states it.
func (s *snapshot) tupleEvidence(i int, score float64) memory.Evidence {
	t := s.tuples[i]
	e := s.evidence(t.id, t.turn, score)
	e.Facts = []memory.Fact{t.Fact}
	return e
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

func newOkapi() *okapi {
	return &okapi{index: search.NewBM25(okapiK1, okapiB), terms: map[string]int{}}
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
func (s *snapshot) substringHits(query string, limit int, mask search.Mask) []search.Scored {
	words := plainWords(query)
	var hits []search.Scored
	for i := 0; i < len(s.tuples) && len(hits) < limit; i++ {
		statement := strings.ToLower(s.tuples[i].Statement())
		if mask.Has(i) && slices.ContainsFunc(words, func(word string) bool { return strings.Contains(statement, word) }) {
			hits = append(hits, search.Scored{Index: i, Score: 1})
		}
	}
	return hits
}
