package lacemem

import (
	"context"
	"fmt"
	"slices"

	"github.com/evimem-go/evimem/internal/search"
)

// The kinds of edge, under the Python version's names.
const (
	sameTurn = "same_raw"
	similar  = "semantic_sim"
)

const (
	// sameTurnReach is how many of the tuples before it in its turn a tuple is
	// linked to. All pairs would be quadratic in a pasted document.
	sameTurnReach = 8

	// A tuple is linked to the nearest few of the tuples just before its turn.
	// Looking only backwards makes the edges the same however the turns came,
	// and the window makes their cost linear.
	similarWindow = 2048
	similarCap    = 3
	similarCosine = 0.7
	// Some embedders put every cosine above 0.7, so a neighbour must also lie
	// this share of the way from the window's mean cosine to 1. With a mean of
	// 0.25 the two bounds agree.
	similarLead = 0.6

	linkTurns = 1000 // in one transaction
)

// An edgeRow joins the tuples at two positions, the earlier first.
type edgeRow struct {
	from, to int64
	weight   float64
}

func edgeID(from, to int64) string { return fmt.Sprintf("me_%012x%012x", to, from) }

func (tx *transaction) insertEdge(kind string, e edgeRow) {
	tx.Exec(`INSERT OR IGNORE INTO memory_index_edge (id, src_id, dst_id, edge_type, weight) VALUES (?, ?, ?, ?, ?)`,
		edgeID(e.from, e.to), tupleID(e.from), tupleID(e.to), kind, e.weight)
}

// linkInTurn joins the tuple at a position to those before it in its turn.
func (tx *transaction) linkInTurn(position int64) {
	for earlier := position - min(position%tuplesPerTurn, sameTurnReach); earlier < position; earlier++ {
		tx.insertEdge(sameTurn, edgeRow{earlier, position, 1})
	}
}

// hasEdgeLayer reports whether the tuples get vectors and edges. Only [MethodTuples] reads
// those, and they would be most of the file, so they are begun when it asks. Once begun they are kept up.
func (tx *transaction) hasEdgeLayer() bool { return tx.file.byTuples || tx.edgeLayerBegun() }

func (tx *transaction) edgeLayerBegun() bool {
	return tx.meta.Linked > 0 || tx.note(edgeLayerNote) != ""
}

// owesEdgeLayer reports that a memory which was built for the default search is now searched by its tuples.
func (tx *transaction) owesEdgeLayer() bool {
	return tx.file.byTuples && tx.meta.Width > 0 && !tx.edgeLayerBegun()
}

// beginEdgeLayer makes what is owed, so that a search does not quietly fall back on keywords.
func (m *Memory) beginEdgeLayer(ctx context.Context) error {
	if !m.file.byTuples || m.opts.Embedder == nil {
		return nil
	}
	if owes, err := readValue(ctx, m.file, (*transaction).owesEdgeLayer); !owes {
		return err
	}
	if _, err := m.change(ctx, func() error { return nil }); err != nil {
		return fmt.Errorf("making the vectors and edges that a search by tuples needs: %w", err)
	}
	return nil
}

const edgeLayerNote = reservedNotes + "edges"

// lastLinkable is the position of the last turn up to which every tuple and
// its vector are there. It is 0 if no edges are wanted.
func (tx *transaction) lastLinkable() int64 {
	if !tx.hasEdgeLayer() {
		return 0
	}
	return tx.Int(`SELECT min(last) FROM (
		SELECT coalesce(max(position), 0) AS last FROM raw_memory
		UNION ALL SELECT min(position) - 1 FROM raw_memory WHERE NOT extracted
		UNION ALL SELECT min(position) / ? - 1 FROM memory_index WHERE embedding IS NULL)`, tuplesPerTurn)
}

// link adds the similarity edges of the turns that are ready for them.
func (b *build) link() {
	var start meta
	var last, soundFrom, soundTo int64
	b.read(func(tx *transaction) {
		start, last = tx.meta, tx.lastLinkable()
		soundFrom, soundTo = tx.soundTurns()
	})
	total := int(last - start.Linked)
	b.Progress.report(Linking, 0, total)
	for done := start.Linked; done < last; {
		next := span{done + 1, min(done+linkTurns, last)}
		if done < soundFrom {
			next.last = min(next.last, soundFrom)
		} else if done < soundTo {
			next = span{min(soundTo, last) + 1, min(soundTo, last)} // only moves the bookmark
		}
		if done = next.last; !b.linkSpan(next, start.Generation) {
			return
		}
		b.Progress.report(Linking, int(done-start.Linked), total)
	}
}

func (b *build) linkSpan(turns span, generation int64) bool {
	w, from := &b.file.window, tuplePosition(turns.first, 0)
	if !b.read(func(tx *transaction) { w.cover(tx, turns.first, turns.last) }) {
		return false
	}
	edges := similarEdges(w.positions, &w.vectors, from)
	return b.write(func(tx *transaction) {
		if tx.meta.Generation != generation {
			return // the vectors are being replaced, and will be linked by whoever does that
		}
		tx.meta.Linked = max(tx.meta.Linked, turns.last)
		for _, e := range edges {
			tx.insertEdge(similar, e)
		}
		for _, position := range w.positions {
			if position >= from { // it may have been stored when no edges were wanted
				tx.linkInTurn(position)
			}
		}
	})
}

// similarEdges links each tuple from position first on to earlier ones.
func similarEdges(positions []int64, vectors *search.Vectors, first int64) []edgeRow {
	var edges []edgeRow
	var cosines []float32
	var scores []float64
	start, _ := slices.BinarySearch(positions, first)
	for i := start; i < len(positions); i++ {
		end, _ := slices.BinarySearch(positions, positions[i]-positions[i]%tuplesPerTurn)
		cosines = vectors.CosinesIn(max(0, end-similarWindow), end, vectors.Row(i), cosines)
		// Latest first, so that the repeats of a fact form a chain and not a hub.
		scores = scores[:0]
		for _, cosine := range slices.Backward(cosines) {
			scores = append(scores, float64(cosine))
		}
		for _, near := range nearest(scores) {
			edges = append(edges, edgeRow{positions[end-1-near.Index], positions[i], min(near.Score, 1)})
		}
	}
	return edges
}

// nearest returns the few cosines that are high and stand out from the rest.
func nearest(cosines []float64) []search.Scored {
	top := search.TopScores(cosines, similarCap)
	floor := similarCosine
	if others := len(cosines) - len(top); others > 0 {
		var sum float64
		for _, cosine := range cosines {
			sum += cosine
		}
		for _, t := range top {
			sum -= t.Score
		}
		mean := sum / float64(others)
		floor = max(floor, mean+similarLead*(1-mean))
	}
	return slices.DeleteFunc(top, func(t search.Scored) bool { return t.Score < floor })
}

// A window holds the vectors of a run of tuples, for linking. It is kept from one
// Add to the next, which spares a single new turn the reading of all before it.
type window struct {
	positions  []int64
	vectors    search.Vectors
	lastTurn   int64
	generation int64
}

// cover makes w hold the tuples of the turns from first to last, and at least
// the similarWindow before them.
func (w *window) cover(tx *transaction, first, last int64) {
	from := tuplePosition(w.lastTurn+1, 0)
	const slack = 512 // tuples, so that it is not read afresh at every turn
	if gap := first - w.lastTurn - 1; w.lastTurn == 0 || w.generation != tx.meta.Generation || gap < 0 || gap > slack || len(w.positions) > similarWindow+slack {
		*w = window{generation: tx.meta.Generation}
		from = tx.Int(`SELECT position FROM memory_index WHERE position < ? ORDER BY position DESC LIMIT 1 OFFSET ?`, tuplePosition(first, 0), similarWindow-1)
	}
	for position, v := range tx.vectors(tupleTable, `position >= ? AND position < ?`, from, tuplePosition(last+1, 0)) {
		w.positions = append(w.positions, position)
		w.vectors.Add(v)
	}
	if w.lastTurn = last; tx.Err() != nil {
		w.lastTurn = 0 // it is not whole
	}
}

// soundNote holds a generation and two positions. The turns after the first, up
// to the second, kept their similarity edges through that generation's removal.
const soundNote = "lacemem.sound"

// unlinkAround takes away the similarity edges of the turns whose window held
// a removed tuple, so that link makes those again and no others.
func (tx *transaction) unlinkAround(removed []int64) {
	var stale struct{ First, Last, End int64 }
	tx.Get(&stale, `SELECT min(?1, coalesce(min(position), ?1)) AS first, max(?2, coalesce(max(position), ?2)) AS last,
		(SELECT coalesce(max(position), 0) FROM raw_memory) AS "end" FROM raw_memory WHERE NOT extracted`,
		slices.Min(removed), slices.Max(removed))
	reach := stale.End
	tx.Get(&reach, `SELECT position / ? FROM memory_index WHERE position >= ? ORDER BY position LIMIT 1 OFFSET ?`,
		tuplesPerTurn, tuplePosition(stale.Last+1, 0), similarWindow)
	tx.Exec(`DELETE FROM memory_index_edge WHERE edge_type = ? AND id >= ? AND id < ?`,
		similar, edgeID(0, tuplePosition(stale.First, 0)), edgeID(0, tuplePosition(reach+1, 0)))
	// The positions after the end will be given out again.
	linked := min(tx.meta.Linked, stale.End)
	tx.meta.Linked = min(linked, stale.First-1)
	tx.setNote(soundNote, fmt.Sprint(tx.meta.Generation, reach, linked))
}

// soundTurns returns the positions that link may pass over: those after from, up to to.
func (tx *transaction) soundTurns() (from, to int64) {
	var generation int64
	if _, err := fmt.Sscan(tx.note(soundNote), &generation, &from, &to); err != nil || generation != tx.meta.Generation {
		return 0, 0
	}
	return from, to
}
