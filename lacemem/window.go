package lacemem

import "github.com/evimem-go/evimem/internal/search"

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
func (w *window) cover(tx *transaction, first, last int64) error {
	from := tuplePosition(w.lastTurn+1, 0)
	const slack = 512 // tuples, so that it is not read afresh at every turn
	if gap := first - w.lastTurn - 1; w.lastTurn == 0 || w.generation != tx.meta.Generation || gap < 0 || gap > slack || len(w.positions) > similarWindow+slack {
		*w = window{generation: tx.meta.Generation}
		err := tx.Get(&from, `SELECT coalesce((SELECT position FROM memory_index WHERE position < ? ORDER BY position DESC LIMIT 1 OFFSET ?), 0)`,
			tuplePosition(first, 0), similarWindow-1)
		if err != nil {
			return err
		}
	}
	w.lastTurn = 0 // until it is whole again
	err := eachRow(tx, func(r tupleRow) error {
		v, err := tx.decodeVector(r.ID, r.Embedding)
		w.positions = append(w.positions, r.Position)
		w.vectors.Add(v)
		return err
	}, `SELECT position, id, embedding FROM memory_index WHERE position >= ? AND position < ? ORDER BY position`, from, tuplePosition(last+1, 0))
	if err == nil {
		w.lastTurn = last
	}
	return err
}
